//! `jmethodID` and `jfieldID`: the addresses of members' records, as in JNI.
//!
//! A method's ID is the address of its identity, and means whichever body is current. An obsolete body has an ID of its
//! own, which is no address and becomes invalid when the body is freed.

use crate::arguments::{Argument, Plain};
use crate::error::{Error, Result};
use rjava_runtime::redefinition::{body_with_number, number_of_body};
use rjava_runtime::{Field, Method, Thread};

pub(crate) type MethodId = *const Method;

/// What agents know a frame's body by.
pub(crate) fn method_id(body: &'static Method) -> MethodId {
    if body.is_obsolete() { std::ptr::without_provenance(number_of_body(body) as usize) } else { identity_id(body) }
}

/// What they know its method by, in all versions.
pub(crate) fn identity_id(method: &'static Method) -> MethodId {
    method.identity()
}

/// The body that the ID means, which is either current or obsolete. It stays loaded during the call.
impl Argument for &'static Method {
    type Raw = MethodId;

    unsafe fn from_c(t: &Thread, raw: MethodId) -> Result<Self> {
        let body = if u32::try_from(raw.addr()).is_ok() {
            // SAFETY: by the caller's word.
            unsafe { raw.as_ref() }.map(Method::current)
        } else {
            body_with_number(raw.addr() as u64)
        };
        let body = body.ok_or(Error::InvalidMethodid)?;
        body.version().handle(t);
        Ok(body)
    }
}

impl Plain for &'static Field {
    type Raw = *const Field;

    unsafe fn from_c(raw: *const Field) -> Result<Self> {
        // SAFETY: by the caller's word.
        unsafe { raw.as_ref() }.ok_or(Error::InvalidFieldid)
    }
}
