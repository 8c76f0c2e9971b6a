//! Expands a StackMapTable (JVMS 4.7.4) into whole frames.

use std::ops::Range;

use super::fault::{Failure, Fault, Verdict};
use super::method::{COST_OF_KEEPING, Method};
use super::types::Type;
use super::{Hierarchy, VerifyError};
use crate::FormatError;
use crate::bytecode::op;
use crate::bytes::{Reader, Truncated};
use crate::pool::tag;

/// The frame declared for an instruction.
pub(super) struct Declared<'m> {
    pub bci: u32,
    pub locals: &'m [Type],
    pub stack: Vec<Type>,
    pub this_uninitialized: bool,
}

/// A frame as the table has it: relative to the one before.
struct Entry {
    delta: u16,
    /// `None` if they stay the same.
    locals: Option<Vec<Type>>,
    stack: Vec<Type>,
}

impl<H: Hierarchy> Method<'_, '_, H> {
    /// The declared frames, in the order of the code. The current frame must be the initial one.
    /// Their locals are kept in `all`, where each frame shares those of the one before as far as it can.
    pub fn read_stack_map<'m>(&mut self, all: &'m mut Vec<Type>) -> Verdict<H, Vec<Declared<'m>>> {
        let Some(table) = self.code.attributes.find("StackMapTable").filter(|table| !table.is_empty()) else {
            return Ok(Vec::new());
        };
        let reader = &mut Reader::new(table);
        let count = self.read(reader.u16())?;
        let mut frames = Vec::with_capacity(table.len().min(count.into()));
        all.clone_from(&self.frame.locals);
        let (mut locals, mut earliest) = (0..all.len(), 0);
        let mut this_uninitialized = self.frame.this_uninitialized;
        for _ in 0..count {
            let Entry { delta, locals: new_locals, stack } = self.read_frame(reader, &all[locals.clone()])?;
            if let Some(new_locals) = new_locals {
                this_uninitialized = new_locals.contains(&Type::UninitializedThis);
                let kept = all.len();
                locals = share(all, locals.start, &new_locals);
                self.spend(new_locals.len() + (all.len() - kept) * COST_OF_KEEPING)?;
            }
            let bci = earliest + u32::from(delta);
            if !self.starts_instruction(bci) {
                return Err(
                    self.explained("StackMapTable error: bad offset", &format!("No instruction starts at {bci}"))
                );
            }
            earliest = bci + 1;
            let this_uninitialized = this_uninitialized || stack.contains(&Type::UninitializedThis);
            frames.push((locals.clone(), Declared { bci, locals: &[], stack, this_uninitialized }));
        }
        if !reader.is_at_end() {
            return Err(self.unreadable("wrong attribute size"));
        }
        Ok(frames.into_iter().map(|(locals, frame)| Declared { locals: &all[locals], ..frame }).collect())
    }

    fn read_frame(&mut self, reader: &mut Reader, previous: &[Type]) -> Verdict<H, Entry> {
        let form = self.read(reader.u8())?;
        let delta = if form < 128 { u16::from(form % 64) } else { self.read(reader.u16())? };
        let (max_locals, max_stack) = (self.code.max_locals, self.code.max_stack);
        let (locals, stack_size) = match form {
            0..64 | 251 => (None, 0),
            64..128 | 247 => (None, 1),
            128..247 => return Err(self.unreadable("reserved frame type")),
            248..251 => {
                let kept = (form..251).try_fold(previous, |locals, _| match locals {
                    [kept @ .., _, Type::SecondHalf] | [kept @ .., _] => Some(kept),
                    [] => None,
                });
                (Some(kept.ok_or_else(|| self.damaged("bad type array size"))?.to_vec()), 0)
            }
            252..255 => (Some(self.read_types(reader, previous, (form - 251).into(), max_locals)?), 0),
            255 => {
                let count = self.read(reader.u16())?;
                (Some(self.read_types(reader, &[], count, max_locals)?), self.read(reader.u16())?)
            }
        };
        Ok(Entry { delta, locals, stack: self.read_types(reader, &[], stack_size, max_stack)? })
    }

    fn read_types(&mut self, reader: &mut Reader, first: &[Type], count: u16, max_slots: u16) -> Verdict<H, Vec<Type>> {
        let mut slots = first.to_vec();
        for _ in 0..count {
            self.read_type(reader)?.append_to(&mut slots);
        }
        if slots.len() <= max_slots.into() { Ok(slots) } else { Err(self.damaged("bad type array size")) }
    }

    fn read_type(&mut self, reader: &mut Reader) -> Verdict<H, Type> {
        Ok(match self.read(reader.u8())? {
            0 => Type::Top,
            1 => Type::Int,
            2 => Type::Float,
            3 => Type::Double,
            4 => Type::Long,
            5 => Type::Null,
            6 => Type::UninitializedThis,
            7 => match self.read(reader.u16())? {
                index if self.pool.tag(index) == tag::CLASS => self.types.class(index),
                _ => return Err(self.unreadable("bad class index")),
            },
            8 => match self.read(reader.u16())? {
                bci if self.starts_instruction(bci.into()) && self.code.bytes[usize::from(bci)] == op::NEW => {
                    Type::Uninitialized(bci)
                }
                _ => return Err(self.damaged("bad offset for Uninitialized")),
            },
            _ => return Err(self.unreadable("bad verification type")),
        })
    }

    fn read<T>(&self, value: Result<T, Truncated>) -> Verdict<H, T> {
        value.map_err(|Truncated| self.unreadable("access beyond the end of attribute"))
    }

    fn unreadable(&self, how: &str) -> Fault<H> {
        let error = FormatError::class_format(format!("StackMapTable format error: {how}"));
        Box::new(Failure { error: VerifyError::Rejected(error), is_final: true })
    }

    fn damaged(&self, how: &str) -> Fault<H> {
        self.format_fault(&*format!("StackMapTable format error: {how}"))
    }
}

/// Finds or makes a place for `new` in `all`: at `start`, if what is there fits.
fn share(all: &mut Vec<Type>, start: usize, new: &[Type]) -> Range<usize> {
    let same = all[start..].iter().zip(new).take_while(|(old, new)| old == new).count();
    if same == new.len() || start + same == all.len() {
        all.extend_from_slice(&new[same..]);
        return start..start + new.len();
    }
    all.extend_from_slice(new);
    all.len() - new.len()..all.len()
}
