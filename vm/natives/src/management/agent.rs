//! Starting the library's JMX agent: at launch, for `-Dcom.sun.management.jmxremote`, and when a tool asks.

use rjava_diagnostics::commands::{self, Access, Arguments, Command, Kind, Parameter};
use rjava_runtime::object::strings;
use rjava_runtime::{Result, Thread, Value, vm};

const AGENT: &str = "jdk/internal/agent/Agent";

macro_rules! settings {
    ($($name:literal)*) => {
        &[$(Parameter { name: $name, kind: Kind::Text, description: concat!("As -Dcom.sun.management.", $name) }),*]
    };
}

const SETTINGS: &[Parameter] = settings! {
    "config.file" "jmxremote.host" "jmxremote.port" "jmxremote.rmi.port" "jmxremote.local.port" "jmxremote.ssl"
    "jmxremote.registry.ssl" "jmxremote.authenticate" "jmxremote.password.file" "jmxremote.access.file"
    "jmxremote.login.config" "jmxremote.ssl.enabled.cipher.suites" "jmxremote.ssl.enabled.protocols"
    "jmxremote.ssl.need.client.auth" "jmxremote.ssl.config.file" "jmxremote.autodiscovery"
    "jdp.port" "jdp.address" "jdp.source_addr" "jdp.ttl" "jdp.pause" "jdp.name"
};

static COMMANDS: [Command; 4] = [
    Command {
        name: "ManagementAgent.start",
        description: "Start the JMX agent for remote clients.",
        impact: "Low",
        access: Access::ToolsOnly,
        parameters: SETTINGS,
        run: start_remote,
    },
    Command {
        name: "ManagementAgent.start_local",
        description: "Start the JMX agent for clients on this machine.",
        impact: "Low",
        access: Access::ToolsOnly,
        parameters: &[],
        run: |t, _| ask(t, "startLocalManagementAgent", "()V", &[]),
    },
    Command {
        name: "ManagementAgent.status",
        description: "Show the JMX agent's addresses and settings.",
        impact: "Low",
        access: Access::ToolsOnly,
        parameters: &[],
        run: |t, _| ask(t, "getManagementAgentStatus", "()Ljava/lang/String;", &[]),
    },
    Command {
        name: "ManagementAgent.stop",
        description: "Stop the JMX agent for remote clients.",
        impact: "Low",
        access: Access::ToolsOnly,
        parameters: &[],
        run: |t, _| ask(t, "stopRemoteManagementAgent", "()V", &[]),
    },
];

/// The last phase of the VM's start.
pub fn start(t: &mut Thread) -> Result<()> {
    COMMANDS.iter().for_each(commands::register);
    if vm().options.flags.management_server {
        t.call_static(AGENT, "startAgent", "()V", &[])?;
    }
    Ok(())
}

fn start_remote(t: &mut Thread, arguments: &Arguments) -> Result<String> {
    let given = |it: &Parameter| Some(format!("com.sun.management.{}={}", it.name, arguments.text(it.name)?));
    let settings = t.new_string(&SETTINGS.iter().filter_map(given).collect::<Vec<_>>().join(","))?;
    ask(t, "startRemoteManagementAgent", "(Ljava/lang/String;)V", &[settings.into()])
}

/// Gives the text that the agent's method returns, if any.
fn ask(t: &mut Thread, name: &str, descriptor: &str, arguments: &[Value]) -> Result<String> {
    if vm().contract().has_modules {
        t.load_module("jdk.management.agent")?;
    }
    let answer = t.call_static(AGENT, name, descriptor, arguments)?;
    Ok(answer.object().map(|text| strings::to_string(text.get(t))).unwrap_or_default())
}
