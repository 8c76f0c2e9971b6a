//! The agents' part in the VM's start and end. The functions are in the order in which they are called.

use crate::capabilities::Capability::GenerateEarlyVmstart;
use crate::environment::{Environment, environments};
use crate::events::{EventType, Word, deferred, send, send_to};
use crate::library::AgentLibrary;
use crate::phase::Phase;
use rjava_locks::{Condvar, Mutex, rank};
use rjava_options::AgentOption;
use rjava_runtime::events::{self, Event, Kind};
use rjava_runtime::threads::Activity;
use rjava_runtime::{Result, Thread, boot, vm};

const ON_LOAD: &str = "Agent_OnLoad";
const LEGACY_ON_LOAD: &str = "JVM_OnLoad";

/// Those that get `Agent_OnUnload`.
static LOADED: Mutex<rank::Leaf, Vec<AgentLibrary>> = Mutex::new(Vec::new());

/// Runs each `Agent_OnLoad`, before any class is loaded. Ends the process if one fails.
pub fn load_agents(t: &mut Thread) {
    crate::attach::offer_to_tools();
    // Those of `-Xrun` come last.
    let (legacy, others): (Vec<_>, Vec<_>) = vm().options.agents.iter().partition(|agent| agent.is_legacy);
    for agent in others.into_iter().chain(legacy) {
        let library = open(agent);
        if agent.is_legacy && library.has(LEGACY_ON_LOAD) {
            continue;
        }
        let name = &agent.library;
        match library.call(t, ON_LOAD, agent.options.as_deref()) {
            Some(0) => note_loaded(library),
            Some(_) => boot::fail(&format!("agent library failed {}: {name}", vm().contract().agents.failed_step)),
            None if agent.is_legacy => {
                boot::fail(&format!("Could not find {LEGACY_ON_LOAD} or {ON_LOAD} function in the library: {name}"))
            }
            None => boot::fail(&format!("Could not find {ON_LOAD} function in the agent library: {name}")),
        }
    }
    Phase::Primordial.begin(t);
    crate::events::code::announce_first_stubs();
}

/// The address of a function that one of the loaded agents exports.
pub(crate) fn find_in_agents(name: &str) -> Option<usize> {
    let loaded = LOADED.lock().clone();
    loaded.iter().find_map(|agent| agent.library.symbol(name))
}

fn open(agent: &AgentOption) -> AgentLibrary {
    let entries: &[&str] = if agent.is_legacy { &[LEGACY_ON_LOAD, ON_LOAD] } else { &[ON_LOAD] };
    AgentLibrary::open(agent, entries).unwrap_or_else(|error| {
        let place = if agent.is_path { "in absolute path" } else { "on the library path" };
        boot::fail(&format!("Could not find agent library {} {place}, with error: {error}", agent.library))
    })
}

pub(crate) fn note_loaded(agent: AgentLibrary) {
    agent.library.offer_native_methods();
    LOADED.lock().push(agent);
}

pub(crate) fn is_loaded(agent: &AgentLibrary) -> bool {
    LOADED.lock().contains(agent)
}

/// The core classes are loaded, and no Java code has run. Without modules, there is no later start.
pub fn start_early(t: &mut Thread) -> Result<()> {
    if vm().contract().has_modules { Phase::EarlyStart } else { Phase::Start }.begin(t);
    announce_start(t, starts_early);
    Ok(())
}

/// The module system is up.
pub fn start(t: &mut Thread) -> Result<()> {
    Phase::Start.begin(t);
    announce_start(t, |env| !starts_early(env));
    for agent in vm().options.agents.iter().filter(|agent| agent.is_legacy) {
        if open(agent).call(t, LEGACY_ON_LOAD, agent.options.as_deref()).is_some_and(|status| status != 0) {
            boot::fail(&format!("-Xrun library failed to init: {}", agent.library));
        }
    }
    Ok(())
}

fn starts_early(env: &Environment) -> bool {
    env.can(GenerateEarlyVmstart) || !vm().contract().has_modules
}

fn announce_start(t: &mut Thread, is_due: fn(&Environment) -> bool) {
    environments().filter(|env| is_due(env)).for_each(|env| send_to(t, env, EventType::VmStart, &[Word::Jni]));
}

/// The library is fully up. Java agents run from here.
pub fn go_live(t: &mut Thread) -> Result<()> {
    crate::debugging::jdwp::prepare_expected_classes(t)?;
    Phase::Live.begin(t);
    send(t, EventType::VmInit, &[Word::Jni, Word::Current]);
    if events::is_wanted(Kind::ThreadStart) {
        events::post(t, Event::ThreadStart);
    }
    Ok(())
}

/// The shutdown hooks have run, or are not going to. A second thread that comes here waits for the first.
pub fn die(t: &mut Thread) {
    static DYING_THREAD: Mutex<rank::Leaf, Option<usize>> = Mutex::new(None);
    static FINISHED: Condvar = Condvar::new();
    if environments().next().is_none() && LOADED.lock().is_empty() {
        return;
    }
    let own = t.address();
    let is_first = t.blocking_as(Activity::IdleInVm, || {
        let mut dying = DYING_THREAD.lock();
        FINISHED.wait_while(&mut dying, |dying| dying.is_some_and(|other| other != own));
        Phase::current() != Phase::Dead && dying.replace(own).is_none()
    });
    if !is_first {
        return;
    }
    send(t, EventType::ThreadEnd, &[Word::Jni, Word::Current]);
    deferred::flush(t);
    send(t, EventType::VmDeath, &[Word::Jni]);
    Phase::Dead.begin(t);
    let loaded = LOADED.lock().clone();
    for agent in loaded {
        agent.call(t, "Agent_OnUnload", None);
    }
    *DYING_THREAD.lock() = None;
    FINISHED.notify_all();
}
