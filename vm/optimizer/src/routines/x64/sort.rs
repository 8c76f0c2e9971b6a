//! Quicksort on vectors, for ints and longs.
//!
//! A partition reads a few vectors from whichever end has less room, and writes each one's lesser elements to the left
//! and the others to the right. What fits in eight vectors goes through a bitonic network. The pivots are drawn at
//! random, so that no input is always slow. Where an element goes never depends on a second look at memory, so a
//! program that changes the array meanwhile cannot lead the sort out of bounds.

use super::Vectors;
use super::vector::*;
use crate::routines::unrolled;
use std::arch::x86_64::*;
use std::ops::Range;

/// The vectors that a partition reads at a time.
const STRIDE: usize = 4;
const NETWORK_VECTORS: usize = 2 * STRIDE;
/// The elements that are partitioned between two pauses.
const PIECE: usize = 1 << 16;

pub trait Key: Copy + Ord + Default + Into<i64> {
    const GREATEST: Self;
    const WORDS: usize = size_of::<Self>() / 4;

    fn successor(self) -> Option<Self>;
}

impl Key for i32 {
    const GREATEST: i32 = i32::MAX;

    #[inline]
    fn successor(self) -> Option<i32> {
        self.checked_add(1)
    }
}

impl Key for i64 {
    const GREATEST: i64 = i64::MAX;

    #[inline]
    fn successor(self) -> Option<i64> {
        self.checked_add(1)
    }
}

/// `locate` may let the elements move.
///
/// # Safety
/// It returns where that many elements lie until it is called again.
pub unsafe fn sort<T: Key>(cpu: Vectors, count: usize, locate: &mut dyn FnMut() -> *mut T) {
    #[target_feature(enable = "avx2,bmi2,popcnt")]
    unsafe fn on_ymm<T: Key>(count: usize, locate: &mut dyn FnMut() -> *mut T) {
        // SAFETY: by the caller's word.
        unsafe { quicksort::<Ymm, T>(count, locate) }
    }
    #[target_feature(enable = "avx512bw,avx512dq,avx512vl,bmi2,popcnt")]
    unsafe fn on_zmm<T: Key>(count: usize, locate: &mut dyn FnMut() -> *mut T) {
        // SAFETY: as above.
        unsafe { quicksort::<Zmm, T>(count, locate) }
    }
    // SAFETY: by the caller's word, and the processor has the instructions.
    unsafe { if cpu.avx512.is_some() { on_zmm(count, locate) } else { on_ymm(count, locate) } }
}

#[inline(always)]
unsafe fn quicksort<V: Keys<T>, T: Key>(count: usize, locate: &mut dyn FnMut() -> *mut T) {
    let mut array = Moving { start: locate(), locate, until_pause: PIECE };
    let (mut waiting, mut depth) = ([(0u32, 0u32); u32::BITS as usize], 0);
    let (mut range, mut seed) = (0..count, 0u64);
    // SAFETY: the caller has the instructions, and each range lies within the first.
    unsafe {
        if count > NETWORK_VECTORS * V::COUNT {
            seed = _rdtsc();
        }
        loop {
            while range.len() > NETWORK_VECTORS * V::COUNT {
                let mut pivot = pivot(array.start.add(range.start), range.len(), &mut seed);
                let mut is_least = false;
                // If nothing is less than the pivot, the elements that equal it are split off and are done.
                let middle = loop {
                    let middle = partition::<V, T>(&mut array, range.clone(), pivot);
                    match pivot.successor() {
                        _ if middle > range.start || is_least => break middle,
                        Some(next) => (pivot, is_least) = (next, true),
                        None => {
                            is_least = true;
                            break range.end;
                        }
                    }
                };
                let (left, right) = (if is_least { middle } else { range.start }..middle, middle..range.end);
                let (shorter, longer) = if left.len() < right.len() { (left, right) } else { (right, left) };
                if shorter.is_empty() {
                    range = longer;
                } else {
                    waiting[depth] = (longer.start as u32, longer.end as u32);
                    (range, depth) = (shorter, depth + 1);
                }
            }
            let (start, length) = (array.start.add(range.start), range.len());
            match length.div_ceil(V::COUNT) {
                0 => {}
                1 => through_network::<V, T, 1>(start, length),
                2 => through_network::<V, T, 2>(start, length),
                3 | 4 => through_network::<V, T, 4>(start, length),
                _ => through_network::<V, T, NETWORK_VECTORS>(start, length),
            }
            let Some(next) = depth.checked_sub(1) else { return };
            (range, depth) = (waiting[next].0 as usize..waiting[next].1 as usize, next);
        }
    }
}

struct Moving<'l, T> {
    start: *mut T,
    locate: &'l mut dyn FnMut() -> *mut T,
    until_pause: usize,
}

/// The median of the medians of nine elements, one from each ninth of the range.
#[inline(always)]
unsafe fn pivot<T: Key>(start: *const T, count: usize, seed: &mut u64) -> T {
    let ninth = count / 9;
    let mut sample = [T::GREATEST; 9];
    for (index, element) in sample.iter_mut().enumerate() {
        *seed = seed.wrapping_mul(0x9e37_79b9_7f4a_7c15).wrapping_add(1);
        // SAFETY: the index is less than nine ninths of the count.
        *element = unsafe { *start.add(index * ninth + (((*seed >> 32) as usize * ninth) >> 32)) };
    }
    let median = |a: T, b: T, c: T| a.min(b).max(a.max(b).min(c));
    let [a, b, c, d, e, f, g, h, i] = sample;
    median(median(a, d, g), median(b, e, h), median(c, f, i))
}

/// Returns where the elements end that are less than the pivot. The range is longer than two strides.
#[inline(always)]
unsafe fn partition<V: Keys<T>, T: Key>(array: &mut Moving<'_, T>, range: Range<usize>, pivot: T) -> usize {
    let stride = STRIDE * V::COUNT;
    // SAFETY: the caller has the instructions. The two gaps together are never less than two strides long, and the
    // shorter one gains a stride before one is written, so each has room for a whole vector when that is written.
    unsafe {
        let (pivots, mut gap) = (V::splat(pivot), range.clone());
        let first = load_all::<V, T, STRIDE>(array.start.add(range.start));
        let last = load_all::<V, T, STRIDE>(array.start.add(range.end - stride));
        let mut unread = range.start + stride..range.end - stride;
        let odd = unread.len() % V::COUNT;
        V::distribute_first(odd, array.start.add(unread.start), pivot, array.start, &mut gap);
        unread.start += odd;
        while unread.len() % stride != 0 {
            let vector = V::load(array.start.add(take(&mut unread, &gap, V::COUNT)).cast());
            V::distribute(vector, pivots, array.start, &mut gap);
        }
        while !unread.is_empty() {
            if array.until_pause < stride {
                (array.start, array.until_pause) = ((array.locate)(), PIECE);
            }
            array.until_pause -= stride;
            for vector in load_all::<V, T, STRIDE>(array.start.add(take(&mut unread, &gap, stride))) {
                V::distribute(vector, pivots, array.start, &mut gap);
            }
        }
        for index in 0..STRIDE {
            V::distribute(first[index], pivots, array.start, &mut gap);
            V::distribute(last[index], pivots, array.start, &mut gap);
        }
        gap.start
    }
}

/// Takes that many from the end that has less room beside it, and returns where they start.
#[inline(always)]
fn take(unread: &mut Range<usize>, unwritten: &Range<usize>, count: usize) -> usize {
    if unread.start - unwritten.start < unwritten.end - unread.end {
        unread.start += count;
        unread.start - count
    } else {
        unread.end -= count;
        unread.end
    }
}

#[inline(always)]
unsafe fn load_all<V: Keys<T>, T: Key, const N: usize>(start: *const T) -> [V; N] {
    // SAFETY: the caller has that many vectors there.
    unsafe { start.cast::<[V; N]>().read_unaligned() }
}

#[inline(always)]
unsafe fn through_network<V: Keys<T>, T: Key, const N: usize>(start: *mut T, count: usize) {
    // SAFETY: the caller has the instructions, and no more than `count` elements are touched.
    unsafe {
        let mut v = [V::splat(T::GREATEST); N];
        unrolled!(index in [0, 1, 2, 3, 4, 5, 6, 7] {
            if index < N {
                let present = count.saturating_sub(index * V::COUNT).min(V::COUNT);
                v[index] = V::load_first(start.wrapping_add(index * V::COUNT), present);
                unrolled!(run in [2, 4, 8, 16] {
                    if run <= V::COUNT {
                        v[index] = settle(exchange(v[index], run - 1), run / 4);
                    }
                });
            }
        });
        unrolled!(run in [2, 4, 8] {
            if run <= N {
                merge(&mut v, run);
            }
        });
        for (index, &vector) in v.iter().enumerate() {
            let present = count.saturating_sub(index * V::COUNT).min(V::COUNT);
            V::store_first(start.wrapping_add(index * V::COUNT), present, vector);
        }
    }
}

/// Sorts each run of that many vectors, whose halves are sorted.
#[inline(always)]
unsafe fn merge<V: Keys<T>, T: Key, const N: usize>(v: &mut [V; N], run: usize) {
    // SAFETY: the caller has the instructions.
    unsafe {
        unrolled!(index in [0, 1, 2, 3, 4, 5, 6, 7] {
            if index < N && index & (run / 2) == 0 {
                let other = index ^ (run - 1);
                (v[index], v[other]) = V::ordered(v[index], V::partners(v[other], V::COUNT - 1));
            }
        });
        unrolled!(distance in [2, 1] {
            unrolled!(index in [0, 1, 2, 3, 4, 5, 6, 7] {
                if distance <= run / 4 && index < N && index & distance == 0 {
                    (v[index], v[index | distance]) = V::ordered(v[index], v[index | distance]);
                }
            });
        });
        unrolled!(index in [0, 1, 2, 3, 4, 5, 6, 7] {
            if index < N {
                v[index] = settle(v[index], V::COUNT / 2);
            }
        });
    }
}

/// Exchanges at that distance and at each smaller power of two.
#[inline(always)]
unsafe fn settle<V: Keys<T>, T: Key>(mut vector: V, farthest: usize) -> V {
    unrolled!(distance in [8, 4, 2, 1] {
        if distance <= farthest {
            // SAFETY: the caller has the instructions.
            vector = unsafe { exchange(vector, distance) };
        }
    });
    vector
}

/// Orders each pair of elements whose indices differ in these bits.
#[inline(always)]
unsafe fn exchange<V: Keys<T>, T: Key>(vector: V, bits: usize) -> V {
    // SAFETY: the caller has the instructions.
    unsafe {
        let (less, greater) = V::ordered(vector, V::partners(vector, bits));
        V::by_index_bit(less, greater, 1 << bits.ilog2())
    }
}

/// A vector as elements of type `T`.
///
/// # Safety
/// As for [`Vector`].
trait Keys<T: Key>: Vector {
    const COUNT: usize = Self::BYTES / size_of::<T>();

    unsafe fn splat(key: T) -> Self;
    /// The others are the greatest key.
    unsafe fn load_first(from: *const T, count: usize) -> Self;
    unsafe fn store_first(to: *mut T, count: usize, vector: Self);
    unsafe fn ordered(a: Self, b: Self) -> (Self, Self);
    /// In each place, the element whose index differs in these bits.
    unsafe fn partners(vector: Self, bits: usize) -> Self;
    unsafe fn by_index_bit(if_clear: Self, if_set: Self, bit: usize) -> Self;

    /// Writes the elements to the ends of the gap, and shrinks it. It may clobber a vector's length at either end, so
    /// the gap is as long as one vector or as two at least.
    unsafe fn distribute(vector: Self, pivots: Self, array: *mut T, gap: &mut Range<usize>);

    /// The same for fewer elements than a vector has.
    #[inline(always)]
    unsafe fn distribute_first(count: usize, from: *const T, pivot: T, array: *mut T, gap: &mut Range<usize>) {
        for index in 0..count {
            // SAFETY: by the caller's word.
            unsafe {
                let element = from.add(index).read();
                array.add(gap.start).write(element);
                array.add(gap.end - 1).write(element);
                *gap = gap.start + usize::from(element < pivot)..gap.end - usize::from(element >= pivot);
            }
        }
    }
}

const WORD_NUMBERS: [u32; 16] = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15];

/// The methods work on words, of which a long has two.
impl<T: Key> Keys<T> for Zmm {
    #[inline(always)]
    unsafe fn splat(key: T) -> Zmm {
        // SAFETY: by the caller's word, as in all these methods.
        unsafe { if T::WORDS == 1 { _mm512_set1_epi32(key.into() as i32) } else { _mm512_set1_epi64(key.into()) } }
    }

    #[inline(always)]
    unsafe fn load_first(from: *const T, count: usize) -> Zmm {
        // SAFETY: as above.
        unsafe { _mm512_mask_loadu_epi32(Self::splat(T::GREATEST), first_words(count * T::WORDS), from.cast()) }
    }

    #[inline(always)]
    unsafe fn store_first(to: *mut T, count: usize, vector: Zmm) {
        // SAFETY: as above.
        unsafe { _mm512_mask_storeu_epi32(to.cast(), first_words(count * T::WORDS), vector) }
    }

    #[inline(always)]
    unsafe fn ordered(a: Zmm, b: Zmm) -> (Zmm, Zmm) {
        // SAFETY: as above.
        unsafe {
            match T::WORDS {
                1 => (_mm512_min_epi32(a, b), _mm512_max_epi32(a, b)),
                _ => (_mm512_min_epi64(a, b), _mm512_max_epi64(a, b)),
            }
        }
    }

    #[inline(always)]
    unsafe fn partners(vector: Zmm, bits: usize) -> Zmm {
        // SAFETY: as above.
        unsafe {
            let order = Zmm::xor(Zmm::load(WORD_NUMBERS.as_ptr().cast()), Zmm::splat32((bits * T::WORDS) as u32));
            _mm512_permutexvar_epi32(order, vector)
        }
    }

    #[inline(always)]
    unsafe fn by_index_bit(if_clear: Zmm, if_set: Zmm, bit: usize) -> Zmm {
        let mask = [0xaaaa, 0xcccc, 0xf0f0, 0xff00][bit.ilog2() as usize];
        // SAFETY: as above.
        unsafe {
            match T::WORDS {
                1 => _mm512_mask_blend_epi32(mask, if_clear, if_set),
                _ => _mm512_mask_blend_epi64(mask as u8, if_clear, if_set),
            }
        }
    }

    #[inline(always)]
    unsafe fn distribute(vector: Zmm, pivots: Zmm, array: *mut T, gap: &mut Range<usize>) {
        // SAFETY: as above.
        unsafe { distribute_present(vector, <Zmm as Keys<T>>::COUNT, pivots, array, gap) }
    }

    #[inline(always)]
    unsafe fn distribute_first(count: usize, from: *const T, pivot: T, array: *mut T, gap: &mut Range<usize>) {
        // SAFETY: as above.
        unsafe { distribute_present(Self::load_first(from, count), count, Self::splat(pivot), array, gap) }
    }
}

#[inline(always)]
fn first_words(count: usize) -> u16 {
    ((1u32 << count) - 1) as u16
}

/// The elements after the first `present` are the greatest key.
#[inline(always)]
unsafe fn distribute_present<T: Key>(vector: Zmm, present: usize, pivots: Zmm, array: *mut T, gap: &mut Range<usize>) {
    // SAFETY: as for `distribute`.
    unsafe {
        let (count, less, others) = if T::WORDS == 1 {
            let mask = _mm512_cmplt_epi32_mask(vector, pivots);
            (
                mask.count_ones(),
                _mm512_mask_compress_epi32(vector, mask, vector),
                _mm512_mask_compress_epi32(vector, !mask, vector),
            )
        } else {
            let mask = _mm512_cmplt_epi64_mask(vector, pivots);
            (
                mask.count_ones(),
                _mm512_mask_compress_epi64(vector, mask, vector),
                _mm512_mask_compress_epi64(vector, !mask, vector),
            )
        };
        Zmm::store(array.add(gap.start).cast(), less);
        *gap = gap.start + count as usize..gap.end - (present - count as usize);
        Zmm::store_first(array.add(gap.end), present - count as usize, others);
    }
}

/// For each set of eight words, the order that puts it before the others.
static SEPARATIONS: [[u8; 8]; 256] = {
    let (mut orders, mut set) = ([[0; 8]; 256], 0usize);
    while set < 256 {
        let (mut next, mut word) = ([set.count_ones() as usize, 0], 0);
        while word < 8 {
            let side = set >> word & 1;
            orders[set][next[side]] = word as u8;
            next[side] += 1;
            word += 1;
        }
        set += 1;
    }
    orders
};

#[inline(always)]
unsafe fn words_below(count: usize) -> Ymm {
    // SAFETY: the caller has the instructions.
    unsafe { _mm256_cmpgt_epi32(Ymm::splat32(count as u32), Ymm::load(WORD_NUMBERS.as_ptr().cast())) }
}

impl<T: Key> Keys<T> for Ymm {
    #[inline(always)]
    unsafe fn splat(key: T) -> Ymm {
        // SAFETY: by the caller's word, as in all these methods.
        unsafe { if T::WORDS == 1 { _mm256_set1_epi32(key.into() as i32) } else { _mm256_set1_epi64x(key.into()) } }
    }

    #[inline(always)]
    unsafe fn load_first(from: *const T, count: usize) -> Ymm {
        // SAFETY: as above.
        unsafe {
            let present = words_below(count * T::WORDS);
            let padding = _mm256_andnot_si256(present, Self::splat(T::GREATEST));
            _mm256_or_si256(_mm256_maskload_epi32(from.cast(), present), padding)
        }
    }

    #[inline(always)]
    unsafe fn store_first(to: *mut T, count: usize, vector: Ymm) {
        // SAFETY: as above.
        unsafe { _mm256_maskstore_epi32(to.cast(), words_below(count * T::WORDS), vector) }
    }

    #[inline(always)]
    unsafe fn ordered(a: Ymm, b: Ymm) -> (Ymm, Ymm) {
        // SAFETY: as above.
        unsafe {
            if T::WORDS == 1 {
                return (_mm256_min_epi32(a, b), _mm256_max_epi32(a, b));
            }
            let is_greater = _mm256_cmpgt_epi64(a, b);
            (_mm256_blendv_epi8(a, b, is_greater), _mm256_blendv_epi8(b, a, is_greater))
        }
    }

    #[inline(always)]
    unsafe fn partners(vector: Ymm, bits: usize) -> Ymm {
        // SAFETY: as above.
        unsafe {
            let order = Ymm::xor(Ymm::load(WORD_NUMBERS.as_ptr().cast()), Ymm::splat32((bits * T::WORDS) as u32));
            _mm256_permutevar8x32_epi32(vector, order)
        }
    }

    #[inline(always)]
    unsafe fn by_index_bit(if_clear: Ymm, if_set: Ymm, bit: usize) -> Ymm {
        // SAFETY: as above.
        unsafe {
            match bit * T::WORDS {
                1 => _mm256_blend_epi32::<0xaa>(if_clear, if_set),
                2 => _mm256_blend_epi32::<0xcc>(if_clear, if_set),
                _ => _mm256_blend_epi32::<0xf0>(if_clear, if_set),
            }
        }
    }

    #[inline(always)]
    unsafe fn distribute(vector: Ymm, pivots: Ymm, array: *mut T, gap: &mut Range<usize>) {
        let all = <Ymm as Keys<T>>::COUNT;
        // SAFETY: as above.
        unsafe {
            let is_less =
                if T::WORDS == 1 { _mm256_cmpgt_epi32(pivots, vector) } else { _mm256_cmpgt_epi64(pivots, vector) };
            let set = _mm256_movemask_ps(_mm256_castsi256_ps(is_less)) as u8;
            let order = _mm256_cvtepu8_epi32(_mm_cvtsi64_si128(i64::from_le_bytes(SEPARATIONS[usize::from(set)])));
            let (separated, count) = (_mm256_permutevar8x32_epi32(vector, order), set.count_ones() as usize / T::WORDS);
            Ymm::store(array.add(gap.start).cast(), separated);
            Ymm::store(array.add(gap.end - all).cast(), separated);
            *gap = gap.start + count..gap.end - (all - count);
        }
    }
}
