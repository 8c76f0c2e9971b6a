//! The state of one method's verification, and the checks that come before either driver.

use std::ops::Range;

use super::calls::Calls;
use super::fault::Verdict;
use super::frame::Frame;
use super::types::{Type, Types};
use super::{Hierarchy, VerifyError};
use crate::bytecode::{DecodeError, try_decode};
use crate::bytes::{rows, u16_at};
use crate::{ClassFile, Code, Handler, Member, Pool, Utf8, descriptor};

/// A method may cost this many steps, each about one slot compared. The largest real ones stay far below it.
const BUDGET: usize = 1 << 31;
/// What it costs to keep a slot, so that the budget bounds memory too.
pub(super) const COST_OF_KEEPING: usize = 32;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Mode {
    Checking,
    Inference,
}

pub(super) struct Method<'a, 't, H: Hierarchy> {
    pub class: &'a ClassFile<'a>,
    pub pool: Pool<'a>,
    pub types: &'t mut Types<'a, H>,
    pub mode: Mode,
    pub name: Utf8<'a>,
    pub descriptor: Utf8<'a>,
    pub code: Code<'a>,
    /// The instruction being verified, and the frame before it.
    pub bci: u32,
    pub frame: Frame,
    pub calls: Calls,
    /// Whether the locals have changed since the handlers last saw them.
    pub locals_changed: bool,
    /// Which of them may have.
    pub changed_slots: Range<usize>,
    /// Room for a call's parameter types.
    pub parameters: Vec<Type>,
    is_static: bool,
    is_start: Vec<bool>,
    spent: usize,
}

/// A row of the exception table, and the type that it catches.
pub(super) type Catch = (Handler, Type);

impl<'a, 't, H: Hierarchy> Method<'a, 't, H> {
    pub fn new(class: &'a ClassFile, member: &Member, code: Code<'a>, types: &'t mut Types<'a, H>, mode: Mode) -> Self {
        let pool = class.pool();
        Self {
            class,
            pool,
            types,
            mode,
            name: pool.utf8(member.name),
            descriptor: pool.utf8(member.descriptor),
            code,
            bci: 0,
            frame: Frame::default(),
            calls: Calls::default(),
            locals_changed: true,
            changed_slots: 0..0,
            parameters: Vec::new(),
            is_static: member.access.is_static(),
            is_start: vec![false; code.bytes.len()],
            spent: 0,
        }
    }

    pub fn verify(&mut self) -> Verdict<H> {
        self.find_instructions()?;
        self.enter();
        let catches = self.code.handlers().map(|row| self.catch(row)).collect::<Result<Vec<_>, _>>()?;
        match self.mode {
            Mode::Checking => self.variable_scopes().and_then(|()| self.check_types(&catches)),
            Mode::Inference => self.infer_types(&catches),
        }
    }

    pub fn starts_instruction(&self, bci: u32) -> bool {
        self.is_start.get(bci as usize) == Some(&true)
    }

    fn ends_range(&self, bci: u32) -> bool {
        self.starts_instruction(bci) || bci as usize == self.code.bytes.len()
    }

    pub fn spend(&mut self, steps: usize) -> Verdict<H> {
        self.spent += steps;
        if self.spent <= BUDGET { Ok(()) } else { Err(self.fault("Method is too complex to verify")) }
    }

    #[inline]
    pub fn note_change(&mut self, slots: Range<usize>) {
        let earlier = if self.changed_slots.is_empty() { &slots } else { &self.changed_slots };
        self.changed_slots = earlier.start.min(slots.start)..earlier.end.max(slots.end);
        self.locals_changed = true;
    }

    fn find_instructions(&mut self) -> Verdict<H> {
        while (self.bci as usize) < self.code.bytes.len() {
            self.is_start[self.bci as usize] = true;
            self.bci = match try_decode(self.code.bytes, self.bci) {
                Ok((_, next)) => next,
                Err(DecodeError::BadArrayType) => {
                    return Err(self.fault(["Illegal newarray instruction", "Bad type passed to newarray"]));
                }
                Err(error) => {
                    let old = match error {
                        DecodeError::Truncated => "Code stops in the middle of instruction  starting",
                        _ => "Illegal instruction found",
                    };
                    return Err(self.fault(["Bad instruction", &format!("{old} at offset {}", self.bci)]));
                }
            };
        }
        self.bci = 0;
        Ok(())
    }

    /// Sets up the frame in which the method starts.
    fn enter(&mut self) {
        if !self.is_static {
            self.frame.this_uninitialized = self.name == "<init>" && self.types.current != Type::OBJECT;
            self.frame.locals.push(if self.frame.this_uninitialized {
                Type::UninitializedThis
            } else {
                self.types.current
            });
        }
        for parameter in descriptor::parameters(self.descriptor.0) {
            self.types.described(parameter).append_to(&mut self.frame.locals);
        }
    }

    fn catch(&mut self, row: Handler) -> Verdict<H, Catch> {
        let places = [
            ("start_pc", row.start, self.starts_instruction(row.start)),
            ("end_pc", row.end, self.ends_range(row.end)),
            ("handler_pc", row.handler, self.starts_instruction(row.handler)),
        ];
        if let Some((what, bci, _)) = places.into_iter().find(|place| !place.2) {
            let old = if what == "handler_pc" { "handler" } else { "range" };
            let wording =
                [&*format!("Illegal exception table {what} {bci}"), &format!("Illegal exception table {old}")];
            return Err(self.format_fault(wording));
        }
        let caught = if row.catch_type == 0 { Type::THROWABLE } else { self.types.class(row.catch_type) };
        if !self.is_assignable(caught, Type::THROWABLE)? {
            self.bci = row.handler;
            let new = format!("Catch type is not a subclass of Throwable in exception handler {}", row.handler);
            return Err(self.mismatch([&*new, "catch_type not a subclass of Throwable"], caught, Type::THROWABLE));
        }
        Ok((row, caught))
    }

    fn variable_scopes(&self) -> Verdict<H> {
        for row in self.code.attributes.find_all("LocalVariableTable").flat_map(|table| rows(table, 10)) {
            let (start, length) = (u32::from(u16_at(row, 0)), u32::from(u16_at(row, 2)));
            if !self.starts_instruction(start) {
                return Err(self.format_fault(&*format!("Illegal local variable table start_pc {start}")));
            }
            if !self.ends_range(start + length) {
                return Err(self.format_fault(&*format!("Illegal local variable table length {length}")));
            }
        }
        Ok(())
    }

    /// The handlers of the current instruction that have not seen these locals yet.
    pub fn due_handlers<'c>(
        &mut self,
        catches: &'c [Catch],
    ) -> Verdict<H, impl Iterator<Item = &'c Catch> + use<'c, H>> {
        self.spend(catches.len() / 4)?;
        let (bci, changed) = (self.bci, std::mem::take(&mut self.locals_changed));
        Ok(catches.iter().filter(move |(row, _)| row.covers(bci) && (changed || row.start == bci)))
    }

    #[inline]
    pub fn is_assignable(&mut self, from: Type, to: Type) -> Verdict<H, bool> {
        Ok(self.types.is_assignable(from, to, self.mode).map_err(VerifyError::Load)?)
    }
}
