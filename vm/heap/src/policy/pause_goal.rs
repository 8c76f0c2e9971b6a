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
/// By so much a pause may pass one that is put up with.
const STUBBORN_MARGIN: f64 = 1.5;
/// A pause that takes much longer for each byte is busy with something else.
const SECONDS_PER_COPIED_BYTE: f64 = 4e-9;

/// All times are in seconds.
pub(super) struct PauseGoal {
    aim: f64,
    most_stretch: f64,
    /// What the next pause may take, going by the longest of late.
    expected: f64,
    last: Pause,
    overhead: Overhead,
    /// A pause this long has not yielded to a smaller eden.
    stubborn: f64,
    /// The factor by which eden has changed since the last pause.
    resizing: f64,
}

#[derive(Clone, Copy, Default)]
struct Pause {
    length: f64,
    copied_bytes: f64,
}

impl Pause {
    fn is_mostly_copying(self) -> bool {
        self.copied_bytes * SECONDS_PER_COPIED_BYTE > self.length / 2.0
    }

    /// How its work compares with an earlier one's. Bytes are free of noise.
    fn relative_to(self, earlier: Pause) -> f64 {
        if earlier.is_mostly_copying() {
            self.copied_bytes / earlier.copied_bytes
        } else {
            self.length / earlier.length
        }
    }
}

impl PauseGoal {
    pub fn new(options: &Options) -> PauseGoal {
        let (expected, last, overhead, stubborn) = Default::default();
        let most_stretch = if options.pause_goal.is_some() { 1.0 } else { MOST_STRETCH };
        let aim = AIM * options.pause_goal().as_secs_f64();
        PauseGoal { aim, most_stretch, expected, last, overhead, stubborn, resizing: 1.0 }
    }

    /// Returns the factor by which eden may grow, or must shrink.
    pub fn note(&mut self, length: Duration, overhead: Overhead, copied_bytes: usize) -> f64 {
        let pause = Pause { length: length.as_secs_f64(), copied_bytes: copied_bytes as f64 };
        let (earlier, resizing) =
            (std::mem::replace(&mut self.last, pause), std::mem::replace(&mut self.resizing, 1.0));
        self.overhead = overhead.after(self.overhead);
        self.expected = pause.length.max(0.8 * self.expected);
        // The part of eden's change that has shown in the pause.
        let response = (pause.relative_to(earlier) - 1.0) / (resizing - 1.0);
        if resizing < 1.0 && response < 0.33 && pause.length > self.aim {
            let most =
                if pause.is_mostly_copying() { self.aim * self.most_stretch / STUBBORN_MARGIN } else { f64::MAX };
            self.stubborn = pause.length.min(earlier.length).min(most);
        } else if resizing != 1.0 && response > 0.66 {
            self.stubborn = 0.0;
        } else {
            self.stubborn = pause.length.min(self.stubborn).midpoint(self.stubborn) * 0.99;
        }
        let allowed = self.allowed();
        // One pause that is a little too long may be noise.
        if pause.length > allowed && earlier.length * resizing > 0.8 * allowed || pause.length > 2.0 * allowed {
            return (0.8 * allowed / pause.length).max(0.25);
        }
        self.leeway().max(1.0)
    }

    /// As it would have been with eden's present size.
    pub fn last_pause(&self) -> Duration {
        Duration::from_secs_f64(self.last.length * self.resizing)
    }

    pub fn leeway(&self) -> f64 {
        0.9 * self.allowed() / self.expected.max(f64::EPSILON)
    }

    pub fn note_resizing(&mut self, factor: f64) {
        self.resizing *= factor;
        self.expected *= factor;
    }

    fn allowed(&self) -> f64 {
        let [low, high] = STRETCHING_SHARES;
        let strain = ((self.overhead.share() - low) / (high - low)).clamp(0.0, 1.0);
        (self.aim * (1.0 + (self.most_stretch - 1.0) * strain)).max(self.stubborn * STUBBORN_MARGIN)
    }
}
