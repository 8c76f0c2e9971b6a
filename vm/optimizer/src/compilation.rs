//! One compilation, from bytecode to installed code.

use crate::backend::{self, Entry};
use crate::builder::{self, Bailout};
use crate::constants::Constants;
use crate::ir::Graph;
use crate::passes;
use crate::queue::Request;
use crate::runtime::code::OptimizedCode;
use crate::runtime::history::{self, Standing};
use crate::runtime::registry;
use rjava_compiler::log::{Compilation, Tier};
use rjava_runtime::execution::code;
use rjava_runtime::{Thread, vm};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

/// False if it is no use trying again.
pub fn compile(t: &mut Thread, request: Request) -> bool {
    let attempt = catch_unwind(AssertUnwindSafe(|| compile_and_install(t, request)));
    let outcome = attempt.unwrap_or_else(|_| {
        // A fault in the compiler costs the program only speed, unless faults are being looked for.
        rjava_runtime::errors::complain(&format!("rjava: the optimizer failed on {:?}", request.method));
        if vm().options.flags.verify_ir {
            std::process::abort();
        }
        Err("an internal error")
    });
    let bci = request.loop_entry.map(|entry| entry.bci);
    outcome.map_err(|reason| Compilation::failed(request.method, Tier::Optimized, bci, reason)).is_ok()
}

fn compile_and_install(t: &mut Thread, request @ Request { method, loop_entry }: Request) -> Result<(), &'static str> {
    // A thread may have asked just as the last compilation ended.
    if loop_entry.is_none() && OptimizedCode::at(method.entry.load(Relaxed)).is_some() {
        return Ok(());
    }
    // Or just before its code was discarded.
    if method.must_be_interpreted() {
        return Ok(());
    }
    let began = Instant::now();
    if vm().options.flags.print_ir {
        let place = loop_entry.map_or(String::new(), |entry| format!(" @ {}", entry.bci));
        rjava_runtime::print(format!("== {method:?}{place}\n").as_bytes());
    }
    let mut constants = Constants::new(t, !history::calls_for_caution(method));
    let graph = passes::optimize(parse(request, &mut constants)?, &mut constants);
    let roots = constants.roots_for(&graph);
    let entry = loop_entry.map_or(Entry::Call(method), |_| Entry::Loop { frame_bytes: method.frame_bytes });
    let (mut assembler, tables) = constants.t.blocking(|| backend::emit(&graph, entry, &roots));

    let _alone = constants.t.acquire(&registry::ASSUMPTIONS);
    let Some(bodies) = constants.bodies.all() else { return Ok(()) };
    if !constants.assumptions.iter().all(|it| it.still_holds()) || !constants.call_sites_are_unchanged() {
        Standing::of(method).note_setback();
        return Ok(());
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
        }
    };
    let bci = loop_entry.map(|entry| entry.bci);
    let Some(code) = code::install(&mut assembler, describe) else {
        rjava_compiler::MethodRecord::of(method).note_refusal();
        Compilation::failed(method, Tier::Optimized, bci, "the code cache is full");
        return Ok(());
    };
    if loop_entry.is_none() {
        Standing::of(method).nodes.store(graph.size() as u32, Relaxed);
    }
    registry::add(code, Compilation::done(method, Tier::Optimized, bci, code.start..code.start + code.bytes, began));
    Ok(())
}

/// Starts again without any inlined method that turns out to be impossible.
fn parse(Request { method, loop_entry }: Request, constants: &mut Constants<'_>) -> Result<Graph, &'static str> {
    constants.build_on(method);
    let mut excluded = Vec::new();
    loop {
        match builder::build(method, loop_entry, &excluded, constants) {
            Ok(graph) => return Ok(graph),
            Err(Bailout(culprit, reason)) if culprit == method => return Err(reason),
            Err(Bailout(culprit, _)) => excluded.push(culprit),
        }
    }
}
