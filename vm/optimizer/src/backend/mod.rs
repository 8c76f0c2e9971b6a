//! The x86-64 back end: one linear scan over the laid-out blocks that allocates registers and emits code.
//!
//! There is no second IR and no table of constraints. The code for each node asks for its operands and its result where
//! it wants them, and the allocator emits the loads and stores that this takes on the spot. A node makes all its
//! requests before its first jump.

mod arithmetic;
mod calls;
mod control;
mod edges;
mod interfaces;
mod layout;
mod liveness;
mod memory;
mod objects;
pub mod packed;
mod registers;
mod sites;
mod x64 {
    pub mod vector;
}

pub use interfaces::forget_dead_classes;
pub use memory::{is_plain_load, takes_memory_operand};
pub use registers::Register;
pub use x64::vector;

use crate::ir::*;
use crate::runtime::tables::SideTables;
use layout::Layout;
use liveness::{Liveness, STEP};
use registers::{Assignment, ValueInfo};
use rjava_arch::assembler::{Alu, Assembler, Label};
use rjava_arch::convention::{ARGUMENTS, METHOD, STACK_LIMIT};
use rjava_arch::operand::{Width::*, *};
use rjava_heap::Slot;
use rjava_runtime::vm;
use rustc_hash::FxHashMap;
use std::sync::LazyLock;

/// The frame of a graph with no more nodes fits the reserve below the stack's limit, so it is built before the check.
const SMALL_GRAPH: usize = 2000;
/// So do the interpreter's frames that may take its place, if they need no more than this.
const SMALL_INTERPRETED_BYTES: usize = 8192;
/// A return address and a frame link.
const LINK_BYTES: usize = 16;

/// How the code is entered.
#[derive(Clone, Copy)]
pub enum Entry {
    Call(&'static rjava_runtime::Method),
    /// By a jump from a baseline frame of this size, which becomes the top of the optimized one.
    Loop {
        frame_bytes: u32,
    },
}

/// `roots` has a slot for each object constant that the graph uses.
pub fn emit(graph: &Graph, entry: Entry, roots: &[Option<&'static Slot>]) -> (Assembler, SideTables) {
    // A signal handler must find them made.
    crate::runtime::stubs::stubs();
    let cfg = Cfg::of(graph);
    let layout = Layout::of(graph, &cfg);
    let liveness = Liveness::of(graph, &cfg, &layout);
    let mut a = Assembler::new();
    let mut emitter = Emitter {
        labels: graph.blocks.iter().map(|_| a.label()).collect(),
        a,
        graph,
        cfg: &cfg,
        layout: &layout,
        liveness: &liveness,
        roots,
        block: BlockId::ENTRY,
        position: 0,
        assignment: Assignment::EMPTY,
        entries: vec![None; graph.blocks.len()],
        values: vec![ValueInfo::UNPLACED; graph.nodes.len()],
        pinned: 0,
        promised: 0,
        result: None,
        slots: Vec::new(),
        reserved_bytes: if let Entry::Loop { frame_bytes } = entry { frame_bytes } else { 0 },
        state_seen_in: vec![None; graph.states.len()],
        pending_jump: None,
        polls: FxHashMap::default(),
        scratch_holds: None,
        unloaded: None,
        detours: FxHashMap::default(),
        deferred: Vec::new(),
        recorder: sites::Recorder::new(graph),
    };
    emitter.method(entry);
    emitter.finish()
}

type Deferred<'g> = Box<dyn FnOnce(&mut Emitter<'g>) + 'g>;

struct Emitter<'g> {
    a: Assembler,
    graph: &'g Graph,
    cfg: &'g Cfg,
    layout: &'g Layout,
    liveness: &'g Liveness,
    roots: &'g [Option<&'static Slot>],
    labels: Vec<Label>,
    block: BlockId,
    position: u32,

    assignment: Assignment,
    /// For each block that an edge has reached.
    entries: Vec<Option<Assignment>>,
    values: Vec<ValueInfo>,
    /// The registers that the current node uses.
    pinned: u32,
    /// The registers that hold something at the current loop's header.
    promised: u32,
    /// The current node's output, which holds its value once the node ends.
    result: Option<Register>,
    /// For each slot of the frame, the span in which it is taken.
    slots: Vec<(u32, u32)>,
    reserved_bytes: u32,
    state_seen_in: Vec<Option<BlockId>>,

    /// The last block's way out, which is left unwritten in case the next block makes it needless.
    pending_jump: Option<control::Exit>,
    /// The slow path of each loop's poll.
    polls: FxHashMap<BlockId, Label>,
    /// An array, an index and a scale whose sum the last node left in `rax`.
    scratch_holds: Option<(Id, Id, u8)>,
    /// A load that was left to the next node, with its operand. The operand's registers stay pinned.
    unloaded: Option<(Id, Mem)>,
    detours: FxHashMap<&'static rjava_runtime::Method, Label>,
    /// Slow paths, which follow the last block.
    deferred: Vec<Deferred<'g>>,
    recorder: sites::Recorder,
}

impl<'g> Emitter<'g> {
    fn method(&mut self, entry: Entry) {
        // Sizes are filled in at the end. This one forces the long encoding.
        const UNKNOWN: i32 = i32::MIN;
        let (interpreted_bytes, mut checked_size_field) = (interpreted_bytes(self.graph), None);
        if let Entry::Call(method) = entry {
            if self.graph.size() > SMALL_GRAPH || interpreted_bytes > SMALL_INTERPRETED_BYTES {
                self.a.lea(W64, RAX, Mem::at(RSP, UNKNOWN));
                checked_size_field = Some(self.a.offset() - 4);
                self.a.alu(Alu::Cmp, W64, RAX, STACK_LIMIT);
                let exhausted = self.defer(move |e| {
                    e.a.mov_imm(METHOD, rjava_runtime::meta::address_of(method).into());
                    e.a.jump(vm().stubs.stack_exhausted);
                });
                self.a.jump_if(Cond::Below, exhausted);
            }
            self.a.push(RBP);
            self.a.mov(W64, RBP, RSP);
        }
        self.a.lea(W64, RSP, Mem::at(RBP, UNKNOWN));
        let size_field = self.a.offset() - 4;

        self.note_wishes();
        self.entries[0] = Some(Assignment::EMPTY);
        self.layout.order.iter().for_each(|&block| self.block(block));
        self.flush_jump(None);
        std::mem::take(&mut self.deferred).into_iter().for_each(|emit| emit(self));
        // Room for the patch that follows a last call.
        self.a.raw(&[0xcc; 5]);

        let frame_bytes = (self.reserved_bytes as i32 + 8 * self.slots.len() as i32 + 15) & !15;
        self.a.patch(size_field, -frame_bytes);
        let stack_bytes = interpreted_bytes.max(frame_bytes as usize + LINK_BYTES);
        if let Some(field) = checked_size_field {
            self.a.patch(field, -(stack_bytes as i32));
        }
        self.recorder.set_stack_bytes(stack_bytes);
    }

    fn note_wishes(&mut self) {
        let graph = self.graph;
        for &block in self.layout.order.iter().rev() {
            liveness::phi_inputs(graph, block).for_each(|(phi, input)| self.info(input).phi = phi);
            for node in graph[block].nodes.iter().rev().map(|&id| &graph[id]) {
                if let Op::Call(Callee::Direct(_) | Callee::Dispatched(_)) = node.op {
                    let in_registers = calls::argument_slots(graph, node).filter(|&(_, slot)| slot < ARGUMENTS.len());
                    for (argument, slot) in in_registers.filter(|&(argument, _)| !graph[argument].ty.is_floating()) {
                        self.info(argument).preferred = ARGUMENTS[slot].0;
                    }
                }
            }
        }
    }

    fn block(&mut self, block: BlockId) {
        let graph = self.graph;
        let entry = &mut self.entries[block.index()];
        let entry = if graph[block].predecessors.len() > 1 { entry.clone() } else { entry.take() };
        self.adopt(entry.expect("a block follows one of its predecessors"));
        let header = self.cfg.loop_of(block).and_then(|it| self.entries[self.cfg.loops[it].header.index()].as_ref());
        self.promised = header.map_or(0, |entry| entry.occupied().map(|(register, _)| 1 << register).sum());
        (self.block, self.position, self.scratch_holds) = (block, self.liveness.start[block.index()], None);
        self.find_last_uses();
        if self.bypass() {
            return;
        }
        self.flush_jump(Some(block));
        self.align_if_hot_loop();
        self.a.bind(self.labels[block.index()]);
        for &id in &graph[block].nodes {
            self.node(id);
            if let Some(register) = self.result.take() {
                self.bind(id, register);
            }
            if self.unloaded.is_none_or(|(load, _)| load != id) {
                (self.pinned, self.unloaded) = (0, None);
            }
            self.position += STEP;
        }
    }

    fn find_last_uses(&mut self) {
        let (graph, block) = (self.graph, self.block);
        for (index, &id) in graph[block].nodes.iter().enumerate().rev() {
            let (node, position) = (&graph[id], self.position + STEP * index as u32);
            let mut note = |value: &Id, position: u32| {
                let last_use = &mut self.values[value.index()].last_use;
                *last_use = position.max(*last_use);
            };
            node.inputs.iter().for_each(|input| note(input, position));
            let is_new = |link: &StateId| self.state_seen_in[link.index()].replace(block) != Some(block);
            let in_states = graph.chain(node.state).take_while(is_new).flat_map(|link| &graph[link].values);
            in_states.for_each(|value| note(value, position + u32::from(matches!(node.op, Op::Call(_)))));
        }
    }

    fn node(&mut self, id: Id) {
        let node = &self.graph[id];
        if !memory::spares_scratch(node) {
            self.scratch_holds = None;
        }
        match node.op {
            Op::Constant(_) | Op::Object(_) | Op::Class(_) | Op::Virtual(_) | Op::Phi => unreachable!("not in a list"),
            Op::Parameter(slot) => self.parameter(id, slot),
            Op::Local(slot) => self.read(id, rjava_arch::convention::slot(slot.into())),
            Op::HeldLock(depth) => self.held_lock(id, depth),
            Op::Caught => self.take_from(id, RAX.0),
            Op::Unary(op) => self.unary(id, op),
            Op::Binary(op) => self.binary(id, op),
            Op::MultiplyAdd => self.multiply_add(id),
            Op::Order(comparison) => self.order(id, comparison),
            Op::Select(condition) => self.select(id, condition),
            Op::CurrentThread
            | Op::ClassOf
            | Op::Length
            | Op::Mirrored
            | Op::Mirror
            | Op::Component
            | Op::HasFinalizer => self.property(id),
            Op::Address => self.array_address(id),
            Op::Load(access) => self.load_memory(id, access),
            Op::Store(access) => self.store_memory(id, access),
            Op::Atomic(op, access) => self.atomic(id, op, access),
            Op::WriteBarrier(access) => self.write_barrier(id, access),
            Op::Fence(fence) => rjava_compiler::emit::fence(&mut self.a, fence),
            Op::Pause => self.a.pause(),
            Op::KeepAlive => {}
            Op::Vector(..) | Op::VectorAccess(_) => unreachable!("no pass makes vectors"),
            Op::IsInitialized(class) => self.is_initialized(id, class),
            Op::New(class) => self.new_instance(id, class),
            Op::NewArray(class) => self.new_array(id, class),
            Op::Box(class) => self.new_box(id, class),
            Op::Lock => self.lock(id),
            Op::Unlock => self.unlock(id),
            Op::Guard(condition, trap) => self.guard(id, condition, trap),
            Op::Poll | Op::EntryPoll => self.poll(id),
            Op::Call(callee) => self.call(id, callee),
            Op::VectorLoop(index) => self.vector_loop(id, &self.graph.tables.vector_loops[index as usize]),
            Op::Goto | Op::If(_) | Op::Jump(_) | Op::Catch => self.branch(id),
            Op::Return | Op::Throw | Op::Deoptimize(_) | Op::Unreachable => self.exit(id),
        }
        if node.op.may_collect() {
            // Constants are reloaded rather than tracked.
            let constants = self.assignment.occupied().filter(|&(_, value)| self.graph[value].op.is_floating());
            constants.collect::<Vec<_>>().into_iter().for_each(|(register, _)| self.unbind(register));
        }
    }

    /// Returns the label of code that will be written out of line. It must ask nothing of the allocator.
    fn defer(&mut self, emit: impl FnOnce(&mut Emitter<'g>) + 'g) -> Label {
        let label = self.a.label();
        self.deferred.push(Box::new(move |emitter| {
            emitter.a.bind(label);
            emit(emitter);
        }));
        label
    }

    fn root(&self, index: u32) -> &'static Slot {
        self.roots[index as usize].expect("a used constant has a root")
    }
}

/// The most stack that deoptimization can need for the interpreter's frames.
fn interpreted_bytes(graph: &Graph) -> usize {
    // A state is made after its parent.
    let mut totals: Vec<usize> = Vec::with_capacity(graph.states.len());
    for state in &graph.states {
        let own = if let Part::Frame(at) = state.part { at.method.frame_bytes as usize + LINK_BYTES } else { 0 };
        totals.push(own + state.parent.map_or(0, |parent| totals[parent.index()]));
    }
    totals.into_iter().max().unwrap_or(0)
}

#[derive(Clone, Copy)]
pub struct Cpu {
    /// AVX2, and what came with it: FMA, BMI, LZCNT, POPCNT and SSE4. Otherwise only SSE2 is used.
    pub is_modern: bool,
}

impl Cpu {
    pub fn vector_bytes(self) -> usize {
        if self.is_modern { 32 } else { 16 }
    }
}

pub fn cpu() -> Cpu {
    static CPU: LazyLock<Cpu> = LazyLock::new(|| {
        use std::is_x86_feature_detected as has;
        let features = [has!("avx2"), has!("fma"), has!("bmi1"), has!("bmi2"), has!("lzcnt"), has!("popcnt")];
        Cpu { is_modern: vm().options.flags.use_avx >= 2 && !features.contains(&false) }
    });
    *CPU
}
