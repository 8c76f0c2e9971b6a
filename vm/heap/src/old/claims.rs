//! Room in the old generation for one object of any size.
//!
//! Zeroing a huge array takes long, so it has three steps: a thread claims the memory, prepares it while pauses may come
//! and go, and then publishes the object. Only a compaction moves the ground under a claim, and so makes it void.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use rjava_arch::address_map::PAGE;

use super::{Index, Old, State};
use crate::bitmap::Bits;
use crate::{ARRAY_BASE_OFFSET, ARRAY_LENGTH_OFFSET, Heap, Layout, MIRROR_SIZE_OFFSET, Ref, Shape};

const LEAST_SEARCHED_REGIONS: usize = 256;

/// Memory that is set aside for a new object. It is lost until the next compaction unless it is published.
#[must_use]
pub struct Claim {
    pub(crate) block: Range<usize>,
    /// The parts that are not known to be zero.
    stale: Vec<Range<usize>>,
    epoch: u64,
}

impl Heap {
    /// Zeroes the memory, which may take long. It needs no object, so the world may stop meanwhile.
    pub fn prepare(&self, claim: &mut Claim) {
        let _no_compaction = self.old.compactions.read();
        if self.old.is_valid(claim) {
            for stale in claim.stale.drain(..) {
                // SAFETY: the memory is committed and the claim's alone.
                unsafe { std::ptr::write_bytes(stale.start as *mut u8, 0, stale.len()) };
            }
            self.old.starts.record(claim.block.clone());
        }
    }

    /// Makes a prepared claim an object with that header, unless it has become void.
    ///
    /// An array gets the greatest length that fits, for the caller to replace with one that gives the same size.
    ///
    /// # Safety
    /// The header is that of a new object, the claim has a size that suits its class, and no pause is under way but the caller's.
    pub unsafe fn publish(&self, claim: Claim, header: u64) -> Option<Ref> {
        if !self.old.is_valid(&claim) {
            return None;
        }
        assert!(claim.stale.is_empty(), "the claim is prepared");
        let (object, layout, bytes) = (Ref::at(claim.block.start), Layout::of(header), claim.block.len());
        object.header().store(header, Relaxed);
        // SAFETY: objects of these shapes have a count there.
        let write = |offset: usize, count: usize| unsafe { *((object.address() + offset) as *mut u32) = count as u32 };
        match layout.shape {
            Shape::ReferenceArray | Shape::PrimitiveArray => {
                write(ARRAY_LENGTH_OFFSET, (bytes - ARRAY_BASE_OFFSET) >> layout.element_shift);
            }
            Shape::Mirror => write(MIRROR_SIZE_OFFSET, bytes),
            _ => {}
        }
        self.old.occupy(claim.block.clone(), claim.block.end);
        // The object may have taken fresh pages, while empty regions that were too small for it keep theirs.
        if self.is_cycle_due(0) || self.old.spare() > self.old.capacity().saturating_sub(self.old.held()) {
            self.call_for_worker();
        }
        Some(object)
    }
}

impl Old {
    /// Takes the regions of the lowest hole that has room, as far as it knows, for a block of up to `wanted` bytes.
    /// `admit` may refuse the block.
    pub(crate) fn claim(&self, bytes: usize, wanted: usize, admit: impl FnOnce(Range<usize>) -> bool) -> Option<Claim> {
        self.change(|index| {
            let class = bytes.ilog2() as usize;
            index.rovers.resize(index.rovers.len().max(class + 1), self.start());
            let found = self.find_hole(index, index.rovers[class], bytes);
            let start = found.unwrap_or_else(|_| self.extent().end);
            let block = start..self.first_with(index, true, start..start + wanted);
            if !admit(block.clone()) {
                return None;
            }
            index.rovers[class] = found.map_or_else(|reached| reached, |start| start + bytes);
            let mut stale: Vec<Range<usize>> = Vec::new();
            for region in self.regions_of(block.clone()) {
                if index.regions.state(region) != State::Released {
                    let whole = self.region(region);
                    let part = whole.start.max(block.start)..whole.end.min(block.end);
                    match stale.last_mut() {
                        Some(last) if last.end == part.start => last.end = part.end,
                        _ => stale.push(part),
                    }
                }
                index.regions.set(region, State::Taken);
            }
            Some(Claim { block, stale, epoch: index.epoch })
        })
    }

    /// Shows everybody the whole objects that fill a claimed block up to `end`, and gives its regions up.
    pub(crate) fn occupy(&self, block: Range<usize>, end: usize) {
        self.occupied().set(block.start..end);
        self.used.fetch_add(end - block.start, Relaxed);
        self.change(|index| {
            for region in self.regions_of(block.clone()) {
                let is_filled = block.start <= self.region(region).start && self.region(region).end <= end;
                index.regions.set(region, if is_filled { State::Full } else { self.survey(region) });
            }
        });
    }

    fn is_valid(&self, claim: &Claim) -> bool {
        self.index.lock().epoch == claim.epoch
    }

    /// It gives up, and says how far it has come, before the search takes much longer than filling the hole would.
    fn find_hole(&self, index: &Index, from: usize, bytes: usize) -> Result<usize, usize> {
        // Regions may have been released and forgotten since the last search.
        let mut from = from.min(self.addresses_of(0..index.regions.len()).end);
        for _ in 0..LEAST_SEARCHED_REGIONS + bytes / PAGE {
            let roomy = index.regions.next_roomy(self.region_of(from));
            // A hole may begin in the region before.
            let searched = self.addresses_of(roomy.saturating_sub(1)..roomy + 1);
            from = from.max(searched.start);
            while from < searched.end {
                let start = self.first_with(index, false, from..searched.end);
                from = self.first_with(index, true, start..start + bytes);
                if from == start + bytes {
                    return Ok(start);
                }
            }
        }
        Err(from)
    }

    /// The first word of `range` that cannot be claimed, or that can; else the range's end.
    fn first_with(&self, index: &Index, is_blocked: bool, range: Range<usize>) -> usize {
        let found = self.regions_of(range.clone()).find_map(|region| {
            let (whole, state) = (self.region(region), index.regions.state(region));
            let part = whole.start.max(range.start)..whole.end.min(range.end);
            if state.is_vacant() || !state.is_available() {
                return (state.is_vacant() != is_blocked).then_some(part.start);
            }
            Some(self.blocked().first_with(is_blocked, part.clone())).filter(|found| part.contains(found))
        });
        found.unwrap_or(range.end)
    }
}
