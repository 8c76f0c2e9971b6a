use super::*;

const ALL: DumpOptions = DumpOptions { synchronizers: true, extended: true, virtual_threads: true };

fn lock(action: LockAction, address: u64) -> Lock {
    Lock::new(action, Object { address: Address(address), class: "Fork".into() })
}

fn thread(id: u64, activity: Activity, locks: Vec<Lock>) -> Thread {
    let frame = Frame {
        class: "Table".into(),
        method: "dine".into(),
        file: Some("Table.java".into()),
        line: Some(7),
        locks,
        bci: Some(12),
        tier: Some(Tier::Baseline),
        ..Frame::default()
    };
    let mut thread = Thread {
        name: format!("t{id}"),
        id: Some(ThreadId(id)),
        nid: Some(NativeId(0x100 + id)),
        priority: Some(5),
        os_priority: Some(0),
        cpu_ms: Some(1.5),
        elapsed_ms: Some(1820.0),
        allocated_bytes: Some(281_000),
        defined_classes: Some(21),
        address: Some(Address(0xA0 + id)),
        frames: vec![frame],
        synchronizers: Some(Vec::new()),
        ..Thread::default()
    };
    thread.set_activity(activity);
    thread
}

fn analyzed(threads: Vec<Thread>) -> ThreadDump {
    let mut dump = ThreadDump {
        time: Some("2026-01-31 23:59:59".into()),
        vm: Some(VmInfo { name: "Some VM".into(), version: "17".into(), info: "mixed mode".into() }),
        threads,
        jni_references: Some(JniReferences { global: 4, weak: Some(0) }),
        ..ThreadDump::default()
    };
    dump.analyze();
    dump
}

fn cycles(dump: &ThreadDump) -> Vec<Vec<&str>> {
    dump.deadlocks.iter().map(|found| found.cycle.iter().map(|link| &*link.thread.name).collect()).collect()
}

fn mixed_deadlock() -> ThreadDump {
    let locks = vec![lock(LockAction::Parking, 1), lock(LockAction::Locked, 2)];
    let first = thread(1, Activity::Parked { timed: false }, locks);
    let mut second = thread(2, Activity::EnteringMonitor, vec![lock(LockAction::WaitingToLock, 2)]);
    second.synchronizers = Some(vec![Object { address: Address(1), class: "Fork".into() }]);
    let mut dump = analyzed(vec![first, second]);
    let (address, nid) = (Some(Address(9)), Some(NativeId(0x99)));
    dump.vm_threads.push(Thread { name: "GC".into(), status: "runnable".into(), address, nid, ..Thread::default() });
    dump
}

#[test]
fn text_is_in_the_classic_form() {
    let expected = "2026-01-31 23:59:59
Full thread dump Some VM (17 mixed mode):

\"t1\" #1 prio=5 os_prio=0 cpu=1.50ms elapsed=1.82s allocated=274K defined_classes=21 tid=0x00000000000000a1 \
nid=0x101 waiting on condition  [0x0000000000000000]
   java.lang.Thread.State: WAITING (parking)
\tat Table.dine(Table.java:7)
\t- parking to wait for  <0x0000000000000001> (a Fork)
\t- locked <0x0000000000000002> (a Fork)

   Locked ownable synchronizers:
\t- None

\"t2\" #2 prio=5 os_prio=0 cpu=1.50ms elapsed=1.82s allocated=274K defined_classes=21 tid=0x00000000000000a2 \
nid=0x102 waiting for monitor entry  [0x0000000000000000]
   java.lang.Thread.State: BLOCKED (on object monitor)
\tat Table.dine(Table.java:7)
\t- waiting to lock <0x0000000000000002> (a Fork)

   Locked ownable synchronizers:
\t- <0x0000000000000001> (a Fork)

\"GC\" tid=0x0000000000000009 nid=0x99 runnable \x20

JNI global refs: 4, weak refs: 0


Found one Java-level deadlock:
=============================
\"t1\":
  waiting for ownable synchronizer 0x0000000000000001, (a Fork),
  which is held by \"t2\"

\"t2\":
  waiting to lock monitor 0x0000000000000002 (object 0x0000000000000002, a Fork),
  which is held by \"t1\"

Java stack information for the threads listed above:
===================================================
\"t1\":
\tat Table.dine(Table.java:7)
\t- parking to wait for  <0x0000000000000001> (a Fork)
\t- locked <0x0000000000000002> (a Fork)
\"t2\":
\tat Table.dine(Table.java:7)
\t- waiting to lock <0x0000000000000002> (a Fork)

Found 1 deadlock.

";
    assert_eq!(mixed_deadlock().to_text(ALL), expected);
    let plain = mixed_deadlock().to_text(DumpOptions::default());
    assert!(!plain.contains("allocated=") && !plain.contains("Locked ownable"), "{plain}");
}

#[test]
fn json_keeps_everything_and_checks_its_version() {
    let dump = mixed_deadlock();
    assert_eq!(ThreadDump::from_json(&dump.to_json()).unwrap(), dump);
    assert!(matches!(ThreadDump::from_json(r#"{"schema_version":2}"#), Err(JsonError::UnsupportedVersion(2))));
    assert!(matches!(ThreadDump::from_json("{}"), Err(JsonError::Malformed(_))));
}

#[test]
fn a_thread_behind_a_cycle_is_not_in_it() {
    let wants = |id, wanted, held| {
        let locks = vec![lock(LockAction::WaitingToLock, wanted), lock(LockAction::Locked, held)];
        thread(id, Activity::EnteringMonitor, locks)
    };
    let dump = analyzed(vec![wants(1, 2, 1), wants(2, 3, 2), wants(3, 2, 3), wants(4, 5, 4), wants(5, 4, 5)]);
    assert_eq!(cycles(&dump), [["t2", "t3"], ["t4", "t5"]]);
    assert!(dump.to_text(ALL).ends_with("\nFound 2 deadlocks.\n\n"));
}

#[test]
fn a_waiter_does_not_own_the_monitor_that_it_released() {
    let dump = analyzed(vec![
        thread(1, Activity::Sleeping, vec![lock(LockAction::Locked, 1)]),
        thread(
            2,
            Activity::Waiting { timed: false },
            vec![lock(LockAction::WaitingOn, 1), lock(LockAction::Locked, 1)],
        ),
        thread(3, Activity::ReenteringMonitor, vec![lock(LockAction::WaitingToRelock, 1), lock(LockAction::Locked, 1)]),
    ]);
    let owners: Vec<_> = dump.threads.iter().map(|thread| Some(&*thread.blocked_by.as_ref()?.name)).collect();
    assert_eq!(owners, [None, None, Some("t1")]);
}

#[test]
fn a_cycle_of_initialisers_stays_out_of_the_classic_text() {
    let needs = |id, class: &str, owner| Thread {
        blocked_by: Some(ThreadRef::by_id(ThreadId(owner))),
        ..thread(id, Activity::AwaitingClassInit, vec![Lock::class_init(class.into())])
    };
    let dump = analyzed(vec![needs(1, "Egg", 2), needs(2, "Hen", 1)]);
    assert_eq!(cycles(&dump), [["t1", "t2"]]);
    assert_eq!(dump.deadlocks[0].cycle[0].owner.name, "t2");
    let text = dump.to_text(ALL);
    assert!(text.contains("\t- waiting on the Class initialization monitor for Egg\n") && !text.contains("deadlock"));
}
