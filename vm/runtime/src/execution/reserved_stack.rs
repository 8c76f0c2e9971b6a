//! `@ReservedStackAccess`: a method that must not stop half-way may use stack beyond the limit, and its caller gets the
//! `StackOverflowError` afterwards.
//!
//! Nothing happens until a prologue finds the stack used up. If such a method is then in progress, the limit is lowered
//! and the call starts again. Leaving the outermost such method raises it. Only the shared frame layout looks out for
//! that, so optimized code leaves for the interpreter when a call inside such a method comes back.

use super::Frame;
use super::frames::activations;
use crate::errors::Exception::StackOverflow;
use crate::meta::Annotation;
use crate::{JavaThread, Method, Result, Thread, errors, vm};
use std::sync::atomic::Ordering::SeqCst;

/// Taken from the stack that lies below the limit for Rust and C.
pub const RESERVED_BYTES: usize = 24 << 10;
/// How many calls deep the library's own annotated methods are looked for, so that an overflow of a huge stack is cheap.
const DEEPEST_IN_LIBRARY: usize = 256;

impl Method {
    #[inline]
    pub fn may_use_reserved_stack(&self) -> bool {
        self.is_annotated(Annotation::ReservedStackAccess)
    }
}

impl JavaThread {
    #[inline]
    pub fn uses_reserved_stack(&self) -> bool {
        self.details.uses_reserved_stack.get()
    }

    /// The stack is used up. Returns whether there is more now. Reaches no safepoint.
    #[cold]
    pub fn open_reserved_stack(&self) -> bool {
        if self.uses_reserved_stack() {
            return false;
        }
        let Some(method) = self.entitled_methods().last() else { return false };
        if vm().options.flags.print_warnings {
            errors::complain(&format!(
                "rjava: warning: Potentially dangerous stack overflow in ReservedStackAccess annotated method {method:?}"
            ));
        }
        self.details.uses_reserved_stack.set(true);
        self.context.stack_limit.update(|limit| limit - RESERVED_BYTES);
        true
    }

    /// The frames that have needed it are leaving the thread.
    #[inline]
    pub(crate) fn close_reserved_stack(&self) {
        if self.details.uses_reserved_stack.replace(false) {
            self.context.stack_limit.update(|limit| limit + RESERVED_BYTES);
            // The next poll copies the limit.
            self.context.entry_limit.store(usize::MAX, SeqCst);
        }
    }

    /// Innermost first.
    fn entitled_methods(&self) -> impl Iterator<Item = &'static Method> {
        let deepest = if vm().options.flags.restrict_reserved_stack { DEEPEST_IN_LIBRARY } else { usize::MAX };
        activations(self).take(deepest).map(|it| it.method).filter(|method| method.may_use_reserved_stack())
    }
}

impl Thread {
    /// The anchor's frame, which runs `method` in the shared layout, is being left and holds no lock. If it is the one
    /// that has kept an overflow back, the error is thrown in its caller, which becomes the anchor.
    #[cold]
    pub fn throw_delayed_overflow(&mut self, method: &Method) -> Result<()> {
        if !self.uses_reserved_stack() || !method.may_use_reserved_stack() || self.entitled_methods().nth(1).is_some() {
            return Ok(());
        }
        self.close_reserved_stack();
        self.anchor_at_caller_of(Frame::anchored(self));
        if self.is_pending(StackOverflow) {
            return self.check();
        }
        self.pending_slot().clear();
        let message = "Delayed StackOverflowError due to ReservedStackAccess annotated method";
        Err(self.throw_unconstructed(StackOverflow, Some(message)))
    }
}
