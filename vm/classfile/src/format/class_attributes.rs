//! The attributes of the class itself (JVMS 4.7).

use rustc_hash::FxHashSet;

use super::attributes::{Attribute, Site};
use super::{Checked, Checker, require};
use crate::pool::tag;
use crate::{Access, FormatError};

const BAD_TYPE: &str = " has bad constant type";

impl Checker<'_> {
    pub(super) fn class_attributes(&mut self) -> Checked {
        let (mut has_bootstrap_methods, mut nest_attribute) = (false, None);
        self.attributes(Site::Class, |this, attribute| {
            let Attribute { name, length, .. } = attribute;
            if name.starts_with("Nest")
                && let Some(earlier) = nest_attribute.replace(name)
            {
                return Err(this.fault(format_args!("Conflicting {earlier} and {name} attributes")));
            }
            match name {
                "SourceFile" => {
                    require!(this, length == 2, "Wrong SourceFile attribute length");
                    this.text(["Invalid SourceFile attribute at constant pool index", ""]).map(drop)
                }
                "InnerClasses" => this.inner_classes(attribute),
                "EnclosingMethod" => this.enclosing_method(length),
                "BootstrapMethods" => {
                    has_bootstrap_methods = true;
                    this.bootstrap_methods(attribute)
                }
                "NestHost" => {
                    require!(this, length == 2, "Wrong NestHost attribute length");
                    this.index(tag::CLASS, ["Nest-host class_info_index", BAD_TYPE]).map(drop)
                }
                "NestMembers" => this.class_list(attribute, "Nest member class_info_index"),
                "PermittedSubclasses" => {
                    if this.access.is_final() {
                        let message = format!("PermittedSubclasses attribute in final class file {}", this.name);
                        return Err(FormatError::class_format(message));
                    }
                    this.class_list(attribute, "Permitted subclass class_info_index")
                }
                "Record" => this.record(attribute),
                _ => Ok(()),
            }
        })?;
        require!(self, has_bootstrap_methods || self.bootstrap_methods_used == 0, "Missing BootstrapMethods attribute");
        Ok(())
    }

    fn inner_classes(&mut self, attribute: Attribute) -> Checked {
        let mut seen = FxHashSet::default();
        for _ in 0..self.reader.u16()? {
            let inner = self.index(tag::CLASS, ["inner_class_info_index", BAD_TYPE])?;
            let (outer, name, flags) = (self.reader.u16()?, self.reader.u16()?, self.reader.u16()?);
            require!(self, outer == 0 || self.is(outer, tag::CLASS), "outer_class_info_index {outer}{BAD_TYPE}");
            require!(self, outer == 0 || !self.is_array(outer), "Outer class is an array class");
            require!(self, name == 0 || self.is(name, tag::UTF8), "inner_name_index {name}{BAD_TYPE}");
            require!(self, inner != outer, "Class is both outer and inner class");
            let access = self.class_flags(flags, Access::PRIVATE | Access::PROTECTED | Access::STATIC)?;
            let is_new = seen.insert((inner, outer, name, access));
            require!(self, is_new || self.major < 49, "Duplicate entry in InnerClasses attribute");
        }
        require!(self, self.is_used_up(attribute) || self.major < 49, "Wrong InnerClasses attribute length");
        Ok(())
    }

    fn enclosing_method(&mut self, length: usize) -> Checked {
        require!(self, length == 4, "Wrong EnclosingMethod attribute length {length}");
        let (class, method) = (self.reader.u16()?, self.reader.u16()?);
        require!(self, class != 0, "Invalid class index in EnclosingMethod attribute");
        require!(self, self.is(class, tag::CLASS), "Invalid or out-of-bounds class index in EnclosingMethod attribute");
        let is_method = method == 0 || self.is(method, tag::NAME_AND_TYPE);
        require!(self, is_method, "Invalid or out-of-bounds method index in EnclosingMethod attribute");
        Ok(())
    }

    fn bootstrap_methods(&mut self, attribute: Attribute) -> Checked {
        let (length, end) = (attribute.length, self.reader.at + attribute.length);
        require!(self, length >= 2, "Invalid BootstrapMethods attribute length {length}");
        let count = usize::from(self.reader.u16()?);
        require!(self, count >= self.bootstrap_methods_used, "Short length on BootstrapMethods");
        for _ in 0..count {
            self.index(tag::METHOD_HANDLE, ["bootstrap_method_index", BAD_TYPE])?;
            let arguments = usize::from(self.reader.u16()?);
            let fits = self.reader.at + arguments * 2 <= end;
            require!(self, fits, "Invalid BootstrapMethods num_bootstrap_methods or num_bootstrap_arguments value");
            for _ in 0..arguments {
                let index = self.reader.u16()?;
                let is_loadable =
                    matches!(self.pool.tag(index), tag::INTEGER..=tag::STRING | tag::METHOD_HANDLE..=tag::DYNAMIC);
                require!(self, is_loadable, "argument_index {index}{BAD_TYPE}");
            }
        }
        require!(self, self.is_used_up(attribute), "Bad length on BootstrapMethods");
        Ok(())
    }

    fn class_list(&mut self, attribute: Attribute, entry: &str) -> Checked {
        for _ in 0..self.reader.u16()? {
            self.index(tag::CLASS, [entry, BAD_TYPE])?;
        }
        require!(self, self.is_used_up(attribute), "Wrong {} attribute length", attribute.name);
        Ok(())
    }

    fn record(&mut self, attribute: Attribute) -> Checked {
        for _ in 0..self.reader.u16()? {
            let name = self.text(["Invalid constant pool index", " for name in Record attribute"])?;
            self.field_name(name)?;
            let descriptor = self.text(["Invalid constant pool index", " for descriptor in Record attribute"])?;
            self.field_descriptor(name, descriptor)?;
            self.attributes(Site::RecordComponent, |_, _| Ok(()))?;
        }
        require!(self, self.is_used_up(attribute), "Record attribute has wrong length");
        Ok(())
    }
}
