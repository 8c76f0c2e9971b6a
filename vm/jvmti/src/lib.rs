//! Agents, and the JVM Tool Interface (JVMTI) through which they work. The JDK's own `libinstrument` and `libjdwp` are
//! such agents, and give Java agents and debuggers.
//!
//! `table` says what each function needs, `bridge` checks that and converts the arguments, and the functions lie in
//! files by family. The runtime posts events without knowing of agents; `events` decides who gets them.

// Functions bear the names that C knows them by.
#![allow(non_snake_case)]

#[macro_use]
mod bridge;

mod arguments;
mod attach;
mod call_trace;
mod capabilities;
mod classes;
mod debugging;
mod environment;
mod error;
pub mod events;
mod extensions;
mod heap;
mod ids;
mod jni_functions;
mod library;
pub mod lifecycle;
mod members;
mod memory;
mod modules;
mod phase;
mod properties;
mod redefinition;
mod search;
mod table;
mod threads;

pub use environment::new_environment;
pub use heap::tags::sweep_tags;
