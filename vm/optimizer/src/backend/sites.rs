//! Recording the side tables while code is written.
//!
//! A value's slot never changes, so states are recorded once, in terms of values. A site adds only which values are in
//! registers and which slots hold references.

use super::Emitter;
use crate::ir::*;
use crate::runtime::literals::Literal;
use crate::runtime::stubs::stubs;
use crate::runtime::tables::{Action, DirectCall, Home, InRegister, Link, SideTables, Site};
use rjava_arch::assembler::{Assembler, Label};
use rjava_arch::operand::Mem;

pub struct Recorder {
    tables: SideTables,
    sites: Vec<(u32, Site)>,
    /// Values in the order of their homes.
    housed: Vec<Id>,
    home_of: Vec<Option<u32>>,
    link_of: Vec<Option<u32>>,
    /// Calls, by their index in `sites`, that lead to a handler.
    handlers: Vec<(usize, Label)>,
    calls: Vec<(&'static rjava_runtime::Method, u32, Label)>,
}

impl Recorder {
    pub fn new(graph: &Graph) -> Recorder {
        let (tables, sites, housed, handlers, calls) = Default::default();
        let (home_of, link_of) = (vec![None; graph.nodes.len()], vec![None; graph.states.len()]);
        Recorder { tables, sites, housed, home_of, link_of, handlers, calls }
    }

    /// `offset` is the site's return address.
    pub fn add(&mut self, offset: u32, site: Site) {
        self.sites.push((offset, site));
    }

    pub fn add_direct_call(&mut self, callee: &'static rjava_runtime::Method, offset: u32, detour: Label) {
        self.calls.push((callee, offset, detour));
    }

    pub fn set_stack_bytes(&mut self, bytes: usize) {
        self.tables.stack_bytes = bytes;
    }

    /// Eight bytes in memory that last as long as the code.
    pub fn literal(&mut self, bits: i64) -> Mem {
        Mem::absolute(self.tables.literals.entry(bits).or_insert_with(|| Literal::new(bits)).address())
    }

    pub fn handle_last_at(&mut self, handler: Label) {
        self.handlers.push((self.sites.len() - 1, handler));
    }

    fn home(&mut self, value: Id) -> u32 {
        *self.home_of[value.index()].get_or_insert_with(|| {
            self.housed.push(value);
            self.housed.len() as u32 - 1
        })
    }

    fn link(&mut self, graph: &Graph, state: StateId) -> u32 {
        self.link_of[state.index()].unwrap_or_else(|| {
            let parent = graph[state].parent.map(|parent| self.link(graph, parent));
            let start = self.tables.values.len() as u32;
            for &value in &graph[state].values {
                let home = self.home(value);
                self.tables.values.push(home);
            }
            self.tables.links.push(Link {
                part: graph[state].part,
                values: start..self.tables.values.len() as u32,
                parent,
            });
            *self.link_of[state.index()].insert(self.tables.links.len() as u32 - 1)
        })
    }
}

impl Emitter<'_> {
    /// The frame as it is now. At a call, the registers have been given up already.
    pub(super) fn describe(&mut self, id: Id, action: Action) -> Site {
        let (graph, is_call) = (self.graph, matches!(action, Action::Call { .. }));
        let counts = |e: &Self, value| if is_call { e.outlives_node(value) } else { e.is_needed(value) };
        let (first_register, first_root) = (self.recorder.tables.registers.len(), self.recorder.tables.roots.len());
        let first_address = self.recorder.tables.addresses.len();
        for (register, value) in self.assignment.occupied() {
            if graph[value].ty == Ty::Address {
                let place = counts(self, value).then_some(i32::from(register));
                self.recorder.tables.addresses.extend(place);
            } else if counts(self, value) && !graph[value].op.is_floating() {
                let home = self.recorder.home(value);
                self.recorder.tables.registers.push(InRegister::new(home, register, graph[value].ty == Ty::Ref));
            }
        }
        let mut stored = std::mem::take(&mut self.assignment.stored);
        stored.retain(|&value| {
            self.info(value).is_stored = self.is_needed(value);
            self.info(value).is_stored
        });
        for &value in stored.iter().filter(|&&value| matches!(graph[value].ty, Ty::Ref | Ty::Address)) {
            if counts(self, value) {
                let SideTables { roots, addresses, .. } = &mut self.recorder.tables;
                if graph[value].ty == Ty::Ref { roots } else { addresses }.push(self.values[value.index()].slot);
            }
        }
        self.assignment.stored = stored;
        let state = graph[id].state.map(|state| self.recorder.link(graph, state));
        if let Some(state) = state {
            let stretches = &mut self.recorder.tables.stretches;
            stretches.pop_if(|last| last.1 == state);
            stretches.push((self.a.offset(), state));
        }
        let tables = &self.recorder.tables;
        let (registers, roots) =
            (first_register as u32..tables.registers.len() as u32, first_root as u32..tables.roots.len() as u32);
        Site { action, state, registers, roots, addresses: first_address as u32..tables.addresses.len() as u32 }
    }

    /// Out-of-line code that has the runtime carry out the action, with every register preserved.
    pub(super) fn slow_path(&mut self, id: Id, action: Action, resume: Option<Label>) -> Label {
        let site = self.describe(id, action);
        self.defer(move |e| {
            e.call_slow_path(site);
            resume.into_iter().for_each(|label| e.a.jump(label));
        })
    }

    pub(super) fn call_slow_path(&mut self, site: Site) {
        self.a.call(stubs().slow_path);
        self.recorder.add(self.a.offset(), site);
    }

    pub(super) fn finish(mut self) -> (Assembler, SideTables) {
        let home = |&value: &Id| match self.graph[value].op {
            Op::Constant(bits) => Home::Constant(bits),
            Op::Class(class) => Home::Constant(rjava_runtime::meta::address_of(class).into()),
            Op::Object(index) => Home::Root(self.root(index)),
            Op::Virtual(index) => Home::Virtual(index),
            _ => Home::Frame { slot: self.values[value.index()].slot },
        };
        self.recorder.tables.homes = self.recorder.housed.iter().map(home).collect();
        let Recorder { mut tables, mut sites, handlers, calls, .. } = self.recorder;
        let offset_of = |label| self.a.offset_of(label).expect("a bound detour");
        tables.calls.extend(calls.into_iter().map(|(callee, site, to)| DirectCall {
            callee,
            site,
            detour: offset_of(to),
        }));
        for (index, label) in handlers {
            if let Action::Call { handler, .. } = &mut sites[index].1.action {
                *handler = self.a.offset_of(label);
            }
        }
        tables.objects.clone_from(&self.graph.tables.objects);
        (tables.offsets, tables.sites) = sites.into_iter().unzip();
        tables.finish();
        (self.a, tables)
    }
}
