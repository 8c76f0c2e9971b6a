//! Floating-point constants, in cells of eight bytes that compiled code can address directly.

use rjava_locks::{Mutex, rank};
use rjava_runtime::vm;
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};

static SPARE_CELLS: Mutex<rank::Leaf, Vec<&'static AtomicI64>> = Mutex::new(Vec::new());

/// Belongs to one piece of code. Dropping it leaves its cell to another.
pub struct Literal(&'static AtomicI64);

impl Literal {
    pub fn new(bits: i64) -> Literal {
        let spare = SPARE_CELLS.lock().pop();
        let cell = spare.unwrap_or_else(|| vm().boot_loader.domain.store(AtomicI64::new(0)));
        cell.store(bits, Relaxed);
        Literal(cell)
    }

    pub fn address(&self) -> usize {
        self.0.as_ptr().addr()
    }
}

impl Drop for Literal {
    fn drop(&mut self) {
        SPARE_CELLS.lock().push(self.0);
    }
}
