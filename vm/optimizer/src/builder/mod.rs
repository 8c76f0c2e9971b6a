//! From bytecode to SSA, inlining as it goes.
//!
//! A [`Parser`] runs one activation abstractly, block by block, and starts another for each method that it inlines.
//! Everything is written through the editor, so a callee is parsed knowing the constants and classes of its arguments,
//! which is what makes method handles and lambdas fold away. Where the profile shows that something never happened,
//! a guard takes the place of the code for it.

mod branches;
mod calls;
mod exceptions;
mod inlining;
mod instructions;
mod intrinsics;
mod members;
mod objects;
mod shape;

use crate::constants::Constants;
use crate::editor::{Check, Editor, Effects, Path};
use crate::ir::*;
use crate::runtime::code::LoopEntry;
use crate::runtime::history;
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

/// `excluded` methods are not inlined.
pub fn build(
    root: &'static Method,
    entry: Option<LoopEntry>,
    excluded: &[&'static Method],
    constants: &mut Constants<'_>,
) -> Result<Graph> {
    let e = Editor::new(Tables::default(), 256, constants);
    let (shapes, fields, active) = Default::default();
    let mut builder = Builder { e, is_cautious: history::calls_for_caution(root), excluded, shapes, fields, active };
    let shape = builder.shape_of(root).ok_or(Bailout(root, "a loop has several entries"))?;
    let mut parser = Parser::new(&mut builder, root, &shape, Caller { state: None, catches: false, frequency: 1.0 });
    match entry {
        Some(entry) => parser.enter_at_loop(entry)?,
        None => parser.enter_from_call(),
    }
    parser.run()?;
    let Parser { returns, throws, .. } = parser;
    for (exits, op) in [(returns, Op::Return), (throws, Op::Throw)] {
        for (path, value) in exits {
            builder.e.resume(path);
            builder.e.end(op, if value == Id::NONE { &[] } else { std::slice::from_ref(&value) }, None);
        }
    }
    Ok(builder.e.graph)
}

/// What the parsers of one compilation share.
struct Builder<'c, 't> {
    e: Editor<'c, 't>,
    /// Nothing is left out just because the profile has not seen it.
    is_cautious: bool,
    excluded: &'c [&'static Method],
    shapes: FxHashMap<&'static Method, Option<Rc<Shape>>>,
    fields: FxHashMap<&'static Field, (Mode, Stamp)>,
    /// The methods being parsed, outermost first.
    active: Vec<&'static Method>,
}

impl Builder<'_, '_> {
    fn shape_of(&mut self, method: &'static Method) -> Option<Rc<Shape>> {
        self.shapes.entry(method).or_insert_with(|| Shape::of(method.code()?, method.flow()).map(Rc::new)).clone()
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

/// A block in a layer. On-stack replacement enters in the middle of loops, so it parses the rest of each loop around
/// the entry as a layer of its own, before the whole of that loop.
type Target = (usize, usize);

struct OpenLoop {
    header: BlockId,
    /// The slots that have phis.
    slots: Vec<usize>,
    locks: usize,
}

struct Parser<'p, 'c, 't> {
    b: &'p mut Builder<'c, 't>,
    method: &'static Method,
    code: Code<'static>,
    flow: FlowView<'static>,
    shape: &'p Shape,
    record: Option<&'static MethodRecord>,
    profile: Option<&'static Profile>,
    caller: Caller,

    frame: Frame,
    bci: u32,
    next_bci: u32,
    /// The state before the current instruction, once it is needed.
    before: Option<StateId>,
    layer: usize,
    /// The loops around an entry in a loop, innermost first.
    layers: Vec<&'p shape::BytecodeLoop>,
    arrivals: Vec<Vec<(Path, Frame)>>,
    open_loops: Vec<(Target, OpenLoop)>,

    returns: Vec<Outcome>,
    throws: Vec<Outcome>,
}

impl<'p, 'c, 't> Parser<'p, 'c, 't> {
    fn new(b: &'p mut Builder<'c, 't>, method: &'static Method, shape: &'p Shape, caller: Caller) -> Self {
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
            caller,
            frame: Frame { slots, ..Frame::default() },
            bci: 0,
            next_bci: 0,
            before: None,
            layer: 0,
            layers: Vec::new(),
            arrivals: shape.starts.iter().map(|_| Vec::new()).collect(),
            open_loops: Vec::new(),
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
        self.b.e.effect(Op::EntryPoll, &[], Some(state));
        self.arrive(0);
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
        let held = (0..locks).rev().map(|depth| self.b.e.add(Op::HeldLock(depth), Ty::Ref, &[], None, Stamp::NOT_NULL));
        self.frame.locks = held.collect();
        let (shape, entry) = (self.shape, self.shape.block_at(bci));
        self.layers = shape.loops.iter().filter(|it| it.header != entry && it.blocks.contains(entry)).collect();
        self.arrivals.resize_with(shape.starts.len() * (self.layers.len() + 1), Vec::new);
        self.arrive(bci);
        Ok(())
    }

    fn run(&mut self) -> Result {
        for layer in 0..=self.layers.len() {
            self.layer = layer;
            (0..self.shape.starts.len()).try_for_each(|block| self.parse_block(block))?;
        }
        for (target @ (_, block), open) in std::mem::take(&mut self.open_loops) {
            if self.merge_arrivals(target)? {
                if self.frame.locks.len() != open.locks {
                    return Err(self.unbalanced());
                }
                self.bci = self.shape.starts[block];
                let values: Vec<Id> = open.slots.iter().map(|&slot| self.frame.slots[slot]).collect();
                self.b.e.close_loop(open.header, &values);
            }
        }
        self.b.active.pop();
        Ok(())
    }

    fn parse_block(&mut self, block: usize) -> Result {
        if !self.merge_arrivals((self.layer, block))? {
            return Ok(());
        }
        self.b.e.constants.pause();
        let mut bci = self.shape.starts[block];
        self.offer_checkpoint(bci);
        if let Some(it) = self.shape.loop_at(block) {
            self.open_loop(block, it);
        }
        while self.b.e.is_reachable() {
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
    fn merge_arrivals(&mut self, (layer, block): Target) -> Result<bool> {
        let arrivals = std::mem::take(&mut self.arrivals[layer * self.shape.starts.len() + block]);
        let (paths, mut frames): (Vec<_>, Vec<_>) = arrivals.into_iter().unzip();
        let Some(mut frame) = frames.pop() else { return Ok(false) };
        self.b.e.merge(paths);
        if frames.iter().any(|other| (other.locks.len(), other.nested_locks) != (frame.locks.len(), frame.nested_locks))
        {
            return Err(self.unbalanced());
        }
        let live = self.flow.at(self.shape.starts[block]).expect("a reachable block");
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

    fn open_loop(&mut self, block: usize, it: &shape::BytecodeLoop) {
        let header = self.b.e.open_loop(&Effects::unknown());
        let varies = |slot: usize| slot >= self.code.max_locals.into() || it.assigned_locals.contains(slot);
        let slots: Vec<usize> =
            (0..self.frame.slots.len()).filter(|&it| self.frame.slots[it] != Id::NONE && varies(it)).collect();
        for &slot in &slots {
            let (graph, value) = (&mut self.b.e.graph, &mut self.frame.slots[slot]);
            *value = graph.add_phi(header, graph[*value].ty, &[*value]);
        }
        let state = self.state_at(self.shape.starts[block], self.frame.slots.len());
        self.b.e.effect(Op::Poll, &[], Some(state));
        self.open_loops.push(((self.layer, block), OpenLoop { header, slots, locks: self.frame.locks.len() }));
    }

    /// Ends the current path at a block's start. A return is repeated instead, which keeps its values apart.
    fn go_to(&mut self, bci: u32) -> Result {
        if self.frame.locks.is_empty() && matches!(bytecode::decode(self.code.bytes, bci).0, Instruction::Return(_)) {
            let frame = self.frame.clone();
            self.execute_at(bci)?;
            self.frame = frame;
        } else {
            self.arrive(bci);
        }
        Ok(())
    }

    fn arrive(&mut self, bci: u32) {
        let Some(path) = self.b.e.leave() else { return };
        let block = self.shape.block_at(bci);
        let left = self.layers.iter().rposition(|it| it.header == block || !it.blocks.contains(block));
        let layer = left.map_or(0, |index| index + 1).max(self.layer);
        self.arrivals[layer * self.shape.starts.len() + block].push((path, self.frame.clone()));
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
