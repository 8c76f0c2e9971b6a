//! ML-DSA's arithmetic on polynomials (FIPS 204), in Montgomery's form. No coefficient is reduced further than that takes.
//!
//! Each layer of a transform pairs the two halves and interleaves the results (Pease, 1968). So all eight are the same
//! loop over whole vectors, and together they leave the order as it was.

use super::answer;
use super::arrays::{Array, front};
use super::x64::Vectors;

type Polynomial = [i32; 256];

const PRIME: i64 = 8_380_417;
/// Of the prime, modulo 2^32.
const INVERSE: i32 = 58_728_449;
const RADIX: i64 = (1 << 32) % PRIME;

/// For each layer and pair, a power of the root of unity: those of the transform, and those of its inverse.
static FACTORS: [[[i32; 128]; 8]; 2] = {
    let (mut powers, mut power, mut exponent) = ([0; 256], RADIX, 0);
    while exponent < 256 {
        powers[(exponent as u8).reverse_bits() as usize] =
            (if power > PRIME / 2 { power - PRIME } else { power }) as i32;
        (power, exponent) = (power * 1753 % PRIME, exponent + 1);
    }
    let (mut factors, mut index) = ([[[0; 128]; 8]; 2], 0);
    while index < 8 * 128 {
        let (layer, pair) = (index / 128, index % 128);
        let (blocks, block) = (1 << layer, pair % (1 << layer));
        factors[0][layer][pair] = powers[blocks + block];
        factors[1][layer][pair] = -powers[2 * blocks - 1 - block];
        index += 1;
    }
    factors
};

/// Divided by 2^32.
#[inline(always)]
fn times(a: i32, b: i32) -> i32 {
    let product = i64::from(a) * i64::from(b);
    (product.wrapping_sub(i64::from((product as i32).wrapping_mul(INVERSE)) * PRIME) >> 32) as i32
}

/// The work must be `#[inline(always)]`.
#[inline(always)]
fn update(array: Array, work: impl FnOnce(&mut Polynomial)) -> Option<i32> {
    // SAFETY: the array is long enough, and whatever else is read has been copied.
    let polynomial = unsafe { &mut *front(array)? };
    Vectors::detect()?.widely(
        #[inline(always)]
        || work(polynomial),
    );
    Some(1)
}

pub extern "C" fn transform(array: Array) -> i64 {
    answer(|| {
        update(
            array,
            #[inline(always)]
            |polynomial| {
                for factors in &FACTORS[0] {
                    let old = *polynomial;
                    for (index, pair) in polynomial.as_chunks_mut().0.iter_mut().enumerate() {
                        let term = times(factors[index], old[index + 128]);
                        *pair = [old[index].wrapping_add(term), old[index].wrapping_sub(term)];
                    }
                }
            },
        )
    })
}

/// Without the division by 256.
pub extern "C" fn transform_back(array: Array) -> i64 {
    answer(|| {
        update(
            array,
            #[inline(always)]
            |polynomial| {
                for factors in FACTORS[1].iter().rev() {
                    let old = *polynomial;
                    for (index, &[a, b]) in old.as_chunks().0.iter().enumerate() {
                        polynomial[index] = a.wrapping_add(b);
                        polynomial[index + 128] = times(a.wrapping_sub(b), factors[index]);
                    }
                }
            },
        )
    })
}

pub extern "C" fn scale(array: Array, factor: i32) -> i64 {
    answer(|| {
        update(
            array,
            #[inline(always)]
            |polynomial| {
                for coefficient in polynomial {
                    *coefficient = times(*coefficient, factor);
                }
            },
        )
    })
}

/// Coefficient by coefficient, and not divided by 2^32.
pub extern "C" fn product(result: Array, a: Array, b: Array) -> i64 {
    answer(|| {
        // SAFETY: both arrays are long enough.
        let (a, b) = unsafe { (front::<Polynomial>(a)?.read(), front::<Polynomial>(b)?.read()) };
        update(
            result,
            #[inline(always)]
            |polynomial| {
                for (index, coefficient) in polynomial.iter_mut().enumerate() {
                    *coefficient = times(a[index], times(b[index], (RADIX * RADIX % PRIME) as i32));
                }
            },
        )
    })
}
