//! A class's dispatch tables, and the placing of its record in front of its vtable.
//!
//! A vtable holds only methods that classes declare. What an interface declares is dispatched by itable, even for
//! `invokevirtual`; an interface's own "vtable" lists its methods in itable order.

use super::package_of;
use crate::meta::arena::Arena;
use crate::meta::{Itable, Link, VTABLE_OFFSET, record_at};
use crate::{Class, Loader, Method};
use rjava_classfile::{ClassFile, Utf8};

#[derive(Clone, Copy)]
pub(super) enum Entry {
    Inherited(&'static Method),
    /// By position among the class's methods, which have no address yet.
    Own(usize),
}

impl Entry {
    pub fn method(self, own: &'static [Method]) -> &'static Method {
        match self {
            Entry::Inherited(method) => method,
            Entry::Own(index) => &own[index],
        }
    }
}

/// Applies JVMS 5.4.5, and gives the methods their `table_index`.
pub(super) fn plan_vtable(
    loader: &Loader,
    name: Utf8<'_>,
    file: &ClassFile<'_>,
    methods: &mut [Method],
    parent: Option<&'static Class>,
) -> Vec<Entry> {
    let inherited: Vec<&'static Method> = match parent {
        Some(parent) if !file.access.is_interface() => parent.vtable().iter().filter_map(Link::get).collect(),
        _ => Vec::new(),
    };
    let keys: Vec<u32> = inherited.iter().map(|method| method.key).collect();
    let mut table: Vec<Entry> = inherited.iter().copied().map(Entry::Inherited).collect();
    let is_visible = |method: &Method| {
        !method.access.is_package_private()
            || method.class().loader == loader && method.class().package() == package_of(&name)
    };
    for (index, (method, member)) in methods.iter_mut().zip(&file.methods).enumerate() {
        let (name, descriptor) = (file.pool().utf8(member.name), file.pool().utf8(member.descriptor));
        if method.access.is_static() || method.access.is_private() || method.is_constructor() {
            continue;
        }
        let mut own_slot = None;
        for slot in (0..keys.len()).filter(|&slot| keys[slot] == method.key) {
            // Whatever has ever been in the slot may be the one that is visible from here.
            let holders =
                parent.into_iter().flat_map(Class::ancestry).map_while(|class| class.vtable().get(slot)?.get());
            // Overriding has been transitive only since version 51.
            let mut holders = holders.take(if file.major >= 51 { usize::MAX } else { 1 });
            if inherited[slot].name() == name && inherited[slot].descriptor() == descriptor && holders.any(is_visible) {
                table[slot] = Entry::Own(index);
                if !method.access.is_package_private() || inherited[slot].access.is_package_private() {
                    own_slot.get_or_insert(slot);
                }
            }
        }
        let slot = own_slot.unwrap_or_else(|| {
            table.push(Entry::Own(index));
            table.len() - 1
        });
        method.table_index = slot.min(usize::from(Method::UNLISTED)) as u16;
    }
    table
}

pub(super) fn overridden_final(class: &Class) -> Option<&'static Method> {
    let parent = class.super_class.get().filter(|_| !class.is_interface())?;
    let pairs = parent.vtable().iter().zip(class.vtable());
    pairs.filter(|(old, new)| old.get() != new.get()).filter_map(|(old, _)| old.get()).find(|old| old.access.is_final())
}

/// Every interface of a class. Its own come first: they are the likeliest to be searched for.
pub(super) fn all_interfaces(parent: Option<&Class>, declared: &[&'static Class]) -> Vec<&'static Class> {
    let mut all: Vec<&'static Class> = Vec::new();
    let inherited =
        declared.iter().flat_map(|it| it.all_interfaces()).chain(parent.into_iter().flat_map(Class::all_interfaces));
    for interface in declared.iter().copied().chain(inherited) {
        // One too many is enough for the class to be refused.
        if all.len() <= super::supertypes::MAX_SUPERTYPES && !all.contains(&interface) {
            all.push(interface);
        }
    }
    all
}

pub(super) fn itables(near: &mut Arena, interfaces: &[&'static Class], has_instances: bool) -> &'static [Itable] {
    let total: usize = interfaces.iter().map(|interface| itable_length(interface, has_instances)).sum();
    let mut free = near.store_all((0..total).map(|_| Link::<Method>::default()));
    let itable = |&interface| {
        let length = itable_length(interface, has_instances);
        let methods = Link::new(free.first().filter(|_| length > 0));
        free = &free[length..];
        Itable { interface: Link::new(Some(interface)), methods }
    };
    near.store_all(interfaces.iter().map(itable))
}

pub(super) fn itable_bytes(interfaces: &[&'static Class], has_instances: bool) -> usize {
    let bytes = |interface| size_of::<Itable>() + itable_length(interface, has_instances) * size_of::<Link<Method>>();
    interfaces.iter().copied().map(bytes).sum::<usize>().next_multiple_of(8)
}

fn itable_length(interface: &Class, has_instances: bool) -> usize {
    if has_instances { interface.vtable_length as usize } else { 0 }
}

pub(super) fn record_bytes(vtable_length: usize) -> usize {
    (VTABLE_OFFSET + vtable_length * size_of::<Link<Method>>()).next_multiple_of(8)
}

/// Also fills the display.
///
/// # Safety
/// `address` is that of a new class's storage, which has the [`record_bytes`] for the record's `vtable_length`.
pub(super) unsafe fn place_class(
    address: usize,
    record: Class,
    vtable: impl Iterator<Item = &'static Method>,
) -> &'static Class {
    // SAFETY: by the caller's word.
    let class: &'static Class = unsafe {
        (address as *mut Class).write(record);
        record_at(address as u32)
    };
    class.real.publish(class);
    class.vtable().iter().zip(vtable).for_each(|(slot, method)| slot.set(Some(method)));
    for ancestor in class.ancestry().filter(|it| !it.is_interface() && !it.is_array()) {
        if let Some(slot) = class.display.get(ancestor.depth as usize) {
            slot.set(Some(ancestor));
        }
    }
    class
}
