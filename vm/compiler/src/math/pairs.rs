//! Numbers of twice a double's precision, from which the tables of [`fused`](super::fused) are worked out as the VM is built.

/// A double, and what is left when the number is rounded to that.
#[derive(Clone, Copy)]
pub struct Pair(pub f64, pub f64);

impl Pair {
    pub const fn of(value: f64) -> Pair {
        Pair(value, 0.0)
    }

    /// Exact if the first has the greater exponent.
    #[inline(always)]
    pub const fn sum(large: f64, small: f64) -> Pair {
        Pair(large + small, small - ((large + small) - large))
    }

    pub const fn plus(self, other: Pair) -> Pair {
        let high = if self.0.abs() >= other.0.abs() { Pair::sum(self.0, other.0) } else { Pair::sum(other.0, self.0) };
        Pair::sum(high.0, high.1 + self.1 + other.1)
    }

    pub const fn times(self, other: Pair) -> Pair {
        let high = self.0 * other.0;
        Pair::sum(high, self.0.mul_add(other.0, -high) + self.0 * other.1 + self.1 * other.0)
    }

    pub const fn over(self, divisor: Pair) -> Pair {
        let high = self.0 / divisor.0;
        Pair::sum(high, self.plus(divisor.times(Pair::of(-high))).0 / divisor.0)
    }

    /// For an angle of at most a right one.
    pub const fn sine(self) -> Pair {
        let (mut sum, mut term, mut power) = (self, self, 3.0);
        while power < 36.0 {
            term = term.times(self).times(self).over(Pair::of(-power * (power - 1.0)));
            (sum, power) = (sum.plus(term), power + 2.0);
        }
        sum
    }

    /// The natural logarithm of a number between a half and two.
    pub const fn logarithm(self) -> Pair {
        let ratio = self.plus(Pair::of(-1.0)).over(self.plus(Pair::of(1.0)));
        let (mut sum, mut term, mut power) = (ratio, ratio, 3.0);
        while power < 64.0 {
            term = term.times(ratio).times(ratio);
            (sum, power) = (sum.plus(term.over(Pair::of(power))), power + 2.0);
        }
        sum.times(Pair::of(2.0))
    }
}
