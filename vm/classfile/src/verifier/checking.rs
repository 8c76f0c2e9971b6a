//! Verification by type checking (JVMS 4.10.1): one walk, which compares frames with the declared ones.

use std::ops::Range;

use super::Hierarchy;
use super::fault::Verdict;
use super::frame::OVERFLOW;
use super::method::{Catch, Method};
use super::stack_map::Declared;
use super::types::Type;
use crate::bytecode::{Instruction, InvokeKind, decode};

const ALL_SLOTS: Range<usize> = 0..usize::MAX;

impl<H: Hierarchy> Method<'_, '_, H> {
    pub fn check_types(&mut self, catches: &[Catch]) -> Verdict<H> {
        let mut declared_locals = Vec::new();
        let frames = self.read_stack_map(&mut declared_locals)?;
        let mut upcoming = frames.iter().peekable();
        let (mut next, mut falls_in) = (0, true);
        while (next as usize) < self.code.bytes.len() {
            self.bci = next;
            match upcoming.next_if(|frame| frame.bci == next) {
                Some(declared) => self.adopt(declared, falls_in)?,
                None if !falls_in => return Err(self.fault("Expecting a stack map frame")),
                None => {}
            }
            let instruction;
            (instruction, next) = decode(self.code.bytes, self.bci);
            self.check_operands(instruction)?;
            let this_uninitialized = self.frame.this_uninitialized;
            self.check_handlers(catches, &frames, this_uninitialized)?;
            self.execute(instruction)?;
            // A constructor that throws may have done its work or not, so a handler can rely on neither.
            if let Instruction::Invoke(InvokeKind::Special, _) = instruction
                && self.locals_changed
            {
                self.check_handlers(catches, &frames, this_uninitialized)?;
            }
            instruction.try_for_each_target(|target| self.check_branch(&frames, target))?;
            falls_in = instruction.falls_through();
        }
        if falls_in { Err(self.fault("Control flow falls through code end")) } else { Ok(()) }
    }

    fn adopt(&mut self, declared: &Declared, falls_in: bool) -> Verdict<H> {
        if falls_in && let Some(reason) = self.difference(declared, ALL_SLOTS, None, self.frame.this_uninitialized)? {
            return Err(self.explained("Instruction type does not match stack map", &reason));
        }
        let same = self.frame.locals.iter().zip(declared.locals).take_while(|(old, new)| old == new).count();
        self.note_change(same..self.frame.locals.len().max(declared.locals.len()));
        self.frame.locals.truncate(same);
        self.frame.locals.extend_from_slice(&declared.locals[same..]);
        self.frame.stack.clone_from(&declared.stack);
        self.frame.this_uninitialized = declared.this_uninitialized;
        self.spend(declared.locals.len())
    }

    fn check_branch(&mut self, frames: &[Declared], target: u32) -> Verdict<H> {
        let declared = self.declared_at(frames, target)?;
        if let Some(reason) = self.difference(declared, ALL_SLOTS, None, self.frame.this_uninitialized)? {
            return Err(self.explained(&*format!("Inconsistent stackmap frames at branch target {target}"), &reason));
        }
        Ok(())
    }

    #[inline]
    fn check_handlers(&mut self, catches: &[Catch], frames: &[Declared], this_uninitialized: bool) -> Verdict<H> {
        let changed_slots = std::mem::take(&mut self.changed_slots);
        for &(row, caught) in self.due_handlers(catches)? {
            if self.code.max_stack == 0 {
                return Err(self.fault(OVERFLOW));
            }
            let declared = self.declared_at(frames, row.handler)?;
            let slots = if row.start == self.bci { ALL_SLOTS } else { changed_slots.clone() };
            if let Some(reason) = self.difference(declared, slots, Some(caught), this_uninitialized)? {
                let what = format!("Stack map does not match the one at exception handler {}", row.handler);
                return Err(self.explained(&*what, &reason));
            }
        }
        Ok(())
    }

    fn declared_at<'f>(&self, frames: &'f [Declared<'f>], target: u32) -> Verdict<H, &'f Declared<'f>> {
        match frames.binary_search_by_key(&target, |frame| frame.bci) {
            Ok(number) => Ok(&frames[number]),
            Err(_) => Err(self.fault(&*format!("Expecting a stackmap frame at branch target {}", target as i32))),
        }
    }

    /// Why the current frame does not fit a declared one, in those locals. An exception that is `caught` replaces the stack.
    fn difference(
        &mut self,
        to: &Declared,
        locals: Range<usize>,
        caught: Option<Type>,
        this_uninitialized: bool,
    ) -> Verdict<H, Option<String>> {
        let locals = locals.start.min(to.locals.len())..locals.end.min(to.locals.len());
        self.spend(1 + locals.len() + to.stack.len())?;
        if to.stack.len() != if caught.is_some() { 1 } else { self.frame.stack.len() } {
            return Ok(Some("Current frame's stack size doesn't match stackmap.".into()));
        }
        for (part, first, slots) in [("locals", locals.start, &to.locals[locals]), ("stack", 0, &to.stack)] {
            for (slot, &wanted) in (first..).zip(slots) {
                let found = match part {
                    "locals" => self.frame.local(slot),
                    _ => caught.unwrap_or_else(|| self.frame.stack[slot]),
                };
                if !self.is_assignable(found, wanted)? {
                    let (found, wanted) = (self.types.show(found), self.types.show(wanted));
                    return Ok(Some(format!(
                        "Type {found} (current frame, {part}[{slot}]) is not assignable to {wanted} (stack map, {part}[{slot}])"
                    )));
                }
            }
        }
        let loses_flag = this_uninitialized && !to.this_uninitialized;
        Ok(loses_flag.then(|| "Current frame's flags are not assignable to stack map frame's.".into()))
    }
}
