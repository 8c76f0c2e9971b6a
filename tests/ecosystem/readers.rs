//! Other people's readers of GC logs. They must find the collections that the VM's beans have seen.

use crate::Project;
use crate::support::{jdk, succeed};
use std::fs;

const UNIFIED: &str = "-XX:+UseSerialGC -Xlog:gc*,gc+age=trace,safepoint:file=gc.log:utctime,uptime,level,tags";
const CLASSIC: &str = "-XX:+UseParallelGC -XX:-ScavengeBeforeFullGC -Xloggc:gc.log -XX:+PrintGCDetails \
    -XX:+PrintGCDateStamps -XX:+PrintGCApplicationStoppedTime -XX:+PrintGCApplicationConcurrentTime -XX:+PrintHeapAtGC \
    -XX:+PrintTenuringDistribution";

pub fn unified(project: &Project) -> String {
    // Its sums are in whole MiB.
    read(project, UNIFIED, 1024)
}

pub fn classic(project: &Project) -> String {
    read(project, CLASSIC, 1)
}

fn read(project: &Project, options: &str, unit_kib: u64) -> String {
    // The readers need a newer Java than the VM under test may be.
    succeed(project.maven("package").env("JAVA_HOME", &*crate::support::JDK));
    let tool = |name| {
        let mut tool = jdk(name);
        tool.current_dir(&project.folder).args(["-cp", ".:target/dependency/*"]);
        tool
    };
    succeed(tool("javac").args(["--release", "8", "Churn.java"]));
    succeed(tool("javac").arg("Read.java"));

    // For the young and the full collections: their number, and the heap before and after the last.
    let figures = |text: &str| -> Vec<u64> {
        let numbers = text.split_whitespace().map(|word| word.parse::<u64>().unwrap_or_else(|_| panic!("{text}")));
        numbers.enumerate().map(|(index, number)| if index % 3 == 0 { number } else { number / unit_kib }).collect()
    };
    let seen = figures(&succeed(project.tool("java").args(options.split(' ')).args(["-Xmx64m", "Churn"])).stdout);
    assert!(seen[0] >= 3 && seen[3] >= 3 && seen[4] > seen[5], "{seen:?}");
    for reader in ["GCViewer", "GCToolKit"] {
        let outcome = succeed(tool("java").args(["-Djava.io.tmpdir=.", "Read", reader, "gc.log"]));
        assert_eq!(figures(&outcome.stdout), seen, "{reader}: {outcome}");
    }

    // HotSpot ignores these flags, and has no cycles.
    let stress = ["-XX:+IgnoreUnrecognizedVMOptions", "-XX:+StressCycles", "-XX:+ExplicitGCInvokesConcurrent"];
    succeed(project.tool("java").args(options.split(' ')).args(stress).args(["-Xmx64m", "Churn"]));
    let log = fs::read_to_string(project.path("gc.log")).unwrap();
    let plain = without_cycles(&log);
    let is_ours = succeed(project.tool("java").arg("-version")).stderr.contains("rjava");
    assert_eq!(plain.lines().count() < log.lines().count(), is_ours, "{log}");
    fs::write(project.path("plain.log"), plain).unwrap();
    for reader in ["GCViewer", "GCToolKit"] {
        let [with, without] = ["gc.log", "plain.log"].map(|file| {
            let outcome = succeed(tool("java").args(["-Djava.io.tmpdir=.", "Read", reader, file]));
            (figures(&outcome.stdout), outcome.stderr.matches("WARNING").count())
        });
        assert_eq!(with, without, "{reader}: {log}");
    }
    "both readers agree with the beans".to_owned()
}

/// With only the lines and causes that HotSpot has too.
fn without_cycles(log: &str) -> String {
    let marks = ["Concurrent Cycle", "Finished concurrent cycle", "gc,marking"];
    let kept: String = log.split_inclusive('\n').filter(|line| !marks.iter().any(|mark| line.contains(mark))).collect();
    kept.replace("(End of Marking)", "(Allocation Failure)").replace("(Evacuation)", "(Allocation Failure)")
}
