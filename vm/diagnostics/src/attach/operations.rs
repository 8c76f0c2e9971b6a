//! What a client can ask for.

use crate::commands::Caller;
use crate::dump::{self, DumpOptions};
use crate::{commands, histogram, hprof};
use attach_protocol::wire::{self, Reply, Request};
use rjava_options::AgentOption;
use rjava_runtime::{Result, Thread, errors, vm};
use std::sync::OnceLock;

/// Gives the text of the reply, as an error if the agent could not be called.
type AgentLoader = fn(&mut Thread, &AgentOption) -> std::result::Result<String, String>;

static AGENT_LOADER: OnceLock<AgentLoader> = OnceLock::new();

/// To be called before a tool can attach.
pub fn load_agents_with(loader: AgentLoader) {
    AGENT_LOADER.get_or_init(|| loader);
}

pub(super) fn perform(t: &mut Thread, request: &Request) -> Reply {
    answer(t, request).unwrap_or_else(|thrown| Reply::failed(errors::summary(t.catch(thrown).get(t)) + "\n"))
}

fn answer(t: &mut Thread, request: &Request) -> Result<Reply> {
    let [first, second, third] = &request.arguments;
    Ok(match request.operation.as_str() {
        wire::THREAD_DUMP => Reply::ok(dump::as_text(t, DumpOptions::from_argument(first))),
        wire::THREAD_DUMP_JSON => {
            let dump = dump::capture(t, DumpOptions::from_argument(first));
            Reply::ok(t.blocking(move || dump.to_json()))
        }
        wire::DIAGNOSTIC_COMMAND => Reply::ok(commands::execute(t, first, Caller::Tool)?),
        "datadump" => {
            dump::print(t);
            Reply::ok("")
        }
        "properties" => Reply::ok(commands::serialized_properties(t, "serializePropertiesToByteArray")?),
        "agentProperties" => Reply::ok(commands::serialized_properties(t, "serializeAgentPropertiesToByteArray")?),
        "printflag" => Reply::ok(match vm().options.flags.get(first) {
            Some(flag) => flag.as_option() + "\n",
            None => format!("no such flag '{first}'\n"),
        }),
        "setflag" => set_flag(first, second),
        "inspectheap" => inspect_heap(t, first, second),
        "dumpheap" => dump_heap(t, first, second, third),
        "load" => load_agent(t, first, second == "true", third),
        unknown => Reply::unknown_operation(unknown),
    })
}

fn load_agent(t: &mut Thread, library: &str, is_path: bool, options: &str) -> Reply {
    let agent = AgentOption { library: library.into(), is_path, options: Some(options.into()), is_legacy: false };
    match AGENT_LOADER.wait()(t, &agent) {
        Err(refusal) if !vm().contract().agents.replies_succeed => Reply::failed(refusal),
        Ok(text) | Err(text) => Reply::ok(text),
    }
}

/// `jinfo -flag`.
fn set_flag(name: &str, value: &str) -> Reply {
    match commands::change_flag(name, value) {
        Ok(()) => Reply::ok(""),
        Err(problem) => Reply::failed(problem + "\n"),
    }
}

/// `jmap -histo`.
fn inspect_heap(t: &mut Thread, selection: &str, file: &str) -> Reply {
    let Some(live_only) = is_live_only(selection) else {
        return Reply::failed(format!("Invalid argument to inspectheap operation: {selection}\n"));
    };
    let histogram = histogram::take(t, live_only);
    if file.is_empty() {
        return Reply::ok(histogram);
    }
    match t.blocking(|| std::fs::write(file, histogram)) {
        Ok(()) => Reply::ok(format!("Heap inspection file created: {file}\n")),
        Err(error) => Reply::failed(format!("Unable to create {file}: {error}\n")),
    }
}

/// `jmap -dump`.
fn dump_heap(t: &mut Thread, file: &str, selection: &str, level: &str) -> Reply {
    let Some(live_only) = is_live_only(selection) else {
        return Reply::failed(format!("Invalid argument to dumpheap operation: {selection}\n"));
    };
    let compression = level.parse().ok().filter(|level| hprof::COMPRESSION_LEVELS.contains(level));
    if file.is_empty() {
        Reply::failed("No dump file specified\n")
    } else if compression.is_none() && !level.is_empty() {
        Reply::failed(format!("Invalid compress level: [{level}]\n"))
    } else {
        Reply::ok(hprof::dump_and_describe(t, file, hprof::Options { live_only, compression, overwrite: false }))
    }
}

fn is_live_only(selection: &str) -> Option<bool> {
    matches!(selection, "" | "-live" | "-all").then_some(selection != "-all")
}
