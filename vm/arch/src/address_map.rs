//! Where the VM's regions lie in the address space, and how they get memory.
//!
//! Code, cards and metadata lie below 2 GiB, so an address there is a 32-bit displacement in an instruction. The heap
//! follows them and ends where references do, so one is decoded by a shift alone. Base registers were turned down:
//! x86-64 has too few to spare two. Within those bounds each region goes where the process has room, since a host that
//! embeds the VM may have been there first.
//!
//! A region is *reserved* without any access, and *committed* as it is needed. Only what is committed counts against
//! `ulimit -d` and strict overcommit, and only that is made resident by `mlockall`.

use std::ffi::c_void;
use std::io;
use std::num::NonZeroUsize;
use std::ops::Range;
use std::ptr::NonNull;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use nix::errno::Errno;
use nix::sys::mman::{self, MapFlags, MmapAdvise, ProtFlags};
use nix::sys::resource::{RLIM_INFINITY, Resource, getrlimit};

pub const PAGE: usize = 4096;

/// For code, cards and metadata. It is used from the top down, as a host that is not position-independent has its own
/// code and its C heap at the bottom.
pub const LOW: Range<usize> = 0x0100_0000..0x8000_0000;
/// What is taken of [`LOW`] is a multiple of this, and is aligned to it.
pub const LOW_STEP: usize = 4 << 20;
const HEAP_STEP: usize = 64 << 20;

const DATA: ProtFlags = ProtFlags::PROT_READ.union(ProtFlags::PROT_WRITE);
const PRIVATE: MapFlags = MapFlags::MAP_PRIVATE.union(MapFlags::MAP_NORESERVE);

/// Reserves the highest free range of that size in [`LOW`].
pub fn reserve_low(bytes: usize) -> io::Result<Range<usize>> {
    /// All of `LOW` above this is taken.
    static TOP: AtomicUsize = AtomicUsize::new(LOW.end);
    debug_assert!(bytes.is_multiple_of(LOW_STEP));
    let top = TOP.load(Relaxed);
    let steps = LOW.start / LOW_STEP..=top.saturating_sub(bytes) / LOW_STEP;
    let range = reserve_first(steps.rev().map(|step| step * LOW_STEP), bytes)?;
    // A larger range may have passed over gaps that a smaller one can use.
    if range.end == top || bytes == LOW_STEP {
        TOP.fetch_min(range.start, Relaxed);
    }
    Ok(range)
}

/// Reserves the lowest free range of that size in `bounds`.
pub fn reserve_heap(bounds: Range<usize>, bytes: usize) -> io::Result<Range<usize>> {
    reserve_first((bounds.start..=bounds.end.saturating_sub(bytes)).step_by(HEAP_STEP), bytes)
}

pub fn reserve_anywhere(bytes: usize) -> io::Result<Range<usize>> {
    Ok(map_new(None, bytes, ProtFlags::PROT_NONE)?)
}

fn reserve_first(starts: impl Iterator<Item = usize>, bytes: usize) -> io::Result<Range<usize>> {
    for start in starts {
        match map_new(NonZeroUsize::new(start), bytes, ProtFlags::PROT_NONE) {
            Ok(range) if range.start == start => return Ok(range),
            // SAFETY: the mapping is new. Kernels before 4.17 put it elsewhere rather than fail.
            Ok(elsewhere) => unsafe { unmap(elsewhere) },
            Err(Errno::EEXIST) => {}
            Err(error) => return Err(error.into()),
        }
    }
    Err(io::Error::new(io::ErrorKind::AddrInUse, "the process has mapped too much of the addresses that it needs"))
}

fn map_new(start: Option<NonZeroUsize>, bytes: usize, protection: ProtFlags) -> nix::Result<Range<usize>> {
    let flags = if start.is_some() { PRIVATE | MapFlags::MAP_FIXED_NOREPLACE } else { PRIVATE };
    let length = NonZeroUsize::new(bytes).ok_or(Errno::EINVAL)?;
    // SAFETY: these flags replace no mapping that something else uses.
    let start = unsafe { mman::mmap_anonymous(start, length, protection, flags) }?.as_ptr().expose_provenance();
    Ok(start..start + bytes)
}

/// Makes reserved pages readable and writable. New ones are zero, and cost memory once they are touched.
pub fn commit(pages: Range<usize>) -> io::Result<()> {
    // SAFETY: this only grants access, and changes no contents.
    Ok(unsafe { mman::mprotect(start_of(&pages), pages.len(), DATA) }?)
}

/// The same, and executable.
pub fn commit_code(pages: Range<usize>) -> io::Result<()> {
    // SAFETY: this only grants access, and changes no contents.
    Ok(unsafe { mman::mprotect(start_of(&pages), pages.len(), DATA | ProtFlags::PROT_EXEC) }?)
}

/// Leaves the pages only reserved, and forgets any advice about them. On failure they stay as they were.
///
/// # Safety
/// The caller has reserved the pages, and nothing uses them any more.
pub unsafe fn uncommit(pages: Range<usize>) -> io::Result<()> {
    let (start, length) = (NonZeroUsize::new(pages.start), NonZeroUsize::new(pages.len()).ok_or(Errno::EINVAL)?);
    // SAFETY: by the caller's word. Only a new mapping ends the charge of strict overcommit, and frees locked pages.
    unsafe { mman::mmap_anonymous(start, length, ProtFlags::PROT_NONE, PRIVATE | MapFlags::MAP_FIXED) }?;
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

/// Makes pages resident, as far as they are committed and the kernel can.
pub fn populate(range: Range<usize>) {
    // SAFETY: this advice changes no contents.
    let _ = unsafe { mman::madvise(start_of(&range), range.len(), MmapAdvise::MADV_POPULATE_WRITE) };
}

/// Commits zeroed memory wherever there is room, for the rest of the process.
pub fn map_anywhere(bytes: usize) -> io::Result<Range<usize>> {
    let range = map_new(None, bytes, DATA)?;
    // SAFETY: the advice changes no contents. Without it, a system that likes huge pages would spend one on the first byte.
    let _ = unsafe { mman::madvise(start_of(&range), bytes, MmapAdvise::MADV_NOHUGEPAGE) };
    Ok(range)
}

/// Gives whole pages back to the system, unless the program has locked them. Either way they read as zeros afterwards.
///
/// # Safety
/// The range is committed memory whose contents nothing needs any more.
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
    limit_on(Resource::RLIMIT_AS)
}

fn limit_on(resource: Resource) -> Option<u64> {
    let (soft, _) = getrlimit(resource).ok()?;
    (soft != RLIM_INFINITY).then_some(soft)
}

/// Whether the system may refuse to commit what is reserved: under `ulimit -d`, or strict overcommit.
pub fn is_commit_limited() -> bool {
    static IS_STRICT: LazyLock<bool> =
        LazyLock::new(|| std::fs::read("/proc/sys/vm/overcommit_memory").is_ok_and(|mode| mode.starts_with(b"2")));
    *IS_STRICT || limit_on(Resource::RLIMIT_DATA).is_some()
}

/// Whether all these limits leave so many bytes.
pub fn has_room_for(bytes: usize) -> bool {
    if limit().is_none() && !is_commit_limited() {
        return true;
    }
    // SAFETY: the mapping is new, and nothing else learns of it.
    map_new(None, bytes, DATA).map(|probe| unsafe { unmap(probe) }).is_ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn low_ranges_go_around_what_is_mapped_and_small_ones_fill_the_gaps() {
        let below_top = |steps: usize| LOW.end - steps * LOW_STEP;
        map_new(NonZeroUsize::new(below_top(2) + PAGE), PAGE, DATA).unwrap();
        let starts = [2, 1, 1].map(|steps| reserve_low(steps * LOW_STEP).unwrap().start);
        assert_eq!(starts, [4, 1, 5].map(below_top));
        assert_eq!(reserve_low(LOW.len()).unwrap_err().kind(), io::ErrorKind::AddrInUse);
    }

    #[test]
    fn the_heap_goes_above_what_is_in_its_way() {
        map_new(NonZeroUsize::new(LOW.end + HEAP_STEP), PAGE, DATA).unwrap();
        assert_eq!(reserve_heap(LOW.end..2 * LOW.end, 2 * HEAP_STEP).unwrap().start, LOW.end + 2 * HEAP_STEP);
    }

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
