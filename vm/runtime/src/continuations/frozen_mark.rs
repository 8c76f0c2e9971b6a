//! Telling whether compiled code has frames that no stack shows.

use crate::object::WEAK_GLOBALS;
use crate::{Handle, Result, Thread, known};
use rjava_heap::Slot;
use rjava_locks::{Mutex, rank};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

static MAKING: Mutex<rank::FrozenMarks, ()> = Mutex::new(());

/// A weak root, for an object to which every segment with a frame of the code refers. Counting the frames was turned
/// down: carriers would contend for the count, and an abandoned thread would never give its share back.
#[derive(Default)]
pub struct FrozenMark {
    root: OnceLock<&'static Slot>,
    /// How many objects the root has had.
    made: AtomicU32,
}

/// A spell in which some code has no frozen frames. Freezing one ends it for good.
#[derive(Clone, Copy, PartialEq, Default)]
pub struct Unfrozen(u32);

impl FrozenMark {
    /// `None` until a collection has found the last such segment dead.
    pub fn unfrozen(&self) -> Option<Unfrozen> {
        let _alone = MAKING.lock();
        self.root.get().is_none_or(|root| root.get().is_none()).then(|| Unfrozen(self.made.load(Relaxed)))
    }

    pub(super) fn object(&self, t: &mut Thread) -> Result<Handle> {
        if let Some(object) = self.root.get().and_then(|root| t.load(root)) {
            return Ok(t.handle(object));
        }
        let made = t.new_instance(known().object.class)?;
        let _alone = MAKING.lock();
        self.made.fetch_add(1, Relaxed);
        let root = self.root.get_or_init(|| WEAK_GLOBALS.add(made.get(t)));
        if let Some(first) = t.load(root) {
            return Ok(t.handle(first));
        }
        WEAK_GLOBALS.replace(root, made.get(t));
        Ok(made)
    }
}

impl Drop for FrozenMark {
    fn drop(&mut self) {
        if let Some(root) = self.root.get() {
            WEAK_GLOBALS.remove(root);
        }
    }
}
