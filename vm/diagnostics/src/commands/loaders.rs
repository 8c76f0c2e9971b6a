//! `VM.classloaders` and `VM.classloader_stats`.

use rjava_runtime::meta::{Domain, domains};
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

#[derive(Clone, Copy, Default)]
struct Tally {
    classes: usize,
    held_bytes: usize,
    used_bytes: usize,
}

#[derive(Default)]
struct Row<'t> {
    loader: Loader<'t>,
    domain: usize,
    own: Tally,
    /// The hidden classes that can be unloaded alone.
    hidden: Tally,
}

/// One row for each loader that the VM has met, the largest first, in HotSpot's columns.
pub(super) fn statistics(t: &Thread) -> String {
    let address = |loader: Loader<'_>| loader.map_or(0, Obj::address);
    let mut rows = FxHashMap::<usize, Row<'_>>::default();
    let mut total = Tally::default();
    let domains = domains().clone();
    for domain in domains {
        let Some(loader) = domain.loader().or_else(|| domain.classes().first().map(|class| class.loader)) else {
            continue;
        };
        let loader = loader.object(t);
        let row = rows.entry(address(loader)).or_insert_with(|| Row { loader, ..Row::default() });
        let tally = Tally::of(domain);
        total.add(tally);
        if domain.loader().is_some() {
            row.domain = std::ptr::from_ref(domain).addr();
            row.own.add(tally);
        } else {
            row.hidden.add(tally);
        }
    }

    let mut rows: Vec<_> = rows.into_values().collect();
    rows.sort_by_key(|row| (std::cmp::Reverse(row.own.held_bytes + row.hidden.held_bytes), address(row.loader)));
    let mut text = format!("{:20}{:20}{:19}Classes   ChunkSz   BlockSz  Type\n", "ClassLoader", "Parent", "CLD*");
    for Row { loader, domain, own, hidden } in &rows {
        let parent = address(loader.and_then(|loader| loader.reference(known().class_loader.parent)));
        let kind = loader.map_or("<boot class loader>".into(), |loader| loader.class().external_name());
        let _ = writeln!(text, "{:#018x}  {parent:#018x}  {domain:#018x}  {own}  {kind}", address(*loader));
        if hidden.classes > 0 {
            let _ = writeln!(text, "{:60}{hidden}   + hidden classes", "");
        }
    }
    let _ = writeln!(text, "Total = {:<52}{total}", rows.len());
    text + "ChunkSz: bytes of metadata that the loader holds\nBlockSz: the part of them in use\n"
}

impl Tally {
    fn of(domain: &Domain) -> Tally {
        let classes = domain.classes().iter().filter(|class| !class.is_primitive()).count();
        let (held_bytes, used_bytes) = domain.held_and_used_bytes();
        Tally { classes, held_bytes, used_bytes }
    }

    fn add(&mut self, other: Tally) {
        self.classes += other.classes;
        self.held_bytes += other.held_bytes;
        self.used_bytes += other.used_bytes;
    }
}

impl std::fmt::Display for Tally {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{:6}  {:8}  {:8}", self.classes, self.held_bytes, self.used_bytes)
    }
}
