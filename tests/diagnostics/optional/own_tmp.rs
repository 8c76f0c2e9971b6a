//! A `/tmp` that is full or read-only. Mounting one needs the right to create namespaces.

use crate::support::{command, run};
use crate::{CLASSES, Vm, assert_has, block, tool, trial};
use libtest_mimic::Trial;
use nix::unistd::geteuid;
use std::process::Command;

pub fn trials() -> [Trial; 2] {
    [("out_of_disk", out_of_disk as fn()), ("a_read_only_tmp", a_read_only_tmp)]
        .map(|(name, test)| trial(format!("own_tmp::{name}"), has_namespaces().then_some(test)))
}

pub fn has_namespaces() -> bool {
    unshare().arg("true").output().is_ok_and(|output| output.status.success())
}

pub fn unshare() -> Command {
    let mut unshare = command("unshare".as_ref());
    unshare.args((!geteuid().is_root()).then_some("--map-root-user")).arg("--mount");
    unshare
}

/// A VM with a `/tmp` of its own, which holds its classes and then gets `treatment`.
fn with_own_tmp(treatment: &str) -> Vm {
    // Descriptors still reach a build folder that the mount hides.
    let script = format!(
        r#"exec 3<"$0" 4<"$1"; mount -t tmpfs -o size=64k tmpfs /tmp; cd /tmp; cat <&4 >Starved.class; {treatment}
           XDG_CACHE_HOME=/tmp exec /proc/self/fd/3 -Xmx32m Starved nothing"#
    );
    let mut shell = unshare();
    shell.args(["sh", "-ec", &script, env!("CARGO_BIN_EXE_rjava")]).arg(CLASSES.join("Starved.class"));
    Vm::start(shell, "ready\n")
}

fn out_of_disk() {
    let vm = with_own_tmp("head -c 100000 /dev/zero >filler || true");
    vm.starve("null", |vm| {
        block(&vm.seen_by(tool("rjstack"), ""), "main");
        assert_has(&run(tool("rjstat").args(["-gc", &vm.pid])).stderr, &["has no perf data"]);
        assert_has(&vm.jcmd("GC.heap_dump heap"), &["Unable to create heap: No space left on device\n"]);
    });
}

fn a_read_only_tmp() {
    let vm = with_own_tmp("mount -o remount,ro /tmp");
    vm.starve("null", |vm| {
        let refusal = run(tool("rjstack").arg(&vm.pid));
        assert_eq!(refusal.status, 1);
        assert_has(&refusal.stderr, &["Read-only file system"]);
        vm.dump_by_signal();
    });
}
