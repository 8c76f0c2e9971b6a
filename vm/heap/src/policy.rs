//! How large the spaces are, and when a collection is full. Only arithmetic: it never touches the heap.
//!
//! Eden doubles while young collections take too large a share of the time, and what counts as too large rises with
//! eden's own size: memory is spent where a little buys much. One or two costly collections, such as those that move
//! what start-up has made, are not enough. If doubling it has let no more objects die, a larger eden would only lengthen
//! pauses, so it grows further only if a full collection then finds those objects dead.
//!
//! The old generation may grow by a multiple of the live data before the next full collection, a larger multiple when
//! those have been costly.
//!
//! A leak among ordinary garbage fills the last of the heap ever more slowly, with a full collection for each step. So
//! collecting counts as futile once the live data has set a new record several times in a row within a sliver of the
//! maximum. Data that has stopped growing is never futile, however little room it leaves.

use std::ops::Range;
use std::time::Instant;

use rjava_arch::address_map::{self, PAGE};

use crate::allocation::is_large;
use crate::clock::{Moment, Overhead};
use crate::retention::Retention;
use crate::young::promotion_waste;
use crate::{Goals, KIB, MIB, Options, Request, WORD};

/// Eden grows to this size whether or not that helps.
const HOPEFUL_EDEN: usize = 32 * MIB;
const LEAST_OLD_HEADROOM: usize = 24 * MIB;
/// No goal makes eden or the headroom of the old generation smaller than this.
const LEAST_ROOM: usize = 4 * MIB;
/// What has survived this often is unlikely to die soon, and copying it further only lengthens pauses.
pub const MAX_TENURING_THRESHOLD: usize = 6;
/// How many young collections must be costly before a small eden grows.
const COSTLY_COLLECTIONS: u32 = 3;
/// How many young collections in a row must be very cheap before eden shrinks.
const CALM_COLLECTIONS: u32 = 8;
/// Fewer survivors than this cost too little to draw conclusions from.
const NOTABLE_BYTES: usize = 128 * KIB;

/// The sliver is this part of the maximum.
const SLIVERS: usize = 256;
const FUTILE_RECORDS: u32 = 3;

/// The bytes that survived a young collection, by the age that they had before it.
#[derive(Clone, Copy, Default)]
pub(crate) struct Ages {
    pub copied: [usize; 16],
    /// The part that was not promoted.
    pub kept: [usize; 16],
}

/// Bytes in use outside eden.
#[derive(Clone, Copy)]
pub(crate) struct Occupancy {
    pub old: usize,
    pub survivor: usize,
}

/// The capacities until the next collection. Together they are within the maximum.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Plan {
    pub eden: usize,
    pub survivor: usize,
    pub old: usize,
}

impl Plan {
    /// With half of the room that it has beyond `least`.
    pub fn halved(self, least: Occupancy, least_eden: usize) -> Plan {
        let eden = (self.eden / 2 / WORD * WORD).max(least_eden.min(self.eden));
        let old = least.old + self.old.saturating_sub(least.old) / 2 / PAGE * PAGE;
        Plan { eden, survivor: Policy::survivor_bytes(eden).max(least.survivor), old }
    }
}

pub(crate) struct Policy {
    pub options: Options,
    /// The system has refused most of the eden that was planned.
    pub is_short_of_memory: bool,
    pub tenuring_threshold: usize,
    pub free_after_collection: usize,
    pub max_eden: usize,
    /// The heap does not shrink below this.
    least_bytes: usize,
    max_bytes: usize,
    /// Eden's size when the maximum leaves room for it.
    eden: usize,
    /// Old data beyond this calls for a full collection.
    old_limit: usize,
    /// What the last full collection left.
    live: usize,
    /// Of the recent young collections.
    young_overhead: Overhead,
    calm_collections: u32,
    /// Since eden got its size, or young collections were last cheap.
    costly_collections: u32,
    pub last_ages: Ages,
    /// The share of eden that survived when it was last doubled.
    survival_before_growth: f64,
    last_end: Moment,
    last_full_end: Moment,
    /// The most live data since the heap became all but full, and how many full collections in a row have raised it.
    record: (usize, u32),
    retention: Retention,
}

impl Policy {
    pub fn new(options: Options) -> Policy {
        let Options { initial_bytes, max_bytes, .. } = options;
        let now = Moment::now();
        let mut policy = Policy {
            tenuring_threshold: MAX_TENURING_THRESHOLD,
            free_after_collection: max_bytes,
            options,
            is_short_of_memory: false,
            max_eden: options.max_eden(),
            least_bytes: initial_bytes,
            max_bytes,
            eden: options.least_eden(initial_bytes),
            old_limit: 0,
            live: 0,
            young_overhead: Overhead::default(),
            calm_collections: 0,
            costly_collections: 0,
            last_ages: Ages::default(),
            survival_before_growth: 1.0,
            last_end: now,
            last_full_end: now,
            record: (0, 0),
            retention: Retention::default(),
        };
        policy.set_old_limit(0);
        policy
    }

    pub fn survivor_bytes(eden: usize) -> usize {
        eden / 4 / WORD * WORD
    }

    /// Assumes the worst of a young collection: that everything survives it.
    pub fn needs_full(&self, old_used: usize, all_used: usize, needed: usize) -> bool {
        let waste = promotion_waste(all_used - old_used, self.options.workers);
        let free = self.max_bytes.saturating_sub(all_used + waste);
        self.is_short_of_memory || needed > free || old_used + self.large_part(needed) > self.old_limit
    }

    pub fn after_young(&mut self, pause: Range<Moment>, eden_used: usize, ages: Ages) {
        self.tenuring_threshold = self.choose_threshold(&ages);
        self.last_ages = ages;
        let latest = Overhead::of(&pause, std::mem::replace(&mut self.last_end, pause.end));
        // A collection that did not wait for eden to fill says nothing about its size.
        if eden_used < self.eden / 2 {
            return;
        }
        let survival = ages.copied[0] as f64 / eden_used as f64;
        if self.eden >= HOPEFUL_EDEN && survival > 0.75 {
            self.tenuring_threshold = 0;
            return;
        }
        self.young_overhead = latest.after(self.young_overhead);
        let overhead = self.young_overhead.share();
        let calm = overhead < self.tolerated_overhead(self.eden / 2) / 4.0;
        self.calm_collections = if calm { self.calm_collections + 1 } else { 0 };
        let tolerated = self.tolerated_overhead(self.eden);
        self.costly_collections =
            if overhead > tolerated { self.costly_collections + u32::from(latest.share() > tolerated) } else { 0 };
        let may_be_passing = self.eden < HOPEFUL_EDEN && survival < 0.5;
        let is_costly = self.costly_collections >= if may_be_passing { COSTLY_COLLECTIONS } else { 1 };
        let has_grown_in_vain = self.eden >= HOPEFUL_EDEN
            && ages.copied[0] > NOTABLE_BYTES
            && (0.75..1.5).contains(&(survival / self.survival_before_growth));
        if is_costly && !has_grown_in_vain {
            self.survival_before_growth = survival;
            self.set_eden(self.eden * 2);
        } else if self.calm_collections == CALM_COLLECTIONS {
            self.set_eden(self.eden / 2);
        }
    }

    /// The first age that crowds the survivor space, or at which waiting has let few objects die.
    fn choose_threshold(&self, ages: &Ages) -> usize {
        let mut kept = 0;
        let is_old_enough = |&age: &usize| {
            let waited = self.last_ages.kept[age - 1];
            kept += ages.kept[age - 1];
            kept > Policy::survivor_bytes(self.eden) / 2 || waited > NOTABLE_BYTES && ages.copied[age] > waited / 8 * 7
        };
        (1..MAX_TENURING_THRESHOLD).find(is_old_enough).unwrap_or(MAX_TENURING_THRESHOLD)
    }

    pub fn after_full(&mut self, pause: Range<Moment>, before: Occupancy, live: usize, request: Request) {
        let overhead = Overhead::of(&pause, std::mem::replace(&mut self.last_full_end, pause.end)).share();
        (self.last_end, self.last_ages) = (pause.end, Ages::default());
        let promoted = before.old.saturating_sub(std::mem::replace(&mut self.live, live));
        if request.full && request.needed_bytes == 0 {
            self.least_bytes = self.options.min_bytes.unwrap_or(self.least_bytes);
            self.set_eden(self.eden / 2);
            return self.set_old_limit(live / 2);
        }
        let costly = overhead > 0.04;
        // Data that keeps filling the old generation, only to die there, is cheaper to let die in eden.
        let is_filled_by_large = is_large(request.needed_bytes, self.eden) && request.needed_bytes <= self.max_eden / 4;
        let live_in_eden = if self.tenuring_threshold == 0 { self.eden } else { 0 };
        let is_filled_in_vain = (before.old + live_in_eden).saturating_sub(live) > promoted / 2 && self.eden < promoted;
        if costly && is_filled_in_vain && self.tenuring_threshold == 0 {
            // Next to nothing dies in this eden, so each doubling on the way would cost a full collection in vain.
            self.set_eden(2 * self.eden.max(live.min(promoted)));
        } else if costly && (is_filled_by_large || is_filled_in_vain) {
            self.set_eden(self.eden * 2);
        }
        // The large object that is waiting is as good as live.
        self.live = (live + self.large_part(request.needed_bytes)).min(self.max_bytes);
        self.set_old_limit(match overhead {
            0.2.. => self.live * 2,
            _ if costly => self.live,
            _ => self.live / 2,
        });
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

    /// Shares out what is free, so that `needed` bytes can be allocated if they fit at all.
    pub fn plan(&mut self, occupancy: Occupancy, needed: usize) -> Plan {
        let free = self.free(occupancy);
        self.free_after_collection = free;
        let large = if needed <= free && is_large(needed, self.eden_within(free)) { needed } else { 0 };
        let eden = self.eden_within(free - large);
        let survivor = Policy::survivor_bytes(eden).max(occupancy.survivor);
        let beside_young = |heap_bytes: usize| heap_bytes.saturating_sub(eden + survivor);
        let wanted_old = self.old_limit.min(beside_young(self.budget()));
        let needed_old = (occupancy.old + large).max(beside_young(self.least_bytes));
        Plan { eden, survivor, old: wanted_old.max(needed_old).min(beside_young(self.max_bytes)) }
    }

    /// The memory that the spaces keep. It is just the plan's for whoever has asked for a small heap.
    pub fn retain(&mut self, plan: Plan, tidies_up: bool) -> Plan {
        let Goals { soft_max_bytes, max_free_percent, .. } = self.options.goals;
        if tidies_up || max_free_percent < 100 || address_map::is_commit_limited() {
            self.retention = Retention::default();
        }
        self.retention.keep(plan, soft_max_bytes.min(self.max_bytes), Instant::now())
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
        if is_large(needed, self.eden) { needed } else { 0 }
    }

    fn free(&self, occupancy: Occupancy) -> usize {
        self.max_bytes.saturating_sub(occupancy.old + occupancy.survivor)
    }

    /// Leaves a fifth of `free` for the survivor space.
    fn eden_within(&self, free: usize) -> usize {
        let within_budget = free.saturating_sub(self.max_bytes - self.budget()).max(LEAST_ROOM);
        self.eden.min(free.min(within_budget) / 5 / WORD * 4 * WORD)
    }

    /// The share of time that young collections may take before an eden of this size grows.
    fn tolerated_overhead(&self, eden: usize) -> f64 {
        0.02 + 0.12 * eden as f64 / (self.live + 128 * MIB) as f64
    }

    fn set_eden(&mut self, bytes: usize) {
        self.eden = (bytes / PAGE * PAGE).clamp(self.options.least_eden(self.least_bytes), self.max_eden);
        (self.young_overhead, self.calm_collections, self.costly_collections) = (Overhead::default(), 0, 0);
    }

    fn set_old_limit(&mut self, headroom: usize) {
        let least_old = self.least_bytes.saturating_sub(self.eden + Policy::survivor_bytes(self.eden));
        let wanted = (self.live + self.within_goals(headroom.max(LEAST_OLD_HEADROOM).max(self.eden))).max(least_old);
        // Near the maximum, a quarter of what is free stays for the young generation.
        let most = self.live + self.budget().saturating_sub(self.live) / 4 * 3;
        self.old_limit = wanted.min(most) / WORD * WORD;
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
