//! Making vectors, arithmetic on their lanes, and reductions.

use super::arguments::Arguments;
use super::functions::Function;
use super::{Attempt, Expansion, Refusal::*};
use crate::builder::Parser;
use crate::ir::*;

/// The operation, and how many vectors it takes.
fn operation(name: &[u8]) -> Attempt<(VectorOp, usize)> {
    use VectorOp as V;
    Ok(match name {
        b"ABS" => (V::Unary(Unary::Abs), 1),
        b"NEG" => (V::Unary(Unary::Negate), 1),
        b"SQRT" => (V::Unary(Unary::Sqrt), 1),
        b"BIT_COUNT" => (V::Unary(Unary::BitCount), 1),
        b"LZ_COUNT" => (V::Unary(Unary::LeadingZeros), 1),
        b"TZ_COUNT" => (V::Unary(Unary::TrailingZeros), 1),
        b"REVERSE_BYTES" => (V::Unary(Unary::SwapBytes), 1),
        b"REVERSE" => (V::ReverseBits, 1),
        b"UMIN" => (V::Unsigned(Binary::Min), 2),
        b"UMAX" => (V::Unsigned(Binary::Max), 2),
        b"SADD" => (V::Saturating(Binary::Add, Sign::Signed), 2),
        b"SSUB" => (V::Saturating(Binary::Sub, Sign::Signed), 2),
        b"SUADD" => (V::Saturating(Binary::Add, Sign::Unsigned), 2),
        b"SUSUB" => (V::Saturating(Binary::Sub, Sign::Unsigned), 2),
        b"FMA" => (V::MultiplyAdd, 3),
        _ => (V::Binary(binary(name)?), 2),
    })
}

/// A rotation to the right is one to the left by the negated distance.
fn binary(name: &[u8]) -> Attempt<Binary> {
    Ok(match name {
        b"ADD" => Binary::Add,
        b"SUB" => Binary::Sub,
        b"MUL" => Binary::Mul,
        b"DIV" => Binary::Div,
        b"MIN" => Binary::Min,
        b"MAX" => Binary::Max,
        b"AND" => Binary::And,
        b"OR" => Binary::Or,
        b"XOR" => Binary::Xor,
        b"LSHIFT" => Binary::Shl,
        b"RSHIFT" => Binary::Shr,
        b"URSHIFT" => Binary::Ushr,
        b"LROTATE" | b"RROTATE" => Binary::RotateLeft,
        _ => return Err(VectorUnknown),
    })
}

/// The bits of the value that leaves a reduction as it is.
fn identity(op: Binary, lanes: Lanes) -> i64 {
    let greatest = i64::MAX >> (64 - lanes.bits());
    match (op, lanes.is_floating()) {
        (Binary::Mul, true) => lanes.bits_of(1.0),
        (Binary::Min, true) => lanes.bits_of(f64::INFINITY),
        (Binary::Max, true) => lanes.bits_of(f64::NEG_INFINITY),
        (Binary::Mul, false) => 1,
        (Binary::Min, false) => greatest,
        (Binary::Max, false) => !greatest,
        (Binary::And, _) => -1,
        _ => 0,
    }
}

impl Parser<'_, '_, '_> {
    pub(super) fn fill_vector(&mut self, it: &Arguments) -> Attempt {
        let (([_, bits], mode), wrapper) = (it.split()?, it.subject());
        let has_a_bit_for_each_lane = mode.first().map(|&mode| self.constant_of(mode)).transpose()? == Some(1);
        let vector = if has_a_bit_for_each_lane {
            self.vector(VectorOp::MaskFromBits, wrapper.lanes, &[bits])?
        } else {
            self.broadcast_bits(wrapper.lanes, bits)?
        };
        Ok(self.wrap(wrapper, vector))
    }

    /// The library passes the value of any lane as the bits of a long.
    pub(super) fn broadcast_bits(&mut self, lanes: Lanes, bits: Id) -> Attempt {
        let bits = if lanes.bits() == 64 { bits } else { self.b.e.convert(Ty::Int, bits) };
        match &self.b.e.graph[bits] {
            Node { op: Op::Unary(Unary::Reinterpret), inputs, .. } if lanes.is_floating() => {
                self.vector(VectorOp::Broadcast, lanes, &[inputs[0]])
            }
            _ => self.vector(VectorOp::Broadcast, lanes.integral(), &[bits]),
        }
    }

    /// The reverse, for a scalar of the lanes' type.
    pub(super) fn bits_of_lane(&mut self, lanes: Lanes, mut value: Id) -> Id {
        if lanes.is_floating() {
            value = self.b.e.unary(Unary::Reinterpret, Ty::of(lanes.integral().kind), value);
        }
        if lanes.bits() == 64 { value } else { self.b.e.convert(Ty::Long, value) }
    }

    pub(super) fn add_lane_numbers(&mut self, it: &Arguments) -> Attempt {
        let (([_, object, step], _), wrapper @ Wrapper { lanes, .. }) = (it.split()?, it.subject());
        let mut numbers = self.vector(VectorOp::LaneNumbers, lanes, &[])?;
        if self.constant_of(step) != Ok(1) {
            let steps = self.broadcast_number(lanes, step)?;
            numbers = self.combine(Binary::Mul, lanes, numbers, steps)?;
        }
        let vector = self.unwrap(wrapper, object);
        let sum = self.combine(Binary::Add, lanes, vector, numbers)?;
        Ok(self.wrap(wrapper, sum))
    }

    pub(super) fn lanewise(&mut self, it: &Arguments) -> Attempt<Expansion> {
        let (([operator, _], operands), wrapper @ Wrapper { lanes, .. }) = (it.split()?, it.subject());
        let name = self.operator_name(operator)?;
        let function = Function::named(name, lanes.kind);
        let count = function.map_or_else(|| operation(name).map(|(_, count)| count), |it| Ok(it.arity()))?;
        let objects = operands.get(..count).ok_or(VectorUnknown)?;
        let mut inputs: Inputs = objects.iter().map(|&object| self.unwrap(wrapper, object)).collect();
        if name == b"RROTATE" {
            inputs[1] = self.vector(VectorOp::Unary(Unary::Negate), lanes, &inputs[1..])?;
        }
        let (result, exceptions) = match function {
            Some(function) => self.apply_function(function, lanes, &inputs)?,
            None => (self.vector(operation(name)?.0, lanes, &inputs)?, None),
        };
        Ok(Expansion { value: self.wrap_masked(it, operands.get(count), result, inputs[0])?, exceptions })
    }

    /// Gives `otherwise` in the lanes that a mask leaves out.
    pub(super) fn wrap_masked(&mut self, it: &Arguments, mask: Option<&Id>, result: Id, otherwise: Id) -> Attempt {
        let result = match self.unwrap_mask(it, mask)? {
            Some(mask) => self.vector(VectorOp::Blend, it.subject().lanes, &[mask, result, otherwise])?,
            None => result,
        };
        Ok(self.wrap(it.subject(), result))
    }

    pub(super) fn shift_lanes(&mut self, it: &Arguments) -> Attempt {
        let (([operator, _, object, mut distance], mask), wrapper) = (it.split()?, it.subject());
        let name = self.operator_name(operator)?;
        if name == b"RROTATE" {
            distance = self.b.e.unary(Unary::Negate, Ty::Int, distance);
        }
        let distance = self.b.e.binary_with(Binary::And, distance, i64::from(wrapper.lanes.bits()) - 1);
        let vector = self.unwrap(wrapper, object);
        let result = self.vector(VectorOp::ShiftAll(binary(name)?), wrapper.lanes, &[vector, distance])?;
        self.wrap_masked(it, mask.first(), result, vector)
    }

    pub(super) fn reduce_lanes(&mut self, it: &Arguments) -> Attempt {
        let (([operator, _, object], mask), wrapper @ Wrapper { lanes, .. }) = (it.split()?, it.subject());
        let op = binary(self.operator_name(operator)?)?;
        let mut vector = self.unwrap(wrapper, object);
        if let Some(mask) = self.unwrap_mask(it, mask.first())? {
            let neutral = self.splat(lanes, identity(op, lanes))?;
            vector = self.vector(VectorOp::Blend, lanes, &[mask, vector, neutral])?;
        }
        let is_rounded = lanes.is_floating() && matches!(op, Binary::Add | Binary::Mul);
        let mut result = if is_rounded {
            self.reduce_in_order(op, lanes, vector)?
        } else {
            self.vector(VectorOp::Reduce(op), lanes, &[vector])?
        };
        if op == Binary::Add && lanes.is_floating() {
            // The library's sum starts from zero, and so is never the negative zero.
            result = self.b.e.binary_with(Binary::Add, result, 0);
        }
        Ok(self.bits_of_lane(lanes, result))
    }

    /// The API allows any order, but programs count on a result that does not change when they are compiled.
    fn reduce_in_order(&mut self, op: Binary, lanes: Lanes, vector: Id) -> Attempt {
        // Lanes are quickest to reach within 16 bytes.
        let group = Lanes { count: lanes.count.min(128 / lanes.bits()), ..lanes };
        let mut result = self.vector(VectorOp::Extract(0), lanes, &[vector])?;
        for lane in 1..lanes.count {
            let part = self.vector(VectorOp::Part(lane / group.count), group, &[vector])?;
            let next = self.vector(VectorOp::Extract(lane % group.count), group, &[part])?;
            result = self.b.e.binary(op, result, next);
        }
        Ok(result)
    }
}
