//! What takes gigabytes to show.

use crate::{Vm, assert_has, trial};
use libtest_mimic::Trial;
use nix::sys::stat::Mode;
use nix::unistd::mkfifo;
use procfs::{Current, Meminfo};
use std::fs::File;
use std::{io, thread};

pub fn trials() -> [Trial; 1] {
    let has_room = Meminfo::current().unwrap().mem_available > Some(8 << 30);
    [trial("large_heap::a_cut_array_is_warned_of".into(), has_room.then_some(a_cut_array_is_warned_of))]
}

fn a_cut_array_is_warned_of() {
    let mut vm = Vm::scene("-Xmx8g", "huge-array");
    let pipe = vm.folder.path().join("pipe");
    mkfifo(&pipe, Mode::S_IRWXU).unwrap();
    let reader = thread::spawn(|| io::copy(&mut File::open(pipe).unwrap(), &mut io::sink()).unwrap());
    let warning = "warning: cannot dump array of type long[] with length 540000000; truncating to length 536870909\n";
    assert_has(&vm.jcmd("GC.heap_dump -overwrite pipe"), &[warning, "Heap dump file created"]);
    vm.await_output(warning);
    assert!(reader.join().unwrap() > 1 << 32);
}
