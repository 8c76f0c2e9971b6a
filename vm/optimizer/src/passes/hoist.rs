//! Moves work out of loops: invariant values, loads and checks, and checks of a counted loop's whole range.
//!
//! A check that moves fails before the loop, where the original might never have run. That is blamed on the loop,
//! which then keeps checks of that kind in place.

use super::counted::{Counted, Linear};
use crate::editor::Effects;
use crate::ir::*;
use crate::runtime::history;
use rustc_hash::FxHashSet;

pub fn hoist(graph: &mut Graph, cfg: &Cfg) {
    for (index, it) in cfg.loops.iter().enumerate() {
        let poll = graph[graph[it.header].nodes[0]].state.expect("a poll has a state");
        let (state, at) = (state_on_entry(graph, it.header, poll), graph.position(poll));
        let permit =
            |reason| Some(Trap { reason, method: at.method, bci: at.bci }).filter(|&it| !history::has_failed(it));
        let (invariant_trap, range_trap) = (permit(Reason::LoopInvariant), permit(Reason::LoopRange));
        let mut hoister = Hoister { graph, cfg, index, it, state, invariant_trap, range_trap };
        hoister.hoist_invariants();
        if let Some(counted) = Counted::find(hoister.graph, cfg, index).filter(|counted| hoister.bound_counter(counted))
        {
            hoister.hoist_range_checks(&counted);
        }
    }
}

fn state_on_entry(graph: &mut Graph, header: BlockId, id: StateId) -> StateId {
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
    invariant_trap: Option<Trap>,
    range_trap: Option<Trap>,
}

impl Hoister<'_> {
    fn is_invariant(&self, id: Id) -> bool {
        !self.cfg.contains(self.index, self.graph[id].block)
    }

    fn hoist_invariants(&mut self) {
        let effects = Effects::of(self.graph, &self.it.blocks);
        // Values that tests in the loop examine. Reading through one may be safe only after such a test.
        let mut examined = FxHashSet::default();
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
                if is_hot && inputs_are_invariant && self.try_to_hoist(id, &effects, &examined) {
                    return false;
                }
                if let Op::If(_) | Op::Guard(..) = self.graph[id].op {
                    self.graph[id].inputs.iter().for_each(|&input| self.examine(input, &mut examined));
                }
                true
            });
            self.graph[block].nodes = nodes;
        }
    }

    fn examine(&self, id: Id, examined: &mut FxHashSet<Id>) {
        examined.insert(id);
        if let Op::ClassOf | Op::Mirror | Op::Mirrored | Op::Component | Op::HasFinalizer = self.graph[id].op {
            self.examine(self.graph[id].inputs[0], examined);
        }
    }

    fn try_to_hoist(&mut self, id: Id, effects: &Effects, examined: &FxHashSet<Id>) -> bool {
        let Node { op, ty, block, ref inputs, .. } = self.graph[id];
        let is_safe = || !examined.contains(&inputs[0]) || self.graph[inputs[0]].op.is_floating();
        match op {
            Op::Guard(condition, trap) => {
                let is_usual = self.cfg.frequency(block) > 0.3 * self.cfg.frequency(self.it.header);
                let Some(blame) = self.invariant_trap.filter(|_| is_usual && trap.reason != Reason::Initialized) else {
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
            Op::Load(access) if access.is_ordered() || effects.may_change(access) || !is_safe() => {
                return false;
            }
            Op::Load(Access { place: Place::Field(_), .. }) => {}
            Op::Load(access) if access.place == Place::Element(access.kind) => {
                // Its own range check may have been folded with what is known only within the loop.
                let Some(blame) = self.invariant_trap else { return false };
                let (array, index) = (inputs[0], inputs[1]);
                let length = self.graph.insert(self.it.preheader, Op::Length, Ty::Int, &[array], None);
                self.guard(Test::Below.holds(), index, length, blame);
            }
            _ if op.is_repeatable() => {}
            _ => return false,
        }
        self.graph.place(self.it.preheader, id);
        true
    }

    fn guard(&mut self, condition: Condition, a: Id, b: Id, trap: Trap) {
        self.graph.insert(self.it.preheader, Op::Guard(condition, trap), Ty::Void, &[a, b], Some(self.state));
    }

    /// Makes sure that the counter cannot wrap around, and so stays on one side of its start.
    fn bound_counter(&mut self, counted: &Counted) -> bool {
        let whole = Stamp::of(Ty::Int);
        let beyond = counted.last_from_limit() + counted.step;
        let (start, limit) = (self.graph[counted.start].stamp, self.graph[counted.limit].stamp);
        if !Stamp::range(limit.low + beyond, limit.high + beyond).lies_in(whole) {
            let Some(trap) = self.range_trap else { return false };
            let end = Linear::atom(self.graph, counted.limit).offset(beyond);
            let room = match counted.step > 0 {
                true => Linear::default().offset(whole.high).plus(-1, &end),
                false => end.offset(-whole.low),
            };
            self.require_not_negative(&room, trap);
        }
        let reach = match counted.step > 0 {
            true => Stamp::range(start.low, start.high.max(limit.high + beyond)),
            false => Stamp::range(start.low.min(limit.low + beyond), start.high),
        };
        self.graph[counted.counter].stamp = reach.and(whole);
        true
    }

    fn hoist_range_checks(&mut self, counted: &Counted) {
        let Some(trap) = self.range_trap.filter(|_| self.cfg.iterations(self.it) >= 2.0) else { return };
        let first = Linear::atom(self.graph, counted.start);
        let last = Linear::atom(self.graph, counted.limit).offset(counted.last_from_limit());
        let ends = if counted.step > 0 { [first, last] } else { [last, first] };
        let mut is_bounded = false;
        for &block in &self.it.blocks {
            if self.graph.dominates(block, self.it.latch) {
                let mut nodes = std::mem::take(&mut self.graph[block].nodes);
                nodes.retain(|&id| {
                    let stays = !is_bounded || self.hoist_range_check(id, counted, &ends, trap).is_none();
                    is_bounded |= id == counted.test;
                    stays
                });
                self.graph[block].nodes = nodes;
            }
        }
    }

    /// `ends` are the counter's least and greatest values.
    fn hoist_range_check(&mut self, id: Id, counted: &Counted, ends: &[Linear; 2], trap: Trap) -> Option<()> {
        let Op::Guard(Condition { test, holds }, _) = self.graph[id].op else { return None };
        let inputs = &self.graph[id].inputs;
        let side = inputs.iter().position(|&input| !self.is_invariant(input))?;
        let (varying, bound) = (inputs[side], inputs[1 - side]);
        if self.graph[varying].ty != Ty::Int || !self.is_invariant(bound) {
            return None;
        }
        let (scale, rest) = Linear::around(self.graph, counted.counter, varying, &|id| self.is_invariant(id))?;
        let (bound, whole, number) =
            (Linear::atom(self.graph, bound), Stamp::of(Ty::Int), |value| Linear::default().offset(value));
        let (least, greatest) = match (test, side, holds) {
            (Test::Below, 0, true) => (number(0), bound.offset(-1)),
            (Test::Less, 0, true) => (number(whole.low), bound.offset(-1)),
            (Test::Less, 0, false) => (bound, number(whole.high)),
            (Test::Less, _, true) => (bound.offset(1), number(whole.high)),
            (Test::Less, _, false) => (number(whole.low), bound),
            _ => return None,
        };
        let [low, high] = [scale < 0, scale >= 0].map(|upper| rest.clone().plus(scale, &ends[usize::from(upper)]));
        self.require_not_negative(&low.plus(-1, &least), trap);
        self.require_not_negative(&greatest.plus(-1, &high), trap);
        if test == Test::Below && varying == counted.counter && counted.step > 0 {
            self.graph[varying].stamp.low = self.graph[varying].stamp.low.max(0);
        }
        Some(())
    }

    fn require_not_negative(&mut self, sum: &Linear, trap: Trap) {
        let at_least = Test::Less.fails();
        match (&sum.terms[..], sum.constant) {
            (&[(a, 1), (b, -1)] | &[(b, -1), (a, 1)], 0) => self.guard(at_least, a, b, trap),
            (&[(a, 1), (b, -1)] | &[(b, -1), (a, 1)], -1) => self.guard(Test::Less.holds(), b, a, trap),
            (&[(a, factor @ (1 | -1))], constant) => {
                let wide = self.graph.insert(self.it.preheader, Op::Unary(Unary::Convert), Ty::Long, &[a], None);
                let bound = self.graph.constant(Ty::Long, -factor * constant);
                if factor > 0 {
                    self.guard(at_least, wide, bound, trap)
                } else {
                    self.guard(at_least, bound, wide, trap)
                }
            }
            _ => {
                let (value, zero) = (sum.compute(self.graph, self.it.preheader), self.graph.constant(Ty::Long, 0));
                self.guard(at_least, value, zero, trap);
            }
        }
    }
}
