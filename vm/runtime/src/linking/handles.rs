//! The VM's share of method handles: what a `MemberName` points to, and the linkers that jump there.

use super::select;
use crate::errors::Exception::Internal;
use crate::loading::{Definition, Hidden, define};
use crate::meta::{Linker, record_at};
use crate::{Field, Method, Obj, Result, Thread, known, throw};
use rjava_classfile::{Access, Kind, descriptor};
use rjava_locks::{Mutex, rank};

/// The bit of `MemberName.flags` that says it names a field.
pub const IS_FIELD: i32 = 0x4_0000;

/// `None` if the `MemberName` is unresolved or names a field.
#[inline]
pub fn target_method(member: Obj<'_>) -> Option<&'static Method> {
    target(member, 0)
}

pub fn target_field(member: Obj<'_>) -> Option<&'static Field> {
    target(member, IS_FIELD)
}

#[inline]
fn target<T>(member: Obj<'_>, field_bit: i32) -> Option<&'static T> {
    let fields = &known().member_name;
    let address: u32 = member.read(fields.vm_target);
    // SAFETY: the flags tell the record's type, and the member's `clazz` keeps it loaded.
    (address != 0 && member.read(fields.flags) & IS_FIELD == field_bit).then(|| unsafe { record_at(address) })
}

/// The method that `invokeBasic` on this handle runs.
#[inline]
pub fn entry_of(handle: Obj<'_>) -> Option<&'static Method> {
    target_method(handle.reference(known().method_handle.form)?.reference(known().lambda_form.entry)?)
}

/// The record for calling `invokeBasic` or a `linkTo` method with that descriptor. `None` for any other method.
pub fn linker_for(declared: &'static Method, call_descriptor: &[u8]) -> Option<&'static Method> {
    static MADE: Mutex<rank::Linkers, Vec<&'static Method>> = Mutex::new(Vec::new());
    let linker = match declared.name().0 {
        _ if !declared.is_signature_polymorphic() => return None,
        b"invokeBasic" => Linker::InvokeBasic,
        b"linkToStatic" => Linker::ToStatic,
        b"linkToSpecial" => Linker::ToSpecial,
        b"linkToVirtual" => Linker::ToVirtual,
        b"linkToInterface" => Linker::ToInterface,
        _ => return None,
    };
    let slots = descriptor::argument_slots(call_descriptor) as u16 + u16::from(!declared.access.is_static());
    let result: Kind = descriptor::return_kind(call_descriptor).on_stack();
    let mut made = MADE.lock();
    let existing = made.iter().find(|it| (it.linker, it.argument_slots, it.result) == (Some(linker), slots, result));
    Some(existing.copied().unwrap_or_else(|| {
        let method = declared.class().domain.store(declared.as_linker(linker, slots, result));
        made.push(method);
        method
    }))
}

pub const NATIVE_LINKER_CLASS: &str = "java/lang/invoke/NativeLinker";

/// What a call of `linkToNative` runs: an ordinary native method with the call's own descriptor, in a hidden class.
/// Unlike the other linkers it keeps its frame while C runs, and so needs to know which arguments are references.
pub(super) fn native_linker(t: &mut Thread, descriptor: &[u8]) -> Result<&'static Method> {
    static MADE: Mutex<rank::Linkers, Vec<&'static Method>> = Mutex::new(Vec::new());
    if let Some(method) = MADE.lock().iter().find(|method| method.descriptor().0 == descriptor) {
        return Ok(method);
    }
    let words = |words: &[u16]| words.iter().flat_map(|word| word.to_be_bytes()).collect::<Vec<u8>>();
    let text = |text: &[u8]| [&[1], &words(&[text.len() as u16])[..], text].concat();
    let class_file = [
        words(&[0xcafe, 0xbabe, 0, 52, 7]),
        [NATIVE_LINKER_CLASS.as_bytes(), b"java/lang/Object", b"linkToNative", descriptor].map(text).concat(),
        vec![7, 0, 1, 7, 0, 2],
        // The class and its superclass, no interfaces or fields, one method without attributes, no attributes.
        words(&[Access::FINAL, 5, 6, 0, 0, 1, Access::STATIC | Access::NATIVE, 3, 4, 0, 0]),
    ];
    let hidden = Hidden { nest_host: None, is_strong: true, class_data: None };
    let definition = Definition::new(None, None, None, Some(hidden));
    let class = t.scope(|t| define(t, crate::vm().boot_loader, &class_file.concat(), definition))?;
    MADE.lock().push(&class.methods[0]);
    Ok(&class.methods[0])
}

/// Where a linker jumps, given the arguments in the thread's record. It reaches a safepoint only to throw.
pub fn linker_target(t: &mut Thread, method: &Method, linker: Linker) -> Result<&'static Method> {
    let record = t.record();
    // SAFETY: lambda forms pass references in those slots, and no safepoint has come since.
    let object = |slot: usize| unsafe { Obj::from_bits(record.arguments.0[slot].get()) };
    let target = match linker {
        Linker::InvokeBasic => entry_of(t.non_null(object(0))?),
        _ => object(usize::from(method.argument_slots) - 1).and_then(target_method),
    };
    let Some(target) = target else { throw!(t, Internal, "{} reached an unresolved member", method.name()) };
    if matches!(linker, Linker::InvokeBasic | Linker::ToStatic) {
        return Ok(target);
    }
    let receiver = t.non_null(object(0))?.class();
    if linker == Linker::ToSpecial { Ok(target) } else { select(t, receiver, target) }
}
