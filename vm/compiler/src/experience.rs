//! What one run has learnt about a method that the next can use. It is advice: if it is wrong, only speed suffers.

use crate::MethodRecord;
use rjava_runtime::Method;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;

/// A method that was hot before is optimized at this fraction of the threshold.
const HEAD_START: u32 = 4;

static SOURCE: OnceLock<fn(&Method) -> Option<&'static Experience>> = OnceLock::new();

#[derive(Clone, Default, PartialEq)]
pub struct Experience {
    pub was_optimized: bool,
    /// Each bci at which something rare has happened, with a bit for each reason to deoptimize and for exceptions.
    pub rare_events: Vec<(u32, u32)>,
}

/// `source` is asked about each method as it gets baseline code.
pub fn draw_on(source: fn(&Method) -> Option<&'static Experience>) {
    SOURCE.get_or_init(|| source);
}

/// Shows this run's experience, which includes what it has drawn on.
pub fn collect(mut visit: impl FnMut(&Method, Experience)) {
    crate::installed::for_each_compiled(|method, is_optimized| {
        let record = MethodRecord::of(method);
        let was_optimized = is_optimized || record.was_hot.load(Relaxed);
        visit(method, Experience { was_optimized, rare_events: record.rare_events().collect() });
    });
}

pub(crate) fn apply(method: &Method, record: &MethodRecord) {
    if let Some(experience) = SOURCE.get().and_then(|source| source(method)) {
        record.was_hot.store(experience.was_optimized, Relaxed);
        experience.rare_events.iter().for_each(|&(bci, bits)| record.note(method, bci, bits));
    }
}

/// The entries after which the method is optimized.
pub(crate) fn threshold(method: &Method, usual: u32) -> u32 {
    if MethodRecord::of(method).was_hot.load(Relaxed) { usual / HEAD_START } else { usual }
}
