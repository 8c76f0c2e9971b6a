//! The references into the heap from outside it.
//!
//! In a full collection, the roots of a domain that can be unloaded count only once something shows it to be in use:
//! its loader, or a mirror, instance or frame of one of its classes.

use crate::execution::frames::{Frame, frames_on_stack};
use crate::meta::{Domain, Loader, domains, forget_recent_roots, visit_recent_roots};
use crate::object::{STRONG_GLOBALS, WEAK_GLOBALS, strings};
use crate::threads::World;
use crate::{Obj, boot, errors, known, vm};
use rjava_heap::{Ref, Roots, Slot};
use std::sync::atomic::Ordering::Relaxed;

pub(super) struct AllRoots<'w>(pub &'w World);

/// The objects that the VM itself keeps.
pub fn own_roots() -> [&'static Slot; 3] {
    [&errors::SPARE_OUT_OF_MEMORY, &boot::SYSTEM_GROUP, &boot::MAIN_GROUP]
}

impl Roots for AllRoots<'_> {
    fn strong(&mut self, full: bool, visit: &mut dyn FnMut(&Slot)) {
        visit_outside_domains(self.0, full, visit);
        if !full {
            STRONG_GLOBALS.visit_recent(visit);
            return visit_recent_roots(visit);
        }
        STRONG_GLOBALS.visit_all(&mut *visit);
        forget_recent_roots();
        let mut any_in_doubt = false;
        for &domain in domains().iter() {
            if domain.permanent || domain.pins.load(Relaxed) != 0 || !vm().options.flags.class_unloading {
                visit_domain(domain, visit);
                continue;
            }
            domain.live.store(false, Relaxed);
            domain.contents.lock().classes.iter().for_each(|class| class.layout.seen.store(false, Relaxed));
            any_in_doubt = true;
        }
        if any_in_doubt {
            let running = self.0.threads().iter().flat_map(|thread| frames_on_stack(thread));
            running.flat_map(Frame::classes).for_each(|class| revive(class.domain, visit));
        }
    }

    fn dependent(&mut self, sighted: &[Ref], visit: &mut dyn FnMut(&Slot)) {
        for &raw in sighted {
            // SAFETY: marking has found the object, and nothing has moved yet.
            let object = unsafe { Obj::from_raw(raw) };
            let class = object.class();
            revive(class.domain, visit);
            if class == known().class.class {
                revive(object.mirrored().domain, visit);
            } else if class.layout.is_watched
                && let Some(loader) = Loader::if_made(object)
            {
                revive(loader.domain, visit);
            }
        }
    }

    fn weak(&mut self, full: bool, visit: &mut dyn FnMut(&Slot)) {
        if full {
            WEAK_GLOBALS.visit_all(&mut *visit)
        } else {
            WEAK_GLOBALS.visit_recent(visit)
        }
        strings::visit_interned(full, visit);
        (vm().hooks.visit_weak_roots)(full, visit);
    }
}

fn visit_outside_domains(world: &World, full: bool, visit: &mut dyn FnMut(&Slot)) {
    own_roots().into_iter().for_each(&mut *visit);
    if full {
        return world.threads().iter().for_each(|thread| thread.visit_roots(visit));
    }
    if vm().options.flags.verify_heap {
        world.verify_settled_roots();
    }
    world.awake_threads().iter().for_each(|thread| thread.visit_recent_roots(visit, None));
}

fn revive(domain: &Domain, visit: &mut dyn FnMut(&Slot)) {
    if !domain.is_live() {
        domain.live.store(true, Relaxed);
        visit_domain(domain, visit);
    }
}

fn visit_domain(domain: &Domain, visit: &mut dyn FnMut(&Slot)) {
    let contents = domain.contents.lock();
    contents.classes.iter().for_each(|class| visit(&class.mirror));
    contents.root_blocks.iter().copied().flatten().for_each(visit);
}
