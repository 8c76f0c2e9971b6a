//! The linker that JDK 17 incubates has its own contract with the VM, which no later release kept. It is refused.

use rjava_runtime::Exception::UnsatisfiedLink;
use rjava_runtime::{Result, Thread, throw};

builtins! {
    DOWNCALLS = "jdk/internal/foreign/abi/ProgrammableInvoker";

    fn registerNatives(t) {
        refuse(t)
    }
}

builtins! {
    UPCALLS = "jdk/internal/foreign/abi/ProgrammableUpcallHandler";

    fn registerNatives(t) {
        refuse(t)
    }
}

/// An `Error` leaves a class's initializer unwrapped.
fn refuse(t: &mut Thread) -> Result<()> {
    throw!(
        t,
        UnsatisfiedLink,
        "rjava does not support CLinker of jdk.incubator.foreign; use java.lang.foreign on JDK 21 or later, or JNI"
    )
}
