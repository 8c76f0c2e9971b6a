//! What real compilers wrote is accepted.

use std::collections::BTreeSet;
use std::path::PathBuf;

use rjava_classfile::bytecode::Instruction::Invoke;
use rjava_classfile::bytecode::{InvokeKind, instructions};
use rjava_classfile::{ClassFile, Constant};

use crate::support::library::JAVA_BASE;
use crate::support::{bodies, hotspot, link};

#[test]
fn every_class_of_java_base_links() {
    assert!(JAVA_BASE.classes().count() > 5000);
    for class in JAVA_BASE.classes() {
        assert_eq!(link(class.bytes, &JAVA_BASE), "ok", "{}", class.name());
    }
}

#[test]
fn inference_accepts_the_same_code_without_its_stack_maps() {
    let classes: Vec<_> = JAVA_BASE.classes().filter(|class| could_be_version_49(class)).collect();
    assert!(classes.len() > 3000);
    for class in classes {
        let mut bytes = class.bytes.to_vec();
        bytes[7] = 49;
        let outcome = link(&bytes, &JAVA_BASE);
        // Static and special calls of interface methods came with version 52.
        let is_too_new = outcome.ends_with("Illegal type in constant pool") && calls_interface_directly(class);
        assert!(outcome == "ok" || is_too_new, "{}: {outcome}", class.name());
    }
}

fn could_be_version_49(class: &ClassFile) -> bool {
    let has_handles = constants(class).any(|constant| matches!(constant, Constant::MethodHandle { .. }));
    !has_handles && !class.access.is_interface()
}

fn calls_interface_directly(class: &ClassFile) -> bool {
    bodies(class).flat_map(|(_, code)| instructions(code.bytes)).any(|(_, instruction)| {
        let Invoke(InvokeKind::Static | InvokeKind::Special, index) = instruction else { return false };
        class.pool().member(index).is_interface
    })
}

fn constants<'a>(class: &'a ClassFile) -> impl Iterator<Item = Constant<'a>> {
    (0..class.pool().len() as u16).filter_map(|index| class.pool().get(index))
}

/// The JDK's compiler, and whatever libraries the system has. Those may need classes that are not installed.
#[test]
fn applications_link() {
    let files = std::fs::read_dir("/usr/share/java").into_iter().flatten();
    let paths = files.filter_map(|entry| entry.ok()?.path().canonicalize().ok());
    let jars: BTreeSet<_> = paths.filter(|path| path.extension() == Some("jar".as_ref())).collect();
    let modules = ["java.compiler", "jdk.compiler"].map(PathBuf::from);
    let library = JAVA_BASE.clone().with(hotspot::classes(modules.into_iter().chain(jars.into_iter().take(100))));
    let mut linked = 0;
    for class in library.classes().filter(|class| !JAVA_BASE.contains(&class.name())) {
        let outcome = link(class.bytes, &library);
        assert!(outcome == "ok" || outcome.starts_with("NoClassDefFoundError"), "{}: {outcome}", class.name());
        linked += usize::from(outcome == "ok");
    }
    assert!(linked > 1000);
}
