//! Virtual threads in dumps, on each installed JDK that has them.

use crate::hprof::reachable_instances;
use crate::support::{rjava, succeed};
use crate::{CLASSES, Vm, assert_has, block, eventually, on_releases, tool};
use libtest_mimic::Trial;
use std::fs;
use std::path::Path;

const SUMMARY: &str = "--virtual --summary --timeout 120";

pub fn trials() -> Vec<Trial> {
    let on_both = |name, test| on_releases(&format!("virtual_threads::{name}"), &[21, 25], test);
    let trials = [
        on_both("a_carrier_shows_the_thread_that_it_carries", a_carrier_shows_the_thread_that_it_carries),
        on_both("unmounted_threads_are_listed_with_their_locks", unmounted_threads_are_listed_with_their_locks),
        on_both(
            "a_deadlock_is_found_among_more_threads_than_are_listed",
            a_deadlock_is_found_among_more_threads_than_are_listed,
        ),
        on_both("a_heap_dump_leads_to_what_frames_hold", a_heap_dump_leads_to_what_frames_hold),
        on_both("dump_to_file_has_every_thread", dump_to_file_has_every_thread),
    ];
    trials.into_iter().flatten().collect()
}

fn start(home: &Path, crowd: u32) -> Vm {
    let mut java = rjava();
    java.env("JAVA_HOME", home).args(["-Djdk.virtualThreadScheduler.parallelism=6", "-cp"]).arg(&*CLASSES);
    java.args(["Virtual", &crowd.to_string()]);
    let vm = Vm::start(java, "ready\n");
    eventually("a deadlock", || vm.seen_by(tool("rjstack"), SUMMARY).contains("Deadlock of 2"));
    vm
}

fn a_carrier_shows_the_thread_that_it_carries(_: u32, home: &Path) {
    let vm = start(home, 1);
    let dump = vm.seen_by(tool("rjstack"), "");
    let carrier = dump.split("\n\n").find(|block| block.contains("\tat Virtual.spin(")).unwrap();
    let (own, mounted) = carrier.split_once("   Mounted virtual thread #").unwrap();
    let id = mounted.lines().next().unwrap();
    assert_has(own, &[" nid=0x", &format!("   Carrying virtual thread #{id}\n"), "ForkJoinWorkerThread.run("]);
    assert!(mounted.contains("Virtual.spin(") && !mounted.contains("ForkJoinWorkerThread"), "{carrier}");
    assert!(!dump.contains("Virtual.rest("), "{dump}");
    assert_has(&vm.seen_by(tool("rjstack"), "--top 1 --duration 0.3"), &["carries \"spinner\"", "Virtual.spin("]);
}

fn unmounted_threads_are_listed_with_their_locks(release: u32, home: &Path) {
    let vm = start(home, 1);
    let dump = vm.jcmd("Thread.print -virtual -l");
    assert_has(block(&dump, "sleeper"), &[" virtual ", "State: TIMED_WAITING (parking)\n"]);
    assert_has(&dump, &["\n\"VirtualThread[#", "\tat Virtual.rest(", "\nFound 1 deadlock.\n"]);
    assert!(!dump.contains("\"finished\"") && !dump.contains("\"spinner\""), "{dump}");
    let saved = vm.folder.path().join("saved");
    fs::write(&saved, &dump).unwrap();
    let summary = succeed(tool("rjstack").args(["--summary", "--from"]).arg(saved)).stdout;
    assert_has(&summary, &["Deadlock of 2 threads"]);
    if release >= 25 {
        assert_has(block(&dump, "waiter"), &["WAITING (on object monitor)\n", "- waiting on <", "(a Virtual$Bell)"]);
        assert_has(block(&dump, "parked"), &["- parking to wait for  <", "- locked <", "(a Virtual$Gate)"]);
        assert_has(block(&dump, "blocked"), &["State: BLOCKED", "- waiting to lock <"]);
        assert_has(&summary, &["(a Virtual$Gate), held by \"parked\"", "NonfairSync), held by \"blocked\""]);
    }
}

fn a_deadlock_is_found_among_more_threads_than_are_listed(_: u32, home: &Path) {
    let vm = start(home, 10_100);
    let summary = vm.seen_by(tool("rjstack"), SUMMARY);
    assert_has(&summary, &["Deadlock of 2 threads", " more virtual threads not shown)", "10000 threads WAITING"]);
}

fn dump_to_file_has_every_thread(_: u32, home: &Path) {
    let vm = start(home, 3);
    assert_has(&vm.jcmd("Thread.dump_to_file -format=json %p.json"), &["Created "]);
    assert_has(&vm.jcmd("Thread.dump_to_file %p.json"), &[" exists"]);
    let json = fs::read_to_string(vm.folder.path().join(format!("{}.json", vm.pid))).unwrap();
    assert_has(&json, &["\"name\": \"main\"", "\"name\": \"spinner\"", "Virtual.spin(", "Virtual.listen("]);
    assert_eq!(json.matches("Virtual.rest(").count(), 3);
}

fn a_heap_dump_leads_to_what_frames_hold(_: u32, home: &Path) {
    let vm = start(home, 3);
    assert_has(&vm.jcmd("GC.heap_dump heap"), &["Heap dump file created"]);
    assert_eq!(reachable_instances("Virtual$Keepsake", &vm.folder.path().join("heap")).len(), 3);
}
