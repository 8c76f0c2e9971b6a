//! The executable and the libraries that the system's loader has mapped.

use std::ffi::{CStr, OsStr};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

pub struct LoadedFile {
    pub base: usize,
    /// As the loader was given it, so perhaps relative. The executable's is `argv[0]`.
    pub name: PathBuf,
}

impl LoadedFile {
    /// The file whose code or data is at that address.
    pub fn at(address: usize) -> Option<LoadedFile> {
        // SAFETY: zeroes are a valid result, and `dladdr` takes any address. Its name is a C string, copied at once.
        unsafe {
            let mut place: libc::Dl_info = std::mem::zeroed();
            let is_found = libc::dladdr(address as *const _, &mut place) != 0 && !place.dli_fname.is_null();
            let name = is_found.then(|| CStr::from_ptr(place.dli_fname))?;
            Some(LoadedFile { base: place.dli_fbase.addr(), name: OsStr::from_bytes(name.to_bytes()).into() })
        }
    }

    /// The one that holds this VM.
    pub fn own() -> Option<LoadedFile> {
        static IN_THIS_FILE: u8 = 0;
        LoadedFile::at((&raw const IN_THIS_FILE).addr())
    }

    pub fn executable() -> Option<LoadedFile> {
        // SAFETY: `getauxval` has no preconditions.
        LoadedFile::at(unsafe { libc::getauxval(libc::AT_PHDR) } as usize)
    }
}
