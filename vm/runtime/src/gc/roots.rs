//! The references into the heap from outside it.
//!
//! In a full collection, the roots of a domain that can be unloaded count only once something shows it to be in use:
//! its loader, or a mirror, instance or frame of one of its classes.

use crate::execution::frames::{Frame, frames};
use crate::meta::{Domain, domains};
use crate::object::{STRONG_GLOBALS, WEAK_GLOBALS, strings};
use crate::threads::World;
use crate::{Class, boot, errors, vm};
use rjava_heap::{Ref, Roots, Slot};
use std::sync::atomic::Ordering::Relaxed;

pub(super) struct AllRoots<'w> {
    world: &'w World,
    undecided: Vec<&'static Domain>,
    /// A young collection need not see them, and each would cost it a cache miss.
    skips_old_mirrors: bool,
}

impl<'w> AllRoots<'w> {
    pub fn new(world: &'w World) -> Self {
        AllRoots { world, undecided: Vec::new(), skips_old_mirrors: true }
    }
}

/// Every strong root, for a heap dump.
pub fn visit_all_roots(world: &World, visit: &mut dyn FnMut(&Slot)) {
    AllRoots { skips_old_mirrors: false, ..AllRoots::new(world) }.strong(false, visit);
}

impl Roots for AllRoots<'_> {
    fn strong(&mut self, full: bool, visit: &mut dyn FnMut(&Slot)) {
        [&errors::SPARE_OUT_OF_MEMORY, &boot::SYSTEM_GROUP, &boot::MAIN_GROUP].into_iter().for_each(&mut *visit);
        STRONG_GLOBALS.visit(visit);
        self.world.threads().iter().for_each(|thread| thread.visit_roots(visit));
        for &domain in domains().iter() {
            if full && !domain.permanent && domain.pins.load(Relaxed) == 0 {
                domain.live.store(false, Relaxed);
                domain.contents.lock().classes.iter().for_each(|class| class.layout.seen.store(false, Relaxed));
                self.undecided.push(domain);
            } else {
                visit_domain(domain, self.skips_old_mirrors && !full, visit);
            }
        }
        if !self.undecided.is_empty() {
            let running = self.world.threads().iter().flat_map(|thread| frames(thread));
            running.flat_map(Frame::classes).for_each(|class| class.layout.seen.store(true, Relaxed));
        }
    }

    fn dependent(&mut self, is_live: &dyn Fn(Ref) -> bool, visit: &mut dyn FnMut(&Slot)) -> bool {
        let holds_live = |slot: &Slot| slot.get().is_some_and(is_live);
        let is_in_use = |domain: &mut &'static Domain| {
            domain.loader().is_some_and(|loader| holds_live(loader.object))
                || domain
                    .contents
                    .lock()
                    .classes
                    .iter()
                    .any(|class| class.layout.seen.load(Relaxed) || holds_live(&class.mirror))
        };
        let found: Vec<_> = self.undecided.extract_if(.., is_in_use).collect();
        for domain in &found {
            domain.live.store(true, Relaxed);
            visit_domain(domain, false, visit);
        }
        !found.is_empty()
    }

    fn weak(&mut self, full: bool, visit: &mut dyn FnMut(&Slot)) {
        WEAK_GLOBALS.visit(visit);
        strings::visit_interned(full, visit);
    }
}

fn visit_domain(domain: &Domain, skips_old_mirrors: bool, visit: &mut dyn FnMut(&Slot)) {
    let mut contents = domain.contents.lock();
    let is_old = |class: &&&Class| class.mirror.get().is_some_and(|mirror| vm().heap.is_old(mirror));
    contents.old_mirrors += contents.classes[contents.old_mirrors..].iter().take_while(is_old).count();
    let skipped = if skips_old_mirrors { contents.old_mirrors } else { 0 };
    contents.classes[skipped..].iter().for_each(|class| visit(&class.mirror));
    contents.root_blocks.iter().copied().flatten().for_each(visit);
}
