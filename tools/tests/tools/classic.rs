//! With the JDK's flags, the tools print what the JDK's print.

use std::fs;

use regex_lite::Regex;

use crate::lab::*;

#[test]
fn rjps_rjstack_and_rjcmd_match_the_jdk() {
    on_each_hotspot(|runtime| {
        let vm = runtime.start(&["-Dcolour=sea green"], &["deadlock", "two words"]);
        let jdk = |name, arguments: &[&str]| run(runtime.jdk_tool(name).args(arguments)).success();
        assert_eq!(listed(&["-lmvV"], &vm.pid), line_of(&jdk("jps", &["-lmvV"]), &vm.pid));
        assert_eq!(line_of(&tool("rjcmd", &[]).success(), &vm.pid).unwrap(), "Scene deadlock two words");
        let clocks = Regex::new(r"\d+-\d+-\d+ \d\d:\d\d:\d\d|(cpu|elapsed)=[\d.,]+").unwrap();
        // HotSpot's listener races with the dump that it has asked for, so it shows as running or as waiting.
        let listener = Regex::new(r#"("Attach Listener".* nid=\w+) .*"#).unwrap();
        let steady = |dump: String| listener.replace(&clocks.replace_all(&dump, ""), "$1").into_owned();
        assert_eq!(steady(rjstack(&["-l", &vm.pid]).success()), steady(jdk("jstack", &["-l", &vm.pid])));
        for command in [&[&*vm.pid, "help", "Thread.print"][..], &[&vm.pid, "GC.run"]] {
            assert_eq!(tool("rjcmd", command).success(), jdk("jcmd", command));
        }
    });
}

#[test]
fn rjcmd_takes_flags_files_and_mistakes() {
    on_each_vm(|runtime| {
        let vm = runtime.start(&["-Dcolour=green"], &["gate"]);
        let rjcmd = |words: &[&str]| tool("rjcmd", &[&[&*vm.pid], words].concat());
        assert_has(&rjcmd(&["Thread.print", "-l"]).success(), &["Locked ownable synchronizers"]);
        assert_has(&rjcmd(&[]).success(), &["\nThread.print\n"]);
        assert_has(&rjcmd(&["PerfCounter.print"]).success(), &["\nsun.rt.javaCommand=\"Scene gate\"\n"]);
        let script = vm.folder.path().join("script");
        fs::write(&script, "VM.system_properties\r\nGC.run\r\nstop\r\nNo.such\r\n").unwrap();
        assert_has(&rjcmd(&["-f", script.to_str().unwrap()]).success(), &["\ncolour=green\n", "executed successfully"]);
        rjcmd(&["No.such"]).refusal("Unknown diagnostic command");
        rjcmd(&[&"x".repeat(2000)]).refusal("longer than the 1024 bytes");
    });
}

#[test]
fn rjstat_matches_the_jdk() {
    on_each_hotspot(|runtime| {
        let vm = runtime.start(&[], &[]);
        tool("rjcmd", &[&vm.pid, "GC.run"]).success();
        // Releases before 17 have narrower columns.
        let is_wide = run(runtime.jdk_tool("jstat").args(["-gc", &vm.pid])).success().starts_with("    S0C");
        let layout = |text: String| if is_wide { text } else { text.split_whitespace().collect::<Vec<_>>().join(" ") };
        let reports = tool("rjstat", &["-options"]).success();
        assert_eq!(reports, run(runtime.jdk_tool("jstat").arg("-options")).success());
        for report in reports.lines() {
            let theirs = run(runtime.jdk_tool("jstat").args([report, &vm.pid])).success();
            assert_eq!(layout(tool("rjstat", &[report, &vm.pid]).success()), layout(theirs), "{report}");
        }
    });
}

#[test]
fn rjstat_repeats_until_its_count_or_the_end_of_the_vm() {
    on_each_vm(|runtime| {
        let mut vm = runtime.start(&[], &[]);
        let text = tool("rjstat", &["-gcutil", "-t", "-h2", &vm.pid, "100ms", "3"]).success();
        let firsts: Vec<_> = text.lines().map(|line| line.split_whitespace().next().unwrap()).collect();
        assert_eq!((firsts.len(), firsts[0], firsts[3]), (5, "Timestamp", "Timestamp"), "{text}");
        assert!(firsts[1].parse::<f64>().unwrap() <= firsts[4].parse().unwrap());
        tool("rjstat", &[&vm.pid]).refusal("no report is chosen");
        tool("rjstat", &["-gc", &vm.pid, "soon"]).refusal("250ms");

        let output = vm.folder.path().join("output");
        let mut command = std::process::Command::new(binaries().join("rjstat"));
        let mut endless =
            command.args(["-gc", &vm.pid, "20"]).stdout(fs::File::create(&output).unwrap()).spawn().unwrap();
        eventually("it has printed", || fs::metadata(&output).unwrap().len() > 0);
        vm.child.kill().unwrap();
        eventually("it has ended", || endless.try_wait().unwrap().is_some());
        assert!(endless.wait().unwrap().success());
    });
}

#[test]
fn rjmap_counts_and_dumps() {
    on_each_vm(|runtime| {
        let vm = runtime.start(&[], &[]);
        for flag in ["-histo", "-histo:live"] {
            let histogram = tool("rjmap", &[flag, &vm.pid]).success();
            let prize = histogram.lines().find(|line| line.ends_with("Scene$Prize")).unwrap();
            assert_eq!(prize.split_whitespace().nth(1), Some("1"));
        }
        let path = vm.folder.path().join("a heap.hprof");
        let flag = format!("-dump:live,format=b,file={}", path.display());
        let report = tool("rjmap", &[&flag, &vm.pid]).success();
        assert!(
            report.starts_with(&format!("Dumping heap to {} ...\nHeap dump file created", path.display())),
            "{report}"
        );
        assert!(fs::read(&path).unwrap().starts_with(b"JAVA PROFILE 1.0."));
        tool("rjmap", &[&flag, &vm.pid]).refusal("exists");
        tool("rjmap", &["-dump:live", &vm.pid]).refusal("needs a file");
        tool("rjmap", &["-histo:alive", &vm.pid]).refusal("invalid option \"alive\"");
    });
}

#[test]
fn every_tool_has_help_completions_and_a_man_page() {
    for name in TOOLS {
        assert_has(&tool(name, &["--help"]).success(), &["Usage:", "Examples:"]);
        assert_has(&tool(name, &["--man"]).success(), &[&format!(".TH {name} 1")]);
        for shell in ["bash", "zsh", "fish"] {
            assert_has(&tool(name, &["--completions", shell]).success(), &[name, "completions"]);
        }
        tool(name, &["--no-such-flag"]).refusal("--no-such-flag");
    }
}
