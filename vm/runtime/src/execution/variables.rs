//! Reading and writing the local variables of any activation, whatever its tier.
//!
//! An activation is a frame and a depth: how many levels out from the frame's innermost inlined method it is. Unless
//! [`keeps_locals`](super::debugging::keeps_locals) holds, a variable that is not read again may have no value.

use super::{Activation, Frame, argument_kinds};
use crate::object::STRONG_GLOBALS;
use crate::threads::World;
use crate::{Obj, Thread, Value};
use rjava_classfile::Kind;
use rjava_heap::Slot;

/// The contents of a slot. A long or double lies in its first, and the upper half of a 32-bit value is undefined.
#[derive(Clone, Copy)]
pub enum Variable<'t> {
    Reference(Option<Obj<'t>>),
    Primitive(u64),
}

impl<'t> Variable<'t> {
    pub fn of(t: &'t Thread, value: Value) -> Variable<'t> {
        match value {
            Value::Reference(object) => Variable::Reference(object.map(|object| object.get(t))),
            _ => Variable::Primitive(value.to_bits()),
        }
    }

    /// As they lie in a frame, until the next safepoint.
    pub fn bits(self) -> u64 {
        match self {
            Variable::Reference(object) => object.map_or(0, |object| object.raw().bits().into()),
            Variable::Primitive(bits) => bits,
        }
    }

    pub fn hold(self) -> HeldVariable {
        HeldVariable(match self {
            Variable::Reference(Some(object)) => Held::Object(STRONG_GLOBALS.add(object)),
            _ => Held::Bits(self.bits()),
        })
    }

    pub fn is_reference(self) -> bool {
        matches!(self, Variable::Reference(_))
    }
}

/// A variable's contents that stay good across safepoints.
pub struct HeldVariable(Held);

enum Held {
    Bits(u64),
    Object(&'static Slot),
}

impl HeldVariable {
    /// Good until the next safepoint.
    pub fn bits(&self) -> u64 {
        match self.0 {
            Held::Bits(bits) => bits,
            Held::Object(root) => root.get().map_or(0, |raw| raw.bits().into()),
        }
    }
}

impl Drop for HeldVariable {
    fn drop(&mut self) {
        if let Held::Object(root) = self.0 {
            STRONG_GLOBALS.remove(root);
        }
    }
}

impl Activation {
    /// Whether the local holds a reference. `None` if it holds nothing. A native method has only its arguments.
    fn holds_reference(self, slot: usize) -> Option<bool> {
        let Some((locals, _)) = self.method.locals_and_bytecode() else {
            let mut arguments = argument_kinds(self.method).filter(|_| self.method.linker.is_none());
            return arguments.find(|argument| argument.0 == slot).map(|(_, kind)| kind == Kind::Reference);
        };
        let state = self.method.flow().at(self.bci).filter(|_| slot < locals as usize)?;
        (state.is_reference(slot) || state.is_live(slot)).then(|| state.is_reference(slot))
    }
}

impl Frame {
    /// `None` if there is no such slot, or it holds nothing here. The frame's thread is stopped, or is `t`.
    pub fn variable(self, _: &Thread, depth: usize, slot: usize) -> Option<Variable<'_>> {
        let is_reference = self.activations().nth(depth)?.holds_reference(slot)?;
        let bits = match self.code() {
            Some(code) => code.variable(self, depth, slot)?,
            None => self.read(slot),
        };
        if !is_reference {
            return Some(Variable::Primitive(bits));
        }
        // SAFETY: collections keep the slots current that the method's flow calls references.
        Some(Variable::Reference(unsafe { Obj::from_bits(bits) }))
    }

    /// Returns false, and changes nothing, unless the slot holds a value of the same sort. A compiled frame goes on in
    /// the interpreter.
    ///
    /// # Safety
    /// The frame lies on a thread's stack. If it is optimized, it is not frozen before control returns to it. A reference
    /// is of a class that the method's code can take.
    pub unsafe fn set_variable(self, world: &World, depth: usize, slot: usize, value: Variable<'_>) -> bool {
        if self.activations().nth(depth).and_then(|it| it.holds_reference(slot)) != Some(value.is_reference()) {
            return false;
        }
        self.leave_compiled_code(world);
        if !self.code().is_some_and(|code| code.defer_write(self, depth, slot, value)) {
            // SAFETY: the frame has the shared layout, and that slot.
            unsafe { *self.slot(slot) = value.bits() };
            world.unsettle(self);
        }
        true
    }
}
