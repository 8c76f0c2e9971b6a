//! A method's bytecode as basic blocks in reverse postorder, with its loops. Each loop has one entry, since
//! [`super::splitting`] copies blocks where that is not so. Several blocks may therefore start at one bci.

use super::splitting::with_single_entries;
use fixedbitset::FixedBitSet;
use rjava_classfile::Code;
use rjava_classfile::bytecode::{self, BinaryOp, Instruction as I};
use rjava_classfile::flow::FlowView;
use smallvec::SmallVec;

/// Finding, splitting and parsing loops takes time that grows with a power of their depth.
pub(super) const DEEPEST_NESTING: u8 = 64;

pub struct Shape {
    /// The first is the entry.
    pub blocks: Vec<Block>,
    /// Inner loops come before those around them.
    pub loops: Vec<BytecodeLoop>,
}

pub struct BytecodeLoop {
    pub header: usize,
    pub blocks: FixedBitSet,
    pub assigned_locals: FixedBitSet,
}

#[derive(Clone, Default)]
pub struct Block {
    pub start: u32,
    /// The bci of its last instruction.
    pub last: u32,
    /// Handlers included, in the order of their bcis.
    pub successors: SmallVec<[usize; 2]>,
    assigned_locals: SmallVec<[u16; 4]>,
}

impl Block {
    /// In bytes of bytecode, of which the last instruction counts as one.
    pub fn length(&self) -> u32 {
        self.last + 1 - self.start
    }
}

impl Shape {
    /// `entry` is 0, or the bci at which a running loop is taken over. `None` if too much would be copied, or if the
    /// loops are nested too deeply.
    pub fn of(code: Code<'_>, flow: FlowView<'_>, entry: u32) -> Option<Shape> {
        let (blocks, locals) = (find_blocks(code, flow), code.max_locals.into());
        if entry == 0
            && let Some(shape) = Shape::arrange(&blocks, locals)
        {
            return Some(shape);
        }
        let entry = blocks.partition_point(|block| block.start < entry);
        Shape::arrange(&with_single_entries(&blocks, entry)?, locals)
    }

    /// `None` if a loop has several entries, or lies too deep.
    fn arrange(blocks: &[Block], locals: usize) -> Option<Shape> {
        let order = reverse_postorder(blocks);
        let mut numbers = vec![0; blocks.len()];
        order.iter().enumerate().for_each(|(number, &index)| numbers[index] = number);
        let renumbered = |&index: &usize| {
            let successors = blocks[index].successors.iter().map(|&next| numbers[next]).collect();
            Block { successors, ..blocks[index].clone() }
        };
        let blocks: Vec<Block> = order.iter().map(renumbered).collect();
        Some(Shape { loops: natural_loops(&blocks, locals)?, blocks })
    }

    pub fn successor(&self, from: usize, bci: u32) -> usize {
        let successors = &self.blocks[from].successors;
        successors[successors.binary_search_by_key(&bci, |&next| self.blocks[next].start).expect("an edge")]
    }

    pub fn loop_at(&self, header: usize) -> Option<&BytecodeLoop> {
        self.loops.binary_search_by(|it| header.cmp(&it.header)).ok().map(|index| &self.loops[index])
    }
}

/// It keeps the order of the bytecode where it can.
fn reverse_postorder(blocks: &[Block]) -> Vec<usize> {
    let (mut order, mut seen) = (Vec::new(), vec![false; blocks.len()]);
    let mut stack = vec![(0, blocks[0].successors.iter())];
    seen[0] = true;
    while let Some((index, successors)) = stack.last_mut() {
        match successors.next_back() {
            Some(&next) if !std::mem::replace(&mut seen[next], true) => {
                stack.push((next, blocks[next].successors.iter()))
            }
            Some(_) => {}
            None => {
                order.push(*index);
                stack.pop();
            }
        }
    }
    order.reverse();
    order
}

pub(super) fn predecessors(blocks: &[Block]) -> Vec<SmallVec<[usize; 2]>> {
    let mut predecessors = vec![SmallVec::new(); blocks.len()];
    for (from, block) in blocks.iter().enumerate() {
        block.successors.iter().for_each(|&next| predecessors[next].push(from));
    }
    predecessors
}

fn natural_loops(order: &[Block], locals: usize) -> Option<Vec<BytecodeLoop>> {
    let (predecessors, mut loops) = (predecessors(order), Vec::new());
    let mut depths = vec![0; order.len()];
    for header in (0..order.len()).rev() {
        let mut work: Vec<usize> = predecessors[header].iter().copied().filter(|&from| from >= header).collect();
        if work.is_empty() {
            continue;
        }
        let mut blocks = FixedBitSet::with_capacity(order.len());
        blocks.insert(header);
        while let Some(block) = work.pop() {
            if block < header {
                return None;
            } else if !blocks.put(block) {
                work.extend(&predecessors[block]);
            }
        }
        blocks.ones().for_each(|block| depths[block] += 1);
        if blocks.ones().any(|block| depths[block] > DEEPEST_NESTING) {
            return None;
        }
        let mut assigned_locals = FixedBitSet::with_capacity(locals);
        assigned_locals.extend(blocks.ones().flat_map(|block| &order[block].assigned_locals).map(|&it| it.into()));
        loops.push(BytecodeLoop { header, blocks, assigned_locals });
    }
    Some(loops)
}

/// In the order of their bcis.
fn find_blocks(code: Code<'_>, flow: FlowView<'_>) -> Vec<Block> {
    let mut blocks: Vec<Block> = Vec::new();
    // Successors are bcis until all blocks are known.
    let mut falls_in = false;
    for (bci, instruction) in bytecode::instructions(code.bytes).filter(|&(bci, _)| flow.at(bci).is_some()) {
        if flow.is_block_start(bci) {
            if let Some(previous) = blocks.last_mut().filter(|_| falls_in) {
                previous.successors.push(bci as usize);
            }
            blocks.push(Block { start: bci, ..Block::default() });
        }
        let block = blocks.last_mut().expect("the entry starts a block");
        block.last = bci;
        instruction.for_each_target(|target| block.successors.push(target as usize));
        if let I::Store(_, local) | I::Increment(local, _) = instruction {
            block.assigned_locals.push(local);
        } else if may_reach_handler(instruction) {
            for handler in code.handlers().filter(|handler| handler.covers(bci) && flow.at(handler.handler).is_some()) {
                if !block.successors.contains(&(handler.handler as usize)) {
                    block.successors.push(handler.handler as usize);
                }
            }
        }
        falls_in = instruction.falls_through();
    }
    let starts: Vec<usize> = blocks.iter().map(|block| block.start as usize).collect();
    for Block { successors, .. } in &mut blocks {
        successors.sort_unstable();
        successors.dedup();
        successors.iter_mut().for_each(|next| *next = starts.partition_point(|start| start < next));
    }
    blocks
}

/// What other instructions throw is left to the interpreter.
fn may_reach_handler(instruction: I<'_>) -> bool {
    matches!(instruction, I::Invoke(..) | I::Throw | I::CheckCast(_) | I::Binary(BinaryOp::Div | BinaryOp::Rem, _))
        || matches!(instruction, I::ArrayLoad(_) | I::ArrayStore(_) | I::ArrayLength | I::GetField(_) | I::PutField(_))
        || matches!(instruction, I::GetStatic(_) | I::PutStatic(_) | I::New(_) | I::MonitorEnter)
        || matches!(instruction, I::NewArray(_) | I::NewReferenceArray(_) | I::NewMultiArray(..))
}
