//! Writes the allocated instructions: the prologue, the blocks with the allocator's moves, and then the slow paths.

use super::FIRST_XMM;
use super::selector::{Handle, Source};
use super::stubs::stubs;
use crate::backend::allocator::Allocation;
use crate::backend::lir::{Lir, Location, Operand};
use crate::backend::sites::{LINK_BYTES, Recorder, interpreted_bytes};
use crate::backend::{Entry, Unit};
use crate::ir::*;
use crate::runtime::tables::{Action, SideTables, Site};
use rjava_arch::assembler::{Alu, Assembler, Label};
use rjava_arch::convention::{METHOD, STACK_LIMIT};
use rjava_arch::operand::{Width::*, *};
use rjava_runtime::{Method, vm};
use rustc_hash::FxHashMap;

/// A frame of no more, and the interpreter's frames in its place, fit the reserve below the stack's limit. So it is
/// built before the check.
const SMALL_FRAME_BYTES: usize = 8192;

/// So many instructions are written again in the place of a jump to them, and more where that saves a jump table's
/// users from sharing one branch.
const MOST_REPEATED: usize = 4;
const MOST_REPEATED_BEFORE_TABLE: usize = 10;

pub type Writer<'g> = Box<dyn Fn(&mut Emitter<'g, '_>) + 'g>;
type Deferred<'g> = Box<dyn FnOnce(&mut Emitter<'g, '_>) + 'g>;

pub struct Emitter<'g, 'l> {
    pub a: Assembler,
    pub unit: Unit<'g>,
    pub lir: &'l Lir,
    writers: &'l [Writer<'g>],
    allocation: &'l Allocation,
    pub recorder: Recorder<'l>,
    /// Where a jump to each block goes, which is a later block if that one has no code.
    destinations: Vec<BlockId>,
    labels: Vec<Label>,
    pub block: BlockId,
    /// The block whose code follows.
    pub next: Option<BlockId>,
    instruction: u32,
    /// How many more instructions may be repeated at the end of the current block.
    repeatable: usize,
    /// The slow path of each loop's poll.
    pub polls: FxHashMap<BlockId, Label>,
    pub jump_tables: FxHashMap<BlockId, Label>,
    pub detours: FxHashMap<&'static Method, Label>,
    /// Slow paths, which follow the last block.
    deferred: Vec<(Label, Deferred<'g>)>,
}

pub fn write<'g>(
    unit: Unit<'g>,
    entry: Entry,
    (lir, writers): (&Lir, &[Writer<'g>]),
    allocation: &Allocation,
    mut tables: SideTables,
) -> (Assembler, SideTables) {
    let widths =
        lir.operands.iter().filter_map(|it| if let Ty::Vector(bytes) = lir.ty(it.value) { Some(bytes) } else { None });
    tables.vector_bytes = widths.max().unwrap_or(0);
    let mut a = Assembler::new();
    let mut e = Emitter {
        labels: unit.graph.blocks.iter().map(|_| a.label()).collect(),
        a,
        unit,
        lir,
        writers,
        allocation,
        recorder: Recorder::new(unit, lir, allocation, tables),
        destinations: (0..unit.graph.blocks.len() as u32).map(BlockId).collect(),
        block: BlockId::ENTRY,
        next: None,
        instruction: 0,
        repeatable: 0,
        polls: FxHashMap::default(),
        jump_tables: FxHashMap::default(),
        detours: FxHashMap::default(),
        deferred: Vec::new(),
    };
    e.prologue(entry);
    let order = e.blocks_with_code();
    for (index, &block) in order.iter().enumerate() {
        e.next = order.get(index + 1).copied();
        e.repeatable = e.allowance(block);
        e.a.align(e.alignment(block));
        e.a.bind(e.label(block));
        e.write_block(block);
    }
    for (label, writer) in std::mem::take(&mut e.deferred) {
        e.a.bind(label);
        writer(&mut e);
    }
    // Room for the patch that follows a last call.
    e.a.raw(&[0xcc; 5]);
    let tables = e.recorder.finish(&e.a);
    (e.a, tables)
}

impl<'g> Emitter<'g, '_> {
    fn prologue(&mut self, entry: Entry) {
        let frame_bytes = self.allocation.frame_bytes as i32;
        let stack_bytes = interpreted_bytes(self.unit.graph).max(frame_bytes as usize + LINK_BYTES);
        self.recorder.tables.stack_bytes = stack_bytes;
        let Entry::Call(method) = entry else { return self.a.lea(W64, RSP, Mem::at(RBP, -frame_bytes)) };
        if stack_bytes > SMALL_FRAME_BYTES {
            self.a.lea(W64, RAX, Mem::at(RSP, -(stack_bytes as i32)));
            self.a.alu(Alu::Cmp, W64, RAX, STACK_LIMIT);
            let exhausted = self.defer(move |e| {
                e.a.mov_imm(METHOD, rjava_runtime::meta::address_of(method).into());
                e.a.jump(vm().stubs.stack_exhausted);
            });
            self.a.jump_if(Cond::Below, exhausted);
        }
        self.a.push(RBP);
        self.a.mov(W64, RBP, RSP);
        if frame_bytes > 0 {
            self.a.alu_imm(Alu::Sub, W64, RSP, frame_bytes);
        }
    }

    fn write_block(&mut self, block: BlockId) {
        let (lir, allocation) = (self.lir, self.allocation);
        self.block = block;
        for &instruction in &lir.blocks[block.index()] {
            self.instruction = instruction;
            allocation.moves_before(instruction).for_each(|it| self.copy(it.ty, it.to, it.from));
            self.writers[instruction as usize](self);
            allocation.move_after(lir, instruction).into_iter().for_each(|it| self.copy(it.ty, it.to, it.from));
        }
    }

    fn blocks_with_code(&mut self) -> Vec<BlockId> {
        let Unit { cfg, layout, .. } = self.unit;
        for &block in cfg.order[1..].iter().rev() {
            if let Some(target) = self.only_jumps(block) {
                self.destinations[block.index()] = self.destinations[target.index()];
            }
        }
        layout.order.iter().copied().filter(|&block| self.destinations[block.index()] == block).collect()
    }

    /// For the block at which the rounds of a hot loop start. Without a poll, the latch repeats the header's test.
    fn alignment(&self, block: BlockId) -> u32 {
        let Unit { graph, cfg, .. } = self.unit;
        let Some(it) = cfg.loop_of(block).map(|index| &cfg.loops[index]).filter(|it| it.is_innermost) else { return 1 };
        let is_inverted = !self.polls_at(it.header) && self.length_of(it.header) <= MOST_REPEATED;
        let starts_round = if is_inverted { graph[block].predecessors[..] == [it.header] } else { block == it.header };
        match cfg.iterations(it) {
            _ if !starts_round => 1,
            24.0.. => 32,
            6.0.. => 16,
            _ => 1,
        }
    }

    fn allowance(&self, block: BlockId) -> usize {
        let Unit { graph, cfg, .. } = self.unit;
        let Some(it) = cfg.loop_of(block).map(|index| &cfg.loops[index]) else {
            return if cfg.frequency(block) > 0.1 { MOST_REPEATED } else { 0 };
        };
        let ends_in_table = |&block: &BlockId| matches!(graph[graph.terminator(block)].op, Op::Jump(_));
        match cfg.frequency(block) / cfg.frequency(it.header) {
            0.02.. if it.blocks.iter().take(3).any(ends_in_table) => MOST_REPEATED_BEFORE_TABLE,
            0.1.. => MOST_REPEATED,
            _ => 0,
        }
    }

    /// In instructions. Those with much code count as too many to repeat.
    fn length_of(&self, block: BlockId) -> usize {
        let length = |&instruction: &u32| match self.unit.graph[self.lir.instructions[instruction as usize].node].op {
            Op::Poll => 0,
            op if op.may_collect() || matches!(op, Op::Call(_) | Op::Unlock) => MOST_REPEATED_BEFORE_TABLE + 1,
            _ => 1 + self.allocation.moves_before(instruction).count() / 2,
        };
        self.lir.blocks[block.index()].iter().take(MOST_REPEATED_BEFORE_TABLE + 2).map(length).sum()
    }

    fn only_jumps(&self, block: BlockId) -> Option<BlockId> {
        let graph = self.unit.graph;
        let (&[only], &[target]) = (&self.lir.blocks[block.index()][..], &graph[block].successors[..]) else {
            return None;
        };
        let is_bare = self.allocation.moves_before(only).next().is_none() && !self.closes_polled_loop(block, target);
        is_bare.then_some(target)
    }

    fn polls_at(&self, header: BlockId) -> bool {
        let graph = self.unit.graph;
        graph[graph[header].nodes[0]].state.is_some()
    }

    pub fn closes_polled_loop(&self, from: BlockId, to: BlockId) -> bool {
        self.unit.graph.is_loop_header(to) && self.unit.graph[to].predecessors[1] == from && self.polls_at(to)
    }

    /// Where the code goes on for a successor of the current block.
    pub fn successor(&self, number: usize) -> BlockId {
        self.destinations[self.unit.graph[self.block].successors[number].index()]
    }

    pub fn label(&self, block: BlockId) -> Label {
        self.labels[block.index()]
    }

    /// Ends the current block. A short target is written again, which saves the jump.
    pub fn go_to(&mut self, block: BlockId) {
        if Some(block) == self.next {
            return;
        }
        match self.repeatable.checked_sub(self.length_of(block)) {
            Some(left) => {
                self.repeatable = left;
                self.write_block(block);
            }
            None => self.a.jump(self.label(block)),
        }
    }

    /// Whether the current block is a case of a switch with which its loop starts.
    pub fn may_repeat_dispatch(&self) -> bool {
        self.repeatable > MOST_REPEATED
    }

    pub fn operand(&self, place: Handle) -> Operand {
        self.lir.operands_of(self.instruction)[usize::from(place.0)]
    }

    pub fn reg(&self, place: Handle) -> Reg {
        let Location::Register(register) = self.operand(place).location else { unreachable!("a constraint was met") };
        Reg(register)
    }

    pub fn xmm(&self, place: Handle) -> Xmm {
        Xmm(self.reg(place).0 - FIRST_XMM)
    }

    pub fn rm(&self, source: Source) -> Rm {
        match source {
            Source::Memory(address) => self.mem(address).into(),
            Source::Operand(place) if let Location::Slot(offset) = self.operand(place).location => {
                Mem::at(RBP, offset).into()
            }
            Source::Operand(place) => Rm::Register(self.reg(place).0 % FIRST_XMM),
        }
    }

    /// Returns the label of code that will be written out of line, where the operands are no longer known.
    pub fn defer(&mut self, writer: impl FnOnce(&mut Emitter<'g, '_>) + 'g) -> Label {
        let label = self.a.label();
        self.deferred.push((label, Box::new(writer)));
        label
    }

    pub fn describe(&mut self, action: Action) -> Site {
        self.recorder.describe(self.instruction, self.a.offset(), action)
    }

    /// Out-of-line code that has the runtime carry out the action, with every register preserved.
    pub fn slow_path(&mut self, action: Action, resume: Option<Label>) -> Label {
        let site = self.describe(action);
        self.defer(move |e| {
            e.call_slow_path(site);
            resume.into_iter().for_each(|label| e.a.jump(label));
        })
    }

    pub fn call_slow_path(&mut self, site: Site) {
        self.a.call(stubs().slow_path(self.recorder.tables.vector_bytes));
        self.recorder.add(self.a.offset(), site);
    }

    /// Before other code runs, whose SSE instructions would be slow otherwise.
    pub fn clear_upper_halves(&mut self) {
        if self.recorder.tables.vector_bytes > 16 {
            self.a.clear_upper_halves();
        }
    }
}
