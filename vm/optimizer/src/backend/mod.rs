//! The back end: from the last graph to machine code, in three steps.
//!
//! The target selects instructions, which gives the [low-level IR](lir). The [`allocator`] puts their operands into
//! registers and slots. The target then writes the code. Only the target's folder knows an instruction or a register by
//! name.

mod allocator;
mod layout;
mod lir;
mod sites;
mod x64;

pub use lir::Register;
pub use target::{cpu, purge_dead_classes, stubs, vector};
use x64 as target;

use crate::ir::{Cfg, Graph};
use crate::runtime::tables::SideTables;
use layout::Layout;
use rjava_arch::assembler::Assembler;
use rjava_heap::Slot;

/// How the code is entered.
#[derive(Clone, Copy)]
pub enum Entry {
    Call(&'static rjava_runtime::Method),
    /// By a jump from a baseline frame of this size, which becomes the top of the optimized one.
    Loop {
        frame_bytes: u32,
    },
}

/// What each step reads.
#[derive(Clone, Copy)]
struct Unit<'g> {
    graph: &'g Graph,
    cfg: &'g Cfg,
    layout: &'g Layout,
    /// A slot for each object constant that the graph uses.
    roots: &'g [Option<&'static Slot>],
}

impl Unit<'_> {
    fn root(self, index: u32) -> &'static Slot {
        self.roots[index as usize].expect("a used constant has a root")
    }
}

pub fn emit(graph: &Graph, entry: Entry, roots: &[Option<&'static Slot>]) -> (Assembler, SideTables) {
    // A signal handler must find them made.
    stubs::stubs();
    let cfg = Cfg::of(graph);
    let layout = Layout::of(graph, &cfg);
    let unit = Unit { graph, cfg: &cfg, layout: &layout, roots };
    let mut tables = SideTables::default();
    let (mut lir, writers) = target::select(unit, &mut tables.literals);
    lir.remove_unused(unit);
    let reserved_bytes = if let Entry::Loop { frame_bytes } = entry { frame_bytes } else { 0 };
    let allocation = allocator::allocate(unit, &mut lir, reserved_bytes);
    if rjava_runtime::vm().options.flags.print_ir {
        let listing = allocator::Listing { unit, lir: &lir, allocation: &allocation };
        rjava_runtime::print(format!("-- after allocation\n{listing}").as_bytes());
    }
    target::write(unit, entry, (&lir, &writers), &allocation, tables)
}
