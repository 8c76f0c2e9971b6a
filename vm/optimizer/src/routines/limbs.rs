//! Natural numbers as 64-bit limbs, the least significant first.

use super::x64::limbs::add_multiple;
use std::mem::MaybeUninit;

pub type Limbs = Vec<u64>;

/// Lends zeros, in parts of these lengths. Short numbers are common, so they take no allocation.
#[inline(always)]
pub fn with_limbs<const N: usize, R>(lengths: [usize; N], work: impl FnOnce([&mut [u64]; N]) -> R) -> R {
    const FEW: usize = 24;
    let (total, mut on_stack, mut on_heap) = (lengths.iter().sum(), [MaybeUninit::uninit(); 512], Vec::new());
    let mut all = if total <= on_stack.len() {
        on_stack[..FEW].fill(MaybeUninit::new(0));
        if total > FEW {
            on_stack[FEW..total].fill(MaybeUninit::new(0));
        }
        // SAFETY: that many have just been written.
        unsafe { on_stack[..total].assume_init_mut() }
    } else {
        on_heap.resize(total, 0);
        &mut on_heap[..]
    };
    let mut parts: [&mut [u64]; N] = std::array::from_fn(|_| Default::default());
    for (index, part) in parts.iter_mut().enumerate() {
        (*part, all) = all.split_at_mut(lengths[index]);
    }
    work(parts)
}

/// From the library's 32-bit digits, which have the most significant first. There are limbs for all.
#[inline]
pub fn read_digits(digits: &[u32], limbs: &mut [u64]) {
    let (odd, pairs) = digits.as_rchunks();
    for (index, &[high, low]) in pairs.iter().rev().enumerate() {
        limbs[index] = u64::from(high) << 32 | u64::from(low);
    }
    if let &[digit] = odd {
        limbs[pairs.len()] = digit.into();
    }
}

/// There are limbs for all the digits.
#[inline]
pub fn write_digits(limbs: &[u64], digits: &mut [u32]) {
    let (odd, pairs) = digits.as_rchunks_mut();
    if let [digit] = odd {
        *digit = limbs[pairs.len()] as u32;
    }
    for (index, pair) in pairs.iter_mut().rev().enumerate() {
        *pair = [(limbs[index] >> 32) as u32, limbs[index] as u32];
    }
}

/// Without leading zeros.
#[inline]
pub fn trimmed(limbs: &[u64]) -> &[u64] {
    &limbs[..limbs.iter().rposition(|&limb| limb != 0).map_or(0, |last| last + 1)]
}

#[inline]
pub fn bit_length(limbs: &[u64]) -> usize {
    let limbs = trimmed(limbs);
    limbs.last().map_or(0, |last| 64 * limbs.len() - last.leading_zeros() as usize)
}

/// Up to 63 bits from that place on, with zeros beyond the end.
pub fn bits_at(limbs: &[u64], place: usize, count: usize) -> u64 {
    let limb = |index: usize| u128::from(limbs.get(index).copied().unwrap_or(0));
    ((limb(place / 64) | limb(place / 64 + 1) << 64) >> (place % 64)) as u64 & ((1 << count) - 1)
}

/// The sum starts as zeros, as many as both factors have limbs.
#[inline]
pub fn product(a: &[u64], b: &[u64], sum: &mut [u64]) {
    let (a, b) = if a.len() < b.len() { (b, a) } else { (a, b) };
    for (place, &factor) in b.iter().enumerate() {
        sum[place + a.len()] = add_multiple(&mut sum[place..], a, factor);
    }
}

/// Each product of two different limbs is made once, and doubled.
pub fn squared(a: &[u64], sum: &mut [u64]) {
    for (place, &factor) in a.iter().enumerate() {
        sum[place + a.len()] = add_multiple(&mut sum[2 * place + 1..], &a[place + 1..], factor);
    }
    let mut carry = 0;
    for (pair, &limb) in sum.as_chunks_mut::<2>().0.iter_mut().zip(a) {
        let square = u128::from(limb) * u128::from(limb);
        for (half, diagonal) in pair.iter_mut().zip([square as u64, (square >> 64) as u64]) {
            let total = 2 * u128::from(*half) + u128::from(diagonal) + carry;
            (*half, carry) = (total as u64, total >> 64);
        }
    }
}

/// Divides by the radix to the power of the modulus's length, modulo the modulus, and returns where in `value` the
/// result lies. `inverse` is minus that of the modulus's lowest limb.
pub fn montgomery_reduce<'v>(value: &'v mut [u64], modulus: &[u64], inverse: u64) -> &'v [u64] {
    let (length, mut overflow) = (modulus.len(), 0);
    for place in 0..length {
        let factor = value[place].wrapping_mul(inverse);
        let carry = add_multiple(&mut value[place..], modulus, factor);
        let total = u128::from(value[place + length]) + u128::from(carry) + overflow;
        (value[place + length], overflow) = (total as u64, total >> 64);
    }
    let result = &mut value[length..];
    while overflow != 0 || result.iter().rev().ge(modulus.iter().rev()) {
        let borrow = result.iter_mut().zip(modulus).fold(false, |mut borrow, (limb, &other)| {
            (*limb, borrow) = limb.borrowing_sub(other, borrow);
            borrow
        });
        overflow -= u128::from(borrow);
    }
    result
}

/// Divides two limbs by one with its top bit set, by multiplying (Möller and Granlund, 2011).
#[derive(Clone, Copy)]
struct Divisor {
    value: u64,
    reciprocal: u64,
}

impl Divisor {
    #[inline]
    const fn new(value: u64) -> Divisor {
        Divisor { value, reciprocal: ((((!value as u128) << 64) | u64::MAX as u128) / value as u128) as u64 }
    }

    /// The quotient and the remainder. The high limb is less than the divisor.
    #[inline(always)]
    fn divide(self, high: u64, low: u64) -> (u64, u64) {
        let estimate = u128::from(self.reciprocal) * u128::from(high) + (u128::from(high) << 64 | u128::from(low));
        let quotient = ((estimate >> 64) as u64).wrapping_add(1);
        let rest = low.wrapping_sub(quotient.wrapping_mul(self.value));
        let lowered = (quotient.wrapping_sub(1), rest.wrapping_add(self.value));
        let (quotient, rest) = std::hint::select_unpredictable(rest > estimate as u64, lowered, (quotient, rest));
        if rest >= self.value {
            std::hint::cold_path();
            return (quotient + 1, rest - self.value);
        }
        (quotient, rest)
    }
}

#[inline]
fn shift_left(limbs: &mut [u64], bits: u32) {
    let mut carry = 0;
    for limb in limbs {
        (*limb, carry) = (*limb << bits | carry, *limb >> 1 >> (63 - bits));
    }
}

#[inline]
fn negate(limbs: &mut [u64]) -> &mut [u64] {
    let mut borrow = false;
    for limb in &mut *limbs {
        (*limb, borrow) = 0u64.borrowing_sub(*limb, borrow);
    }
    limbs
}

/// Long division (Knuth, 4.3.1). The dividend has a leading zero and becomes the remainder. The divisor has none, and is
/// destroyed. The quotient has as many limbs as the dividend has more than the divisor.
pub fn divide(rest: &mut [u64], divisor: &mut [u64], quotient: &mut [u64]) {
    let (length, shift) = (divisor.len(), divisor[divisor.len() - 1].leading_zeros());
    shift_left(rest, shift);
    shift_left(divisor, shift);
    let (top, second) = (Divisor::new(divisor[length - 1]), length.checked_sub(2).map_or(0, |at| divisor[at]));
    // Adding a multiple of this takes one of the divisor away, but for the limb above.
    let negated = negate(divisor);
    for (place, digit) in quotient.iter_mut().enumerate().rev() {
        let window = &mut rest[place..=place + length];
        let (high, middle, low) =
            (window[length], window[length - 1], length.checked_sub(2).map_or(0, |at| window[at]));
        *digit = u64::MAX;
        if high < top.value {
            let (guess, left) = top.divide(high, middle);
            *digit =
                guess - u64::from(u128::from(guess) * u128::from(second) > u128::from(left) << 64 | u128::from(low));
        }
        let carry = add_multiple(window, negated, *digit);
        let mut above = i128::from(high) + i128::from(carry) - i128::from(*digit);
        while above < 0 {
            above += i128::from(add_multiple(window, negate(negated), 1));
            negate(negated);
            *digit -= 1;
        }
        window[length] = 0;
    }
    for index in 0..length {
        rest[index] = rest[index] >> shift | rest[index + 1] << 1 << (63 - shift);
    }
}

/// The most decimal digits that always fit in a limb.
const GROUP_DIGITS: usize = 19;
const GROUP: Divisor = Divisor::new(10u64.pow(GROUP_DIGITS as u32));

/// Fills the text with the last of the number's decimal digits, and destroys the number.
pub fn write_decimal(mut limbs: &mut [u64], text: &mut [u8]) {
    /// Each of these divisions waits for its own remainder, so several run at once, each on the quotient of the last.
    const AT_ONCE: usize = 4;
    for groups in text.rchunks_mut(AT_ONCE * GROUP_DIGITS) {
        let mut rests = [0; AT_ONCE];
        for limb in limbs.iter_mut().rev() {
            rests.iter_mut().for_each(|rest| (*limb, *rest) = GROUP.divide(*rest, *limb));
        }
        for (group, mut rest) in groups.rchunks_mut(GROUP_DIGITS).zip(rests) {
            let (odd, pairs) = group.as_rchunks_mut();
            for pair in pairs.iter_mut().rev() {
                let two = (rest % 100) as u8;
                (*pair, rest) = ([b'0' + two / 10, b'0' + two % 10], rest / 100);
            }
            odd.fill(b'0' + (rest % 10) as u8);
        }
        let length = trimmed(limbs).len();
        limbs = &mut limbs[..length];
    }
}
