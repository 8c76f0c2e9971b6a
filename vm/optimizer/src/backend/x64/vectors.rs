//! Vector operations and accesses, whose code comes from [recipes](super::vector).

use super::addresses::Address;
use super::selector::{Selector, Source};
use super::vector::{Places, Processor};
use crate::ir::*;
use crate::runtime::tables::Action;
use smallvec::SmallVec;

impl Selector<'_, '_> {
    pub fn vector_operation(&mut self, id: Id) {
        self.follow_recipe(id, &self.graph[id].inputs, None);
    }

    pub fn vector_access(&mut self, id: Id, access: Access) {
        let (place, fault) = (self.address(id, access), self.fault(id, access.place == Place::Raw));
        self.follow_recipe(id, &self.graph[id].inputs[2..], Some((place, fault)));
    }

    fn follow_recipe(&mut self, id: Id, inputs: &[Id], access: Option<(Address, Option<Trap>)>) {
        let recipe = Processor::current().recipe(self.graph[id].op).expect("an operation that the processor has");
        let mut inputs = Inputs::from_slice(inputs);
        let in_memory = recipe.memory_input().map(|(index, commutes)| {
            if commutes && !self.can_read_in_place(inputs[index]) && self.can_read_in_place(inputs[index - 1]) {
                inputs.swap(index - 1, index);
            }
            index
        });
        let mut sources =
            SmallVec::<[Source; 4]>::from_elem(Source::Memory(Address::new(None, None, 0, 0)), inputs.len());
        // The result takes the register of the first input that can spare it.
        let first = recipe.preferred_input();
        for index in first.into_iter().chain((0..inputs.len()).filter(|&index| Some(index) != first)) {
            let may_be_in_memory = Some(index) == in_memory;
            sources[index] = if may_be_in_memory {
                self.source(inputs[index])
            } else {
                Source::Operand(self.register(inputs[index]))
            };
        }
        let temporaries: SmallVec<[_; 4]> = (0..recipe.temporaries()).map(|_| self.temporary(Ty::Double)).collect();
        let to = (self.graph[id].ty != Ty::Void).then(|| self.result(id));
        self.emit(move |e| {
            let inputs: SmallVec<[_; 4]> = sources.iter().map(|&it| e.rm(it)).collect();
            let temporaries: SmallVec<[_; 4]> = temporaries.iter().map(|&it| e.xmm(it)).collect();
            let output = to.map_or(0, |to| e.reg(to).0 % super::FIRST_XMM);
            let memory = access.map(|(place, _)| e.mem(place));
            let accessed_at =
                recipe.emit(&mut e.a, &Places { inputs: &inputs, output, temporaries: &temporaries, memory });
            if let Some(((_, Some(trap)), offset)) = access.zip(accessed_at) {
                let site = e.describe(Action::Fault(trap));
                e.recorder.add(offset + 1, site);
            }
        });
    }
}
