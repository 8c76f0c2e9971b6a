//! Cloning, and making and copying arrays.

use crate::builder::calls::Invocation;
use crate::builder::{Outcome, Parser, Result};
use crate::editor::{Check, Path};
use crate::ir::*;
use crate::runtime::leaves;
use rjava_classfile::{Kind, descriptor};
use rjava_compiler::calls;
use rjava_runtime::threads::yielding::MOST_UNPOLLED_BYTES;
use rjava_runtime::{Class, Field, Method, known};

/// Copied element by element, so that escape analysis sees through it.
const LONGEST_UNROLLED_COPY: i64 = 6;
const MOST_COPIED_FIELDS: usize = 16;
const MOST_ROWS: i64 = 8;

impl Parser<'_, '_, '_> {
    pub(super) fn clone_object(&mut self, object: Id) -> Result<Option<Id>> {
        let stamp = self.b.e.stamp(object);
        let Some(class) = stamp.class.filter(|class| class.is_subtype_of(known().cloneable.class)) else {
            return Ok(None);
        };
        let may_be_exact = stamp.exact || !class.access.is_abstract() && self.may_guess(Reason::UnexpectedClass);
        if let Some(fields) = plain_fields(class).filter(|_| may_be_exact) {
            let is_exact = self.has_class(object, class);
            self.guard(is_exact, Reason::UnexpectedClass);
            let (copy, zero) = (self.allocate(class)?, self.b.e.int(0));
            for field in fields {
                let (access, stamp) = self.describe_field(field);
                let value = self.b.e.load(access, object, zero, None, stamp);
                self.b.e.store(access, [copy, zero, value], None);
            }
            return Ok(Some(copy));
        }
        if !(stamp.exact && class.is_array()) {
            return self.call_runtime(leaves::clone_object as _, stamp, Ty::Ref, &[object]).map(Some);
        }
        let (length, zero) = (self.b.e.property(Op::Length, object), self.b.e.int(0));
        let (is_short, mut long) = (self.is_short_copy(class, length), Vec::new());
        self.expect_short(is_short, &mut long);
        let copy = self.allocate_array(class, length)?;
        self.copy_elements(class, &[object, zero, copy, zero, length]);
        if long.is_empty() {
            return Ok(Some(copy));
        }
        let short = self.outcome(copy);
        self.b.e.merge(long);
        let copy = self.call_runtime(leaves::clone_object as _, stamp, Ty::Ref, &[object])?;
        let outcomes = self.outcome(copy).into_iter().chain(short).collect();
        Ok(Some(self.join(outcomes)))
    }

    pub(super) fn new_array_of(&mut self, mirror: Id, length: Id) -> Result<Option<Id>> {
        let (is_given, is_natural) =
            (self.b.e.is_null(mirror).negated(), self.b.e.compare_with(Test::Less.fails(), length, 0));
        self.guard(is_given, Reason::Intrinsic);
        self.guard(is_natural, Reason::Intrinsic);
        let component = self.b.e.property(Op::Mirrored, mirror);
        if let Op::Class(component) = self.b.e.graph[component].op {
            return component.array.get().map(|class| self.allocate_array(class, length)).transpose();
        }
        // The method's entry allocates.
        Ok(None)
    }

    /// A few rows are made one by one, so that escape analysis sees them. `None` if their number is not known.
    pub(in crate::builder) fn few_rows(&mut self, class: &'static Class, lengths: &[Id]) -> Result<Option<Id>> {
        let times = |rows: i64, &length: &Id| {
            Some(rows * self.b.e.graph.value_of(length).filter(|it| (1..=MOST_ROWS).contains(it))?)
                .filter(|&it| it <= MOST_ROWS)
        };
        let [outer @ .., last] = lengths else { return Ok(None) };
        if outer.iter().try_fold(1, times).is_none() || self.has_failed(Reason::Intrinsic) {
            return Ok(None);
        }
        let is_natural = self.b.e.compare_with(Test::Less.fails(), *last, 0);
        self.guard(is_natural, Reason::Intrinsic);
        self.with_rows(class, lengths).map(Some)
    }

    fn with_rows(&mut self, class: &'static Class, lengths: &[Id]) -> Result<Id> {
        let array = self.allocate_array(class, lengths[0])?;
        if let (Some(component), inner @ [_, ..]) = (class.component.get(), &lengths[1..]) {
            for index in 0..self.b.e.graph.value_of(lengths[0]).unwrap_or(0) {
                let (row, index) = (self.with_rows(component, inner)?, self.b.e.int(index as i32));
                self.b.e.store(Access::element(Kind::Reference), [array, index, row], None);
            }
        }
        Ok(array)
    }

    pub(super) fn array_copy(&mut self, method: &'static Method, call: &Invocation) -> Result<Vec<Outcome>> {
        let mut long = Vec::new();
        self.copy_if_short(&call.arguments, &mut long);
        let mut outcomes: Vec<_> = self.outcome(Id::NONE).into_iter().collect();
        if !long.is_empty() {
            self.b.e.merge(long);
            outcomes.extend(self.call_out(Callee::Direct(method), call)?);
        }
        Ok(outcomes)
    }

    fn copy_if_short(&mut self, arguments: &[Id], long: &mut Vec<Path>) {
        let &[source, from, target, to, count] = arguments else { unreachable!("arraycopy has five arguments") };
        let (given, wanted) = (self.b.e.stamp(source), self.b.e.stamp(target));
        let known_class = wanted.exact_class().filter(|&it| it.is_array() && given.is_instance_of(it) == Some(true));
        let Some(class) = known_class else {
            let copy = Op::Call(Callee::Leaf(calls::array_copy as *const () as usize, None));
            let answer = self.b.e.add(copy, Ty::Int, arguments, None, Stamp::of(Ty::Int));
            let is_short = self.b.e.compare_with(Test::Equal.fails(), answer, calls::LONG_COPY.into());
            self.expect_short(is_short, long);
            let succeeded = self.b.e.compare_with(Test::Disjoint.fails(), answer, 1);
            return self.guard(succeeded, Reason::Intrinsic);
        };
        let is_short = self.is_short_copy(class, count);
        self.expect_short(is_short, long);
        for (array, start) in [(source, from), (target, to)] {
            let checks = [self.b.e.is_null(array).negated(), self.b.e.compare_with(Test::Less.fails(), start, 0)];
            checks.into_iter().for_each(|check| self.guard(check, Reason::Intrinsic));
            let length = self.b.e.property(Op::Length, array);
            let room = self.b.e.binary(Binary::Sub, length, start);
            self.guard(Check(Test::Less.fails(), room, count), Reason::Intrinsic);
        }
        self.copy_elements(class, arguments);
    }

    /// A negative count is taken for a long one.
    fn is_short_copy(&mut self, class: &Class, count: Id) -> Check {
        self.b.e.compare_with(
            Test::Below.holds(),
            count,
            (MOST_UNPOLLED_BYTES >> class.layout.element_shift) as i64 + 1,
        )
    }

    /// Goes on if a leaf may do the copy. A path for the other case would cost short copies what a call makes unknown.
    fn expect_short(&mut self, is_short: Check, long: &mut Vec<Path>) {
        if self.b.expects_long_copies || self.b.e.decide(is_short) == Some(false) {
            self.continue_if(is_short, long);
        } else {
            self.guard(is_short, Reason::LongCopy);
        }
    }

    /// Takes the arguments of `System.arraycopy`, which have been checked.
    fn copy_elements(&mut self, class: &'static Class, arguments: &[Id]) {
        let kind = Access::element(descriptor::Kind::of_descriptor(&class.name[1..])).kind;
        let (e, access) = (&mut self.b.e, Access::element(kind));
        if let Some(count @ 0..=LONGEST_UNROLLED_COPY) = e.graph.value_of(arguments[4]) {
            let load = |offset| {
                let index = e.binary_with(Binary::Add, arguments[1], offset);
                e.load(access, arguments[0], index, None, Stamp::of_kind(kind))
            };
            for (value, offset) in (0..count).map(load).collect::<Vec<_>>().into_iter().zip(0..) {
                let index = e.binary_with(Binary::Add, arguments[3], offset);
                e.store(access, [arguments[2], index, value], None);
            }
            return;
        }
        self.b.e.effect(Op::Call(Callee::Leaf(leaves::element_copier(kind) as usize, Some(kind))), arguments, None);
    }
}

/// Those of an instance, if it has few and a copy of them is all that a clone takes.
fn plain_fields(class: &'static Class) -> Option<Vec<&'static Field>> {
    let fields: Vec<_> = class.ancestry().flat_map(Class::fields).filter(|field| !field.access.is_static()).collect();
    let is_plain =
        class.layout.shape == rjava_heap::Shape::Instance && class.is_initialized() && !class.has_finalizer();
    let has_hidden = class.ancestry().any(|it| !it.injected_fields().is_empty());
    (is_plain && !has_hidden && fields.len() <= MOST_COPIED_FIELDS).then_some(fields)
}
