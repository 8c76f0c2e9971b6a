//! The old generation and its concurrent cycles, seen from outside.

use crate::support::{jdk, succeed};
use crate::{Vm, assert_has, eventually, tool};
use std::collections::HashMap;
use std::process::Command;

const CONCURRENT: &str = "-Xmx256m -XX:+ExplicitGCInvokesConcurrent -XX:IdleCollectionDelay=0";

#[test]
fn the_old_generation_fills_as_a_program_leaks() {
    let mut vm = Vm::scene("-Xmx128m", "leak 36");
    for step in 1..=3 {
        leak_more(&mut vm, step);
        // The young spaces take part of the heap, so the share may be higher still.
        let leaked = f64::from(36 * step) / 128.0 * 100.0;
        for stat in [tool("rjstat"), jstat()] {
            let share = columns(&vm, stat, "-gcutil")["O"];
            assert!(leaked < share && share <= (2.0 * leaked).min(100.0), "{share}% after leaking {leaked}%");
        }
    }
}

#[test]
fn what_is_committed_is_shown_beside_the_limit() {
    let mut vm = Vm::scene("-Xmx256m -XX:IdleCollectionDelay=0", "leak 20");
    leak_more(&mut vm, 1);
    let sizes = columns(&vm, tool("rjstat"), "-gccapacity");
    let capacity: f64 = ["S0C", "S1C", "EC", "OC"].map(|column| sizes[column]).iter().sum();
    assert!((capacity - 262_144.0).abs() < 1.0 && (20_480.0..131_072.0).contains(&sizes["OGC"]), "{sizes:?}");
    let listing = succeed(tool("rjps").arg("--json")).stdout.replace([' ', '\n'], "");
    let ours = listing.split('{').find(|jvm| jvm.contains(&format!("\"pid\":{},", vm.pid))).unwrap();
    let committed = ours.split(',').find_map(|field| field.strip_prefix("\"heap_committed_bytes\":")).unwrap();
    let kibibytes = committed.parse::<f64>().unwrap() / 1024.0;
    assert!((kibibytes - sizes["NGC"] - sizes["OGC"]).abs() < 1.0, "{sizes:?} {ours}");
}

#[test]
fn each_pause_is_counted_once_and_each_cycle_is_logged() {
    let vm = after_a_cycle("-Xlog:gc,gc+marking::none");
    // Cycles and evacuations may go on for a while.
    eventually("the counters to agree with the log", || {
        let (counters, log) = (columns(&vm, jstat(), "-gc"), vm.output());
        let lines = |part| log.lines().filter(|line| line.contains(part)).count() as f64;
        assert!((counters["YGCT"] + counters["FGCT"] + counters["CGCT"] - counters["GCT"]).abs() < 0.003);
        let logged = [lines(" Pause Young "), lines(" Pause Full "), lines(" Concurrent Cycle ")];
        counters["CGC"] > 0.0 && logged == [counters["YGC"] + counters["CGC"], counters["FGC"], counters["CGC"]]
    });
    let log = vm.output();
    let (id, _) = log.lines().find_map(|line| line.split_once(" Concurrent Cycle ")).unwrap();
    assert_has(&log, &[&format!("\n{id} Pause Young ("), &format!("\n{id} Old generation ")]);
}

#[test]
fn the_conductor_is_a_thread_of_the_vm() {
    let vm = after_a_cycle("");
    let dump = vm.seen_by(tool("rjstack"), "");
    assert_eq!(dump.matches("\n\"GC Conductor\" os_prio=").count(), 1, "{dump}");
    assert_has(&vm.seen_by(tool("rjtop"), "--batch --count 1"), &["GC Conductor"]);
    assert_has(&vm.output(), &["GC Conductor is internal: true, a Java thread: false\n"]);
}

fn after_a_cycle(options: &str) -> Vm {
    let opened = "--add-opens java.management/sun.management=ALL-UNNAMED";
    let mut vm = Vm::scene(&format!("{CONCURRENT} {opened} {options}"), "leak 40 threads");
    // The first collection may find too little that is old for a cycle to be worth it.
    (1..=2).for_each(|step| leak_more(&mut vm, step));
    vm
}

fn leak_more(vm: &mut Vm, step: u32) {
    vm.send_line();
    vm.await_output(&format!("leaked {step}\n"));
}

fn jstat() -> Command {
    let mut jstat = jdk("jstat");
    jstat.args(["-J-Duser.language=en", "-J-Xint"]);
    jstat
}

/// Those that hold a number.
fn columns(vm: &Vm, stat: Command, report: &str) -> HashMap<String, f64> {
    let table = vm.seen_by(stat, report);
    let (names, values) = table.split_once('\n').unwrap();
    let cells = names.split_whitespace().zip(values.split_whitespace());
    cells.filter_map(|(name, value)| Some((name.to_owned(), value.parse().ok()?))).collect()
}
