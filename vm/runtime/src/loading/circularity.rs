//! Finding classes that are their own supertypes, whichever threads define them.
//!
//! A loader holds a lock for a name while it defines that class. So two threads that enter a circle at different
//! classes would wait for each other, and each must look at the other's definitions before it asks for a supertype.

use crate::errors::Exception::ClassCircularity;
use crate::{Class, Loader, Result, Thread, throw};
use rjava_classfile::Utf8;
use rjava_locks::{Mutex, rank};
use std::sync::Arc;

static WAITS: Mutex<rank::Leaf, Vec<Arc<Wait>>> = Mutex::new(Vec::new());

/// A definition that waits for a supertype.
struct Wait {
    thread: usize,
    loader: &'static Loader,
    class: Box<[u8]>,
    supertype: Box<[u8]>,
}

/// Loads a supertype of the class that this thread is defining.
#[inline]
pub(super) fn load_supertype(
    t: &mut Thread,
    loader: &'static Loader,
    class: Utf8<'_>,
    supertype: Utf8<'_>,
) -> Result<&'static Class> {
    if let Some(loaded) = loader.find(&supertype) {
        return Ok(loaded);
    }
    let wait = begin(t, loader, class, supertype)?;
    let loaded = super::load(t, loader, &supertype);
    end(&wait);
    loaded
}

#[inline(never)]
fn begin(t: &mut Thread, loader: &'static Loader, class: Utf8<'_>, supertype: Utf8<'_>) -> Result<Arc<Wait>> {
    let wait = Arc::new(Wait { thread: t.address(), loader, class: class.0.into(), supertype: supertype.0.into() });
    let mut waits = WAITS.lock();
    if let Some(member) = circle_closed_by(&waits, &wait) {
        drop(waits);
        throw!(t, ClassCircularity, "{}", Utf8(member));
    }
    waits.push(Arc::clone(&wait));
    Ok(wait)
}

#[inline(never)]
fn end(wait: &Arc<Wait>) {
    WAITS.lock().retain(|other| !Arc::ptr_eq(other, wait));
}

/// The class that the error names.
fn circle_closed_by<'a>(waits: &[Arc<Wait>], new: &'a Wait) -> Option<&'a [u8]> {
    let of_loader = waits.iter().map(Arc::as_ref).filter(|wait| wait.loader == new.loader);
    let (ours, mut others): (Vec<&Wait>, Vec<&Wait>) = of_loader.partition(|wait| wait.thread == new.thread);
    let was_ours = |name: &[u8]| ours.iter().any(|wait| *wait.class == *name);
    let is_ours = |name: &[u8]| *new.class == *name || was_ours(name);
    // A circle through several loaders shows only when it comes round to its start.
    if was_ours(&new.class) {
        return Some(&new.class);
    }
    // The loader is not asked, since it may not know a class that it was simply told to define.
    if is_ours(&new.supertype) {
        return Some(&new.supertype);
    }
    let mut awaited = vec![&*new.supertype];
    while let Some(name) = awaited.pop() {
        for wait in others.extract_if(.., |wait| *wait.class == *name) {
            if is_ours(&wait.supertype) {
                return Some(&new.class);
            }
            awaited.push(&wait.supertype);
        }
    }
    None
}
