//! What is remembered of each class that an agent has changed. Other classes have no room for it in their records.

use super::reflected_pool::AddedConstants;
use crate::meta::address_of;
use crate::{Class, Method};
use rjava_heap::Slot;
use rjava_locks::{Mutex, rank};
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::borrow::Cow;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

static HISTORIES: Mutex<rank::Histories, FxHashMap<&'static Class, History>> =
    Mutex::new(FxHashMap::with_hasher(FxBuildHasher));
/// By address, the bodies that have been given a number, each with its serial.
static NUMBERED: Mutex<rank::Leaf, FxHashMap<u32, (&'static Method, u32)>> =
    Mutex::new(FxHashMap::with_hasher(FxBuildHasher));

#[derive(Default)]
pub(super) struct History {
    /// Keeps the current version.
    pub root: Option<&'static Slot>,
    /// The later versions that have not been freed, oldest first.
    pub versions: Vec<&'static Class>,
    /// The identities of the methods that the first definition lacks. Their versions live as long as the class.
    pub added: Vec<&'static Method>,
    /// `None` if it is the current version's class file.
    pub retransformation_base: Option<Cow<'static, [u8]>>,
    pub constants: AddedConstants,
}

/// The body reaches no safepoint.
pub(super) fn with<R>(class: &Class, body: impl FnOnce(&mut History) -> R) -> R {
    body(HISTORIES.lock().entry(class.real()).or_default())
}

impl History {
    /// The method's bodies that are not obsolete and have not been freed, newest first.
    pub fn equivalent_bodies(&self, identity: &'static Method) -> impl Iterator<Item = &'static Method> {
        let versions = self.versions.iter().rev().copied().chain([identity.class()]);
        let bodies = versions.map_while(move |version| version.own_method_like(identity));
        bodies.take_while(move |body| !body.is_obsolete() && body.identity() == identity)
    }
}

pub(crate) fn keep_retransformation_base(class: &'static Class, bytes: &[u8]) {
    with(class, |history| history.retransformation_base = Some(Cow::Owned(bytes.to_vec())));
}

/// What it borrows lives as long as the class.
pub(super) fn retransformation_base(class: &'static Class) -> Cow<'static, [u8]> {
    let kept = HISTORIES.lock().get(class).and_then(|history| history.retransformation_base.clone());
    kept.unwrap_or_else(|| match class.successor.get() {
        Some(version) if version.bytes != class.bytes => Cow::Owned(version.bytes.to_vec()),
        _ => Cow::Borrowed(class.bytes),
    })
}

/// The world is stopped, and the dead domains are about to be freed.
pub(crate) fn forget_dead() {
    HISTORIES.lock().retain(|class, history| {
        history.versions.retain(|version| !version.domain.is_dead());
        !class.domain.is_dead()
    });
    NUMBERED.lock().retain(|_, (body, _)| !body.version().domain.is_dead());
}

impl Method {
    /// What reflection knows it by, in all versions.
    pub fn slot(&self) -> usize {
        let (identity, class) = (self.identity(), self.class());
        if identity.version() == class {
            return identity.index();
        }
        let position = with(class, |history| history.added.iter().position(|&added| added == identity));
        class.methods.len() + position.expect("an added method")
    }

    /// The bodies that do what the current one does, and may still be running. Valid until the next safepoint.
    pub fn equivalent_bodies(&self) -> Vec<&'static Method> {
        match HISTORIES.lock().get(self.class()) {
            Some(history) => history.equivalent_bodies(self.identity()).collect(),
            None => vec![self.identity()],
        }
    }
}

impl Class {
    /// The identity that has this [`Method::slot`].
    pub fn method_in_slot(&self, slot: usize) -> Option<&'static Method> {
        let added = || HISTORIES.lock().get(self)?.added.get(slot - self.methods.len()).copied();
        self.methods.get(slot).or_else(added)
    }
}

/// A name for a body that does not keep it, and never comes to mean another. Its top bit is set, unlike that of
/// any [`Method::id`].
pub fn number_of_body(body: &'static Method) -> u64 {
    static NEXT_SERIAL: AtomicU32 = AtomicU32::new(1 << 31);
    let address = address_of(body);
    let serial = NUMBERED.lock().entry(address).or_insert_with(|| (body, NEXT_SERIAL.fetch_add(1, Relaxed))).1;
    u64::from(serial) << 32 | u64::from(address)
}

/// `None` if it has been freed. Valid until the next safepoint.
pub fn body_with_number(number: u64) -> Option<&'static Method> {
    let &(body, serial) = NUMBERED.lock().get(&(number as u32))?;
    (u64::from(serial) == number >> 32).then_some(body)
}
