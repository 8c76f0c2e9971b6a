//! A method's bytecode as basic blocks in reverse postorder, with its loops.

use fixedbitset::FixedBitSet;
use rjava_classfile::Code;
use rjava_classfile::bytecode::{self, BinaryOp, Instruction as I};
use rjava_classfile::flow::FlowView;

pub struct Shape {
    /// The first bci of each reachable block.
    pub starts: Vec<u32>,
    /// The same bcis in ascending order, each with its block's number.
    numbers: Vec<(u32, usize)>,
    /// Inner loops come before those around them.
    pub loops: Vec<BytecodeLoop>,
}

pub struct BytecodeLoop {
    pub header: usize,
    pub blocks: FixedBitSet,
    pub assigned_locals: FixedBitSet,
}

#[derive(Default)]
struct Block {
    start: u32,
    targets: Vec<u32>,
    assigned_locals: Vec<u16>,
}

impl Shape {
    /// `None` if a loop has several entries.
    pub fn of(code: Code<'_>, flow: FlowView<'_>) -> Option<Shape> {
        let blocks = split(code, flow);
        let index_of = |bci: u32| blocks.partition_point(|block| block.start < bci);
        let (mut order, mut seen) = (Vec::new(), vec![false; blocks.len()]);
        let mut stack = vec![(0, blocks[0].targets.iter())];
        seen[0] = true;
        while let Some((index, targets)) = stack.last_mut() {
            match targets.next_back().map(|&bci| index_of(bci)) {
                Some(next) if !std::mem::replace(&mut seen[next], true) => {
                    stack.push((next, blocks[next].targets.iter()))
                }
                Some(_) => {}
                None => {
                    order.push(&blocks[*index]);
                    stack.pop();
                }
            }
        }
        order.reverse();
        let starts: Vec<u32> = order.iter().map(|block| block.start).collect();
        let mut numbers: Vec<(u32, usize)> = starts.iter().copied().zip(0..).collect();
        numbers.sort_unstable();
        let mut shape = Shape { starts, numbers, loops: Vec::new() };
        shape.find_loops(&order, code.max_locals.into())?;
        Some(shape)
    }

    pub fn block_at(&self, bci: u32) -> usize {
        self.numbers[self.numbers.partition_point(|&(start, _)| start < bci)].1
    }

    pub fn loop_at(&self, header: usize) -> Option<&BytecodeLoop> {
        self.loops.binary_search_by(|it| header.cmp(&it.header)).ok().map(|index| &self.loops[index])
    }

    fn find_loops(&mut self, order: &[&Block], locals: usize) -> Option<()> {
        let mut predecessors = vec![Vec::new(); order.len()];
        for (from, block) in order.iter().enumerate() {
            block.targets.iter().for_each(|&bci| predecessors[self.block_at(bci)].push(from));
        }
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
            let mut assigned_locals = FixedBitSet::with_capacity(locals);
            assigned_locals.extend(blocks.ones().flat_map(|block| &order[block].assigned_locals).map(|&it| it.into()));
            self.loops.push(BytecodeLoop { header, blocks, assigned_locals });
        }
        Some(())
    }
}

fn split(code: Code<'_>, flow: FlowView<'_>) -> Vec<Block> {
    let mut blocks: Vec<Block> = Vec::new();
    let mut falls_in = false;
    for (bci, instruction) in bytecode::instructions(code.bytes).filter(|&(bci, _)| flow.at(bci).is_some()) {
        if flow.is_block_start(bci) {
            blocks.last_mut().filter(|_| falls_in).into_iter().for_each(|previous| previous.targets.push(bci));
            blocks.push(Block { start: bci, ..Block::default() });
        }
        let block = blocks.last_mut().expect("the entry starts a block");
        instruction.for_each_target(|target| block.targets.push(target));
        if let I::Store(_, local) | I::Increment(local, _) = instruction {
            block.assigned_locals.push(local);
        } else if may_reach_handler(instruction) {
            for handler in code.handlers().filter(|handler| handler.covers(bci) && flow.at(handler.handler).is_some()) {
                if !block.targets.contains(&handler.handler) {
                    block.targets.push(handler.handler);
                }
            }
        }
        falls_in = instruction.falls_through();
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
