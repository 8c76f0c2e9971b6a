//! Which calls are inlined, and how.

use super::calls::Invocation;
use super::{Caller, Outcome, Parser, Result};
use crate::runtime::history;
use rjava_compiler::commands::{may_inline, must_inline};
use rjava_runtime::meta::Annotation;
use rjava_runtime::{Method, vm};

/// A length of bytecode that is no more than the call would take.
const TRIVIAL: usize = 12;

/// A method whose own optimized code has this many nodes is called instead.
const BULKY_NODES: usize = 500;
/// The graph's size at which large methods, small ones, and all but trivial ones are no longer inlined.
const BUDGETS: [usize; 3] = [2500, 5000, 20_000];
/// The caller would have to make sure of stack for a larger frame even where it never gets to the call.
const LARGEST_FRAME_BYTES: u32 = 2048;
/// With those that must be inlined, which `MaxInlineLevel` does not count.
const DEEPEST_OF_ALL: usize = 64;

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

fn needs_own_frame(method: &Method) -> bool {
    method.frame_bytes > LARGEST_FRAME_BYTES
        || method.must_be_interpreted()
        || method.is_annotated(Annotation::DontInline)
        || method.exposes_arguments()
        || changes_current_thread(method)
}

impl Parser<'_, '_, '_> {
    pub(super) fn wants_to_inline(&mut self, method: &'static Method, call: &Invocation) -> bool {
        let Some(length) = method.code().map(|code| code.bytes.len()) else { return false };
        let (active, nodes) = (&self.b.active, self.b.e.graph.nodes.len());
        if active.len() >= DEEPEST_OF_ALL || needs_own_frame(method) || self.b.excluded.contains(&method) {
            return false;
        }
        let flags = &vm().options.flags;
        let (small, large) = (flags.max_inline_size as usize, flags.freq_inline_size as usize);
        let depth = || active.iter().filter(|it| !is_forced(it) && !it.class().is_hidden).count();
        let is_shallow = || depth() < flags.max_inline_level as usize;
        let recursions = active.iter().filter(|&&it| it == method).count();
        // The budget goes to the hottest calls: the more of it is spent, the hotter a call must be.
        let is_hot = call.count.is_none_or(|count| count >= 100)
            && call.frequency >= 0.02 + 0.5 * (nodes as f32 / BUDGETS[0] as f32).powi(2);
        let is_warm = call.count != Some(0) && call.frequency >= 0.003;
        let is_wanted = match length {
            _ if is_forced(method) => nodes < BUDGETS[2] && (call.count != Some(0) || is_forced(self.method)),
            _ if recursions > 1 => false,
            _ if must_inline(method) => nodes < BUDGETS[2],
            ..=TRIVIAL if nodes < BUDGETS[2] && (is_warm || self.is_leaf(method)) => true,
            _ if history::compiled_nodes(method) > BULKY_NODES || !is_shallow() => false,
            _ if length <= small => is_warm && nodes < BUDGETS[1],
            _ if length <= large => is_hot && (nodes < BUDGETS[0] || call.frequency >= 8.0 && nodes < BUDGETS[1]),
            _ => false,
        };
        is_wanted && may_inline(method) && self.b.shape_of(method).is_some()
    }

    fn is_leaf(&self, method: &Method) -> bool {
        use rjava_classfile::bytecode::{Instruction, instructions};
        method.code().is_some_and(|code| !instructions(code.bytes).any(|(_, it)| matches!(it, Instruction::Invoke(..))))
    }

    pub(super) fn inline(&mut self, method: &'static Method, call: &Invocation) -> Result<Vec<Outcome>> {
        let shape = self.b.shape_of(method).expect("a method that can be inlined");
        let caller =
            Caller { state: Some(self.state_within(call)), catches: self.is_covered(), frequency: call.frequency };
        let mut callee = Parser::new(self.b, method, &shape, caller);
        for ((slot, _), &argument) in rjava_runtime::execution::argument_kinds(method).zip(&call.arguments) {
            callee.frame.slots[slot] = argument;
        }
        callee.lock_method();
        callee.arrive(0);
        callee.run()?;
        let Parser { returns, throws, .. } = callee;
        if !throws.is_empty() {
            let exception = self.join(throws);
            self.find_handler(exception)?;
        }
        Ok(returns)
    }
}
