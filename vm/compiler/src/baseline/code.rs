//! What the runtime asks about a baseline frame, and how the interpreter takes one over.
//!
//! Wherever a frame can be stopped, its slots are as the interpreter would have them. So discarding code only puts a
//! call at each return site, which fills in the frame's header. Changing return addresses instead would miss the frames
//! that are frozen in virtual threads.

use super::x64::helpers::helpers;
use crate::profile::Profile;
use crate::{MethodRecord, installed};
use rjava_arch::stubs::Transfer;
use rjava_classfile::bytecode;
use rjava_heap::Slot;
use rjava_runtime::continuations::FrozenMark;
use rjava_runtime::execution::code::Position;
use rjava_runtime::execution::{Activation, CompiledCode, Frame, SharedFrame, code};
use rjava_runtime::threads::World;
use rjava_runtime::{Method, Thread};
use std::any::Any;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// Return sites are at least this far apart.
pub(super) const PATCH_BYTES: u32 = code::CALL_BYTES as u32;

pub(crate) struct BaselineCode {
    pub method: &'static Method,
    pub profile: &'static Profile,
    pub start: u32,
    pub length: u32,
    /// The calls from this offset on never return, and each is followed by its bci instead of having a `ReturnSite`.
    pub(super) throws_at: u32,
    /// Ascending.
    pub(super) return_sites: Box<[ReturnSite]>,
    /// The bci and offset of each handler and loop header.
    pub(super) entries: Box<[(u16, u32)]>,
    pub(super) is_discarded: AtomicBool,
    pub frozen_mark: FrozenMark,
}

/// How far its instruction has got when a call returns.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Progress {
    /// It can start afresh.
    Before,
    /// It has only to push any result, which is in `rax`.
    Done,
}

#[derive(Clone, Copy)]
pub(super) struct ReturnSite {
    /// The offset, and below it the bit of a [`Progress`].
    place: u32,
    bci: u16,
    /// How many operands are live during the call.
    depth: u16,
}

impl ReturnSite {
    pub fn new(offset: u32, bci: u32, depth: usize, progress: Progress) -> ReturnSite {
        ReturnSite { place: offset << 1 | progress as u32, bci: bci as u16, depth: depth as u16 }
    }

    pub fn offset(self) -> u32 {
        self.place >> 1
    }

    fn progress(self) -> Progress {
        if self.place & 1 == Progress::Done as u32 { Progress::Done } else { Progress::Before }
    }
}

impl BaselineCode {
    /// The baseline code that contains the address.
    pub fn at(pc: usize) -> Option<&'static BaselineCode> {
        (code::at(pc)? as &dyn Any).downcast_ref()
    }

    /// Where a frame in the shared layout can go on at a handler or loop header.
    pub fn entry_at(&self, bci: u32) -> Option<usize> {
        self.entries.iter().find(|entry| u32::from(entry.0) == bci).map(|entry| (self.start + entry.1) as usize)
    }

    pub fn bci_at(&self, pc: usize) -> u32 {
        self.site_at(pc).bci.into()
    }

    pub fn range(&self) -> Range<usize> {
        self.start as usize..(self.start + self.length) as usize
    }

    pub fn is_discarded(&self) -> bool {
        self.is_discarded.load(Relaxed)
    }

    /// Makes each frame leave as soon as it is returned to.
    pub fn invalidate(&self, world: &World) {
        self.is_discarded.store(true, Relaxed);
        for site in &self.return_sites {
            // SAFETY: from now on the code runs only from its return sites, each of which has room for the patch.
            unsafe { code::patch_call(world, (self.start + site.offset()) as usize, helpers().returned) };
        }
    }

    /// For a frame that a call has just returned to.
    pub(super) fn hand_to_interpreter(&self, frame: Frame, result: u64) -> Transfer {
        let (site, shared) = (self.site_at(frame.pc()), self.shared(frame));
        if site.progress() == Progress::Before {
            return shared.resume_at_instruction();
        }
        let next = bytecode::decode(self.method.locals_and_bytecode().unwrap_or_default().1, shared.bci).1;
        let depth = self.method.flow().at(next).expect("an instruction that is fallen into").depth();
        shared.resume_with_result(result, depth as u32 - u32::from(site.depth))
    }

    fn site_at(&self, pc: usize) -> ReturnSite {
        let offset = pc as u32 - self.start;
        if offset > self.throws_at {
            // SAFETY: the two bytes after such a call are part of this code.
            return ReturnSite::new(offset, unsafe { (pc as *const u16).read_unaligned() }.into(), 0, Progress::Before);
        }
        let index = self.return_sites.binary_search_by_key(&offset, |site| site.offset());
        self.return_sites[index.expect("a return address in baseline code")]
    }

    /// That of the call which the code there leads up to, or else of the last call, loop or handler that it has passed.
    fn bci_near(&self, offset: u32) -> u32 {
        let (earlier, later) = self.return_sites.split_at(self.return_sites.partition_point(|it| it.offset() < offset));
        let entries = self.entries.iter().filter(|entry| entry.1 <= offset).map(|&(bci, offset)| (offset, bci));
        let passed = entries.chain(earlier.last().map(|site| (site.offset(), site.bci))).max().map_or(0, |it| it.1);
        // The calls that are out of line come last, and start again from a low bci.
        let next = later.first().filter(|site| site.offset() == offset || site.bci >= passed);
        next.map_or(passed, |site| site.bci).into()
    }

    fn shared(&self, frame: Frame) -> SharedFrame {
        let (site, locals) = (self.site_at(frame.pc()), self.method.locals_and_bytecode().map_or(0, |it| it.0));
        SharedFrame { frame, method: self.method, bci: site.bci.into(), live_slots: locals + u32::from(site.depth) }
    }
}

impl CompiledCode for BaselineCode {
    fn compiled_method(&self) -> &'static Method {
        self.method
    }

    fn positions(&self) -> Vec<Position> {
        let position = |site: &ReturnSite| Position {
            pc: (self.start + site.offset()) as usize,
            activations: vec![Activation { method: self.method, bci: site.bci.into() }],
        };
        self.return_sites.iter().map(position).collect()
    }

    fn activation(&self, frame: Frame, _: u32) -> (Activation, Option<u32>) {
        (Activation { method: self.method, bci: self.bci_at(frame.pc()) }, None)
    }

    fn activations_near(&self, pc: usize, has_called: bool, visit: &mut dyn FnMut(Activation)) {
        let offset = pc as u32 - self.start;
        // A discarded frame returns to a patch, which may lie among the throws.
        let is_throwing = has_called && offset > self.throws_at && !self.is_discarded();
        visit(Activation {
            method: self.method,
            bci: if is_throwing { self.bci_at(pc) } else { self.bci_near(offset) },
        });
    }

    fn visit_roots(&self, frame: Frame, visit: &mut dyn FnMut(&Slot)) {
        self.shared(frame).visit_roots(visit);
    }

    fn catch(&self, t: &mut Thread, frame: Frame) -> Option<Transfer> {
        let shared = self.shared(frame);
        MethodRecord::note_exception(self.method, shared.bci);
        let handler = shared.catch(t)?;
        if self.is_discarded() {
            return Some(shared.resume_in_interpreter(handler));
        }
        Some(Transfer { value: 0, target: self.entry_at(handler).expect("a compiled handler") })
    }

    fn discard(&'static self, world: &World) {
        if !self.is_discarded() {
            installed::discard(world, self);
        }
    }

    fn frozen_mark(&self) -> &FrozenMark {
        &self.frozen_mark
    }
}
