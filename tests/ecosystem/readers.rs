//! Other people's readers of GC logs. They must find the collections that the VM's beans have seen.

use crate::Project;
use crate::support::{jdk, succeed};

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
    "both readers agree with the beans".to_owned()
}
