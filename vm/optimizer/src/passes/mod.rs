//! The transformations between parsing and emission, and their order.

mod barriers;
mod counted;
mod escape;
mod hoist;
mod lower;
mod rebuild;
mod select;
mod tidy;
mod vectorize;

use crate::constants::Constants;
use crate::ir::{Cfg, Graph};
use rebuild::{Reshaping, rebuild};
use rjava_runtime::execution::debugging::keeps_locals;
use rjava_runtime::vm;
use tidy::tidy;

/// What a round of scalar replacement lets the editor fold may free more objects.
const ESCAPE_ROUNDS: usize = 4;
/// One for each level of a nest of short loops.
const FLATTENING_ROUNDS: usize = 2;
const LARGEST_FLATTENED: usize = 4000;

pub fn optimize(mut graph: Graph, constants: &mut Constants<'_>) -> Graph {
    let flags = &vm().options.flags;
    let replaces_objects = flags.do_escape_analysis && flags.eliminate_allocations && !keeps_locals();
    let mut cfg = tidy(&mut graph);
    inspect("parsing", &graph);
    let mut simplify = |name: &str, graph: &mut Graph, cfg: &Cfg, reshaping: Reshaping<'_>| {
        inspect(&format!("{name}, not yet rebuilt"), graph);
        *graph = rebuild(graph, cfg, reshaping, constants);
        let cfg = tidy(graph);
        inspect(name, graph);
        cfg
    };
    let mut is_stale = !cfg.loops.is_empty();
    for _ in 0..FLATTENING_ROUNDS {
        let loops = counted::innermost(&graph, &cfg);
        let short: Vec<_> = loops.iter().filter_map(|it| it.flattening(&graph, &cfg)).collect();
        if short.is_empty() || graph.size() > LARGEST_FLATTENED {
            break;
        }
        cfg = simplify("flattening", &mut graph, &cfg, Reshaping { unrolled: &short });
        is_stale = false;
    }
    for _ in 0..ESCAPE_ROUNDS {
        let has_replaced = replaces_objects && escape::replace_objects(&mut graph, &cfg);
        if !has_replaced && !is_stale {
            break;
        }
        cfg = tidy(&mut graph);
        cfg = simplify("scalar replacement", &mut graph, &cfg, Reshaping::default());
        is_stale = false;
    }
    if escape::remove_checkpoints(&mut graph, &cfg) {
        cfg = tidy(&mut graph);
    }
    if !cfg.loops.is_empty() {
        hoist::hoist(&mut graph, &cfg);
        is_stale = true;
    }
    if select::convert_branches(&mut graph, &cfg) || is_stale {
        cfg = Cfg::of(&graph);
        cfg = simplify("hoisting", &mut graph, &cfg, Reshaping::default());
    }
    let counted = counted::innermost(&graph, &cfg);
    let vectorized = if flags.use_super_word { vectorize::vectorize(&mut graph, &cfg) } else { Vec::new() };
    let scalar = counted.iter().filter(|it| !vectorized.contains(&it.index));
    let unrolled: Vec<_> = scalar.filter_map(|it| it.unrolling(&graph, &cfg)).collect();
    if !unrolled.is_empty() || !vectorized.is_empty() {
        cfg = Cfg::of(&graph);
        cfg = simplify("widening", &mut graph, &cfg, Reshaping { unrolled: &unrolled });
    }
    lower::lower(&mut graph, &cfg);
    barriers::add_barriers(&mut graph, &cfg);
    inspect("lowering", &graph);
    graph
}

fn inspect(pass: &str, graph: &Graph) {
    let flags = &vm().options.flags;
    if flags.print_ir {
        rjava_runtime::print(format!("-- after {pass}\n{graph}").as_bytes());
    }
    if flags.verify_ir
        && let Err(fault) = graph.check()
    {
        panic!("bad IR after {pass}: {fault}\n{graph}");
    }
}
