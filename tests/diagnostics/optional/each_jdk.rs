//! What depends on the class library, on each installed JDK and with that JDK's tools.

use crate::support::{command, rjava, succeed};
use crate::{CLASSES, Vm, assert_has, block, eventually, on_releases};
use libtest_mimic::Trial;
use std::path::Path;

pub fn trials() -> Vec<Trial> {
    on_releases("each_jdk::dumps_commands_and_signals", &[8, 11, 17, 21, 25], dumps_commands_and_signals)
}

fn dumps_commands_and_signals(release: u32, home: &Path) {
    let mut java = rjava();
    java.env("JAVA_HOME", home).args(["-Dcolour=green", "-cp"]).arg(&*CLASSES).args(["Target", "deadlock"]);
    let mut vm = Vm::start(java, "ready\n");
    eventually("a deadlock", || vm.jcmd("Thread.print").contains("\nFound 1 deadlock.\n"));

    let dump = vm.seen_by(command(&home.join("bin/jstack")), "-J-Xint -l");
    let module = if release == 8 { "" } else { "java.base@" };
    let parked = [" nid=0x", "State: WAITING (parking)\n", "- parking to wait for  <", "(a Target$Gate)"];
    assert_has(block(&dump, "parked"), &parked);
    assert_has(block(&dump, "blocked"), &["- waiting to lock <", &format!("Thread.run({module}")]);
    assert_eq!(dump.contains("java.base"), release != 8);

    assert_has(&vm.jcmd("VM.system_properties"), &["\ncolour=green\n"]);
    assert_has(&vm.jcmd("VM.classloaders show-classes"), &["AppClassLoader", " Target\n"]);
    assert_has(&vm.jcmd("GC.class_histogram"), &[" Target$Gate\n"]);
    assert_has(&vm.jcmd("GC.heap_dump heap"), &["Heap dump file created"]);
    assert_eq!(vm.jcmd("help").contains("Thread.dump_to_file"), release >= 21);
    assert_has(&vm.jcmd("PerfCounter.print"), &["sun.rt.javaCommand=\"Target deadlock\""]);

    let mut jps = rjava();
    jps.env("JAVA_HOME", home).arg("-cp").arg(home.join("lib/tools.jar"));
    let main = if release == 8 { "sun.tools.jps.Jps" } else { "--module=jdk.jcmd/sun.tools.jps.Jps" };
    assert_has(&succeed(jps.args([main, "-m"])).stdout, &[&format!("{} Target deadlock\n", vm.pid)]);

    vm.signal("QUIT");
    vm.await_output("Found 1 deadlock.");
    vm.signal("TERM");
    assert_eq!(vm.await_exit().code(), Some(143));
}
