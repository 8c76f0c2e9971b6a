//! Runs passes on the IR text in `vm/optimizer/tests`, and on random graphs, without a VM.
//!
//! A file has a graph, and then for each step a line `-- step` with the graph that it should leave. Under
//! `RJAVA_TEST_REWRITE=1` those are written anew. A comment `# has failed: Reason` rules out that speculation, and
//! `# vector bytes: 64` chooses a processor.

mod random;

use super::*;
use crate::backend::vector::Processor;
use crate::constants::Contents;
use crate::ir::parse::{VOCABULARY, parse};
use crate::ir::{Access, Trap};
use rjava_runtime::Class;
use std::fs;
use std::path::Path;

#[test]
fn steps_leave_what_the_files_say() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests");
    let files = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let files: Vec<_> = files.filter(|file| file.extension().is_some_and(|it| it == "ir")).collect();
    assert!(!files.is_empty());
    for file in files {
        let expected = fs::read_to_string(&file).unwrap();
        let actual = run_steps(&expected).unwrap_or_else(|fault| panic!("{}: {fault}", file.display()));
        if std::env::var_os("RJAVA_TEST_REWRITE").is_some() {
            fs::write(file, actual).unwrap();
        } else {
            assert!(actual == expected, "{} should be:\n{actual}", file.display());
        }
    }
}

/// Returns the text with the graphs that the steps leave.
fn run_steps(text: &str) -> Result<String, String> {
    let mut sections = text.split("\n-- ");
    let input = sections.next().unwrap_or_default();
    let failed = input.lines().filter_map(|line| line.strip_prefix("# has failed: ")).map(String::from).collect();
    let mut host = NoVm { failed, ..NoVm::default() };
    if let Some(bytes) = input.lines().find_map(|line| line.strip_prefix("# vector bytes: ")) {
        host.processor = bytes.parse().ok().and_then(Processor::with_vectors_of).ok_or("there is no such processor")?;
    }
    let mut output = input.to_string();
    let mut pipeline = Pipeline::new(parse(input)?, &mut host);
    for step in sections.filter_map(|section| section.lines().next()) {
        let verdicts = run_step(&mut pipeline, step)?;
        pipeline.graph.check()?;
        output += &format!("\n-- {step}\n");
        output.extend(verdicts.iter().map(|verdict| format!("# {verdict}\n")));
        if step != "verdicts" {
            output += &pipeline.graph.to_string();
        }
    }
    Ok(output)
}

const STEPS: [&str; 6] = ["flattening", "scalar replacement", "coarsening", "hoisting", "unrolling", "finishing"];

fn run_step(pipeline: &mut Pipeline<'_, NoVm>, step: &str) -> Result<Vec<Verdict>, String> {
    match step {
        "folding" => pipeline.rebuild(step, &Reshaping::default()),
        "flattening" => pipeline.flatten_loops(),
        "scalar replacement" => {
            pipeline.replace_objects(true);
            pipeline.remove_checkpoints();
        }
        "wrappers" => {
            pipeline.remove_wrappers();
            pipeline.remove_checkpoints();
        }
        "coarsening" => pipeline.coarsen_locks(),
        "hoisting" => pipeline.hoist(),
        "unrolling" => _ = pipeline.widen(false),
        "widening" | "verdicts" => return Ok(pipeline.widen(true)),
        // Lowering, but for what suits the processor.
        "finishing" => {
            pipeline.remove_needless_work();
            barriers::add_barriers(&mut pipeline.graph, &pipeline.cfg);
        }
        _ => return Err(format!("there is no step `{step}`")),
    }
    Ok(Vec::new())
}

/// A world without objects.
struct NoVm {
    failed: Vec<String>,
    processor: Processor,
}

impl Default for NoVm {
    fn default() -> NoVm {
        NoVm { failed: Vec::new(), processor: Processor::with_vectors_of(32).unwrap() }
    }
}

impl Host for NoVm {
    fn mention(&mut self, _: &'static Class) {}

    fn mirror(&mut self, class: &'static Class) -> u32 {
        unreachable!("the text cannot ask for the mirror of {class}")
    }

    fn class_of(&self, object: u32) -> &'static Class {
        unreachable!("the text cannot name object {object}")
    }

    fn length(&self, array: u32) -> i32 {
        unreachable!("the text cannot name object {array}")
    }

    fn mirrored(&self, _: u32) -> Option<&'static Class> {
        None
    }

    fn contents(&mut self, _: u32, _: Access, _: i64) -> Option<Contents> {
        None
    }

    fn object_class(&self) -> &'static Class {
        VOCABULARY.classes[0]
    }

    fn mirror_class(&self) -> &'static Class {
        VOCABULARY.classes[1]
    }

    fn has_failed(&self, trap: Trap) -> bool {
        self.failed.contains(&format!("{:?}", trap.reason))
    }

    fn processor(&self) -> Processor {
        self.processor
    }

    fn inspect(&self, pass: &str, graph: &Graph) {
        graph.check().unwrap_or_else(|fault| panic!("bad IR after {pass}: {fault}\n{graph}"));
    }
}
