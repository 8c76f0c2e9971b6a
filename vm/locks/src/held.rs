//! The ranks of the locks that the current thread holds. Only debug builds keep them.

use crate::rank::Place;
use std::cell::Cell;

thread_local! {
    /// A bit for each place.
    static HELD: Cell<u64> = const { Cell::new(0) };
}

const _: () = assert!(Place::ALL.len() <= u64::BITS as usize);

pub(crate) struct Held(Place);

impl Held {
    #[inline]
    #[track_caller]
    pub fn new(place: Place) -> Held {
        if cfg!(debug_assertions) {
            if let Some(outer) = innermost().filter(|&outer| outer >= place) {
                refuse(format_args!("{place:?} is locked under {outer:?}"));
            }
            HELD.set(HELD.get() | 1 << place as u32);
        }
        Held(place)
    }

    pub fn without<R>(&self, body: impl FnOnce() -> R) -> R {
        drop(Held(self.0));
        let result = body();
        std::mem::forget(Held::new(self.0));
        result
    }
}

impl Drop for Held {
    #[inline]
    fn drop(&mut self) {
        if cfg!(debug_assertions) {
            HELD.set(HELD.get() & !(1 << self.0 as u32));
        }
    }
}

/// For a place where another thread may stop this one, and then want any lock after the thread list.
#[inline]
#[track_caller]
pub fn assert_may_stop() {
    if cfg!(debug_assertions)
        && let Some(held) = innermost().filter(|&held| held > Place::Threads)
    {
        refuse(format_args!("a safepoint may come under {held:?}"));
    }
}

#[inline]
fn innermost() -> Option<Place> {
    HELD.get().checked_ilog2().map(|index| Place::ALL[index as usize])
}

/// The crash report takes locks too, and is not to be refused in turn.
#[cold]
#[track_caller]
fn refuse(fault: std::fmt::Arguments<'_>) -> ! {
    HELD.set(0);
    panic!("{fault}");
}
