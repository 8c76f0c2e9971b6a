//! The methods of `Class`.

use crate::builder::{Outcome, Parser};
use crate::editor::Check;
use crate::ir::*;
use rjava_classfile::Kind;
use rjava_compiler::intrinsics::ClassQuery;
use rjava_runtime::Class;
use std::mem::offset_of;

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
            (ClassQuery::Superclass, Op::Class(class)) => match class.super_class.get() {
                Some(parent) if !class.is_interface() => e.mirror(parent),
                _ => e.null(),
            },
            (ClassQuery::IsInterface, _) => {
                let is_interface = self.is_interface(class);
                self.b.e.truth(is_interface)
            }
            (ClassQuery::IsPrimitive, _) => {
                let kind = self.in_class(class, offset_of!(Class, kind), Kind::Byte);
                let is_primitive = self.b.e.compare_with(Test::Equal.fails(), kind, Kind::Reference as i64);
                self.b.e.truth(is_primitive)
            }
            (ClassQuery::IsHidden, _) => self.in_class(class, offset_of!(Class, is_hidden), Kind::Byte),
            (ClassQuery::ComponentType, _) => {
                let component = e.property(Op::Component, class);
                self.mirror_or_null(component)
            }
            (ClassQuery::Superclass, _) => {
                let parent = self.in_class(class, offset_of!(Class, super_class), Kind::Int);
                let (is_interface, none) = (self.is_interface(class), self.b.e.int(0));
                let parent = self.b.e.select(is_interface, none, parent);
                self.mirror_or_null(parent)
            }
            _ => return None,
        })
    }

    /// What lies at that offset in a class's record.
    fn in_class(&mut self, class: Id, offset: usize, kind: Kind) -> Id {
        let access = Access { place: Place::Raw, kind, mode: Mode::Plain, offset: offset as i32 };
        let (base, address) = (self.b.e.null(), self.b.e.convert(Ty::Long, class));
        self.b.e.load(access, base, address, None, Stamp::of_kind(kind))
    }

    fn is_interface(&mut self, class: Id) -> Check {
        let flags = self.in_class(class, offset_of!(Class, access), Kind::Char);
        self.b.e.compare_with(Test::Disjoint.fails(), flags, rjava_classfile::Access::INTERFACE.into())
    }

    fn mirror_or_null(&mut self, class: Id) -> Id {
        let is_none = self.b.e.compare_with(Test::Equal.holds(), class, 0);
        let [none, some] = self.b.e.branch(is_none, 0.2);
        self.b.e.merge(some.into_iter().collect());
        let (mirror, null) = (self.b.e.property(Op::Mirror, class), self.b.e.null());
        let outcomes = self.outcome(mirror).into_iter().chain(none.map(|path| (path, null))).collect();
        self.join(outcomes)
    }

    pub(super) fn is_instance_of_mirror(&mut self, mirror: Id, object: Id) -> Vec<Outcome> {
        let (wanted, is_null) = (self.b.e.property(Op::Mirrored, mirror), self.b.e.is_null(object));
        let [null, other] = self.b.e.branch(is_null, 0.1);
        self.b.e.merge(other.into_iter().collect());
        let class = self.b.e.property(Op::ClassOf, object);
        self.test_outcomes(Check(Test::Subtype.holds(), class, wanted), null)
    }
}
