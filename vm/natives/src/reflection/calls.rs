//! `Method.invoke` and `Constructor.newInstance`, and the conversions that they share with `Array`.

use super::members::{method_of, parameter_types};
use rjava_classfile::Kind;
use rjava_runtime::Exception::IllegalArgument;
use rjava_runtime::object::boxes;
use rjava_runtime::{Handle, Method, Result, Thread, Thrown, Value, linking, throw};
use smallvec::SmallVec;

type Values = SmallVec<[Value; 8]>;

pub fn invoke(
    t: &mut Thread,
    reflected: Handle,
    receiver: Option<Handle>,
    arguments: Option<Handle>,
) -> Result<Option<Handle>> {
    let method = method_of(t, reflected)?;
    method.class().initialize(t)?;
    let (mut selected, mut values) = (method, Values::new());
    if !method.access.is_static() {
        let receiver = t.non_null(receiver)?;
        if !receiver.class(t).is_subtype_of(method.class()) {
            throw!(t, IllegalArgument, "object is not an instance of declaring class");
        }
        selected = linking::select(t, receiver.class(t), method).map_err(|thrown| wrap_failure(t, thrown))?;
        values.push(receiver.into());
    }
    unpack(t, reflected, method, arguments, &mut values)?;
    let result = t.call(selected, &values).map_err(|thrown| wrap_failure(t, thrown))?;
    boxes::wrap(t, method.result, result)
}

pub fn construct(t: &mut Thread, reflected: Handle, arguments: Option<Handle>) -> Result<Handle> {
    let constructor = method_of(t, reflected)?;
    constructor.class().initialize(t)?;
    let object = t.new_instance(constructor.class())?;
    let mut values = Values::from_iter([object.into()]);
    unpack(t, reflected, constructor, arguments, &mut values)?;
    t.call(constructor, &values).map(|_| object).map_err(|thrown| wrap_failure(t, thrown))
}

fn unpack(
    t: &mut Thread,
    reflected: Handle,
    method: &Method,
    arguments: Option<Handle>,
    values: &mut Values,
) -> Result<()> {
    let types = parameter_types(t, reflected, method)?;
    if arguments.map_or(0, |array| array.length(t)) != types.length(t) {
        throw!(t, IllegalArgument, "wrong number of arguments");
    }
    for index in 0..types.length(t) {
        let argument = arguments.and_then(|arguments| arguments.element(t, index));
        let wanted = types.get(t).element(index).map(|mirror| mirror.mirrored());
        let wanted = t.non_null(wanted)?;
        values.push(if wanted.is_primitive() {
            let given = unbox(t, argument)?;
            widen(t, given, wanted.kind)?
        } else if argument.is_none_or(|argument| argument.class(t).is_subtype_of(wanted)) {
            argument.into()
        } else {
            throw!(t, IllegalArgument, "argument type mismatch");
        });
    }
    Ok(())
}

/// Anything but a wrapper stays a reference, which widens to nothing.
pub fn unbox(t: &mut Thread, object: Option<Handle>) -> Result<(Kind, Value)> {
    let object = object.ok_or_else(|| t.throw_bare(IllegalArgument))?;
    Ok(boxes::unwrap(t, object.get(t)).unwrap_or((Kind::Reference, object.into())))
}

/// An identity or widening primitive conversion (JLS 5.1.2).
pub fn widen(t: &mut Thread, (from, value): (Kind, Value), to: Kind) -> Result<Value> {
    Ok(match (value, to) {
        _ if from == to => value,
        (Value::Int(_), Kind::Short) if from == Kind::Byte => value,
        (Value::Int(_), Kind::Int) if from != Kind::Boolean => value,
        (Value::Int(int), Kind::Long) if from != Kind::Boolean => Value::Long(int.into()),
        (Value::Int(int), Kind::Float) if from != Kind::Boolean => Value::Float(int as f32),
        (Value::Int(int), Kind::Double) if from != Kind::Boolean => Value::Double(int.into()),
        (Value::Long(long), Kind::Float) => Value::Float(long as f32),
        (Value::Long(long), Kind::Double) => Value::Double(long as f64),
        (Value::Float(float), Kind::Double) => Value::Double(float.into()),
        _ => throw!(t, IllegalArgument, "argument type mismatch"),
    })
}

fn wrap_failure(t: &mut Thread, thrown: Thrown) -> Thrown {
    let cause = t.catch(thrown);
    let class = t.boot_class("java/lang/reflect/InvocationTargetException");
    let wrapped = class.and_then(|class| t.construct(class, "(Ljava/lang/Throwable;)V", &[cause.into()]));
    wrapped.map_or_else(|thrown| thrown, |exception| t.rethrow(exception))
}
