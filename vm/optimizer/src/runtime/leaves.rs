//! The functions that intrinsics call.

use rjava_classfile::Kind;
use rjava_compiler::calls::entry;
use rjava_heap::{REFERENCE_BYTES, Ref};
use rjava_runtime::object::arrays::ArrayCopy;
use rjava_runtime::{Method, Obj, Thread};

/// `System.arraycopy` for arguments that have been checked.
pub fn element_copier(kind: Kind) -> *const () {
    match (kind, kind.bytes()) {
        (Kind::Reference, _) => copy::<{ REFERENCE_BYTES.ilog2() as u8 }, true> as _,
        (_, 1) => copy::<0, false> as _,
        (_, 2) => copy::<1, false> as _,
        (_, 4) => copy::<2, false> as _,
        _ => copy::<3, false> as _,
    }
}

extern "C" fn copy<const SHIFT: u8, const REFERENCES: bool>(source: Obj, from: i32, target: Obj, to: i32, count: i32) {
    // SAFETY: compiled code has checked the types and both ranges.
    unsafe { ArrayCopy { source, from, target, to, count }.run_unchecked(SHIFT, REFERENCES) };
}

pub extern "C" fn clone_object(t: Thread, original: Obj<'_>) -> Option<Ref> {
    let slowly = |t: &mut Thread| {
        let copy = t.clone_object(t.handle(original))?.get(t).raw();
        Ok(Some(t.announce_with(copy)))
    };
    t.clone_in_buffer(original).or_else(|| entry(t, slowly))
}

/// The library's own code for a native method of `StrictMath`, so that every tier gets the same bits. It takes only
/// doubles, and ignores the two pointers that JNI would pass before them.
pub fn strict_math(method: &Method) -> Option<*const ()> {
    let name = std::ffi::CString::new(format!("Java_java_lang_StrictMath_{}", method.name())).ok()?;
    // SAFETY: both names are C strings, and the library is loaded already, so no code runs.
    let address = unsafe {
        let library = libc::dlopen(c"libjava.so".as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD);
        if library.is_null() { library } else { libc::dlsym(library, name.as_ptr()) }
    };
    (!address.is_null()).then_some(address as *const ())
}
