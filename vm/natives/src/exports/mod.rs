//! The `JVM_*` functions that the JDK's native libraries import.

mod archive;
pub mod arrays;
pub mod callers;
mod classes;
mod constant_pool;
mod features;
pub mod libraries;
pub mod loaders;
mod references;
mod shadowed;
mod signals;
mod stack_traces;
pub mod system;
mod system_calls;
mod thread_snapshot;
mod threads;
