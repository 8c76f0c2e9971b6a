//! Long work that keeps no pause waiting.
//!
//! Work on the heap is done *in pieces*, between which objects may move. Other work is done *aside*, while the thread
//! counts as stopped. Unlike a poll, neither throws, so the work is never left half done.

use super::{JavaThread, Thread};
use std::cell::RefCell;
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

/// Memory is copied or filled at least this much in half a millisecond.
pub const MOST_UNPOLLED_BYTES: usize = 2 << 20;
/// The same for elements that are looked at one by one.
pub const MOST_UNPOLLED_ELEMENTS: usize = 1 << 16;

/// How work on the numbers up to `count` is cut.
#[derive(Clone, Copy)]
pub struct Pieces {
    count: usize,
    length: usize,
    is_backwards: bool,
}

impl Pieces {
    /// Each piece starts at a multiple of `length`.
    #[inline]
    pub fn new(count: usize, length: usize) -> Pieces {
        Pieces { count, length, is_backwards: false }
    }

    /// For a copy between these places, which may overlap: no piece overwrites what a later one reads.
    #[inline]
    pub fn copying(self, from: usize, to: usize) -> Pieces {
        Pieces { is_backwards: to.wrapping_sub(from) < self.count, ..self }
    }

    fn ranges(self) -> impl Iterator<Item = Range<usize>> {
        let pieces = self.count.div_ceil(self.length);
        (0..pieces).map(move |turn| {
            let start = self.length * if self.is_backwards { pieces - 1 - turn } else { turn };
            start..self.count.min(start + self.length)
        })
    }
}

impl Thread {
    /// A safepoint if anything has been asked of the thread.
    #[inline]
    pub fn let_pause_in(&mut self) {
        if self.context.poll.load(Relaxed) != 0 {
            self.blocking(|| ());
        }
    }

    /// No piece is empty, and no safepoint comes before the first.
    #[inline]
    pub fn in_pieces(&mut self, pieces: Pieces, mut work: impl FnMut(&Thread, Range<usize>)) {
        let Ok(()) = self.try_in_pieces(pieces, |t, piece| {
            work(t, piece);
            Ok::<_, std::convert::Infallible>(())
        });
    }

    /// The same up to the first piece that fails.
    #[inline]
    pub fn try_in_pieces<E>(
        &mut self,
        pieces: Pieces,
        mut work: impl FnMut(&Thread, Range<usize>) -> Result<(), E>,
    ) -> Result<(), E> {
        if (1..=pieces.length).contains(&pieces.count) {
            return work(self, 0..pieces.count);
        }
        for (turn, piece) in pieces.ranges().enumerate() {
            if turn > 0 {
                self.let_pause_in();
            }
            work(self, piece)?;
        }
        Ok(())
    }

    /// [`Thread::blocking`] for work that is mostly too short to be worth it.
    #[inline]
    pub fn blocking_if<R>(&mut self, is_long: bool, body: impl FnOnce() -> R) -> R {
        if is_long { self.blocking(body) } else { body() }
    }
}

impl AsMut<Thread> for Thread {
    fn as_mut(&mut self) -> &mut Thread {
        self
    }
}

/// [`Thread::blocking`] for work that needs the thread, or whatever holds it, now and then.
pub fn aside<T: AsMut<Thread>, R>(holder: &mut T, body: impl FnOnce(&Aside<'_, T>) -> R) -> R {
    // SAFETY: the copy only blocks. The holder's own is out of reach meanwhile, except through `Aside::running`.
    let mut t = unsafe { Thread::from_record(holder.as_mut().record()) };
    let aside = Aside { record: t.record(), holder: RefCell::new(holder) };
    t.blocking(|| body(&aside))
}

/// What holds a thread that counts as stopped.
pub struct Aside<'h, T> {
    record: &'static JavaThread,
    holder: RefCell<&'h mut T>,
}

impl<T> Aside<'_, T> {
    /// Waits for the end of any pause, and keeps the next one waiting for `body`.
    pub fn running<R>(&self, body: impl FnOnce(&mut T) -> R) -> R {
        let mut holder = self.holder.borrow_mut();
        self.record.start_running();
        let result = body(&mut holder);
        // SAFETY: objects borrow the holder, which the result cannot, and handles need it.
        unsafe { self.record.stop_running() };
        result
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_copy_onto_its_own_later_part_goes_backwards() {
        let ranges = |from, to| Pieces::new(10, 4).copying(from, to).ranges().collect::<Vec<_>>();
        assert_eq!(ranges(100, 109), [8..10, 4..8, 0..4]);
        assert_eq!(ranges(100, 110), [0..4, 4..8, 8..10]);
        assert_eq!(ranges(100, 99), [0..4, 4..8, 8..10]);
    }
}
