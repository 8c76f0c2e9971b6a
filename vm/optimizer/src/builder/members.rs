//! Fields, array elements and class initialization.

use super::{Parser, Result};
use crate::constants::is_call_site_target;
use crate::editor::Check;
use crate::ir::*;
use rjava_classfile::Kind;
use rjava_compiler::calls;
use rjava_runtime::meta::Resolved;
use rjava_runtime::{Class, Field, known};

/// Parts of the library that never change their final fields, by the start of the class's name.
const TRUSTED: [&str; 18] = [
    "java/util/stream/",
    "java/util/Optional",
    "java/util/Spliterators$",
    "java/lang/ScopedValue",
    "java/lang/invoke/",
    "sun/invoke/",
    "jdk/incubator/vector/",
    "jdk/internal/vm/vector/",
    "jdk/internal/foreign/",
    "java/lang/String",
    "java/lang/Enum",
    "java/lang/Boolean",
    "java/lang/Character",
    "java/lang/Byte",
    "java/lang/Short",
    "java/lang/Integer",
    "java/lang/Long",
    "java/lang/Double",
];

/// What a descriptor in `user` promises. The verifier lets any object pass for an interface.
pub fn declared_stamp(user: &'static Class, descriptor: &[u8]) -> Stamp {
    fn find(user: &'static Class, descriptor: &[u8]) -> Option<&'static Class> {
        match descriptor {
            [b'[', component @ ..] => find(user, component)?.array.get(),
            [b'L', name @ .., b';'] if name.starts_with(b"java/") => {
                rjava_runtime::vm().boot_loader.find(name).or_else(|| user.loader.find(name))
            }
            [b'L', name @ .., b';'] => user.loader.find(name),
            _ => Some(known().primitive(Kind::of_descriptor(descriptor))),
        }
    }
    match Kind::of_descriptor(descriptor) {
        Kind::Reference => find(user, descriptor)
            .filter(|it| !it.innermost().is_interface())
            .map_or(Stamp::of(Ty::Ref), Stamp::instance_of),
        kind => Stamp::of_kind(kind),
    }
}

fn mode_of(field: &'static Field) -> Mode {
    let class = field.class();
    let is_library = |prefix: &str| class.loader.is_boot() && class.name.starts_with(prefix.as_bytes());
    let is_updater = is_library("java/util/concurrent/atomic/") && class.name.ends_with(b"FieldUpdaterImpl");
    let is_referent = class == known().reference.class && field.offset == known().reference.referent.bytes();
    let is_final = match field.access.is_static() {
        true => field.access.is_final() && class.is_initialized() && class != known().system.class,
        false => {
            field.is_trusted_final() || field.access.is_final() && (is_updater || TRUSTED.into_iter().any(is_library))
        }
    };
    if field.access.is_volatile() {
        Mode::Ordered(Order::Volatile)
    } else if is_arena_state(field) {
        Mode::Polled
    } else if is_referent || is_call_site_target(field) {
        Mode::Ordered(Order::Opaque)
    } else if is_final && field.is_set_once() {
        Mode::Final
    } else if field.is_stable() || class == known().string.class && field.name == "hash" {
        Mode::Stable
    } else {
        Mode::Plain
    }
}

impl Parser<'_, '_, '_> {
    pub(super) fn resolved(&self, index: u16) -> &'static Resolved {
        &self.method.version().resolved[usize::from(index)]
    }

    pub(super) fn describe_field(&mut self, field: &'static Field) -> (Access, Stamp) {
        let describe = || (mode_of(field), declared_stamp(field.class(), &field.descriptor));
        let (mode, stamp) = *self.b.fields.entry(field).or_insert_with(describe);
        (Access::field(field, mode), stamp)
    }

    /// Code that is compiled while a class is being initialized asks each time, until that is over.
    pub(super) fn ensure_initialized(&mut self, class: &'static Class) -> Result {
        let is_running = |method: &&rjava_runtime::Method| method.access.is_static() && method.class() == class;
        if class.is_initialized() || self.b.active.iter().any(is_running) {
            return Ok(());
        }
        let is_done = self.b.e.add(Op::IsInitialized(class), Ty::Int, &[], None, Stamp::range(0, 1));
        let check = self.b.e.compare_with(Test::Equal.holds(), is_done, 0);
        self.guard(check, Reason::Initialized);
        let class = self.b.e.class(class);
        self.call_runtime(calls::initialize as _, Stamp::of(Ty::Void), Ty::Void, &[class]).map(drop)
    }

    /// The object that has the field, which for an instance field lies below `above` slots.
    fn holder_of(&mut self, field: &'static Field, above: usize) -> Result<Id> {
        if field.access.is_static() {
            self.ensure_initialized(field.class())?;
            return Ok(self.b.e.mirror(field.class()));
        }
        self.require_not_null(self.peek(above + 1)).map(|()| self.peek(above + 1))
    }

    pub(super) fn get_field(&mut self, index: u16, is_static: bool) -> Result {
        let resolved = self.resolved(index);
        let Some(field) = resolved.field_to_get(is_static).or(resolved.pending_field().filter(|_| is_static)) else {
            self.unresolved();
            return Ok(());
        };
        let (holder, (access, stamp), zero) = (self.holder_of(field, 0)?, self.describe_field(field), self.b.e.int(0));
        let value = self.b.e.load(access, holder, zero, None, stamp);
        self.replace(usize::from(!is_static), value);
        Ok(())
    }

    pub(super) fn put_field(&mut self, index: u16, is_static: bool) -> Result {
        let resolved = self.resolved(index);
        let may_put = |field: &&Field| {
            is_static
                && (!field.access.is_final()
                    || field.class() == self.method.class() && self.method.name() == "<clinit>")
        };
        let Some(field) = resolved.field_to_put(self.method, is_static).or(resolved.pending_field().filter(may_put))
        else {
            self.unresolved();
            return Ok(());
        };
        let slots = field.kind.slots();
        let (holder, (access, _), zero) = (self.holder_of(field, slots)?, self.describe_field(field), self.b.e.int(0));
        let value = self.b.e.narrow(field.kind, self.peek(slots));
        let is_private = field.access.is_volatile() && value != holder && self.b.e.is_unpublished(holder);
        let access = if is_private { Access { mode: Mode::Plain, ..access } } else { access };
        self.b.e.store(access, [holder, zero, value], None);
        self.replace(slots + usize::from(!is_static), Id::NONE);
        Ok(())
    }

    fn require_element(&mut self, array: Id, index: Id) -> Result {
        self.require_not_null(array)?;
        let length = self.b.e.property(Op::Length, array);
        self.require(
            Check(Test::Below.holds(), index, length),
            Reason::RangeCheck,
            calls::throw_bad_index as _,
            &[index, length],
        )
    }

    pub(super) fn array_load(&mut self, kind: Kind) -> Result {
        let (array, index) = (self.peek(2), self.peek(1));
        self.require_element(array, index)?;
        let stamp = self.b.e.stamp(array).element(kind);
        let value = self.b.e.load(Access::element(kind), array, index, None, stamp);
        self.replace(2, value);
        Ok(())
    }

    pub(super) fn array_store(&mut self, kind: Kind) -> Result {
        let slots = kind.slots();
        let (array, index, value) = (self.peek(slots + 2), self.peek(slots + 1), self.peek(slots));
        self.require_element(array, index)?;
        let value = match kind {
            Kind::Reference => self.check_store(array, value).map(|()| value)?,
            Kind::Byte => self.byte_or_boolean(array, value),
            _ => self.b.e.narrow(kind, value),
        };
        self.b.e.store(Access::element(kind), [array, index, value], None);
        self.replace(slots + 2, Id::NONE);
        Ok(())
    }

    fn byte_or_boolean(&mut self, array: Id, value: Id) -> Id {
        let (byte, boolean) = (self.b.e.narrow(Kind::Byte, value), self.b.e.narrow(Kind::Boolean, value));
        if byte == boolean {
            return byte;
        }
        let holds_bytes = self.has_class(array, known().primitive_array(Kind::Byte));
        if self.b.e.decide(holds_bytes).is_none() && self.may_guess(Reason::UnexpectedArray) {
            self.guard(holds_bytes, Reason::UnexpectedArray);
        }
        self.b.e.select(holds_bytes, byte, boolean)
    }

    fn check_store(&mut self, array: Id, value: Id) -> Result {
        let (declared, stored) = (self.b.e.stamp(array), self.b.e.stamp(value));
        let node = &self.b.e.graph[value];
        let is_own_element = node.op == Op::Load(Access::element(Kind::Reference)) && node.inputs[0] == array;
        if stored.is_null() || is_own_element {
            return Ok(());
        }
        // Most arrays are of the class that they are declared as.
        if let Some(class) =
            declared.class.filter(|it| it.is_array() && !declared.exact && self.may_guess(Reason::UnexpectedArray))
        {
            let check = self.has_class(array, class);
            self.guard(check, Reason::UnexpectedArray);
        }
        let class = self.b.e.property(Op::ClassOf, array);
        let wanted = self.b.e.property(Op::Component, class);
        if matches!(self.b.e.graph[wanted].op, Op::Class(it) if it == known().object.class || stored.is_instance_of(it) == Some(true))
        {
            return Ok(());
        }
        let null = self.set_null_aside(value);
        let class = self.b.e.property(Op::ClassOf, value);
        self.require(
            Check(Test::Subtype.holds(), class, wanted),
            Reason::ClassCheck,
            calls::throw_bad_store as _,
            &[class],
        )?;
        let paths = self.b.e.leave().into_iter().chain(null).collect();
        self.b.e.merge(paths);
        Ok(())
    }
}

/// Closing a shared arena is followed by a handshake, which waits only for accesses that are past their check.
fn is_arena_state(field: &Field) -> bool {
    field.name == "state"
        && field.kind == Kind::Int
        && field.class().library_name().starts_with(b"jdk/internal/foreign/")
}
