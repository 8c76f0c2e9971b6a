//! The last pass: rewrites nodes into the forms that suit a processor's instructions.

use super::tidy::remove_unused_nodes;
use crate::ir::*;
use rjava_arch::address_map::PAGE;
use rjava_compiler::emit::operands_decode;
use rustc_hash::{FxHashMap, FxHashSet};

pub fn lower(graph: &mut Graph, cfg: &Cfg) {
    hoist_addresses(graph, cfg);
    let has_calls = graph.has_calls(cfg);
    let counts = graph.nodes.iter().any(|node| matches!(node.op, Op::Count(_)));
    for &block in &cfg.order {
        let mut indices = FxHashSet::default();
        for id in std::mem::take(&mut graph[block].nodes) {
            match graph[id].op {
                // Without calls, the next poll is near enough. But only polls end a spell of counting.
                Op::EntryPoll if !has_calls && !counts => continue,
                Op::Binary(Binary::Div | Binary::Rem) => divide_by_multiplying(graph, id),
                Op::Load(_) | Op::Store(_) | Op::Atomic(..) | Op::VectorAccess(_) => {
                    lower_access(graph, id, &mut indices)
                }
                _ => {}
            }
            graph[block].nodes.push(id);
        }
    }
    remove_unused_nodes(graph, cfg);
    for &block in &cfg.order {
        merge_range_check(graph, block);
        make_null_checks_implicit(graph, block);
    }
}

/// An operand cannot scale both a reference and an index, so a loop without calls keeps its arrays' addresses.
fn hoist_addresses(graph: &mut Graph, cfg: &Cfg) {
    for (index, it) in cfg.loops.iter().enumerate().filter(|(_, it)| cfg.iterations(it) >= 3.0) {
        let mut nodes = it.blocks.iter().flat_map(|&block| &graph[block].nodes);
        if nodes.any(|&id| matches!(graph[id].op, Op::Call(callee) if !callee.is_leaf())) {
            continue;
        }
        let gains = |&id: &Id| match (graph[id].op, &graph[id].inputs[..]) {
            (Op::Load(access) | Op::Store(access) | Op::VectorAccess(VectorAccess { access, .. }), &[base, at, ..]) => {
                let is_scaled = access.scale() > 0 && graph.value_of(at).is_none();
                let is_decoded_apart = is_scaled || graph[base].op.is_floating() || !operands_decode();
                let is_element = matches!(access.place, Place::Element(_));
                is_element && is_decoded_apart && !cfg.contains(index, graph[base].block)
            }
            _ => false,
        };
        let own_blocks = it.blocks.iter().filter(|&&block| cfg.loop_of(block) == Some(index));
        let accesses: Vec<Id> = own_blocks.flat_map(|&block| &graph[block].nodes).copied().filter(gains).collect();
        let (mut frequencies, mut addresses) = (FxHashMap::<Id, f32>::default(), FxHashMap::default());
        for &id in &accesses {
            *frequencies.entry(graph[id].inputs[0]).or_default() += cfg.frequency(graph[id].block);
        }
        for id in accesses {
            let base = graph[id].inputs[0];
            if frequencies[&base] > 0.2 * cfg.frequency(it.header) {
                let compute = || graph.insert(it.preheader, Op::Address, Ty::Address, &[base], None);
                graph[id].inputs[0] = *addresses.entry(base).or_insert_with(compute);
            }
        }
    }
}

/// Where `index < length` leads straight to the range check, one comparison without sign does for both. It is then the
/// other way out of the branch that checks for a negative index.
fn merge_range_check(graph: &mut Graph, block: BlockId) -> Option<()> {
    let branch = graph.terminator(block);
    let Op::If(Condition { test: Test::Less, holds }) = graph[branch].op else { return None };
    let [within, beyond] = [!holds, holds].map(|side| graph[block].successors[usize::from(side)]);
    let check = graph[within].nodes[0];
    let Op::Guard(Condition { test: Test::Below, holds: true }, trap) = graph[check].op else { return None };
    let is_same = graph[check].inputs == graph[branch].inputs && graph[graph[check].inputs[1]].stamp.low >= 0;
    if is_same && graph[within].odds > graph[beyond].odds {
        graph[within].nodes.remove(0);
        graph[beyond].nodes.insert(0, check);
        (graph[check].op, graph[check].block) = (Op::Guard(Test::Less.fails(), trap), beyond);
        graph[branch].op = Op::If(Condition { test: Test::Below, holds });
    }
    Some(())
}

/// Granlund and Montgomery, "Division by invariant integers using multiplication", section 5.
fn divide_by_multiplying(graph: &mut Graph, id: Id) {
    use Binary::*;
    let Node { op, ty, block, .. } = graph[id];
    let (dividend, divisor_node) = (graph[id].inputs[0], graph[id].inputs[1]);
    let Some(divisor @ 2..) = graph.value_of(divisor_node).filter(|_| !ty.is_floating()) else { return };
    let add = |graph: &mut Graph, op, ty, inputs: &[Id]| {
        let id = graph.create(block, op, ty, inputs, None);
        graph[block].nodes.push(id);
        id
    };
    let apply = |graph: &mut Graph, op: Binary, a: Id, constant: i64| {
        let b = graph.constant(if op.is_shift() { Ty::Int } else { graph[a].ty }, constant);
        add(graph, Op::Binary(op), graph[a].ty, &[a, b])
    };
    let (bits, log) = (i64::from(ty.bits()), i64::from((divisor - 1).ilog2() + 1));
    let factor = ((1i128 << (bits - 1 + log)) / i128::from(divisor) + 1) as i64;
    if divisor.count_ones() == 1 {
        // A negative dividend is first raised by one less than the divisor.
        let sign = if log == 1 { dividend } else { apply(graph, Shr, dividend, bits - 1) };
        let bias = apply(graph, Ushr, sign, bits - log);
        let raised = add(graph, Op::Binary(Add), ty, &[dividend, bias]);
        let (op, operands) = match op {
            Op::Binary(Div) => (Shr, [raised, graph.constant(Ty::Int, log)]),
            _ => (Sub, [dividend, apply(graph, And, raised, -divisor)]),
        };
        return (graph[id].op, graph[id].inputs) = (Op::Binary(op), Inputs::from_slice(&operands));
    }
    let floor = if ty == Ty::Int {
        let wide = add(graph, Op::Unary(Unary::Convert), Ty::Long, &[dividend]);
        let product = apply(graph, Mul, wide, factor);
        let shifted = apply(graph, Shr, product, 31 + log);
        add(graph, Op::Unary(Unary::Convert), Ty::Int, &[shifted])
    } else {
        let high = apply(graph, MulHigh, dividend, factor);
        let sum = add(graph, Op::Binary(Add), ty, &[high, dividend]);
        apply(graph, Shr, sum, log - 1)
    };
    let is_natural = graph[dividend].stamp.low >= 0;
    let sign = if is_natural { graph.constant(ty, 0) } else { apply(graph, Shr, dividend, bits - 1) };
    let mut operands = [floor, sign];
    if op == Op::Binary(Rem) {
        let quotient = if is_natural { floor } else { add(graph, Op::Binary(Sub), ty, &operands) };
        operands = [dividend, apply(graph, Mul, quotient, divisor)];
    }
    (graph[id].op, graph[id].inputs) = (Op::Binary(Sub), Inputs::from_slice(&operands));
}

/// `indices` have been used for elements earlier in the block, and so are not negative.
fn lower_access(graph: &mut Graph, id: Id, indices: &mut FxHashSet<Id>) {
    let (mut op, index) = (graph[id].op, graph[id].inputs[1]);
    let is_store = matches!(op, Op::Store(_));
    let (Op::Load(access) | Op::Store(access) | Op::Atomic(_, access) | Op::VectorAccess(VectorAccess { access, .. })) =
        &mut op
    else {
        return;
    };
    let (rest, addend) = match graph.value_of(index) {
        Some(constant) => (graph.constant(Ty::Int, 0), constant),
        None => graph.addends(index),
    };
    // An int index is used without its sign.
    let is_natural = graph[rest].stamp.low >= 0 || indices.contains(&rest);
    indices.extend(matches!(access.place, Place::Element(_)).then_some(index));
    if addend.unsigned_abs() < 1 << 24 && (graph[rest].ty == Ty::Long || is_natural) {
        access.offset += (addend as i32) << access.scale();
        graph[id].inputs[1] = rest;
    }
    if is_store && graph[graph[id].inputs[2]].op == Op::Unary(Unary::Narrow(access.kind)) {
        graph[id].inputs[2] = graph[graph[id].inputs[2]].inputs[0];
    }
    graph[id].op = op;
}

/// A null check gives its state to the access that follows it, whose fault then does the check's job.
fn make_null_checks_implicit(graph: &mut Graph, block: BlockId) {
    let mut kept: Vec<Id> = Vec::with_capacity(graph[block].nodes.len());
    for id in std::mem::take(&mut graph[block].nodes) {
        let node = &graph[id];
        let faults = match node.op {
            Op::Load(access) | Op::Store(access) => {
                matches!(access.place, Place::Field(_)) && (access.offset as usize) < PAGE
            }
            op => matches!(op, Op::ClassOf | Op::Length),
        };
        let is_arithmetic = |&id: &Id| matches!(graph[id].op, Op::Unary(_) | Op::Binary(_));
        let checks_base = |&position: &usize| {
            let guard = &graph[kept[position]];
            matches!(guard.op, Op::Guard(condition, trap)
                if condition == Test::Equal.fails() && is_blamed_in_place(graph, guard, trap))
                && guard.inputs[0] == node.inputs[0]
                && graph.value_of(guard.inputs[1]) == Some(0)
        };
        if faults && let Some(position) = kept.iter().rposition(|id| !is_arithmetic(id)).filter(checks_base) {
            graph[id].state = graph[kept.remove(position)].state;
        }
        kept.push(id);
    }
    graph[block].nodes = kept;
}

fn is_blamed_in_place(graph: &Graph, guard: &Node, trap: Trap) -> bool {
    let at = guard.state.map(|state| graph.position(state));
    trap.reason == Reason::NullCheck && at.is_some_and(|at| (at.method, at.bci) == (trap.method, trap.bci))
}
