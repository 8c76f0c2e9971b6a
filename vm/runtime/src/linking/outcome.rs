//! A constant or call site has one outcome, whichever threads resolve it: the first success or `LinkageError` (JVMS 5.4.3).
//!
//! Threads resolve side by side, since that runs a program's code, and then settle the outcome under the domain's lock.

use crate::errors::Exception::Linkage;
use crate::{Class, Handle, Result, Thread, Thrown, known};
use rjava_classfile::Constant;
use rjava_heap::Slot;

/// Where a success is kept.
pub(super) trait Place<R> {
    fn success(&self) -> Option<R>;

    fn set_success(&self, success: R);
}

/// `index` is that of the constant in the pool of `user`.
pub(super) fn resolve_once<R: Copy>(
    t: &mut Thread,
    user: &Class,
    place: &impl Place<R>,
    index: u16,
    resolve: impl FnOnce(&mut Thread) -> Result<R>,
) -> Result<R> {
    let key = std::ptr::from_ref(place).addr();
    t.scope(|t| {
        let earlier = user.domain.contents.lock().failures.get(&key).copied();
        if let Some(error) = earlier {
            return Err(throw_again(t, user, index, error));
        }
        let attempt = resolve(t);
        if attempt.is_err() && !t.is_pending(Linkage) {
            return attempt;
        }
        let mut contents = user.domain.contents.lock();
        if let Some(winner) = place.success() {
            t.take_pending();
            return Ok(winner);
        }
        if let Some(&error) = contents.failures.get(&key) {
            drop(contents);
            t.take_pending();
            return Err(throw_again(t, user, index, error));
        }
        if let Ok(success) = attempt {
            place.set_success(success);
        } else {
            let error = contents.new_far_root(user.domain, t.pending_exception());
            contents.failures.insert(key, error);
        }
        attempt
    })
}

/// A new error like the one that was recorded.
fn throw_again(t: &mut Thread, user: &Class, index: u16, error: &'static Slot) -> Thrown {
    match copy_error(t, user, index, Handle::of_root(error).expect("a recorded error")) {
        Ok(copy) => t.rethrow(copy),
        Err(thrown) => thrown,
    }
}

fn copy_error(t: &mut Thread, user: &Class, index: u16, error: Handle) -> Result<Handle> {
    let (message, cause) = (error.field(t, known().throwable.message), error.field(t, known().throwable.cause));
    let message = match (message, user.pool.get(index)) {
        (None, Some(Constant::Dynamic { name_and_type, .. })) => {
            Some(t.new_string_mutf8(&user.pool.name_and_type(name_and_type).0)?)
        }
        _ => message,
    };
    t.new_throwable(error.class(t), message, cause.filter(|cause| !cause.is_same(t, error)))
}
