//! Giving up the code of both tiers, because a body has been replaced or must be interpreted.
//!
//! An agent may come at any time, so both tiers always note which bodies each piece of code stands for.

use crate::intrinsics::{Entry, Intrinsic};
use crate::{installed, sweeping, tiers};
use rjava_runtime::threads::World;
use rjava_runtime::{Method, Thread, vm};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

static COUNT: AtomicU32 = AtomicU32::new(0);

/// How often [`discard`] has run, which is only in pauses.
pub(crate) fn count() -> u32 {
    COUNT.load(Relaxed)
}

pub(crate) fn discard(world: &World, affected: &dyn Fn(&'static Method) -> bool) {
    COUNT.fetch_add(1, Relaxed);
    installed::discard_affected(world, affected);
    if let Some(optimizer) = tiers::optimizer() {
        optimizer.discard(world, affected);
    }
}

/// An opportunity for `-XX:StressDiscard`. May reach a safepoint.
#[inline]
pub fn stress(t: &mut Thread) {
    static OPPORTUNITIES: AtomicU32 = AtomicU32::new(1);
    let period = vm().options.flags.stress_discard;
    if period != 0 && OPPORTUNITIES.fetch_add(1, Relaxed).is_multiple_of(period) {
        discard_all(t);
    }
}

/// All but `Math`'s functions, whose bytecode may give another last bit.
#[cold]
fn discard_all(t: &mut Thread) {
    let is_function = |method: &Method| matches!(Intrinsic::of(method).entry, Some(Entry::Function(_)));
    discard(&t.stop_the_world("DeoptimizeAll"), &|method| {
        method.class().name != "java/lang/Math" || !is_function(method)
    });
    sweeping::sweep(t);
}
