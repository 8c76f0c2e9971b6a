//! The static constraints (JVMS 4.9.1): what an instruction's operands must satisfy, reachable or not.

use super::Hierarchy;
use super::fault::Verdict;
use super::method::{Method, Mode};
use super::types::Type;
use crate::bytecode::{Instruction as I, InvokeKind, Switch};
use crate::pool::tag;
use crate::{Kind, descriptor};

impl<H: Hierarchy> Method<'_, '_, H> {
    #[inline]
    pub fn check_operands(&mut self, instruction: I) -> Verdict<H> {
        match instruction {
            I::Load(kind, slot) | I::Store(kind, slot) => self.local_exists(slot, kind),
            I::Increment(slot, _) => self.local_exists(slot, Kind::Int),
            I::Jsr(_) | I::Ret(_) if self.mode == Mode::Checking => {
                Err(self.fault(&*format!("Bad instruction: {:x}", self.code.bytes[self.bci as usize])))
            }
            I::Ret(slot) => self.local_exists(slot, Kind::Reference),
            I::Ldc(index) => self.loadable(index, 1),
            I::Ldc2(index) => self.loadable(index, 2),
            I::Switch(switch) => self.switch(switch),
            I::GetStatic(index) | I::PutStatic(index) => self.entry(index, |found| found == tag::FIELD),
            I::GetField(index) | I::PutField(index) => self.instance_field(index),
            I::Invoke(kind, index) => self.call(kind, index),
            I::CheckCast(index) | I::InstanceOf(index) => self.dimensions(index).map(drop),
            I::New(index) if self.dimensions(index)? > 0 => {
                Err(self.fault(["Illegal new instruction", "Illegal creation of multi-dimensional array"]))
            }
            I::NewReferenceArray(index) if self.dimensions(index)? == u8::MAX => Err(self.fault([
                "Illegal anewarray instruction, array has more than 255 dimensions",
                "Array with too many dimensions",
            ])),
            I::NewMultiArray(index, given) => {
                let new = match self.dimensions(index)? {
                    0 => "Illegal constant pool index in multianewarray instruction".into(),
                    most if (1..=most).contains(&given) => return Ok(()),
                    _ => format!("Illegal dimension in multianewarray instruction: {given}"),
                };
                Err(self.fault([&*new, "Illegal dimension argument"]))
            }
            _ => Ok(()),
        }
    }

    #[inline]
    fn local_exists(&self, slot: u16, kind: Kind) -> Verdict<H> {
        let exists = usize::from(slot) + kind.slots() <= self.code.max_locals.into();
        if exists {
            Ok(())
        } else {
            Err(self.fault(["Local variable table overflow", "Illegal local variable number"]))
        }
    }

    /// The pool has an entry at this index, with a tag that `accepts` agrees to.
    #[inline]
    fn entry(&self, index: u16, accepts: impl Fn(u8) -> bool) -> Verdict<H> {
        if accepts(self.pool.tag(index)) {
            return Ok(());
        }
        let class = self.class_as_in_java();
        Err(match (1..self.pool.len()).contains(&index.into()) {
            true => self.fault([
                &*format!("Illegal type at constant pool entry {index} in class {class}"),
                "Illegal type in constant pool",
            ]),
            false => self.fault([
                &*format!("Illegal constant pool index {index} in class {class}"),
                "Illegal constant pool index",
            ]),
        })
    }

    pub fn class_operand(&mut self, index: u16) -> Verdict<H, Type> {
        self.entry(index, |found| found == tag::CLASS)?;
        Ok(self.types.class(index))
    }

    fn dimensions(&mut self, class: u16) -> Verdict<H, u8> {
        self.class_operand(class).map(Type::dimensions)
    }

    fn loadable(&self, index: u16, slots: usize) -> Verdict<H> {
        let fits = self.pool.constant_kind(index).slots() == slots;
        self.entry(index, |found| match found {
            tag::CLASS => fits && self.class.major >= 49,
            tag::INTEGER..=tag::STRING | tag::METHOD_HANDLE | tag::METHOD_TYPE | tag::DYNAMIC => fits,
            _ => false,
        })
    }

    fn switch(&self, switch: Switch) -> Verdict<H> {
        let after_opcode = self.bci as usize + 1;
        if self.class.major < 51
            && self.code.bytes[after_opcode..after_opcode.next_multiple_of(4)].iter().any(|&b| b != 0)
        {
            return Err(
                self.fault(["Nonzero padding byte in lookupswitch or tableswitch", "Non zero padding bytes in switch"])
            );
        }
        let ascends = switch.cases().is_sorted_by(|before, after| before.0 < after.0);
        if ascends { Ok(()) } else { Err(self.fault(["Bad lookupswitch instruction", "Unsorted lookup switch"])) }
    }

    fn instance_field(&mut self, index: u16) -> Verdict<H> {
        self.entry(index, |found| found == tag::FIELD)?;
        if self.mode == Mode::Checking && self.dimensions(self.pool.operands(index).0)? > 0 {
            let class = self.class_as_in_java();
            return Err(
                self.fault(&*format!("Expecting reference to class in class {class} at constant pool index {index}"))
            );
        }
        Ok(())
    }

    fn call(&self, kind: InvokeKind, index: u16) -> Verdict<H> {
        self.entry(index, |found| match kind {
            InvokeKind::Dynamic => found == tag::INVOKE_DYNAMIC,
            InvokeKind::Interface => found == tag::INTERFACE_METHOD,
            InvokeKind::Virtual => found == tag::METHOD,
            InvokeKind::Special | InvokeKind::Static => {
                found == tag::METHOD || found == tag::INTERFACE_METHOD && self.class.major >= 52
            }
        })?;
        let (name, called) = self.pool.name_and_type(self.pool.operands(index).1);
        let last_bytes = &self.code.bytes[self.bci as usize + 3..];
        Err(match kind {
            InvokeKind::Interface if usize::from(last_bytes[0]) != 1 + descriptor::argument_slots(&called) => self
                .fault([
                    "Inconsistent args count operand in invokeinterface",
                    "Inconsistent args_size for invokeinterface",
                ]),
            InvokeKind::Interface if last_bytes[1] != 0 => {
                self.fault("Fourth operand byte of invokeinterface must be zero")
            }
            InvokeKind::Dynamic if last_bytes[..2] != [0, 0] => {
                self.fault("Third and fourth operand bytes of invokedynamic must be zero")
            }
            InvokeKind::Special if name == "<init>" => return Ok(()),
            _ if name == "<init>" => {
                self.fault(["Illegal call to internal method", "Must call initializers using invokespecial"])
            }
            _ if name.starts_with(b"<") => self.fault("Illegal call to internal method"),
            _ => return Ok(()),
        })
    }
}
