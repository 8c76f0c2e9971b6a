//! Our own views of a running VM.

use std::fs;
use std::io::{BufRead, BufReader};
use std::os::unix::fs::symlink;
use std::process::{Command, Stdio};

use serde_json::Value;

use crate::lab::*;

#[test]
fn threads_are_selected_by_id_name_and_state() {
    on_each_vm(|runtime| {
        let vm = runtime.start(&[], &["convoy=2", "gate"]);
        let tid: u64 = vm.tid("holder").parse().unwrap();
        assert!(fs::exists(format!("/proc/{}/task/{tid}", vm.pid)).unwrap());
        let selected = |flags: &[&str]| names(&rjstack(&[flags, &[&vm.pid]].concat()).success()).join(" ");
        assert_eq!(selected(&["--tid", &tid.to_string()]), "holder");
        assert_eq!(selected(&["--tid", &format!("{tid:#x}")]), "holder");
        assert_eq!(selected(&["--name", "^(keep|visit)"]), "keeper visitor");
        assert_eq!(selected(&["--state", "blocked"]), "follower-0 follower-1");
        assert_eq!(selected(&["--state", "BLOCKED,waiting", "--name", "(lder|-1)$"]), "holder follower-1");
        rjstack(&["--name", "nobody", &vm.pid]).refusal("has a name that matches \"nobody\"");
        rjstack(&["--tid", "99999999", &vm.pid]).refusal("has the id 99999999");
    });
}

#[test]
fn a_name_selects_a_vm_if_it_is_unambiguous() {
    let folder = tempfile::tempdir().unwrap();
    let name = format!("shop{}.jar", std::process::id());
    let (jar, jdk) = (folder.path().join(&name), &RUNTIMES[0]);
    let source = jdk.start(&[], &[]);
    run(jdk.jdk_tool("jar").arg("cfe").arg(&jar).args(["Scene", "."]).current_dir(&source.folder)).success();
    let start = || Target::start(Command::new(&jdk.java).arg("-jar").arg(&jar));
    let first = start();
    assert_eq!(json(&["--json", &name])["pid"], first.child.id());
    let second = start();
    rjstack(&[&name]).refusal("matches 2 JVMs");
    assert_has(
        &tool("rjcmd", &[&name, "VM.uptime"]).success(),
        &[&format!("{}:\n", first.pid), &format!("{}:\n", second.pid)],
    );
    rjstack(&[&format!("no-{name}")]).refusal("no JVM has");
}

#[test]
fn the_summary_names_deadlocks_and_owners() {
    on_each_vm(|runtime| {
        let vm = runtime.start(&[], &["deadlock", "gate", "convoy=3"]);
        let summary = rjstack(&["--summary", &vm.pid]).success();
        assert_has(&summary, &["Deadlock of 2 threads", "held by \"west\"", "held by \"east\"", "3 threads BLOCKED"]);
        assert_has(&summary, &["Lock owners:\n  \"holder\" holds up 3 threads"]);
        if runtime.home.is_some() {
            assert_has(&summary, &["a dump with -l names an exclusive owner"]);
            rjstack(&["--virtual", &vm.pid]).refusal("Thread.dump_to_file");
        }
        assert_has(&rjstack(&["--summary", "-l", &vm.pid]).success(), &["\"keeper\" holds up 1 thread "]);
    });
}

#[test]
fn json_has_the_same_keys_for_every_vm() {
    on_each_vm(|runtime| {
        let vm = runtime.start(&[], &["convoy=1", "deadlock"]);
        let dump = json(&["--json", &vm.pid]);
        let follower = thread_named(&dump, "follower-0");
        let frame = &follower["frames"][0];
        assert_eq!((&dump["schema_version"], &follower["state"]), (&1.into(), &"BLOCKED".into()));
        assert_eq!((&frame["method"], &frame["locks"][0]["class"]), (&"follow".into(), &"Scene$Prize".into()));
        assert_eq!(follower["blocked_by"]["name"], "holder");
        assert_eq!(dump["deadlocks"][0]["cycle"].as_array().unwrap().len(), 2);
        for only_rjava in [&follower["waiting_ms"], &frame["bci"], &frame["tier"]] {
            assert_eq!(only_rjava.is_null(), runtime.home.is_some(), "{follower}");
        }
        let manual = include_str!("../../../docs/tools.md");
        let listing: Value = serde_json::from_str(&tool("rjps", &["--json"]).success()).unwrap();
        for object in [&dump, follower, frame, &frame["locks"][0], &listing["jvms"][0]] {
            for key in object.as_object().unwrap().keys() {
                assert!(manual.contains(&format!("`{key}`")), "{key} is not documented");
            }
        }
    });
}

#[test]
fn watching_marks_the_stuck_but_not_the_working() {
    on_each_vm(|runtime| {
        let vm = runtime.start(&[], &["convoy=1", "tick"]);
        let stuck = rjstack(&["--watch", "0.5", "--count", "3", "--name", "follower", &vm.pid]).success();
        assert_eq!(names(&stuck), ["follower-0"; 3]);
        assert_has(&stuck, &["not moved in 2 dumps", "not moved in 3 dumps", "held up by \"holder\""]);
        assert!(!stuck.contains('\x1b'));

        // Caught at work each time, it is rightly at one place. Only its waits must differ.
        let working = rjstack(&["--watch", "0.5", "--count", "5", "--json", &vm.pid]).success();
        assert_eq!(working.lines().count(), 5);
        for dump in working.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()) {
            let ticker = thread_named(&dump, "ticker");
            assert!(ticker["state"] == "RUNNABLE" || ticker["unmoved_dumps"].as_u64().unwrap() < 2, "{ticker}");
        }
    });
}

#[test]
fn an_endless_watch_flushes_and_ends_with_its_pipe() {
    let vm = RUNTIMES[0].start(&[], &[]);
    let mut command = Command::new(binaries().join("rjstack"));
    let mut watch = command.args(["--watch", "0.1", "--name", "main", &vm.pid]).stdout(Stdio::piped()).spawn().unwrap();
    let first = BufReader::new(watch.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    assert_has(&first, &[&format!("pid {}", vm.pid)]);
    assert!(watch.wait().unwrap().success());
}

#[test]
fn a_flame_graph_shows_who_runs() {
    on_each_vm(|runtime| {
        let vm = runtime.start(&[], &["spin", "convoy=1"]);
        let path = vm.folder.path().join("cpu.svg");
        let svg = path.to_str().unwrap();
        let folded = rjstack(&["--flamegraph", svg, "--folded", "-", "--count", "5", &vm.pid]).success();
        assert!(folded.starts_with("java.lang.Thread.run;") && folded.ends_with(";Scene.spin 5\n"), "{folded}");
        let picture = fs::read_to_string(&path).unwrap();
        assert_has(&picture, &["Scene.spin (5 samples", "</svg>"]);
        assert_has(&rjstack(&["--folded", "-", "--wall", "--duration", "0.2", &vm.pid]).success(), &[";Scene.follow "]);

        rjstack(&["--flamegraph", svg, "--count", "1", "--name", "holder", &vm.pid]).refusal("--wall");
        let link = vm.folder.path().join("link.svg");
        symlink(&path, &link).unwrap();
        rjstack(&["--flamegraph", link.to_str().unwrap(), &vm.pid]).refusal("link");
        rjstack(&["--flamegraph", "/no/such/folder.svg", &vm.pid]).refusal("cannot write /no/such/folder.svg");
        assert_eq!(fs::read_to_string(&path).unwrap(), picture);
    });
}

#[test]
fn an_odd_name_stays_text() {
    on_each_vm(|runtime| {
        let vm = runtime.start(&[], &["odd-name"]);
        thread_named(&json(&["--json", &vm.pid]), "\x1b[2J<b>\"odd\"\n;name");
        let views = [&["--summary"][..], &["--name", "odd"], &["--top", "99", "--duration", "0.01"]];
        let texts = views.map(|flags| rjstack(&[flags, &[&vm.pid]].concat()));
        for text in texts.into_iter().chain([tool("rjtop", &["-b", "-d", "0.01", &vm.pid])]).map(Outcome::success) {
            assert_has(&text, &["\\u{1b}[2J<b>\"odd\"\\n;name"]);
            assert!(!text.contains('\x1b'));
        }
    });
}

#[test]
fn rjtop_and_the_long_listing_show_vitals() {
    on_each_vm(|runtime| {
        let vm = runtime.start(&[], &["spin", "deadlock", "convoy=2"]);
        let report = tool("rjtop", &["--batch", "-d", "0.5", &vm.pid]).success();
        let rows: Vec<Vec<_>> = report.lines().map(|line| line.split_whitespace().collect()).collect();
        assert_eq!((rows[1][0], &rows[4][2..5]), (&*vm.pid, &["RUNNABLE", "-", "spinner"][..]), "{report}");
        assert!(rows.iter().any(|row| row.get(2..5) == Some(&["WAITING", "2", "holder"])), "{report}");
        assert_has(&report, &["held up by \"holder\"", "DEADLOCK with \"west\""]);
        assert!(line_of(&tool("rjtop", &["--batch", "-d", "0.01"]).success(), &vm.pid).unwrap().ends_with("Scene"));
        tool("rjtop", &[&vm.pid]).refusal("--batch");

        let listing: Value = serde_json::from_str(&tool("rjps", &["--json"]).success()).unwrap();
        let entry = listing["jvms"].as_array().unwrap().iter().find(|it| it["pid"] == vm.child.id()).unwrap();
        assert_eq!(entry["arguments"], "spin deadlock convoy=2");
        assert!(entry["java_threads"].as_u64().unwrap() >= 7);
        assert!((1..=64 << 20).contains(&entry["heap_committed_bytes"].as_u64().unwrap()), "{entry}");
        let known = ["user", "java_version"].map(|key| entry[key].as_str().unwrap());
        assert_has(&listed(&["--long"], &vm.pid).unwrap(), &known);
    });
}
