//! `VM.classloaders`.

use rjava_runtime::meta::domains;
use rjava_runtime::object::strings;
use rjava_runtime::{Class, Obj, Thread, known};
use rustc_hash::FxHashMap;
use std::fmt::Write;

/// `None` is the boot loader.
type Loader<'t> = Option<Obj<'t>>;

#[derive(Default)]
struct Node<'t> {
    children: Vec<Obj<'t>>,
    classes: Vec<&'static Class>,
}

/// Every loader that the VM has met, and their parents.
pub(super) fn tree(t: &Thread, show_classes: bool) -> String {
    let key = |loader: Loader<'_>| loader.map(Obj::address);
    let mut nodes = FxHashMap::from_iter([(None, Node::default())]);
    let mut is_linked = rustc_hash::FxHashSet::default();
    let domains = domains().clone();
    for domain in domains {
        let mut next = domain.loader().and_then(|loader| loader.object(t));
        while let Some(loader) = next.filter(|loader| is_linked.insert(loader.address())) {
            next = loader.reference(known().class_loader.parent);
            nodes.entry(key(next)).or_default().children.push(loader);
        }
        for class in domain.classes().into_iter().filter(|class| show_classes && !class.is_primitive()) {
            nodes.entry(key(class.loader.object(t))).or_default().classes.push(class);
        }
    }

    let mut text = String::new();
    // Each with the margin before it, and whether a sibling follows.
    let mut pending: Vec<(Loader<'_>, String, bool)> = vec![(None, String::new(), false)];
    while let Some((loader, margin, has_sibling)) = pending.pop() {
        let node = nodes.remove(&key(loader)).unwrap_or_default();
        let inner = format!("{margin}{}", if has_sibling { "|     " } else { "      " });
        if loader.is_some() {
            let _ = writeln!(text, "{margin}|");
        }
        let _ = writeln!(text, "{margin}+-- {}", describe(loader));
        for (index, class) in node.classes.iter().enumerate() {
            let bar = if node.children.is_empty() { ' ' } else { '|' };
            let _ = writeln!(text, "{inner}{bar}{:>23} {class}", if index == 0 { "Classes:" } else { "" });
        }
        pending.extend(
            node.children.iter().rev().enumerate().map(|(index, child)| (Some(*child), inner.clone(), index > 0)),
        );
    }
    text
}

fn describe(loader: Loader<'_>) -> String {
    let Some(loader) = loader else { return "<bootstrap>".into() };
    match loader.reference(known().class_loader.name) {
        Some(name) => format!("\"{}\", {}", strings::to_string(name), loader.class()),
        None => loader.class().external_name(),
    }
}
