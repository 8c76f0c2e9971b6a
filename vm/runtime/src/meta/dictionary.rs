//! The classes that a loader has defined or initiated, by internal name. A lookup writes nothing, so threads do not contend.
//!
//! Classes are only ever added. A table that is half full is copied to a larger one, and stays for those who still read it.

use super::{Class, Link};
use rjava_locks::{Mutex, rank};
use std::hash::BuildHasher;
use std::sync::OnceLock;

const FIRST_PLACES: usize = 16;
/// Lookups pass all smaller tables, so there should be few.
const GROWTH: usize = 4;

pub(crate) struct Dictionary {
    first: Table,
    /// Its lock is the right to add.
    count: Mutex<rank::Dictionary, usize>,
}

struct Table {
    places: Box<[Link<Class>]>,
    larger: OnceLock<Box<Table>>,
}

impl Default for Dictionary {
    fn default() -> Dictionary {
        Dictionary { first: Table::new(FIRST_PLACES), count: Mutex::new(0) }
    }
}

impl Dictionary {
    pub fn find(&self, name: &[u8]) -> Option<&'static Class> {
        self.current().search(name).ok()
    }

    pub fn classes(&self) -> impl Iterator<Item = &'static Class> {
        self.current().places.iter().filter_map(Link::get)
    }

    /// Unless it has a class of that name.
    pub fn add(&self, class: &'static Class) {
        let mut count = self.count.lock();
        let table = self.current();
        *count += usize::from(table.add(class));
        if *count > table.places.len() / 2 {
            let larger = Table::new(GROWTH * table.places.len());
            self.classes().for_each(|class| _ = larger.add(class));
            table.larger.get_or_init(|| Box::new(larger));
        }
    }

    fn current(&self) -> &Table {
        let mut table = &self.first;
        while let Some(larger) = table.larger.get() {
            table = larger;
        }
        table
    }
}

impl Table {
    fn new(places: usize) -> Table {
        Table { places: (0..places).map(|_| Link::default()).collect(), larger: OnceLock::new() }
    }

    fn add(&self, class: &'static Class) -> bool {
        self.search(class.name.0).map_err(|place| place.set(Some(class))).is_err()
    }

    /// The class, or else the empty place for it.
    fn search(&self, name: &[u8]) -> Result<&'static Class, &Link<Class>> {
        let mut index = rustc_hash::FxBuildHasher.hash_one(name) as usize;
        loop {
            let place = &self.places[index & (self.places.len() - 1)];
            let class = place.get().ok_or(place)?;
            if class.name.0 == name {
                return Ok(class);
            }
            index = index.wrapping_add(1);
        }
    }
}
