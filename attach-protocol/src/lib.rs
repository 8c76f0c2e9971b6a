//! What a JVM and its diagnostic tools agree on: [`perf`] data, the attach [`wire`] format and the thread [`dump`].
//!
//! This crate knows formats only. It opens no file or socket and has never heard of a process or a heap.

pub mod dump;
pub mod perf;
pub mod wire;

/// The name of a memfd that rjava keeps mapped from the moment that it handles SIGQUIT. `/proc/PID/maps` then shows
/// `/memfd:rjava-vm`, which tells a tool that the signal is safe even when there is no perf data.
pub const RJAVA_MARKER: &str = "rjava-vm";
