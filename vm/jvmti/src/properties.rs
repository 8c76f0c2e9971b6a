//! The system properties that the VM starts the library with. What Java code sets later is not among them.

use crate::arguments::Out;
use crate::error::{Error, Result, require};
use crate::memory::{give_array, text_for_agent};
use rjava_host::text::{from_bytes, to_os};
use rjava_natives::properties;
use std::ffi::{CStr, c_char};

/// Those whose keys start so describe the VM, or stand for options.
const READ_ONLY: [&str; 7] = [
    "java.vm.specification.",
    "java.vm.name",
    "java.vm.vendor",
    "java.vm.version",
    "jdk.debug",
    "jdk.boot.class.path.append",
    "jdk.module.",
];

functions! {
    fn GetSystemProperties(_env; count: Out<i32>, keys: Out<*mut *mut c_char>) {
        let all: Result<Vec<_>> = properties::all().iter().map(|(key, _)| text_for_agent(&to_os(key))).collect();
        give_array(count, keys, &all?)
    }

    fn GetSystemProperty(_env; key: &'static CStr, value: Out<*mut c_char>) {
        let found = properties::get(&from_bytes(key.to_bytes())).ok_or(Error::NotAvailable)?;
        value.set(text_for_agent(&to_os(&found))?)
    }

    /// Without a value, it only tells whether the property can be set.
    fn SetSystemProperty(_env; key: &'static CStr, value: Option<&'static CStr>) {
        let mut keys = properties::all().into_iter().map(|(known, _)| known);
        let key = keys.find(|known| known.as_bytes() == key.to_bytes()).ok_or(Error::NotAvailable)?;
        require(!READ_ONLY.iter().any(|start| key.starts_with(start)), Error::NotAvailable)?;
        if let Some(value) = value {
            properties::replace(key, from_bytes(value.to_bytes()));
        }
        Ok(())
    }
}
