//! The JNI functions that are called most, in the case where they neither throw, wait nor have a listener.
//!
//! They then need no handles, and hardly more than a store on the way in and out. Any other case goes to the full function.

use super::native_call::java_bits;
use super::{Registers, arrays, members, references};
use crate::bridge::{Env, Object, give_to_c};
use rjava_classfile::Kind;
use rjava_runtime::events::{self, Kind as Event};
use rjava_runtime::{Field, Obj, Thread};

/// The body gives `None` to leave the call to the full function, and has then changed nothing.
macro_rules! shortcuts {
    ($(fn $name:ident $(<$letter:ident>)? ($t:ident $(, $argument:ident: $kind:ty)*) -> $result:ty = $full:path $body:block)*) => {$(
        pub(super) unsafe extern "C" fn $name $(<const $letter: u8>)? (env: Env $(, $argument: $kind)*) -> $result {
            // SAFETY: the C caller passes its own `JNIEnv *`, and what the function's contract says.
            unsafe { Thread::briefly(&*env, |$t| $body).unwrap_or_else(|| $full(env $(, $argument)*)) }
        }
    )*};
}

shortcuts! {
    fn GetField<LETTER>(t, object: Object, field: *const Field) -> Registers = members::GetField {
        Some(get::<LETTER>(t, object_of(t, object)?, unwatched::<LETTER>(field, Event::FieldAccess)?))
    }

    fn GetStaticField<LETTER>(t, class: Object, field: *const Field) -> Registers = members::GetStaticField {
        let field = unwatched::<LETTER>(field, Event::FieldAccess)?;
        Some(get::<LETTER>(t, field.class().mirror(t), field))
    }

    fn SetField<LETTER>(t, object: Object, field: *const Field, integer: u64, float: f64) -> () = members::SetField {
        let (holder, field) = (object_of(t, object)?, unwatched::<LETTER>(field, Event::FieldModification)?);
        holder.store_bits(field.offset as usize, Kind::of(LETTER), field.order(), field_bits(Kind::of(LETTER), integer, float));
        Some(())
    }

    fn GetArrayLength(t, array: Object) -> i32 = arrays::GetArrayLength {
        Some(object_of(t, array)?.length() as i32)
    }

    fn DeleteLocalRef(t, reference: Object) -> () = references::DeleteLocalRef {
        t.delete_youngest_local(reference.as_ref()?).then_some(())
    }
}

/// The value for a field is in the register that its type calls for.
///
/// # Safety
/// For a reference, `integer` is a `jobject`.
#[inline(always)]
pub(super) unsafe fn field_bits(kind: Kind, integer: u64, float: f64) -> u64 {
    match kind {
        Kind::Float | Kind::Double => float.to_bits(),
        Kind::Boolean => integer,
        // SAFETY: by the caller's word.
        _ => unsafe { java_bits(kind, integer) },
    }
}

/// # Safety
/// It is a `jobject`.
#[inline(always)]
unsafe fn object_of(t: &Thread, reference: Object) -> Option<Obj<'_>> {
    // SAFETY: by the caller's word.
    t.load(unsafe { reference.as_ref() }?)
}

/// `None` too if the field has another type than the function.
///
/// # Safety
/// It is a `jfieldID`.
#[inline(always)]
unsafe fn unwatched<const LETTER: u8>(id: *const Field, watch: Event) -> Option<&'static Field> {
    // SAFETY: by the caller's word.
    let field = unsafe { super::record_of(id) }?;
    (field.kind == Kind::of(LETTER) && !events::is_wanted(watch)).then_some(field)
}

/// # Safety
/// The holder has the field, which is of that type.
#[inline(always)]
unsafe fn get<const LETTER: u8>(t: &Thread, holder: Obj<'_>, field: &Field) -> Registers {
    // SAFETY: by the caller's word.
    let mut bits = unsafe { holder.load_bits(field.offset as usize, Kind::of(LETTER), field.order()) };
    if Kind::of(LETTER) == Kind::Reference {
        // SAFETY: it has just been read from the field.
        bits = unsafe { Obj::from_bits(bits) }.map_or(0, |value| give_to_c(t, value).expose_provenance() as u64);
    }
    Registers { integer: bits, float: f64::from_bits(bits) }
}
