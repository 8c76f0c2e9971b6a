//! Finding a process's control groups in the file system, and reading their limits.
//!
//! `/proc/PID/cgroup` names a group by its path in a hierarchy, and `mountinfo` says which part of that hierarchy is
//! mounted where. A limit on any group above binds the process too, so the tightest one counts.

use std::fs;
use std::path::{Component, Path, PathBuf};

use procfs::process::MountInfo;
use procfs::{FromRead, ProcessCGroup, ProcessCGroups};

pub(crate) struct Groups {
    memory: Option<Group>,
    cpu: Option<Group>,
}

struct Group {
    /// Version 2, which has one hierarchy for all controllers.
    is_unified: bool,
    is_read_only: bool,
    mount_point: PathBuf,
    /// Below the mount point.
    path: PathBuf,
}

impl Groups {
    /// Takes the text of a process's `cgroup` and `mountinfo`. What cannot be understood sets no limit.
    pub fn find(membership: &str, mounts: &str) -> Groups {
        let membership = ProcessCGroups::from_read(membership.as_bytes()).map_or(Vec::new(), |groups| groups.0);
        // A host may have thousands of other mounts.
        let mounts = mounts.lines().filter(|line| line.contains(" - cgroup"));
        let mounts: Vec<_> = mounts.filter_map(|line| MountInfo::from_line(line).ok()).collect();
        let [memory, cpu] = ["memory", "cpu"].map(|controller| Group::find(controller, &membership, &mounts));
        Groups { memory, cpu }
    }

    pub fn memory_limit(&self) -> Option<u64> {
        let group = self.memory.as_ref()?;
        if group.is_unified {
            return group.folders().filter_map(|folder| number_in(&folder.join("memory.max"))).min();
        }
        // Only the statistics tell of the groups above the mount.
        let statistics = group.folders().find_map(|folder| fs::read_to_string(folder.join("memory.stat")).ok());
        let inherited = statistics.and_then(|text| {
            text.lines().find_map(|line| line.strip_prefix("hierarchical_memory_limit ")?.parse().ok())
        });
        group.folders().filter_map(|folder| number_in(&folder.join("memory.limit_in_bytes"))).chain(inherited).min()
    }

    pub fn processor_limit(&self) -> Option<u64> {
        let group = self.cpu.as_ref()?;
        let limit_in = |folder: PathBuf| {
            let (quota, period): (u64, u64) = if group.is_unified {
                let text = fs::read_to_string(folder.join("cpu.max")).ok()?;
                let (quota, period) = text.trim().split_once(' ')?;
                (quota.parse().ok()?, period.parse().ok()?)
            } else {
                (number_in(&folder.join("cpu.cfs_quota_us"))?, number_in(&folder.join("cpu.cfs_period_us"))?)
            };
            (quota > 0 && period > 0).then(|| quota.div_ceil(period))
        };
        group.folders().filter_map(limit_in).min()
    }

    pub fn are_read_only(&self) -> bool {
        [&self.memory, &self.cpu].iter().all(|group| group.as_ref().is_some_and(|group| group.is_read_only))
    }
}

impl Group {
    fn find(controller: &str, membership: &[ProcessCGroup], mounts: &[MountInfo]) -> Option<Group> {
        // A controller is in the unified hierarchy only if none of version 1 has it.
        let own = membership.iter().find(|group| group.controllers.iter().any(|name| name == controller));
        let is_unified = own.is_none();
        let path = Path::new(&own.or_else(|| membership.iter().find(|group| group.hierarchy == 0))?.pathname);
        let has_controller = |mount: &&MountInfo| match mount.fs_type.as_str() {
            "cgroup2" => is_unified,
            _ => mount.super_options.contains_key(controller),
        };
        // A container may also see the host's hierarchy, or another container's part of it.
        let rank = |mount: &&MountInfo| {
            (!path.starts_with(unescaped(&mount.root)), !mount.mount_point.starts_with("/sys/fs/cgroup"))
        };
        let mount = mounts.iter().filter(has_controller).min_by_key(rank)?;
        let mount_point = unescaped(&mount.mount_point.to_string_lossy());
        let path = locate(path, &unescaped(&mount.root), &mount_point);
        Some(Group { is_unified, is_read_only: mount.mount_options.contains_key("ro"), mount_point, path })
    }

    /// The group's own, and those above it up to the mount point.
    fn folders(&self) -> impl Iterator<Item = PathBuf> {
        self.path.ancestors().map(|path| self.mount_point.join(path))
    }
}

/// Where a group is below the mount point of `root`. If namespaces disagree on their names, it is the longest end of
/// its path that exists, which may be the mount point itself.
fn locate(group: &Path, root: &Path, mount_point: &Path) -> PathBuf {
    let is_plain = |path: &Path| path.components().all(|part| matches!(part, Component::Normal(_)));
    if let Some(below) = group.strip_prefix(root).ok().filter(|below| is_plain(below)) {
        return below.to_owned();
    }
    let mut ends = (0..group.iter().count()).map(|skipped| group.iter().skip(skipped).collect::<PathBuf>());
    ends.find(|end| is_plain(end) && mount_point.join(end).is_dir()).unwrap_or_default()
}

/// `mountinfo` writes these four characters in octal. systemd's names often have the last.
fn unescaped(path: &str) -> PathBuf {
    path.replace("\\040", " ").replace("\\011", "\t").replace("\\012", "\n").replace("\\134", "\\").into()
}

/// `None` for "max" and -1, which mean that there is no limit.
fn number_in(file: &Path) -> Option<u64> {
    fs::read_to_string(file).ok()?.trim().parse().ok()
}
