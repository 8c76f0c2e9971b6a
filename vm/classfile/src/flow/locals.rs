//! The passes for locals. Locals do not affect each other, so they are taken a band at a time, which bounds memory.

use std::ops::Range;

use super::graph::{Graph, LocalUse};
use super::stack::Stacks;
use super::{BLOCK_START, Budget, DeadLocals, LOCALS_PER_WORD, REACHABLE};
use crate::Kind;

const LIVE: u32 = 0b01;
const REFERENCE: u32 = 0b10;
/// The forward pass has only this bit.
const HELD: u32 = REFERENCE;
const ALL_HELD: u32 = 0xaaaa_aaaa;

/// Nodes are the steps, and after them the segments.
pub(super) struct Locals<'a> {
    graph: &'a Graph,
    stacks: &'a Stacks,
    /// The ways into a step other than from the one before it, sorted: the step, and the node that leads to it.
    edges: Vec<(u32, u32)>,
}

/// The words of some locals, for each node.
pub(super) struct Band {
    words: Vec<u32>,
    width: usize,
    first_slot: usize,
}

impl<'a> Locals<'a> {
    pub fn new(graph: &'a Graph, stacks: &'a Stacks) -> Self {
        let mut edges = Vec::new();
        for (number, step) in graph.steps.iter().enumerate() {
            edges.extend(graph.targets(step).iter().map(|&to| (to as u32, number as u32)));
        }
        for (segment, node) in graph.segments.iter().zip(graph.steps.len() as u32..) {
            edges.extend(segment.handlers.iter().map(|&to| (to, node)));
        }
        edges.sort_unstable();
        Locals { graph, stacks, edges }
    }

    pub fn analyse(
        &self,
        words: Range<usize>,
        arguments: &[Option<Kind>],
        dead: DeadLocals,
        budget: &mut Budget,
    ) -> Option<Band> {
        let mut band = self.band(words.clone(), 0);
        budget.spend(band.words.len())?;
        self.find_live(&mut band, budget)?;
        let kinds = match dead {
            _ if words.is_empty() => return Some(band),
            DeadLocals::Dropped => return Some(band),
            DeadLocals::ReferencesRetained => vec![Kind::Reference],
            DeadLocals::Live => self.kinds(arguments).collect(),
        };
        let live = if dead == DeadLocals::Live { !ALL_HELD } else { 0 };
        for kind in kinds {
            let references = if kind == Kind::Reference { ALL_HELD } else { 0 };
            for (word, held) in band.words.iter_mut().zip(self.find_held(words.clone(), kind, arguments, budget)?.words)
            {
                *word |= held & references | held >> 1 & live;
            }
        }
        Some(band)
    }

    /// Those that some local ever holds.
    pub fn kinds(&self, arguments: &[Option<Kind>]) -> impl Iterator<Item = Kind> {
        let is_written =
            |kind| self.graph.steps.iter().any(|it| matches!(it.local, LocalUse::Write(it, _) if it == kind));
        let all = [Kind::Reference, Kind::Int, Kind::Long, Kind::Float, Kind::Double];
        all.into_iter().filter(move |&kind| arguments.contains(&Some(kind)) || is_written(kind))
    }

    fn band(&self, words: Range<usize>, filling: u32) -> Band {
        let (nodes, width) = (self.graph.steps.len() + self.graph.segments.len(), words.len());
        Band { words: vec![filling; nodes * width], width, first_slot: words.start * LOCALS_PER_WORD }
    }

    /// The backward pass: each read spreads to its predecessors until it meets a write.
    fn find_live(&self, band: &mut Band, budget: &mut Budget) -> Option<()> {
        let Graph { steps, segments, .. } = self.graph;
        let mut changed = vec![false; steps.len() + segments.len()];
        for (number, step) in steps.iter().enumerate().filter(|&(number, _)| self.is_reachable(number)) {
            let LocalUse::Read(kind, slot) = step.local else { continue };
            for (word, shift) in band.places(kind, slot) {
                band.of_mut(number)[word] |= if kind == Kind::Reference { LIVE | REFERENCE } else { LIVE } << shift;
                changed[number] = true;
            }
        }
        let mut sweep_end = steps.len();
        while sweep_end > 0 {
            budget.spend(sweep_end)?;
            let mut segment_has_news = false;
            for number in (0..std::mem::take(&mut sweep_end)).rev() {
                let segment = steps[number].segment;
                if segments[segment].end == number + 1 {
                    segment_has_news = std::mem::take(&mut changed[steps.len() + segment]);
                }
                if !self.is_reachable(number) {
                    continue;
                }
                // Branches write no local, and an exception comes before its instruction's write.
                if segment_has_news {
                    budget.spend(band.width)?;
                    changed[number] |= band.spread(steps.len() + segment, number, LocalUse::None);
                }
                if !std::mem::take(&mut changed[number]) {
                    continue;
                }
                budget.spend(band.width)?;
                if number > 0 && steps[number - 1].falls_through {
                    changed[number - 1] |= band.spread(number, number - 1, steps[number - 1].local);
                }
                for from in self.ways_into(number) {
                    budget.spend(band.width)?;
                    if band.spread(number, from, LocalUse::None) {
                        changed[from] = true;
                        let end = from.checked_sub(steps.len()).map_or(from + 1, |segment| segments[segment].end);
                        sweep_end = sweep_end.max(if end > number { end } else { 0 });
                    }
                }
            }
        }
        Some(())
    }

    /// The forward pass: marks each local where a value of the kind starts on every path. Sweeps until no path has news.
    pub fn find_held(
        &self,
        words: Range<usize>,
        kind: Kind,
        arguments: &[Option<Kind>],
        budget: &mut Budget,
    ) -> Option<Band> {
        let Graph { steps, segments, .. } = self.graph;
        let mut held = self.band(words, ALL_HELD);
        held.of_mut(0).fill(0);
        for slot in (0..arguments.len()).filter(|&slot| arguments[slot] == Some(kind)) {
            held.places(Kind::Int, slot as u16).for_each(|(word, shift)| held.of_mut(0)[word] |= HELD << shift);
        }
        let (mut passed, mut has_news) = (vec![0; held.width], true);
        while std::mem::take(&mut has_news) {
            budget.spend(self.graph.size() * (1 + held.width))?;
            for (number, step) in steps.iter().enumerate() {
                let (segment, node) = (&segments[step.segment], steps.len() + step.segment);
                if self.is_reachable(number) {
                    passed.copy_from_slice(held.of(number));
                    if !segment.handlers.is_empty() {
                        held.narrow(node, &passed);
                    }
                    if let LocalUse::Write(written, slot) = step.local {
                        held.places(written, slot).for_each(|(word, shift)| passed[word] &= !(HELD << shift));
                        if written == kind {
                            held.places(Kind::Int, slot).for_each(|(word, shift)| passed[word] |= HELD << shift);
                        }
                    }
                    for &to in self.graph.targets(step).iter().chain(step.falls_through.then_some(&(number + 1))) {
                        has_news |= held.narrow(to, &passed) && to <= number;
                    }
                }
                if segment.end == number + 1 {
                    passed.copy_from_slice(held.of(node));
                    for &handler in &segment.handlers {
                        has_news |= held.narrow(handler as usize, &passed) && handler as usize <= number;
                    }
                }
            }
        }
        Some(held)
    }

    #[inline]
    fn is_reachable(&self, number: usize) -> bool {
        self.stacks.has_flag(number, REACHABLE)
    }

    #[inline]
    fn ways_into(&self, number: usize) -> impl Iterator<Item = usize> {
        let edges = if self.stacks.has_flag(number, BLOCK_START) { &self.edges[..] } else { &[] };
        let rest = edges[edges.partition_point(|&(to, _)| (to as usize) < number)..].iter();
        rest.take_while(move |&&(to, _)| to as usize == number).map(|&(_, from)| from as usize)
    }
}

impl Band {
    #[inline]
    pub fn of(&self, node: usize) -> &[u32] {
        &self.words[node * self.width..][..self.width]
    }

    #[inline]
    fn of_mut(&mut self, node: usize) -> &mut [u32] {
        &mut self.words[node * self.width..][..self.width]
    }

    /// The word and the shift for each slot of a value that is in this band.
    #[inline]
    fn places(&self, kind: Kind, slot: u16) -> impl Iterator<Item = (usize, usize)> + use<> {
        let end = (usize::from(slot) + kind.slots()).saturating_sub(self.first_slot).min(self.width * LOCALS_PER_WORD);
        (usize::from(slot).saturating_sub(self.first_slot)..end)
            .map(|at| (at / LOCALS_PER_WORD, at % LOCALS_PER_WORD * 2))
    }

    /// Makes what is live at `node` live at `predecessor`, except what that writes. Says whether that is news.
    #[inline]
    fn spread(&mut self, node: usize, predecessor: usize, local: LocalUse) -> bool {
        let mut buffer = [0; super::BAND_WORDS];
        let live = &mut buffer[..self.width];
        live.copy_from_slice(self.of(node));
        if let LocalUse::Write(kind, slot) = local {
            self.places(kind, slot).for_each(|(word, shift)| live[word] &= !((LIVE | REFERENCE) << shift));
        }
        let mut news = 0;
        for (word, live) in self.of_mut(predecessor).iter_mut().zip(live) {
            news |= *live & !*word;
            *word |= *live;
        }
        news != 0
    }

    /// Keeps only the bits that `passed` has too. Says whether any was lost.
    #[inline]
    fn narrow(&mut self, node: usize, passed: &[u32]) -> bool {
        let mut lost = 0;
        for (word, passed) in self.of_mut(node).iter_mut().zip(passed) {
            lost |= *word & !passed;
            *word &= passed;
        }
        lost != 0
    }
}
