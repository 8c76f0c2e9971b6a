//! What `-XX` flags do, and what the user is told of those that do nothing.

use std::fs;
use std::process::Command;

use crate::support::{jdk, repository, rjava, succeed};
use crate::{assert_like_java, launch};

#[test]
fn a_mistyped_option_gets_a_suggestion() {
    for (option, advice) in [
        ("-XX:+UseG1GX", "Did you mean '(+/-)UseG1GC'?"),
        ("-XX:MaxHeapSiz=1g", "Did you mean 'MaxHeapSize=<value>'?"),
        ("-XX:+heapdumponoutofmemory", "Did you mean '(+/-)HeapDumpOnOutOfMemoryError'?"),
        ("-XX:+UseConcMarkSweepGC", "It is a flag of JDK 8, 11."),
        ("--add-open=a/b=c", "Did you mean '--add-opens="),
    ] {
        let outcome = launch(rjava(), &format!("{option} -version"));
        assert!(outcome.status == 1 && outcome.stderr.contains(advice), "{option}: {outcome}");
    }
    assert!(!launch(rjava(), "-XX:+Qwertyuiop -version").stderr.contains("Did you mean"));
}

#[test]
fn options_without_effect_are_listed() {
    let line = "JAVA_TOOL_OPTIONS=-XX:-UseCompressedOops -server -Xmx64m -XX:+UseG1GC -XX:MaxInlineLevel=9 -Da=b \
        --check-options -XX:CompileCommand=print,A::b -XX:CompileCommand=exclude,A::b -Xcheck:jni -Xlog:gc -Xlog:cds -cp classes Show -Xint";
    let outcome = launch(rjava(), line);
    let listed: Vec<_> = outcome.stdout.lines().map(|line| line.split_once('\t').unwrap().0).collect();
    let expected = [
        "-server",
        "-XX:-UseCompressedOops",
        "-XX:+UseG1GC",
        "-Xcheck:jni",
        "-XX:CompileCommand=print,A::b",
        "-Xlog:cds",
    ];
    assert!(outcome.status == 0 && listed == expected, "{outcome}");
    assert!(outcome.stdout.contains("Oops\tit is always true in rjava\n"), "{outcome}");
    assert_eq!(launch(rjava(), "--check-options -XX:+NoSuchFlag Show").status, 1);
}

#[test]
fn a_file_that_will_not_be_written_gets_a_warning() {
    for option in
        ["-XX:StartFlightRecording", "-XX:StartFlightRecording:filename=a.jfr", "-XX:ArchiveClassesAtExit=a.jsa"]
    {
        let outcome = launch(rjava(), &format!("{option} -cp classes Show"));
        assert!(outcome.status == 0 && outcome.stderr.contains(&format!("Ignoring option {option}; ")), "{outcome}");
    }
}

#[test]
fn flags_are_echoed_as_by_java() {
    assert_like_java(0, "-XX:+PrintVMOptions -XX:-UsePerfData -XX:NewRatio=3 -cp classes Show");
    assert_like_java(
        0,
        "-XX:CompileCommand=exclude,a.B::c -XX:CompileCommand=quiet -XX:CompileCommand=inline,*.d -cp classes Show",
    );
    let line = launch(rjava(), "-XX:+PrintCommandLineFlags -XX:NewRatio=3 -Xmx64m -version").stdout;
    assert!(line.contains("-XX:MaxHeapSize=67108864 ") && line.contains(" -XX:NewRatio=3 "), "{line}");
    let initial = launch(rjava(), "-XX:+PrintFlagsInitial -XX:-UsePerfData -cp classes Show").stdout;
    assert!(initial.lines().any(|line| line.contains(" UsePerfData ") && line.contains("= true ")), "{initial}");
    assert!(initial.ends_with("{default}\n"), "{initial}");
}

#[test]
fn compile_commands_keep_methods_from_the_compilers() {
    let folder = tempfile::tempdir().unwrap();
    succeed(jdk("javac").arg("-d").arg(folder.path()).arg(repository("tests/launcher/fixtures/Hot.java")));
    fs::write(folder.path().join("commands"), "\u{feff}quiet\r\n# a comment\r\nexclude Hot::step (I)I\r\n").unwrap();
    let run = |options: &str| {
        let line = format!("-Xbatch -XX:+PrintCompilation {options} Hot");
        succeed(rjava().current_dir(&folder).args(line.split_whitespace())).stdout
    };
    let is_compiled = |output: &str, method: &str| output.contains(&format!(" Hot::{method} "));
    let usual = run("");
    assert!(is_compiled(&usual, "step") && usual.contains(" Hot::main @ "), "{usual}");
    for options in ["-XX:CompileCommand=exclude,Hot::step", "-XX:CompileCommandFile=commands"] {
        let output = run(options);
        assert!(!is_compiled(&output, "step") && is_compiled(&output, "main"), "{options}: {output}");
    }
    assert!(!run("-XX:-UseOnStackReplacement").contains(" @ "));

    let calls_step = |options| {
        let graphs = run(&format!("-XX:CompileOnly=Hot -XX:+PrintIR {options}"));
        graphs.lines().any(|line| line.contains("Call") && line.contains("step"))
    };
    assert!(!calls_step(""));
    for options in ["-XX:CompileCommand=dontinline,Hot.step", "-XX:CompileCommand=blackhole,Hot.step", "-XX:-Inline"] {
        assert!(calls_step(options), "{options}");
    }
}

#[test]
fn the_limit_of_open_files_is_raised() {
    let limits = |option: &str| {
        let script = format!("ulimit -Sn 100 && ulimit -Hn 900 && exec \"$0\" {option} \"$1\"");
        let mut shell = Command::new("sh");
        shell
            .args(["-c", &script])
            .arg(rjava().get_program())
            .arg(repository("tests/launcher/fixtures/OpenFiles.java"));
        succeed(&mut shell).stdout
    };
    assert_eq!(limits(""), "900\n");
    assert_eq!(limits("-XX:-MaxFDLimit"), "100\n");
}

#[test]
fn options_stored_in_an_image_come_first() {
    let folder = tempfile::tempdir().unwrap();
    let image = folder.path().join("image");
    let stored = "--add-options=-Xmx100m -XX:-UsePerfData";
    succeed(jdk("jlink").args(["--add-modules", "java.base", stored, "--output"]).arg(&image));
    let listing =
        succeed(rjava().env("JAVA_HOME", &image).args(["-Xmx64m", "-XX:+PrintFlagsFinal", "-version"])).stdout;
    let line = |name| listing.lines().find(|line| line.contains(name)).unwrap();
    assert!(line(" UsePerfData ").contains("= false") && line(" UsePerfData ").ends_with("{jimage}"));
    assert!(line(" MaxHeapSize ").contains("= 67108864 "));
}

#[test]
fn making_an_archive_fills_the_cache() {
    let folder = tempfile::tempdir().unwrap();
    succeed(rjava().env("XDG_CACHE_HOME", folder.path()).args(["-Xshare:dump", "-XX:SharedArchiveFile=app.jsa"]));
    assert!(fs::read_dir(folder.path().join("rjava")).unwrap().count() > 0);
}
