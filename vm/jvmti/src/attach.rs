//! Loading an agent into a running VM, for a tool that has attached.

use crate::library::AgentLibrary;
use crate::lifecycle::{is_loaded, note_loaded};
use crate::phase::Phase;
use rjava_diagnostics::commands::{self, Access, Arguments, Command, Kind, Parameter};
use rjava_options::AgentOption;
use rjava_runtime::events::{self, Event};
use rjava_runtime::{Result, Thread, errors, vm};

const ON_ATTACH: &str = "Agent_OnAttach";
const LIBRARY: &str = "library path";
const OPTIONS: &str = "agent option";

static COMMANDS: [Command; 2] = [
    Command {
        name: "JVMTI.agent_load",
        description: "Load a native agent or a Java agent.",
        impact: "Low",
        access: Access::ToolsOnly,
        parameters: &[
            Parameter {
                name: LIBRARY,
                kind: Kind::Positional { is_mandatory: true },
                description: "The absolute path of the library, or of a file whose name ends in .jar",
            },
            Parameter {
                name: OPTIONS,
                kind: Kind::Positional { is_mandatory: false },
                description: "What the agent is given",
            },
        ],
        run: load_by_command,
    },
    Command {
        name: "JVMTI.data_dump",
        description: "Ask the agents to write out what they have gathered.",
        impact: "High",
        access: Access::Monitor,
        parameters: &[],
        run: |t, _| {
            events::post(t, Event::DumpRequest);
            Ok(String::new())
        },
    },
];

pub(crate) fn offer_to_tools() {
    COMMANDS.iter().chain([&crate::debugging::jdwp::START_COMMAND]).for_each(commands::register);
    rjava_diagnostics::load_agents_with(load);
}

fn load_by_command(t: &mut Thread, arguments: &Arguments) -> Result<String> {
    let (path, options) = (arguments.text(LIBRARY).unwrap_or_default(), arguments.text(OPTIONS));
    let agent = if path.ends_with(".jar") {
        AgentOption::java(&options.map_or(path.into(), |options| format!("{path}={options}")))
    } else {
        AgentOption { library: path.into(), is_path: true, options: options.map(Into::into), is_legacy: false }
    };
    Ok(load(t, &agent).unwrap_or_else(|refusal| refusal))
}

/// Either way, the text is the reply. It is an error only if the agent could not be called.
fn load(t: &mut Thread, agent: &AgentOption) -> std::result::Result<String, String> {
    if !vm().options.flags.enable_dynamic_agent_loading {
        return Err(
            "Dynamic agent loading is not enabled. Use -XX:+EnableDynamicAgentLoading to launch target VM.\n".into()
        );
    } else if Phase::current() != Phase::Live {
        return Err("The VM is starting or ending, and cannot load an agent.\n".into());
    }
    if agent.is_java() && vm().contract().has_modules {
        t.load_module("java.instrument").map_err(|thrown| errors::summary(t.catch(thrown).get(t)) + "\n")?;
    }
    let (name, habits) = (&agent.library, vm().contract().agents);
    let opened = t.blocking(|| AgentLibrary::open(agent, &[ON_ATTACH]));
    let library = opened.map_err(|error| format!("{name} was not loaded.\n{error}\n"))?;
    // Of a Java agent, the class library warns.
    if habits.warns_of_late_loads
        && vm().options.flags.warns_of_late_agents()
        && !agent.is_java()
        && !is_loaded(&library)
    {
        errors::complain(&format!(
            "WARNING: A JVM TI agent has been loaded dynamically ({name})\n\
             WARNING: If a serviceability tool is in use, please run with -XX:+EnableDynamicAgentLoading to hide this warning\n\
             WARNING: Dynamic loading of agents will be disallowed by default in a future release"
        ));
    }
    let status = library.call(t, ON_ATTACH, agent.options.as_deref());
    let status = status.ok_or_else(|| format!("{ON_ATTACH} is not available in {name}\n"))?;
    if status == 0 {
        note_loaded(library);
    }
    Ok(format!("{}{status}\n", habits.result_label))
}
