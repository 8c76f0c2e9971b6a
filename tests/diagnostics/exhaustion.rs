//! The system runs out of something: the program gets Java's error, and the VM carries on.

use crate::support::{command, run, succeed};
use crate::{CLASSES, Vm, assert_has};
use nix::unistd::geteuid;
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::Command;

const RJAVA: &str = env!("CARGO_BIN_EXE_rjava");
const NO_THREAD: &str = "java.lang.OutOfMemoryError: unable to create native thread";
const NOBODY: u32 = 65534;

/// A shell that runs `setup`, and then becomes a VM with these arguments.
fn after(setup: &str, arguments: &str) -> Command {
    let mut shell = command("sh".as_ref());
    shell.args(["-ec", &format!(r#"{setup}; exec "$0" -cp "$1" {arguments}"#), RJAVA]).arg(&*CLASSES);
    shell
}

#[test]
fn out_of_threads() {
    // The limit does not bind root, and another user may not reach the build folder.
    let copies = tempfile::tempdir().unwrap();
    fs::set_permissions(&copies, Permissions::from_mode(0o755)).unwrap();
    succeed(command("cp".as_ref()).arg(RJAVA).arg(CLASSES.join("Starved.class")).arg(copies.path()));
    let unprivileged = |mut command: Command| {
        if geteuid().is_root() {
            command.uid(NOBODY).gid(NOBODY);
        }
        command
    };
    let mut java = unprivileged(command(&copies.path().join("rjava")));
    java.args(["-Xmx32m", "-cp"]).arg(copies.path()).args(["Starved", "threads"]);
    let vm = Vm::start(java, "ready\n");
    succeed(unprivileged(command("prlimit".as_ref())).args(["--nproc=1", "--pid", &vm.pid]));
    vm.starve(NO_THREAD, Vm::dump_by_signal);
}

#[test]
fn out_of_descriptors() {
    let vm = Vm::start(after("ulimit -n 64", "-Xmx32m Starved descriptors"), "ready\n");
    vm.starve("java.io.FileNotFoundException: /dev/null (Too many open files)", Vm::dump_by_signal);
}

#[test]
fn out_of_address_space() {
    for (taker, error) in [("threads", NO_THREAD), ("memory", "java.lang.OutOfMemoryError: Unable to allocate ")] {
        Vm::start(after("ulimit -v 2000000", &format!("Starved {taker}")), "ready\n").starve(error, Vm::dump_by_signal);
    }
    let refusal = run(&mut after("ulimit -v 2000000", "-Xmx4g Starved nothing"));
    assert_eq!(refusal.status, 1);
    assert_has(&refusal.stdout, &["Could not reserve enough space for 4194304KB object heap"]);
}

#[test]
fn out_of_data() {
    let no_heap = "java.lang.OutOfMemoryError: Java heap space";
    for (taker, error) in [("heap", no_heap), ("threads", NO_THREAD), ("memory", "java.lang.OutOfMemoryError: Unable")]
    {
        let vm = Vm::start(after("ulimit -d 250000", &format!("-Xmx4g Starved {taker}")), "ready\n");
        vm.starve(error, Vm::dump_by_signal);
    }
    let refusal = run(&mut after("ulimit -d 250000", "-Xms1g -Xmx1g Starved nothing"));
    assert_eq!(refusal.status, 1);
    assert_has(&refusal.stdout, &["Could not reserve enough space for 1048576KB object heap"]);
}

#[test]
fn a_need_beyond_the_reserve_ends_the_vm_with_a_message() {
    let options = "-Xmx200m -XX:+StartAttachListener Starved memory-for-a-name";
    let mut vm = Vm::start(after("ulimit -v 2000000; export MALLOC_ARENA_MAX=1", options), "ready\n");
    vm.send_line();
    vm.await_output("counted 50000");
    vm.signal("QUIT");
    assert_eq!(vm.await_exit().code(), Some(1));
    assert_has(&vm.output(), &["insufficient memory for the Java Runtime Environment", "ulimit -v"]);
    assert!(!vm.socket().exists());
}

#[test]
fn out_of_code_space() {
    let vm = Vm::start(after(":", "-XX:ReservedCodeCacheSize=16k -XX:+PrintCompilation Starved nothing"), "ready\n");
    vm.starve("null", |vm| assert_has(&vm.output(), &["the code cache is full"]));
}

#[test]
fn the_first_full_heap_runs_a_command_or_crashes_on_request() {
    let vm = Vm::start(after(":", "-Xmx8m '-XX:OnOutOfMemoryError=echo %p >>seen' Target exhaust"), "ready\n");
    assert_eq!(fs::read_to_string(vm.folder.path().join("seen")).unwrap(), format!("{}\n", vm.pid));

    let crashing = after("ulimit -c 0", "-Xmx8m -XX:+CrashOnOutOfMemoryError -XX:ErrorFile=%p.txt Target exhaust");
    let mut vm = Vm::start(crashing, "Aborting due to java.lang.OutOfMemoryError: Java heap space\n");
    assert_eq!(vm.await_exit().signal(), Some(6));
    let report = fs::read_to_string(vm.folder.path().join(format!("{}.txt", vm.pid))).unwrap();
    assert_has(&report, &["Java heap space", "\tat Target.exhaust("]);
}

#[test]
fn an_array_beyond_the_limit_counts_as_a_full_heap() {
    let options = "-XX:+ExitOnOutOfMemoryError -XX:+DisplayVMOutputToStderr Target longest-array 2>errors";
    let mut vm = Vm::start(after(":", options), "");
    assert_eq!(vm.await_exit().code(), Some(3));
    let errors = fs::read_to_string(vm.folder.path().join("errors")).unwrap();
    assert_eq!(errors, "Terminating due to java.lang.OutOfMemoryError: Requested array size exceeds VM limit\n");
}

#[test]
fn a_crash_without_a_descriptor_is_reported_on_standard_error() {
    let mut vm = Vm::start(after("ulimit -c 0", "-Dcolour=green Target crash"), "ready\n");
    succeed(command("prlimit".as_ref()).args(["--nofile=3", "--pid", &vm.pid]));
    assert_eq!(vm.finish().signal(), Some(6));
    assert_has(&vm.output(), &["SIGSEGV at address 0x10,", "\tat Target.crash(", "-Dcolour=green", "Native stack:"]);
}
