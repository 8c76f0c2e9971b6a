//! Library methods that the compiler knows by name, and replaces by nodes.
//!
//! An intrinsic that meets a case it does not cover deoptimizes, and the method is called there from then on.

use super::calls::Invocation;
use super::inlining::changes_current_thread;
use super::{Outcome, Parser, Result};
use crate::backend::cpu;
use crate::constants::{LEAST_CACHED, box_cache};
use crate::editor::Check;
use crate::ir::*;
use crate::routines::{self, Routine};
use crate::runtime::leaves;
use crate::runtime::stubs::stubs;
use rjava_classfile::{Kind, descriptor};
use rjava_compiler::calls;
use rjava_heap::header::{HASH_BITS, HASH_SHIFT};
use rjava_runtime::{Class, Method, known};

/// Copied element by element, so that escape analysis sees through it.
const LONGEST_UNROLLED_COPY: i64 = 6;

impl Parser<'_, '_, '_> {
    /// `None` if the method has to be called or inlined after all. Nothing but guards has been added then.
    pub(super) fn intrinsic(&mut self, method: &'static Method, call: &Invocation) -> Result<Option<Vec<Outcome>>> {
        let class = method.class();
        if !class.loader.is_boot() || self.has_failed(Reason::Intrinsic) {
            return Ok(None);
        }
        let (name, arguments) = (method.name().0, &call.arguments[..]);
        if let Some(routine) = routines::find(method) {
            return self.call_routine(routine, method, call.arguments.clone()).map(Some);
        }
        let value = match class.library_name().0 {
            b"java/lang/Math" | b"java/lang/StrictMath" => self.math(method, arguments),
            b"java/lang/Integer" | b"java/lang/Long" | b"java/lang/Float" | b"java/lang/Double" => {
                self.number(method, arguments)
            }
            b"jdk/internal/misc/Unsafe" if name == b"copyMemory0" => return self.copy_memory(method, call).map(Some),
            b"jdk/internal/misc/Unsafe" => {
                self.unsafe_method(method, &arguments[usize::from(!method.access.is_static())..])?
            }
            b"java/lang/Class" if name == b"isInstance" => {
                return Ok(Some(self.is_instance_of_mirror(arguments[0], arguments[1])));
            }
            b"java/lang/Class" if !method.access.is_static() => self.class_method(name, arguments),
            b"java/lang/Object" if name == b"hashCode" => {
                return self.identity_hash(Callee::Direct(method), call).map(Some);
            }
            b"java/lang/System" if name == b"identityHashCode" => {
                return self.identity_hash(Callee::Direct(method), call).map(Some);
            }
            holder => self.other_intrinsic(holder, method, arguments)?,
        };
        Ok(value.map(|value| self.outcome(value).into_iter().collect()))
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

    fn other_intrinsic(&mut self, holder: &[u8], method: &'static Method, arguments: &[Id]) -> Result<Option<Id>> {
        let e = &mut self.b.e;
        let chars = Access { kind: Kind::Char, ..Access::element(Kind::Byte) };
        Ok(Some(match (holder, method.name().0, arguments) {
            (b"java/lang/Object", b"getClass", &[object]) => {
                let class = e.property(Op::ClassOf, object);
                e.property(Op::Mirror, class)
            }
            (b"java/lang/Object", b"clone", &[object]) => return self.clone_object(object),
            (b"java/lang/Thread", b"currentThread", _) if !changes_current_thread(self.b.active[0]) => e.add(
                Op::CurrentThread,
                Ty::Ref,
                &[],
                None,
                Stamp::instance_of(known().thread.class).and(Stamp::NOT_NULL),
            ),
            (b"java/lang/System", name @ (b"nanoTime" | b"currentTimeMillis"), []) => {
                let clock = if name == b"nanoTime" { leaves::nano_time } else { leaves::current_time_millis };
                e.add(Op::Call(Callee::Leaf(clock as usize, None)), Ty::Long, &[], None, Stamp::of(Ty::Long))
            }
            (b"java/lang/VirtualThread", name, _) if name.starts_with(b"notifyJvmti") => Id::NONE,
            (b"java/lang/System", b"arraycopy", _) => self.array_copy(arguments),
            (b"java/lang/reflect/Array", b"newArray", &[mirror, length]) => return self.new_array_of(mirror, length),
            (b"java/lang/StringUTF16", b"getChar", &[bytes, index]) => {
                e.load(chars, bytes, index, None, Stamp::of_kind(Kind::Char))
            }
            (b"java/lang/StringUTF16", b"putChar", &[bytes, index, value]) => {
                let value = e.narrow(Kind::Char, value);
                e.store(chars, [bytes, index, value], None);
                Id::NONE
            }
            (b"java/lang/String", b"checkIndex", &[index, length]) => {
                self.check_index(index, length);
                Id::NONE
            }
            (b"jdk/internal/util/Preconditions", b"checkIndex", &[index, length, _]) => self.check_index(index, length),
            (b"java/lang/Thread", b"onSpinWait", []) => {
                e.effect(Op::Pause, &[], None);
                Id::NONE
            }
            (b"java/lang/ref/Reference", b"reachabilityFence", _) => {
                e.effect(Op::KeepAlive, arguments, None);
                Id::NONE
            }
            (b"java/lang/ref/Reference" | b"java/lang/ref/PhantomReference", b"refersTo0", &[reference, object]) => {
                let Some(field) = known().reference.class.declared_field(b"referent", b"Ljava/lang/Object;") else {
                    return Ok(None);
                };
                let zero = e.int(0);
                let referent = e.load(Access::field(field, Mode::Ordered), reference, zero, None, Stamp::of(Ty::Ref));
                e.truth(Check(Test::Equal.holds(), referent, object))
            }
            (b"java/lang/invoke/MethodHandleImpl", b"isCompileConstant", &[value]) => {
                e.int(e.graph[value].op.is_floating().into())
            }
            (b"java/lang/invoke/MethodHandleImpl", b"profileBoolean", &[result, _]) => result,
            (b"jdk/internal/reflect/Reflection", b"getCallerClass", []) => match self.b.active[..] {
                [.., caller, _]
                    if !caller.is_hidden()
                        && !caller.class().loader.is_boot()
                        && caller.class().origin == rjava_runtime::meta::Origin::Application =>
                {
                    e.mirror(caller.class())
                }
                _ => return Ok(None),
            },
            _ => return Ok(None),
        }))
    }

    fn call_routine(&mut self, routine: Routine, method: &Method, mut arguments: Inputs) -> Result<Vec<Outcome>> {
        let mut outcomes = Vec::new();
        match (method.name().0, &mut arguments[..]) {
            // Strings that differ mostly do so in length.
            (b"equals", &mut [a, b]) => {
                let lengths = [a, b].map(|array| {
                    let is_given = self.b.e.is_null(array).negated();
                    self.guard(
                        is_given,
                        if self.has_failed(Reason::NullCheck) { Reason::Intrinsic } else { Reason::NullCheck },
                    );
                    self.b.e.property(Op::Length, array)
                });
                let [same, other] = self.b.e.branch(Check(Test::Equal.holds(), lengths[0], lengths[1]), 0.6);
                outcomes.extend(other.map(|path| (path, self.b.e.int(0))));
                self.b.e.merge(same.into_iter().collect());
            }
            (b"implMultiplyToLen", [_, x_count, _, y_count, product]) => {
                let digits = self.b.e.binary(Binary::Add, *x_count, *y_count);
                *product = self.ints_with_room(*product, digits)?;
            }
            _ => {}
        }
        let call = Op::Call(Callee::Leaf(routine.function as usize, routine.writes));
        let answer = self.b.e.add(call, Ty::Long, &arguments, None, Stamp::of(Ty::Long));
        // Only the refusal lies below every int.
        let is_done = self.b.e.compare_with(Test::Less.fails(), answer, i32::MIN.into());
        self.guard(is_done, Reason::Intrinsic);
        let value = match routine.returns {
            Some(argument) => arguments[argument],
            None if method.result == Kind::Void => Id::NONE,
            None => self.b.e.convert(Ty::Int, answer),
        };
        if method.result == Kind::Boolean {
            self.b.e.refine(value, Stamp::of_kind(Kind::Boolean));
        }
        outcomes.extend(self.outcome(value));
        Ok(outcomes)
    }

    /// The array if it is that long, or else a new one.
    fn ints_with_room(&mut self, array: Id, length: Id) -> Result<Id> {
        let (is_natural, is_null) = (self.b.e.compare_with(Test::Less.fails(), length, 0), self.b.e.is_null(array));
        self.guard(is_natural, Reason::Intrinsic);
        let [null, given] = self.b.e.branch(is_null, 0.5);
        self.b.e.merge(given.into_iter().collect());
        let room = self.b.e.property(Op::Length, array);
        let [short, enough] = self.b.e.branch(Check(Test::Less.holds(), room, length), 0.1);
        self.b.e.merge(short.into_iter().chain(null).collect());
        let fresh = self.allocate_array(known().primitive_array(Kind::Int), length)?;
        let outcomes = self.outcome(fresh).into_iter().chain(enough.map(|path| (path, array))).collect();
        Ok(self.join(outcomes))
    }

    fn check_index(&mut self, index: Id, length: Id) -> Id {
        let is_natural = self.b.e.compare_with(Test::Less.fails(), length, 0);
        self.guard(is_natural, Reason::Intrinsic);
        self.guard(Check(Test::Below.holds(), index, length), Reason::Intrinsic);
        index
    }

    fn math(&mut self, method: &'static Method, arguments: &[Id]) -> Option<Id> {
        let (e, ty, is_modern) = (&mut self.b.e, Ty::of(method.result), cpu().is_modern);
        Some(match (method.name().0, arguments) {
            (b"addExact", &[a, b]) => self.exactly(Binary::Add, a, b),
            (b"subtractExact", &[a, b]) => self.exactly(Binary::Sub, a, b),
            (b"multiplyExact", &[a, b]) if e.graph[b].ty == ty => self.exactly(Binary::Mul, a, b),
            (b"pow", &[a, b]) if e.graph.value_of(b) == Some(2f64.to_bits() as i64) => e.binary(Binary::Mul, a, a),
            _ if let Some(function) = rjava_compiler::math::function_for(method) => {
                self.call_pure(function, ty, arguments)
            }
            (b"sqrt", &[a]) => e.unary(Unary::Sqrt, ty, a),
            (b"abs", &[a]) => e.unary(Unary::Abs, ty, a),
            (b"floor", &[a]) if is_modern => e.unary(Unary::Floor, ty, a),
            (b"ceil", &[a]) if is_modern => e.unary(Unary::Ceil, ty, a),
            (b"rint", &[a]) if is_modern => e.unary(Unary::Rint, ty, a),
            (b"fma", _) if is_modern => e.add(Op::MultiplyAdd, ty, arguments, None, Stamp::of(ty)),
            (b"min", &[a, b]) if !ty.is_floating() => e.binary(Binary::Min, a, b),
            (b"max", &[a, b]) if !ty.is_floating() => e.binary(Binary::Max, a, b),
            (b"multiplyHigh", &[a, b]) => e.binary(Binary::MulHigh, a, b),
            _ if method.access.is_native() => self.call_pure(leaves::strict_math(method)?, ty, arguments),
            _ => return None,
        })
    }

    fn exactly(&mut self, op: Binary, a: Id, b: Id) -> Id {
        self.guard(Check(Test::Overflows(op).fails(), a, b), Reason::Intrinsic);
        self.b.e.binary(op, a, b)
    }

    fn number(&mut self, method: &'static Method, arguments: &[Id]) -> Option<Id> {
        let (e, ty, is_modern) = (&mut self.b.e, Ty::of(method.result), cpu().is_modern);
        Some(match (method.name().0, arguments) {
            (b"numberOfLeadingZeros", &[a]) if is_modern => e.unary(Unary::LeadingZeros, ty, a),
            (b"numberOfTrailingZeros", &[a]) if is_modern => e.unary(Unary::TrailingZeros, ty, a),
            (b"bitCount", &[a]) if is_modern => e.unary(Unary::BitCount, ty, a),
            (b"reverseBytes", &[a]) => e.unary(Unary::SwapBytes, ty, a),
            (b"rotateLeft", &[a, distance]) => e.binary(Binary::RotateLeft, a, distance),
            (b"rotateRight", &[a, distance]) => {
                let distance = e.unary(Unary::Negate, Ty::Int, distance);
                e.binary(Binary::RotateLeft, a, distance)
            }
            (b"floatToRawIntBits" | b"intBitsToFloat" | b"doubleToRawLongBits" | b"longBitsToDouble", &[a]) => {
                e.unary(Unary::Reinterpret, ty, a)
            }
            (b"compare", &[a, b]) if !e.graph[a].ty.is_floating() => {
                let [a, b] = [a, b].map(|it| if e.graph[it].ty == Ty::Int { e.convert(Ty::Long, it) } else { it });
                e.order(rjava_classfile::bytecode::Comparison::Long, a, b)
            }
            (b"valueOf", &[a]) if matches!(e.graph[a].ty, Ty::Int | Ty::Long) => self.boxed(method.class(), a)?,
            _ => return None,
        })
    }

    fn boxed(&mut self, class: &'static Class, value: Id) -> Option<Id> {
        let field = box_cache(class)?;
        let ((access, stamp), holder, zero) =
            (self.describe_field(field), self.b.e.mirror(field.class()), self.b.e.int(0));
        let cache = self.b.e.load(access, holder, zero, None, stamp);
        let (length, state) = (self.b.e.property(Op::Length, cache), self.state_before());
        self.b.e.graph.value_of(length).filter(|&length| length > -i64::from(LEAST_CACHED))?;
        Some(self.b.e.add(Op::Box(class), Ty::Ref, &[value, cache, length], Some(state), Stamp::exactly(class)))
    }

    fn class_method(&mut self, name: &[u8], arguments: &[Id]) -> Option<Id> {
        let e = &mut self.b.e;
        let class = e.property(Op::Mirrored, arguments[0]);
        Some(match (name, e.graph[class].op) {
            (b"isArray", _) => {
                let component = e.property(Op::Component, class);
                let check = e.compare_with(Test::Equal.fails(), component, 0);
                e.truth(check)
            }
            (b"isAssignableFrom", _) => {
                let is_given = e.is_null(arguments[1]).negated();
                self.guard(is_given, Reason::Intrinsic);
                let other = self.b.e.property(Op::Mirrored, arguments[1]);
                self.b.e.truth(Check(Test::Subtype.holds(), other, class))
            }
            (b"isInterface", Op::Class(class)) => e.int(class.is_interface().into()),
            (b"isPrimitive", Op::Class(class)) => e.int(class.is_primitive().into()),
            (b"getModifiers", Op::Class(class)) => e.int(class.modifiers().into()),
            (b"isHidden", Op::Class(class)) => e.int(class.is_hidden.into()),
            (b"getComponentType", Op::Class(class)) => match class.component.get() {
                Some(component) => e.mirror(component),
                None => e.null(),
            },
            _ => return None,
        })
    }

    fn is_instance_of_mirror(&mut self, mirror: Id, object: Id) -> Vec<Outcome> {
        let (wanted, is_null) = (self.b.e.property(Op::Mirrored, mirror), self.b.e.is_null(object));
        let [null, other] = self.b.e.branch(is_null, 0.1);
        self.b.e.merge(other.into_iter().collect());
        let class = self.b.e.property(Op::ClassOf, object);
        self.test_outcomes(Check(Test::Subtype.holds(), class, wanted), null)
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

    /// A long range is left to the native method.
    fn copy_memory(&mut self, method: &'static Method, call: &Invocation) -> Result<Vec<Outcome>> {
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

    fn clone_object(&mut self, object: Id) -> Result<Option<Id>> {
        let stamp = self.b.e.stamp(object);
        let Some(class) = stamp.class.filter(|class| class.is_subtype_of(known().cloneable.class)) else {
            return Ok(None);
        };
        if !(stamp.exact && class.is_array()) {
            return self.call_runtime(leaves::clone_object as _, stamp, Ty::Ref, &[object]).map(Some);
        }
        let (length, zero) = (self.b.e.property(Op::Length, object), self.b.e.int(0));
        let copy = self.allocate_array(class, length)?;
        self.copy_elements(class, &[object, zero, copy, zero, length]);
        Ok(Some(copy))
    }

    fn new_array_of(&mut self, mirror: Id, length: Id) -> Result<Option<Id>> {
        let (is_given, is_natural) =
            (self.b.e.is_null(mirror).negated(), self.b.e.compare_with(Test::Less.fails(), length, 0));
        self.guard(is_given, Reason::Intrinsic);
        self.guard(is_natural, Reason::Intrinsic);
        let component = self.b.e.property(Op::Mirrored, mirror);
        if let Op::Class(component) = self.b.e.graph[component].op {
            return component.array.get().map(|class| self.allocate_array(class, length)).transpose();
        }
        let array = self.call_runtime(leaves::new_array_of as _, Stamp::of(Ty::Ref), Ty::Ref, &[component, length])?;
        let is_made = self.b.e.is_null(array).negated();
        self.guard(is_made, Reason::Intrinsic);
        Ok(Some(array))
    }

    fn array_copy(&mut self, arguments: &[Id]) -> Id {
        let &[source, from, target, to, count] = arguments else { unreachable!("arraycopy has five arguments") };
        let (given, wanted) = (self.b.e.stamp(source), self.b.e.stamp(target));
        let known_class = wanted.exact_class().filter(|&it| it.is_array() && given.is_instance_of(it) == Some(true));
        let Some(class) = known_class else {
            let copy = Op::Call(Callee::Leaf(calls::array_copy as *const () as usize, None));
            let answer = self.b.e.add(copy, Ty::Int, arguments, None, Stamp::of(Ty::Int));
            let succeeded = self.b.e.compare_with(Test::Disjoint.fails(), answer, 1);
            self.guard(succeeded, Reason::Intrinsic);
            return Id::NONE;
        };
        let is_natural = self.b.e.compare_with(Test::Less.fails(), count, 0);
        self.guard(is_natural, Reason::Intrinsic);
        for (array, start) in [(source, from), (target, to)] {
            let checks = [self.b.e.is_null(array).negated(), self.b.e.compare_with(Test::Less.fails(), start, 0)];
            checks.into_iter().for_each(|check| self.guard(check, Reason::Intrinsic));
            let length = self.b.e.property(Op::Length, array);
            let room = self.b.e.binary(Binary::Sub, length, start);
            self.guard(Check(Test::Less.fails(), room, count), Reason::Intrinsic);
        }
        self.copy_elements(class, arguments);
        Id::NONE
    }

    /// Takes the arguments of `System.arraycopy`, which have been checked.
    fn copy_elements(&mut self, class: &'static Class, arguments: &[Id]) {
        let kind = Access::element(descriptor::Kind::of_descriptor(&class.name[1..])).kind;
        let (e, access) = (&mut self.b.e, Access::element(kind));
        if let Some(count @ 0..=LONGEST_UNROLLED_COPY) = e.graph.value_of(arguments[4]) {
            let load = |offset| {
                let index = e.binary_with(Binary::Add, arguments[1], offset);
                e.load(access, arguments[0], index, None, Stamp::of_kind(kind))
            };
            for (value, offset) in (0..count).map(load).collect::<Vec<_>>().into_iter().zip(0..) {
                let index = e.binary_with(Binary::Add, arguments[3], offset);
                e.store(access, [arguments[2], index, value], None);
            }
            return;
        }
        self.b.e.effect(Op::Call(Callee::Leaf(leaves::element_copier(kind) as usize, Some(kind))), arguments, None);
    }
}
