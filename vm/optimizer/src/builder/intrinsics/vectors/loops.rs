//! The bet that a variable which enters a loop with a vector keeps that vector's class. Without it, calls on an
//! accumulator would depend on profiles, which all species share.

use crate::builder::Parser;
use crate::ir::*;

impl Parser<'_, '_, '_> {
    /// For a new phi of the loop that starts at the current instruction.
    pub(in crate::builder) fn expect_same_species(&mut self, phi: Id) {
        let on_entry = self.b.e.stamp(self.b.e.graph[phi].inputs[0]);
        let class = on_entry.exact_class().filter(|&class| on_entry.excludes(0) && Wrapper::of(class).is_some());
        if let Some(class) = class.filter(|_| !self.has_failed(Reason::UnexpectedClass)) {
            self.b.e.graph[phi].stamp = Stamp::exactly(class);
        }
    }

    /// Just before the loop, which starts at the current instruction, is closed with these values.
    pub(in crate::builder) fn check_species(&mut self, header: BlockId, values: &[Id]) {
        for (index, &value) in values.iter().enumerate() {
            let stamp = self.b.e.graph[self.b.e.graph[header].phis[index]].stamp;
            if let Some(class) = stamp.exact_class().filter(|&class| is_in_vector_api(class)) {
                let (state, trap) =
                    (self.state_at(self.bci, self.frame.slots.len()), self.trap(Reason::UnexpectedClass));
                let is_null = self.b.e.is_null(value);
                self.b.e.guard(is_null.negated(), trap, state);
                let has_class = self.has_class(value, class);
                self.b.e.guard(has_class, trap, state);
            }
        }
    }
}
