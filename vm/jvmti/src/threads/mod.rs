//! Threads, their stacks and their monitors.

pub(crate) mod raw_monitors;
mod target;

pub(crate) use target::{Place, Target, VisibleFrame, live_thread, with_target};
