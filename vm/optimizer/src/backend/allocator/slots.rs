//! The slots of a frame. Values of one size share a slot if their lives do not overlap.

use crate::ir::Ty;

pub struct Slots {
    slots: Vec<Slot>,
    bytes: u32,
}

struct Slot {
    offset: i32,
    bytes: u32,
    /// From the first point at which it is taken to the last.
    span: (u32, u32),
}

impl Slots {
    pub fn below(reserved_bytes: u32) -> Slots {
        Slots { slots: Vec::new(), bytes: reserved_bytes }
    }

    pub fn take(&mut self, ty: Ty, (from, to): (u32, u32)) -> i32 {
        let bytes = if let Ty::Vector(bytes) = ty { bytes.into() } else { 8 };
        let fits = |slot: &&mut Slot| slot.bytes == bytes && (to < slot.span.0 || slot.span.1 < from);
        if let Some(slot) = self.slots.iter_mut().find(fits) {
            slot.span = (slot.span.0.min(from), slot.span.1.max(to));
            return slot.offset;
        }
        self.bytes += bytes;
        let offset = -(self.bytes as i32);
        self.slots.push(Slot { offset, bytes, span: (from, to) });
        offset
    }

    pub fn frame_bytes(&self) -> u32 {
        self.bytes.next_multiple_of(16)
    }
}
