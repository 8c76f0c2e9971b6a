//! Keeps a field or an element that a loop reads and writes in a register. The stores stay.

use super::{Examined, Hoister};
use crate::ir::*;
use rustc_hash::FxHashMap;

/// More would only be spilled.
const MOST_VARIABLES: usize = 6;

/// A place in memory that is the same in all iterations.
#[derive(Clone, Copy, PartialEq)]
pub struct Variable {
    pub access: Access,
    pub base: Id,
    pub index: Id,
}

impl Variable {
    /// Those that the loop writes in many of its iterations, and that can be read before it.
    pub fn written_in(graph: &Graph, cfg: &Cfg, index: usize, examined: &Examined) -> Vec<Variable> {
        let (it, mut variables) = (&cfg.loops[index], Vec::new());
        let usual = it.blocks.iter().filter(|&&block| cfg.frequency(block) >= 0.2 * cfg.frequency(it.header));
        for node in usual.flat_map(|&block| &graph[block].nodes).map(|&id| &graph[id]) {
            if let Op::Store(access) = node.op
                && access.mode == Mode::Plain
                && (matches!(access.place, Place::Field(_)) || access.place == Place::Element(access.kind))
                && node.inputs[..2].iter().all(|&input| !cfg.contains(index, graph[input].block))
                && examined.may_precede(graph, node)
                && let variable = (Variable { access, base: node.inputs[0], index: node.inputs[1] })
                && variables.len() < MOST_VARIABLES
                && !variables.contains(&variable)
            {
                variables.push(variable);
            }
        }
        variables
    }

    pub fn is_accessed_by(self, node: &Node) -> bool {
        matches!(node.op, Op::Load(access) | Op::Store(access) if access == self.access)
            && node.inputs[..2] == [self.base, self.index]
    }

    /// Whether a node that is not one of its own stores may change it.
    pub fn is_spoilt_by(self, graph: &Graph, node: &Node) -> bool {
        let is_other_element = || {
            let indices = graph.value_of(self.index).zip(graph.value_of(node.inputs[1]));
            indices.is_some_and(|(own, other)| own != other)
        };
        match node.op.writes() {
            Writes::Nothing => false,
            Writes::One(_) if self.is_accessed_by(node) || node.op == Op::Store(self.access) && is_other_element() => {
                false
            }
            Writes::One(place) => place.overlaps(self.access.place),
            Writes::All => true,
        }
    }

    /// Reads it at the end of a block.
    pub fn load(self, graph: &mut Graph, block: BlockId) -> Id {
        let value =
            graph.insert(block, Op::Load(self.access), Ty::of(self.access.kind), &[self.base, self.index], None);
        graph[value].stamp = Stamp::of_kind(self.access.kind);
        value
    }

    /// Gives the loop a phi for it, and tells `visit` what it holds before each node, if that is known. Returns the same
    /// for the end of each block. No inner loop may change it.
    pub fn follow(
        self,
        graph: &mut Graph,
        it: &Loop,
        first: Id,
        mut visit: impl FnMut(&mut Graph, Id, Option<Id>),
    ) -> FxHashMap<BlockId, Option<Id>> {
        let (ty, mut at_end) = (graph[first].ty, FxHashMap::<BlockId, Option<Id>>::default());
        let phi = graph.add_phi(it.header, ty, &[first]);
        graph[phi].stamp = Stamp::of_kind(self.access.kind);
        for &block in &it.blocks {
            let sources = graph[block].predecessors.clone();
            let mut value = match sources[..] {
                _ if block == it.header => Some(phi),
                [only] => at_end[&only],
                [preheader, _] if graph.is_loop_header(block) => at_end[&preheader],
                _ => {
                    let known = |&from: &BlockId| at_end[&from].unwrap_or_else(|| self.load(graph, from));
                    let inputs: Inputs = sources.iter().map(known).collect();
                    Some(graph.add_phi(block, ty, &inputs))
                }
            };
            for id in graph[block].nodes.clone() {
                visit(graph, id, value);
                let node = &graph[id];
                match node.op {
                    Op::Store(_) if self.is_accessed_by(node) => value = Some(node.inputs[2]),
                    Op::Load(_) if self.is_accessed_by(node) => value = value.or(Some(id)),
                    _ if self.is_spoilt_by(graph, node) => value = None,
                    _ => {}
                }
            }
            at_end.insert(block, value);
        }
        let next = at_end[&it.latch].unwrap_or_else(|| self.load(graph, it.latch));
        graph[phi].inputs.push(next);
        at_end
    }
}

impl Hoister<'_> {
    pub(super) fn promote_variables(&mut self, examined: &Examined, replacements: &mut Replacements) {
        if self.cfg.iterations(self.it) < 3.0 {
            return;
        }
        for variable in Variable::written_in(self.graph, self.cfg, self.index, examined) {
            let is_field = matches!(variable.access.place, Place::Field(_));
            if !self.is_worth_promoting(variable) || !is_field && !self.check_element(variable.base, variable.index) {
                continue;
            }
            let (first, mut gone) = (variable.load(self.graph, self.it.preheader), Vec::new());
            variable.follow(self.graph, self.it, first, |graph, id, value| {
                if let (Op::Load(_), Some(value)) = (graph[id].op, value)
                    && variable.is_accessed_by(&graph[id])
                {
                    replacements.set(id, value);
                    gone.push(id);
                }
            });
            for load in gone {
                let block = self.graph[load].block;
                self.graph[block].nodes.retain(|&id| id != load);
            }
        }
    }

    /// It has to be read again after whatever may have changed it.
    fn is_worth_promoting(&self, variable: Variable) -> bool {
        let (mut loads, mut reloads) = (0.0, 0.0);
        for &block in &self.it.blocks {
            let nodes = || self.graph[block].nodes.iter().map(|&id| &self.graph[id]);
            let is_spoilt = nodes().any(|node| variable.is_spoilt_by(self.graph, node));
            let is_stored = || nodes().any(|node| matches!(node.op, Op::Store(_)) && variable.is_accessed_by(node));
            if self.cfg.loop_of(block) != Some(self.index) && (is_spoilt || is_stored()) {
                return false;
            }
            if is_spoilt {
                reloads += self.cfg.frequency(block);
            } else if nodes().any(|node| matches!(node.op, Op::Load(_)) && variable.is_accessed_by(node)) {
                loads += self.cfg.frequency(block);
            }
        }
        reloads < 0.2 * loads
    }
}
