//! What the runtime asks about a baseline frame.

use crate::MethodRecord;
use crate::profile::Profile;
use rjava_arch::stubs::Transfer;
use rjava_heap::Slot;
use rjava_runtime::execution::{Activation, CompiledCode, Frame, SharedFrame, code};
use rjava_runtime::{Method, Thread};
use std::any::Any;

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
}

#[derive(Clone, Copy)]
pub(super) struct ReturnSite {
    offset: u32,
    bci: u16,
    /// How many operands are live during the call.
    depth: u16,
}

impl ReturnSite {
    pub fn new(offset: u32, bci: u32, depth: usize) -> ReturnSite {
        ReturnSite { offset, bci: bci as u16, depth: depth as u16 }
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

    fn site_at(&self, pc: usize) -> ReturnSite {
        let offset = pc as u32 - self.start;
        if offset > self.throws_at {
            // SAFETY: the two bytes after such a call are part of this code.
            return ReturnSite { offset, bci: unsafe { (pc as *const u16).read_unaligned() }, depth: 0 };
        }
        let index = self.return_sites.binary_search_by_key(&offset, |site| site.offset);
        self.return_sites[index.expect("a return address in baseline code")]
    }

    fn shared(&self, frame: Frame) -> SharedFrame {
        let (site, locals) = (self.site_at(frame.pc()), self.method.locals_and_bytecode().map_or(0, |it| it.0));
        SharedFrame { frame, method: self.method, bci: site.bci.into(), live_slots: locals + u32::from(site.depth) }
    }
}

impl CompiledCode for BaselineCode {
    fn compiled_method(&self) -> Option<&'static Method> {
        Some(self.method)
    }

    fn activation(&self, frame: Frame, _: u32) -> (Activation, Option<u32>) {
        (Activation { method: self.method, bci: self.bci_at(frame.pc()) }, None)
    }

    fn visit_roots(&self, frame: Frame, visit: &mut dyn FnMut(&Slot)) {
        self.shared(frame).visit_roots(visit);
    }

    fn catch(&self, t: &mut Thread, frame: Frame) -> Option<Transfer> {
        let shared = self.shared(frame);
        MethodRecord::note_exception(self.method, shared.bci);
        let handler = shared.catch(t)?;
        Some(Transfer { value: 0, target: self.entry_at(handler).expect("a compiled handler") })
    }
}
