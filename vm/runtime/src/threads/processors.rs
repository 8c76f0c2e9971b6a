//! Moving the calling thread from processor to processor.

use nix::errno::Errno;

/// A bit for each of the 8,192 processors that Linux can have. The C library's set is smaller.
struct Affinity([u64; 128]);

/// Runs for a moment on each processor that any thread of the process could be on, whatever its own affinity.
pub(super) fn visit_each() -> nix::Result<()> {
    let own = Affinity::current()?;
    // The kernel cuts this down to what the process may use.
    Affinity([u64::MAX; _]).adopt()?;
    let visited = Affinity::current().and_then(|possible| possible.processors().try_for_each(visit));
    visited.and(unless_gone(own.adopt()))
}

fn visit(processor: usize) -> nix::Result<()> {
    let mut only = Affinity([0; _]);
    only.0[processor / 64] = 1 << (processor % 64);
    unless_gone(only.adopt())
}

/// Processors can be taken from the process at any time. Its threads then leave them.
fn unless_gone(adopted: nix::Result<()>) -> nix::Result<()> {
    if adopted == Err(Errno::EINVAL) { Ok(()) } else { adopted }
}

impl Affinity {
    fn current() -> nix::Result<Affinity> {
        let mut set = Affinity([0; _]);
        // SAFETY: the kernel writes at most that many bytes.
        Errno::result(unsafe { libc::syscall(libc::SYS_sched_getaffinity, 0, size_of_val(&set.0), &raw mut set.0) })?;
        Ok(set)
    }

    /// Returns on one of these processors.
    fn adopt(&self) -> nix::Result<()> {
        // SAFETY: the kernel reads at most that many bytes.
        Errno::result(unsafe { libc::syscall(libc::SYS_sched_setaffinity, 0, size_of_val(&self.0), &self.0) }).map(drop)
    }

    fn processors(&self) -> impl Iterator<Item = usize> {
        (0..64 * self.0.len()).filter(|processor| self.0[processor / 64] >> (processor % 64) & 1 != 0)
    }
}
