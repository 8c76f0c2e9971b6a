//! How far eden may grow, or must shrink, for young collections to keep to the goal for pauses.
//!
//! A pause is taken to grow with eden. Where it does not, a smaller eden would only make more of them, so a pause that
//! shrinking has not shortened is put up with. The default goal also yields, up to a point, to a program that spends much of
//! its time in pauses anyway.

use std::time::Duration;

use super::clock::Overhead;
use crate::Options;

/// The part of the goal that it aims at, which leaves room for noise and for the end of marking.
const AIM: f64 = 0.7;
const MOST_STRETCH: f64 = 2.5;
/// From the first of these shares of the time to the second, the default goal stretches.
const STRETCHING_SHARES: [f64; 2] = [0.15, 0.35];
/// No pause is thought to copy more slowly.
const SECONDS_PER_COPIED_BYTE: f64 = 4e-9;

/// All times are in seconds.
pub(super) struct PauseGoal {
    aim: f64,
    most_stretch: f64,
    /// What the next pause may take, going by the longest of late.
    expected: f64,
    last: f64,
    overhead: Overhead,
    /// A pause this long has not yielded to a smaller eden.
    stubborn: f64,
    /// The last pause, if eden has shrunk since, and by what factor.
    before_shrinking: Option<(f64, f64)>,
}

impl PauseGoal {
    pub fn new(options: &Options) -> PauseGoal {
        PauseGoal {
            aim: AIM * options.pause_goal().as_secs_f64(),
            most_stretch: if options.pause_goal.is_some() { 1.0 } else { MOST_STRETCH },
            expected: 0.0,
            last: 0.0,
            overhead: Overhead::default(),
            stubborn: 0.0,
            before_shrinking: None,
        }
    }

    /// Returns the factor by which eden may grow, or must shrink.
    pub fn note(&mut self, length: Duration, overhead: Overhead, copied_bytes: usize) -> f64 {
        let (length, earlier) = (length.as_secs_f64(), self.last);
        self.overhead = overhead.after(self.overhead);
        self.stubborn *= 0.99;
        if let Some((before, factor)) = self.before_shrinking.take()
            && length > before * (1.0 - (1.0 - factor) / 3.0)
        {
            let is_copying = copied_bytes as f64 * SECONDS_PER_COPIED_BYTE > length / 2.0;
            self.stubborn = if is_copying { length.min(self.aim * self.most_stretch) } else { length };
        }
        (self.last, self.expected) = (length, length.max(0.8 * self.expected));
        let allowed = self.allowed();
        // One pause that is a little too long may be noise.
        if length > allowed && earlier > 0.8 * allowed || length > 2.0 * allowed {
            return (0.8 * allowed / length).max(0.25);
        }
        self.leeway().max(1.0)
    }

    pub fn leeway(&self) -> f64 {
        0.9 * self.allowed() / self.expected.max(f64::EPSILON)
    }

    pub fn note_resizing(&mut self, factor: f64) {
        self.before_shrinking = (factor < 1.0 && self.last > self.aim).then_some((self.last, factor));
        self.expected *= factor;
        self.last *= factor;
    }

    fn allowed(&self) -> f64 {
        let [low, high] = STRETCHING_SHARES;
        let strain = ((self.overhead.share() - low) / (high - low)).clamp(0.0, 1.0);
        (self.aim * (1.0 + (self.most_stretch - 1.0) * strain)).max(self.stubborn * 1.5)
    }
}
