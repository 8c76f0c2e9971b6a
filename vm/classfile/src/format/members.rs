//! Fields and methods (JVMS 4.5, 4.6).

use rustc_hash::FxHashSet;

use super::attributes::{Attribute, Site};
use super::{Checked, Checker, require};
use crate::pool::tag;
use crate::{Access, FormatError, Kind, Utf8};

const MAX_ARGUMENT_SLOTS: usize = 255;
const VISIBILITY: u16 = Access::PUBLIC | Access::PRIVATE | Access::PROTECTED;

impl<'a> Checker<'a> {
    pub(super) fn fields(&mut self) -> Checked {
        self.members("field", Self::field)
    }

    pub(super) fn methods(&mut self) -> Checked {
        self.members("method", Self::method)
    }

    fn members(&mut self, what: &str, check: fn(&mut Self) -> Checked<(Utf8<'a>, Utf8<'a>)>) -> Checked {
        let count = self.reader.u16()?;
        let mut seen = FxHashSet::with_capacity_and_hasher(count.into(), Default::default());
        let mut duplicate = None;
        for _ in 0..count {
            duplicate = duplicate.or(seen.replace(check(self)?));
        }
        duplicate.map_or(Ok(()), |(name, descriptor)| {
            Err(self.fault(format_args!("Duplicate {what} name \"{name}\" with signature \"{descriptor}\"")))
        })
    }

    fn field(&mut self) -> Checked<(Utf8<'a>, Utf8<'a>)> {
        let access = Access(self.reader.u16()? & Access::FIELD_BITS);
        if !self.is_legal_for_field(access) {
            let message = format!("Illegal field modifiers in class {}: 0x{:X}", self.name, access.0);
            return Err(FormatError::class_format(message));
        }
        let name = self.text(["Invalid constant pool index", " for field name"])?;
        self.field_name(name)?;
        let descriptor = self.text(["Invalid constant pool index", " for field signature"])?;
        self.field_descriptor(name, descriptor)?;
        self.attributes(Site::Field, |this, attribute| match attribute.name {
            "ConstantValue" if access.is_static() => this.constant_value(attribute, descriptor),
            _ => Ok(()),
        })?;
        Ok((name, descriptor))
    }

    fn is_legal_for_field(&self, access: Access) -> bool {
        if self.access.is_interface() {
            let ignored = Access::SYNTHETIC | if self.major < 49 { Access::ENUM } else { 0 };
            return access.0 & !ignored == Access::PUBLIC | Access::STATIC | Access::FINAL;
        }
        (access.0 & VISIBILITY).count_ones() <= 1 && !(access.is_final() && access.is_volatile())
    }

    fn constant_value(&mut self, Attribute { length, repeats, .. }: Attribute, descriptor: Utf8) -> Checked {
        require!(self, !repeats, "Duplicate ConstantValue attribute");
        require!(self, length == 2, "Invalid ConstantValue field attribute length {length}");
        let index = self.reader.u16()?;
        require!(self, self.indices().contains(&index), "Bad initial value index {index} in ConstantValue attribute");
        require!(self, !descriptor.starts_with(b"["), "Unable to set initial value {index}");
        let wanted = match Kind::of_descriptor(&descriptor) {
            Kind::Reference => {
                let is_string = self.is(index, tag::STRING) && descriptor == "Ljava/lang/String;";
                require!(self, is_string, "Bad string initial value");
                tag::STRING
            }
            Kind::Long => tag::LONG,
            Kind::Float => tag::FLOAT,
            Kind::Double => tag::DOUBLE,
            _ => tag::INTEGER,
        };
        require!(self, self.is(index, wanted), "Inconsistent constant value type");
        Ok(())
    }

    fn method(&mut self) -> Checked<(Utf8<'a>, Utf8<'a>)> {
        let flags = Access(self.reader.u16()?);
        let name = self.text(["Illegal constant pool index", " for method name"])?;
        self.method_name(name)?;
        let descriptor = self.text(["Illegal constant pool index", " for method signature"])?;
        let access = flags.of_method(name, self.major);
        if name == "<clinit>" {
            require!(self, access.is_static(), "Method <clinit> is not static");
        } else if !self.is_legal_for_method(access, name == "<init>") {
            let message = format!("Method {name} in class {} has illegal modifiers: 0x{:X}", self.name, flags.0);
            return Err(FormatError::class_format(message));
        }
        if name == "<init>" && self.access.is_interface() {
            let message = format!("Interface cannot have a method named <init>, class file {}", self.name);
            return Err(FormatError::class_format(message));
        }
        let arguments = self.method_descriptor(name, descriptor)? + usize::from(!access.is_static());
        require!(self, arguments <= MAX_ARGUMENT_SLOTS, "Too many arguments in method signature");

        let (needs_code, mut has_code) = (!access.has_any(Access::NATIVE | Access::ABSTRACT), false);
        self.attributes(Site::Method, |this, attribute| match attribute.name {
            "Code" => {
                require!(this, needs_code, "Code attribute in native or abstract methods");
                require!(this, !attribute.repeats, "Multiple 'Code' attributes");
                has_code = true;
                this.code(attribute, arguments)
            }
            "Exceptions" => {
                for _ in 0..this.reader.u16()? {
                    this.index(tag::CLASS, ["Exception name has bad type at constant pool", ""])?;
                }
                require!(this, this.is_used_up(attribute), "Exceptions attribute has wrong length");
                Ok(())
            }
            "MethodParameters" => {
                let (count, length) = (usize::from(this.reader.u8()?), attribute.length);
                require!(this, length == 1 + count * 4, "Invalid MethodParameters method attribute length {length}");
                Ok(())
            }
            _ => Ok(()),
        })?;
        require!(self, has_code || !needs_code, "Absent Code attribute in method that is not native or abstract");
        Ok((name, descriptor))
    }

    fn is_legal_for_method(&self, access: Access, is_constructor: bool) -> bool {
        let when = |condition: bool, bits: u16| if condition { bits } else { 0 };
        // These two were not enforced at first, and `strictfp` means nothing from version 61.
        let needs_body =
            when(self.major >= 49, Access::SYNCHRONIZED) | when((49..61).contains(&self.major), Access::STRICT);
        let not_abstract = Access::PRIVATE | Access::STATIC | Access::FINAL | Access::NATIVE | needs_body;
        let visibilities = (access.0 & VISIBILITY).count_ones();
        if self.access.is_interface() && self.major < 52 {
            let forbidden =
                not_abstract & !Access::PRIVATE | when(self.major >= 49, Access::PRIVATE | Access::PROTECTED);
            return access.is_public() && access.is_abstract() && !access.has_any(forbidden);
        }
        let forbidden = if self.access.is_interface() {
            Access::PROTECTED | Access::FINAL | Access::NATIVE | Access::SYNCHRONIZED
        } else {
            let bridge = when(self.major >= 49, Access::BRIDGE);
            when(
                is_constructor,
                Access::STATIC | Access::FINAL | Access::SYNCHRONIZED | Access::NATIVE | Access::ABSTRACT | bridge,
            )
        };
        (u32::from(self.access.is_interface())..=1).contains(&visibilities)
            && !access.has_any(forbidden | when(access.is_abstract(), not_abstract))
    }
}
