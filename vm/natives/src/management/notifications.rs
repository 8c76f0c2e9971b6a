//! Telling listeners of collections and of crossed memory thresholds, from a thread that starts when first needed.

use super::memory::{self, COLLECTOR};
use super::pools::{self, COLLECTORS, MANAGERS, POOLS, Pool, Report};
use crossbeam_channel::{Receiver, Sender};
use rjava_classfile::Kind;
use rjava_heap::{Slot, Space};
use rjava_locks::{Mutex, rank};
use rjava_runtime::Exception::IllegalArgument;
use rjava_runtime::object::{STRONG_GLOBALS, boxes};
use rjava_runtime::threads::Activity;
use rjava_runtime::{Handle, Result, Thread, Value, known, throw};
use std::sync::LazyLock;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

/// Pools also grow between collections, and nothing on those paths looks at thresholds.
const USAGE_CHECK_PERIOD: Duration = Duration::from_millis(50);
/// Beyond this, a listener that never returns loses the oldest reports.
const MOST_QUEUED: usize = 4096;

#[derive(Clone, Copy)]
enum Watch {
    Usage,
    UsageAfterCollection,
}

#[derive(Clone, Copy)]
struct Threshold {
    sensor: Option<&'static Slot>,
    /// 0 is none.
    bytes: usize,
    is_exceeded: bool,
}

struct State {
    is_started: bool,
    announces: [bool; COLLECTORS],
    /// By [`Watch`] and [`Pool`].
    thresholds: [[Threshold; POOLS.len()]; 2],
}

/// Taken during collections, so no safepoint is reached while it is held.
static STATE: Mutex<rank::MemoryThresholds, State> = Mutex::new(State {
    is_started: false,
    announces: [false; _],
    thresholds: [[Threshold { sensor: None, bytes: 0, is_exceeded: false }; _]; _],
});
/// A collection's report, or `None` if a threshold has changed.
static NEWS: LazyLock<Channel<Option<Report>>> = LazyLock::new(crossbeam_channel::unbounded);

type Channel<T> = (Sender<T>, Receiver<T>);

c_functions! {
    fn set_sensor(t, bean: Handle, kind: i32, sensor: Handle) {
        let (pool, watch) = (memory::pool_of(t, bean)?, watch_numbered(t, kind)?);
        let sensor = STRONG_GLOBALS.add(sensor.get(t));
        STATE.lock().thresholds[watch as usize][pool as usize].sensor = Some(sensor);
        start(t)
    }

    // The library gives the upper and the lower threshold the same value, so one is kept.
    fn set_threshold(t, bean: Handle, kind: i32, bytes: usize) -> usize {
        let (pool, watch) = (memory::pool_of(t, bean)?, watch_numbered(t, kind)?);
        let previous = std::mem::replace(&mut STATE.lock().thresholds[watch as usize][pool as usize].bytes, bytes);
        post(None);
        Ok(previous)
    }

    fn announce_collections(t, collector: Option<Handle>, is_on: bool) {
        let collector = memory::collector_of(t, collector)?;
        STATE.lock().announces[collector] = is_on;
        start(t)
    }
}

pub(super) fn collected(report: Report) {
    if STATE.lock().is_started {
        post(Some(report));
    }
}

fn post(news: Option<Report>) {
    let (sender, receiver) = &*NEWS;
    if sender.len() >= MOST_QUEUED {
        let _ = receiver.try_recv();
    }
    let _ = sender.send(news);
}

fn watch_numbered(t: &mut Thread, kind: i32) -> Result<Watch> {
    match kind {
        901 | 902 => Ok(Watch::Usage),
        903 | 904 => Ok(Watch::UsageAfterCollection),
        _ => throw!(t, IllegalArgument, "there is no kind of threshold {kind}"),
    }
}

fn start(t: &mut Thread) -> Result<()> {
    if std::mem::replace(&mut STATE.lock().is_started, true) {
        return Ok(());
    }
    let started = t.start_service("Notification Thread", false, |t| {
        loop {
            let report = t.blocking_as(Activity::IdleInVm, await_work);
            // One failed delivery, for want of memory say, must not end all later ones.
            let _ = t.scope(|t| deliver(t, report).map_err(|thrown| t.catch(thrown)));
        }
    });
    started.inspect_err(|_| STATE.lock().is_started = false)
}

fn await_work() -> Option<Report> {
    let is_watching = STATE.lock().thresholds[Watch::Usage as usize].iter().any(|it| it.bytes > 0 || it.is_exceeded);
    let receiver = &NEWS.1;
    if is_watching { receiver.recv_timeout(USAGE_CHECK_PERIOD).ok()? } else { receiver.recv().ok()? }
}

fn deliver(t: &mut Thread, report: Option<Report>) -> Result<()> {
    if let Some(report) = report {
        let collector = report.collector;
        for &pool in MANAGERS[collector].pools {
            check(t, Watch::UsageAfterCollection, pool, report.after[pool as usize])?;
        }
        if STATE.lock().announces[collector] {
            announce(t, collector, &report)?;
        }
    }
    POOLS.into_iter().zip(pools::current()).try_for_each(|(pool, space)| check(t, Watch::Usage, pool, space))
}

/// Usage is reported when it crosses the threshold; usage after a collection, each time that it is above.
fn check(t: &mut Thread, watch: Watch, pool: Pool, space: Space) -> Result<()> {
    let mut state = STATE.lock();
    let threshold = &mut state.thresholds[watch as usize][pool as usize];
    let Some(sensor) = threshold.sensor.and_then(Handle::of_root) else { return Ok(()) };
    let is_exceeded = threshold.bytes > 0 && space.used >= threshold.bytes;
    let was_exceeded = std::mem::replace(&mut threshold.is_exceeded, is_exceeded);
    drop(state);
    if is_exceeded && (!was_exceeded || matches!(watch, Watch::UsageAfterCollection)) {
        let usage = memory::new_pool_usage(t, pool, space)?;
        t.call_virtual(sensor, "trigger", "(ILjava/lang/management/MemoryUsage;)V", &[1.into(), usage.into()])?;
    } else if was_exceeded && !is_exceeded {
        t.call_virtual(sensor, "clear", "()V", &[])?;
    }
    Ok(())
}

fn announce(t: &mut Thread, collector: usize, report: &Report) -> Result<()> {
    const USAGES: &str = "[Ljava/lang/management/MemoryUsage;";
    let bean = memory::manager_bean(t, collector)?;
    let builder_class = t.boot_class("com/sun/management/internal/GcInfoBuilder")?.name;
    let builder = t.call_virtual(bean, "getGcInfoBuilder", &format!("()L{builder_class};"), &[])?;
    let threads = [memory::collector_threads()];
    let extras = t.new_array_from(known().object.class, threads, |t, it| boxes::wrap(t, Kind::Int, it.into()))?;
    let (before, after) = (memory::new_usages(t, report.before)?, memory::new_usages(t, report.after)?);
    let [start, end] = report.milliseconds().map(Value::Long);
    let arguments = [builder, Value::Long(report.index as i64), start, end, before.into(), after.into(), extras.into()];
    let class = t.boot_class("com/sun/management/GcInfo")?;
    let info =
        t.construct(class, &format!("(L{builder_class};JJJ{USAGES}{USAGES}[Ljava/lang/Object;)V"), &arguments)?;

    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_millis() as i64;
    let name = t.new_string(MANAGERS[collector].name)?;
    let action = t.new_string(["end of minor GC", "end of major GC"][collector])?;
    let cause = t.new_string(report.collection.cause)?;
    let descriptor = "(JLjava/lang/String;Ljava/lang/String;Ljava/lang/String;Lcom/sun/management/GcInfo;)V";
    let class = t.boot_class(COLLECTOR)?;
    let method = t.find_method(class, "createGCNotification", descriptor)?;
    t.call_on(bean, method, &[now.into(), name.into(), action.into(), cause.into(), info.into()]).map(drop)
}
