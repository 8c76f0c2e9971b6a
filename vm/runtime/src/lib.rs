//! The core of the VM: classes, linking, threads, monitors, safepoints, stack walking and the interpreter.
//!
//! Whatever may reach a safepoint, and so move objects, takes `&mut Thread`. An [`Obj`] borrows the thread and cannot
//! outlive such a call; a [`Handle`] can. A Java exception is an `Err(Thrown)`, with the object kept in the thread.
//! Compilers, natives and diagnostics are reached only through [`Hooks`].

pub mod backtrace;
pub mod boot;
pub mod clock;
pub mod continuations;
pub mod debugger;
pub mod errors;
pub mod events;
pub mod execution;
pub mod gc;
mod holes;
pub mod hooks;
pub mod linking;
pub mod loading;
pub mod log;
pub mod meta;
pub mod object;
pub mod purge;
pub mod redefinition;
pub mod threads;
mod vm;

pub use errors::{Exception, Result, Thrown};
pub use hooks::Hooks;
pub use meta::{Class, Field, Loader, Method};
pub use object::{FieldOffset, Handle, Obj, Value, known, set_root};
pub use threads::{JavaThread, Thread};
pub use vm::{Statistic, Statistics, Switch, VM_NAME, VM_VERSION, Vm, print, vm};
