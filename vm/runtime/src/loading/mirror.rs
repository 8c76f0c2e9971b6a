//! A class's `java.lang.Class`, which also holds its static fields.

use crate::{Class, Handle, Result, Thread, known};
use rjava_classfile::Kind;

/// The caller stores it in the class.
pub(crate) fn create(t: &mut Thread, class: &'static Class, protection_domain: Option<Handle>) -> Result<Handle> {
    let fields = &known().class;
    let statics = || class.fields().iter().filter(|field| field.access.is_static());
    let ends = statics().map(|field| field.offset + field.kind.bytes() as u32);
    let bytes = ends.fold(fields.class.layout.instance_bytes, u32::max);
    let references = statics().filter(|field| field.kind == Kind::Reference).count() as u32;
    let handle = t.allocate_mirror(class, bytes, references)?;
    let mirror = handle.get(t);
    mirror.set_reference(fields.class_loader, class.loader.object(t));
    mirror.set_reference(fields.module, class.module.object(t));
    mirror.set_reference(fields.component_type, class.component.get().map(|component| component.mirror(t)));
    handle.set_field(t, fields.protection_domain, protection_domain);
    if let Some(offset) = fields.own_protection_domain {
        handle.set_field(t, offset, protection_domain);
    }
    if let Some(offset) = fields.modifiers {
        mirror.write(offset, class.modifiers());
    }
    if let Some(offset) = fields.is_primitive {
        mirror.write(offset, class.is_primitive());
    }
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
        mirror.set_field(t, offset, name);
        Ok(name)
    }
}
