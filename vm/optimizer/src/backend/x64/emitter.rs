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

pub type Writer<'g> = Box<dyn FnOnce(&mut Emitter<'g, '_>) + 'g>;

pub struct Emitter<'g, 'l> {
    pub a: Assembler,
    pub unit: Unit<'g>,
    pub lir: &'l Lir,
    allocation: &'l Allocation,
    pub recorder: Recorder<'l>,
    /// Where a jump to each block goes, which is a later block if that one has no code.
    destinations: Vec<BlockId>,
    labels: Vec<Label>,
    pub block: BlockId,
    /// The block whose code follows.
    pub next: Option<BlockId>,
    instruction: u32,
    /// The slow path of each loop's poll.
    pub polls: FxHashMap<BlockId, Label>,
    pub detours: FxHashMap<&'static Method, Label>,
    /// Slow paths, which follow the last block.
    deferred: Vec<(Label, Writer<'g>)>,
}

pub fn write<'g>(
    unit: Unit<'g>,
    entry: Entry,
    (lir, mut writers): (&Lir, Vec<Option<Writer<'g>>>),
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
        allocation,
        recorder: Recorder::new(unit, lir, allocation, tables),
        destinations: (0..unit.graph.blocks.len() as u32).map(BlockId).collect(),
        block: BlockId::ENTRY,
        next: None,
        instruction: 0,
        polls: FxHashMap::default(),
        detours: FxHashMap::default(),
        deferred: Vec::new(),
    };
    e.prologue(entry);
    let order = e.order_blocks();
    for (index, &(block, alignment)) in order.iter().enumerate() {
        (e.block, e.next) = (block, order.get(index + 1).map(|&(next, _)| next));
        e.a.align(alignment);
        e.a.bind(e.labels[block.index()]);
        for &instruction in &lir.blocks[block.index()] {
            e.instruction = instruction;
            allocation.moves_before(instruction).for_each(|it| e.copy(it.ty, it.to, it.from));
            writers[instruction as usize].take().expect("an instruction is written once")(&mut e);
            allocation.move_after(lir, instruction).into_iter().for_each(|it| e.copy(it.ty, it.to, it.from));
        }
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

    /// The blocks that have code, each with its alignment.
    fn order_blocks(&mut self) -> Vec<(BlockId, u32)> {
        let Unit { graph, cfg, layout, .. } = self.unit;
        for &block in cfg.order[1..].iter().rev() {
            if let Some(target) = self.only_jumps(block) {
                self.destinations[block.index()] = self.destinations[target.index()];
            }
        }
        let has_code = layout.order.iter().filter(|&&block| self.destinations[block.index()] == block);
        let mut order: Vec<_> = has_code.map(|&block| (block, 1)).collect();
        let mut start = 0;
        while let Some(&(block, _)) = order.get(start) {
            let around = cfg.loop_of(block).map(|index| (index, &cfg.loops[index]));
            let Some((index, it)) = around.filter(|(_, it)| it.header == block && it.is_innermost) else {
                start += 1;
                continue;
            };
            let length = order[start..].iter().take_while(|(block, _)| cfg.loop_of(*block) == Some(index)).count();
            let (body, iterations) = (&mut order[start..start + length], cfg.iterations(it));
            // With its test last, a loop without a poll has one branch in each round.
            let tests_first = graph[block].successors.iter().any(|&next| !cfg.contains(index, next));
            if tests_first && !self.polls_at(block) && iterations >= 3.0 {
                body.rotate_left(1);
            }
            body[0].1 = match iterations {
                24.0.. => 32,
                6.0.. => 16,
                _ => 1,
            };
            start += length;
        }
        order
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

    pub fn go_to(&mut self, block: BlockId) {
        if Some(block) != self.next {
            self.a.jump(self.label(block));
        }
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
