//! The optimizing compiler: the third tier. `docs/optimizer.md` gives the overview.
//!
//! [`builder`] parses and inlines bytecode into the SSA form of [`ir`], [`passes`] improves it, [`backend`] allocates
//! registers and emits code, and [`runtime`] looks after that code while it runs. The compiler holds no object pointer.

mod backend;
mod builder;
mod compilation;
mod constants;
mod editor;
mod ir;
mod passes;
mod queue;
mod routines;
mod runtime;
mod tiering;

pub use backend::stubs::claim_fault;

use queue::Request;
use rjava_compiler::sweeping::Candidate;
use rjava_compiler::{MethodRecord, Optimizer};
use rjava_runtime::execution::Frame;
use rjava_runtime::purge::{self, Purge};
use rjava_runtime::threads::World;
use rjava_runtime::{Class, Handle, Method, Thread};
use runtime::code::LoopEntry;
use runtime::history::Standing;
use runtime::registry;
use std::sync::atomic::Ordering::Relaxed;
use tiering::Stage;

pub fn optimizer() -> &'static dyn Optimizer {
    &Policy
}

/// Decides what is compiled when.
struct Policy;

impl Optimizer for Policy {
    fn method_is_hot(&self, t: &mut Thread, method: &'static Method) {
        let standing = Standing::of(method);
        if !MethodRecord::of(method).awaits_room()
            && standing.is_ready(&standing.entry_reports)
            && !standing.is_queued.swap(true, Relaxed)
        {
            queue::submit(t, Request { method, loop_entry: None, stage: Stage::first() });
        }
    }

    fn loop_is_hot(&self, t: &mut Thread, method: &'static Method, bci: u32) -> Option<usize> {
        let entry = LoopEntry { bci, locks: topmost_locks(t, Frame::anchored(t))? };
        let standing = Standing::of(method);
        let is_wanted = !MethodRecord::of(method).awaits_room() && registry::loop_entry(method, entry).is_none();
        if is_wanted && standing.is_ready(&standing.loop_reports) && !method.exposes_arguments() {
            queue::submit(t, Request { method, loop_entry: Some(entry), stage: Stage::first() });
        }
        // Such code has no prologue to look at the stack.
        let room = Frame::anchored(t).base().saturating_sub(t.context.stack_limit.get());
        let code = registry::loop_entry(method, entry)?;
        (code.tables.stack_bytes <= room && !t.uses_reserved_stack()).then_some(code.start)
    }

    fn candidates(&self) -> Vec<Option<Candidate>> {
        registry::candidates()
    }

    fn free(&self, candidate: Candidate) {
        registry::free(candidate);
    }

    fn bulk_routine(&self, bulk: rjava_compiler::intrinsics::Bulk) -> Option<rjava_compiler::bulk::BulkRoutine> {
        routines::bulk_routine(bulk)
    }

    fn class_linked(&self, t: &mut Thread, class: &'static Class) {
        registry::class_linked(t, class);
    }

    fn change_call_site(&self, t: &mut Thread, site: Handle, store: &mut dyn FnMut(&mut Thread)) {
        registry::change_call_site(t, site, store);
    }

    fn discard(&self, world: &World, affected: &dyn Fn(&'static Method) -> bool) {
        runtime::bodies::spoil_compilations(world, affected);
        registry::discard_affected(world, affected);
    }

    fn classes_unloading(&self, world: &World) -> Purge {
        queue::forget_dead_methods();
        registry::retire_users_of_dead_classes(world);
        purge::in_turn([
            registry::purge_dead_code(),
            runtime::hierarchy::purge_dead_classes(),
            runtime::contexts::purge_dead_classes(),
            backend::purge_dead_classes(),
        ])
    }
}

/// How many locks the frame holds. Code that takes it over reads them from the top of the lock stack, so this is `None`
/// while something that JNI has locked lies among or above them.
fn topmost_locks(t: &Thread, frame: Frame) -> Option<u8> {
    let count = t.locks.taken_by(frame).count();
    let are_topmost = t.locks.entries().rev().take(count).all(|entry| entry.owner() == frame.lock_tag());
    count.try_into().ok().filter(|_| are_topmost)
}

/// A bit for each reason to deoptimize that says nothing about another run.
pub const PASSING_TRAPS: u32 = {
    use ir::Reason::*;
    1 << Unresolved as u8
        | 1 << UnexpectedInContext as u8
        | 1 << Initialized as u8
        | 1 << Unsupported as u8
        | 1 << Invalidated as u8
        | 1 << Stress as u8
};
