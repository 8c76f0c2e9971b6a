//! How much of a program's time its collections take.

use std::ops::Range;
use std::time::{Duration, Instant};

use nix::time::ClockId;

/// The kernel sums the process's time over its threads, so reading it can take long. It gets one part of the time to so many.
const READING_PARTS: u32 = 200;

/// A moment on each of the clocks that matter.
#[derive(Clone, Copy)]
pub(crate) struct Moment {
    wall: Instant,
    thread: Duration,
    /// What the workers have used together.
    workers: Duration,
}

/// How many processors the process has been using, up to one.
pub(crate) struct Load {
    share: f64,
    read: (Instant, Duration),
    next_reading: Instant,
}

/// Seconds spent collecting and seconds in all, by the wall clock and in processor time.
#[derive(Clone, Copy, Default)]
pub(crate) struct Overhead([(f64, f64); 2]);

impl Moment {
    pub fn now(workers: Duration) -> Moment {
        Moment { wall: Instant::now(), thread: thread_time(), workers }
    }

    pub fn wall(self) -> Instant {
        self.wall
    }

    /// Without the time in which other processes had the processors.
    pub fn length_of(Range { start, end }: &Range<Moment>) -> Duration {
        (end.wall - start.wall).min((end.thread + end.workers).saturating_sub(start.thread + start.workers))
    }
}

impl Load {
    pub fn new() -> Load {
        let now = Instant::now();
        Load { share: 1.0, read: (now, processor_time()), next_reading: now }
    }

    fn of_late(&mut self) -> f64 {
        let now = Instant::now();
        if now > self.next_reading {
            let used = processor_time();
            let (then, used_then) = std::mem::replace(&mut self.read, (now, used));
            self.share = used.saturating_sub(used_then).div_duration_f64(now - then).min(1.0);
            self.next_reading = now + now.elapsed() * READING_PARTS;
        }
        self.share
    }
}

impl Overhead {
    /// Of a pause that this thread has made, in the time since an earlier one ended.
    pub fn of(Range { start, end }: &Range<Moment>, since: Instant, load: &mut Load) -> Overhead {
        let all = (end.wall - since).as_secs_f64();
        let [wall, thread] =
            [end.wall - start.wall, end.thread.saturating_sub(start.thread)].map(|time| time.as_secs_f64());
        Overhead([(wall, all), (thread, all * load.of_late())])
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
        let [wall, processor] = self.0.map(|(part, all)| if all > 0.0 { part / all } else { 0.0 });
        wall.min(processor)
    }
}

/// What all threads of the process have used.
pub fn processor_time() -> Duration {
    read(ClockId::CLOCK_PROCESS_CPUTIME_ID)
}

pub(crate) fn thread_time() -> Duration {
    read(ClockId::CLOCK_THREAD_CPUTIME_ID)
}

fn read(clock: ClockId) -> Duration {
    clock.now().map(Duration::from).unwrap_or_default()
}
