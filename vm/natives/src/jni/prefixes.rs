//! Native methods that an agent has wrapped: it has put a prefix before the name, and given the old name to a method
//! in bytecode. Native code knows only the old name.

use rjava_locks::{Mutex, rank};
use rjava_runtime::Method;

static PREFIXES: Mutex<rank::Leaf, Vec<Vec<u8>>> = Mutex::new(Vec::new());

/// In the order in which they are applied.
pub fn set_native_prefixes(prefixes: Vec<Vec<u8>>) {
    *PREFIXES.lock() = prefixes;
}

/// The method that has the name which this native one had at first.
pub(super) fn wrapper_of(native: &Method) -> Option<&'static Method> {
    let name = native.name().0;
    let bare = PREFIXES.lock().iter().rev().fold(name, |name, prefix| name.strip_prefix(&prefix[..]).unwrap_or(name));
    if bare == name {
        return None;
    }
    native.class().find_method(bare, &native.descriptor()).filter(|wrapper| !wrapper.current().access.is_native())
}

/// The native method inside a wrapper, or inside several.
pub(super) fn wrapped_by(wrapper: &Method) -> Option<&'static Method> {
    let (mut name, prefixes) = (wrapper.name().to_vec(), PREFIXES.lock().clone());
    for prefix in prefixes {
        let longer = [prefix, name.clone()].concat();
        match wrapper.class().find_method(&longer, &wrapper.descriptor()) {
            Some(inner) if inner.current().access.is_native() => return Some(inner),
            Some(_) => name = longer,
            None => {}
        }
    }
    None
}
