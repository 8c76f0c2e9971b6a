//! Which domains marking finds in use.
//!
//! The roots of a domain that can be unloaded count only once something shows it to be in use: its loader, a pin, or a
//! mirror, instance or frame of one of its classes. A domain that is made during marking is in use.

use crate::meta::{Domain, Loader, domains};
use crate::{Obj, known, vm};
use rjava_heap::{Ref, Slot};
use rjava_locks::{Mutex, rank};
use std::sync::atomic::Ordering::Relaxed;

/// Found in use, but their roots have yet to be visited.
static REACHED: Mutex<rank::Leaf, Vec<&'static Domain>> = Mutex::new(Vec::new());

/// Before marking. Returns whether the domain can be unloaded.
pub(super) fn doubt(domain: &Domain) -> bool {
    let is_unloadable = !domain.permanent && vm().options.flags.class_unloading;
    if is_unloadable {
        domain.live.store(false, Relaxed);
        domain.contents.lock().classes.iter().for_each(|class| class.layout.seen.store(false, Relaxed));
    }
    is_unloadable
}

/// Forgets what a cycle has found. Returns whether any domain is in doubt.
pub(super) fn begin_full() -> bool {
    let permanent: Vec<_> = domains().iter().copied().filter(|domain| !doubt(domain)).collect();
    let is_any_in_doubt = permanent.len() < domains().len();
    *REACHED.lock() = permanent;
    reach_pinned();
    is_any_in_doubt
}

/// In a pause.
pub(super) fn reach_pinned() {
    Domain::pinned().into_iter().for_each(reach);
}

#[inline]
pub(super) fn reach(domain: &'static Domain) {
    if !domain.is_live() && !domain.live.swap(true, Relaxed) {
        REACHED.lock().push(domain);
    }
}

/// Visits the roots of the domains that have been reached, by these live objects or otherwise.
pub(super) fn visit_dependent(sighted: &[Ref], visit: &mut dyn FnMut(&Slot)) {
    for &raw in sighted {
        // SAFETY: marking has found the object, which has not moved since.
        let object = unsafe { Obj::from_raw(raw) };
        let class = object.class();
        reach(class.domain);
        if class == known().class.class {
            reach(object.mirrored().domain);
        } else if class.layout.is_watched
            && let Some(loader) = Loader::if_made(object)
        {
            reach(loader.domain);
        }
    }
    let reached = std::mem::take(&mut *REACHED.lock());
    reached.into_iter().for_each(|domain| visit_roots(domain, visit));
}

pub(super) fn visit_roots(domain: &Domain, visit: &mut dyn FnMut(&Slot)) {
    let contents = domain.contents.lock();
    contents.classes.iter().for_each(|class| visit(&class.mirror));
    contents.root_blocks.iter().copied().flatten().for_each(visit);
}
