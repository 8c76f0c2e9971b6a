//! Runs the bulk of a counted loop on vectors.
//!
//! The loop is read as a [`Body`], whose values become the steps of a [`Plan`] that holds for any number of lanes. Loops
//! that follow the plan are put before the original, the widest first. The original stays, and does what they leave:
//! the last few iterations, all of them if two accesses overlap or an index wraps around, and those from the vector on
//! in which some lane would have left the loop or failed a guard.

mod accumulators;
mod alike;
mod body;
mod cursor;
mod lanes;
mod masks;
mod overlap;
mod plan;
mod rounds;
mod stages;
mod streams;
mod wrapping;
mod writer;

use super::counted::Counted;
use crate::backend::vector::Processor;
use crate::ir::{Cfg, Graph, Position};
use body::Body;
use plan::Plan;
use std::fmt::{Display, Formatter};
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

/// What has become of an innermost loop.
pub struct Verdict {
    /// Its index in `Cfg::loops`.
    pub index: usize,
    at: Option<Position>,
    /// The greatest number of lanes.
    pub outcome: Result<usize>,
}

/// If any loop has been vectorized, `cfg` is out of date.
pub fn vectorize(graph: &mut Graph, cfg: &Cfg, processor: Processor) -> Vec<Verdict> {
    let mut verdicts = Vec::new();
    for (index, it) in cfg.loops.iter().enumerate().filter(|(_, it)| it.is_innermost) {
        let at = graph[graph[it.header].nodes[0]].state.map(|state| graph.position(state));
        verdicts.push(Verdict { index, at, outcome: vectorize_loop(graph, cfg, index, processor) });
    }
    if verdicts.iter().any(|it| it.outcome.is_ok()) {
        graph.find_dominators();
    }
    verdicts
}

fn vectorize_loop(graph: &mut Graph, cfg: &Cfg, index: usize, processor: Processor) -> Result<usize> {
    let iterations = cfg.iterations(&cfg.loops[index]);
    if iterations < LEAST_ITERATIONS {
        return Err(Refusal::FewIterations);
    }
    let counted = Counted::find(graph, cfg, index).filter(|it| it.ahead == 0).ok_or(Refusal::NotCounted)?;
    let body = Body::of(graph, cfg, &counted)?;
    let plan = Plan::of(graph, &body)?;
    let stages = stages::choose(graph, &body, &plan, iterations, processor)?;
    writer::write_loops(graph, &body, &plan, &stages);
    Ok(stages[0].lanes)
}

impl Verdict {
    /// Prints its line, in which a refusal is counted.
    pub fn report(&self) {
        static COUNTS: [AtomicU64; Refusal::Processor as usize + 1] = [const { AtomicU64::new(0) }; _];
        let Some(at) = self.at else { return };
        let count = self.outcome.err().map(|why| format!(" #{}", COUNTS[why as usize].fetch_add(1, Relaxed) + 1));
        let (class, name, count) = (at.method.class(), at.method.name(), count.unwrap_or_default());
        rjava_runtime::print(format!("    loop at {class}::{name} @ {}   {self}{count}\n", at.bci).as_bytes());
    }
}

impl Display for Verdict {
    fn fmt(&self, f: &mut Formatter<'_>) -> std::fmt::Result {
        match self.outcome {
            Ok(lanes) => write!(f, "vectorized with {lanes} lanes"),
            Err(why) => write!(f, "not vectorized: {why:?}"),
        }
    }
}
