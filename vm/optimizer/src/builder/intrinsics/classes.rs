//! The methods of `Class`.

use crate::builder::{Outcome, Parser};
use crate::editor::Check;
use crate::ir::*;
use rjava_compiler::intrinsics::ClassQuery;

impl Parser<'_, '_, '_> {
    pub(super) fn class_query(&mut self, query: ClassQuery, arguments: &[Id]) -> Option<Id> {
        let e = &mut self.b.e;
        let class = e.property(Op::Mirrored, arguments[0]);
        Some(match (query, e.graph[class].op) {
            (ClassQuery::IsArray, _) => {
                let component = e.property(Op::Component, class);
                let check = e.compare_with(Test::Equal.fails(), component, 0);
                e.truth(check)
            }
            (ClassQuery::IsAssignableFrom, _) => {
                let is_given = e.is_null(arguments[1]).negated();
                self.guard(is_given, Reason::Intrinsic);
                let other = self.b.e.property(Op::Mirrored, arguments[1]);
                self.b.e.truth(Check(Test::Subtype.holds(), other, class))
            }
            (ClassQuery::IsInterface, Op::Class(class)) => e.int(class.is_interface().into()),
            (ClassQuery::IsPrimitive, Op::Class(class)) => e.int(class.is_primitive().into()),
            (ClassQuery::Modifiers, Op::Class(class)) => e.int(class.modifiers().into()),
            (ClassQuery::IsHidden, Op::Class(class)) => e.int(class.is_hidden.into()),
            (ClassQuery::ComponentType, Op::Class(class)) => match class.component.get() {
                Some(component) => e.mirror(component),
                None => e.null(),
            },
            _ => return None,
        })
    }

    pub(super) fn is_instance_of_mirror(&mut self, mirror: Id, object: Id) -> Vec<Outcome> {
        let (wanted, is_null) = (self.b.e.property(Op::Mirrored, mirror), self.b.e.is_null(object));
        let [null, other] = self.b.e.branch(is_null, 0.1);
        self.b.e.merge(other.into_iter().collect());
        let class = self.b.e.property(Op::ClassOf, object);
        self.test_outcomes(Check(Test::Subtype.holds(), class, wanted), null)
    }
}
