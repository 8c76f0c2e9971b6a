//! A library with signal handlers of its own, which also needs one of the JDK's libraries by name.

use crate::compile;
use crate::support::{JDK, Outcome, command, jdk, repository, rjava, run, succeed};
use std::process::Command;

fn run_beside_library(mut vm: Command, is_chained: bool, option: &str) -> Outcome {
    let folder = tempfile::tempdir().unwrap();
    let library = folder.path().join("libneighbour.so");
    let mut gcc = command("gcc".as_ref());
    gcc.args(["include", "include/linux"].map(|it| format!("-I{}", JDK.join(it).display())));
    gcc.args(["-shared", "-fPIC", "-o"]).arg(&library).arg(repository("tests/diagnostics/fixtures/neighbour.c"));
    succeed(gcc.arg("-L").arg(JDK.join("lib")).arg("-ljawt"));
    if is_chained {
        vm.env("LD_PRELOAD", JDK.join("lib/libjsig.so"));
    }
    vm.current_dir(&folder).args([
        "-Xbatch",
        "--enable-native-access=ALL-UNNAMED",
        option,
        "-XX:-CreateCoredumpOnCrash",
    ]);
    run(vm.arg("-cp").arg(compile(&["Neighbour"], "")).arg("Neighbour").arg(library).arg((!is_chained).to_string()))
}

#[test]
fn each_handler_gets_its_own_signals() {
    // A handler that asks the VM first is told that SIGPIPE is dealt with.
    for (is_chained, signals) in [(true, 2), (false, 1)] {
        for vm in [jdk("java"), rjava()] {
            let outcome = run_beside_library(vm, is_chained, "-XX:+UseSignalChaining");
            assert_eq!(outcome.stdout, format!("NullPointerException\nsignals {signals}\n"), "{outcome}");
            assert_eq!((outcome.status, &*outcome.stderr), (0, ""));
        }
    }
}

#[test]
fn without_chaining_the_librarys_fault_is_a_crash() {
    let outcome = run_beside_library(rjava(), true, "-XX:-UseSignalChaining");
    assert!(outcome.status == 1 && outcome.stderr.contains("Java_Neighbour_provokeSignals"), "{outcome}");
}
