//! `java.lang.reflect.Array`. A `jvalue` travels as its 64 bits, and a type as its `newarray` code.

use crate::reflection::calls::{unbox, widen};
use rjava_classfile::Kind;
use rjava_heap::ARRAY_BASE_OFFSET;
use rjava_runtime::Exception::{ArrayIndexOutOfBounds, IllegalArgument, NegativeArraySize};
use rjava_runtime::object::{Order, boxes};
use rjava_runtime::{Class, Handle, Result, Thread, Value, throw};

exports! {
    fn JVM_NewArray(t, component: &'static Class, length: i32) -> Handle {
        new_array(t, component, length)
    }

    fn JVM_NewMultiArray(t, element: &'static Class, dimensions: Handle) -> Handle {
        let lengths = dimensions.get(t).to_vec::<i32>();
        if !(1..=255).contains(&lengths.len()) {
            return Err(t.throw_bare(IllegalArgument));
        } else if let Some(negative) = lengths.iter().find(|&&length| length < 0) {
            throw!(t, NegativeArraySize, "{negative}");
        }
        let class = lengths.iter().try_fold(element, |class, _| class.array_class(t))?;
        t.new_multi_array(class, &lengths)
    }

    fn JVM_GetArrayLength(t, array: Handle) -> i32 {
        component_of(t, array).map(|_| array.length(t) as i32)
    }

    fn JVM_GetArrayElement(t, array: Handle, index: i32) -> Option<Handle> {
        let (kind, value) = load(t, array, index)?;
        boxes::wrap(t, kind, value)
    }

    fn JVM_GetPrimitiveArrayElement(t, array: Handle, index: i32, code: i32) -> u64 {
        let wanted = primitive_access(t, array, code as u8)?;
        let element = load(t, array, index)?;
        widen(t, element, wanted).map(Value::to_bits)
    }

    fn JVM_SetArrayElement(t, array: Handle, index: i32, element: Option<Handle>) {
        let component = component_of(t, array)?;
        if component.is_primitive() {
            let given = unbox(t, element)?;
            return store_primitive(t, array, index, given);
        }
        offset_of(t, array, index)?;
        if element.is_some_and(|element| !element.class(t).is_subtype_of(component)) {
            throw!(t, IllegalArgument, "array element type mismatch");
        }
        array.set_element(t, index as usize, element);
        Ok(())
    }

    fn JVM_SetPrimitiveArrayElement(t, array: Handle, index: i32, bits: u64, code: u8) {
        let kind = primitive_access(t, array, code)?;
        // SAFETY: the kind is a primitive one.
        let value = unsafe { Value::from_bits(t, kind, bits) };
        store_primitive(t, array, index, (kind, value))
    }
}

pub fn new_array(t: &mut Thread, component: &'static Class, length: i32) -> Result<Handle> {
    let Ok(length) = usize::try_from(length) else { throw!(t, NegativeArraySize, "{length}") };
    t.new_array(component, length)
}

pub fn component_of(t: &mut Thread, array: Handle) -> Result<&'static Class> {
    array.class(t).component.get().ok_or_else(|| t.throw(IllegalArgument, "Argument is not an array"))
}

fn primitive_access(t: &mut Thread, array: Handle, code: u8) -> Result<Kind> {
    let is_primitive = component_of(t, array)?.is_primitive();
    let kind = Kind::from_array_code(code).filter(|_| is_primitive);
    kind.ok_or_else(|| t.throw(IllegalArgument, "Argument is not an array of primitive type"))
}

/// The kind of an element, and its offset in the array.
fn offset_of(t: &mut Thread, array: Handle, index: i32) -> Result<(Kind, usize)> {
    let kind = component_of(t, array)?.kind;
    let index = usize::try_from(index).ok().filter(|&index| index < array.length(t));
    let index = index.ok_or_else(|| t.throw_bare(ArrayIndexOutOfBounds))?;
    Ok((kind, ARRAY_BASE_OFFSET + index * kind.bytes()))
}

fn load(t: &mut Thread, array: Handle, index: i32) -> Result<(Kind, Value)> {
    let (kind, offset) = offset_of(t, array, index)?;
    // SAFETY: an element of that kind lies there.
    Ok((kind, unsafe { Value::from_bits(t, kind, array.get(t).load_bits(offset, kind, Order::Plain)) }))
}

fn store_primitive(t: &mut Thread, array: Handle, index: i32, given: (Kind, Value)) -> Result<()> {
    let (kind, offset) = offset_of(t, array, index)?;
    let value = widen(t, given, kind)?;
    // SAFETY: an element of that kind lies there, and the value was converted to it.
    unsafe { array.get(t).store_bits(offset, kind, Order::Plain, value.to_bits()) };
    Ok(())
}
