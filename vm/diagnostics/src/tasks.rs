//! The threads of this process as the kernel knows them.

use rustix::time::{ClockId, clock_gettime};
use std::fs;
use std::time::Duration;

pub struct Task {
    /// At most 15 bytes.
    pub name: String,
    pub is_runnable: bool,
    pub age: Duration,
}

/// None without `/proc`.
pub fn ids() -> Vec<i32> {
    let entries = fs::read_dir("/proc/self/task").into_iter().flatten();
    entries.filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok()).collect()
}

/// `None` if it has ended.
pub fn read(id: i32) -> Option<Task> {
    const START_TIME_AFTER_STATE: usize = 18;
    let status = fs::read(format!("/proc/self/task/{id}/stat")).ok()?;
    let status = String::from_utf8_lossy(&status);
    let (name, rest) = status.split_once('(')?.1.rsplit_once(") ")?;
    let mut fields = rest.split(' ');
    let is_runnable = fields.next()? == "R";
    let start_ticks: u64 = fields.nth(START_TIME_AFTER_STATE)?.parse().ok()?;
    let started = Duration::from_millis(start_ticks * 1000 / rustix::param::clock_ticks_per_second());
    let now = Duration::try_from(clock_gettime(ClockId::Boottime)).ok()?;
    Some(Task { name: name.into(), is_runnable, age: now.saturating_sub(started) })
}
