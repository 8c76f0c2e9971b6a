//! A frame of types, and checked access to the current one.

use super::Hierarchy;
use super::fault::{Fault, Verdict, Wording};
use super::method::Method;
use super::types::Type;
use crate::Kind;
use crate::bytecode::{Shuffle, StackEffect};

pub(super) const BAD_OPERAND: &str = "Bad type on operand stack";
pub(super) const NO_OBJECT: &str = "Expecting to find object/array on stack";
pub(super) const OVERFLOW: [&str; 2] = ["Operand stack overflow", "Stack size too large"];
const UNDERFLOW: [&str; 2] = ["Operand stack underflow", "Unable to pop operand off an empty stack"];

#[derive(Clone, Default)]
pub(super) struct Frame {
    /// The locals beyond these are unusable.
    pub locals: Vec<Type>,
    pub stack: Vec<Type>,
    /// This is a constructor, and it has not called another yet.
    pub this_uninitialized: bool,
}

impl Frame {
    pub fn local(&self, slot: usize) -> Type {
        self.locals.get(slot).copied().unwrap_or(Type::Top)
    }
}

impl<H: Hierarchy> Method<'_, '_, H> {
    #[inline]
    pub fn push(&mut self, value: Type) -> Verdict<H> {
        value.append_to(&mut self.frame.stack);
        self.check_depth()
    }

    #[inline]
    fn check_depth(&self) -> Verdict<H> {
        if self.frame.stack.len() <= self.code.max_stack.into() { Ok(()) } else { Err(self.fault(OVERFLOW)) }
    }

    /// Pops one slot, whatever it holds.
    #[inline]
    pub fn pop_slot(&mut self) -> Verdict<H, Type> {
        self.frame.stack.pop().ok_or_else(|| self.fault(UNDERFLOW))
    }

    /// Pops a value that is assignable to `wanted`, and gives its own type.
    #[inline]
    pub fn pop(&mut self, wanted: Type) -> Verdict<H, Type> {
        self.pop_as(wanted, "Incompatible object argument for function call")
    }

    /// `wrong_class` is what inference says of an object of another class.
    #[inline]
    pub fn pop_as(&mut self, wanted: Type, wrong_class: &str) -> Verdict<H, Type> {
        let mut found = self.pop_slot()?;
        if found == Type::SecondHalf {
            found = self.pop_slot()?;
        }
        if self.is_assignable(found, wanted)? { Ok(found) } else { Err(self.bad_operand(found, wanted, wrong_class)) }
    }

    /// Pops a reference, which may be uninitialised.
    #[inline]
    pub fn pop_reference(&mut self) -> Verdict<H, Type> {
        let found = self.pop_slot()?;
        if found.is_reference() { Ok(found) } else { Err(self.bad_operand(found, Type::OBJECT, "")) }
    }

    #[cold]
    fn bad_operand(&self, found: Type, wanted: Type, wrong_class: &str) -> Fault<H> {
        let old = match wanted {
            _ if !wanted.is_reference() => &format!("Expecting to find {} on stack", self.types.show(wanted)),
            _ if found.is_object() => wrong_class,
            _ => NO_OBJECT,
        };
        self.mismatch([BAD_OPERAND, old], found, wanted)
    }

    /// Pops an array, or null, that `accepts` agrees to.
    pub fn pop_array(&mut self, what: impl Wording, accepts: impl Fn(Type) -> bool) -> Verdict<H, Type> {
        match self.pop_reference()? {
            array if array == Type::Null || accepts(array) => Ok(array),
            other => Err(self.explained(what, &format!("Invalid type: {}", self.types.show(other)))),
        }
    }

    pub fn shuffle(&mut self, shuffle: Shuffle) -> Verdict<H> {
        let (popped, pushed) = shuffle.effect();
        let base = self.frame.stack.len().checked_sub(popped).ok_or_else(|| self.fault(UNDERFLOW))?;
        // The slots are cut off the stack, and cut again where the copied ones start.
        let (slots, second_cut) = (&self.frame.stack[base..], pushed.first().copied().unwrap_or(0));
        if slots[0] == Type::SecondHalf || slots[second_cut] == Type::SecondHalf || slots.contains(&Type::Top) {
            let what = [BAD_OPERAND, "Attempt to split long or double on the stack"];
            return Err(self.explained(what, "The instruction would split a long or double, or move an unusable slot"));
        }
        StackEffect::Shuffle(shuffle).apply(&mut self.frame.stack, Type::of);
        self.check_depth()
    }

    /// The type of a local that holds a value of this kind.
    #[inline]
    pub fn load(&self, kind: Kind, slot: u16) -> Verdict<H, Type> {
        let (found, wanted) = (self.frame.local(slot.into()), Type::of(kind));
        if found == wanted || kind == Kind::Reference && found.is_reference() {
            return Ok(found);
        }
        let old = match (found, kind.slots()) {
            (Type::Top, 1) => format!("Accessing value from uninitialized register {slot}"),
            (Type::Top, _) => format!("Accessing value from uninitialized register pair {slot}/{}", slot + 1),
            (Type::ReturnAddress(_), 1) if kind == Kind::Reference => {
                format!("Cannot load return address from register {slot}")
            }
            (_, 1) => format!("Register {slot} contains wrong type"),
            _ => format!("Register pair {slot}/{} contains wrong type", slot + 1),
        };
        Err(self.mismatch(["Bad local variable type", &old], found, wanted))
    }

    #[inline]
    pub fn store(&mut self, slot: u16, value: Type) {
        let (locals, slot) = (&mut self.frame.locals, usize::from(slot));
        let last = slot + usize::from(value.is_wide());
        if locals.len() <= last {
            locals.resize(last + 1, Type::Top);
        }
        // Overwriting either half of a long or double ruins the other.
        if slot > 0 && locals[slot - 1].is_wide() {
            locals[slot - 1] = Type::Top;
        }
        if locals[last].is_wide() {
            locals[last + 1] = Type::Top;
        }
        locals[last] = Type::SecondHalf;
        locals[slot] = value;
        self.note_change(slot.saturating_sub(1)..last + 2);
    }

    /// Changes every slot that holds `old`.
    pub fn replace(&mut self, old: Type, new: Type) -> Verdict<H> {
        for slot in 0..self.frame.locals.len() {
            if self.frame.locals[slot] == old {
                self.frame.locals[slot] = new;
                self.calls.mark_used(slot);
                self.note_change(slot..slot + 1);
            }
        }
        self.frame.stack.iter_mut().filter(|slot| **slot == old).for_each(|slot| *slot = new);
        self.spend(self.frame.locals.len() + self.frame.stack.len())
    }
}
