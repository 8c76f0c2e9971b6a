//! Spreading what many threads use at once over several locks and cache lines.

use crate::{Mutex, Rank};
use std::ops::Deref;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};

/// One for each bit of a word.
pub const STRIPES: usize = u64::BITS as usize;

/// Alone in a pair of cache lines, which processors fetch together.
#[repr(align(128))]
pub struct Padded<T>(pub T);

impl<T> Deref for Padded<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        &self.0
    }
}

/// The calling thread's. Threads get them in turn.
#[inline]
pub fn own_stripe() -> usize {
    static THREADS: AtomicUsize = AtomicUsize::new(0);
    thread_local! {
        static OWN: usize = THREADS.fetch_add(1, Relaxed) % STRIPES;
    }
    OWN.with(|own| *own)
}

/// The stripe for a key such as an address, whose low bits need not vary.
#[inline]
pub fn stripe_of(key: u64) -> usize {
    (key.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (u64::BITS - STRIPES.ilog2())) as usize
}

/// Items in no order. Each thread adds to its own stripe.
#[repr(C)]
pub struct Bag<R, T> {
    /// A bit for each stripe that has items, which changes under that stripe's lock. It lies before the first stripes, so
    /// that a program with few threads writes to one page.
    occupied: AtomicU64,
    stripes: [Padded<Mutex<R, Vec<T>>>; STRIPES],
}

impl<R: Rank, T> Bag<R, T> {
    #[expect(clippy::new_without_default, reason = "bags are static")]
    pub const fn new() -> Self {
        Bag { stripes: [const { Padded(Mutex::new(Vec::new())) }; _], occupied: AtomicU64::new(0) }
    }

    pub fn push(&self, item: T) {
        let stripe = own_stripe();
        let mut items = self.stripes[stripe].lock();
        if items.is_empty() {
            self.occupied.fetch_or(1 << stripe, Relaxed);
        }
        items.push(item);
    }

    /// One of the thread's own if there is any. It may miss what is being added meanwhile.
    pub fn pop(&self) -> Option<T> {
        self.occupied_stripes().find_map(|stripe| self.take_from(stripe, Vec::pop))
    }

    pub fn take_all(&self) -> Vec<T> {
        self.occupied_stripes().flat_map(|stripe| self.take_from(stripe, std::mem::take)).collect()
    }

    fn occupied_stripes(&self) -> impl Iterator<Item = usize> {
        let own = own_stripe();
        bits(self.occupied.load(Relaxed).rotate_right(own as u32)).map(move |distance| (own + distance) % STRIPES)
    }

    fn take_from<U>(&self, stripe: usize, take: impl FnOnce(&mut Vec<T>) -> U) -> U {
        let mut items = self.stripes[stripe].lock();
        let taken = take(&mut items);
        if items.is_empty() {
            self.occupied.fetch_and(!(1 << stripe), Relaxed);
        }
        taken
    }
}

/// The places of the bits that are set, ascending.
#[inline]
pub fn bits(mut word: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (word != 0).then(|| word.trailing_zeros() as usize)?;
        word &= word - 1;
        Some(lowest)
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rank::Leaf;

    #[test]
    fn a_bag_yields_each_item_once_whichever_thread_added_it() {
        let bag = Bag::<Leaf, usize>::new();
        let bag = &bag;
        std::thread::scope(|scope| (0..100).for_each(|item| _ = scope.spawn(move || bag.push(item))));
        let mut items: Vec<_> = (0..40).map(|_| bag.pop().unwrap()).collect();
        items.extend(bag.take_all());
        items.sort_unstable();
        assert_eq!(items, Vec::from_iter(0..100));
        assert_eq!(bag.pop(), None);
    }
}
