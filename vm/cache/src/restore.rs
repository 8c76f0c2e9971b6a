//! Putting a [`Snapshot`] into the old generation, and into the static fields where the library looks for it.

use crate::modules;
use crate::snapshot::{Pointer, Shared, Snapshot, StaticField, Target};
use rjava_heap::{Object, Ref, barrier, header};
use rjava_runtime::meta::{ClassState, address_of};
use rjava_runtime::{Class, Field, Handle, Obj, Result, Thread, loading, vm};
use std::sync::atomic::Ordering::Relaxed;

/// Returns false if the snapshot does not fit this VM. Then it has only loaded and initialized some classes.
pub(crate) fn restore(t: &mut Thread, snapshot: &Snapshot<'_>) -> Result<bool> {
    let Some(classes) = load_classes(t, snapshot)? else { return Ok(false) };
    let Some(shared) = find_shared(t, snapshot, &classes)? else { return Ok(false) };
    // A class that has already looked for its archive has made its own objects.
    let unread = |root| {
        let field = field(&classes, root).filter(|field| field.class().state() < ClassState::Initializing)?;
        Some((field.class(), field.typed()?))
    };
    let Some(roots) = snapshot.roots.iter().map(|(root, _)| unread(root)).collect::<Option<Vec<_>>>() else {
        return Ok(false);
    };

    let resolve = |base: usize, pointer: Pointer| match pointer.target() {
        Target::Null => None,
        // SAFETY: the snapshot has an object at that offset, and has been copied to `base`.
        Target::Own(offset) => Some(unsafe { Ref::from_address(base + offset) }),
        Target::Shared(index) => Some(shared[index].get(t).raw()),
    };
    let repair = |base: usize, object: Object<'_>| {
        let stored = object.header().load(Relaxed);
        let class = classes[(stored >> header::CLASS_SHIFT) as usize];
        object.header().store(header::new(address_of(class) as usize) | stored & header::HASH_MASK, Relaxed);
        for slot in object.strong_slots() {
            let pointer = Pointer(Ref::encode(slot.get()));
            // SAFETY: the slot is the object's, and the thread reaches no safepoint.
            unsafe { barrier::store_imported(slot, resolve(base, pointer), base..base + snapshot.objects.len()) };
        }
    };
    // SAFETY: this build captured the objects from these classes, and the store has checked that they are unchanged.
    let Some(base) = (unsafe { vm().heap.import(snapshot.objects, repair) }) else { return Ok(false) };
    // SAFETY: the thread has reached no safepoint since the import.
    let handle = |pointer| resolve(base, pointer).map(|raw| t.handle(unsafe { Obj::from_raw(raw) }));
    let module_objects: Vec<_> = snapshot.modules.iter().filter_map(|module| handle(module.object)).collect();
    for (&(class, offset), &(_, pointer)) in roots.iter().zip(&snapshot.roots) {
        class.handle(t).set_field(t, offset, handle(pointer));
    }

    modules::define(t, &snapshot.modules, &module_objects)?;
    // One class's initializer may call another's instances.
    let instantiated = || classes.iter().zip(&snapshot.classes).filter(|(_, entry)| entry.has_instances);
    instantiated().try_for_each(|(class, _)| class.link(t))?;
    instantiated().try_for_each(|(class, _)| class.initialize(t))?;
    Ok(true)
}

fn load_classes(t: &mut Thread, snapshot: &Snapshot<'_>) -> Result<Option<Vec<&'static Class>>> {
    let load = |entry: &crate::snapshot::ClassEntry<'_>| {
        let class = loading::try_load(t, vm().boot_loader, entry.name)?;
        Ok(class.filter(|class| class.layout.instance_bytes == entry.instance_bytes))
    };
    snapshot.classes.iter().map(load).collect()
}

fn find_shared(t: &mut Thread, snapshot: &Snapshot<'_>, classes: &[&'static Class]) -> Result<Option<Vec<Handle>>> {
    let find = |(shared, hash): &(Shared<'_>, u32)| {
        let object = match shared {
            Shared::Interned(text) => Some(t.intern_mutf8(text)?),
            Shared::Mirror(class) => Some(classes[*class as usize].handle(t)),
            Shared::Constant(name) => {
                let Some(field) = field(classes, name) else { return Ok(None) };
                field.class().initialize(t)?;
                field.typed().and_then(|offset| field.class().handle(t).field(t, offset))
            }
        };
        Ok(object.filter(|object| adopt_hash(object.get(t), *hash)))
    };
    snapshot.shared.iter().map(find).collect()
}

/// Gives the object the identity hash under which the snapshot's tables may hold it. False if it has another.
fn adopt_hash(object: Obj<'_>, hash: u32) -> bool {
    hash == 0 || object.offer_hash(hash) == hash
}

fn field(classes: &[&'static Class], name: &StaticField<'_>) -> Option<&'static Field> {
    classes[name.class as usize].fields().iter().find(|field| field.access.is_static() && field.name.0 == name.name)
}
