//! Error messages. The first line follows HotSpot, whose two verifiers word things differently; details follow it.

use std::fmt::Write;

use super::method::{Method, Mode};
use super::types::Type;
use super::{Hierarchy, VerifyError};
use crate::bytecode::mnemonic;
use crate::descriptor::{external_name, parameters, return_type};
use crate::{ErrorKind, FormatError};

/// Boxed, so that the results on the way to success are small.
pub(super) type Fault<H> = Box<Failure<<H as Hierarchy>::Error>>;
pub(super) type Verdict<H, T = ()> = Result<T, Fault<H>>;

pub(super) struct Failure<E> {
    pub error: VerifyError<E>,
    /// Version 50 does not fall back on inference after this one.
    pub is_final: bool,
}

impl<E> From<VerifyError<E>> for Box<Failure<E>> {
    fn from(error: VerifyError<E>) -> Self {
        Box::new(Failure { error, is_final: false })
    }
}

/// One text for both modes, or that for type checking and that for inference.
pub(super) trait Wording: Copy {
    fn text(&self, mode: Mode) -> &str;
}

impl Wording for &str {
    fn text(&self, _: Mode) -> &str {
        self
    }
}

impl Wording for [&str; 2] {
    fn text(&self, mode: Mode) -> &str {
        self[mode as usize]
    }
}

impl<H: Hierarchy> Method<'_, '_, H> {
    #[cold]
    pub fn fault(&self, what: impl Wording) -> Fault<H> {
        self.explained(what, "")
    }

    #[cold]
    pub fn mismatch(&self, what: impl Wording, found: Type, wanted: Type) -> Fault<H> {
        self.explained(
            what,
            &format!("Type {} is not assignable to {}", self.types.show(found), self.types.show(wanted)),
        )
    }

    #[cold]
    pub fn explained(&self, what: impl Wording, reason: &str) -> Fault<H> {
        let (class, name, descriptor, bci) = (self.class.name(), self.name, self.descriptor, self.bci);
        let mut message = self.first_line(what);
        let instruction = self.code.bytes.get(bci as usize).and_then(|&opcode| mnemonic(opcode)).unwrap_or("<illegal>");
        let _ = write!(
            message,
            "\nException Details:\n  Location:\n    {class}.{name}{descriptor} @{bci}: {instruction}\n"
        );
        if !reason.is_empty() {
            let _ = write!(message, "  Reason:\n    {reason}\n");
        }
        VerifyError::Rejected(FormatError { kind: ErrorKind::Verify, message }).into()
    }

    /// A ClassFormatError.
    #[cold]
    pub fn format_fault(&self, what: impl Wording) -> Fault<H> {
        let mut message = self.first_line(what);
        if self.mode == Mode::Checking {
            let parameters: Vec<_> = parameters(&self.descriptor).map(external_name).collect();
            let (result, class) = (external_name(return_type(&self.descriptor)), self.class_as_in_java());
            let _ = write!(message, " in method '{result} {class}.{}({})'", self.name, parameters.join(", "));
        }
        VerifyError::Rejected(FormatError::class_format(message)).into()
    }

    pub fn class_as_in_java(&self) -> String {
        self.class.name().to_string().replace('/', ".")
    }

    fn first_line(&self, what: impl Wording) -> String {
        let (class, what) = (self.class.name(), what.text(self.mode));
        match self.mode {
            Mode::Checking => what.into(),
            Mode::Inference => format!("(class: {class}, method: {} signature: {}) {what}", self.name, self.descriptor),
        }
    }
}
