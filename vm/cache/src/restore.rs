//! Putting a [`Snapshot`] into the old generation, and into the static fields where the library looks for it.

use crate::modules;
use crate::snapshot::{Pointer, Shared, Snapshot, StaticField, Target};
use rjava_heap::{Ref, header, mark_card};
use rjava_runtime::meta::{ClassState, address_of};
use rjava_runtime::{Class, Field, Handle, Obj, Result, Thread, loading, vm};
use std::sync::atomic::Ordering::Relaxed;

/// Returns false if the snapshot does not fit this VM. Then it has only loaded and initialized some classes.
pub(crate) fn restore(t: &mut Thread, snapshot: &Snapshot<'_>) -> Result<bool> {
    let Some(classes) = load_classes(t, snapshot)? else { return Ok(false) };
    let Some(shared) = find_shared(t, snapshot, &classes)? else { return Ok(false) };
    // A class that has already looked for its archive has made its own objects.
    let unread = |root| field(&classes, root).filter(|field| field.class().state() < ClassState::Initializing);
    let Some(roots) = snapshot.roots.iter().map(|(root, _)| unread(root)).collect::<Option<Vec<_>>>() else {
        return Ok(false);
    };

    let resolve = |base: usize, pointer: Pointer| match pointer.target() {
        Target::Null => None,
        Target::Own(offset) => Some(Ref::from_address(base + offset)),
        Target::Shared(index) => shared[index].slot().get(),
    };
    let repair = |base: usize, object: Ref| {
        let stored = object.header().load(Relaxed);
        let class = classes[(stored >> header::CLASS_SHIFT) as usize];
        object.header().store(header::new(address_of(class) as usize) | stored & header::HASH_MASK, Relaxed);
        for slot in object.strong_slots() {
            let pointer = Pointer(slot.get().map_or(0, Ref::bits));
            slot.set(resolve(base, pointer));
            if matches!(pointer.target(), Target::Shared(_)) {
                mark_card(slot.address());
            }
        }
    };
    // SAFETY: this build captured the objects from these classes, and the store has checked that they are unchanged.
    let Some(base) = (unsafe { vm().heap.import(snapshot.objects, repair) }) else { return Ok(false) };
    // SAFETY: the thread has reached no safepoint since the import.
    let handle = |pointer| resolve(base, pointer).map(|raw| t.handle(unsafe { Obj::from_raw(raw) }));
    let module_objects: Vec<_> = snapshot.modules.iter().filter_map(|module| handle(module.object)).collect();
    for (root, &(_, pointer)) in roots.iter().zip(&snapshot.roots) {
        root.class().handle(t).set_field(root.offset, handle(pointer));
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
                field.class().handle(t).field(t, field.offset)
            }
        };
        Ok(object.filter(|object| adopt_hash(object.get(t), *hash)))
    };
    snapshot.shared.iter().map(find).collect()
}

/// Gives the object the identity hash under which the snapshot's tables may hold it. False if it has another.
fn adopt_hash(object: Obj<'_>, hash: u32) -> bool {
    let assign = |word| (header::hash(word) == 0).then_some(word | u64::from(hash) << header::HASH_SHIFT);
    hash == 0 || object.header().fetch_update(Relaxed, Relaxed, assign).err().is_none_or(|it| header::hash(it) == hash)
}

fn field(classes: &[&'static Class], name: &StaticField<'_>) -> Option<&'static Field> {
    classes[name.class as usize].fields().iter().find(|field| field.access.is_static() && field.name.0 == name.name)
}
