//! Hand-built classes, and what HotSpot makes of each.

use rjava_classfile::bytecode::instructions;
use rjava_classfile::null_message;
use rjava_classfile::verifier::{VerifyError, verify};

use crate::support::assembler::assemble;
use crate::support::case_file::CaseFile;
use crate::support::library::JAVA_BASE;
use crate::support::{bodies, hotspot, link, parsed, without_subroutines};

#[test]
fn the_format_is_checked() {
    links_as_on_hotspot("format");
}

#[test]
fn attributes_are_checked() {
    links_as_on_hotspot("attributes");
}

#[test]
fn instructions_are_verified() {
    links_as_on_hotspot("instructions");
}

#[test]
fn control_flow_is_verified() {
    links_as_on_hotspot("control");
}

#[test]
fn the_use_of_objects_is_verified() {
    links_as_on_hotspot("objects");
}

fn links_as_on_hotspot(name: &str) {
    let file = CaseFile::read(name).blessed_by(hotspot::link);
    file.expect(file.classes().map(|class| link(&class, &JAVA_BASE)).collect());
}

#[test]
fn inlined_subroutines_compute_what_the_originals_do() {
    let file = CaseFile::read("subroutines").blessed_by(hotspot::run);
    for class in file.classes() {
        assert_eq!(link(&class, &JAVA_BASE), "ok");
        assert_ne!(without_subroutines(&class), class);
    }
    file.expect(hotspot::run(file.classes().map(|class| without_subroutines(&class))));
}

/// In each case the last instruction but one fails.
#[test]
fn null_messages_name_the_expression() {
    let file = CaseFile::read("null_messages").blessed_by(hotspot::run);
    let message = |bytes: Vec<u8>| {
        let class = parsed(&bytes).unwrap();
        let (pool, (method, code)) = (class.pool(), bodies(&class).last().unwrap());
        let (bci, _) = instructions(code.bytes).collect::<Vec<_>>().into_iter().nth_back(1).unwrap();
        let text = null_message::describe(pool, code, &pool.utf8(method.descriptor), method.access.is_static(), bci);
        format!("NullPointerException: {}", text.as_deref().unwrap_or("null"))
    };
    file.expect(file.classes().map(message).collect());
}

#[test]
fn a_verify_error_says_where_and_why() {
    let bytes = assemble("iconst_0 fconst_0 iadd return", 61);
    let class = parsed(&bytes).unwrap();
    let Err(VerifyError::Rejected(error)) = verify(&class, &mut JAVA_BASE.loader_of(&class).unwrap()) else {
        panic!("the class was not rejected");
    };
    assert_eq!(
        error.message,
        "Bad type on operand stack\nException Details:\n  Location:\n    T.f()V @2: iadd\n  \
         Reason:\n    Type float is not assignable to integer\n"
    );
}

#[test]
fn only_the_classes_that_decide_are_loaded() {
    let asked = |descriptor: &str| {
        let bytes = assemble(&format!("method 0x9 f {descriptor} ; aload_0 areturn"), 61);
        let class = parsed(&bytes).unwrap();
        let mut loader = JAVA_BASE.loader_of(&class).unwrap();
        assert_eq!(verify(&class, &mut loader), Ok(()));
        loader.asked.join(" ")
    };
    assert_eq!(asked("(LAbsent;)LAbsent;"), "");
    assert_eq!(asked("(LAbsent;)Ljava/lang/Object;"), "");
    assert_eq!(asked("(LAbsent;)Ljava/util/List;"), "java/util/List");
    assert_eq!(asked("([Ljava/lang/Long;)[Ljava/lang/Number;"), "java/lang/Number java/lang/Long");
}

#[test]
fn subroutines_that_multiply_beyond_a_methods_size_are_refused() {
    let level = |n| format!("s{n}: astore {n} jsr @s{next} jsr @s{next} ret {n}\n", next = n + 1);
    let source = format!("max 1 41 ; jsr @s0 return\n{}s40: astore 40 ret 40", (0..40).map(level).collect::<String>());
    assert!(link(&assemble(&source, 49), &JAVA_BASE).ends_with("Method is too large once its subroutines are inlined"));
}
