//! Bump allocation of zeroed metadata, freed an arena at a time.

use parking_lot::Mutex;
use rjava_arch::address_map::{self, METADATA, PAGE};
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// Class records need this alignment, so every chunk has it.
pub const CHUNK_ALIGNMENT: usize = 512;
const FIRST_CHUNK: usize = 2 << 10;
const LARGEST_SHARED_CHUNK: usize = 64 << 10;
/// Kept back from new classes, for what running classes allocate lazily.
const RESERVE: usize = 32 << 20;

struct Region {
    top: usize,
    /// Free chunks by the logarithm of their size.
    free: [Vec<usize>; 32],
}

static REGION: Mutex<Region> = Mutex::new(Region { top: METADATA.start, free: [const { Vec::new() }; 32] });
static IN_CHUNKS: AtomicUsize = AtomicUsize::new(0);

/// Bytes that arenas hold.
pub fn used_bytes() -> usize {
    IN_CHUNKS.load(Relaxed)
}

pub fn committed_bytes() -> usize {
    REGION.lock().top - METADATA.start
}

/// How much arenas may hold before no more classes are defined.
pub const CAPACITY: usize = METADATA.end - METADATA.start - RESERVE;

#[derive(Default)]
pub struct Arena {
    free: Range<usize>,
    /// What the last aligned allocation skipped.
    gap: Range<usize>,
    chunks: Vec<Range<usize>>,
}

impl Arena {
    pub fn allocate(&mut self, bytes: usize, alignment: usize) -> usize {
        let bytes = bytes.max(1).next_multiple_of(8);
        if alignment <= 8 && self.gap.len() >= bytes {
            self.gap.start += bytes;
            return self.gap.start - bytes;
        }
        let mut start = self.free.start.next_multiple_of(alignment);
        if start + bytes > self.free.end {
            let usual = (FIRST_CHUNK << self.chunks.len().min(16).div_ceil(2)).min(LARGEST_SHARED_CHUNK);
            let chunk = take_chunk(bytes.next_power_of_two().max(usual));
            self.chunks.push(chunk.clone());
            let rest = std::mem::replace(&mut self.free, chunk);
            self.keep_gap(rest);
            start = self.free.start;
        }
        self.keep_gap(self.free.start..start);
        self.free.start = start + bytes;
        start
    }

    fn keep_gap(&mut self, gap: Range<usize>) {
        if gap.len() > self.gap.len() {
            self.gap = gap;
        }
    }
}

impl Drop for Arena {
    fn drop(&mut self) {
        for chunk in &self.chunks {
            // SAFETY: the arena's domain is dead, so nothing refers to its chunks.
            unsafe {
                if chunk.len() >= PAGE {
                    address_map::discard(chunk.clone());
                } else {
                    std::ptr::write_bytes(chunk.start as *mut u8, 0, chunk.len());
                }
            }
            IN_CHUNKS.fetch_sub(chunk.len(), Relaxed);
            REGION.lock().free[chunk.len().ilog2() as usize].push(chunk.start);
        }
    }
}

fn take_chunk(bytes: usize) -> Range<usize> {
    IN_CHUNKS.fetch_add(bytes, Relaxed);
    let mut region = REGION.lock();
    let wanted = bytes.ilog2() as usize;
    let reused = (wanted..32).find_map(|size| Some((size, region.free[size].pop()?)));
    let (size, start) = reused.unwrap_or_else(|| {
        // Whole pages keep every chunk of a page or more page-aligned, so that it can be given back.
        let taken = bytes.max(PAGE);
        assert!(region.top + taken <= METADATA.end, "the class metadata region is full");
        region.top += taken;
        (taken.ilog2() as usize, region.top - taken)
    });
    for half in wanted..size {
        region.free[half].push(start + (1 << half));
    }
    start..start + bytes
}
