//! Standard streams that nobody reads, or that cannot be written.

use crate::support::{command, rjava, run};
use crate::{CLASSES, Vm, block, eventually, tool};
use nix::fcntl::{FcntlArg, fcntl};
use std::io::{BufRead, BufReader, PipeReader, Write, pipe};
use std::process::Stdio;

/// A VM whose output, both streams, is a pipe that has just been filled.
fn with_full_pipe() -> (Vm, BufReader<PipeReader>) {
    let (reader, mut writer) = pipe().unwrap();
    let mut java = rjava();
    java.arg("-cp").arg(&*CLASSES).args(["Target", "idle"]).stdin(Stdio::piped());
    let child = java.stdout(writer.try_clone().unwrap()).stderr(writer.try_clone().unwrap()).spawn().unwrap();
    let vm = Vm { pid: child.id().to_string(), child, folder: tempfile::tempdir().unwrap() };
    let (mut reader, mut line) = (BufReader::new(reader), String::new());
    reader.read_line(&mut line).unwrap();
    assert_eq!(line, "ready\n");
    let capacity = fcntl(&writer, FcntlArg::F_GETPIPE_SZ).unwrap();
    writer.write_all(&vec![b'\n'; capacity as usize]).unwrap();
    (vm, reader)
}

fn ask_for_a_dump(vm: &Vm) {
    vm.signal("QUIT");
    let is_printer = |task: procfs::process::Task| task.stat().is_ok_and(|stat| stat.comm == "Dump Printer");
    eventually("a dump", || vm.process().tasks().unwrap().flatten().any(is_printer));
}

#[test]
fn a_dump_into_a_full_pipe_leaves_the_vm_listening() {
    let (mut vm, _unread) = with_full_pipe();
    ask_for_a_dump(&vm);
    block(&vm.seen_by(tool("rjstack"), "--timeout 120"), "main");
    // More than may wait.
    (0..12).for_each(|_| vm.signal("QUIT"));
    vm.signal("TERM");
    assert_eq!(vm.await_exit().code(), Some(143));
}

#[test]
fn a_dump_waits_for_its_reader_but_not_the_exit() {
    let (vm, reader) = with_full_pipe();
    ask_for_a_dump(&vm);
    assert!(reader.lines().any(|line| line.unwrap().starts_with(" Metaspace ")));

    let (mut vm, _unread) = with_full_pipe();
    ask_for_a_dump(&vm);
    assert!(vm.finish().success());
}

#[test]
fn unwritable_streams_change_no_exit_status() {
    let noisy = "--illegal-access=warn -verbose:gc -XX:+PrintFlagsFinal -showversion Target idle";
    let cases =
        [(noisy, 0), ("--help", 0), ("-Xfoo", 1), ("-Xmx1k Target", 1), ("--cache nonsense", 1), ("Missing", 1)];
    for redirection in [">/dev/full 2>/dev/full", ">&- 2>&-"] {
        for (arguments, status) in cases {
            let mut shell = command("sh".as_ref());
            shell.envs([("JAVA_TOOL_OPTIONS", "-Da"), ("JDK_JAVA_OPTIONS", "-Db")]).env("CLASSPATH", &*CLASSES);
            shell.args(["-c", &format!(r#"exec "$0" {arguments} {redirection}"#), env!("CARGO_BIN_EXE_rjava")]);
            assert_eq!(run(&mut shell).status, status, "{arguments} {redirection}");
        }
    }
}
