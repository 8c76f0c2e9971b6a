//! The places where control can arrive other than from the instruction before.

use rjava_arch::assembler::{Assembler, Label};
use rjava_classfile::bytecode::{Instruction, instructions};
use rjava_classfile::{Code, Kind};
use rjava_runtime::Method;

/// From this version on, even unreachable code has been verified.
const FULLY_VERIFIED: u16 = 51;

pub(super) struct Blocks {
    /// For each bci, 0 or one more than its block's index.
    number_at: Vec<u16>,
    blocks: Vec<Block>,
    pub has_monitors: bool,
    /// The bit of `this`, unless it is overwritten.
    pub always_non_null: u64,
}

pub(super) struct Block {
    pub label: Label,
    bci: u16,
    /// The operand stack's depth, once a way here has been compiled.
    pub depth: Option<u16>,
    edges: u8,
    pub is_loop: bool,
    is_handler: bool,
    /// What it must count for the one branch that leads here.
    pub counter: Option<u32>,
}

impl Block {
    pub fn has_one_predecessor(&self) -> bool {
        self.edges == 1 && !self.is_loop && !self.is_handler
    }
}

impl Blocks {
    pub fn find(a: &mut Assembler, method: &Method, code: Code<'_>) -> Blocks {
        let mut found = Blocks {
            number_at: vec![0; code.bytes.len() + 1],
            blocks: Vec::new(),
            has_monitors: false,
            always_non_null: (!method.access.is_static()).into(),
        };
        for handler in code.handlers() {
            let block = found.add_edge(a, handler.handler);
            block.is_handler = true;
            block.depth = (method.version().major_version >= FULLY_VERIFIED).then_some(1);
        }
        let mut falls_through = true;
        for (bci, instruction) in instructions(code.bytes) {
            if falls_through && found.starts_at(bci) {
                found.add_edge(a, bci);
            }
            instruction.for_each_target(|target| found.add_edge(a, target).is_loop |= target <= bci);
            match instruction {
                Instruction::MonitorEnter => found.has_monitors = true,
                Instruction::Store(Kind::Reference, 0) => found.always_non_null = 0,
                _ => {}
            }
            falls_through = instruction.falls_through();
        }
        found
    }

    fn add_edge(&mut self, a: &mut Assembler, to: u32) -> &mut Block {
        if !self.starts_at(to) {
            let (label, bci) = (a.label(), to as u16);
            self.blocks.push(Block {
                label,
                bci,
                depth: None,
                edges: 0,
                is_loop: false,
                is_handler: false,
                counter: None,
            });
            self.number_at[to as usize] = self.blocks.len() as u16;
        }
        let block = self.at(to);
        block.edges = block.edges.saturating_add(1);
        block
    }

    pub fn starts_at(&self, bci: u32) -> bool {
        self.number_at[bci as usize] != 0
    }

    pub fn at(&mut self, bci: u32) -> &mut Block {
        &mut self.blocks[usize::from(self.number_at[bci as usize]) - 1]
    }

    /// Binds the labels of blocks that were left out. Only a handler of unreachable code can have jumped to one.
    pub fn close(&self, a: &mut Assembler) {
        for block in &self.blocks {
            if a.offset_of(block.label).is_none() {
                a.bind(block.label);
                a.trap();
            }
        }
    }

    /// The bci and the offset in the code of each handler and loop header.
    pub fn entries(&self, a: &Assembler) -> Box<[(u16, u32)]> {
        let entered = self.blocks.iter().filter(|block| block.is_loop || block.is_handler);
        entered.filter_map(|block| Some((block.bci, a.offset_of(block.label)?))).collect()
    }
}
