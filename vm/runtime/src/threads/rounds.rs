//! Long series of handshakes. The thread list is given up between them, so pauses go on and threads come and go.

use super::{JavaThread, StoppedThread, Thread};

/// How many frames one handshake reads, which takes well under a millisecond.
pub(crate) const FRAMES_IN_A_PIECE: usize = 2048;

impl Thread {
    /// At least one handshake with each thread that is listed from now until the end. Only `at_once` are stopped at a time.
    pub fn handshake_all(&mut self, at_once: usize, mut action: impl FnMut(&Thread, StoppedThread<'_>)) {
        // A thread that ends moves the later ones down, so going backwards misses none.
        let mut unvisited = usize::MAX;
        loop {
            let list = self.thread_list();
            let end = unvisited.min(list.threads().len());
            unvisited = end.saturating_sub(at_once);
            list.handshake_each(self, &list.threads()[unvisited..end], |other| action(self, other));
            drop(list);
            if unvisited == 0 {
                return;
            }
            self.let_list_go_round();
        }
    }

    /// The record may have passed to a new thread.
    pub(crate) fn handshake_unless_ended<R>(
        &mut self,
        other: &'static JavaThread,
        action: impl FnOnce(StoppedThread<'_>) -> R,
    ) -> Option<R> {
        let list = self.thread_list();
        let is_listed = list.threads().iter().any(|listed| std::ptr::eq(*listed, other));
        is_listed.then(|| list.handshake(self, other, action))
    }

    /// Whoever waits for the thread list gets it now.
    pub(crate) fn let_list_go_round(&mut self) {
        self.blocking(std::thread::yield_now);
    }
}
