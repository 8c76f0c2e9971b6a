//! The low-level IR: the graph's blocks, phis and states, with machine instructions in the place of its nodes.
//!
//! An instruction says here only what the allocator must know: its operands with their constraints, the registers that
//! it destroys, and whether the code can stop in it. What it does is the target's business, which keeps a writer for
//! each. Values are still in SSA form, and have the numbers of their nodes; selection adds more after those.

use super::Unit;
use crate::ir::{BlockId, Graph, Id, StateId, Ty};
use std::ops::Range;

/// The target numbers its registers of both classes, from 0 to 31.
pub type Register = u8;

#[derive(Clone, Copy, Default, PartialEq)]
pub struct Registers(u32);

impl Registers {
    pub const NONE: Registers = Registers(0);
    pub const ALL: Registers = Registers(u32::MAX);

    pub fn contains(self, register: Register) -> bool {
        self.0 >> register & 1 != 0
    }

    pub fn insert(&mut self, register: Register) {
        self.0 |= 1 << register;
    }

    pub fn without(self, others: Registers) -> Registers {
        Registers(self.0 & !others.0)
    }
}

impl FromIterator<Register> for Registers {
    fn from_iter<T: IntoIterator<Item = Register>>(registers: T) -> Registers {
        Registers(registers.into_iter().fold(0, |all, register| all | 1 << register))
    }
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Location {
    Register(Register),
    /// The distance of its lowest byte from the frame's base.
    Slot(i32),
    /// A floating node, which the target can make anew.
    Constant(Id),
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Role {
    /// If this is its last use, the result may get its register.
    Input,
    /// Still needed when the result has been written.
    LateInput,
    Temporary,
    Result,
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Constraint {
    Register,
    RegisterOrSlot,
    /// Wherever the value is, also if it is a constant.
    Anywhere,
    /// An input is copied there, so the instruction must destroy that register, or it must be a scratch register.
    Fixed(Register),
}

#[derive(Clone, Copy)]
pub struct Operand {
    pub value: Id,
    pub role: Role,
    pub constraint: Constraint,
    /// Set by the allocator.
    pub location: Location,
}

impl Operand {
    pub fn is_input(&self) -> bool {
        matches!(self.role, Role::Input | Role::LateInput)
    }
}

/// How the runtime can come to look at the frame during an instruction.
#[derive(Clone, Copy, PartialEq, Default)]
pub enum Stop {
    #[default]
    Never,
    /// Before the result is written, with all registers saved.
    SlowPath,
    /// After the inputs have been used up.
    Call,
}

pub struct Instruction {
    /// The node that it was selected for.
    pub node: Id,
    pub operands: Range<u32>,
    pub destroys: Registers,
    pub stop: Stop,
    /// It can go if nothing uses its result.
    pub is_removable: bool,
}

pub struct Lir {
    /// Indexed by the numbers in `blocks`.
    pub instructions: Vec<Instruction>,
    pub operands: Vec<Operand>,
    /// The instructions of each block. The last is the terminator.
    pub blocks: Vec<Vec<u32>>,
    /// Of each value.
    pub types: Vec<Ty>,
}

impl Lir {
    pub fn new(graph: &Graph) -> Lir {
        Lir {
            instructions: Vec::with_capacity(graph.nodes.len()),
            operands: Vec::with_capacity(2 * graph.nodes.len()),
            blocks: vec![Vec::new(); graph.blocks.len()],
            types: graph.nodes.iter().map(|node| node.ty).collect(),
        }
    }

    pub fn new_value(&mut self, ty: Ty) -> Id {
        self.types.push(ty);
        Id(self.types.len() as u32 - 1)
    }

    pub fn ty(&self, value: Id) -> Ty {
        self.types[value.index()]
    }

    pub fn operands_of(&self, instruction: u32) -> &[Operand] {
        let range = &self.instructions[instruction as usize].operands;
        &self.operands[range.start as usize..range.end as usize]
    }

    pub fn inputs(&self, instruction: u32) -> impl Iterator<Item = Id> {
        self.operands_of(instruction).iter().filter(|it| it.is_input()).map(|it| it.value)
    }

    pub fn result(&self, instruction: u32) -> Option<&Operand> {
        self.operands_of(instruction).iter().rfind(|it| it.role == Role::Result)
    }

    pub fn state(&self, graph: &Graph, instruction: u32) -> Option<StateId> {
        let Instruction { node, stop, .. } = self.instructions[instruction as usize];
        graph[node].state.filter(|_| stop != Stop::Never)
    }

    /// Selection leaves instructions behind whose work a later one has taken over.
    pub fn remove_unused(&mut self, Unit { graph, layout, .. }: Unit<'_>) {
        let (mut is_used, mut is_seen) = (vec![false; self.types.len()], vec![false; graph.states.len()]);
        for &phi in layout.order.iter().flat_map(|&block| &graph[block].phis) {
            graph[phi].inputs.iter().for_each(|input| is_used[input.index()] = true);
        }
        for &block in layout.order.iter().rev() {
            let mut kept = std::mem::take(&mut self.blocks[block.index()]);
            kept.reverse();
            kept.retain(|&it| {
                let is_needless = self.result(it).is_some_and(|result| !is_used[result.value.index()]);
                if is_needless && self.instructions[it as usize].is_removable {
                    return false;
                }
                let is_new = |link: &StateId| !std::mem::replace(&mut is_seen[link.index()], true);
                let links = graph.chain(self.state(graph, it)).take_while(is_new);
                let in_states = links.flat_map(|link| graph[link].values.iter().copied());
                self.inputs(it).chain(in_states).for_each(|value| is_used[value.index()] = true);
                true
            });
            kept.reverse();
            self.blocks[block.index()] = kept;
        }
    }
}

/// Constants have no life of their own, and no slot.
pub fn is_constant(graph: &Graph, value: Id) -> bool {
    graph.nodes.get(value.index()).is_some_and(|node| node.op.is_floating())
}

/// The phis that a block's `Goto` leads to, each with its input from here.
pub fn phi_inputs(graph: &Graph, block: BlockId) -> impl Iterator<Item = (Id, Id)> {
    let target = graph[block].successors.first().filter(|&&next| !graph[next].phis.is_empty());
    target.into_iter().flat_map(move |&next| {
        let edge = graph.edge_index(block, next);
        graph[next].phis.iter().map(move |&phi| (phi, graph[phi].inputs[edge]))
    })
}
