//! Symbols that the JDK's libraries need in order to link, but never call: a built-in native takes the place of each.

use rjava_runtime::Exception::Internal;
use rjava_runtime::throw;

macro_rules! shadowed {
    ($($name:ident)*) => {
        exports! {$(
            fn $name(t) {
                throw!(t, Internal, "{} is implemented only as a built-in native", stringify!($name))
            }
        )*}
    };
}

shadowed! {
    JVM_ArrayCopy JVM_CallStackWalk JVM_CurrentCarrierThread JVM_CurrentThread
    JVM_EnsureMaterializedForStackWalk_func JVM_ExpandStackFrameInfo JVM_FillInStackTrace JVM_FindScopedValueBindings
    JVM_GetCallerClass JVM_GetNextThreadIdOffset JVM_HoldsLock JVM_IHashCode JVM_InternString JVM_MoreStackWalk
    JVM_PhantomReferenceRefersTo JVM_ReferenceClear JVM_ReferenceRefersTo JVM_ScopedValueCache JVM_SetCurrentThread
    JVM_SetScopedValueCache JVM_SetStackWalkContinuation JVM_Sleep JVM_SleepNanos JVM_TakeVirtualThreadListToUnblock
    JVM_VirtualThreadDisableSuspend JVM_VirtualThreadEnd JVM_VirtualThreadHideFrames JVM_VirtualThreadMount
    JVM_VirtualThreadPinnedEvent JVM_VirtualThreadStart JVM_VirtualThreadUnmount
    JVM_AddModuleExports JVM_AddModuleExportsToAll JVM_AddModuleExportsToAllUnnamed JVM_AddReadsModule JVM_DefineModule
}

// Of 8 and 11.
shadowed! {
    JVM_ClassDepth JVM_ClassLoaderDepth JVM_Clone JVM_CopySwapMemory JVM_CountStackFrames JVM_CurrentClassLoader
    JVM_CurrentLoadedClass JVM_DoPrivileged JVM_GetClassName JVM_GetComponentType
    JVM_GetStackTraceDepth JVM_GetStackTraceElement JVM_IsInterrupted JVM_IsThreadAlive JVM_MonitorNotify
    JVM_MonitorNotifyAll JVM_MonitorWait
}

// For the verifier in `libverify.so`, which `libjava.so` of 8 and 11 links against. Ours takes its place.
shadowed! {
    JVM_GetCPClassNameUTF JVM_GetCPFieldClassNameUTF JVM_GetCPFieldModifiers JVM_GetCPFieldSignatureUTF
    JVM_GetCPMethodClassNameUTF JVM_GetCPMethodModifiers JVM_GetCPMethodNameUTF JVM_GetCPMethodSignatureUTF
    JVM_GetClassCPEntriesCount JVM_GetClassCPTypes JVM_GetClassFieldsCount JVM_GetClassMethodsCount JVM_GetClassNameUTF
    JVM_GetFieldIxModifiers JVM_GetMethodIxArgsSize JVM_GetMethodIxByteCode JVM_GetMethodIxByteCodeLength
    JVM_GetMethodIxExceptionIndexes JVM_GetMethodIxExceptionTableEntry JVM_GetMethodIxExceptionTableLength
    JVM_GetMethodIxExceptionsCount JVM_GetMethodIxLocalsCount JVM_GetMethodIxMaxStack JVM_GetMethodIxModifiers
    JVM_GetMethodIxNameUTF JVM_GetMethodIxSignatureUTF JVM_IsConstructorIx JVM_IsVMGeneratedMethodIx JVM_ReleaseUTF
}
