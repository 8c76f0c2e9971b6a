//! Where arenas get their chunks.
//!
//! Free memory is always zero, and its whole pages belong to the system. Sizes that are powers of two were turned down:
//! with one class in each loader they waste a third.

use crate::holes::Holes;
use rjava_arch::address_map::{self, LOW, LOW_STEP, PAGE};
use rjava_heap::header::CLASS_ALIGNMENT;
use rjava_locks::{Mutex, rank};
use std::io;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

const MIB: usize = 1 << 20;
/// Kept from new classes, for what running code needs where it cannot throw.
const RESERVE_BYTES: usize = 32 * MIB;
const FAR_STEP: usize = 4 * MIB;

static RESERVE_START: AtomicUsize = AtomicUsize::new(0);
static IS_PIECE_COMMITTED: [AtomicBool; LOW.end / LOW_STEP] = [const { AtomicBool::new(false) }; _];

pub(super) static NEAR: Pool = Pool::new(more_near);
pub(super) static RESERVED: Pool = Pool::new(|step, _| (step == 0).then(open_reserve));
pub(super) static FAR: Pool = Pool::new(|_, bytes| address_map::map_anywhere(bytes.next_multiple_of(FAR_STEP)).ok());

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Zone {
    /// Below 2 GiB, for what a header, a `Link` or an instruction names in 32 bits.
    Near,
    /// Anywhere, for what only Rust reads.
    Far,
}

impl Zone {
    /// The size and the address of a chunk are multiples of this.
    pub(super) fn granule(self) -> usize {
        if self == Zone::Near { CLASS_ALIGNMENT } else { 16 }
    }

    pub(super) fn try_take(self, bytes: usize) -> Option<Range<usize>> {
        self.pool().take(bytes)
    }

    fn pool(self) -> &'static Pool {
        if self == Zone::Near { &NEAR } else { &FAR }
    }

    /// For callers that cannot throw. The limits stop all growth long before this can fail.
    pub(super) fn take(self, bytes: usize) -> Range<usize> {
        let give_up = || crate::boot::abandon("# There is insufficient memory for class metadata.\n");
        self.try_take(bytes).or_else(|| RESERVED.take(bytes.next_multiple_of(CLASS_ALIGNMENT))).unwrap_or_else(give_up)
    }
}

/// # Safety
/// The chunks came from that zone, and nothing refers to them any more.
pub(super) unsafe fn give_back(zone: Zone, chunks: &mut [Range<usize>]) {
    let pool_of = |address| if reserve().contains(&address) { &RESERVED } else { zone.pool() };
    // Neighbours go back together, which saves most system calls.
    chunks.sort_unstable_by_key(|chunk| chunk.start);
    for run in chunks.chunk_by(|low, high| low.end == high.start && may_join_at(high.start)) {
        let Range { start, end } = run[0].start..run[run.len() - 1].end;
        // Others must not wait long for the pool's lock.
        for from in (start / MIB * MIB..end).step_by(MIB) {
            // SAFETY: by the caller's word.
            unsafe { pool_of(start).give_back(from.max(start)..end.min(from + MIB)) };
        }
    }
}

/// Whether the address is in memory that has been committed for the near zone. Signal handlers ask too.
pub(super) fn is_near(address: usize) -> bool {
    IS_PIECE_COMMITTED.get(address / LOW_STEP).is_some_and(|piece| piece.load(Relaxed))
}

/// Whether two chunks of a zone that meet there are of one pool.
pub(super) fn may_join_at(address: usize) -> bool {
    address != reserve().start && address != reserve().end
}

/// Called once, before there is any metadata. The first piece is committed now, as the system may refuse it later.
pub(crate) fn set_reserve_aside() -> io::Result<()> {
    let start = address_map::reserve_low(RESERVE_BYTES)?.start;
    RESERVE_START.store(start, Relaxed);
    commit_pieces(start..start + LOW_STEP).map(drop)
}

fn reserve() -> Range<usize> {
    let start = RESERVE_START.load(Relaxed);
    start..start + RESERVE_BYTES
}

fn open_reserve() -> Range<usize> {
    commit_pieces(reserve()).unwrap_or(reserve().start..reserve().start + LOW_STEP)
}

fn more_near(_: usize, _: usize) -> Option<Range<usize>> {
    // A piece that is reserved in vain would be lost.
    if !address_map::has_room_for(LOW_STEP) {
        return None;
    }
    address_map::reserve_low(LOW_STEP).and_then(commit_pieces).ok()
}

fn commit_pieces(range: Range<usize>) -> io::Result<Range<usize>> {
    address_map::commit(range.clone())?;
    let pieces = &IS_PIECE_COMMITTED[range.start / LOW_STEP..range.end / LOW_STEP];
    pieces.iter().for_each(|piece| piece.store(true, Relaxed));
    Ok(range)
}

/// Given how often it has succeeded and the bytes that are wanted, more zeroed memory. It may be too little.
type Growth = fn(usize, usize) -> Option<Range<usize>>;

pub(super) struct Pool {
    state: Mutex<rank::Leaf, State>,
    grow: Growth,
    used: AtomicUsize,
}

struct State {
    holes: Holes,
    steps: usize,
    mapped: usize,
}

impl Pool {
    const fn new(grow: Growth) -> Pool {
        let state = State { holes: Holes::new(), steps: 0, mapped: 0 };
        Pool { state: Mutex::new(state), grow, used: AtomicUsize::new(0) }
    }

    pub fn used_bytes(&self) -> usize {
        self.used.load(Relaxed)
    }

    pub fn mapped_bytes(&self) -> usize {
        self.state.lock().mapped
    }

    pub fn has_hole_of(&self, bytes: usize) -> bool {
        self.state.lock().holes.best_fit(bytes).is_some()
    }

    fn take(&self, bytes: usize) -> Option<Range<usize>> {
        let mut state = self.state.lock();
        loop {
            if let Some(chunk) = state.holes.take(bytes) {
                self.used.fetch_add(bytes, Relaxed);
                return Some(chunk);
            }
            self.add_more(&mut state, bytes)?;
        }
    }

    /// The system may grant now what it has refused before.
    pub fn grow_by(&self, bytes: usize) -> bool {
        self.add_more(&mut self.state.lock(), bytes).is_some()
    }

    fn add_more(&self, state: &mut State, bytes: usize) -> Option<()> {
        let more = (self.grow)(state.steps, bytes)?;
        state.steps += 1;
        state.mapped += more.len();
        state.holes.add(more);
        Some(())
    }

    /// # Safety
    /// The chunk is this pool's, and nothing refers to it any more.
    unsafe fn give_back(&self, chunk: Range<usize>) {
        let mut state = self.state.lock();
        let hole = state.holes.add(chunk.clone());
        let first_page = hole.start.next_multiple_of(PAGE).max(chunk.start / PAGE * PAGE);
        let pages = first_page..(hole.end / PAGE * PAGE).min(chunk.end.next_multiple_of(PAGE));
        let rest =
            if pages.is_empty() { [chunk.clone(), 0..0] } else { [chunk.start..pages.start, pages.end..chunk.end] };
        // SAFETY: all of this lies in the hole, from which nobody can take while the lock is held.
        unsafe {
            for part in rest.into_iter().filter(|part| !part.is_empty()) {
                std::ptr::write_bytes(part.start as *mut u8, 0, part.len());
            }
            if !pages.is_empty() {
                address_map::discard(pages);
            }
        }
        self.used.fetch_sub(chunk.len(), Relaxed);
    }
}
