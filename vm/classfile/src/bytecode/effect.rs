//! What each instruction does to the operand stack.

use super::{Instruction as I, Shuffle};
use crate::{Constant, Kind, Pool, descriptor};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StackEffect {
    /// Pops this many slots, then pushes a value (nothing for `Void`). A return address counts as a reference.
    Replace(usize, Kind),
    Shuffle(Shuffle),
}

impl I<'_> {
    #[inline]
    pub fn stack_effect(&self, pool: Pool) -> StackEffect {
        let field = |index| Kind::of_descriptor(&pool.descriptor_of(index));
        let (popped, pushed) = match *self {
            I::Shuffle(shuffle) => return StackEffect::Shuffle(shuffle),
            I::Nop | I::Increment(..) | I::Goto(_) | I::Ret(_) => (0, Kind::Void),
            I::Null | I::New(_) | I::Jsr(_) => (0, Kind::Reference),
            I::Int(_) => (0, Kind::Int),
            I::Long(_) => (0, Kind::Long),
            I::Float(_) => (0, Kind::Float),
            I::Double(_) => (0, Kind::Double),
            I::Ldc(index) | I::Ldc2(index) => (0, pool.constant_kind(index)),
            I::Load(kind, _) => (0, kind),
            I::Store(kind, _) | I::Return(kind) => (kind.slots(), Kind::Void),
            I::ArrayLoad(kind) => (2, kind),
            I::ArrayStore(kind) => (2 + kind.slots(), Kind::Void),
            I::Binary(op, kind) => (kind.slots() + if op.is_shift() { 1 } else { kind.slots() }, kind),
            I::Negate(kind) => (kind.slots(), kind),
            I::Convert { from, to } => (from.slots(), to),
            I::Compare(comparison) => (2 * comparison.kind().slots(), Kind::Int),
            I::If(..) | I::Switch(_) | I::Throw | I::MonitorEnter | I::MonitorExit => (1, Kind::Void),
            I::IfCompare(..) => (2, Kind::Void),
            I::GetStatic(index) => (0, field(index)),
            I::PutStatic(index) => (field(index).slots(), Kind::Void),
            I::GetField(index) => (1, field(index)),
            I::PutField(index) => (1 + field(index).slots(), Kind::Void),
            I::Invoke(kind, index) => {
                let called = pool.descriptor_of(index);
                let arguments = usize::from(kind.has_receiver()) + descriptor::argument_slots(&called);
                (arguments, descriptor::return_kind(&called))
            }
            I::NewArray(_) | I::NewReferenceArray(_) | I::CheckCast(_) => (1, Kind::Reference),
            I::NewMultiArray(_, dimensions) => (dimensions.into(), Kind::Reference),
            I::ArrayLength | I::InstanceOf(_) => (1, Kind::Int),
        };
        StackEffect::Replace(popped, pushed.on_stack())
    }
}

impl StackEffect {
    /// Applies the effect to a model of the stack that has an item per slot.
    #[inline]
    pub fn apply<T: Copy>(self, stack: &mut Vec<T>, item: impl FnOnce(Kind) -> T) {
        match self {
            Self::Replace(popped, pushed) => {
                stack.truncate(stack.len().saturating_sub(popped));
                stack.resize(stack.len() + pushed.slots(), item(pushed));
            }
            Self::Shuffle(shuffle) => {
                let (popped, pushed) = shuffle.effect();
                if let Some(base) = stack.len().checked_sub(popped) {
                    pushed.iter().for_each(|&from| stack.push(stack[base + from]));
                    stack.drain(base..base + popped);
                }
            }
        }
    }
}

impl Pool<'_> {
    /// The kind of value that `ldc` makes of an entry.
    pub fn constant_kind(self, index: u16) -> Kind {
        match self.get(index) {
            Some(Constant::Integer(_)) => Kind::Int,
            Some(Constant::Float(_)) => Kind::Float,
            Some(Constant::Long(_)) => Kind::Long,
            Some(Constant::Double(_)) => Kind::Double,
            Some(Constant::Dynamic { .. }) => Kind::of_descriptor(&self.descriptor_of(index)),
            _ => Kind::Reference,
        }
    }
}
