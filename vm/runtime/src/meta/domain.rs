//! Who owns metadata. A domain is the unit of unloading: all classes of a loader, or one weakly held hidden class.

use super::Class;
use super::arena::Arena;
use super::modules::{Module, Package};
use crate::object::strings;
use crate::{Handle, Obj, Thread, known, set_root, vm};
use parking_lot::{Mutex, MutexGuard, RwLock};
use rjava_heap::Slot;
use rustc_hash::{FxHashMap, FxHashSet};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};

static DOMAINS: Mutex<Vec<&'static Domain>> = Mutex::new(Vec::new());

/// Every domain. Do not reach a safepoint while holding it.
pub fn domains() -> MutexGuard<'static, Vec<&'static Domain>> {
    DOMAINS.lock()
}

pub struct Domain {
    /// Never unloaded: it belongs to the boot, platform or application loader.
    pub permanent: bool,
    /// Set if this is a loader's own domain, and so frees it.
    pub(crate) owned_loader: OnceLock<&'static Loader>,
    /// Whether the last full collection found it in use.
    pub(crate) live: AtomicBool,
    /// Definitions in progress, which nothing on the heap refers to yet.
    pub(crate) pins: AtomicU32,
    pub(crate) contents: Mutex<Contents>,
}

#[derive(Default)]
pub(crate) struct Contents {
    arena: Arena,
    pub classes: Vec<&'static Class>,
    /// The mirrors of this many of them are known to be old.
    pub old_mirrors: usize,
    pub root_blocks: Vec<&'static [Slot]>,
    unused_roots: &'static [Slot],
    returned_roots: Vec<&'static Slot>,
    kept_alive: FxHashSet<usize>,
    /// The error that each failed constant or call site, named by its address, must throw again.
    pub failures: FxHashMap<u32, &'static Slot>,
}

impl Domain {
    /// Starts with one pin.
    pub(crate) fn create(permanent: bool) -> &'static Domain {
        let (owned_loader, contents) = Default::default();
        let domain =
            Box::leak(Box::new(Domain { permanent, owned_loader, live: true.into(), pins: 1.into(), contents }));
        domains().push(domain);
        domain
    }

    pub(crate) fn unpin(&self) {
        self.pins.fetch_sub(1, Ordering::Relaxed);
    }

    /// False only between a full collection and the unloading that follows it.
    pub fn is_live(&self) -> bool {
        self.live.load(Ordering::Relaxed)
    }

    /// The loader, if this is its own domain rather than a hidden class's.
    pub fn loader(&self) -> Option<&'static Loader> {
        self.owned_loader.get().copied()
    }

    pub fn classes(&self) -> Vec<&'static Class> {
        self.contents.lock().classes.clone()
    }

    /// Those made by [`Domain::new_root`], and some that are still null.
    pub fn roots(&self) -> Vec<&'static Slot> {
        self.contents.lock().root_blocks.iter().copied().flatten().collect()
    }

    /// Zeroed memory that lives as long as the domain.
    pub fn allocate(&self, bytes: usize, alignment: usize) -> usize {
        self.contents.lock().arena.allocate(bytes, alignment)
    }

    pub fn store<T>(&self, record: T) -> &'static T {
        &self.store_all([record])[0]
    }

    pub fn store_all<T>(&self, records: impl IntoIterator<Item = T, IntoIter: ExactSizeIterator>) -> &'static [T] {
        const { assert!(!std::mem::needs_drop::<T>(), "metadata is plain data") };
        let records = records.into_iter();
        let room = records.len();
        if room == 0 {
            return &[];
        }
        let start = self.allocate(room * size_of::<T>(), align_of::<T>()) as *mut T;
        let mut length = 0;
        for record in records.take(room) {
            // SAFETY: there is room for `room` records, and nothing else knows this memory.
            unsafe { start.add(length).write(record) };
            length += 1;
        }
        // SAFETY: that many were just written.
        unsafe { std::slice::from_raw_parts(start, length) }
    }

    pub fn copy<T: Copy>(&self, records: &[T]) -> &'static [T] {
        if records.is_empty() {
            return &[];
        }
        let start = self.allocate(size_of_val(records), align_of::<T>()) as *mut T;
        // SAFETY: the memory is new, aligned and has room for them.
        unsafe {
            start.copy_from_nonoverlapping(records.as_ptr(), records.len());
            std::slice::from_raw_parts(start, records.len())
        }
    }

    /// A slot below 2 GiB that keeps its object alive for as long as the domain lives.
    pub fn new_root(&self, object: Option<Obj<'_>>) -> &'static Slot {
        let mut contents = self.contents.lock();
        if contents.unused_roots.is_empty() {
            let count = 4 << contents.root_blocks.len().min(6);
            let start = contents.arena.allocate(count * size_of::<Slot>(), 8);
            // SAFETY: zeroed memory is null slots.
            let block = unsafe { std::slice::from_raw_parts(start as *const Slot, count) };
            contents.root_blocks.push(block);
            contents.unused_roots = block;
        }
        let slot = &contents.unused_roots[0];
        contents.unused_roots = &contents.unused_roots[1..];
        set_root(slot, object);
        slot
    }

    /// A root for something that may end long before the domain does, but never after it.
    pub fn lend_root(&'static self, object: Obj<'_>) -> LentRoot {
        let returned = self.contents.lock().returned_roots.pop();
        let slot = returned.unwrap_or_else(|| self.new_root(None));
        set_root(slot, object);
        LentRoot { domain: self, slot }
    }

    /// Keeps a class loaded for as long as this domain lives.
    pub fn keep_alive(&self, t: &Thread, class: &Class) {
        let other = class.domain;
        if !other.permanent && other != self && self.contents.lock().kept_alive.insert(std::ptr::from_ref(other).addr())
        {
            self.new_root(Some(class.mirror(t)));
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

pub struct Loader {
    pub domain: &'static Domain,
    /// Null for the boot loader.
    pub(crate) object: &'static Slot,
    /// Boot or platform: the VM obeys its classes' annotations.
    pub privileged: bool,
    /// The classes that it has defined or initiated, by internal name.
    pub(crate) dictionary: RwLock<FxHashMap<&'static [u8], &'static Class>>,
    /// The packages of its named modules, by internal name.
    pub(crate) packages: RwLock<FxHashMap<Box<[u8]>, Package>>,
    pub unnamed_module: &'static Module,
    pub(crate) named_modules: Mutex<Vec<&'static Module>>,
    pub(crate) approvals: Mutex<Vec<Approvals>>,
}

/// The classes, by address, that a loader's code of one protection domain has been allowed to use.
pub(crate) struct Approvals {
    pub protection_domain: &'static Slot,
    pub classes: FxHashSet<u32>,
}

impl Loader {
    pub(crate) fn create(object: Option<Obj<'_>>, permanent: bool, privileged: bool) -> &'static Loader {
        let domain = Domain::create(permanent);
        let (dictionary, packages, named_modules, approvals) = Default::default();
        let (object, unnamed_module) = (domain.new_root(object), Module::create(domain, None));
        let loader =
            Loader { domain, object, privileged, dictionary, packages, unnamed_module, named_modules, approvals };
        let loader = *domain.owned_loader.get_or_init(|| Box::leak(Box::new(loader)));
        domain.unpin();
        loader
    }

    /// The record of a `ClassLoader`, made at first use. Null is the boot loader.
    pub fn of(t: &Thread, object: Option<Handle>) -> &'static Loader {
        static CREATION: Mutex<()> = Mutex::new(());
        let Some(object) = object.map(|handle| handle.get(t)) else { return vm().boot_loader };
        let fields = &known().class_loader;
        // SAFETY: the field is hidden from Java, and holds 0 or a record that lives as long as the object.
        let existing = || unsafe { (object.read(fields.vm_loader) as *const Loader).as_ref() };
        existing().unwrap_or_else(|| {
            let _alone = CREATION.lock();
            existing().unwrap_or_else(|| {
                let class = object.class();
                let is_builtin = |name: &str| class.library_name() == name;
                let platform = is_builtin("jdk/internal/loader/ClassLoaders$PlatformClassLoader");
                let permanent = platform || is_builtin("jdk/internal/loader/ClassLoaders$AppClassLoader");
                let loader = Loader::create(Some(object), permanent, platform);
                loader.unnamed_module.bind(object.reference(fields.unnamed_module));
                object.write(fields.vm_loader, std::ptr::from_ref(loader).expose_provenance());
                loader
            })
        })
    }

    pub fn is_boot(&self) -> bool {
        self.object.get().is_none()
    }

    pub fn object<'t>(&self, t: &'t Thread) -> Option<Obj<'t>> {
        t.load(self.object)
    }

    /// A class that this loader has defined or initiated. Loads nothing.
    pub fn find(&self, name: &[u8]) -> Option<&'static Class> {
        self.dictionary.read().get(name).copied()
    }

    /// As in error messages: `'app'`, or a class name and a hash.
    pub fn describe(&self, t: &Thread) -> String {
        let Some(object) = self.object(t) else { return "'bootstrap'".into() };
        let name = object.reference(known().class_loader.name_and_id);
        name.map_or_else(|| object.class().external_name(), strings::to_string)
    }
}
