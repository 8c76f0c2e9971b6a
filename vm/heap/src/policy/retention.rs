//! How much memory each space keeps beyond its capacity. Only arithmetic, like the policy.
//!
//! Capacities swing between collections of the old generation, and with the large arrays that happen to be live at one. A
//! page that goes back to the system in between has to be faulted in and zeroed again. So a space keeps what a plan of
//! the last few seconds gave it, for as long as the heap stays within the largest size that it had in that time.

use std::time::{Duration, Instant};

use super::Plan;

/// A peak counts for one to two of these.
const WINDOW: Duration = Duration::from_secs(4);

#[derive(Default)]
pub(crate) struct Retention {
    /// Of the window before, and of the present one.
    peaks: [Peak; 2],
    window_began: Option<Instant>,
}

#[derive(Clone, Copy, Default)]
struct Peak {
    sizes: [usize; 3],
    total: usize,
}

impl Peak {
    fn max(self, other: Peak) -> Peak {
        Peak {
            sizes: std::array::from_fn(|at| self.sizes[at].max(other.sizes[at])),
            total: self.total.max(other.total),
        }
    }
}

impl Retention {
    /// Notes a plan, and gives the sizes to keep: no less than the plan's, and beyond that no more than `most` together.
    pub fn keep(&mut self, plan: Plan, most: usize, now: Instant) -> Plan {
        let age = now - *self.window_began.get_or_insert(now);
        if age >= WINDOW {
            self.peaks = [if age < 2 * WINDOW { self.peaks[1] } else { Peak::default() }, Peak::default()];
            self.window_began = Some(now);
        }
        let sizes = [plan.eden, plan.survivor, plan.old];
        let total = sizes.iter().sum();
        self.peaks[1] = self.peaks[1].max(Peak { sizes, total });
        let peak = self.peaks[0].max(self.peaks[1]);
        let mut leeway = peak.total.min(most).saturating_sub(total);
        let [eden, survivor, old] = std::array::from_fn(|at| {
            let surplus = (peak.sizes[at] - sizes[at]).min(leeway);
            leeway -= surplus;
            sizes[at] + surplus
        });
        Plan { eden, survivor, old }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const LARGE_EDEN: Plan = Plan { eden: 400, survivor: 100, old: 300 };
    const LARGE_OLD: Plan = Plan { eden: 80, survivor: 20, old: 700 };
    const SMALL: Plan = Plan { eden: 40, survivor: 10, old: 50 };

    #[test]
    fn a_peak_is_kept_for_a_while() {
        let (mut retention, start) = (Retention::default(), Instant::now());
        assert_eq!(retention.keep(LARGE_EDEN, 1000, start), LARGE_EDEN);
        assert_eq!(retention.keep(SMALL, 1000, start + WINDOW), LARGE_EDEN);
        assert_eq!(retention.keep(SMALL, 1000, start + 2 * WINDOW), SMALL);
        retention.keep(LARGE_OLD, 1000, start + 2 * WINDOW);
        assert_eq!(retention.keep(SMALL, 1000, start + 4 * WINDOW), SMALL);
    }

    #[test]
    fn peaks_of_different_spaces_do_not_add_up() {
        let (mut retention, now) = (Retention::default(), Instant::now());
        retention.keep(LARGE_EDEN, usize::MAX, now);
        assert_eq!(retention.keep(LARGE_OLD, usize::MAX, now), LARGE_OLD);
        assert_eq!(retention.keep(SMALL, 200, now), Plan { eden: 140, ..SMALL });
        assert_eq!(retention.keep(LARGE_OLD, 0, now), LARGE_OLD);
    }
}
