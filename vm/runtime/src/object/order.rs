//! How an access to Java memory is ordered among the thread's other accesses (JLS 17.4, and the modes of `VarHandle`).
//!
//! Every tier orders an access in the same way, by fences around a relaxed one, so they agree with each other. That also
//! serves `Unsafe`, whose addresses need not be aligned. On x86-64 only [`Fence::Full`] is an instruction.

use std::sync::atomic::{Ordering, fence};

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Order {
    Plain,
    /// Happens, and in program order, but says nothing to other threads about other places.
    Opaque,
    /// A load that no later access precedes.
    Acquire,
    /// A store that follows every earlier access.
    Release,
    /// Both, and all such accesses have one order.
    Volatile,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Fence {
    /// Earlier loads precede later accesses.
    Acquire,
    /// Earlier accesses precede later stores.
    Release,
    /// Earlier accesses precede later ones.
    Full,
}

impl Order {
    #[inline]
    pub fn after_load(self) -> Option<Fence> {
        matches!(self, Order::Acquire | Order::Volatile).then_some(Fence::Acquire)
    }

    #[inline]
    pub fn before_store(self) -> Option<Fence> {
        matches!(self, Order::Release | Order::Volatile).then_some(Fence::Release)
    }

    #[inline]
    pub fn after_store(self) -> Option<Fence> {
        (self == Order::Volatile).then_some(Fence::Full)
    }

    /// Gives a relaxed load this order.
    #[inline(always)]
    pub fn load<T>(self, load: impl FnOnce() -> T) -> T {
        let value = load();
        if let Some(fence) = self.after_load() {
            fence.run();
        }
        value
    }

    /// Gives a relaxed store this order.
    #[inline(always)]
    pub fn store(self, store: impl FnOnce()) {
        if let Some(fence) = self.before_store() {
            fence.run();
        }
        store();
        if let Some(fence) = self.after_store() {
            fence.run();
        }
    }
}

impl Fence {
    #[inline(always)]
    pub fn run(self) {
        match self {
            Fence::Acquire => fence(Ordering::Acquire),
            Fence::Release => fence(Ordering::Release),
            Fence::Full => fence(Ordering::SeqCst),
        }
    }
}
