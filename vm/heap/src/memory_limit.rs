//! How much memory the process may use: the machine's, or less if a control group says so.

use std::fs;
use std::path::Path;

use nix::unistd::{SysconfVar, sysconf};
use procfs::{FromRead, ProcessCGroup, ProcessCGroups};
use rjava_arch::address_map::PAGE;

/// In bytes.
pub fn physical_memory_limit() -> u64 {
    let pages = sysconf(SysconfVar::_PHYS_PAGES).ok().flatten();
    let machine = pages.map_or(u64::MAX, |pages| pages as u64 * PAGE as u64);
    let Ok(membership) = ProcessCGroups::from_file("/proc/self/cgroup") else { return machine };
    cgroup_limit(&membership, Path::new("/sys/fs/cgroup")).map_or(machine, |limit| limit.min(machine))
}

/// The tightest limit on the process's groups and their ancestors. A container often sees its own group as the root
/// of the mount, under a path that names the host's; the walk up finds that too.
fn cgroup_limit(membership: &ProcessCGroups, mount: &Path) -> Option<u64> {
    let limit_for = |ProcessCGroup { controllers, pathname: group, .. }: &ProcessCGroup| {
        let (root, file) = match controllers[..] {
            [] => (mount.to_owned(), "memory.max"),
            _ if controllers.iter().any(|name| name == "memory") => (mount.join("memory"), "memory.limit_in_bytes"),
            _ => return None,
        };
        let read = |group: &Path| fs::read_to_string(root.join(group).join(file)).ok()?.trim().parse::<u64>().ok();
        Path::new(group.trim_start_matches('/')).ancestors().filter_map(read).min()
    };
    membership.into_iter().filter_map(limit_for).min()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn limit(membership: &str, files: &[(&str, &str)]) -> Option<u64> {
        let mount = tempfile::tempdir().unwrap();
        for (name, text) in files {
            let path = mount.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        cgroup_limit(&ProcessCGroups::from_read(membership.as_bytes()).ok()?, mount.path())
    }

    #[test]
    fn version_two_takes_the_tightest_ancestor() {
        let files = [("a/b/memory.max", "max\n"), ("a/memory.max", "1000\n"), ("memory.max", "2000\n")];
        assert_eq!(limit("0::/a/b\n", &files), Some(1000));
    }

    #[test]
    fn version_one_in_a_container_reads_the_root_of_the_mount() {
        let files = [("memory/memory.limit_in_bytes", "4096\n")];
        assert_eq!(limit("5:cpu,cpuacct:/docker/x\n4:memory:/docker/x\n0::/\n", &files), Some(4096));
    }

    #[test]
    fn no_limit_and_nonsense_give_none() {
        assert_eq!(limit("0::/\n", &[("memory.max", "max\n")]), None);
        assert_eq!(limit("nonsense\n", &[("memory.max", "5\n")]), None);
    }
}
