//! The allocated instructions as text, for `-XX:+PrintIR`.

use super::{Allocation, Move};
use crate::backend::Unit;
use crate::backend::lir::{Lir, Location, Role};
use crate::backend::target::name_of;
use std::fmt::{Display, Formatter, Result};

pub struct Listing<'a> {
    pub unit: Unit<'a>,
    pub lir: &'a Lir,
    pub allocation: &'a Allocation,
}

impl Display for Listing<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        let Unit { graph, cfg, layout, .. } = self.unit;
        for &block in &layout.order {
            let role = cfg.loop_of(block).map_or(String::new(), |it| format!(" in loop {:?}", cfg.loops[it].header));
            writeln!(f, "{block:?}{role} x{:.3}", cfg.frequency(block))?;
            for &instruction in &self.lir.blocks[block.index()] {
                self.allocation.moves_before(instruction).try_for_each(|it| writeln!(f, "    {it}"))?;
                write!(f, "    {:?}", graph[self.lir.instructions[instruction as usize].node].op)?;
                for operand in self.lir.operands_of(instruction).iter().filter(|it| it.role != Role::Temporary) {
                    let arrow = if operand.role == Role::Result { " ->" } else { "" };
                    write!(f, "{arrow} {:?}:{}", operand.value, operand.location)?;
                }
                writeln!(f)?;
                self.allocation.move_after(self.lir, instruction).map_or(Ok(()), |it| writeln!(f, "    {it}"))?;
            }
        }
        Ok(())
    }
}

impl Display for Move {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        let name = match (self.to, self.from) {
            (Location::Slot(_), _) => "Spill",
            (_, Location::Slot(_)) => "Reload",
            _ => "Move",
        };
        write!(f, "{name} {} -> {}", self.from, self.to)
    }
}

impl Display for Location {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        match *self {
            Location::Register(register) => f.write_str(&name_of(register)),
            Location::Slot(offset) => write!(f, "[{offset}]"),
            Location::Constant(_) => f.write_str("constant"),
        }
    }
}
