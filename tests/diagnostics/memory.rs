//! The sizes that the flags give the heap, and the address space and pages that the VM takes from the system.

use crate::support::{jdk, rjava, run, succeed};
use crate::{CLASSES, Vm, assert_has, compile_library, flag_in};
use std::process::Command;

const MIB: u64 = 1 << 20;

fn final_flags(mut java: Command, options: &str) -> String {
    succeed(java.args(options.split(' ')).args(["-XX:+PrintFlagsFinal", "-version"])).stdout
}

fn idle_vm(mut java: Command, options: &str) -> Vm {
    java.args(options.split(' ')).arg("-cp").arg(&*CLASSES).args(["Starved", "nothing"]);
    Vm::start(java, "ready\n")
}

#[test]
fn shares_of_memory_give_the_sizes_that_java_chooses() {
    let limits = [
        "-XX:MaxRAM=2g",
        "-XX:MaxRAM=300m",
        "-XX:MaxRAM=100m -XX:MaxRAMPercentage=80",
        "-XX:MaxRAM=100m -XX:MinRAMPercentage=80",
        "-XX:MaxRAM=100m -XX:MinRAMFraction=5",
        "-XX:MaxRAM=1g -XX:MaxRAMFraction=2",
        "-XX:MaxRAM=1g -XX:MaxRAMPercentage=30 -XX:MaxRAMFraction=1",
        "-XX:MaxRAM=1g -XX:ErgoHeapSizeLimit=50m",
    ];
    let starts = [
        "-XX:MaxRAM=1g -XX:InitialRAMPercentage=50",
        "-XX:MaxRAM=1g -XX:InitialRAMFraction=8 -Xmx512m",
        "-XX:MaxRAM=1g -XX:MinHeapSize=300m",
        "-XX:MaxRAM=1g -Xms300m",
    ];
    for (lines, names) in [(&limits[..], &["MaxHeapSize"][..]), (&starts, &["MaxHeapSize", "InitialHeapSize"])] {
        for options in lines {
            let [theirs, ours] = [jdk("java"), rjava()].map(|java| final_flags(java, options));
            names.iter().for_each(|name| assert_eq!(flag_in(&ours, name), flag_in(&theirs, name), "{name}: {options}"));
        }
    }
}

#[test]
fn what_the_vm_chooses_reads_back() {
    let cases = [
        ("-XX:MaxRAM=1t", "MaxHeapSize", 28 << 30),
        ("-Xmx128g", "MaxHeapSize", 124 << 30),
        ("-Xmx100g -Xms5g -XX:+StressHighAddresses", "InitialHeapSize", 4 << 30),
        ("-Xmx96m", "SoftMaxHeapSize", 96 * MIB),
        ("-Xmx96m", "MaxNewSize", 48 * MIB),
        ("-Xmx96m -XX:NewRatio=3", "MaxNewSize", 24 * MIB),
        ("-Xmx96m -Xmn1g", "NewSize", 84 * MIB),
        ("-Xms48m -Xmx96m", "MinHeapSize", 48 * MIB),
    ];
    for (options, name, expected) in cases {
        let flags = final_flags(rjava(), options);
        assert_eq!(flag_in(&flags, name), expected, "{name}: {options}");
        assert!(flags.lines().any(|line| line.contains(&format!(" {name} ")) && line.ends_with("{ergonomic}")));
    }
    let flags = final_flags(rjava(), "-XX:+AggressiveHeap");
    assert_eq!(flag_in(&flags, "InitialHeapSize"), flag_in(&flags, "MaxHeapSize"));
}

#[test]
fn objects_are_aligned_as_far_as_the_heap_needs_or_the_flag_asks() {
    let cases = [
        ("-XX:MaxRAM=1t", 8),
        ("-Xmx28g", 8),
        ("-Xmx31g", 16),
        ("-Xms31g -XX:ObjectAlignmentInBytes=8", 16),
        ("-Xmx100g", 32),
        ("-Xmx32m -XX:ObjectAlignmentInBytes=16", 16),
        ("-Xmx32m -XX:ObjectAlignmentInBytes=64", 32),
    ];
    for (options, alignment) in cases {
        assert_eq!(flag_in(&final_flags(rjava(), options), "ObjectAlignmentInBytes"), alignment, "{options}");
    }
}

#[test]
fn cards_are_tested_first_with_many_processors() {
    for (options, is_tested) in [("7", false), ("8", true), ("8 -XX:-UseCondCardMark", false)] {
        let flags = final_flags(rjava(), &format!("-XX:ActiveProcessorCount={options}"));
        let line = flags.lines().find(|line| line.contains(" UseCondCardMark ")).unwrap();
        assert_has(line, &[&format!("= {is_tested} ")]);
    }
}

#[test]
fn sizes_that_contradict_each_other_are_refused() {
    let cases = [
        ("-XX:MinHeapSize=64m -Xmx32m", "Incompatible minimum and maximum"),
        ("-XX:MinHeapSize=64m -XX:InitialHeapSize=32m", "Incompatible minimum and initial"),
        ("-XX:SoftMaxHeapSize=64m -Xmx32m", "SoftMaxHeapSize must be less"),
        ("-Xminf0.8 -Xmaxf0.7", "MinHeapFreeRatio (80) must be less than or equal to MaxHeapFreeRatio (70)"),
        ("-Xmaxf2", "Bad max heap free percentage size: -Xmaxf2"),
        ("-XX:MaxRAMFraction=0", "Improperly specified"),
        ("-Xms129g", "The heap can be at most 128g"),
        ("-XX:ObjectAlignmentInBytes=24", "Improperly specified"),
    ];
    for (options, complaint) in cases {
        let refusal = run(rjava().args(options.split(' ')).arg("-version"));
        assert_eq!(refusal.status, 1, "{options}");
        assert_has(&(refusal.stdout + &refusal.stderr), &[complaint]);
    }
}

#[test]
fn what_is_not_in_use_is_only_reserved() {
    let vm = idle_vm(rjava(), "-Xmx28g");
    assert!(vm.accessible_bytes() < 400 * MIB, "{} bytes are accessible", vm.accessible_bytes());
}

#[test]
fn pre_touching_makes_the_initial_heap_resident() {
    for (sign, is_resident) in [('+', true), ('-', false)] {
        let vm = idle_vm(rjava(), &format!("-Xms128m -Xmx128m -XX:{sign}AlwaysPreTouch"));
        assert_eq!(vm.process().status().unwrap().rssanon.unwrap() << 10 > 128 * MIB, is_resident);
    }
}

#[test]
fn the_vm_goes_around_what_its_host_has_mapped() {
    let folder = tempfile::tempdir().unwrap();
    let library = compile_library("crowding", folder.path());
    let crowded_from = |mebibytes: &str| {
        let mut java = rjava();
        java.env("LD_PRELOAD", &library).env("CROWDED_FROM_MIB", mebibytes);
        java
    };
    idle_vm(crowded_from("600"), "-Xmx64m -XX:+VerifyHeap").starve("null", Vm::dump_by_signal);
    let refusal = run(crowded_from("16").arg("-version"));
    assert_eq!(refusal.status, 1);
    assert_has(&refusal.stdout, &["Could not reserve space for compiled code: the process has mapped too much"]);
}
