//! What looks through the numbering of constants: the comparison of code, and the renumbering of annotations.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use rjava_classfile::bytecode::op;
use rjava_classfile::equivalence::Comparison;
use rjava_classfile::writer::ClassWriter;
use rjava_classfile::{Access, AnnotationTable, ClassFile};

use crate::support::library::JAVA_BASE;
use crate::support::{bodies, parsed};

const TABLES: [AnnotationTable; 4] =
    [AnnotationTable::Declaration, AnnotationTable::Parameters, AnnotationTable::Types, AnnotationTable::Default];

fn comparison<'a>(first: &'a ClassFile, second: &'a ClassFile) -> Comparison<'a> {
    Comparison::new(first.pool().attributes(first.attributes), second.pool().attributes(second.attributes))
}

/// Its one method loads the texts. The fields come first in the pool.
fn loading(fields: &[String], texts: &[String]) -> Vec<u8> {
    let mut class = ClassWriter::default();
    (0..).zip(fields).for_each(|(number, name)| class.field(0, format!("{name}{number}").as_bytes(), b"I"));
    class.method(Access::STATIC, b"load", b"()V", |code| {
        for text in texts {
            code.string(text.as_bytes());
            code.simple(op::POP, -1);
        }
    });
    class.finish(Access::SUPER, b"Loading", &[]).unwrap()
}

#[test]
fn the_librarys_methods_are_equivalent_to_themselves() {
    for class in JAVA_BASE.classes().filter(|class| class.name().starts_with(b"java/util/")) {
        let mut comparison = comparison(class, class);
        assert!(bodies(class).all(|(_, code)| comparison.is_equivalent(code.bytes, code.bytes)), "{}", class.name());
    }
}

#[test]
fn only_the_indices_of_a_type_annotation_change() {
    // On a local variable with one range, with a path of one step, holding an enum in an array.
    let with = |[a, b, c, d]: [u8; 4]| {
        [0, 1, 0x40, 0, 1, 0, 2, 0, 3, 0, 4, 1, 3, 0, 0, a, 0, 1, 0, b, b'[', 0, 1, b'e', 0, c, 0, d]
    };
    assert_eq!(AnnotationTable::Types.renumber(&with([5, 6, 7, 8]), |index| index + 10), with([15, 16, 17, 18]));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn code_is_equivalent_if_its_constants_are_equal(fields in vec("[a-c]", 0..9), texts in [vec("[ab]", 0..3), vec("[ab]", 0..3)]) {
        let files = [loading(&[], &texts[0]), loading(&fields, &texts[1])];
        let [first, second] = files.each_ref().map(|bytes| parsed(bytes).unwrap());
        let [one, other] = [&first, &second].map(|class| bodies(class).next().unwrap().1.bytes);
        prop_assert_eq!(comparison(&first, &second).is_equivalent(one, other), texts[0] == texts[1]);
    }

    #[test]
    fn any_bytes_compare_the_same_both_ways(mut code in vec(any::<u8>(), 1..12), edit in any::<(usize, u8)>()) {
        let class = JAVA_BASE.classes().find(|class| class.name() == "java/util/Comparator").unwrap();
        let original = code.clone();
        code[edit.0 % original.len()] = edit.1;
        let verdict = comparison(class, class).is_equivalent(&original, &code);
        prop_assert_eq!(comparison(class, class).is_equivalent(&code, &original), verdict);
    }

    #[test]
    fn renumbering_any_bytes_can_be_undone(table in select(&TABLES[..]), body in vec(select(&b"\0\0\0\x01\x01\x02\x13@[es"[..]), 0..60)) {
        let shifted = table.renumber(&body, |index| index.wrapping_add(300));
        prop_assert_eq!(table.renumber(&shifted, |index| index.wrapping_sub(300)), body);
    }
}
