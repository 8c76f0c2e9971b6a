//! `-Xlog` and its aliases. Where HotSpot defines the behaviour, it is run to say what that is.

use crate::logged::{DONE, launch, names, output, prepare, read, shape, shapes};
use crate::support::{jdk, rjava};
use crate::{Vm, assert_has};

#[test]
fn options_and_aliases_select_what_they_do_on_hotspot() {
    for options in [
        "-verbose:gc",
        "-XX:+PrintGC",
        "-XX:+PrintGCDetails",
        "-Xloggc:gc.log -XX:+PrintGCDetails",
        "-Xlog:gc -Xlog:disable",
        "-Xlog:disable -Xloggc:gc.log",
        "-Xlog:gc::time -Xlog:gc+start::pid",
        "-Xlog:gc::none -verbose:class",
        "-Xlog:gc*,gc+start=off:stderr:level",
        "-Xlog:gc:file=\"a:b\":tags -Xlog:gc+start:\"a:b\":tags:filecount=2",
        "-Xlog:async -Xlog:gc*:gc.log::filecount=0",
    ] {
        let [ours, theirs] = [rjava(), jdk("java")].map(|vm| {
            let (outcome, folder) = launch(vm, options, "first gc");
            let marks = ["Pause Full", "Logged$", "[warning]"];
            let files: Vec<_> =
                names(&folder).into_iter().map(|it| (shapes(&read(&folder, &it), &marks), it)).collect();
            (outcome.status, shapes(&outcome.stdout, &marks), shapes(&outcome.stderr, &marks), files)
        });
        assert_eq!(ours, theirs, "{options}");
    }
}

#[test]
fn bad_options_are_refused_as_on_hotspot() {
    for option in [
        "nosuchtag",
        "gc=loud",
        "gc,",
        "gc+gc",
        "gc::colour",
        "gc::none,time",
        "gc:pipe=x",
        "gc:#7",
        "gc:file=\"a:b",
        "gc:missing/gc.log",
        "gc:.",
        "gc:gc.log::filecount=1001",
        "gc:gc.log::filesize=big",
        "gc:gc.log::colour=red",
    ] {
        let [ours, theirs] = [rjava(), jdk("java")].map(|vm| {
            let (outcome, _) = launch(vm, &format!("-Xlog:{option}"), "");
            let problem = shape(outcome.stdout.lines().next().unwrap());
            // How it goes on from there differs between releases.
            let start = [" Did you mean", " for log "].iter().filter_map(|rest| problem.find(rest)).min();
            (outcome.status, problem[..start.unwrap_or(problem.len())].to_owned(), outcome.stderr)
        });
        assert!(ours == theirs && ours.0 == 1, "{ours:#?}\n{theirs:#?}");
    }
    assert_has(&output(rjava(), "-Xlog:help", "never-run"), &["Usage", " gc+heap=info: ", " utctime (utc), "]);
}

#[test]
fn other_topics() {
    let options =
        "-XX:ActiveProcessorCount=3 -Xlog:class*,os*,safepoint,jni+resolve=debug,gc+init,exit*,exceptions::none";
    assert_has(
        &output(rjava(), options, "first second guest gc thread throw halt"),
        &[
            "\nProcessors: 3 of ",
            "Heap Max Capacity: 32M\n",
            "Oop shift amount: 3\n",
            "\njava.lang.Object source: jrt:/java.base\n",
            " Initializing 'Logged$First'(no method) (0x",
            " Initializing 'Logged$Second' (0x",
            "\nunloading class Logged$Guest 0x",
            " native method java.lang.Runtime.gc",
            "\nSafepoint \"GenCollectFull\", Time since last: ",
            "\nException <a 'java/lang/IllegalStateException': two\nlines>\n thrown in method <'fail' '()V' in 'Logged'>\n",
            "\nThread finished (tid: ",
            "\nHeap\n def new generation ",
        ],
    );
}

#[test]
fn verbose_module_names_the_modules_that_hotspot_does() {
    let modules = |vm, options| {
        let printed = output(vm, options, "");
        let mut lines: Vec<_> = printed.lines().filter_map(|line| line.split_once("[module,load] ")).collect();
        lines.sort_by_key(|&(_, module)| module);
        lines.iter().map(|(_, module)| format!("{module}\n")).collect::<String>()
    };
    // HotSpot says nothing of the modules in its archive.
    let theirs = modules(jdk("java"), "-Xshare:off -verbose:module");
    assert_has(&theirs, &["java.base location: jrt:/java.base\n"]);
    for options in ["-Xshare:off -verbose:module", "-verbose:module"] {
        assert_eq!(modules(rjava(), options), theirs, "{options}");
    }
}

#[test]
fn rotation_loses_no_line() {
    for mode in ["", "-Xlog:async"] {
        let (_, folder) =
            launch(rjava(), &format!("{mode} -Xlog:gc:gc.log:none:filecount=20,filesize=1k"), "many halt");
        let mut files = names(&folder);
        files.rotate_left(1);
        assert!(files.len() > 5 && files[0] == "gc.log.00", "{files:?}");
        let log: String = files.iter().map(|name| read(&folder, name)).collect();
        let numbers = log.lines().skip(1).map(|line| line[3..line.find(')').unwrap()].parse::<usize>().unwrap());
        assert!(numbers.eq(0..150), "{log}");
    }
}

#[test]
fn a_full_disk_or_a_closed_stream_stops_nothing() {
    let (outcome, _) = launch(rjava(), "-Xlog:gc*:/dev/full::filecount=0", "gc gc wait");
    let complaint = "Could not write log: /dev/full (No space left on device)\n";
    assert_eq!((outcome.status, &*outcome.stdout, &*outcome.stderr), (0, "ready\n", complaint));

    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    assert!(prepare(rjava(), "-Xlog:all=trace", "churn gc thread").stdout(writer).status().unwrap().success());
}

#[test]
fn jcmd_changes_the_logs() {
    let vm = Vm::start(prepare(rjava(), "", "wait"), "ready\n");
    assert_eq!(vm.jcmd("VM.log what=gc,safepoint output=gc.log decorators=tags output_options=filecount=2"), DONE);
    assert_has(
        &vm.jcmd("VM.log list"),
        &[" #0: stdout all=warning ", " #2: file=gc.log all=off,gc=info,safepoint=info tags "],
    );
    assert_eq!(vm.jcmd("VM.log what=nosuchtag"), "Invalid tag 'nosuchtag' in log selection.\n");
    for line in [
        "GC.run",
        "VM.log rotate",
        "VM.log output=#2 what=gc=off decorators=none",
        "GC.run",
        "VM.log disable",
        "GC.run",
    ] {
        assert_eq!(vm.jcmd(line), DONE);
    }
    assert_has(&read(&vm.folder, "gc.log.0"), &["[gc] GC(0) Pause Full (Diagnostic Command) ", "[safepoint] "]);
    let later = read(&vm.folder, "gc.log");
    assert!(later.matches("GenCollectFull").count() == 1 && !later.contains("Pause"), "{later}");
    assert!(!vm.jcmd("VM.log list").contains("#2"));
}
