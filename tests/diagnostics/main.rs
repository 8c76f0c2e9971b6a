//! A running rjava, seen from outside: through signals, its own tools, the JDK's and jattach.

mod cycles;
mod exhaustion;
mod failures;
mod files;
mod heap;
mod hprof;
mod jdk_tools;
mod lab;
mod logged;
mod logs;
mod memory;
mod native_code;
mod output;
mod soak;
#[path = "../support/mod.rs"]
mod support;
mod thread_dumps;

use lab::*;
