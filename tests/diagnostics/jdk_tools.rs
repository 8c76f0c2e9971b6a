//! The tools that people already have.

use crate::support::{command, jdk, run, succeed};
use crate::{Vm, assert_has, block, eventually, tool};
use std::collections::HashMap;

#[test]
fn jps() {
    let vm = Vm::scene("-Dcolour=green -Xmx32m", "idle extra");
    let line = format!("{} Target idle extra -Dcolour=green -Xmx32m\n", vm.pid);
    assert_has(&succeed(jdk("jps").arg("-mv")).stdout, &[&line]);
}

#[test]
fn jstack_jcmd_and_jattach() {
    let vm = Vm::scene("-Dcolour=green -Xmx32m", "idle");
    let jcmd = |line: &str| run(jdk("jcmd").arg(&vm.pid).arg(line));
    let jattach = |words: &[&str]| succeed(command("jattach".as_ref()).arg(&vm.pid).args(words)).stdout;
    for dump in [vm.seen_by(jdk("jstack"), "-l"), jcmd("Thread.print -e").stdout, jattach(&["threaddump"])] {
        assert_has(block(&dump, "main"), &["State: RUNNABLE", "\tat Target.main(Target.java:"]);
    }
    assert_has(&jattach(&["properties"]), &["\ncolour=green\n"]);
    assert_has(&jattach(&["printflag", "MaxHeapSize"]), &["-XX:MaxHeapSize=33554432\n"]);
    let unknown = jcmd("No.such");
    assert_eq!((unknown.status, unknown.stderr.contains("Unknown diagnostic command")), (1, true), "{unknown}");
}

#[test]
fn every_command_answers() {
    let vm = Vm::scene("-Dcolour=green -Xmx32m", "idle");
    for (line, parts) in [
        ("VM.version", &["rjava (OpenJDK library) 64-Bit Server VM version ", "\nJDK "][..]),
        ("VM.uptime", &[" s\n"]),
        ("VM.flags", &["-XX:MaxHeapSize=33554432 "]),
        ("VM.flags -all", &[" UsePerfData "]),
        ("VM.command_line", &["jvm_args: -Dcolour=green -Xmx32m \n", "java_command: Target idle\n"]),
        ("VM.system_properties", &["\ncolour=green\n"]),
        ("VM.classloaders show-classes", &["+-- <bootstrap>\n", "            +-- \"app\", ", " Target\n"]),
        ("GC.heap_info", &["  eden space ", " Metaspace "]),
        ("GC.finalizer_info", &["No instances waiting"]),
        ("Compiler.codecache", &["CodeCache: size=", "Kb free="]),
        ("System.trim_native_heap", &["RSS+Swap: ", "K->"]),
        ("VM.dynlibs", &["/libjava.so\n"]),
        ("VM.info", &["\nJDK ", "java_command: Target idle\n", "  eden space ", "\nCodeCache: ", "/libjava.so\n"]),
        ("help", &["\nGC.heap_dump\n", "\nThread.print\n"]),
        ("help GC.heap_dump", &["Syntax : GC.heap_dump [options] <filename>\n"]),
    ] {
        assert_has(&vm.jcmd(line), parts);
    }
}

#[test]
fn jmap_counts_what_waits_for_finalizers() {
    let vm = Vm::scene("", "finalizers");
    assert_has(&vm.seen_by(tool("rjmap"), "-finalizerinfo"), &["\n         4  Target$Stuck\n"]);
}

#[test]
fn jmap_counts_the_classes_of_each_loader() {
    let vm = Vm::scene("", "loaders");
    let table = vm.seen_by(tool("rjmap"), "-clstats");
    let rows = |kind| table.lines().filter(move |row| row.ends_with(kind)).map(|row| row.split_whitespace().collect());
    let (application, own): (Vec<Vec<_>>, Vec<Vec<_>>) = (rows("$AppClassLoader").collect(), rows("$Own").collect());
    assert_eq!((application.len(), own.len()), (1, 3), "{table}");
    for row in own {
        let [classes, held, used] = [3, 4, 5].map(|column| row[column].parse::<usize>().unwrap());
        assert!(row[1] == application[0][0] && classes == 1 && 0 < used && used <= held, "{table}");
    }
}

#[test]
fn a_flag_that_a_tool_sets_has_its_effect() {
    let mut vm = Vm::scene("", "idle");
    assert_eq!(vm.jcmd("VM.set_flag UsePerfData false"), "flag 'UsePerfData' cannot be changed\n");
    assert_ne!(run(jdk("jinfo").args(["-flag", "-UsePerfData", &vm.pid])).status, 0);
    vm.jcmd("VM.set_flag HeapDumpPath elsewhere");
    vm.seen_by(jdk("jinfo"), "-flag +PrintConcurrentLocks");
    assert_has(&vm.jcmd("VM.flags"), &["-XX:HeapDumpPath=elsewhere ", "-XX:+PrintConcurrentLocks "]);
    vm.signal("QUIT");
    vm.await_output("Locked ownable synchronizers:");
}

#[test]
fn jstat_finds_every_counter() {
    // An idle collection would change the count and the cause.
    let vm = Vm::scene("-Xmx32m -XX:IdleCollectionDelay=0", "idle");
    vm.jcmd("GC.run");
    let jstat = |options: &str| vm.seen_by(jdk("jstat"), &format!("-J-Duser.language=en -J-Xint {options}"));
    let mut columns = HashMap::new();
    for option in "gc gcutil gccapacity gcmetacapacity gcnew gcnewcapacity gcold gcoldcapacity class".split(' ') {
        let table = jstat(&format!("-{option}"));
        let (names, values) = table.split_once('\n').unwrap();
        let numbers = values.split_whitespace().map(|value| value.parse::<f64>().ok());
        columns.extend(names.split_whitespace().map(String::from).zip(numbers));
    }
    let column = |name: &str| columns[name].unwrap();
    assert_eq!(column("FGC"), 1.0, "{columns:?}");
    assert!(0.0 < column("OU") && column("OU") <= column("OC") && column("OC") <= 32768.0, "{columns:?}");
    assert!(column("Loaded") > 100.0 && column("MU") > 0.0, "{columns:?}");
    vm.jcmd("GC.run");
    assert_has(&jstat("-gccause"), &["Diagnostic Command", "No GC"]);
    assert_has(&jstat("-compiler"), &["Compiled Failed"]);
    assert_has(&jstat("-printcompilation"), &["Compiled"]);

    let timestamp = || jstat("-class -t").lines().nth(1).unwrap().split_whitespace().next().unwrap().to_owned();
    let first = timestamp();
    eventually("the clock of an idle VM to move", || timestamp() != first);
}
