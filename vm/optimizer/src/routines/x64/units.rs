//! Vectors as bytes, chars or ints, of which the last few may be missing.
//!
//! A *set* of a vector's elements has a bit for each. Without AVX-512 that is the bit of its first byte.

use super::vector::*;
use std::arch::x86_64::*;

pub trait Unit: Copy + Into<i32> {
    const IS_SIGNED: bool = false;
}

impl Unit for u8 {}
impl Unit for u16 {}
impl Unit for i32 {}

impl Unit for i8 {
    const IS_SIGNED: bool = true;
}

impl Unit for i16 {
    const IS_SIGNED: bool = true;
}

const PAGE: usize = 4096;

/// # Safety
/// As for [`Vector`]. Only bytes and chars are compared.
pub trait Units: Vector {
    const MULTIPLIES_WORDS: bool = Self::BYTES > 16;

    #[inline(always)]
    fn count<T>() -> usize {
        Self::BYTES / size_of::<T>()
    }

    /// How far apart the bits of a set are.
    #[inline(always)]
    fn spacing<T>() -> usize {
        if Self::BYTES == 64 { 1 } else { size_of::<T>() }
    }

    #[inline(always)]
    fn first<T>(count: usize) -> u64 {
        ((1 << (count * Self::spacing::<T>())) - 1) & if size_of::<T>() == 1 { !0 } else { 0x5555_5555 }
    }

    #[inline(always)]
    fn only<T>(index: usize) -> u64 {
        1 << (index * Self::spacing::<T>())
    }

    #[inline(always)]
    fn lowest<T>(set: u64) -> usize {
        set.trailing_zeros() as usize / Self::spacing::<T>()
    }

    #[inline(always)]
    fn highest<T>(set: u64) -> usize {
        (63 - set.leading_zeros() as usize) / Self::spacing::<T>()
    }

    /// The bytes after those are undefined.
    #[inline(always)]
    unsafe fn load_first(from: *const u8, bytes: usize) -> Self {
        // SAFETY: by the caller's word, and a page that has one readable byte has no other kind.
        unsafe {
            if bytes == Self::BYTES {
                return Self::load(from);
            }
            if bytes > 0 && from.addr() % PAGE <= PAGE - Self::BYTES {
                // The Rust compiler must not know that this is beyond the elements.
                return Self::load(std::ptr::with_exposed_provenance(
                    super::opaque(from.expose_provenance() as u64) as usize
                ));
            }
            let mut copy = [0; 32];
            copy_few(from, copy.as_mut_ptr(), bytes);
            Self::load(copy.as_ptr())
        }
    }

    #[inline(always)]
    unsafe fn store_first(to: *mut u8, bytes: usize, vector: Self) {
        // SAFETY: by the caller's word.
        unsafe {
            if bytes == Self::BYTES { Self::store(to, vector) } else { copy_few((&raw const vector).cast(), to, bytes) }
        }
    }

    /// That many elements, each extended to a `Wide`.
    #[inline(always)]
    unsafe fn load_as<T: Unit, Wide>(from: *const T, count: usize) -> Self {
        // SAFETY: by the caller's word.
        unsafe {
            if size_of::<T>() == size_of::<Wide>() {
                Self::load_first(from.cast(), count * size_of::<T>())
            } else {
                Self::load_extended::<T, Wide>(from, count)
            }
        }
    }

    #[inline(always)]
    unsafe fn splat<T>(value: u16) -> Self {
        let word = if size_of::<T>() == 1 { u32::from(value as u8) * 0x0101_0101 } else { u32::from(value) * 0x1_0001 };
        // SAFETY: by the caller's word.
        unsafe { Self::splat32(word) }
    }

    unsafe fn load_extended<T: Unit, Wide>(from: *const T, count: usize) -> Self;
    /// The low bytes of that many chars, whose high bytes are zero.
    unsafe fn store_narrowed(to: *mut u8, count: usize, chars: Self);
    /// It may have bits that stand for no element.
    unsafe fn equal<T>(a: Self, b: Self) -> u64;
    /// All ones in each byte that is one of `count` values from `least` on.
    unsafe fn within(bytes: Self, least: u8, count: u8) -> Self;
    unsafe fn sum32(words: Self) -> i32;
}

/// Up to 32 bytes, as a first and a last piece that may overlap.
#[inline(always)]
unsafe fn copy_few(from: *const u8, to: *mut u8, bytes: usize) {
    crate::routines::unrolled!(piece in [16, 8, 4, 2, 1] {
        if bytes >= piece && (piece == 16 || bytes < 2 * piece) {
            // SAFETY: both pieces lie in the caller's ranges.
            unsafe {
                to.copy_from(from, piece);
                to.add(bytes - piece).copy_from(from.add(bytes - piece), piece);
            }
        }
    });
}

/// Beyond `sum32` and `load_extended` to words, which go with `MULTIPLIES_WORDS`, it needs only SSE2.
impl Units for Xmm {
    #[inline(always)]
    unsafe fn load_extended<T: Unit, Wide>(from: *const T, count: usize) -> Xmm {
        // SAFETY: by the caller's word, as in all these methods.
        unsafe { _mm_unpacklo_epi8(Xmm::load_first(from.cast(), count), Xmm::zero()) }
    }

    #[inline(always)]
    unsafe fn store_narrowed(to: *mut u8, count: usize, chars: Xmm) {
        // SAFETY: as above.
        unsafe { Xmm::store_first(to, count, _mm_packus_epi16(chars, chars)) }
    }

    #[inline(always)]
    unsafe fn equal<T>(a: Xmm, b: Xmm) -> u64 {
        // SAFETY: as above.
        unsafe {
            _mm_movemask_epi8(if size_of::<T>() == 1 { _mm_cmpeq_epi8(a, b) } else { _mm_cmpeq_epi16(a, b) }) as u64
        }
    }

    #[inline(always)]
    unsafe fn within(bytes: Xmm, least: u8, count: u8) -> Xmm {
        // SAFETY: as above.
        unsafe {
            _mm_cmpgt_epi8(
                _mm_set1_epi8((count ^ 0x80) as i8),
                _mm_sub_epi8(bytes, _mm_set1_epi8((least ^ 0x80) as i8)),
            )
        }
    }

    #[inline(always)]
    unsafe fn sum32(words: Xmm) -> i32 {
        // SAFETY: as above.
        unsafe {
            let pairs = Xmm::add32(words, Xmm::swap_halves(words));
            _mm_cvtsi128_si32(Xmm::add32(pairs, _mm_srli_epi64::<32>(pairs)))
        }
    }
}

impl Units for Ymm {
    #[inline(always)]
    unsafe fn load_extended<T: Unit, Wide>(from: *const T, count: usize) -> Ymm {
        // SAFETY: by the caller's word, as in all these methods.
        unsafe {
            let narrow = Xmm::load_first(from.cast(), count * size_of::<T>());
            match (size_of::<T>(), size_of::<Wide>(), T::IS_SIGNED) {
                (1, 2, _) => _mm256_cvtepu8_epi16(narrow),
                (1, _, false) => _mm256_cvtepu8_epi32(narrow),
                (1, _, true) => _mm256_cvtepi8_epi32(narrow),
                (_, _, false) => _mm256_cvtepu16_epi32(narrow),
                (_, _, true) => _mm256_cvtepi16_epi32(narrow),
            }
        }
    }

    #[inline(always)]
    unsafe fn store_narrowed(to: *mut u8, count: usize, chars: Ymm) {
        // SAFETY: as above.
        unsafe {
            let [low, high, ..] = Ymm::lanes(chars);
            Xmm::store_first(to, count, _mm_packus_epi16(low, high));
        }
    }

    #[inline(always)]
    unsafe fn equal<T>(a: Ymm, b: Ymm) -> u64 {
        // SAFETY: as above.
        let bits = unsafe {
            _mm256_movemask_epi8(if size_of::<T>() == 1 { _mm256_cmpeq_epi8(a, b) } else { _mm256_cmpeq_epi16(a, b) })
        };
        u64::from(bits as u32)
    }

    #[inline(always)]
    unsafe fn within(bytes: Ymm, least: u8, count: u8) -> Ymm {
        // SAFETY: as above.
        unsafe {
            let biased = _mm256_sub_epi8(bytes, _mm256_set1_epi8((least ^ 0x80) as i8));
            _mm256_cmpgt_epi8(_mm256_set1_epi8((count ^ 0x80) as i8), biased)
        }
    }

    #[inline(always)]
    unsafe fn sum32(words: Ymm) -> i32 {
        // SAFETY: as above.
        unsafe {
            let [low, high, ..] = Ymm::lanes(words);
            Xmm::sum32(Xmm::add32(low, high))
        }
    }
}

impl Units for Zmm {
    #[inline(always)]
    fn first<T>(count: usize) -> u64 {
        // SAFETY: only code for AVX-512 has these vectors, and that has BMI too.
        unsafe { _bzhi_u64(!0, count as u32) }
    }

    #[inline(always)]
    unsafe fn load_first(from: *const u8, bytes: usize) -> Zmm {
        // SAFETY: by the caller's word, as in all these methods.
        unsafe { _mm512_maskz_loadu_epi8(Zmm::first::<u8>(bytes), from.cast()) }
    }

    #[inline(always)]
    unsafe fn store_first(to: *mut u8, bytes: usize, vector: Zmm) {
        // SAFETY: as above.
        unsafe { _mm512_mask_storeu_epi8(to.cast(), Zmm::first::<u8>(bytes), vector) }
    }

    #[inline(always)]
    unsafe fn load_extended<T: Unit, Wide>(from: *const T, count: usize) -> Zmm {
        let (from, present) = (from.cast::<i8>(), Zmm::first::<u8>(count * size_of::<T>()));
        // SAFETY: as above.
        unsafe {
            match (size_of::<T>(), size_of::<Wide>(), T::IS_SIGNED) {
                (1, 2, _) => _mm512_cvtepu8_epi16(_mm256_maskz_loadu_epi8(present as u32, from)),
                (1, _, false) => _mm512_cvtepu8_epi32(_mm_maskz_loadu_epi8(present as u16, from)),
                (1, _, true) => _mm512_cvtepi8_epi32(_mm_maskz_loadu_epi8(present as u16, from)),
                (_, _, false) => _mm512_cvtepu16_epi32(_mm256_maskz_loadu_epi8(present as u32, from)),
                (_, _, true) => _mm512_cvtepi16_epi32(_mm256_maskz_loadu_epi8(present as u32, from)),
            }
        }
    }

    #[inline(always)]
    unsafe fn store_narrowed(to: *mut u8, count: usize, chars: Zmm) {
        // SAFETY: as above.
        unsafe { _mm256_mask_storeu_epi8(to.cast(), Zmm::first::<u8>(count) as u32, _mm512_cvtepi16_epi8(chars)) }
    }

    #[inline(always)]
    unsafe fn equal<T>(a: Zmm, b: Zmm) -> u64 {
        // SAFETY: as above.
        unsafe { if size_of::<T>() == 1 { _mm512_cmpeq_epi8_mask(a, b) } else { _mm512_cmpeq_epi16_mask(a, b).into() } }
    }

    #[inline(always)]
    unsafe fn within(bytes: Zmm, least: u8, count: u8) -> Zmm {
        // SAFETY: as above.
        unsafe {
            let above = _mm512_sub_epi8(bytes, _mm512_set1_epi8(least as i8));
            _mm512_movm_epi8(_mm512_cmplt_epu8_mask(above, _mm512_set1_epi8(count as i8)))
        }
    }

    #[inline(always)]
    unsafe fn sum32(words: Zmm) -> i32 {
        // SAFETY: as above.
        unsafe { _mm512_reduce_add_epi32(words) }
    }
}
