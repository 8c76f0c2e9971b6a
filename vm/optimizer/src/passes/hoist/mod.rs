//! Moves work out of loops: invariant values, loads and checks, and checks of a counted loop's whole range.
//!
//! A check that moves fails before the loop, where the original might never have run. That is blamed on the loop,
//! which then keeps checks of that kind in place.

mod examined;
mod promotion;
mod ranges;
mod sinking;

pub use sinking::sink_stores;

use crate::editor::Effects;
use crate::ir::*;
use examined::Examined;

/// Returns whether a variable has moved from memory to a phi, so that another round may find more.
pub fn hoist(graph: &mut Graph, cfg: &Cfg, has_failed: &dyn Fn(Trap) -> bool) -> bool {
    let mut replacements = Replacements::default();
    for (index, it) in cfg.loops.iter().enumerate() {
        let poll = graph[graph[it.header].nodes[0]].state.expect("a poll has a state");
        let (state, effects) = (state_on_entry(graph, it.header, poll), Effects::of(graph, &it.blocks));
        let mut hoister = Hoister { graph, cfg, index, it, state, effects, has_failed };
        let examined = hoister.hoist_invariants();
        hoister.promote_variables(&examined, &mut replacements);
        hoister.hoist_range_checks();
    }
    if !replacements.is_empty() {
        graph.substitute(&replacements);
    }
    !replacements.is_empty()
}

pub fn state_on_entry(graph: &mut Graph, header: BlockId, id: StateId) -> StateId {
    let on_entry = |&value: &Id| match &graph[value] {
        node if node.op == Op::Phi && node.block == header => node.inputs[0],
        _ => value,
    };
    let values = graph[id].values.iter().map(on_entry).collect();
    let parent = graph[id].parent.map(|parent| state_on_entry(graph, header, parent));
    let state = State { part: graph[id].part, values, parent };
    if state == graph[id] { id } else { graph.add_state(state) }
}

struct Hoister<'a> {
    graph: &'a mut Graph,
    cfg: &'a Cfg,
    index: usize,
    it: &'a Loop,
    /// The state at the end of the preheader.
    state: StateId,
    effects: Effects,
    has_failed: &'a dyn Fn(Trap) -> bool,
}

impl Hoister<'_> {
    fn is_invariant(&self, id: Id) -> bool {
        !self.cfg.contains(self.index, self.graph[id].block)
    }

    /// What to blame for the failure of a check that has moved, unless that has happened.
    fn permit(&self, reason: Reason) -> Option<Trap> {
        let at = self.graph.position(self.state);
        Some(Trap { reason, method: at.method, bci: at.bci }).filter(|&trap| !(self.has_failed)(trap))
    }

    fn hoist_invariants(&mut self) -> Examined {
        let (mut examined, mut polled) = (Examined::default(), Vec::new());
        let has_calls = self.it.blocks.iter().any(|&block| {
            self.cfg.frequency(block) > 0.5 * self.cfg.frequency(self.it.header)
                && self.graph[block].nodes.iter().any(|&id| matches!(self.graph[id].op, Op::Call(_)))
        });
        // Across a call a value lies in the frame, which is little better than where it came from.
        let worthwhile = self.cfg.frequency(self.it.preheader) * if has_calls { 2.0 } else { 0.9 };
        for &block in &self.it.blocks {
            let mut nodes = std::mem::take(&mut self.graph[block].nodes);
            let is_hot = self.cfg.frequency(block) >= worthwhile;
            nodes.retain(|&id| {
                let inputs_are_invariant = self.graph[id].inputs.iter().all(|&input| self.is_invariant(input));
                if is_hot && inputs_are_invariant && self.try_to_hoist(id, &examined) {
                    polled.extend(matches!(self.graph[id].op, Op::Load(it) if it.mode == Mode::Polled).then_some(id));
                    return false;
                }
                examined.note(self.graph, id);
                true
            });
            self.graph[block].nodes = nodes;
        }
        polled.into_iter().for_each(|load| self.watch(load));
        examined
    }

    /// Has each safepoint in the loop make sure that the field still holds what was read.
    fn watch(&mut self, load: Id) {
        let Op::Load(access) = self.graph[load].op else { return };
        for &block in &self.it.blocks {
            for position in 0..self.graph[block].nodes.len() {
                let id = self.graph[block].nodes[position];
                if self.graph[id].op.may_collect() {
                    self.graph.add_link(id, Part::Unchanged(access.offset), &[self.graph[load].inputs[0], load]);
                }
            }
        }
    }

    fn try_to_hoist(&mut self, id: Id, examined: &Examined) -> bool {
        let Node { op, ty, block, ref inputs, .. } = self.graph[id];
        let is_safe = || examined.may_precede(self.graph, &self.graph[id]);
        match op {
            Op::Guard(condition, trap) => {
                let is_usual = self.cfg.frequency(block) > 0.3 * self.cfg.frequency(self.it.header);
                let Some(blame) = self
                    .permit(Reason::LoopInvariant)
                    .filter(|_| is_usual && !matches!(trap.reason, Reason::Initialized | Reason::LongCopy))
                else {
                    return false;
                };
                (self.graph[id].op, self.graph[id].state) = (Op::Guard(condition, blame), Some(self.state));
            }
            Op::Binary(op) if op.divides() && !ty.is_floating() && !self.graph[inputs[1]].stamp.excludes(0) => {
                return false;
            }
            Op::ClassOf | Op::Length | Op::Mirrored | Op::Mirror | Op::Component | Op::HasFinalizer if !is_safe() => {
                return false;
            }
            Op::Load(access) if access.is_ordered() || self.effects.may_change(access) || !is_safe() => {
                return false;
            }
            Op::Load(Access { place: Place::Field(_), .. }) => {}
            // The whole array of a wrapper.
            Op::VectorAccess(it) if it.access.mode == Mode::Final => {}
            Op::Load(access) if access.place == Place::Element(access.kind) => {
                if !self.check_element(inputs[0], inputs[1]) {
                    return false;
                }
            }
            _ if op.is_repeatable() => {}
            _ => return false,
        }
        self.graph.move_up(id, self.it.preheader);
        true
    }

    /// Whether the element can be read before the loop. Its own range check may have been folded with what is known only
    /// within the loop.
    fn check_element(&mut self, array: Id, index: Id) -> bool {
        let Some(blame) = self.permit(Reason::LoopInvariant) else { return false };
        let length = self.graph.insert(self.it.preheader, Op::Length, Ty::Int, &[array], None);
        self.guard(Test::Below.holds(), index, length, blame);
        true
    }

    fn guard(&mut self, condition: Condition, a: Id, b: Id, trap: Trap) {
        self.graph.insert(self.it.preheader, Op::Guard(condition, trap), Ty::Void, &[a, b], Some(self.state));
    }
}
