//! How much of a program's time its collections take.

use std::time::{Duration, Instant};

use nix::time::ClockId;

/// A moment on each of the clocks that matter.
#[derive(Clone, Copy)]
pub(crate) struct Moment {
    wall: Instant,
    thread: Duration,
    process: Duration,
}

/// Seconds spent collecting and seconds in all, by the wall clock and in processor time.
#[derive(Clone, Copy, Default)]
pub(crate) struct Overhead([(f64, f64); 2]);

impl Moment {
    pub fn now() -> Moment {
        Moment { wall: Instant::now(), thread: read(ClockId::CLOCK_THREAD_CPUTIME_ID), process: processor_time() }
    }
}

impl Overhead {
    /// Of a pause that this thread has made, in the time since an earlier one ended.
    pub fn of(pause: &std::ops::Range<Moment>, since: Moment) -> Overhead {
        let wall = pause.end.wall - since.wall;
        let processor = (pause.end.thread - pause.start.thread, wall.min(pause.end.process - since.process));
        Overhead(
            [(pause.end.wall - pause.start.wall, wall), processor].map(|it| (it.0.as_secs_f64(), it.1.as_secs_f64())),
        )
    }

    /// With the earlier times counting half.
    pub fn after(self, earlier: Overhead) -> Overhead {
        Overhead(
            [0, 1]
                .map(|clock| (self.0[clock].0 + earlier.0[clock].0 / 2.0, self.0[clock].1 + earlier.0[clock].1 / 2.0)),
        )
    }

    /// The wall clock overstates it on a crowded machine, and processor time in a program that mostly waits.
    pub fn share(self) -> f64 {
        let [wall, processor] = self.0.map(|(part, all)| part / all);
        wall.min(processor)
    }
}

/// What all threads of the process have used.
pub fn processor_time() -> Duration {
    read(ClockId::CLOCK_PROCESS_CPUTIME_ID)
}

fn read(clock: ClockId) -> Duration {
    clock.now().map(Duration::from).unwrap_or_default()
}
