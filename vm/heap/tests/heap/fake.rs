//! The least runtime that the heap needs: some classes, a table of roots and one thread.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use rjava_arch::address_map::{self, LOW_STEP, PAGE};
use rjava_heap::*;

use crate::roots::FakeRoots;

use crate::ENCODING;

pub const MIB: usize = 1 << 20;
pub const FIELDS: ReferenceFields = ReferenceFields { referent: 24, next: 28, discovered: 32, timestamp: 40 };
/// Where instances and mirrors keep a number that tests know them by.
pub const ID: usize = 16;

pub struct Classes {
    pub empty: &'static Layout,
    /// References at 8 and 12.
    pub pair: &'static Layout,
    /// Spans several cards, with references at both ends.
    pub wide: &'static Layout,
    pub mirror: &'static Layout,
    pub soft: &'static Layout,
    pub weak: &'static Layout,
    pub finalizer: &'static Layout,
    pub phantom: &'static Layout,
    pub objects: &'static Layout,
    pub bytes: &'static Layout,
}

static NEXT_CLASS: AtomicUsize = AtomicUsize::new(0);

pub static CLASSES: LazyLock<Classes> = LazyLock::new(|| {
    let metadata = address_map::reserve_low(LOW_STEP).unwrap();
    address_map::commit(metadata.clone()).unwrap();
    NEXT_CLASS.store(metadata.start, Relaxed);
    let reference = |shape| class(shape, 0, 48, &[Run { offset: 8, count: 2 }, Run { offset: 28, count: 2 }]);
    Classes {
        empty: class(Shape::Instance, 0, 8, &[]),
        pair: class(Shape::Instance, 0, 24, &[Run { offset: 8, count: 2 }]),
        wide: class(Shape::Instance, 0, 1600, &[Run { offset: 8, count: 2 }, Run { offset: 1588, count: 3 }]),
        mirror: class(Shape::Mirror, 0, 32, &[Run { offset: 24, count: 2 }]),
        soft: reference(Shape::SoftReference),
        weak: reference(Shape::WeakReference),
        finalizer: reference(Shape::FinalReference),
        phantom: reference(Shape::PhantomReference),
        objects: class(Shape::ReferenceArray, 2, 16, &[]),
        bytes: class(Shape::PrimitiveArray, 0, 16, &[]),
    }
});

fn class(shape: Shape, element_shift: u8, instance_bytes: u32, reference_runs: &'static [Run]) -> &'static Layout {
    let instance_bytes = instance_bytes.next_multiple_of(ENCODING.alignment() as u32);
    let is_watched = shape == Shape::Mirror;
    let place = NEXT_CLASS.fetch_add(header::CLASS_ALIGNMENT, Relaxed) as *mut Layout;
    // SAFETY: the place is mapped for good and used for nothing else.
    unsafe {
        place.write(Layout {
            shape,
            element_shift,
            seen: AtomicBool::new(false),
            is_watched,
            instance_bytes,
            reference_runs,
        });
        &*place
    }
}

pub struct Vm {
    pub heap: Heap,
    pub tlab: Tlab,
    pub roots: FakeRoots,
    pub clock_ms: i64,
    /// Whether each collection was full, and how long it took.
    pub pauses: Vec<(bool, Duration)>,
    _turn: MutexGuard<'static, ()>,
}

impl Vm {
    pub fn new(max_bytes: usize, workers: usize) -> Vm {
        Vm::with(Options { workers, ..Vm::options(max_bytes) })
    }

    pub fn options(max_bytes: usize) -> Options {
        Options { verify: true, encoding: ENCODING, ..Options::new(max_bytes) }
    }

    /// Waits for its turn, as a process has room for one heap.
    pub fn with(options: Options) -> Vm {
        static TURN: Mutex<()> = Mutex::new(());
        let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
        let heap = Heap::new(options).unwrap();
        heap.set_reference_fields(FIELDS);
        let (tlab, roots) = Default::default();
        Vm { heap, tlab, roots, clock_ms: 0, pauses: Vec::new(), _turn }
    }

    pub fn collect(&mut self, request: Request) -> Outcome {
        let started = Instant::now();
        self.heap.retire(&self.tlab);
        let request = Request { soft_clock_ms: self.clock_ms, ..request };
        // SAFETY: there is one thread, and tests hold references across a collection only in `roots`.
        let outcome = unsafe { self.heap.collect(&self.roots.of(&self.heap), request) };
        self.pauses.push((outcome.full, started.elapsed()));
        outcome
    }

    /// Does a chore that needs no pause, and returns it. Its work ends early after so many looks at the clock.
    pub fn work(&mut self, patience: usize) -> Chore {
        let (roots, looks) = (self.roots.of(&self.heap), AtomicUsize::new(0));
        let must_yield = || looks.fetch_add(1, Relaxed) >= patience;
        // SAFETY: there is one thread.
        let chore = unsafe { self.heap.work(&|sighted, visit| roots.dependent(sighted, visit), &must_yield) };
        match chore {
            Chore::DoubtClasses(_) => self.roots.doubt(),
            // SAFETY: as above.
            Chore::FindRoots(id) => unsafe { self.heap.keep(id, self.roots.settled_objects()) },
            _ => {}
        }
        if let Chore::DoubtClasses(id) | Chore::FindRoots(id) | Chore::SweepRoots(id) = chore {
            self.heap.finish_chore(id);
        }
        chore
    }

    /// Does all chores, with their pauses, until no cycle is in progress.
    pub fn finish_cycle(&mut self) {
        while self.heap.cycle_in_progress().is_some() {
            if let Chore::EndMarking = self.work(usize::MAX) {
                self.collect(Request::default());
            }
        }
    }

    /// The same until there is nothing left to do.
    pub fn finish_chores(&mut self) {
        loop {
            match self.work(usize::MAX) {
                Chore::EndMarking | Chore::Evacuate => _ = self.collect(Request::default()),
                Chore::Rest(None) => return,
                Chore::Rest(Some(time)) => std::thread::sleep(time),
                _ => {}
            }
        }
    }

    pub fn count(&self, full: bool) -> usize {
        self.pauses.iter().filter(|pause| pause.0 == full).count()
    }

    pub fn collect_kind(&mut self, full: bool) {
        assert_eq!(self.collect(Request { full, ..Request::default() }).full, full);
    }

    /// `length` is an array's, or the number of a mirror's static references. Never collects.
    #[inline]
    pub fn allocate(&self, layout: &'static Layout, length: usize) -> Option<Ref> {
        allocate(&self.heap, &self.tlab, layout, length)
    }

    /// Collects if it has to. A cycle that is in progress then ends first, as if marking were very fast.
    #[inline]
    pub fn try_make(&mut self, layout: &'static Layout, length: usize) -> Option<Ref> {
        self.allocate(layout, length).or_else(|| {
            let needed_bytes = size_for(layout, length);
            self.heap.start_cycle_for(needed_bytes);
            self.finish_cycle();
            self.collect(Request { needed_bytes, ..Request::default() });
            self.allocate(layout, length)
        })
    }

    #[inline]
    pub fn make(&mut self, layout: &'static Layout, length: usize) -> Ref {
        self.try_make(layout, length).expect("the heap has room")
    }

    /// Adds a strong root and returns its index.
    pub fn keep(&mut self, object: Ref) -> usize {
        self.roots.strong.push(slot_with(object));
        self.roots.strong.len() - 1
    }

    pub fn root(&self, index: usize) -> Ref {
        self.roots.strong[index].get().unwrap()
    }

    /// Empties the pending list.
    pub fn take_pending(&self) -> Vec<Ref> {
        let mut pending = Vec::new();
        let mut link = self.heap.pending_references();
        while let Some(reference) = link.get() {
            link.clear();
            pending.push(reference);
            link = field(reference, FIELDS.discovered as usize);
        }
        pending
    }
}

#[inline]
pub fn allocate(heap: &Heap, tlab: &Tlab, layout: &'static Layout, length: usize) -> Option<Ref> {
    let size = size_for(layout, length);
    let header = header::new(std::ptr::from_ref(layout) as usize);
    let object = match heap.allocate(tlab, size)? {
        // SAFETY: the header follows at once.
        Room::Young(address) => unsafe { Ref::from_address(address) },
        Room::Old(mut claim) => {
            heap.prepare(&mut claim);
            // SAFETY: the size is that of such an object.
            unsafe { heap.publish(claim, header) }.unwrap()
        }
    };
    look(object).header().store(header, Relaxed);
    match layout.shape {
        Shape::ReferenceArray | Shape::PrimitiveArray => write(object, ARRAY_LENGTH_OFFSET, length as u32),
        Shape::Mirror => {
            write(object, MIRROR_SIZE_OFFSET, size as u32);
            write(object, MIRROR_STATIC_COUNT_OFFSET, length as u32);
        }
        _ => {}
    }
    Some(object)
}

#[inline]
pub fn size_for(layout: &Layout, length: usize) -> usize {
    match layout.shape {
        Shape::ReferenceArray | Shape::PrimitiveArray => array_bytes(layout, length),
        // Eight bytes of primitive statics follow the references.
        Shape::Mirror => align_object((layout.instance_bytes as usize + 4 * length).next_multiple_of(8) + 8),
        _ => layout.instance_bytes as usize,
    }
}

pub fn slot_with(object: Ref) -> Slot {
    let slot = Slot::null();
    put(&slot, Some(object));
    slot
}

#[inline]
pub fn field(object: Ref, offset: usize) -> &'static Slot {
    // SAFETY: tests pass the offsets of their classes' reference fields.
    unsafe { Slot::at(object.address() + offset) }
}

#[inline]
pub fn store(object: Ref, offset: usize, value: Option<Ref>) {
    // SAFETY: tests use references only until their next collection.
    unsafe { barrier::store(field(object, offset), value) };
}

/// Stores as compiled code does into anything but an array: it marks the card of the object's start.
pub fn store_marking_start(object: Ref, offset: usize, value: Option<Ref>) {
    put(field(object, offset), value);
    let is_young = |address| address >= Ref::address_of(Tracking::get().young_start.load(Relaxed));
    if let Some(value) = value.filter(|_| !is_young(object.address())) {
        let cards = if is_young(value.address()) { Cards::Young } else { Cards::Tracked };
        // SAFETY: the tables cover the old generation, and no collection is running.
        unsafe { ((cards.table() + (object.address() >> CARD_SHIFT)) as *mut u8).write(CARD_DIRTY) };
    }
}

/// Stores without the barrier.
#[inline]
pub fn put(slot: &Slot, value: Option<Ref>) {
    // SAFETY: tests use references only until their next collection.
    unsafe { slot.set(value) };
}

#[inline]
pub fn look<'a>(object: Ref) -> Object<'a> {
    // SAFETY: tests use references only until their next collection.
    unsafe { object.follow() }
}

#[inline]
pub fn write<T>(object: Ref, offset: usize, value: T) {
    // SAFETY: tests pass aligned offsets inside the object.
    unsafe { ((object.address() + offset) as *mut T).write(value) }
}

#[inline]
pub fn read<T>(object: Ref, offset: usize) -> T {
    // SAFETY: tests pass aligned offsets inside the object.
    unsafe { ((object.address() + offset) as *const T).read() }
}

/// The bytes of an object from `offset` on.
pub fn bytes_of(object: Ref, offset: usize) -> &'static mut [u8] {
    // SAFETY: the object is that long, and tests drop the slice before they touch the object in another way.
    unsafe { std::slice::from_raw_parts_mut((object.address() + offset) as *mut u8, look(object).size() - offset) }
}

/// Of all the heap's spaces.
pub fn resident_bytes() -> usize {
    let mut pages = [0_u8; MIB / PAGE];
    let mapped = ENCODING.addresses().step_by(MIB).map_while(|start| {
        // SAFETY: there is a byte for each page asked about.
        let is_mapped = unsafe { libc::mincore(start as *mut _, MIB, pages.as_mut_ptr()) } == 0;
        is_mapped.then(|| pages.iter().filter(|&&page| page & 1 != 0).count() * PAGE)
    });
    mapped.sum()
}

/// Xorshift, so that a seed gives the same run everywhere.
pub struct Random(pub u64);

impl Random {
    #[inline]
    pub fn below(&mut self, bound: usize) -> usize {
        self.0 ^= self.0 << 13;
        self.0 ^= self.0 >> 7;
        self.0 ^= self.0 << 17;
        (((self.0 >> 32) * bound as u64) >> 32) as usize
    }
}
