//! What each instruction does to the abstract frame.

use super::{Parser, Result};
use crate::editor::Check;
use crate::ir::*;
use rjava_classfile::bytecode::{BinaryOp, Instruction as I};
use rjava_classfile::{Constant, Kind};
use rjava_compiler::calls;
use rjava_runtime::known;
use rjava_runtime::object::boxes;

impl Parser<'_, '_, '_> {
    pub(super) fn execute(&mut self, instruction: I<'static>) -> Result {
        match instruction {
            I::Nop => {}
            I::Null => self.push_constant(Ty::Ref, 0),
            I::Int(value) => self.push_constant(Ty::Int, value.into()),
            I::Long(value) => self.push_constant(Ty::Long, value),
            I::Float(value) => self.push_constant(Ty::Float, value.to_bits().into()),
            I::Double(value) => self.push_constant(Ty::Double, value.to_bits() as i64),
            I::Ldc(index) | I::Ldc2(index) => match self.pool_constant(index) {
                Some(value) => self.replace(0, value),
                None => self.unresolved(),
            },
            I::Load(_, local) => self.replace(0, self.frame.slots[usize::from(local)]),
            I::Store(kind, local) => {
                let top = self.frame.slots.len() - kind.slots();
                self.frame.slots.copy_within(top.., local.into());
                self.frame.slots.truncate(top);
            }
            I::Increment(local, step) => {
                let value = &mut self.frame.slots[usize::from(local)];
                *value = self.b.e.binary_with(Binary::Add, *value, step.into());
            }
            I::Shuffle(_) => {
                instruction.stack_effect(self.method.version().pool).apply(&mut self.frame.slots, |_| Id::NONE)
            }
            I::Binary(op, kind) => self.arithmetic(op, kind)?,
            I::Negate(kind) => {
                let value = self.b.e.unary(Unary::Negate, Ty::of(kind), self.peek(kind.slots()));
                self.replace(kind.slots(), value);
            }
            I::Convert { from, to } => {
                let value = self.peek(from.slots());
                let value =
                    if to == to.on_stack() { self.b.e.convert(Ty::of(to), value) } else { self.b.e.narrow(to, value) };
                self.replace(from.slots(), value);
            }
            I::Compare(comparison) => {
                let slots = comparison.kind().slots();
                let value = self.b.e.order(comparison, self.peek(2 * slots), self.peek(slots));
                self.replace(2 * slots, value);
            }
            I::If(kind, condition, target) => {
                let zero = self.b.e.graph.constant(Ty::of(kind), 0);
                self.conditional(condition, [self.peek(1), zero], 1, target)?;
            }
            I::IfCompare(_, condition, target) => {
                self.conditional(condition, [self.peek(2), self.peek(1)], 2, target)?
            }
            I::Goto(target) => self.go_to(target)?,
            I::Switch(switch) => self.switch(switch)?,
            I::Jsr(_) | I::Ret(_) => unreachable!("linking removes subroutines"),
            I::Return(kind) => self.return_value(kind)?,
            I::Throw => self.throw()?,
            I::GetStatic(index) => self.get_field(index, true)?,
            I::GetField(index) => self.get_field(index, false)?,
            I::PutStatic(index) => self.put_field(index, true)?,
            I::PutField(index) => self.put_field(index, false)?,
            I::ArrayLength => {
                self.require_not_null(self.peek(1))?;
                let length = self.b.e.property(Op::Length, self.peek(1));
                self.replace(1, length);
            }
            I::ArrayLoad(kind) => self.array_load(kind)?,
            I::ArrayStore(kind) => self.array_store(kind)?,
            I::Invoke(kind, index) => self.invoke(kind, index)?,
            I::New(index) => self.new_instance(index)?,
            I::NewArray(kind) => self.new_array(Some(known().primitive_array(kind)))?,
            I::NewReferenceArray(index) => {
                self.new_array(self.resolved(index).class().and_then(|it| it.array.get()))?
            }
            I::NewMultiArray(index, dimensions) => self.new_multi_array(index, dimensions)?,
            I::CheckCast(index) => self.check_cast(index)?,
            I::InstanceOf(index) => self.instance_of(index)?,
            I::MonitorEnter => self.monitor_enter()?,
            I::MonitorExit => self.monitor_exit()?,
        }
        Ok(())
    }

    fn push_constant(&mut self, ty: Ty, bits: i64) {
        let value = self.b.e.graph.constant(ty, bits);
        self.replace(0, value);
    }

    fn pool_constant(&mut self, index: u16) -> Option<Id> {
        let (class, resolved, e) = (self.method.version(), self.resolved(index), &mut self.b.e);
        let ty = Ty::of(class.pool.constant_kind(index));
        let bits = match class.pool.get(index)? {
            Constant::Integer(value) => value.into(),
            Constant::Long(value) => value,
            Constant::Float(value) => value.to_bits().into(),
            Constant::Double(value) => value.to_bits() as i64,
            Constant::Class(_) => return Some(e.mirror(resolved.class()?)),
            _ => match e.constants.rooted(resolved.root()?, class) {
                Some(object) if ty == Ty::Ref => return Some(e.object(object)),
                Some(wrapper) => boxes::unwrap(e.constants.t, e.constants.get(wrapper))?.1.to_bits() as i64,
                None => 0,
            },
        };
        Some(e.graph.constant(ty, bits))
    }

    fn arithmetic(&mut self, op: BinaryOp, kind: Kind) -> Result {
        let (ty, right_slots) = (Ty::of(kind), if op.is_shift() { 1 } else { kind.slots() });
        let (a, b) = (self.peek(kind.slots() + right_slots), self.peek(right_slots));
        let op = match op {
            BinaryOp::Add => Binary::Add,
            BinaryOp::Sub => Binary::Sub,
            BinaryOp::Mul => Binary::Mul,
            BinaryOp::Div => Binary::Div,
            BinaryOp::Rem => Binary::Rem,
            BinaryOp::Shl => Binary::Shl,
            BinaryOp::Shr => Binary::Shr,
            BinaryOp::Ushr => Binary::Ushr,
            BinaryOp::And => Binary::And,
            BinaryOp::Or => Binary::Or,
            BinaryOp::Xor => Binary::Xor,
        };
        if matches!(op, Binary::Div | Binary::Rem) && !ty.is_floating() {
            let is_not_zero: Check = self.b.e.compare_with(Test::Equal.fails(), b, 0);
            self.require(is_not_zero, Reason::DivisionByZero, calls::throw_division_by_zero as _, &[])?;
        }
        let value = match (op, ty) {
            (Binary::Rem, Ty::Float | Ty::Double) => self.floating_remainder(a, b),
            _ => self.b.e.binary(op, a, b),
        };
        self.replace(kind.slots() + right_slots, value);
        Ok(())
    }

    pub(super) fn call_pure(&mut self, function: *const (), ty: Ty, arguments: &[Id]) -> Id {
        self.b.e.add(Op::Call(Callee::Pure(function as usize)), ty, arguments, None, Stamp::of(ty))
    }

    fn return_value(&mut self, kind: Kind) -> Result {
        let value =
            if kind == Kind::Void { Id::NONE } else { self.b.e.narrow(self.method.result, self.peek(kind.slots())) };
        self.unlock_method()?;
        self.returns.extend(self.b.e.leave().map(|path| (path, value)));
        Ok(())
    }
}
