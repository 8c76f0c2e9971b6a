//! The baseline compiler for x86-64.

mod arithmetic;
mod control;
pub(super) mod helpers;
mod invoke;
mod objects;
mod operands;

pub(crate) use helpers::{allocate_array, allocate_instance};
pub(crate) use objects::{load_value, stored_width};

use super::blocks::Blocks;
use super::code::{PATCH_BYTES, Progress, ReturnSite};
use super::{BaselineCode, code, slow_paths};
use crate::profile::{ProfileBuilder, SiteKind};
use crate::{discarding, emit, tiers};
use helpers::{Helpers, helpers};
use operands::{Item, width};
use rjava_arch::assembler::{Alu, Assembler, Label, Target};
use rjava_arch::convention::{ARGUMENTS, STACK_LIMIT, argument_in_memory, slot};
use rjava_arch::operand::{Cond, Mem, RAX, RBP, RBX, RSI, RSP, Reg, Width::*};
use rjava_classfile::Kind;
use rjava_classfile::bytecode::{self, Instruction};
use rjava_runtime::execution::{self, argument_kinds};
use rjava_runtime::meta::Resolved;
use rjava_runtime::{Method, Thread, vm};

/// A frame this small may reach into the reserve below the stack's limit.
const SMALL_FRAME: u32 = 256;

/// The method has bytecode and is linked. Given the thread, this lets pauses in, and is `None` if one of them has
/// discarded code: what has been translated may rest on the same bodies.
pub(crate) fn translate(method: &'static Method, mut t: Option<&mut Thread>) -> Option<Translation> {
    let discardings = discarding::count();
    if let Some(t) = &mut t {
        method.flow_aside(t);
    }
    let mut compiler = Compiler::new(method);
    compiler.prologue();
    compiler.body(t);
    (discarding::count() == discardings).then_some(Translation(compiler))
}

/// Good until the next safepoint.
pub(crate) struct Translation(Compiler);

impl Translation {
    /// The code, and the bodies that it inlines. `None` if the code cache is full.
    pub fn install(mut self) -> Option<(&'static BaselineCode, Vec<&'static Method>)> {
        let inlined = std::mem::take(&mut self.0.inlined);
        Some((self.0.finish()?, inlined))
    }
}

struct Compiler {
    a: Assembler,
    method: &'static Method,
    bytecode: &'static [u8],
    locals: u32,
    helpers: &'static Helpers,
    blocks: Blocks,
    bci: u32,
    next_bci: u32,

    stack: Vec<Item>,
    /// The registers of the operands that this instruction has popped: general ones, then vector ones.
    pinned: u32,
    /// A bit for each of the first locals that is known not to be null here.
    non_null: u64,

    is_profiling: bool,
    profile: ProfileBuilder,
    /// The counter that was passed last, if no other path has joined since.
    counter: Option<u32>,
    return_sites: Vec<ReturnSite>,
    detours: Vec<Detour>,
    throws: Vec<Throw>,
    /// The bodies whose effect it has in place of a call.
    inlined: Vec<&'static Method>,
}

/// An out-of-line call of a helper, made with no operand in a register.
struct Detour {
    from: Label,
    back: Label,
    helper: usize,
    /// A place in the profile, for `rbx`.
    place: Option<u32>,
    bci: u32,
    depth: usize,
}

/// An out-of-line call of a helper that throws.
struct Throw {
    from: Label,
    helper: usize,
    /// Goes into `rbx` first.
    operand: Reg,
    bci: u32,
}

impl Compiler {
    fn new(method: &'static Method) -> Compiler {
        let code = method.code().expect("a method with code");
        let mut a = Assembler::new();
        Compiler {
            blocks: Blocks::find(&mut a, method, code),
            a,
            method,
            bytecode: code.bytes,
            locals: code.max_locals.into(),
            helpers: helpers(),
            bci: 0,
            next_bci: 0,
            stack: Vec::with_capacity(16),
            pinned: 0,
            non_null: 0,
            is_profiling: tiers::is_profiling(),
            profile: ProfileBuilder::new(),
            counter: None,
            return_sites: Vec::with_capacity(32),
            detours: Vec::new(),
            throws: Vec::with_capacity(32),
            inlined: Vec::new(),
        }
    }

    fn prologue(&mut self) {
        let (a, method) = (&mut self.a, self.method);
        crate::x64::bulk::attempt(a, method);
        if method.frame_bytes <= SMALL_FRAME {
            a.alu(Alu::Cmp, W64, RSP, STACK_LIMIT);
        } else {
            a.lea(W64, RAX, Mem::at(RSP, -(method.frame_bytes as i32)));
            a.alu(Alu::Cmp, W64, RAX, STACK_LIMIT);
        }
        a.jump_if(Cond::Below, vm().stubs.stack_exhausted);
        a.push(RBP);
        a.mov(W64, RBP, RSP);
        a.alu_imm(Alu::Sub, W64, RSP, method.frame_bytes as i32);
        for (index, kind) in argument_kinds(method) {
            let register = ARGUMENTS.get(index).copied().unwrap_or_else(|| {
                a.mov(width(kind), RAX, argument_in_memory(index as u32));
                RAX
            });
            a.store(width(kind), slot(index as u32), register);
        }
        if method.access.is_synchronized() {
            if method.access.is_static() {
                a.mov(W32, RSI, emit::mirror(method.class()));
            }
            self.call_helper(self.helpers.lock, Progress::Before);
        }
        self.non_null = self.blocks.always_non_null;
        // The helper polls, so a thread that never loops still stops before long.
        if self.is_profiling {
            self.count_towards(ProfileBuilder::ENTRIES, self.helpers.entry_tick);
        } else {
            self.poll();
        }
    }

    fn body(&mut self, mut t: Option<&mut Thread>) {
        let mut is_reachable = true;
        while (self.next_bci as usize) < self.bytecode.len() {
            if let Some(t) = &mut t {
                t.let_pause_in();
            }
            self.bci = self.next_bci;
            let instruction;
            (instruction, self.next_bci) = bytecode::decode(self.bytecode, self.bci);
            if self.blocks.starts_at(self.bci) {
                is_reachable = self.start_block(is_reachable);
            }
            if is_reachable {
                self.pinned = 0;
                self.instruction(instruction);
                is_reachable = instruction.falls_through();
            }
        }
    }

    fn instruction(&mut self, instruction: Instruction<'static>) {
        use Instruction::*;
        match instruction {
            Nop => {}
            Null => self.push(Kind::Reference, Item::Constant(0)),
            Int(value) => self.push_constant(Kind::Int, value as u64),
            Long(value) => self.push_constant(Kind::Long, value as u64),
            Float(value) => self.push_constant(Kind::Float, value.to_bits().into()),
            Double(value) => self.push_constant(Kind::Double, value.to_bits()),
            Ldc(index) | Ldc2(index) => self.load_constant(index),
            Load(kind, local) => self.push(kind, Item::Local(local, kind)),
            Store(kind, local) => self.store_local(kind, local),
            Increment(local, by) => {
                self.before_writing(local, Kind::Int);
                self.a.alu_imm(Alu::Add, W32, slot(local.into()), by.into());
            }
            Shuffle(shuffle) => self.shuffle(shuffle),

            Binary(operation, kind) => self.binary(operation, kind),
            Negate(kind) => self.negate(kind),
            Convert { from, to } => self.convert(from, to),
            Compare(comparison) => self.compare(comparison),

            If(kind, condition, target) => {
                self.push(kind, Item::Constant(0));
                self.compare_and_branch(kind, condition, target);
            }
            IfCompare(kind, condition, target) => self.compare_and_branch(kind, condition, target),
            Goto(target) => {
                self.flush();
                let label = self.edge_to(target);
                self.a.jump(label);
            }
            Switch(switch) => self.switch(switch),
            Return(kind) => self.leave(kind),
            Throw => self.throw(),
            Jsr(_) | Ret(_) => unreachable!("linking inlines subroutines"),

            GetField(index) => self.get_field(index, false),
            GetStatic(index) => self.get_field(index, true),
            PutField(index) => self.put_field(index, false),
            PutStatic(index) => self.put_field(index, true),
            ArrayLoad(kind) => self.load_element(kind),
            ArrayStore(kind) => self.store_element(kind),
            ArrayLength => self.array_length(),
            Invoke(kind, index) => self.invoke(kind, index),
            New(index) => self.new_instance(index),
            NewArray(kind) => self.new_array(Some(rjava_runtime::known().primitive_array(kind))),
            NewReferenceArray(index) => self.new_array(self.resolved(index).class().and_then(|it| it.array.get())),
            NewMultiArray(index, dimensions) => self.new_multi_array(index, dimensions),
            CheckCast(index) => self.test_type(index, true),
            InstanceOf(index) => self.test_type(index, false),
            MonitorEnter => self.monitor(self.helpers.lock),
            MonitorExit => self.monitor(self.helpers.unlock),
        }
    }

    fn finish(mut self) -> Option<&'static BaselineCode> {
        self.blocks.close(&mut self.a);
        for Detour { from, back, helper, place, bci, depth } in std::mem::take(&mut self.detours) {
            self.a.bind(from);
            place.into_iter().for_each(|place| self.load_place(RBX, place));
            self.a.call(helper);
            self.return_sites.push(ReturnSite::new(self.a.offset(), bci, depth, Progress::Before));
            self.a.jump(back);
        }
        let patches_end = self.return_sites.last().map_or(0, |site| site.offset() + PATCH_BYTES);
        while self.throws.is_empty() && self.a.offset() < patches_end {
            self.a.trap();
        }
        let throws_at = self.a.offset();
        for &Throw { from, helper, operand, bci } in &self.throws {
            self.a.bind(from);
            if operand != RBX {
                self.a.mov(W32, RBX, operand);
            }
            self.a.call(helper);
            self.a.raw(&(bci as u16).to_le_bytes());
        }
        // A profile lasts as long as its class, so none is made in vain.
        if !execution::code::has_room_for(&self.a) {
            return None;
        }
        let profile = self.profile.finish(self.method);
        self.a.place_data(profile.words().as_ptr().addr());
        execution::code::install(&mut self.a, |start, a| BaselineCode {
            method: self.method,
            profile,
            start: start as u32,
            length: a.offset(),
            throws_at,
            return_sites: self.return_sites.as_slice().into(),
            entries: self.blocks.entries(a),
            is_discarded: false.into(),
            frozen_mark: Default::default(),
        })
    }

    fn resolved(&self, index: u16) -> &'static Resolved {
        &self.method.version().resolved[usize::from(index)]
    }

    /// The next instruction, if only this one leads to it.
    fn follower(&self) -> Option<Instruction<'static>> {
        (!self.blocks.starts_at(self.next_bci)).then(|| bytecode::decode(self.bytecode, self.next_bci).0)
    }

    /// Follows a call, during which the operands are in their slots.
    fn note_return(&mut self, progress: Progress) {
        self.return_sites.push(ReturnSite::new(self.a.offset(), self.bci, self.stack.len(), progress));
    }

    /// For a helper that may reach a safepoint. The operands have been flushed for one.
    fn call_helper(&mut self, helper: usize, progress: Progress) {
        self.a.call(helper);
        self.note_return(progress);
    }

    /// For a helper that keeps the operands' registers, and reaches a safepoint only to throw.
    fn call_check(&mut self, helper: usize) {
        self.a.call(helper);
        self.return_sites.push(ReturnSite::new(self.a.offset(), self.bci, 0, Progress::Before));
    }

    fn throw_if(&mut self, condition: Cond, helper: usize, operand: Reg) {
        let from = self.a.label();
        self.a.jump_if(condition, from);
        self.throws.push(Throw { from, helper, operand, bci: self.bci });
    }

    fn detour_if(&mut self, condition: Cond, helper: usize, place: Option<u32>) {
        let from = self.a.label();
        self.a.jump_if(condition, from);
        self.detours.push(Detour { from, back: self.a.here(), helper, place, bci: self.bci, depth: self.stack.len() });
    }

    fn poll(&mut self) {
        self.a.alu_imm(Alu::Cmp, W32, rjava_arch::convention::POLL, 0);
        self.detour_if(Cond::NotEqual, self.helpers.poll, None);
    }

    fn count(&mut self, place: u32) {
        self.a.encode_relative(0xff, 0, Target::Data(place));
        self.counter = Some(place);
    }

    /// Counts in a `Trigger`, and now and then calls `helper` with it.
    fn count_towards(&mut self, place: u32, helper: usize) {
        if tiers::ticks_always() {
            self.count(place);
            self.detour_if(Cond::NotEqual, helper, Some(place));
        } else {
            // Only the low byte: its carry, which the helper adds, is the test for free.
            self.a.encode_relative(0xfe, 0, Target::Data(place));
            self.counter = Some(place);
            self.detour_if(Cond::Equal, helper, Some(place));
        }
    }

    fn load_word(&mut self, to: Reg, place: u32) {
        self.a.encode_relative(0x8b, to.0, Target::Data(place));
    }

    fn load_place(&mut self, to: Reg, place: u32) {
        self.a.mov_imm(to, 0);
        self.a.refer_back(Target::Data(place));
    }

    /// Puts into `rbx` the record that the instruction needs: `known`, or else what it will resolve to when it runs.
    fn load_record(&mut self, known: Option<u32>) {
        if let Some(address) = known {
            return self.a.mov_imm(RBX, address.into());
        }
        self.flush();
        let place = self.profile.add(self.bci, SiteKind::Resolution, 1);
        self.resolve_into(place);
    }

    fn resolve_into(&mut self, place: u32) {
        let resolved = self.a.label();
        self.load_word(RBX, place);
        self.a.test(W32, RBX, RBX);
        self.a.skip_if(Cond::NotEqual, resolved);
        self.call_helper(self.helpers.resolve, Progress::Before);
        self.a.bind(resolved);
    }
}
