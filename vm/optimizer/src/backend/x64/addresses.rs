//! Operands in memory.

use super::emitter::Emitter;
use super::selector::{Handle, Selector};
use crate::ir::*;
use rjava_arch::operand::{Width::*, *};
use rjava_compiler::emit;
use rjava_heap::ARRAY_LENGTH_OFFSET;

/// A reference is decoded again after this many instructions, so that its address does not tie up a register.
const FARTHEST_REUSE: usize = 24;

/// A [`Mem`] whose registers may be operands.
#[derive(Clone, Copy)]
pub struct Address {
    base: Option<Handle>,
    index: Option<Handle>,
    /// All the rest.
    fixed: Mem,
}

impl From<Mem> for Address {
    fn from(fixed: Mem) -> Address {
        Address { base: None, index: None, fixed }
    }
}

impl Address {
    pub fn new(base: Option<Handle>, index: Option<Handle>, shift: u8, offset: i32) -> Address {
        Address { base, index, fixed: Mem { base: None, index: None, shift: index.map_or(0, |_| shift), offset } }
    }
}

impl Emitter<'_, '_> {
    pub fn mem(&self, Address { base, index, fixed }: Address) -> Mem {
        let [base, index] = [base, index].map(|place| place.map(|place| self.reg(place)));
        Mem { base: base.or(fixed.base), index: index.or(fixed.index), ..fixed }
    }
}

impl Selector<'_, '_> {
    pub fn field_of(&mut self, object: Id, offset: i32) -> Address {
        if emit::operands_decode() {
            return Address::new(None, Some(self.register(object)), LARGEST_SHIFT, offset);
        }
        let address = self.address_of(object);
        Address::new(Some(self.register(address)), None, 0, offset)
    }

    /// For a load or a `Length`.
    pub fn place_read_by(&mut self, load: Id) -> Address {
        match self.graph[load].op {
            Op::Load(access) | Op::VectorAccess(VectorAccess { access, .. }) => self.address(load, access),
            _ => self.field_of(self.graph[load].inputs[0], ARRAY_LENGTH_OFFSET as i32),
        }
    }

    /// For a node whose first inputs are a base and an index.
    pub fn address(&mut self, id: Id, access: Access) -> Address {
        let (base, index, offset) = (self.graph[id].inputs[0], self.graph[id].inputs[1], access.offset);
        let index = Some(index).filter(|&index| self.immediate(index) != Some(0));
        let is_raw = self.graph[base].ty == Ty::Address || self.immediate(base) == Some(0);
        let (index, scale) = match index.and_then(|index| self.scaled(index)) {
            Some((unscaled, scale)) if access.place == Place::Raw && is_raw => (Some(unscaled), scale),
            _ => (index, access.scale()),
        };
        let base = match index {
            _ if self.graph[base].ty == Ty::Address => base,
            None => return self.field_of(base, offset),
            Some(index) if is_raw && scale > 0 => return Address::new(None, Some(self.register(index)), scale, offset),
            Some(index) if is_raw => return self.sum(index, offset),
            Some(index) if scale == 0 && emit::operands_decode() => {
                return Address::new(Some(self.register(index)), Some(self.register(base)), LARGEST_SHIFT, offset);
            }
            // One operand cannot scale both a reference and an index.
            Some(_) => self.address_of(base),
        };
        Address::new(Some(self.register(base)), index.map(|index| self.register(index)), scale, offset)
    }

    /// A long or an int as a sum that one operand can hold.
    pub fn sum(&mut self, value: Id, offset: i32) -> Address {
        match self.covered(value, Binary::Add).filter(|&[_, b]| self.immediate(b).is_none()) {
            Some([a, b]) => self.sum_of(a, b, offset),
            None => Address::new(Some(self.register(value)), None, 0, offset),
        }
    }

    pub fn sum_of(&mut self, a: Id, b: Id, offset: i32) -> Address {
        let (base, (index, shift)) = match (self.scaled(a), self.scaled(b)) {
            (Some(scaled), None) => (b, scaled),
            (_, scaled) => (a, scaled.unwrap_or((b, 0))),
        };
        Address::new(Some(self.register(base)), Some(self.register(index)), shift, offset)
    }

    /// The value and the distance of a shift that an operand can do.
    pub fn scaled(&self, value: Id) -> Option<(Id, u8)> {
        let [unscaled, distance] = self.covered(value, Binary::Shl)?;
        Some((unscaled, self.immediate(distance).filter(|distance| (1..=3).contains(distance))? as u8))
    }

    fn address_of(&mut self, object: Id) -> Id {
        let now = self.instruction_count();
        self.decoded.retain(|&(.., last_use)| now - last_use <= FARTHEST_REUSE);
        if let Some((_, address, last_use)) = self.decoded.iter_mut().find(|(known, ..)| *known == object) {
            *last_use = now;
            return *address;
        }
        let address = self.beforehand(Ty::Address, |it, address| it.decode(address, object));
        self.decoded.push((object, address, now));
        address
    }

    pub fn decode(&mut self, address: Id, reference: Id) {
        let (from, to) = (self.register(reference), self.result(address));
        self.emit(move |e| match (e.reg(to), e.reg(from)) {
            (to, from) if to == from => emit::decode(&mut e.a, to),
            (to, from) if emit::operands_decode() => e.a.lea(W64, to, Mem::scaled(from, LARGEST_SHIFT, 0)),
            (to, from) => {
                e.a.mov(W32, to, from);
                emit::decode(&mut e.a, to);
            }
        });
    }
}
