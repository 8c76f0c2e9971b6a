//! Who owns metadata. A domain is the unit of unloading: all classes of a loader, or one weakly held hidden class.

use super::budget::Storage;
use super::chunks::Zone;
use super::recent_roots::RecentRoots;
use super::{Class, Loader};
use crate::{Obj, Thread, set_root};
use rjava_heap::Slot;
use rjava_locks::{Mutex, MutexGuard, rank};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use std::collections::hash_map::Entry;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize, Ordering};

static DOMAINS: Mutex<rank::Domains, Vec<&'static Domain>> = Mutex::new(Vec::new());
static COUNT: AtomicUsize = AtomicUsize::new(0);
/// How many pins each has, if any: for definitions in progress and the like, which nothing on the heap refers to.
static PINS: Mutex<rank::Leaf, FxHashMap<&'static Domain, u32>> = Mutex::new(FxHashMap::with_hasher(FxBuildHasher));

/// Every domain. Do not reach a safepoint while holding it.
pub fn domains() -> MutexGuard<'static, Vec<&'static Domain>> {
    DOMAINS.lock()
}

pub struct Domain {
    /// Never unloaded: it belongs to the boot, platform or application loader.
    pub permanent: bool,
    /// Tells it from an earlier one whose memory it has got. It has 31 bits.
    pub(super) serial: u32,
    /// Set if this is a loader's own domain, and so frees it.
    pub(crate) owned_loader: OnceLock<&'static Loader>,
    /// Whether marking has found it in use.
    pub(crate) live: AtomicBool,
    dead: AtomicBool,
    pub(crate) contents: Mutex<rank::DomainContents, Contents>,
}

#[derive(Default)]
pub(crate) struct Contents {
    pub storage: Storage,
    pub classes: Vec<&'static Class>,
    pub root_blocks: Vec<&'static [Slot]>,
    pub(super) recent_roots: RecentRoots,
    /// By zone.
    unused_roots: [&'static [Slot]; 2],
    returned_roots: Vec<&'static Slot>,
    kept_alive: FxHashSet<usize>,
    /// The error that each failed constant or call site, named by its address, must throw again.
    pub failures: FxHashMap<usize, &'static Slot>,
}

impl Contents {
    /// `owner` is the domain that has these contents.
    pub fn new_far_root(&mut self, owner: &'static Domain, object: Option<Obj<'_>>) -> &'static Slot {
        self.new_root(owner, Zone::Far, object)
    }

    fn new_root(&mut self, owner: &'static Domain, zone: Zone, object: Option<Obj<'_>>) -> &'static Slot {
        let unused = &mut self.unused_roots[zone as usize];
        if unused.is_empty() {
            let arena = if zone == Zone::Near { &mut self.storage.near } else { &mut self.storage.far };
            *unused = arena.store_all((0..4 << self.root_blocks.len().min(6)).map(|_| Slot::null()));
            self.root_blocks.push(unused);
        }
        let slot = &unused[0];
        *unused = &unused[1..];
        self.set_root(owner, slot, object);
        slot
    }

    fn set_root(&mut self, owner: &'static Domain, slot: &'static Slot, object: Option<Obj<'_>>) {
        set_root(slot, object);
        if object.is_some() {
            self.recent_roots.add(owner, slot);
        }
    }
}

impl Domain {
    /// Starts with one pin.
    pub(crate) fn create(permanent: bool) -> &'static Domain {
        static CREATED: AtomicU32 = AtomicU32::new(0);
        let (owned_loader, contents) = Default::default();
        let serial = CREATED.fetch_add(1, Ordering::Relaxed) & u32::MAX >> 1;
        let domain = Box::leak(Box::new(Domain {
            permanent,
            serial,
            owned_loader,
            live: true.into(),
            dead: false.into(),
            contents,
        }));
        domain.pin();
        COUNT.fetch_add(1, Ordering::Relaxed);
        domains().push(domain);
        domain
    }

    /// Of those that are not dead.
    pub(crate) fn count() -> usize {
        COUNT.load(Ordering::Relaxed)
    }

    pub(crate) fn pinned() -> Vec<&'static Domain> {
        PINS.lock().keys().copied().collect()
    }

    /// Keeps it loaded until `unpin`. No safepoint has come since it was known to be live.
    pub fn pin(&'static self) {
        if !self.permanent {
            *PINS.lock().entry(self).or_default() += 1;
        }
    }

    pub fn unpin(&'static self) {
        if !self.permanent
            && let Entry::Occupied(mut pins) = PINS.lock().entry(self)
        {
            *pins.get_mut() -= 1;
            if *pins.get() == 0 {
                pins.remove();
            }
        }
    }

    /// For the collector: whether marking has found it in use.
    pub(crate) fn is_live(&self) -> bool {
        self.live.load(Ordering::Relaxed)
    }

    /// It is being unloaded. Its metadata is still whole, but its roots are stale, and no lookup may return it.
    #[inline]
    pub fn is_dead(&self) -> bool {
        self.dead.load(Ordering::Relaxed)
    }

    /// In the pause that ends marking. Returns whether it has died.
    pub(crate) fn die_unless_live(&self) -> bool {
        if !self.is_live() && !self.dead.swap(true, Ordering::Relaxed) {
            COUNT.fetch_sub(1, Ordering::Relaxed);
        }
        self.is_dead()
    }

    /// The loader, if this is its own domain rather than a hidden class's.
    pub fn loader(&self) -> Option<&'static Loader> {
        self.owned_loader.get().copied()
    }

    /// Without later versions.
    pub fn classes(&self) -> Vec<&'static Class> {
        self.contents.lock().classes.iter().copied().filter(|class| !class.is_later_version()).collect()
    }

    /// Of its metadata.
    pub fn held_and_used_bytes(&self) -> (usize, usize) {
        let Storage { near, far, .. } = &self.contents.lock().storage;
        let held = near.held_bytes() + far.held_bytes();
        (held, held - near.spare_bytes() - far.spare_bytes())
    }

    pub(crate) fn classes_and_versions(&self) -> Vec<&'static Class> {
        self.contents.lock().classes.clone()
    }

    /// Those made by [`Domain::new_root`], and some that are still null.
    pub fn roots(&self) -> Vec<&'static Slot> {
        self.contents.lock().root_blocks.iter().copied().flatten().collect()
    }

    /// Makes a class, with its mirror if there is one yet, and its memory the domain's.
    pub(crate) fn adopt(&'static self, class: &'static Class, mut storage: Storage, mirror: Option<Obj<'_>>) {
        let mut contents = self.contents.lock();
        contents.storage.absorb(&mut storage);
        contents.classes.push(class);
        contents.set_root(self, &class.mirror, mirror);
    }

    /// Keeps a record below 2 GiB for as long as the domain lives. Ask the [`budget`](super::budget) first.
    pub fn store<T>(&self, record: T) -> &'static T {
        &self.store_all([record])[0]
    }

    pub fn store_all<T>(&self, records: impl IntoIterator<Item = T, IntoIter: ExactSizeIterator>) -> &'static [T] {
        self.contents.lock().storage.near.store_all(records)
    }

    /// The same for a record that needs no 32-bit address.
    pub fn store_far<T>(&self, record: T) -> &'static T {
        &self.contents.lock().storage.far.store_all([record])[0]
    }

    /// The copy has no 32-bit address.
    pub fn copy<T: Copy>(&self, records: &[T]) -> &'static [T] {
        self.contents.lock().storage.far.copy(records)
    }

    /// A slot below 2 GiB that keeps its object alive for as long as the domain lives.
    pub fn new_root(&'static self, object: Option<Obj<'_>>) -> &'static Slot {
        self.contents.lock().new_root(self, Zone::Near, object)
    }

    /// The same for a slot that compiled code never names.
    pub(crate) fn new_far_root(&'static self, object: Option<Obj<'_>>) -> &'static Slot {
        self.contents.lock().new_far_root(self, object)
    }

    /// The only way to store into one of its roots or mirrors.
    pub(crate) fn set_root(&'static self, slot: &'static Slot, object: Option<Obj<'_>>) {
        self.contents.lock().set_root(self, slot, object);
    }

    /// A root for something that may end long before the domain does, but never after it.
    pub fn lend_root(&'static self, object: Obj<'_>) -> LentRoot {
        let returned = self.contents.lock().returned_roots.pop();
        let slot = returned.unwrap_or_else(|| self.new_root(None));
        self.set_root(slot, Some(object));
        LentRoot { domain: self, slot }
    }

    /// Keeps a class loaded for as long as this domain lives.
    pub fn keep_alive(&'static self, t: &Thread, class: &Class) {
        let other = class.domain;
        if !other.permanent && other != self && self.contents.lock().kept_alive.insert(std::ptr::from_ref(other).addr())
        {
            self.new_far_root(Some(class.mirror(t)));
        }
    }
}

/// Dropping it clears the slot and lets the domain lend it again.
pub struct LentRoot {
    domain: &'static Domain,
    pub slot: &'static Slot,
}

impl Drop for LentRoot {
    fn drop(&mut self) {
        let mut contents = self.domain.contents.lock();
        self.slot.clear();
        contents.returned_roots.push(self.slot);
    }
}
