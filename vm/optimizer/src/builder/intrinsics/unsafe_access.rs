//! The methods of `Unsafe`. An access at a known offset of a known class becomes an ordinary field access.

use crate::backend::stubs::stubs;
use crate::builder::calls::Invocation;
use crate::builder::{Outcome, Parser, Result};
use crate::editor::Check;
use crate::ir::*;
use rjava_classfile::Kind;
use rjava_compiler::intrinsics::{Accessor, Verb};
use rjava_runtime::{Field, Method, known};

impl Parser<'_, '_, '_> {
    pub(super) fn allocate_instance_of(&mut self, mirror: Id) -> Result<Option<Id>> {
        let Op::Object(index) = self.b.e.graph[mirror].op else { return Ok(None) };
        let class = self.b.e.constants.mirrored(index).filter(|class| class.is_initialized() && !class.is_array());
        let class = class.filter(|class| !class.access.is_abstract() && *class != known().class.class);
        class.map(|class| self.allocate(class)).transpose()
    }

    /// A long range is left to the native method.
    pub(super) fn copy_memory(&mut self, method: &'static Method, call: &Invocation) -> Result<Vec<Outcome>> {
        let is_short = self.b.e.compare_with(Test::Below.holds(), call.arguments[5], 1024);
        let [short, long] = self.b.e.branch(is_short, 0.9);
        self.b.e.merge(long.into_iter().collect());
        let mut outcomes = self.call_out(Callee::Direct(method), call)?;
        self.b.e.merge(short.into_iter().collect());
        let copy = Op::Call(Callee::Leaf(stubs().copy_memory, None));
        self.b.e.effect(copy, &call.arguments[1..], None);
        outcomes.extend(self.outcome(Id::NONE));
        Ok(outcomes)
    }

    /// The arguments come without the receiver.
    pub(super) fn unsafe_access(&mut self, accessor: Accessor, arguments: &[Id]) -> Option<Id> {
        let (Accessor { verb, kind, order, has_base }, ty) = (accessor, Ty::of(accessor.kind));
        let atomic = match verb {
            Verb::Get | Verb::Put => None,
            _ if ty.is_floating() || kind == Kind::Boolean => return None,
            Verb::CompareAndSet | Verb::CompareAndExchange => Some(Atomic::CompareExchange),
            Verb::GetAndSet => Some(Atomic::Exchange),
            Verb::GetAndAdd => Some(Atomic::Add),
        };
        let base = if has_base { arguments[0] } else { self.b.e.null() };
        let (&offset, operands) = arguments[usize::from(has_base)..].split_first()?;
        let (mut access, index, stamp) = match self.field_at(base, offset, kind) {
            Some(field) => {
                let (access, stamp) = self.describe_field(field);
                (access, self.b.e.int(0), stamp)
            }
            None => {
                let stamp = Stamp::of_kind(if kind == Kind::Boolean { Kind::Char } else { kind });
                (Access { place: Place::Raw, kind, mode: Mode::Plain, offset: 0 }, offset, stamp)
            }
        };
        if order != Order::Plain {
            access.mode = Mode::Ordered(order);
        } else if access.is_ordered() {
            // A plain access to a volatile field needs no fence, but must not be confused with one to a plain field.
            access.mode = Mode::Ordered(Order::Opaque);
        }
        // Memory outside the heap can fault, which the interpreter knows how to report.
        let state = (!self.b.e.stamp(base).excludes(0)).then(|| self.state_before());
        let e = &mut self.b.e;
        let operands: Inputs = operands.iter().map(|&operand| e.narrow(kind, operand)).collect();
        Some(match (atomic, &operands[..]) {
            (Some(atomic), _) => {
                let old =
                    e.add(Op::Atomic(atomic, access), ty, &[&[base, index], &operands[..]].concat(), state, stamp);
                if verb == Verb::CompareAndSet { e.truth(Check(Test::Equal.holds(), old, operands[0])) } else { old }
            }
            (None, &[value]) => {
                e.store(access, [base, index, value], state);
                Id::NONE
            }
            (None, _) => {
                let value = e.load(access, base, index, state, stamp);
                let is_true = e.compare_with(Test::Equal.fails(), value, 0);
                if kind == Kind::Boolean && access.place == Place::Raw { e.truth(is_true) } else { value }
            }
        })
    }

    fn field_at(&self, base: Id, offset: Id, kind: Kind) -> Option<&'static Field> {
        let (e, stamp) = (&self.b.e, self.b.e.stamp(base));
        let offset = e.graph.value_of(offset).filter(|_| stamp.excludes(0))?;
        let is_there = |is_static: bool| {
            move |field: &&Field| {
                i64::from(field.offset) == offset && field.kind == kind && field.access.is_static() == is_static
            }
        };
        match e.graph[base].op {
            Op::Object(index) if let Some(class) = e.constants.mirrored(index) => {
                class.fields().iter().find(is_there(true))
            }
            _ => stamp.class?.ancestry().flat_map(|class| class.fields()).find(is_there(false)),
        }
    }
}
