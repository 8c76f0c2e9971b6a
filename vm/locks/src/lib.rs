//! Locks that carry their [rank] in their type. Debug builds panic when a thread takes one out of order, even if no
//! other thread wants it at that moment; in release builds they are `parking_lot`'s own.

#![forbid(unsafe_code)]
#![expect(clippy::disallowed_types, reason = "these are the wrappers")]

mod held;
pub mod rank;
pub mod striped;

pub use held::assert_may_stop;
pub use rank::Rank;

use held::Held;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::time::Instant;

pub struct Mutex<R, T>(parking_lot::Mutex<T>, PhantomData<fn() -> R>);

pub struct RwLock<R, T>(parking_lot::RwLock<T>, PhantomData<fn() -> R>);

#[derive(Default)]
pub struct Condvar(parking_lot::Condvar);

#[must_use]
pub struct Guard<G>(G, Held);

pub type MutexGuard<'m, T> = Guard<parking_lot::MutexGuard<'m, T>>;

impl<R: Rank, T> Mutex<R, T> {
    pub const fn new(content: T) -> Self {
        Mutex(parking_lot::Mutex::new(content), PhantomData)
    }

    #[inline]
    #[track_caller]
    pub fn lock(&self) -> MutexGuard<'_, T> {
        let held = Held::new(R::PLACE);
        Guard(self.0.lock(), held)
    }

    /// It is checked like [`lock`](Self::lock), which is what its callers go on to do.
    #[inline]
    #[track_caller]
    pub fn try_lock(&self) -> Option<MutexGuard<'_, T>> {
        let held = Held::new(R::PLACE);
        Some(Guard(self.0.try_lock()?, held))
    }

    pub fn get_mut(&mut self) -> &mut T {
        self.0.get_mut()
    }
}

impl<R: Rank, T: Default> Default for Mutex<R, T> {
    fn default() -> Self {
        Mutex::new(T::default())
    }
}

impl<R: Rank, T> RwLock<R, T> {
    #[inline]
    #[track_caller]
    pub fn read(&self) -> Guard<parking_lot::RwLockReadGuard<'_, T>> {
        let held = Held::new(R::PLACE);
        Guard(self.0.read(), held)
    }

    #[inline]
    #[track_caller]
    pub fn write(&self) -> Guard<parking_lot::RwLockWriteGuard<'_, T>> {
        let held = Held::new(R::PLACE);
        Guard(self.0.write(), held)
    }
}

impl<R: Rank, T: Default> Default for RwLock<R, T> {
    fn default() -> Self {
        RwLock(parking_lot::RwLock::default(), PhantomData)
    }
}

impl<T> MutexGuard<'_, T> {
    /// Lets go of the lock while `body` runs.
    pub fn unlocked<U>(&mut self, body: impl FnOnce() -> U) -> U {
        self.1.without(|| parking_lot::MutexGuard::unlocked(&mut self.0, body))
    }
}

impl<G: Deref> Deref for Guard<G> {
    type Target = G::Target;

    #[inline]
    fn deref(&self) -> &G::Target {
        &self.0
    }
}

impl<G: DerefMut> DerefMut for Guard<G> {
    #[inline]
    fn deref_mut(&mut self) -> &mut G::Target {
        &mut self.0
    }
}

impl Condvar {
    pub const fn new() -> Condvar {
        Condvar(parking_lot::Condvar::new())
    }

    pub fn notify_one(&self) {
        self.0.notify_one();
    }

    pub fn notify_all(&self) {
        self.0.notify_all();
    }

    pub fn wait<T>(&self, guard: &mut MutexGuard<'_, T>) {
        self.0.wait(&mut guard.0);
    }

    pub fn wait_while<T>(&self, guard: &mut MutexGuard<'_, T>, condition: impl FnMut(&mut T) -> bool) {
        self.0.wait_while(&mut guard.0, condition);
    }

    pub fn wait_while_until<T>(
        &self,
        guard: &mut MutexGuard<'_, T>,
        condition: impl FnMut(&mut T) -> bool,
        end: Instant,
    ) {
        self.0.wait_while_until(&mut guard.0, condition, end);
    }
}

#[cfg(all(test, debug_assertions))]
mod tests {
    use super::rank::{Domains, Leaf, Linking, Threads};
    use super::*;

    #[test]
    fn locks_are_taken_in_order_and_released_in_any() {
        let (outer, inner) = (Mutex::<Threads, ()>::default(), RwLock::<Leaf, ()>::default());
        let (first, second) = (outer.lock(), inner.read());
        drop(first);
        drop(second);
        let mut leaf = Box::leak(Box::new(Mutex::<Leaf, ()>::default())).lock();
        assert!(leaf.unlocked(|| outer.try_lock().is_some()));
    }

    #[test]
    #[should_panic(expected = "Threads is locked under Domains")]
    fn an_outer_lock_is_refused_under_an_inner_one() {
        let (outer, inner) = (Mutex::<Threads, ()>::default(), Mutex::<Domains, ()>::default());
        let _both = (inner.lock(), outer.lock());
    }

    #[test]
    #[should_panic(expected = "Leaf is locked under Leaf")]
    fn two_locks_of_one_rank_are_refused() {
        let (one, other) = (Mutex::<Leaf, ()>::default(), Mutex::<Leaf, ()>::default());
        let _both = (one.lock(), other.lock());
    }

    #[test]
    #[should_panic(expected = "a safepoint may come under Domains")]
    fn a_safepoint_is_refused_under_a_lock_that_a_pause_may_need() {
        let (outer, inner) = (Mutex::<Linking, ()>::default(), Mutex::<Domains, ()>::default());
        let _outer = outer.lock();
        assert_may_stop();
        let _inner = inner.lock();
        assert_may_stop();
    }
}
