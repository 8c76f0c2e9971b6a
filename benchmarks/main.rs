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
    let columns = ["rjava: median", "99th percentile", "ParallelGC: median", "99th percentile"];
    table(&columns, programs("pauses"), |program| pauses(&jdk, program));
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

/// The pauses that each VM logs after the program has printed `steady`.
fn pauses(jdk: &Jdk, program: &Program) -> Vec<String> {
    let vms = [Vm::rjava(&["-Xmx3g", "-verbose:gc"]), Vm::hotspot(jdk, &["-Xmx3g", "-Xlog:gc", "-XX:+UseParallelGC"])];
    let percentiles = |vm: &Vm| {
        let output = program.run(vm).output;
        let logged = output.split_once("steady\n").unwrap().1.lines().filter(|line| line.contains(" Pause "));
        let milliseconds = logged.map(|line| line.rsplit(' ').next().unwrap().trim_end_matches("ms").parse::<f64>());
        let pauses = milliseconds.map(Result::unwrap);
        [50, 99].map(|percent| format!("{:.1} ms", percentile(pauses.clone(), percent)))
    };
    vms.iter().flat_map(percentiles).collect()
}
