//! Bytecode verification (JVMS 4.10).
//!
//! One set of rules says what each instruction needs and does to a frame of types (`operands`, `execute`,
//! `members`). Two drivers apply it: `checking` walks once along a StackMapTable, and `inference` finds the frames of
//! older class files by iterating to a fixed point. Version 50 tries the first and falls back on the second.
//!
//! Types are names. A class is loaded only to compare two different names, in the cases where HotSpot loads it:
//! programs depend on classes that are absent not being asked for.
//!
//! Two things are left to whoever runs the code. A value of an interface type may be any object or array. And a stack
//! slot that a frame declares unusable may hold a different kind of value on each path; it is never read or moved.

mod calls;
mod checking;
mod execute;
mod fault;
mod frame;
mod inference;
mod members;
mod method;
mod operands;
mod stack_map;
pub mod transcript;
mod types;

use crate::{Access, ClassFile, FormatError};
use fault::Verdict;
use method::{Method, Mode};
use types::Types;

/// The classes as the verified class's loader sees them.
pub trait Hierarchy {
    type Class: Copy + Eq;
    type Error;

    /// The class being verified. Unless it is hidden, its own name stands for it and is never loaded.
    fn current(&self) -> Self::Class;

    /// Only the `this_class` entry stands for a hidden class.
    fn is_current_hidden(&self) -> bool {
        false
    }

    /// Loads a class or interface (never an array) without linking it. No name is asked for twice.
    fn load(&mut self, name: &[u8]) -> Result<Self::Class, Self::Error>;

    fn name(&self, class: Self::Class) -> &[u8];

    fn superclass(&self, class: Self::Class) -> Option<Self::Class>;

    fn is_interface(&self, class: Self::Class) -> bool;

    /// Whether the class is in the same run-time package as the current one.
    fn is_in_current_package(&self, class: Self::Class) -> bool;

    /// The flags of a member that the class itself declares: a method if the descriptor starts with `(`, else a field.
    fn declared_member(&self, class: Self::Class, name: &[u8], descriptor: &[u8]) -> Option<Access>;
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum VerifyError<E> {
    /// A `VerifyError`, or a `ClassFormatError` for a damaged table.
    Rejected(FormatError),
    /// [`Hierarchy::load`] failed.
    Load(E),
}

/// Verifies every method of a class whose bytes have passed the format checks.
pub fn verify<H: Hierarchy>(class: &ClassFile, hierarchy: &mut H) -> Result<(), VerifyError<H::Error>> {
    let types = &mut Types::new(class, hierarchy);
    let mode = if class.major >= 50 { Mode::Checking } else { Mode::Inference };
    let Err(failure) = verify_methods(class, types, mode) else { return Ok(()) };
    match failure.error {
        VerifyError::Rejected(first) if class.major == 50 && !failure.is_final => {
            verify_methods(class, types, Mode::Inference).map_err(|second| match second.error {
                VerifyError::Rejected(FormatError { kind, .. }) => VerifyError::Rejected(FormatError { kind, ..first }),
                not_loaded => not_loaded,
            })
        }
        error => Err(error),
    }
}

fn verify_methods<'a, H: Hierarchy>(class: &'a ClassFile, types: &mut Types<'a, H>, mode: Mode) -> Verdict<H> {
    for member in &class.methods {
        if let Some(code) = class.pool().attributes(member.attributes).code() {
            Method::new(class, member, code, types, mode).verify()?;
        }
    }
    Ok(())
}
