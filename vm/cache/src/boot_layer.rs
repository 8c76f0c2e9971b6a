//! The library's second phase, which builds the boot layer, with as much as possible taken from the last run.

use crate::capture::capture;
use crate::restore::restore;
use crate::{Store, key, log};
use rjava_jdk::Subgraph;
use rjava_runtime::events::{self, Kind};
use rjava_runtime::loading::boot_loader;
use rjava_runtime::{Result, Thread, boot, vm};
use std::io;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

static HAS_BOOT_LAYER: AtomicBool = AtomicBool::new(false);
static IS_FILLED: AtomicBool = AtomicBool::new(false);

/// Whether the cache holds what the next run with these options will look for.
pub fn is_filled() -> bool {
    IS_FILLED.load(Relaxed)
}

/// Whether the boot layer's modules were defined from the cache.
pub fn has_restored_boot_layer() -> bool {
    HAS_BOOT_LAYER.load(Relaxed)
}

/// [`boot::start_modules`], through the cache.
pub fn start_modules(t: &mut Thread) -> Result<()> {
    let Some(subgraph) = usable_subgraph() else { return boot::start_modules(t) };
    let name = subgraph.name;
    // The objects are kept as they lie in the heap, padding included.
    let subject = format!("{name}, aligned to {} bytes", rjava_heap::object_alignment());
    let (store, key) = match Store::of_user().and_then(|store| Ok((store, key(&subject)?))) {
        Ok(found) => found,
        Err(error) => {
            log(format_args!("{name} not used: {error}"));
            return boot::start_modules(t);
        }
    };
    match t.scope(|t| read(t, &store, &key))? {
        Ok(()) => {
            log(format_args!("{name} restored"));
            IS_FILLED.store(true, Relaxed);
            HAS_BOOT_LAYER.store(subgraph.has_modules, Relaxed);
            return boot::start_modules(t);
        }
        Err(error) => log(format_args!("{name} not used: {error}")),
    }
    boot::start_modules(t)?;
    if let Some(keeper) = subgraph.layer_keeper {
        let layer = t.call_static("java/lang/ModuleLayer", "boot", "()Ljava/lang/ModuleLayer;", &[])?;
        t.call_static(keeper, "archive", "(Ljava/lang/ModuleLayer;)V", &[layer])?;
    }
    match store.prepare().and_then(|()| store.write(&key, &capture(t, subgraph).map_err(io::Error::other)?)) {
        Ok(()) => {
            log(format_args!("{name} stored"));
            IS_FILLED.store(true, Relaxed);
        }
        Err(error) => log(format_args!("{name} not stored: {error}")),
    }
    Ok(())
}

/// The most that the options leave as it is in every other run.
fn usable_subgraph() -> Option<&'static Subgraph> {
    let (options, archives) = (&vm().options, vm().contract().archives?);
    let has = |prefix: &str| options.properties.iter().any(|(key, _)| key.starts_with(prefix));
    if !options.flags.use_cache || archives.other_graph_properties.iter().any(|prefix| has(prefix)) {
        log(format_args!("off: the options leave no module graph to keep"));
        None
    } else if events::is_wanted(Kind::ClassFile) || vm().java_base.is_transformed() {
        log(format_args!("off: an agent may change the classes that the module graph is made of"));
        None
    } else if has(archives.module_properties)
        || has("jdk.boot.class.path.append")
        || !boot_loader::class_path().is_empty()
    {
        Some(&archives.module_graph)
    } else {
        Some(&archives.boot_layer)
    }
}

fn read(t: &mut Thread, store: &Store, key: &str) -> Result<io::Result<()>> {
    let entry = match store.read(key) {
        Ok(entry) => entry,
        Err(error) => return Ok(Err(error)),
    };
    Ok(match postcard::from_bytes(entry.content()) {
        Ok(snapshot) if restore(t, &snapshot)? => Ok(()),
        _ => Err(io::Error::other("it does not fit this run")),
    })
}
