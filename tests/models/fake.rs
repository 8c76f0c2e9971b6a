//! As much of the heap and of the rest of the runtime as the sources under test name. Objects are bare headers.

#![allow(dead_code, reason = "some of it is named only by code that no model runs")]

use crate::Thread;
use crate::sync::Header;
use crate::threads::monitor::KEPT;
use loom::cell::Cell;
use std::cell::RefCell;
use std::marker::PhantomData;
use std::sync::atomic::AtomicU64 as Statistic;
use std::sync::atomic::Ordering::{Acquire, Relaxed};

#[derive(Debug)]
pub enum Exception {
    IllegalMonitorState,
    Internal,
    Interrupted,
    /// A virtual thread leaves its carrier.
    Unmounted,
}

pub type Result<T> = std::result::Result<T, Exception>;

pub mod errors {
    pub use super::Exception;
}

/// Nobody listens.
pub mod events {
    use std::time::Instant;

    pub enum Kind {
        PauseStart,
        PauseEnd,
    }

    pub enum Report {
        PauseStart { reason: &'static str },
        PauseEnd { reason: &'static str, began: Instant, stopped: Instant },
    }

    pub fn is_wanted(_: Kind) -> bool {
        false
    }

    pub fn report(_: Report) {}
}

macro_rules! throw {
    ($t:expr, $kind:expr, $message:literal) => {
        return Err($t.throw($kind, $message))
    };
}
pub(crate) use throw;

/// All objects have the same hash, if any.
pub mod header {
    pub const HASHED: u64 = 1 << 10;

    pub fn hash(header: u64) -> u32 {
        (header & HASHED != 0).into()
    }
}

struct Object {
    header: Header,
    /// Such an object is never kept, which spares the other models many interleavings.
    is_born_with_hash: bool,
}

thread_local! {
    static OBJECTS: RefCell<Vec<&'static Object>> = RefCell::default();
}

/// Counts objects from 1.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Ref(u32);

impl Ref {
    fn new(is_born_with_hash: bool) -> Ref {
        let object = Box::leak(Box::new(Object { header: Header::default(), is_born_with_hash }));
        OBJECTS.with_borrow_mut(|objects| {
            objects.push(object);
            Ref(objects.len() as u32)
        })
    }

    fn object(self) -> &'static Object {
        OBJECTS.with_borrow(|objects| objects[self.0 as usize - 1])
    }

    pub fn bits(self) -> u32 {
        self.0
    }
}

#[derive(Default)]
pub struct Slot(Cell<Option<Ref>>);

impl Slot {
    pub fn get(&self) -> Option<Ref> {
        self.0.get()
    }

    pub fn clear(&self) {
        self.0.set(None);
    }

    pub unsafe fn at(_: usize) -> &'static Slot {
        unreachable!("no model visits roots")
    }
}

pub fn set_root<'t>(root: &Slot, object: impl Into<Option<Obj<'t>>>) {
    root.0.set(object.into().map(Obj::raw));
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Obj<'t>(Ref, PhantomData<&'t ()>);

impl<'t> Obj<'t> {
    pub unsafe fn from_raw(raw: Ref) -> Self {
        Obj(raw, PhantomData)
    }

    pub unsafe fn from_bits(bits: u64) -> Option<Self> {
        (bits != 0).then_some(Obj(Ref(bits as u32), PhantomData))
    }

    pub fn raw(self) -> Ref {
        self.0
    }

    pub fn header(self) -> &'t Header {
        &self.0.object().header
    }

    pub fn stands_for_version(self) -> bool {
        false
    }

    pub fn identity_hash(self, _: &Thread) -> i32 {
        if self.assigned_hash() == 0 {
            self.header().fetch_or(header::HASHED, Relaxed);
        }
        1
    }

    pub fn is_kept(self) -> bool {
        !self.0.object().is_born_with_hash && self.header().load(Acquire) & KEPT != 0
    }

    pub fn assigned_hash(self) -> u32 {
        if self.0.object().is_born_with_hash { 1 } else { header::hash(self.header().load(Relaxed)) }
    }
}

#[derive(Clone, Copy)]
pub struct Handle(&'static Slot);

impl Handle {
    pub fn new_object() -> Handle {
        Handles.push(Ref::new(true))
    }

    pub fn new_object_without_hash() -> Handle {
        Handles.push(Ref::new(false))
    }

    pub fn slot(self) -> &'static Slot {
        self.0
    }

    pub fn get(self, t: &Thread) -> Obj<'_> {
        t.load(self.0).unwrap()
    }
}

#[derive(Default)]
pub struct Handles;

impl Handles {
    pub fn push(&self, raw: Ref) -> Handle {
        Handle(Box::leak(Box::new(Slot(Cell::new(Some(raw))))))
    }
}

/// No exception is ever pending.
impl Thread {
    pub fn load(&self, slot: &Slot) -> Option<Obj<'_>> {
        slot.get().map(|raw| Obj(raw, PhantomData))
    }

    pub fn handle(&self, object: Obj<'_>) -> Handle {
        Handles.push(object.raw())
    }

    pub fn scope<R>(&mut self, body: impl FnOnce(&mut Thread) -> R) -> R {
        body(self)
    }

    pub fn throw(&self, kind: Exception, _message: &str) -> Exception {
        kind
    }

    pub fn check(&self) -> Result<()> {
        Ok(())
    }

    pub fn pending_slot(&self) -> &Slot {
        unreachable!("no model stops a thread")
    }
}

pub mod gc {
    pub fn is_collecting() -> bool {
        false
    }
}

pub mod execution {
    #[derive(Clone, Copy)]
    pub struct Frame(pub usize);

    impl Frame {
        pub fn base(self) -> usize {
            self.0
        }
    }
}

#[derive(Default)]
pub struct Vm {
    pub heap: Heap,
    pub statistics: Statistics,
}

#[derive(Default)]
pub struct Statistics {
    pub pauses: Statistic,
    pub pause_time: Statistic,
    pub pause_sync_time: Statistic,
}

#[derive(Default)]
pub struct Heap;

impl Heap {
    pub fn retire(&self, _buffer: &()) {}

    pub unsafe fn for_each_object(&self, _: impl FnMut(Ref)) {}
}

pub fn vm() -> Vm {
    Vm::default()
}
