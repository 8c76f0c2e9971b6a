//! The stages of the VM's life, which decide what an agent may call and what it is told.

use std::sync::atomic::{AtomicU8, Ordering::SeqCst};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub(crate) enum Phase {
    /// `Agent_OnLoad` runs.
    OnLoad,
    Primordial,
    /// Only `java.base` can be used. Agents that did not ask for an early start still see `Primordial`.
    EarlyStart,
    Start,
    Live,
    Dead,
}

static CURRENT: AtomicU8 = AtomicU8::new(Phase::OnLoad as u8);

impl Phase {
    pub(crate) fn current() -> Phase {
        use Phase::*;
        [OnLoad, Primordial, EarlyStart, Start, Live, Dead][usize::from(CURRENT.load(SeqCst))]
    }

    pub(crate) fn begin(self, t: &mut rjava_runtime::Thread) {
        CURRENT.store(self as u8, SeqCst);
        crate::events::enabling::update(t);
    }

    /// As a `jvmtiPhase`.
    pub(crate) fn code(self) -> i32 {
        match self {
            Phase::OnLoad => 1,
            Phase::Primordial => 2,
            Phase::EarlyStart | Phase::Start => 6,
            Phase::Live => 4,
            Phase::Dead => 8,
        }
    }
}

/// When a function may be called, or an event is sent.
#[derive(Clone, Copy)]
pub(crate) enum Phases {
    Any,
    OnLoad,
    OnLoadOrLive,
    PrimordialToLive,
    StartOrLive,
    Live,
}

impl Phases {
    pub(crate) fn include(self, phase: Phase) -> bool {
        match self {
            Phases::Any => true,
            Phases::OnLoad => phase == Phase::OnLoad,
            Phases::OnLoadOrLive => matches!(phase, Phase::OnLoad | Phase::Live),
            Phases::PrimordialToLive => (Phase::Primordial..=Phase::Live).contains(&phase),
            Phases::StartOrLive => (Phase::EarlyStart..=Phase::Live).contains(&phase),
            Phases::Live => phase == Phase::Live,
        }
    }
}
