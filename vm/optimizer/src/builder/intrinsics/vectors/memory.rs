//! Loads and stores, for arrays, buffers and memory segments. The library has checked their bounds.

use super::arguments::Arguments;
use super::{Attempt, Refusal::*, require_support};
use crate::builder::Parser;
use crate::ir::*;
use rjava_classfile::{Kind, descriptor};

/// The values that follow the base and the offset, as far as a transfer has them.
struct Operands {
    indices: Option<Id>,
    value: Option<Id>,
    mask: Option<Id>,
    /// Whether even the lanes that the mask leaves out are within bounds.
    is_in_range: bool,
}

/// Where the first lane lies.
#[derive(Clone, Copy)]
struct Location {
    access: Access,
    base: Id,
    index: Id,
    state: Option<StateId>,
}

impl Parser<'_, '_, '_> {
    pub(super) fn transfer_lanes(&mut self, transfer: Transfer, it: &Arguments) -> Attempt {
        use Transfer::*;
        let (([_, base, offset], rest), wrapper) = (it.split()?, it.subject());
        let mut rest = rest.iter().copied();
        let mut take = |is_there: bool| if is_there { rest.next() } else { None };
        let is_scattered = matches!(transfer, Gather | Scatter);
        let has_mask = matches!(transfer, MaskedLoad | MaskedStore) || is_scattered && it.class_count == 4;
        let (indices, value, mask) = (take(is_scattered), take(transfer.is_store()), take(has_mask));
        let is_in_range = take(transfer == MaskedLoad).is_some_and(|flag| self.constant_of(flag) == Ok(1));
        let (Some(container), Some(index)) = (take(true), take(true)) else { return Err(VectorUnknown) };
        // The indices of a gather or scatter count from the array's start.
        let index = if is_scattered { self.b.e.int(0) } else { index };
        // Lanes that a mask leaves out may lie before the array, where an element's index cannot reach.
        let may_start_outside = has_mask && !is_in_range && self.b.e.stamp(index).low < 0;
        let container = Some(container).filter(|_| !may_start_outside);
        let location = self.locate(wrapper.lanes, [base, offset], container, index);
        let operands = Operands {
            indices: indices.map(|object| self.unwrap_indices(it, object)).transpose()?,
            value: value.map(|object| self.unwrap(wrapper, object)),
            mask: self.unwrap_mask(it, mask.as_ref())?,
            is_in_range,
        };
        let result = match wrapper.purpose {
            Purpose::Vector => self.transfer_vector(wrapper.lanes, location, operands)?,
            Purpose::Mask => self.transfer_mask(wrapper.lanes, location, operands.value)?,
            Purpose::Shuffle => return Err(VectorUnknown),
        };
        Ok(if transfer.is_store() { Id::NONE } else { self.wrap(wrapper, result) })
    }

    fn locate(&mut self, lanes: Lanes, [base, offset]: [Id; 2], container: Option<Id>, index: Id) -> Location {
        // An array is the first one that the calling method takes, even where its own class has been lost sight of.
        let array = descriptor::parameters(self.method.descriptor().0).find_map(|it| it.strip_prefix(b"["));
        if let Some(element) = array.filter(|_| container == Some(base)) {
            let e = &mut self.b.e;
            let index = if e.graph[index].ty == Ty::Int { index } else { e.convert(Ty::Int, index) };
            return Location { access: Access::element(Kind::of_descriptor(element)), base, index, state: None };
        }
        // Memory outside the heap can fault, which the interpreter knows how to report.
        let state = (!self.b.e.stamp(base).excludes(0)).then(|| self.state_before());
        let access = Access { place: Place::Raw, kind: lanes.kind, mode: Mode::Data, offset: 0 };
        Location { access, base, index: offset, state }
    }

    /// For bytes and shorts the library passes none.
    fn unwrap_indices(&mut self, it: &Arguments, object: Id) -> Attempt {
        let (wanted, wrapper) = (it.subject().lanes.of(Kind::Int), it.wrappers[it.wrappers.len() - 1]);
        if self.b.e.stamp(object).is_null() || wrapper.lanes.kind != Kind::Int || wrapper.lanes.count < wanted.count {
            return Err(VectorUnsupported);
        }
        let indices = self.unwrap(wrapper, object);
        self.vector(VectorOp::Part(0), wanted, &[indices])
    }

    fn transfer_vector(&mut self, lanes: Lanes, at: Location, operands: Operands) -> Attempt {
        use Transfer::*;
        let Operands { indices, value, mask, is_in_range } = operands;
        let mask = mask.filter(|&mask| self.b.e.filling(mask) != Some(true));
        match (value, mask, indices) {
            (_, _, Some(indices)) => {
                let mask = if let Some(mask) = mask { mask } else { self.splat(lanes, -1)? };
                let inputs: Inputs = value.into_iter().chain([mask, indices]).collect();
                self.access_lanes(if value.is_some() { Scatter } else { Gather }, lanes, at, &inputs)
            }
            (Some(value), Some(mask), None) => self.access_lanes(MaskedStore, lanes, at, &[value, mask]),
            (Some(value), None, None) => self.access_lanes(Store, lanes, at, &[value]),
            (None, Some(mask), None) if is_in_range && at.state.is_none() => {
                let all = self.access_lanes(Load, lanes, at, &[])?;
                self.combine(Binary::And, lanes, all, mask)
            }
            (None, Some(mask), None) => self.access_lanes(MaskedLoad, lanes, at, &[mask]),
            (None, None, None) => self.access_lanes(Load, lanes, at, &[]),
        }
    }

    /// In memory a mask is booleans.
    fn transfer_mask(&mut self, lanes: Lanes, at: Location, value: Option<Id>) -> Attempt {
        let (bytes, negate) = (lanes.of(Kind::Byte), VectorOp::Unary(Unary::Negate));
        if let Some(mask) = value {
            let narrow = self.vector(VectorOp::Convert(lanes.kind), bytes, &[mask])?;
            let booleans = self.vector(negate, bytes, &[narrow])?;
            return self.access_lanes(Transfer::Store, bytes, at, &[booleans]);
        }
        let operands = [self.access_lanes(Transfer::Load, bytes, at, &[])?, self.splat(bytes, 0)?];
        let narrow = self.vector(VectorOp::Compare(Relation::NotEqual), bytes, &operands)?;
        self.vector(VectorOp::Convert(Kind::Byte), lanes, &[narrow])
    }

    fn access_lanes(&mut self, transfer: Transfer, lanes: Lanes, at: Location, operands: &[Id]) -> Attempt {
        let (op, ty) = (Op::VectorAccess(VectorAccess { transfer, lanes, access: at.access }), transfer.ty(lanes));
        require_support(op)?;
        Ok(self.b.e.add(op, ty, &[&[at.base, at.index], operands].concat(), at.state, Stamp::of(ty)))
    }
}
