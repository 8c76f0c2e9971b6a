//! The address space of the code cache, and its table of segments. Both are committed from the bottom, and stay so.

use rjava_arch::address_map;
use std::io;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU32, AtomicUsize};

pub(crate) const BYTES: usize = 192 << 20;
pub(super) const SEGMENT: usize = 64;
const COMMIT_STEP: usize = 2 << 20;
/// How many bytes of code a byte of the table stands for.
const TABLE_SCALE: usize = SEGMENT / size_of::<AtomicU32>();

static START: AtomicUsize = AtomicUsize::new(0);
static TABLE: AtomicUsize = AtomicUsize::new(0);
static COMMITTED_BYTES: AtomicUsize = AtomicUsize::new(0);

/// Called once, before there is any code.
pub(crate) fn reserve() -> io::Result<()> {
    START.store(address_map::reserve_low(BYTES)?.start, Relaxed);
    TABLE.store(address_map::reserve_anywhere(BYTES / TABLE_SCALE)?.start, Relaxed);
    commit(COMMIT_STEP)
}

#[inline]
pub(super) fn start() -> usize {
    START.load(Relaxed)
}

/// Whether the address is in the committed part. Safe to call in a signal handler.
pub fn contains(address: usize) -> bool {
    address.wrapping_sub(start()) < COMMITTED_BYTES.load(Acquire)
}

/// Sees to it that the first `bytes` are committed.
pub(super) fn commit(bytes: usize) -> io::Result<()> {
    let (from, to) = (COMMITTED_BYTES.load(Acquire), bytes.next_multiple_of(COMMIT_STEP).min(BYTES));
    if from < to {
        let table = TABLE.load(Relaxed);
        address_map::commit(table + from / TABLE_SCALE..table + to / TABLE_SCALE)?;
        address_map::commit_code(start() + from..start() + to)?;
        COMMITTED_BYTES.fetch_max(to, Release);
    }
    Ok(())
}

/// An entry for each committed segment: the address of its block, or 0. Safe to call in a signal handler.
#[inline]
pub(super) fn segments() -> &'static [AtomicU32] {
    match COMMITTED_BYTES.load(Acquire) {
        0 => &[],
        // SAFETY: that much of the table is committed for good, and it started as zeros.
        bytes => unsafe { std::slice::from_raw_parts(TABLE.load(Relaxed) as *const AtomicU32, bytes / SEGMENT) },
    }
}
