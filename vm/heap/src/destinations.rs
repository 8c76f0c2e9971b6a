//! Where a full collection moves each block of the [bitmap](crate::bitmap).
//!
//! An object's new address is its block's plus the marked words before it in the block. No object has to be read for
//! that, so references can be updated in any order, even while their targets are being moved.

use std::io;
use std::ops::Range;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use crate::bitmap::{BLOCK, Bitmap, Bits, bit_of, block_of, blocks_of};
use crate::table::Table;
use crate::{KIB, Ref, WORD};

/// The unit in which compaction is shared out.
pub(crate) const CHUNK: usize = 128 * KIB;

pub(crate) struct Destinations {
    /// For each block, the new place of its first marked word, as a reference's bits.
    blocks: Table<AtomicU32>,
    /// For each chunk that a marked object reaches into from below, where that object ends, as a reference's bits.
    overhangs: Table<AtomicU32>,
}

impl Destinations {
    pub fn new(heap_end: usize) -> io::Result<Destinations> {
        let overhangs = Table::new(chunk_of(heap_end) + 1)?;
        overhangs.commit(0..overhangs.len())?;
        Ok(Destinations { blocks: Table::new(block_of(heap_end) + 1)?, overhangs })
    }

    pub fn commit(&self, range: Range<usize>) -> io::Result<()> {
        self.blocks.commit(blocks_of(range))
    }

    /// For a marked object that may reach into another chunk.
    #[cold]
    pub fn note_overhang(&self, object: Range<usize>) {
        for entry in &self.overhangs[chunk_of(object.start) + 1..chunk_of(object.end - WORD) + 1] {
            entry.store(Ref::bits_at(object.end), Relaxed);
        }
    }

    /// The first address from the start of `chunk` on that is not inside an earlier chunk's marked object.
    pub fn own_start(&self, chunk: usize) -> usize {
        chunk.max(Ref::address_of(self.overhangs[chunk_of(chunk)].load(Relaxed)))
    }

    /// Assigns the marked words of `space` their places from `destination` on, and returns where they end.
    pub fn assign(&self, marks: &Bitmap, space: Range<usize>, mut destination: usize) -> usize {
        for (block, entry) in space.clone().step_by(BLOCK).zip(&self.blocks[blocks_of(space)]) {
            let bits = marks.block(block);
            if bits != 0 {
                entry.store(Ref::bits_at(destination), Relaxed);
                destination += bits.count_ones() as usize * WORD;
            }
        }
        destination
    }

    /// Where a marked object goes.
    #[inline(always)]
    pub fn of(&self, marks: &Bitmap, object: Ref) -> Ref {
        let address = object.address();
        let words_before = (marks.block(address) & ((1 << bit_of(address)) - 1)).count_ones();
        let bits = self.blocks[block_of(address)].load(Relaxed) + Ref::bits_at(words_before as usize * WORD);
        Ref::decode(bits).expect("a marked object has a place")
    }

    /// Takes all parts of the heap that held objects when marking began.
    pub fn clear(&self, occupied: impl IntoIterator<Item = Range<usize>>) {
        occupied.into_iter().filter(|range| !range.is_empty()).for_each(|range| self.blocks.clear(blocks_of(range)));
        self.overhangs.clear(0..self.overhangs.len());
    }
}

fn chunk_of(address: usize) -> usize {
    block_of(address) / (CHUNK / BLOCK)
}
