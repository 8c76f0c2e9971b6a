//! `ClassFileLoadHook`: each agent is shown the class file as the one before it has left it.

use super::{EventType::ClassFileLoadHook, Word, send_to};
use crate::capabilities::Capability::{GenerateAllClassHookEvents, GenerateEarlyClassHookEvents, RetransformClasses};
use crate::environment::{Environment, environments};
use crate::phase::Phase;
use rjava_runtime::events::ClassFileInTransit;
use rjava_runtime::{Thread, vm};
use std::cell::Cell;

/// Those that can retransform come last, since a retransformation starts from what the others have made.
pub(super) fn send(t: &mut Thread, file: &mut ClassFileInTransit<'_>) {
    let is_retransformation = file.is_retransformation;
    let others = environments().filter(|env| !env.retransforms() && !is_retransformation);
    for env in others.chain(environments().filter(|env| env.retransforms())) {
        let shown = file.outcome.bytes.as_deref().unwrap_or(file.bytes);
        let Some(changed) = t.scope(|t| ask(t, env, file, shown)) else { continue };
        if env.retransforms() && file.outcome.retransformable_from.is_none() {
            file.outcome.retransformable_from = Some(shown.to_vec());
        }
        file.outcome.bytes = Some(changed);
    }
}

fn ask(t: &mut Thread, env: &Environment, file: &ClassFileInTransit<'_>, bytes: &[u8]) -> Option<Vec<u8>> {
    if !env.wants(ClassFileLoadHook) {
        return None;
    }
    let name = file.name.map(|name| [name, &[0]].concat());
    let (new_length, new_bytes) = (Cell::new(0i32), Cell::new(std::ptr::null_mut::<u8>()));
    let words = [
        Word::Jni,
        file.being_redefined.map_or(Word::Bits(0), Word::Class),
        file.loader.object(t).map(|loader| t.handle(loader)).into(),
        name.as_ref().map_or(Word::Bits(0), |name| Word::address(name.as_ptr())),
        file.protection_domain.into(),
        bytes.len().into(),
        Word::address(bytes.as_ptr()),
        Word::address(new_length.as_ptr()),
        Word::address(new_bytes.as_ptr()),
    ];
    send_to(t, env, ClassFileLoadHook, &words);
    let given = new_bytes.get();
    if given.is_null() || given.cast_const() == bytes.as_ptr() {
        return None;
    }
    // SAFETY: the agent hands over memory from `Allocate`, and says how much.
    unsafe {
        let changed = std::slice::from_raw_parts(given, new_length.get().max(0) as usize).to_vec();
        libc::free(given.cast());
        Some(changed)
    }
}

impl Environment {
    /// Whether it is shown retransformations. That is settled when it first enables the event.
    pub(crate) fn retransforms(&self) -> bool {
        self.settled_to_retransform.get().copied().unwrap_or_else(|| self.can(RetransformClasses))
    }

    /// Until the module system is up, that takes two capabilities.
    pub(super) fn may_see_class_files(&self) -> bool {
        let sees_early_ones = self.can(GenerateEarlyClassHookEvents) && self.can(GenerateAllClassHookEvents);
        self.phase() != Phase::Primordial || sees_early_ones || !vm().contract().has_modules
    }
}
