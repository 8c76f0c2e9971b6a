//! `jmethodID` and `jfieldID`: the addresses of members' records, as in JNI.

use crate::arguments::Plain;
use crate::error::{Error, Result};
use rjava_runtime::{Field, Method};

pub(crate) type MethodId = *const Method;

/// What agents know a method's body by.
pub(crate) fn method_id(method: &'static Method) -> MethodId {
    method
}

impl Plain for &'static Method {
    type Raw = MethodId;

    unsafe fn from_c(raw: MethodId) -> Result<Self> {
        // SAFETY: by the caller's word.
        unsafe { raw.as_ref() }.ok_or(Error::InvalidMethodid)
    }
}

impl Plain for &'static Field {
    type Raw = *const Field;

    unsafe fn from_c(raw: *const Field) -> Result<Self> {
        // SAFETY: by the caller's word.
        unsafe { raw.as_ref() }.ok_or(Error::InvalidFieldid)
    }
}
