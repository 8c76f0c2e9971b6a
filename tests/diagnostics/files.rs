//! How the VM ends, and what it leaves behind.

use crate::support::{JDK, command, jdk, repository, run, succeed};
use crate::{CLASSES, Vm, assert_has, block, eventually, tool};
use procfs::process::MMapPath;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;

/// Its perf file and its socket.
fn attach(vm: &Vm) -> [PathBuf; 2] {
    block(&vm.seen_by(tool("rjstack"), ""), "main");
    [perf_file(vm).expect("a perf file"), vm.socket()]
}

fn perf_file(vm: &Vm) -> Option<PathBuf> {
    vm.process().maps().unwrap().into_iter().find_map(|map| match map.pathname {
        MMapPath::Path(path) if path.to_string_lossy().starts_with("/tmp/hsperfdata_") => Some(path),
        _ => None,
    })
}

#[test]
fn files_are_private_and_go_with_the_vm() {
    for (signal, status) in [(None, 0), (Some("TERM"), 143)] {
        let mut vm = Vm::scene("", "idle");
        let files = attach(&vm);
        assert_eq!(files.each_ref().map(|file| file.metadata().unwrap().permissions().mode() & 0o777), [0o600; 2]);
        signal.inspect(|name| vm.signal(name));
        assert_eq!(if signal.is_some() { vm.await_exit() } else { vm.finish() }.code(), Some(status));
        assert_eq!(files.map(|file| file.exists()), [false; 2]);
    }
}

#[test]
fn the_next_vm_sweeps_up_after_a_killed_one() {
    let file = perf_file(&Vm::scene("", "idle")).unwrap();
    let next = Vm::scene("", "idle");
    eventually("the sweep", || !file.exists());
    assert!(perf_file(&next).unwrap().exists());
}

#[test]
fn a_deleted_socket_is_made_again() {
    let vm = Vm::scene("", "idle");
    fs::remove_file(&attach(&vm)[1]).unwrap();
    assert!(attach(&vm)[1].exists());
    assert_eq!(vm.output(), "ready\n");
}

#[test]
fn opting_out() {
    let unlisted = Vm::scene("-XX:-UsePerfData", "idle");
    assert_eq!(perf_file(&unlisted), None);
    block(&unlisted.seen_by(tool("rjstack"), ""), "main");

    let mut reduced = Vm::scene("-Xrs", "idle");
    let files = attach(&reduced);
    reduced.signal("TERM");
    assert_eq!(reduced.await_exit().signal(), Some(15));
    files.iter().for_each(|file| _ = fs::remove_file(file));

    let mut closed = Vm::scene("-XX:+DisableAttachMechanism", "idle");
    assert_has(&run(jdk("jstack").arg(&closed.pid)).stderr, &["does not support the attach mechanism"]);
    fs::write(closed.folder.path().join(format!(".attach_pid{}", closed.pid)), "").unwrap();
    closed.signal("QUIT");
    closed.await_output("Full thread dump");
    assert!(!closed.socket().exists());
}

#[test]
fn a_signal_that_was_ignored_stays_so() {
    let mut shell = command("sh".as_ref());
    shell.args(["-c", r#"trap '' HUP; exec "$0" -cp "$1" Target idle"#, env!("CARGO_BIN_EXE_rjava")]).arg(&*CLASSES);
    let mut vm = Vm::start(shell, "ready\n");
    vm.signal("HUP");
    vm.signal("QUIT");
    vm.await_output("Full thread dump");
    assert!(vm.finish().success());
}

#[test]
fn a_crash_is_reported() {
    let mut vm = Vm::scene("-Xint -Dcolour=green", "crash");
    let files = attach(&vm);
    assert_eq!(vm.finish().signal(), Some(6));
    assert_eq!(files.map(|file| file.exists()), [false; 2]);
    let name = format!("hs_err_pid{}.log", vm.pid);
    assert_has(&vm.output(), &["SIGSEGV at address 0x10,", &name]);
    let report = fs::read_to_string(vm.folder.path().join(name)).unwrap();
    assert_has(
        &report,
        &["SIGSEGV at address 0x10,", "\tat Target.crash(Target.java:", "\"Signal Dispatch\"", "-Dcolour=green"],
    );
    assert_has(report.split_once("\nNative stack:\n").unwrap().1, &["raw_memory"]);
}

#[test]
fn a_native_library_that_fails_leaves_nothing_behind() {
    let folder = tempfile::tempdir().unwrap();
    let library = folder.path().join("libfaulty.so");
    let headers = ["include", "include/linux"].map(|it| format!("-I{}", JDK.join(it).display()));
    let source = repository("tests/diagnostics/fixtures/faulty.c");
    succeed(command("gcc".as_ref()).args(headers).args(["-shared", "-fPIC", "-o"]).args([&library, &source]));
    for (how, report) in [
        ("segfault", &["SIGSEGV at address 0x0,", "libfaulty.so+0x", " Java_Target_fail\n", "\tat Target.fail("][..]),
        ("overflow", &["SIGSEGV at address 0x", " recurse\n", "\tat Target.fail("]),
        ("panic", &["The VM panicked at ", "not a java.lang.Class", "\tat Target.fail("]),
        ("abort", &[]),
    ] {
        let mut vm = Vm::scene("", &format!("native {} {how}", library.display()));
        let files = attach(&vm);
        assert_eq!(vm.finish().signal(), Some(6), "{how}: {}", vm.output());
        assert_eq!(files.map(|file| file.exists()), [false; 2], "{how}");
        assert_has(&vm.output(), report);
    }
}
