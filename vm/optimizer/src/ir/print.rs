//! The IR as text, for `-XX:+PrintIR` and the tests of passes.

use super::*;
use std::fmt::{Debug, Display, Formatter, Result};

impl Display for Graph {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        let cfg = Cfg::of(self);
        let mut shown = vec![false; self.states.len()];
        for &block in &cfg.order {
            let role = cfg.loop_of(block).map_or(String::new(), |it| format!(" in loop {:?}", cfg.loops[it].header));
            write!(f, "{block:?}{role} from {:?} x{:.3}", self[block].predecessors, cfg.frequency(block))?;
            match self[block].predecessors[..] {
                [only] if self[only].successors.len() > 1 => writeln!(f, " odds {}", self[block].odds)?,
                _ => writeln!(f)?,
            }
            for &id in self[block].phis.iter().chain(&self[block].nodes) {
                for link in self.chain(self[id].state) {
                    if !std::mem::replace(&mut shown[link.index()], true) {
                        self.write_state(f, link)?;
                    }
                }
                self.write_node(f, id)?;
            }
            if !self[block].successors.is_empty() {
                writeln!(f, "    to {:?}", self[block].successors)?;
            }
        }
        Ok(())
    }
}

impl Graph {
    fn write_node(&self, f: &mut Formatter<'_>, id: Id) -> Result {
        let node = &self[id];
        match node.ty {
            Ty::Void => write!(f, "    {:?}", node.op)?,
            ty => write!(f, "    {id:?}: {ty:?} = {:?}", node.op)?,
        }
        if let Op::Jump(index) = node.op {
            write!(f, " {:?}", self.tables.jumps[index as usize])?;
        }
        self.write_values(f, &node.inputs)?;
        write_stamp(f, node)?;
        node.state.map_or(Ok(()), |state| write!(f, " @{state:?}"))?;
        writeln!(f)
    }

    fn write_state(&self, f: &mut Formatter<'_>, id: StateId) -> Result {
        match self[id].part {
            Part::Frame(at) => {
                write!(f, "        {id:?}: {}.{}:{}", at.method.class(), at.method.name(), at.bci)?;
                if at.locks > 0 {
                    write!(f, " locks {}", at.locks)?;
                }
            }
            Part::Object(index) => {
                let VirtualObject { class, fields, .. } = &self.tables.objects[index as usize];
                write!(f, "        {id:?}: virtual {index} ({class:?}")?;
                fields.iter().try_for_each(|(offset, kind)| write!(f, " {}+{offset}", kind.name()))?;
                write!(f, ")")?;
            }
            part => write!(f, "        {id:?}: {part:?}")?,
        }
        self.write_values(f, &self[id].values)?;
        self[id].parent.map_or(Ok(()), |parent| write!(f, " @{parent:?}"))?;
        writeln!(f)
    }

    fn write_values(&self, f: &mut Formatter<'_>, values: &[Id]) -> Result {
        values.iter().try_for_each(|&id| match (self[id].op, self[id].ty) {
            (Op::Constant(_), Ty::Void) => write!(f, " _"),
            (Op::Constant(_), Ty::Ref) => write!(f, " null"),
            (Op::Constant(bits), Ty::Float) => write!(f, " {:?}f", f32::from_bits(bits as u32)),
            (Op::Constant(bits), Ty::Double) => write!(f, " {:?}", f64::from_bits(bits as u64)),
            (Op::Constant(value), Ty::Long) => write!(f, " {value}L"),
            (Op::Constant(value), _) => write!(f, " {value}"),
            (op, _) if op.is_floating() => write!(f, " {op:?}"),
            _ => write!(f, " {id:?}"),
        })
    }
}

/// Leaves out what the type says, and what follows from the operation and its inputs.
fn write_stamp(f: &mut Formatter<'_>, node: &Node) -> Result {
    let (stamp, whole) = (node.stamp, Stamp::of(node.ty));
    if stamp == whole || node.op.is_repeatable() || matches!(node.op, Op::New(_) | Op::NewArray(_) | Op::Box(_)) {
        return Ok(());
    }
    write!(f, " {{")?;
    match node.ty {
        Ty::Ref if stamp.is_null() => write!(f, "null")?,
        Ty::Ref => write!(f, "{}", if stamp.excludes(0) { "!" } else { "?" })?,
        _ => write!(f, "{}..{}", stamp.low, stamp.high)?,
    }
    stamp.class.map_or(Ok(()), |class| write!(f, "{}{class:?}", if stamp.exact { "=" } else { "<" }))?;
    write!(f, "}}")
}

impl Debug for Condition {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        write!(f, "{}{:?}", if self.holds { "" } else { "not " }, self.test)
    }
}

impl Debug for Access {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        match self.place {
            Place::Field(field) => write!(f, "{}", field.name)?,
            Place::Element(_) => write!(f, "{}[]+{}", self.kind.name(), self.offset)?,
            Place::Raw => write!(f, "raw {}+{}", self.kind.name(), self.offset)?,
        }
        match self.mode {
            Mode::Plain => Ok(()),
            Mode::Ordered(order) => write!(f, " {order:?}"),
            mode => write!(f, " {mode:?}"),
        }
    }
}

impl Debug for Trap {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        self.reason.fmt(f)
    }
}
