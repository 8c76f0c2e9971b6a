//! When a method moves from one tier to the next.

use crate::baseline::{self, BaselineCode};
use crate::bulk::{self, BulkRoutine};
use crate::intrinsics::Bulk;
use crate::log::{Compilation, Tier};
use crate::profile::{SiteKind, Trigger};
use crate::sweeping::Candidate;
use crate::{MethodRecord, commands, discarding, entries, experience, installed, reclaiming};
use rjava_runtime::execution::code::{self, Content};
use rjava_runtime::hooks::Compiler;
use rjava_runtime::meta::budget::{self, Priority};
use rjava_runtime::purge::{self, Purge};
use rjava_runtime::threads::World;
use rjava_runtime::{Class, Handle, Method, Thread, vm};
use std::sync::OnceLock;
use std::sync::atomic::Ordering::{Acquire, Relaxed};
use std::time::Instant;

/// Baseline code calls a helper each time that the low byte of a trigger's count overflows.
pub(crate) const TICK: u32 = 256;
/// The most entries or iterations between two looks at a count.
const LONGEST_WAIT: u32 = 32 * TICK;
/// Compiling costs in proportion to a method's length, of which a call may run little. So a method waits to be warm
/// once more for each stretch of this many bytes, unless the threshold has been set to `EAGER_THRESHOLD` or lower.
const BYTES_PER_DEFERRAL: usize = 1024;
const MOST_DEFERRALS_FOR_LENGTH: usize = 6;
const EAGER_THRESHOLD: u32 = 10;
/// How often a method must have been warm to get some of the last room in the code cache.
const DEFERRALS_WHEN_CROWDED: usize = 200;
const MOST_UNPOLLED_BYTECODE: usize = 4096;

static OPTIMIZER: OnceLock<&'static dyn Optimizer> = OnceLock::new();

/// The tier above the baseline. The first two calls come from a baseline frame, which is the thread's anchor, again and
/// again for as long as the code is hot. They may reach a safepoint, and must not throw.
pub trait Optimizer: Sync {
    /// Should lead to [`set_entry`](crate::set_entry).
    fn method_is_hot(&self, t: &mut Thread, method: &'static Method);

    /// May return code that takes the frame over at the loop header. It is jumped to with the frame's `rbp` and `rsp`,
    /// all locals and operands in their slots, and no safepoint after this returns.
    fn loop_is_hot(&self, t: &mut Thread, method: &'static Method, bci: u32) -> Option<usize>;

    /// All code that nothing leads to any more.
    fn candidates(&self) -> Vec<Option<Candidate>>;

    /// The search has found no frame of it. Frees it, if it is still the same candidate.
    fn free(&self, candidate: Candidate);

    /// `None` if the processor lacks the instructions.
    fn bulk_routine(&self, bulk: Bulk) -> Option<BulkRoutine>;

    /// As [`Compiler::class_linked`].
    fn class_linked(&self, t: &mut Thread, class: &'static Class);

    /// As [`Compiler::change_call_site`].
    fn change_call_site(&self, t: &mut Thread, site: Handle, store: &mut dyn FnMut(&mut Thread));

    /// Its part of [`Compiler::discard`], once the change has been made.
    fn discard(&self, world: &World, affected: &dyn Fn(&'static Method) -> bool);

    /// As [`Compiler::classes_unloading`]. The classes' baseline code and records are freed after this purge.
    fn classes_unloading(&self, world: &World) -> Purge;
}

struct Tiers;

/// The compiler for the runtime's hooks.
pub fn compiler(optimizer: Option<&'static dyn Optimizer>) -> &'static dyn Compiler {
    optimizer.inspect(|&optimizer| _ = OPTIMIZER.set(optimizer));
    &Tiers
}

/// As in HotSpot, level 1 is code that counts nothing.
pub(crate) fn is_profiling() -> bool {
    vm().options.flags.tiered_stop_at_level > 1
}

pub(crate) fn optimizer() -> Option<&'static dyn Optimizer> {
    OPTIMIZER.get().copied().filter(|_| vm().options.flags.tiered_stop_at_level >= Tier::Optimized as u32)
}

impl Compiler for Tiers {
    fn warmed_up(&self, _: &Thread, method: &'static Method) -> bool {
        // Only a method with bytecode comes to the point of catching up.
        if reclaiming::is_due() && method.locals_and_bytecode().is_some() || is_long(method) {
            return false;
        }
        compile_once(method, None);
        true
    }

    fn catch_up(&self, t: &mut Thread, method: &'static Method) {
        reclaiming::reclaim_if_due(t);
        if is_long(method) {
            compile_once(method, Some(t));
        }
    }

    fn loop_entry(&self, t: &mut Thread, method: &'static Method, bci: u32) -> Option<usize> {
        reclaiming::reclaim_if_due(t);
        compile_once(method, is_long(method).then_some(t));
        let code = BaselineCode::at(MethodRecord::of(method).baseline.load(Acquire) as usize)?;
        code.entry_at(bci).filter(|_| vm().options.flags.use_on_stack_replacement)
    }

    fn class_linked(&self, t: &mut Thread, class: &'static Class) {
        crate::math::install_entries(class);
        if let Some(optimizer) = OPTIMIZER.get().filter(|_| !class.is_later_version()) {
            optimizer.class_linked(t, class);
        }
    }

    fn change_call_site(&self, t: &mut Thread, site: Handle, store: &mut dyn FnMut(&mut Thread)) {
        match OPTIMIZER.get() {
            Some(optimizer) => optimizer.change_call_site(t, site, store),
            None => store(t),
        }
    }

    fn discard(
        &self,
        t: &mut Thread,
        affected: &dyn Fn(&'static Method) -> bool,
        change: &mut dyn FnMut(&mut Thread, &World),
    ) {
        let world = t.stop_the_world("Deoptimize");
        change(t, &world);
        discarding::discard(&world, affected);
    }

    fn expose_allocations(&self, t: &mut Thread) {
        crate::intrinsics::expose_allocations(t, self);
    }

    fn classes_unloading(&self, world: &World) -> Purge {
        let optimized = OPTIMIZER.get().map(|optimizer| optimizer.classes_unloading(world));
        let last: Purge = Box::new(std::iter::once_with(reclaiming::note_survivors));
        purge::in_turn(optimized.into_iter().chain([installed::purge_dead_classes(), last]))
    }
}

/// Whether compiling it would keep a pause waiting.
fn is_long(method: &Method) -> bool {
    method.locals_and_bytecode().is_some_and(|(_, bytecode)| bytecode.len() > MOST_UNPOLLED_BYTECODE)
}

/// While one thread compiles, the others go on interpreting. It reaches safepoints only if it is given the thread.
fn compile_once(method: &'static Method, t: Option<&mut Thread>) {
    if method.must_be_interpreted() || !budget::has_room_for(Priority::Growth) {
        return;
    }
    let record = MethodRecord::of(method);
    if record.claimed.load(Relaxed)
        || record.awaits_room()
        || defer(method, record)
        || record.claimed.swap(true, Relaxed)
    {
        return;
    }
    if !commands::may_compile(method) {
        return;
    }
    experience::apply(method, record);
    let began = Instant::now();
    let (tier, placed) = if let Some(mut a) = entries::generate(method).or_else(|| (vm().hooks.native_entry)(method)) {
        // Agents know no linker as a method.
        let content =
            if method.linker.is_some() { Content::Stub("method handle linker") } else { Content::Entry(method) };
        let start = code::install_stub(&mut a, content);
        (Tier::Native, start.map(|start| (start..start + a.offset() as usize, Vec::new())))
    } else if method.locals_and_bytecode().is_some() && !method.is_root_constructor() {
        let Some(translation) = baseline::translate(method, t) else { return record.claimed.store(false, Relaxed) };
        (Tier::Baseline, translation.install().map(|(code, inlined)| (code.range(), inlined)))
    } else {
        return;
    };
    let Some((code, inlined)) = placed else {
        record.note_refusal();
        record.claimed.store(false, Relaxed);
        return Compilation::failed(method, tier, None, "the code cache is full");
    };
    installed::add(method, Compilation::done(method, tier, None, code.clone(), began).id, code, &inlined);
}

/// Whether the method is to be interpreted until it is warm again.
fn defer(method: &Method, record: &MethodRecord) -> bool {
    let wanted = if reclaiming::is_crowded() {
        DEFERRALS_WHEN_CROWDED
    } else if vm().options.flags.baseline_threshold > EAGER_THRESHOLD {
        method.code().map_or(0, |code| code.bytes.len() / BYTES_PER_DEFERRAL).min(MOST_DEFERRALS_FOR_LENGTH)
    } else {
        0
    };
    let count = |deferrals: u8| (usize::from(deferrals) < wanted).then_some(deferrals + 1);
    record.deferrals.fetch_update(Relaxed, Relaxed, count).is_ok()
}

/// A threshold below one tick's worth, as in tests, needs a look at every count.
pub(crate) fn ticks_always() -> bool {
    vm().options.flags.optimize_threshold < TICK
}

/// Returns the count, and sets the next look: the hotter the code, the fewer it needs.
fn look_at(trigger: &Trigger) -> u64 {
    let count = trigger.count.load(Relaxed).min(i32::MAX as u32);
    if count == i32::MAX as u32 {
        trigger.count.store(count, Relaxed);
    }
    trigger.next_look.store(count + (count / 4).min(LONGEST_WAIT), Relaxed);
    count.into()
}

pub(crate) fn entry_tick(t: &mut Thread, code: &'static BaselineCode) {
    reclaiming::reclaim_if_due(t);
    let entries = look_at(Trigger::of(code.profile.words()));
    let threshold = u64::from(experience::threshold(code.method, vm().options.flags.optimize_threshold));
    if entries >= threshold || entries + u64::from(code.profile.iterations()) >= 4 * threshold {
        optimize_method(t, code);
    }
}

pub(crate) fn loop_tick(t: &mut Thread, code: &'static BaselineCode, bci: u32) -> Option<usize> {
    reclaiming::reclaim_if_due(t);
    let count = look_at(Trigger::of(code.profile.words_at(bci, SiteKind::Loop)?));
    let (entries, threshold) = (u64::from(code.profile.entries()), u64::from(vm().options.flags.optimize_threshold));
    if count < 10 * threshold {
        return None;
    }
    if entries > 1 {
        optimize_method(t, code);
    }
    // A short loop is soon over, and the method's next call will do better.
    let is_long = count >= 1000 * entries || count >= 250 * threshold || ticks_always();
    optimizer().filter(|_| is_long && vm().options.flags.use_on_stack_replacement)?.loop_is_hot(t, code.method, bci)
}

fn optimize_method(t: &mut Thread, code: &'static BaselineCode) {
    if code.method.entry.load(Relaxed) == code.start as usize
        && !code.method.exposes_arguments()
        && bulk::routine_of(code.method).is_none()
    {
        optimizer().inspect(|optimizer| optimizer.method_is_hot(t, code.method));
    }
}
