//! Arithmetic for elliptic curves. Nothing branches on a value, or takes it as an index.

use super::answer;
use super::arrays::{Array, front, offset_in, whole};
use super::bulk::{Arguments, made};
use super::limbs;
use super::x64::{Vectors, opaque};
use rjava_classfile::Kind;
use rjava_runtime::Thread;

/// Montgomery's product modulo P-256's prime, on five limbs of 52 bits that have been reduced.
pub extern "C" fn p256_product(_: Array, a: Array, b: Array, result: Array) -> i64 {
    answer(|| {
        let [a, b, result] = [front::<[u64; 5]>(a)?, front(b)?, front(result)?];
        Vectors::detect()?.widely(
            #[inline(always)]
            // SAFETY: each array has five limbs, and the factors are copied before the result is written.
            || unsafe { result.write(p256(a.read(), b.read())) },
        );
        Some(0)
    })
}

#[inline(always)]
fn p256(a: [u64; 5], b: [u64; 5]) -> [u64; 5] {
    const MASK: u64 = (1 << 52) - 1;
    /// 2^256 - 2^224 + 2^192 + 2^96 - 1.
    const PRIME: [u64; 5] = [MASK, (1 << 44) - 1, 0, 1 << 36, (1 << 48) - (1 << 16)];
    let times = |a: u64, b: u64| u128::from(a) * u128::from(b);
    let (mut limbs, mut carry) = ([0; 10], 0);
    // The prime is -1 modulo the radix, so each of the first five columns is itself the multiple that clears it.
    super::unrolled!(column in [0, 1, 2, 3, 4, 5, 6, 7, 8] {
        let mut sum = 0;
        super::unrolled!(index in [0, 1, 2, 3, 4] {
            if let Some(other @ 0..5) = usize::checked_sub(column, index) {
                sum += times(a[index], b[other]) + times(limbs[index], [0, 1 << 44, 0, PRIME[3], PRIME[4]][other]);
            }
        });
        sum += u128::from(carry);
        (limbs[column], carry) = (sum as u64 & MASK, (sum >> 52) as u64);
    });
    limbs[9] = carry;
    let (mut lowered, mut borrow) = ([0; 5], 0);
    for index in 0..5 {
        let difference = limbs[5 + index].wrapping_sub(PRIME[index]).wrapping_add(borrow);
        lowered[index] = if index < 4 { difference & MASK } else { difference };
        borrow = (difference as i64 >> 63) as u64;
    }
    let keeps = opaque(borrow);
    std::array::from_fn(|index| limbs[5 + index] & keeps | lowered[index] & !keeps)
}

/// Modulo 2^255 - 19: five limbs of 51 bits, each of which may be three bits longer.
type Element = [u64; 5];

const LIMB: u64 = (1 << 51) - 1;

/// The function X25519 (RFC 7748). Takes a scalar, which it prunes as the library does, and a point's coordinate.
pub fn x25519(t: &mut Thread) -> Option<i64> {
    let mut a = Arguments::of(t);
    let (operations, scalar, point) = (a.object()?.get(t), a.object()?.get(t), a.object()?.get(t));
    let parameters = operations.reference(offset_in!(operations, "params")?)?;
    if parameters.read(offset_in!(parameters, "bits", i32)?) != 255 || scalar.length() != 32 {
        return None;
    }
    let point = super::big_integer::natural(point).filter(|it| limbs::bit_length(it) <= 255)?;
    let point: Element = std::array::from_fn(|limb| limbs::bits_at(&point, 51 * limb, 51));
    let mut pruned: [u8; 32] = whole(Some(scalar))?.try_into().ok()?;
    (pruned[0], pruned[31]) = (pruned[0] & 0xf8, pruned[31] & 0x7f | 0x40);
    scalar.set_elements(0, &pruned);
    let product = Vectors::detect()?.widely(
        #[inline(always)]
        || ladder(&pruned, point),
    );
    let result = t.new_primitive_array(Kind::Byte, &encoded(product)).map(Some);
    made(t, result)
}

#[inline(always)]
fn ladder(scalar: &[u8; 32], point: Element) -> Element {
    const ONE: Element = [1, 0, 0, 0, 0];
    let (mut low, mut high, mut swapped) = ([ONE, [0; 5]], [point, ONE], 0);
    for place in (0..255).rev() {
        let bit = u64::from(scalar[place / 8] >> (place % 8) & 1);
        let mask = opaque((swapped ^ bit).wrapping_neg());
        for (a, b) in low.as_flattened_mut().iter_mut().zip(high.as_flattened_mut()) {
            let difference = (*a ^ *b) & mask;
            (*a, *b) = (*a ^ difference, *b ^ difference);
        }
        swapped = bit;
        let (a, b) = (plus(low[0], low[1]), minus(low[0], low[1]));
        let (da, cb) = (times(minus(high[0], high[1]), a), times(plus(high[0], high[1]), b));
        let (aa, bb) = (squared(a), squared(b));
        let e = minus(aa, bb);
        high = [squared(plus(da, cb)), times(point, squared(minus(da, cb)))];
        low = [times(aa, bb), times(e, plus(aa, times(e, [121_665, 0, 0, 0, 0])))];
    }
    // A pruned scalar is even, so nothing is left swapped.
    times(low[0], inverse(low[1]))
}

#[inline(always)]
fn plus(a: Element, b: Element) -> Element {
    std::array::from_fn(|limb| a[limb] + b[limb])
}

/// Twice the prime outweighs the limbs of a product.
#[inline(always)]
fn minus(a: Element, b: Element) -> Element {
    std::array::from_fn(|limb| a[limb] + 2 * (if limb == 0 { LIMB - 18 } else { LIMB }) - b[limb])
}

#[inline(always)]
fn times(a: Element, b: Element) -> Element {
    let mut columns = [0; 5];
    super::unrolled!(i in [0, 1, 2, 3, 4] {
        super::unrolled!(j in [0, 1, 2, 3, 4] {
            columns[(i + j) % 5] += u128::from(a[i]) * u128::from(b[j] * if i + j >= 5 { 19 } else { 1 });
        });
    });
    carried(columns)
}

#[inline(always)]
fn squared(a: Element) -> Element {
    let mut columns = [0; 5];
    super::unrolled!(i in [0, 1, 2, 3, 4] {
        super::unrolled!(j in [0, 1, 2, 3, 4] {
            if i <= j {
                let (left, right) = (a[i] << u32::from(i != j), a[j] * if i + j >= 5 { 19 } else { 1 });
                columns[(i + j) % 5] += u128::from(left) * u128::from(right);
            }
        });
    });
    carried(columns)
}

/// Two rounds in which no limb waits for another.
#[inline(always)]
fn carried(columns: [u128; 5]) -> Element {
    let carry_into = |limb: usize, carry: u64| if limb == 0 { 19 * carry } else { carry };
    let once: Element =
        std::array::from_fn(|at| (columns[at] as u64 & LIMB) + carry_into(at, (columns[(at + 4) % 5] >> 51) as u64));
    std::array::from_fn(|at| (once[at] & LIMB) + carry_into(at, once[(at + 4) % 5] >> 51))
}

/// The power 2^255 - 21, which is 250 ones and then 01011.
fn inverse(z: Element) -> Element {
    let append = |high: Element, bits: usize, low: Element| times((0..bits).fold(high, |it, _| squared(it)), low);
    let (mut ones, mut count) = (z, 1);
    for place in (0..7).rev() {
        (ones, count) = (append(ones, count, ones), 2 * count);
        if 250 >> place & 1 != 0 {
            (ones, count) = (append(ones, 1, z), count + 1);
        }
    }
    [2, 2, 1].into_iter().fold(ones, |power, bits| append(power, bits, z))
}

fn encoded(mut element: Element) -> [u8; 32] {
    // It is less than twice the prime, and reaches that if 19 more reaches 2^255.
    element[0] += 19 * element.iter().fold(19, |carry, limb| (limb + carry) >> 51);
    for limb in 0..4 {
        element[limb + 1] += element[limb] >> 51;
    }
    let [a, b, c, d, e] = element.map(|limb| u128::from(limb & LIMB));
    let halves = [a | b << 51 | c << 102, c >> 26 | d << 25 | e << 76].map(u128::to_le_bytes);
    std::array::from_fn(|at| halves[at / 16][at % 16])
}
