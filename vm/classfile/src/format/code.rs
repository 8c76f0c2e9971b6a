//! The Code attribute's tables (JVMS 4.7.3, 4.7.12-14). The bytecode and its stack map are the verifier's.

use rustc_hash::FxHashSet;

use super::attributes::{Attribute, Site};
use super::{Checked, Checker, require};
use crate::pool::tag;
use crate::{FormatError, Kind, Utf8};

/// What tells the entries of a local variable table apart.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Variable {
    start: u16,
    length: u16,
    name: u16,
    slot: u16,
}

#[derive(Clone, Copy)]
struct Limits {
    code_length: usize,
    max_locals: usize,
}

impl Checker<'_> {
    pub(super) fn code(&mut self, code: Attribute, argument_slots: usize) -> Checked {
        let (_max_stack, max_locals) = (self.reader.u16()?, usize::from(self.reader.u16()?));
        let code_length = self.reader.u32()? as usize;
        require!(self, argument_slots <= max_locals, "Arguments can't fit into locals");
        require!(self, (1..=0xffff).contains(&code_length), "Invalid method Code length {code_length}");
        self.reader.take(code_length)?;
        self.exception_table(code_length)?;

        let (limits, mut variables, mut generic) = (Limits { code_length, max_locals }, Vec::new(), Vec::new());
        self.attributes(Site::Code, |this, attribute| match attribute.name {
            "LineNumberTable" => this.line_numbers(attribute, code_length),
            "LocalVariableTable" => this.variables(attribute, limits, &mut variables),
            "LocalVariableTypeTable" => this.variables(attribute, limits, &mut generic),
            name => {
                require!(this, !attribute.repeats, "Multiple {name} attributes");
                Ok(())
            }
        })?;
        require!(self, self.is_used_up(code), "Code segment has wrong length");
        if self.major >= 49 && !variables.is_empty() { self.variables_agree(&variables, &generic) } else { Ok(()) }
    }

    fn exception_table(&mut self, code_length: usize) -> Checked {
        for _ in 0..self.reader.u16()? {
            let (start, end) = (self.reader.u16()?, self.reader.u16()?);
            let (handler, catch_type) = (self.reader.u16()?, self.reader.u16()?);
            require!(self, start < end && usize::from(end) <= code_length, "Illegal exception table range");
            require!(self, usize::from(handler) < code_length, "Illegal exception table handler");
            let is_class = catch_type == 0 || self.is(catch_type, tag::CLASS);
            require!(self, is_class, "Catch type in exception table has bad constant type");
        }
        Ok(())
    }

    fn line_numbers(&mut self, attribute: Attribute, code_length: usize) -> Checked {
        let count = usize::from(self.reader.u16()?);
        require!(self, attribute.length == 2 + count * 4, "LineNumberTable attribute has wrong length");
        for _ in 0..count {
            let (start, _line) = (self.reader.u16()?, self.reader.u16()?);
            require!(self, usize::from(start) < code_length, "Invalid pc in LineNumberTable");
        }
        Ok(())
    }

    fn variables(&mut self, attribute: Attribute, limits: Limits, found: &mut Vec<Variable>) -> Checked {
        let (table, count) = (attribute.name, usize::from(self.reader.u16()?));
        require!(self, attribute.length == 2 + count * 10, "{table} has wrong length");
        for _ in 0..count {
            let (start, length, name) = (self.reader.u16()?, self.reader.u16()?, self.reader.u16()?);
            let (descriptor, slot) = (self.reader.u16()?, self.reader.u16()?);
            require!(self, usize::from(start) < limits.code_length, "Invalid start_pc {start} in {table}");
            let end = usize::from(start) + usize::from(length);
            require!(self, end <= limits.code_length, "Invalid length {length} in {table}");
            require!(self, self.is(name, tag::UTF8), "Name index {name} in {table} has bad constant type");
            let is_text = self.is(descriptor, tag::UTF8);
            require!(self, is_text, "Signature index {descriptor} in {table} has bad constant type");
            self.field_name(self.pool.utf8(name))?;
            let slots = match table {
                "LocalVariableTable" => self.variable_slots(self.pool.utf8(name), self.pool.utf8(descriptor))?,
                _ => 1,
            };
            require!(self, usize::from(slot) + slots <= limits.max_locals, "Invalid index {slot} in {table}");
            found.push(Variable { start, length, name, slot });
        }
        Ok(())
    }

    fn variable_slots(&self, name: Utf8, descriptor: Utf8) -> Checked<usize> {
        self.field_descriptor(name, descriptor).map(|()| Kind::of_descriptor(&descriptor).slots())
    }

    fn variables_agree(&self, variables: &[Variable], generic: &[Variable]) -> Checked {
        let mut declared = FxHashSet::with_capacity_and_hasher(variables.len(), Default::default());
        for variable in variables {
            let name = self.pool.utf8(variable.name);
            require!(self, declared.insert(variable), "Duplicated LocalVariableTable attribute entry for '{name}'");
        }
        let mut typed = FxHashSet::default();
        for variable in generic {
            let name = self.pool.utf8(variable.name);
            if !declared.contains(variable) {
                let class = self.name;
                let message = format!("LVTT entry for '{name}' in class file {class} does not match any LVT entry");
                return Err(FormatError::class_format(message));
            }
            require!(self, typed.insert(variable), "Duplicated LocalVariableTypeTable attribute entry for '{name}'");
        }
        Ok(())
    }
}
