//! What the compilers keep for each method, in its domain.

use crate::profile::Profile;
use rjava_runtime::execution::code;
use rjava_runtime::meta::{Link, address_of, record_at};
use rjava_runtime::{Method, vm};
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU32, AtomicUsize};

/// The optimizer numbers its reasons for deoptimizing from 0 up to this.
pub const TRAP_REASONS: usize = 27;
const EXCEPTION: u32 = 1 << 31;

#[derive(Default)]
pub struct MethodRecord {
    /// The optimizer's word.
    pub optimized: AtomicUsize,
    pub(crate) profile: Link<Profile>,
    /// The address of its baseline code or stub, or 0.
    pub(crate) baseline: AtomicU32,
    notes: Link<Note>,
    /// One more than `code::freed_blocks` when its code last found no room, or 0.
    refused_at: AtomicU32,
    /// A thread has taken on the one attempt to compile it. Discarding its code allows another.
    pub(crate) claimed: AtomicBool,
    /// How often the interpreter has found it warm, and it was not compiled.
    pub(crate) deferrals: AtomicU8,
    /// An earlier run has optimized it.
    pub(crate) was_hot: AtomicBool,
    traps: [AtomicU8; TRAP_REASONS],
}

/// The rare events at one instruction: a bit for each reason to deoptimize, and `EXCEPTION`.
struct Note {
    bci: u32,
    bits: AtomicU32,
    next: Link<Note>,
}

impl MethodRecord {
    #[inline]
    pub fn if_made(method: &Method) -> Option<&'static MethodRecord> {
        let address = method.data_if_made()?.compiled.load(Acquire);
        // SAFETY: only `of` writes the word.
        (address != 0).then(|| unsafe { record_at(address) })
    }

    pub fn of(method: &Method) -> &'static MethodRecord {
        MethodRecord::if_made(method).unwrap_or_else(|| {
            let fresh = method.version().domain.store(MethodRecord::default());
            let _ = method.data().compiled.compare_exchange(0, address_of(fresh), AcqRel, Acquire);
            MethodRecord::if_made(method).unwrap_or(fresh)
        })
    }

    /// `None` until the method has baseline code.
    #[inline]
    pub fn profile(&self) -> Option<&'static Profile> {
        self.profile.get()
    }

    /// The code cache has had no room for the method.
    pub fn note_refusal(&self) {
        self.refused_at.store(code::freed_blocks().wrapping_add(1), Relaxed);
    }

    /// Whether nothing has been freed since then.
    pub fn awaits_room(&self) -> bool {
        self.refused_at.load(Relaxed) == code::freed_blocks().wrapping_add(1)
    }

    /// Whether an exception was thrown at, or passed through, the instruction in compiled code.
    pub fn has_thrown(&self, bci: u32) -> bool {
        self.bits_at(bci) & EXCEPTION != 0
    }

    pub fn has_trapped(&self, bci: u32, reason: u8) -> bool {
        self.bits_at(bci) & 1 << reason != 0
    }

    /// Over the whole method. It stops at 255.
    pub fn trap_count(&self, reason: u8) -> u8 {
        self.traps[usize::from(reason)].load(Relaxed)
    }

    pub fn note_exception(method: &Method, bci: u32) {
        MethodRecord::of(method).note(method, bci, EXCEPTION);
    }

    pub fn note_trap(method: &Method, bci: u32, reason: u8) {
        let record = MethodRecord::of(method);
        record.traps[usize::from(reason)].store(record.trap_count(reason).saturating_add(1), Relaxed);
        record.note(method, bci, 1 << reason);
    }

    fn bits_at(&self, bci: u32) -> u32 {
        self.rare_events().find(|event| event.0 == bci).map_or(0, |event| event.1)
    }

    pub(crate) fn rare_events(&self) -> impl Iterator<Item = (u32, u32)> {
        std::iter::successors(self.notes.get(), |note| note.next.get()).map(|note| (note.bci, note.bits.load(Relaxed)))
    }

    pub(crate) fn note(&self, method: &Method, bci: u32, bit: u32) {
        let mut link = &self.notes;
        loop {
            let fresh = || Note { bci, bits: 0.into(), next: Link::default() };
            let note = link.get().unwrap_or_else(|| link.publish(method.version().domain.store(fresh())));
            if note.bci == bci {
                if note.bits.load(Relaxed) & bit != bit {
                    note.bits.fetch_or(bit, Relaxed);
                }
                return;
            }
            link = &note.next;
        }
    }
}

/// Sends the method's calls to optimized code.
pub fn set_entry(method: &Method, address: usize) {
    method.entry.store(address, Release);
}

/// If they go to `from`, sends them back to its baseline code or, if it has none, to the interpreter.
pub fn reset_entry(method: &Method, from: usize) {
    let baseline = MethodRecord::if_made(method).map_or(0, |record| record.baseline.load(Acquire));
    let entry = if baseline == 0 { vm().stubs.interpreter_entry } else { baseline as usize };
    let _ = method.entry.compare_exchange(from, entry, Release, Relaxed);
}
