//! From the flags and the machine to a heap. What the VM chooses here is written back to the flags.

use crate::execution::code_region;
use crate::threads::fences;
use rjava_arch::address_map;
use rjava_heap::{Encoding, Goals, Heap, HugePages, MAX_HEAP_BYTES, Options, Pages};
use rjava_options::{Flags, Origin};
use std::fmt::Display;
use std::time::Duration;

const MIB: u64 = 1 << 20;
/// A longer goal for pauses is as good as none.
const LONGEST_GOAL_MS: u64 = 1_000_000;
/// A share of memory is rounded up to this.
const ALIGNMENT: u64 = 2 * MIB;
/// No limit is chosen below this, unless even `MinRAMPercentage` of the memory is less.
const SMALL_HEAP: u64 = 96 * MIB * 13 / 10;
/// What is set aside under `ulimit -v` for cards and class metadata, before the heap gets a share.
const METADATA_ALLOWANCE: u64 = 512 * MIB;
/// Beyond so many processors, only every second one gets a worker.
const FULLY_USED_PROCESSORS: usize = 8;
/// So many lose more by fighting over the cache lines of cards than by testing each card first.
const MANY_PROCESSORS: usize = 8;

pub(crate) fn create_heap(flags: &mut Flags, processors: usize) -> Result<Heap, String> {
    convert_fractions(flags);
    choose_sizes(flags)?;
    let encoding = super::encoding::choose_encoding(flags)?;
    if flags.parallel_gc_threads == 0 {
        choose(flags, "ParallelGCThreads", processors.min(processors.midpoint(FULLY_USED_PROCESSORS)));
    }
    if flags.conc_gc_threads == 0 {
        choose(flags, "ConcGCThreads", flags.parallel_gc_threads.div_ceil(4));
    }
    if processors >= MANY_PROCESSORS && !is_set(flags, "UseCondCardMark") {
        flags.apply("+UseCondCardMark", Origin::Ergonomic).expect("a switch");
    }
    let options = heap_options(flags, encoding);
    let heap = Heap::new(options).map_err(|error| {
        format!("Could not reserve enough space for {}KB object heap: {error}", options.max_bytes >> 10)
    })?;

    let [least_young, most_young] = options.young_bytes();
    let initial = heap.usage().committed();
    let sizes = [("InitialHeapSize", initial), ("MinHeapSize", initial), ("SoftMaxHeapSize", heap.max_bytes())];
    for (name, bytes) in sizes {
        if flags.get(name).is_some_and(|flag| flag.value == rjava_options::Value::Size(0)) {
            choose(flags, name, bytes);
        }
    }
    let young = [("NewSize", flags.new_size, least_young), ("MaxNewSize", flags.max_new_size, most_young)];
    for (name, given, bytes) in young {
        // Rounding to pages is not worth telling.
        if given.abs_diff(bytes as u64) > 2 * address_map::PAGE as u64 {
            choose(flags, name, bytes);
        }
    }
    Ok(heap)
}

/// Read before each collection, since these flags are manageable.
pub(super) fn goals(flags: &Flags) -> Goals {
    Goals {
        soft_max_bytes: given(flags.soft_max_heap_size.get()).unwrap_or(usize::MAX),
        min_free_percent: flags.min_heap_free_ratio.get().0 as usize,
        max_free_percent: flags.max_heap_free_ratio.get().0 as usize,
    }
}

fn convert_fractions(flags: &mut Flags) {
    let fractions = [
        ("InitialRAMFraction", flags.initial_ram_fraction, "InitialRAMPercentage"),
        ("MinRAMFraction", flags.min_ram_fraction, "MinRAMPercentage"),
        ("MaxRAMFraction", flags.max_ram_fraction, "MaxRAMPercentage"),
        ("DefaultMaxRAMFraction", flags.default_max_ram_fraction, "MaxRAMPercentage"),
    ];
    for (fraction, divisor, percentage) in fractions {
        if is_set(flags, fraction) && !is_set(flags, percentage) {
            choose(flags, percentage, 100.0 / divisor.0 as f64);
        }
    }
}

/// Settles the maximum, and the initial size if any flag speaks of it.
fn choose_sizes(flags: &mut Flags) -> Result<(), String> {
    if flags.aggressive_heap && flags.max_heap().is_none() {
        choose_aggressively(flags)?;
    }
    let least = flags.initial_heap_size.max(flags.min_heap_size);
    let has_initial_share = flags.initial_heap().is_none() && flags.initial_ram_percentage > 0.0;
    if flags.max_ram == 0 && (flags.max_heap().is_none() || has_initial_share) {
        choose(flags, "MaxRAM", rjava_container::memory(flags.use_container_support));
    }
    if flags.max_heap().is_none() {
        choose(flags, "MaxHeapSize", default_limit(flags).max(least));
    }
    if flags.initial_heap().is_none() {
        let share = aligned(share_of(flags.max_ram, flags.initial_ram_percentage));
        let initial = share.min(flags.max_heap_size).max(least);
        if initial > 0 {
            choose(flags, "InitialHeapSize", initial);
        }
    }
    if flags.min_heap_size == 0 && flags.initial_heap().is_some() {
        choose(flags, "MinHeapSize", flags.initial_heap_size);
    }
    flags.heap_contradiction().map_or(Ok(()), Err)
}

fn choose_aggressively(flags: &mut Flags) -> Result<(), String> {
    let memory = rjava_container::memory(flags.use_container_support);
    if memory < 256 * MIB {
        return Err("-XX:+AggressiveHeap needs at least 256 MiB of memory".into());
    }
    let size = aligned((memory / 2).min(memory - 160 * MIB));
    choose(flags, "MaxHeapSize", size.max(flags.initial_heap_size));
    if flags.initial_heap().is_none() {
        choose(flags, "InitialHeapSize", size);
    }
    Ok(())
}

fn default_limit(flags: &Flags) -> u64 {
    let mut limit = share_of(flags.max_ram, flags.min_ram_percentage);
    if limit >= SMALL_HEAP {
        limit = share_of(flags.max_ram, flags.max_ram_percentage).max(SMALL_HEAP);
    }
    if flags.ergo_heap_size_limit != 0 {
        limit = limit.min(flags.ergo_heap_size_limit);
    }
    if let Some(address_space) = address_map::limit() {
        // The young generation takes address space of its own, and half of what is free is left to threads and libraries.
        let free = address_space.saturating_sub(code_region::BYTES as u64 + METADATA_ALLOWANCE);
        limit = limit.min((free / 4).max(8 * MIB));
    }
    aligned(limit).max(ALIGNMENT)
}

fn share_of(memory: u64, percent: f64) -> u64 {
    (memory as f64 * percent / 100.0) as u64
}

fn aligned(bytes: u64) -> u64 {
    bytes.min(MAX_HEAP_BYTES as u64).next_multiple_of(ALIGNMENT)
}

fn heap_options(flags: &Flags, encoding: Encoding) -> Options {
    let huge = match (flags.use_transparent_huge_pages, is_set(flags, "UseTransparentHugePages")) {
        _ if flags.use_large_pages => HugePages::Everywhere,
        (true, true) => HugePages::Everywhere,
        (true, false) => HugePages::BeyondStart,
        (false, _) => HugePages::Nowhere,
    };
    Options {
        initial_bytes: flags.initial_heap_size as usize,
        min_bytes: given(flags.min_heap_size),
        max_bytes: flags.max_heap_size as usize,
        encoding,
        min_young_bytes: given(flags.new_size),
        max_young_bytes: given(flags.max_new_size).map(|most| most.max(flags.new_size as usize)),
        old_parts: flags.new_ratio as usize,
        goals: goals(flags),
        soft_ms_per_free_mib: flags.soft_ref_lru_policy_ms_per_mb.try_into().unwrap_or(i64::MAX),
        pages: Pages { huge, pre_touch: flags.always_pre_touch },
        workers: flags.parallel_gc_threads as usize,
        concurrent_workers: flags.conc_gc_threads as usize,
        pause_goal: is_set(flags, "MaxGCPauseMillis")
            .then(|| Duration::from_millis(flags.max_gc_pause_millis.clamp(1, LONGEST_GOAL_MS))),
        heavy_fence: fences::heavy,
        stresses_cycles: flags.stress_cycles,
        verify: flags.verify_heap,
        give_up,
    }
}

/// The heap is half collected, so nothing may run that looks at it.
fn give_up(error: std::io::Error) -> ! {
    let report = format!(
        "# There is insufficient memory for the Java Runtime Environment to continue.\n\
         # The system refused memory during a collection: {error}\n"
    );
    crate::print(report.as_bytes());
    // SAFETY: `_exit` has no preconditions.
    unsafe { libc::_exit(1) }
}

fn given(bytes: u64) -> Option<usize> {
    (bytes != 0).then_some(bytes as usize)
}

fn is_set(flags: &Flags, name: &str) -> bool {
    flags.get(name).is_some_and(|flag| flag.origin != Origin::Default)
}

pub(super) fn choose(flags: &mut Flags, name: &str, value: impl Display) {
    flags.apply(&format!("{name}={value}"), Origin::Ergonomic).expect("a value within the flag's range");
}
