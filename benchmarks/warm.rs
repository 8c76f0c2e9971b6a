//! Single operations after warm-up, each in a process of its own, beside HotSpot with its throughput collector.

use crate::runner::{Program, Vm, sources_in};
use rjava_jdk::Jdk;
use std::fs;

const SECONDS: &str = "2";

/// Prints a row for each operation whose `warm/Class.name` contains `filter`, and the geometric mean of the ratios.
pub fn print_table(jdk: &Jdk, filter: &str) {
    let mut operations = Vec::new();
    for (class, file) in sources_in("warm") {
        let source = fs::read_to_string(file).unwrap();
        let names = source.lines().filter_map(|line| line.trim().strip_prefix("static Operation ")?.split_once("()"));
        operations.extend(names.map(|(name, _)| (class.clone(), name.to_owned())));
    }
    operations.retain(|(class, name)| format!("warm/{class}.{name}").contains(filter));
    if operations.is_empty() {
        return;
    }
    let program = Program::build(jdk, sources_in("warm").into_iter().map(|(_, file)| file), "Operation".into());
    println!("\n| Operation | rjava | HotSpot | Ratio |\n|---|--:|--:|--:|");
    let mut logarithms = 0.0;
    for (class, name) in &operations {
        let [(our_checksum, ours), (checksum, theirs)] = [Vm::rjava(&[]), Vm::hotspot(jdk, &["-XX:+UseParallelGC"])]
            .map(|vm| {
                let output = program.run_with(&vm, &[class, name, SECONDS]).output;
                let (checksum, nanoseconds) = output.trim().split_once('\n').unwrap();
                (checksum.to_owned(), nanoseconds.parse::<f64>().unwrap())
            });
        assert_eq!(our_checksum, checksum, "the VMs disagree on {class}.{name}");
        println!("| {class}.{name} | {ours:.1} ns | {theirs:.1} ns | {:.2} |", ours / theirs);
        logarithms += (ours / theirs).ln();
    }
    println!("| Geometric mean | | | {:.2} |", (logarithms / operations.len() as f64).exp());
}
