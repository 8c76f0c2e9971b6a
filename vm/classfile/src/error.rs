//! Why a class file was refused.

use std::fmt;

use crate::bytes::Truncated;

/// The Java exception that reports a refusal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    ClassFormat,
    UnsupportedVersion,
    NoClassDef,
    Verify,
}

impl ErrorKind {
    /// The exception's internal name.
    pub fn exception_class(self) -> &'static str {
        match self {
            Self::ClassFormat => "java/lang/ClassFormatError",
            Self::UnsupportedVersion => "java/lang/UnsupportedClassVersionError",
            Self::NoClassDef => "java/lang/NoClassDefFoundError",
            Self::Verify => "java/lang/VerifyError",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FormatError {
    pub kind: ErrorKind,
    pub message: String,
}

impl FormatError {
    #[cold]
    pub(crate) fn class_format(message: impl Into<String>) -> Self {
        Self { kind: ErrorKind::ClassFormat, message: message.into() }
    }

    pub fn exception_class(&self) -> &'static str {
        self.kind.exception_class()
    }
}

impl From<Truncated> for FormatError {
    fn from(_: Truncated) -> Self {
        Self::class_format("Truncated class file")
    }
}

impl fmt::Display for FormatError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.exception_class().replace('/', "."), self.message)
    }
}

impl std::error::Error for FormatError {}
