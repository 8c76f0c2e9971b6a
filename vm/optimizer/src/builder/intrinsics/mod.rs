//! What stands in the place of a call of an [intrinsic](rjava_compiler::intrinsics).
//!
//! An intrinsic that meets a case it does not cover deoptimizes, and the method is called there from then on.

mod arrays;
mod classes;
mod numbers;
mod reflective_arrays;
mod remainder;
mod routines;
mod short_strings;
mod unsafe_access;
mod vectors;

use super::calls::Invocation;
use super::inlining::changes_current_thread;
use super::{Outcome, Parser, Result};
use crate::editor::Check;
use crate::ir::*;
use rjava_classfile::Kind;
use rjava_compiler::intrinsics::{Accessor, ClassQuery, Entry, Intrinsic, Nodes, Optimized};
use rjava_heap::header::{HASH_BITS, HASH_SHIFT};
use rjava_runtime::meta::Origin;
use rjava_runtime::{Class, JavaThread, Method, clock, known};
use std::mem::offset_of;

impl Parser<'_, '_, '_> {
    /// `None` if the method has to be called or inlined after all. Nothing but guards has been added then.
    pub(super) fn intrinsic(&mut self, method: &'static Method, call: &Invocation) -> Result<Option<Vec<Outcome>>> {
        let Intrinsic { entry, optimized } = Intrinsic::of(method);
        if let Some(optimized) = optimized
            && let Some(outcomes) = self.replace_call(optimized, method, call)?
        {
            return Ok(Some(outcomes));
        }
        // Inlining would pass by the entry, which does better than the bytecode.
        if matches!(entry, Some(Entry::Function(_))) || rjava_compiler::bulk::routine_of(method).is_some() {
            return self.call_out(Callee::Direct(method), call).map(Some);
        }
        Ok(None)
    }

    fn replace_call(
        &mut self,
        optimized: Optimized,
        method: &'static Method,
        call: &Invocation,
    ) -> Result<Option<Vec<Outcome>>> {
        self.b.e.constants.build_on(method);
        match optimized {
            Optimized::Routine(routine) => {
                let last = call.arguments.last().and_then(|&it| self.b.e.graph.value_of(it));
                let Some(leaf) = crate::routines::leaf_for(routine, method, last) else { return Ok(None) };
                self.call_routine(routine, leaf, method, call).map(Some)
            }
            _ if self.has_failed(Reason::Intrinsic) => Ok(None),
            Optimized::Nodes(nodes) => self.expand(nodes, method, call),
            Optimized::Function(function) => {
                let value = self.call_function(function, &call.arguments);
                Ok(Some(self.outcome(value).into_iter().collect()))
            }
        }
    }

    /// For a call that still needs dispatch.
    pub(super) fn virtual_intrinsic(
        &mut self,
        method: &'static Method,
        call: &Invocation,
    ) -> Result<Option<Vec<Outcome>>> {
        let is_array = self.b.e.stamp(call.arguments[0]).class.is_some_and(Class::is_array);
        if is_array && method.class() == known().object.class {
            self.call_direct(method, call).map(Some)
        } else {
            Ok(None)
        }
    }

    fn expand(&mut self, nodes: Nodes, method: &'static Method, call: &Invocation) -> Result<Option<Vec<Outcome>>> {
        let (e, arguments) = (&mut self.b.e, &call.arguments[..]);
        let chars = Access { kind: Kind::Char, ..Access::element(Kind::Byte) };
        let value = match nodes {
            Nodes::AllocateInstance => self.allocate_instance_of(arguments[1])?,
            Nodes::Arithmetic(operation) => self.arithmetic_intrinsic(operation, method, arguments),
            Nodes::ArrayCopy => return self.array_copy(method, call).map(Some),
            Nodes::ArrayElement => return self.reflective_element(method, call),
            Nodes::ArrayLength => Some(self.length_of_any(arguments[0])),
            Nodes::Box => self.boxed(method.class(), arguments[0]),
            Nodes::CallerClass => self.caller_class(),
            Nodes::CarrierThread => {
                let stamp = Stamp::instance_of(known().thread.class).and(Stamp::NOT_NULL);
                Some(self.thread_slot(offset_of!(JavaThread, object), stamp))
            }
            Nodes::CheckIndex => {
                self.check_index(arguments[0], arguments[1]);
                Some(if method.result == Kind::Void { Id::NONE } else { arguments[0] })
            }
            Nodes::Class(ClassQuery::IsInstance) => {
                return Ok(Some(self.is_instance_of_mirror(arguments[0], arguments[1])));
            }
            Nodes::Class(query) => self.class_query(query, arguments),
            Nodes::Clone => self.clone_object(arguments[0])?,
            Nodes::CopyMemory => return self.copy_memory(method, call).map(Some),
            Nodes::CurrentThread => self.current_thread(),
            Nodes::CurrentTimeMillis => Some(self.read_clock(clock::current_time_millis)),
            Nodes::Fence(fence) => Some(self.void(Op::Fence(fence), &[])),
            Nodes::FirstArgument => Some(arguments[0]),
            Nodes::GetChar => Some(e.load(chars, arguments[0], arguments[1], None, Stamp::of_kind(Kind::Char))),
            Nodes::GetClass => {
                let class = e.property(Op::ClassOf, arguments[0]);
                Some(e.property(Op::Mirror, class))
            }
            Nodes::IdentityHash => return self.identity_hash(Callee::Direct(method), call).map(Some),
            Nodes::IsConstant => Some(e.int(e.graph[arguments[0]].op.is_floating().into())),
            Nodes::KeepAlive => Some(self.void(Op::KeepAlive, arguments)),
            Nodes::NanoTime => Some(self.read_clock(clock::nano_time)),
            Nodes::NewArray => self.new_array_of(arguments[0], arguments[1])?,
            Nodes::Nothing => Some(Id::NONE),
            Nodes::Pause => Some(self.void(Op::Pause, &[])),
            Nodes::PutChar => {
                let value = e.narrow(Kind::Char, arguments[2]);
                e.store(chars, [arguments[0], arguments[1], value], None);
                Some(Id::NONE)
            }
            Nodes::RefersTo => self.refers_to(arguments[0], arguments[1]),
            Nodes::ScopedValueCache => {
                // The library makes no other kind.
                let null = e.null();
                let stamp = known().object.class.array.get().map(|class| Stamp::exactly(class).or(e.stamp(null)));
                stamp.map(|stamp| self.thread_slot(offset_of!(JavaThread, scoped_value_cache), stamp))
            }
            Nodes::Vector => return self.vector_intrinsic(method, call),
            Nodes::UnsafeAccess => Accessor::of(method).and_then(|it| self.unsafe_access(it, &arguments[1..])),
        };
        Ok(value.map(|value| self.outcome(value).into_iter().collect()))
    }

    /// A method without a result that is this one node.
    fn void(&mut self, op: Op, inputs: &[Id]) -> Id {
        self.b.e.effect(op, inputs, None);
        Id::NONE
    }

    fn read_clock(&mut self, clock: extern "C" fn() -> i64) -> Id {
        self.b.e.add(Op::Call(Callee::Leaf(clock as usize, None)), Ty::Long, &[], None, Stamp::of(Ty::Long))
    }

    fn current_thread(&mut self) -> Option<Id> {
        if changes_current_thread(self.b.active[0]) {
            return None;
        }
        let stamp = Stamp::instance_of(known().thread.class).and(Stamp::NOT_NULL);
        Some(self.b.e.add(Op::CurrentThread, Ty::Ref, &[], None, stamp))
    }

    fn thread_slot(&mut self, offset: usize, stamp: Stamp) -> Id {
        self.b.e.add(Op::ThreadSlot(offset as i32), Ty::Ref, &[], None, stamp)
    }

    fn caller_class(&mut self) -> Option<Id> {
        let [.., caller, _] = self.b.active[..] else { return None };
        let class = caller.class();
        let is_plain = !caller.is_hidden() && !class.loader.is_boot() && class.origin == Origin::Application;
        is_plain.then(|| self.b.e.mirror(class))
    }

    fn refers_to(&mut self, reference: Id, object: Id) -> Option<Id> {
        let field = known().reference.class.declared_field(b"referent", b"Ljava/lang/Object;")?;
        let ((access, _), zero) = (self.describe_field(field), self.b.e.int(0));
        let referent = self.b.e.load(access, reference, zero, None, Stamp::of(Ty::Ref));
        Some(self.b.e.truth(Check(Test::Equal.holds(), referent, object)))
    }

    fn check_index(&mut self, index: Id, length: Id) {
        let is_natural = self.b.e.compare_with(Test::Less.fails(), length, 0);
        self.guard(is_natural, Reason::Intrinsic);
        self.guard(Check(Test::Below.holds(), index, length), Reason::Intrinsic);
    }

    /// The method is called only for null, and to assign a hash.
    fn identity_hash(&mut self, callee: Callee, call: &Invocation) -> Result<Vec<Outcome>> {
        let (e, object) = (&mut self.b.e, call.arguments[0]);
        let is_null = e.is_null(object);
        let [null, other] = e.branch(is_null, 0.01);
        e.merge(other.into_iter().collect());
        let (access, zero) = (Access { place: Place::Raw, kind: Kind::Long, mode: Mode::Plain, offset: 0 }, e.long(0));
        let header = e.load(access, object, zero, None, Stamp::of(Ty::Long));
        let shifted = e.binary_with(Binary::Ushr, header, HASH_SHIFT.into());
        let low_half = e.convert(Ty::Int, shifted);
        let hash = e.binary_with(Binary::And, low_half, (1 << HASH_BITS) - 1);
        let is_assigned = e.compare_with(Test::Equal.fails(), hash, 0);
        let [assigned, missing] = e.branch(is_assigned, 0.99);
        e.merge(missing.into_iter().chain(null).collect());
        let mut outcomes = self.call_out(callee, call)?;
        outcomes.extend(assigned.map(|path| (path, hash)));
        Ok(outcomes)
    }
}
