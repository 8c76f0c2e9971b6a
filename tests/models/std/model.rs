//! The part of an execution that loom explores, and the loom atomics that stand for memory meanwhile.
//!
//! Real memory always has the value that was written last. So of two racing stores the later one wins, as on x86-64.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::atomic::Ordering::{self, Relaxed};

use loom::sync::atomic::AtomicU64;
use loom::thread::{self, ThreadId};

const MOST_ATOMICS: usize = 512;

// Loom runs all threads of a model on one kernel thread.
thread_local! {
    static IS_RACING: Cell<bool> = const { Cell::new(false) };
    /// Loom takes the making of an atomic for a write, so they are all made before there is a second thread.
    static UNUSED: RefCell<Vec<AtomicU64>> = const { RefCell::new(Vec::new()) };
    /// By address and size.
    static PLACES: RefCell<BTreeMap<(usize, usize), Rc<Place>>> = const { RefCell::new(BTreeMap::new()) };
}

/// Runs `body`, which starts threads and joins them. `bytes` are the addresses of those that are also read as parts of a `u64`.
pub fn race<R>(bytes: &[&crate::sync::atomic::AtomicU8], body: impl FnOnce() -> R) -> R {
    UNUSED.set((0..MOST_ATOMICS).map(|_| AtomicU64::new(0)).collect());
    PLACES.take();
    IS_RACING.set(true);
    bytes.iter().for_each(|byte| _ = byte.load(Relaxed));
    let result = body();
    IS_RACING.set(false);
    result
}

pub fn is_racing() -> bool {
    IS_RACING.get()
}

pub(crate) struct Place {
    /// How the value differs from the first one.
    changes: AtomicU64,
    first: u64,
    last: Cell<u64>,
    /// Loom reorders a write only with the very last load, which may be the writer's own. So each reader also writes an
    /// atomic of its own, and a writer writes those of all the others.
    readers: RefCell<Vec<(ThreadId, Rc<AtomicU64>)>>,
}

impl Place {
    /// `None` outside a race. Memory that does not hold what was last written there has been put to a new use.
    pub fn at(address: usize, size: usize, content: u64) -> Option<Rc<Place>> {
        let fresh =
            || Rc::new(Place { changes: unused(), first: content, last: content.into(), readers: RefCell::default() });
        is_racing().then(|| {
            PLACES.with_borrow_mut(|places| {
                let place = places.entry((address, size)).or_insert_with(fresh);
                if place.last.get() != content {
                    *place = fresh();
                }
                place.clone()
            })
        })
    }

    /// Loads a `u64` some of whose bytes are places of their own.
    pub fn load_bytes(address: usize, content: u64, order: Ordering) -> Option<u64> {
        let byte = |index: usize| PLACES.with_borrow(|places| places.get(&(address + index, 1)).cloned());
        if !is_racing() || (0..8).all(|index| byte(index).is_none()) {
            return None;
        }
        let load = |index| byte(index).map_or(content.to_le_bytes()[index], |place| place.load(order) as u8);
        Some(u64::from_le_bytes(std::array::from_fn(load)))
    }

    pub fn load(&self, order: Ordering) -> u64 {
        let (me, mut readers) = (thread::current().id(), self.readers.borrow_mut());
        let index = readers.iter().position(|reader| reader.0 == me).unwrap_or_else(|| {
            readers.push((me, Rc::new(unused())));
            readers.len() - 1
        });
        let own = readers[index].1.clone();
        drop(readers);
        own.store(0, Relaxed);
        self.changes.load(order) ^ self.first
    }

    pub fn store(&self, value: u64, order: Ordering) {
        self.meet_readers();
        self.changes.store(value ^ self.first, order);
        self.last.set(value);
    }

    pub fn compare_exchange(&self, old: u64, new: u64, set: Ordering, get: Ordering) -> Result<u64, u64> {
        self.meet_readers();
        self.changes.compare_exchange(old ^ self.first, new ^ self.first, set, get).map_err(|now| now ^ self.first)?;
        self.last.set(new);
        // Loom takes `SeqCst` for `AcqRel`. The fence gives it the meaning that it has on x86-64.
        if set == Ordering::SeqCst {
            loom::sync::atomic::fence(set);
        }
        Ok(old)
    }

    fn meet_readers(&self) {
        let (me, readers) = (thread::current().id(), self.readers.borrow().clone());
        readers.iter().filter(|reader| reader.0 != me).for_each(|reader| reader.1.store(0, Relaxed));
    }
}

fn unused() -> AtomicU64 {
    UNUSED.with_borrow_mut(Vec::pop).expect("a race to touch few places")
}
