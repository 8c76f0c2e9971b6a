//! JVMTI's events: each one's number, what it is made from, when it is sent and the capability that it needs.

use crate::capabilities::Capability;
use crate::phase::Phases;
use rjava_runtime::events::Kind;

/// HotSpot's extension events lie just below the standard ones.
pub(super) const LOWEST: usize = 47;
pub(super) const FIRST_STANDARD: usize = 50;
pub(super) const END: usize = 89;

pub(super) struct Properties {
    /// `None` if this crate knows of it first.
    pub source: Option<Kind>,
    pub phases: Phases,
    /// It can be enabled for single threads.
    pub is_filtered: bool,
    pub capability: Option<Capability>,
}

macro_rules! event_types {
    ($($number:literal $name:ident $(from $source:ident)?: $phases:ident, $scope:ident $(, $capability:ident)?;)*) => {
        #[derive(Clone, Copy, PartialEq, Eq, Debug)]
        pub(crate) enum EventType {
            $($name = $number,)*
        }

        impl EventType {
            pub(super) const ALL: &[EventType] = &[$(EventType::$name,)*];

            pub(super) fn properties(self) -> Properties {
                const GLOBAL: bool = false;
                const BY_THREAD: bool = true;
                match self {
                    $(EventType::$name => Properties {
                        source: None$(.or(Some(Kind::$source)))?,
                        phases: Phases::$phases,
                        is_filtered: $scope,
                        capability: None$(.or(Some(Capability::$capability)))?,
                    },)*
                }
            }
        }
    };
}

event_types! {
    47 VirtualThreadUnmount from VirtualThreadUnmount: Live, BY_THREAD, SupportVirtualThreads;
    48 VirtualThreadMount from VirtualThreadMount: Live, BY_THREAD, SupportVirtualThreads;
    49 ClassUnload from ClassUnload: Live, BY_THREAD;
    50 VmInit: Live, GLOBAL;
    51 VmDeath: Live, GLOBAL;
    52 ThreadStart from ThreadStart: StartOrLive, GLOBAL;
    53 ThreadEnd from ThreadEnd: StartOrLive, BY_THREAD;
    54 ClassFileLoadHook from ClassFile: PrimordialToLive, BY_THREAD;
    55 ClassLoad from ClassLoad: StartOrLive, BY_THREAD;
    56 ClassPrepare from ClassPrepare: StartOrLive, BY_THREAD;
    57 VmStart: StartOrLive, GLOBAL;
    58 Exception from Exception: Live, BY_THREAD, GenerateExceptionEvents;
    59 ExceptionCatch from ExceptionCatch: Live, BY_THREAD, GenerateExceptionEvents;
    60 SingleStep from SingleStep: Live, BY_THREAD, GenerateSingleStepEvents;
    61 FramePop from FramePop: Live, BY_THREAD, GenerateFramePopEvents;
    62 Breakpoint from Breakpoint: Live, BY_THREAD, GenerateBreakpointEvents;
    63 FieldAccess from FieldAccess: Live, BY_THREAD, GenerateFieldAccessEvents;
    64 FieldModification from FieldModification: Live, BY_THREAD, GenerateFieldModificationEvents;
    65 MethodEntry from MethodEntry: Live, BY_THREAD, GenerateMethodEntryEvents;
    66 MethodExit from MethodExit: Live, BY_THREAD, GenerateMethodExitEvents;
    67 NativeMethodBind from NativeBind: PrimordialToLive, BY_THREAD, GenerateNativeMethodBindEvents;
    68 CompiledMethodLoad from CodeLoad: StartOrLive, GLOBAL, GenerateCompiledMethodLoadEvents;
    69 CompiledMethodUnload from CodeUnload: StartOrLive, GLOBAL, GenerateCompiledMethodLoadEvents;
    70 DynamicCodeGenerated from StubLoad: PrimordialToLive, GLOBAL;
    71 DataDumpRequest from DumpRequest: Live, GLOBAL;
    73 MonitorWait from MonitorWait: Live, BY_THREAD, GenerateMonitorEvents;
    74 MonitorWaited from MonitorWaited: Live, BY_THREAD, GenerateMonitorEvents;
    75 MonitorContendedEnter from MonitorContended: Live, BY_THREAD, GenerateMonitorEvents;
    76 MonitorContendedEntered from MonitorEntered: Live, BY_THREAD, GenerateMonitorEvents;
    80 ResourceExhausted from Exhaustion: Live, BY_THREAD;
    81 GarbageCollectionStart from CollectionStart: Live, BY_THREAD, GenerateGarbageCollectionEvents;
    82 GarbageCollectionFinish from CollectionFinish: Live, BY_THREAD, GenerateGarbageCollectionEvents;
    83 ObjectFree: Live, BY_THREAD, GenerateObjectFreeEvents;
    84 VmObjectAlloc from VmAllocation: Live, BY_THREAD, GenerateVmObjectAllocEvents;
    86 SampledObjectAlloc from SampledAllocation: Live, BY_THREAD, GenerateSampledObjectAllocEvents;
    87 VirtualThreadStart from VirtualThreadStart: Live, GLOBAL, SupportVirtualThreads;
    88 VirtualThreadEnd from VirtualThreadEnd: Live, BY_THREAD, SupportVirtualThreads;
}

impl EventType {
    /// Its bit in a set of types.
    pub(super) fn bit(self) -> u64 {
        1 << (self as usize - LOWEST)
    }
}
