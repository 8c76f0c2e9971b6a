//! From a virtual or interface call to its targets: by exact class, by the class hierarchy, and by the profile.

use super::calls::Invocation;
use super::evidence::Expected;
use super::refusals::Refusal;
use super::{Outcome, Parser, Result};
use crate::editor::Check;
use crate::ir::*;
use crate::runtime::hierarchy::{self, Assumption};
use rjava_compiler::profile::Classes;
use rjava_runtime::linking::{find_implementation, itable_slot};
use rjava_runtime::meta::Dispatch;
use rjava_runtime::{Class, Method};
use smallvec::SmallVec;

/// A target gets a test of its own if it has this share of the calls that get as far, and is inlined.
const LEAST_SHARE: f32 = 0.11;
/// The same if it is called.
const LEAST_SHARE_TO_CALL: f32 = 0.9;
/// With no more targets than this in all, tests are quicker than dispatch.
const FEW_TARGETS: usize = 2;

/// A method that a call has run, with the tests of which one must hold for it to run again.
pub(super) struct Candidate {
    pub target: &'static Method,
    pub count: u32,
    pub tests: SmallVec<[(Check, u32); 2]>,
}

/// A virtual or interface call, as its instruction or method handle has it.
#[derive(Clone, Copy)]
pub(super) struct Virtual {
    pub method: &'static Method,
    /// The class in the instruction.
    pub named: Option<&'static Class>,
    /// An interface that the receiver must implement, although dispatch would not notice.
    pub required: Option<&'static Class>,
}

impl Parser<'_, '_, '_> {
    /// The receiver is not null.
    pub(super) fn call_virtual(&mut self, mut site: Virtual, call: &Invocation) -> Result<Vec<Outcome>> {
        let receiver = call.arguments[0];
        self.guess_implementer(site, receiver);
        let stamp = self.b.e.stamp(receiver);
        let is_bound = |class: &&'static Class| !class.is_interface() && class.is_subtype_of(site.method.class());
        let bound = [stamp.class, site.named].into_iter().flatten().find(is_bound);
        // The class's own version of an interface's method can be reached through the vtable.
        let in_class = bound.and_then(|class| select(class, site.method)).filter(|it| !it.class().is_interface());
        if let Some(method) = in_class.filter(|_| site.method.class().is_interface()) {
            site.method = method;
            self.require_interface(receiver, site.required.take());
        }
        if let Some(outcomes) = self.virtual_intrinsic(site.method, call)? {
            return Ok(outcomes);
        }
        let target = match site.method.dispatch() {
            Dispatch::Direct => Some(site.method),
            _ if stamp.exact => stamp.class.and_then(|class| select(class, site.method)),
            Dispatch::Vtable(index) => self.only_target(bound.unwrap_or(site.method.class()), index),
            Dispatch::Itable(_) => None,
        };
        let Some(target) = target else { return self.call_by_profile(site, call) };
        self.require_interface(receiver, site.required);
        self.call_direct(target, call)
    }

    pub(super) fn require_interface(&mut self, receiver: Id, interface: Option<&'static Class>) {
        if let Some(interface) = interface {
            let check = self.is_instance(receiver, interface);
            self.guard(check, Reason::Unsupported);
        }
    }

    /// If one class and its subclasses are all that implement the interface, checks for that class. An interface call
    /// has to check its receiver anyway, so this costs no more than an assumption would.
    fn guess_implementer(&mut self, site: Virtual, receiver: Id) {
        let interface = site.named.unwrap_or(site.method.class());
        let is_open = self.b.e.stamp(receiver).class.is_none_or(|class| class.is_interface() || class.depth == 0);
        if !interface.is_interface() || !is_open || !self.may_guess(Reason::UnexpectedClass) {
            return;
        }
        let Some(class) = hierarchy::only_implementer(interface) else { return };
        let Expected { seen, bet } = self.expected_classes();
        if bet.is_none() || seen.rows.len() > 1 {
            let check = self.is_instance(receiver, class);
            self.guard(check, Reason::UnexpectedClass);
        }
    }

    fn only_target(&mut self, within: &'static Class, index: u16) -> Option<&'static Method> {
        let assumption = Assumption::find(within, index).filter(|it| !it.target.access.is_abstract())?;
        self.b.e.constants.assume(assumption);
        Some(assumption.target)
    }

    fn call_by_profile(&mut self, site: Virtual, call: &Invocation) -> Result<Vec<Outcome>> {
        let (receiver, Expected { seen, bet }) = (call.arguments[0], self.expected_classes());
        let candidates = self.candidates(site, receiver, &seen);
        if bet.is_none() || candidates.len() != 1 {
            self.note_dispatch::<Class>(call.frequency);
            self.count_class_of(receiver);
        }
        let (mut outcomes, rest) = self.call_candidates(candidates, seen.others, bet, call)?;
        self.require_interface(receiver, site.required);
        outcomes.extend(self.call_unknown(
            Callee::Dispatched(site.method),
            site.method,
            &Invocation { frequency: rest, ..call.clone() },
        )?);
        Ok(outcomes)
    }

    /// The most frequent comes first.
    fn candidates(&mut self, site: Virtual, receiver: Id, seen: &Classes) -> Vec<Candidate> {
        let is_fit = |class: &'static Class| site.required.is_none_or(|interface| class.is_subtype_of(interface));
        let mut groups: Vec<(Candidate, &'static Class)> = Vec::new();
        for &(class, count) in seen.rows.iter().filter(|row| is_fit(row.0)) {
            let check = self.has_class(receiver, class);
            let Some(target) = select(class, site.method).filter(|_| self.b.e.decide(check) != Some(false)) else {
                continue;
            };
            match groups.iter_mut().find(|group| group.0.target == target) {
                Some((candidate, common)) => {
                    candidate.count = candidate.count.saturating_add(count);
                    candidate.tests.push((check, count));
                    *common = common.ancestry().find(|&it| class.is_subtype_of(it)).unwrap_or(common);
                }
                None => {
                    groups.push((Candidate { target, count, tests: [(check, count)].into_iter().collect() }, class))
                }
            }
        }
        for (candidate, common) in groups.iter_mut().filter(|group| group.0.tests.len() > 1 || seen.others > 0) {
            // One test serves for all the classes that inherit the target, seen or not.
            let Dispatch::Vtable(index) = candidate.target.dispatch() else { continue };
            let holder = candidate.target.class();
            let family = [holder, *common].into_iter().filter(|&it| is_fit(it) && it.is_subtype_of(holder));
            let mut family = family.filter(|it| it.is_subtype_of(site.method.class()) && hierarchy::has_subclasses(it));
            let inherits = |class| Assumption::find(class, index).filter(|it| it.target == candidate.target);
            if let Some(assumption) = family.find_map(inherits) {
                self.b.e.constants.assume(assumption);
                candidate.tests =
                    [(self.is_instance(receiver, assumption.within), candidate.count)].into_iter().collect();
            }
        }
        groups.sort_by_key(|group| std::cmp::Reverse(group.0.count));
        groups.into_iter().map(|group| group.0).collect()
    }

    /// Tests for those that are worth it. Goes on where none has matched, unless it bets that one will, and says how often.
    pub(super) fn call_candidates(
        &mut self,
        candidates: Vec<Candidate>,
        others: u32,
        mut bet: Option<Reason>,
        call: &Invocation,
    ) -> Result<(Vec<Outcome>, f32)> {
        let total = candidates.iter().map(|it| it.count as f32).sum::<f32>() + others as f32;
        let (mut outcomes, mut left, number) = (Vec::new(), total + 1.0, candidates.len());
        for (position, Candidate { target, count, tests }) in candidates.into_iter().enumerate() {
            let frequency = call.frequency * count as f32 / total.max(1.0);
            let call = Invocation { frequency, count: Some(count), saves_dispatch: true, ..call.clone() };
            let (body, share) = (self.current_body(target), count as f32 / left);
            let is_worthwhile = bet.is_some() && number - position <= FEW_TARGETS
                || share > LEAST_SHARE_TO_CALL
                || share >= LEAST_SHARE && self.is_expanded(body, &call);
            if !is_worthwhile {
                bet = None;
                continue;
            }
            let mut matches = Vec::new();
            for (index, &(check, count)) in tests.iter().enumerate() {
                if let Some(reason) = bet.filter(|_| position + 1 == number && index + 1 == tests.len()) {
                    self.guard(check, reason);
                    matches.extend(self.b.e.leave());
                } else {
                    let [holds, fails] = self.b.e.branch(check, (count as f32 / left).clamp(1e-4, 1.0 - 1e-4));
                    matches.extend(holds);
                    self.go_on(fails, |_| Ok(()))?;
                }
                left -= count as f32;
            }
            let (rest, receiver) = (self.b.e.leave(), call.arguments.first().copied());
            // Joining a value with itself keeps what all paths know of it.
            self.join(matches.into_iter().map(|path| (path, receiver.unwrap_or(Id::NONE))).collect());
            outcomes.extend(self.call_direct(target, &call)?);
            self.go_on(rest, |_| Ok(()))?;
        }
        Ok((outcomes, call.frequency * left / (total + 1.0)))
    }

    /// For what is left of a call after its candidates.
    pub(super) fn call_unknown(
        &mut self,
        callee: Callee,
        method: &'static Method,
        call: &Invocation,
    ) -> Result<Vec<Outcome>> {
        if !self.b.e.is_reachable() {
            return Ok(Vec::new());
        }
        self.note_decision(method, call, Err(Refusal::Megamorphic));
        self.call_out(callee, call)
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
