//! Loom's primitives, in the shape that the runtime uses: they can be statics, and `SeqCst` means what it says.

use std::cell::UnsafeCell;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{self, Relaxed, SeqCst};

static EXECUTION: AtomicUsize = AtomicUsize::new(0);

/// Returns the number of executions. Models share the runtime's statics, so they take turns.
pub fn explore(model: loom::model::Builder, execution: impl Fn() + Send + Sync + 'static) -> usize {
    static TURN: std::sync::Mutex<()> = std::sync::Mutex::new(());
    let (_turn, first) = (TURN.lock().expect("no earlier model to have failed"), EXECUTION.load(Relaxed));
    model.check(move || {
        EXECUTION.fetch_add(1, Relaxed);
        execution();
    });
    EXECUTION.load(Relaxed) - first
}

/// One of loom's objects, which last for one execution only.
struct Renewed<T>(UnsafeCell<Option<(usize, T)>>);

// SAFETY: loom runs all threads of a model on one kernel thread, and models take turns.
unsafe impl<T> Sync for Renewed<T> {}

impl<T> Renewed<T> {
    const fn new() -> Self {
        Self(UnsafeCell::new(None))
    }

    fn get(&self, make: impl FnOnce() -> T) -> &T {
        let now = EXECUTION.load(Relaxed);
        // SAFETY: it is replaced only at its first use in an execution, when no borrow from an earlier one is left.
        unsafe {
            if (*self.0.get()).as_ref().is_none_or(|(made, _)| *made != now) {
                *self.0.get() = Some((now, make()));
            }
            &(*self.0.get()).as_ref().unwrap().1
        }
    }
}

/// Loom takes a `SeqCst` access for `AcqRel`. A fence after each such write gives it the meaning that it has on x86.
fn fenced<T>(order: Ordering, result: T) -> T {
    if order == SeqCst {
        loom::sync::atomic::fence(SeqCst);
    }
    result
}

macro_rules! atomics {
    ($($name:ident $word:ty),*) => {$(
        pub struct $name($word, Renewed<loom::sync::atomic::$name>);

        impl Default for $name {
            fn default() -> Self {
                let atomic = Self::new(0);
                atomic.inner();
                atomic
            }
        }

        #[allow(dead_code, reason = "each width needs only some")]
        impl $name {
            pub const fn new(value: $word) -> Self {
                Self(value, Renewed::new())
            }

            fn inner(&self) -> &loom::sync::atomic::$name {
                self.1.get(|| self.0.into())
            }

            pub fn load(&self, order: Ordering) -> $word {
                self.inner().load(order)
            }

            pub fn store(&self, value: $word, order: Ordering) {
                self.inner().store(value, order);
                fenced(order, ());
            }

            atomics!(@exchanges $word: swap fetch_or fetch_and fetch_add fetch_sub);

            pub fn compare_exchange(&self, old: $word, new: $word, set: Ordering, get: Ordering) -> Result<$word, $word> {
                fenced(set, self.inner().compare_exchange(old, new, set, get))
            }

            pub fn fetch_update(
                &self,
                set: Ordering,
                get: Ordering,
                update: impl FnMut($word) -> Option<$word>,
            ) -> Result<$word, $word> {
                self.inner().fetch_update(set, get, update).map(|old| fenced(set, old))
            }
        }
    )*};
    (@exchanges $word:ty: $($method:ident)*) => {$(
        pub fn $method(&self, value: $word, order: Ordering) -> $word {
            fenced(order, self.inner().$method(value, order))
        }
    )*};
}

atomics!(AtomicU8 u8, AtomicI32 i32, AtomicU32 u32, AtomicU64 u64);

/// The lock order is not checked here, where all threads share one kernel thread.
pub trait Rank {}

impl Rank for () {}

pub mod rank {
    pub type Leaf = ();
    pub type MonitorQueues = ();
    pub type Threads = ();
}

pub fn assert_may_stop() {}

/// Its content outlasts an execution. Loom's own would block a thread that has only tried for it.
pub struct Mutex<R, T>(UnsafeCell<T>, Renewed<Lock>, PhantomData<R>);

// SAFETY: as for `Renewed`.
unsafe impl<R, T> Sync for Mutex<R, T> {}

#[derive(Default)]
struct Lock {
    is_held: loom::sync::Mutex<bool>,
    released: loom::sync::Condvar,
}

pub struct MutexGuard<'m, T> {
    content: &'m mut T,
    lock: &'m Lock,
}

impl<R, T> Mutex<R, T> {
    pub const fn new(content: T) -> Self {
        Self(UnsafeCell::new(content), Renewed::new(), PhantomData)
    }

    pub fn lock(&self) -> MutexGuard<'_, T> {
        self.take(true).unwrap()
    }

    pub fn try_lock(&self) -> Option<MutexGuard<'_, T>> {
        self.take(false)
    }

    fn take(&self, waits: bool) -> Option<MutexGuard<'_, T>> {
        let lock = self.1.get(Lock::default);
        let mut is_held = lock.is_held.lock().unwrap();
        while *is_held && waits {
            is_held = lock.released.wait(is_held).unwrap();
        }
        // SAFETY: the lock has just been taken.
        (!std::mem::replace(&mut *is_held, true)).then(|| MutexGuard { content: unsafe { &mut *self.0.get() }, lock })
    }
}

impl<T> Drop for MutexGuard<'_, T> {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            *self.lock.is_held.lock().unwrap() = false;
            self.lock.released.notify_all();
        }
    }
}

impl<T> Deref for MutexGuard<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.content
    }
}

impl<T> DerefMut for MutexGuard<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        self.content
    }
}

/// A header. What another thread sets in a locked one stays hidden from its owner until a heavy fence.
#[derive(Default)]
pub struct Header(AtomicU64);

const LOCKED: u64 = 1;
const HIDDEN_SHIFT: u32 = 32;
const HIDDEN: u64 = u64::MAX << HIDDEN_SHIFT;

impl Header {
    pub fn fetch_update(&self, set: Ordering, get: Ordering, update: impl Fn(u64) -> Option<u64>) -> Result<u64, u64> {
        let hiding = |old: u64, new: u64| if old & LOCKED == 0 { new } else { new | (new & !old) << HIDDEN_SHIFT };
        self.0.fetch_update(set, get, |old| update(old).map(|new| hiding(old, new)))
    }
}

impl Deref for Header {
    type Target = AtomicU64;

    fn deref(&self) -> &AtomicU64 {
        &self.0
    }
}

/// In relation to each other, both are full fences.
pub mod fences {
    use super::*;

    pub fn light() {
        loom::sync::atomic::fence(SeqCst);
    }

    pub use light as heavy;

    pub fn clear_then_load(header: &Header, bits: u8) -> u64 {
        let old = header.fetch_and(!(u64::from(bits) | HIDDEN), Ordering::Release);
        old & !(old >> HIDDEN_SHIFT)
    }

    pub fn heavy_then_load(header: &Header) -> u64 {
        header.fetch_and(!HIDDEN, SeqCst)
    }
}

/// The kernel's side of a futex. A timeout never comes.
pub mod futex {
    use super::*;
    use loom::sync::{Condvar, Mutex};
    use std::collections::HashMap;
    use std::rc::Rc;
    use std::time::Duration;

    pub const SPINS: u32 = 1;
    pub const PATIENCE: Option<Duration> = None;

    fn queue_of(word: &AtomicU32) -> Rc<(Mutex<()>, Condvar)> {
        type Queues = HashMap<*const AtomicU32, Rc<(Mutex<()>, Condvar)>>;
        static QUEUES: Renewed<std::cell::RefCell<Queues>> = Renewed::new();
        QUEUES.get(Default::default).borrow_mut().entry(word).or_default().clone()
    }

    pub fn wait(word: &AtomicU32, expected: u32, _: Option<Duration>) {
        let (lock, sleepers) = &*queue_of(word);
        let held = lock.lock().unwrap();
        if word.load(SeqCst) == expected {
            drop(sleepers.wait(held));
        }
    }

    pub fn changes_soon(word: &AtomicU32, from: u32) -> bool {
        word.load(Relaxed) != from
    }

    pub fn wake_all(word: &AtomicU32) {
        let (lock, sleepers) = &*queue_of(word);
        let _held = lock.lock().unwrap();
        sleepers.notify_all();
    }

    pub fn back_off(_attempt: u32) {
        loom::thread::yield_now();
    }
}
