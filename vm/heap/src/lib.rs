//! The Java heap: objects, allocation, the write barrier and a generational, parallel and mostly concurrent collector.
//!
//! It knows a class only by its [`Layout`] and the rest of the VM only through [`Roots`]. Stopping the world is the
//! runtime's job. `docs/collector.md` gives the overview.

mod allocation;
pub mod barrier;
mod bitmap;
mod card_scan;
mod cards;
mod collection;
mod commitment;
mod compact;
mod copy;
mod cycle;
mod destinations;
mod encoding;
mod full_marking;
pub mod header;
mod heap;
mod mark;
mod memory;
mod object;
mod old;
mod options;
mod policy;
mod references;
mod space;
mod table;
mod tracing;
mod tracking;
mod verify;
mod workers;
mod young;

pub use allocation::{Room, Tlab, ZEROING_STEP};
pub use cards::{CARD_DIRTY, CARD_SHIFT, Cards};
pub use collection::{Outcome, Request, Roots, WeakRoots};
pub use copy::copy_elements;
pub use cycle::{Chore, CycleId, CycleReport, Dependent};
pub use encoding::{Encoding, align_object, object_alignment, reference_shift};
pub use heap::{Heap, Space, Usage};
pub use object::{
    ARRAY_BASE_OFFSET, ARRAY_LENGTH_OFFSET, Layout, MIRROR_SIZE_OFFSET, MIRROR_STATIC_COUNT_OFFSET, Object,
    REFERENCE_BYTES, Ref, Run, Shape, Slot, array_bytes,
};
pub use old::Claim;
pub use options::{Goals, HugePages, MAX_HEAP_BYTES, Options, Pages};
pub use policy::{MAX_TENURING_THRESHOLD, processor_time};
pub use references::ReferenceFields;
pub use tracking::{REGION_SHIFT, Tracking};

const KIB: usize = 1 << 10;
const MIB: usize = 1 << 20;
const GIB: usize = 1 << 30;
/// The size of a header, and the least alignment of objects.
const WORD: usize = 8;
