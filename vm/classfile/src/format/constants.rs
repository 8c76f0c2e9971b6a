//! The constant pool's constraints (JVMS 4.4).

use super::names::is_modified_utf8;
use super::{Checked, Checker, require};
use crate::pool::tag;
use crate::{Constant, FormatError, ReferenceKind, Utf8};

impl Checker<'_> {
    pub(super) fn constants(&mut self) -> Checked {
        for index in self.indices() {
            let is_legal = is_modified_utf8(&self.pool.utf8(index), self.major);
            require!(self, is_legal, "Illegal UTF8 string in constant pool");
        }
        self.indices().try_for_each(|index| self.links(index))?;
        self.indices().try_for_each(|index| self.spelling(index))
    }

    /// The entries that this one refers to have the right tags.
    fn links(&mut self, index: u16) -> Checked {
        let expect = |index: u16, tag: u8| {
            require!(self, self.is(index, tag), "Invalid constant pool index {index}");
            Ok(())
        };
        match self.pool.get(index) {
            Some(Constant::Class(text) | Constant::String(text) | Constant::MethodType(text)) => {
                expect(text, tag::UTF8)
            }
            Some(
                Constant::Field { class, name_and_type }
                | Constant::Method { class, name_and_type }
                | Constant::InterfaceMethod { class, name_and_type },
            ) => expect(class, tag::CLASS).and_then(|()| expect(name_and_type, tag::NAME_AND_TYPE)),
            Some(Constant::NameAndType { name, descriptor }) => {
                expect(name, tag::UTF8).and_then(|()| expect(descriptor, tag::UTF8))
            }
            Some(
                Constant::Dynamic { bootstrap, name_and_type } | Constant::InvokeDynamic { bootstrap, name_and_type },
            ) => {
                expect(name_and_type, tag::NAME_AND_TYPE)?;
                self.bootstrap_methods_used = self.bootstrap_methods_used.max(usize::from(bootstrap) + 1);
                Ok(())
            }
            Some(Constant::MethodHandle { kind, member }) => self.handle_target(kind, member),
            None if self.is(index, tag::METHOD_HANDLE) => {
                Err(self.fault(format_args!("Bad method handle kind at constant pool index {index}")))
            }
            _ => Ok(()),
        }
    }

    fn handle_target(&self, kind: ReferenceKind, member: u16) -> Checked {
        require!(self, self.indices().contains(&member), "Invalid constant pool index {member}");
        let (is_right, wanted) = match kind {
            _ if kind.is_field() => (self.is(member, tag::FIELD), "a field"),
            ReferenceKind::InvokeInterface => (self.is(member, tag::INTERFACE_METHOD), "an interface method"),
            ReferenceKind::InvokeStatic | ReferenceKind::InvokeSpecial if self.major >= 52 => {
                (self.is(member, tag::METHOD) || self.is(member, tag::INTERFACE_METHOD), "a method")
            }
            _ => (self.is(member, tag::METHOD), "a method"),
        };
        if is_right {
            return Ok(());
        }
        let class = self.name;
        Err(FormatError::class_format(format!(
            "Invalid constant pool index {member} in class file {class} (not {wanted})"
        )))
    }

    /// The names and descriptors that this entry uses are well formed for it.
    fn spelling(&self, index: u16) -> Checked {
        match self.pool.get(index) {
            Some(Constant::Class(name)) => self.class_name(self.pool.utf8(name)),
            Some(Constant::NameAndType { name, descriptor }) => self.name_and_type(name, descriptor),
            Some(Constant::MethodType(text)) => self.method_descriptor(Utf8(b"type"), self.pool.utf8(text)).map(drop),
            Some(Constant::Field { name_and_type, .. } | Constant::Dynamic { name_and_type, .. }) => {
                self.describes("Field", name_and_type)
            }
            Some(Constant::InterfaceMethod { name_and_type, .. } | Constant::InvokeDynamic { name_and_type, .. }) => {
                self.describes("Method", name_and_type)
            }
            Some(Constant::Method { name_and_type, .. }) => {
                self.describes("Method", name_and_type)?;
                let ((name, descriptor), at) =
                    (self.pool.name_and_type(name_and_type), self.pool.operands(name_and_type).0);
                require!(
                    self,
                    !name.starts_with(b"<") || name == "<init>",
                    "Bad method name at constant pool index {at}"
                );
                if name == "<init>" && !descriptor.ends_with(b")V") {
                    return Err(self.illegal_descriptor("Method", name, descriptor));
                }
                Ok(())
            }
            Some(Constant::MethodHandle { kind, member }) if !kind.is_field() => {
                let at = self.pool.operands(self.pool.operands(member).1).0;
                let constructs = kind == ReferenceKind::NewInvokeSpecial;
                let what = if constructs { "constructor" } else { "method" };
                let is_right = constructs == (self.pool.utf8(at) == "<init>");
                require!(self, is_right, "Bad {what} name at constant pool index {at}");
                Ok(())
            }
            _ => Ok(()),
        }
    }

    fn name_and_type(&self, name: u16, descriptor: u16) -> Checked {
        if let Some(empty) = [descriptor, name].into_iter().find(|&index| self.pool.utf8(index).is_empty()) {
            let message = format!("Illegal zero length constant pool entry at {empty} in class {}", self.name);
            return Err(FormatError::class_format(message));
        }
        let (name, descriptor) = (self.pool.utf8(name), self.pool.utf8(descriptor));
        if descriptor.starts_with(b"(") {
            self.method_name(name)?;
            let check = if self.rules.allows_any_initializer_type {
                Self::any_method_descriptor
            } else {
                Self::method_descriptor
            };
            check(self, name, descriptor).map(drop)
        } else {
            self.field_name(name)?;
            self.field_descriptor(name, descriptor)
        }
    }

    /// The NameAndType entry is that of a "Field" or of a "Method", as wanted.
    fn describes(&self, wanted: &str, name_and_type: u16) -> Checked {
        let (name, descriptor) = self.pool.name_and_type(name_and_type);
        let found = if descriptor.starts_with(b"(") { "Method" } else { "Field" };
        if found == wanted { Ok(()) } else { Err(self.illegal_descriptor(wanted, name, descriptor)) }
    }
}
