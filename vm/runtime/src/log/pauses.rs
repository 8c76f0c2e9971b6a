//! Pauses of all threads: the tag `safepoint`, and JDK 8's flags for stopped and concurrent time.

use super::{classic, habits};
use crate::{log, vm};
use rjava_locks::{Mutex, rank};
use std::time::{Duration, Instant};

/// When the last pause that was heard of ended.
static LAST_END: Mutex<rank::Leaf, Option<Instant>> = Mutex::new(None);

pub(super) fn started(reason: &str) {
    let running = format!("Application time: {:.7} seconds", running_time(Instant::now()).as_secs_f64());
    if !habits().is_unified {
        if vm().options.flags.print_gc_application_concurrent_time {
            classic::write_stamped(&running);
        }
    } else if !habits().sums_up_pauses {
        log!(Safepoint, "{running}");
        log!(Safepoint, "Entering safepoint region: {reason}");
    }
}

pub(super) fn ended(reason: &str, began: Instant, stopped: Instant) {
    let (now, running) = (Instant::now(), running_time(began));
    *LAST_END.lock() = Some(now);
    let times = [running, stopped - began, now - stopped, now - began];
    if habits().sums_up_pauses {
        let [running, stopping, working, total] = times.map(|time| time.as_nanos());
        log!(
            Safepoint,
            "Safepoint \"{reason}\", Time since last: {running} ns, Reaching safepoint: {stopping} ns, \
             At safepoint: {working} ns, Total: {total} ns"
        );
        return;
    }
    let [_, stopping, _, total] = times.map(|time| time.as_secs_f64());
    let summary = format!(
        "Total time for which application threads were stopped: {total:.7} seconds, \
         Stopping threads took: {stopping:.7} seconds"
    );
    if habits().is_unified {
        log!(Safepoint, "Leaving safepoint region");
        log!(Safepoint, "{summary}");
    } else if vm().options.flags.print_gc_application_stopped_time {
        classic::write_stamped(&summary);
    }
}

fn running_time(until: Instant) -> Duration {
    until - LAST_END.lock().unwrap_or(vm().started)
}
