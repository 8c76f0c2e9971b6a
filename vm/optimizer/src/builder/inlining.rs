//! Which calls are inlined, and how.
//!
//! The first compilation goes by sizes, and is cheap. Later ones weigh what a call costs, and what the callee could make
//! of its arguments, against the nodes that it would add. The more of the budget is spent, the better a call must be.

use super::calls::Invocation;
use super::refusals::{Decision, Inlined, Refusal};
use super::{Caller, Outcome, Parser, Result};
use crate::ir::*;
use crate::runtime::contexts::Context;
use crate::runtime::history;
use crate::tiering::Stage;
use rjava_compiler::MethodRecord;
use rjava_compiler::commands::{may_inline, must_inline};
use rjava_compiler::intrinsics::Intrinsic;
use rjava_runtime::meta::Annotation;
use rjava_runtime::{Method, vm};

type Verdict = std::result::Result<(), Refusal>;

/// A length of bytecode that is no more than the call would take.
pub const TRIVIAL: usize = 12;
/// The longest of the small methods of the Vector API that are not marked to be inlined.
const VECTOR_HELPER: usize = 100;
/// The caller would have to make sure of stack for a larger frame even where it never gets to the call.
const LARGEST_FRAME_BYTES: u32 = 2048;
/// With those that must be inlined, which `MaxInlineLevel` does not count.
const DEEPEST_OF_ALL: usize = 64;
/// The graph's size at which even trivial and forced methods are no longer inlined. Since they may add no nodes at all,
/// it also bounds the number of inlined calls.
pub(super) const MOST_NODES: usize = 20_000;
/// A call that is rarer than this is not worth any nodes.
const WARM: f32 = 0.003;
/// A method that makes fewer calls than this spends its time on other things too.
pub const LEAST_WORK: f32 = 20.0;

/// In the first compilation, a method whose own optimized code has this many nodes is called instead.
const BULKY_NODES: usize = 500;
/// The graph's sizes at which the first compilation no longer inlines large methods, and small ones.
const QUICK_BUDGETS: [usize; 2] = [2500, 5000];

/// How many nodes the later stages would pay to save all of a method's calls.
const WORTH_OF_ALL_CALLS: f32 = 80_000.0;
/// The graph's size at which a call must be twice as good as at the start, and at which none is good enough.
const THOROUGH_BUDGETS: [f32; 2] = [2000.0, 6000.0];
const WEIGHT_WITHIN: f32 = 0.05;
const MOST_RECURSIONS: usize = 4;
const NODES_PER_BYTE: f32 = 0.7;
/// What is left of a method's own code once it knows its caller.
const SHRINKAGE: f32 = 0.7;
/// What the call would take, and what any callee takes.
const NODES_OF_A_CALL: f32 = 10.0;
const FEWEST_NODES: f32 = 3.0;

fn is_forced(method: &Method) -> bool {
    method.is_annotated(Annotation::ForceInline) || method.is_annotated(Annotation::CompiledLambdaForm)
}

/// Within compiled code the current thread is a constant, unless the compiled method is one of these.
pub fn changes_current_thread(method: &Method) -> bool {
    method.class().name == "java/lang/VirtualThread"
        && method
            .attributes()
            .annotations()
            .any(|it| it.descriptor == "Ljdk/internal/vm/annotation/ChangesCurrentThread;")
}

fn require(holds: bool, otherwise: Refusal) -> Verdict {
    if holds { Ok(()) } else { Err(otherwise) }
}

impl Parser<'_, '_, '_> {
    /// Whether a direct call would be replaced by nodes.
    pub(super) fn is_expanded(&mut self, method: &'static Method, call: &Invocation) -> bool {
        Intrinsic::of(method).optimized.is_some() || self.judge(method, call).is_ok()
    }

    pub(super) fn judge(&mut self, method: &'static Method, call: &Invocation) -> Verdict {
        let length = method.code().ok_or(Refusal::NoBytecode)?.bytes.len();
        let needs_own_frame =
            method.is_annotated(Annotation::DontInline) || method.exposes_arguments() || changes_current_thread(method);
        require(!method.must_be_interpreted(), Refusal::Interpreted)?;
        require(!needs_own_frame, Refusal::NeedsOwnFrame)?;
        require(method.frame_bytes <= LARGEST_FRAME_BYTES, Refusal::LargeFrame)?;
        require(may_inline(method), Refusal::Forbidden)?;
        require(self.b.active.len() < DEEPEST_OF_ALL, Refusal::TooDeep)?;
        // To stop within the Vector API would cost an allocation for each operation.
        let most_nodes =
            if is_forced(method) && is_in_vector_api(method.class()) { 5 * MOST_NODES } else { MOST_NODES };
        require(self.nodes().max(self.b.inlined_calls) < most_nodes, Refusal::BudgetSpent)?;
        self.judge_worth(method, length, call)?;
        require(!self.b.excluded.contains(&method) && self.b.shape_of(method).is_some(), Refusal::Unparsable)
    }

    fn judge_worth(&self, method: &'static Method, length: usize, call: &Invocation) -> Verdict {
        if self.is_step_in_vector_api(method, length, call) {
            return Ok(());
        } else if is_forced(method) {
            return require(call.count != Some(0) || is_forced(self.method), Refusal::NeverCalled);
        }
        let is_quick = self.b.stage == Stage::Quick;
        let recursions = self.b.active.iter().filter(|&&it| it == method).count();
        require(recursions <= if is_quick { 1 } else { MOST_RECURSIONS }, Refusal::Recursive)?;
        let is_warm = call.count != Some(0)
            && if is_quick { call.frequency >= WARM } else { self.share_of(method, call) * LEAST_WORK >= WARM };
        if must_inline(method) || length <= TRIVIAL && (is_warm || self.is_leaf(method)) {
            return Ok(());
        }
        let depth = self.b.active.iter().filter(|it| !is_forced(it) && !it.class().is_hidden).count();
        let deepest = vm().options.flags.max_inline_level as usize * if is_quick { 1 } else { 2 };
        require(depth < deepest, Refusal::TooDeep)?;
        require(call.count != Some(0), Refusal::NeverCalled)?;
        require(is_warm, Refusal::TooCold)?;
        if self.passes_vectors(method, length, call) {
            // A call would allocate its vectors, and hide their species.
            require(length <= 4 * vm().options.flags.freq_inline_size as usize, Refusal::TooLarge)
        } else if is_quick {
            self.judge_by_size(method, length, call)
        } else {
            self.judge_by_benefit(method, length, recursions, call)
        }
    }

    /// All species and operators share the API's profiles, and it has not marked all that leads to a constant.
    fn is_step_in_vector_api(&self, method: &'static Method, length: usize, call: &Invocation) -> bool {
        let takes_constants = || {
            let is_constant = |&argument: &Id| matches!(self.b.e.graph[argument].op, Op::Object(_));
            !call.arguments.is_empty() && call.arguments.iter().all(is_constant) && !self.b.active.contains(&method)
        };
        is_in_vector_api(method.class())
            && is_in_vector_api(self.method.class())
            && (is_forced(method) || length <= VECTOR_HELPER && takes_constants())
    }

    fn passes_vectors(&self, method: &Method, length: usize, call: &Invocation) -> bool {
        if !method.class().loader.is_boot() {
            return is_vector_signature(method.descriptor().0);
        }
        length <= VECTOR_HELPER
            && call.arguments.first().is_some_and(|&it| matches!(self.b.e.graph[it].op, Op::Wrap(_)))
    }

    fn judge_by_size(&self, method: &Method, length: usize, call: &Invocation) -> Verdict {
        let (flags, nodes) = (&vm().options.flags, self.nodes());
        require(history::compiled_nodes(method) <= BULKY_NODES, Refusal::Bulky)?;
        if length <= flags.max_inline_size as usize {
            return require(nodes < QUICK_BUDGETS[1], Refusal::BudgetSpent);
        }
        require(length <= flags.freq_inline_size as usize, Refusal::TooLarge)?;
        require(call.count.is_none_or(|count| count >= 100) && call.frequency >= 0.02, Refusal::TooCold)?;
        let bar = 0.02 + 0.5 * (nodes as f32 / QUICK_BUDGETS[0] as f32).powi(2);
        require(
            call.frequency >= bar && nodes < QUICK_BUDGETS[usize::from(call.frequency >= 8.0)],
            Refusal::BudgetSpent,
        )
    }

    fn judge_by_benefit(
        &self,
        method: &'static Method,
        length: usize,
        recursions: usize,
        call: &Invocation,
    ) -> Verdict {
        let flags = &vm().options.flags;
        let profile = MethodRecord::if_made(method).and_then(MethodRecord::profile);
        let live_bytes = profile.map_or(length, |profile| profile.live_bytes(length));
        require(live_bytes <= 4 * flags.freq_inline_size as usize, Refusal::TooLarge)?;
        let (gain, nodes) = (self.gain(method, call), self.nodes() as f32);
        // To inline the top of a method and then call the rest piece by piece would be worse than to call it.
        let whole = if recursions > 0 { 0 } else { history::compiled_nodes(method) };
        let size = (NODES_PER_BYTE * live_bytes as f32).max(SHRINKAGE * whole as f32);
        // Each level of recursion saves fewer calls than the last.
        let size = (size + NODES_OF_A_CALL * ((1 << recursions) - 2) as f32).max(FEWEST_NODES);
        let worth = self.share_of(method, call) * gain * WORTH_OF_ALL_CALLS / size;
        require(worth >= 1.0, if whole > BULKY_NODES { Refusal::Bulky } else { Refusal::TooCold })?;
        let bar = 1.0 + (nodes / THOROUGH_BUDGETS[0]).powi(2);
        require(worth >= bar && nodes + size < THOROUGH_BUDGETS[1], Refusal::BudgetSpent)
    }

    /// What inlining saves each time, where the call itself counts as one.
    fn gain(&self, method: &Method, call: &Invocation) -> f32 {
        let of_argument = |&argument: &Id| match (self.b.e.graph[argument].op, self.b.e.stamp(argument).exact_class()) {
            // A lambda: its body can be inlined in turn.
            (_, Some(class)) if class.is_hidden => 6.0,
            // It may not have to be allocated.
            (Op::New(_) | Op::NewArray(_) | Op::Box(_), _) => 3.0,
            (Op::Object(_), _) => 1.0,
            (Op::Constant(_), _) => 0.3,
            (_, Some(_)) => 0.3,
            _ => 0.0,
        };
        let of_result = if history::returns_new_object(method) { 2.0 } else { 0.0 };
        1.0 + f32::from(u8::from(call.saves_dispatch)) + of_result + call.arguments.iter().map(of_argument).sum::<f32>()
    }

    /// Of all the calls in the compiled method. Those within the callee count a little, since they may get better too.
    fn share_of(&self, method: &Method, call: &Invocation) -> f32 {
        let within = self.contexts_of(method).next().and_then(|context| self.b.earlier.work_within.get(&context));
        let all = (self.b.findings.work + call.frequency).max(self.b.earlier.work).max(LEAST_WORK);
        (call.frequency + WEIGHT_WITHIN * within.unwrap_or(&0.0)) / all
    }

    fn contexts_of(&self, callee: &Method) -> impl Iterator<Item = Context> {
        self.contexts.iter().map(move |context| context.at(self.bci, self.iteration).calling(callee))
    }

    pub(super) fn nodes(&self) -> usize {
        self.b.e.graph.nodes.len() - self.b.probe_nodes
    }

    pub(super) fn note_decision(
        &mut self,
        callee: &'static Method,
        call: &Invocation,
        verdict: std::result::Result<Inlined, Refusal>,
    ) {
        use Refusal::*;
        self.b.findings.work += call.frequency;
        let may_change =
            matches!(verdict, Err(TooDeep | Recursive | TooCold | TooLarge | Bulky | BudgetSpent | Megamorphic));
        self.b.findings.could_improve |= may_change || call.saves_dispatch;
        if vm().options.flags.print_inlining {
            let (depth, bci, frequency) = (self.b.active.len(), self.bci, call.frequency);
            self.b.findings.decisions.push(Decision { depth, bci, callee, frequency, verdict });
        }
    }

    fn is_leaf(&self, method: &Method) -> bool {
        use rjava_classfile::bytecode::{Instruction, instructions};
        method.code().is_some_and(|code| !instructions(code.bytes).any(|(_, it)| matches!(it, Instruction::Invoke(..))))
    }

    pub(super) fn inline(&mut self, method: &'static Method, call: &Invocation) -> Result<Vec<Outcome>> {
        let shape = self.b.shape_of(method).expect("a method that can be inlined");
        self.b.inlined_calls += 1;
        let caller =
            Caller { state: Some(self.state_within(call)), catches: self.is_covered(), frequency: call.frequency };
        let own = (self.b.stage != Stage::Quick).then(|| Context::existing_root(method)).flatten();
        let (contexts, work_before) = (self.contexts_of(method).chain(own).collect(), self.b.findings.work);
        let mut callee = Parser::new(self.b, method, &shape, caller, contexts);
        for ((slot, _), &argument) in rjava_runtime::execution::argument_kinds(method).zip(&call.arguments) {
            callee.frame.slots[slot] = argument;
        }
        callee.lock_method();
        callee.run()?;
        let Parser { returns, throws, contexts, .. } = callee;
        if let Some(&context) = contexts.first() {
            self.b.findings.work_within.insert(context, self.b.findings.work - work_before);
        }
        if !throws.is_empty() {
            let exception = self.join(throws);
            self.find_handler(exception)?;
        }
        Ok(returns)
    }
}
