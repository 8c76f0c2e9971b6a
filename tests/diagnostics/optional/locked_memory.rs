//! `mlockall`, which needs the right to lock any amount.

use crate::support::{command, rjava};
use crate::{Vm, assert_has, compile, compile_library, trial};
use libtest_mimic::Trial;
use procfs::process::Process;

const CAP_IPC_LOCK: u32 = 14;
const MOST_BYTES: u64 = 400 << 20;

pub fn trials() -> [Trial; 1] {
    let may_lock = Process::myself().unwrap().status().unwrap().capeff >> CAP_IPC_LOCK & 1 != 0;
    [trial(
        "locked_memory::costs_little_more_than_the_heap".into(),
        may_lock.then_some(costs_little_more_than_the_heap),
    )]
}

fn costs_little_more_than_the_heap() {
    let folder = tempfile::tempdir().unwrap();
    let library = compile_library("Locking", folder.path());
    let mut limited = command("prlimit".as_ref());
    limited.args(["--data=600000000", env!("CARGO_BIN_EXE_rjava")]);
    for mut java in [limited, rjava()] {
        java.args(["-Xms16m", "-Xmx96m", "-cp"]).arg(compile(&["Locking"], "")).arg("Locking").arg(&library);
        let mut vm = Vm::start(java, "ready\n");
        // All of this becomes resident, so a VM that has too much must not get as far as locking it.
        assert!(vm.accessible_bytes() < MOST_BYTES, "{} bytes are accessible", vm.accessible_bytes());
        vm.send_line();
        vm.await_output("dirty arrays\n");
        assert_has(&vm.output(), &["locked with status 0\n", "met 0 dirty"]);
        assert!(vm.process().status().unwrap().vmrss.unwrap() << 10 < MOST_BYTES + (96 << 20));
        assert!(vm.finish().success());
    }
}
