//! `Arrays.sort` for ints, longs, floats and doubles.
//!
//! The routines stand for the method that the library calls once it has put NaNs aside. Floating-point numbers are
//! turned into integers of the same order, and back.

use super::bulk::{Arguments, Span, in_pieces};
use super::x64::{self, Vectors, sort::Key};
use rjava_runtime::{Handle, Thread};

/// A parallel sort splits a longer range among its threads.
const LONGEST_TASK: i32 = 1 << 15;

/// Takes any task of a parallel sort, the array, the library's count of levels, and a range.
pub fn sort_range<T: Bits, const FLOATING: bool>(t: &mut Thread) -> Option<i64> {
    let mut a = Arguments::of(t);
    let (task, array, _, from, end) = (a.object(), a.object()?, a.int(), a.int(), a.int());
    let count = end.checked_sub(from).filter(|&count| task.is_none() || count <= LONGEST_TASK)?;
    sort::<T, FLOATING>(t, array, from, count)
}

/// As up to 11: takes the array, and the first and the last index.
pub fn sort_between<T: Bits, const FLOATING: bool>(t: &mut Thread) -> Option<i64> {
    let mut a = Arguments::of(t);
    let (array, first, last) = (a.object()?, a.int(), a.int());
    sort::<T, FLOATING>(t, array, first, last.checked_sub(first)?.checked_add(1)?)
}

pub trait Bits: Key {
    /// Flips all but the sign if that is set.
    fn mirrored_if_negative(self) -> Self;
}

impl Bits for i32 {
    #[inline]
    fn mirrored_if_negative(self) -> i32 {
        self ^ (self >> 31 & i32::MAX)
    }
}

impl Bits for i64 {
    #[inline]
    fn mirrored_if_negative(self) -> i64 {
        self ^ (self >> 63 & i64::MAX)
    }
}

fn sort<T: Bits, const FLOATING: bool>(t: &mut Thread, array: Handle, from: i32, count: i32) -> Option<i64> {
    let (cpu, span) = (Vectors::detect()?, Span::<T>::new(t, array, from, count)?);
    let key = |bits: &T| if FLOATING { bits.mirrored_if_negative() } else { *bits };
    let mut is_sorted = true;
    in_pieces(t, span.length(), |t, piece| {
        is_sorted = is_sorted && span.slice(t)[piece.start.saturating_sub(1)..piece.end].is_sorted_by_key(key);
    });
    if is_sorted {
        return Some(0);
    }
    let convert = |t: &mut Thread| {
        in_pieces(t, if FLOATING { span.length() } else { 0 }, |t, piece| {
            // SAFETY: nothing else here refers to the array.
            let elements = &mut unsafe { span.slice_mut(t) }[piece];
            cpu.widely(
                #[inline(always)]
                || {
                    for bits in elements {
                        *bits = bits.mirrored_if_negative();
                    }
                },
            );
        });
    };
    convert(t);
    let mut locate = || {
        t.let_pause_in();
        span.start(t)
    };
    // SAFETY: the array moves only in a pause.
    unsafe { x64::sort::sort(cpu, span.length(), &mut locate) };
    convert(t);
    Some(0)
}
