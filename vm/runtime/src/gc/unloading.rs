//! Freeing the classes, modules and loaders that a full collection has found dead.

use crate::events::{self, Kind, Report};
use crate::loading::constraints;
use crate::meta::budget::Storage;
use crate::meta::{domains, modules};
use crate::vm;
use std::sync::atomic::Ordering::Relaxed;

/// So many leave tens of mebibytes free in the C heap.
const MANY_DOMAINS: usize = 50_000;

/// The world is stopped.
pub(super) fn unload_dead_domains() {
    let dead: Vec<_> = domains().extract_if(.., |domain| !domain.is_live()).collect();
    if dead.is_empty() {
        return;
    }
    let classes: Vec<_> = dead.iter().flat_map(|domain| domain.classes_and_versions()).collect();
    if let Some(compiler) = vm().hooks.compiler {
        compiler.classes_unloading(&classes);
    }
    constraints::forget_dead_loaders();
    crate::redefinition::forget_dead();
    crate::debugger::watchpoints::forget_dead();
    modules::forget_modules_of(dead.iter().filter_map(|domain| domain.loader()));
    for class in classes.iter().filter(|class| !class.is_array() && !class.is_later_version()) {
        vm().statistics.classes_unloaded.fetch_add(1, Relaxed);
        vm().statistics.class_bytes_unloaded.fetch_add(class.bytes.len() as u64, Relaxed);
        if events::is_wanted(Kind::ClassUnload) {
            events::report(Report::ClassUnload { class });
        }
    }
    // All memory goes back at once, in large pieces.
    let mut freed = Storage::default();
    for &domain in &dead {
        freed.absorb(&mut domain.contents.lock().storage);
        // SAFETY: each was leaked from a box when it was made, and nothing live refers to a dead domain or its parts.
        unsafe {
            if let Some(loader) = domain.loader() {
                loader.named_modules.lock().iter().for_each(|module| free(*module));
                free(loader.unnamed_module);
                free(loader);
            }
            free(domain);
        }
    }
    if dead.len() > MANY_DOMAINS {
        super::idle::trim_c_heap();
    }
}

/// # Safety
/// The record came from `Box::leak`, and is not used again.
unsafe fn free<T>(record: *const T) {
    // SAFETY: by the caller's word.
    drop(unsafe { Box::from_raw(record.cast_mut()) });
}
