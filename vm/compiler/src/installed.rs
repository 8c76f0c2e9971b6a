//! The baseline code and the entry stubs of all methods, from when they are installed until they are freed.

use crate::baseline::BaselineCode;
use crate::log::{Compilation, Tier};
use crate::profile::{Profile, Unloadable};
use crate::sweeping::{self, Candidate};
use crate::{MethodRecord, reset_entry};
use rjava_locks::{Mutex, rank};
use rjava_runtime::execution::code;
use rjava_runtime::purge::{self, Purge};
use rjava_runtime::threads::World;
use rjava_runtime::{Method, vm};
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::atomic::Ordering::{Relaxed, Release};

static ALL: Mutex<rank::BaselineCode, Installed> = Mutex::new(Installed {
    current: Vec::new(),
    inlined: Vec::new(),
    discarded: Vec::new(),
    bare_profiles: Vec::new(),
});

struct Installed {
    current: Vec<Piece>,
    /// Each body that baseline code has in place of a call, with the start of that code.
    inlined: Vec<(&'static Method, u32)>,
    /// It may still have frames.
    discarded: Vec<Piece>,
    /// The profiles of discarded code, which the optimizer goes on reading.
    bare_profiles: Vec<(&'static Method, &'static Profile)>,
}

#[derive(Clone, Copy)]
struct Piece {
    method: &'static Method,
    start: u32,
    length: u32,
    id: u32,
}

impl Piece {
    /// `None` for a stub.
    fn baseline(self) -> Option<&'static BaselineCode> {
        BaselineCode::at(self.start as usize)
    }

    fn candidate(self) -> Option<Candidate> {
        Candidate::new(self.start as usize, self.id.into(), self.baseline().map(|code| &code.frozen_mark))
    }

    /// # Safety
    /// It has no frames, and no call leads to it.
    unsafe fn free(self) {
        // SAFETY: by the caller's word.
        unsafe { code::free(self.start as usize) };
    }
}

/// Sends the method's calls to the code, unless they go to optimized code already. `id` is its compilation's.
pub(crate) fn add(method: &'static Method, id: u64, code: Range<usize>, inlined: &[&'static Method]) {
    let piece = Piece { method, start: code.start as u32, length: code.len() as u32, id: id as u32 };
    let (mut all, record) = (ALL.lock(), MethodRecord::of(method));
    all.current.push(piece);
    all.inlined.extend(inlined.iter().map(|&body| (body, piece.start)));
    if let Some(baseline) = piece.baseline() {
        record.profile.set(Some(baseline.profile));
        if all.bare_profiles.extract_if(.., |bare| std::ptr::eq(bare.1, baseline.profile)).count() > 0 {
            // A purge may have passed the one list and not reached the other.
            baseline.profile.forget_dead_classes();
        }
    }
    record.claimed.store(true, Relaxed);
    record.baseline.store(piece.start, Release);
    let _ = method.entry.compare_exchange(vm().stubs.interpreter_entry, code.start, Release, Relaxed);
}

/// Each method with baseline code, and whether it has optimized code too. No class is unloaded meanwhile.
pub(crate) fn for_each_compiled(mut visit: impl FnMut(&Method, bool)) {
    for piece in ALL.lock().current.iter().filter(|piece| piece.baseline().is_some() && !piece.method.is_dead()) {
        visit(piece.method, piece.method.entry.load(Relaxed) != piece.start as usize);
    }
}

/// Discards whatever is or inlines an affected body.
pub(crate) fn discard_affected(world: &World, affected: &dyn Fn(&'static Method) -> bool) {
    let mut all = ALL.lock();
    let own = all.current.iter().map(|piece| (piece.method, piece.start));
    let starts = own.chain(all.inlined.iter().copied()).filter(|it| affected(it.0)).map(|it| it.1).collect();
    all.discard(world, &starts);
}

pub(crate) fn discard(world: &World, code: &BaselineCode) {
    ALL.lock().discard(world, &[code.start].into());
}

pub(crate) fn candidates() -> Vec<Option<Candidate>> {
    ALL.lock().discarded.iter().map(|piece| piece.candidate()).collect()
}

/// The search has found no frame of them. Frees those that are still the same candidates.
pub(crate) fn free(unused: impl Iterator<Item = Candidate>) {
    let unused: BTreeMap<usize, Candidate> = unused.map(|candidate| (candidate.start, candidate)).collect();
    let is_unused =
        |piece: &mut Piece| unused.get(&(piece.start as usize)).is_some_and(|&it| piece.candidate() == Some(it));
    for piece in ALL.lock().discarded.extract_if(.., is_unused) {
        // SAFETY: no entry has led to it since before the search, and a thread never stops in a stub.
        unsafe { piece.free() };
    }
}

/// Frees the code of dead classes, and takes them out of profiles. The lists come in the order in which items pass
/// through them.
pub(crate) fn purge_dead_classes() -> Purge {
    let inlined = purge::backwards(|cursor| {
        let inlined = &mut ALL.lock().inlined;
        let (index, (_, start)) = cursor.next_in(inlined)?;
        if BaselineCode::at(start as usize).is_none_or(|code| code.method.is_dead()) {
            inlined.swap_remove(index);
        }
        Some(())
    });
    let bare_profiles = purge::backwards(|cursor| {
        let bare_profiles = &mut ALL.lock().bare_profiles;
        match cursor.next_in(bare_profiles)? {
            (index, (method, _)) if method.is_dead() => _ = bare_profiles.swap_remove(index),
            (_, (_, profile)) => profile.forget_dead_classes(),
        }
        Some(())
    });
    purge::in_turn([
        inlined,
        purge_pieces(|all| &mut all.current),
        purge_pieces(|all| &mut all.discarded),
        bare_profiles,
    ])
}

fn purge_pieces(list: fn(&mut Installed) -> &mut Vec<Piece>) -> Purge {
    purge::backwards(move |cursor| {
        let mut all = ALL.lock();
        let (index, piece) = cursor.next_in(list(&mut all))?;
        if piece.method.is_dead() {
            // SAFETY: nothing runs or can call a method of a dead class.
            unsafe { list(&mut all).swap_remove(index).free() };
        } else if let Some(code) = piece.baseline() {
            code.profile.forget_dead_classes();
        }
        Some(())
    })
}

impl Installed {
    fn discard(&mut self, world: &World, starts: &BTreeSet<u32>) {
        if starts.is_empty() {
            return;
        }
        self.inlined.retain(|it| !starts.contains(&it.1));
        for piece @ Piece { method, .. } in self.current.extract_if(.., |piece| starts.contains(&piece.start)) {
            let record = MethodRecord::of(method);
            record.baseline.store(0, Release);
            record.claimed.store(false, Relaxed);
            reset_entry(method, piece.start as usize);
            if let Some(code) = piece.baseline() {
                code.invalidate(world);
                self.bare_profiles.push((method, code.profile));
            }
            let tier = if piece.baseline().is_some() { Tier::Baseline } else { Tier::Native };
            Compilation { id: piece.id.into(), method, tier, loop_bci: None }.invalidated();
            self.discarded.push(piece);
            sweeping::note_given_up(piece.length as usize);
        }
    }
}
