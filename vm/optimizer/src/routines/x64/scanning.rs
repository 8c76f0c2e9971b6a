//! Comparing, searching, hashing and recoding runs of bytes and chars, on vectors of any width.
//!
//! Most strings are shorter than a vector, and their lengths cannot be predicted. So each loop ends in one partial vector,
//! and has no loop for what is left over.

use super::units::{Unit, Units};
use std::marker::PhantomData;

/// Shows that the code which holds it is inlined into a function with the instructions for `V`.
#[derive(Clone, Copy)]
pub struct Scanner<V>(PhantomData<V>);

/// The address of a leaf that calls a function with the widest [`Scanner`] and these arguments. The function is
/// `#[inline(always)]`, and returns an `Option<i32>`.
macro_rules! with_scanner {
    ($function:expr, $($argument:ident: $type:ty),*) => {{
        use $crate::routines::x64::{Avx512, Scanner, Vectors, Xmm, Ymm, Zmm};
        macro_rules! leaf {
            ($vector:ty, $features:literal) => {{
                #[target_feature(enable = $features)]
                extern "C" fn leaf($($argument: $type),*) -> i64 {
                    // SAFETY: this function has the instructions.
                    let scanner = unsafe { Scanner::<$vector>::new() };
                    $function(scanner, $($argument),*).map_or(rjava_compiler::bulk::REFUSED, i64::from)
                }
                leaf as *const ()
            }};
        }
        match (Avx512::detect(), Vectors::detect()) {
            (Some(_), _) => leaf!(Zmm, "avx512bw,avx512dq,avx512vl,bmi1,bmi2,lzcnt,popcnt"),
            (_, Some(_)) => leaf!(Ymm, "avx2,bmi1,bmi2,lzcnt,popcnt"),
            _ => leaf!(Xmm, "sse2"),
        }
    }};
}
pub(in crate::routines) use with_scanner;

/// Runs the body for each vector's worth of a length, with where that starts and how many it has. The last may be empty.
macro_rules! for_vectors {
    ($length:expr, $step:expr, |$at:ident, $count:ident| $body:block) => {{
        let (length, mut $at) = ($length, 0);
        while length - $at > $step {
            let $count = $step;
            $body
            $at += $step;
        }
        let $count = length - $at;
        $body
    }};
}

/// 31 to the powers from 64 down to 0, and zeros.
static POWERS: [i32; 81] = {
    let (mut powers, mut exponent) = ([0; 81], 0);
    while exponent <= 64 {
        powers[64 - exponent] = 31i32.wrapping_pow(exponent as u32);
        exponent += 1;
    }
    powers
};

impl<V: Units> Scanner<V> {
    /// # Safety
    /// As the type says.
    #[inline(always)]
    pub unsafe fn new() -> Self {
        Scanner(PhantomData)
    }

    /// The first index at which both have an element and differ. `A` is no wider than `B`.
    #[inline(always)]
    pub fn mismatch<A: Unit, B: Unit>(self, a: &[A], b: &[B]) -> Option<usize> {
        for_vectors!(a.len().min(b.len()), V::count::<B>(), |at, count| {
            // SAFETY: the scanner has the instructions, and the elements lie in the slices: as in all these methods.
            let differing = unsafe {
                let (a, b) =
                    (V::load_as::<A, B>(a.as_ptr().add(at), count), V::load_as::<B, B>(b.as_ptr().add(at), count));
                !V::equal::<B>(a, b) & V::first::<B>(count)
            };
            if differing != 0 {
                return Some(at + V::lowest::<B>(differing));
            }
        });
        None
    }

    #[inline(always)]
    unsafe fn places<T: Unit>(start: *const T, count: usize, wanted: u16) -> u64 {
        // SAFETY: by the caller's word.
        unsafe { V::equal::<T>(V::load_as::<T, T>(start, count), V::splat::<T>(wanted)) & V::first::<T>(count) }
    }

    /// Only as many bits of `wanted` count as an element has.
    #[inline(always)]
    pub fn find<T: Unit>(self, text: &[T], wanted: u16) -> Option<usize> {
        for_vectors!(text.len(), V::count::<T>(), |at, count| {
            // SAFETY: as above.
            let found = unsafe { Self::places(text.as_ptr().add(at), count, wanted) };
            if found != 0 {
                return Some(at + V::lowest::<T>(found));
            }
        });
        None
    }

    #[inline(always)]
    pub fn find_last<T: Unit>(self, text: &[T], wanted: u16) -> Option<usize> {
        for_vectors!(text.len(), V::count::<T>(), |behind, count| {
            let at = text.len() - behind - count;
            // SAFETY: as above.
            let found = unsafe { Self::places(text.as_ptr().add(at), count, wanted) };
            if found != 0 {
                return Some(at + V::highest::<T>(found));
            }
        });
        None
    }

    /// Compares only where the first and the last element match. `None` if `wanted` is empty, or if it has compared
    /// `budget` elements in vain.
    #[inline(always)]
    pub fn find_run<T: Unit, W: Unit, const LAST: bool>(
        self,
        text: &[T],
        wanted: &[W],
        mut budget: usize,
    ) -> Option<Option<usize>> {
        let (first, last) = ((*wanted.first()?).into() as u16, (*wanted.last()?).into() as u16);
        let Some(starts) = (text.len() + 1).checked_sub(wanted.len()) else { return Some(None) };
        for_vectors!(starts, V::count::<T>(), |passed, count| {
            let at = if LAST { starts - passed - count } else { passed };
            // SAFETY: as above.
            let mut candidates = unsafe {
                let start = text.as_ptr().add(at);
                Self::places(start, count, first) & Self::places(start.add(wanted.len() - 1), count, last)
            };
            while candidates != 0 {
                let index = if LAST { V::highest::<T>(candidates) } else { V::lowest::<T>(candidates) };
                let Some(matched) = self.mismatch(wanted, text.get(at + index..)?) else {
                    return Some(Some(at + index));
                };
                budget = budget.checked_sub(matched + V::BYTES)?;
                candidates &= !V::only::<T>(index);
            }
        });
        Some(None)
    }

    /// How many of the first elements are no greater than `most`, which is one less than a power of two.
    #[inline(always)]
    pub fn count_up_to<T: Unit>(self, text: &[T], most: u16) -> usize {
        for_vectors!(text.len(), V::count::<T>(), |at, count| {
            // SAFETY: as above.
            let excess = unsafe { Self::exceeding::<T>(V::load_as::<T, T>(text.as_ptr().add(at), count), most) };
            if excess & V::first::<T>(count) != 0 {
                return at + V::lowest::<T>(excess);
            }
        });
        text.len()
    }

    #[inline(always)]
    unsafe fn exceeding<T: Unit>(vector: V, most: u16) -> u64 {
        // SAFETY: by the caller's word.
        unsafe { !V::equal::<T>(V::and(vector, V::splat::<T>(!most)), V::zero()) & V::first::<T>(V::count::<T>()) }
    }

    /// Stores bytes as chars, and counts them. With `ASCII` it stops at the first other byte.
    ///
    /// # Safety
    /// There is room for all.
    #[inline(always)]
    pub unsafe fn widen<const ASCII: bool>(self, bytes: &[u8], chars: *mut u16) -> usize {
        for_vectors!(bytes.len(), V::count::<u16>(), |at, count| {
            // SAFETY: as above, and by the caller's word.
            unsafe {
                let vector = V::load_as::<u8, u16>(bytes.as_ptr().add(at), count);
                let excess = if ASCII { Self::exceeding::<u16>(vector, 0x7f) & V::first::<u16>(count) } else { 0 };
                if excess != 0 {
                    V::store_first(chars.add(at).cast(), 2 * V::lowest::<u16>(excess), vector);
                    return at + V::lowest::<u16>(excess);
                }
                V::store_first(chars.add(at).cast(), 2 * count, vector);
            }
        });
        bytes.len()
    }

    /// Stores chars as bytes up to the first that exceeds `most`, and counts them.
    ///
    /// # Safety
    /// There is room for all.
    #[inline(always)]
    pub unsafe fn narrow(self, chars: &[u16], bytes: *mut u8, most: u16) -> usize {
        for_vectors!(chars.len(), V::count::<u16>(), |at, count| {
            // SAFETY: as above, and by the caller's word.
            unsafe {
                let vector = V::load_as::<u16, u16>(chars.as_ptr().add(at), count);
                let excess = Self::exceeding::<u16>(vector, most) & V::first::<u16>(count);
                if excess != 0 {
                    V::store_narrowed(bytes.add(at), V::lowest::<u16>(excess), vector);
                    return at + V::lowest::<u16>(excess);
                }
                V::store_narrowed(bytes.add(at), count, vector);
            }
        });
        chars.len()
    }

    /// The bit that tells the cases apart, in each letter of Latin-1 that has the given case and a partner there.
    #[inline(always)]
    unsafe fn case_bits<const UPPER: bool>(bytes: V) -> V {
        let case = if UPPER { 0 } else { 0x20 };
        // SAFETY: by the caller's word.
        unsafe {
            let accented = V::xor(V::within(bytes, 0xc0 | case, 31), V::within(bytes, 0xd7 | case, 1));
            V::and(V::xor(V::within(bytes, b'A' | case, 26), accented), V::splat::<u8>(0x20))
        }
    }

    /// The first index at which two texts of Latin-1 differ in more than case.
    #[inline(always)]
    pub fn mismatch_ignoring_case(self, a: &[u8], b: &[u8]) -> Option<usize> {
        for_vectors!(a.len().min(b.len()), V::BYTES, |at, count| {
            // SAFETY: as above.
            let differing = unsafe {
                let (a, b) = (V::load_first(a.as_ptr().add(at), count), V::load_first(b.as_ptr().add(at), count));
                let (a, b) = (V::xor(a, Self::case_bits::<true>(a)), V::xor(b, Self::case_bits::<true>(b)));
                !V::equal::<u8>(a, b) & V::first::<u8>(count)
            };
            if differing != 0 {
                return Some(at + V::lowest::<u8>(differing));
            }
        });
        None
    }

    #[inline(always)]
    pub fn has_case<const UPPER: bool>(self, text: &[u8]) -> bool {
        for_vectors!(text.len(), V::BYTES, |at, count| {
            // SAFETY: as above.
            let others = unsafe {
                V::equal::<u8>(Self::case_bits::<UPPER>(V::load_first(text.as_ptr().add(at), count)), V::zero())
            };
            if !others & V::first::<u8>(count) != 0 {
                return true;
            }
        });
        false
    }

    /// Gives the letters of that case the other one.
    #[inline(always)]
    pub fn leave_case<const UPPER: bool>(self, text: &[u8], result: &mut [u8]) {
        for_vectors!(text.len().min(result.len()), V::BYTES, |at, count| {
            // SAFETY: as above.
            unsafe {
                let bytes = V::load_first(text.as_ptr().add(at), count);
                V::store_first(result.as_mut_ptr().add(at), count, V::xor(bytes, Self::case_bits::<UPPER>(bytes)));
            }
        });
    }

    #[inline(always)]
    pub fn replace(self, text: &[u8], old: u8, new: u8, result: &mut [u8]) {
        for_vectors!(text.len().min(result.len()), V::BYTES, |at, count| {
            // SAFETY: as above.
            unsafe {
                let bytes = V::load_first(text.as_ptr().add(at), count);
                let changes = V::and(V::within(bytes, old, 1), V::splat::<u8>((old ^ new).into()));
                V::store_first(result.as_mut_ptr().add(at), count, V::xor(bytes, changes));
            }
        });
    }

    /// How many bytes UTF-8 takes, if each surrogate were a character, and whether there are any.
    #[inline(always)]
    pub fn utf8_length(self, chars: &[u16]) -> (usize, bool) {
        let (mut length, mut surrogates) = (chars.len(), 0);
        for_vectors!(chars.len(), V::count::<u16>(), |at, count| {
            // SAFETY: as above.
            unsafe {
                let (vector, present) = (V::load_as::<u16, u16>(chars.as_ptr().add(at), count), V::first::<u16>(count));
                length += (Self::exceeding::<u16>(vector, 0x7f) & present).count_ones() as usize;
                length += (Self::exceeding::<u16>(vector, 0x7ff) & present).count_ones() as usize;
                surrogates |=
                    V::equal::<u16>(V::and(vector, V::splat::<u16>(0xf800)), V::splat::<u16>(0xd800)) & present;
            }
        });
        (length, surrogates != 0)
    }

    /// `31 * hash + element`, over all elements: each is multiplied by the power of 31 that its place calls for.
    #[inline(always)]
    pub fn hash<T: Unit>(self, mut hash: i32, mut elements: &[T]) -> i32 {
        if !V::MULTIPLIES_WORDS {
            return elements.iter().fold(hash, |hash, &element| hash.wrapping_mul(31).wrapping_add(element.into()));
        }
        let words = V::count::<i32>();
        // SAFETY: as above, and a vector's length of zeros follows the powers.
        unsafe {
            let mut sum = V::zero();
            if elements.len() > 8 * words {
                let (mut sums, step) = ([V::zero(); 4], POWERS[64 - 4 * words]);
                while let Some((group, rest)) = elements.split_at_checked(4 * words) {
                    for (index, sum) in sums.iter_mut().enumerate() {
                        let next = V::load_as::<T, i32>(group.as_ptr().add(index * words), words);
                        *sum = V::add32(V::multiply32(*sum, V::splat32(step as u32)), next);
                    }
                    (hash, elements) = (hash.wrapping_mul(step), rest);
                }
                for (index, &part) in sums.iter().enumerate() {
                    let powers = V::load(POWERS.as_ptr().add(65 - (4 - index) * words).cast());
                    sum = V::add32(sum, V::multiply32(part, powers));
                }
            }
            for_vectors!(elements.len(), words, |at, count| {
                let (step, powers) =
                    (*POWERS.as_ptr().add(64 - count), V::load(POWERS.as_ptr().add(65 - count).cast()));
                let terms = V::multiply32(V::load_as::<T, i32>(elements.as_ptr().add(at), count), powers);
                (hash, sum) = (hash.wrapping_mul(step), V::add32(V::multiply32(sum, V::splat32(step as u32)), terms));
            });
            hash.wrapping_add(V::sum32(sum))
        }
    }
}
