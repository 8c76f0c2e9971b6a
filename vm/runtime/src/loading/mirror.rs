//! A class's `java.lang.Class`, which also holds its static fields.

use crate::meta::address_of;
use crate::object::MIRROR_CLASS_OFFSET;
use crate::{Class, FieldOffset, Handle, Result, Thread, known};
use rjava_classfile::Kind;
use rjava_heap::{MIRROR_SIZE_OFFSET, MIRROR_STATIC_COUNT_OFFSET};

/// The caller stores it in the class.
pub(crate) fn create(t: &mut Thread, class: &'static Class, protection_domain: Option<Handle>) -> Result<Handle> {
    let fields = &known().class;
    let statics = || class.fields().iter().filter(|field| field.access.is_static());
    let ends = statics().map(|field| field.offset.0 + field.kind.bytes() as u32);
    let bytes = ends.fold(fields.class.layout.instance_bytes, u32::max).next_multiple_of(8);
    let handle = t.allocate(fields.class, bytes as usize).map(|raw| t.handles.push(raw))?;
    let mirror = handle.get(t);
    mirror.write(FieldOffset(MIRROR_SIZE_OFFSET as u32), bytes);
    let references = statics().filter(|field| field.kind == Kind::Reference).count() as u32;
    mirror.write(FieldOffset(MIRROR_STATIC_COUNT_OFFSET as u32), references);
    mirror.write(MIRROR_CLASS_OFFSET, address_of(class));
    mirror.set_reference(fields.class_loader, class.loader.object(t));
    mirror.set_reference(fields.module, class.module.object(t));
    mirror.set_reference(fields.component_type, class.component.get().map(|component| component.mirror(t)));
    handle.set_field(fields.protection_domain, protection_domain);
    fields.own_protection_domain.inspect(|&offset| handle.set_field(offset, protection_domain));
    fields.modifiers.inspect(|&offset| mirror.write(offset, class.modifiers()));
    fields.is_primitive.inspect(|&offset| mirror.write(offset, u8::from(class.is_primitive())));
    Ok(handle)
}

impl Class {
    /// What `Class.getName` returns: interned, and kept in the mirror.
    pub fn name_string(&'static self, t: &mut Thread) -> Result<Handle> {
        let (mirror, offset) = (self.handle(t), known().class.name);
        if let Some(name) = mirror.field(t, offset) {
            return Ok(name);
        }
        let name = t.intern_mutf8(&self.java_name())?;
        mirror.set_field(offset, name);
        Ok(name)
    }
}
