//! What an environment may do. Whatever changes how code is compiled must be asked for before there is any.

use crate::arguments::Out;
use crate::environment::{Environment, environments};
use crate::error::{Error, Result, require};
use crate::phase::Phase;
use Capability::*;
use rjava_locks::{Mutex, rank};
use rjava_runtime::execution::debugging;
use rjava_runtime::vm;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

/// In the order of the bits of `jvmtiCapabilities`, without `can_`.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[expect(dead_code, reason = "each has its bit, though some allow nothing that another does not")]
pub(crate) enum Capability {
    TagObjects,
    GenerateFieldModificationEvents,
    GenerateFieldAccessEvents,
    GetBytecodes,
    GetSyntheticAttribute,
    GetOwnedMonitorInfo,
    GetCurrentContendedMonitor,
    GetMonitorInfo,
    PopFrame,
    RedefineClasses,
    SignalThread,
    GetSourceFileName,
    GetLineNumbers,
    GetSourceDebugExtension,
    AccessLocalVariables,
    MaintainOriginalMethodOrder,
    GenerateSingleStepEvents,
    GenerateExceptionEvents,
    GenerateFramePopEvents,
    GenerateBreakpointEvents,
    Suspend,
    RedefineAnyClass,
    GetCurrentThreadCpuTime,
    GetThreadCpuTime,
    GenerateMethodEntryEvents,
    GenerateMethodExitEvents,
    GenerateAllClassHookEvents,
    GenerateCompiledMethodLoadEvents,
    GenerateMonitorEvents,
    GenerateVmObjectAllocEvents,
    GenerateNativeMethodBindEvents,
    GenerateGarbageCollectionEvents,
    GenerateObjectFreeEvents,
    ForceEarlyReturn,
    GetOwnedMonitorStackDepthInfo,
    GetConstantPool,
    SetNativeMethodPrefix,
    RetransformClasses,
    RetransformAnyClass,
    GenerateResourceExhaustionHeapEvents,
    GenerateResourceExhaustionThreadsEvents,
    GenerateEarlyVmstart,
    GenerateEarlyClassHookEvents,
    GenerateSampledObjectAllocEvents,
    SupportVirtualThreads,
}

#[repr(transparent)]
#[derive(Clone, Copy, PartialEq, Eq, Default)]
pub(crate) struct Capabilities(u64);

/// A `jvmtiCapabilities`, which C aligns to four bytes.
type Record = [u32; 4];

/// Unless some agent has asked for them at start-up, they cannot be had later.
const ONLY_ON_LOAD: Capabilities = Capabilities::of(&[
    GenerateFieldModificationEvents,
    GenerateFieldAccessEvents,
    GetOwnedMonitorInfo,
    GetCurrentContendedMonitor,
    PopFrame,
    GetSourceDebugExtension,
    AccessLocalVariables,
    MaintainOriginalMethodOrder,
    GenerateSingleStepEvents,
    GenerateExceptionEvents,
    GenerateFramePopEvents,
    GenerateBreakpointEvents,
    GenerateMethodEntryEvents,
    GenerateMethodExitEvents,
    ForceEarlyReturn,
    GetOwnedMonitorStackDepthInfo,
    GenerateEarlyVmstart,
    GenerateEarlyClassHookEvents,
]);

/// One environment at a time can have them.
const EXCLUSIVE: Capabilities = Capabilities::of(&[
    GenerateFieldModificationEvents,
    GenerateFieldAccessEvents,
    GenerateBreakpointEvents,
    Suspend,
    GenerateSampledObjectAllocEvents,
]);

static EVER_HELD: AtomicU64 = AtomicU64::new(0);
static GRANTING: Mutex<rank::Leaf, ()> = Mutex::new(());

functions! {
    fn GetPotentialCapabilities(env; answer: Out<Record>) {
        answer.set(potential(env).record())
    }

    fn AddCapabilities(env, t; wanted: &'static Record) {
        let (wanted, alone) = (Capabilities::read(wanted), GRANTING.lock());
        require(potential(env).include(wanted), Error::NotAvailable)?;
        env.capabilities.0.fetch_or(wanted.0, SeqCst);
        EVER_HELD.fetch_or(wanted.0, SeqCst);
        // An object that was optimized away could not be shown as a monitor either.
        if [AccessLocalVariables, PopFrame, GetOwnedMonitorInfo, GetOwnedMonitorStackDepthInfo].iter().any(|&it| wanted.has(it)) {
            debugging::keep_locals();
        }
        if wanted.has(GenerateExceptionEvents) {
            debugging::report_throws();
        }
        drop(alone);
        crate::threads::virtual_threads::observe_if_needed(t, env);
        crate::events::enabling::update(t);
        Ok(())
    }

    fn RelinquishCapabilities(env, t; unwanted: &'static Record) {
        env.capabilities.0.fetch_and(!Capabilities::read(unwanted).0, SeqCst);
        crate::events::enabling::update(t);
        Ok(())
    }

    fn GetCapabilities(env; answer: Out<Record>) {
        answer.set(env.capabilities.get().record())
    }
}

/// Whether any environment has, or once had, the capability.
pub(crate) fn was_ever_held(capability: Capability) -> bool {
    Capabilities(EVER_HELD.load(SeqCst)).has(capability)
}

fn potential(env: &Environment) -> Capabilities {
    let offered = (1 << vm().contract().agent_capabilities) - 1;
    let too_late = if Phase::current() == Phase::OnLoad { 0 } else { ONLY_ON_LOAD.0 & !EVER_HELD.load(SeqCst) };
    let taken = environments().fold(0, |all, other| all | other.capabilities.get().0) & EXCLUSIVE.0;
    let is_settled_against = env.settled_to_retransform.get() == Some(&false);
    let forgone = if is_settled_against { Capabilities::of(&[RetransformClasses]).0 } else { 0 };
    Capabilities(offered & !too_late & !taken & !forgone | env.capabilities.get().0)
}

impl Capabilities {
    pub(crate) const fn of(each: &[Capability]) -> Capabilities {
        match each {
            [] => Capabilities(0),
            [first, rest @ ..] => Capabilities(1 << *first as u8 | Capabilities::of(rest).0),
        }
    }

    pub(crate) fn has(self, capability: Capability) -> bool {
        self.0 & 1 << capability as u8 != 0
    }

    pub(crate) fn include(self, others: Capabilities) -> bool {
        others.0 & !self.0 == 0
    }

    fn read(record: &Record) -> Capabilities {
        Capabilities(u64::from(record[0]) | u64::from(record[1]) << 32)
    }

    fn record(self) -> Record {
        [self.0 as u32, (self.0 >> 32) as u32, 0, 0]
    }
}

/// Those of one environment.
#[derive(Default)]
pub(crate) struct Held(AtomicU64);

impl Held {
    pub(crate) fn get(&self) -> Capabilities {
        Capabilities(self.0.load(SeqCst))
    }
}

impl Environment {
    pub(crate) fn can(&self, capability: Capability) -> bool {
        self.capabilities.get().has(capability)
    }

    /// For a function that needs a capability only for some arguments.
    pub(crate) fn needs(&self, capability: Capability) -> Result {
        require(self.can(capability), Error::MustPossessCapability)
    }
}
