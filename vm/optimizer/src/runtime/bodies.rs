//! The bodies that a compilation in progress has built on, so that discarding one of them spoils it.

use rjava_locks::{Mutex, rank};
use rjava_runtime::Method;
use rjava_runtime::threads::World;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

static IN_PROGRESS: Mutex<rank::CompileQueue, Vec<Listed>> = Mutex::new(Vec::new());

struct Listed {
    number: u64,
    bodies: Vec<&'static Method>,
    is_spoilt: bool,
}

/// One compilation's entry in the list.
pub struct Bodies(u64);

impl Bodies {
    pub fn new() -> Bodies {
        static NUMBERS: AtomicU64 = AtomicU64::new(0);
        let number = NUMBERS.fetch_add(1, Relaxed);
        IN_PROGRESS.lock().push(Listed { number, bodies: Vec::new(), is_spoilt: false });
        Bodies(number)
    }

    /// No safepoint has come since the body was found fit to be compiled.
    pub fn add(&self, body: &'static Method) {
        self.with(|listed| {
            if !listed.bodies.contains(&body) {
                listed.bodies.push(body);
            }
        });
    }

    /// `None` if one has been discarded. The answer holds until the next safepoint.
    pub fn all(&self) -> Option<Box<[&'static Method]>> {
        self.with(|listed| (!listed.is_spoilt).then(|| listed.bodies.as_slice().into()))
    }

    fn with<R>(&self, action: impl FnOnce(&mut Listed) -> R) -> R {
        action(IN_PROGRESS.lock().iter_mut().find(|listed| listed.number == self.0).expect("a listed compilation"))
    }
}

impl Drop for Bodies {
    fn drop(&mut self) {
        IN_PROGRESS.lock().retain(|listed| listed.number != self.0);
    }
}

pub fn spoil_compilations(_: &World, affected: &dyn Fn(&'static Method) -> bool) {
    for listed in IN_PROGRESS.lock().iter_mut().filter(|listed| !listed.is_spoilt) {
        listed.is_spoilt = listed.bodies.iter().any(|&body| affected(body));
    }
}
