//! What each instruction needs of the frame and does to it (JVMS 4.10.1.9). Branching is left to the drivers.

use super::Hierarchy;
use super::fault::Verdict;
use super::frame::BAD_OPERAND;
use super::method::{Method, Mode};
use super::types::Type;
use crate::bytecode::{Instruction as I, mnemonic};
use crate::pool::tag;
use crate::{Kind, descriptor};

impl<H: Hierarchy> Method<'_, '_, H> {
    /// The instruction's operands have been checked.
    #[inline]
    pub fn execute(&mut self, instruction: I) -> Verdict<H> {
        match instruction {
            I::Nop | I::Goto(_) | I::Ret(_) => Ok(()),
            I::Null => self.push(Type::Null),
            I::Int(_) => self.push(Type::Int),
            I::Long(_) => self.push(Type::Long),
            I::Float(_) => self.push(Type::Float),
            I::Double(_) => self.push(Type::Double),
            I::Jsr(entry) => self.push(Type::ReturnAddress(entry as u16)),
            I::Ldc(index) | I::Ldc2(index) => self.constant(index),
            I::Load(kind, slot) => self.push(self.load(kind, slot)?),
            I::Store(Kind::Reference, slot) if matches!(self.frame.stack.last(), Some(Type::ReturnAddress(_))) => {
                self.pop_slot().map(|address| self.store(slot, address))
            }
            I::Store(kind, slot) => self.pop_kind(kind).map(|value| self.store(slot, value)),
            I::Increment(slot, _) => self.load(Kind::Int, slot).map(drop),
            I::ArrayLoad(kind) => self.element(kind).and_then(|element| self.push(element)),
            I::ArrayStore(kind) => self.pop(Type::of(kind)).and_then(|_| self.element(kind)).map(drop),
            I::Shuffle(shuffle) => self.shuffle(shuffle),
            I::Binary(op, kind) => self.operate(&[kind, if op.is_shift() { Kind::Int } else { kind }], kind),
            I::Negate(kind) => self.operate(&[kind], kind),
            I::Convert { from, to } => self.operate(&[from], to),
            I::Compare(comparison) => self.operate(&[comparison.kind(); 2], Kind::Int),
            I::If(kind, ..) => self.operate(&[kind], Kind::Void),
            // Inference lets these have no uninitialised object.
            I::IfCompare(Kind::Reference, ..) if self.mode == Mode::Inference => {
                self.pop(Type::OBJECT).and_then(|_| self.pop(Type::OBJECT)).map(drop)
            }
            I::MonitorEnter | I::MonitorExit if self.mode == Mode::Inference => self.pop(Type::OBJECT).map(drop),
            I::IfCompare(kind, ..) => self.operate(&[kind; 2], Kind::Void),
            I::Switch(_) => self.operate(&[Kind::Int], Kind::Void),
            I::MonitorEnter | I::MonitorExit => self.operate(&[Kind::Reference], Kind::Void),
            I::Return(kind) => self.leave(kind),
            I::Throw => self.pop_as(Type::THROWABLE, "Can only throw Throwable objects").map(drop),
            I::GetStatic(index) => self.get_static(index),
            I::PutStatic(index) => self.put_static(index),
            I::GetField(index) => self.get_field(index),
            I::PutField(index) => self.put_field(index),
            I::Invoke(kind, index) => self.invoke(kind, index),
            I::New(_) => {
                // An object from an earlier round of a loop must not pass for initialised along with this one.
                let object = Type::Uninitialized(self.bci as u16);
                self.replace(object, Type::Top)?;
                self.push(object)
            }
            I::NewArray(kind) => self.new_array(1, Type::Primitives(1, kind)),
            I::NewReferenceArray(index) => {
                let array = self.types.class(index).array().unwrap_or(Type::Top);
                self.new_array(1, array)
            }
            I::NewMultiArray(index, dimensions) => {
                let array = self.types.class(index);
                self.new_array(dimensions, array)
            }
            I::ArrayLength => {
                let what = ["Bad type on operand stack in arraylength", "Expecting to find array on stack"];
                self.pop_array(what, |array| array.dimensions() > 0)?;
                self.push(Type::Int)
            }
            I::CheckCast(index) => {
                self.pop(Type::OBJECT)?;
                let target = self.types.class(index);
                self.push(target)
            }
            I::InstanceOf(_) => self.pop(Type::OBJECT).and_then(|_| self.push(Type::Int)),
        }
    }

    #[inline]
    fn pop_kind(&mut self, kind: Kind) -> Verdict<H, Type> {
        if kind == Kind::Reference { self.pop_reference() } else { self.pop(Type::of(kind)) }
    }

    #[inline]
    fn operate(&mut self, operands: &[Kind], result: Kind) -> Verdict<H> {
        operands.iter().rev().try_for_each(|&kind| self.pop_kind(kind).map(drop))?;
        if result == Kind::Void { Ok(()) } else { self.push(Type::of(result)) }
    }

    fn constant(&mut self, index: u16) -> Verdict<H> {
        let value = match self.pool.tag(index) {
            tag::STRING => Type::STRING,
            tag::CLASS => Type::CLASS,
            tag::METHOD_HANDLE => Type::METHOD_HANDLE,
            tag::METHOD_TYPE => Type::METHOD_TYPE,
            tag::DYNAMIC => self.types.described(self.pool.descriptor_of(index).0),
            _ => Type::of(self.pool.constant_kind(index)),
        };
        self.push(value)
    }

    /// Pops an index and an array of this kind, and gives the type of the elements.
    fn element(&mut self, kind: Kind) -> Verdict<H, Type> {
        self.pop(Type::Int)?;
        let array = self.pop_reference()?;
        let element = match array {
            Type::Null if kind == Kind::Reference => Some(Type::Null),
            Type::Null => Some(Type::of(kind)),
            _ if kind == Kind::Reference => array.component(),
            Type::Primitives(1, Kind::Boolean) if kind == Kind::Byte => Some(Type::Int),
            _ => (array == Type::Primitives(1, kind)).then_some(Type::of(kind)),
        };
        element.ok_or_else(|| {
            let new = format!("{BAD_OPERAND} in {}", mnemonic(self.code.bytes[self.bci as usize]).unwrap_or_default());
            let old = match kind {
                Kind::Reference => "Expecting to find array of objects or arrays on stack",
                Kind::Byte => "Expecting to find array of bytes or Booleans on stack",
                _ => &format!("Expecting to find array of {}s on stack", kind.name()),
            };
            self.explained([&*new, old], &format!("Invalid type: {}", self.types.show(array)))
        })
    }

    fn new_array(&mut self, lengths: u8, array: Type) -> Verdict<H> {
        (0..lengths).try_for_each(|_| self.pop(Type::Int).map(drop))?;
        self.push(array)
    }

    fn leave(&mut self, kind: Kind) -> Verdict<H> {
        const WRONG_TYPE: &str = "Wrong return type in function";
        let declared = self.types.described(descriptor::return_type(self.descriptor.0));
        let is_void = declared == Type::of(Kind::Void);
        if kind == Kind::Void {
            return match (is_void, self.frame.this_uninitialized) {
                (true, false) => Ok(()),
                (false, _) => Err(self.fault(["Method expects a return value", WRONG_TYPE])),
                (true, true) => Err(self.fault([
                    "Constructor must call super() or this() before return",
                    "Constructor must call super() or this()",
                ])),
            };
        }
        let found = self.pop_kind(kind)?;
        if is_void {
            return Err(self.fault(["Method does not expect a return value", WRONG_TYPE]));
        }
        if self.is_assignable(found, declared)? {
            Ok(())
        } else {
            Err(self.mismatch(["Bad return type", WRONG_TYPE], found, declared))
        }
    }
}
