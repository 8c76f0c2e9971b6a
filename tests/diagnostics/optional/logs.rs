//! What differs between the logs of the releases. Each one's HotSpot is run to say what is right.

use crate::logged::{DONE, launch, names, output, prepare, read, shape, shapes};
use crate::support::{command, rjava};
use crate::{Vm, assert_has, on_releases};
use libtest_mimic::Trial;
use std::path::Path;
use std::process::Command;

/// HotSpot 8 is to collect as we do.
const PARALLEL: &str = "-XX:+UseParallelGC -XX:-ScavengeBeforeFullGC";

pub fn trials() -> Vec<Trial> {
    let all = [8, 11, 17, 21, 25];
    [
        on_releases("logs: the shapes of lines", &all[1..], shapes_of_lines),
        on_releases("logs: the beans", &all, beans),
        on_releases("logs: -Xloggc", &all, gc_file),
        on_releases("logs: the flags", &[8], classic_flags),
        on_releases("logs: rotation", &[8], classic_rotation),
    ]
    .into_iter()
    .flatten()
    .collect()
}

/// rjava and HotSpot.
fn both(home: &Path) -> [Command; 2] {
    let mut ours = rjava();
    ours.env("JAVA_HOME", home);
    [ours, command(&home.join("bin/java"))]
}

fn shapes_of_lines(_: u32, home: &Path) {
    let marks =
        ["Pause ", "DefNew:", "Tenured:", "User=", "Using ", "Desired", "- age", "] Heap", "Logged$", "stopped:"];
    let options =
        "-Xlog:gc,gc+start,gc+heap,gc+cpu,exit*,gc+age=trace,safepoint,class+load::t,utc,u,tm,um,tn,un,hn,p,ti,l,tg";
    let [ours, theirs] = both(home).map(|vm| shapes(&output(vm, options, "first churn gc"), &marks));
    assert!(ours == theirs && ours.len() > 10, "{ours:#?}\n{theirs:#?}");
}

fn beans(_: u32, home: &Path) {
    let [ours, _] = both(home);
    let printed = output(ours, "", "gc verbose first gc quiet second gc");
    assert_has(&printed, &["verbose true true\n", "Logged$First", "verbose false false\n"]);
    assert!(printed.matches("(System.gc())").count() == 1 && !printed.contains("Second"), "{printed}");
}

fn gc_file(_: u32, home: &Path) {
    let [ours, theirs] = both(home).map(|vm| {
        let (outcome, folder) = launch(vm, "-Xloggc:gc-%p-%t.log", "gc");
        let [name] = &names(&folder)[..] else { panic!("{outcome}") };
        (shape(&outcome.stdout), shape(name), shapes(&read(&folder, name), &["System.gc()"]))
    });
    assert!(ours == theirs && !ours.2.is_empty(), "{ours:?}\n{theirs:?}");
}

fn classic_flags(_: u32, home: &Path) {
    let marks = ["[GC", "[Full", "[PS", "Desired", "Heap ", "stopped:", "Application time", "Logged$", "Runtime.gc"];
    for flags in [
        "-verbose:gc -verbose:class -verbose:jni",
        "-XX:+PrintGC -XX:-PrintGCCause -XX:+PrintGCID -XX:+PrintGCTimeStamps",
        "-XX:+PrintGCDetails -XX:+PrintGCDateStamps -XX:+PrintHeapAtGC -XX:+PrintTenuringDistribution",
        "-XX:+PrintGCApplicationStoppedTime -XX:+PrintGCApplicationConcurrentTime -XX:+PrintGCTimeStamps",
    ] {
        let [ours, theirs] =
            both(home).map(|vm| shapes(&output(vm, &format!("{PARALLEL} {flags}"), "first churn gc"), &marks));
        assert!(ours == theirs && ours.len() > 1, "{flags}: {ours:#?}\n{theirs:#?}");
    }
    let [ours, _] = both(home);
    let printed = output(ours, "-XX:+TraceClassUnloading", "guest gc");
    assert!(printed.starts_with("[Unloading class Logged$Guest 0x"), "{printed}");
}

fn classic_rotation(_: u32, home: &Path) {
    let options = "-Xloggc:gc.log -XX:+UseGCLogFileRotation -XX:NumberOfGCLogFiles=3 -XX:GCLogFileSize=8k";
    let [ours, _] = both(home);
    let vm = Vm::start(prepare(ours, options, "many wait"), "ready\n");
    assert_eq!(names(&vm.folder), ["gc.log.0", "gc.log.1.current", "output"]);
    for line in ["GC.rotate_log", "VM.set_flag PrintGCDetails true", "GC.run"] {
        assert_eq!(vm.jcmd(line), DONE);
    }
    let earlier = read(&vm.folder, "gc.log.0") + &read(&vm.folder, "gc.log.1");
    assert_eq!(earlier.matches("[Full GC (System.gc()) ").count(), 150);
    let current = read(&vm.folder, "gc.log.2.current");
    assert_has(
        &current,
        &["GC log file created gc.log.2\n", "\nCommandLine flags: ", "(Diagnostic Command) [PSYoungGen: "],
    );
}
