//! How much metadata there is, and whether there may be more.
//!
//! Much is allocated where nothing can be thrown: a collection needs reference maps, and compiled code notes rare
//! events. So the limits are checked by whoever starts something new, and those who can do without are stopped first.

use super::arena::Arena;
use super::chunks::{FAR, NEAR, RESERVED, Zone};
use crate::vm;
use rjava_heap::header::CLASS_ALIGNMENT;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// The most that is left under a flag's limit for [`Priority::Running`].
const MARGIN: usize = 2 << 20;

/// What `CompressedClassSpaceSize` counts: the records of classes, with their vtables.
static CLASS_BYTES: AtomicUsize = AtomicUsize::new(0);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Priority {
    /// An application's new class, or a profile.
    Growth,
    /// What code that is loaded needs in order to go on: constants, call sites, array classes, the library's classes.
    Running,
}

/// The space that is exhausted, as an `OutOfMemoryError` names it.
pub(crate) struct Shortage(pub &'static str);

const METASPACE: Shortage = Shortage("Metaspace");
const CLASS_SPACE: Shortage = Shortage("Compressed class space");

pub fn used_bytes() -> usize {
    NEAR.used_bytes() + RESERVED.used_bytes() + FAR.used_bytes()
}

/// The address space that it has taken so far.
pub fn reserved_bytes() -> usize {
    NEAR.mapped_bytes() + RESERVED.mapped_bytes() + FAR.mapped_bytes()
}

/// `MaxMetaspaceSize`.
pub fn limit() -> usize {
    vm().options.flags.max_metaspace_size as usize
}

pub fn has_room_for(priority: Priority) -> bool {
    check(0, priority).is_ok()
}

pub(crate) fn check(bytes: usize, priority: Priority) -> Result<(), Shortage> {
    if used_bytes() + bytes > share_of(limit(), priority) {
        return Err(METASPACE);
    }
    let (drawn, parts) = (RESERVED.used_bytes(), if priority == Priority::Growth { 4 } else { 2 });
    let is_short = drawn > 0 && drawn > RESERVED.mapped_bytes() / parts;
    if is_short && !NEAR.has_hole_of(MARGIN) && !NEAR.grow_by(MARGIN) { Err(CLASS_SPACE) } else { Ok(()) }
}

fn share_of(limit: usize, priority: Priority) -> usize {
    if priority == Priority::Growth { limit - (limit / 8).min(MARGIN) } else { limit }
}

/// What a new class needs, in bytes.
#[derive(Clone, Copy)]
pub(crate) struct Demand {
    /// Its record and vtable.
    pub record: usize,
    /// Its other records.
    pub near: usize,
    pub far: usize,
    pub priority: Priority,
}

/// The metadata of a domain, or of one class until it is known that its definition succeeds. Dropping it frees that.
pub(crate) struct Storage {
    pub near: Arena,
    pub far: Arena,
    class_bytes: usize,
}

impl Storage {
    /// Also returns the address for the class's record.
    pub fn for_class(demand: Demand) -> Result<(Storage, usize), Shortage> {
        let Demand { record, near, far, priority } = demand;
        check(record + near + far, priority)?;
        let class_bytes = record.next_multiple_of(CLASS_ALIGNMENT);
        let class_limit = vm().options.flags.compressed_class_space_size as usize;
        if CLASS_BYTES.load(Relaxed) + class_bytes > share_of(class_limit, priority) {
            return Err(CLASS_SPACE);
        }
        let mut near = match Arena::with_room(Zone::Near, record + near) {
            Some(arena) => arena,
            None if priority == Priority::Running => Arena::new(Zone::Near),
            None => return Err(CLASS_SPACE),
        };
        let far = Arena::with_room(Zone::Far, far).ok_or(METASPACE)?;
        let address = near.allocate(record);
        CLASS_BYTES.fetch_add(class_bytes, Relaxed);
        Ok((Storage { near, far, class_bytes }, address))
    }

    pub fn absorb(&mut self, other: &mut Storage) {
        self.near.absorb(&mut other.near);
        self.far.absorb(&mut other.far);
        self.class_bytes += std::mem::take(&mut other.class_bytes);
    }
}

impl Default for Storage {
    fn default() -> Storage {
        Storage { near: Arena::new(Zone::Near), far: Arena::new(Zone::Far), class_bytes: 0 }
    }
}

impl Drop for Storage {
    fn drop(&mut self) {
        CLASS_BYTES.fetch_sub(self.class_bytes, Relaxed);
    }
}
