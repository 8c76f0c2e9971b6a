//! The three widths of integer vectors behind one trait. A *lane* is 128 bits, within which most instructions stay.

use std::arch::x86_64::*;

pub type Xmm = __m128i;
pub type Ymm = __m256i;
pub type Zmm = __m512i;

/// Each operation with its instruction for each width.
macro_rules! operations {
    ($(fn $name:ident($($argument:ident: $type:ty),*) -> $result:ty = $xmm:expr, $ymm:expr, $zmm:expr;)*) => {
        /// # Safety
        /// Each method needs its instruction, and a pointer must have room for what it reads or writes.
        pub trait Vector: Copy {
            const BYTES: usize = size_of::<Self>();
            const LANES: usize = size_of::<Self>() / 16;
            $(unsafe fn $name($($argument: $type),*) -> $result;)*
        }
        operations!(for Xmm: $($name($($argument: $type),*) -> $result = $xmm;)*);
        operations!(for Ymm: $($name($($argument: $type),*) -> $result = $ymm;)*);
        operations!(for Zmm: $($name($($argument: $type),*) -> $result = $zmm;)*);
    };
    (for $vector:ty: $($name:ident($($argument:ident: $type:ty),*) -> $result:ty = $body:expr;)*) => {
        impl Vector for $vector {
            $(
                #[inline(always)]
                #[allow(unused_unsafe, unused_variables, reason = "one lane needs no instruction for some")]
                unsafe fn $name($($argument: $type),*) -> $result {
                    // SAFETY: by the caller's word.
                    unsafe { $body }
                }
            )*
        }
    };
}

operations! {
    fn load(from: *const u8) -> Self =
        _mm_loadu_si128(from.cast()), _mm256_loadu_si256(from.cast()), _mm512_loadu_si512(from.cast());
    fn store(to: *mut u8, a: Self) -> () =
        _mm_storeu_si128(to.cast(), a), _mm256_storeu_si256(to.cast(), a), _mm512_storeu_si512(to.cast(), a);
    fn zero() -> Self = _mm_setzero_si128(), _mm256_setzero_si256(), _mm512_setzero_si512();
    fn splat32(a: u32) -> Self = _mm_set1_epi32(a as i32), _mm256_set1_epi32(a as i32), _mm512_set1_epi32(a as i32);

    fn in_each_lane(a: Xmm) -> Self = a, _mm256_broadcastsi128_si256(a), _mm512_broadcast_i32x4(a);
    fn in_first_lane(a: Xmm) -> Self = a, _mm256_zextsi128_si256(a), _mm512_zextsi128_si512(a);
    fn lanes(a: Self) -> [Xmm; 4] =
        [a, Xmm::zero(), Xmm::zero(), Xmm::zero()],
        [_mm256_castsi256_si128(a), _mm256_extracti128_si256::<1>(a), Xmm::zero(), Xmm::zero()],
        std::mem::transmute::<Zmm, [Xmm; 4]>(a);

    fn xor(a: Self, b: Self) -> Self = _mm_xor_si128(a, b), _mm256_xor_si256(a, b), _mm512_xor_si512(a, b);
    fn and(a: Self, b: Self) -> Self = _mm_and_si128(a, b), _mm256_and_si256(a, b), _mm512_and_si512(a, b);
    fn multiply32(a: Self, b: Self) -> Self = _mm_mullo_epi32(a, b), _mm256_mullo_epi32(a, b), _mm512_mullo_epi32(a, b);
    fn add32(a: Self, b: Self) -> Self = _mm_add_epi32(a, b), _mm256_add_epi32(a, b), _mm512_add_epi32(a, b);
    fn add64(a: Self, b: Self) -> Self = _mm_add_epi64(a, b), _mm256_add_epi64(a, b), _mm512_add_epi64(a, b);
    fn rotate32(a: Self, by: u32) -> Self =
        _mm_or_si128(_mm_sllv_epi32(a, Xmm::splat32(by)), _mm_srlv_epi32(a, Xmm::splat32(32 - by))),
        _mm256_or_si256(_mm256_sllv_epi32(a, Ymm::splat32(by)), _mm256_srlv_epi32(a, Ymm::splat32(32 - by))),
        _mm512_rolv_epi32(a, Zmm::splat32(by));
    fn splat64(a: u64) -> Self = _mm_set1_epi64x(a as i64), _mm256_set1_epi64x(a as i64), _mm512_set1_epi64(a as i64);
    fn shift_right64(a: Self, by: u64) -> Self =
        _mm_srlv_epi64(a, Xmm::splat64(by)), _mm256_srlv_epi64(a, Ymm::splat64(by)), _mm512_srlv_epi64(a, Zmm::splat64(by));
    fn rotate_right64(a: Self, by: u64) -> Self =
        _mm_or_si128(Xmm::shift_right64(a, by), _mm_sllv_epi64(a, Xmm::splat64(64 - by))),
        _mm256_or_si256(Ymm::shift_right64(a, by), _mm256_sllv_epi64(a, Ymm::splat64(64 - by))),
        _mm512_rorv_epi64(a, Zmm::splat64(by));
    fn sums_of_8_bytes(a: Self) -> Self =
        _mm_sad_epu8(a, Xmm::zero()), _mm256_sad_epu8(a, Ymm::zero()), _mm512_sad_epu8(a, Zmm::zero());
    fn weighted_pairs8(a: Self, weights: Self) -> Self =
        _mm_maddubs_epi16(a, weights), _mm256_maddubs_epi16(a, weights), _mm512_maddubs_epi16(a, weights);
    fn weighted_pairs16(a: Self, weights: Self) -> Self =
        _mm_madd_epi16(a, weights), _mm256_madd_epi16(a, weights), _mm512_madd_epi16(a, weights);

    fn shuffle(a: Self, order: Self) -> Self =
        _mm_shuffle_epi8(a, order), _mm256_shuffle_epi8(a, order), _mm512_shuffle_epi8(a, order);
    fn swap_halves(a: Self) -> Self =
        _mm_shuffle_epi32::<0x4e>(a), _mm256_shuffle_epi32::<0x4e>(a), _mm512_shuffle_epi32::<0x4e>(a);
    fn zip32(a: Self, b: Self) -> [Self; 2] =
        [_mm_unpacklo_epi32(a, b), _mm_unpackhi_epi32(a, b)],
        [_mm256_unpacklo_epi32(a, b), _mm256_unpackhi_epi32(a, b)],
        [_mm512_unpacklo_epi32(a, b), _mm512_unpackhi_epi32(a, b)];
    fn zip64(a: Self, b: Self) -> [Self; 2] =
        [_mm_unpacklo_epi64(a, b), _mm_unpackhi_epi64(a, b)],
        [_mm256_unpacklo_epi64(a, b), _mm256_unpackhi_epi64(a, b)],
        [_mm512_unpacklo_epi64(a, b), _mm512_unpackhi_epi64(a, b)];

    fn encrypt(a: Self, key: Self) -> Self =
        _mm_aesenc_si128(a, key), _mm256_aesenc_epi128(a, key), _mm512_aesenc_epi128(a, key);
    fn encrypt_last(a: Self, key: Self) -> Self =
        _mm_aesenclast_si128(a, key), _mm256_aesenclast_epi128(a, key), _mm512_aesenclast_epi128(a, key);
    fn decrypt(a: Self, key: Self) -> Self =
        _mm_aesdec_si128(a, key), _mm256_aesdec_epi128(a, key), _mm512_aesdec_epi128(a, key);
    fn decrypt_last(a: Self, key: Self) -> Self =
        _mm_aesdeclast_si128(a, key), _mm256_aesdeclast_epi128(a, key), _mm512_aesdeclast_epi128(a, key);

    fn carryless_lows(a: Self, b: Self) -> Self =
        _mm_clmulepi64_si128::<0x00>(a, b), _mm256_clmulepi64_epi128::<0x00>(a, b), _mm512_clmulepi64_epi128::<0x00>(a, b);
    fn carryless_highs(a: Self, b: Self) -> Self =
        _mm_clmulepi64_si128::<0x11>(a, b), _mm256_clmulepi64_epi128::<0x11>(a, b), _mm512_clmulepi64_epi128::<0x11>(a, b);
    fn carryless_low_high(a: Self, b: Self) -> Self =
        _mm_clmulepi64_si128::<0x10>(a, b), _mm256_clmulepi64_epi128::<0x10>(a, b), _mm512_clmulepi64_epi128::<0x10>(a, b);
}

#[inline]
pub const fn from_number(number: u128) -> Xmm {
    // SAFETY: any 128 bits are a vector.
    unsafe { std::mem::transmute(number) }
}

#[inline]
pub const fn to_number(vector: Xmm) -> u128 {
    // SAFETY: and the other way round.
    unsafe { std::mem::transmute(vector) }
}

/// The order that reverses a lane's bytes.
pub const REVERSED: Xmm = from_number(0x0001_0203_0405_0607_0809_0a0b_0c0d_0e0f);
/// The order that reverses the bytes of each word.
pub const WORDS_REVERSED: Xmm = from_number(0x0c0d_0e0f_0809_0a0b_0405_0607_0001_0203);

/// A vector of the bytes that an expression gives for each index.
macro_rules! bytes_by {
    ($vector:ty, $index:ident => $byte:expr) => {
        const {
            let (mut bytes, mut $index) = ([0u8; size_of::<$vector>()], 0);
            while $index < bytes.len() {
                bytes[$index] = ($byte) as u8;
                $index += 1;
            }
            // SAFETY: any bytes are a vector.
            unsafe { std::mem::transmute::<[u8; size_of::<$vector>()], $vector>(bytes) }
        }
    };
}
pub(super) use bytes_by;
