//! The function table: each function's number, the phases in which it may be called and the capabilities that it needs.

use crate::capabilities::{Capabilities, Capability};
use crate::error::Error;
use crate::phase::Phases;
use std::sync::LazyLock;

/// What a `functions!` block defines.
pub(crate) type Family = &'static [(Function, *const ())];

pub(crate) type Needs = (Phases, Capabilities);

const FAMILIES: &[Family] = &[
    crate::capabilities::FUNCTIONS,
    crate::classes::FUNCTIONS,
    crate::debugging::exits::FUNCTIONS,
    crate::debugging::locals::FUNCTIONS,
    crate::debugging::points::FUNCTIONS,
    crate::environment::FUNCTIONS,
    crate::events::code::FUNCTIONS,
    crate::events::enabling::FUNCTIONS,
    crate::extensions::FUNCTIONS,
    crate::heap::FUNCTIONS,
    crate::heap::older_walks::FUNCTIONS,
    crate::heap::tags::FUNCTIONS,
    crate::heap::walks::FUNCTIONS,
    crate::jni_functions::FUNCTIONS,
    crate::members::FUNCTIONS,
    crate::memory::FUNCTIONS,
    crate::modules::FUNCTIONS,
    crate::properties::FUNCTIONS,
    crate::redefinition::FUNCTIONS,
    crate::search::FUNCTIONS,
    crate::threads::control::FUNCTIONS,
    crate::threads::groups::FUNCTIONS,
    crate::threads::monitors::FUNCTIONS,
    crate::threads::raw_monitors::FUNCTIONS,
    crate::threads::stacks::FUNCTIONS,
    crate::threads::state::FUNCTIONS,
    crate::threads::storage::FUNCTIONS,
    crate::threads::timers::FUNCTIONS,
];

const ENTRIES: usize = 156;

pub(crate) fn function_table() -> &'static [usize; ENTRIES] {
    extern "C" fn not_available() -> i32 {
        Error::NotAvailable as i32
    }
    static TABLE: LazyLock<[usize; ENTRIES]> = LazyLock::new(|| {
        let mut table = [not_available as *const () as usize; ENTRIES];
        for &(function, address) in FAMILIES.iter().copied().flatten() {
            table[function as usize - 1] = address as usize;
        }
        table
    });
    &TABLE
}

macro_rules! specified {
    ($($number:literal $name:ident: $phases:ident $(, $capability:ident)*;)*) => {
        /// The compiler warns of one that no family defines.
        #[derive(Clone, Copy, PartialEq, Eq, Debug)]
        pub(crate) enum Function {
            $($name = $number,)*
        }

        impl Function {
            pub(crate) const fn needs(self) -> Needs {
                match self {
                    $(Function::$name => (Phases::$phases, Capabilities::of(&[$(Capability::$capability),*])),)*
                }
            }
        }
    };
}

specified! {
    2 SetEventNotificationMode: OnLoadOrLive;
    3 GetAllModules: Live;
    4 GetAllThreads: Live;
    5 SuspendThread: Live, Suspend;
    6 ResumeThread: Live, Suspend;
    7 StopThread: Live, SignalThread;
    8 InterruptThread: Live, SignalThread;
    9 GetThreadInfo: Live;
    10 GetOwnedMonitorInfo: Live, GetOwnedMonitorInfo;
    11 GetCurrentContendedMonitor: Live, GetCurrentContendedMonitor;
    12 RunAgentThread: Live;
    13 GetTopThreadGroups: Live;
    14 GetThreadGroupInfo: Live;
    15 GetThreadGroupChildren: Live;
    16 GetFrameCount: Live;
    17 GetThreadState: Live;
    18 GetCurrentThread: StartOrLive;
    19 GetFrameLocation: Live;
    20 NotifyFramePop: Live, GenerateFramePopEvents;
    21 GetLocalObject: Live, AccessLocalVariables;
    22 GetLocalInt: Live, AccessLocalVariables;
    23 GetLocalLong: Live, AccessLocalVariables;
    24 GetLocalFloat: Live, AccessLocalVariables;
    25 GetLocalDouble: Live, AccessLocalVariables;
    26 SetLocalObject: Live, AccessLocalVariables;
    27 SetLocalInt: Live, AccessLocalVariables;
    28 SetLocalLong: Live, AccessLocalVariables;
    29 SetLocalFloat: Live, AccessLocalVariables;
    30 SetLocalDouble: Live, AccessLocalVariables;
    31 CreateRawMonitor: OnLoadOrLive;
    32 DestroyRawMonitor: OnLoadOrLive;
    33 RawMonitorEnter: Any;
    34 RawMonitorExit: Any;
    35 RawMonitorWait: Any;
    36 RawMonitorNotify: Any;
    37 RawMonitorNotifyAll: Any;
    38 SetBreakpoint: Live, GenerateBreakpointEvents;
    39 ClearBreakpoint: Live, GenerateBreakpointEvents;
    40 GetNamedModule: Live;
    41 SetFieldAccessWatch: Live, GenerateFieldAccessEvents;
    42 ClearFieldAccessWatch: Live, GenerateFieldAccessEvents;
    43 SetFieldModificationWatch: Live, GenerateFieldModificationEvents;
    44 ClearFieldModificationWatch: Live, GenerateFieldModificationEvents;
    45 IsModifiableClass: StartOrLive;
    46 Allocate: Any;
    47 Deallocate: Any;
    48 GetClassSignature: StartOrLive;
    49 GetClassStatus: StartOrLive;
    50 GetSourceFileName: StartOrLive, GetSourceFileName;
    51 GetClassModifiers: StartOrLive;
    52 GetClassMethods: StartOrLive;
    53 GetClassFields: StartOrLive;
    54 GetImplementedInterfaces: StartOrLive;
    55 IsInterface: StartOrLive;
    56 IsArrayClass: StartOrLive;
    57 GetClassLoader: StartOrLive;
    58 GetObjectHashCode: StartOrLive;
    59 GetObjectMonitorUsage: Live, GetMonitorInfo;
    60 GetFieldName: StartOrLive;
    61 GetFieldDeclaringClass: StartOrLive;
    62 GetFieldModifiers: StartOrLive;
    63 IsFieldSynthetic: StartOrLive, GetSyntheticAttribute;
    64 GetMethodName: StartOrLive;
    65 GetMethodDeclaringClass: StartOrLive;
    66 GetMethodModifiers: StartOrLive;
    67 ClearAllFramePops: Live, GenerateFramePopEvents;
    68 GetMaxLocals: StartOrLive;
    69 GetArgumentsSize: StartOrLive;
    70 GetLineNumberTable: StartOrLive, GetLineNumbers;
    71 GetMethodLocation: StartOrLive;
    72 GetLocalVariableTable: Live, AccessLocalVariables;
    73 SetNativeMethodPrefix: Any, SetNativeMethodPrefix;
    74 SetNativeMethodPrefixes: Any, SetNativeMethodPrefix;
    75 GetBytecodes: StartOrLive, GetBytecodes;
    76 IsMethodNative: StartOrLive;
    77 IsMethodSynthetic: StartOrLive, GetSyntheticAttribute;
    78 GetLoadedClasses: Live;
    79 GetClassLoaderClasses: Live;
    80 PopFrame: Live, PopFrame;
    81 ForceEarlyReturnObject: Live, ForceEarlyReturn;
    82 ForceEarlyReturnInt: Live, ForceEarlyReturn;
    83 ForceEarlyReturnLong: Live, ForceEarlyReturn;
    84 ForceEarlyReturnFloat: Live, ForceEarlyReturn;
    85 ForceEarlyReturnDouble: Live, ForceEarlyReturn;
    86 ForceEarlyReturnVoid: Live, ForceEarlyReturn;
    87 RedefineClasses: Live, RedefineClasses;
    88 GetVersionNumber: Any;
    89 GetCapabilities: Any;
    90 GetSourceDebugExtension: StartOrLive, GetSourceDebugExtension;
    91 IsMethodObsolete: StartOrLive;
    92 SuspendThreadList: Live, Suspend;
    93 ResumeThreadList: Live, Suspend;
    94 AddModuleReads: Live;
    95 AddModuleExports: Live;
    96 AddModuleOpens: Live;
    97 AddModuleUses: Live;
    98 AddModuleProvides: Live;
    99 IsModifiableModule: Live;
    100 GetAllStackTraces: Live;
    101 GetThreadListStackTraces: Live;
    102 GetThreadLocalStorage: StartOrLive;
    103 SetThreadLocalStorage: StartOrLive;
    104 GetStackTrace: Live;
    106 GetTag: StartOrLive, TagObjects;
    107 SetTag: StartOrLive, TagObjects;
    108 ForceGarbageCollection: Live;
    109 IterateOverObjectsReachableFromObject: Live, TagObjects;
    110 IterateOverReachableObjects: Live, TagObjects;
    111 IterateOverHeap: Live, TagObjects;
    112 IterateOverInstancesOfClass: Live, TagObjects;
    114 GetObjectsWithTags: Live, TagObjects;
    115 FollowReferences: Live, TagObjects;
    116 IterateThroughHeap: Live, TagObjects;
    118 SuspendAllVirtualThreads: Live, Suspend, SupportVirtualThreads;
    119 ResumeAllVirtualThreads: Live, Suspend, SupportVirtualThreads;
    120 SetJNIFunctionTable: StartOrLive;
    121 GetJNIFunctionTable: StartOrLive;
    122 SetEventCallbacks: OnLoadOrLive;
    123 GenerateEvents: Live;
    124 GetExtensionFunctions: OnLoadOrLive;
    125 GetExtensionEvents: OnLoadOrLive;
    126 SetExtensionEventCallback: OnLoadOrLive;
    127 DisposeEnvironment: Any;
    128 GetErrorName: Any;
    129 GetJLocationFormat: Any;
    130 GetSystemProperties: OnLoadOrLive;
    131 GetSystemProperty: OnLoadOrLive;
    132 SetSystemProperty: OnLoad;
    133 GetPhase: Any;
    134 GetCurrentThreadCpuTimerInfo: StartOrLive, GetCurrentThreadCpuTime;
    135 GetCurrentThreadCpuTime: StartOrLive, GetCurrentThreadCpuTime;
    136 GetThreadCpuTimerInfo: Live, GetThreadCpuTime;
    137 GetThreadCpuTime: Live, GetThreadCpuTime;
    138 GetTimerInfo: Any;
    139 GetTime: Any;
    140 GetPotentialCapabilities: OnLoadOrLive;
    142 AddCapabilities: OnLoadOrLive;
    143 RelinquishCapabilities: OnLoadOrLive;
    144 GetAvailableProcessors: Any;
    145 GetClassVersionNumbers: StartOrLive;
    146 GetConstantPool: StartOrLive, GetConstantPool;
    147 GetEnvironmentLocalStorage: Any;
    148 SetEnvironmentLocalStorage: Any;
    149 AddToBootstrapClassLoaderSearch: OnLoadOrLive;
    150 SetVerboseFlag: Any;
    151 AddToSystemClassLoaderSearch: OnLoadOrLive;
    152 RetransformClasses: Live, RetransformClasses;
    153 GetOwnedMonitorStackDepthInfo: Live, GetOwnedMonitorStackDepthInfo;
    154 GetObjectSize: StartOrLive;
    155 GetLocalInstance: Live, AccessLocalVariables;
    156 SetHeapSamplingInterval: OnLoadOrLive, GenerateSampledObjectAllocEvents;
}
