//! The crate's tests, in one program. They need `java` 17 on the path, as a source of classes and as the oracle.

mod cases;
mod flow;
mod mutation;
mod random_subroutines;
mod real_classes;
mod renumbering;
mod support;
