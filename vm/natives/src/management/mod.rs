//! The function table behind `java.lang.management`, which the JDK's libmanagement and libmanagement_ext call.

pub mod agent;
mod attributes;
mod commands;
mod flags;
mod memory;
mod notifications;
mod pools;
mod thread_info;
mod thread_usage;

pub use pools::record_collection;

use rjava_runtime::{Handle, Result, Thread, known};
use std::sync::OnceLock;

// The versions have the same functions in different places.
const VERSION_1: i32 = 0x2001_0000;
const VERSION_2: i32 = 0x2002_0000;
const VERSION_3: i32 = 0x2003_0000;
const VERSION_4: i32 = 0x2004_0000;

/// Made for the version that the JDK asks for first.
static INTERFACE: OnceLock<(i32, Vec<usize>)> = OnceLock::new();

#[unsafe(no_mangle)]
extern "C" fn JVM_GetManagement(version: i32) -> *const usize {
    match version {
        VERSION_1 | VERSION_2 | VERSION_3 | VERSION_4 => INTERFACE.get_or_init(|| (version, table(version))).1.as_ptr(),
        _ => std::ptr::null(),
    }
}

fn table(version: i32) -> Vec<usize> {
    let mut table = vec![0; 40];
    macro_rules! entries {
        ($($index:literal $function:path,)*) => { $(table[$index] = $function as *const () as usize;)* };
    }
    // The gaps are reserved, or called by no library.
    entries! {
        2 version_in_use,
        3 attributes::optional_support,
        4 thread_info::fill_thread_infos,
        5 memory::pools_of,
        6 memory::managers_of,
        7 memory::pool_usage,
        8 memory::pool_peak,
        9 thread_usage::allocated_bytes,
        10 thread_usage::fill_allocated_bytes,
        11 memory::total_usage,
        12 attributes::number,
        13 attributes::switch,
        14 attributes::set_switch,
        16 thread_info::monitor_deadlocks,
        18 flags::names,
        19 flags::describe,
        20 thread_usage::fill_internal_times,
        21 attributes::reset,
        22 notifications::set_sensor,
        23 notifications::set_threshold,
        24 memory::pool_usage_after_collection,
        25 memory::describe_extra_attributes,
        26 memory::last_collection,
        27 thread_usage::cpu_time,
        28 thread_usage::fill_cpu_times,
        29 commands::dump_heap,
        30 thread_info::deadlocks,
        31 flags::set,
        32 thread_usage::total_allocated_bytes,
        33 thread_info::dump_threads,
        34 notifications::announce_collections,
        35 commands::names,
        36 commands::describe,
        37 commands::describe_arguments,
        38 commands::execute,
        39 commands::announce_changes,
    }
    match version {
        VERSION_1 => {
            (table[0], table[32]) = (table[32], table[33]);
            entries! { 33 thread_info::dump_whole_threads, }
            table[1] = table.remove(9);
            table.insert(4, 0);
            table.insert(6, crate::exports::system::JVM_GetVmArguments as *const () as usize);
        }
        VERSION_2 => table[1] = table.remove(9),
        VERSION_4 => table.insert(9, table[32]),
        _ => {}
    }
    table
}

extern "C" fn version_in_use() -> i32 {
    // JDK 8 asks for 1.0, and offers synchronizers and notifications only if the answer is a later 1.x.
    const LAST_OF_VERSION_1: i32 = VERSION_1 | 0x203;
    INTERFACE.get().map_or(0, |interface| if interface.0 == VERSION_1 { LAST_OF_VERSION_1 } else { interface.0 })
}

fn new_string_array<'a>(t: &mut Thread, texts: impl IntoIterator<Item = &'a str>) -> Result<Handle> {
    t.new_array_from(known().string.class, texts, |t, text| t.new_string(text))
}
