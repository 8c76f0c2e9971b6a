//! Java class files: parsing, descriptors, bytecode, flow analysis and verification.
//!
//! Bytes are read in place. [`parse`] records where each constant and each attribute table starts; everything else
//! is a `Copy` view that decodes on demand, so a runtime keeps only the bytes and those offsets. Views never panic:
//! asked for something that is not there, they give `None`, zero or an empty name.
//!
//! This crate knows nothing of heaps, threads or class loaders.

#![forbid(unsafe_code)]

mod access;
mod annotations;
mod attributes;
pub mod bytecode;
mod bytes;
mod class;
mod code;
pub mod descriptor;
pub mod equivalence;
mod error;
pub mod flow;
mod format;
pub mod mutf8;
pub mod null_message;
mod pool;
pub mod subroutines;
pub mod verifier;
pub mod writer;

pub use access::Access;
pub use annotations::AnnotationTable;
pub use attributes::{
    Annotation, Attributes, AttributesAt, BootstrapMethod, EnclosingMethod, Indices, InnerClass, MethodParameter,
    RecordComponent,
};
pub use class::{Checks, ClassFile, Member, Rules, parse};
pub use code::{Code, Handler, LocalVariable};
pub use descriptor::Kind;
pub use error::{ErrorKind, FormatError};
pub use mutf8::Utf8;
pub use pool::{Constant, MemberRef, Pool, ReferenceKind};
