//! Throwing, catching and locking.
//!
//! A call gets an edge to its handlers only once an exception has passed through it. Until then the unwinder
//! deoptimizes the frame if a handler might match, and otherwise pops it.

use super::{Parser, Result};
use crate::editor::Check;
use crate::ir::*;
use rjava_classfile::bytecode::{self, Instruction};
use rjava_compiler::calls;
use rjava_heap::Ref;
use rjava_runtime::execution::debugging::reports_throws;
use rjava_runtime::{Obj, Thread, known};

const EXCEPTION_ODDS: f32 = 0.02;
const MOST_LOCKS: usize = 32;

impl Parser<'_, '_, '_> {
    pub(super) fn require_not_null(&mut self, value: Id) -> Result {
        let check = self.b.e.is_null(value).negated();
        self.require(check, Reason::NullCheck, calls::throw_null_pointer as _, &[])
    }

    /// Goes on if the check holds. Otherwise `thrower` makes the exception, or the interpreter does if that is new here.
    pub(super) fn require(&mut self, check: Check, reason: Reason, thrower: *const (), arguments: &[Id]) -> Result {
        if !self.is_known_to_throw(reason) {
            self.guard(check, reason);
            return Ok(());
        }
        let [passes, fails] = self.b.e.branch(check, 1.0 - EXCEPTION_ODDS);
        self.go_on(fails, |parser| {
            if let Some(handler) = parser.indifferent_handler(reason).filter(|_| !reports_throws()) {
                let frame = parser.frame.clone();
                parser.frame.slots.truncate(parser.code.max_locals.into());
                parser.frame.slots.push(parser.b.e.null());
                parser.arrive(handler);
                parser.frame = frame;
                return Ok(());
            }
            parser.throw_in_runtime(thrower, arguments)
        })?;
        self.go_on(passes, |_| Ok(()))
    }

    /// The handler in this method for the failure of a check, if it never looks at the exception, which then need not
    /// be made.
    fn indifferent_handler(&self, reason: Reason) -> Option<u32> {
        let decode = |bci| bytecode::decode(self.code.bytes, bci);
        let thrown = rjava_runtime::vm().boot_loader.find(match (reason, decode(self.bci).0) {
            (Reason::NullCheck, _) => b"java/lang/NullPointerException",
            (Reason::RangeCheck, _) => b"java/lang/ArrayIndexOutOfBoundsException",
            (Reason::DivisionByZero, _) => b"java/lang/ArithmeticException",
            (Reason::ClassCheck, Instruction::CheckCast(_)) => b"java/lang/ClassCastException",
            _ => return None,
        })?;
        for handler in self.code.handlers().filter(|handler| handler.covers(self.bci)) {
            if handler.catch_type == 0 || thrown.is_subtype_of(self.resolved(handler.catch_type).class()?) {
                let (Instruction::Store(_, local), next) = decode(handler.handler) else { return None };
                return (!self.flow.at(next)?.is_live(local.into())).then_some(handler.handler);
            }
        }
        None
    }

    fn is_known_to_throw(&self, reason: Reason) -> bool {
        let Some(record) = self.record else { return false };
        // What has passed through a call says nothing of the call's own checks.
        let is_call =
            || matches!(bytecode::decode(self.code.bytes, self.bci).0, Instruction::Invoke(..) | Instruction::Throw);
        self.has_failed(reason)
            || self.b.is_cautious && record.trap_count(reason as u8) > 0
            || record.has_thrown(self.bci) && !is_call()
    }

    /// Whether this or a calling method has a handler around the current instruction.
    pub(super) fn is_covered(&self) -> bool {
        self.caller.catches || self.code.handlers().any(|handler| handler.covers(self.bci))
    }

    pub(super) fn call(
        &mut self,
        callee: Callee,
        stamp: Stamp,
        ty: Ty,
        arguments: &[Id],
        state: StateId,
        throws: bool,
    ) -> Result<Id> {
        let result = self.b.e.add(Op::Call(callee), ty, arguments, Some(state), stamp);
        let has_thrown =
            || self.has_failed(Reason::UnexpectedException) || self.record.is_some_and(|it| it.has_thrown(self.bci));
        if self.is_covered() && (throws || self.b.is_cautious || has_thrown()) {
            let mut paths = self.b.e.split(Op::Catch, &[], &[1.0 - EXCEPTION_ODDS, EXCEPTION_ODDS]).into_iter();
            let (returned, thrown) = (paths.next(), paths.next());
            self.go_on(thrown, |parser| {
                let stamp = Stamp::instance_of(known().throwable.class).and(Stamp::NOT_NULL);
                let exception = parser.b.e.add(Op::Caught, Ty::Ref, &[], None, stamp);
                parser.find_handler(exception)
            })?;
            self.go_on(returned, |_| Ok(()))?;
        }
        Ok(if ty == Ty::Void { Id::NONE } else { result })
    }

    /// Calls a function of the runtime in place of the current instruction.
    pub(super) fn call_runtime(&mut self, function: *const (), stamp: Stamp, ty: Ty, arguments: &[Id]) -> Result<Id> {
        let state = self.state_before();
        self.call(Callee::Runtime(function as usize), stamp, ty, arguments, state, false)
    }

    pub(super) fn throw(&mut self) -> Result {
        self.require_not_null(self.peek(1))?;
        if !reports_throws() {
            return self.find_handler(self.peek(1));
        }
        self.throw_in_runtime(throw as _, &[self.peek(1)])
    }

    fn throw_in_runtime(&mut self, thrower: *const (), arguments: &[Id]) -> Result {
        let state = self.state_before();
        self.call(Callee::Runtime(thrower as usize), Stamp::of(Ty::Void), Ty::Void, arguments, state, true)?;
        self.b.e.end(Op::Unreachable, &[], None);
        Ok(())
    }

    /// Ends the current path with an exception at the current instruction. The frame stays as it is.
    pub(super) fn find_handler(&mut self, exception: Id) -> Result {
        let (frame, bci) = (self.frame.clone(), self.bci);
        self.frame.slots.truncate(self.code.max_locals.into());
        self.frame.slots.push(exception);
        for handler in self.code.handlers().filter(|handler| handler.covers(bci)) {
            if handler.catch_type == 0 {
                self.arrive(handler.handler);
            } else if let Some(class) = self.resolved(handler.catch_type).class() {
                let check = self.is_instance(exception, class);
                let [caught, missed] = self.b.e.branch(check, 0.5);
                self.go_on(caught, |parser| {
                    parser.arrive(handler.handler);
                    Ok(())
                })?;
                self.go_on(missed, |_| Ok(()))?;
            } else {
                // The unwinder will hand it to the interpreter, which can resolve the class.
                let state = self.state_at(bci, self.code.max_locals.into());
                self.b.e.effect(Op::Call(Callee::Runtime(rethrow as *const () as usize)), &[exception], Some(state));
                self.b.e.end(Op::Unreachable, &[], None);
            }
        }
        if self.b.e.is_reachable() {
            self.unlock_method()?;
            let outcome = self.outcome(exception);
            self.throws.extend(outcome);
        }
        self.frame = frame;
        Ok(())
    }

    pub(super) fn lock_method(&mut self) {
        if self.method.access.is_synchronized() {
            let holder =
                if self.method.access.is_static() { self.b.e.mirror(self.method.class()) } else { self.frame.slots[0] };
            self.lock(holder, 0);
        }
    }

    /// Those that the frame of a running loop holds.
    pub(super) fn take_over_locks(&mut self, count: u8) -> Result {
        if !(usize::from(self.method.access.is_synchronized())..=MOST_LOCKS).contains(&count.into()) {
            return Err(self.unbalanced());
        }
        let held = (0..count).rev().map(|depth| self.b.e.add(Op::HeldLock(depth), Ty::Ref, &[], None, Stamp::NOT_NULL));
        self.frame.locks = held.collect();
        Ok(())
    }

    pub(super) fn unlock_method(&mut self) -> Result {
        if self.frame.locks.len() != usize::from(self.method.access.is_synchronized()) {
            return Err(self.unbalanced());
        }
        self.unlock();
        Ok(())
    }

    pub(super) fn monitor_enter(&mut self) -> Result {
        let object = self.peek(1);
        if self.frame.locks.len() == MOST_LOCKS {
            return Err(self.unbalanced());
        }
        self.require_not_null(object)?;
        self.replace(1, Id::NONE);
        self.lock(object, self.next_bci);
        Ok(())
    }

    pub(super) fn monitor_exit(&mut self) -> Result {
        let Some(&latest) = self.frame.locks[usize::from(self.method.access.is_synchronized())..].last() else {
            return Err(self.unbalanced());
        };
        self.guard(Check(Test::Equal.holds(), self.peek(1), latest), Reason::Unsupported);
        self.replace(1, Id::NONE);
        self.unlock();
        Ok(())
    }

    fn lock(&mut self, object: Id, then: u32) {
        let graph = &self.b.e.graph;
        let holds = |state: &State| match state.part {
            Part::Frame(at) => state.values[state.values.len() - usize::from(at.locks)..].contains(&object),
            _ => false,
        };
        let is_nested =
            self.frame.locks.contains(&object) || graph.chain(self.caller.state).any(|link| holds(&graph[link]));
        self.frame.nested_locks |= u32::from(is_nested) << self.frame.locks.len();
        self.frame.locks.push(object);
        if !is_nested {
            let state = self.state_at(then, self.frame.slots.len());
            self.b.e.effect(Op::Lock, &[object], Some(state));
        }
    }

    fn unlock(&mut self) {
        let Some(object) = self.frame.locks.pop() else { return };
        let bit = 1 << self.frame.locks.len();
        if self.frame.nested_locks & bit == 0 {
            self.b.e.effect(Op::Unlock, &[object], None);
        }
        self.frame.nested_locks &= !bit;
    }
}

/// For an exception that is on its way already.
extern "C" fn rethrow(t: Thread, exception: Ref) {
    // SAFETY: compiled code passes a current reference.
    t.note_reported_exception(unsafe { Obj::from_raw(exception) });
    throw(t, exception);
}

extern "C" fn throw(t: Thread, exception: Ref) {
    // SAFETY: compiled code passes a current reference.
    t.throw_object(unsafe { Obj::from_raw(exception) });
}
