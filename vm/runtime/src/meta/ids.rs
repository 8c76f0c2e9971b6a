//! What native code knows methods and fields by.
//!
//! An ID is the record's address, so JNI follows it at no cost. The upper half of a method's also tells its domain, since
//! profilers keep IDs for longer than classes live, and another method may come to lie there. For those who must not
//! trust an ID there is no table of valid ones: free metadata is zero, and a member and its class name each other.

use super::{Class, Field, Method, address_of, chunks, record_at};
use std::mem::offset_of;
use std::sync::atomic::{AtomicU32, Ordering::Acquire};

impl Method {
    /// The same in all versions of its class. The top bit is 0.
    #[inline]
    pub fn id(&self) -> u64 {
        u64::from(self.class().domain.serial) << 32 | u64::from(address_of(self.identity()))
    }

    /// The identity that has this ID, which may be any number. Valid until the next safepoint.
    pub fn with_id(id: u64) -> Option<&'static Method> {
        Method::at(id as u32).filter(|method| !method.version().domain.is_dead() && method.id() == id)
    }

    /// The body at this address, which may be any number. A linker's record is none. Fit for a signal handler.
    pub(crate) fn at(address: u32) -> Option<&'static Method> {
        member_at(address, offset_of!(Method, version), offset_of!(Class, methods))
    }
}

impl Field {
    /// The field at this address, which may be any number. Valid until the next safepoint.
    pub fn with_id(id: usize) -> Option<&'static Field> {
        let field = member_at(u32::try_from(id).ok()?, offset_of!(Field, class), offset_of!(Class, all_fields));
        field.filter(|field: &&Field| !field.class().domain.is_dead())
    }
}

/// The offsets are those of the member's link to its class, and of the class's slice of such members.
fn member_at<T>(address: u32, class_offset: usize, members_offset: usize) -> Option<&'static T> {
    let class = word_at(address as usize + class_offset)? as usize;
    let is_defined = word_at(class + offset_of!(Class, mirror))? != 0;
    // A slice is its address and its length, in an order that Rust does not promise. No class has 2^16 members.
    let halves = [word_at(class + members_offset)?, word_at(class + members_offset + size_of::<usize>())?];
    let (first, count) = (halves[0].max(halves[1]), halves[0].min(halves[1]));
    let distance = address.checked_sub(first)? as usize;
    let is_member = distance.is_multiple_of(size_of::<T>()) && distance / size_of::<T>() < count as usize;
    let is_class = is_defined && class.is_multiple_of(rjava_heap::header::CLASS_ALIGNMENT) && count <= 1 << 16;
    // SAFETY: the class's members include this address.
    (is_class && is_member).then(|| unsafe { record_at(address) })
}

/// `None` outside the memory that holds records.
fn word_at(address: usize) -> Option<u32> {
    // SAFETY: it is aligned, and mapped for good.
    let read = || unsafe { AtomicU32::from_ptr(address as *mut u32) }.load(Acquire);
    (address.is_multiple_of(size_of::<u32>()) && chunks::is_near(address)).then(read)
}
