//! One compilation, from bytecode to installed code.

use crate::backend::{self, Entry};
use crate::builder::{self, Bailout, Findings, LEAST_WORK, refusals};
use crate::constants::Constants;
use crate::ir::{Graph, Op};
use crate::passes;
use crate::queue::Request;
use crate::runtime::code::OptimizedCode;
use crate::runtime::history::{self, Standing};
use crate::runtime::{contexts, registry};
use crate::tiering::{self, Progress, Stage};
use rjava_compiler::log::{Compilation, Tier};
use rjava_runtime::execution::code;
use rjava_runtime::threads::yielding::aside;
use rjava_runtime::{Thread, vm};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

/// Code counts again if calls with several targets, which no spell has looked at, are this share of all.
const WORTH_ANOTHER_SPELL: f32 = 0.03;
const MOST_SPELLS: u8 = 3;

/// False if it is no use trying again.
pub fn compile(t: &mut Thread, request: Request) -> bool {
    t.details.catches_panics.set(true);
    let attempt = catch_unwind(AssertUnwindSafe(|| compile_and_install(t, request)));
    t.details.catches_panics.set(false);
    let outcome = attempt.unwrap_or_else(|_| {
        // A fault in the compiler costs the program only speed, unless faults are being looked for.
        rjava_runtime::errors::complain(&format!("rjava: the optimizer failed on {:?}", request.method));
        if vm().options.flags.verify_ir {
            std::process::abort();
        }
        Err("an internal error")
    });
    let bci = request.loop_entry.map(|entry| entry.bci);
    let outcome = outcome.or_else(|reason| abandon(request).and(Err(reason)));
    outcome.map_err(|reason| Compilation::failed(request.method, Tier::Optimized, bci, reason)).is_ok()
}

fn compile_and_install(
    t: &mut Thread,
    mut request @ Request { method, loop_entry, .. }: Request,
) -> Result<(), &'static str> {
    // A thread may have asked just as the last compilation ended.
    if !tiering::is_current(request) {
        return Ok(());
    }
    // Or just before its code was discarded.
    if method.must_be_interpreted() {
        return Ok(());
    }
    let (began, asked) = (Instant::now(), request);
    let mut constants = Constants::new(t, !history::calls_for_caution(method));
    let (graph, findings) = parse_for_best_stage(&mut request, &mut constants)?;
    announce(request, &findings);
    if request.stage == Stage::Counting {
        contexts::depend_on(method, &constants.unloadable);
    }
    let graph = aside(&mut constants, |mut constants| passes::optimize(graph, &mut constants));
    let roots = constants.roots_for(&graph);
    let entry = loop_entry.map_or(Entry::Call(method), |_| Entry::Loop { frame_bytes: method.frame_bytes });
    let finish = move || (backend::emit(&graph, entry, &roots), graph.size(), returns_new_object(&graph));
    let ((mut assembler, tables), nodes, returns_new_object) = constants.t.blocking(finish);

    let _alone = constants.t.acquire(&registry::ASSUMPTIONS);
    let Some(bodies) = constants.bodies.all().filter(|_| tiering::is_current(asked)) else { return abandon(asked) };
    if !constants.assumptions.iter().all(|it| it.still_holds()) || !constants.call_sites_are_unchanged() {
        Standing::of(method).note_setback(request.stage);
        return abandon(asked);
    }
    let call_sites = constants.call_sites.clone().into_iter().map(|(site, _)| constants.root(site)).collect();
    let Constants { assumptions, unloadable, own_roots, .. } = constants;
    let describe = |start, assembler: &rjava_arch::assembler::Assembler| {
        let (bytes, retired, invalid) = (assembler.offset() as usize, false.into(), false.into());
        OptimizedCode {
            method,
            loop_entry,
            start,
            bytes,
            tables,
            bodies,
            assumptions,
            call_sites,
            unloadable,
            own_roots,
            frozen_mark: Default::default(),
            retired,
            invalid,
            progress: Progress::new(request.stage, findings.could_improve),
        }
    };
    let bci = loop_entry.map(|entry| entry.bci);
    let Some(code) = code::install(&mut assembler, describe) else {
        rjava_compiler::MethodRecord::of(method).note_refusal();
        Compilation::failed(method, Tier::Optimized, bci, "the code cache is full");
        return abandon(asked);
    };
    if loop_entry.is_none() && request.stage == Stage::Quick {
        Standing::of(method).nodes.store(nodes as u32, Relaxed);
        Standing::of(method).returns_new_object.store(returns_new_object, Relaxed);
    }
    registry::add(code, Compilation::done(method, Tier::Optimized, bci, code.start..code.start + code.bytes, began));
    Ok(())
}

/// The compilation has come to nothing. Counting code must not stay for good.
fn abandon(request: Request) -> Result<(), &'static str> {
    let present = registry::current(request.method, request.loop_entry);
    if let Some(code) =
        present.filter(|code| code.progress.stage == Stage::Counting && request.stage == Stage::Thorough)
    {
        registry::retire(code);
    }
    Ok(())
}

/// What one spell of counting has opened up may need another.
fn parse_for_best_stage(
    request: &mut Request,
    constants: &mut Constants<'_>,
) -> Result<(Graph, Findings), &'static str> {
    let spells = &Standing::of(request.method).spells;
    if request.stage == Stage::Counting {
        spells.store(1, Relaxed);
        contexts::age(request.method);
    }
    let (graph, findings) = parse(*request, &Findings::default(), constants)?;
    let counts_again = request.stage == Stage::Thorough
        && findings.uncounted_dispatch > WORTH_ANOTHER_SPELL * findings.work
        && spells.load(Relaxed) < MOST_SPELLS;
    if counts_again {
        spells.fetch_add(1, Relaxed);
        request.stage = Stage::Counting;
    }
    // What came before the hottest loops has been judged without knowing of them.
    let is_misjudged = request.stage != Stage::Quick && findings.work > 3.0 * LEAST_WORK;
    if counts_again || is_misjudged {
        constants.t.blocking(|| drop(graph));
        return parse(*request, &findings, constants);
    }
    Ok((graph, findings))
}

fn announce(Request { method, loop_entry, stage }: Request, findings: &Findings) {
    let flags = &vm().options.flags;
    if flags.print_ir || flags.print_inlining {
        let place = loop_entry.map_or(String::new(), |entry| format!(" @ {}", entry.bci));
        let decisions = refusals::describe(&findings.decisions);
        rjava_runtime::print(format!("== {method:?}{place} {stage:?}\n{decisions}").as_bytes());
    }
}

fn returns_new_object(graph: &Graph) -> bool {
    let ends = graph.blocks.iter().filter_map(|block| block.nodes.last()).map(|&id| &graph[id]);
    let mut results = ends.filter(|node| node.op == Op::Return).flat_map(|node| &node.inputs);
    results.any(|&value| matches!(graph[value].op, Op::New(_) | Op::NewArray(_) | Op::Box(_)))
}

/// Starts again without any inlined method that turns out to be impossible.
fn parse(
    request @ Request { method, .. }: Request,
    earlier: &Findings,
    constants: &mut Constants<'_>,
) -> Result<(Graph, Findings), &'static str> {
    constants.build_on(method);
    let mut excluded = Vec::new();
    loop {
        match builder::build(request, earlier, &excluded, constants) {
            Ok(parsed) => return Ok(parsed),
            Err(Bailout(culprit, reason)) if culprit == method => return Err(reason),
            Err(Bailout(culprit, _)) => excluded.push(culprit),
        }
    }
}
