//! A pair of fences of which one side pays for both. The model checks replace this file.
//!
//! Threads leave native code and monitors all the time, and seldom does another need to know. That one has the kernel run a fence on each
//! processor that runs a thread of this process (`membarrier`), and the threads need none of their own. Where the kernel
//! refuses that, both sides are ordinary fences.
//!
//! A program may forbid `membarrier` later, when code without fences is running. The heavy side then runs on each processor
//! in turn, since a switch of threads is a fence too. Changing a page's protection was turned down, as newer processors drop
//! translations without an interrupt. So were signals, which native code can block and which cut its system calls short.

use super::processors;
use nix::errno::Errno;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU64, compiler_fence, fence};

/// Set at any time, and never cleared. A heavy side that finds it clear has made its store before any thread finds it set.
static IS_LIGHT_FREE: AtomicBool = AtomicBool::new(false);

/// The kernel agrees at once while the process has one thread, and otherwise after some milliseconds.
pub fn register() {
    if membarrier(libc::MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED) && fence_all_processors() {
        IS_LIGHT_FREE.store(true, SeqCst);
    }
}

/// For a process that has not done so at its start.
pub(crate) fn register_in_background() {
    if !is_light_free() {
        let _ = std::thread::Builder::new().stack_size(64 << 10).spawn(register);
    }
}

/// Whether [`light`] takes no instruction, now and from now on.
#[inline]
pub fn is_light_free() -> bool {
    IS_LIGHT_FREE.load(Acquire)
}

/// A full fence in relation to [`heavy`] alone.
#[inline]
pub(super) fn light() {
    if is_light_free() { compiler_fence(SeqCst) } else { fence(SeqCst) }
}

/// Clears bits in the word's first byte, which no other thread changes meanwhile, and reads the word after a light fence.
#[inline]
pub(super) fn clear_then_load(word: &AtomicU64, bits: u8) -> u64 {
    // SAFETY: the byte lasts as long as the word. Processors keep accesses of different sizes to one word in one order.
    let first = unsafe { AtomicU8::from_ptr(word.as_ptr().cast()) };
    first.store(first.load(Relaxed) & !bits, Release);
    light();
    word.load(Relaxed)
}

/// The other side of [`clear_then_load`]: this load sees that store, or that load sees what has been stored before this.
pub(super) fn heavy_then_load(word: &AtomicU64) -> u64 {
    heavy();
    word.load(SeqCst)
}

pub(crate) fn heavy() {
    fence(SeqCst);
    while is_light_free() && !fence_all_processors() {
        match processors::visit_each() {
            Ok(()) => return,
            Err(Errno::ENOMEM) => std::thread::yield_now(),
            Err(error) => panic!("the kernel allows neither membarrier nor a change of affinity: {error}"),
        }
    }
}

fn fence_all_processors() -> bool {
    membarrier(libc::MEMBARRIER_CMD_PRIVATE_EXPEDITED)
}

fn membarrier(command: libc::c_int) -> bool {
    // SAFETY: it takes no pointer.
    unsafe { libc::syscall(libc::SYS_membarrier, command, 0, 0) == 0 }
}
