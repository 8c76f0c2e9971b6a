//! The function table that a `JNIEnv *` leads to.

use super::{arrays::*, binding::*, calls::*, classes::*, exceptions::*, invocation::*, members::*};
use super::{references::*, shortcuts, strings::*};
use jni_sys::JNINativeInterface__24 as Interface;
use rjava_runtime::vm;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

const ENTRIES: usize = size_of::<Interface>() / size_of::<usize>();

static TABLE: LazyLock<[AtomicUsize; ENTRIES]> = LazyLock::new(|| build().map(AtomicUsize::new));

macro_rules! index {
    ($entry:ident) => {
        std::mem::offset_of!(Interface, $entry) / size_of::<usize>()
    };
}

pub fn function_table() -> usize {
    TABLE.as_ptr().expose_provenance()
}

/// The entries that this release's `jni.h` declares. An agent's copy of the table has no more.
pub fn replaceable_functions() -> &'static [AtomicUsize] {
    let added = [
        (0x9_0000, index!(GetModule)),
        (0x13_0000, index!(IsVirtualThread)),
        (0x18_0000, index!(GetStringUTFLengthAsLong)),
    ];
    let first_unknown = added.into_iter().find(|&(version, _)| version > vm().contract().newest_jni_version);
    &TABLE[..first_unknown.map_or(ENTRIES, |(_, index)| index)]
}

pub(super) fn wrapper_of_register_natives() -> Option<usize> {
    Some(TABLE[index!(RegisterNatives)].load(Relaxed)).filter(|&entry| entry != RegisterNatives as *const () as usize)
}

fn build() -> [usize; ENTRIES] {
    let mut table = [0; ENTRIES];
    macro_rules! named {
        ($($function:ident),* $(,)?) => { $(table[index!($function)] = $function as *const () as usize;)* };
    }
    // Repeats the functions over a range of entries.
    macro_rules! families {
        ($($first:ident ..= $last:ident: $($function:expr),+;)*) => {$(
            let functions = [$($function as *const () as usize),+].into_iter().cycle();
            table[index!($first)..=index!($last)].iter_mut().zip(functions).for_each(|(entry, it)| *entry = it);
        )*};
    }
    macro_rules! by_type {
        ($($first:ident ..= $last:ident: $function:ident;)*) => {$(
            by_type!($first ..= $last: $function, b'L' b'Z' b'B' b'C' b'S' b'I' b'J' b'F' b'D');
        )*};
        ($first:ident ..= $last:ident: $function:ident, $($letter:literal)*) => {
            families! { $first ..= $last: $(shortcuts::$function::<$letter>),*; }
        };
    }
    by_type! {
        GetObjectField ..= GetDoubleField: GetField;
        SetObjectField ..= SetDoubleField: SetField;
        GetStaticObjectField ..= GetStaticDoubleField: GetStaticField;
    }
    named! {
        GetVersion, GetJavaVM, RegisterNatives, UnregisterNatives,
        DefineClass, FindClass, GetSuperclass, IsAssignableFrom, GetObjectClass, IsInstanceOf, GetModule, IsVirtualThread,
        Throw, ThrowNew, ExceptionOccurred, ExceptionDescribe, ExceptionClear, ExceptionCheck, FatalError,
        PushLocalFrame, PopLocalFrame, NewLocalRef, EnsureLocalCapacity, NewGlobalRef, DeleteGlobalRef,
        NewWeakGlobalRef, DeleteWeakGlobalRef, IsSameObject, GetObjectRefType, MonitorEnter, MonitorExit,
        AllocObject, NewObject, NewObjectV, NewObjectA, GetMethodID, GetStaticMethodID, GetFieldID, GetStaticFieldID,
        FromReflectedMethod, FromReflectedField, ToReflectedMethod, ToReflectedField,
        NewString, NewStringUTF, GetStringLength, GetStringUTFLength, GetStringChars, GetStringUTFChars,
        GetStringRegion, GetStringUTFRegion, GetStringUTFLengthAsLong,
        NewObjectArray, GetObjectArrayElement, SetObjectArrayElement,
        GetPrimitiveArrayCritical, ReleasePrimitiveArrayCritical,
        NewDirectByteBuffer, GetDirectBufferAddress, GetDirectBufferCapacity,
    }
    families! {
        CallObjectMethod ..= CallVoidMethodA: CallMethod, CallMethodV, CallMethodA;
        CallNonvirtualObjectMethod ..= CallNonvirtualVoidMethodA:
            CallNonvirtualMethod, CallNonvirtualMethodV, CallNonvirtualMethodA;
        CallStaticObjectMethod ..= CallStaticVoidMethodA: CallStaticMethod, CallStaticMethodV, CallStaticMethodA;
        DeleteLocalRef ..= DeleteLocalRef: shortcuts::DeleteLocalRef;
        GetArrayLength ..= GetArrayLength: shortcuts::GetArrayLength;
        SetStaticObjectField ..= SetStaticDoubleField: SetStaticField;
        NewBooleanArray ..= NewDoubleArray: NewArray::<b'Z'>, NewArray::<b'B'>, NewArray::<b'C'>, NewArray::<b'S'>,
            NewArray::<b'I'>, NewArray::<b'J'>, NewArray::<b'F'>, NewArray::<b'D'>;
        GetBooleanArrayElements ..= GetDoubleArrayElements: GetArrayElements;
        ReleaseBooleanArrayElements ..= ReleaseDoubleArrayElements: ReleaseArrayElements;
        GetBooleanArrayRegion ..= GetDoubleArrayRegion: GetArrayRegion;
        SetBooleanArrayRegion ..= SetDoubleArrayRegion: SetArrayRegion;
        GetStringCritical ..= ReleaseStringCritical: GetStringChars, ReleaseChars;
        ReleaseStringChars ..= ReleaseStringChars: ReleaseChars;
        ReleaseStringUTFChars ..= ReleaseStringUTFChars: ReleaseChars;
    }
    table
}
