//! `jmethodID` and `jfieldID`, as in JNI. Here they are checked.
//!
//! A method's ID means whichever body is current. An obsolete body has an ID of its own, which becomes invalid when the
//! body is freed.

use crate::arguments::Argument;
use crate::error::{Error, Result};
use rjava_runtime::redefinition::{body_with_number, number_of_body};
use rjava_runtime::{Field, Method, Thread};

/// Not an address: only these functions make one.
pub(crate) type MethodId = *const std::ffi::c_void;

/// What agents know a frame's body by.
pub(crate) fn method_id(body: &'static Method) -> MethodId {
    if body.is_obsolete() { std::ptr::without_provenance(number_of_body(body) as usize) } else { identity_id(body) }
}

/// What they know its method by, in all versions.
pub(crate) fn identity_id(method: &'static Method) -> MethodId {
    std::ptr::without_provenance(method.id() as usize)
}

/// The body that the ID means, which is either current or obsolete. It stays loaded during the call.
impl Argument for &'static Method {
    type Raw = MethodId;

    unsafe fn from_c(t: &Thread, raw: MethodId) -> Result<Self> {
        let id = raw.addr() as u64;
        let body = Method::with_id(id).map(Method::current).or_else(|| body_with_number(id));
        let body = body.ok_or(Error::InvalidMethodid)?;
        body.version().handle(t);
        Ok(body)
    }
}

/// It stays loaded during the call.
impl Argument for &'static Field {
    type Raw = *const Field;

    unsafe fn from_c(t: &Thread, raw: *const Field) -> Result<Self> {
        let field = Field::with_id(raw.addr()).filter(|field| !field.is_injected).ok_or(Error::InvalidFieldid)?;
        field.class().handle(t);
        Ok(field)
    }
}
