//! Verification by type inference (JVMS 4.10.2): frames are merged where paths meet until nothing changes.

use std::collections::{BTreeMap, BTreeSet};

use super::calls::Calls;
use super::fault::Verdict;
use super::frame::{Frame, OVERFLOW};
use super::method::{COST_OF_KEEPING, Catch, Method};
use super::types::Type;
use super::{Hierarchy, VerifyError};
use crate::bytecode::{Instruction, InvokeKind, decode, instructions};

const FALLS_OFF: &str = "Falling off the end of the code";

#[derive(Default)]
struct Paths {
    /// By bytecode index: whether paths can meet there, or a frame must be kept for a subroutine's sake.
    is_join: Vec<bool>,
    known: BTreeMap<u32, Known>,
    pending: BTreeSet<u32>,
    /// By their entries.
    subroutines: BTreeMap<u32, Subroutine>,
}

struct Known {
    frame: Frame,
    calls: Calls,
}

#[derive(Default)]
struct Subroutine {
    /// The `jsr` instructions that have been reached.
    callers: BTreeSet<u32>,
    ret: Option<u32>,
}

impl<H: Hierarchy> Method<'_, '_, H> {
    pub fn infer_types(&mut self, catches: &[Catch]) -> Verdict<H> {
        let mut paths = Paths { is_join: self.find_joins(catches)?, ..Paths::default() };
        self.bci = 0;
        self.go_to(&mut paths, 0)?;
        // Whether a call looks recursive depends on the order, which is HotSpot's: sweeps from the start to the end.
        let mut position = 0;
        while let Some(&start) = paths.pending.range(position..).next().or(paths.pending.first()) {
            paths.pending.remove(&start);
            self.walk(&mut paths, start, catches)?;
            position = start + 1;
        }
        Ok(())
    }

    /// Also checks every instruction's operands.
    fn find_joins(&mut self, catches: &[Catch]) -> Verdict<H, Vec<bool>> {
        let mut is_join = vec![false; self.code.bytes.len()];
        is_join[0] = true;
        catches.iter().for_each(|(row, _)| is_join[row.handler as usize] = true);
        for (bci, instruction) in instructions(self.code.bytes) {
            self.bci = bci;
            self.check_operands(instruction)?;
            is_join[bci as usize] |= matches!(instruction, Instruction::Jsr(_) | Instruction::Ret(_));
            instruction.try_for_each_target(|target| {
                if !self.starts_instruction(target) {
                    return Err(self.fault(match instruction {
                        Instruction::Switch(it) if it.default_target() == target => "Illegal default target in switch",
                        Instruction::Switch(_) => "Illegal branch in tableswitch",
                        _ => "Illegal target of jump or branch",
                    }));
                }
                is_join[target as usize] = true;
                Ok(())
            })?;
        }
        Ok(is_join)
    }

    /// Runs from a join up to the next.
    fn walk(&mut self, paths: &mut Paths, start: u32, catches: &[Catch]) -> Verdict<H> {
        let known = &paths.known[&start];
        self.frame.clone_from(&known.frame);
        self.calls.clone_from(&known.calls);
        self.locals_changed = true;
        self.bci = start;
        loop {
            let (instruction, next) = decode(self.code.bytes, self.bci);
            let this_uninitialized = self.frame.this_uninitialized;
            self.merge_into_handlers(paths, catches, this_uninitialized)?;
            self.execute(instruction)?;
            match instruction {
                Instruction::Invoke(InvokeKind::Special, _) if self.locals_changed => {
                    self.merge_into_handlers(paths, catches, this_uninitialized)?;
                }
                Instruction::Load(kind, slot) | Instruction::Store(kind, slot) => self.mark_used(slot, kind.slots())?,
                Instruction::Increment(slot, _) => self.mark_used(slot, 1)?,
                Instruction::Jsr(entry) => return self.enter_subroutine(paths, entry),
                Instruction::Ret(slot) => return self.return_to_callers(paths, slot),
                _ => {}
            }
            instruction.try_for_each_target(|target| self.go_to(paths, target))?;
            match paths.is_join.get(next as usize) {
                _ if !instruction.falls_through() => return Ok(()),
                None => return Err(self.fault(FALLS_OFF)),
                Some(true) => return self.go_to(paths, next),
                Some(false) => self.bci = next,
            }
        }
    }

    fn mark_used(&mut self, first: u16, count: usize) -> Verdict<H> {
        for slot in (usize::from(first)..).take(count) {
            self.locals_changed |= self.calls.mark_used(slot);
        }
        self.spend(self.calls.size())
    }

    fn enter_subroutine(&mut self, paths: &mut Paths, entry: u32) -> Verdict<H> {
        if self.calls.contains(entry) {
            return Err(self.fault("Recursive call to jsr entry"));
        }
        let subroutine = paths.subroutines.entry(entry).or_default();
        subroutine.callers.insert(self.bci);
        paths.pending.extend(subroutine.ret);
        self.calls.enter(entry);
        self.forget_new_objects();
        self.go_to(paths, entry)
    }

    fn return_to_callers(&mut self, paths: &mut Paths, slot: u16) -> Verdict<H> {
        let Type::ReturnAddress(entry) = self.frame.local(slot.into()) else {
            return Err(self.fault(&*format!("Register {slot} contains wrong type")));
        };
        self.mark_used(slot, 1)?;
        let subroutine = paths.subroutines.entry(entry.into()).or_default();
        if *subroutine.ret.get_or_insert(self.bci) != self.bci {
            return Err(self.fault("Multiple returns to single jsr"));
        }
        let call = self.calls.leave(entry.into()).ok_or_else(|| self.fault("Illegal return from subroutine"))?;
        self.forget_new_objects();
        let at_ret = self.frame.clone();
        for caller in subroutine.callers.clone() {
            let (_, after) = decode(self.code.bytes, caller);
            if !self.starts_instruction(after) {
                return Err(self.fault(FALLS_OFF));
            }
            self.frame.locals = call.locals_after(&paths.known[&caller].frame, &at_ret);
            self.go_to(paths, after)?;
        }
        Ok(())
    }

    /// An object that is not initialised passes neither into a subroutine nor out of one.
    fn forget_new_objects(&mut self) {
        let slots = self.frame.locals.iter_mut().chain(&mut self.frame.stack);
        slots.filter(|slot| matches!(slot, Type::Uninitialized(_))).for_each(|slot| *slot = Type::Top);
    }

    fn go_to(&mut self, paths: &mut Paths, target: u32) -> Verdict<H> {
        self.merge_into(paths, target, None, self.frame.this_uninitialized)
    }

    fn merge_into_handlers(&mut self, paths: &mut Paths, catches: &[Catch], this_uninitialized: bool) -> Verdict<H> {
        for &(row, caught) in self.due_handlers(catches)? {
            if self.code.max_stack == 0 {
                return Err(self.fault(OVERFLOW));
            }
            self.merge_into(paths, row.handler, Some(caught), this_uninitialized)?;
        }
        Ok(())
    }

    /// Merges the current frame into what is known at a join. An exception that is `caught` replaces the stack.
    fn merge_into(
        &mut self,
        paths: &mut Paths,
        join: u32,
        caught: Option<Type>,
        this_uninitialized: bool,
    ) -> Verdict<H> {
        let place = paths.known.get_mut(&join);
        let size = 1 + self.frame.locals.len() + self.frame.stack.len() + self.calls.size();
        self.spend(size * if place.is_none() { COST_OF_KEEPING } else { 1 })?;
        let stack = if caught.is_some() { caught.as_slice() } else { &self.frame.stack };
        let Some(Known { frame, calls }) = place else {
            let frame = Frame { locals: self.frame.locals.clone(), stack: stack.to_vec(), this_uninitialized };
            paths.known.insert(join, Known { frame, calls: self.calls.clone() });
            paths.pending.insert(join);
            return Ok(());
        };
        if frame.stack.len() != stack.len() {
            return Err(self.fault(&*format!("Inconsistent stack height {} != {}", stack.len(), frame.stack.len())));
        }
        let before = (frame.locals.len(), frame.this_uninitialized);
        frame.locals.truncate(self.frame.locals.len());
        frame.this_uninitialized |= this_uninitialized;
        let mut changed = calls.merge(&self.calls) || before != (frame.locals.len(), frame.this_uninitialized);
        for (known, &new) in frame.stack.iter_mut().zip(stack).chain(frame.locals.iter_mut().zip(&self.frame.locals)) {
            if *known != new {
                let merged = self.types.merge(*known, new).map_err(VerifyError::Load)?;
                changed |= std::mem::replace(known, merged) != merged;
            }
        }
        if frame.stack.contains(&Type::Top) {
            return Err(self.fault("Mismatched stack types"));
        }
        if changed {
            paths.pending.insert(join);
        }
        Ok(())
    }
}
