//! The tools against real VMs, each of which the test starts itself.
//!
//! The JDK is that of `JAVA_HOME`, or else of the `java` on `PATH`. `RJAVA_TEST_JDKS` adds the homes of others,
//! separated by colons, and `RJAVA_TEST_VM` adds an `rjava` binary, whose path may be relative to the tools.

mod classic;
mod guide;
mod lab;
mod saved;
mod traps;
mod views;
