//! Optimized code while it runs: its side tables, slow paths and deoptimization, and what keeps it valid.

pub mod bodies;
pub mod code;
pub mod contexts;
mod deferred_writes;
pub mod deoptimization;
pub mod hierarchy;
pub mod history;
pub mod leaves;
mod links;
pub mod literals;
pub mod registry;
pub mod slow_paths;
pub mod tables;
mod wrappers;
