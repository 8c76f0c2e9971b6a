//! How large eden is, and at what age objects are promoted.
//!
//! Eden doubles while young collections take too large a share of the time, and what counts as too large rises with
//! eden's own size: memory is spent where a little buys much. One or two costly collections, such as those that move
//! what start-up has made, are not enough. If doubling it has let no more objects die, a larger eden would only lengthen
//! pauses, so it grows further only if those objects are then found dead in the old generation.
//!
//! All that holds only as far as the [goal for pauses](super::pause_goal) allows.

use std::time::Duration;

use rjava_arch::address_map::PAGE;

use super::clock::Overhead;
use super::pause_goal::PauseGoal;
use super::survivor_bytes;
use crate::{KIB, MIB, Options};

/// Eden grows to this size whether or not that helps.
const HOPEFUL_EDEN: usize = 32 * MIB;
/// What has survived this often is unlikely to die soon, and copying it further only lengthens pauses.
pub const MAX_TENURING_THRESHOLD: usize = 6;
/// How many young collections must be costly before a small eden grows.
const COSTLY_COLLECTIONS: u32 = 3;
/// How many young collections in a row must be very cheap before eden shrinks.
const CALM_COLLECTIONS: u32 = 8;
/// How many promote all at once, after one has shown that waiting lets nothing die.
const HASTY_COLLECTIONS: u32 = 16;
/// Fewer survivors than this cost too little to draw conclusions from.
const NOTABLE_BYTES: usize = 128 * KIB;
/// A shorter pause is mostly what any costs, and a larger eden would lose as much in the cache.
const NOTABLE_PAUSE: Duration = Duration::from_micros(50);

/// The bytes that survived a young collection, by the age that they had before it.
#[derive(Clone, Copy, Default)]
pub(crate) struct Ages {
    pub copied: [usize; 16],
    /// The part that was not promoted.
    pub kept: [usize; 16],
}

/// What a young collection cost.
#[derive(Clone, Copy)]
pub(crate) struct YoungPause {
    pub length: Duration,
    pub overhead: Overhead,
    pub eden_used: usize,
    pub ages: Ages,
}

pub(crate) struct Eden {
    /// When the maximum of the heap leaves room for it.
    pub size: usize,
    pub most: usize,
    pub tenuring_threshold: usize,
    pub last_ages: Ages,
    /// No goal makes it smaller.
    least: usize,
    /// What the least size of the heap gives it, if the pauses allow.
    wished: usize,
    goal: PauseGoal,
    /// Of the recent young collections.
    overhead: Overhead,
    calm_collections: u32,
    /// Since it got its size, or young collections were last cheap.
    costly_collections: u32,
    hasty_collections: u32,
    /// The share of it that survived when it last grew.
    survival_before_growth: f64,
}

impl Eden {
    pub fn new(options: &Options) -> Eden {
        let (least, wished) = (options.least_eden(0), options.least_eden(options.initial_bytes));
        Eden {
            size: wished.min(HOPEFUL_EDEN).max(least),
            most: options.max_eden(),
            tenuring_threshold: MAX_TENURING_THRESHOLD,
            last_ages: Ages::default(),
            least,
            wished,
            goal: PauseGoal::new(options),
            overhead: Overhead::default(),
            calm_collections: 0,
            costly_collections: 0,
            hasty_collections: 0,
            survival_before_growth: 1.0,
        }
    }

    pub fn after_young(&mut self, pause: YoungPause, live: usize) {
        let YoungPause { length, overhead: latest, eden_used, ages } = pause;
        self.tenuring_threshold = self.choose_threshold(&ages, eden_used);
        self.last_ages = ages;
        // A collection that did not wait for eden to fill says nothing about its size.
        if eden_used < self.size / 2 {
            return;
        }
        let survival = ages.copied[0] as f64 / eden_used as f64;
        let leeway = self.goal.note(length, latest, ages.copied.iter().sum());
        let is_all_surviving = survival > 0.75 && (self.size >= HOPEFUL_EDEN || leeway < 2.0);
        if is_all_surviving {
            self.tenuring_threshold = 0;
        }
        if leeway < 1.0 && self.size > self.least {
            return self.scale(leeway);
        } else if is_all_surviving {
            return;
        }
        self.overhead = latest.after(self.overhead);
        let overhead = self.overhead.share();
        let calm = overhead < tolerated_overhead(self.size / 2, live) / 4.0;
        self.calm_collections = if calm { self.calm_collections + 1 } else { 0 };
        let tolerated = tolerated_overhead(self.size, live);
        self.costly_collections = if overhead > tolerated {
            self.costly_collections + u32::from(latest.share() > tolerated && length > NOTABLE_PAUSE)
        } else {
            0
        };
        let may_be_passing = self.size < HOPEFUL_EDEN && survival < 0.5;
        let is_costly = self.costly_collections >= if may_be_passing { COSTLY_COLLECTIONS } else { 1 };
        let has_grown_in_vain = self.size >= HOPEFUL_EDEN
            && ages.copied[0] > NOTABLE_BYTES
            && (0.75..1.5).contains(&(survival / self.survival_before_growth));
        if is_costly && !has_grown_in_vain || self.size < self.wished {
            self.survival_before_growth = survival;
            self.grow_to(if is_costly { 2 * self.size } else { self.wished.min(2 * self.size) });
        } else if self.calm_collections == CALM_COLLECTIONS {
            self.halve();
        }
    }

    pub fn expected_pause(&self, used: usize) -> Duration {
        self.goal.last_pause().mul_f64((used as f64 / self.size as f64).min(1.0))
    }

    /// As far as the pauses allow.
    pub fn grow_to(&mut self, bytes: usize) {
        let factor = (bytes as f64 / self.size as f64).min(self.goal.leeway());
        if factor > 1.25 || bytes == self.wished && factor > 1.0 {
            self.scale(factor);
        }
    }

    pub fn halve(&mut self) {
        self.scale((self.wished as f64 / self.size as f64).clamp(0.5, 1.0));
    }

    /// For a heap whose least size has changed.
    pub fn wish_for(&mut self, bytes: usize) {
        self.wished = bytes;
    }

    fn scale(&mut self, factor: f64) {
        let size = ((self.size as f64 * factor) as usize / PAGE * PAGE).clamp(self.least, self.most);
        self.goal.note_resizing(size as f64 / self.size as f64);
        (self.size, self.overhead, self.calm_collections, self.costly_collections) = (size, Overhead::default(), 0, 0);
    }

    /// The first age that crowds the survivor space, or at which waiting has let few objects die.
    fn choose_threshold(&mut self, ages: &Ages, eden_used: usize) -> usize {
        let was_in_vain = |age: usize| {
            let waited = self.last_ages.kept[age - 1];
            waited > NOTABLE_BYTES && ages.copied[age] > waited / 8 * 7
        };
        let is_much = ages.copied[0] > eden_used / 8 && eden_used >= self.size / 2;
        self.hasty_collections = match self.hasty_collections {
            _ if !is_much => 0,
            0 if was_in_vain(1) => HASTY_COLLECTIONS,
            left => left.saturating_sub(1),
        };
        let mut kept = 0;
        let is_old_enough = |&age: &usize| {
            kept += ages.kept[age - 1];
            kept > survivor_bytes(self.size) / 2 || was_in_vain(age)
        };
        let patient = (1..MAX_TENURING_THRESHOLD).find(is_old_enough).unwrap_or(MAX_TENURING_THRESHOLD);
        if self.hasty_collections > 0 { 0 } else { patient }
    }
}

/// The share of time that young collections may take before an eden of this size grows.
fn tolerated_overhead(eden: usize, live: usize) -> f64 {
    0.02 + 0.12 * eden as f64 / (live + 128 * MIB) as f64
}
