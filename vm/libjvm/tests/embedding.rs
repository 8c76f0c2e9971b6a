use std::path::{Path, PathBuf};
use std::process::Command;

use rjava_jdk::Jdk;

/// Cargo leaves the library beside the test's own binary.
fn library_folder() -> PathBuf {
    std::env::current_exe().unwrap().parent().unwrap().to_owned()
}

fn output_of(command: &mut Command) -> String {
    let outcome = command.output().unwrap();
    let text = String::from_utf8_lossy(&[outcome.stdout, outcome.stderr].concat()).into_owned();
    assert!(outcome.status.success(), "{command:?}: {text}");
    text
}

/// Builds a C program in that folder.
fn host(source: &str, folder: &Path) -> impl Fn(&[&str]) -> String + use<> {
    let jdk = Jdk::find(None).unwrap();
    let headers = ["include", "include/linux"].map(|name| format!("-I{}", jdk.root().join(name).display()));
    let program = folder.join("host");
    let mut gcc = Command::new("gcc");
    output_of(gcc.args(headers).args([source, "-ljvm", "-L"]).arg(library_folder()).arg("-o").arg(&program));
    move |arguments| output_of(Command::new(&program).args(arguments).env("LD_LIBRARY_PATH", library_folder()))
}

#[test]
fn a_c_program_embeds_the_vm() {
    let folder = tempfile::tempdir().unwrap();
    let expected = "hello\nrjava\nattached: faults blocked 0\ndetached: faults blocked 1, mode kept 1\n";
    assert_eq!(host("tests/embed.c", folder.path())(&[]), expected);
}

#[test]
fn hooks_take_over_printing_and_ending() {
    let folder = tempfile::tempdir().unwrap();
    let run = host("tests/hooks.c", folder.path());
    assert_eq!(run(&["destroy"]), "");
    assert_eq!(run(&["exit"]), "exit hook 5\n");
    assert_eq!(run(&["fatal"]), "[out]FATAL ERROR in native method: 100%s\nabort hook\n");
    assert_eq!(run(&["fault", "-XX:+SuppressFatalErrorMessage"]), "abort hook\n");
    assert!(run(&["destroy", "-Xwrong"]).starts_with("[err]Unrecognized option: -Xwrong\n"));
    // The library prints the second reason itself.
    for (option, start) in [("-Xmx1k", "[out]Error occurred "), ("--add-modules=missing", "Error occurred ")] {
        let output = run(&["destroy", option]);
        assert!(output.starts_with(start) && output.ends_with("abort hook\n"), "{output}");
    }
    let log = run(&["collect", "-verbose:gc"]);
    assert!(log.contains("System.gc()") && log.lines().all(|line| line.starts_with("[out]")), "{log}");
}

#[test]
fn the_jdks_launcher_runs_on_it_with_its_own_library() {
    let mut java = Command::new(Jdk::find(None).unwrap().root().join("bin/java"));
    java.env("JAVA_HOME", "/nowhere").arg(format!("-XXaltjvm={}", library_folder().display()));
    let output = output_of(java.args(["-showversion", "../../examples/ThreadStates.java", "0"]));
    assert!(output.contains("rjava (OpenJDK library) 64-Bit Server VM") && output.contains("TERMINATED"), "{output}");
}

#[test]
fn the_cache_tells_builds_of_the_library_apart() {
    let folder = tempfile::tempdir().unwrap();
    let library = folder.path().join("libjvm.so");
    output_of(Command::new("cp").arg(library_folder().join("libjvm.so")).arg(&library));
    let is_restored = || {
        let mut java = Command::new(Jdk::find(None).unwrap().root().join("bin/java"));
        java.env("XDG_CACHE_HOME", folder.path()).arg(format!("-XXaltjvm={}", folder.path().display()));
        output_of(java.args(["-XX:+PrintCache", "-version"])).contains("boot layer restored")
    };
    assert_eq!([is_restored(), is_restored()], [false, true]);
    output_of(Command::new("touch").args(["-d", "2001-01-01"]).arg(&library));
    assert_eq!([is_restored(), is_restored()], [false, true]);
}
