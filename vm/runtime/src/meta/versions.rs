//! What redefinition makes of classes and methods.
//!
//! A [`Method`] is one *body*. Those of a class's first definition are also the *identities*: tables, resolved
//! constants, member names, reflection and JNI name only those, so a redefinition has nothing to search for. Frames,
//! profiles and compiled code name bodies. The entry of a replaced body is a stub that goes on to the current one, so
//! no tier tests anything. A native or abstract method has nothing to replace, and its identity stays its body.
//!
//! A redefinition makes a *version*: a [`Class`] record with its own pool, resolved entries, methods and domain, which
//! has no instances and is in no loader's dictionary. Its mirror, which Java never sees, stands for it on the heap. So
//! whatever keeps a class loaded can keep a version, and unloading frees one that is neither current nor in use.

use super::{Class, Field, Method, MethodData, address_of, record_at};
use crate::execution::code;
use crate::{Obj, Thread};
use rjava_classfile::Attributes;
use rjava_heap::Shape;
use std::mem::offset_of;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;

/// The bits of `Method::standing`.
#[derive(Clone, Copy)]
pub(crate) enum Standing {
    /// Another record is its identity.
    Later = 1,
    /// Calls reach another body now.
    Replaced = 2,
    /// Its method's current body is not equivalent to it.
    Obsolete = 4,
    /// It is of the boot loader, and not equivalent to what the library came with.
    Altered = 8,
    /// It stands in for a method that the class no longer has.
    Tombstone = 16,
}

impl Class {
    /// The class that this record is a version of. Most are their own.
    #[inline]
    pub fn real(&self) -> &'static Class {
        self.real.get().expect("a placed class")
    }

    /// Whether a redefinition made this record.
    #[inline]
    pub fn is_later_version(&self) -> bool {
        self.real() != self
    }

    /// The version whose pool and attributes count now. Valid until the next safepoint.
    #[inline]
    pub fn current(&self) -> &'static Class {
        self.real().successor.get().unwrap_or(self.real())
    }

    /// The same, valid until the scope of handles ends.
    pub fn hold_current(&self, t: &Thread) -> &'static Class {
        self.current().hold(t)
    }

    fn hold(&'static self, t: &Thread) -> &'static Class {
        if self.is_later_version() {
            self.handle(t);
        }
        self
    }

    /// This version's body of a method. Versions usually have their methods in the same order.
    pub(crate) fn own_method_like(&self, other: &Method) -> Option<&'static Method> {
        let in_same_place = self.methods.get(other.index()).filter(|it| it.is_named_like(other));
        in_same_place.or_else(|| self.own_method(&other.name(), &other.descriptor()))
    }

    /// The identities of the methods that it has now.
    pub fn declared_methods(&self) -> Vec<&'static Method> {
        self.current().methods.iter().map(Method::identity).collect()
    }
}

impl Method {
    /// The record that names this method in all versions. It lives as long as the class.
    #[inline]
    pub fn identity(&self) -> &'static Method {
        if self.has_standing(Standing::Later) { self.counterpart() } else { self.record() }
    }

    /// The body that calls reach now. Valid until the next safepoint, unless its version's mirror is held.
    #[inline]
    pub fn current(&self) -> &'static Method {
        let identity = self.identity();
        if identity.is_replaced() { identity.counterpart() } else { identity }
    }

    /// Its record in the current version, which has its attributes even if it is native or abstract. Valid until the
    /// scope of handles ends.
    pub fn declaration(&self, t: &Thread) -> &'static Method {
        let identity = self.identity();
        let declaration = identity.data_if_made().and_then(|data| data.counterpart.get()).unwrap_or(identity);
        declaration.version().hold(t);
        declaration
    }

    /// Whether calls reach another body now.
    #[inline]
    pub fn is_replaced(&self) -> bool {
        self.has_standing(Standing::Replaced)
    }

    /// Whether this body has been replaced by one that does something else.
    #[inline]
    pub fn is_obsolete(&self) -> bool {
        self.has_standing(Standing::Obsolete)
    }

    /// Whether an agent has made this body of the library's do something else, so that nothing may stand in for it.
    #[inline]
    pub fn is_altered(&self) -> bool {
        self.has_standing(Standing::Altered)
    }

    /// Whether its class no longer has it.
    pub fn is_deleted(&self) -> bool {
        self.current().has_standing(Standing::Tombstone)
    }

    pub(crate) fn is_named_like(&self, other: &Method) -> bool {
        self.key == other.key && self.name() == other.name() && self.descriptor() == other.descriptor()
    }

    pub(crate) fn add_standing(&self, standing: Standing) {
        self.standing.fetch_or(standing as u8, Relaxed);
    }

    /// Makes this record the current declaration of a method.
    pub(crate) fn declare(&'static self, identity: &'static Method) {
        self.add_standing(Standing::Later);
        self.data().counterpart.set(Some(identity));
        identity.data().counterpart.set(Some(self));
    }

    /// Sends its calls on to its counterpart. The world is stopped.
    pub(crate) fn retire(&self, forwarder: Forwarder) {
        self.add_standing(Standing::Replaced);
        self.entry.store(forwarder.0, Relaxed);
    }

    #[inline]
    fn has_standing(&self, standing: Standing) -> bool {
        self.standing.load(Relaxed) & standing as u8 != 0
    }

    fn counterpart(&self) -> &'static Method {
        self.data().counterpart.get().expect("a method of a redefined class")
    }

    #[inline]
    fn record(&self) -> &'static Method {
        // SAFETY: methods that others can see exist only in the metadata region.
        unsafe { record_at(address_of(self)) }
    }
}

impl Field {
    /// Its attributes in a version of its class.
    pub fn attributes_in(&self, version: &Class) -> Attributes<'static> {
        version.pool.attributes(version.all_fields[self.index()].attributes_at)
    }
}

impl Obj<'_> {
    /// Whether it is the mirror of a later version, which no program, dump or agent is to see.
    #[inline]
    pub fn stands_for_version(self) -> bool {
        self.class().layout.shape == Shape::Mirror && self.mirrored().is_later_version()
    }
}

/// The entry of every replaced body.
#[derive(Clone, Copy)]
pub(crate) struct Forwarder(usize);

impl Forwarder {
    /// `None` if the code cache is full.
    pub fn get() -> Option<Forwarder> {
        static MADE: OnceLock<Forwarder> = OnceLock::new();
        if let Some(&made) = MADE.get() {
            return Some(made);
        }
        let mut a = rjava_arch::stubs::forwarder(offset_of!(Method, data), offset_of!(MethodData, counterpart));
        let entry = code::install_stub(&mut a, code::Content::Stub("forwarder"))?;
        Some(*MADE.get_or_init(|| Forwarder(entry)))
    }
}
