//! The flags that say what is to happen when things go wrong.

use crate::hprof::reachable_instances;
use crate::support::{command, jdk, succeed};
use crate::{CLASSES, Vm, assert_has};
use std::fs;
use std::os::unix::process::ExitStatusExt;

const REPORT: &[&str] = &["SIGSEGV at address 0x10,", "\tat Target.crash(", "\nMemory map:\n", "libc.so.6"];

/// Runs a scene to its end. `line` is as in a shell, and `setup` runs before it.
fn ended(setup: &str, line: &str) -> Vm {
    let mut shell = command("sh".as_ref());
    let script = format!(r#"ulimit -c 0; {setup}; exec "$0" -cp "$1" -XX:+UnlockDiagnosticVMOptions {line}"#);
    shell.args(["-ec", &script, env!("CARGO_BIN_EXE_rjava")]).arg(&*CLASSES);
    let mut vm = Vm::start(shell, "");
    vm.finish();
    vm
}

fn read(vm: &Vm, name: &str) -> String {
    fs::read_to_string(vm.folder.path().join(name.replace("PID", &vm.pid))).unwrap()
}

/// Sorted, without the VM's output, and with `PID` for the pid.
fn files(vm: &Vm, folder: &str) -> Vec<String> {
    let entries = fs::read_dir(vm.folder.path().join(folder)).unwrap();
    let mut names: Vec<_> =
        entries.map(|it| it.unwrap().file_name().to_str().unwrap().replace(&vm.pid, "PID")).collect();
    names.retain(|name| name != "output");
    names.sort();
    names
}

#[test]
fn commands_run_in_order_after_the_report() {
    let first = "'-XX:OnError=echo %p %%p >>seen; exit 1; ;grep -c ^Memory hs_err_pid%p.log >>seen'";
    let mut vm = ended(":", &format!("{first} '-XX:OnError=grep SigBlk /proc/self/status >>seen' Target crash"));
    assert_eq!(vm.finish().signal(), Some(6));
    assert_eq!(read(&vm, "seen"), format!("{} %p\n1\nSigBlk:\t0000000000000000\n", vm.pid));
    assert_has(&vm.output(), &["#   Executing /bin/sh -c \"exit 1\""]);
}

#[test]
fn commands_for_a_full_heap_accumulate() {
    let options = "'-XX:OnOutOfMemoryError=echo a >>seen; exit; echo b >>seen' '-XX:OnOutOfMemoryError=echo c >>seen'";
    assert_eq!(read(&ended(":", &format!("-Xmx8m {options} Target exhaust")), "seen"), "a\nb\nc\n");
}

#[test]
fn a_report_goes_to_a_stream() {
    for (option, stream) in [("+ErrorFileToStderr", 2), ("+ErrorFileToStdout", 1), ("ErrorFile=/dev/stderr", 2)] {
        let vm = ended("echo earlier >log", &format!("-XX:{option} Target crash {stream}>>log"));
        assert_has(&read(&vm, "log"), &[REPORT, &["earlier\n"]].concat());
        assert_eq!(files(&vm, "."), ["log"], "{option}");
    }
}

#[test]
fn the_chosen_file_is_replaced_unless_it_is_a_link() {
    let vm = ended("seq 100000 >report%", "-XX:ErrorFile=report%% Target crash");
    assert_has(&read(&vm, "report%"), REPORT);
    assert!(!read(&vm, "report%").contains("\n99999\n"));

    let vm = ended("echo old >kept; ln -s kept link", "-XX:ErrorFile=link Target crash");
    assert_has(&read(&vm, "hs_err_pidPID.log"), REPORT);
    assert_eq!(read(&vm, "kept"), "old\n");
}

#[test]
fn a_crash_may_be_silent_or_leave_no_core() {
    let mut vm = ended(":", "-XX:+SuppressFatalErrorMessage '-XX:OnError=touch ran' Target crash");
    assert_eq!((vm.finish().signal(), vm.output(), files(&vm, ".")), (Some(6), "ready\n".into(), vec![]));

    let mut vm = ended(":", "-XX:-CreateCoredumpOnCrash Target crash");
    assert_eq!(vm.finish().code(), Some(1));
    assert_has(&read(&vm, "hs_err_pidPID.log"), REPORT);
}

#[test]
fn full_collections_are_dumped_on_request() {
    let vm = Vm::scene("-XX:+HeapDumpBeforeFullGC -XX:HeapDumpPath=heap-%p", "markers");
    vm.jcmd("VM.set_flag HeapDumpAfterFullGC true");
    vm.jcmd("GC.run");
    assert_eq!(files(&vm, "."), ["heap-PID", "heap-PID.1"]);
    let [before, after] = ["", ".1"].map(|suffix| vm.folder.path().join(format!("heap-{}{suffix}", vm.pid)));
    assert!(before.metadata().unwrap().len() > after.metadata().unwrap().len());
    assert_eq!([before, after].map(|dump| reachable_instances("Target$Marker", &dump).len()), [1234; 2]);
}

#[test]
fn dumps_are_compressed_numbered_and_limited() {
    let options = "-XX:+HeapDumpBeforeFullGC -XX:FullGCHeapDumpLimit=2 -XX:+HeapDumpOnOutOfMemoryError";
    let vm = ended("mkdir d", &format!("-Xmx8m {options} -XX:HeapDumpGzipLevel=1 -XX:HeapDumpPath=d Target exhaust"));
    assert_eq!(files(&vm, "d"), ["java_pidPID.hprof.gz", "java_pidPID.hprof.gz.1", "java_pidPID.hprof.gz.2"]);
    succeed(command("sh".as_ref()).current_dir(&vm.folder).args(["-c", "gzip -d <$(echo d/*.2) >last"]));
    assert!(reachable_instances("Target$Marker", &vm.folder.path().join("last")).len() > 100_000);
}

#[test]
fn jstat_reads_the_saved_counters() {
    for (option, name) in [("+PerfDataSaveToFile", "hsperfdata_PID"), ("PerfDataSaveFile=%p.perf", "PID.perf")] {
        let vm = ended(":", &format!("-XX:{option} Target idle"));
        let url = format!("file://{}", vm.folder.path().join(name.replace("PID", &vm.pid)).display());
        assert_has(&succeed(jdk("jstat").args(["-snap", &url])).stdout, &["java.threads.live="]);
    }
}

#[test]
fn sigquit_prints_what_the_flags_ask_for() {
    let mut vm = Vm::scene("-XX:+PrintClassHistogram -XX:+PrintExtendedThreadInfo -XX:-PrintHeapAtSIGBREAK", "markers");
    vm.signal("QUIT");
    vm.await_output("\nTotal ");
    assert_has(&vm.output(), &[" allocated=", " 19744  Target$Marker\n"]);
    assert!(!vm.output().contains("\nHeap\n"));
}

#[test]
fn messages_are_hidden_moved_or_logged() {
    let options = "-XX:-DisplayVMOutput -XX:+LogVMOutput -XX:LogFile=%p.xml '-XX:OnOutOfMemoryError=: <&0'";
    let vm = ended(":", &format!("-Xmx8m {options} Target exhaust"));
    assert_eq!(vm.output(), "ready\n");
    assert_has(&read(&vm, "pidPID.xml"), &["<tty>\n#\n", "&quot;: &lt;&amp;0&quot;", "</tty>\n</hotspot_log>\n"]);

    let vm = ended(":", "-XX:+DisplayVMOutputToStdout --illegal-access=warn Target idle 2>errors");
    assert_has(&vm.output(), &["Ignoring option --illegal-access"]);
    assert_eq!(read(&vm, "errors"), "");
}
