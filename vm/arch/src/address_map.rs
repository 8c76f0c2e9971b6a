//! Where the VM's regions lie in the address space.
//!
//! Cards, code and metadata have fixed places below 2 GiB, so an address there is a 32-bit displacement in an
//! instruction and stays valid from one run to the next. The heap follows them and ends below 32 GiB, so a reference
//! is decoded by scaling alone. Base registers were turned down: x86-64 has too few to spare two.

use std::io;
use std::ops::Range;

pub const PAGE: usize = 4096;

/// One byte for each 512 bytes of the first 32 GiB.
pub const CARD_TABLE: Range<usize> = 0x5000_0000..0x5400_0000;
pub const CODE: Range<usize> = 0x5400_0000..0x6000_0000;
pub const METADATA: Range<usize> = 0x6000_0000..0x8000_0000;
pub const HEAP: Range<usize> = 0x8000_0000..0x8_0000_0000;

/// Maps zeroed memory at exactly `range`, for the rest of the process. A page costs memory once it is touched.
pub fn map_fixed(range: Range<usize>, executable: bool) -> io::Result<()> {
    let protection = libc::PROT_READ | libc::PROT_WRITE | if executable { libc::PROT_EXEC } else { 0 };
    let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE | libc::MAP_FIXED_NOREPLACE;
    // SAFETY: MAP_FIXED_NOREPLACE fails rather than replace a mapping that something else uses.
    let mapped = unsafe { libc::mmap(range.start as *mut _, range.len(), protection, flags, -1, 0) };
    if mapped == libc::MAP_FAILED { Err(io::Error::last_os_error()) } else { Ok(()) }
}

/// Gives whole pages back to the system. They read as zeros afterwards.
///
/// # Safety
/// The range is private anonymous memory whose contents nothing needs any more.
pub unsafe fn discard(range: Range<usize>) {
    // SAFETY: the caller gives up the contents.
    unsafe { libc::madvise(range.start as *mut _, range.len(), libc::MADV_DONTNEED) };
}

/// What `ulimit -v` allows, if it is set.
pub fn limit() -> Option<u64> {
    let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: 0 };
    // SAFETY: `limit` is valid for the write.
    unsafe { libc::getrlimit(libc::RLIMIT_AS, &mut limit) };
    (limit.rlim_cur != libc::RLIM_INFINITY).then_some(limit.rlim_cur)
}

/// Whether that limit leaves so many bytes.
pub fn has_room_for(bytes: usize) -> bool {
    // SAFETY: the mapping is new, and nothing else learns of it.
    limit().is_none()
        || unsafe {
            let probe = libc::mmap(
                std::ptr::null_mut(),
                bytes,
                libc::PROT_NONE,
                libc::MAP_PRIVATE | libc::MAP_ANONYMOUS,
                -1,
                0,
            );
            probe != libc::MAP_FAILED && libc::munmap(probe, bytes) == 0
        }
}
