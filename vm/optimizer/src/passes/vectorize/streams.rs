//! Loads and stores as steps.
//!
//! An access that skips elements, as in a loop over pairs or one that was unrolled by hand, moves all of them in a
//! wider vector. A load then picks its own, and the stores that make up a whole group are put together.

use super::plan::{Action, Planner, Vector};
use super::{Refusal, Result};
use crate::ir::*;
use rjava_classfile::Kind;

const LARGEST_GROUP: i64 = 8;

/// The places that one load or store goes through.
#[derive(Clone, Copy, PartialEq)]
pub struct Stream {
    pub node: Id,
    pub access: Access,
    /// In bytes.
    pub stride: i64,
}

impl Stream {
    pub fn element_bytes(self) -> i64 {
        self.access.kind.bytes() as i64
    }

    /// By how many bytes it is ahead of another one of the same base, if that is constant.
    pub fn lead_over(self, other: Stream, graph: &Graph) -> Option<i64> {
        let [(a, a_bytes), (b, b_bytes)] = [self, other].map(|it| {
            let (root, addend) = graph.addends(graph[it.node].inputs[1]);
            ((root, it.access.scale(), it.stride), (addend << it.access.scale()).wrapping_add(it.access.offset.into()))
        });
        let lead = a_bytes.wrapping_sub(b_bytes).wrapping_mul(self.stride.signum());
        // Ints that seem farther apart may be neighbours, if one has wrapped around.
        (a == b && lead.unsigned_abs() < 1 << 31).then_some(lead)
    }

    pub fn shares_base_with(self, other: Stream, graph: &Graph) -> bool {
        graph[self.node].inputs[0] == graph[other.node].inputs[0]
    }
}

impl Planner<'_> {
    pub fn access(&mut self, id: Id, access: Access) -> Result<()> {
        let (node, kind) = (&self.graph[id], Lanes::new(access.kind, 1).kind);
        if access.is_ordered() {
            return Err(Refusal::OrderedAccess);
        } else if kind == Kind::Reference || matches!(access.place, Place::Field(_)) {
            return Err(Refusal::Effect);
        }
        let stride = self.body.stride_of_access(self.graph, id, access).ok_or(Refusal::Stride)?;
        let (stream, size) = (Stream { node: id, access, stride }, kind.bytes() as i64);
        let stored = node.inputs.get(2).map(|&value| self.lanes(value, kind)).transpose()?;
        let mask = self.mask_of_block(node.block)?.map(|mask| self.mask_for(kind, mask));
        let skips = (2 * size..=LARGEST_GROUP * size).contains(&stride) && stride.count_ones() == 1;
        let loaded = match (stored, mask) {
            _ if stride.abs() == size => self.contiguous(stream, kind, stored, mask),
            (None, None) if stride == 0 && node.state.is_none() => {
                let loaded = self.append(Action::Broadcast(id), kind, 0, &[]);
                self.streams.push((stream, loaded));
                loaded
            }
            (None, None) if skips && !self.runs_backwards => self.pick(stream, kind),
            (Some(value), None) if skips && !self.runs_backwards => {
                self.add_to_group(stream, kind, value);
                return Ok(());
            }
            _ => return Err(Refusal::Stride),
        };
        self.values.insert((id, kind), loaded);
        Ok(())
    }

    fn transfer(&mut self, stream: Stream, transfer: Transfer, kind: Kind, inputs: &[Vector]) -> Vector {
        let step = self.append(Action::Access { stream, transfer }, kind, scale_of(stream), inputs);
        self.streams.push((stream, step));
        step
    }

    fn contiguous(&mut self, stream: Stream, kind: Kind, stored: Option<Vector>, mask: Option<Vector>) -> Vector {
        let transfer = if stored.is_some() { Transfer::Store } else { Transfer::Load };
        let is_reversed = (stream.stride < 0) != self.runs_backwards;
        let inputs: Vec<_> = stored.into_iter().chain(mask).map(|it| self.reverse_if(is_reversed, kind, it)).collect();
        let loaded = self.transfer(stream, if mask.is_some() { transfer.masked() } else { transfer }, kind, &inputs);
        self.reverse_if(is_reversed && stored.is_none(), kind, loaded)
    }

    fn reverse_if(&mut self, is_reversed: bool, kind: Kind, vector: Vector) -> Vector {
        if !is_reversed {
            return vector;
        }
        let indices = self.lane_numbers(integral(kind), true);
        self.operation(VectorOp::Permute, kind, &[vector, indices])
    }

    pub fn lane_numbers(&mut self, kind: Kind, is_reversed: bool) -> Vector {
        let numbers = self.operation(VectorOp::LaneNumbers, kind, &[]);
        if !is_reversed {
            return numbers;
        }
        let last = self.last_lane(kind, 0);
        self.operation(VectorOp::Binary(Binary::Sub), kind, &[last, numbers])
    }

    /// The number of the last iteration of a round, in each lane.
    fn last_lane(&mut self, kind: Kind, scale: i8) -> Vector {
        let inputs = [Action::LaneCount, Action::Constant(1)].map(|action| self.step(action, kind, scale, &[]));
        self.operation(VectorOp::Binary(Binary::Sub), kind, &inputs)
    }

    fn pick(&mut self, stream: Stream, kind: Kind) -> Vector {
        let (scale, whole) = (scale_of(stream), integral(kind));
        let all = self.transfer(stream, Transfer::Load, kind, &[]);
        let inputs =
            [self.step(Action::Operation(VectorOp::LaneNumbers), whole, scale, &[]), self.last_lane(whole, scale)];
        let iterations = self.operation(VectorOp::Binary(Binary::And), whole, &inputs);
        let indices = self.operation(VectorOp::ShiftBy(Binary::Shl, scale as u8), whole, &[iterations]);
        let picked = self.operation(VectorOp::Permute, kind, &[all, indices]);
        let own = self.step(Action::Operation(VectorOp::Part(0)), kind, 0, &[picked]);
        self.picked_from.insert(own, (stream, all));
        own
    }

    /// The group is stored with its last member.
    fn add_to_group(&mut self, stream: Stream, kind: Kind, value: Vector) {
        let (graph, scale) = (self.graph, scale_of(stream));
        self.waiting_stores.push((stream, value));
        let is_neighbour =
            |other: Stream| other.shares_base_with(stream, graph) && other.access.kind == stream.access.kind;
        let members = self.waiting_stores.iter().filter(|(other, _)| is_neighbour(*other));
        let mut group: Vec<_> =
            members.filter_map(|&(it, value)| Some((it.lead_over(stream, graph)?, it, value))).collect();
        group.sort_by_key(|&(lead, ..)| lead);
        let is_gapless = group.windows(2).all(|pair| pair[0].0 + stream.element_bytes() == pair[1].0);
        if group.len() != 1 << scale || !is_gapless {
            return;
        }
        self.waiting_stores.retain(|(waiting, _)| group.iter().all(|(_, member, _)| member != waiting));
        let values: Vec<Vector> = group.iter().map(|&(.., value)| value).collect();
        let all = self.compute_alike(&values, kind).unwrap_or_else(|| self.interleave(values, kind, scale));
        let store = self.transfer(group[0].1, Transfer::Store, kind, &[all]);
        self.streams.extend(group[1..].iter().map(|&(_, member, _)| (member, store)));
    }

    fn interleave(&mut self, mut parts: Vec<Vector>, kind: Kind, scale: i8) -> Vector {
        for scale in 1..=scale {
            parts =
                parts.chunks(2).map(|pair| self.step(Action::Operation(VectorOp::Join), kind, scale, pair)).collect();
        }
        let indices = self.interleaving(integral(kind), scale);
        self.operation(VectorOp::Permute, kind, &[parts[0], indices])
    }

    /// For each element in memory, its lane among the joined members.
    fn interleaving(&mut self, kind: Kind, scale: i8) -> Vector {
        let actions = [Action::Operation(VectorOp::LaneNumbers), Action::Constant((1 << scale) - 1), Action::LaneCount];
        let [elements, last_member, count] = actions.map(|action| self.step(action, kind, scale, &[]));
        let members = self.operation(VectorOp::Binary(Binary::And), kind, &[elements, last_member]);
        let starts = self.operation(VectorOp::Binary(Binary::Mul), kind, &[members, count]);
        let iterations = self.operation(VectorOp::ShiftBy(Binary::Ushr, scale as u8), kind, &[elements]);
        self.operation(VectorOp::Binary(Binary::Add), kind, &[starts, iterations])
    }
}

fn scale_of(stream: Stream) -> i8 {
    (stream.stride.abs() / stream.element_bytes()).ilog2() as i8
}

pub fn integral(kind: Kind) -> Kind {
    Lanes::new(kind, 1).integral().kind
}
