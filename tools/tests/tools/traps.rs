//! The situations in which the JDK's tools kill, hang or mislead.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;
use std::os::unix::net::{UnixListener, UnixStream};
use std::process::Command;

use nix::sys::signal::Signal;
use procfs::process::Process;

use crate::lab::*;

fn bystander(script: &str) -> Target {
    Target::start(Command::new("sh").args(["-c", script]))
}

#[test]
fn a_program_that_is_no_jvm_gets_no_signal() {
    for script in ["echo ready; exec cat", "trap 'exit 7' QUIT; echo ready; read line"] {
        let mut other = bystander(script);
        let pid = &*other.pid.clone();
        rjstack(&[pid]).refusal("is not a JVM");
        rjstack(&["--top", "1", pid]).refusal("is not a JVM");
        tool("rjcmd", &[pid, "help"]).refusal("is not a JVM");
        tool("rjmap", &["-histo", pid]).refusal("is not a JVM");
        tool("rjstat", &["-gc", pid]).refusal("is not a JVM");
        tool("rjtop", &["--batch", pid]).refusal("is not a JVM");
        other.assert_undisturbed();
        // It did not survive by luck.
        other.signal(Signal::SIGQUIT);
        eventually("SIGQUIT ends it", || other.child.try_wait().unwrap().is_some());
        rjstack(&[pid]).refusal("No such process");
    }
}

#[test]
fn xrs_works_with_its_socket_and_is_spared_without() {
    on_each_vm(|runtime| {
        let mut vm = runtime.start(&["-Xrs"], &[]);
        eventually("it listens", || vm.socket().exists());
        assert!(names(&rjstack(&[&vm.pid]).success()).contains(&"main"));
        fs::remove_file(vm.socket()).unwrap();
        rjstack(&[&vm.pid]).refusal("-Xrs");
        vm.assert_undisturbed();
    });
}

#[test]
fn a_stopped_vm_is_refused_and_stays_stopped() {
    on_each_vm(|runtime| {
        let mut vm = runtime.start(&[], &[]);
        let is_stopped = |pid: &str| Process::new(pid.parse().unwrap()).unwrap().stat().unwrap().state == 'T';
        for _ in ["without a socket", "with one"] {
            vm.signal(Signal::SIGSTOP);
            eventually("it has stopped", || is_stopped(&vm.pid));
            rjstack(&[&vm.pid]).refusal("stopped");
            assert!(is_stopped(&vm.pid));
            vm.signal(Signal::SIGCONT);
            vm.assert_undisturbed();
            rjstack(&[&vm.pid]).success();
        }
    });
}

#[test]
fn a_thread_id_serves_as_the_pid_and_a_deleted_socket_is_made_anew() {
    on_each_vm(|runtime| {
        let mut vm = runtime.start(&[], &["gate"]);
        let tid = vm.tid("keeper");
        fs::remove_file(vm.socket()).unwrap();
        assert!(names(&rjstack(&[&tid]).success()).contains(&"visitor"));
        vm.assert_undisturbed();
    });
}

#[test]
fn disabled_attach_is_refused_without_a_signal() {
    on_each_vm(|runtime| {
        for more in [&[][..], &["-XX:-UsePerfData"]] {
            let mut vm = runtime.start(&[&["-XX:+DisableAttachMechanism"], more].concat(), &[]);
            rjstack(&[&vm.pid]).refusal("does not support the attach mechanism");
            vm.assert_undisturbed();
        }
    });
}

#[test]
fn a_vm_without_perf_data_is_attached_to_and_listed_on_request() {
    on_each_vm(|runtime| {
        let cleaned = runtime.start(&[], &["one"]);
        fs::remove_file(cleaned.perf_file()).unwrap();
        for mut vm in [cleaned, runtime.start(&["-XX:-UsePerfData"], &["one"])] {
            assert_eq!(listed(&[], &vm.pid), None);
            assert_eq!(listed(&["--all", "-m"], &vm.pid).unwrap(), "Scene one");
            assert!(names(&rjstack(&[&vm.pid]).success()).contains(&"main"));
            tool("rjstat", &["-gc", &vm.pid]).refusal("has no perf data");
            vm.assert_undisturbed();
        }
    });
}

#[test]
fn the_perf_file_of_a_dead_or_recycled_pid_lists_nothing() {
    on_each_vm(|runtime| {
        let (mut vm, mut heir) = (runtime.start(&[], &[]), bystander("echo ready; exec cat"));
        fs::copy(vm.perf_file(), heir.perf_file()).unwrap();
        assert_eq!(listed(&[], &vm.pid).unwrap(), "Scene");
        assert_eq!(listed(&["--all"], &heir.pid), None);
        rjstack(&[&heir.pid]).refusal("is not a JVM");
        heir.assert_undisturbed();
        vm.child.kill().unwrap();
        vm.child.wait().unwrap();
        assert_eq!(listed(&["--all"], &vm.pid), None);
    });
}

#[test]
fn a_corrupt_perf_file_spoils_only_its_line() {
    on_each_vm(|runtime| {
        let vm = runtime.start(&[], &[]);
        let mut start = fs::read(vm.perf_file()).unwrap()[..32].to_vec();
        start.extend(i32::MAX.to_le_bytes());
        File::options().write(true).open(vm.perf_file()).unwrap().write_all(&start).unwrap();
        assert_eq!(listed(&[], &vm.pid).unwrap(), "-- process information unavailable");
        tool("rjstat", &["-gc", &vm.pid]).refusal("damaged at byte 32");
        rjstack(&[&vm.pid]).success();
    });
}

#[test]
fn a_perf_file_is_read_only_up_to_its_limit() {
    let vm = RUNTIMES[0].start(&[], &[]);
    File::options().write(true).open(vm.perf_file()).unwrap().set_len(1 << 30).unwrap();
    assert_eq!(listed(&[], &vm.pid).unwrap(), "Scene");
}

#[test]
fn nothing_is_sent_to_a_socket_that_is_not_the_vms() {
    let mut vm = RUNTIMES[0].start(&[], &[]);
    let listener = UnixListener::bind(vm.socket()).unwrap();
    rjstack(&[&vm.pid]).refusal("another process listens on it");
    assert_eq!(listener.accept().unwrap().0.read(&mut [0]).unwrap(), 0);
    let elsewhere = vm.folder.path().join("socket");
    fs::remove_file(vm.socket()).unwrap();
    symlink(&elsewhere, vm.socket()).unwrap();
    rjstack(&[&vm.pid]).refusal("it is not a socket");
    vm.assert_undisturbed();
}

#[test]
fn a_link_in_place_of_the_trigger_is_not_followed() {
    let vm = RUNTIMES[0].start(&[], &[]);
    let (trigger, victim) = (format!("/tmp/.attach_pid{}", vm.pid), vm.folder.path().join("victim"));
    symlink(&victim, &trigger).unwrap();
    let outcome = rjstack(&[&vm.pid]);
    fs::remove_file(trigger).unwrap();
    outcome.success();
    assert!(!victim.exists());
}

#[test]
fn names_and_arguments_need_not_be_utf8() {
    let runtime = &RUNTIMES[0];
    let folder = tempfile::tempdir().unwrap();
    let java = folder.path().join(OsStr::from_bytes(b"j\xffva: x"));
    symlink(&runtime.java, &java).unwrap();
    let vm = Target::start(Command::new(java).args(["-XX:-UsePerfData", "Scene"]).arg(OsStr::from_bytes(b"caf\xe9")));
    assert_eq!(listed(&["--all", "-m"], &vm.pid).unwrap(), "Scene caf\u{fffd}");
    assert!(names(&rjstack(&[&vm.pid]).success()).contains(&"main"));
}

#[test]
fn a_loop_that_never_pauses_is_named_at_the_timeout() {
    on_each_hotspot(|runtime| {
        let options = ["-XX:+UseSerialGC", "-XX:-UseCountedLoopSafepoints", "-XX:-TieredCompilation", "-Xbatch"];
        let calm = ["-XX:+StartAttachListener", "-XX:+UnlockDiagnosticVMOptions", "-XX:GuaranteedSafepointInterval=0"];
        let vm = Target::start(Command::new(&runtime.java).args(options).args(calm).args(["Scene", "counted-loop"]));
        let outcome = rjstack(&["--timeout", "1", &vm.pid]);
        assert_has(&outcome.err, &["running threads: "]);
        outcome.refusal("within 1.0s");
    });
}

#[test]
fn a_silent_client_costs_others_no_more_than_their_timeout() {
    on_each_vm(|runtime| {
        let vm = runtime.start(&[], &[]);
        rjstack(&[&vm.pid]).success();
        let silent = UnixStream::connect(vm.socket()).unwrap();
        match runtime.home {
            Some(_) => rjstack(&["--timeout", "0.5", &vm.pid]).refusal("did not answer within 500ms"),
            None => drop(rjstack(&[&vm.pid]).success()),
        }
        drop(silent);
        rjstack(&[&vm.pid]).success();
    });
}

#[test]
fn two_thousand_threads_behind_one_lock_fit_on_a_screen() {
    on_each_vm(|runtime| {
        let vm = runtime.start(&[], &["convoy=2000"]);
        let summary = rjstack(&["--summary", &vm.pid]).success();
        assert_has(
            &summary,
            &["2000 BLOCKED", "\"holder\" holds up 2000 threads", "(a Scene$Prize)", " and 1997 more"],
        );
        assert!(summary.lines().count() <= 24, "{summary}");
        let whole = rjstack(&[&vm.pid]).success();
        assert_eq!(names(&whole).iter().filter(|name| name.starts_with("follower-")).count(), 2000);
    });
}

#[test]
fn the_first_thread_is_not_charged_with_the_cpu_of_all() {
    on_each_vm(|runtime| {
        let vm = runtime.start(&[], &["spin"]);
        let dump = json(&["--top", "100", "--duration", "0.5", "--json", &vm.pid]);
        assert_eq!(dump["threads"][0]["name"], "spinner");
        assert!(dump["threads"][0]["cpu_percent"].as_f64().unwrap() > 0.0);
        let first = dump["vm_threads"].as_array().unwrap().iter().find(|it| it["host_tid"] == vm.child.id()).unwrap();
        assert_eq!(first["cpu_percent"], 0.0);
        assert_has(&rjstack(&["--tid", &vm.pid]).success(), &["the launcher's thread"]);
    });
}
