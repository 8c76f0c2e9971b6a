//! Runs each program here on rjava and on the JDK's `java` in turns, and prints the tables of `docs/performance.md`.
//!
//! `cargo bench -p rjava -- [part of a name]`. `JAVA_HOME` chooses the JDK.

#![expect(clippy::print_stdout, reason = "the figures are its output")]

mod runner;
mod warm;

use rjava_jdk::Jdk;
use runner::{Program, Run, Vm, percentile};

fn main() {
    let filter = std::env::args().skip(1).find(|word| !word.starts_with("--")).unwrap_or_default();
    let jdk = Jdk::find(None).unwrap_or_else(|error| panic!("{error}"));
    let release = jdk.release().feature;
    println!("JDK {}", jdk.release().java_version);
    let programs = |group| Program::build_all(&jdk, group, &filter);
    let mut throughput = programs("kernel");
    if release >= 21 {
        throughput.extend(programs("virtual"));
    }
    // Before 13, HotSpot cannot archive an application in one step.
    if release >= 13 {
        let columns = ["Warm", "Cold", "Cache off", "HotSpot", "With its archive", "`-Xshare:off`"];
        table(&columns, programs("start"), |program| start_up(&jdk, program));
    }
    let columns = ["rjava", "HotSpot", "Time ratio", "rjava", "HotSpot", "Memory ratio"];
    table(&columns, throughput, |program| speed(&jdk, program));
    if release >= 17 {
        warm::print_table(&jdk, &filter);
    }
    // Before 23, ZGC has no generations by default.
    if release >= 23 {
        programs("pauses").iter().for_each(|program| print_stalls(&jdk, program));
    }
    for program in programs("compiler") {
        println!("\n{}", program.run(&Vm::rjava(&["-Xbatch", "-Xshare:off"])).output);
    }
}

fn table(columns: &[&str], programs: Vec<Program>, cells: impl Fn(&Program) -> Vec<String>) {
    if !programs.is_empty() {
        println!("\n| Program | {} |\n|---|{}", columns.join(" | "), "--:|".repeat(columns.len()));
    }
    for program in programs {
        println!("| {} | {} |", program.class, cells(&program).join(" | "));
    }
}

fn seconds(runs: &[Run]) -> f64 {
    percentile(runs.iter().map(|run| run.seconds), 50)
}

fn mebibytes(runs: &[Run]) -> f64 {
    percentile(runs.iter().map(|run| run.mebibytes), 50)
}

fn start_up(jdk: &Jdk, program: &Program) -> Vec<String> {
    let archive = program.folder.path().join("classes.jsa");
    program.run(&Vm::hotspot(jdk, &[&format!("-XX:ArchiveClassesAtExit={}", archive.display())]));
    let vms = [
        Vm::rjava(&[]),
        Vm::rjava(&[]).with_empty_cache(),
        Vm::rjava(&["-Xshare:off"]),
        Vm::hotspot(jdk, &[]),
        Vm::hotspot(jdk, &["-Xshare:on", &format!("-XX:SharedArchiveFile={}", archive.display())]),
        Vm::hotspot(jdk, &["-Xshare:off"]),
    ];
    let cell = |runs: Vec<Run>| format!("{:.0} ms, {:.0} MiB", seconds(&runs) * 1e3, mebibytes(&runs));
    program.run_in_turns(&vms, 15).map(cell).into()
}

fn speed(jdk: &Jdk, program: &Program) -> Vec<String> {
    let [ours, theirs] = program.run_in_turns(&[Vm::rjava(&[]), Vm::hotspot(jdk, &[])], 3);
    vec![
        format!("{:.2} s", seconds(&ours)),
        format!("{:.2} s", seconds(&theirs)),
        format!("{:.2}", seconds(&ours) / seconds(&theirs)),
        format!("{:.0} MiB", mebibytes(&ours)),
        format!("{:.0} MiB", mebibytes(&theirs)),
        format!("{:.2}", mebibytes(&ours) / mebibytes(&theirs)),
    ]
}

fn print_stalls(jdk: &Jdk, program: &Program) {
    const HEAP: &str = "-Xmx2560m";
    let vms = [Vm::rjava(&[HEAP]), Vm::hotspot(jdk, &[HEAP, "-XX:+UseG1GC"]), Vm::hotspot(jdk, &[HEAP, "-XX:+UseZGC"])];
    println!("\n| Shape | rjava | G1 | ZGC |\n|---|--:|--:|--:|");
    for shape in ["cache", "queue", "graph", "buffers"] {
        let cell = |run: Run| format!("{} ms, {:.0} MiB", run.output.trim(), run.mebibytes);
        println!("| {shape} | {} |", vms.each_ref().map(|vm| cell(program.run_with(vm, &[shape]))).join(" | "));
    }
}
