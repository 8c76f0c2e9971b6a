//! Freeing the classes, modules and loaders that marking has found dead.
//!
//! The pause only declares their domains dead, which hides them from all lookups, and retires the live methods' code that
//! relies on them. The rest can go on beside the program: [purging](crate::purge) the tables, an empty pause after
//! which no thread still looks at what it found there, and giving the memory back.
//!
//! That work is kept here, and not by the thread that does it, so that a full collection can finish it at any point.

use crate::events::{self, Kind, Report};
use crate::loading::constraints;
use crate::meta::budget::Storage;
use crate::meta::{Domain, domains, forget_dead_recent_roots, modules};
use crate::purge::{self, Purge};
use crate::threads::World;
use crate::{Thread, vm};
use rjava_locks::{Mutex, rank};
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

/// So many leave tens of mebibytes free in the C heap.
const MANY_DOMAINS: usize = 50_000;
const PIECE: Duration = Duration::from_micros(200);
const STEPS_BETWEEN_LOOKS_AT_CLOCK: usize = 8;
const DOMAINS_PER_PIECE: usize = 256;

static PENDING: Mutex<rank::Unloading, Pending> =
    Mutex::new(Pending { mentioned: Vec::new(), purge: None, forgotten: Vec::new(), must_trim: false });

struct Pending {
    /// Dead domains that tables, or threads that have read them, may still mention.
    mentioned: Vec<&'static Domain>,
    purge: Option<Purge>,
    forgotten: Vec<&'static Domain>,
    must_trim: bool,
}

/// Dead domains to which nothing refers.
struct Remains {
    domains: Vec<&'static Domain>,
    must_trim: bool,
}

/// For a full collection: all of the work, and whatever is left of earlier work.
pub(super) fn unload_dead_domains(world: &World) {
    begin_unloading(world);
    let mut pending = PENDING.lock();
    pending.purge.take().into_iter().flatten().for_each(drop);
    pending.note_pause(world);
    let remains = pending.take_remains(usize::MAX);
    drop(pending);
    remains.announce();
    remains.free();
}

/// In the pause that ends marking. The rest is for [`continue_unloading`].
pub(super) fn begin_unloading(world: &World) {
    let mut pending = PENDING.lock();
    let earlier = pending.mentioned.len();
    pending.mentioned.extend(domains().extract_if(.., |domain| domain.die_unless_live()));
    if pending.mentioned.len() > earlier {
        forget_dead_recent_roots();
        crate::redefinition::forget_dead();
        crate::debugger::watchpoints::forget_dead();
        let of_compiler = vm().hooks.compiler.map(|compiler| compiler.classes_unloading(world));
        let dead = &pending.mentioned;
        let own =
            [constraints::purge_dead_loaders(), modules::purge_edges_to(dead.clone()), clear_mirrors(dead.clone())];
        pending.must_trim |= dead.len() > MANY_DOMAINS;
        pending.purge = Some(purge::in_turn(of_compiler.into_iter().chain(own)));
    }
}

/// Does a short piece of the work, and returns whether more is left. No walk of the heap may meet an instance of a dead
/// class any more.
pub(super) fn continue_unloading(t: &mut Thread) -> bool {
    let mut pending = PENDING.lock();
    if let Some(purge) = &mut pending.purge {
        let began = Instant::now();
        let mut looks = purge.step_by(STEPS_BETWEEN_LOOKS_AT_CLOCK);
        if !looks.any(|()| began.elapsed() > PIECE) {
            pending.purge = None;
        }
        return true;
    }
    if !pending.mentioned.is_empty() {
        drop(pending);
        let world = t.stop_the_world("Cleanup");
        PENDING.lock().note_pause(&world);
        return true;
    }
    let (remains, has_more) = (pending.take_remains(DOMAINS_PER_PIECE), pending.has_work());
    remains.announce();
    // A full collection that looks for room among the classes waits for the lock.
    t.blocking(|| {
        remains.free();
        drop(pending);
    });
    has_more
}

/// After this an ID of one of their members is not even followed to its domain.
fn clear_mirrors(dead: Vec<&'static Domain>) -> Purge {
    Box::new(dead.into_iter().flat_map(Domain::classes_and_versions).map(|class| class.mirror.clear()))
}

impl Pending {
    fn has_work(&self) -> bool {
        !self.mentioned.is_empty() || !self.forgotten.is_empty()
    }

    fn note_pause(&mut self, _: &World) {
        if self.purge.is_none() {
            self.forgotten.extend(std::mem::take(&mut self.mentioned));
        }
    }

    fn take_remains(&mut self, most: usize) -> Remains {
        if self.forgotten.len() > most {
            return Remains { domains: self.forgotten.split_off(self.forgotten.len() - most), must_trim: false };
        }
        Remains { domains: std::mem::take(&mut self.forgotten), must_trim: std::mem::take(&mut self.must_trim) }
    }
}

impl Remains {
    fn announce(&self) {
        for class in self.domains.iter().flat_map(|domain| domain.classes()).filter(|class| !class.is_array()) {
            vm().statistics.classes_unloaded.fetch_add(1, Relaxed);
            vm().statistics.class_bytes_unloaded.fetch_add(class.bytes.len() as u64, Relaxed);
            if events::is_wanted(Kind::ClassUnload) {
                events::report(Report::ClassUnload { class });
            }
        }
    }

    fn free(self) {
        // All memory goes back at once, in large pieces.
        let mut freed = Storage::default();
        for domain in self.domains {
            freed.absorb(&mut domain.contents.lock().storage);
            // SAFETY: each was leaked from a box when it was made, and nothing refers to the domain or its parts.
            unsafe {
                if let Some(loader) = domain.loader() {
                    loader.named_modules.lock().iter().for_each(|module| free(*module));
                    free(loader.unnamed_module);
                    free(loader);
                }
                free(domain);
            }
        }
        drop(freed);
        if self.must_trim {
            super::idle::trim_c_heap();
        }
    }
}

/// # Safety
/// The record came from `Box::leak`, and is not used again.
unsafe fn free<T>(record: *const T) {
    // SAFETY: by the caller's word.
    drop(unsafe { Box::from_raw(record.cast_mut()) });
}
