//! The threads of this process as the kernel knows them.

use nix::errno::Errno;
use nix::time::ClockId;
use procfs::FromRead;
use procfs::process::Stat;
use std::fs;
use std::time::Duration;

pub struct Task {
    /// At most 15 bytes.
    pub name: String,
    pub is_runnable: bool,
    pub age: Duration,
}

/// None without `/proc`. The listing of `procfs` would open each one's folder.
pub fn ids() -> Vec<i32> {
    let entries = fs::read_dir("/proc/self/task").into_iter().flatten();
    entries.filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok()).collect()
}

/// `None` if it has ended.
pub fn read(id: i32) -> Option<Task> {
    let stat = Stat::from_file(format!("/proc/self/task/{id}/stat")).ok()?;
    let started = Duration::from_millis(stat.starttime * 1000 / procfs::ticks_per_second());
    let now = Duration::from(ClockId::CLOCK_BOOTTIME.now().ok()?);
    Some(Task { name: stat.comm, is_runnable: stat.state == 'R', age: now.saturating_sub(started) })
}

/// `None` if it has ended.
pub fn niceness(id: i32) -> Option<i32> {
    Errno::clear();
    // SAFETY: `getpriority` has no preconditions. `nix` lacks it.
    let niceness = unsafe { libc::getpriority(libc::PRIO_PROCESS, id.max(0) as u32) };
    (Errno::last_raw() == 0).then_some(niceness)
}
