//! How large the spaces are, and when the old generation is collected and how. Only arithmetic: it never touches the heap.
//!
//! The old generation may grow by a multiple of the live data, a larger multiple when collecting it has been costly. A
//! cycle starts so as to end at that limit, and allocation is slowed only to stay below a ceiling some way above it. A
//! full collection takes the cycle's place when it would be as short as any pause, or when the heap is nearly full.
//!
//! A leak among ordinary garbage fills the last of the heap ever more slowly, with a full collection for each step. So
//! collecting counts as futile once the live data has set a new record several times in a row within a sliver of the
//! maximum. Data that has stopped growing is never futile, however little room it leaves.

mod clock;
mod eden;
mod pause_goal;
mod plan;
mod retention;

use std::ops::Range;
use std::time::{Duration, Instant};

use rjava_arch::address_map::{self, PAGE};

pub use clock::processor_time;
pub(crate) use clock::{Moment, thread_time};
pub(crate) use eden::Ages;
pub use eden::MAX_TENURING_THRESHOLD;
pub(crate) use plan::{Occupancy, Plan, survivor_bytes};

use crate::allocation::is_large;
use crate::old::REGION;
use crate::young::Copied;
use crate::{MIB, Options, Request, WORD};
use clock::{Load, Overhead};
use eden::{Eden, YoungPause};
use retention::Retention;

const LEAST_OLD_HEADROOM: usize = 24 * MIB;
/// No goal makes eden or the headroom of the old generation smaller than this.
const LEAST_ROOM: usize = 4 * MIB;
/// What a full collection gets through in a millisecond.
const COMPACTED_PER_MS: usize = MIB;
/// The same for large arrays, which may be dead or need only be moved.
const PASSED_PER_MS: usize = 16 * MIB;
/// What marking is taken to do in a millisecond, until it has shown otherwise.
const MARKED_PER_MS: usize = MIB;
/// The references that a pause is given for each millisecond of its goal.
const CLEARED_PER_MS: usize = 40_000;
/// The share of half of the workers' time that marking may take before the old generation gets more room.
const WANTED_LOAD: f64 = 0.3;
/// Collecting the old generation is costly if it takes more than this share of the time.
const COSTLY_SHARE: f64 = 0.04;
/// With less than this part of the maximum beyond the live data, cycles would free too little.
const CRAMPED_PARTS: usize = 16;

/// The sliver is this part of the maximum.
const SLIVERS: usize = 256;
const FUTILE_RECORDS: u32 = 3;

/// What a cycle has marked.
#[derive(Clone, Copy, Default)]
pub(crate) struct Marked {
    pub traced: usize,
    /// It counts as live without having been reached.
    pub promoted: usize,
    /// Those that were in doubt when marking ended.
    pub references: usize,
    /// The processor time of all threads together.
    pub work: Duration,
}

#[derive(Clone, Copy)]
struct CycleStart {
    time: Instant,
    used: usize,
    /// Allocation is slowed so as to stay below this.
    ceiling: usize,
}

pub(crate) struct Policy {
    pub options: Options,
    /// The system has refused most of the eden that was planned.
    pub is_short_of_memory: bool,
    pub free_after_collection: usize,
    pub eden: Eden,
    /// The heap does not shrink below this.
    least_bytes: usize,
    max_bytes: usize,
    /// The old generation should be collected by the time that it has this much.
    old_limit: usize,
    /// A cycle starts when the old generation uses the first, or holds the second.
    triggers: [usize; 2],
    /// What the last collection of the old generation left.
    live: usize,
    promoted_since: usize,
    /// What the old generation gained while the last cycle was marking.
    gained_in_cycle: usize,
    cycle: Option<CycleStart>,
    last_end: Instant,
    last_old_end: Instant,
    load: Load,
    /// The most live data since the heap became all but full, and how many full collections in a row have raised it.
    record: (usize, u32),
    retention: Retention,
}

impl Policy {
    pub fn new(options: Options) -> Policy {
        let Options { initial_bytes, max_bytes, .. } = options;
        let now = Instant::now();
        let mut policy = Policy {
            free_after_collection: max_bytes,
            options,
            is_short_of_memory: false,
            eden: Eden::new(&options),
            least_bytes: initial_bytes,
            max_bytes,
            old_limit: 0,
            triggers: [0; 2],
            live: 0,
            promoted_since: 0,
            gained_in_cycle: 0,
            cycle: None,
            last_end: now,
            last_old_end: now,
            load: Load::new(),
            record: (0, 0),
            retention: Retention::default(),
        };
        policy.set_old_limit(0);
        policy
    }

    /// Assumes the worst of a young collection: that everything survives it.
    pub fn needs_full(&self, occupancy: Occupancy, eden_used: usize, request: Request) -> bool {
        let is_over = occupancy.old + self.large_part(request.needed_bytes) > self.old_limit;
        let is_splintered = occupancy.held > self.share_of_room(7).midpoint(self.max_bytes) && self.is_swept_lately();
        self.is_short_of_memory
            || !self.has_room(occupancy, eden_used, request.needed_bytes)
            || self.cycle.is_none()
                && (is_splintered || (is_over || request.starts_cycle) && !self.has_cycles(occupancy))
    }

    /// Whether an allocation had better wait for a cycle than make the heap grow, or have it compacted.
    pub fn should_await_cycle(&self, occupancy: Occupancy, eden_used: usize, needed: usize) -> bool {
        let has_room = self.has_room(occupancy, eden_used, needed);
        match self.cycle {
            Some(cycle) => !has_room || self.large_part(needed) > 0 && occupancy.old + needed > cycle.ceiling,
            None => !has_room && self.has_cycles(occupancy) && needed < self.max_bytes / 2,
        }
    }

    pub fn is_cycle_due(&self, occupancy: Occupancy, needed: usize) -> bool {
        let is_due = occupancy.old + self.large_part(needed) >= self.triggers[0] || occupancy.held > self.triggers[1];
        self.cycle.is_none() && (is_due || self.options.stresses_cycles) && self.has_cycles(occupancy)
    }

    /// Whether a cycle is better than a full collection.
    fn has_cycles(&self, occupancy: Occupancy) -> bool {
        let millis =
            (self.live + self.promoted_since + occupancy.survivor) / COMPACTED_PER_MS + occupancy.old / PASSED_PER_MS;
        let is_quick =
            Duration::from_millis(millis as u64) < self.options.pause_goal() && !self.options.stresses_cycles;
        !is_quick && self.max_bytes.saturating_sub(self.live) > self.max_bytes / CRAMPED_PARTS
    }

    /// A cycle would find nothing new.
    fn is_swept_lately(&self) -> bool {
        self.triggers[1] > self.old_limit
    }

    fn has_room(&self, occupancy: Occupancy, eden_used: usize, needed: usize) -> bool {
        let young = eden_used + occupancy.survivor;
        needed <= self.max_bytes.saturating_sub(occupancy.held + young + young / 16 + REGION)
    }

    /// `is_typical` says that it did nothing but collect the young generation.
    pub fn after_young(&mut self, pause: Range<Moment>, eden_used: usize, copied: Copied, is_typical: bool) {
        let overhead = Overhead::of(&pause, std::mem::replace(&mut self.last_end, pause.end.wall()), &mut self.load);
        self.promoted_since += copied.promoted_bytes;
        let (length, ages) = (Moment::length_of(&pause), copied.ages);
        if is_typical {
            self.eden.after_young(YoungPause { length, overhead, eden_used, ages }, self.live);
        } else {
            self.eden.last_ages = ages;
        }
    }

    /// Returns what the old generation may use until the cycle ends.
    pub fn begin_cycle(&mut self, occupancy: Occupancy, needed: usize) -> usize {
        let used = occupancy.old + self.large_part(needed);
        let wanted = used.max(self.old_limit) + (used / 4).max(LEAST_OLD_HEADROOM);
        let roof = used + self.budget().saturating_sub(used + self.eden.size) / 4 * 3;
        let ceiling = wanted.min(roof.max(self.share_of_room(7)));
        self.cycle = Some(CycleStart { time: Instant::now(), used: occupancy.old, ceiling });
        ceiling
    }

    /// The size of the holes that a cycle should evacuate, when it `is_tidying` or otherwise.
    pub fn excess(&self, occupancy: Occupancy, is_tidying: bool) -> usize {
        let wanted = if is_tidying { occupancy.old } else { self.old_limit.max(occupancy.old) };
        match occupancy.held.saturating_sub(wanted) {
            // Evacuation takes memory before it frees any.
            _ if address_map::is_commit_limited() => 0,
            _ if self.options.stresses_cycles => usize::MAX,
            excess if excess > wanted / 8 + LEAST_ROOM / 2 => excess,
            _ => 0,
        }
    }

    /// The room below the ceiling, and the time until the cycle frees more.
    pub fn forecast(&self, used: usize, traced: usize) -> (usize, Duration) {
        let Some(cycle) = self.cycle else { return (usize::MAX, Duration::ZERO) };
        let likely = self.live + self.live / 8;
        let left = (if traced < likely { likely.min(cycle.used) } else { cycle.used }).saturating_sub(traced);
        let millis_per_byte = (cycle.time.elapsed().as_secs_f64() * 1000.0 + 4.0) / (traced + 4 * MARKED_PER_MS) as f64;
        let millis = left as f64 * millis_per_byte + (used / PASSED_PER_MS) as f64 + 2.0;
        (cycle.ceiling.saturating_sub(used), Duration::from_secs_f64(millis / 1000.0))
    }

    pub fn after_marking(&mut self, marked: Marked, used_before: usize, tidies_up: bool) {
        let now = Instant::now();
        let share = marked.work.as_secs_f64() / (now - std::mem::replace(&mut self.last_old_end, now)).as_secs_f64();
        let gained = used_before.saturating_sub(self.live);
        self.gained_in_cycle = used_before.saturating_sub(self.cycle.map_or(used_before, |cycle| cycle.used));
        let (promoted, live) = (std::mem::take(&mut self.promoted_since), marked.traced + marked.promoted);
        self.live = live;
        if tidies_up {
            return self.tidy_up();
        }
        // While the live data only grows, more room would not have spared a cycle, and would be filled later.
        let has_freed_much = used_before.saturating_sub(live) > gained / 2;
        // It is spare processors that mark.
        let load = if has_freed_much { share / (self.options.workers as f64 / 2.0) } else { 0.0 };
        if load > COSTLY_SHARE && (self.eden.size < promoted || promoted < gained / 2) {
            self.eden.grow_to(2 * self.eden.size);
        }
        // The load falls as the headroom rises, so this leads to the wanted one.
        let had = gained as f64 / marked.traced.max(1) as f64;
        let mut headroom = (marked.traced as f64 * (had * load / WANTED_LOAD).clamp(0.5, 2.0)) as usize;
        // A pause has to clear all references that have died since the last cycle.
        let tolerated = CLEARED_PER_MS as f64 * self.options.pause_goal().as_secs_f64() * 1000.0;
        if marked.references as f64 > tolerated / 8.0 {
            headroom = headroom
                .min(((gained as f64 * tolerated / marked.references as f64) as usize).max(3 * self.gained_in_cycle));
        }
        self.set_old_limit(headroom.saturating_sub(marked.promoted).max(headroom / 2));
    }

    pub fn after_sweeping(&mut self, occupancy: Occupancy) {
        self.cycle = None;
        self.triggers[1] = self.triggers[1].max(occupancy.held + (self.old_limit.saturating_sub(self.live)) / 4);
    }

    pub fn after_full(&mut self, pause: Range<Moment>, before: Occupancy, live: usize, request: Request) {
        let overhead =
            Overhead::of(&pause, std::mem::replace(&mut self.last_old_end, pause.end.wall()), &mut self.load).share();
        (self.last_end, self.eden.last_ages, self.promoted_since, self.cycle) =
            (pause.end.wall(), Ages::default(), 0, None);
        let promoted = before.old.saturating_sub(std::mem::replace(&mut self.live, live));
        if request.tidies_up() {
            return self.tidy_up();
        }
        let (costly, eden) = (overhead > COSTLY_SHARE, self.eden.size);
        // Data that keeps filling the old generation, only to die there, is cheaper to let die in eden.
        let is_filled_by_large = is_large(request.needed_bytes, eden) && request.needed_bytes <= self.eden.most / 2;
        let is_filled_in_vain = before.old.saturating_sub(live) > promoted / 2 && eden < promoted;
        if costly && (is_filled_by_large || is_filled_in_vain) {
            self.eden.grow_to(2 * eden);
        }
        // The large object that is waiting is as good as live, if it fits.
        let with_waiting = live + self.large_part(request.needed_bytes);
        self.live = if with_waiting <= self.max_bytes { with_waiting } else { live };
        self.set_old_limit(match overhead {
            0.2.. => self.live * 2,
            _ if costly => self.live,
            _ => self.live / 2,
        });
    }

    fn tidy_up(&mut self) {
        self.least_bytes = self.options.min_bytes.unwrap_or(self.least_bytes);
        self.eden.wish_for(self.options.least_eden(self.least_bytes));
        self.eden.halve();
        self.set_old_limit(self.live / 2);
    }

    /// Called after each full collection.
    pub fn judge_futility(&mut self, live: usize, request: Request) -> bool {
        let (most, raises) = &mut self.record;
        if self.max_bytes.saturating_sub(live) > self.max_bytes / SLIVERS {
            (*most, *raises) = (0, 0);
        } else if request.clear_soft && *raises >= FUTILE_RECORDS {
            // The last attempt has failed. Whoever catches the error gets the sliver to work in.
            *raises = 0;
            return true;
        } else if !request.full {
            *raises = if live > *most { *raises + 1 } else { 0 };
            *most = live.max(*most);
        }
        *raises >= FUTILE_RECORDS
    }

    /// The size that the heap tries to stay within: the soft maximum, unless the live data leaves too little of that.
    fn budget(&self) -> usize {
        let needed = self.live + (self.live / 4).max(2 * LEAST_ROOM);
        self.options.goals.soft_max_bytes.max(needed).max(self.least_bytes).min(self.max_bytes - self.reserve())
    }

    /// What garbage may not fill. Servers refuse work when the heap's use nears the maximum, and cannot tell garbage.
    fn reserve(&self) -> usize {
        (self.max_bytes / 10).min(self.max_bytes.saturating_sub(self.live) / 4) / PAGE * PAGE
    }

    /// How much of an allocation the old generation will have to take.
    fn large_part(&self, needed: usize) -> usize {
        if is_large(needed, self.eden.size) { needed } else { 0 }
    }

    /// The live data, and so many eighths of what the budget leaves beyond it. The rest stays for the young generation.
    fn share_of_room(&self, eighths: usize) -> usize {
        self.live + self.budget().saturating_sub(self.live) / 8 * eighths
    }

    fn set_old_limit(&mut self, headroom: usize) {
        let eden = self.eden.size;
        let least_old = self.least_bytes.saturating_sub(eden + survivor_bytes(eden));
        let wanted = (self.live + self.within_goals(headroom.max(LEAST_OLD_HEADROOM).max(eden))).max(least_old);
        self.old_limit = wanted.min(self.share_of_room(6)) / WORD * WORD;
        let room = self.old_limit.saturating_sub(self.live);
        // Where the ceiling cannot be much higher than the limit, the first cycle needs room too.
        let margin = if wanted > self.share_of_room(5) { room / 4 } else { 0 };
        let lead = (self.gained_in_cycle + self.gained_in_cycle / 4).max(margin).min(room / 4 * 3);
        self.triggers = [self.old_limit - lead, self.old_limit];
    }

    fn within_goals(&self, headroom: usize) -> usize {
        let leaving = |free_percent: usize| match 100_usize.checked_sub(free_percent) {
            Some(used_percent @ 1..) => self.live * free_percent / used_percent,
            _ => self.max_bytes,
        };
        let goals = self.options.goals;
        headroom.max(leaving(goals.min_free_percent)).min(leaving(goals.max_free_percent).max(LEAST_ROOM))
    }
}
