//! Checks what the optimizer's passes leave of the methods in `tests/passes`. `tests/README.md` gives the notation.

// The launcher's tests use the rest of it.
#[allow(dead_code)]
mod support;

use std::fs;
use std::path::Path;
use support::{JDK, command, jdk, repository, rjava, succeed};

/// A comment such as `// after hoisting: 0 Guard in loops`.
struct Expectation<'a> {
    method: &'a str,
    pass: &'a str,
    count: usize,
    node: &'a str,
    is_in_loops: bool,
}

fn expectations(source: &str) -> Vec<Expectation<'_>> {
    let lines: Vec<&str> = source.lines().map(str::trim).collect();
    let parse = |(number, line): (usize, &&'_ str)| {
        let (pass, rest) = lines[number].strip_prefix("// after ")?.split_once(": ").expect(line);
        let (count, node) = rest.split_once(' ').expect(line);
        let declaration = lines[number..].iter().find(|line| !line.starts_with("//")).unwrap();
        let method = declaration.split('(').next().unwrap().rsplit(' ').next().unwrap();
        let (node, is_in_loops) = node.strip_suffix(" in loops").map_or((node, false), |node| (node, true));
        Some(Expectation { method, pass, count: count.parse().expect(line), node, is_in_loops })
    };
    lines.iter().enumerate().filter_map(parse).collect()
}

/// Returns the program's source and what it prints.
fn run_optimized(class: &str, options: &[&str]) -> (String, String) {
    run_file_optimized(&repository(&format!("tests/passes/{class}.java")), options)
}

fn run_file_optimized(file: &Path, options: &[&str]) -> (String, String) {
    let (class, classes) = (file.file_stem().unwrap(), tempfile::tempdir().unwrap());
    let source = fs::read_to_string(file).unwrap();
    let javac_options = source.lines().filter_map(|line| line.strip_prefix("// javac: ")).flat_map(|it| it.split(' '));
    succeed(jdk("javac").args(javac_options).arg("-d").arg(classes.path()).arg(file));
    let mut vm = rjava();
    vm.args(["-Xbatch", "-XX:+VerifyIR", "-XX:OptimizeThreshold=256"]).args(options);
    vm.args(source.lines().filter_map(|line| line.strip_prefix("// vm: ")).flat_map(|it| it.split(' ')));
    (source, succeed(vm.arg("-cp").arg(classes.path()).arg(class)).stdout)
}

fn check(class: &str) {
    let (source, dump) = run_optimized(class, &["-XX:+PrintIR", "-XX:BaselineThreshold=1"]);
    let expectations = expectations(&source);
    assert!(!expectations.is_empty());
    for Expectation { method, pass, count, node, is_in_loops } in expectations {
        let is_wanted = |text: &&str| {
            let title = text.lines().next().unwrap_or_default();
            title.starts_with(&format!("{class}.{method}(")) && !title.contains(" @ ")
        };
        let compilation = dump.rsplit("\n== ").find(is_wanted).unwrap_or_else(|| panic!("{method} was not optimized"));
        let graph = compilation.rsplit("\n-- after ").find(|text| text.lines().next() == Some(pass));
        // What `-XX:+PrintInlining` says comes between the title and the first graph.
        let decisions = compilation.split("\n-- after ").next().and_then(|text| Some(text.split_once('\n')?.1));
        let graph = if pass == "inlining" { decisions } else { graph };
        let graph = graph.unwrap_or_else(|| panic!("{pass} did not run on {compilation}"));
        let blocks = graph.split("\nb").filter(|block| !is_in_loops || block.contains(" in loop "));
        let found: usize = blocks.map(|block| block.matches(&format!(" {node}")).count()).sum();
        assert_eq!(found, count, "{node} in {method} after {graph}");
    }
}

#[test]
fn parsing_folds_and_inlines() {
    check("Parsing");
}

#[test]
fn long_work_reaches_polls() {
    check("Polls");
}

#[test]
fn hot_code_is_inlined_by_context() {
    check("Inlining");
}

#[test]
fn calls_that_add_no_nodes_spend_the_budget() {
    check("Fanning");
}

/// Whether the innermost of so many loops, with so many statements in it, is too entangled to be taken over, and
/// whether its method is.
fn refusals_of_nest(depth: usize, statements: usize) -> [bool; 2] {
    let loops: String = (1..depth).map(|it| format!("for (int i{it} = 0; i{it} < once; i{it}++) ")).collect();
    let body = "sum = 31 * sum + i;".repeat(statements);
    let source = format!(
        "class Nest {{
            static int run(int once, int rounds, int sum) {{
                {loops} for (int i = 0; i < rounds; i++) {{ {body} }}
                return sum;
            }}
            public static void main(String[] args) {{
                run(1, 10_000, 0);
                for (int call = 0; call < 1000; call++) run(1, 1, call);
            }}
        }}"
    );
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("Nest.java");
    fs::write(&file, source).unwrap();
    let (_, log) = run_file_optimized(&file, &["-XX:+PrintCompilation", "-XX:CompileOnly=Nest::run"]);
    ["4       Nest::run @", "4       Nest::run ("].map(|compilation| {
        let line = log.lines().find(|line| line.contains(compilation)).unwrap_or_else(|| panic!("{log}"));
        line.ends_with("its loops are too entangled")
    })
}

#[test]
fn copies_of_loops_are_weighed_by_their_size() {
    assert_eq!(refusals_of_nest(16, 1), [false, false]);
    assert_eq!(refusals_of_nest(16, 300), [true, false]);
}

#[test]
fn the_nesting_of_loops_is_bounded() {
    assert_eq!(refusals_of_nest(64, 1), [true, false]);
    assert_eq!(refusals_of_nest(65, 1), [true, true]);
}

#[test]
fn finals_of_old_classes_are_folded() {
    check("OldClass");
}

#[test]
fn vectors_stay_out_of_the_heap() {
    check("Wrappers");
}

#[test]
fn confined_objects_are_replaced() {
    check("Escape");
}

#[test]
fn loops_are_lightened() {
    check("Loops");
}

#[test]
fn loops_are_vectorized() {
    check("Vectorizing");
}

#[test]
fn nodes_are_lowered() {
    check("Lowering");
}

#[test]
fn accesses_have_their_order_and_barrier() {
    check("Memory");
}

#[test]
fn dumps_show_inlined_frames_with_their_locks() {
    let (_, dump) = run_optimized("Dumped", &[]);
    let lines = dump.lines().map(str::trim).skip_while(|line| !line.starts_with("at Dumped.inner"));
    let without_address = |line| str::split(line, " <0x").next().unwrap();
    let expected = [
        "at Dumped.inner(Dumped.java:17)",
        "- eliminated",
        "at Dumped.outer(Dumped.java:12)",
        "- eliminated <owner is scalar replaced> (a Dumped$Local)",
        "- locked",
        "at Dumped.main(Dumped.java:35)",
    ];
    assert_eq!(lines.take(expected.len()).map(without_address).collect::<Vec<_>>(), expected, "{dump}");
}

#[test]
fn random_programs_run_as_on_hotspot_in_every_tier() {
    let mut fuzz = command(&repository("scripts/fuzz"));
    let outcome = succeed(fuzz.env("JAVA_HOME", &*JDK).args(["40", "0", env!("CARGO_BIN_EXE_rjava")]));
    assert_eq!(outcome.stdout, "40 programs, 5 modes, 0 differences\n");
}
