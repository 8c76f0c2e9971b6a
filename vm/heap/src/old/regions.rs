//! What each region of the old generation is good for. Only bookkeeping: it never touches the heap.
//!
//! Regions are numbered from the bottom, and the lowest that will do is always taken, so that the top empties.

use std::ops::Range;

use crate::KIB;

pub(crate) const REGION: usize = 64 * KIB;
/// A region is filed under the largest of these that one of its holes has room for.
pub(crate) const TIERS: [usize; 5] = [128, 512, 2 * KIB, 4 * KIB, 8 * KIB];
/// A hole that is larger than any tier has a part of at least this tier in some region.
const ROOMY_TIER: u8 = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum State {
    Holes(u8),
    Empty,
    /// Empty, and its pages have gone back to the system, so they are zero.
    Released,
    Full,
    /// One thread has it to itself.
    Taken,
    /// Nothing is placed in it, since it is to be evacuated.
    Candidate,
}

impl State {
    pub fn with_hole(bytes: usize) -> State {
        match TIERS.iter().rposition(|&tier| tier <= bytes) {
            _ if bytes == REGION => State::Empty,
            Some(tier) => State::Holes(tier as u8),
            None => State::Full,
        }
    }

    pub fn is_available(self) -> bool {
        !matches!(self, State::Taken | State::Candidate)
    }

    pub fn is_vacant(self) -> bool {
        matches!(self, State::Empty | State::Released)
    }

    /// Its place among the sets, in the order in which they are used up.
    fn set(self) -> Option<usize> {
        match self {
            State::Holes(tier) => Some(tier.into()),
            State::Empty => Some(TIERS.len()),
            State::Released => Some(TIERS.len() + 1),
            _ => None,
        }
    }

    fn is_roomy(self) -> bool {
        self.set().is_some_and(|set| set >= ROOMY_TIER.into())
    }
}

/// All regions beyond the last one that has a state count as released.
#[derive(Default)]
pub(crate) struct Regions {
    states: Vec<State>,
    sets: [RegionSet; TIERS.len() + 2],
    roomy: RegionSet,
}

impl Regions {
    pub fn len(&self) -> usize {
        self.states.len()
    }

    pub fn state(&self, region: usize) -> State {
        self.states.get(region).copied().unwrap_or(State::Released)
    }

    pub fn count(&self, state: State) -> usize {
        state.set().map_or(0, |set| self.sets[set].count)
    }

    pub fn set(&mut self, region: usize, state: State) {
        while self.len() <= region {
            self.states.push(State::Full);
            self.set(self.len() - 1, State::Released);
        }
        let before = std::mem::replace(&mut self.states[region], state);
        before.set().inspect(|&set| self.sets[set].remove(region));
        state.set().inspect(|&set| self.sets[set].insert(region));
        match (before.is_roomy(), state.is_roomy()) {
            (false, true) => self.roomy.insert(region),
            (true, false) => self.roomy.remove(region),
            _ => {}
        }
    }

    /// The fullest kind of region that has a hole of this tier.
    pub fn best_for(&mut self, tier: usize) -> usize {
        self.sets[tier..].iter_mut().find_map(RegionSet::first).unwrap_or(self.states.len())
    }

    pub fn first_released(&mut self) -> usize {
        self.best_for(TIERS.len() + 1)
    }

    /// The first region from `region` on that may hold part of a hole too large for any tier.
    pub fn next_roomy(&self, region: usize) -> usize {
        self.roomy.next(region).unwrap_or(self.len().max(region))
    }

    /// The highest unbroken stretch of empty regions within `bounds`, or the top of it.
    pub fn last_empty(&self, bounds: Range<usize>, most: usize) -> Option<Range<usize>> {
        let end = self.sets[TIERS.len()].previous(bounds.end).filter(|last| bounds.contains(last))? + 1;
        let count = (bounds.start..end).rev().take(most).take_while(|&it| self.states[it] == State::Empty).count();
        Some(end - count..end)
    }

    /// Forgets the released regions at the top.
    pub fn trim(&mut self) {
        while self.states.last() == Some(&State::Released) {
            self.set(self.len() - 1, State::Full);
            self.states.pop();
        }
    }
}

#[derive(Default)]
struct RegionSet {
    words: Vec<u64>,
    count: usize,
    /// No member is below this.
    lowest: usize,
}

impl RegionSet {
    fn insert(&mut self, region: usize) {
        if self.words.len() <= region / 64 {
            self.words.resize(region / 64 + 1, 0);
        }
        self.words[region / 64] |= 1 << (region % 64);
        self.lowest = if self.count == 0 { region } else { self.lowest.min(region) };
        self.count += 1;
    }

    fn remove(&mut self, region: usize) {
        self.words[region / 64] &= !(1 << (region % 64));
        self.count -= 1;
    }

    fn first(&mut self) -> Option<usize> {
        self.next(0).inspect(|&first| self.lowest = first)
    }

    fn next(&self, from: usize) -> Option<usize> {
        let from = Some(from.max(self.lowest)).filter(|_| self.count > 0)?;
        let mut mask = u64::MAX << (from % 64);
        self.words.iter().enumerate().skip(from / 64).find_map(|(index, word)| {
            let members = word & std::mem::replace(&mut mask, u64::MAX);
            (members != 0).then(|| 64 * index + members.trailing_zeros() as usize)
        })
    }

    /// The last member below `end`.
    fn previous(&self, end: usize) -> Option<usize> {
        let last = end.min(64 * self.words.len()).checked_sub(1).filter(|_| self.count > 0)?;
        let mut mask = u64::MAX >> (63 - last % 64);
        self.words[..=last / 64].iter().enumerate().rev().find_map(|(index, word)| {
            (word & std::mem::replace(&mut mask, u64::MAX)).checked_ilog2().map(|bit| 64 * index + bit as usize)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with(states: &[(usize, State)]) -> Regions {
        let mut regions = Regions::default();
        (0..200).for_each(|region| regions.set(region, State::Full));
        states.iter().for_each(|&(region, state)| regions.set(region, state));
        regions
    }

    #[test]
    fn holes_are_used_before_empty_regions_and_those_before_released_ones() {
        let holes = [(150, State::with_hole(600)), (70, State::with_hole(127)), (130, State::with_hole(512))];
        let mut regions = with(&[&holes[..], &[(3, State::Released), (64, State::Empty)]].concat());
        assert_eq!(regions.best_for(2), 64);
        let taken = [(); 5].map(|()| {
            let region = regions.best_for(0);
            regions.set(region, State::Taken);
            region
        });
        assert_eq!(taken, [130, 150, 64, 3, 200]);
    }

    #[test]
    fn empty_regions_are_released_from_the_top() {
        let mut regions = with(&[62, 63, 64, 65, 198, 199].map(|region| (region, State::Empty)));
        assert_eq!(regions.last_empty(0..1000, 9), Some(198..200));
        assert_eq!(regions.last_empty(0..198, 3), Some(63..66));
        assert_eq!(regions.last_empty(66..198, 9), None);
        (198..200).for_each(|region| regions.set(region, State::Released));
        regions.trim();
        assert_eq!((regions.len(), regions.count(State::Released), regions.next_roomy(66)), (198, 0, 198));
    }
}
