//! Running out of memory for the VM's own data, as under `ulimit -v`.
//!
//! Rust's collections cannot report that. So a reserve of address space is given up piece by piece, which carries the VM
//! past a program that has taken all the rest. When that is spent too, the VM ends with a message, as HotSpot does.

use memmap2::{MmapMut, MmapOptions};
use std::alloc::{GlobalAlloc, Layout, System};
use std::io::Write;
use std::sync::Mutex;

const PIECE_BYTES: usize = 4 << 20;

/// Never touched, so it costs no memory. This kind of lock allocates nothing.
static RESERVE: Mutex<[Option<MmapMut>; 4]> = Mutex::new([const { None }; _]);

#[global_allocator]
static ALLOCATOR: WithReserve = WithReserve;

struct WithReserve;

pub(crate) fn set_reserve_aside() {
    if let Ok(mut reserve) = RESERVE.lock() {
        reserve.fill_with(|| MmapOptions::new().len(PIECE_BYTES).no_reserve_swap().map_anon().ok());
    }
}

// SAFETY: every call goes to the system's allocator, and is repeated only after it has failed, which changes nothing.
unsafe impl GlobalAlloc for WithReserve {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: by the caller's word.
        insist(layout.size(), || unsafe { System.alloc(layout) })
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: by the caller's word.
        insist(layout.size(), || unsafe { System.alloc_zeroed(layout) })
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, bytes: usize) -> *mut u8 {
        // SAFETY: by the caller's word.
        insist(bytes, || unsafe { System.realloc(block, layout, bytes) })
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: by the caller's word.
        unsafe { System.dealloc(block, layout) }
    }
}

#[inline]
fn insist(bytes: usize, allocate: impl Fn() -> *mut u8) -> *mut u8 {
    let block = allocate();
    if block.is_null() { draw_on_reserve(bytes, &allocate) } else { block }
}

#[cold]
fn draw_on_reserve(bytes: usize, allocate: &dyn Fn() -> *mut u8) -> *mut u8 {
    let mut reserve = RESERVE.lock().unwrap_or_else(|poisoned| poisoned.into_inner());
    loop {
        // Another thread may have given up a piece while this one waited for the lock.
        let block = allocate();
        if !block.is_null() {
            return block;
        } else if reserve.iter_mut().find_map(Option::take).is_none() {
            give_up(bytes);
        }
    }
}

fn give_up(bytes: usize) -> ! {
    rjava_diagnostics::remove_leftovers();
    let _ = writeln!(
        std::io::stderr(),
        "# There is insufficient memory for the Java Runtime Environment to continue.\n\
         # The VM could not allocate {bytes} bytes for its own data.\n\
         # Raise the limit of the process (ulimit -v, ulimit -d), or lower -Xmx, -Xss or the number of threads."
    );
    // Exit handlers might allocate.
    rjava_host::fail_at_once()
}
