//! Profiles with calling context, which code of the counting stage collects.
//!
//! A baseline profile mixes all callers of a method: `HashMap.hash` has seen every class of key. Here each inlined
//! activation has counters of its own, named by a hash of the calls that lead to it from the compiled method, its root.
//! They are updated without locks, and like any profile they are only advice. When a class that a root has inlined is
//! unloaded, its records go to other roots. Code that still counts in them does no harm.

use super::code::LoopEntry;
use rjava_compiler::profile::{MOST_ROWS, Seen, Unloadable};
use rjava_locks::{Mutex, rank};
use rjava_runtime::meta::{Link, address_of};
use rjava_runtime::purge::{self, Purge};
use rjava_runtime::{Class, Method, vm};
use rustc_hash::FxHashMap;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

/// How much less an earlier spell counts once its code has been discarded.
const AGEING: u32 = 16;

static STORE: LazyLock<Mutex<rank::Leaf, Store>> = LazyLock::new(Mutex::default);

#[derive(Default)]
pub struct Store {
    counts: Shelf<Counts>,
    classes: Shelf<Rows<Class>>,
    methods: Shelf<Rows<Method>>,
    /// For each root, a class of each domain that its counting code has referred to and that can be unloaded.
    roots: FxHashMap<&'static Method, Vec<&'static Class>>,
}

pub struct Shelf<T: 'static> {
    by_root: FxHashMap<&'static Method, FxHashMap<u64, &'static T>>,
    spare: Vec<&'static T>,
}

impl<T> Default for Shelf<T> {
    fn default() -> Self {
        Shelf { by_root: FxHashMap::default(), spare: Vec::new() }
    }
}

impl<T> Shelf<T> {
    fn of(&self, root: &'static Method) -> impl Iterator<Item = &'static T> {
        self.by_root.get(root).into_iter().flat_map(|records| records.values().copied())
    }

    fn release(&mut self, root: &'static Method) {
        self.spare.extend(self.by_root.remove(root).into_iter().flat_map(|records| records.into_values()));
    }
}

/// An activation within a root's code, or a place in one.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Context {
    root: &'static Method,
    path: u64,
}

/// What is counted at a place.
#[derive(Clone, Copy)]
pub enum Probe {
    /// Entries and, for a root, the iterations of its own loops.
    Entries,
    Block,
    /// Taken and not taken.
    Branch,
    /// How often a switch has gone to this bci.
    Case(u32),
    Values,
    Ticks,
    /// Failed bets on the contexts of one method.
    Failures,
}

impl Context {
    pub fn root(root: &'static Method, entry: Option<LoopEntry>) -> Context {
        Context { root, path: 1 }.with(entry.map_or(0, |entry| u64::from(entry.bci) + 1))
    }

    /// `None` unless the method has had counting code.
    pub fn existing_root(root: &'static Method) -> Option<Context> {
        STORE.lock().roots.contains_key(root).then(|| Context::root(root, None))
    }

    /// `iteration` tells apart the copies that peeling makes.
    pub fn at(self, bci: u32, iteration: u32) -> Context {
        self.with(u64::from(iteration) << 32 | u64::from(bci))
    }

    pub fn calling(self, callee: &Method) -> Context {
        self.with(address_of(callee).into())
    }

    fn with(self, more: u64) -> Context {
        let mixed = (self.path.rotate_left(29) ^ more).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        Context { path: mixed ^ mixed >> 32, ..self }
    }

    fn key(self, probe: Probe) -> u64 {
        let number = match probe {
            Probe::Entries => 1,
            Probe::Block => 2,
            Probe::Branch => 3,
            Probe::Values => 4,
            Probe::Ticks => 5,
            Probe::Failures => 6,
            Probe::Case(target) => 7 + u64::from(target),
        };
        self.with(number).path
    }

    pub fn find<T: Record>(self, probe: Probe) -> Option<&'static T> {
        T::shelf(&mut STORE.lock()).by_root.get(self.root)?.get(&self.key(probe)).copied()
    }

    pub fn find_or_add<T: Record>(self, probe: Probe) -> &'static T {
        self.find::<T>(probe).unwrap_or_else(|| {
            let spare = T::shelf(&mut STORE.lock()).spare.pop();
            let record = spare.unwrap_or_else(|| vm().boot_loader.domain.store(T::default()));
            record.clear();
            let mut store = STORE.lock();
            store.roots.entry(self.root).or_default();
            T::shelf(&mut store).by_root.entry(self.root).or_default().insert(self.key(probe), record);
            record
        })
    }
}

pub trait Record: Default + 'static {
    fn shelf(store: &mut Store) -> &mut Shelf<Self>;
    fn clear(&self);
}

#[derive(Default)]
pub struct Counts(pub [AtomicU32; 2]);

impl Counts {
    pub fn get(&self) -> [u32; 2] {
        self.0.each_ref().map(|count| count.load(Relaxed))
    }
}

impl Record for Counts {
    fn shelf(store: &mut Store) -> &mut Shelf<Self> {
        &mut store.counts
    }

    fn clear(&self) {
        self.0.iter().for_each(|count| count.store(0, Relaxed));
    }
}

/// The classes of an operand, or the methods that a handle has led to.
pub struct Rows<T: 'static> {
    rows: [(Link<T>, AtomicU32); MOST_ROWS],
    others: AtomicU32,
}

impl<T> Default for Rows<T> {
    fn default() -> Self {
        Rows { rows: std::array::from_fn(|_| (Link::new(None), 0.into())), others: 0.into() }
    }
}

impl Record for Rows<Class> {
    fn shelf(store: &mut Store) -> &mut Shelf<Self> {
        &mut store.classes
    }

    fn clear(&self) {
        self.empty();
    }
}

impl Record for Rows<Method> {
    fn shelf(store: &mut Store) -> &mut Shelf<Self> {
        &mut store.methods
    }

    fn clear(&self) {
        self.empty();
    }
}

impl<T: Unloadable> Rows<T> {
    /// What it names is valid until the reader's next safepoint.
    pub fn seen(&self) -> Seen<T> {
        let rows = self.rows.iter().filter_map(|(value, count)| Some((value.get()?, count.load(Relaxed))));
        Seen::new(rows, self.others.load(Relaxed), false)
    }

    fn counts(&self) -> impl Iterator<Item = &AtomicU32> {
        self.rows.iter().map(|row| &row.1).chain([&self.others])
    }

    fn empty(&self) {
        self.rows.iter().for_each(|row| row.0.set(None));
        self.counts().for_each(|count| count.store(0, Relaxed));
    }

    fn forget_dead(&self) {
        for (value, count) in self.rows.iter().filter(|row| row.0.get().is_some_and(T::is_dead)) {
            value.set(None);
            self.others.fetch_add(count.swap(0, Relaxed), Relaxed);
        }
    }
}

/// A bet on a context of `method` has failed in the root's code. Other roots may go on making theirs.
pub fn note_failure(root: &'static Method, method: &Method) {
    count(&Context::root(root, None).calling(method).find_or_add::<Counts>(Probe::Failures).0[0]);
}

pub fn has_misled(root: &'static Method, method: &Method) -> bool {
    Context::root(root, None).calling(method).find::<Counts>(Probe::Failures).is_some()
}

/// The program has changed its ways. What has happened once is still known to happen.
pub fn age(root: &'static Method) {
    let Store { counts, classes, methods, .. } = &*STORE.lock();
    let rows = classes.of(root).flat_map(Rows::counts).chain(methods.of(root).flat_map(Rows::counts));
    for count in counts.of(root).flat_map(|it| &it.0).chain(rows) {
        count.store(count.load(Relaxed).div_ceil(AGEING), Relaxed);
    }
}

/// The root's records are of no use without these classes.
pub fn depend_on(root: &'static Method, unloadable: &[&'static Class]) {
    let mut store = STORE.lock();
    let used = store.roots.entry(root).or_default();
    for &class in unloadable {
        if !used.iter().any(|known| known.domain == class.domain) {
            used.push(class);
        }
    }
}

pub fn purge_dead_classes() -> Purge {
    let purge_root = |root: &'static Method| {
        let Store { counts, classes, methods, roots } = &mut *STORE.lock();
        if root.is_dead() || roots[root].iter().any(|class| class.is_dead()) {
            roots.remove(root);
            counts.release(root);
            classes.release(root);
            methods.release(root);
        }
        classes.of(root).for_each(Rows::forget_dead);
        methods.of(root).for_each(Rows::forget_dead);
    };
    purge::each_key(|| STORE.lock().roots.keys().copied().collect(), purge_root)
}

pub fn count(counter: &AtomicU32) {
    counter.store(counter.load(Relaxed).saturating_add(1), Relaxed);
}

/// A leaf for counting code.
pub extern "C" fn count_value<T>(rows: &Rows<T>, value: Option<&'static T>) {
    let Some(value) = value else { return count(&rows.others) };
    for (held, times) in &rows.rows {
        match held.get() {
            Some(held) if !std::ptr::eq(held, value) => continue,
            Some(_) => {}
            None => held.set(Some(value)),
        }
        return count(times);
    }
    count(&rows.others);
}
