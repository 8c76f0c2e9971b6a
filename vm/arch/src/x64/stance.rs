//! Where a thread's youngest Java frame is, whichever instruction of generated code a signal interrupts.
//!
//! A stub notes each change as it is assembled. A compiled method needs no notes, since only its prologue and its exits
//! differ from the rest, and those can be told by their bytes.

#[repr(u8)]
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Stance {
    /// `rbp` is the caller's, and the return address is on top of the stack. Every stub starts so.
    Called,
    /// The same, with one more word pushed.
    Linking,
    /// The same, but the return address has just been popped.
    Returned,
    /// `rbp` is the base of a frame of which only the link and the return address are good.
    Unsettled,
    /// `rbp` is the base of this code's own frame.
    Compiled,
    /// `rbp` is the base of an interpreted frame with its header.
    Interpreted,
    /// `rbp` is the base of an upcall's frame.
    InUpcall,
    /// The thread's anchor tells.
    Anchored,
    /// An optimized frame is being overwritten.
    Deoptimizing,
}

/// Holds from an offset in a stub until the next note.
#[derive(Clone, Copy)]
pub struct Note {
    pub offset: u16,
    pub stance: Stance,
}

impl Stance {
    pub fn in_stub(notes: &[Note], offset: usize) -> Stance {
        notes.iter().rfind(|note| usize::from(note.offset) <= offset).map_or(Stance::Called, |note| note.stance)
    }

    /// At the instruction that starts at `offset`.
    pub fn in_method(code: &[u8], offset: usize) -> Stance {
        /// `push rbp` and `mov rbp, rsp`, which code that is entered at a loop lacks.
        const LINK: [u8; 4] = [0x55, 0x48, 0x8b, 0xec];
        const LONGEST_PROLOGUE: usize = 32;
        const LEAVE: u8 = 0xc9;
        const RETURN: u8 = 0xc3;
        const JUMP: u8 = 0xe9;
        match code.windows(LINK.len()).take(LONGEST_PROLOGUE).position(|bytes| bytes == LINK) {
            Some(link) if offset <= link => return Stance::Called,
            Some(link) if offset == link + 1 => return Stance::Linking,
            _ => {}
        }
        let leads_out = |distance| (offset + 5).wrapping_add_signed(distance as isize) >= code.len();
        match code.get(offset.wrapping_sub(1)..) {
            Some([LEAVE, RETURN, ..]) => Stance::Called,
            Some(&[LEAVE, JUMP, a, b, c, d, ..]) if leads_out(i32::from_le_bytes([a, b, c, d])) => Stance::Called,
            _ => Stance::Compiled,
        }
    }
}
