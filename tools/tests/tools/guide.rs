//! Runs the commands of `docs/troubleshooting.md`. A comment before each block says what it must print.

use std::env;
use std::process::Command;

use crate::lab::*;

const GUIDE: &str = include_str!("../../../docs/troubleshooting.md");

#[test]
fn the_commands_of_the_guide_work() {
    let path =
        env::join_paths([binaries().to_owned()].into_iter().chain(env::split_paths(&env::var_os("PATH").unwrap())));
    let path = path.unwrap();
    on_each_vm(|runtime| {
        let vm = runtime.start(&[], &["spin", "deadlock", "convoy=3", "gate"]);
        let tid = vm.tid("spinner");
        let examples: Vec<_> = GUIDE.split("<!-- prints: ").skip(1).collect();
        assert_eq!(examples.len(), GUIDE.matches("```sh").count());
        for example in examples {
            let (expected, rest) = example.split_once(" -->\n```sh\n").unwrap();
            let script = rest.split_once("```").unwrap().0;
            // `watch` never ends by itself, unless it is told to when the output changes.
            let script = script.replace("watch -n .5 \"", "watch -g -n .5 \"date +%N; ");
            let mut shell = Command::new("sh");
            shell.args(["-ec", &script]).current_dir(&vm.folder).envs([("PID", &vm.pid), ("TID", &tid)]);
            shell.env("PATH", &path).envs([("TERM", "vt100"), ("COLUMNS", "200"), ("LINES", "50")]);
            assert_has(&run(&mut shell).success(), &[expected]);
        }
    });
}
