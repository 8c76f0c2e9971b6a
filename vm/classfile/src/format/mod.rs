//! Format checking (JVMS 4.8): a pass of its own over untrusted class files, before their skeleton is recorded.
//!
//! It reads from front to back and reports the first fault that it meets. Messages follow HotSpot's.
//! Whatever needs another class, or the name that was asked for, is left to the runtime.

mod attributes;
mod class_attributes;
mod code;
mod constants;
mod members;
mod names;

use std::fmt::Display;

use rustc_hash::FxHashSet;

use crate::bytes::Reader;
use crate::pool::tag;
use crate::{Access, ErrorKind, FormatError, Pool, Rules, Utf8};

type Checked<T = ()> = Result<T, FormatError>;

/// Refuses the class file unless the condition holds. The message goes on with "in class file NAME".
macro_rules! require {
    ($checker:expr, $condition:expr, $($message:tt)*) => {
        if !$condition {
            return Err($checker.fault(format_args!($($message)*)));
        }
    };
}
use require;

/// `reader` stands just after the constant pool.
pub(crate) fn check<'a>(reader: Reader<'a>, pool: Pool<'a>, major: u16, name: Utf8<'a>, rules: Rules) -> Checked {
    Checker { reader, pool, major, rules, name, access: Access(0), bootstrap_methods_used: 0 }.class()
}

struct Checker<'a> {
    reader: Reader<'a>,
    pool: Pool<'a>,
    major: u16,
    rules: Rules,
    /// The expected name until the real one is known.
    name: Utf8<'a>,
    access: Access,
    bootstrap_methods_used: usize,
}

impl<'a> Checker<'a> {
    fn class(&mut self) -> Checked {
        self.constants()?;
        let flags = self.reader.u16()?;
        self.access = self.class_flags(flags, 0)?;
        let module_tag = self.indices().map(|at| self.pool.tag(at)).find(|&t| t == tag::MODULE || t == tag::PACKAGE);
        if let Some(tag) = module_tag {
            return Err(self.fault(format_args!("Unknown constant tag {tag}")));
        }

        let this = self.reader.u16()?;
        require!(self, self.is(this, tag::CLASS), "Invalid this class index {this} in constant pool");
        require!(self, !self.is_array(this), "Bad class name");
        self.name = self.pool.class_name(this);
        let parent = self.reader.u16()?;
        let is_root = parent == 0 && self.name == "java/lang/Object";
        require!(self, is_root || self.is(parent, tag::CLASS), "Invalid superclass index {parent}");
        require!(self, is_root || !self.is_array(parent), "Bad superclass name");

        self.interfaces()?;
        self.fields()?;
        self.methods()?;
        self.class_attributes()?;
        require!(
            self,
            !self.access.is_interface() || self.pool.class_name(parent) == "java/lang/Object",
            "Interfaces must have java.lang.Object as superclass"
        );
        Ok(())
    }

    /// The flags of this class or of an inner class, which has further bits.
    fn class_flags(&self, flags: u16, further_bits: u16) -> Checked<Access> {
        let name = self.name;
        if Access(flags).is_module() && self.major >= 53 {
            let message = format!("{name} is not a class because access_flag ACC_MODULE is set");
            return Err(FormatError { kind: ErrorKind::NoClassDef, message });
        }
        let access = Access(Access(flags).of_class(self.major).0 | flags & further_bits);
        let forbidden = if access.is_interface() { Access::SUPER | Access::ENUM } else { Access::ANNOTATION };
        if access.is_abstract() && access.is_final()
            || access.is_interface() && !access.is_abstract()
            || self.major >= 49 && access.has_any(forbidden)
        {
            return Err(FormatError::class_format(format!(
                "Illegal class modifiers in class {name}: 0x{:X}",
                access.0
            )));
        }
        Ok(access)
    }

    fn interfaces(&mut self) -> Checked {
        let mut seen = FxHashSet::default();
        for _ in 0..self.reader.u16()? {
            let index = self.reader.u16()?;
            require!(self, self.is(index, tag::CLASS), "Interface name has bad constant pool index {index}");
            require!(self, !self.is_array(index), "Bad interface name");
            let name = self.pool.class_name(index);
            require!(self, seen.insert(name), "Duplicate interface name \"{name}\"");
        }
        Ok(())
    }

    /// Reads the index of a Utf8 entry. `complaint` surrounds the index in the message if it is none.
    fn text(&mut self, complaint: [&str; 2]) -> Checked<Utf8<'a>> {
        self.index(tag::UTF8, complaint).map(|index| self.pool.utf8(index))
    }

    fn index(&mut self, tag: u8, [before, after]: [&str; 2]) -> Checked<u16> {
        let index = self.reader.u16()?;
        require!(self, self.is(index, tag), "{before} {index}{after}");
        Ok(index)
    }

    fn indices(&self) -> std::ops::Range<u16> {
        1..self.pool.len() as u16
    }

    fn is(&self, index: u16, tag: u8) -> bool {
        self.pool.tag(index) == tag
    }

    fn is_array(&self, class: u16) -> bool {
        self.pool.class_name(class).starts_with(b"[")
    }

    #[cold]
    fn fault(&self, what: impl Display) -> FormatError {
        FormatError::class_format(format!("{what} in class file {}", self.name))
    }
}
