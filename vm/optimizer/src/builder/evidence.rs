//! What the profiles say of the current instruction, and the nodes with which counting code adds to them.
//!
//! The counts of the longest calling context that has enough are preferred to the method's shared profile. But a spell
//! of counting is short, so a context alone justifies a bet only if its difference from the shared profile is no accident.

use super::shape::Block;
use super::{Builder, Parser};
use crate::ir::*;
use crate::runtime::contexts::{self, Context, Counts, Probe, Record, Rows};
use crate::tiering::Stage;
use rjava_classfile::Kind;
use rjava_classfile::bytecode::{self, Instruction, Switch};
use rjava_compiler::profile::{Branch, Classes, Seen, Unloadable};
use rjava_runtime::meta::address_of;
use rjava_runtime::{Class, Method};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::sync::atomic::AtomicU32;

/// With fewer runs than this, that a branch was never taken says little.
pub const MATURE: u32 = 60;
/// A context that has seen nothing else in this many runs is believed.
const CONVINCING: u32 = 8 * MATURE;
/// A way that a context has never gone is left out if the shared profile would have it gone this often.
const MISSED_RUNS: f32 = 100.0;
/// How much the shared profile adds to a context's frequencies, since the program may change its ways.
const SHARED_WEIGHT: f32 = 0.05;
/// For a root, this many iterations of its own loops weigh as much as an entry.
const ITERATIONS_PER_ENTRY: f32 = 8.0;

/// The activation as a part of each method around it that has counted, outermost first.
pub type Contexts = SmallVec<[Context; 2]>;

/// How often a branch goes each way, and which way it is safe to expect always.
pub struct Odds {
    pub taken: f32,
    pub only_way: Option<(bool, Reason)>,
}

/// The runs of a switch's cases, and then of its default, or why one is left out.
pub type CaseWeights = Vec<std::result::Result<f32, Reason>>;

/// The values that an instruction has seen and, if it may bet that no other will come, what would go wrong.
pub struct Expected<T: 'static> {
    pub seen: Seen<T>,
    pub bet: Option<Reason>,
}

fn blend(own: f32, shared: f32) -> f32 {
    own + SHARED_WEIGHT * (shared - own)
}

impl Parser<'_, '_, '_> {
    fn in_contexts<T: Record>(&self, bci: u32, probe: Probe) -> impl Iterator<Item = &'static T> {
        self.contexts.iter().filter_map(move |context| context.at(bci, self.iteration).find(probe))
    }

    /// Gives the reason back if a bet of that kind may be made.
    fn permit(&self, bci: u32, reason: Reason) -> Option<Reason> {
        let has_failed = self.record.is_some_and(|record| record.has_trapped(bci, reason as u8));
        (!self.b.is_cautious && !has_failed).then_some(reason)
    }

    fn permit_for_context(&self) -> Option<Reason> {
        let is_trusted =
            self.b.bets_on_contexts && !self.b.is_cautious && !contexts::has_misled(self.b.active[0], self.method);
        is_trusted.then_some(Reason::UnexpectedInContext)
    }

    pub(super) fn branch_odds(&self, bci: u32) -> Odds {
        let shared = self.profile.and_then(|it| it.branch(bci)).unwrap_or(Branch { taken: 0, not_taken: 0 });
        let shared = [shared.taken, shared.not_taken];
        let odds = |[taken, not_taken]: [u32; 2]| (taken as f32 + 0.5) / (taken as f32 + not_taken as f32 + 1.0);
        let only_way = |[taken, not_taken]: [u32; 2]| {
            (taken.min(not_taken) == 0 && taken.max(not_taken) >= MATURE).then_some(not_taken == 0)
        };
        let mut counted = self.in_contexts::<Counts>(bci, Probe::Branch).map(Counts::get);
        let on_shared = only_way(shared).zip(self.permit(bci, Reason::UntakenBranch));
        let (taken, only_way) = match counted.find(|counts| counts[0].saturating_add(counts[1]) >= MATURE) {
            Some(own) => {
                let missed = own[0] as f32 * (1.0 - odds(shared)) + own[1] as f32 * odds(shared);
                let on_own = only_way(own).filter(|_| missed >= MISSED_RUNS).zip(self.permit_for_context());
                (blend(odds(own), odds(shared)), on_shared.filter(|bet| Some(bet.0) == only_way(own)).or(on_own))
            }
            None => (odds(shared), on_shared),
        };
        Odds { taken: taken.clamp(1e-5, 1.0 - 1e-5), only_way }
    }

    pub(super) fn case_weights(&self, bci: u32, switch: Switch<'static>) -> CaseWeights {
        let counts = self.profile.and_then(|profile| profile.switch(bci));
        let count_of = |index| counts.map_or(0, |counts| counts.case(index));
        let shared = (0..switch.case_count()).map(count_of).chain([counts.map_or(0, |it| it.default_case())]);
        let shared: Vec<f32> = shared.map(|count| count as f32).collect();
        let (total, may_guess) = (shared.iter().sum::<f32>(), self.permit(bci, Reason::UntakenBranch).is_some());
        let prunes = may_guess && total >= (4 * MATURE) as f32;
        let mut weights: CaseWeights = shared
            .iter()
            .map(|&count| if count > 0.0 || !prunes { Ok(count) } else { Err(Reason::UntakenBranch) })
            .collect();
        if self.contexts.is_empty() {
            return weights;
        }
        // A context counts by target, and the shared profile divides that among the target's keys.
        let targets = || switch.cases().map(|(_, target)| target).chain([switch.default_target()]);
        let mut shared_by_target = FxHashMap::<u32, f32>::default();
        targets().zip(&shared).for_each(|(target, count)| *shared_by_target.entry(target).or_default() += count);
        for context in &self.contexts {
            let count = |target| context.at(bci, self.iteration).find::<Counts>(Probe::Case(target));
            let own = shared_by_target.keys().map(|&target| (target, count(target).map_or(0, |it| it.get()[0]) as f32));
            let own: FxHashMap<u32, f32> = own.collect();
            let own_total: f32 = own.values().sum();
            if own_total < MATURE as f32 {
                continue;
            }
            for ((weight, target), count) in weights.iter_mut().zip(targets()).zip(&shared) {
                let is_missed = own[&target] == 0.0 && own_total * shared_by_target[&target] > MISSED_RUNS * total;
                let share = blend(own[&target] / shared_by_target[&target].max(1.0), own_total / total.max(1.0));
                *weight = weight.and(self.permit_for_context().filter(|_| is_missed).map_or(Ok(share * count), Err));
            }
            break;
        }
        weights
    }

    /// Tells whether the block's last instruction will be compiled with its jump to a bci.
    pub(super) fn ways_taken(&self, block: &Block) -> impl Fn(u32) -> bool + use<> {
        let left_out: Vec<u32> = match bytecode::decode(self.code.bytes, block.last) {
            (Instruction::If(.., target) | Instruction::IfCompare(.., target), next) if target != next => self
                .branch_odds(block.last)
                .only_way
                .map(|(taken, _)| if taken { next } else { target })
                .into_iter()
                .collect(),
            _ => Vec::new(),
        };
        move |bci| !left_out.contains(&bci)
    }

    /// How often the current call runs for each run of this activation, and how often it has been seen.
    pub(super) fn call_rate(&self) -> Option<(f32, u32)> {
        let weighs_loops = self.caller.state.is_none() && self.b.stage != Stage::Quick;
        let runs =
            |[entries, iterations]: [u32; 2]| (entries as f32 + iterations as f32 / ITERATIONS_PER_ENTRY).max(1.0);
        let profile = self.profile.and_then(|profile| Some((profile, profile.call_count(self.bci)?)));
        let shared = profile.map(|(profile, count)| {
            (count as f32 / runs([profile.entries(), if weighs_loops { profile.iterations() } else { 0 }]), count)
        });
        let in_context = |context: &Context| {
            let block = context.at(self.shape.blocks[self.block].start, self.iteration).find::<Counts>(Probe::Block)?;
            let [entries, iterations] = context.find::<Counts>(Probe::Entries)?.get();
            let ([count, _], runs) = (block.get(), runs([entries, if weighs_loops { iterations } else { 0 }]));
            (count.max(entries).max(iterations) >= MATURE).then(|| (count as f32 / runs, count))
        };
        match (self.contexts.iter().find_map(in_context), shared) {
            (Some(own), Some(shared)) => Some((blend(own.0, shared.0.min(1.0)).max(own.0), own.1.max(shared.1))),
            (own, shared) => own.or(shared),
        }
    }

    /// The classes of the current instruction's operand, kept loaded.
    pub(super) fn expected_classes(&mut self) -> Expected<Class> {
        let shared = self.profile.and_then(|profile| profile.classes(self.bci)).unwrap_or_default();
        let is_complete = shared.others == 0 && shared.total() >= MATURE / 2;
        let on_shared = self.permit(self.bci, Reason::UnexpectedClass).filter(|_| is_complete);
        let expected = match self.values_seen::<Class>().filter(|own| !self.would_pin_loaders(own)) {
            None => Expected { seen: shared, bet: on_shared },
            Some(own) if let bet @ Some(_) = self.bet_on(&own) => Expected { seen: own, bet },
            Some(own) => {
                let is_within_shared = own.rows.iter().all(|row| shared.rows.iter().any(|it| it.0 == row.0));
                Expected { seen: blend_rows(&own, &shared), bet: on_shared.filter(|_| is_within_shared) }
            }
        };
        expected.seen.rows.iter().for_each(|(class, _)| self.b.e.constants.mention(class));
        expected
    }

    /// A running frame keeps all that its code mentions loaded, and classes of many loaders are likely to be passing.
    fn would_pin_loaders(&self, seen: &Classes) -> bool {
        let is_new = |domain| self.b.e.constants.unloadable.iter().all(|known| known.domain != domain);
        let mut domains = seen.rows.iter().map(|row| row.0.domain).filter(|&it| !it.permanent && is_new(it));
        domains.next().is_some_and(|first| domains.any(|other| other != first))
    }

    /// Whether the operand of the current type test or store may be taken not to be null.
    pub(super) fn expects_no_null(&self) -> bool {
        let seen = self.profile.and_then(|profile| profile.classes(self.bci));
        seen.is_some_and(|seen| !seen.null_seen && seen.total() >= MATURE) && self.may_guess(Reason::NullCheck)
    }

    /// The methods that the current call of a linker has led to, kept loaded.
    pub(super) fn expected_targets(&mut self) -> Option<Expected<Method>> {
        let seen = self.values_seen::<Method>()?;
        seen.rows.iter().for_each(|(method, _)| self.b.e.constants.mention(method.version()));
        Some(Expected { bet: self.bet_on(&seen), seen })
    }

    fn bet_on<T>(&self, own: &Seen<T>) -> Option<Reason> {
        self.permit_for_context().filter(|_| own.others == 0 && own.total() >= CONVINCING)
    }

    fn values_seen<T: Unloadable>(&self) -> Option<Seen<T>>
    where
        Rows<T>: Record,
    {
        self.in_contexts::<Rows<T>>(self.bci, Probe::Values).map(Rows::seen).find(|seen| seen.total() >= MATURE)
    }

    /// Notes that the current call is left to dispatch, which a spell of counting might change.
    pub(super) fn note_dispatch<T>(&mut self, frequency: f32)
    where
        Rows<T>: Record + 'static,
        T: 'static,
    {
        let own = self.contexts.first().map(|context| context.at(self.bci, self.iteration));
        if own.is_some_and(|place| place.find::<Rows<T>>(Probe::Values).is_none()) {
            self.b.findings.uncounted_dispatch += frequency;
        }
    }

    /// The record to which the code adds here, if it counts.
    fn probe<T: Record>(&self, bci: u32, probe: Probe) -> Option<&'static T> {
        let counts = self.b.stage == Stage::Counting && self.b.e.is_reachable();
        counts.then(|| self.contexts[0].at(bci, self.iteration).find_or_add(probe))
    }

    pub(super) fn count_entry(&mut self) {
        if self.b.stage == Stage::Counting && (self.shape.blocks.len() > 1 || self.caller.state.is_none()) {
            self.b.count(&self.contexts[0].find_or_add::<Counts>(Probe::Entries).0[0]);
        }
    }

    pub(super) fn count_iteration(&mut self) {
        if self.b.stage == Stage::Counting && self.caller.state.is_none() {
            self.b.count(&self.contexts[0].find_or_add::<Counts>(Probe::Entries).0[1]);
        }
        self.tick();
    }

    /// Comes just before a poll.
    pub(super) fn tick(&mut self) {
        if self.b.stage == Stage::Counting && Stage::first() == Stage::Counting {
            let [ticks, _] = &self.contexts[0].find_or_add::<Counts>(Probe::Ticks).0;
            self.b.call_probe(crate::tiering::tick as _, ticks, None);
        }
    }

    /// The calls of a block share a count.
    pub(super) fn count_call(&mut self) {
        if self.shape.blocks.len() > 1
            && !std::mem::replace(&mut self.has_counted_block, true)
            && let Some(Counts([count, _])) = self.probe(self.shape.blocks[self.block].start, Probe::Block)
        {
            self.b.count(count);
        }
    }

    pub(super) fn count_branch(&mut self, is_taken: bool) {
        if let Some(Counts(counts)) = self.probe(self.bci, Probe::Branch) {
            self.b.count(&counts[usize::from(!is_taken)]);
        }
    }

    pub(super) fn count_case(&mut self, target: u32) {
        if let Some(Counts([count, _])) = self.probe(self.bci, Probe::Case(target)) {
            self.b.count(count);
        }
    }

    /// The object is not null.
    pub(super) fn count_class_of(&mut self, object: Id) {
        if let Some(rows) = self.probe::<Rows<Class>>(self.bci, Probe::Values) {
            let class = self.b.e.property(Op::ClassOf, object);
            self.b.call_probe(contexts::count_value::<Class> as _, rows, Some(class));
        }
    }

    pub(super) fn count_target(&mut self, method: Id) {
        if let Some(rows) = self.probe::<Rows<Method>>(self.bci, Probe::Values) {
            self.b.call_probe(contexts::count_value::<Method> as _, rows, Some(method));
        }
    }
}

fn blend_rows(own: &Classes, shared: &Classes) -> Classes {
    let scale = SHARED_WEIGHT * own.total() as f32 / shared.total().max(1) as f32;
    let missed = shared.rows.iter().filter(|row| own.rows.iter().all(|it| it.0 != row.0));
    let missed = missed.map(|&(class, count)| (class, (count as f32 * scale).ceil() as u32));
    Seen::new(own.rows.iter().copied().chain(missed), own.others, false)
}

impl Builder<'_, '_> {
    fn count(&mut self, counter: &'static AtomicU32) {
        self.e.effect(Op::Count(address_of(counter)), &[], None);
        self.probe_nodes += 1;
    }

    /// The call changes nothing that the editor knows, so counting code is parsed as the final code will be.
    fn call_probe<T>(&mut self, function: *const (), record: &'static T, address: Option<Id>) {
        let before = self.e.graph.nodes.len();
        let record = self.e.long(std::ptr::from_ref(record).expose_provenance() as i64);
        let arguments: Inputs = [record].into_iter().chain(address.map(|it| self.e.convert(Ty::Long, it))).collect();
        self.e.effect(Op::Call(Callee::Leaf(function as usize, Some(Kind::Void))), &arguments, None);
        self.probe_nodes += self.e.graph.nodes.len() - before;
    }
}
