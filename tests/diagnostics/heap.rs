//! Class histograms and heap dumps.

use crate::hprof::reachable_instances;
use crate::support::{command, jdk, succeed};
use crate::{Vm, assert_has};
use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};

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
    let markers = reachable_instances("Target$Marker", &vm.folder.path().join("heap"));
    let mut numbers: Vec<_> = markers.iter().map(|fields| u32::from_be_bytes(*fields.first_chunk().unwrap())).collect();
    numbers.sort_unstable();
    assert_eq!(numbers, Vec::from_iter(0..1234));
}

#[test]
fn overwriting_makes_a_private_file_and_follows_no_link() {
    let vm = Vm::scene("", "idle");
    let [heap, twin, link] = ["heap", "twin", "link"].map(|name| vm.folder.path().join(name));
    fs::write(&heap, "old").unwrap();
    fs::set_permissions(&heap, Permissions::from_mode(0o666)).unwrap();
    fs::hard_link(&heap, &twin).and_then(|()| symlink(&twin, link)).unwrap();
    assert_has(&vm.jcmd("GC.heap_dump -overwrite heap"), &["Heap dump file created ["]);
    assert_eq!(heap.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert_has(&vm.jcmd("GC.heap_dump -overwrite link"), &["Unable to create link: "]);
    assert_eq!(fs::read_to_string(twin).unwrap(), "old");
}

#[test]
fn only_the_first_exhaustion_is_dumped() {
    let vm = Vm::scene("-Xmx8m -XX:+HeapDumpOnOutOfMemoryError", "exhaust");
    let name = format!("java_pid{}.hprof", vm.pid);
    assert_has(&vm.output(), &[&format!("java.lang.OutOfMemoryError: Java heap space\nDumping heap to {name} ...\n")]);
    assert_eq!(vm.output().matches("Dumping heap").count(), 1);
    assert!(reachable_instances("Target$Marker", &vm.folder.path().join(name)).len() > 100_000);
}
