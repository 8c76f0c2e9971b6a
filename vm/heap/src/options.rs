//! What the user of a heap chooses.

use std::io;
use std::sync::atomic::{Ordering::SeqCst, fence};
use std::time::Duration;

use rjava_arch::address_map::PAGE;

use crate::{Encoding, GIB, KIB, MIB};

/// The largest heap in which references cost nothing to decode, and objects no padding.
pub const MAX_HEAP_BYTES: usize = Encoding::NARROWEST.max_heap_bytes();
const MAX_EDEN_BYTES: usize = GIB;
const MIN_EDEN_BYTES: usize = 256 * KIB;
const FIRST_EDEN_BYTES: usize = 4 * MIB;
const DEFAULT_PAUSE_GOAL: Duration = Duration::from_millis(10);
/// For each worker and millisecond of the goal. It bounds the pause in which suddenly all of eden survives.
const EDEN_BYTES_PER_MS: usize = 64 * MIB / 10;

#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// The least size at start. Pages still cost memory only once they are used.
    pub initial_bytes: usize,
    /// Takes the place of the initial size once a collection has been asked to tidy up.
    pub min_bytes: Option<usize>,
    pub max_bytes: usize,
    /// It must hold the maximum.
    pub encoding: Encoding,
    /// The least and the most for eden and both survivor spaces together.
    pub min_young_bytes: Option<usize>,
    pub max_young_bytes: Option<usize>,
    /// Where those are not given, the young generation is one part of the heap to so many of the old.
    pub old_parts: usize,
    pub goals: Goals,
    /// How long an unused soft referent is kept for each free mebibyte.
    pub soft_ms_per_free_mib: i64,
    pub pages: Pages,
    /// How many threads share a collection, counting the one that asks for it.
    pub workers: usize,
    /// How many of them mark beside the program, while it does not have to wait for them.
    pub concurrent_workers: usize,
    /// How long a pause should take. The default one yields a little to throughput.
    pub pause_goal: Option<Duration>,
    /// Has the effect of a full fence in all threads that are running.
    pub heavy_fence: fn(),
    /// Start each cycle as soon as the last has ended, and evacuate much.
    pub stresses_cycles: bool,
    /// Check the heap and the roots at each collection, and panic at the first fault.
    pub verify: bool,
    /// Ends the process if the system refuses memory during a collection, which takes a limit that is set meanwhile.
    pub give_up: fn(io::Error) -> !,
}

/// Wishes that may change while the heap is in use.
#[derive(Clone, Copy, Debug)]
pub struct Goals {
    /// The heap grows beyond this only as far as the live data makes it.
    pub soft_max_bytes: usize,
    /// The least and the most of the old generation that is free after it is collected.
    pub min_free_percent: usize,
    pub max_free_percent: usize,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Pages {
    pub huge: HugePages,
    /// Pages are made resident when they are committed, and stay so for as long.
    pub pre_touch: bool,
}

/// Where the kernel is asked for transparent huge pages.
#[derive(Clone, Copy, Debug, Default)]
pub enum HugePages {
    Nowhere,
    /// Beyond the first few mebibytes of each space, so that a short program touches little.
    #[default]
    BeyondStart,
    Everywhere,
}

impl Default for Goals {
    fn default() -> Goals {
        Goals { soft_max_bytes: usize::MAX, min_free_percent: 0, max_free_percent: 100 }
    }
}

impl Options {
    pub fn new(max_bytes: usize) -> Options {
        Options {
            initial_bytes: 0,
            min_bytes: None,
            max_bytes,
            encoding: Encoding::for_heap(max_bytes, 0),
            min_young_bytes: None,
            max_young_bytes: None,
            old_parts: 1,
            goals: Goals::default(),
            soft_ms_per_free_mib: 1000,
            pages: Pages::default(),
            workers: 1,
            concurrent_workers: 1,
            pause_goal: None,
            heavy_fence: || fence(SeqCst),
            stresses_cycles: false,
            verify: false,
            give_up: |error| panic!("no memory for a collection: {error}"),
        }
    }

    /// The least and the most for the young generation, as they are after all limits.
    pub fn young_bytes(&self) -> [usize; 2] {
        [self.least_eden(self.initial_bytes), self.max_eden()].map(|eden| eden / 2 * 3)
    }

    pub fn pause_goal(&self) -> Duration {
        self.pause_goal.unwrap_or(DEFAULT_PAUSE_GOAL)
    }

    pub(crate) fn max_eden(&self) -> usize {
        let copyable =
            (self.pause_goal().as_millis() as usize).saturating_mul(self.workers * EDEN_BYTES_PER_MS / 2 * 3);
        let share = || self.young_share(self.max_bytes).min(copyable).max(self.min_young_bytes.unwrap_or(0));
        let young = self.max_young_bytes.unwrap_or_else(share).min(self.max_bytes / 8 * 7);
        eden_of(young).clamp(MIN_EDEN_BYTES, MAX_EDEN_BYTES)
    }

    /// In a heap that does not shrink below `heap_bytes`.
    pub(crate) fn least_eden(&self, heap_bytes: usize) -> usize {
        let first = FIRST_EDEN_BYTES as f64 * self.pause_goal().div_duration_f64(DEFAULT_PAUSE_GOAL).min(1.0);
        let share = || eden_of(self.young_share(heap_bytes)).max(first as usize / PAGE * PAGE);
        self.min_young_bytes.map_or_else(share, eden_of).clamp(MIN_EDEN_BYTES, self.max_eden())
    }

    fn young_share(&self, heap_bytes: usize) -> usize {
        heap_bytes / self.old_parts.saturating_add(1)
    }
}

/// Each survivor space is a quarter of eden.
fn eden_of(young_bytes: usize) -> usize {
    young_bytes / 3 * 2 / PAGE * PAGE
}
