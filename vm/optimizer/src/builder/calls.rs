//! From an invoke instruction to the methods that it can run: by exact class, by the class hierarchy, by the profile,
//! and through method handles that are constants.

use super::branches::MATURE;
use super::members::declared_stamp;
use super::{Outcome, Parser, Result};
use crate::ir::*;
use crate::runtime::hierarchy::Assumption;
use rjava_classfile::bytecode::InvokeKind;
use rjava_classfile::{Utf8, descriptor};
use rjava_runtime::linking::pool::Callee as Resolution;
use rjava_runtime::linking::{find_implementation, handles, itable_slot};
use rjava_runtime::meta::{Dispatch, Linkage, Linker};
use rjava_runtime::{Class, Method};

/// A receiver class gets a test of its own if it has this share of the calls.
const LEAST_SHARE: f32 = 0.25;

/// A call in progress. Its operands stay on the stack until it is over.
#[derive(Clone)]
pub struct Invocation {
    pub arguments: Inputs,
    /// How many slots the instruction pops.
    pub popped: usize,
    pub descriptor: Utf8<'static>,
    /// How often it runs for each run of the compiled method.
    pub frequency: f32,
    /// How often the profile has seen it, if there is one.
    pub count: Option<u32>,
}

impl Parser<'_, '_, '_> {
    pub(super) fn invoke(&mut self, kind: InvokeKind, index: u16) -> Result {
        let descriptor = self.method.version().pool.descriptor_of(index);
        let popped = descriptor::argument_slots(&descriptor) + usize::from(kind.has_receiver());
        let operands = &self.frame.slots[self.frame.slots.len() - popped..];
        let arguments = operands.iter().copied().filter(|&value| value != Id::NONE).collect();
        let counts = self.profile.and_then(|profile| Some((profile.call_count(self.bci)?, profile.entries().max(1))));
        let frequency = self.caller.frequency * counts.map_or(1.0, |(count, entries)| count as f32 / entries as f32);
        let call = Invocation { arguments, popped, descriptor, frequency, count: counts.map(|(count, _)| count) };
        match self.link(kind, index, call)? {
            Some(outcomes) => self.finish(popped, outcomes)?,
            None => self.unresolved(),
        }
        Ok(())
    }

    /// `None` if the instruction has not been resolved.
    fn link(&mut self, kind: InvokeKind, index: u16, call: Invocation) -> Result<Option<Vec<Outcome>>> {
        let (resolved, class) = (self.resolved(index), self.method.class());
        let outcomes = match kind {
            InvokeKind::Dynamic if let Some(linkage) = self.method.dynamic_site(self.bci).linkage.get() => {
                self.call_linkage(linkage, call)
            }
            InvokeKind::Static if let Some(method) = resolved.static_callee().or(resolved.pending_callee()) => {
                self.ensure_initialized(method.class())?;
                self.call_direct(method, &call)
            }
            InvokeKind::Special if let Some(method) = resolved.special_callee() => {
                self.require_receiver(&call, Some(class).filter(|it| it.is_interface() && !method.is_constructor()))?;
                self.call_direct(method, &call)
            }
            InvokeKind::Virtual | InvokeKind::Interface if let Some(resolution) = resolved.virtual_callee() => {
                let named = self.resolved(self.method.version().pool.member(index).class).class();
                self.require_receiver(&call, named.filter(|_| matches!(resolution, Resolution::ViaSubinterface(_))))?;
                match resolution {
                    Resolution::Handle(linkage) => self.call_linkage(linkage, call),
                    Resolution::Method(method) | Resolution::ViaSubinterface(method) => {
                        self.call_virtual(method, named, &call)
                    }
                }
            }
            _ => return Ok(None),
        };
        outcomes.map(Some)
    }

    fn require_receiver(&mut self, call: &Invocation, interface: Option<&'static Class>) -> Result {
        let receiver = call.arguments[0];
        self.require_not_null(receiver)?;
        let Some(interface) = interface else { return Ok(()) };
        // Where the profile has few classes, testing for them first spares the search.
        let seen = self.classes_seen().filter(|seen| seen.others == 0 && self.may_guess(Reason::UnexpectedClass));
        let is_settled = seen.is_some_and(|it| {
            it.total() >= MATURE && it.seen.iter().flatten().all(|row| row.0.is_subtype_of(interface))
        });
        if !is_settled || !self.guard_seen_classes(receiver) {
            let check = self.is_instance(receiver, interface);
            self.guard(check, Reason::Unsupported);
        }
        Ok(())
    }

    /// Whether it could make sure that the receiver is of the only class that has been seen.
    fn guard_seen_classes(&mut self, receiver: Id) -> bool {
        let Some([Some((class, _)), None]) = self.classes_seen().map(|it| it.seen) else { return false };
        let check = self.has_class(receiver, class);
        let is_possible = self.b.e.decide(check) != Some(false);
        if is_possible {
            self.guard(check, Reason::UnexpectedClass);
        }
        is_possible
    }

    fn call_linkage(&mut self, linkage: &'static Linkage, mut call: Invocation) -> Result<Vec<Outcome>> {
        if let Some(appendix) = linkage.appendix {
            let constant = self.b.e.constants.rooted(appendix, self.method.version());
            call.arguments.push(if let Some(index) = constant { self.b.e.object(index) } else { self.b.e.null() });
        }
        self.call_direct(linkage.adapter, &call)
    }

    /// The receiver is not null. `named` is the class in the instruction.
    fn call_virtual(
        &mut self,
        method: &'static Method,
        named: Option<&'static Class>,
        call: &Invocation,
    ) -> Result<Vec<Outcome>> {
        let stamp = self.b.e.stamp(call.arguments[0]);
        let bound = [stamp.class, named]
            .into_iter()
            .flatten()
            .find(|it| !it.is_interface() && it.is_subtype_of(method.class()));
        // The class's own version of an interface's method can be reached through the vtable.
        let in_class = bound.and_then(|class| select(class, method)).filter(|it| !it.class().is_interface());
        let method = in_class.filter(|_| method.class().is_interface()).unwrap_or(method);
        if let Some(outcomes) = self.virtual_intrinsic(method, call)? {
            return Ok(outcomes);
        }
        let target = match method.dispatch() {
            Dispatch::Direct => Some(method),
            _ if stamp.exact => stamp.class.and_then(|class| select(class, method)),
            Dispatch::Vtable(index) => self.only_target(bound.unwrap_or(method.class()), index),
            Dispatch::Itable(_) => None,
        };
        match target {
            Some(target) => self.call_direct(target, call),
            None => self.call_by_profile(method, call),
        }
    }

    fn only_target(&mut self, within: &'static Class, index: u16) -> Option<&'static Method> {
        let assumption = Assumption::find(within, index).filter(|it| !it.target.access.is_abstract())?;
        self.b.e.constants.assume(assumption);
        Some(assumption.target)
    }

    fn call_by_profile(&mut self, method: &'static Method, call: &Invocation) -> Result<Vec<Outcome>> {
        let (receiver, seen) = (call.arguments[0], self.classes_seen().unwrap_or_default());
        let mut rows: Vec<_> = seen
            .seen
            .iter()
            .flatten()
            .filter_map(|&(class, count)| Some((class, count, select(class, method)?)))
            .collect();
        rows.retain(|&(class, ..)| {
            let check = self.has_class(receiver, class);
            self.b.e.decide(check) != Some(false)
        });
        let total = rows.iter().map(|row| row.1 as f32).sum::<f32>() + seen.others as f32;
        let is_complete = seen.others == 0 && total >= MATURE as f32 / 2.0 && self.may_guess(Reason::UnexpectedClass);
        let (mut outcomes, mut left) = (Vec::new(), total + 1.0);
        for (number, &(class, count, target)) in rows.iter().enumerate() {
            let (check, share) = (self.has_class(receiver, class), count as f32 / total.max(1.0));
            let call = Invocation { frequency: call.frequency * share, count: Some(count), ..call.clone() };
            let body = self.current_body(target);
            if is_complete && number + 1 == rows.len() {
                self.guard(check, Reason::UnexpectedClass);
                outcomes.extend(self.call_direct(target, &call)?);
            } else if is_complete || share > 0.9 || share >= LEAST_SHARE && self.wants_to_inline(body, &call) {
                let [matches, differs] = self.b.e.branch(check, count as f32 / left);
                self.go_on(matches, |parser| parser.call_direct(target, &call).map(|more| outcomes.extend(more)))?;
                self.go_on(differs, |_| Ok(()))?;
                left -= count as f32;
            }
        }
        if self.b.e.is_reachable() {
            outcomes.extend(self.call_out(Callee::Dispatched(method), call)?);
        }
        Ok(outcomes)
    }

    pub(super) fn call_direct(&mut self, method: &'static Method, call: &Invocation) -> Result<Vec<Outcome>> {
        let body = self.current_body(method);
        if !self.b.e.is_reachable() {
            Ok(Vec::new())
        } else if body.must_be_interpreted() || body.is_root_constructor() && body.is_altered() {
            self.call_out(Callee::Direct(body), call)
        } else if method.is_root_constructor() {
            self.construct_root(body, call)
        } else if let Some(outcomes) = self.through_linker(method, call)? {
            Ok(outcomes)
        } else if let Some(outcomes) = self.intrinsic(body, call)? {
            Ok(outcomes)
        } else if self.wants_to_inline(body, call) {
            self.inline(body, call)
        } else {
            self.call_out(Callee::Direct(body), call)
        }
    }

    /// A call of it stays right if it is replaced, since its entry then leads on.
    fn current_body(&mut self, method: &Method) -> &'static Method {
        let body = method.current();
        self.b.e.constants.mention(body.version());
        body
    }

    /// Skips `invokeBasic` or a `linkTo` method whose destination is a constant.
    fn through_linker(&mut self, method: &'static Method, call: &Invocation) -> Result<Option<Vec<Outcome>>> {
        let Some(linker) = method.linker else { return Ok(None) };
        let mut call = call.clone();
        let subject =
            if linker == Linker::InvokeBasic { call.arguments.first().copied() } else { call.arguments.pop() };
        let Some(Op::Object(index)) = subject.map(|it| self.b.e.graph[it].op) else { return Ok(None) };
        let object = self.b.e.constants.get(index);
        let target = match linker {
            Linker::InvokeBasic if object.is_instance_of(rjava_runtime::known().method_handle.class) => {
                handles::entry_of(object)
            }
            _ if object.class() == rjava_runtime::known().member_name.class => handles::target_method(object),
            _ => None,
        };
        let types = call.arguments.iter().map(|&argument| self.b.e.graph[argument].ty);
        let fits = |target: &&Method| {
            rjava_runtime::execution::argument_kinds(target).map(|(_, kind)| Ty::of(kind)).eq(types.clone())
                && [Ty::Void, Ty::of(target.result)].contains(&Ty::of(descriptor::return_kind(&call.descriptor)))
        };
        let Some(target) = target.filter(fits) else { return Ok(None) };
        self.b.e.constants.mention(target.version());
        // A lambda form is shared by all handles of its shape, so its counts say nothing of this one.
        call.count = None;
        if !matches!(linker, Linker::InvokeBasic | Linker::ToStatic) {
            self.require_not_null(call.arguments[0])?;
        }
        let outcomes = match linker {
            Linker::ToVirtual | Linker::ToInterface => self.call_virtual(target, None, &call)?,
            _ => self.call_direct(target, &call)?,
        };
        let is_void = descriptor::return_kind(&call.descriptor) == rjava_classfile::Kind::Void;
        Ok(Some(outcomes.into_iter().map(|(path, value)| (path, if is_void { Id::NONE } else { value })).collect()))
    }

    /// The state of this frame while the call runs.
    pub(super) fn state_within(&mut self, call: &Invocation) -> StateId {
        self.state_at(self.bci, self.frame.slots.len() - call.popped)
    }

    pub(super) fn call_out(&mut self, callee: Callee, call: &Invocation) -> Result<Vec<Outcome>> {
        self.offer_checkpoint(self.bci);
        let result = descriptor::return_type(&call.descriptor);
        let (ty, state) = (Ty::of(descriptor::return_kind(&call.descriptor)), self.state_within(call));
        let value =
            self.call(callee, declared_stamp(self.method.class(), result), ty, &call.arguments, state, false)?;
        Ok(self.outcome(value).into_iter().collect())
    }
}

/// What a call runs for a receiver of exactly this class, unless that is an error.
fn select(class: &'static Class, method: &'static Method) -> Option<&'static Method> {
    let selected = match method.dispatch() {
        _ if !class.is_subtype_of(method.class()) => None,
        Dispatch::Direct => Some(method),
        Dispatch::Vtable(index) => class.vtable().get(usize::from(index))?.get(),
        Dispatch::Itable(_) => itable_slot(class, method)
            .and_then(|slot| slot.get())
            .or_else(|| find_implementation(class, method).ok().filter(|it| it.access.is_public())),
    };
    selected.filter(|it| !it.access.is_abstract())
}
