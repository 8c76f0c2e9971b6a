use std::fs;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::groups::Groups;

const UNLIMITED: &str = "9223372036854771712\n";
const UNIFIED: &str = "/ @ ro - cgroup2 cgroup2 rw";

/// The limits on memory and processors in a made-up tree. A mount is its line from the root on, with `@` for the tree.
fn limits(membership: &str, mounts: &[&str], files: &[(&str, &str)]) -> (Option<u64>, Option<u64>) {
    let tree = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let path = tree.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    let line = |mount: &&str| format!("30 24 0:30 {}\n", mount.replace('@', tree.path().to_str().unwrap()));
    let groups = Groups::find(membership, &mounts.iter().map(line).collect::<String>());
    (groups.memory_limit(), groups.processor_limit())
}

#[test]
fn version_two_takes_the_tightest_of_a_group_and_those_above() {
    let memory = [("a/b/memory.max", "max\n"), ("a/memory.max", "1000\n"), ("memory.max", "2000\n")];
    let cpu = [("a/b/cpu.max", "800000 100000\n"), ("a/cpu.max", "max 100000\n"), ("cpu.max", "300000 100000\n")];
    assert_eq!(limits("0::/a/b\n", &[UNIFIED], &[memory, cpu].concat()), (Some(1000), Some(3)));
}

#[test]
fn part_of_a_processor_counts_as_one() {
    for (quota, count) in [("1000 100000", 1), ("100000 100000", 1), ("150000 100000", 2), ("100001 50000", 3)] {
        assert_eq!(limits("0::/\n", &[UNIFIED], &[("cpu.max", quota)]), (None, Some(count)));
    }
}

#[test]
fn version_one_is_found_wherever_it_is_mounted_and_beside_version_two() {
    let membership = "5:cpuset:/\n4:memory:/docker/x\n3:cpuacct,cpu:/docker/x\n0::/\n";
    let mounts = [
        UNIFIED,
        "/ @/set rw - cgroup cgroup rw,cpuset",
        "/docker/x @/my\\040memory rw - cgroup cgroup rw,memory",
        "/docker/x @/time rw shared:7 - cgroup cgroup rw,cpuacct,cpu",
    ];
    let files = [
        ("memory.max", "1\n"),
        ("my memory/memory.limit_in_bytes", "4096\n"),
        ("time/cpu.cfs_quota_us", "250000\n"),
        ("time/cpu.cfs_period_us", "100000\n"),
    ];
    assert_eq!(limits(membership, &mounts, &files), (Some(4096), Some(3)));
}

#[test]
fn version_one_knows_the_limit_of_a_parent_that_is_not_mounted() {
    let files = [("memory.limit_in_bytes", UNLIMITED), ("memory.stat", "cache 7\nhierarchical_memory_limit 512\n")];
    assert_eq!(limits("4:memory:/task/a\n", &["/task/a @ rw - cgroup cgroup rw,memory"], &files), (Some(512), None));
}

#[test]
fn a_group_inside_a_container_is_found_below_the_mount() {
    let files = [("memory.limit_in_bytes", UNLIMITED), ("service/memory.limit_in_bytes", "512\n")];
    for (group, root) in [("/a/service", "/a"), (r"/a\x2db/service", r"/a\134x2db"), ("/other/service", "/a")] {
        let mount = format!("{root} @ rw - cgroup cgroup rw,memory");
        assert_eq!(limits(&format!("4:memory:{group}\n"), &[&mount], &files), (Some(512), None), "{group}");
    }
}

#[test]
fn the_mount_that_holds_the_group_is_chosen() {
    let mounts = ["/other @/theirs rw - cgroup2 none rw", "/mine @/ours rw - cgroup2 none rw"];
    assert_eq!(limits("0::/mine\n", &mounts, &[("theirs/memory.max", "1"), ("ours/memory.max", "2")]).0, Some(2));
}

#[test]
fn a_group_outside_the_namespace_does_not_lead_out_of_the_mount() {
    let files = [("x/memory.max", "1"), ("mount/memory.max", "2")];
    assert_eq!(limits("0::/../x\n", &["/ @/mount rw - cgroup2 none rw"], &files).0, Some(2));
}

#[test]
fn no_limit_and_nonsense_give_none() {
    assert_eq!(limits("0::/\n", &[UNIFIED], &[("memory.max", "max\n"), ("cpu.max", "5 0\n")]), (None, None));
    assert_eq!(limits("nonsense\n", &[UNIFIED], &[("memory.max", "5\n")]), (None, None));
    assert_eq!(limits("0::/\n", &[], &[("memory.max", "5\n")]), (None, None));
    let files = [("cpu.cfs_quota_us", "-1\n"), ("cpu.cfs_period_us", "100000\n")];
    assert_eq!(limits("1:cpu:/\n", &["/ @ rw - cgroup cgroup rw,cpu"], &files), (None, None));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_limit_at_the_mount_point_binds_any_group(group in r"(/[a-c.:\\ ]{0,3}){1,4}", root in r"(/[a-c.\\]{0,3}){1,3}") {
        let mount = format!("{root} @ rw - cgroup2 none rw");
        prop_assert_eq!(limits(&format!("0::{group}\n"), &[&mount], &[("memory.max", "7")]).0, Some(7));
    }

    #[test]
    fn no_text_gives_a_panic_or_no_processor(quota in r"(max|-?[0-9]{0,21}) ?[0-9]{0,21}\n?", mount in r"[ -?]{0,30}") {
        let damaged = format!("{mount} - cgroup{mount}");
        prop_assert_ne!(limits("0::/\n", &[UNIFIED, &damaged], &[("cpu.max", &quota)]).1, Some(0));
    }
}
