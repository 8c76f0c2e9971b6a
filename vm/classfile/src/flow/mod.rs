//! What a frame holds before each instruction: the stack's depth, the live locals, and which slots are references.
//!
//! No types are inferred. In verified code a local that `aload` may read before the next store must hold a
//! reference now, so one backward pass finds both liveness and references. A forward pass models the stack. A local
//! that is never read again is dead, `this` included: whoever needs it longer must keep it elsewhere, or ask for
//! [`DeadReferences::Retained`].
//!
//! The result is one array of words:
//!
//! ```text
//! header    HEADER words
//! index     per 32 bytes of code: a bit for each instruction that starts there, and how many started earlier
//! records   per instruction:
//!             stack words   the depth (16 bits), three flags, then a reference bit per stack slot
//!             local words   per local, a live bit and a reference bit
//! ```
//!
//! Most methods need two words for an instruction.

mod analysis;

use crate::{Code, Kind, Pool, descriptor};

// The header.
const MAX_LOCALS: usize = 0;
const STACK_WORDS: usize = 1;
const RECORD_WORDS: usize = 2;
const RECORDS_AT: usize = 3;
const HAS_MONITORS: usize = 4;
const HEADER: usize = 5;

// The bits of a record's stack words.
const DEPTH_MASK: u32 = 0xffff;
const REACHABLE: u32 = 1 << 16;
const BLOCK_START: u32 = 1 << 17;
const LOOP_HEADER: u32 = 1 << 18;
const FIRST_STACK_BIT: usize = 19;

/// What becomes of a reference in a local that is never read again.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum DeadReferences {
    Dropped,
    /// It stays a reference until it is overwritten, or meets a path on which the local holds none.
    Retained,
}

/// Analyses code that is verified or trusted, and free of `jsr` and `ret`.
pub fn analyse(pool: Pool, code: Code, descriptor: &[u8], is_static: bool, dead: DeadReferences) -> Flow {
    let arguments =
        (dead == DeadReferences::Retained).then(|| argument_slots(descriptor, is_static).collect::<Vec<_>>());
    let flow = Flow { words: analysis::run(pool, code, arguments.as_deref(), u64::MAX).expect("an endless budget") };
    debug_assert!(
        flow.at(0).is_some_and(|entry| reads_only_arguments(entry, descriptor, is_static)),
        "the code is not verified: it reads a local that holds no such value"
    );
    flow
}

/// Whether [`analyse`] ends within about a second and 64 MiB. It cannot fail, so linking refuses any other method.
pub fn is_affordable(pool: Pool, code: Code, descriptor: &[u8], is_static: bool) -> bool {
    const BUDGET: u64 = 1 << 28;
    // At worst, every edge carries a whole frame once for each of its slots, and each sweep advances by one edge.
    let (length, slots) = (code.bytes.len() as u64, u64::from(code.max_locals) + u64::from(code.max_stack) + 8);
    let edges = length * (code.handlers().count() as u64 + 1);
    edges.saturating_mul(length * slots.div_ceil(16) + slots * slots) <= BUDGET
        || analysis::run(pool, code, Some(&argument_slots(descriptor, is_static).collect::<Vec<_>>()), BUDGET).is_some()
}

/// For each slot, whether it is a reference.
fn argument_slots(descriptor: &[u8], is_static: bool) -> impl Iterator<Item = bool> {
    let receiver = (!is_static).then_some(Kind::Reference);
    let kinds = receiver.into_iter().chain(descriptor::parameters(descriptor).map(Kind::of_descriptor));
    kinds.flat_map(|kind| std::iter::repeat_n(kind == Kind::Reference, kind.slots()))
}

fn reads_only_arguments(entry: State, descriptor: &[u8], is_static: bool) -> bool {
    let mut slots = argument_slots(descriptor, is_static);
    (0..entry.max_locals).all(|local| slots.next() == Some(entry.is_reference(local)) || !entry.is_live(local))
}

#[derive(Clone, Debug)]
pub struct Flow {
    words: Vec<u32>,
}

impl Flow {
    /// Plain data, from which [`FlowView::new`] answers the same queries.
    pub fn words(&self) -> &[u32] {
        &self.words
    }

    #[inline]
    pub fn view(&self) -> FlowView<'_> {
        FlowView::new(&self.words)
    }

    #[inline]
    pub fn at(&self, bci: u32) -> Option<State<'_>> {
        self.view().at(bci)
    }

    pub fn is_block_start(&self, bci: u32) -> bool {
        self.view().is_block_start(bci)
    }

    pub fn is_loop_header(&self, bci: u32) -> bool {
        self.view().is_loop_header(bci)
    }

    pub fn has_monitors(&self) -> bool {
        self.view().has_monitors()
    }
}

#[derive(Clone, Copy, Debug)]
pub struct FlowView<'a> {
    words: &'a [u32],
}

impl<'a> FlowView<'a> {
    #[inline]
    pub fn new(words: &'a [u32]) -> Self {
        Self { words }
    }

    /// The state before the instruction at `bci`; `None` unless a reachable instruction starts there.
    #[inline]
    pub fn at(self, bci: u32) -> Option<State<'a>> {
        let header = |field: usize| self.words[field] as usize;
        let (front, records) = self.words.split_at(header(RECORDS_AT));
        let number = instruction_number(&front[HEADER..], bci)?;
        let record = &records[number * header(RECORD_WORDS)..][..header(RECORD_WORDS)];
        let (stack, locals) = record.split_at(header(STACK_WORDS));
        (stack[0] & REACHABLE != 0).then_some(State { stack, locals, max_locals: header(MAX_LOCALS) })
    }

    /// Whether this is the entry, a branch target, a handler, or what follows a conditional branch.
    #[inline]
    pub fn is_block_start(self, bci: u32) -> bool {
        self.at(bci).is_some_and(|state| state.stack[0] & BLOCK_START != 0)
    }

    /// Whether a backward branch leads here. Cycles through exception handlers do not count.
    #[inline]
    pub fn is_loop_header(self, bci: u32) -> bool {
        self.at(bci).is_some_and(|state| state.stack[0] & LOOP_HEADER != 0)
    }

    /// Whether the code has a `monitorenter` or `monitorexit`.
    #[inline]
    pub fn has_monitors(self) -> bool {
        self.words[HAS_MONITORS] != 0
    }
}

/// How many instructions precede the one that starts at `bci`.
#[inline]
fn instruction_number(index: &[u32], bci: u32) -> Option<usize> {
    let &[starts, earlier] = index.as_chunks().0.get(bci as usize / 32)?;
    let bit = 1 << (bci % 32);
    (starts & bit != 0).then(|| (earlier + (starts & (bit - 1)).count_ones()) as usize)
}

/// A frame before an instruction. Slots count the locals, then the stack from its bottom.
#[derive(Clone, Copy, Debug)]
pub struct State<'a> {
    stack: &'a [u32],
    locals: &'a [u32],
    max_locals: usize,
}

impl<'a> State<'a> {
    /// The stack's depth in slots.
    #[inline]
    pub fn depth(self) -> usize {
        (self.stack[0] & DEPTH_MASK) as usize
    }

    /// Whether the slot holds a reference (perhaps null or uninitialised) that can still be used, or is retained.
    #[inline]
    pub fn is_reference(self, slot: usize) -> bool {
        match slot.checked_sub(self.max_locals) {
            Some(on_stack) => bit(self.stack, FIRST_STACK_BIT + on_stack),
            None => bit(self.locals, 2 * slot + 1),
        }
    }

    /// Whether the local may be read before it is written. Both halves of a long or double are live.
    #[inline]
    pub fn is_live(self, local: usize) -> bool {
        bit(self.locals, 2 * local)
    }

    /// The slots that hold references, ascending.
    pub fn references(self) -> impl Iterator<Item = usize> + use<'a> {
        let locals = 0..self.max_locals.min(self.locals.len() * 16);
        locals.chain(self.max_locals..self.max_locals + self.depth()).filter(move |&slot| self.is_reference(slot))
    }
}

#[inline]
fn bit(words: &[u32], number: usize) -> bool {
    words.get(number / 32).is_some_and(|word| word >> (number % 32) & 1 != 0)
}
