//! Exceptions' stack traces.

use crate::builtins::stack_walker::activation_of;
use rjava_runtime::Exception::IndexOutOfBounds;
use rjava_runtime::{Handle, backtrace};

exports! {
    fn JVM_GetExtendedNPEMessage(t, throwable: Handle) -> Option<Handle> {
        backtrace::null_pointer_message(throwable.get(t)).map(|message| t.new_string(&message)).transpose()
    }

    fn JVM_InitStackTraceElementArray(t, elements: Handle, throwable: Handle) {
        let frames = backtrace::frames(throwable.get(t));
        if frames.len() != elements.length(t) {
            return Err(t.throw_bare(IndexOutOfBounds));
        }
        frames.into_iter().enumerate().try_for_each(|(index, (method, bci))| {
            t.scope(|t| {
                let element = t.non_null(elements.element(t, index))?;
                backtrace::describe_frame(t, element, method, bci)
            })
        })
    }

    fn JVM_InitStackTraceElement(t, element: Handle, info: Handle) {
        let activation = activation_of(t, info)?;
        backtrace::describe_frame(t, element, activation.method, activation.bci)
    }

}
