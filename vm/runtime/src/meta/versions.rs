//! What redefinition makes of classes and methods.
//!
//! A [`Method`] is one *body*. Those of a class's first definition are also the *identities*: tables, resolved
//! constants, member names, reflection and JNI name only those, so a redefinition has nothing to search for. Frames,
//! profiles and compiled code name bodies.
//!
//! A redefinition makes a *version*: a [`Class`] record with its own pool, resolved entries, methods and domain, which
//! has no instances and is in no loader's dictionary. Its mirror, which Java never sees, stands for it on the heap. So
//! whatever keeps a class loaded can keep a version, and unloading frees one that is neither current nor in use.

use super::{Class, Link, Method, address_of, record_at};
use std::sync::atomic::Ordering::Relaxed;

/// Bits of `Method::standing`.
mod standing {
    /// Another record is its identity.
    pub const LATER: u8 = 1;
    /// Calls reach another body now.
    pub const REPLACED: u8 = 2;
    /// It has been replaced by one that is not equivalent.
    pub const OBSOLETE: u8 = 4;
}

/// What agents have made of a class.
pub(crate) struct Revisions {
    current: Link<Class>,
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

    /// The version whose pool and attributes count now. Valid until the next safepoint, unless its mirror is held.
    #[inline]
    pub fn current(&self) -> &'static Class {
        let real = self.real();
        real.revisions.get().and_then(|revisions| revisions.current.get()).unwrap_or(real)
    }
}

impl Method {
    /// The record that names this method in all versions. It lives as long as the class.
    #[inline]
    pub fn identity(&self) -> &'static Method {
        if self.has_standing(standing::LATER) { self.counterpart() } else { self.record() }
    }

    /// The body that calls reach now. Valid until the next safepoint, unless its version's mirror is held.
    #[inline]
    pub fn current(&self) -> &'static Method {
        let identity = self.identity();
        if identity.is_replaced() { identity.counterpart() } else { identity }
    }

    /// Whether calls reach another body now.
    #[inline]
    pub fn is_replaced(&self) -> bool {
        self.has_standing(standing::REPLACED)
    }

    /// Whether this body has been replaced by one that does something else.
    #[inline]
    pub fn is_obsolete(&self) -> bool {
        self.has_standing(standing::OBSOLETE)
    }

    #[inline]
    fn has_standing(&self, bit: u8) -> bool {
        self.standing.load(Relaxed) & bit != 0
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
