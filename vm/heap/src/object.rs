//! References, the slots that hold them, and what the collector knows about a class.

use std::fmt;
use std::marker::PhantomData;
use std::num::NonZeroU32;
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};

use crate::{WORD, align_object, header, reference_shift};

/// An array's length, an `i32`.
pub const ARRAY_LENGTH_OFFSET: usize = 8;
pub const ARRAY_BASE_OFFSET: usize = 16;
/// A mirror's whole size in bytes, a `u32`.
pub const MIRROR_SIZE_OFFSET: usize = 8;
/// How many static references a mirror holds from `instance_bytes` on, a `u32`.
pub const MIRROR_STATIC_COUNT_OFFSET: usize = 12;

/// The size of a reference in a field, an element or a root.
pub const REFERENCE_BYTES: usize = size_of::<Slot>();

/// An encoded address of an object, good until the next collection.
///
/// Like a raw pointer it can be kept, compared and hashed at will, while making one, following it and storing it are
/// `unsafe`.
///
/// ```compile_fail,E0133
/// rjava_heap::Ref::from_bits(1);
/// ```
/// ```compile_fail,E0133
/// fn size(stale: rjava_heap::Ref) -> usize { stale.follow().size() }
/// ```
/// ```compile_fail,E0133
/// fn revive(root: &rjava_heap::Slot, stale: rjava_heap::Ref) { root.set(Some(stale)) }
/// ```
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[repr(transparent)]
pub struct Ref(NonZeroU32);

/// An object that stays where it is during `'a`.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
#[repr(transparent)]
pub struct Object<'a>(Ref, PhantomData<&'a AtomicU64>);

impl<'a> Object<'a> {
    #[inline]
    pub fn raw(self) -> Ref {
        self.0
    }

    #[inline]
    pub fn header(self) -> &'a AtomicU64 {
        self.0.header()
    }

    #[inline]
    pub fn layout(self) -> &'static Layout {
        self.0.layout()
    }

    /// In bytes, a multiple of the [alignment](crate::object_alignment).
    #[inline]
    pub fn size(self) -> usize {
        self.0.size()
    }

    /// Every slot of the object but a referent.
    #[inline]
    pub fn strong_slots(self) -> impl Iterator<Item = &'a Slot> {
        self.0.strong_slots()
    }
}

impl Ref {
    /// # Safety
    /// `bits` is zero, or the [`bits`](Ref::bits) of an object's current reference.
    #[inline]
    pub const unsafe fn from_bits(bits: u32) -> Option<Ref> {
        Ref::decode(bits)
    }

    /// # Safety
    /// An object starts at `address`, or will before the next safepoint.
    #[inline]
    pub unsafe fn from_address(address: usize) -> Ref {
        Ref::at(address)
    }

    /// # Safety
    /// The reference is current, and no collection runs during `'a`.
    #[inline]
    pub unsafe fn follow<'a>(self) -> Object<'a> {
        Object(self, PhantomData)
    }

    /// What a slot holds for this reference or null.
    #[inline]
    pub fn encode(reference: Option<Ref>) -> u32 {
        reference.map_or(0, Ref::bits)
    }

    #[inline]
    pub const fn bits(self) -> u32 {
        self.0.get()
    }

    #[inline]
    pub fn address(self) -> usize {
        Ref::address_of(self.bits())
    }

    /// The address that an encoded reference stands for.
    #[inline]
    pub fn address_of(bits: u32) -> usize {
        (bits as usize) << reference_shift()
    }

    /// The encoding of an address, which may also be a bound to compare references with.
    #[inline]
    pub fn bits_at(address: usize) -> u32 {
        (address >> reference_shift()) as u32
    }

    #[inline]
    pub(crate) const fn decode(bits: u32) -> Option<Ref> {
        match NonZeroU32::new(bits) {
            Some(bits) => Some(Ref(bits)),
            None => None,
        }
    }

    #[inline]
    pub(crate) fn at(address: usize) -> Ref {
        debug_assert_eq!(Ref::address_of(Ref::bits_at(address)), address);
        Ref::decode(Ref::bits_at(address)).expect("no object lies at address zero")
    }

    #[inline]
    pub(crate) fn header(self) -> &'static AtomicU64 {
        // SAFETY: a reference points into the heap's mapping, and every object starts with an aligned header.
        unsafe { &*(self.address() as *const AtomicU64) }
    }

    #[inline]
    pub(crate) fn layout(self) -> &'static Layout {
        Layout::of(self.header().load(Relaxed))
    }

    #[inline]
    pub(crate) fn size(self) -> usize {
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
            Shape::Mirror => align_object(self.count_at(MIRROR_SIZE_OFFSET)),
            _ => layout.instance_bytes as usize,
        }
    }

    #[inline]
    pub(crate) fn strong_slots<'a>(self) -> impl Iterator<Item = &'a Slot> {
        let layout = self.layout();
        let runs = layout.reference_runs.iter().map(move |run| self.slots_of(run));
        runs.chain([self.variable_slots(layout)]).flat_map(|slots| -> &'a [Slot] { slots.all() })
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

    /// The header, and what follows it if that lies in the next line.
    #[inline(always)]
    pub(crate) fn prefetch(self) {
        rjava_arch::prefetch(self.address());
        rjava_arch::prefetch(self.address() + 3 * WORD);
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
        Ref::decode(self.bits())
    }

    /// Stores into a root. For a slot of an object there is [`barrier::store`](crate::barrier::store).
    ///
    /// # Safety
    /// `value` is current, and the slot is visited by every collection until it is read.
    #[inline]
    pub unsafe fn set(&self, value: Option<Ref>) {
        self.put(value);
    }

    /// Stores null into a root.
    #[inline]
    pub fn clear(&self) {
        self.put(None);
    }

    #[inline]
    pub(crate) fn put(&self, value: Option<Ref>) {
        self.0.store(Ref::encode(value), Relaxed);
    }

    #[inline]
    pub(crate) fn atomic(&self) -> &AtomicU32 {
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

    /// Whether one of them holds a reference with at least these bits.
    #[inline(always)]
    pub fn has_any_from(self, least: u32) -> bool {
        // SAFETY: plain reads let the loop use vectors. A slot that is being written is read as its old or its new value.
        let values = unsafe { std::slice::from_raw_parts(self.0.as_ptr().cast::<u32>(), self.0.len()) };
        values.iter().fold(false, |any, &bits| any | (bits >= least))
    }

    #[inline(always)]
    pub fn chunks(self, count: usize) -> impl Iterator<Item = Slots> {
        self.0.chunks(count).map(Slots)
    }

    #[inline(always)]
    pub fn within(self, bounds: Range<usize>) -> Slots {
        let own = self.0.as_ptr_range();
        let start = bounds.start.max(own.start as usize);
        Slots::new(start, bounds.end.min(own.end as usize).saturating_sub(start) / REFERENCE_BYTES)
    }
}

/// The start of every class record.
#[derive(Debug)]
#[repr(C)]
pub struct Layout {
    pub shape: Shape,
    /// For arrays, log2 of an element's size.
    pub element_shift: u8,
    /// Set when marking finds a live instance; cleared by the runtime.
    pub seen: AtomicBool,
    /// It is never `seen`, so that marking tells the runtime of each live instance.
    pub is_watched: bool,
    /// Header included; a multiple of the [alignment](crate::object_alignment).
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
    align_object(ARRAY_BASE_OFFSET + (length << layout.element_shift))
}
