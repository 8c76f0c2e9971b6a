//! Reads heap dumps as an analyzer does.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::Path;

const REFERENCE: usize = 2;

/// The fields of each instance that the roots lead to. It also checks that the dump holds whatever they lead to.
pub fn reachable_instances(class: &str, path: &Path) -> Vec<Vec<u8>> {
    let bytes = fs::read(path).unwrap();
    let mut file = Reader(bytes.strip_prefix(b"JAVA PROFILE 1.0.2\0\0\0\0\x08").unwrap());
    let (mut texts, mut heap, mut wanted, mut tag) = (HashMap::new(), Heap::default(), None, 0);
    file.take(8);
    while !file.0.is_empty() {
        tag = file.take(5)[0];
        let length = file.number(4);
        let mut record = Reader(file.take(length));
        match tag {
            0x01 => _ = texts.insert(record.number(8), record.0),
            0x02 if texts[&Reader(&record.0[16..]).number(8)] == class.as_bytes() => {
                wanted = Some(Reader(&record.0[4..]).number(8))
            }
            0x1c => heap.read_segment(record),
            _ => {}
        }
    }
    assert_eq!(tag, 0x2c, "the last record");
    let reachable = heap.reachable();
    let found = heap.instances.iter().filter(|it| Some(it.class) == wanted && reachable.contains(&it.id));
    found.map(|instance| instance.fields.to_vec()).collect()
}

#[derive(Default)]
struct Heap<'b> {
    roots: Vec<usize>,
    /// What each object refers to.
    edges: HashMap<usize, Vec<usize>>,
    /// The superclass of each class, and the types of its instance fields.
    layouts: HashMap<usize, (usize, Vec<usize>)>,
    instances: Vec<Instance<'b>>,
}

struct Instance<'b> {
    id: usize,
    class: usize,
    fields: &'b [u8],
}

impl<'b> Heap<'b> {
    fn read_segment(&mut self, mut from: Reader<'b>) {
        while !from.0.is_empty() {
            let (tag, id) = (from.number(1), from.number(8));
            match tag {
                0x05 | 0x07 | 0xff => self.roots.push(id),
                0x01 | 0x02 | 0x03 | 0x08 => {
                    self.roots.push(id);
                    from.take(8);
                }
                _ => {
                    from.take(4);
                    let edges = self.read_object(tag, id, &mut from);
                    assert!(self.edges.insert(id, edges).is_none(), "{id:#x} appears twice");
                }
            }
        }
    }

    /// Returns what it refers to. A class comes before its instances.
    fn read_object(&mut self, tag: usize, id: usize, from: &mut Reader<'b>) -> Vec<usize> {
        let mut edges = Vec::new();
        match tag {
            0x20 => {
                edges.extend((0..6).map(|_| from.number(8)));
                from.take(6);
                for _ in 0..from.number(2) {
                    let kind = from.take(9)[8].into();
                    edges.extend(from.value(kind));
                }
                let kinds = (0..from.number(2)).map(|_| from.take(9)[8].into()).collect();
                self.layouts.insert(id, (edges[0], kinds));
            }
            0x21 => {
                let (class, length) = (from.number(8), from.number(4));
                let fields = from.take(length);
                let (mut values, mut next) = (Reader(fields), class);
                while let Some((super_class, kinds)) = self.layouts.get(&next) {
                    edges.extend(kinds.iter().filter_map(|&kind| values.value(kind)));
                    next = *super_class;
                }
                assert!(values.0.is_empty(), "{id:#x} has more fields than its class");
                edges.push(class);
                self.instances.push(Instance { id, class, fields });
            }
            // Its class, then its elements.
            0x22 => edges.extend((0..=from.number(4)).map(|_| from.number(8))),
            0x23 => {
                let length = from.number(4) * bytes_of(from.number(1));
                from.take(length);
            }
            unknown => panic!("tag {unknown:#x}"),
        }
        edges
    }

    fn reachable(&self) -> HashSet<usize> {
        let (mut seen, mut work) = (HashSet::from([0]), self.roots.clone());
        while let Some(id) = work.pop() {
            if seen.insert(id) {
                work.extend(self.edges.get(&id).unwrap_or_else(|| panic!("{id:#x} is not in the dump")));
            }
        }
        seen
    }
}

fn bytes_of(kind: usize) -> usize {
    if kind == REFERENCE { 8 } else { 1 << (kind & 3) }
}

struct Reader<'b>(&'b [u8]);

impl<'b> Reader<'b> {
    fn take(&mut self, length: usize) -> &'b [u8] {
        self.0.split_off(..length).expect("more bytes")
    }

    fn number(&mut self, length: usize) -> usize {
        self.take(length).iter().fold(0, |number, &byte| number << 8 | usize::from(byte))
    }

    /// Passes over a value, and returns it if it is a reference.
    fn value(&mut self, kind: usize) -> Option<usize> {
        let value = self.number(bytes_of(kind));
        (kind == REFERENCE).then_some(value)
    }
}
