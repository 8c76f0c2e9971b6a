//! Arithmetic and conversions.

use super::Compiler;
use super::operands::{Item, width};
use crate::calls;
use rjava_arch::assembler::{Alu, Scalar, Shift, Unary};
use rjava_arch::operand::{Cond, RAX, RBX, RCX, RDX, Width::*, Xmm};
use rjava_classfile::Kind;
use rjava_classfile::bytecode::BinaryOp;

pub(super) const SCRATCH_VECTORS: [Xmm; 2] = [Xmm(14), Xmm(15)];

fn is_floating(kind: Kind) -> bool {
    matches!(kind, Kind::Float | Kind::Double)
}

impl Compiler {
    pub(super) fn binary(&mut self, operation: BinaryOp, kind: Kind) {
        let right = self.pop(if operation.is_shift() { Kind::Int } else { kind });
        let left = self.pop(kind);
        let result = match operation {
            _ if is_floating(kind) => self.floating(operation, kind, left, right),
            BinaryOp::Div | BinaryOp::Rem => self.divide(operation, kind, left, right),
            BinaryOp::Shl => self.shift(Shift::Shl, kind, left, right),
            BinaryOp::Shr => self.shift(Shift::Sar, kind, left, right),
            BinaryOp::Ushr => self.shift(Shift::Shr, kind, left, right),
            BinaryOp::Add => self.integer(Some(Alu::Add), kind, left, right),
            BinaryOp::Sub => self.integer(Some(Alu::Sub), kind, left, right),
            BinaryOp::And => self.integer(Some(Alu::And), kind, left, right),
            BinaryOp::Or => self.integer(Some(Alu::Or), kind, left, right),
            BinaryOp::Xor => self.integer(Some(Alu::Xor), kind, left, right),
            BinaryOp::Mul => self.integer(None, kind, left, right),
        };
        self.push(kind, result);
    }

    /// `None` multiplies.
    fn integer(&mut self, operation: Option<Alu>, kind: Kind, left: Item, right: Item) -> Item {
        let is_better_swapped = matches!(left, Item::Constant(_)) || matches!(right, Item::Register(_));
        let swaps = operation != Some(Alu::Sub) && is_better_swapped && !matches!(left, Item::Register(_));
        let (left, right) = if swaps { (right, left) } else { (left, right) };
        let (width, result) = (width(kind), self.owned(width(kind), left));
        match (operation, right.immediate()) {
            (Some(operation), Some(value)) => self.a.alu_imm(operation, width, result, value),
            (None, Some(value)) => self.a.imul_imm(width, result, result, value),
            (_, None) => {
                let right = self.operand(width, right, RAX);
                match operation {
                    Some(operation) => self.a.alu(operation, width, result, right),
                    None => self.a.imul(width, result, right),
                }
            }
        }
        Item::Register(result)
    }

    fn shift(&mut self, operation: Shift, kind: Kind, value: Item, distance: Item) -> Item {
        let (width, result) = (width(kind), self.owned(width(kind), value));
        if let Some(distance) = distance.immediate() {
            self.a.shift_imm(operation, width, result, distance as u8 & if width == W64 { 63 } else { 31 });
        } else {
            self.a.mov(W64, RBX, RCX);
            self.load(W32, RCX, distance);
            self.a.shift_cl(operation, width, if result == RCX { RBX } else { result });
            self.a.mov(W64, RCX, RBX);
        }
        Item::Register(result)
    }

    fn divide(&mut self, operation: BinaryOp, kind: Kind, dividend: Item, divisor: Item) -> Item {
        let (width, done) = (width(kind), self.a.label());
        self.load(width, RAX, dividend);
        self.load(width, RBX, divisor);
        self.evict(Item::Register(RDX));
        if !matches!(divisor, Item::Constant(..-1 | 1..)) {
            let ordinary = self.a.label();
            self.a.test(width, RBX, RBX);
            self.throw_if(Cond::Equal, self.helpers.throw_division_by_zero, RBX);
            // The processor faults on the minimum divided by -1.
            self.a.alu_imm(Alu::Cmp, width, RBX, -1);
            self.a.skip_if(Cond::NotEqual, ordinary);
            self.a.unary(Unary::Neg, width, RAX);
            self.a.alu(Alu::Xor, W32, RDX, RDX);
            self.a.skip(done);
            self.a.bind(ordinary);
        }
        self.a.spread_sign(width);
        self.a.unary(Unary::Idiv, width, RBX);
        self.a.bind(done);
        let result = self.result_register();
        self.load(width, result, Item::Register(if operation == BinaryOp::Div { RAX } else { RDX }));
        Item::Register(result)
    }

    fn floating(&mut self, operation: BinaryOp, kind: Kind, left: Item, right: Item) -> Item {
        let width = width(kind);
        let operation = match operation {
            BinaryOp::Add => Scalar::Add,
            BinaryOp::Sub => Scalar::Sub,
            BinaryOp::Mul => Scalar::Mul,
            BinaryOp::Div => Scalar::Div,
            _ => return self.floating_remainder(kind, left, right),
        };
        let result = self.owned_vector(width, left);
        let right = self.vector_operand(width, right, SCRATCH_VECTORS[0]);
        self.a.scalar(operation, width, result, right);
        Item::Vector(result)
    }

    fn floating_remainder(&mut self, kind: Kind, dividend: Item, divisor: Item) -> Item {
        self.flush();
        self.load_vector(width(kind), SCRATCH_VECTORS[0], divisor);
        self.load_vector(width(kind), Xmm(0), dividend);
        self.load_vector(width(kind), Xmm(1), Item::Vector(SCRATCH_VECTORS[0]));
        let function: *const () =
            if kind == Kind::Float { calls::float_remainder as _ } else { calls::double_remainder as _ };
        rjava_arch::stubs::call_leaf(&mut self.a, function as usize);
        Item::Vector(Xmm(0))
    }

    pub(super) fn negate(&mut self, kind: Kind) {
        let value = self.pop(kind);
        let result = self.owned(width(kind), value);
        if is_floating(kind) {
            // Complements the sign bit.
            self.a.encode(0, width(kind), &[0x0f, 0xba], 7, result.into());
            self.a.raw(&[kind.bytes() as u8 * 8 - 1]);
        } else {
            self.a.unary(Unary::Neg, width(kind), result);
        }
        self.push(kind, Item::Register(result));
    }

    pub(super) fn convert(&mut self, from: Kind, to: Kind) {
        let value = self.pop(from);
        let result = match (is_floating(from), is_floating(to)) {
            (false, false) => {
                let (value, result) = (self.operand(width(from), value, RAX), self.result_register());
                match to {
                    Kind::Long => self.a.movsx(W32, result, value),
                    Kind::Byte => self.a.movsx(W8, result, value),
                    Kind::Short => self.a.movsx(W16, result, value),
                    Kind::Char => self.a.movzx(W16, result, value),
                    _ => self.a.mov(W32, result, value),
                }
                Item::Register(result)
            }
            (false, true) => {
                let (value, result) = (self.operand(width(from), value, RAX), self.new_vector());
                // Otherwise the conversion waits for whatever wrote the register last.
                self.a.clear_xmm(result);
                self.a.integer_to_float(width(to), result, width(from), value);
                Item::Vector(result)
            }
            (true, true) => {
                let result = self.owned_vector(width(from), value);
                self.a.scalar(Scalar::Convert, width(from), result, result);
                Item::Vector(result)
            }
            (true, false) => self.truncate(from, to, value),
        };
        self.push(to, result);
    }

    /// The processor gives the minimum for all that is out of range; Java wants 0 for NaN, and saturates.
    fn truncate(&mut self, from: Kind, to: Kind, value: Item) -> Item {
        let [scratch, zero] = SCRATCH_VECTORS;
        let (value, result) = (self.in_vector(width(from), value, scratch), self.result_register());
        let a = &mut self.a;
        let (done, ordered) = (a.label(), a.label());
        a.truncate_float(width(to), result, width(from), value);
        a.alu_imm(Alu::Cmp, width(to), result, 1);
        a.skip_if(Cond::NoOverflow, done);
        a.clear_xmm(zero);
        a.compare_unordered(width(from), value, zero);
        a.skip_if(Cond::NoParity, ordered);
        a.mov_imm(result, 0);
        a.bind(ordered);
        a.skip_if(Cond::Below, done);
        a.unary(Unary::Not, width(to), result);
        a.bind(done);
        Item::Register(result)
    }
}
