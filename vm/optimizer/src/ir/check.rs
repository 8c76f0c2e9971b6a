//! The rules of the IR, checked after each pass under `-XX:+VerifyIR`.

use super::*;

macro_rules! require {
    ($holds:expr, $($message:tt)*) => {
        if !$holds {
            return Err(format!($($message)*));
        }
    };
}

impl Graph {
    pub fn check(&self) -> Result<(), String> {
        let cfg = Cfg::of(self);
        let mut placed = vec![false; self.nodes.len()];
        for &block in &cfg.order {
            self.check_edges(block)?;
            self[block].phis.iter().for_each(|phi| placed[phi.index()] = true);
            for &id in &self[block].nodes {
                require!(self[id].block == block && !placed[id.index()], "{id:?} is misplaced in {block:?}");
                let in_states = self.chain(self[id].state).flat_map(|link| &self[link].values);
                for &value in self[id].inputs.iter().chain(in_states) {
                    require!(self.is_available(value, block, &placed), "{value:?} does not reach {id:?}");
                }
                self.check_node(id)?;
                placed[id.index()] = true;
            }
        }
        for &block in &cfg.order {
            for &phi in &self[block].phis {
                require!(self[phi].inputs.len() == self[block].predecessors.len(), "{phi:?} lacks an input");
                for (&input, &from) in self[phi].inputs.iter().zip(&self[block].predecessors) {
                    require!(self.is_available(input, from, &placed), "{input:?} does not reach {phi:?}");
                    require!(self[input].ty == self[phi].ty, "{phi:?} mixes types");
                }
            }
        }
        Ok(())
    }

    fn is_available(&self, value: Id, block: BlockId, placed: &[bool]) -> bool {
        self[value].op.is_floating() || placed[value.index()] && self.reaches(value, block)
    }

    fn check_edges(&self, block: BlockId) -> Result<(), String> {
        let successors = &self[block].successors;
        let expected = match self[self.terminator(block)].op {
            Op::Goto => 1,
            Op::If(_) | Op::Catch => 2,
            Op::Jump(_) => successors.len(),
            Op::Return | Op::Throw | Op::Deoptimize(_) | Op::Unreachable => 0,
            op => return Err(format!("{block:?} ends in {op:?}")),
        };
        require!(successors.len() == expected, "{block:?} has {} successors", successors.len());
        for &next in successors {
            require!(self[next].predecessors.contains(&block), "{next:?} does not know {block:?}");
            require!(expected == 1 || self[next].predecessors.len() == 1, "{block:?} has a critical edge");
            require!(!self.dominates(next, block) || self.is_loop_header(next), "{next:?} is no proper loop header");
        }
        Ok(())
    }

    fn check_node(&self, id: Id) -> Result<(), String> {
        let node = &self[id];
        let types: Vec<Ty> = node.inputs.iter().map(|&input| self[input].ty).collect();
        let is_base = |ty| matches!(ty, Ty::Ref | Ty::Address);
        let well_typed = match node.op {
            Op::Binary(op) if op.is_shift() => types == [node.ty, Ty::Int],
            Op::Binary(_) => types == [node.ty; 2],
            Op::If(_) | Op::Guard(..) | Op::Order(_) => types.len() == 2 && types[0] == types[1],
            Op::Select(_) => types.len() == 4 && types[0] == types[1] && types[2..] == [node.ty; 2],
            Op::Load(access) => types.len() == 2 && is_base(types[0]) && node.ty == Ty::of(access.kind),
            Op::Store(access) => types.len() == 3 && is_base(types[0]) && types[2] == Ty::of(access.kind),
            Op::WriteBarrier(_) => types.len() == 3 && is_base(types[0]) && types[2] == Ty::Ref,
            Op::ClassOf | Op::Length | Op::Lock | Op::Unlock | Op::Throw => types == [Ty::Ref],
            _ => true,
        };
        require!(well_typed && !types.contains(&Ty::Void), "{id:?} has inputs of types {types:?}");
        let needs_state =
            node.op.may_collect() && node.op != Op::Poll || matches!(node.op, Op::Guard(..) | Op::Deoptimize(_));
        require!(!needs_state || node.state.is_some(), "{id:?} has no state");
        let links = || self.chain(node.state).map(|link| &self[link]);
        for &value in links().flat_map(|link| &link.values).chain(&node.inputs) {
            if let Op::Virtual(index) = self[value].op {
                require!(links().any(|link| link.part == Part::Object(index)), "{id:?} cannot make object {index}");
            }
        }
        Ok(())
    }
}
