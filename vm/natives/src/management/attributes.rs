//! Counters and switches, which the library asks for by number.

use super::{memory, pools, thread_usage};
use rjava_runtime::Exception::IllegalArgument;
use rjava_runtime::log::{self, Verbose};
use rjava_runtime::{Handle, Result, Switch, Thread, throw, vm};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::UNIX_EPOCH;

/// The figures are always kept. These say whether the beans show them.
pub(super) static SHOWS_CONTENTION: Switch = Switch::new(false);
static SHOWS_CPU_TIME: Switch = Switch::new(true);
static SHOWS_ALLOCATION: Switch = Switch::new(true);

/// The interface's answer for a figure that the VM does not keep.
const UNAVAILABLE: i64 = -1;

c_functions! {
    fn optional_support(_t, features: *mut u32) -> i32 {
        // There are nine, and in JDK 8 a tenth for the boot class path.
        const ALL: u32 = 0x3ff;
        // SAFETY: the caller passes a word of bit fields.
        unsafe { features.write(ALL) };
        Ok(0)
    }

    fn number(t, bean: Option<Handle>, attribute: i32) -> i64 {
        let statistics = &vm().statistics;
        let count = |counter: &AtomicU64| counter.load(Relaxed) as i64;
        let milliseconds = |counter: &AtomicU64| count(counter) / 1_000_000;
        let uptime = vm().started.elapsed().as_millis() as i64;
        Ok(match attribute {
            1 => count(&statistics.classes_loaded),
            2 => count(&statistics.classes_unloaded),
            3 => count(&statistics.threads_started),
            4 => count(&statistics.threads_live),
            5 => count(&statistics.threads_peak),
            6 => count(&statistics.threads_daemon),
            7 => vm().started_at.duration_since(UNIX_EPOCH).unwrap_or_default().as_millis() as i64,
            8 => milliseconds(&statistics.compilation_time),
            9 => pools::totals(memory::collector_of(t, bean)?).time.as_millis() as i64,
            10 => pools::totals(memory::collector_of(t, bean)?).count as i64,
            11 => uptime,
            101 => count(&statistics.class_bytes_loaded),
            102 => count(&statistics.class_bytes_unloaded),
            103 => milliseconds(&statistics.class_definition_time),
            104 => super::flags::count() as i64,
            105 => count(&statistics.pauses),
            106 => milliseconds(&statistics.pause_sync_time),
            107 => milliseconds(&statistics.pause_time),
            108 => uptime - milliseconds(&statistics.pause_time),
            109 => thread_usage::internal_threads(t).len() as i64,
            201 => std::process::id().into(),
            401 => memory::EXTRA_ATTRIBUTES.into(),
            _ => UNAVAILABLE,
        })
    }

    fn switch(t, attribute: i32) -> bool {
        match verbose_numbered(attribute) {
            Some(subject) => Ok(log::is_verbose(subject)),
            None => Ok(switch_numbered(t, attribute)?.is_on()),
        }
    }

    fn set_switch(t, attribute: i32, is_on: bool) -> bool {
        match verbose_numbered(attribute) {
            Some(subject) => Ok(log::set_verbose(subject, is_on)),
            None => Ok(switch_numbered(t, attribute)?.set(is_on)),
        }
    }

    // The subject is a `jvalue`: a thread's id or a pool, as the statistic needs.
    fn reset(t, subject: usize, statistic: i32) -> bool {
        match statistic {
            801 => vm().statistics.threads_peak.store(vm().statistics.threads_live.load(Relaxed), Relaxed),
            803 => thread_usage::reset_contention_times(t, subject as i64),
            805 => {
                // SAFETY: for this statistic the caller passes a `jobject`.
                let bean = unsafe { <Handle as crate::bridge::FromC>::from_c(t, subject as crate::bridge::Object) }?;
                pools::reset_peak(memory::pool_of(t, bean)?);
            }
            _ => throw!(t, IllegalArgument, "statistic {statistic} cannot be reset"),
        }
        Ok(true)
    }
}

fn verbose_numbered(attribute: i32) -> Option<Verbose> {
    match attribute {
        21 => Some(Verbose::Gc),
        22 => Some(Verbose::Class),
        _ => None,
    }
}

fn switch_numbered(t: &mut Thread, attribute: i32) -> Result<&'static Switch> {
    Ok(match attribute {
        23 => &SHOWS_CONTENTION,
        24 => &SHOWS_CPU_TIME,
        25 => &SHOWS_ALLOCATION,
        _ => throw!(t, IllegalArgument, "there is no management switch {attribute}"),
    })
}
