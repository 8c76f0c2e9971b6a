//! The methods of `Unsafe`. An access at a known offset of a known class becomes an ordinary field access.

use super::{Parser, Result};
use crate::editor::Check;
use crate::ir::*;
use rjava_classfile::Kind;
use rjava_runtime::{Field, Method, known};

const KINDS: [(&str, Kind); 9] = [
    ("Reference", Kind::Reference),
    ("Boolean", Kind::Boolean),
    ("Byte", Kind::Byte),
    ("Short", Kind::Short),
    ("Char", Kind::Char),
    ("Int", Kind::Int),
    ("Long", Kind::Long),
    ("Float", Kind::Float),
    ("Double", Kind::Double),
];

/// Splits a name such as `putIntRelease` into verb, kind and ordering.
fn parse(name: &str) -> Option<(&str, Kind, &str)> {
    KINDS.iter().find_map(|&(word, kind)| name.split_once(word).map(|(verb, ordering)| (verb, kind, ordering)))
}

impl Parser<'_, '_, '_> {
    /// The arguments come without the receiver.
    pub(super) fn unsafe_method(&mut self, method: &'static Method, arguments: &[Id]) -> Result<Option<Id>> {
        let name = std::str::from_utf8(method.library_name().0).unwrap_or_default();
        Ok(match (name, arguments) {
            ("loadFence" | "storeFence" | "fullFence", []) => {
                self.b.e.effect(Op::Fence { store_load: name == "fullFence" }, &[], None);
                Some(Id::NONE)
            }
            ("allocateInstance", &[mirror]) if let Op::Object(index) = self.b.e.graph[mirror].op => {
                let class =
                    self.b.e.constants.mirrored(index).filter(|class| class.is_initialized() && !class.is_array());
                let class = class.filter(|class| !class.access.is_abstract() && *class != known().class.class);
                class.map(|class| self.allocate(class)).transpose()?
            }
            (_, &[base, offset, ref operands @ ..]) if method.descriptor().starts_with(b"(Ljava/lang/Object;J") => {
                parse(name)
                    .and_then(|(verb, kind, ordering)| self.access(verb, kind, ordering, [base, offset], operands))
            }
            // JDK 8 has natives that take an address alone.
            (_, &[address, ref operands @ ..])
                if method.access.is_native() && method.descriptor().starts_with(b"(J") =>
            {
                let place = [self.b.e.null(), address];
                parse(name).and_then(|(verb, kind, ordering)| self.access(verb, kind, ordering, place, operands))
            }
            _ => None,
        })
    }

    fn access(
        &mut self,
        verb: &str,
        kind: Kind,
        ordering: &str,
        [base, offset]: [Id; 2],
        operands: &[Id],
    ) -> Option<Id> {
        let (ty, is_integer) = (Ty::of(kind), !Ty::of(kind).is_floating() && kind != Kind::Boolean);
        let atomic = match (verb, operands.len()) {
            ("get", 0) | ("put", 1) => None,
            ("compareAndSet" | "weakCompareAndSet" | "compareAndExchange", 2) if is_integer => {
                Some(Atomic::CompareExchange)
            }
            ("getAndSet", 1) if is_integer => Some(Atomic::Exchange),
            ("getAndAdd", 1) if is_integer => Some(Atomic::Add),
            _ => return None,
        };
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
        if !matches!(ordering, "" | "Unaligned") {
            access.mode = Mode::Ordered;
        }
        // Memory outside the heap can fault, which the interpreter knows how to report.
        let state = (!self.b.e.stamp(base).excludes(0)).then(|| self.state_before());
        let e = &mut self.b.e;
        let operands: Inputs = operands.iter().map(|&operand| e.narrow(kind, operand)).collect();
        Some(match (atomic, &operands[..]) {
            (Some(atomic), _) => {
                let old =
                    e.add(Op::Atomic(atomic, access), ty, &[&[base, index], &operands[..]].concat(), state, stamp);
                if verb.ends_with("ompareAndSet") { e.truth(Check(Test::Equal.holds(), old, operands[0])) } else { old }
            }
            (None, &[value]) => {
                e.store(access, [base, index, value], state);
                if ordering == "Volatile" {
                    e.effect(Op::Fence { store_load: true }, &[], None);
                }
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
