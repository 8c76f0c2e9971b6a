use crate::support::{jdk, repository, rjava, succeed};

/// Compiles on the JDK, which is quicker than an unoptimized build of rjava, and returns what rjava prints.
fn output_of(name: &str, arguments: &[&str]) -> String {
    let classes = tempfile::tempdir().unwrap();
    succeed(jdk("javac").arg("-d").arg(classes.path()).arg(repository(&format!("examples/{name}.java"))));
    succeed(rjava().arg("-cp").arg(classes.path()).arg(name).args(arguments)).stdout
}

#[test]
fn thread_states() {
    let output = output_of("ThreadStates", &["0"]);
    let states: Vec<_> = output.lines().filter_map(|line| line.split(' ').next_back()).collect();
    assert_eq!(states, ["NEW", "RUNNABLE", "BLOCKED", "WAITING", "WAITING", "TIMED_WAITING", "TERMINATED"]);
}

#[test]
fn deadlock() {
    assert_eq!(output_of("Deadlock", &["0"]), "savings-to-checking is blocked\nchecking-to-savings is blocked\n");
}

#[test]
fn custom_loaders() {
    let output = output_of("CustomLoaders", &[]);
    assert!(output.contains("left counts 2\nright counts 1\nsame name: true\nsame class: false\n"), "{output}");
}

#[test]
fn volatile_visibility() {
    let output = output_of("VolatileVisibility", &[]);
    assert!(output.starts_with("volatile: saw the flag, and the message \"hello\"\nplain: "), "{output}");
}

#[test]
fn heap_statistics() {
    let output = output_of("HeapStatistics", &[]);
    let used = |moment: &str| -> u32 {
        let figures = output.lines().find_map(|line| line.strip_prefix(moment)).unwrap();
        figures.split_whitespace().next().unwrap().parse().unwrap()
    };
    assert!(used("keeping 32 MiB") >= 32 && used("dropped and collected") < 32, "{output}");
    assert!(output.ends_with("weak reference cleared: true\n"), "{output}");
}
