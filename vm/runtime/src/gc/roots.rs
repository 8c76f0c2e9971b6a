//! The references into the heap from outside it, as a pause visits them.

use super::domain_marking;
use crate::execution::frames::{Frame, frames_on_stack};
use crate::meta::{forget_recent_roots, visit_recent_roots};
use crate::object::{STRONG_GLOBALS, WEAK_GLOBALS, strings};
use crate::threads::{JavaThread, World};
use crate::{Class, boot, errors, vm};
use rjava_heap::{Ref, Roots, Slot, WeakRoots};

/// A worker takes so many threads' roots at a time.
const THREADS_IN_A_PART: usize = 4;
/// The parts that come before those of the threads.
const TABLES: usize = 2;

pub(super) struct AllRoots<'w> {
    threads: &'w [&'static JavaThread],
    awake: Vec<&'static JavaThread>,
}

/// The objects that the VM itself keeps.
pub fn own_roots() -> [&'static Slot; 3] {
    [&errors::SPARE_OUT_OF_MEMORY, &boot::SYSTEM_GROUP, &boot::MAIN_GROUP]
}

impl<'w> AllRoots<'w> {
    pub fn of(world: &'w World) -> AllRoots<'w> {
        AllRoots { threads: world.threads(), awake: world.awake_threads() }
    }
}

impl Roots for AllRoots<'_> {
    fn recent_parts(&self) -> usize {
        TABLES + self.awake.len().div_ceil(THREADS_IN_A_PART)
    }

    fn recent(&self, part: usize, is_marking: bool, visit: &mut dyn FnMut(&Slot)) {
        match part {
            0 => {
                own_roots().into_iter().for_each(&mut *visit);
                visit_recent_roots(visit);
                if is_marking {
                    domain_marking::reach_pinned();
                }
            }
            1 => STRONG_GLOBALS.visit_recent(visit),
            _ => {
                for thread in self.awake.iter().skip((part - TABLES) * THREADS_IN_A_PART).take(THREADS_IN_A_PART) {
                    let mut reach = |class: &'static Class| domain_marking::reach(class.domain);
                    thread.visit_recent_roots(visit, if is_marking { Some(&mut reach) } else { None });
                }
            }
        }
    }

    fn all(&self, visit: &mut dyn FnMut(&Slot)) {
        own_roots().into_iter().for_each(&mut *visit);
        self.threads.iter().for_each(|thread| thread.visit_roots(visit));
        STRONG_GLOBALS.visit_all(&mut *visit);
        forget_recent_roots();
        if domain_marking::begin_full() {
            let running = self.threads.iter().flat_map(|thread| frames_on_stack(thread));
            running.flat_map(Frame::classes).for_each(|class| domain_marking::reach(class.domain));
        }
    }

    fn dependent(&self, sighted: &[Ref], visit: &mut dyn FnMut(&Slot)) {
        domain_marking::visit_dependent(sighted, visit);
    }

    fn weak(&self, which: WeakRoots, visit: &mut dyn FnMut(&Slot)) {
        if which == WeakRoots::Recent {
            WEAK_GLOBALS.visit_recent(visit);
        } else {
            WEAK_GLOBALS.visit_all(&mut *visit);
        }
        if which != WeakRoots::AtEndOfMarking {
            strings::visit_interned(which == WeakRoots::All, visit);
        }
        (vm().hooks.visit_weak_roots)(which != WeakRoots::Recent, visit);
    }
}
