//! Slowing allocation when it outruns marking.
//!
//! Each byte that the old generation is expected to gain takes so much time on one clock that all threads share. That
//! price spreads the room that is left over the time that marking still needs, so it rises smoothly, and a program that is
//! slower anyway never waits. Those who allocate most wait most, and their processors are free for marking meanwhile.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::{Duration, Instant};

use crate::{KIB, MIB};

/// The clock may run this far ahead before anybody waits, and fall as far behind.
const SLACK: Duration = Duration::from_micros(500);
/// The slowest that a program is made to go, in nanoseconds for a kibibyte.
const HIGHEST_PRICE: u64 = 50_000;
/// A thread waits for at most so many times the price of its own allocation.
const MOST_SHARERS: u64 = 256;

pub(crate) struct Pace {
    origin: Instant,
    /// Nanoseconds for a kibibyte, or zero.
    price: AtomicU64,
    /// The bytes of a kibibyte of eden that are promoted.
    promoted: AtomicU64,
    /// When all that has been allocated is paid for, in nanoseconds from the origin.
    clock: AtomicU64,
    has_delayed: AtomicBool,
}

impl Pace {
    pub fn new() -> Pace {
        let (price, promoted, clock, has_delayed) = Default::default();
        Pace { origin: Instant::now(), price, promoted, clock, has_delayed }
    }

    #[inline]
    pub fn is_on(&self) -> bool {
        self.price.load(Relaxed) != 0
    }

    /// So that `room` bytes last for that time.
    pub fn spread(&self, room: usize, time: Duration) {
        let price = time.as_nanos() as u64 / (room.max(MIB) / KIB) as u64;
        self.price.store(price.min(HIGHEST_PRICE), Relaxed);
    }

    pub fn lift(&self) {
        self.price.store(0, Relaxed);
        self.clock.store(0, Relaxed);
    }

    pub fn note_promotion(&self, promoted_bytes: usize, eden_bytes: usize) {
        let share = (promoted_bytes * KIB / eden_bytes.max(1)).min(KIB) as u64;
        self.promoted.store(share.midpoint(self.promoted.load(Relaxed)), Relaxed);
    }

    /// Pays for an allocation. Returns how long the thread should wait.
    pub fn charge(&self, bytes: usize, is_old: bool) -> Option<Duration> {
        let old_bytes = if is_old { bytes as u64 } else { bytes as u64 * self.promoted.load(Relaxed) / KIB as u64 };
        let cost = old_bytes * self.price.load(Relaxed) / KIB as u64;
        let (now, slack) = (self.origin.elapsed().as_nanos() as u64, SLACK.as_nanos() as u64);
        let advance = |clock: u64| clock.max(now.saturating_sub(slack)) + cost;
        let paid = advance(self.clock.fetch_update(Relaxed, Relaxed, |clock| Some(advance(clock))).unwrap_or(now));
        // Nobody pays off the debt for another thread's huge array with a few small objects.
        let delay = paid.saturating_sub(now).min(cost.saturating_mul(MOST_SHARERS));
        (delay > slack).then(|| {
            self.has_delayed.store(true, Relaxed);
            Duration::from_nanos(delay)
        })
    }

    /// Whether a thread has had to wait since this was last asked.
    pub fn take_has_delayed(&self) -> bool {
        self.has_delayed.swap(false, Relaxed)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn those_who_use_up_the_room_wait_for_about_all_the_time() {
        let pace = Pace::new();
        pace.spread(1 << 40, Duration::from_secs(10_000));
        let halves = [(); 2].map(|()| pace.charge(1 << 39, true).unwrap().as_secs());
        assert!((4000..=5000).contains(&halves[0]) && (9000..=10_000).contains(&halves[1]), "{halves:?}");
        assert!(pace.take_has_delayed() && !pace.take_has_delayed());
        pace.lift();
        assert_eq!(pace.charge(1 << 39, true), None);
    }

    #[test]
    fn eden_is_free_while_nothing_is_promoted() {
        let pace = Pace::new();
        pace.spread(MIB, Duration::from_secs(1));
        pace.note_promotion(0, MIB);
        assert_eq!(pace.charge(1 << 30, false), None);
        pace.note_promotion(MIB, MIB);
        assert!(pace.charge(1 << 30, false).is_some());
    }
}
