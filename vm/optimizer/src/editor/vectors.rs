//! Simplifying operations on vectors.

use super::{Editor, Host};
use crate::ir::*;

impl<H: Host> Editor<'_, H> {
    pub fn vector(&mut self, op: VectorOp, lanes: Lanes, inputs: &[Id]) -> Id {
        let ty = op.ty(lanes);
        self.fold_vector(op, lanes, inputs).unwrap_or_else(|| {
            let stamp = match op {
                VectorOp::MaskBits | VectorOp::CompareBits(_) if lanes.count < 64 => {
                    Stamp::range(0, (1 << lanes.count) - 1)
                }
                VectorOp::Extract(_) | VectorOp::Reduce(_) => Stamp::of_kind(lanes.kind),
                _ => Stamp::of(ty),
            };
            self.number(Op::Vector(op, lanes), ty, inputs, stamp)
        })
    }

    fn fold_vector(&mut self, op: VectorOp, lanes: Lanes, inputs: &[Id]) -> Option<Id> {
        use {Binary::*, VectorOp as V};
        let &first = inputs.first()?;
        let (made_by, its_inputs) = (self.graph[first].op, self.graph[first].inputs.clone());
        let is_mask_of_these = |other: Lanes| other.integral() == lanes.integral();
        let filling = |index: usize| self.filling(*inputs.get(index)?);
        let distance = || self.common_distance(lanes, inputs[1]);
        Some(match (op, made_by) {
            (V::Broadcast, Op::Constant(0)) => self.vector(V::Zero, lanes, &[]),
            (V::Convert(from), _) if from == lanes.kind => first,
            (V::Part(0), _) if self.graph[first].ty == lanes.ty() => first,
            (V::Part(part @ 0..2), Op::Vector(V::Join, whole)) if whole.half() == lanes => {
                its_inputs[usize::from(part)]
            }
            (V::Extract(_), Op::Vector(V::Broadcast, same)) if same == lanes => self.narrow(lanes.kind, its_inputs[0]),
            (V::MaskBits, Op::Vector(V::Compare(relation), compared)) if is_mask_of_these(compared) => {
                self.vector(V::CompareBits(relation), compared, &its_inputs)
            }
            (V::Blend, _) if let Some(is_set) = filling(0) => inputs[if is_set { 1 } else { 2 }],
            // For the widest vectors the outcome need not be turned into lanes.
            (V::Blend, Op::Vector(V::Compare(relation), compared))
                if is_mask_of_these(compared) && lanes.bytes() == 64 =>
            {
                self.vector(V::Choose(relation), compared, &[&its_inputs, &inputs[1..]].concat())
            }
            (V::MultiplyAdd, _) if matches!(self.graph[inputs[2]].op, Op::Vector(V::Broadcast, _)) => {
                self.vector(V::MultiplyAddConstant, lanes, inputs)
            }
            (V::Blend, _) if filling(2) == Some(false) => self.vector(V::Binary(And), lanes, &inputs[..2]),
            (V::Binary(op @ (And | Or)), _) if filling(0) == Some(op == And) => inputs[1],
            (V::Binary(op @ (And | Or)), _) if filling(1) == Some(op == And) => first,
            (V::Binary(op), _) if op.is_shift() => self.shift_lanes_by(op, lanes, first, distance()?)?,
            (V::ShiftAll(op), _) => self.shift_lanes_by(op, lanes, first, self.graph.value_of(inputs[1])?)?,
            _ => return None,
        })
    }

    /// Whether all bits are set, if they are known to be the same.
    pub fn filling(&self, vector: Id) -> Option<bool> {
        match self.graph[vector].op {
            Op::Vector(VectorOp::Zero, _) => Some(false),
            Op::Vector(VectorOp::Broadcast, _) => {
                (self.graph.value_of(self.graph[vector].inputs[0]) == Some(-1)).then_some(true)
            }
            _ => None,
        }
    }

    fn common_distance(&self, lanes: Lanes, distances: Id) -> Option<i64> {
        let node = &self.graph[distances];
        self.graph.value_of(*node.inputs.first().filter(|_| node.op == Op::Vector(VectorOp::Broadcast, lanes))?)
    }

    fn shift_lanes_by(&mut self, op: Binary, lanes: Lanes, vector: Id, distance: i64) -> Option<Id> {
        let distance = distance as u8 % lanes.bits();
        let shift = VectorOp::ShiftBy(op, distance);
        if distance == 0 {
            return Some(vector);
        }
        self.constants.processor().supports(Op::Vector(shift, lanes)).then(|| self.vector(shift, lanes, &[vector]))
    }

    /// Whether the current block has a place at which a wrapper could be allocated.
    pub fn has_checkpoint(&self) -> bool {
        self.graph[self.block].nodes.iter().any(|&id| self.graph[id].op == Op::Checkpoint)
    }

    pub fn wrap(&mut self, wrapper: Wrapper, vector: Id) -> Id {
        self.has_wrapped = true;
        self.number(Op::Wrap(wrapper), Ty::Ref, &[vector], Stamp::exactly(wrapper.class))
    }

    /// The object has been checked to be of the wrapper's class.
    pub fn unwrap(&mut self, wrapper: Wrapper, object: Id) -> Id {
        if self.graph[object].op == Op::Wrap(wrapper) {
            return self.graph[object].inputs[0];
        }
        let ty = wrapper.lanes.ty();
        self.number(Op::Unwrap(wrapper), ty, &[object], Stamp::of(ty))
    }
}
