//! Class metadata: plain records below 2 GiB, and their bulk, such as class files, anywhere.
//!
//! The records have fixed addresses, so a pointer to one is as good as an offset, fits 32 bits and is an operand for
//! compiled code. Records are `&'static`, but live only as long as their [`Domain`]: whoever uses one across a
//! safepoint keeps its class reachable, by a frame, an instance, its mirror or a class that has resolved it.

pub(crate) mod arena;
pub mod budget;
mod chunks;
mod class;
mod dictionary;
mod domain;
mod field;
mod ids;
mod loader;
mod method;
pub mod modules;
mod recent_roots;
mod supertypes;
pub mod versions;

pub(crate) use chunks::set_reserve_aside;
pub use class::{Class, ClassState, DISPLAY_DEPTH, Itable, Origin, Resolved, VTABLE_OFFSET};
pub use domain::{Domain, LentRoot, domains};
pub use field::{Field, STRICT_FINALS_VERSION};
pub use loader::Loader;
pub use method::{Annotation, Dispatch, DynamicSite, Linkage, Linker, Method, MethodData, member_key};
pub(crate) use recent_roots::{forget_dead_recent_roots, forget_recent_roots, visit_recent_roots};
pub(crate) use supertypes::Visit;

use rjava_classfile::{Attributes, Utf8};
use std::marker::PhantomData;
use std::sync::atomic::{AtomicPtr, AtomicU32, Ordering};

/// The address of a record in the region.
#[inline]
pub fn address_of<T>(record: &T) -> u32 {
    debug_assert!(std::ptr::from_ref(record).addr() < 1 << 31);
    std::ptr::from_ref(record) as usize as u32
}

/// # Safety
/// `address` came from [`address_of`] a live `T`.
#[inline]
pub unsafe fn record_at<T>(address: u32) -> &'static T {
    // SAFETY: by the caller's word.
    unsafe { &*(address as usize as *const T) }
}

/// A 32-bit pointer to a record that may be null, and may be set while others read it.
#[repr(transparent)]
pub struct Link<T: 'static>(AtomicU32, PhantomData<fn() -> &'static T>);

impl<T> Link<T> {
    pub fn new(target: Option<&'static T>) -> Self {
        Link(AtomicU32::new(target.map_or(0, Self::encode)), PhantomData)
    }

    #[inline]
    pub fn get(&self) -> Option<&'static T> {
        // SAFETY: only addresses of records, or 0, are ever stored.
        unsafe { (self.0.load(Ordering::Acquire) as usize as *const T).as_ref() }
    }

    pub fn set(&self, target: Option<&'static T>) {
        self.0.store(target.map_or(0, Self::encode), Ordering::Release);
    }

    /// Sets the link unless another thread has, and returns the winner.
    pub fn publish(&self, target: &'static T) -> &'static T {
        let _ = self.0.compare_exchange(0, Self::encode(target), Ordering::AcqRel, Ordering::Acquire);
        self.get().unwrap_or(target)
    }

    fn encode(target: &'static T) -> u32 {
        u32::try_from(std::ptr::from_ref(target).expose_provenance()).expect("a record in the metadata region")
    }
}

impl<T> Default for Link<T> {
    fn default() -> Self {
        Link::new(None)
    }
}

/// A pointer to a record anywhere, which is set once while others may read it.
#[repr(transparent)]
struct FarLink<T: 'static>(AtomicPtr<T>);

impl<T> FarLink<T> {
    #[inline]
    fn get(&self) -> Option<&'static T> {
        // SAFETY: only `publish` stores, and only a `&'static T`.
        unsafe { self.0.load(Ordering::Acquire).as_ref() }
    }

    /// Sets the link unless another thread has, and returns the winner.
    fn publish(&self, target: &'static T) -> &'static T {
        let pointer = std::ptr::from_ref(target).cast_mut();
        let _ = self.0.compare_exchange(std::ptr::null_mut(), pointer, Ordering::AcqRel, Ordering::Acquire);
        self.get().unwrap_or(target)
    }
}

impl<T> Default for FarLink<T> {
    fn default() -> Self {
        FarLink(AtomicPtr::default())
    }
}

macro_rules! compared_by_address {
    ($($record:ty),*) => {$(
        impl PartialEq for $record {
            #[inline]
            fn eq(&self, other: &Self) -> bool {
                std::ptr::eq(self, other)
            }
        }

        impl Eq for $record {}

        impl std::hash::Hash for $record {
            fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
                std::ptr::hash(self, state);
            }
        }
    )*};
}

compared_by_address!(Class, Method, Field, Loader, Domain, modules::Module);

/// The internal names, in today's library, of a member's annotations.
fn annotation_names(attributes: Attributes<'static>) -> impl Iterator<Item = Utf8<'static>> {
    attributes.annotations().filter_map(annotation_name)
}

pub(crate) fn annotation_name(annotation: rjava_classfile::Annotation<'_>) -> Option<Utf8<'_>> {
    let name = annotation.descriptor.0.strip_prefix(b"L")?.strip_suffix(b";")?;
    Some(Utf8(rjava_jdk::renames::todays_name(crate::vm().contract().renamed_classes, name)))
}

#[cfg(test)]
mod tests {
    use super::Link;

    #[test]
    #[should_panic = "a record in the metadata region"]
    fn a_link_refuses_a_target_whose_address_it_would_cut_short() {
        // So large a block is mapped by itself, far above 4 GiB.
        Link::new(vec![0u8; 64 << 20].leak().first());
    }
}
