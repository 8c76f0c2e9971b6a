//! From bytecode to SSA, inlining as it goes.
//!
//! A [`Parser`] runs one activation abstractly, block by block, and starts another for each method that it inlines.
//! Everything is written through the editor, so a callee is parsed knowing the constants and classes of its arguments,
//! which is what makes method handles and lambdas fold away. Where the profile shows that something never happened,
//! a guard takes the place of the code for it.

mod branches;
mod calls;
mod dispatch;
mod evidence;
mod exceptions;
mod handles;
mod inlining;
mod instructions;
mod intrinsics;
mod loops;
mod members;
mod objects;
pub mod refusals;
mod shape;
mod splitting;

use crate::constants::Constants;
use crate::editor::{Check, Editor, Path};
use crate::ir::*;
use crate::queue::Request;
use crate::runtime::code::LoopEntry;
use crate::runtime::contexts::Context;
use crate::runtime::history;
use crate::tiering::Stage;
use evidence::Contexts;
pub use inlining::{LEAST_WORK, TRIVIAL};
use refusals::Decision;
use rjava_classfile::bytecode::{self, Instruction};
use rjava_classfile::flow::{self, FlowView};
use rjava_classfile::{Code, descriptor};
use rjava_compiler::MethodRecord;
use rjava_compiler::profile::Profile;
use rjava_runtime::{Field, Method};
use rustc_hash::FxHashMap;
use shape::Shape;
use smallvec::SmallVec;
use std::rc::Rc;

/// A method that cannot be compiled, and why.
pub struct Bailout(pub &'static Method, pub &'static str);

type Result<T = ()> = std::result::Result<T, Bailout>;

/// How many blocks a path skips at most because it knows where they lead.
const MOST_SKIPPED_BLOCKS: usize = 4;

/// What parsing has shown, besides the graph.
#[derive(Default)]
pub struct Findings {
    /// Kept only if they are to be printed.
    pub decisions: Vec<Decision>,
    /// Whether a larger budget or counts of its own might change the graph.
    pub could_improve: bool,
    /// How often calls with several targets run that no counting code has looked at.
    pub uncounted_dispatch: f32,
    /// How often all calls run, inlined or not, for each run of the compiled method.
    pub work: f32,
    /// The part of that which lies within each inlined call.
    work_within: FxHashMap<Context, f32>,
}

/// `excluded` methods are not inlined.
pub fn build(
    Request { method: root, loop_entry: entry, stage }: Request,
    earlier: &Findings,
    excluded: &[&'static Method],
    constants: &mut Constants<'_>,
) -> Result<(Graph, Findings)> {
    let context = (stage != Stage::Quick).then(|| Context::root(root, entry));
    let shape = root.code().and_then(|code| {
        let flow = root.flow_aside(constants.t);
        constants.t.blocking(|| Shape::of(code, flow, entry.map_or(0, |entry| entry.bci)))
    });
    let shape = shape.ok_or(Bailout(root, "its loops are too entangled"))?;
    let mut builder = Builder {
        e: Editor::new(Tables::default(), 256, constants),
        stage,
        is_cautious: history::calls_for_caution(root),
        expects_long_copies: history::makes_long_copies(root),
        bets_on_contexts: stage == Stage::Thorough && history::trusts_contexts(root),
        probe_nodes: 0,
        inlined_calls: 0,
        loop_copies: 0,
        earlier,
        excluded,
        shapes: FxHashMap::default(),
        fields: FxHashMap::default(),
        active: Vec::new(),
        findings: Findings::default(),
    };
    let caller = Caller { state: None, catches: false, frequency: 1.0 };
    let mut parser = Parser::new(&mut builder, root, &shape, caller, context.into_iter().collect());
    match entry {
        Some(entry) => parser.enter_at_loop(entry)?,
        None => parser.enter_from_call(),
    }
    parser.run()?;
    let Parser { returns, throws, .. } = parser;
    for (exits, op) in [(returns, Op::Return), (throws, Op::Throw)] {
        for (path, value) in exits {
            builder.e.constants.t.let_pause_in();
            builder.e.resume(path);
            builder.e.end(op, if value == Id::NONE { &[] } else { std::slice::from_ref(&value) }, None);
        }
    }
    Ok((builder.e.graph, builder.findings))
}

/// What the parsers of one compilation share.
struct Builder<'c, 't> {
    e: Editor<'c, Constants<'t>>,
    stage: Stage,
    /// Nothing is left out just because the profile has not seen it.
    is_cautious: bool,
    /// A long copy of an array gets a call, and does not deoptimize.
    expects_long_copies: bool,
    /// What the shared profile has seen may be left out if the calling context has not.
    bets_on_contexts: bool,
    /// The nodes that only count, and take nothing from the budget.
    probe_nodes: usize,
    inlined_calls: usize,
    /// The peeled iterations after which their loops had to be parsed again.
    loop_copies: usize,
    /// From an earlier parse of the same compilation, or empty.
    earlier: &'c Findings,
    excluded: &'c [&'static Method],
    shapes: FxHashMap<&'static Method, Option<Rc<Shape>>>,
    fields: FxHashMap<&'static Field, (Mode, Stamp)>,
    /// The methods being parsed, outermost first.
    active: Vec<&'static Method>,
    findings: Findings,
}

impl Builder<'_, '_> {
    fn shape_of(&mut self, method: &'static Method) -> Option<Rc<Shape>> {
        self.shapes.entry(method).or_insert_with(|| Shape::of(method.code()?, method.flow(), 0).map(Rc::new)).clone()
    }
}

#[derive(Clone, Copy)]
struct Caller {
    state: Option<StateId>,
    /// Whether some caller has a handler around its call.
    catches: bool,
    /// How often the call runs for each run of the compiled method.
    frequency: f32,
}

#[derive(Clone, Default)]
struct Frame {
    /// The locals, then the stack.
    slots: Vec<Id>,
    locks: SmallVec<[Id; 2]>,
    nested_locks: u32,
}

/// A way in which an instruction or a method has ended, with its value or `NONE`.
type Outcome = (Path, Id);

struct Parser<'p, 'c, 't> {
    b: &'p mut Builder<'c, 't>,
    method: &'static Method,
    code: Code<'static>,
    flow: FlowView<'static>,
    shape: &'p Shape,
    record: Option<&'static MethodRecord>,
    profile: Option<&'static Profile>,
    contexts: Contexts,
    caller: Caller,

    frame: Frame,
    bci: u32,
    next_bci: u32,
    /// The state before the current instruction, once it is needed.
    before: Option<StateId>,
    block: usize,
    has_counted_block: bool,
    /// How many blocks the current path is skipping.
    skipped_blocks: usize,
    /// Differs for each peeled iteration of the loops around here.
    iteration: u32,
    arrivals: Vec<Vec<(Path, Frame)>>,

    returns: Vec<Outcome>,
    throws: Vec<Outcome>,
}

impl<'p, 'c, 't> Parser<'p, 'c, 't> {
    fn new(
        b: &'p mut Builder<'c, 't>,
        method: &'static Method,
        shape: &'p Shape,
        caller: Caller,
        contexts: Contexts,
    ) -> Self {
        let (code, record) = (method.code().expect("a method with a shape"), MethodRecord::if_made(method));
        b.e.constants.build_on(method);
        b.active.push(method);
        let mut slots = Vec::with_capacity(usize::from(code.max_locals) + usize::from(code.max_stack));
        slots.resize(code.max_locals.into(), Id::NONE);
        Parser {
            b,
            method,
            code,
            flow: method.flow(),
            shape,
            record,
            profile: record.and_then(MethodRecord::profile),
            contexts,
            caller,
            frame: Frame { slots, ..Frame::default() },
            bci: 0,
            next_bci: 0,
            before: None,
            block: 0,
            has_counted_block: false,
            skipped_blocks: 0,
            iteration: 0,
            arrivals: shape.blocks.iter().map(|_| Vec::new()).collect(),
            returns: Vec::new(),
            throws: Vec::new(),
        }
    }

    /// The first slot, type and stamp of each parameter.
    fn parameters(&self) -> impl Iterator<Item = (usize, Ty, Stamp)> + use<> {
        let class = self.method.class();
        let this = if class.is_interface() { Stamp::NOT_NULL } else { Stamp::instance_of(class).and(Stamp::NOT_NULL) };
        let declared =
            descriptor::parameters(self.method.descriptor().0).map(move |it| members::declared_stamp(class, it));
        let stamps = (!self.method.access.is_static()).then_some(this).into_iter().chain(declared);
        // Nothing makes a caller narrow its arguments.
        let loosened = |((slot, kind), stamp)| match Ty::of(kind) {
            Ty::Ref => (slot, Ty::Ref, stamp),
            ty => (slot, ty, Stamp::of(ty)),
        };
        rjava_runtime::execution::argument_kinds(self.method).zip(stamps).map(loosened)
    }

    fn enter_from_call(&mut self) {
        for (slot, ty, stamp) in self.parameters() {
            self.frame.slots[slot] = self.b.e.add(Op::Parameter(slot as u16), ty, &[], None, stamp);
        }
        self.lock_method();
        let state = self.state_at(0, self.frame.slots.len());
        self.tick();
        self.b.e.effect(Op::EntryPoll, &[], Some(state));
    }

    fn enter_at_loop(&mut self, LoopEntry { bci, locks }: LoopEntry) -> Result {
        let live = self.flow.at(bci).filter(|state| state.depth() == 0);
        let live = live.ok_or(Bailout(self.method, "the loop has operands on the stack"))?;
        let is_assigned = |slot: usize| {
            let stores = |(_, it)| matches!(it, Instruction::Store(_, local) if usize::from(local) == slot);
            bytecode::instructions(self.code.bytes).any(stores)
        };
        let unchanged: Vec<_> =
            self.parameters().filter(|&(slot, ty, _)| ty == Ty::Ref && !is_assigned(slot)).collect();
        let (pool, is_static) = (self.method.version().pool, self.method.access.is_static());
        let kinds = flow::local_kinds(pool, self.code, &self.method.descriptor(), is_static, bci);
        for slot in (0..self.code.max_locals).filter(|&slot| live.is_live(slot.into())) {
            let Some(ty) = kinds[usize::from(slot)].map(Ty::of) else { continue };
            let stamp = unchanged.iter().find(|it| it.0 == slot.into()).map_or(Stamp::of(ty), |it| it.2);
            self.frame.slots[usize::from(slot)] = self.b.e.add(Op::Local(slot), ty, &[], None, stamp);
        }
        self.take_over_locks(locks)
    }

    /// The frame has been set up.
    fn run(&mut self) -> Result {
        self.count_entry();
        self.arrive_in(0);
        (0..self.shape.blocks.len()).try_for_each(|block| self.parse_block(block))?;
        self.b.active.pop();
        Ok(())
    }

    fn parse_block(&mut self, block: usize) -> Result {
        if !self.merge_arrivals(block)? {
            return Ok(());
        }
        self.offer_checkpoint(self.shape.blocks[block].start);
        let shape = self.shape;
        match shape.loop_at(block) {
            Some(it) => self.parse_loop(it),
            None => self.parse_instructions(block),
        }
    }

    fn parse_instructions(&mut self, block: usize) -> Result {
        (self.block, self.has_counted_block) = (block, false);
        let mut bci = self.shape.blocks[block].start;
        while self.b.e.is_reachable() {
            self.b.e.constants.t.let_pause_in();
            bci = self.execute_at(bci)?;
            if self.b.e.is_reachable() && self.flow.is_block_start(bci) {
                self.go_to(bci)?;
            }
        }
        Ok(())
    }

    /// Returns the bci that follows.
    fn execute_at(&mut self, bci: u32) -> Result<u32> {
        let (instruction, next) = bytecode::decode(self.code.bytes, bci);
        let current = (self.bci, self.next_bci, self.before);
        (self.bci, self.next_bci, self.before) = (bci, next, None);
        self.execute(instruction)?;
        (self.bci, self.next_bci, self.before) = current;
        Ok(next)
    }

    /// Whether any path has arrived.
    fn merge_arrivals(&mut self, block: usize) -> Result<bool> {
        let arrivals = std::mem::take(&mut self.arrivals[block]);
        let (paths, mut frames): (Vec<_>, Vec<_>) = arrivals.into_iter().unzip();
        let Some(mut frame) = frames.pop() else { return Ok(false) };
        self.b.e.merge(paths);
        if frames.iter().any(|other| (other.locks.len(), other.nested_locks) != (frame.locks.len(), frame.nested_locks))
        {
            return Err(self.unbalanced());
        }
        let live = self.flow.at(self.shape.blocks[block].start).expect("a reachable block");
        let mut merge = |last: &mut Id, of: &dyn Fn(&Frame) -> Id| {
            *last = self.b.e.phi(&frames.iter().map(of).chain([*last]).collect::<SmallVec<[Id; 8]>>());
        };
        for (slot, value) in frame.slots.iter_mut().enumerate() {
            if slot < self.code.max_locals.into() && !live.is_live(slot) {
                *value = Id::NONE;
            } else if !frames.is_empty() {
                merge(value, &|other| other.slots[slot]);
            }
        }
        frame.locks.iter_mut().enumerate().for_each(|(number, lock)| merge(lock, &|other| other.locks[number]));
        self.frame = frame;
        Ok(true)
    }

    /// Ends the current path at a block's start. The path runs the block on its own if that only returns, which keeps
    /// its value apart, or only tests what this path knows.
    fn go_to(&mut self, bci: u32) -> Result {
        if !self.b.e.is_reachable() {
            return Ok(());
        }
        let block = self.shape.successor(self.block, bci);
        if self.skipped_blocks == MOST_SKIPPED_BLOCKS || self.shape.loop_at(block).is_some() || !self.is_foregone(block)
        {
            self.arrive_in(block);
            return Ok(());
        }
        let current = (self.frame.clone(), self.block, self.has_counted_block);
        self.skipped_blocks += 1;
        self.parse_instructions(block)?;
        self.skipped_blocks -= 1;
        (self.frame, self.block, self.has_counted_block) = current;
        Ok(())
    }

    fn is_foregone(&self, block: usize) -> bool {
        let shape::Block { start, last, .. } = self.shape.blocks[block];
        let (first, next) = bytecode::decode(self.code.bytes, start);
        let tested = match first {
            Instruction::Return(_) => return self.frame.locks.is_empty(),
            Instruction::Goto(_) => return true,
            Instruction::If(..) | Instruction::Switch(_) => self.peek(1),
            Instruction::Load(_, local) if next == last => match bytecode::decode(self.code.bytes, last).0 {
                Instruction::If(..) | Instruction::Switch(_) => self.frame.slots[usize::from(local)],
                _ => return false,
            },
            _ => return false,
        };
        let stamp = self.b.e.stamp(tested);
        stamp.single().is_some() || self.b.e.graph[tested].ty == Ty::Ref && stamp.excludes(0)
    }

    fn arrive(&mut self, bci: u32) {
        if self.b.e.is_reachable() {
            self.arrive_in(self.shape.successor(self.block, bci));
        }
    }

    fn arrive_in(&mut self, block: usize) {
        self.arrivals[block].extend(self.b.e.leave().map(|path| (path, self.frame.clone())));
    }

    fn unbalanced(&self) -> Bailout {
        Bailout(self.method, "its locking is not balanced")
    }

    /// The frame's first slots, as they are now, for going on at `bci`.
    fn state_at(&mut self, bci: u32, slots: usize) -> StateId {
        let (live, locals) = (self.flow.at(bci).expect("a reachable instruction"), usize::from(self.code.max_locals));
        let slots = self.frame.slots[..slots].iter().enumerate();
        let slots = slots.map(|(slot, &value)| if slot >= locals || live.is_live(slot) { value } else { Id::NONE });
        let values = slots.chain(self.frame.locks.iter().copied()).collect();
        let (locks, nested_locks) = (self.frame.locks.len() as u8, self.frame.nested_locks);
        let part = Part::Frame(Position { method: self.method, bci, locks, nested_locks });
        self.b.e.graph.add_state(State { part, values, parent: self.caller.state })
    }

    /// An instruction leaves its operands on the stack for as long as it may ask for this.
    fn state_before(&mut self) -> StateId {
        let state = self.before.unwrap_or_else(|| self.state_at(self.bci, self.frame.slots.len()));
        *self.before.insert(state)
    }

    /// The frame is as it is before the instruction at `bci`.
    fn offer_checkpoint(&mut self, bci: u32) {
        if self.b.e.wants_checkpoint() {
            let state = self.state_at(bci, self.frame.slots.len());
            self.b.e.effect(Op::Checkpoint, &[], Some(state));
        }
    }

    fn trap(&self, reason: Reason) -> Trap {
        Trap { reason, method: self.method, bci: self.bci }
    }

    fn has_failed(&self, reason: Reason) -> bool {
        self.record.is_some_and(|record| record.has_trapped(self.bci, reason as u8))
    }

    /// Whether the current instruction may rely on what its profile has not seen.
    fn may_guess(&self, reason: Reason) -> bool {
        !self.b.is_cautious && !self.has_failed(reason)
    }

    /// Leaves the current instruction to the interpreter unless the check holds.
    fn guard(&mut self, check: Check, reason: Reason) {
        if self.b.e.decide(check) != Some(true) {
            let (state, trap) = (self.state_before(), self.trap(reason));
            self.b.e.guard(check, trap, state);
        }
    }

    fn deoptimize(&mut self, reason: Reason) {
        let (state, trap) = (self.state_before(), self.trap(reason));
        self.b.e.end(Op::Deoptimize(trap), &[], Some(state));
    }

    /// If the interpreter has tried already, resolution fails for good.
    fn unresolved(&mut self) {
        self.deoptimize(if self.has_failed(Reason::Unresolved) { Reason::Unsupported } else { Reason::Unresolved });
    }

    /// The value whose first slot is this many from the top of the stack.
    fn peek(&self, slots: usize) -> Id {
        self.frame.slots[self.frame.slots.len() - slots]
    }

    /// Pops slots and pushes a value, unless it is `NONE`.
    fn replace(&mut self, popped: usize, value: Id) {
        self.frame.slots.truncate(self.frame.slots.len() - popped);
        match self.b.e.graph[value].ty {
            Ty::Void => {}
            ty if ty.is_wide() => self.frame.slots.extend([value, Id::NONE]),
            _ => self.frame.slots.push(value),
        }
    }
}
