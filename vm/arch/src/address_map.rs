//! Where the VM's regions lie in the address space.
//!
//! Cards, code and metadata have fixed places below 2 GiB, so an address there is a 32-bit displacement in an
//! instruction and stays valid from one run to the next. The heap follows them and ends below 32 GiB, so a reference
//! is decoded by scaling alone. Base registers were turned down: x86-64 has too few to spare two.

use std::ffi::c_void;
use std::io;
use std::num::NonZeroUsize;
use std::ops::Range;
use std::ptr::NonNull;

use nix::errno::Errno;
use nix::sys::mman::{self, MapFlags, MmapAdvise, ProtFlags};
use nix::sys::resource::{RLIM_INFINITY, Resource, getrlimit};

pub const PAGE: usize = 4096;

/// Class metadata goes on here once [`METADATA`] is full. A host that is not position-independent has its code and its
/// C heap somewhere in this range, so it is mapped only then, and only the pieces that are free.
pub const METADATA_OVERFLOW: Range<usize> = 0x0100_0000..0x5000_0000;
/// One byte for each 512 bytes of the first 32 GiB.
pub const CARD_TABLE: Range<usize> = 0x5000_0000..0x5400_0000;
pub const CODE: Range<usize> = 0x5400_0000..0x6000_0000;
pub const METADATA: Range<usize> = 0x6000_0000..0x8000_0000;
pub const HEAP: Range<usize> = 0x8000_0000..0x8_0000_0000;

/// Maps zeroed memory at exactly `range`, for the rest of the process. A page costs memory once it is touched.
pub fn map_fixed(range: Range<usize>, executable: bool) -> io::Result<()> {
    let mut protection = ProtFlags::PROT_READ | ProtFlags::PROT_WRITE;
    protection.set(ProtFlags::PROT_EXEC, executable);
    let flags = MapFlags::MAP_PRIVATE | MapFlags::MAP_NORESERVE | MapFlags::MAP_FIXED_NOREPLACE;
    let length = NonZeroUsize::new(range.len()).ok_or(Errno::EINVAL)?;
    // SAFETY: MAP_FIXED_NOREPLACE fails rather than replace a mapping that something else uses.
    unsafe { mman::mmap_anonymous(NonZeroUsize::new(range.start), length, protection, flags) }?;
    Ok(())
}

/// # Safety
/// Nothing uses the range any more.
pub unsafe fn unmap(range: Range<usize>) {
    // SAFETY: by the caller's word.
    let _ = unsafe { mman::munmap(start_of(&range), range.len()) };
}

/// A kernel without huge pages refuses, which is fine.
pub fn prefer_huge_pages(range: Range<usize>) {
    // SAFETY: this advice changes no contents.
    let _ = unsafe { mman::madvise(start_of(&range), range.len(), MmapAdvise::MADV_HUGEPAGE) };
}

/// Maps zeroed memory wherever there is room, for the rest of the process.
pub fn map_anywhere(bytes: usize) -> io::Result<Range<usize>> {
    let length = NonZeroUsize::try_from(bytes).map_err(io::Error::other)?;
    let protection = ProtFlags::PROT_READ | ProtFlags::PROT_WRITE;
    // SAFETY: without an address, the mapping replaces nothing.
    let mapped =
        unsafe { mman::mmap_anonymous(None, length, protection, MapFlags::MAP_PRIVATE | MapFlags::MAP_NORESERVE) }?;
    // SAFETY: the advice changes no contents. Without it, a system that likes huge pages would spend one on the first byte.
    let _ = unsafe { mman::madvise(mapped, bytes, MmapAdvise::MADV_NOHUGEPAGE) };
    let start = mapped.as_ptr().expose_provenance();
    Ok(start..start + bytes)
}

/// Gives whole pages back to the system, unless the program has locked them. Either way they read as zeros afterwards.
///
/// # Safety
/// The range is private anonymous memory whose contents nothing needs any more.
pub unsafe fn discard(range: Range<usize>) {
    // SAFETY: the caller gives up the contents.
    unsafe {
        if mman::madvise(start_of(&range), range.len(), MmapAdvise::MADV_DONTNEED).is_err() {
            start_of(&range).cast::<u8>().write_bytes(0, range.len());
        }
    }
}

fn start_of(range: &Range<usize>) -> NonNull<c_void> {
    NonNull::new(range.start as *mut c_void).expect("no mapping starts at 0")
}

/// What `ulimit -v` allows, if it is set.
pub fn limit() -> Option<u64> {
    let (soft, _) = getrlimit(Resource::RLIMIT_AS).ok()?;
    (soft != RLIM_INFINITY).then_some(soft)
}

/// Whether that limit leaves so many bytes.
pub fn has_room_for(bytes: usize) -> bool {
    let Some(length) = NonZeroUsize::new(bytes).filter(|_| limit().is_some()) else { return true };
    // SAFETY: the mapping is new, and nothing else learns of it.
    unsafe {
        let probe = mman::mmap_anonymous(None, length, ProtFlags::PROT_NONE, MapFlags::MAP_PRIVATE);
        probe.and_then(|probe| mman::munmap(probe, bytes)).is_ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn discarded_pages_are_zero_even_if_one_is_locked() {
        let range = map_anywhere(3 * PAGE).unwrap();
        let start = start_of(&range);
        // SAFETY: the mapping is this test's own.
        let bytes = unsafe {
            start.cast::<u8>().write_bytes(1, range.len());
            mman::mlock(start.byte_add(PAGE), PAGE).unwrap();
            discard(range.clone());
            std::slice::from_raw_parts(start.cast::<u8>().as_ptr(), range.len())
        };
        assert!(bytes.iter().all(|&byte| byte == 0));
    }
}
