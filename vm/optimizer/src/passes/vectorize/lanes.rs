//! Scalar values as vectors.
//!
//! Java computes with ints even on bytes, but narrow lanes are many. So a value is asked for in lanes of a kind, of which
//! only the low bits matter. Most operations pass that wish on. The others take the narrowest lanes that hold their
//! operands whole.

use super::plan::{Action, Planner, Vector};
use super::{Refusal, Result};
use crate::ir::*;
use rjava_classfile::Kind;

pub fn natural_kind(ty: Ty) -> Result<Kind> {
    match ty {
        Ty::Int => Ok(Kind::Int),
        Ty::Long => Ok(Kind::Long),
        Ty::Float => Ok(Kind::Float),
        Ty::Double => Ok(Kind::Double),
        _ => Err(Refusal::Operation),
    }
}

impl Planner<'_> {
    /// `kind` is the value's own or, for an integer, a narrower one.
    pub fn lanes(&mut self, id: Id, kind: Kind) -> Result<Vector> {
        if let Some(&known) = self.values.get(&(id, kind)) {
            return Ok(known);
        }
        let (node, natural) = (&self.graph[id], natural_kind(self.graph[id].ty)?);
        let vector = match node.op {
            _ if self.body.is_invariant(self.graph, id) => self.step(Action::Broadcast(id), kind, 0, &[]),
            // It has stayed in the loop only to follow a test of its array.
            Op::Length
                if self.body.is_invariant(self.graph, node.inputs[0]) && self.mask_of_block(node.block)?.is_none() =>
            {
                self.step(Action::Broadcast(id), kind, 0, &[])
            }
            Op::Phi if let Some(step) = self.body.step_of(id) => self.induction(id, step, kind),
            Op::Phi if node.block == self.body.it.header => self.resize(self.values[&(id, natural)], natural, kind),
            Op::Phi => self.merge(id, kind)?,
            Op::Load(access) => self.resize(self.values[&(id, Lanes::new(access.kind, 1).kind)], access.kind, kind),
            Op::Unary(op) => self.unary(op, natural, node.inputs[0], kind)?,
            Op::Binary(op) if op.is_shift() => self.shift(op, node.inputs[0], node.inputs[1], kind)?,
            Op::Binary(op) => self.binary(op, node.inputs[0], node.inputs[1], kind)?,
            Op::MultiplyAdd => self.apply(VectorOp::MultiplyAdd, kind, &node.inputs)?,
            Op::Select(condition) => {
                let mask = self.mask(condition, node.inputs[0], node.inputs[1])?;
                let (yes, no) = (self.lanes(node.inputs[2], kind)?, self.lanes(node.inputs[3], kind)?);
                self.blend(kind, mask, yes, no)
            }
            _ => return Err(Refusal::Operation),
        };
        self.values.insert((id, kind), vector);
        Ok(vector)
    }

    pub fn apply(&mut self, op: VectorOp, kind: Kind, operands: &[Id]) -> Result<Vector> {
        let inputs: Vec<_> = operands.iter().map(|&it| self.lanes(it, kind)).collect::<Result<_>>()?;
        Ok(self.operation(op, kind, &inputs))
    }

    /// As a cast in Java. `from` may be `Char` or `Boolean`.
    pub fn resize(&mut self, vector: Vector, from: Kind, to: Kind) -> Vector {
        match Lanes::new(from, 1).kind {
            signed if signed == to => vector,
            signed if signed != from && to.bytes() > from.bytes() => {
                self.operation(VectorOp::ZeroExtend(signed), to, &[vector])
            }
            signed => self.operation(VectorOp::Convert(signed), to, &[vector]),
        }
    }

    /// The narrowest kind, from `least` on, that has room for each of the values with its sign.
    pub fn exact_kind(&self, values: &[Id], least: Kind) -> Result<Kind> {
        let natural = natural_kind(self.graph[values[0]].ty)?;
        let holds = |kind: &Kind| {
            kind.bytes() >= least.bytes()
                && values.iter().all(|&it| self.graph[it].stamp.lies_in(Stamp::of_kind(*kind)))
        };
        let narrower = [Kind::Byte, Kind::Short, Kind::Int].into_iter().find(holds);
        Ok(narrower.filter(|_| matches!(natural, Kind::Int | Kind::Long)).unwrap_or(natural))
    }

    fn induction(&mut self, phi: Id, step: i64, kind: Kind) -> Vector {
        let (first, mut distances) =
            (self.step(Action::Broadcast(phi), kind, 0, &[]), self.lane_numbers(kind, self.runs_backwards));
        if step.abs() != 1 {
            let size = self.constant(kind, step.wrapping_abs());
            distances = self.operation(VectorOp::Binary(Binary::Mul), kind, &[distances, size]);
        }
        self.operation(VectorOp::Binary(if step < 0 { Binary::Sub } else { Binary::Add }), kind, &[first, distances])
    }

    fn merge(&mut self, phi: Id, kind: Kind) -> Result<Vector> {
        let (graph, node) = (self.graph, &self.graph[phi]);
        let mut merged = self.lanes(node.inputs[0], kind)?;
        for (&input, &from) in node.inputs.iter().zip(&graph[node.block].predecessors).skip(1) {
            let (mask, value) = (self.mask_of_block(from)?.ok_or(Refusal::Operation)?, self.lanes(input, kind)?);
            merged = self.blend(kind, mask, value, merged);
        }
        Ok(merged)
    }

    fn blend(&mut self, kind: Kind, mask: Vector, yes: Vector, no: Vector) -> Vector {
        let mask = self.mask_for(kind, mask);
        self.operation(VectorOp::Blend, kind, &[mask, yes, no])
    }

    fn unary(&mut self, op: Unary, natural: Kind, input: Id, kind: Kind) -> Result<Vector> {
        let given = natural_kind(self.graph[input].ty)?;
        let is_integral = |kind| matches!(kind, Kind::Int | Kind::Long);
        let (vector, made_as) = match op {
            Unary::Convert if is_integral(given) && is_integral(natural) => {
                let part = if kind.bytes() < given.bytes() { kind } else { given };
                (self.lanes(input, part)?, part)
            }
            Unary::Convert => {
                let vector = self.lanes(input, given)?;
                (self.resize(vector, given, natural), natural)
            }
            Unary::Narrow(part) if kind.bytes() <= part.bytes() => (self.lanes(input, kind)?, kind),
            Unary::Narrow(part) => (self.lanes(input, Lanes::new(part, 1).kind)?, part),
            Unary::Reinterpret => (self.lanes(input, given)?, natural),
            Unary::Round => {
                let vector = self.lanes(input, given)?;
                (self.operation(VectorOp::Round, natural, &[vector]), natural)
            }
            Unary::ConvertHalf => return Err(Refusal::Operation),
            Unary::Negate => (self.apply(VectorOp::Unary(op), kind, &[input])?, kind),
            Unary::Abs => {
                let exact = self.exact_kind(&[input], kind)?;
                (self.apply(VectorOp::Unary(op), exact, &[input])?, exact)
            }
            _ => (self.apply(VectorOp::Unary(op), given, &[input])?, given),
        };
        Ok(self.resize(vector, made_as, kind))
    }

    fn binary(&mut self, op: Binary, a: Id, b: Id, kind: Kind) -> Result<Vector> {
        use Binary::*;
        let made_as = match (op, self.graph[a].op, self.graph.value_of(b)) {
            (And, Op::Load(Access { kind: Kind::Byte, .. }), Some(0xff)) => {
                let bytes = self.lanes(a, Kind::Byte)?;
                return Ok(self.resize(bytes, Kind::Boolean, kind));
            }
            (Add | Sub | Mul | And | Or | Xor, ..) => kind,
            (Min | Max | Div | Rem, ..) => self.exact_kind(&[a, b], kind)?,
            _ => natural_kind(self.graph[a].ty)?,
        };
        let vector = self.apply(VectorOp::Binary(op), made_as, &[a, b])?;
        Ok(self.resize(vector, made_as, kind))
    }

    fn shift(&mut self, op: Binary, value: Id, distance: Id, kind: Kind) -> Result<Vector> {
        let (natural, bits_of) = (natural_kind(self.graph[value].ty)?, |kind: Kind| 8 * kind.bytes() as i64);
        let Some(distance) = self.graph.value_of(distance).map(|it| it & (bits_of(natural) - 1)) else {
            let limit = self.constant(Kind::Int, bits_of(natural) - 1);
            let distances = self.lanes(distance, Kind::Int)?;
            let distances = self.operation(VectorOp::Binary(Binary::And), Kind::Int, &[distances, limit]);
            let inputs = [self.lanes(value, natural)?, self.resize(distances, Kind::Int, natural)];
            let shifted = self.operation(VectorOp::Binary(op), natural, &inputs);
            return Ok(self.resize(shifted, natural, kind));
        };
        let made_as = match op {
            Binary::Shl if distance >= bits_of(kind) => return Ok(self.constant(kind, 0)),
            Binary::Shl => kind,
            Binary::Shr => self.exact_kind(&[value], kind)?,
            Binary::Ushr if self.graph[value].stamp.low >= 0 => self.exact_kind(&[value], kind)?,
            _ => natural,
        };
        let shifted = self.apply(VectorOp::ShiftBy(op, distance.min(bits_of(made_as) - 1) as u8), made_as, &[value])?;
        Ok(self.resize(shifted, made_as, kind))
    }
}
