//! Takes the place of `std` for a crate that is to run under loom as it is written.
//!
//! Such code may lay atomics over raw memory, which loom's own cannot do. These have the real ones' layout, and during
//! a [race](model::race) they find a loom atomic by their address. Outside one they cost loom nothing.

mod atomics;
mod clock;
pub mod model;

pub use std::*;

pub mod sync {
    pub use std::sync::*;

    pub mod atomic {
        pub use crate::atomics::*;
    }
}

pub mod time {
    pub use crate::clock::Instant;
    pub use std::time::Duration;
}
