//! The limits of a made-up control group, which a mount namespace puts in the place of the real one.

use crate::own_tmp::{has_namespaces, unshare};
use crate::support::succeed;
use crate::{flag_in, trial};
use libtest_mimic::Trial;
use std::fs;

pub fn trials() -> [Trial; 1] {
    [trial("container::sizes_the_vm".into(), has_namespaces().then_some(sizes_the_vm))]
}

fn sizes_the_vm() {
    let tree = tempfile::tempdir().unwrap();
    let mount = format!("30 24 0:30 / {} ro - cgroup2 cgroup2 rw\n", tree.path().display());
    let files = [("mountinfo", &*mount), ("cgroup", "0::/\n"), ("memory.max", "536870912\n"), ("cpu.max", "50 100\n")];
    files.iter().for_each(|(name, text)| fs::write(tree.path().join(name), text).unwrap());
    let flags = |option: &str| {
        let script = r#"mount --bind cgroup /proc/$$/cgroup; mount --bind mountinfo /proc/$$/mountinfo; exec "$@""#;
        let mut shell = unshare();
        shell.current_dir(&tree).args(["sh", "-ec", script, "sh", env!("CARGO_BIN_EXE_rjava"), option]);
        succeed(shell.args(["-XX:+PrintFlagsFinal", "-version"])).stdout
    };
    let obeying = flags("-XX:+UseContainerSupport");
    assert_eq!(["MaxHeapSize", "ParallelGCThreads"].map(|name| flag_in(&obeying, name)), [128 << 20, 1]);
    assert!(flag_in(&flags("-XX:-UseContainerSupport"), "MaxHeapSize") > 128 << 20);
}
