//! What the runtime must know of each place where optimized code can stop.

use super::literals::Literals;
use crate::backend::Register;
use crate::ir::{Part, Position, Trap, VirtualObject};
use rjava_heap::Slot;
use rjava_runtime::{Class, Method};
use std::ops::Range;

const STRETCH: u32 = 64;

#[derive(Default)]
pub struct SideTables {
    /// The return address of each site, from the start of the code, ascending.
    pub offsets: Vec<u32>,
    /// For each `STRETCH` of the code, the index of the first site in or after it.
    first_sites: Vec<u32>,
    pub sites: Vec<Site>,
    /// For profilers: where the code that leads up to each state ends, ascending, and an index into `links`.
    pub stretches: Vec<(u32, u32)>,
    pub registers: Vec<InRegister>,
    /// Slots that hold references, as offsets from `rbp`.
    pub roots: Vec<i32>,
    /// Where the addresses of arrays are: registers, or slots as negative offsets from `rbp`.
    pub addresses: Vec<i32>,
    pub links: Vec<Link>,
    /// Indices into `homes`.
    pub values: Vec<u32>,
    pub homes: Vec<Home>,
    pub objects: Vec<VirtualObject>,
    pub calls: Vec<DirectCall>,
    pub literals: Literals,
    /// The size of the code's widest vector, or 0.
    pub vector_bytes: u8,
    /// The most that the frame takes, or the interpreter's frames in its place.
    pub stack_bytes: usize,
}

/// A call that is patched to go straight to its callee's optimized code.
#[derive(Clone, Copy)]
pub struct DirectCall {
    pub callee: &'static Method,
    /// The offset of its return address.
    pub site: u32,
    /// The offset of its target otherwise, which jumps to the callee's entry.
    pub detour: u32,
}

pub struct Site {
    pub action: Action,
    /// An index into `links`.
    pub state: Option<u32>,
    pub registers: Range<u32>,
    pub roots: Range<u32>,
    pub addresses: Range<u32>,
}

/// Why the code has left for the runtime.
#[derive(Clone, Copy)]
pub enum Action {
    /// `repeats` says that the state is the one before the instruction, not within it.
    Call {
        handler: Option<u32>,
        repeats: bool,
    },
    Trap(Trap),
    /// The site's offset is one more than that of the instruction that faults.
    Fault(Trap),
    Poll,
    /// A poll, unless the stack has overflowed.
    Entry,
    New {
        class: &'static Class,
        to: Register,
    },
    NewArray {
        class: &'static Class,
        length: Register,
        to: Register,
    },
    Lock(Register),
    Unlock(Register),
}

/// A copy of a `State`.
pub struct Link {
    pub part: Part,
    pub values: Range<u32>,
    pub parent: Option<u32>,
}

/// Where a value is when it is in no register.
pub enum Home {
    Constant(i64),
    Root(&'static Slot),
    Frame { slot: i32 },
    Virtual(u32),
}

#[derive(Clone, Copy)]
pub struct InRegister(u32);

impl InRegister {
    pub fn new(home: u32, register: Register, is_reference: bool) -> InRegister {
        InRegister(home << 6 | u32::from(is_reference) << 5 | u32::from(register))
    }

    pub fn home(self) -> u32 {
        self.0 >> 6
    }

    pub fn is_reference(self) -> bool {
        self.0 & 32 != 0
    }

    pub fn register(self) -> Register {
        self.0 as u8 & 31
    }
}

#[inline]
pub fn part<'a, T>(all: &'a [T], range: &Range<u32>) -> &'a [T] {
    &all[range.start as usize..range.end as usize]
}

impl SideTables {
    #[inline]
    pub fn site_at(&self, offset: u32) -> Option<&Site> {
        let first = *self.first_sites.get((offset / STRETCH) as usize)? as usize;
        let index = first + self.offsets[first..].iter().position(|&it| it >= offset)?;
        (self.offsets[index] == offset).then(|| &self.sites[index])
    }

    /// The parts of a site's state, innermost first, each with the homes of its values.
    pub fn chain(&self, site: &Site) -> impl Iterator<Item = (Part, &[u32])> + Clone {
        self.links_from(site.state).map(|link| (link.part, part(&self.values, &link.values)))
    }

    pub fn links_from(&self, state: Option<u32>) -> impl Iterator<Item = &Link> + Clone {
        let at = |index: Option<u32>| index.map(|index| &self.links[index as usize]);
        std::iter::successors(at(state), move |link| at(link.parent))
    }

    /// The state of the next node that has one or, among the slow paths, of the next site.
    pub fn state_near(&self, offset: u32) -> Option<u32> {
        let in_line = self.stretches.get(self.stretches.partition_point(|&(end, _)| end < offset));
        let out_of_line = || self.sites.get(self.offsets.partition_point(|&it| it < offset))?.state;
        in_line.map(|&(_, state)| state).or_else(out_of_line)
    }

    pub fn frames(&self, site: &Site) -> impl Iterator<Item = (Position, &[u32])> + Clone {
        self.chain(site).filter_map(|(part, values)| if let Part::Frame(at) = part { Some((at, values)) } else { None })
    }

    pub fn finish(&mut self) {
        let starts = (0..=self.offsets.last().copied().unwrap_or(0)).step_by(STRETCH as usize);
        self.first_sites = starts.map(|start| self.offsets.partition_point(|&it| it < start) as u32).collect();
        self.offsets.shrink_to_fit();
        self.sites.shrink_to_fit();
        self.homes.shrink_to_fit();
        self.registers.shrink_to_fit();
        self.stretches.shrink_to_fit();
        self.roots.shrink_to_fit();
        self.links.shrink_to_fit();
        self.values.shrink_to_fit();
    }
}
