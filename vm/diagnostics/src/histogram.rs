//! The class histogram of `jmap -histo`.

use crate::dump::describe_module;
use rjava_runtime::{Class, Thread, gc};
use rustc_hash::FxHashMap;
use std::fmt::Write;

#[derive(Default)]
struct Tally {
    instances: u64,
    bytes: u64,
}

pub fn take(t: &mut Thread, live_only: bool) -> String {
    if live_only {
        gc::collect_fully(t, "Heap Inspection Initiated GC");
    }
    let mut tallies = FxHashMap::<&'static Class, Tally>::default();
    t.stop_the_world("GC_HeapInspection").for_each_object(t, |object| {
        let tally = tallies.entry(object.class()).or_default();
        tally.instances += 1;
        tally.bytes += object.size() as u64;
    });
    let mut rows: Vec<_> = tallies.into_iter().collect();
    rows.sort_by_key(|(class, tally)| (std::cmp::Reverse(tally.bytes), class.name.0));

    let mut text = format!(" num     #instances         #bytes  class name (module)\n{:-<55}\n", "");
    for (rank, (class, Tally { instances, bytes })) in (1..).zip(&rows) {
        let module = describe_module(class).map(|module| format!(" ({module})")).unwrap_or_default();
        let _ = writeln!(text, "{rank:4}: {instances:13} {bytes:14}  {class}{module}");
    }
    let total = |part: fn(&Tally) -> u64| rows.iter().map(|(_, tally)| part(tally)).sum::<u64>();
    text + &format!("Total {:13} {:14}\n", total(|tally| tally.instances), total(|tally| tally.bytes))
}
