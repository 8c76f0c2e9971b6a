//! What the diagnostic tools share. They need no JDK and never link a VM.
//!
//! [`process`] reads `/proc`, [`jvm`] proves that a process is a JVM and reads its counters, [`discovery`] lists and
//! names JVMs, [`attach`] talks to one, and [`threads`] makes sense of its thread dumps.

#![deny(unsafe_code)]

pub mod attach;
pub mod cli;
pub mod destination;
pub mod discovery;
pub mod display;
pub mod jvm;
pub mod launch;
pub mod process;
pub mod threads;
pub mod vitals;
