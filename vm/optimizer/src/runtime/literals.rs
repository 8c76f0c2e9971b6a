//! Floating-point constants, in cells of eight bytes that compiled code can address directly.

use rjava_locks::{Mutex, rank};
use rjava_runtime::vm;
use rustc_hash::FxHashMap;
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};

static SPARE_CELLS: Mutex<rank::Leaf, Vec<&'static AtomicI64>> = Mutex::new(Vec::new());

/// Those of one piece of code, by their bits. Dropping them leaves their cells to others.
#[derive(Default)]
pub struct Literals(FxHashMap<i64, &'static AtomicI64>);

impl Literals {
    pub fn address_of(&mut self, bits: i64) -> usize {
        let cell = self.0.entry(bits).or_insert_with(|| {
            let spare = SPARE_CELLS.lock().pop();
            let cell = spare.unwrap_or_else(|| vm().boot_loader.domain.store(AtomicI64::new(0)));
            cell.store(bits, Relaxed);
            cell
        });
        cell.as_ptr().addr()
    }
}

impl Drop for Literals {
    fn drop(&mut self) {
        SPARE_CELLS.lock().extend(self.0.values());
    }
}
