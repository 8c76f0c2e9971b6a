//! Constant folding and algebra.

use super::{Editor, Host};
use crate::ir::*;
use rjava_classfile::Kind;
use rjava_classfile::bytecode::Comparison;

impl<H: Host> Editor<'_, H> {
    pub fn binary(&mut self, op: Binary, a: Id, b: Id) -> Id {
        let ty = self.graph[a].ty;
        let rank = |id: Id| (self.graph[id].op.is_floating(), id);
        let (a, b) = if op.commutes() && !ty.is_floating() && rank(a) > rank(b) { (b, a) } else { (a, b) };
        let simpler = match (self.graph.value_of(a), self.graph.value_of(b)) {
            (Some(x), Some(y)) => evaluate_binary(op, ty, x, y).map(|value| self.graph.constant(ty, value)),
            (_, Some(y)) if ty.is_floating() => self.divide_by_power(op, ty, a, y),
            _ if ty.is_floating() => None,
            (_, Some(y)) => self.with_constant(op, ty, a, y),
            (x, None) => self.with_variable(op, ty, a, x, b),
        };
        simpler.unwrap_or_else(|| self.compute(Op::Binary(op), ty, &[a, b]))
    }

    /// [`Editor::binary`] with a constant on the right.
    pub fn binary_with(&mut self, op: Binary, a: Id, constant: i64) -> Id {
        let b = self.graph.constant(if op.is_shift() { Ty::Int } else { self.graph[a].ty }, constant);
        self.binary(op, a, b)
    }

    /// The operands of `id`, if it applies `op` to a value and a constant.
    pub(super) fn operands_of(&self, op: Binary, id: Id) -> Option<(Id, i64)> {
        let node = &self.graph[id];
        if node.op == Op::Binary(op) { Some((node.inputs[0], self.graph.value_of(node.inputs[1])?)) } else { None }
    }

    fn with_constant(&mut self, op: Binary, ty: Ty, a: Id, y: i64) -> Option<Id> {
        use Binary::*;
        let known = self.stamp(a);
        let is_power = y > 0 && y.count_ones() == 1;
        let distances = i64::from(ty.bits() - 1);
        Some(match (op, y) {
            _ if op.is_shift() && y & distances != y => self.binary_with(op, a, y & distances),
            (Add | Sub | Or | Xor | Shl | Shr | Ushr | RotateLeft, 0) | (Mul | Div, 1) | (And, -1) => a,
            (Mul | And, 0) | (Rem, 1 | -1) => self.graph.constant(ty, 0),
            (Mul | Div, -1) => self.unary(Unary::Negate, ty, a),
            (Sub, _) => self.binary_with(Add, a, y.wrapping_neg()),
            (Mul, _) if is_power => self.binary_with(Shl, a, y.ilog2().into()),
            (Div, _) if is_power && known.low >= 0 => self.binary_with(Shr, a, y.ilog2().into()),
            (Rem, _) if is_power && known.low >= 0 => self.binary_with(And, a, y - 1),
            (UnsignedDiv, _) if is_power => self.binary_with(Ushr, a, y.ilog2().into()),
            (UnsignedRem, _) if is_power => self.binary_with(And, a, y - 1),
            (UnsignedDiv | UnsignedRem, 1..) => self.divide_without_sign(op, ty, a, y),
            (And, 1..) if y & y.wrapping_add(1) == 0 && known.lies_in(Stamp::range(0, y)) => a,
            (Min, _) if known.high <= y => a,
            (Max, _) if known.low >= y => a,
            (Add | Mul | And | Or | Xor, _) => {
                let (inner, x) = self.operands_of(op, a)?;
                self.binary_with(op, inner, evaluate_binary(op, ty, x, y)?)
            }
            (Shr | Ushr, _) => {
                // Undoes the scaling of an index or a length.
                let (inner, _) = self.operands_of(Shl, a).filter(|&(_, distance)| distance == y)?;
                self.stamp(inner).lies_in(Stamp::range(0, Stamp::of(ty).high >> y)).then_some(inner)?
            }
            _ => return None,
        })
    }

    fn with_variable(&mut self, op: Binary, ty: Ty, a: Id, x: Option<i64>, b: Id) -> Option<Id> {
        use Binary::*;
        Some(match op {
            Sub | Xor if a == b => self.graph.constant(ty, 0),
            And | Or | Min | Max if a == b => a,
            Sub if x == Some(0) => self.unary(Unary::Negate, ty, b),
            Sub => match (self.graph[a].op, &self.graph[a].inputs[..]) {
                (Op::Binary(Add), &[left, right]) if left == b || right == b => [left, right][usize::from(left == b)],
                _ => return None,
            },
            Min | Max if self.stamp(a).high <= self.stamp(b).low => [a, b][usize::from(op == Max)],
            Min | Max if self.stamp(b).high <= self.stamp(a).low => [b, a][usize::from(op == Max)],
            Or => {
                let shifts = |left, right| self.operands_of(Shl, left).zip(self.operands_of(Ushr, right));
                let ((value, up), (same, down)) = shifts(a, b).or_else(|| shifts(b, a))?;
                (value == same && up + down == ty.bits().into()).then(|| self.binary_with(RotateLeft, value, up))?
            }
            Shl | Shr | Ushr | RotateLeft => {
                let distances = i64::from(ty.bits() - 1);
                let (distance, _) = self.operands_of(And, b).filter(|(_, mask)| mask & distances == distances)?;
                self.binary(op, a, distance)
            }
            _ => return None,
        })
    }

    /// By a signed division, which becomes a product. Half of the dividend gives a quotient that is at most one short.
    fn divide_without_sign(&mut self, op: Binary, ty: Ty, dividend: Id, divisor: i64) -> Id {
        use Binary::*;
        let half = self.binary_with(Ushr, dividend, 1);
        let estimate = self.binary_with(Div, half, divisor);
        let estimate = self.binary_with(Shl, estimate, 1);
        let product = self.binary_with(Mul, estimate, divisor);
        let rest = self.binary(Sub, dividend, product);
        let is_right = super::Check(Test::Below.holds(), rest, self.graph.constant(ty, divisor));
        let (value, correction) = if op == UnsignedDiv { (estimate, 1) } else { (rest, -divisor) };
        let corrected = self.binary_with(Add, value, correction);
        self.select(is_right, value, corrected)
    }

    /// The reciprocal of a power of two is exact.
    fn divide_by_power(&mut self, op: Binary, ty: Ty, a: Id, bits: i64) -> Option<Id> {
        let divisor = to_double(ty, bits);
        let is_power = divisor.to_bits() << 12 == 0 && (1e-30..1e30).contains(&divisor.abs());
        (op == Binary::Div && is_power).then(|| self.binary_with(Binary::Mul, a, from_double(ty, 1.0 / divisor)))
    }

    pub fn unary(&mut self, op: Unary, ty: Ty, a: Id) -> Id {
        let input = &self.graph[a];
        let (from, inner) = (input.ty, input.inputs.first().copied());
        if let Some(value) = self.graph.value_of(a).and_then(|x| evaluate_unary(op, from, ty, x)) {
            return self.graph.constant(ty, value);
        }
        let undoes = input.op == Op::Unary(op) && inner.is_some_and(|inner| self.graph[inner].ty == ty);
        match (op, inner) {
            (Unary::Negate | Unary::SwapBytes, Some(inner)) if undoes => inner,
            (Unary::Convert, Some(inner)) if undoes && (from, ty) == (Ty::Long, Ty::Int) => inner,
            (Unary::Narrow(kind), _) if self.stamp(a).lies_in(Stamp::of_kind(kind)) => a,
            (Unary::Abs, _) if !ty.is_floating() && self.stamp(a).low >= 0 => a,
            _ => self.compute(Op::Unary(op), ty, &[a]),
        }
    }

    pub fn convert(&mut self, ty: Ty, a: Id) -> Id {
        self.unary(Unary::Convert, ty, a)
    }

    /// What is left of a value that is stored or returned as `kind`.
    pub fn narrow(&mut self, kind: Kind, a: Id) -> Id {
        match kind {
            Kind::Boolean => self.binary_with(Binary::And, a, 1),
            Kind::Byte | Kind::Char | Kind::Short => self.unary(Unary::Narrow(kind), Ty::Int, a),
            _ => a,
        }
    }

    pub fn order(&mut self, comparison: Comparison, a: Id, b: Id) -> Id {
        match (comparison, self.graph.value_of(a), self.graph.value_of(b)) {
            (Comparison::Long, Some(x), Some(y)) => self.int(x.cmp(&y) as i32),
            _ => self.number(Op::Order(comparison), Ty::Int, &[a, b], Stamp::range(-1, 1)),
        }
    }
}

pub(super) fn to_double(ty: Ty, bits: i64) -> f64 {
    if ty == Ty::Float { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits as u64) }
}

fn from_double(ty: Ty, value: f64) -> i64 {
    if ty == Ty::Float { (value as f32).to_bits().into() } else { value.to_bits() as i64 }
}

/// The caller truncates the result to an int's width.
fn evaluate_binary(op: Binary, ty: Ty, x: i64, y: i64) -> Option<i64> {
    use Binary::*;
    if ty.is_floating() {
        // A double is so much wider than a float that rounding twice changes nothing.
        let (x, y) = (to_double(ty, x), to_double(ty, y));
        let value = [(Add, x + y), (Sub, x - y), (Mul, x * y), (Div, x / y)].iter().find(|(it, _)| *it == op)?.1;
        return (!value.is_nan()).then(|| from_double(ty, value));
    }
    let distance = y as u32 & (ty.bits() - 1);
    let [unsigned_x, unsigned_y] = [x, y].map(|it| it as u64 & u64::MAX >> (64 - ty.bits()));
    Some(match op {
        Add => x.wrapping_add(y),
        Sub => x.wrapping_sub(y),
        Mul => x.wrapping_mul(y),
        MulHigh => ((i128::from(x) * i128::from(y)) >> ty.bits()) as i64,
        UnsignedMulHigh => ((u128::from(unsigned_x) * u128::from(unsigned_y)) >> ty.bits()) as i64,
        Compress | Expand => return None,
        _ if op.divides() && y == 0 => return None,
        UnsignedDiv => (unsigned_x / unsigned_y) as i64,
        UnsignedRem => (unsigned_x % unsigned_y) as i64,
        Div => x.wrapping_div(y),
        Rem => x.wrapping_rem(y),
        And => x & y,
        Or => x | y,
        Xor => x ^ y,
        Shl => x << distance,
        Shr => x >> distance,
        Ushr if ty == Ty::Int => (x as u32 >> distance).into(),
        Ushr => (x as u64 >> distance) as i64,
        RotateLeft if ty == Ty::Int => (x as i32).rotate_left(distance).into(),
        RotateLeft => x.rotate_left(distance),
        Min => x.min(y),
        Max => x.max(y),
    })
}

fn evaluate_unary(op: Unary, from: Ty, to: Ty, x: i64) -> Option<i64> {
    use Unary::*;
    if from.is_floating() {
        let value = Some(to_double(from, x)).filter(|value| !value.is_nan())?;
        return Some(match (op, to) {
            (Reinterpret, _) => x,
            (Convert, Ty::Int) => (value as i32).into(),
            (Convert, Ty::Long) => value as i64,
            (Convert, _) => from_double(to, value),
            (Negate, _) => from_double(to, -value),
            (Abs, _) => from_double(to, value.abs()),
            _ => return None,
        });
    }
    let unused = 64 - from.bits();
    let unsigned = (x as u64) << unused >> unused;
    Some(match (op, to) {
        (Convert, Ty::Float) => (x as f32).to_bits().into(),
        (Convert, Ty::Double) => (x as f64).to_bits() as i64,
        (Convert | Reinterpret, _) => x,
        (Negate, _) => x.wrapping_neg(),
        (Abs, _) => x.wrapping_abs(),
        (Narrow(Kind::Byte), _) => (x as i8).into(),
        (Narrow(Kind::Char), _) => (x as u16).into(),
        (Narrow(Kind::Short), _) => (x as i16).into(),
        (LeadingZeros, _) => (unsigned.leading_zeros() - unused).into(),
        (TrailingZeros, _) => x.trailing_zeros().min(from.bits()).into(),
        (BitCount, _) => unsigned.count_ones().into(),
        (SwapBytes, _) => x.swap_bytes() >> unused,
        _ => return None,
    })
}
