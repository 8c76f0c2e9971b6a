//! The functions that the C library does slowly or not accurately enough, for processors with fused products.
//!
//! Each looks up a nearby point in a table of [`Pair`]s and adds a short series. The leading term is kept exact, so the
//! error is little more than that of rounding once.

use super::pairs::Pair;

/// The points on a circle.
const STEPS: usize = 128;
/// The angle between two of them, to three doubles.
const STEP: [f64; 3] =
    [std::f64::consts::PI / 64.0, 1.224_646_799_147_353_2e-16 / 64.0, -2.994_769_809_718_339_7e-33 / 64.0];
/// Adding it rounds to an integer, which then lies in the sum's low bits.
const ROUNDER: f64 = (3u64 << 51) as f64;
/// Below it, an angle is its own sine and tangent.
const TINY_ANGLE: f64 = 1.0 / (1 << 27) as f64;

static SINES: [Pair; STEPS] = {
    let (mut sines, mut step) = ([Pair::of(0.0); STEPS], 1);
    while step <= STEPS / 4 {
        let sine =
            if step == STEPS / 4 { Pair::of(1.0) } else { Pair(STEP[0], STEP[1]).times(Pair::of(step as f64)).sine() };
        (sines[step], sines[STEPS / 2 - step]) = (sine, sine);
        (sines[STEPS / 2 + step], sines[STEPS - step]) = (Pair(-sine.0, -sine.1), Pair(-sine.0, -sine.1));
        step += 1;
    }
    sines
};

/// An angle as a point, and a small rest.
#[derive(Clone, Copy)]
struct Reduced {
    step: usize,
    rest: Pair,
    /// The rest's cosine less 1.
    even: f64,
    /// The rest's sine less its first double.
    odd: f64,
}

impl Reduced {
    /// For an angle below `HUGE_ANGLE`.
    #[inline(always)]
    fn new(angle: f64) -> Reduced {
        let rounded = angle.mul_add(1.0 / STEP[0], ROUNDER);
        let back = ROUNDER - rounded;
        let exact = back.mul_add(STEP[0], angle);
        let correction = back * STEP[1];
        let Pair(rest, error) = Pair::sum(exact, correction);
        let error = error + back.mul_add(STEP[2], back.mul_add(STEP[1], -correction));
        let square = rest * rest;
        let even = square * series(square, [-1.0 / 2.0, 1.0 / 24.0, -1.0 / 720.0, 1.0 / 40320.0]);
        let odd = (rest * square).mul_add(series(square, [-1.0 / 6.0, 1.0 / 120.0, -1.0 / 5040.0]), error);
        Reduced { step: rounded.to_bits() as usize, rest: Pair(rest, error), even, odd }
    }

    /// The sine of the angle that many right angles on. The second double is small, but not below the first's last place.
    #[inline(always)]
    fn sine(self, quarters: usize) -> Pair {
        let step = self.step + quarters * STEPS / 4;
        let (sine, cosine) = (SINES[step % STEPS], SINES[(step + STEPS / 4) % STEPS]);
        let high = cosine.0.mul_add(self.rest.0, sine.0);
        let low = cosine.0.mul_add(self.rest.0, sine.0 - high) + cosine.1.mul_add(self.rest.0, sine.1);
        Pair(high, sine.0.mul_add(self.even, cosine.0.mul_add(self.odd, low)))
    }
}

/// The coefficients start with the constant one.
#[inline(always)]
fn series<const N: usize>(x: f64, coefficients: [f64; N]) -> f64 {
    let mut sum = coefficients[N - 1];
    for index in (0..N - 1).rev() {
        sum = sum.mul_add(x, coefficients[index]);
    }
    sum
}

#[inline(always)]
pub fn sin(angle: f64) -> f64 {
    let Pair(high, low) = Reduced::new(angle).sine(0);
    if angle.abs() < TINY_ANGLE { angle } else { high + low }
}

#[inline(always)]
pub fn cos(angle: f64) -> f64 {
    let Pair(high, low) = Reduced::new(angle).sine(1);
    high + low
}

#[inline(always)]
pub fn tan(angle: f64) -> f64 {
    let reduced = Reduced::new(angle);
    let (sine, cosine) = (reduced.sine(0), reduced.sine(1));
    let inverse = 1.0 / (cosine.0 + cosine.1);
    let guess = (sine.0 + sine.1) * inverse;
    let left = (-guess).mul_add(cosine.0, sine.0) + (-guess).mul_add(cosine.1, sine.1);
    if angle.abs() < TINY_ANGLE { angle } else { left.mul_add(inverse, guess) }
}

const LN_2: Pair = Pair::of(2.0).logarithm();
const PER_LN_10: Pair = Pair::of(1.0).over(LN_2.times(Pair::of(3.0)).plus(Pair::of(1.25).logarithm()));
/// Its first double has room for a product with any exponent.
const LOG10_2: Pair = shortened(LN_2.times(PER_LN_10));

const fn shortened(Pair(high, low): Pair) -> Pair {
    let grid = (3u64 << 10) as f64;
    let short = (high + grid) - grid;
    Pair(short, (high - short) + low)
}

/// The bits of the least number in the table of logarithms, which reaches to twice that.
const LEAST_MANTISSA: u64 = 0.6875f64.to_bits();
const INTERVAL_SHIFT: u32 = 52 - 7;

/// For each interval, a factor that brings it close to 1, and minus that factor's logarithm. The factor is so short that
/// the distance to 1 is exact, and next to 1 it is 1.
static LOGARITHMS: [(f64, Pair); 128] = {
    let (mut table, mut index) = ([(1.0, Pair::of(0.0)); 128], 0);
    while index < 128 {
        let middle = f64::from_bits(LEAST_MANTISSA + ((2 * index as u64 + 1) << (INTERVAL_SHIFT - 1)));
        let grid = if middle < 1.0 { 128.0 } else { 256.0 };
        if (middle - 1.0).abs() > 1.0 / 200.0 {
            let factor = ((grid / middle + ROUNDER) - ROUNDER) / grid;
            table[index] = (factor, shortened(Pair::of(factor).logarithm().times(PER_LN_10).times(Pair::of(-1.0))));
        }
        index += 1;
    }
    table
};

/// For a positive number that is normal.
#[inline(always)]
pub fn log10(x: f64) -> f64 {
    let above = x.to_bits().wrapping_sub(LEAST_MANTISSA);
    let (exponent, (factor, of_factor)) = (above as i64 >> 52, LOGARITHMS[(above >> INTERVAL_SHIFT) as usize % 128]);
    let rest = f64::from_bits(x.to_bits().wrapping_sub((exponent << 52) as u64)).mul_add(factor, -1.0);
    let exact = (exponent as f64).mul_add(LOG10_2.0, of_factor.0);
    let high = rest.mul_add(PER_LN_10.0, exact);
    let low = rest.mul_add(PER_LN_10.0, exact - high)
        + rest.mul_add(PER_LN_10.1, (exponent as f64).mul_add(LOG10_2.1, of_factor.1));
    let square = rest * rest;
    let even = series(square, [-1.0 / 2.0, -1.0 / 4.0, -1.0 / 6.0, -1.0 / 8.0]);
    let tail = rest.mul_add(series(square, [1.0 / 3.0, 1.0 / 5.0, 1.0 / 7.0, 1.0 / 9.0]), even);
    high + (square * PER_LN_10.0).mul_add(tail, low)
}

/// For a number whose exponent is not extreme. It improves a guess at the inverse of the root, which takes no division.
#[inline(always)]
pub fn cbrt(x: f64) -> f64 {
    let size = x.abs();
    // A third of the exponent, taken from a constant that spreads the error evenly.
    let mut inverse = f64::from_bits(0x553e_f0ff_289d_d796 - size.to_bits() / 3);
    let error = (-size * inverse).mul_add(inverse * inverse, 1.0);
    inverse = (inverse * error).mul_add(series(error, [1.0 / 3.0, 2.0 / 9.0, 14.0 / 81.0]), inverse);
    let error = (-size * inverse).mul_add(inverse * inverse, 1.0);
    inverse = (inverse * error).mul_add(series(error, [1.0 / 3.0, 2.0 / 9.0]), inverse);
    let root = size * inverse * inverse;
    let square = root * root;
    let left = (-root).mul_add(root.mul_add(root, -square), (-root).mul_add(square, size));
    left.mul_add(inverse * inverse * (1.0 / 3.0), root).copysign(x)
}
