//! From an invoke instruction to what stands in its place: an inlined method, an intrinsic or a call.

use super::dispatch::Virtual;
use super::members::declared_stamp;
use super::refusals::{Inlined, Refusal};
use super::{Outcome, Parser, Result};
use crate::ir::*;
use rjava_classfile::bytecode::InvokeKind;
use rjava_classfile::{Utf8, descriptor};
use rjava_runtime::Method;
use rjava_runtime::linking::pool::Callee as Resolution;
use rjava_runtime::meta::Linkage;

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
    /// If it is not inlined, its target may have to be looked up.
    pub saves_dispatch: bool,
}

impl Parser<'_, '_, '_> {
    pub(super) fn invoke(&mut self, kind: InvokeKind, index: u16) -> Result {
        let descriptor = self.method.version().pool.descriptor_of(index);
        let popped = descriptor::argument_slots(&descriptor) + usize::from(kind.has_receiver());
        let operands = &self.frame.slots[self.frame.slots.len() - popped..];
        let arguments = operands.iter().copied().filter(|&value| value != Id::NONE).collect();
        let rate = self.call_rate();
        let (frequency, count) = (self.caller.frequency * rate.map_or(1.0, |it| it.0), rate.map(|it| it.1));
        let call = Invocation { arguments, popped, descriptor, frequency, count, saves_dispatch: false };
        self.count_call();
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
                self.require_not_null(call.arguments[0])?;
                self.require_interface(
                    call.arguments[0],
                    Some(class).filter(|it| it.is_interface() && !method.is_constructor()),
                );
                self.call_direct(method, &call)
            }
            InvokeKind::Virtual | InvokeKind::Interface if let Some(resolution) = resolved.virtual_callee() => {
                let named = self.resolved(self.method.version().pool.member(index).class).class();
                self.require_not_null(call.arguments[0])?;
                match resolution {
                    Resolution::Handle(linkage) => self.call_linkage(linkage, call),
                    Resolution::Method(method) => self.call_virtual(Virtual { method, named, required: None }, &call),
                    Resolution::ViaSubinterface(method) => {
                        self.call_virtual(Virtual { method, named, required: named }, &call)
                    }
                }
            }
            _ => return Ok(None),
        };
        outcomes.map(Some)
    }

    fn call_linkage(&mut self, linkage: &'static Linkage, mut call: Invocation) -> Result<Vec<Outcome>> {
        if let Some(appendix) = linkage.appendix {
            let constant = self.b.e.constants.rooted(appendix, self.method.version());
            call.arguments.push(if let Some(index) = constant { self.b.e.object(index) } else { self.b.e.null() });
        }
        self.call_direct(linkage.adapter, &call)
    }

    pub(super) fn call_direct(&mut self, method: &'static Method, call: &Invocation) -> Result<Vec<Outcome>> {
        let body = self.current_body(method);
        if !self.b.e.is_reachable() {
            Ok(Vec::new())
        } else if body.must_be_interpreted() || body.is_root_constructor() && body.is_altered() {
            self.note_decision(body, call, Err(Refusal::Interpreted));
            self.call_out(Callee::Direct(body), call)
        } else if method.is_root_constructor() {
            self.construct_root(body, call)
        } else if let Some(linker) = method.linker {
            self.call_linker(method, linker, call)
        } else if let Some(outcomes) = self.intrinsic(body, call)? {
            self.note_decision(body, call, Ok(Inlined::Intrinsic));
            Ok(outcomes)
        } else {
            let verdict = self.judge(body, call);
            self.note_decision(body, call, verdict.map(|()| Inlined::Inline));
            if verdict.is_ok() { self.inline(body, call) } else { self.call_out(Callee::Direct(body), call) }
        }
    }

    /// A call of it stays right if it is replaced, since its entry then leads on.
    pub(super) fn current_body(&mut self, method: &Method) -> &'static Method {
        let body = method.current();
        self.b.e.constants.mention(body.version());
        body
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
