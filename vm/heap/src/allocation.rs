//! Allocation: each thread bumps a pointer through a buffer of its own, cut from eden.
//!
//! A buffer is zeroed a step at a time. Compiled code prefetches one step ahead as it allocates, so the zeroing finds its
//! lines in the cache; waiting for them took a sixth of the time of programs that allocate much.
//!
//! After each collection a thread starts again with a tiny buffer and doubles it at each refill: an idle thread
//! holds little more than it has used.

use std::cell::Cell;
use std::ops::Range;
use std::time::Duration;

use crate::old::Claim;
use crate::{Heap, KIB, Object, Ref, WORD, align_object, object_alignment, space};

const FIRST_BUFFER: usize = 256;
const LARGEST_BUFFER: usize = 128 * KIB;
/// How much of a buffer is zeroed at a time.
pub const ZEROING_STEP: usize = 8 * KIB;
/// An object above this size that does not fit is allocated by itself, which bounds the rest that a refill wastes.
const LARGEST_REFILLING_OBJECT: usize = 2 * KIB;
/// Address space that the old generation has beyond the heap's maximum.
pub(crate) const RESERVE_BYTES: usize = 8192 * KIB;

/// A thread's allocation buffer: `top..end` is zeroed, young, and the thread's own.
#[derive(Debug, Default)]
#[repr(C)]
pub struct Tlab {
    pub top: Cell<usize>,
    pub end: Cell<usize>,
    /// Compiled code may itself zero further steps, and move `end` after them, up to here.
    pub step_limit: Cell<usize>,
    start: Cell<usize>,
    /// `end..limit` is the thread's own too, but not yet zeroed.
    limit: Cell<usize>,
    /// What the thread has allocated outside the current buffer.
    earlier_bytes: Cell<u64>,
}

impl Tlab {
    /// All that the thread has ever allocated.
    pub fn allocated_bytes(&self) -> u64 {
        self.earlier_bytes.get() + self.top.get().saturating_sub(self.start.get()) as u64
    }

    /// Makes the allocation that takes more than so many further bytes miss the fast path. The room is not lost.
    pub fn end_within(&self, bytes: usize) {
        let room = self.end.get() - self.top.get();
        self.end.set(self.top.get() + room.min(bytes / WORD * WORD));
        self.step_limit.set(0);
    }

    fn replace(&self, buffer: Range<usize>) {
        space::fill(self.top.get()..self.limit.get());
        self.earlier_bytes.set(self.allocated_bytes());
        self.start.set(buffer.start);
        self.top.set(buffer.start);
        self.end.set(buffer.start);
        self.step_limit.set(buffer.end);
        self.limit.set(buffer.end);
    }
}

/// Memory for a new object.
pub enum Room {
    /// Zeroed and young. The caller writes the header, and a length or size, before the next safepoint.
    Young(usize),
    Old(Claim),
}

impl Heap {
    /// For `bytes`, a multiple of the [`object_alignment`]. `None` if a collection must come first.
    #[inline]
    pub fn allocate(&self, tlab: &Tlab, bytes: usize) -> Option<Room> {
        debug_assert!(bytes >= WORD && bytes.is_multiple_of(object_alignment()));
        let top = tlab.top.get();
        if bytes <= tlab.end.get() - top {
            tlab.top.set(top + bytes);
            return Some(Room::Young(top));
        }
        self.allocate_slowly(tlab, bytes)
    }

    /// How long a thread should wait before it allocates so many bytes beyond its buffer, or less if the cycle ends.
    #[inline]
    pub fn delay_for(&self, tlab: &Tlab, bytes: usize) -> Option<Duration> {
        if !self.pace.is_on() || bytes <= tlab.limit.get() - tlab.top.get() {
            return None;
        } else if is_large(bytes, self.eden.capacity()) {
            return self.pace.charge(bytes, true);
        }
        let taken = if bytes <= LARGEST_REFILLING_OBJECT { self.next_buffer_bytes(tlab) } else { bytes };
        self.pace.charge(taken, false).map(|delay| delay.min(self.pause_goal / 2))
    }

    /// The address of a large, young object of which `unzeroed` is left as it is. `None` may also mean that this saves little.
    pub fn allocate_unzeroed(&self, tlab: &Tlab, bytes: usize, unzeroed: Range<usize>) -> Option<usize> {
        assert!(unzeroed.start <= unzeroed.end && unzeroed.end <= bytes);
        let mut address = tlab.top.get();
        if unzeroed.len() <= LARGEST_REFILLING_OBJECT || is_large(bytes, self.eden.capacity()) {
            return None;
        } else if bytes <= tlab.limit.get() - address {
            tlab.top.set(address + bytes);
            tlab.end.update(|end| end.max(address + bytes));
        } else {
            address = self.eden.take(bytes, bytes)?.start;
            tlab.earlier_bytes.update(|earlier| earlier + bytes as u64);
        }
        self.eden.zero(address..address + unzeroed.start);
        self.eden.zero(address + unzeroed.end..address + bytes);
        Some(address)
    }

    /// [`Heap::allocate`] from the reserve beyond the maximum, for small objects that the program believes it has already.
    pub fn allocate_in_reserve(&self, bytes: usize) -> Option<Room> {
        self.claim(bytes, RESERVE_BYTES).map(Room::Old)
    }

    /// Copies objects that lie end to end into the old generation, and returns their address if there is room.
    /// `repair` gets that address and each object in turn.
    ///
    /// # Safety
    /// `repair` leaves each object valid, with [`store_imported`](crate::barrier::store_imported), and reaches no safepoint.
    pub unsafe fn import(&self, objects: &[u8], mut repair: impl FnMut(usize, Object<'_>)) -> Option<usize> {
        let block = self.claim(objects.len(), 0)?.block;
        // SAFETY: the block is newly taken and has that length.
        unsafe { std::ptr::copy_nonoverlapping(objects.as_ptr(), block.start as *mut u8, objects.len()) };
        let mut address = block.start;
        while address < block.end {
            let object = Ref::at(address);
            // SAFETY: the block holds objects end to end, and `repair` reaches no safepoint.
            repair(block.start, unsafe { object.follow() });
            address += object.size();
            self.old.starts.record(object.address()..address);
        }
        self.old.occupy(block.clone(), block.end);
        Some(block.start)
    }

    /// Gives up the thread's buffer: before a collection or a heap walk, and when the thread ends.
    pub fn retire(&self, tlab: &Tlab) {
        tlab.replace(0..0);
    }

    #[inline(never)]
    fn allocate_slowly(&self, tlab: &Tlab, bytes: usize) -> Option<Room> {
        let fits = || bytes <= tlab.limit.get() - tlab.top.get();
        if !fits()
            && bytes <= LARGEST_REFILLING_OBJECT
            && let Some(buffer) = self.eden.take(bytes, self.next_buffer_bytes(tlab).max(bytes))
        {
            tlab.replace(buffer);
        }
        if fits() {
            let address = tlab.top.replace(tlab.top.get() + bytes);
            let end = tlab.top.get().max(tlab.end.get() + ZEROING_STEP).min(tlab.limit.get());
            self.eden.zero(tlab.end.replace(end)..end);
            return Some(Room::Young(address));
        }
        let claim = if is_large(bytes, self.eden.capacity()) { self.claim(bytes, 0) } else { None };
        let room = claim.map(Room::Old).or_else(|| self.take_young(bytes))?;
        tlab.earlier_bytes.update(|earlier| earlier + bytes as u64);
        Some(room)
    }

    fn next_buffer_bytes(&self, tlab: &Tlab) -> usize {
        let most = LARGEST_BUFFER.min(align_object(self.eden.capacity() / 64)).max(FIRST_BUFFER);
        (2 * (tlab.limit.get() - tlab.start.get())).clamp(FIRST_BUFFER, most)
    }

    fn take_young(&self, bytes: usize) -> Option<Room> {
        self.eden
            .take(bytes, bytes)
            .inspect(|block| self.eden.zero(block.clone()))
            .map(|block| Room::Young(block.start))
    }

    /// Within the old generation's capacity, or else within the maximum and so much of a `reserve`.
    fn claim(&self, bytes: usize, reserve: usize) -> Option<Claim> {
        let (old, young) = (&self.old, self.eden.capacity() + self.survivor().used());
        let fits = || {
            (reserve > 0 || old.used() + bytes <= old.capacity())
                && old.held() + bytes + young <= self.max_bytes() + reserve
        };
        fits().then(|| old.claim(bytes, bytes, |block| fits() && self.commit_old(block.end)))?
    }
}

/// Whether an object goes straight to the old generation.
pub(crate) fn is_large(bytes: usize, eden_bytes: usize) -> bool {
    bytes > eden_bytes / 2
}
