//! What the library asks about the VM's abilities and surroundings.

use rjava_runtime::vm;

macro_rules! questions {
    ($($(#[$meta:meta])* $name:ident = $answer:expr;)*) => {$(
        $(#[$meta])*
        #[unsafe(no_mangle)]
        extern "C" fn $name() -> u8 {
            $answer.into()
        }
    )*};
}

questions! {
    /// An eight-byte compare-and-swap.
    JVM_SupportsCX8 = true;
    JVM_IsContinuationsSupported = true;
    JVM_IsFinalizationEnabled = !vm().options.skips_finalizers;
    JVM_IsForeignLinkerSupported = true;
    JVM_IsStaticallyLinked = false;
    JVM_PrintWarningAtDynamicAgentLoad = vm().options.flags.warns_of_late_agents();
    JVM_IsPreviewEnabled = vm().options.enable_preview;
    JVM_IsUseContainerSupport = vm().options.flags.use_container_support;
    JVM_IsContainerized = vm().options.flags.use_container_support && rjava_container::is_container();
}

/// The `libjava.so` of 8 and 11 refuses to load with any other than its own.
#[unsafe(no_mangle)]
extern "C" fn JVM_GetInterfaceVersion() -> i32 {
    vm().contract().interface_version
}

/// Built-in natives need no registering.
#[unsafe(no_mangle)]
extern "C" fn JVM_RegisterContinuationMethods() {}

/// Only the flight recorder would count it.
#[unsafe(no_mangle)]
extern "C" fn JVM_ReportFinalizationComplete() {}

/// Requests of JDK 8 that a VM is free to pass over. HotSpot does so too.
macro_rules! declined {
    ($($name:ident)*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $name() -> usize {
            0
        }
    )*};
}

declined! {
    JVM_CompileClass JVM_CompileClasses JVM_CompilerCommand JVM_DisableCompiler JVM_EnableCompiler JVM_ResolveClass
    JVM_TraceInstructions JVM_TraceMethodCalls JVM_GetResourceLookupCache JVM_GetResourceLookupCacheURLs JVM_KnownToNotExist
}
