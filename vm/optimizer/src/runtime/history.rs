//! What is remembered of each method: the speculations that have failed, so that none is made twice, and how its
//! compilations have fared.

use super::code::OptimizedCode;
use crate::ir::{Position, Reason, Trap};
use crate::tiering::Stage;
use rjava_compiler::{MethodRecord, TRAP_REASONS};
use rjava_runtime::{Method, vm};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU32, AtomicU64};

/// Baseline code reports a hot method about once in this many entries or iterations.
const REPORT_PERIOD: u32 = 1200;
/// After this many of its compilations have been discarded, a method is compiled without guessing from profiles.
const SETBACKS_BEFORE_CAUTION: u32 = 12;
/// After this many of its later compilations have been discarded, a method bets only on shared profiles.
const RELAPSES_BEFORE_DISTRUST: u32 = 3;
/// After this many, they count as setbacks too.
const FORGIVEN_RELAPSES: u32 = 8;
/// A long copy takes far longer than a deoptimization, so code is kept until it has met this many.
const FORGIVEN_LONG_COPIES: u8 = 32;
/// The count of setbacks of a method that cannot be compiled.
const HOPELESS: u32 = 1 << 30;

/// Kept in the method's domain.
#[derive(Default)]
pub struct Standing {
    /// How often baseline code has reported the method hot since it last lost optimized code.
    pub entry_reports: AtomicU32,
    pub loop_reports: AtomicU32,
    pub is_queued: AtomicBool,
    pub returns_new_object: AtomicBool,
    /// How often its code has counted in a row.
    pub spells: AtomicU8,
    long_copies: AtomicU8,
    pub nodes: AtomicU32,
    pub setbacks: AtomicU32,
    /// How often code of a later stage has been discarded.
    pub relapses: AtomicU32,
    /// How often its final code has been replaced in order to count again.
    pub revisions: AtomicU32,
}

impl Standing {
    pub fn of(method: &Method) -> &'static Standing {
        Standing::if_made(method).unwrap_or_else(|| {
            let fresh = method.version().domain.store(Standing::default());
            let address = rjava_runtime::meta::address_of(fresh) as usize;
            let _ = MethodRecord::of(method).optimized.compare_exchange(0, address, Relaxed, Relaxed);
            Standing::if_made(method).unwrap_or(fresh)
        })
    }

    fn if_made(method: &Method) -> Option<&'static Standing> {
        let address = MethodRecord::if_made(method)?.optimized.load(Relaxed);
        // SAFETY: only `of` writes the word, and the record starts as zeros, which need no ordering.
        (address != 0).then(|| unsafe { rjava_runtime::meta::record_at(address as u32) })
    }

    pub fn note_setback(&self, stage: Stage) {
        // Code that inlines much makes many bets, of which some are bound to fail.
        if stage == Stage::Quick || self.relapses.fetch_add(1, Relaxed) >= FORGIVEN_RELAPSES {
            self.setbacks.fetch_add(1, Relaxed);
        } else {
            self.setbacks.fetch_max(1, Relaxed);
        }
        self.entry_reports.store(0, Relaxed);
        self.loop_reports.store(0, Relaxed);
    }

    pub fn give_up(&self) {
        self.setbacks.store(HOPELESS, Relaxed);
    }

    /// Counts a report. After a setback, the profile needs time to show what has changed, and after many it gets
    /// longer and longer.
    pub fn is_ready(&self, reports: &AtomicU32) -> bool {
        let reports = reports.fetch_add(1, Relaxed);
        match self.setbacks.load(Relaxed) {
            0 => true,
            HOPELESS.. => false,
            setbacks => {
                let penalty = setbacks.saturating_sub(SETBACKS_BEFORE_CAUTION);
                reports >= vm().options.flags.optimize_threshold / REPORT_PERIOD + penalty.saturating_mul(penalty) / 4
            }
        }
    }
}

pub fn calls_for_caution(method: &Method) -> bool {
    Standing::of(method).setbacks.load(Relaxed) >= SETBACKS_BEFORE_CAUTION
}

/// Returns whether that has been one too many.
pub fn note_long_copy(method: &Method) -> bool {
    let count = |copies| (copies < FORGIVEN_LONG_COPIES).then_some(copies + 1);
    Standing::of(method).long_copies.fetch_update(Relaxed, Relaxed, count).is_err()
}

pub fn makes_long_copies(method: &Method) -> bool {
    Standing::of(method).long_copies.load(Relaxed) == FORGIVEN_LONG_COPIES
}

pub fn trusts_contexts(method: &Method) -> bool {
    Standing::of(method).relapses.load(Relaxed) < RELAPSES_BEFORE_DISTRUST
}

/// As far as its own optimized code shows.
pub fn returns_new_object(method: &Method) -> bool {
    Standing::if_made(method).is_some_and(|standing| standing.returns_new_object.load(Relaxed))
}

/// The size of the method's first optimized code, or zero.
pub fn compiled_nodes(method: &Method) -> usize {
    Standing::if_made(method).map_or(0, |standing| standing.nodes.load(Relaxed) as usize)
}

pub fn has_failed(trap: Trap) -> bool {
    MethodRecord::if_made(trap.method).is_some_and(|record| record.has_trapped(trap.bci, trap.reason as u8))
}

pub fn note_failure(trap: Trap) {
    MethodRecord::note_trap(trap.method, trap.bci, trap.reason as u8);
}

pub fn count_deoptimization(code: &OptimizedCode, at: Position, reason: Reason) {
    static COUNTS: [AtomicU64; TRAP_REASONS] = [const { AtomicU64::new(0) }; _];
    if reason == Reason::UnexpectedInContext {
        super::contexts::note_failure(code.method, at.method);
    }
    let count = COUNTS[reason as usize].fetch_add(1, Relaxed) + 1;
    if rjava_runtime::log::is_on(rjava_runtime::log::Topic::Deoptimization) {
        let (outer, inner) = (code.method, at.method);
        let text = format_args!(
            "{reason:?} #{count} in {}::{} at {}::{} @ {}",
            outer.class(),
            outer.name(),
            inner.class(),
            inner.name(),
            at.bci
        );
        rjava_runtime::log!(Deoptimization, "{text}");
    }
}
