//! The heap under a fake runtime.

mod fake;
mod model;
mod references;
mod sizing;
