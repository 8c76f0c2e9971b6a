//! References, the slots that hold them, and what the collector knows about a class.

use std::fmt;
use std::num::NonZeroU32;
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};

use crate::{WORD, header};

/// An array's length, an `i32`.
pub const ARRAY_LENGTH_OFFSET: usize = 8;
pub const ARRAY_BASE_OFFSET: usize = 16;
/// A mirror's whole size in bytes, a `u32`.
pub const MIRROR_SIZE_OFFSET: usize = 8;
/// How many static references a mirror holds from `instance_bytes` on, a `u32`.
pub const MIRROR_STATIC_COUNT_OFFSET: usize = 12;

pub(crate) const SLOT: usize = size_of::<Slot>();

/// An object's address divided by eight. It is good until the next collection; the runtime's handles enforce that.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[repr(transparent)]
pub struct Ref(NonZeroU32);

impl Ref {
    #[inline]
    pub const fn from_bits(bits: u32) -> Option<Ref> {
        match NonZeroU32::new(bits) {
            Some(bits) => Some(Ref(bits)),
            None => None,
        }
    }

    #[inline]
    pub fn from_address(address: usize) -> Ref {
        debug_assert!(address.is_multiple_of(WORD) && address / WORD <= u32::MAX as usize);
        Ref::from_bits((address / WORD) as u32).expect("no object lies at address zero")
    }

    #[inline]
    pub const fn bits(self) -> u32 {
        self.0.get()
    }

    #[inline]
    pub const fn address(self) -> usize {
        self.bits() as usize * WORD
    }

    #[inline]
    pub fn header(self) -> &'static AtomicU64 {
        // SAFETY: a reference points into the heap's mapping, and every object starts with an aligned header.
        unsafe { &*(self.address() as *const AtomicU64) }
    }

    #[inline]
    pub fn layout(self) -> &'static Layout {
        Layout::of(self.header().load(Relaxed))
    }

    /// In bytes, a multiple of eight.
    #[inline]
    pub fn size(self) -> usize {
        self.size_with(self.layout())
    }

    /// Does not read the header, which another worker may be replacing.
    #[inline(always)]
    pub(crate) fn size_with(self, layout: &Layout) -> usize {
        if layout.shape == Shape::Instance {
            return layout.instance_bytes as usize;
        }
        match layout.shape {
            Shape::ReferenceArray | Shape::PrimitiveArray => array_bytes(layout, self.count_at(ARRAY_LENGTH_OFFSET)),
            Shape::Mirror => self.count_at(MIRROR_SIZE_OFFSET).next_multiple_of(WORD),
            _ => layout.instance_bytes as usize,
        }
    }

    /// Every slot of the object but a referent.
    #[inline]
    pub fn strong_slots(self) -> impl Iterator<Item = &'static Slot> {
        let layout = self.layout();
        let runs = layout.reference_runs.iter().map(move |run| self.slots_of(run));
        runs.chain([self.variable_slots(layout)]).flat_map(Slots::all)
    }

    /// The slots that `reference_runs` cannot describe: an array's elements or a mirror's statics.
    #[inline(always)]
    pub(crate) fn variable_slots(self, layout: &Layout) -> Slots {
        let (offset, count) = match layout.shape {
            Shape::ReferenceArray => (ARRAY_BASE_OFFSET, self.count_at(ARRAY_LENGTH_OFFSET)),
            Shape::Mirror => (layout.instance_bytes as usize, self.count_at(MIRROR_STATIC_COUNT_OFFSET)),
            _ => (0, 0),
        };
        Slots::new(self.address() + offset, count)
    }

    #[inline(always)]
    pub(crate) fn slots_of(self, run: &Run) -> Slots {
        Slots::new(self.address() + run.offset as usize, run.count as usize)
    }

    /// Every slot of the object, a referent included.
    #[inline(always)]
    pub(crate) fn for_each_run(self, layout: &Layout, referent_offset: u32, mut visit: impl FnMut(Slots)) {
        for run in layout.reference_runs {
            visit(self.slots_of(run));
        }
        if layout.shape.is_reference() {
            visit(self.slots_of(&Run { offset: referent_offset, count: 1 }));
        } else if layout.shape != Shape::Instance {
            visit(self.variable_slots(layout));
        }
    }

    #[inline(always)]
    pub(crate) fn slot(self, offset: u32) -> &'static Slot {
        // SAFETY: offsets come from the class's description of its reference fields.
        unsafe { Slot::at(self.address() + offset as usize) }
    }

    #[inline(always)]
    fn count_at(self, offset: usize) -> usize {
        // SAFETY: callers have checked that the shape has a count there, and it never changes.
        unsafe { *((self.address() + offset) as *const u32) as usize }
    }

    #[inline(always)]
    pub(crate) fn prefetch(self) {
        #[cfg(target_arch = "x86_64")]
        // SAFETY: a prefetch is only a hint and cannot fault.
        unsafe {
            std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(self.address() as *const i8);
        }
    }
}

impl fmt::Debug for Ref {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Ref({:#x})", self.address())
    }
}

/// A place that holds a reference or null: a field, an array element or a root.
#[derive(Debug, Default)]
#[repr(transparent)]
pub struct Slot(AtomicU32);

impl Slot {
    pub const fn null() -> Slot {
        Slot(AtomicU32::new(0))
    }

    /// # Safety
    /// `address` is 4-aligned and holds a reference or null for as long as the result is used.
    #[inline]
    pub unsafe fn at(address: usize) -> &'static Slot {
        // SAFETY: the caller's promise.
        unsafe { &*(address as *const Slot) }
    }

    #[inline]
    pub fn get(&self) -> Option<Ref> {
        Ref::from_bits(self.bits())
    }

    /// Stores without a barrier: a store into an object needs [`mark_card`](crate::mark_card) too.
    #[inline]
    pub fn set(&self, value: Option<Ref>) {
        self.0.store(value.map_or(0, Ref::bits), Relaxed);
    }

    #[inline]
    pub fn atomic(&self) -> &AtomicU32 {
        &self.0
    }

    #[inline]
    pub fn address(&self) -> usize {
        std::ptr::from_ref(self) as usize
    }

    #[inline(always)]
    pub(crate) fn bits(&self) -> u32 {
        self.0.load(Relaxed)
    }
}

/// Adjacent slots of one object.
#[derive(Clone, Copy)]
pub(crate) struct Slots(&'static [Slot]);

impl Slots {
    #[inline(always)]
    pub fn new(address: usize, count: usize) -> Slots {
        // SAFETY: only made from an object's layout, or from part of a run that was.
        Slots(unsafe { std::slice::from_raw_parts(address as *const Slot, count) })
    }

    #[inline(always)]
    pub fn all(self) -> &'static [Slot] {
        self.0
    }

    #[inline(always)]
    pub fn within(self, bounds: Range<usize>) -> Slots {
        let own = self.0.as_ptr_range();
        let start = bounds.start.max(own.start as usize);
        Slots::new(start, bounds.end.min(own.end as usize).saturating_sub(start) / SLOT)
    }
}

/// The start of every class record.
#[derive(Debug)]
#[repr(C)]
pub struct Layout {
    pub shape: Shape,
    /// For arrays, log2 of an element's size.
    pub element_shift: u8,
    /// Set by a full collection that finds a live instance; cleared by the runtime.
    pub seen: AtomicBool,
    /// Header included; a multiple of eight.
    pub instance_bytes: u32,
    /// All strong reference fields, inherited ones too.
    pub reference_runs: &'static [Run],
}

impl Layout {
    #[inline(always)]
    pub(crate) fn of(header: u64) -> &'static Layout {
        // SAFETY: an object's header names its class, which is unloaded only after its last instance has gone.
        unsafe { &*(header::layout_address(header) as *const Layout) }
    }
}

/// `count` adjacent reference fields, `offset` bytes into an object.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct Run {
    pub offset: u32,
    pub count: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Shape {
    Instance,
    /// A `java.lang.Class`, which holds its class's statics and so varies in size.
    Mirror,
    SoftReference,
    WeakReference,
    FinalReference,
    PhantomReference,
    ReferenceArray,
    PrimitiveArray,
}

impl Shape {
    /// Whether this is a kind of `java.lang.ref.Reference`.
    #[inline]
    pub fn is_reference(self) -> bool {
        matches!(self, Shape::SoftReference | Shape::WeakReference | Shape::FinalReference | Shape::PhantomReference)
    }
}

#[inline]
pub fn array_bytes(layout: &Layout, length: usize) -> usize {
    (ARRAY_BASE_OFFSET + (length << layout.element_shift) + (WORD - 1)) & !(WORD - 1)
}
