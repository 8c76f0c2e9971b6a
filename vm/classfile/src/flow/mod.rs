//! What a frame holds before each instruction: the stack's depth, the live locals, and which slots are references.
//!
//! No types are inferred. In verified code a local that `aload` may read before the next store must hold a
//! reference now, so one backward pass finds both liveness and references. A forward pass models the stack. A local
//! that is never read again is dead, `this` included: whoever needs it longer must keep it elsewhere, or ask for
//! [`DeadLocals::ReferencesRetained`].
//!
//! The result is one array of words:
//!
//! ```text
//! header    HEADER words
//! index     per 32 bytes of code: a bit for each instruction that starts there, and how many started earlier
//! records   per instruction:
//!             stack words   the depth (16 bits), three flags, then a reference bit per stack slot
//!             local words   per local of the first band, a live bit and a reference bit
//! bands     only with more than 256 locals: the number of further bands, where the runs of each start, and where
//!           the last end
//! runs      wherever a band's words change: the instruction's number, and those words
//! ```
//!
//! Most methods need two words for an instruction. Generated ones can have thousands of locals, but an instruction
//! changes only one of them.

mod graph;
mod locals;
mod stack;

use crate::{Code, Kind, Pool, descriptor};
use graph::Graph;
use locals::Locals;
use stack::Stacks;

// The header.
const MAX_LOCALS: usize = 0;
const STACK_WORDS: usize = 1;
const RECORD_WORDS: usize = 2;
const RECORDS_AT: usize = 3;
const HAS_MONITORS: usize = 4;
const BANDS_AT: usize = 5;
const HEADER: usize = 6;

const LOCALS_PER_WORD: usize = 16;
const BAND_WORDS: usize = 16;
const RUN_WORDS: usize = 1 + BAND_WORDS;

/// What linking allows a method, in steps of about one word read: some seconds.
pub const BUDGET: u64 = 1 << 32;
/// What it costs to keep a word, so that the budget bounds memory too.
const COST_OF_KEEPING: usize = 16;

// The bits of a record's stack words.
const DEPTH_MASK: u32 = 0xffff;
const REACHABLE: u32 = 1 << 16;
const BLOCK_START: u32 = 1 << 17;
const LOOP_HEADER: u32 = 1 << 18;
const FIRST_STACK_BIT: usize = 19;

/// What becomes of a local that is never read again.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum DeadLocals {
    Dropped,
    /// A reference stays one until it is overwritten, or meets a path on which the local holds none.
    ReferencesRetained,
    /// Likewise for every kind of value, and the local counts as live meanwhile.
    Live,
}

/// Analyses code that is verified or trusted, and free of `jsr` and `ret`.
pub fn analyse(pool: Pool, code: Code, descriptor: &[u8], is_static: bool, dead: DeadLocals) -> Flow {
    let arguments: Vec<_> = argument_slots(descriptor, is_static).collect();
    let flow = Flow { words: run(pool, code, &arguments, dead, &mut Budget(u64::MAX)).expect("an endless budget") };
    debug_assert!(
        flow.at(0).is_some_and(|entry| reads_only_arguments(entry, descriptor, is_static)),
        "the code is not verified: it reads a local that holds no such value"
    );
    flow
}

/// Whether [`analyse`] ends within the budget. It cannot fail, so linking refuses any other method.
pub fn is_affordable(pool: Pool, code: Code, descriptor: &[u8], is_static: bool, budget: u64) -> bool {
    // At worst, every edge carries a whole frame once for each of its slots, and each sweep advances by one edge.
    let (length, slots) = (code.bytes.len() as u64, u64::from(code.max_locals) + u64::from(code.max_stack) + 8);
    let edges = length * (code.handlers().count() as u64 + 1);
    if edges.saturating_mul(length * slots.div_ceil(16) + slots * slots) <= budget / 4 {
        return true;
    }
    let arguments: Vec<_> = argument_slots(descriptor, is_static).collect();
    run(pool, code, &arguments, DeadLocals::ReferencesRetained, &mut Budget(budget)).is_some()
}

/// For each local, the kind of value that it holds on every path to a reachable instruction. A long or double is only
/// in its first slot.
pub fn local_kinds(pool: Pool, code: Code, descriptor: &[u8], is_static: bool, bci: u32) -> Vec<Option<Kind>> {
    let budget = &mut Budget(u64::MAX);
    let graph = Graph::new(pool, code, budget).expect("an endless budget");
    let stacks = Stacks::find(&graph, code.max_stack.into(), budget).expect("an endless budget");
    let (locals, number) =
        (Locals::new(&graph, &stacks), instruction_number(&graph.index, bci).expect("an instruction"));
    let arguments: Vec<_> = argument_slots(descriptor, is_static).collect();
    let mut kinds = vec![None; code.max_locals.into()];
    let used = graph.used_locals.max(arguments.len()).min(kinds.len());
    for kind in locals.kinds(&arguments) {
        for (band, kinds) in kinds[..used].chunks_mut(BAND_WORDS * LOCALS_PER_WORD).enumerate() {
            let words = band * BAND_WORDS..band * BAND_WORDS + kinds.len().div_ceil(LOCALS_PER_WORD);
            let held = locals.find_held(words, kind, &arguments, budget).expect("an endless budget");
            for slot in (0..kinds.len()).filter(|slot| bit(held.of(number), 2 * slot + 1)) {
                kinds[slot] = Some(kind);
            }
        }
    }
    kinds
}

struct Budget(u64);

impl Budget {
    /// `None` once it is used up.
    #[inline]
    fn spend(&mut self, steps: usize) -> Option<()> {
        self.0 = self.0.checked_sub(steps as u64)?;
        Some(())
    }
}

fn run(pool: Pool, code: Code, arguments: &[Option<Kind>], dead: DeadLocals, budget: &mut Budget) -> Option<Vec<u32>> {
    let graph = Graph::new(pool, code, budget)?;
    let stacks = Stacks::find(&graph, code.max_stack.into(), budget)?;
    let locals = Locals::new(&graph, &stacks);
    let kept_arguments = if dead == DeadLocals::Dropped { 0 } else { arguments.len() };
    let local_words = graph.used_locals.max(kept_arguments).div_ceil(LOCALS_PER_WORD);
    let (steps, first_words) = (graph.steps.len(), local_words.min(BAND_WORDS));
    let first = locals.analyse(0..first_words, arguments, dead, budget)?;

    let mut header = [0; HEADER];
    header[MAX_LOCALS] = code.max_locals.into();
    header[STACK_WORDS] = stacks.width as u32;
    header[RECORD_WORDS] = (stacks.width + first_words) as u32;
    header[RECORDS_AT] = (HEADER + graph.index.len()) as u32;
    header[HAS_MONITORS] = graph.has_monitors.into();
    header[BANDS_AT] = header[RECORDS_AT] + steps as u32 * header[RECORD_WORDS];
    let mut words = Vec::with_capacity(header[BANDS_AT] as usize);
    words.extend(header);
    words.extend(&graph.index);
    for number in 0..steps {
        words.extend_from_slice(stacks.of(number));
        words.extend_from_slice(first.of(number));
    }
    if local_words == first_words {
        return Some(words);
    }

    let (bands_at, bands) = (words.len(), local_words.div_ceil(BAND_WORDS));
    words.resize(bands_at + bands + 1, 0);
    words[bands_at] = bands as u32 - 1;
    for number in 1..bands {
        words[bands_at + number] = (words.len() - bands_at) as u32;
        let band = locals.analyse(number * BAND_WORDS..(number + 1) * BAND_WORDS, arguments, dead, budget)?;
        for step in (0..steps).filter(|&step| step == 0 || band.of(step) != band.of(step - 1)) {
            budget.spend(RUN_WORDS * COST_OF_KEEPING)?;
            words.push(step as u32);
            words.extend_from_slice(band.of(step));
        }
    }
    words[bands_at + bands] = (words.len() - bands_at) as u32;
    Some(words)
}

/// For each slot, the kind of the value that starts there.
fn argument_slots(descriptor: &[u8], is_static: bool) -> impl Iterator<Item = Option<Kind>> {
    let receiver = (!is_static).then_some(Kind::Reference);
    let kinds = receiver.into_iter().chain(descriptor::parameters(descriptor).map(Kind::of_descriptor));
    kinds.flat_map(|kind| [Some(kind.on_stack()), None].into_iter().take(kind.slots()))
}

fn reads_only_arguments(entry: State, descriptor: &[u8], is_static: bool) -> bool {
    let mut slots = argument_slots(descriptor, is_static).map(|kind| kind == Some(Kind::Reference));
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
        let bands = &self.words[header(BANDS_AT)..];
        (stack[0] & REACHABLE != 0).then_some(State { stack, locals, bands, number, max_locals: header(MAX_LOCALS) })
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
    /// The first band.
    locals: &'a [u32],
    bands: &'a [u32],
    number: usize,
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
            None => self.local_bit(2 * slot + 1),
        }
    }

    /// Whether the local may be read before it is written, in which case both halves of a long or double are live, or
    /// else is kept by [`DeadLocals::Live`].
    #[inline]
    pub fn is_live(self, local: usize) -> bool {
        self.local_bit(2 * local)
    }

    /// The slots that hold references, ascending.
    pub fn references(self) -> impl Iterator<Item = usize> + use<'a> {
        let further = (1..=self.further_bands()).flat_map(move |band| self.band(band));
        let locals = self.locals.iter().chain(further).enumerate().flat_map(|(at, &word)| {
            let rests = std::iter::successors(Some(word & 0xaaaa_aaaa), |rest| Some(rest & rest.wrapping_sub(1)));
            rests
                .take_while(|&rest| rest != 0)
                .map(move |rest| at * LOCALS_PER_WORD + rest.trailing_zeros() as usize / 2)
        });
        let stack = self.max_locals..self.max_locals + self.depth();
        locals.chain(stack.filter(move |&slot| self.is_reference(slot)))
    }

    #[inline]
    fn local_bit(self, number: usize) -> bool {
        const BAND_BITS: usize = 32 * BAND_WORDS;
        match number / BAND_BITS {
            0 => bit(self.locals, number),
            band => band <= self.further_bands() && bit(self.band(band), number % BAND_BITS),
        }
    }

    #[inline]
    fn further_bands(self) -> usize {
        self.bands.first().map_or(0, |&count| count as usize)
    }

    /// The words of a band other than the first.
    #[cold]
    fn band(self, band: usize) -> &'a [u32] {
        let (runs, _) = self.bands[self.bands[band] as usize..self.bands[band + 1] as usize].as_chunks::<RUN_WORDS>();
        &runs[runs.partition_point(|run| run[0] as usize <= self.number) - 1][1..]
    }
}

#[inline]
fn bit(words: &[u32], number: usize) -> bool {
    words.get(number / 32).is_some_and(|word| word >> (number % 32) & 1 != 0)
}
