//! Appends nodes and blocks to a finished graph, without simplifying them.

use crate::ir::*;
use std::iter::zip;

pub struct Cursor<'a> {
    pub graph: &'a mut Graph,
    /// It has no terminator yet.
    pub block: BlockId,
}

impl Cursor<'_> {
    /// Returns the header and its phis.
    pub fn open_loop(&mut self, first: &[Id]) -> (BlockId, Vec<Id>) {
        let header = self.graph.add_block(self.block);
        self.jump(header);
        self.block = header;
        (header, first.iter().map(|&value| self.graph.add_phi(header, self.graph[value].ty, &[value])).collect())
    }

    pub fn close_loop(&mut self, header: BlockId, next: &[Id]) {
        self.jump(header);
        zip(self.graph[header].phis.clone(), next).for_each(|(phi, &value)| self.graph[phi].inputs.push(value));
    }

    /// Returns the block in which the condition fails.
    pub fn go_on_if(&mut self, condition: Condition, a: Id, b: Id, odds: f32) -> BlockId {
        self.add(Op::If(condition), Ty::Void, &[a, b]);
        let [holds, fails] = [odds, 1.0 - odds].map(|odds| {
            let next = self.graph.add_block(self.block);
            self.graph[next].odds = odds;
            self.graph.connect(self.block, next);
            next
        });
        self.block = holds;
        fails
    }

    pub fn meet(&mut self, dominator: BlockId, blocks: &[BlockId]) {
        let merge = self.graph.add_block(dominator);
        for &block in blocks {
            self.block = block;
            self.jump(merge);
        }
        self.block = merge;
    }

    fn jump(&mut self, to: BlockId) {
        self.add(Op::Goto, Ty::Void, &[]);
        self.graph.connect(self.block, to);
    }

    pub fn operation(&mut self, op: VectorOp, lanes: Lanes, inputs: &[Id]) -> Id {
        self.add(Op::Vector(op, lanes), op.ty(lanes), inputs)
    }

    pub fn convert(&mut self, ty: Ty, value: Id) -> Id {
        if self.graph[value].ty == ty { value } else { self.add(Op::Unary(Unary::Convert), ty, &[value]) }
    }

    pub fn binary(&mut self, op: Binary, a: Id, b: Id) -> Id {
        self.add(Op::Binary(op), self.graph[a].ty, &[a, b])
    }

    pub fn binary_with(&mut self, op: Binary, a: Id, constant: i64) -> Id {
        if op == Binary::Add && constant == 0 {
            return a;
        }
        let b = self.graph.constant(if op.is_shift() { Ty::Int } else { self.graph[a].ty }, constant);
        self.binary(op, a, b)
    }

    pub fn add(&mut self, op: Op, ty: Ty, inputs: &[Id]) -> Id {
        self.add_with_state(op, ty, inputs, None)
    }

    pub fn add_with_state(&mut self, op: Op, ty: Ty, inputs: &[Id], state: Option<StateId>) -> Id {
        let id = self.graph.create(self.block, op, ty, inputs, state);
        self.graph[self.block].nodes.push(id);
        id
    }
}
