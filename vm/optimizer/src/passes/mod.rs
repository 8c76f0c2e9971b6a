//! The transformations between parsing and emission, and their order. `docs/passes.md` describes them.
//!
//! A pass changes the graph in place, or plans a [`Reshaping`]. Copying the graph then carries that out and folds what
//! has been exposed. That costs more than any pass, so it is done only if something has changed.

mod barriers;
mod counted;
mod escape;
mod hoist;
mod locks;
mod lower;
mod rebuild;
mod repetition;
mod select;
mod stores;
#[cfg(test)]
mod tests;
mod threading;
mod tidy;
mod vectorize;
mod wrappers;
mod zeroing;

pub use barriers::LONGEST_COVERED;

use crate::editor::Host;
use crate::ir::{Cfg, Graph};
use rebuild::{Reshaping, rebuild};
use rjava_runtime::execution::debugging::keeps_locals;
use rjava_runtime::vm;
use tidy::tidy;
use vectorize::Verdict;

/// One for each level of a nest of short loops.
const FLATTENING_ROUNDS: usize = 2;
/// What a round of scalar replacement lets the editor fold may free more objects.
const ESCAPE_ROUNDS: usize = 4;
/// More can be hoisted from a loop that has been peeled or unswitched, or has had a variable promoted.
const HOISTING_ROUNDS: usize = 3;

pub fn optimize(graph: Graph, constants: &mut impl Host) -> Graph {
    let flags = &vm().options.flags;
    let mut pipeline = Pipeline::new(graph, constants);
    pipeline.flatten_loops();
    pipeline.replace_objects(flags.do_escape_analysis && flags.eliminate_allocations && !keeps_locals());
    pipeline.remove_wrappers();
    pipeline.remove_checkpoints();
    pipeline.coarsen_locks();
    pipeline.hoist();
    let verdicts = pipeline.widen(flags.use_super_word);
    if flags.print_inlining {
        verdicts.iter().for_each(Verdict::report);
    }
    pipeline.remove_needless_work();
    pipeline.lower()
}

struct Pipeline<'c, H> {
    graph: Graph,
    cfg: Cfg,
    constants: &'c mut H,
    /// Whether a copy would fold anything.
    is_stale: bool,
}

impl<'c, H: Host> Pipeline<'c, H> {
    fn new(mut graph: Graph, constants: &'c mut H) -> Self {
        let cfg = tidy(&mut graph);
        constants.inspect("parsing", &graph);
        // The parser has had to assume the worst of each loop.
        Pipeline { is_stale: !cfg.loops.is_empty(), graph, cfg, constants }
    }

    fn flatten_loops(&mut self) {
        for _ in 0..FLATTENING_ROUNDS {
            let short = repetition::flatten(&self.graph, &self.cfg);
            if short.is_empty() {
                break;
            }
            self.rebuild("flattening", &short);
        }
    }

    fn replace_objects(&mut self, is_allowed: bool) {
        for round in 0..ESCAPE_ROUNDS {
            let has_replaced = is_allowed && escape::replace_objects(&mut self.graph, &self.cfg);
            if has_replaced {
                (self.cfg, self.is_stale) = (tidy(&mut self.graph), true);
            }
            let mut reshaping = Reshaping::default();
            if is_allowed && round == 0 {
                reshaping = repetition::peel_for_objects(&self.graph, &self.cfg);
            }
            threading::thread_jumps(&self.graph, &self.cfg, &mut reshaping);
            if !self.is_stale && reshaping.is_empty() {
                break;
            }
            self.rebuild("scalar replacement", &reshaping);
            if !has_replaced && reshaping.is_empty() {
                break;
            }
        }
    }

    fn remove_wrappers(&mut self) {
        if wrappers::has_wrappers(&self.graph) {
            wrappers::settle_classes(&mut self.graph, &self.cfg, &|trap| self.constants.has_failed(trap));
            self.rebuild("species", &Reshaping::default());
            wrappers::remove_wrappers(&mut self.graph, &self.cfg);
            self.cfg = tidy(&mut self.graph);
            self.constants.inspect("wrappers", &self.graph);
        }
    }

    fn remove_checkpoints(&mut self) {
        if escape::remove_checkpoints(&mut self.graph, &self.cfg) {
            self.cfg = tidy(&mut self.graph);
        }
    }

    fn coarsen_locks(&mut self) {
        if locks::coarsen_locks(&mut self.graph, &self.cfg) {
            self.rebuild("coarsening", &Reshaping::default());
        }
    }

    fn hoist(&mut self) {
        for round in 1..=HOISTING_ROUNDS {
            if self.cfg.loops.is_empty() {
                break;
            }
            self.is_stale = true;
            let has_promoted = hoist::hoist(&mut self.graph, &self.cfg, &|trap| self.constants.has_failed(trap));
            let versions = repetition::specialize(&self.graph, &self.cfg);
            if round == HOISTING_ROUNDS || !has_promoted && versions.is_empty() {
                break;
            }
            self.rebuild("specializing", &versions);
        }
        if hoist::sink_stores(&mut self.graph, &self.cfg) {
            self.cfg = Cfg::of(&self.graph);
        }
        if select::convert_branches(&mut self.graph, &self.cfg) {
            (self.cfg, self.is_stale) = (Cfg::of(&self.graph), true);
        }
        if self.is_stale {
            self.rebuild("hoisting", &Reshaping::default());
        }
    }

    fn widen(&mut self, vectorizes: bool) -> Vec<Verdict> {
        let (graph, cfg) = (&mut self.graph, &self.cfg);
        let counted = counted::innermost(graph, cfg);
        let verdicts =
            if vectorizes { vectorize::vectorize(graph, cfg, self.constants.processor()) } else { Vec::new() };
        let vectorized: Vec<usize> = verdicts.iter().filter(|it| it.outcome.is_ok()).map(|it| it.index).collect();
        let scalar = counted.iter().filter(|it| !vectorized.contains(&it.index));
        let unrolled = scalar.filter_map(|it| Some((cfg.loops[it.index].header, repetition::unroll(graph, cfg, it)?)));
        let reshaping = Reshaping { loops: unrolled.collect(), ..Reshaping::default() };
        if !reshaping.is_empty() || !vectorized.is_empty() {
            self.cfg = Cfg::of(&self.graph);
            self.rebuild("widening", &reshaping);
            self.coarsen_locks();
        }
        verdicts
    }

    fn remove_needless_work(&mut self) {
        repetition::remove_polls(&mut self.graph, &self.cfg);
        stores::remove_dead_stores(&mut self.graph, &self.cfg);
        zeroing::skip_zeroing(&mut self.graph, &self.cfg);
    }

    fn lower(self) -> Graph {
        let Pipeline { mut graph, cfg, constants, .. } = self;
        lower::lower(&mut graph, &cfg);
        barriers::add_barriers(&mut graph, &cfg);
        constants.inspect("lowering", &graph);
        graph
    }

    fn rebuild(&mut self, pass: &str, reshaping: &Reshaping) {
        self.constants.inspect(&format!("{pass}, not yet rebuilt"), &self.graph);
        self.graph = rebuild(&mut self.graph, &self.cfg, reshaping, self.constants);
        (self.cfg, self.is_stale) = (tidy(&mut self.graph), false);
        self.constants.inspect(pass, &self.graph);
    }
}
