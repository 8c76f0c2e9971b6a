//! Virtual threads in dumps, on each installed JDK that has them.

use crate::support::{EACH_JDK, rjava, succeed};
use crate::{CLASSES, Vm, assert_has, block, eventually, not_run, tool};
use std::fs;

const SUMMARY: &str = "--virtual --summary --timeout 120";

fn on_each_jdk(crowd: u32, check: impl Fn(u32, Vm)) {
    let suitable: Vec<_> = EACH_JDK.iter().filter(|(release, _)| *release >= 21).collect();
    if suitable.is_empty() {
        not_run("a test of virtual threads needs JDK 21 or later");
    }
    for (release, home) in suitable {
        println!("on {release}");
        let mut java = rjava();
        java.env("JAVA_HOME", home).args(["-Djdk.virtualThreadScheduler.parallelism=6", "-cp"]).arg(&*CLASSES);
        java.args(["Virtual", &crowd.to_string()]);
        let vm = Vm::start(java, "ready\n");
        eventually("a deadlock", || vm.seen_by(tool("rjstack"), SUMMARY).contains("Deadlock of 2"));
        check(*release, vm);
    }
}

#[test]
fn a_carrier_shows_the_thread_that_it_carries() {
    on_each_jdk(1, |_, vm| {
        let dump = vm.seen_by(tool("rjstack"), "");
        let carrier = dump.split("\n\n").find(|block| block.contains("\tat Virtual.spin(")).unwrap();
        let (own, mounted) = carrier.split_once("   Mounted virtual thread #").unwrap();
        let id = mounted.lines().next().unwrap();
        assert_has(own, &[" nid=0x", &format!("   Carrying virtual thread #{id}\n"), "ForkJoinWorkerThread.run("]);
        assert!(mounted.contains("Virtual.spin(") && !mounted.contains("ForkJoinWorkerThread"), "{carrier}");
        assert!(!dump.contains("Virtual.rest("), "{dump}");
        assert_has(&vm.seen_by(tool("rjstack"), "--top 1 --duration 0.3"), &["carries \"spinner\"", "Virtual.spin("]);
    });
}

#[test]
fn unmounted_threads_are_listed_with_their_locks() {
    on_each_jdk(1, |release, vm| {
        let dump = vm.jcmd("Thread.print -virtual -l");
        assert_has(block(&dump, "sleeper"), &[" virtual ", "State: TIMED_WAITING (parking)\n"]);
        assert_has(&dump, &["\n\"VirtualThread[#", "\tat Virtual.rest(", "\nFound 1 deadlock.\n"]);
        assert!(!dump.contains("\"finished\"") && !dump.contains("\"spinner\""), "{dump}");
        let saved = vm.folder.path().join("saved");
        fs::write(&saved, &dump).unwrap();
        let summary = succeed(tool("rjstack").args(["--summary", "--from"]).arg(saved)).stdout;
        assert_has(&summary, &["Deadlock of 2 threads"]);
        if release >= 25 {
            assert_has(
                block(&dump, "waiter"),
                &["WAITING (on object monitor)\n", "- waiting on <", "(a Virtual$Bell)"],
            );
            assert_has(block(&dump, "parked"), &["- parking to wait for  <", "- locked <", "(a Virtual$Gate)"]);
            assert_has(block(&dump, "blocked"), &["State: BLOCKED", "- waiting to lock <"]);
            assert_has(&summary, &["(a Virtual$Gate), held by \"parked\"", "NonfairSync), held by \"blocked\""]);
        }
    });
}

#[test]
fn a_deadlock_is_found_among_more_threads_than_are_listed() {
    on_each_jdk(10_100, |_, vm| {
        let summary = vm.seen_by(tool("rjstack"), SUMMARY);
        assert_has(&summary, &["Deadlock of 2 threads", " more virtual threads not shown)", "10000 threads WAITING"]);
    });
}

#[test]
fn dump_to_file_has_every_thread() {
    on_each_jdk(3, |_, vm| {
        assert_has(&vm.jcmd("Thread.dump_to_file -format=json %p.json"), &["Created "]);
        assert_has(&vm.jcmd("Thread.dump_to_file %p.json"), &[" exists"]);
        let json = fs::read_to_string(vm.folder.path().join(format!("{}.json", vm.pid))).unwrap();
        assert_has(&json, &["\"name\": \"main\"", "\"name\": \"spinner\"", "Virtual.spin(", "Virtual.listen("]);
        assert_eq!(json.matches("Virtual.rest(").count(), 3);
    });
}
