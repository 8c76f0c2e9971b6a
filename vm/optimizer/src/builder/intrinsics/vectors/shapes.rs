//! Single lanes, conversions, and shuffles.

use super::arguments::Arguments;
use super::{Attempt, Refusal::*};
use crate::builder::Parser;
use crate::ir::*;
use rjava_classfile::Kind;

impl Parser<'_, '_, '_> {
    /// The library has checked the index.
    pub(super) fn extract_lane(&mut self, it: &Arguments) -> Attempt {
        let (([_, object, index], _), wrapper @ Wrapper { lanes, .. }) = (it.split()?, it.subject());
        if wrapper.purpose == Purpose::Mask {
            let bits = self.mask_bits(wrapper, object)?;
            let shifted = self.b.e.binary(Binary::Ushr, bits, index);
            return Ok(self.b.e.binary_with(Binary::And, shifted, 1));
        }
        let vector = self.unwrap(wrapper, object);
        let value = if let Ok(index) = self.constant_of(index) {
            self.vector(VectorOp::Extract(index as u8 % lanes.count), lanes, &[vector])?
        } else {
            let indices = self.broadcast_number(lanes.integral(), index)?;
            let copies = self.vector(VectorOp::Permute, lanes, &[vector, indices])?;
            self.vector(VectorOp::Extract(0), lanes, &[copies])?
        };
        Ok(self.bits_of_lane(lanes, value))
    }

    pub(super) fn insert_lane(&mut self, it: &Arguments) -> Attempt {
        let (([_, object, index, bits], _), wrapper @ Wrapper { lanes, .. }) = (it.split()?, it.subject());
        let numbers = self.vector(VectorOp::LaneNumbers, lanes.integral(), &[])?;
        let indices = self.broadcast_number(lanes.integral(), index)?;
        let is_there = self.vector(VectorOp::Compare(Relation::Equal), lanes.integral(), &[numbers, indices])?;
        let inputs = [is_there, self.broadcast_bits(lanes, bits)?, self.unwrap(wrapper, object)];
        let result = self.vector(VectorOp::Blend, lanes, &inputs)?;
        Ok(self.wrap(wrapper, result))
    }

    /// What does not fit is dropped, and what is missing is zero.
    pub(super) fn convert_lanes(&mut self, it: &Arguments) -> Attempt {
        let (([operator, _, _, object], _), &[from, to]) = (it.split()?, &it.wrappers[..]) else {
            return Err(VectorNotConstant);
        };
        if (from.purpose == Purpose::Mask) != (to.purpose == Purpose::Mask) {
            return Err(VectorUnknown);
        }
        let (name, vector) = (self.operator_name(operator)?, self.unwrap(from, object));
        let common = Lanes { count: from.lanes.count.min(to.lanes.count), ..to.lanes };
        let (result, bytes) = match name {
            b"REINTERPRET" => (vector, from.lanes.bytes()),
            b"CAST" if to.purpose == Purpose::Shuffle => {
                (self.cast_to_shuffle(from.lanes, to.lanes, vector)?, common.bytes())
            }
            b"CAST" | b"UCAST" => {
                let kind = from.lanes.kind;
                let op = if name == b"CAST" { VectorOp::Convert(kind) } else { VectorOp::ZeroExtend(kind) };
                let used = self.vector(VectorOp::Part(0), common.of(kind), &[vector])?;
                (self.vector(op, common, &[used])?, common.bytes())
            }
            _ => return Err(VectorUnknown),
        };
        let resizing = if bytes < to.lanes.bytes() { VectorOp::Pad(bytes as u8) } else { VectorOp::Part(0) };
        let result = self.vector(resizing, to.lanes, &[result])?;
        Ok(self.wrap(to, result))
    }

    fn cast_lanes(&mut self, from: Lanes, kind: Kind, vector: Id) -> Attempt {
        self.vector(VectorOp::Convert(from.kind), from.of(kind), &[vector])
    }

    /// As a cast to `int` would, but without widening bytes and shorts.
    fn cast_to_indices(&mut self, from: Lanes, vector: Id) -> Attempt<(Lanes, Id)> {
        let kind = if from.bits() < 32 { from.kind } else { Kind::Int };
        Ok((from.of(kind), self.cast_lanes(from, kind, vector)?))
    }

    fn cast_to_shuffle(&mut self, from: Lanes, to: Lanes, vector: Id) -> Attempt {
        if from.count != to.count {
            return Err(VectorUnknown);
        }
        let (lanes, indices) = self.cast_to_indices(from, vector)?;
        let indices = self.mark_exceptional(lanes, indices)?;
        self.cast_lanes(lanes, to.kind, indices)
    }

    fn wrap_around(&mut self, lanes: Lanes, indices: Id) -> Attempt {
        self.combine_with(Binary::And, lanes, indices, i64::from(lanes.count) - 1)
    }

    /// A shuffle keeps an index that is out of range as a negative one with the same remainder.
    fn mark_exceptional(&mut self, lanes: Lanes, indices: Id) -> Attempt {
        let wrapped = self.wrap_around(lanes, indices)?;
        let is_valid = self.vector(VectorOp::Compare(Relation::Equal), lanes, &[wrapped, indices])?;
        let negative = self.combine_with(Binary::Sub, lanes, wrapped, lanes.count.into())?;
        self.vector(VectorOp::Blend, lanes, &[is_valid, wrapped, negative])
    }

    pub(super) fn counting_shuffle(&mut self, it: &Arguments) -> Attempt {
        let (([_, start, step, wraps], _), wrapper) = (it.split()?, it.subject());
        let wraps = self.constant_of(wraps)? != 0;
        // A remainder is the same in any width.
        let lanes = if wraps { wrapper.lanes } else { wrapper.lanes.of(Kind::Int) };
        let mut indices = self.vector(VectorOp::LaneNumbers, lanes, &[])?;
        for (op, operand, identity) in [(Binary::Mul, step, 1), (Binary::Add, start, 0)] {
            if self.constant_of(operand) != Ok(identity) {
                let operands = self.broadcast_number(lanes, operand)?;
                indices = self.combine(op, lanes, indices, operands)?;
            }
        }
        let indices = if wraps { self.wrap_around(lanes, indices)? } else { self.mark_exceptional(lanes, indices)? };
        let indices = self.cast_lanes(lanes, wrapper.lanes.kind, indices)?;
        Ok(self.wrap(wrapper, indices))
    }

    pub(super) fn shuffle_to_vector(&mut self, it: &Arguments) -> Attempt {
        let (([object], _), wrapper, shuffle) = (it.split()?, it.subject(), it.wrapper(Purpose::Shuffle)?);
        let indices = self.unwrap(shuffle, object);
        let result = self.cast_lanes(shuffle.lanes, wrapper.lanes.kind, indices)?;
        Ok(self.wrap(wrapper, result))
    }

    pub(super) fn rearrange(&mut self, it: &Arguments) -> Attempt {
        let (([_, table, object], mask), shuffle) = (it.split()?, it.wrapper(Purpose::Shuffle)?);
        let indices = self.unwrap(shuffle, object);
        self.look_up_masked(it, table, (shuffle.lanes, indices), mask.first())
    }

    pub(super) fn select_from(&mut self, it: &Arguments) -> Attempt {
        let (([_, object, table], mask), wrapper) = (it.split()?, it.subject());
        let indices = self.unwrap(wrapper, object);
        self.look_up_masked(it, table, (wrapper.lanes, indices), mask.first())
    }

    fn look_up_masked(&mut self, it: &Arguments, table: Id, indices: (Lanes, Id), mask: Option<&Id>) -> Attempt {
        let lanes = it.subject().lanes;
        let indices = self.cast_lanes(indices.0, lanes.integral().kind, indices.1)?;
        let (found, zero) = (self.look_up(it.subject(), table, indices)?, self.splat(lanes, 0)?);
        self.wrap_masked(it, mask, found, zero)
    }

    fn look_up(&mut self, wrapper: Wrapper, table: Id, indices: Id) -> Attempt {
        let inputs = [self.unwrap(wrapper, table), self.wrap_around(wrapper.lanes.integral(), indices)?];
        self.vector(VectorOp::Permute, wrapper.lanes, &inputs)
    }

    pub(super) fn select_from_two(&mut self, it: &Arguments) -> Attempt {
        let (([_, object, first, second], _), wrapper @ Wrapper { lanes, .. }) = (it.split()?, it.subject());
        let (vector, integers) = (self.unwrap(wrapper, object), lanes.integral());
        let (narrow, indices) = self.cast_to_indices(lanes, vector)?;
        let indices = self.cast_lanes(narrow, integers.kind, indices)?;
        let halves = [self.combine_with(Binary::And, integers, indices, lanes.count.into())?, self.splat(lanes, 0)?];
        let is_first = self.vector(VectorOp::Compare(Relation::Equal), integers, &halves)?;
        let inputs = [is_first, self.look_up(wrapper, first, indices)?, self.look_up(wrapper, second, indices)?];
        let result = self.vector(VectorOp::Blend, lanes, &inputs)?;
        Ok(self.wrap(wrapper, result))
    }
}
