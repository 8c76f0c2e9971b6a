//! Telling whether compiled code has frames that no stack shows.

use crate::object::WEAK_GLOBALS;
use crate::{Handle, Result, Thread, known};
use rjava_heap::Slot;
use rjava_locks::{Mutex, rank};
use std::sync::OnceLock;

/// A weak root, for an object to which every segment with a frame of the code refers. Counting the frames was turned
/// down: carriers would contend for the count, and an abandoned thread would never give its share back.
#[derive(Default)]
pub struct FrozenMark(OnceLock<&'static Slot>);

impl FrozenMark {
    /// Stays true until a collection has found the last such segment dead.
    pub fn is_set(&self) -> bool {
        self.0.get().is_some_and(|root| root.get().is_some())
    }

    pub(super) fn object(&self, t: &mut Thread) -> Result<Handle> {
        static MAKING: Mutex<rank::FrozenMarks, ()> = Mutex::new(());
        if let Some(object) = self.0.get().and_then(|root| t.load(root)) {
            return Ok(t.handle(object));
        }
        let made = t.new_instance(known().object.class)?;
        let _alone = MAKING.lock();
        let root = self.0.get_or_init(|| WEAK_GLOBALS.add(made.get(t)));
        if let Some(first) = t.load(root) {
            return Ok(t.handle(first));
        }
        WEAK_GLOBALS.replace(root, made.get(t));
        Ok(made)
    }
}

impl Drop for FrozenMark {
    fn drop(&mut self) {
        if let Some(root) = self.0.get() {
            WEAK_GLOBALS.remove(root);
        }
    }
}
