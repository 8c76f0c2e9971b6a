//! Gives each loop one entry, by copying blocks.
//!
//! Coroutines jump into the middle of their loops when they resume, and so does on-stack replacement. A loop's header is
//! the block that a search from the method's start finds first. Whatever enters elsewhere runs in a copy of the loop,
//! until it leaves or comes to the header. All such entries share that copy.
//!
//! One header that dispatches on a variable was turned down: its poll would have no bci at which to deoptimize, and each
//! iteration would pay for it.

use super::shape::{Block, DEEPEST_NESTING, predecessors};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// Loops that all lead into each other need exponentially many copies.
const MOST_COPIES_EACH: usize = 8;
const MOST_COPIES_BESIDES: usize = 512;
/// A block counts once more for so many of its bytes and edges.
const SMALL_BLOCK: usize = 16;

/// A block of the bytecode, with the headers of the loops around it that were entered from the side.
type Version = (usize, SmallVec<[usize; 2]>);

/// What can be reached from `entry`, which comes first. `None` if it would be too much.
pub fn with_single_entries(blocks: &[Block], entry: usize) -> Option<Vec<Block>> {
    let loops = Nesting::of(blocks)?;
    let mut budget = MOST_COPIES_EACH * blocks.iter().map(weight).sum::<usize>() + MOST_COPIES_BESIDES;
    let mut versions: Vec<Version> = vec![(entry, loops.around(entry).filter(|&header| header != entry).collect())];
    let mut numbers = FxHashMap::from_iter([(versions[0].clone(), 0)]);
    let mut copies = Vec::new();
    while let Some((from, bypassed)) = versions.get(copies.len()).cloned() {
        budget = budget.checked_sub(weight(&blocks[from]))?;
        let mut copy = blocks[from].clone();
        for next in &mut copy.successors {
            let is_bypassed = |header: &usize| {
                *header != *next && (bypassed.contains(header) || !loops.around(from).any(|it| it == *header))
            };
            let version = (*next, loops.around(*next).filter(is_bypassed).collect());
            *next = *numbers.entry(version).or_insert_with_key(|version: &Version| {
                versions.push(version.clone());
                versions.len() - 1
            });
        }
        copies.push(copy);
    }
    Some(copies)
}

fn weight(block: &Block) -> usize {
    1 + (block.length() as usize + block.successors.len()) / SMALL_BLOCK
}

/// A loop is its header and those of the header's descendants in a depth-first search that lead back to it.
struct Nesting {
    is_header: Vec<bool>,
    /// The header of the innermost loop around each block, other than its own.
    parents: Vec<Option<usize>>,
}

impl Nesting {
    /// `None` if it is too deep.
    fn of(blocks: &[Block]) -> Option<Nesting> {
        let (predecessors, (order, ends)) = (predecessors(blocks), preorder(blocks));
        let mut ranks = vec![usize::MAX; blocks.len()];
        order.iter().enumerate().for_each(|(rank, &block)| ranks[block] = rank);
        let mut nesting = Nesting { is_header: vec![false; blocks.len()], parents: vec![None; blocks.len()] };
        let (mut visited_for, mut depths) = (vec![usize::MAX; blocks.len()], vec![0; blocks.len()]);
        for &header in order.iter().rev() {
            let descends = |block: &&usize| (ranks[header]..ends[header]).contains(&ranks[**block]);
            let mut work: Vec<usize> = predecessors[header].iter().filter(descends).copied().collect();
            nesting.is_header[header] = !work.is_empty();
            visited_for[header] = header;
            while let Some(block) = work.pop() {
                if std::mem::replace(&mut visited_for[block], header) != header {
                    depths[block] += 1;
                    if depths[block] > DEEPEST_NESTING {
                        return None;
                    }
                    nesting.parents[block].get_or_insert(header);
                    work.extend(predecessors[block].iter().filter(descends));
                }
            }
        }
        Some(nesting)
    }

    /// The headers of the block's loops, innermost first.
    fn around(&self, block: usize) -> impl Iterator<Item = usize> {
        let innermost = if self.is_header[block] { Some(block) } else { self.parents[block] };
        std::iter::successors(innermost, |&header| self.parents[header])
    }
}

/// Lower bcis are visited first. Also gives, for each block, the rank that follows its last descendant's.
fn preorder(blocks: &[Block]) -> (Vec<usize>, Vec<usize>) {
    let (mut order, mut ends, mut seen) = (vec![0], vec![0; blocks.len()], vec![false; blocks.len()]);
    let mut stack = vec![(0, blocks[0].successors.iter())];
    seen[0] = true;
    while let Some((block, successors)) = stack.last_mut() {
        match successors.next() {
            Some(&next) if !std::mem::replace(&mut seen[next], true) => {
                order.push(next);
                stack.push((next, blocks[next].successors.iter()));
            }
            Some(_) => {}
            None => {
                ends[*block] = order.len();
                stack.pop();
            }
        }
    }
    (order, ends)
}
