//! Allocation and type tests.

use super::calls::Invocation;
use super::evidence::{Expected, MATURE};
use super::{Outcome, Parser, Result};
use crate::editor::{Check, Path};
use crate::ir::*;
use rjava_compiler::calls;
use rjava_heap::Ref;
use rjava_runtime::{Class, Method, Obj, Thread, known};

impl Parser<'_, '_, '_> {
    pub(super) fn new_instance(&mut self, index: u16) -> Result {
        let resolved = self.resolved(index);
        let is_concrete = |class: &&Class| !class.access.is_abstract() && *class != known().class.class;
        let Some(class) = resolved.class_to_instantiate().or(resolved.class().filter(is_concrete)) else {
            self.unresolved();
            return Ok(());
        };
        self.ensure_initialized(class)?;
        let object = self.allocate(class)?;
        self.replace(0, object);
        Ok(())
    }

    pub(super) fn allocate(&mut self, class: &'static Class) -> Result<Id> {
        let state = self.state_before();
        Ok(self.b.e.add(Op::New(class), Ty::Ref, &[], Some(state), Stamp::exactly(class)))
    }

    /// `Object`'s constructor does nothing, unless the object has a finalizer.
    pub(super) fn construct_root(&mut self, method: &'static Method, call: &Invocation) -> Result<Vec<Outcome>> {
        let class = self.b.e.property(Op::ClassOf, call.arguments[0]);
        let has_finalizer = self.b.e.property(Op::HasFinalizer, class);
        let is_plain = self.b.e.compare_with(Test::Equal.holds(), has_finalizer, 0);
        if !self.b.e.decide(is_plain).unwrap_or_else(|| !self.has_failed(Reason::Intrinsic)) {
            return self.call_out(Callee::Direct(method), call);
        }
        self.b.e.constants.build_on(method);
        self.guard(is_plain, Reason::Intrinsic);
        Ok(self.outcome(Id::NONE).into_iter().collect())
    }

    pub(super) fn new_array(&mut self, class: Option<&'static Class>) -> Result {
        match class {
            Some(class) => self.allocate_array(class, self.peek(1)).map(|array| self.replace(1, array))?,
            None => self.unresolved(),
        }
        Ok(())
    }

    pub(super) fn allocate_array(&mut self, class: &'static Class, length: Id) -> Result<Id> {
        let (check, operand) = (self.b.e.compare_with(Test::Less.fails(), length, 0), self.b.e.class(class));
        self.require(check, Reason::NegativeSize, calls::new_array as _, &[operand, length])?;
        let state = self.state_before();
        Ok(self.b.e.add(Op::NewArray(class), Ty::Ref, &[length], Some(state), Stamp::exactly(class)))
    }

    pub(super) fn new_multi_array(&mut self, index: u16, dimensions: u8) -> Result {
        let Some(class) = self.resolved(index).class() else {
            self.unresolved();
            return Ok(());
        };
        let given: Vec<Id> = (1..=dimensions).rev().map(|slots| self.peek(slots.into())).collect();
        if let Some(array) = self.few_rows(class, &given)? {
            self.replace(dimensions.into(), array);
            return Ok(());
        }
        let count = self.b.e.int(dimensions.into());
        let lengths = self.allocate_array(known().primitive_array(rjava_classfile::Kind::Int), count)?;
        for dimension in 0..dimensions {
            let inputs = [lengths, self.b.e.int(dimension.into()), self.peek((dimensions - dimension).into())];
            self.b.e.store(Access::element(rjava_classfile::Kind::Int), inputs, None);
        }
        let arguments = [self.b.e.class(class), lengths];
        let array = self.call_runtime(new_multi_array as _, Stamp::exactly(class), Ty::Ref, &arguments)?;
        self.replace(dimensions.into(), array);
        Ok(())
    }

    /// For an object that is not null.
    pub(super) fn is_instance(&mut self, object: Id, class: &'static Class) -> Check {
        Check(Test::Subtype.holds(), self.b.e.property(Op::ClassOf, object), self.b.e.class(class))
    }

    pub(super) fn has_class(&mut self, object: Id, class: &'static Class) -> Check {
        Check(Test::Equal.holds(), self.b.e.property(Op::ClassOf, object), self.b.e.class(class))
    }

    /// Goes on with the value not null. Returns the path on which it is, unless the profile says that there is none.
    pub(super) fn set_null_aside(&mut self, value: Id) -> Option<Path> {
        let is_null = self.b.e.is_null(value);
        if self.expects_no_null() && self.b.e.decide(is_null).is_none() {
            self.guard(is_null.negated(), Reason::NullCheck);
        }
        let [null, other] = self.b.e.branch(is_null, 0.1);
        self.b.e.merge(other.into_iter().collect());
        null
    }

    /// If a test has only ever seen one class, checks for that, which tells later code more and may be quicker.
    fn guess_class(&mut self, object: Id, wanted: &'static Class) {
        if self.b.e.stamp(object).is_instance_of(wanted).is_some() || Stamp::instance_of(wanted).exact {
            return;
        }
        let Expected { seen, bet } = self.expected_classes();
        let (&[(class, count)], Some(reason)) = (&seen.rows[..], bet) else { return self.count_class_of(object) };
        let check = self.has_class(object, class);
        if count >= 4 * MATURE && self.b.e.decide(check).is_none() {
            self.guard(check, reason);
        }
    }

    /// A test of null needs no class, and so may never have resolved it.
    fn class_to_test(&mut self, index: u16) -> Option<&'static Class> {
        let class = self.resolved(index).class();
        if class.is_none() {
            let is_null = self.b.e.is_null(self.peek(1));
            self.guard(
                is_null,
                if self.has_failed(Reason::Unresolved) { Reason::Unsupported } else { Reason::Unresolved },
            );
        }
        class
    }

    pub(super) fn check_cast(&mut self, index: u16) -> Result {
        self.class_to_test(index).map_or(Ok(()), |class| self.cast(self.peek(1), class))
    }

    pub(super) fn cast(&mut self, object: Id, class: &'static Class) -> Result {
        if class == known().object.class || self.b.e.stamp(object).is_instance_of(class) == Some(true) {
            return Ok(());
        }
        let null = self.set_null_aside(object);
        self.guess_class(object, class);
        let check @ Check(_, from, to) = self.is_instance(object, class);
        self.require(check, Reason::ClassCheck, calls::throw_bad_cast as _, &[from, to])?;
        let outcomes = self.outcome(object).into_iter().chain(null.map(|path| (path, object))).collect();
        self.join(outcomes);
        Ok(())
    }

    pub(super) fn instance_of(&mut self, index: u16) -> Result {
        let object = self.peek(1);
        let outcomes = match self.class_to_test(index) {
            Some(class) => {
                let null = self.set_null_aside(object);
                self.guess_class(object, class);
                let check = self.is_instance(object, class);
                self.test_outcomes(check, null)
            }
            None => {
                let zero = self.b.e.int(0);
                self.outcome(zero).into_iter().collect()
            }
        };
        self.finish(1, outcomes)
    }

    /// 1 where the check holds, and 0 where it fails and on another path.
    pub(super) fn test_outcomes(&mut self, check: Check, also_false: Option<Path>) -> Vec<Outcome> {
        let truth = self.b.e.truth(check);
        let zero = self.b.e.int(0);
        self.outcome(truth).into_iter().chain(also_false.map(|path| (path, zero))).collect()
    }
}

extern "C" fn new_multi_array(t: Thread, class: &'static Class, lengths: Obj<'_>) -> Option<Ref> {
    let lengths = lengths.elements::<i32>().iter().map(|length| length.get()).collect::<smallvec::SmallVec<[i32; 4]>>();
    calls::entry(t, |t| calls::multi_array(t, class, &lengths))
}
