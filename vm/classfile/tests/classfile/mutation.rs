//! Damaged class files never cause a panic or a hang, and those that are accepted are safe.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::TestRunner;
use rjava_classfile::bytecode::instructions;
use rjava_classfile::null_message;

use crate::support::case_file::CaseFile;
use crate::support::library::JAVA_BASE;
use crate::support::{bodies, link, parsed, without_subroutines};

#[test]
fn damaged_cases_are_refused_or_safe() {
    survive(&sound_cases(), 100_000);
}

#[test]
fn damaged_library_classes_are_refused_or_safe() {
    let small = JAVA_BASE.classes().filter(|class| class.name().starts_with(b"java/util/") && class.bytes.len() < 4000);
    let mut originals: Vec<_> = small.map(|class| class.bytes.to_vec()).collect();
    originals.sort();
    survive(&originals, 30_000);
}

#[test]
fn every_truncation_is_a_format_error() {
    let class = JAVA_BASE.classes().find(|class| class.name() == "java/util/Optional").unwrap();
    for length in 0..class.bytes.len() {
        assert!(link(&class.bytes[..length], &JAVA_BASE).starts_with("ClassFormatError"), "{length} bytes");
    }
}

fn sound_cases() -> Vec<Vec<u8>> {
    let files = ["format", "attributes", "instructions", "control", "objects", "subroutines", "null_messages"]
        .map(CaseFile::read);
    let classes = files.into_iter().flat_map(|file| file.cases).map(|case| case.class);
    classes.filter(|class| class.len() < 4000 && link(class, &JAVA_BASE) == "ok").collect()
}

fn survive(originals: &[Vec<u8>], cases: u32) {
    let config = ProptestConfig { cases, failure_persistence: None, ..Default::default() };
    let accepted = std::cell::Cell::new(0);
    let outcome = TestRunner::new(config).run(&mutants(originals), |bytes| {
        if link(&bytes, &JAVA_BASE) == "ok" {
            accepted.set(accepted.get() + 1);
            describe_every_null(&without_subroutines(&bytes));
        }
        Ok(())
    });
    outcome.unwrap();
    assert!((cases / 50..cases / 2).contains(&accepted.get()), "{} of {cases} were accepted", accepted.get());
}

fn describe_every_null(bytes: &[u8]) {
    let class = parsed(bytes).unwrap();
    for (method, code) in bodies(&class) {
        let (pool, is_static) = (class.pool(), method.access.is_static());
        for (bci, _) in instructions(code.bytes) {
            let message = null_message::describe(pool, code, &pool.utf8(method.descriptor), is_static, bci);
            assert!(message.is_none_or(|message| message.starts_with("Cannot ")));
        }
    }
}

/// A few bytes change, most often in a Code attribute, where damage gets past the format checks.
fn mutants(originals: &[Vec<u8>]) -> impl Strategy<Value = Vec<u8>> {
    let edit = (prop::bool::weighted(0.7), any::<[Index; 2]>(), 0..4_u8, any::<u8>());
    (any::<Index>(), vec(edit, 1..4)).prop_map(|(original, edits)| {
        let original = original.get(originals);
        let class = parsed(original).unwrap();
        let codes: Vec<_> = bodies(&class).map(|(_, code)| code.body()).collect();
        let mut bytes = original.clone();
        for (in_code, [method, place], how, value) in edits {
            let part = if in_code && !codes.is_empty() { method.get(&codes) } else { &original[..] };
            let at = part.as_ptr().addr() - original.as_ptr().addr() + place.index(part.len());
            bytes[at] = match how {
                0 => value,
                1 => bytes[at] ^ 1 << (value % 8),
                2 => bytes[at].wrapping_add(value % 7).wrapping_sub(3),
                _ => part[usize::from(value) % part.len()],
            };
        }
        bytes
    })
}
