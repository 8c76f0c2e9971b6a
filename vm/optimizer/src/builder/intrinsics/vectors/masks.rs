//! Making, using and examining masks.

use super::arguments::Arguments;
use super::{Attempt, Refusal::*};
use crate::builder::Parser;
use crate::ir::*;

// The library's numbers for conditions.
const EQUAL: i64 = 0;
const GREATER: i64 = 1;
const ALL_SET: i64 = 2;
const LESS: i64 = 3;
const NOT_EQUAL: i64 = 4;
const LESS_OR_EQUAL: i64 = 5;
const GREATER_OR_EQUAL: i64 = 7;
const UNSIGNED: i64 = 16;

impl Parser<'_, '_, '_> {
    pub(super) fn compare_lanes(&mut self, it: &Arguments) -> Attempt {
        let (([condition, _, a, b], mask), wrapper) = (it.split()?, it.subject());
        let condition = self.constant_of(condition)?;
        let relation = match (condition & !UNSIGNED, condition & UNSIGNED != 0) {
            (EQUAL, _) => Relation::Equal,
            (NOT_EQUAL, _) => Relation::NotEqual,
            (LESS | GREATER, false) => Relation::Less,
            (LESS | GREATER, true) => Relation::Below,
            (LESS_OR_EQUAL | GREATER_OR_EQUAL, false) => Relation::LessOrEqual,
            (LESS_OR_EQUAL | GREATER_OR_EQUAL, true) => Relation::BelowOrEqual,
            _ => return Err(VectorUnknown),
        };
        let is_swapped = matches!(condition & !UNSIGNED, GREATER | GREATER_OR_EQUAL);
        let operands = (if is_swapped { [b, a] } else { [a, b] }).map(|object| self.unwrap(wrapper, object));
        let mut result = self.vector(VectorOp::Compare(relation), wrapper.lanes, &operands)?;
        if let Some(mask) = self.unwrap_mask(it, mask.first())? {
            result = self.combine(Binary::And, wrapper.lanes, result, mask)?;
        }
        Ok(self.wrap(it.wrapper(Purpose::Mask)?, result))
    }

    pub(super) fn blend_lanes(&mut self, it: &Arguments) -> Attempt {
        let (([_, no, yes, mask], _), wrapper) = (it.split()?, it.subject());
        let inputs =
            [self.unwrap(it.wrapper(Purpose::Mask)?, mask), self.unwrap(wrapper, yes), self.unwrap(wrapper, no)];
        let result = self.vector(VectorOp::Blend, wrapper.lanes, &inputs)?;
        Ok(self.wrap(wrapper, result))
    }

    pub(super) fn mask_bits(&mut self, wrapper: Wrapper, object: Id) -> Attempt {
        let mask = self.unwrap(wrapper, object);
        self.vector(VectorOp::MaskBits, wrapper.lanes, &[mask])
    }

    /// The second mask is always full.
    pub(super) fn test_mask(&mut self, it: &Arguments) -> Attempt {
        let (([condition, _, object], _), wrapper) = (it.split()?, it.subject());
        let bits = self.mask_bits(wrapper, object)?;
        let (condition, value) = match self.constant_of(condition)? {
            NOT_EQUAL => (Test::Equal.fails(), 0),
            ALL_SET => (Test::Equal.holds(), (u64::MAX >> (64 - wrapper.lanes.count)) as i64),
            _ => return Err(VectorUnknown),
        };
        let check = self.b.e.compare_with(condition, bits, value);
        Ok(self.b.e.truth(check))
    }

    pub(super) fn reduce_mask(&mut self, it: &Arguments, result: Ty) -> Attempt {
        let (([operator, _, object], _), wrapper) = (it.split()?, it.subject());
        let (name, bits) = (self.operator_name(operator)?, self.mask_bits(wrapper, object)?);
        let e = &mut self.b.e;
        let number = match name {
            b"MASK_TOLONG" => return Ok(bits),
            b"MASK_TRUECOUNT" => e.unary(Unary::BitCount, Ty::Int, bits),
            b"MASK_FIRSTTRUE" => {
                let with_end = e.binary_with(Binary::Or, bits, 1i64.unbounded_shl(wrapper.lanes.count.into()));
                e.unary(Unary::TrailingZeros, Ty::Int, with_end)
            }
            b"MASK_LASTTRUE" => {
                let (highest, zeros) = (e.int(63), e.unary(Unary::LeadingZeros, Ty::Int, bits));
                e.binary(Binary::Sub, highest, zeros)
            }
            _ => return Err(VectorUnknown),
        };
        Ok(if result == Ty::Int { number } else { e.convert(result, number) })
    }

    /// The limit lies less than a vector beyond the offset.
    pub(super) fn mask_of_range(&mut self, it: &Arguments) -> Attempt {
        let ([_, offset, limit], _) = it.split()?;
        let count = self.b.e.binary(Binary::Sub, limit, offset);
        self.mask_of_first(it.subject(), count)
    }

    fn mask_of_first(&mut self, wrapper: Wrapper, count: Id) -> Attempt {
        let lanes = wrapper.lanes;
        let operands = [self.vector(VectorOp::LaneNumbers, lanes, &[])?, self.broadcast_number(lanes, count)?];
        let mask = self.vector(VectorOp::Compare(Relation::Less), lanes, &operands)?;
        Ok(self.wrap(wrapper, mask))
    }

    pub(super) fn compress_or_expand(&mut self, it: &Arguments) -> Attempt {
        let (([operator, _, object, mask], _), wrapper) = (it.split()?, it.subject());
        let of_mask = it.wrapper(Purpose::Mask)?;
        let op = match self.operator_name(operator)? {
            b"COMPRESS" => VectorOp::Compress,
            b"EXPAND" => VectorOp::Expand,
            b"MASK_COMPRESS" => {
                let bits = self.mask_bits(of_mask, mask)?;
                let count = self.b.e.unary(Unary::BitCount, Ty::Int, bits);
                return self.mask_of_first(of_mask, count);
            }
            _ => return Err(VectorUnknown),
        };
        let inputs = [self.unwrap(wrapper, object), self.unwrap(of_mask, mask)];
        let result = self.vector(op, wrapper.lanes, &inputs)?;
        Ok(self.wrap(wrapper, result))
    }
}
