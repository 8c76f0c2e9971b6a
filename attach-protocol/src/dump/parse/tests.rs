use super::*;
use crate::dump::{DumpOptions, State, ThreadId};

const CLEAN: &str = "2026-01-31 23:59:59
Full thread dump Java HotSpot(TM) 64-Bit Server VM (17.0.1+12 mixed mode, sharing):

\"east \"1\"\" #7 daemon prio=5 os_prio=0 cpu=1.50ms elapsed=1.82s tid=0x00000000000000a1 nid=0x101 waiting on condition  [0x0000000000001000]
   java.lang.Thread.State: WAITING (parking)
\tat jdk.internal.misc.Unsafe.park(java.base@17.0.1/Native Method)
\t- parking to wait for  <0x0000000000000001> (a java.util.concurrent.locks.ReentrantLock$NonfairSync)
\tat Table.dine(Table.java:7)
\t- locked <0x0000000000000002> (a java.lang.Class for Table)
\tat Table$$Lambda$1/0x0000000800c01000.run(Unknown Source)

\"west\" #8 prio=5 os_prio=0 cpu=0.25ms elapsed=1.00s tid=0x00000000000000a2 nid=0x102 waiting for monitor entry  [0x0000000000002000]
   java.lang.Thread.State: BLOCKED (on object monitor)
\tat Table.dine(Table.java:9)
\t- waiting to lock <0x0000000000000002> (a java.lang.Class for Table)

\"two
lines\" #9 prio=5 os_prio=0 cpu=0.25ms elapsed=1.00s tid=0x00000000000000a3 nid=0x103 runnable  [0x0000000000003000]
   java.lang.Thread.State: RUNNABLE
\tat TableTest.seats a guest(TableTest.kt)

\"VM Thread\" os_prio=0 cpu=1.52ms elapsed=1.90s tid=0x00000000000000a4 nid=0x104 runnable \x20

JNI global refs: 4, weak refs: 0


Found one Java-level deadlock:
=============================
\"east \"1\"\":
  waiting for ownable synchronizer 0x0000000000000001, (a java.util.concurrent.locks.ReentrantLock$NonfairSync),
  which is held by \"west\"

\"west\":
  waiting to lock monitor 0x0000000000000002 (object 0x0000000000000002, a java.lang.Class),
  which is held by \"east \"1\"\"

Java stack information for the threads listed above:
===================================================
\"east \"1\"\":
\tat jdk.internal.misc.Unsafe.park(java.base@17.0.1/Native Method)
\t- parking to wait for  <0x0000000000000001> (a java.util.concurrent.locks.ReentrantLock$NonfairSync)
\tat Table.dine(Table.java:7)
\t- locked <0x0000000000000002> (a java.lang.Class for Table)
\tat Table$$Lambda$1/0x0000000800c01000.run(Unknown Source)
\"west\":
\tat Table.dine(Table.java:9)
\t- waiting to lock <0x0000000000000002> (a java.lang.Class for Table)

Found 1 deadlock.

";

fn all(text: &str) -> Vec<ParsedDump> {
    let mut reader = TextReader::default();
    let mut dumps: Vec<_> = text.lines().filter_map(|line| reader.read(line)).collect();
    dumps.extend(reader.finish());
    dumps
}

fn one(text: &str) -> ThreadDump {
    let [parsed] = all(text).try_into().unwrap();
    assert_eq!(parsed.doubts, []);
    parsed.dump
}

fn problems(text: &str) -> Vec<(usize, Problem)> {
    all(text).iter().flat_map(|parsed| &parsed.doubts).map(|doubt| (doubt.line, doubt.problem)).collect()
}

#[test]
fn text_survives_the_round_trip() {
    assert_eq!(one(CLEAN).to_text(DumpOptions::default()), CLEAN);
}

#[test]
fn what_loggers_and_clipboards_do_changes_nothing() {
    let text = CLEAN.replace("two\nlines", "two lines");
    let changes: [fn(&str) -> String; 7] = [
        |line| format!("{line}\r\n"),
        |line| format!("{}\n", line.split_whitespace().collect::<Vec<_>>().join(" ")),
        |line| format!("{line}\n\n"),
        |line| format!("2026-02-01T00:00:00.123456789Z stdout F {line}\n"),
        |line| format!("Sat Feb  1 00:00:00 web-1 java[4711]: {}\n", line.replace('\t', "#011")),
        |line| format!("2026-02-01 00:00:00,123 - INFO - {line}\n"),
        |line| format!("> {line}\nINFO order 17 - locked by a user at 10.5 (euros)\n"),
    ];
    for change in changes {
        let changed: String = text.lines().map(change).collect();
        assert_eq!(one(&changed), one(&text), "{changed}");
    }
    let stamped: String = CLEAN.lines().map(|line| format!("[00:00:01] {line}\n")).collect();
    assert_eq!(one(&stamped), one(CLEAN));
}

#[test]
fn dumps_are_found_in_a_log() {
    let trace = "java.lang.IllegalStateException: no\n\tat Shop.buy(Shop.java:1)\n";
    let interrupted = CLEAN.replacen("\n\"west\" #8", &format!("\n{trace}\"west\" #8"), 1);
    let dumps = all(&format!("started\n{trace}{CLEAN}Heap\n{trace}{interrupted}{trace}"));
    assert_eq!(dumps.iter().map(|parsed| parsed.first_line).collect::<Vec<_>>(), [5, CLEAN.lines().count() + 8]);
    assert!(dumps.iter().all(|parsed| parsed.dump == one(CLEAN) && parsed.doubts.is_empty()));
}

#[test]
fn a_dump_cut_anywhere_says_so_and_invents_nothing() {
    let whole = one(CLEAN);
    for length in 0..CLEAN.find("JNI global").unwrap() {
        for ParsedDump { dump, .. } in all(&CLEAN[..length]) {
            assert!(dump.truncated);
            for (cut, full) in dump.threads.iter().zip(&whole.threads) {
                assert_eq!(cut.reference(), full.reference());
                assert!(cut.frames.iter().zip(&full.frames).all(|(a, b)| a.to_string() == b.to_string()));
            }
        }
    }
}

#[test]
fn damage_is_reported_with_its_line() {
    assert_eq!(problems(&CLEAN.replacen("(Table.java:9)", "(Table.\njava:9)", 1)), [(14, Problem::BrokenLine)]);
    assert_eq!(problems(&CLEAN.replacen("to lock <", "to lock &lt;", 1)), [(15, Problem::BrokenLine)]);
    assert_eq!(problems(&CLEAN.replacen("\"west\" #8", "west #8", 1)), [(13, Problem::MissingHeader)]);
    let mixed = CLEAN.replacen("\tat Table.dine", "a.BadError\n\tat A.b(A.java:1)\n\tat Table.dine", 1);
    assert_eq!(problems(&mixed), [(9, Problem::ForeignTrace)]);
}

#[test]
fn release_7_has_no_ids() {
    let dump = one("\"new\" daemon prio=10 tid=0x02 nid=0xe34 runnable [0x00]
   java.lang.Thread.State: RUNNABLE
\"main\" prio=10 tid=0x01 nid=0xe33 runnable [0x00]
   java.lang.Thread.State: RUNNABLE
\tat A.step(A.java:1)
\t- eliminated <owner is scalar replaced> (a java.lang.Object)\tat A.main(A.java:2)
\"VM Thread\" prio=10 tid=0x03 nid=0xe35 runnable
JNI global references: 9");
    assert_eq!(dump.threads.iter().map(|thread| &*thread.name).collect::<Vec<_>>(), ["main", "new"]);
    assert_eq!((dump.threads[0].nid, dump.threads[0].frames.len()), (Some(NativeId(0xe33)), 2));
    assert_eq!((dump.vm_threads.len(), dump.truncated), (1, false));
}

#[test]
fn a_mounted_virtual_thread_tops_the_stack_of_its_carrier() {
    let dump = one("\"worker-1\" #25 [4712] daemon prio=5 os_prio=0 cpu=9,50ms elapsed=1,00s tid=0x01  [0x02]
   Carrying virtual thread #24
\tat jdk.internal.vm.Continuation.run(java.base@25/Continuation.java:251)
   Mounted virtual thread #24
\tat Shop.spin(Shop.java:3)
\"main\" #3 [4711] prio=5 os_prio=0 tid=0x02 nid=4711 runnable  [0x03]
   java.lang.Thread.State: RUNNABLE");
    let [main, carrier] = &dump.threads[..] else { panic!("{dump:?}") };
    assert_eq!((main.nid, main.state), (Some(NativeId(4711)), Some(State::Runnable)));
    assert_eq!((carrier.nid, carrier.cpu_ms), (Some(NativeId(4712)), Some(9.5)));
    assert_eq!(carrier.frames.iter().map(|frame| &*frame.method).collect::<Vec<_>>(), ["spin", "run"]);
    assert_eq!(carrier.mounted, Some(Mounted { thread: ThreadRef::by_id(ThreadId(24)), frames: 1 }));
}
