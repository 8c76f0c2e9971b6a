//! Recording the side tables while code is written.
//!
//! A value's slot never changes, so states are recorded once, in terms of values. A site adds only which values are in
//! registers and which slots hold references.

use super::Unit;
use super::allocator::{Allocation, Held};
use super::lir::Lir;
use crate::ir::*;
use crate::runtime::tables::{Action, DirectCall, Home, InRegister, Link, SideTables, Site};
use rjava_arch::assembler::{Assembler, Label};

/// A return address and a frame link.
pub const LINK_BYTES: usize = 16;

pub struct Recorder<'g> {
    unit: Unit<'g>,
    lir: &'g Lir,
    allocation: &'g Allocation,
    pub tables: SideTables,
    /// The index of each value's home, and of each state's link.
    home_of: Vec<Option<u32>>,
    link_of: Vec<Option<u32>>,
    /// Calls, by their index among the sites, that lead to a handler.
    handlers: Vec<(usize, Label)>,
    calls: Vec<(&'static rjava_runtime::Method, u32, Label)>,
}

impl<'g> Recorder<'g> {
    pub fn new(unit: Unit<'g>, lir: &'g Lir, allocation: &'g Allocation, tables: SideTables) -> Recorder<'g> {
        let (home_of, link_of) = (vec![None; unit.graph.nodes.len()], vec![None; unit.graph.states.len()]);
        Recorder { unit, lir, allocation, tables, home_of, link_of, handlers: Vec::new(), calls: Vec::new() }
    }

    /// The frame while an instruction stops, whose code has got as far as `offset`.
    pub fn describe(&mut self, instruction: u32, offset: u32, action: Action) -> Site {
        let [first_register, first_root, first_address] = self.lengths();
        for &Held { value, register, .. } in self.allocation.in_registers(instruction) {
            match self.lir.ty(value) {
                Ty::Address => self.tables.addresses.push(register.into()),
                // No state mentions what selection has added.
                _ if value.index() >= self.home_of.len() => {}
                ty => {
                    let home = self.home(value);
                    self.tables.registers.push(InRegister::new(home, register, ty == Ty::Ref));
                }
            }
        }
        for value in self.allocation.in_slots(instruction) {
            match self.lir.ty(value) {
                Ty::Ref => self.tables.roots.push(self.allocation.slots[value.index()]),
                Ty::Address => self.tables.addresses.push(self.allocation.slots[value.index()]),
                _ => {}
            }
        }
        let state = self.lir.state(self.unit.graph, instruction).map(|state| self.link(state));
        if let Some(state) = state {
            self.tables.stretches.pop_if(|last| last.1 == state);
            self.tables.stretches.push((offset, state));
        }
        let [registers, roots, addresses] = self.lengths();
        let (registers, roots, addresses) = (first_register..registers, first_root..roots, first_address..addresses);
        Site { action, state, registers, roots, addresses }
    }

    fn lengths(&self) -> [u32; 3] {
        [self.tables.registers.len(), self.tables.roots.len(), self.tables.addresses.len()].map(|it| it as u32)
    }

    /// `offset` is the site's return address.
    pub fn add(&mut self, offset: u32, site: Site) {
        self.tables.offsets.push(offset);
        self.tables.sites.push(site);
    }

    pub fn add_direct_call(&mut self, callee: &'static rjava_runtime::Method, offset: u32, detour: Label) {
        self.calls.push((callee, offset, detour));
    }

    pub fn handle_last_at(&mut self, handler: Label) {
        self.handlers.push((self.tables.sites.len() - 1, handler));
    }

    fn home(&mut self, value: Id) -> u32 {
        *self.home_of[value.index()].get_or_insert_with(|| {
            self.tables.homes.push(match self.unit.graph[value].op {
                Op::Constant(bits) => Home::Constant(bits),
                Op::Class(class) => Home::Constant(rjava_runtime::meta::address_of(class).into()),
                Op::Object(index) => Home::Root(self.unit.root(index)),
                Op::Virtual(index) => Home::Virtual(index),
                _ => Home::Frame { slot: self.allocation.slots[value.index()] },
            });
            self.tables.homes.len() as u32 - 1
        })
    }

    fn link(&mut self, state: StateId) -> u32 {
        self.link_of[state.index()].unwrap_or_else(|| {
            let State { part, ref values, parent } = self.unit.graph[state];
            let parent = parent.map(|parent| self.link(parent));
            let start = self.tables.values.len() as u32;
            for &value in values {
                let home = self.home(value);
                self.tables.values.push(home);
            }
            self.tables.links.push(Link { part, values: start..self.tables.values.len() as u32, parent });
            *self.link_of[state.index()].insert(self.tables.links.len() as u32 - 1)
        })
    }

    pub fn finish(self, a: &Assembler) -> SideTables {
        let Recorder { mut tables, handlers, calls, unit, .. } = self;
        let offset_of = |label| a.offset_of(label).expect("a bound label");
        tables.calls.extend(calls.into_iter().map(|(callee, site, to)| DirectCall {
            callee,
            site,
            detour: offset_of(to),
        }));
        for (index, label) in handlers {
            if let Action::Call { handler, .. } = &mut tables.sites[index].action {
                *handler = Some(offset_of(label));
            }
        }
        tables.objects.clone_from(&unit.graph.tables.objects);
        tables.finish();
        tables
    }
}

/// The most stack that deoptimization can need for the interpreter's frames.
pub fn interpreted_bytes(graph: &Graph) -> usize {
    // A state is made after its parent.
    let mut totals: Vec<usize> = Vec::with_capacity(graph.states.len());
    for state in &graph.states {
        let own = if let Part::Frame(at) = state.part { at.method.frame_bytes as usize + LINK_BYTES } else { 0 };
        totals.push(own + state.parent.map_or(0, |parent| totals[parent.index()]));
    }
    totals.into_iter().max().unwrap_or(0)
}
