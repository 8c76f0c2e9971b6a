//! Calls through method handles: `invokeBasic` and the `linkTo` methods.
//!
//! A constant handle names its target. For any other, counting code notes where it has led. The library gives a handle
//! that is used often a lambda form of its own, in which it is a constant, so one test of the target opens up the rest.

use super::calls::Invocation;
use super::dispatch::{Candidate, Virtual};
use super::{Outcome, Parser, Result};
use crate::editor::Path;
use crate::ir::*;
use crate::tiering::Stage;
use rjava_classfile::{Kind, descriptor};
use rjava_runtime::execution::argument_kinds;
use rjava_runtime::linking::handles;
use rjava_runtime::meta::{Linker, address_of};
use rjava_runtime::{Class, Method, known};

const MISSING_ODDS: f32 = 1e-4;

impl Parser<'_, '_, '_> {
    pub(super) fn call_linker(
        &mut self,
        method: &'static Method,
        linker: Linker,
        call: &Invocation,
    ) -> Result<Vec<Outcome>> {
        // A lambda form is shared by all handles of its shape, so its counts say nothing of this one.
        let mut onward = Invocation { count: None, ..call.clone() };
        let subject =
            if linker == Linker::InvokeBasic { call.arguments.first().copied() } else { onward.arguments.pop() };
        let subject = subject.expect("a linker takes a handle or a member");
        let mut outcomes = match self.constant_target(linker, subject).filter(|it| self.fits(it, &onward)) {
            Some(target) => self.call_constant_target(linker, target, &onward)?,
            None if self.b.stage == Stage::Quick || matches!(linker, Linker::ToVirtual | Linker::ToInterface) => {
                Vec::new()
            }
            None => self.call_seen_targets(linker, subject, &onward)?,
        };
        if descriptor::return_kind(&call.descriptor) == Kind::Void {
            outcomes.iter_mut().for_each(|(_, value)| *value = Id::NONE);
        }
        outcomes.extend(self.call_unknown(Callee::Direct(method), method, call)?);
        Ok(outcomes)
    }

    fn constant_target(&self, linker: Linker, subject: Id) -> Option<&'static Method> {
        let Op::Object(index) = self.b.e.graph[subject].op else { return None };
        let object = self.b.e.constants.get(index);
        match linker {
            Linker::InvokeBasic if object.is_instance_of(known().method_handle.class) => handles::entry_of(object),
            _ if object.class() == known().member_name.class => handles::target_method(object),
            _ => None,
        }
    }

    fn fits(&self, target: &Method, call: &Invocation) -> bool {
        let types = call.arguments.iter().map(|&argument| self.b.e.graph[argument].ty);
        argument_kinds(target).map(|(_, kind)| Ty::of(kind)).eq(types)
            && [Ty::Void, Ty::of(target.result)].contains(&Ty::of(descriptor::return_kind(&call.descriptor)))
    }

    fn call_constant_target(
        &mut self,
        linker: Linker,
        method: &'static Method,
        call: &Invocation,
    ) -> Result<Vec<Outcome>> {
        self.b.e.constants.mention(method.version());
        if !matches!(linker, Linker::InvokeBasic | Linker::ToStatic) {
            self.require_not_null(call.arguments[0])?;
        }
        match linker {
            Linker::ToVirtual | Linker::ToInterface => {
                self.call_virtual(Virtual { method, named: None, required: None }, call)
            }
            _ => self.call_direct(method, call),
        }
    }

    /// Goes on where the linker has to be called after all.
    fn call_seen_targets(&mut self, linker: Linker, subject: Id, call: &Invocation) -> Result<Vec<Outcome>> {
        self.note_dispatch::<Method>(call.frequency);
        let seen = self.expected_targets();
        if seen.is_none() && self.b.stage != Stage::Counting {
            return Ok(Vec::new());
        }
        if linker == Linker::ToSpecial {
            self.require_not_null(call.arguments[0])?;
        }
        let mut unusual = Vec::new();
        let target = self.load_target(linker, subject, &mut unusual);
        self.count_target(target);
        let (mut seen, bet) = seen.map_or_else(Default::default, |it| (it.seen, it.bet));
        seen.rows.retain(|row| row.0.linker.is_none() && self.fits(row.0, call));
        let candidate = |&(method, count): &(&'static Method, u32)| {
            let check = self.b.e.compare_with(Test::Equal.holds(), target, address_of(method).into());
            Candidate { target: method, count, tests: [(check, count)].into_iter().collect() }
        };
        let candidates = seen.rows.iter().map(candidate).collect();
        let (outcomes, _) = self.call_candidates(candidates, seen.others, bet, call)?;
        unusual.extend(self.b.e.leave());
        self.b.e.merge(unusual);
        Ok(outcomes)
    }

    /// The address of the method, or zero. Adds to `unusual` the paths on which a link to it is null.
    fn load_target(&mut self, linker: Linker, subject: Id, unusual: &mut Vec<Path>) -> Id {
        let mut object = self.unless_null(subject, unusual);
        if linker == Linker::InvokeBasic {
            let form = (known().method_handle.class, known().method_handle.form.bytes());
            for (class, offset) in [form, (known().lambda_form.class, known().lambda_form.entry.bytes())] {
                let next = self.load_reference(object, class, offset);
                object = self.unless_null(next, unusual);
            }
        }
        let offset = known().member_name.vm_target.bytes() as i32;
        let (access, zero) =
            (Access { place: Place::Raw, kind: Kind::Int, mode: Mode::Plain, offset }, self.b.e.long(0));
        self.b.e.load(access, object, zero, None, Stamp::range(0, i32::MAX.into()))
    }

    fn load_reference(&mut self, object: Id, class: &'static Class, offset: u32) -> Id {
        let field = class.fields().iter().find(|field| !field.access.is_static() && field.offset == offset);
        let ((access, stamp), zero) = (self.describe_field(field.expect("a known field")), self.b.e.int(0));
        self.b.e.load(access, object, zero, None, stamp)
    }

    fn unless_null(&mut self, value: Id, unusual: &mut Vec<Path>) -> Id {
        let is_null = self.b.e.is_null(value);
        if self.may_guess(Reason::Intrinsic) {
            self.guard(is_null.negated(), Reason::Intrinsic);
        }
        let [null, other] = self.b.e.branch(is_null, MISSING_ODDS);
        unusual.extend(null);
        self.b.e.merge(other.into_iter().collect());
        value
    }
}
