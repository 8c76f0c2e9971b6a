//! The arguments of a method of `VectorSupport`, in a form that is much the same for each release.

use super::{Attempt, Refusal::*, require_support};
use crate::builder::Parser;
use crate::builder::calls::Invocation;
use crate::constants::Contents;
use crate::ir::*;
use rjava_classfile::{Kind, descriptor};
use rjava_runtime::{Class, Field, Method, vm};
use smallvec::SmallVec;

pub(super) struct Arguments {
    /// How many parameters are classes.
    pub class_count: usize,
    /// Those of them that are wrappers, in order.
    pub wrappers: SmallVec<[Wrapper; 4]>,
    /// The others, without booleans, species and the lambda. JDK 17 has no masks at their end.
    pub values: SmallVec<[Id; 12]>,
}

impl Arguments {
    pub fn wrapper(&self, purpose: Purpose) -> Attempt<Wrapper> {
        self.wrappers.iter().copied().find(|it| it.purpose == purpose).ok_or(VectorNotConstant)
    }

    /// The class of the operands.
    pub fn subject(&self) -> Wrapper {
        self.wrappers[0]
    }

    /// The first values, and the rest.
    pub fn split<const N: usize>(&self) -> Attempt<([Id; N], &[Id])> {
        self.values.split_first_chunk().map(|(first, rest)| (*first, rest)).ok_or(VectorUnknown)
    }
}

impl Parser<'_, '_, '_> {
    pub(super) fn sort_arguments(&mut self, method: &'static Method, call: &Invocation) -> Attempt<Arguments> {
        let (wrappers, values) = Default::default();
        let mut sorted = Arguments { class_count: 0, wrappers, values };
        let without_lambda = &call.arguments[..call.arguments.len() - 1];
        for (parameter, &argument) in descriptor::parameters(method.descriptor().0).zip(without_lambda) {
            if parameter == b"Ljava/lang/Class;" {
                sorted.class_count += 1;
                sorted.wrappers.extend(self.named_wrapper(argument)?);
            } else if parameter != b"Z" && !parameter.ends_with(b"$VectorSpecies;") {
                sorted.values.push(argument);
            }
        }
        if sorted.wrappers.is_empty() { Err(VectorNotConstant) } else { Ok(sorted) }
    }

    /// `None` for null, and for the class of an element.
    fn named_wrapper(&self, mirror: Id) -> Attempt<Option<Wrapper>> {
        let class = match self.b.e.graph[mirror].op {
            Op::Object(index) => self.b.e.constants.mirrored(index).ok_or(VectorNotConstant)?,
            Op::Constant(0) => return Ok(None),
            _ => return Err(VectorNotConstant),
        };
        if class.is_primitive() { Ok(None) } else { usable_wrapper(class).map(Some) }
    }

    pub(super) fn constant_of(&self, value: Id) -> Attempt<i64> {
        self.b.e.graph.value_of(value).ok_or(VectorNotConstant)
    }

    /// Operators have other numbers in each release, but keep the names of their constants.
    pub(super) fn operator_name(&mut self, number: Id) -> Attempt<&'static [u8]> {
        let (number, constants) = (self.constant_of(number)?, &mut *self.b.e.constants);
        let holder = vm().boot_loader.find(b"jdk/internal/vm/vector/VectorSupport").ok_or(VectorUninitialized)?;
        let mirror = constants.mirror(holder);
        let name_of = |field: &'static Field| {
            let name = field.name.0.strip_prefix(b"VECTOR_OP_")?;
            let value = constants.contents(mirror, Access::field(field, Mode::Final), 0)?;
            matches!(value, Contents::Bits(bits) if bits == number).then_some(name)
        };
        holder.fields().iter().find_map(name_of).ok_or(VectorUnknown)
    }
}

/// One whose objects compiled code can read and make.
pub(super) fn usable_wrapper(class: &'static Class) -> Attempt<Wrapper> {
    let wrapper = Wrapper::of(class).ok_or(VectorUnknown)?;
    if !class.is_initialized() {
        return Err(VectorUninitialized);
    }
    let (stored, access) = (wrapper.lanes.of(wrapper.element_kind()), Access::element(wrapper.element_kind()));
    require_support(Op::VectorAccess(VectorAccess { transfer: Transfer::Store, lanes: stored, access }))?;
    if wrapper.purpose == Purpose::Mask {
        require_support(Op::Vector(VectorOp::Convert(Kind::Byte), wrapper.lanes))?;
    }
    Ok(wrapper)
}
