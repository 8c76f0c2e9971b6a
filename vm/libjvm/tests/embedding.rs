use std::path::PathBuf;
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

#[test]
fn a_c_program_embeds_the_vm() {
    let (jdk, folder) = (Jdk::find(None).unwrap(), tempfile::tempdir().unwrap());
    let headers = ["include", "include/linux"].map(|name| format!("-I{}", jdk.root().join(name).display()));
    let program = folder.path().join("embed");
    let mut gcc = Command::new("gcc");
    output_of(gcc.args(headers).args(["tests/embed.c", "-ljvm", "-L"]).arg(library_folder()).arg("-o").arg(&program));
    let expected = "hello\nrjava\nattached: faults blocked 0\ndetached: faults blocked 1, mode kept 1\n";
    assert_eq!(output_of(Command::new(program).env("LD_LIBRARY_PATH", library_folder())), expected);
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
