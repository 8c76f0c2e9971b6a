//! The counters of the heap, the collector and class metadata.

use super::{Registry, Unit};
use attach_protocol::perf::{Counter, Text};
use rjava_heap::Space;
use rjava_runtime::gc::CollectionKind::{self, EndOfMarking, Full, Young};
use rjava_runtime::gc::{self, Collection};
use rjava_runtime::meta::budget;
use rjava_runtime::vm;

const IDLE_CAUSE: &str = "No GC";

pub(super) struct MemoryCounters {
    /// Eden, both survivor spaces, the old generation, metadata.
    spaces: [SpaceCounters; 5],
    young_capacity: Counter<'static>,
    old_capacity: Counter<'static>,
    collectors: Vec<CollectorCounters>,
    tenuring_threshold: Counter<'static>,
    desired_survivor_size: Counter<'static>,
    last_cause: Text<'static>,
}

struct SpaceCounters {
    used: Counter<'static>,
    capacity: Counter<'static>,
}

struct CollectorCounters {
    kinds: &'static [CollectionKind],
    invocations: Counter<'static>,
    time: Counter<'static>,
    last_entry: Counter<'static>,
    last_exit: Counter<'static>,
}

impl MemoryCounters {
    pub fn new(registry: &mut Registry) -> MemoryCounters {
        let [eden, survivor, _, old, metadata] = spaces();
        let mut generation = |number, name, spaces: &[Space]| {
            let prefix = format!("sun.gc.generation.{number}");
            let sum = |size: fn(&Space) -> usize| spaces.iter().map(size).sum::<usize>() as i64;
            registry.label(&format!("{prefix}.name"), name);
            registry.constant(&format!("{prefix}.spaces"), Unit::None, spaces.len() as i64);
            registry.constant(&format!("{prefix}.minCapacity"), Unit::Bytes, sum(|space| space.committed));
            registry.constant(&format!("{prefix}.maxCapacity"), Unit::Bytes, sum(|space| space.max));
            registry.variable(&format!("{prefix}.capacity"), Unit::Bytes)
        };
        let (young_capacity, old_capacity) =
            (generation(0, "new", &[eden, survivor, survivor]), generation(1, "old", &[old]));
        let spaces = [
            ("generation.0.space.0", "eden", eden.max),
            ("generation.0.space.1", "s0", survivor.max),
            ("generation.0.space.2", "s1", survivor.max),
            ("generation.1.space.0", "old", old.max),
            ("metaspace", "metadata", metadata.max),
        ];
        let spaces = spaces.map(|(path, name, max)| SpaceCounters::new(registry, path, name, max));
        // All metadata is in one space. jstat expects to see a second, which is empty when a VM has none.
        SpaceCounters::new(registry, "compressedclassspace", "none", 0);

        registry.label("sun.gc.policy.name", "Copy:MarkCompact");
        registry.constant("sun.gc.policy.collectors", Unit::None, collectors().len() as i64);
        registry.constant("sun.gc.policy.generations", Unit::None, 2);
        registry.constant("sun.gc.policy.maxTenuringThreshold", Unit::None, rjava_heap::MAX_TENURING_THRESHOLD as i64);
        registry.text("sun.gc.cause", IDLE_CAUSE);
        MemoryCounters {
            spaces,
            young_capacity,
            old_capacity,
            collectors: (0..)
                .zip(collectors())
                .map(|(number, &it)| CollectorCounters::new(registry, number, it))
                .collect(),
            tenuring_threshold: registry.variable("sun.gc.policy.tenuringThreshold", Unit::None),
            desired_survivor_size: registry.variable("sun.gc.policy.desiredSurvivorSize", Unit::Bytes),
            last_cause: registry.text("sun.gc.lastCause", IDLE_CAUSE),
        }
    }

    pub fn record_collection(&self, collection: &Collection) {
        self.last_cause.set(collection.cause);
        self.record_totals();
    }

    pub fn record_totals(&self) {
        for counters in &self.collectors {
            let totals = gc::totals(counters.kinds);
            counters.invocations.set(totals.count as i64);
            counters.time.set(totals.time.as_nanos() as i64);
            if let Some(last) = totals.last {
                let entry = last.started - vm().started;
                counters.last_entry.set(entry.as_nanos() as i64);
                counters.last_exit.set((entry + last.duration).as_nanos() as i64);
            }
        }
        self.tenuring_threshold.set(vm().heap.tenuring_threshold() as i64);
        self.record_usage();
    }

    /// Returns whether more or less is in use than the last time.
    pub fn record_usage(&self) -> bool {
        let [eden, empty, survivor, old, metadata] = spaces();
        // jstat's `O` is a share of this. What is committed follows the live data, and so would hide a leak.
        let young = eden.committed + 2 * survivor.committed;
        let reachable = old.max.saturating_sub(young).max(old.used);
        let all = [eden, empty, survivor, Space { committed: reachable, ..old }, metadata];
        let has_changed = self.spaces.iter().zip(all).any(|(counters, now)| counters.used.get() != now.used as i64);
        for (counters, space) in self.spaces.iter().zip(all) {
            counters.used.set(space.used as i64);
            counters.capacity.set(space.committed as i64);
        }
        self.young_capacity.set(young as i64);
        self.old_capacity.set(old.committed as i64);
        self.desired_survivor_size.set(survivor.committed as i64 / 2);
        has_changed
    }
}

/// Its name, and what it counts.
type Collector = (&'static str, &'static [CollectionKind]);

/// jstat adds up their times, so each pause counts once.
fn collectors() -> &'static [Collector] {
    if vm().contract().counts_concurrent_collections {
        &[("Young", &[Young]), ("Full", &[Full]), ("End of Marking", &[EndOfMarking])]
    } else {
        &[("Young", &[Young, EndOfMarking]), ("Full", &[Full])]
    }
}

/// The survivor space that holds objects is always shown second.
fn spaces() -> [Space; 5] {
    let usage = vm().heap.usage();
    let used = budget::used_bytes();
    let metadata = Space { used, committed: used, max: rjava_arch::address_map::LOW.len() };
    [usage.eden, Space { used: 0, ..usage.survivor }, usage.survivor, usage.old, metadata]
}

impl SpaceCounters {
    fn new(registry: &mut Registry, path: &str, name: &str, max: usize) -> SpaceCounters {
        registry.label(&format!("sun.gc.{path}.name"), name);
        registry.constant(&format!("sun.gc.{path}.minCapacity"), Unit::Bytes, 0);
        registry.constant(&format!("sun.gc.{path}.maxCapacity"), Unit::Bytes, max as i64);
        let mut size = |which| registry.variable(&format!("sun.gc.{path}.{which}"), Unit::Bytes);
        SpaceCounters { used: size("used"), capacity: size("capacity") }
    }
}

impl CollectorCounters {
    fn new(registry: &mut Registry, number: u32, (name, kinds): Collector) -> CollectorCounters {
        let path = |leaf| format!("sun.gc.collector.{number}.{leaf}");
        registry.label(&path("name"), name);
        CollectorCounters {
            kinds,
            invocations: registry.total(&path("invocations"), Unit::Events),
            time: registry.total(&path("time"), Unit::Ticks),
            last_entry: registry.variable(&path("lastEntryTime"), Unit::Ticks),
            last_exit: registry.variable(&path("lastExitTime"), Unit::Ticks),
        }
    }
}
