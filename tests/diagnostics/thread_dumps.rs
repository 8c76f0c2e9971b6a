//! SIGQUIT, rjps and rjstack.

use crate::support::{command, repository, rjava, succeed};
use crate::{Vm, assert_has, block, eventually, tool};
use std::io::{Read, Write};
use std::os::unix::net::UnixStream;

fn assert_thread_states(dump: &str) {
    assert_has(
        block(dump, "spinner"),
        &[" runnable  [", "State: RUNNABLE\n", "\tat ThreadStates.spin(ThreadStates.java:"],
    );
    assert_has(block(dump, "blocked"), &["State: BLOCKED (on object monitor)\n", "\t- waiting to lock <0x"]);
    assert_has(
        block(dump, "waiter"),
        &["State: WAITING (on object monitor)\n", "\t- waiting on <0x", "\t- locked <0x"],
    );
    assert_has(block(dump, "parker"), &["State: WAITING (parking)\n", "\t- parking to wait for  <0x"]);
    assert_has(block(dump, "sleeper"), &["State: TIMED_WAITING (sleeping)\n"]);
    let wanted = block(dump, "blocked").split("waiting to lock ").nth(1).unwrap().lines().next().unwrap();
    assert_has(block(dump, "main"), &[&format!("\t- locked {wanted}\n")]);
    assert!(!dump.contains("\"finished\"") && !dump.contains("\"unstarted\"") && !dump.contains("deadlock"), "{dump}");
}

#[test]
fn from_a_kernel_thread_to_its_stack() {
    let mut example = rjava();
    example.arg(repository("examples/ThreadStates.java"));
    let mut vm = Vm::start(example, "Try: rjstack");

    let listing = succeed(tool("rjps").arg("-lmv")).stdout;
    let line = listing.lines().find(|line| line.starts_with(&format!("{} ", vm.pid))).expect("a line for the VM");
    assert_has(line, &["examples/ThreadStates.java"]);

    let mut tasks = vm.process().tasks().unwrap().flatten();
    let spinner = tasks.find(|task| task.stat().is_ok_and(|stat| stat.comm == "spinner")).unwrap().tid;
    let pipeline = r#""$0" "$1" | awk '/ nid='"$(printf '%#x' "$2")"' /,/^$/'"#;
    let arguments = [tool("rjstack").get_program().to_owned(), vm.pid.clone().into(), spinner.to_string().into()];
    let stack = succeed(command("sh".as_ref()).args(["-c", pipeline]).args(arguments)).stdout;
    assert_eq!(stack.trim_end(), block(&stack, "spinner"));
    assert_has(&stack, &["\tat ThreadStates.spin("]);

    assert_thread_states(&vm.seen_by(tool("rjstack"), ""));
    assert!(!vm.output().contains("Full thread dump"), "attaching printed a dump");
    vm.signal("QUIT");
    vm.await_output(" Metaspace ");
    assert_thread_states(&vm.output());
    assert!(vm.child.try_wait().unwrap().is_none());
}

#[test]
fn ten_thousand_threads_in_one_dump() {
    let mut vm = Vm::scene("", "crowd 10000");
    let dump = vm.seen_by(tool("rjstack"), "");
    let gate = block(&dump, "main").lines().find(|line| line.ends_with("(a Target$Gate)")).unwrap();
    assert_eq!(dump.matches(&gate.replace("locked", "waiting to lock")).count(), 10_000);
    assert!(vm.finish().success());
}

#[test]
fn a_deadlock_of_a_monitor_and_a_synchronizer() {
    let vm = Vm::scene("", "deadlock");
    eventually("a deadlock", || vm.seen_by(tool("rjstack"), "").contains("\nFound 1 deadlock.\n"));
    let dump = vm.seen_by(tool("rjstack"), "-l -e");
    assert_has(&dump, &["a Target$Gate),\n  which is held by \"parked\"", "Sync),\n  which is held by \"blocked\""]);
    assert_has(block(&dump, "parked"), &[" allocated=", " defined_classes="]);
    let after_blocked = dump.split_once(block(&dump, "blocked")).unwrap().1;
    assert_has(
        after_blocked.split("\n\n").nth(1).unwrap(),
        &["Locked ownable synchronizers:", "ReentrantLock$NonfairSync"],
    );
}

#[test]
fn json_has_what_the_text_cannot_tell() {
    let vm = Vm::scene("-Xint", "initializers");
    let json = || vm.seen_by(tool("rjstack"), "--json").replace([' ', '\n'], "");
    eventually("a deadlock", || json().contains("\"deadlocks\":[{"));
    assert_has(
        &json(),
        &["\"waiting_for_class_init\"", "\"tier\":\"interpreter\"", "\"tier\":\"native\"", "\"bci\":1"],
    );
    assert_has(block(&vm.seen_by(tool("rjstack"), ""), "hen"), &["Class initialization monitor for Target$Egg\n"]);
}

#[test]
fn inlined_methods_are_frames_with_their_own_locks() {
    let vm = Vm::scene("", "hot");
    let mut view = String::new();
    eventually("a dump in an inlined method", || {
        view = vm.seen_by(tool("rjstack"), "--top 1 --name hot --duration 0.01");
        ["Target.inner(", "Target.middle("]
            .iter()
            .all(|name| view.lines().any(|it| it.contains(name) && it.ends_with("inlined]")))
    });
    let lines: Vec<_> = view.lines().skip_while(|line| !line.contains("Target.inner(")).collect();
    let expected = ["at Target.inner(", "at Target.middle(", "(a Target$Local)", "at Target.outer(", "- locked <0x"];
    lines.iter().zip(expected).for_each(|(line, part)| assert!(line.contains(part), "{view}"));
    assert_has(&view, &["(a Target$Gate)", "optimized]"]);
}

#[test]
fn bad_clients_hold_up_nobody() {
    let vm = Vm::scene("-XX:+StartAttachListener", "crowd 1000");
    let send = |request: &[u8]| {
        let mut client = UnixStream::connect(vm.socket()).unwrap();
        client.write_all(request).unwrap();
        client
    };
    let reply = |mut client: UnixStream| {
        let mut text = String::new();
        client.read_to_string(&mut text).map_or(String::new(), |_| text)
    };
    let (_silent, mut halting, not_reading) = (send(b""), send(b"1\0jc"), send(b"1\0threaddump\0\0\0\0"));
    drop(send(b"1\0threaddump\0\0\0\0"));
    assert_eq!(reply(send(b"7\0threaddump\0\0\0\0")), "101\n");
    assert_eq!(reply(send(&[b'1'; 2000])), "");
    assert_eq!(reply(send(b"1\0dance\0\0\0\0")), "-1\nOperation dance not recognized!");
    halting.write_all(b"md\0VM.uptime now\0\0\0").unwrap();
    assert_eq!(
        reply(halting),
        "-1\njava.lang.IllegalArgumentException: Unknown argument 'now' in diagnostic command.\n"
    );
    assert_eq!(reply(not_reading).matches("waiting to lock").count(), 1000);
}
