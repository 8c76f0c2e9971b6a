//! The class of a lambda. Reflection finds in it what it would find in the library's.

use super::Signature;
use super::lambda::{Lambda, is_assignable};
use crate::object::boxes;
use crate::{Class, vm};
use rjava_classfile::bytecode::op;
use rjava_classfile::writer::{ClassWriter, CodeWriter, Symbol};
use rjava_classfile::{Access, Kind, ReferenceKind, descriptor};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

const OBJECT: &[u8] = b"java/lang/Object";
const SERIALIZED: &[u8] = b"java/lang/invoke/SerializedLambda";
/// Reflection skips names like this one.
const FACTORY: &[u8] = b"<capture>";

/// Its first method is what the call site calls. If nothing is captured, that takes the one instance and returns it.
pub(super) fn write(lambda: &Lambda<'_>) -> Option<Vec<u8>> {
    static COUNT: AtomicU32 = AtomicU32::new(1);
    let number = vm().contract().numbers_lambdas.then(|| format!("${}", COUNT.fetch_add(1, Relaxed)));
    let name = [lambda.site.user.name.0, b"$$Lambda", number.unwrap_or_default().as_bytes()].concat();
    let types = descriptor::parameters(lambda.factory.descriptor.0);
    let captured = types.zip(1..).map(|(descriptor, number)| (format!("arg${number}"), descriptor)).collect();
    let plan = Plan { lambda, name: &name, captured };

    let mut class = ClassWriter::default();
    plan.add_creation(&mut class);
    for declared in &lambda.declared {
        class.method(Access::PUBLIC, &lambda.site.name, &declared.descriptor, |code| plan.forward(code, declared));
    }
    if lambda.is_serializable {
        let access = Access::PRIVATE | Access::FINAL;
        class.method(access, b"writeReplace", b"()Ljava/lang/Object;", |code| plan.serialize(code));
    }
    let interfaces: Vec<_> = lambda.interfaces.iter().map(|interface| interface.name.0).collect();
    class.finish(Access::FINAL | Access::SUPER | Access::SYNTHETIC, &name, &interfaces)
}

struct Plan<'a> {
    lambda: &'a Lambda<'a>,
    name: &'a [u8],
    /// The name and descriptor of each field.
    captured: Vec<(String, &'static [u8])>,
}

impl Plan<'_> {
    fn fields(&self) -> impl Iterator<Item = Symbol<'_>> {
        self.captured.iter().map(|(name, descriptor)| Symbol { class: self.name, name: name.as_bytes(), descriptor })
    }

    fn add_creation(&self, class: &mut ClassWriter) {
        let factory = &self.lambda.factory;
        let types: Vec<_> = self.fields().map(|field| field.descriptor).collect();
        let constructor = [b"(", &*types.concat(), b")V"].concat();
        let access = Access::PRIVATE | Access::STATIC;
        if self.captured.is_empty() {
            class.method(access, FACTORY, b"(Ljava/lang/Object;)Ljava/lang/Object;", |code| {
                code.load(Kind::Reference, 0)
            });
        } else {
            class.method(access, FACTORY, &factory.descriptor, |code| {
                code.begin_new(self.name);
                with_locals(factory, 0).for_each(|(class, local)| code.load(class.kind, local));
                code.construct(self.name, &constructor);
            });
        }
        class.method(Access::PRIVATE, b"<init>", &constructor, |code| {
            code.load(Kind::Reference, 0);
            code.construct(OBJECT, b"()V");
            for (field, (class, local)) in self.fields().zip(with_locals(factory, 1)) {
                code.load(Kind::Reference, 0);
                code.load(class.kind, local);
                code.field(op::PUTFIELD, field);
            }
        });
        self.fields().for_each(|field| class.field(Access::PRIVATE | Access::FINAL, field.name, field.descriptor));
    }

    fn forward(&self, code: &mut CodeWriter<'_>, declared: &Signature) {
        let target = &self.lambda.target;
        if target.how == ReferenceKind::NewInvokeSpecial {
            code.begin_new(&target.holder.name);
        }
        self.fields().for_each(|field| load_field(code, field));
        let steps = self.lambda.instantiated.parameters.iter().zip(&target.signature.parameters[self.captured.len()..]);
        for ((class, local), (&instantiated, &wanted)) in with_locals(declared, 1).zip(steps) {
            code.load(class.kind, local);
            convert(code, class, instantiated);
            convert(code, instantiated, wanted);
        }
        let opcode = match target.how {
            ReferenceKind::InvokeStatic => op::INVOKESTATIC,
            ReferenceKind::NewInvokeSpecial => op::INVOKESPECIAL,
            _ if target.holder.is_interface() => op::INVOKEINTERFACE,
            _ => op::INVOKEVIRTUAL,
        };
        let method = Symbol {
            class: &target.holder.name,
            name: target.method.name().0,
            descriptor: &target.signature.descriptor,
        };
        code.invoke(opcode, method, target.holder.is_interface());
        convert(code, target.signature.result, declared.result);
    }

    fn serialize(&self, code: &mut CodeWriter<'_>) {
        let Lambda { site, factory, declared, instantiated, target, .. } = self.lambda;
        code.begin_new(SERIALIZED);
        code.with_class(op::LDC_W, &site.user.name);
        [factory.result.name, site.name, declared[0].descriptor].iter().for_each(|text| code.string(text));
        code.int(target.how as u8);
        let texts = [target.holder.name, target.method.name(), target.signature.descriptor, instantiated.descriptor];
        texts.iter().for_each(|text| code.string(text));
        code.int(self.captured.len() as u8);
        code.with_class(op::ANEWARRAY, OBJECT);
        for (index, field) in self.fields().enumerate() {
            code.simple(op::DUP, 1);
            code.int(index as u8);
            load_field(code, field);
            box_value(code, Kind::of_descriptor(field.descriptor));
            code.simple(op::AASTORE, -3);
        }
        let strings = |count| "Ljava/lang/String;".repeat(count);
        let descriptor = format!("(Ljava/lang/Class;{}I{}[Ljava/lang/Object;)V", strings(3), strings(4));
        code.construct(SERIALIZED, descriptor.as_bytes());
    }
}

/// Each parameter with its local.
fn with_locals(signature: &Signature, first: usize) -> impl Iterator<Item = (&'static Class, usize)> {
    signature
        .parameters
        .iter()
        .scan(first, |next, &class| Some((class, std::mem::replace(next, *next + class.kind.slots()))))
}

/// The types have been found to match. A result that nobody wants is left for the return to drop.
fn convert(code: &mut CodeWriter<'_>, from: &'static Class, to: &'static Class) {
    if is_assignable(from, to) || to.kind == Kind::Void {
    } else if from.is_primitive() {
        box_value(code, from.kind);
    } else if to.is_primitive() {
        let (name, descriptor) = (format!("{}Value", to.kind.name()), [b'(', b')', to.kind.letter()]);
        code.invoke(
            op::INVOKEVIRTUAL,
            Symbol { class: &from.name, name: name.as_bytes(), descriptor: &descriptor },
            false,
        );
    } else {
        code.with_class(op::CHECKCAST, &to.name);
    }
}

fn box_value(code: &mut CodeWriter<'_>, kind: Kind) {
    if let Some(wrapper) = boxes::wrapper_name(kind) {
        let descriptor = format!("({})L{wrapper};", char::from(kind.letter()));
        let value_of = Symbol { class: wrapper.as_bytes(), name: b"valueOf", descriptor: descriptor.as_bytes() };
        code.invoke(op::INVOKESTATIC, value_of, false);
    }
}

fn load_field(code: &mut CodeWriter<'_>, field: Symbol<'_>) {
    code.load(Kind::Reference, 0);
    code.field(op::GETFIELD, field);
}
