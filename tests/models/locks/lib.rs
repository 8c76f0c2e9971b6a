//! Takes the place of `rjava-locks`. Outside a race there is one thread, so the locks do nothing. Their order is not checked.

use std::cell::UnsafeCell;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::sync::OnceLock;

use rjava_modelled_std::model::is_racing;

pub mod rank {
    pub type CollectorCycle = ();
    pub type GcWorkers = ();
    pub type Leaf = ();
    pub type OldClaims = ();
    pub type OldRegions = ();
}

#[derive(Default)]
pub struct Mutex<R, T>(UnsafeCell<T>, Lock, PhantomData<R>);

// SAFETY: loom runs all threads of a model on one kernel thread, and the lock keeps them apart.
unsafe impl<R, T> Sync for Mutex<R, T> {}

/// Readers exclude each other too.
pub type RwLock<R, T> = Mutex<R, T>;

#[derive(Default)]
struct Lock(OnceLock<loom::sync::Mutex<()>>);

impl Lock {
    fn take(&self) -> Option<loom::sync::MutexGuard<'_, ()>> {
        is_racing().then(|| self.0.get_or_init(Default::default).lock().unwrap())
    }
}

pub struct MutexGuard<'m, T> {
    content: &'m UnsafeCell<T>,
    lock: &'m Lock,
    held: Option<loom::sync::MutexGuard<'m, ()>>,
}

impl<R, T> Mutex<R, T> {
    pub fn new(content: T) -> Self {
        Self(content.into(), Lock::default(), PhantomData)
    }

    pub fn lock(&self) -> MutexGuard<'_, T> {
        MutexGuard { content: &self.0, lock: &self.1, held: self.1.take() }
    }

    pub fn read(&self) -> MutexGuard<'_, T> {
        self.lock()
    }

    pub fn write(&self) -> MutexGuard<'_, T> {
        self.lock()
    }

    pub fn get_mut(&mut self) -> &mut T {
        self.0.get_mut()
    }
}

impl<T> MutexGuard<'_, T> {
    pub fn unlocked<U>(&mut self, body: impl FnOnce() -> U) -> U {
        self.held = None;
        let result = body();
        self.held = self.lock.take();
        result
    }
}

impl<T> Deref for MutexGuard<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        // SAFETY: the lock is held, or there is no other thread.
        unsafe { &*self.content.get() }
    }
}

impl<T> DerefMut for MutexGuard<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: as above.
        unsafe { &mut *self.content.get() }
    }
}

#[derive(Default)]
pub struct Condvar(OnceLock<loom::sync::Condvar>);

impl Condvar {
    fn in_race(&self) -> Option<&loom::sync::Condvar> {
        is_racing().then(|| self.0.get_or_init(Default::default))
    }

    pub fn notify_one(&self) {
        self.in_race().into_iter().for_each(loom::sync::Condvar::notify_one);
    }

    pub fn notify_all(&self) {
        self.in_race().into_iter().for_each(loom::sync::Condvar::notify_all);
    }

    pub fn wait<T>(&self, guard: &mut MutexGuard<'_, T>) {
        let (sleepers, held) = self.in_race().zip(guard.held.take()).expect("another thread to end the wait");
        guard.held = Some(sleepers.wait(held).unwrap());
    }

    pub fn wait_while<T>(&self, guard: &mut MutexGuard<'_, T>, mut condition: impl FnMut(&mut T) -> bool) {
        while condition(guard) {
            self.wait(guard);
        }
    }
}
