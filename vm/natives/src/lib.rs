//! Everything that the class library and native code ask of a VM.
//!
//! - `jni`: the JNI function table, the invocation interface, and calls into native libraries.
//! - `exports`: the `JVM_*` functions that the JDK's own libraries import.
//! - `foreign`: downcalls and upcalls of `java.lang.foreign`.
//! - `management`: the function table behind `java.lang.management`.
//! - `builtins`: native methods that a VM implements itself.
//! - `stubs`: the machine code that calls all three kinds of native method once they are warm.

// Functions bear the names that Java and C know them by.
#![allow(non_snake_case)]

#[macro_use]
mod bridge;
#[macro_use]
pub mod builtins;
mod exports;
mod foreign;
pub mod jni;
pub mod management;
mod platform_text;
pub mod properties;
pub mod reflection;
pub mod stubs;

pub use exports::libraries::{Library, load_libjava};
