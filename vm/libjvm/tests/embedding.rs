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
    assert_eq!(output_of(Command::new(program).env("LD_LIBRARY_PATH", library_folder())), "hello\nrjava\n");
}

#[test]
fn the_jdks_launcher_runs_on_it_with_its_own_library() {
    let mut java = Command::new(Jdk::find(None).unwrap().root().join("bin/java"));
    java.env("JAVA_HOME", "/nowhere").arg(format!("-XXaltjvm={}", library_folder().display()));
    let output = output_of(java.args(["-showversion", "../../examples/ThreadStates.java", "0"]));
    assert!(output.contains("rjava 64-Bit Server VM") && output.contains("TERMINATED"), "{output}");
}
