//! `BigInteger`'s products, quotients, powers, shifts and decimal digits, by way of [limbs].

use super::answer;
use super::arrays::{Array, bounded, offset_in, part, target, whole};
use super::bulk::{Arguments, made};
use super::limbs::{self, Limbs, with_limbs};
use super::x64::{self, Avx512, Vectors};
use rjava_classfile::Kind;
use rjava_runtime::{Handle, Obj, Result, Thread, known};

/// The products of two limbs that may keep a pause waiting.
const MOST_STEPS: usize = 1 << 20;
/// The library splits a longer number, since the work here grows with the square of the length.
const MOST_DIGITS_TO_PRINT: usize = 1500;

#[inline]
fn store(limbs: &[u64], array: Array, count: i32) -> Option<i32> {
    // SAFETY: the array has that many digits, and those that were read have been copied.
    limbs::write_digits(limbs, unsafe { std::slice::from_raw_parts_mut(target(array, 0, count)?, count as usize) });
    Some(0)
}

/// Gives `finish` the product of two numbers, or without `y` the square of one.
#[inline(always)]
fn with_product(x: &[u32], y: Option<&[u32]>, finish: impl FnOnce(&mut [u64]) -> Option<i32>) -> Option<i32> {
    let [x_length, y_length] = [x.len().div_ceil(2), y.unwrap_or(x).len().div_ceil(2)];
    if x_length * y_length > MOST_STEPS {
        return None;
    }
    with_limbs([x_length, y_length, x_length + y_length], |[a, b, product]| {
        limbs::read_digits(x, a);
        if let Some(y) = y {
            limbs::read_digits(y, b);
            limbs::product(a, b, product);
        } else {
            limbs::squared(a, product);
        }
        finish(product)
    })
}

pub extern "C" fn multiply(x: Array, x_count: i32, y: Array, y_count: i32, z: Array) -> i64 {
    answer(|| with_product(part(x, 0, x_count)?, Some(part(y, 0, y_count)?), |it| store(it, z, x_count + y_count)))
}

pub extern "C" fn square(x: Array, count: i32, z: Array, z_count: i32) -> i64 {
    answer(|| with_product(part(x, 0, count).filter(|_| 2 * count == z_count)?, None, |it| store(it, z, z_count)))
}

pub extern "C" fn montgomery_multiply(a: Array, b: Array, modulus: Array, count: i32, inverse: u64, z: Array) -> i64 {
    answer(|| with_product(part(a, 0, count)?, Some(part(b, 0, count)?), |it| reduce(it, modulus, count, inverse, z)))
}

pub extern "C" fn montgomery_square(a: Array, modulus: Array, count: i32, inverse: u64, z: Array) -> i64 {
    answer(|| with_product(part(a, 0, count)?, None, |it| reduce(it, modulus, count, inverse, z)))
}

fn reduce(value: &mut [u64], modulus: Array, count: i32, inverse: u64, z: Array) -> Option<i32> {
    let digits = part::<u32>(modulus, 0, count).filter(|it| count % 2 == 0 && it.iter().any(|&digit| digit != 0))?;
    with_limbs([digits.len() / 2], |[modulus]| {
        limbs::read_digits(digits, modulus);
        store(limbs::montgomery_reduce(value, modulus, inverse), z, count)
    })
}

/// Each new digit takes its bits from two old ones. Shifting in place is left to the bytecode.
pub extern "C" fn shift<const LEFT: bool>(new: Array, old: Array, to: i32, bits: u32, count: i32) -> i64 {
    answer(|| {
        let is_covered = (1..32).contains(&bits) && (LEFT || to <= 1) && new != old;
        let (old, left) = (part::<u32>(old, 0, count.checked_add(1)?)?, if LEFT { bits } else { 32 - (bits & 31) });
        // SAFETY: the array has those digits, and is not the old one.
        let new =
            unsafe { std::slice::from_raw_parts_mut(target(new, to, count).filter(|_| is_covered)?, count as usize) };
        Vectors::detect()?.widely(
            #[inline(always)]
            || {
                for (digit, (high, low)) in new.iter_mut().zip(old.iter().zip(&old[1..])) {
                    *digit = high << left | low >> (32 - left);
                }
            },
        );
        Some(0)
    })
}

/// The digits of a `BigInteger`.
fn magnitude(number: Obj<'_>) -> Option<&[u32]> {
    // A subclass could answer the library's questions in its own way.
    let number = Some(number).filter(|it| it.class().loader.is_boot())?;
    bounded(whole(number.reference(offset_in!(number, "mag")?))?)
}

/// `None` for a negative `BigInteger`.
pub fn natural(number: Obj<'_>) -> Option<Limbs> {
    let digits = magnitude(number)?;
    let mut limbs = vec![0; digits.len().div_ceil(2)];
    limbs::read_digits(digits, &mut limbs);
    (number.read(offset_in!(number, "signum", i32)?) >= 0).then_some(limbs)
}

/// An array of the digits, after which come zeros up to the least length, and how many there are.
fn new_digits(t: &mut Thread, limbs: &[u64], least: usize) -> Result<(Handle, usize)> {
    let count = limbs::bit_length(limbs).div_ceil(32);
    let raw = t.new_raw_array(known().primitive_array(Kind::Int), count.max(least) as i32)?;
    // SAFETY: the array is new, and has that many digits.
    let array = unsafe {
        let array = Obj::from_raw(raw);
        limbs::write_digits(limbs, std::slice::from_raw_parts_mut(array.data().cast(), count));
        array
    };
    Ok((t.handle(array), count))
}

pub fn odd_mod_pow(t: &mut Thread) -> Option<i64> {
    let mut a = Arguments::of(t);
    let (cpu, numbers) = (Avx512::detect()?, [a.object()?, a.object()?, a.object()?]);
    let [base, exponent, modulus] = numbers.map(|it| natural(it.get(t)));
    let (base, exponent, modulus) = (base?, exponent?, modulus?);
    let [base_bits, exponent_bits, bits] = [&base, &exponent, &modulus].map(|it| limbs::bit_length(it));
    if bits > x64::mod_pow::LONGEST_MODULUS_BITS || !(1..=bits).contains(&base_bits) || exponent_bits < 2 {
        return None;
    }
    let (class, this) = (numbers[0].class(t), numbers[0].get(t));
    let (sign_at, digits_at) = (offset_in!(this, "signum", i32)?, offset_in!(this, "mag")?);
    let power = t.blocking(|| x64::mod_pow::mod_pow(cpu, &base, &exponent, &modulus));
    let result = new_digits(t, &power, 0).and_then(|(digits, count)| {
        let number = t.new_instance(class)?;
        number.write(t, sign_at, (count > 0).into());
        number.set_field(t, digits_at, digits);
        Ok(Some(number))
    });
    made(t, result)
}

/// The fields of a `MutableBigInteger`.
#[derive(Clone, Copy)]
struct Mutable {
    value: rjava_runtime::FieldOffset,
    offset: rjava_runtime::FieldOffset<i32>,
    length: rjava_runtime::FieldOffset<i32>,
}

impl Mutable {
    fn of(number: Obj<'_>) -> Option<Mutable> {
        let (offset, length) = (offset_in!(number, "offset", i32)?, offset_in!(number, "intLen", i32)?);
        Some(Mutable { value: offset_in!(number, "value")?, offset, length })
    }

    fn digits(self, number: Obj<'_>) -> Option<&[u32]> {
        part(number.reference(self.value), number.read(self.offset), number.read(self.length))
    }

    /// The library counts on an array that has a digit even for zero.
    fn set(self, t: &mut Thread, number: Handle, limbs: &[u64]) -> Result<()> {
        let count = limbs::bit_length(limbs).div_ceil(32);
        let digits = number.get(t).reference(self.value);
        if digits.is_some_and(|it| it.length() >= count.max(1)) {
            store(limbs, digits, count as i32);
        } else {
            let (digits, _) = new_digits(t, limbs, 1)?;
            number.set_field(t, self.value, digits);
        }
        number.write(t, self.offset, 0);
        number.write(t, self.length, count as i32);
        Ok(())
    }
}

/// Sets the quotient, and answers the remainder if that is wanted.
pub fn divide(t: &mut Thread) -> Option<i64> {
    let mut a = Arguments::of(t);
    let (dividend, divisor, quotient, wants_remainder) = (a.object()?, a.object()?, a.object()?, a.boolean());
    let class = dividend.class(t).ancestry().find(|it| it.name == "java/math/MutableBigInteger")?;
    let fields = Mutable::of(dividend.get(t))?;
    let (above, below) = (fields.digits(dividend.get(t))?, fields.digits(divisor.get(t))?);
    let (length, divisor_length) = (above.len().div_ceil(2) + 1, below.len().div_ceil(2));
    if below.first() == Some(&0) || !(1..length).contains(&divisor_length) {
        return None;
    }
    with_limbs([length, divisor_length, length - divisor_length], |[rest, by, whole]| {
        limbs::read_digits(fields.digits(dividend.get(t))?, rest);
        limbs::read_digits(fields.digits(divisor.get(t))?, by);
        t.blocking_if(length * divisor_length > MOST_STEPS / 16, || limbs::divide(rest, by, whole));
        let result = fields.set(t, quotient, whole).and_then(|()| {
            let remainder = wants_remainder.then(|| t.new_instance(class)).transpose()?;
            remainder.map(|it| fields.set(t, it, rest).map(|()| it)).transpose()
        });
        made(t, result)
    })
}

pub fn to_decimal(t: &mut Thread) -> Option<i64> {
    let mut a = Arguments::of(t);
    let (number, radix) = (a.object()?.get(t), a.int());
    let digits = magnitude(number).filter(|it| radix == 10 && (1..=MOST_DIGITS_TO_PRINT).contains(&it.len()))?;
    let is_negative = number.read(offset_in!(number, "signum", i32)?) < 0;
    // A bit is less than 0.302 digits, and the sign needs a place.
    let mut text: smallvec::SmallVec<[u8; 128]> = smallvec::smallvec![0; 32 * digits.len() * 302 / 1000 + 2];
    with_limbs([digits.len().div_ceil(2)], |[number]| {
        limbs::read_digits(digits, number);
        limbs::write_decimal(number, &mut text);
    });
    let mut start = text.iter().position(|&digit| digit != b'0')?;
    if is_negative {
        start -= 1;
        text[start] = b'-';
    }
    let result = t.new_string_mutf8(&text[start..]).map(Some);
    made(t, result)
}
