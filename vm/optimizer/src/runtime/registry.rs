//! All optimized code: how it is entered, and when it is retired, invalidated and freed.

use super::code::{LoopEntry, OptimizedCode};
use super::hierarchy;
use super::history::Standing;
use rjava_compiler::log::Compilation;
use rjava_compiler::sweeping::{self, Candidate};
use rjava_locks::{Mutex, rank};
use rjava_runtime::execution::code;
use rjava_runtime::meta::Domain;
use rjava_runtime::purge::{self, Purge};
use rjava_runtime::threads::World;
use rjava_runtime::{Class, Handle, Method, Thread};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::hash_map::Entry;
use std::sync::LazyLock;
use std::sync::atomic::Ordering::Relaxed;

/// Held while code is installed and while what it may assume changes. Its holder may reach a safepoint.
pub static ASSUMPTIONS: Mutex<rank::Assumptions, ()> = Mutex::new(());
/// Never held across a safepoint.
static REGISTRY: LazyLock<Mutex<rank::OptimizedCode, Registry>> = LazyLock::new(Mutex::default);

#[derive(Default)]
struct Registry {
    all: FxHashMap<usize, (&'static OptimizedCode, Compilation)>,
    loop_entries: FxHashMap<(&'static Method, LoopEntry), usize>,
    /// The code that assumes something of each class's subclasses.
    dependents: FxHashMap<&'static Class, FxHashSet<usize>>,
    call_site_users: FxHashSet<usize>,
    /// The code that mentions each domain, without that of the domain's own methods.
    foreign_users: FxHashMap<&'static Domain, FxHashSet<usize>>,
    /// For each identity, the return addresses of its direct calls, each with its detour.
    callers: FxHashMap<&'static Method, FxHashMap<usize, usize>>,
    retired: FxHashSet<usize>,
}

/// The caller holds `ASSUMPTIONS`, and has checked the code's.
pub fn add(code: &'static OptimizedCode, compilation: Compilation) {
    let earlier = current(code.method, code.loop_entry);
    let mut registry = REGISTRY.lock();
    if let Some(earlier) = earlier {
        earlier.progress.note_replacement();
        registry.retire(earlier);
    }
    registry.all.insert(code.start, (code, compilation));
    code.assumptions.iter().for_each(|it| _ = registry.dependents.entry(it.within).or_default().insert(code.start));
    foreign_domains(code).for_each(|domain| _ = registry.foreign_users.entry(domain).or_default().insert(code.start));
    if !code.call_sites.is_empty() {
        registry.call_site_users.insert(code.start);
    }
    for call in &code.tables.calls {
        let (site, entry) = (code.start + call.site as usize, call.callee.current().entry.load(Relaxed));
        registry.callers.entry(call.callee).or_default().insert(site, code.start + call.detour as usize);
        if registry.all.contains_key(&entry) {
            redirect(site, entry);
        }
    }
    match code.loop_entry {
        Some(entry) => _ = registry.loop_entries.insert((code.method, entry), code.start),
        None => {
            registry.redirect_callers(code.method, Some(code.start));
            rjava_compiler::set_entry(code.method, code.start);
        }
    }
}

fn foreign_domains(code: &OptimizedCode) -> impl Iterator<Item = &'static Domain> {
    code.unloadable.iter().map(|class| class.domain).filter(|&domain| domain != code.method.version().domain)
}

fn is_dead(code: &OptimizedCode) -> bool {
    code.unloadable.iter().any(|class| class.domain.is_dead())
}

/// Changes the target of the call that returns to `site`, which other threads may be running.
fn redirect(site: usize, target: usize) {
    // SAFETY: the registry lists only live code, which is freed only under its lock, and the back end has
    // placed the call for this.
    unsafe { rjava_arch::patching::redirect_call(site, target) };
}

pub fn loop_entry(method: &'static Method, entry: LoopEntry) -> Option<&'static OptimizedCode> {
    OptimizedCode::at(*REGISTRY.lock().loop_entries.get(&(method, entry))?)
}

/// The code that a call, or a running loop, gets now.
pub fn current(method: &'static Method, entry: Option<LoopEntry>) -> Option<&'static OptimizedCode> {
    entry.map_or_else(|| OptimizedCode::at(method.entry.load(Relaxed)), |entry| loop_entry(method, entry))
}

pub fn retire(code: &OptimizedCode) {
    if !code.retired.load(Relaxed) && REGISTRY.lock().retire(code) {
        Standing::of(code.method).note_setback(code.progress.stage);
    }
}

/// Discards whatever is or inlines an affected body. That is no fault of a method's speculations.
pub fn discard_affected(world: &World, affected: &dyn Fn(&'static Method) -> bool) {
    let mut registry = REGISTRY.lock();
    let is_affected = |code: &&OptimizedCode| !code.is_invalid() && code.bodies.iter().any(|&body| affected(body));
    for code in registry.all.values().map(|it| it.0).filter(is_affected).collect::<Vec<_>>() {
        registry.invalidate(world, code);
    }
}

pub fn discard(world: &World, code: &OptimizedCode) {
    REGISTRY.lock().invalidate(world, code);
}

pub fn class_linked(t: &mut Thread, class: &'static Class) {
    let _alone = t.acquire(&ASSUMPTIONS);
    hierarchy::add(class);
    invalidate(t, |registry, _| {
        let dependents = class.ancestry().filter_map(|ancestor| registry.dependents.get(ancestor)).flatten();
        let is_broken = |code: &&OptimizedCode| code.assumptions.iter().any(|it| it.is_broken_by(class));
        dependents.map(|start| registry.all[start].0).filter(is_broken).filter(|code| !is_dead(code)).collect()
    });
}

pub fn change_call_site(t: &mut Thread, site: Handle, store: &mut dyn FnMut(&mut Thread)) {
    let _alone = t.acquire(&ASSUMPTIONS);
    invalidate(t, |registry, t| {
        let relies = |code: &&OptimizedCode| {
            !is_dead(code) && code.call_sites.iter().any(|root| t.load(root) == Some(site.get(t)))
        };
        registry.call_site_users.iter().map(|start| registry.all[start].0).filter(relies).collect()
    });
    store(t);
}

fn invalidate(t: &mut Thread, affected: impl Fn(&Registry, &Thread) -> Vec<&'static OptimizedCode>) {
    if affected(&REGISTRY.lock(), t).is_empty() {
        return;
    }
    // Code may be freed while this waits, so it is looked for again.
    let world = t.stop_the_world("Deoptimize");
    let mut registry = REGISTRY.lock();
    for code in affected(&registry, t) {
        if registry.retire(code) {
            Standing::of(code.method).note_setback(code.progress.stage);
        }
        registry.invalidate(&world, code);
    }
}

pub fn candidates() -> Vec<Option<Candidate>> {
    let registry = REGISTRY.lock();
    registry.retired.iter().map(|&start| registry.candidate(start)).collect()
}

pub fn free(unused: Candidate) {
    let mut registry = REGISTRY.lock();
    if registry.candidate(unused.start) == Some(unused) {
        let code = registry.all[&unused.start].0;
        registry.free(code);
    }
}

/// Nothing calls the dead classes' own methods, so their code can wait for the purge.
pub fn retire_users_of_dead_classes(_: &World) {
    let mut registry = REGISTRY.lock();
    let users = registry.foreign_users.iter().filter(|(domain, _)| domain.is_dead()).flat_map(|(_, users)| users);
    let users = users.map(|start| registry.all[start].0).filter(|code| !code.method.version().domain.is_dead());
    for code in users.collect::<Vec<_>>() {
        registry.retire(code);
    }
}

/// A frame keeps all that its code mentions alive, so this code has none.
pub fn purge_dead_code() -> Purge {
    let purge_code = |start| {
        let mut registry = REGISTRY.lock();
        if let Some(&(code, _)) = registry.all.get(&start).filter(|it| is_dead(it.0)) {
            registry.retire(code);
            registry.free(code);
        }
    };
    purge::each_key(|| REGISTRY.lock().all.keys().copied().collect(), purge_code)
}

/// Drops the key with its last item, so that no key outlasts its class.
fn remove_item<K, V>(entry: Entry<'_, K, V>, remove_and_count: impl FnOnce(&mut V) -> usize) {
    if let Entry::Occupied(mut items) = entry
        && remove_and_count(items.get_mut()) == 0
    {
        items.remove();
    }
}

impl Registry {
    fn invalidate(&mut self, world: &World, code: &OptimizedCode) {
        self.retire(code);
        self.detach(code);
        code.invalidate(world);
    }

    /// False if it was retired already.
    fn retire(&mut self, code: &OptimizedCode) -> bool {
        if code.retired.swap(true, Relaxed) {
            return false;
        }
        match code.loop_entry {
            Some(entry) => _ = self.loop_entries.remove(&(code.method, entry)),
            None => {
                rjava_compiler::reset_entry(code.method, code.start);
                self.redirect_callers(code.method, None);
            }
        }
        self.retired.insert(code.start);
        // Unloading frees the rest.
        if !is_dead(code) {
            sweeping::note_given_up(code.bytes);
        }
        self.all[&code.start].1.invalidated();
        true
    }

    fn redirect_callers(&self, body: &'static Method, target: Option<usize>) {
        let calls = self.callers.get(body.identity()).into_iter().flatten();
        calls.for_each(|(&site, &detour)| redirect(site, target.unwrap_or(detour)));
    }

    /// The code will make no more calls.
    fn detach(&mut self, code: &OptimizedCode) {
        for call in &code.tables.calls {
            remove_item(self.callers.entry(call.callee), |sites| {
                sites.remove(&(code.start + call.site as usize));
                sites.len()
            });
        }
        self.call_site_users.remove(&code.start);
        let leave = |users: &mut FxHashSet<usize>| {
            users.remove(&code.start);
            users.len()
        };
        code.assumptions.iter().for_each(|assumption| remove_item(self.dependents.entry(assumption.within), leave));
        foreign_domains(code).for_each(|domain| remove_item(self.foreign_users.entry(domain), leave));
    }

    fn candidate(&self, start: usize) -> Option<Candidate> {
        let (code, compilation) = self.all.get(&start)?;
        Candidate::new(start, compilation.id, Some(&code.frozen_mark))
    }

    /// The code has no frames, and each thread has been stopped since the last call could enter it.
    fn free(&mut self, code: &OptimizedCode) {
        self.detach(code);
        self.all.remove(&code.start);
        self.retired.remove(&code.start);
        // SAFETY: nothing leads to the code any more.
        unsafe { code::free(code.start) };
    }
}
