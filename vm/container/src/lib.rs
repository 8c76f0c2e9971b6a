//! How much memory and how many processors the process may use: the machine's, or less if a control group says so.
//!
//! The groups are found once. Their limits are read at each call, as a container can be resized.

#![forbid(unsafe_code)]

mod groups;
#[cfg(test)]
mod tests;

use std::fs;
use std::sync::LazyLock;

use nix::sched::{CpuSet, sched_getaffinity};
use nix::unistd::{Pid, SysconfVar, sysconf};

use groups::Groups;

static OWN_GROUPS: LazyLock<Groups> = LazyLock::new(|| {
    let read = |path| String::from_utf8_lossy(&fs::read(path).unwrap_or_default()).into_owned();
    Groups::find(&read("/proc/self/cgroup"), &read("/proc/self/mountinfo"))
});

/// In bytes.
pub fn memory(obeys_groups: bool) -> u64 {
    let pages = system_value(SysconfVar::_PHYS_PAGES).zip(system_value(SysconfVar::PAGE_SIZE));
    let machine = pages.map_or(u64::MAX, |(count, bytes)| count * bytes);
    let limit = if obeys_groups { OWN_GROUPS.memory_limit() } else { None };
    limit.map_or(machine, |limit| limit.min(machine))
}

/// Those that the process may run on. A quota counts as the processors that it keeps busy, rounded up.
pub fn processors(obeys_groups: bool) -> usize {
    let allowed = match sched_getaffinity(Pid::this()) {
        Ok(set) => (0..CpuSet::count()).filter(|&index| set.is_set(index) == Ok(true)).count() as u64,
        // The machine has more than the set can hold.
        Err(_) => system_value(SysconfVar::_NPROCESSORS_ONLN).unwrap_or(1),
    };
    let limit = if obeys_groups { OWN_GROUPS.processor_limit() } else { None };
    limit.map_or(allowed, |limit| limit.min(allowed)).max(1) as usize
}

/// Whether the groups set a limit, or are mounted read-only, as container engines mount them.
pub fn is_container() -> bool {
    OWN_GROUPS.are_read_only() || memory(true) < memory(false) || processors(true) < processors(false)
}

fn system_value(name: SysconfVar) -> Option<u64> {
    sysconf(name).ok()??.try_into().ok()
}
