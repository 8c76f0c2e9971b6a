//! Finds the optimized code that stays hot, and has it compiled again with more knowledge and a larger budget.
//!
//! Code of the first stage counts nothing. Instead the compiler's thread now and then makes the running threads poll,
//! and each credits a sample to the code that it is in. That weighs code by its time, which is what another compilation
//! has to pay back, and leaves loops as they are. Code with enough samples is replaced by a version that counts for each
//! inlined call on its own (see [`contexts`](crate::runtime::contexts)), and after a short spell by the final one.

use crate::queue::{self, Request};
use crate::runtime::code::OptimizedCode;
use crate::runtime::history::Standing;
use crate::runtime::{contexts, registry};
use rjava_runtime::execution::frames::frames_on_stack;
use rjava_runtime::meta::budget::{self, Priority};
use rjava_runtime::threads::JavaThread;
use rjava_runtime::{Thread, vm};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::time::{Duration, Instant};

const SHORTEST_PERIOD: Duration = Duration::from_millis(2);
const LONGEST_BUSY_PERIOD: Duration = Duration::from_millis(10);
const LONGEST_IDLE_PERIOD: Duration = Duration::from_secs(1);
/// The period grows with the time since code was last found hot.
const PATIENCE: u32 = 200;
const PERIOD_PER_THREAD: Duration = Duration::from_micros(4);
/// What a sample is worth to the youngest frames. A caller could gain by inlining its callee.
const CREDITS: [u32; 3] = [4, 2, 1];
/// Samples are forgotten after this many, so code with a tiny share of the time is never hot.
const SAMPLES_PER_EPOCH: u32 = 1 << 16;
/// Quick code with a smaller part of all samples needs that much more of them, up to `LUKEWARM_FACTOR` times as many.
/// In a flat profile, as a web service has, compiling each method again costs more than it gains.
const HOT_PARTS: u64 = 5;
const LUKEWARM_FACTOR: u64 = 8;
/// A frame leaves replaced code once that has been found in a loop this often.
const POLLS_BEFORE_LEAVING: u32 = 3;
/// Where `ReoptimizeThreshold` is 0, counting code takes a sample of itself at every so many entries and iterations.
const TICKS_PER_SAMPLE: u32 = 128;
/// Counting code is kept for at least this many samples.
const SHORTEST_SPELL: u32 = 8;
/// Final code counts again after this many times the first threshold, and then ever more rarely: a server does not go
/// on as it has started.
const REVISION_FACTOR: u32 = 128;
const MOST_DOUBLINGS: u32 = 6;

static SAMPLES: AtomicU32 = AtomicU32::new(0);
/// How many samples one stands for, since the period has grown.
static WEIGHT: AtomicU32 = AtomicU32::new(1);
static HAS_PROMOTED: AtomicBool = AtomicBool::new(false);

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Stage {
    /// From the baseline tier's profiles, with a small budget.
    Quick,
    /// Inlines as the next stage will, and counts.
    Counting,
    Thorough,
}

impl Stage {
    /// For a method that baseline code has found hot.
    pub fn first() -> Stage {
        let flags = &vm().options.flags;
        if flags.reoptimize && flags.reoptimize_threshold == 0 { Stage::Counting } else { Stage::Quick }
    }
}

/// How far a piece of code is on its way to the next stage.
pub struct Progress {
    pub stage: Stage,
    /// There is no next stage, nothing to gain from it, or it has been asked for.
    is_settled: AtomicBool,
    credit: AtomicU32,
    /// The count of all samples when this credit began.
    since: AtomicU32,
    polls_since_replaced: AtomicU32,
    is_replaced: AtomicBool,
}

impl Progress {
    pub fn new(stage: Stage, could_improve: bool) -> Progress {
        let goes_on = stage == Stage::Counting || Stage::first() == Stage::Quick && could_improve;
        let (credit, since, polls_since_replaced, is_replaced) = Default::default();
        Progress { stage, is_settled: (!goes_on).into(), credit, since, polls_since_replaced, is_replaced }
    }

    pub fn note_replacement(&self) {
        self.is_replaced.store(true, Relaxed);
    }

    /// For a frame that has polled in a loop. Baseline code will hand that loop to the better code.
    pub fn should_leave_loop(&self) -> bool {
        self.is_replaced.load(Relaxed) && self.polls_since_replaced.fetch_add(1, Relaxed) >= POLLS_BEFORE_LEAVING
    }

    /// Gives whether the credit is now worth the `needed` samples. `now` is the count of all samples.
    fn add(&self, credit: u32, now: u32, needed: u32) -> bool {
        // Another thread may have come with a later count.
        let mut elapsed = now.wrapping_sub(self.since.load(Relaxed)).cast_signed().unsigned_abs();
        if elapsed >= SAMPLES_PER_EPOCH || self.credit.load(Relaxed) == 0 {
            self.since.store(now, Relaxed);
            self.credit.store(0, Relaxed);
            elapsed = 0;
        }
        let samples = (self.credit.fetch_add(credit, Relaxed) + credit) / CREDITS[0];
        let [samples, needed, elapsed] = [samples, needed, elapsed].map(u64::from);
        let is_large_part = self.stage != Stage::Quick || samples * samples * HOT_PARTS >= needed * elapsed;
        samples >= needed * if is_large_part { 1 } else { LUKEWARM_FACTOR }
    }
}

/// The thread has polled in optimized code. May reach a safepoint.
pub fn take_sample(t: &mut Thread, polled: &'static OptimizedCode, is_entry: bool) {
    if !vm().options.flags.reoptimize {
        return;
    }
    let weight = WEIGHT.load(Relaxed);
    let now = SAMPLES.fetch_add(weight, Relaxed);
    // At an entry the time has gone into the caller. But counting code learns from being entered.
    let skipped = usize::from(is_entry && polled.progress.stage != Stage::Counting);
    let mut hot = None;
    for (frame, credit) in frames_on_stack(t).skip(skipped).zip(CREDITS) {
        if let Some(code) = OptimizedCode::at(frame.pc()).filter(|it| !it.progress.is_settled.load(Relaxed))
            && code.progress.add(credit * weight, now, samples_needed(code))
        {
            hot.get_or_insert(code);
        }
    }
    if let Some(code) = hot {
        advance(t, code);
    }
}

fn samples_needed(code: &OptimizedCode) -> u32 {
    let (standing, threshold) = (Standing::of(code.method), vm().options.flags.reoptimize_threshold);
    // Each time that a later stage has had to be discarded, the method must be twice as hot.
    let doublings = standing.relapses.load(Relaxed).min(MOST_DOUBLINGS);
    match code.progress.stage {
        Stage::Quick => threshold.saturating_mul(1 << doublings),
        Stage::Counting => SHORTEST_SPELL << doublings.min(2),
        Stage::Thorough => {
            let revisions = standing.revisions.load(Relaxed).min(MOST_DOUBLINGS);
            threshold.saturating_mul(REVISION_FACTOR << (2 * revisions))
        }
    }
}

/// A leaf for counting code, which makes its spell independent of the clock.
pub extern "C" fn tick(ticks: &AtomicU32) {
    contexts::count(ticks);
    if ticks.load(Relaxed).is_multiple_of(TICKS_PER_SAMPLE)
        && let Some(thread) = JavaThread::current()
    {
        thread.context.request(0);
    }
}

fn advance(t: &mut Thread, code: &'static OptimizedCode) {
    let stage = if code.progress.stage == Stage::Counting { Stage::Thorough } else { Stage::Counting };
    let is_affordable =
        stage == Stage::Thorough || budget::has_room_for(Priority::Growth) && !rjava_compiler::is_crowded();
    if is_affordable && !code.progress.is_settled.swap(true, Relaxed) && !code.retired.load(Relaxed) {
        HAS_PROMOTED.store(true, Relaxed);
        if code.progress.stage == Stage::Thorough {
            Standing::of(code.method).revisions.fetch_add(1, Relaxed);
        }
        queue::submit(t, Request { method: code.method, loop_entry: code.loop_entry, stage });
    }
}

/// Whether the request still follows on the code that there is.
pub fn is_current(request: Request) -> bool {
    let present = registry::current(request.method, request.loop_entry).map(|code| code.progress.stage);
    match request.stage {
        stage if stage == Stage::first() => present.is_none(),
        Stage::Thorough => present == Some(Stage::Counting),
        _ => present.is_some_and(|it| it != Stage::Counting),
    }
}

/// Decides when the running threads are next made to poll.
pub struct Sampler {
    pub due: Instant,
    last_promotion: Instant,
    idle_period: Duration,
}

impl Sampler {
    /// `None` if nothing is compiled again for its samples.
    pub fn new() -> Option<Sampler> {
        let now = Instant::now();
        let sampler = Sampler { due: now + SHORTEST_PERIOD, last_promotion: now, idle_period: SHORTEST_PERIOD };
        (vm().options.flags.reoptimize && Stage::first() == Stage::Quick).then_some(sampler)
    }

    pub fn look_if_due(&mut self, t: &mut Thread) {
        let now = Instant::now();
        if now < self.due {
            return;
        }
        if HAS_PROMOTED.swap(false, Relaxed) {
            self.last_promotion = now;
        }
        let (own, list) = (t.record(), t.thread_list());
        let running = list.threads().iter().filter(|it| it.running.load(Relaxed) != 0 && !std::ptr::eq(**it, own));
        // A thread that is busy half of the time must not be taken for idle.
        self.idle_period = match running.inspect(|thread| thread.context.request(0)).count() {
            0 => self.idle_period.mul_f32(1.25).min(LONGEST_IDLE_PERIOD),
            _ => SHORTEST_PERIOD,
        };
        let busy_period = (SHORTEST_PERIOD + (now - self.last_promotion) / PATIENCE).min(LONGEST_BUSY_PERIOD);
        WEIGHT.store(busy_period.div_duration_f32(SHORTEST_PERIOD) as u32, Relaxed);
        self.due = now + busy_period.max(self.idle_period) + PERIOD_PER_THREAD * list.threads().len() as u32;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// After how many of its own samples code is hot, if it gets one in `period`.
    fn samples_until_hot(stage: Stage, period: u32) -> Option<u32> {
        let (is_settled, credit, since, polls_since_replaced, is_replaced) = Default::default();
        let progress = Progress { stage, is_settled, credit, since, polls_since_replaced, is_replaced };
        (1..10_000).find(|&count| progress.add(CREDITS[0], count * period, 40))
    }

    #[test]
    fn a_smaller_part_of_the_time_needs_more_samples() {
        let needed = [1, 5, 20, 100, 1000].map(|period| samples_until_hot(Stage::Quick, period));
        assert_eq!(needed, [Some(40), Some(40), Some(159), Some(320), None]);
    }

    #[test]
    fn a_spell_of_counting_is_not_drawn_out() {
        assert_eq!(samples_until_hot(Stage::Counting, 100), Some(40));
    }
}
