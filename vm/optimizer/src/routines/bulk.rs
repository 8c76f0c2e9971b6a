//! What [bulk routines](rjava_compiler::bulk) share: their arguments, and working in pieces between which objects move.

use super::arrays::{range, whole};
use rjava_runtime::threads::yielding::Pieces;
use rjava_runtime::{Handle, Obj, Result, Thread};
use std::marker::PhantomData;
use std::ops::Range;

/// The units of work between two pauses, which are bytes or little more. It is a multiple of each cipher's block.
const PIECE: usize = 1 << 17;

/// Reads the call's arguments in their order. That must be over before the first pause.
pub struct Arguments<'t> {
    t: &'t Thread,
    slot: usize,
}

impl<'t> Arguments<'t> {
    #[inline]
    pub fn of(t: &'t Thread) -> Self {
        Arguments { t, slot: 0 }
    }

    #[inline]
    pub fn after_receiver(t: &'t Thread) -> Self {
        Arguments { t, slot: 1 }
    }

    #[inline]
    fn take(&mut self, slots: usize) -> u64 {
        self.slot += slots;
        self.t.arguments.0[self.slot - slots].get()
    }

    #[inline]
    pub fn int(&mut self) -> i32 {
        self.take(1) as i32
    }

    #[inline]
    pub fn boolean(&mut self) -> bool {
        self.int() != 0
    }

    #[inline]
    pub fn long(&mut self) -> i64 {
        self.take(2) as i64
    }

    #[inline]
    pub fn object(&mut self) -> Option<Handle> {
        // SAFETY: the table has a routine only for a method that takes a reference here, and nothing has moved yet.
        unsafe { Obj::from_bits(u64::from(self.take(1) as u32)) }.map(|object| self.t.handle(object))
    }
}

/// A part of a primitive array, whose bounds have been checked.
#[derive(Clone, Copy)]
pub struct Span<T> {
    array: Handle,
    from: usize,
    length: usize,
    of: PhantomData<T>,
}

impl<T> Span<T> {
    #[inline]
    pub fn new(t: &Thread, array: Handle, from: i32, count: i32) -> Option<Span<T>> {
        let length = range(whole::<T>(Some(array.get(t)))?, from, count)?.len();
        Some(Span { array, from: from as usize, length, of: PhantomData })
    }

    #[inline]
    pub fn length(&self) -> usize {
        self.length
    }

    /// Good until the next pause.
    #[inline]
    pub fn start(&self, t: &Thread) -> *mut T {
        self.array.get(t).data().cast::<T>().wrapping_add(self.from)
    }

    #[inline]
    pub fn slice<'t>(&self, t: &'t Thread) -> &'t [T] {
        // SAFETY: the bounds have been checked, and nothing moves while the thread is borrowed.
        unsafe { std::slice::from_raw_parts(self.start(t), self.length) }
    }

    /// # Safety
    /// No other slice of these elements is in use.
    #[inline]
    #[allow(clippy::mut_from_ref, reason = "the elements are the heap's, and the thread only keeps them in place")]
    pub unsafe fn slice_mut<'t>(&self, t: &'t Thread) -> &'t mut [T] {
        // SAFETY: as above, and by the caller's word.
        unsafe { std::slice::from_raw_parts_mut(self.start(t), self.length) }
    }
}

/// Goes through the numbers up to `count`, and lets other threads stop this one in between.
#[inline]
pub fn in_pieces(t: &mut Thread, count: usize, work: impl FnMut(&Thread, Range<usize>)) {
    t.in_pieces(Pieces::new(count, PIECE), work);
}

/// The same for work that may refuse its first piece. No pause has come by then, so the routine can still refuse too.
#[inline]
pub fn try_in_pieces(
    t: &mut Thread,
    count: usize,
    mut work: impl FnMut(&Thread, Range<usize>) -> Option<()>,
) -> Option<()> {
    t.try_in_pieces(Pieces::new(count, PIECE), |t, piece| work(t, piece).ok_or(())).ok()
}

/// The answer of a routine that makes its result. If it could not, the exception is pending.
pub fn made(t: &Thread, result: Result<Option<Handle>>) -> Option<i64> {
    Some(result.ok().flatten().map_or(0, |object| object.get(t).raw().bits().into()))
}
