//! Views of dumps that real VMs have left in files.

use std::fs;

use nix::sys::signal::Signal;
use tempfile::NamedTempFile;

use crate::lab::*;

fn from(content: impl AsRef<[u8]>, flags: &[&str]) -> Outcome {
    let file = NamedTempFile::new().unwrap();
    fs::write(&file, content).unwrap();
    rjstack(&[flags, &["--from", file.path().to_str().unwrap()]].concat())
}

#[test]
fn a_dump_reads_the_same_however_it_was_kept() {
    on_each_vm(|runtime| {
        let vm = runtime.start(&[], &["deadlock", "convoy=2", "gate"]);
        let clean = rjstack(&["-l", "-e", &vm.pid]).success();
        let expected = from(&clean, &["--json"]).success();
        assert_has(&from(&clean, &["--summary"]).success(), &["Deadlock of 2", "\"keeper\" holds up 1 thread "]);
        let each_line = |change: fn(&str) -> String| clean.lines().map(change).collect::<String>().into_bytes();
        let forms = [
            format!("INFO started\n{clean}INFO going on\n").into_bytes(),
            each_line(|line| format!("{line}\r\n")),
            each_line(|line| format!("{}\n", line.trim())),
            each_line(|line| format!("{line}\n\n")),
            each_line(|line| format!("\x1b[36mweb-1 |\x1b[0m {}\x1b[0m\n", line.replace(' ', "\u{A0}"))),
            each_line(|line| format!("2026-02-01T00:00:00.123Z {line}\n")),
            each_line(|line| format!("{}\n", serde_json::json!({"log": format!("{line}\n"), "stream": "stdout"}))),
            format!("\u{FEFF}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
            expected.clone().into_bytes(),
        ];
        for form in forms {
            let outcome = from(&form, &["--json"]);
            assert_eq!((&*outcome.err, &outcome.out), ("", &expected), "{}", String::from_utf8_lossy(&form));
        }
        let cut = from(&clean[..clean.find("\"keeper\"").unwrap() + 20], &["--summary"]);
        assert_has(&cut.err, &["is cut off"]);
        assert_has(&cut.success(), &["(cut off)"]);
    });
}

#[test]
fn the_dumps_of_a_log_are_compared() {
    on_each_vm(|runtime| {
        let vm = runtime.start(&[], &["spin", "convoy=1"]);
        for count in 1..=2 {
            std::thread::sleep(std::time::Duration::from_millis(300));
            vm.signal(Signal::SIGQUIT);
            eventually("the dump is printed", || vm.log().matches("JNI global ref").count() == count);
        }
        let log = vm.log();
        let blocked = from(&log, &["--state", "blocked"]).success();
        assert_eq!((names(&blocked), blocked.matches("not moved in 2 dumps").count()), (vec!["follower-0"; 2], 1));
        assert_eq!(from(&log, &["--json", "--count", "1"]).success().lines().count(), 1);
        assert_has(&from(&log, &["--folded", "-"]).success(), &[";Scene.spin 2\n"]);
        let top = from(&log, &["--top", "1"]);
        if log.contains(" cpu=") {
            assert_has(top.success().split_once("CPU over ").unwrap().1, &["% \"spinner\" tid "]);
        } else {
            top.refusal("no CPU times");
        }
    });
}

#[test]
fn what_only_rjava_tells_is_shown() {
    let thread = |id: u8, class: &str, needed: &str| {
        serde_json::json!({
            "name": class, "id": id, "state": "RUNNABLE", "waiting_ms": 65_000, "blocked_by": {"id": 3 - id},
            "frames": [{
                "class": class, "method": "<clinit>", "file": "Farm.java", "line": 4, "bci": 12, "tier": "baseline",
                "locks": [{"action": "waiting_for_class_init", "address": null, "class": needed}],
            }],
        })
    };
    let threads = serde_json::json!([thread(1, "Hen", "Egg"), thread(2, "Egg", "Hen")]);
    let mut dump =
        attach_protocol::dump::ThreadDump { threads: serde_json::from_value(threads).unwrap(), ..Default::default() };
    dump.analyze();
    let summary = from(dump.to_json(), &["--summary"]).success();
    assert_has(
        &summary,
        &["\"Hen\" wants the initialisation of Egg, held by \"Egg\"", "for 1m05s", "[bci 12, baseline]"],
    );
    assert_has(&from(dump.to_json(), &["--wall", "--flamegraph", "-"]).success(), &["Hen.&lt;clinit&gt;"]);
}

#[test]
fn a_file_without_a_dump_is_refused() {
    from("", &[]).refusal("has no thread dump");
    from(b"\x1f\x8b\x08\0\xff\xfe", &["--summary"]).refusal("zcat");
    from("java.lang.Error\n\tat A.b(A.java:1)\n", &["--json"]).refusal("has no thread dump");
    from("{\"schema_version\":2}", &[]).refusal("schema version 2");
    rjstack(&["--from", "/no/such/file"]).refusal("cannot open /no/such/file");
    rjstack(&["--from", "/dev/zero"]).refusal("a line of over 256 MiB");
    rjstack(&["--from", "/"]).refusal("cannot read /");
}
