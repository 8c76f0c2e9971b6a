//! The tests of the tools that need rights which not every user has. Without them they are reported as ignored.

#[allow(dead_code, reason = "the other tests use the rest")]
#[path = "tools/lab.rs"]
mod lab;

use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};

use libtest_mimic::{Arguments, Trial};
use nix::unistd::geteuid;
use procfs::process::Process;

use lab::*;

const NOBODY: u32 = 65534;

fn main() -> ExitCode {
    let has_namespaces = unshare().arg("true").output().is_ok_and(|output| output.status.success());
    let mut trials = Vec::new();
    for runtime in RUNTIMES.iter() {
        let mut add = |name: &str, test: fn(&Runtime), can_run: bool| {
            let trial = Trial::test(format!("{name} on {}", runtime.java.display()), move || {
                test(runtime);
                Ok(())
            });
            trials.push(trial.with_ignored_flag(!can_run));
        };
        add("thread_ids_of_a_container_are_translated", thread_ids_of_a_container_are_translated, has_namespaces);
        if runtime.home.is_some() {
            let nobody_can_start_it = || Command::new(&runtime.java).arg("-fullversion").uid(NOBODY).output().is_ok();
            let can_run = geteuid().is_root() && nobody_can_start_it();
            add("only_root_attaches_to_the_vm_of_another_user", only_root_attaches_to_the_vm_of_another_user, can_run);
        }
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

fn only_root_attaches_to_the_vm_of_another_user(runtime: &Runtime) {
    let mut vm = Target::start(Command::new(&runtime.java).args(["-XX:-UsePerfData", "Scene"]).uid(NOBODY).gid(NOBODY));
    let copy = vm.folder.path().join("rjstack");
    // By another process, since a fork of ours could keep the copy open for writing.
    run(Command::new("cp").arg(binaries().join("rjstack")).arg(&copy)).success();
    run(Command::new(&copy).arg(&vm.pid).uid(NOBODY - 1).gid(NOBODY - 1)).refusal("it belongs to user");
    assert!(names(&rjstack(&[&vm.pid]).success()).contains(&"main"));
    vm.assert_undisturbed();
}

fn unshare() -> Command {
    let mut command = Command::new("unshare");
    command.args((!geteuid().is_root()).then_some("--map-root-user"));
    command.args(["--mount", "--pid", "--fork", "--kill-child", "--mount-proc"]);
    command
}

fn thread_ids_of_a_container_are_translated(runtime: &Runtime) {
    // The working directory outlives the hiding of /tmp, in which it lies. So does a descriptor of the VM.
    let program = if runtime.home.is_some() { "$0" } else { "/proc/self/fd/3" };
    let script = &format!(
        r#"exec 3<"$0" && mount -t tmpfs tmpfs /tmp && cp *.class /tmp && cd /tmp && exec "{program}" Scene gate"#
    );
    let mut outer = Target::start(unshare().args(["sh", "-c", script]).arg(&runtime.java));
    let first_thread = Process::new(outer.pid.parse().unwrap()).unwrap().task_main_thread().unwrap();
    let inner = Process::new(first_thread.children().unwrap()[0].cast_signed()).unwrap();
    let pid = &inner.pid.to_string();
    assert_has(&listed(&["--long"], pid).unwrap(), &["Scene"]);
    let dump = json(&["--json", pid]);
    let keeper = thread_named(&dump, "keeper");
    let [tid, nid] = ["host_tid", "nid"].map(|key| keeper[key].as_i64().unwrap() as i32);
    assert_eq!(inner.task_from_tid(tid).unwrap().status().unwrap().nspid, Some(vec![tid, nid]));
    assert_eq!(names(&rjstack(&["--tid", &tid.to_string()]).success()), ["keeper"]);
    outer.assert_undisturbed();
}
