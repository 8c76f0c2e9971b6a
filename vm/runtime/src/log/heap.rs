//! The heap in the terms of the collector of HotSpot whose logs are the nearest to ours that readers know: the Serial
//! one, or on JDK 8 the Parallel one, since not every reader understands that release's Serial logs.

use super::habits;
use crate::meta::budget;
use crate::vm;
use rjava_heap::{MAX_TENURING_THRESHOLD, Space, Usage};

/// Eden and the occupied survivor space.
pub(super) fn young(Usage { eden, survivor, .. }: Usage) -> Space {
    Space {
        used: eden.used + survivor.used,
        committed: eden.committed + survivor.committed,
        max: eden.max + survivor.max,
    }
}

pub(super) fn whole(usage: Usage) -> Space {
    Space { used: usage.used(), committed: usage.committed(), max: vm().heap.max_bytes() }
}

/// `8699K->1088K(9792K)`.
pub(super) fn change(before: Space, after: Space) -> String {
    format!("{}K->{}K({}K)", before.used >> 10, after.used >> 10, after.committed >> 10)
}

/// The same for class metadata, from what it took before.
pub(super) fn metadata_change(before: usize) -> String {
    format!("{}K->{}K({}K)", before >> 10, budget::used_bytes() >> 10, budget::reserved_bytes() >> 10)
}

pub(super) fn describe_now() -> String {
    format!("Heap\n{}", describe(vm().heap.usage(), budget::used_bytes()))
}

pub(super) fn describe(usage: Usage, metadata_bytes: usize) -> String {
    let generation = |name, it: Space| format!(" {name:<20} total {}K, used {}K\n", it.committed >> 10, it.used >> 10);
    let space = |name, it: Space| {
        format!("  {name} space {}K, {:3}% used\n", it.committed >> 10, it.used * 100 / it.committed.max(1))
    };
    let [used, reserved] = [metadata_bytes, budget::reserved_bytes()].map(|bytes| bytes >> 10);
    let [young_name, old_name, old_space_name] = match habits().is_unified {
        true => ["def new generation", "tenured generation", " the"],
        false => ["PSYoungGen", "ParOldGen", "object"],
    };
    [
        generation(young_name, young(usage)),
        space("eden", usage.eden),
        space("from", usage.survivor),
        generation(old_name, usage.old),
        space(old_space_name, usage.old),
        format!(" Metaspace       used {used}K, committed {used}K, reserved {reserved}K\n"),
    ]
    .concat()
}

/// After a young collection. `limit` is the word before the highest threshold.
pub(super) fn describe_threshold(after: Usage, limit: &str) -> String {
    let (desired, threshold) = (after.survivor.committed / 2, vm().heap.tenuring_threshold());
    format!("Desired survivor size {desired} bytes, new threshold {threshold} ({limit} {MAX_TENURING_THRESHOLD})")
}

/// After a young collection: a line for each age that a survivor has.
pub(super) fn describe_ages() -> impl Iterator<Item = String> {
    let mut total = 0;
    (1..).zip(vm().heap.survivors_by_age()).filter(|(_, bytes)| *bytes > 0).map(move |(age, bytes)| {
        total += bytes;
        format!("- age {age:3}: {bytes:10} bytes, {total:10} total")
    })
}
