//! What each operation must give, computed one lane at a time.

use crate::ir::{Binary, Lanes, Relation, Sign, Unary, VectorOp};
use rjava_classfile::Kind;

pub const INPUTS: usize = 4;

pub type Bytes = [u8; 64];

/// The bits of a lane, extended with their sign.
pub fn lane(vector: &[u8], l: Lanes, index: usize) -> i64 {
    let (size, mut bytes) = (l.kind.bytes(), [0; 8]);
    bytes[..size].copy_from_slice(&vector[index * size..][..size]);
    wrap(l, i64::from_le_bytes(bytes))
}

pub fn set_lane(vector: &mut [u8], l: Lanes, index: usize, bits: i64) {
    let size = l.kind.bytes();
    vector[index * size..][..size].copy_from_slice(&bits.to_le_bytes()[..size]);
}

fn wrap(l: Lanes, bits: i64) -> i64 {
    bits << (64 - l.bits()) >> (64 - l.bits())
}

fn unsigned(l: Lanes, bits: i64) -> u64 {
    bits as u64 & u64::MAX >> (64 - l.bits())
}

pub fn real(l: Lanes, bits: i64) -> f64 {
    if l.kind == Kind::Float { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits as u64) }
}

/// Rounding a double to a float does no harm to the result of a basic operation on floats.
pub fn bits_of(l: Lanes, value: f64) -> i64 {
    if l.kind == Kind::Float { ((value as f32).to_bits() as i32).into() } else { value.to_bits() as i64 }
}

/// The lanes of the result, or one scalar. A scalar input is the start of its bytes.
pub fn expected(op: VectorOp, l: Lanes, inputs: &[Bytes; INPUTS]) -> Vec<i64> {
    let count = usize::from(l.count);
    let at = |input: usize, index: usize| lane(&inputs[input], l, index);
    let chosen = |input: usize| (0..count).filter(move |&index| at(input, index) != 0);
    let of_lane = |i: usize| match op {
        VectorOp::Zero => 0,
        VectorOp::LaneNumbers => convert(l.of(Kind::Int), l, i as i64),
        VectorOp::Broadcast => at(0, 0),
        VectorOp::Unary(op) => unary(op, l, at(0, i)),
        VectorOp::ReverseBits => at(0, i).reverse_bits() >> (64 - l.bits()),
        VectorOp::Round => {
            let from = l.of(if l.kind == Kind::Int { Kind::Float } else { Kind::Double });
            let value = real(from, at(0, i));
            let nearest = if value - value.trunc() == -0.5 { value.trunc() } else { value.round() };
            convert(from, l, bits_of(from, nearest))
        }
        VectorOp::Binary(op) => binary(op, l, at(0, i), at(1, i)),
        VectorOp::Unsigned(op) => {
            let is_below = holds(Relation::Below, l, at(0, i), at(1, i));
            at(usize::from(is_below != (op == Binary::Min)), i)
        }
        VectorOp::Saturating(op, sign) => saturating(op, sign, l, at(0, i), at(1, i)),
        VectorOp::ShiftBy(op, distance) => binary(op, l, at(0, i), distance.into()),
        VectorOp::ShiftAll(op) => binary(op, l, at(0, i), at(1, 0)),
        VectorOp::MultiplyAdd | VectorOp::MultiplyAddConstant => {
            let [a, b, c] = [0, 1, 2].map(|input| real(l, at(input, i)));
            bits_of(
                l,
                if l.kind == Kind::Float { (a as f32).mul_add(b as f32, c as f32).into() } else { a.mul_add(b, c) },
            )
        }
        VectorOp::MultiplyAddPairs => {
            let product =
                |index| lane(&inputs[0], l.of(Kind::Short), index) * lane(&inputs[1], l.of(Kind::Short), index);
            product(2 * i) + product(2 * i + 1)
        }
        VectorOp::Compare(relation) | VectorOp::CompareBits(relation) => {
            -i64::from(holds(relation, l, at(0, i), at(1, i)))
        }
        VectorOp::Choose(relation) => at(if holds(relation, l, at(0, i), at(1, i)) { 2 } else { 3 }, i),
        VectorOp::Blend => at(if at(0, i) != 0 { 1 } else { 2 }, i),
        VectorOp::Convert(from) => convert(l.of(from), l, lane(&inputs[0], l.of(from), i)),
        VectorOp::ZeroExtend(from) => unsigned(l.of(from), lane(&inputs[0], l.of(from), i)) as i64,
        VectorOp::Part(number) => at(0, usize::from(number) * count + i),
        VectorOp::Join => at(i / (count / 2), i % (count / 2)),
        VectorOp::Pad(bytes) if i * l.kind.bytes() >= bytes.into() => 0,
        VectorOp::Pad(_) | VectorOp::Extract(_) | VectorOp::Reduce(_) | VectorOp::MaskBits => at(0, i),
        VectorOp::MaskFromBits => -(lane(&inputs[0], l.of(Kind::Long), 0) >> i & 1),
        VectorOp::Permute => at(0, at(1, i) as usize),
        VectorOp::Compress => chosen(1).nth(i).map_or(0, |index| at(0, index)),
        VectorOp::Expand => chosen(1).position(|index| index == i).map_or(0, |index| at(0, index)),
    };
    let mut lanes: Vec<i64> = (0..count).map(|index| wrap(l, of_lane(index))).collect();
    match op {
        VectorOp::Extract(index) => vec![lanes[usize::from(index)]],
        VectorOp::MaskBits | VectorOp::CompareBits(_) => vec![lanes.iter().rfold(0, |bits, lane| bits << 1 | lane & 1)],
        VectorOp::Reduce(op) => {
            while lanes.len() > 1 {
                let (low, high) = lanes.split_at(lanes.len() / 2);
                lanes = low.iter().zip(high).map(|(&a, &b)| wrap(l, binary(op, l, a, b))).collect();
            }
            lanes
        }
        _ => lanes,
    }
}

fn unary(op: Unary, l: Lanes, a: i64) -> i64 {
    let spare = u32::from(64 - l.bits());
    match (op, l.is_floating()) {
        (Unary::Negate, true) => bits_of(l, -real(l, a)),
        (Unary::Abs, true) => bits_of(l, real(l, a).abs()),
        (Unary::Sqrt, true) => bits_of(l, real(l, a).sqrt()),
        (Unary::Floor, true) => bits_of(l, real(l, a).floor()),
        (Unary::Ceil, true) => bits_of(l, real(l, a).ceil()),
        (Unary::Rint, true) => bits_of(l, real(l, a).round_ties_even()),
        (Unary::Negate, false) => a.wrapping_neg(),
        (Unary::Abs, false) => a.wrapping_abs(),
        (Unary::BitCount, false) => unsigned(l, a).count_ones().into(),
        (Unary::LeadingZeros, false) => (unsigned(l, a).leading_zeros() - spare).into(),
        (Unary::TrailingZeros, false) => a.trailing_zeros().min(l.bits().into()).into(),
        (Unary::SwapBytes, false) => a.swap_bytes() >> spare,
        _ => panic!("{op:?} is offered for {l:?}"),
    }
}

fn binary(op: Binary, l: Lanes, a: i64, b: i64) -> i64 {
    let (x, y) = (real(l, a), real(l, b));
    match (op, l.is_floating()) {
        (Binary::And, _) => a & b,
        (Binary::Or, _) => a | b,
        (Binary::Xor, _) => a ^ b,
        (Binary::Add, true) => bits_of(l, x + y),
        (Binary::Sub, true) => bits_of(l, x - y),
        (Binary::Mul, true) => bits_of(l, x * y),
        (Binary::Div, true) => bits_of(l, x / y),
        (Binary::Min | Binary::Max, true) if x.is_nan() || y.is_nan() => bits_of(l, f64::NAN),
        (Binary::Min, true) => bits_of(l, std::cmp::min_by(x, y, f64::total_cmp)),
        (Binary::Max, true) => bits_of(l, std::cmp::max_by(x, y, f64::total_cmp)),
        (Binary::Add, false) => a.wrapping_add(b),
        (Binary::Sub, false) => a.wrapping_sub(b),
        (Binary::Mul, false) => a.wrapping_mul(b),
        (Binary::MulHigh, false) => ((i128::from(a) * i128::from(b)) >> l.bits()) as i64,
        (Binary::Div, false) => a.wrapping_div(b),
        (Binary::Rem, false) => a.wrapping_rem(b),
        (Binary::Min, false) => a.min(b),
        (Binary::Max, false) => a.max(b),
        (Binary::Shl, false) => a << b,
        (Binary::Shr, false) => a >> b,
        (Binary::Ushr, false) => (unsigned(l, a) >> b) as i64,
        (Binary::RotateLeft, false) => {
            let shifted = u128::from(unsigned(l, a)) << b.rem_euclid(l.bits().into());
            (shifted | shifted >> l.bits()) as i64
        }
        _ => panic!("{op:?} is offered for {l:?}"),
    }
}

fn saturating(op: Binary, sign: Sign, l: Lanes, a: i64, b: i64) -> i64 {
    let [a, b] = [a, b].map(|it| if sign == Sign::Signed { i128::from(it) } else { unsigned(l, it).into() });
    let least = if sign == Sign::Signed { -1 << (l.bits() - 1) } else { 0 };
    (if op == Binary::Add { a + b } else { a - b }).clamp(least, least + (1 << l.bits()) - 1) as i64
}

fn holds(relation: Relation, l: Lanes, a: i64, b: i64) -> bool {
    let order = if l.is_floating() { real(l, a).partial_cmp(&real(l, b)) } else { Some(a.cmp(&b)) };
    match relation {
        Relation::Equal => order.is_some_and(|it| it.is_eq()),
        Relation::NotEqual => order.is_none_or(|it| it.is_ne()),
        Relation::Less => order.is_some_and(|it| it.is_lt()),
        Relation::LessOrEqual => order.is_some_and(|it| it.is_le()),
        Relation::Below => (a as u64) < b as u64,
        Relation::BelowOrEqual => a as u64 <= b as u64,
    }
}

fn convert(from: Lanes, to: Lanes, a: i64) -> i64 {
    match (from.is_floating(), to.kind) {
        (true, Kind::Float | Kind::Double) => bits_of(to, real(from, a)),
        (true, Kind::Long) => real(from, a) as i64,
        (true, _) => (real(from, a) as i32).into(),
        (false, Kind::Float) => bits_of(to, (a as f32).into()),
        (false, Kind::Double) => bits_of(to, a as f64),
        (false, _) => a,
    }
}
