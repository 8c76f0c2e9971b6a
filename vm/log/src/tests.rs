use super::*;
use std::fs;
use std::path::Path;
use std::sync::mpsc;

const NOWHERE: Streams = Streams { out: |_| (), err: |_| () };

fn open(what: &str, path: &Path, decorators: &str, options: &str) -> Result<Logs, String> {
    let logs = Logs::new(NOWHERE);
    logs.configure(&Setting::parse([what, path.to_str().unwrap(), decorators, options])?)?;
    Ok(logs)
}

fn say(logs: &Logs, message: impl fmt::Display) {
    logs.write(Topic::Gc, Level::Info, format_args!("{message}"));
}

/// Each as `name=content`, sorted.
fn files(folder: &Path) -> Vec<String> {
    let describe = |entry: fs::DirEntry| {
        format!("{}={}", entry.file_name().display(), fs::read_to_string(entry.path()).unwrap().replace('\n', ";"))
    };
    let mut files: Vec<_> = fs::read_dir(folder).unwrap().map(Result::unwrap).map(describe).collect();
    files.sort();
    files
}

#[test]
fn decorations_keep_their_greatest_width() {
    let folder = tempfile::tempdir().unwrap();
    let logs = open("gc*=debug", &folder.path().join("log"), "tags,level", "").unwrap();
    say(&logs, "one");
    logs.write(Topic::GcAge, Level::Debug, format_args!("two"));
    logs.write(Topic::GcAge, Level::Trace, format_args!("too detailed"));
    logs.write(Topic::Safepoint, Level::Info, format_args!("not selected"));
    say(&logs, "three\nfour");
    let expected = "log=[info][gc] one;[debug][gc,age] two;[info ][gc    ] three;[             ] four;";
    assert_eq!(files(folder.path()), [expected]);
}

#[test]
fn lines_can_be_folded() {
    let folder = tempfile::tempdir().unwrap();
    say(&open("gc", &folder.path().join("log"), "none", "foldmultilines=true").unwrap(), "a\nb\\n");
    assert_eq!(files(folder.path()), [r"log=a\nb\\n;"]);
}

#[test]
fn rotation_goes_round() {
    let folder = tempfile::tempdir().unwrap();
    let logs = open("gc", &folder.path().join("gc.log"), "none", "filecount=2,filesize=4").unwrap();
    (1..=7).for_each(|number| say(&logs, number));
    assert_eq!(files(folder.path()), ["gc.log.0=5;6;", "gc.log.1=3;4;", "gc.log=7;"]);
    logs.rotate();
    assert_eq!(files(folder.path()), ["gc.log.0=5;6;", "gc.log.1=7;", "gc.log="]);
}

#[test]
fn a_start_archives_the_last_run_over_the_oldest() {
    let folder = tempfile::tempdir().unwrap();
    let run = |options, text| say(&open("gc", &folder.path().join("log"), "none", options).unwrap(), text);
    ["a", "b", "c"].into_iter().for_each(|text| run("filecount=2", text));
    fs::File::open(folder.path().join("log.1")).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    run("filecount=2", "d");
    assert_eq!(files(folder.path()), ["log.0=a;", "log.1=c;", "log=d;"]);
    run("filecount=0,filesize=1", "e");
    run("filecount=11", "f");
    assert_eq!(files(folder.path()), ["log.00=e;", "log.0=a;", "log.1=c;", "log=f;"]);
}

#[test]
fn a_deleted_file_comes_back_at_the_next_rotation() {
    let folder = tempfile::tempdir().unwrap();
    let logs = open("gc", &folder.path().join("log"), "none", "filesize=4").unwrap();
    fs::remove_file(folder.path().join("log")).unwrap();
    (1..=3).for_each(|number| say(&logs, number));
    assert_eq!(files(folder.path()), ["log=3;"]);
}

#[test]
fn a_redirected_stream_is_neither_renamed_nor_emptied() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("output"), "earlier\n").unwrap();
    let stream = fs::File::open(folder.path().join("output")).unwrap();
    let name = format!("/proc/self/fd/{}", std::os::fd::AsRawFd::as_raw_fd(&stream));
    say(&open("gc", name.as_ref(), "none", "").unwrap(), "later");
    assert_eq!(files(folder.path()), ["output=earlier;later;"]);
    assert!(open("gc", name.as_ref(), "none", "filecount=1").err().unwrap().ends_with("is not a regular file"));
}

#[test]
fn names_are_filled_in() {
    let expected = format!("{}-{}-{}%x%", std::process::id(), decorations::host_name(), time::start_stamp());
    assert_eq!(file::expand("%p-%hn-%t%x%", ""), Path::new(&expected));
}

#[test]
fn a_file_is_closed_when_nothing_is_left_on() {
    let folder = tempfile::tempdir().unwrap();
    let logs = open("gc,gc*=debug", &folder.path().join("log"), "pid", "").unwrap();
    assert!(
        logs.describe()
            .ends_with("log all=off,gc*=debug pid foldmultilines=false,filecount=5,filesize=20M,async=false\n")
    );
    assert!(logs.is_on(Topic::GcAge, Level::Debug));
    logs.configure(&Setting::parse(["gc*=off", "#2", "", ""]).unwrap()).unwrap();
    assert_eq!((logs.describe().lines().count(), logs.is_on(Topic::GcAge, Level::Info)), (2, false));
}

#[test]
fn a_stuck_stream_costs_lines_and_not_time() {
    /// A write lasts until the test takes its line.
    static PIPE: OnceLock<mpsc::SyncSender<String>> = OnceLock::new();
    let (sender, written) = mpsc::sync_channel(0);
    PIPE.set(sender).unwrap();
    let out = |line: &[u8]| PIPE.get().unwrap().send(String::from_utf8_lossy(line).into()).unwrap();
    let logs = Logs::new(Streams { out, ..NOWHERE });
    logs.select_on_stdout(Selection::only(Topic::Gc, Level::Info), Some(&[]));
    logs.write_asynchronously(6, WhenFull::Drop).unwrap();
    (0..10).for_each(|number| say(&logs, number));
    assert_eq!(written.iter().take(3).collect::<String>(), "0\n1\n2\n");
    std::thread::scope(|scope| {
        scope.spawn(|| logs.flush());
        assert_eq!(written.recv().unwrap(), "     7 messages dropped due to async logging\n");
    });
}

#[test]
fn stalling_loses_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let logs = open("gc", &folder.path().join("log"), "none", "").unwrap();
    logs.write_asynchronously(16, WhenFull::Stall).unwrap();
    (0..500).for_each(|number| say(&logs, number));
    while !logs.buffer.get().unwrap().drain() {}
    assert_eq!(files(folder.path()), [(0..500).fold("log=".to_owned(), |text, number| format!("{text}{number};"))]);
}

#[test]
fn the_ring_of_jdk_8_marks_its_current_file() {
    let folder = tempfile::tempdir().unwrap();
    let mut ring = RingFile::open(folder.path().join("gc").to_str().unwrap(), 2, 8, "head\n".into()).unwrap();
    ["first record\n", "second record\n", "3\n"].into_iter().for_each(|record| ring.write(record));
    let files = files(folder.path());
    let [current, full] = &files[..] else { panic!("{files:?}") };
    assert!(current.starts_with("gc.0.current=") && current.ends_with("/gc.0;head;3;"), "{current}");
    assert!(full.starts_with("gc.1=") && full.contains(";head;second record;") && full.ends_with("/gc.1;"), "{full}");
}
