//! A block of global references, which one thread fills while others free its slots.

#[path = "../../vm/runtime/src/object/globals/occupancy.rs"]
mod occupancy;

use crate::sync::AtomicU64;
use crate::{check, join, spawn};
use loom::cell::Cell;
use occupancy::Occupancy;
use std::sync::atomic::Ordering::Relaxed;

#[derive(Default)]
struct Block {
    occupancy: Occupancy<2>,
    offers: AtomicU64,
}

#[test]
fn a_block_that_its_filler_gives_up_is_offered_once_and_a_slot_has_one_user_at_a_time() {
    check(4, |t, [_, first, second]| {
        let block: &Block = Box::leak(Box::default());
        let slots: &[Cell<bool>; 2] = Box::leak(Box::new([Cell::new(true), Cell::new(true)]));
        block.occupancy.begin_filling();
        assert_eq!([(); 2].map(|()| block.occupancy.claim()), [Some(0), Some(1)]);
        let free = move |index: usize| {
            slots[index].set(false);
            block.offers.fetch_add(block.occupancy.free(index).into(), Relaxed);
        };
        let others = [spawn(first, move |_| free(0)), spawn(second, move |_| free(1))];
        let claimed = block.occupancy.claim();
        claimed.inspect(|&index| assert!(!slots[index].replace(true)));
        join(t, others);
        assert_eq!(block.occupancy.used(), claimed.map_or(0, |index| 1 << index));
        assert_eq!(block.offers.load(Relaxed), claimed.is_none().into());
    });
}
