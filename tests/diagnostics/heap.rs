//! Class histograms and heap dumps.

use crate::support::{command, jdk, succeed};
use crate::{Vm, assert_has};
use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::Path;

#[test]
fn the_histogram_counts_live_objects() {
    let histogram = Vm::scene("", "markers").seen_by(jdk("jmap"), "-histo:live");
    let row = histogram.lines().find(|line| line.ends_with(" Target$Marker")).unwrap();
    assert_eq!(row.split_whitespace().skip(1).collect::<Vec<_>>(), ["1234", "19744", "Target$Marker"]);
    assert_has(&histogram, &[" java.lang.String (java.base@", "\nTotal "]);
}

#[test]
fn a_dump_is_whole_and_replaces_nothing() {
    let vm = Vm::scene("", "markers");
    assert_has(&vm.jcmd("GC.heap_dump -gz=1 heap.gz"), &["Heap dump file created ["]);
    assert_has(&vm.jcmd("GC.heap_dump heap.gz"), &["Unable to create heap.gz: File exists\n"]);
    succeed(command("gzip".as_ref()).arg("-d").arg(vm.folder.path().join("heap.gz")));
    let markers = instances_of("Target$Marker", &vm.folder.path().join("heap"));
    let mut numbers: Vec<_> = markers.iter().map(|fields| Reader(fields).number(4)).collect();
    numbers.sort_unstable();
    assert_eq!(numbers, Vec::from_iter(0..1234));
}

#[test]
fn only_the_first_exhaustion_is_dumped() {
    let vm = Vm::scene("-Xmx8m -XX:+HeapDumpOnOutOfMemoryError", "exhaust");
    let name = format!("java_pid{}.hprof", vm.pid);
    assert_has(&vm.output(), &[&format!("java.lang.OutOfMemoryError: Java heap space\nDumping heap to {name} ...\n")]);
    assert_eq!(vm.output().matches("Dumping heap").count(), 1);
    assert!(instances_of("Target$Marker", &vm.folder.path().join(name)).len() > 100_000);
}

/// The fields of each. Reads the whole dump, and checks that roots, statics and elements refer to what it holds.
fn instances_of(class: &str, path: &Path) -> Vec<Vec<u8>> {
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
    assert_eq!(heap.referenced.iter().filter(|id| **id != 0 && !heap.defined.contains(id)).count(), 0, "dangling ids");
    heap.instances.remove(&wanted.unwrap()).unwrap()
}

#[derive(Default)]
struct Heap {
    defined: HashSet<usize>,
    referenced: HashSet<usize>,
    instances: HashMap<usize, Vec<Vec<u8>>>,
}

impl Heap {
    fn read_segment(&mut self, mut from: Reader<'_>) {
        let size_of = |kind: usize| if kind == 2 { 8 } else { 1 << (kind & 3) };
        while !from.0.is_empty() {
            let (tag, id) = (from.number(1), from.number(8));
            if (0x20..=0x23).contains(&tag) {
                assert!(self.defined.insert(id), "{id:#x} appears twice");
                from.take(4);
            } else {
                self.referenced.insert(id);
            }
            match tag {
                0x05 | 0x07 | 0xff => {}
                0x01 | 0x02 | 0x03 | 0x08 => _ = from.take(8),
                0x20 => {
                    self.referenced.extend((0..6).map(|_| from.number(8)));
                    from.take(6);
                    for _ in 0..from.number(2) {
                        let kind = from.take(9)[8].into();
                        self.referenced.extend(Some(from.number(size_of(kind))).filter(|_| kind == 2));
                    }
                    let fields = from.number(2);
                    from.take(9 * fields);
                }
                0x21 => {
                    let (class, length) = (from.number(8), from.number(4));
                    self.referenced.insert(class);
                    self.instances.entry(class).or_default().push(from.take(length).to_vec());
                }
                // Its class, then its elements.
                0x22 => self.referenced.extend((0..=from.number(4)).map(|_| from.number(8))),
                0x23 => {
                    let length = from.number(4) * size_of(from.number(1));
                    from.take(length);
                }
                unknown => panic!("tag {unknown:#x}"),
            }
        }
    }
}

struct Reader<'b>(&'b [u8]);

impl<'b> Reader<'b> {
    fn take(&mut self, length: usize) -> &'b [u8] {
        self.0.split_off(..length).expect("more bytes")
    }

    fn number(&mut self, length: usize) -> usize {
        self.take(length).iter().fold(0, |number, &byte| number << 8 | usize::from(byte))
    }
}
