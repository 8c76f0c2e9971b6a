//! Runs the bulk of a counted loop on vectors.
//!
//! The loop is read as a [`Body`], whose values become the steps of a [`Plan`] that holds for any number of lanes. Loops
//! that follow the plan are put before the original, the widest first. The original stays, and does what they leave:
//! the last few iterations, all of them if two accesses overlap, and those from the vector on in which some lane would
//! have left the loop or failed a guard.

mod accumulators;
mod body;
mod cursor;
mod lanes;
mod masks;
mod overlap;
mod plan;
mod rounds;
mod stages;
mod streams;
mod writer;

use super::counted::Counted;
use crate::ir::{Cfg, Graph};
use body::Body;
use plan::Plan;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

const LEAST_ITERATIONS: f32 = 12.0;

/// Why an innermost loop stays scalar.
#[derive(Clone, Copy, Debug)]
pub enum Refusal {
    FewIterations,
    NotCounted,
    /// The counter's step is no power of two.
    OddStep,
    LargeBody,
    /// It calls, allocates, locks, switches, or touches a field or a reference.
    Effect,
    OrderedAccess,
    /// An access goes neither from each element to the next, nor through small groups.
    Stride,
    /// An iteration needs a value of the last one, other than for a sum or the like that can be made in any order.
    Recurrence,
    /// An iteration reads or writes what one of the last few has written.
    Dependence,
    /// After a fault of raw memory, the interpreter could not repeat the iterations.
    RawMemory,
    /// Vectors have no such operation.
    Operation,
    /// This processor's have none.
    Processor,
}

type Result<T> = std::result::Result<T, Refusal>;

/// Returns the indices of the loops that have been vectorized. If there are any, `cfg` is out of date.
pub fn vectorize(graph: &mut Graph, cfg: &Cfg) -> Vec<usize> {
    let mut vectorized = Vec::new();
    for (index, it) in cfg.loops.iter().enumerate().filter(|(_, it)| it.is_innermost) {
        let verdict = vectorize_loop(graph, cfg, index);
        vectorized.extend(verdict.is_ok().then_some(index));
        if rjava_runtime::vm().options.flags.print_inlining
            && let Some(state) = graph[graph[it.header].nodes[0]].state
        {
            report(graph.position(state), verdict);
        }
    }
    if !vectorized.is_empty() {
        graph.find_dominators();
    }
    vectorized
}

/// Returns the greatest number of lanes.
fn vectorize_loop(graph: &mut Graph, cfg: &Cfg, index: usize) -> Result<usize> {
    let iterations = cfg.iterations(&cfg.loops[index]);
    if iterations < LEAST_ITERATIONS {
        return Err(Refusal::FewIterations);
    }
    let counted = Counted::find(graph, cfg, index).filter(|it| it.ahead == 0).ok_or(Refusal::NotCounted)?;
    let body = Body::of(graph, cfg, &counted)?;
    let plan = Plan::of(graph, &body)?;
    let stages = stages::choose(graph, &body, &plan, iterations)?;
    writer::write_loops(graph, &body, &plan, &stages);
    Ok(stages[0].lanes)
}

fn report(at: crate::ir::Position, verdict: Result<usize>) {
    static COUNTS: [AtomicU64; Refusal::Processor as usize + 1] = [const { AtomicU64::new(0) }; _];
    let outcome = match verdict {
        Ok(lanes) => format!("vectorized with {lanes} lanes"),
        Err(why) => format!("not vectorized: {why:?} #{}", COUNTS[why as usize].fetch_add(1, Relaxed) + 1),
    };
    let line = format!("    loop at {}::{} @ {}   {outcome}\n", at.method.class(), at.method.name(), at.bci);
    rjava_runtime::print(line.as_bytes());
}
