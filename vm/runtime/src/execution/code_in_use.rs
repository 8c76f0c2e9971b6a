//! Finding out which code still has frames, while the program runs.
//!
//! The threads are looked at a few at a time, so the answer holds only for code that gains no frames meanwhile: no call
//! or loop leads to it any more, and its [`FrozenMark`](crate::continuations::FrozenMark) shows that no frame of it has
//! been on its way from one thread to another.
//!
//! Settled frames do not change, so a deep stack is read in pieces. A thread that returns into the unread part is read
//! again from the top, in longer pieces.

use super::frames::frames_and_barriers_from;
use super::{Frame, code};
use crate::Thread;
use crate::threads::{FRAMES_IN_A_PIECE, StoppedThread};
use rjava_locks::{Mutex, rank};
use rustc_hash::FxHashSet;

/// Each may have to wait until the others have been read.
const THREADS_AT_ONCE: usize = 4;

#[derive(Default)]
pub struct CodeInUse {
    starts: FxHashSet<usize>,
}

impl CodeInUse {
    /// Reaches safepoints. Afterwards every thread has also left whatever stub it was in.
    pub fn find(t: &mut Thread) -> CodeInUse {
        // A thread has room for one search's place.
        static SEARCHING: Mutex<rank::CodeSearch, ()> = Mutex::new(());
        let _alone = t.acquire(&SEARCHING);
        let (mut found, mut deep) = (CodeInUse::default(), Vec::new());
        t.handshake_all(THREADS_AT_ONCE, |_, other| {
            other.details.watermark.unsearched.set(None);
            if found.read_piece(other, FRAMES_IN_A_PIECE) {
                deep.push(other.record());
            }
        });
        for other in deep {
            let mut length = FRAMES_IN_A_PIECE;
            let mut read_on = |other: StoppedThread<'_>| {
                if other.details.watermark.unsearched.get().is_none() {
                    length *= 2;
                }
                found.read_piece(other, length)
            };
            while t.handshake_unless_ended(other, &mut read_on) == Some(true) {
                t.let_list_go_round();
            }
        }
        found
    }

    pub fn contains(&self, start: usize) -> bool {
        self.starts.contains(&start)
    }

    /// Returns whether there are more.
    fn read_piece(&mut self, thread: StoppedThread<'_>, length: usize) -> bool {
        let watermark = &thread.details.watermark;
        let first = watermark.unsearched.get().or_else(|| {
            self.read(thread.frames_above_watermark());
            watermark.marked()
        });
        let mut settled = first.into_iter().flat_map(frames_and_barriers_from);
        self.read(settled.by_ref().take(length));
        watermark.unsearched.set(settled.next());
        watermark.unsearched.get().is_some()
    }

    fn read(&mut self, frames: impl Iterator<Item = Frame>) {
        let mut latest = 0;
        for pc in frames.map(Frame::pc) {
            if std::mem::replace(&mut latest, pc) != pc {
                self.starts.extend(code::block_at(pc).map(|block| block.start));
            }
        }
    }
}
