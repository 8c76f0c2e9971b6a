//! What inference remembers about subroutines (JVMS 4.10.2.5).

use std::collections::BTreeSet;

use super::frame::Frame;
use super::types::Type;

/// The subroutines that every path to an instruction is in, outermost first.
#[derive(Clone, Default)]
pub(super) struct Calls(Vec<Call>);

#[derive(Clone)]
pub(super) struct Call {
    entry: u32,
    /// The locals that some path has used since the `jsr`.
    used: BTreeSet<usize>,
}

impl Calls {
    /// In slots, for the budget.
    pub fn size(&self) -> usize {
        self.0.iter().map(|call| 1 + call.used.len()).sum()
    }

    pub fn contains(&self, entry: u32) -> bool {
        self.0.iter().any(|call| call.entry == entry)
    }

    pub fn enter(&mut self, entry: u32) {
        self.0.push(Call { entry, used: BTreeSet::new() });
    }

    /// Also leaves the subroutines that this one has called.
    pub fn leave(&mut self, entry: u32) -> Option<Call> {
        let depth = self.0.iter().position(|call| call.entry == entry)?;
        self.0.drain(depth..).next()
    }

    /// Says whether that is news.
    #[inline]
    pub fn mark_used(&mut self, slot: usize) -> bool {
        self.0.iter_mut().fold(false, |is_news, call| call.used.insert(slot) | is_news)
    }

    /// Keeps the calls that `other` has too, in the same order. Says whether anything changed.
    pub fn merge(&mut self, other: &Calls) -> bool {
        let (mut rest, mut changed) = (&other.0[..], false);
        self.0.retain_mut(|call| {
            let Some(at) = rest.iter().position(|it| it.entry == call.entry) else {
                changed = true;
                return false;
            };
            rest[at].used.iter().for_each(|&slot| changed |= call.used.insert(slot));
            rest = &rest[at + 1..];
            true
        });
        changed
    }
}

impl Call {
    /// The locals after the return: as the subroutine leaves those that it has used, as the caller had the others.
    pub fn locals_after(&self, at_jsr: &Frame, at_ret: &Frame) -> Vec<Type> {
        let pick = |slot| match at_jsr.local(slot) {
            _ if self.used.contains(&slot) => at_ret.local(slot),
            // The subroutine may have initialised these through another slot.
            Type::Uninitialized(_) => Type::Top,
            Type::UninitializedThis if !at_ret.this_uninitialized => Type::Top,
            kept => kept,
        };
        let whole = |slot: usize| match pick(slot) {
            first if first.is_wide() && pick(slot + 1) != Type::SecondHalf => Type::Top,
            Type::SecondHalf if slot == 0 || !pick(slot - 1).is_wide() => Type::Top,
            other => other,
        };
        (0..at_jsr.locals.len().max(at_ret.locals.len())).map(whole).collect()
    }
}
