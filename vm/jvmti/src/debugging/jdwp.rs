//! What the JDWP agent, and debuggers behind it, count on besides JVMTI.

use crate::events::run_agent;
use crate::lifecycle::find_in_agents;
use rjava_diagnostics::commands::{Access, Arguments, Command};
use rjava_runtime::Exception::*;
use rjava_runtime::{Exception, Result, Thread, debugger};
use std::ffi::{CStr, c_char};

/// On HotSpot these are there from the start, and debuggers name them without waiting for them to be loaded.
const EXPECTED_CLASSES: [Exception; 9] = [
    Arithmetic,
    ArrayStore,
    ClassCast,
    IllegalArgument,
    IllegalMonitorState,
    Internal,
    NullPointer,
    OutOfMemory,
    StackOverflow,
];

pub(crate) static START_COMMAND: Command = Command {
    name: "VM.start_java_debugging",
    description: "Start a JDWP agent that was loaded with onjcmd=y.",
    impact: "High",
    access: Access::ToolsOnly,
    parameters: &[],
    run: start_debugging,
};

pub(crate) fn prepare_expected_classes(t: &mut Thread) -> Result<()> {
    if !debugger::is_enabled() {
        return Ok(());
    }
    EXPECTED_CLASSES.into_iter().try_for_each(|exception| t.boot_class(exception.class_name())?.link(t))
}

fn start_debugging(t: &mut Thread, _: &Arguments) -> Result<String> {
    type Text = *const c_char;
    /// Takes the `JNIEnv *`, the thread, and places for the transport, the address and whether this is the first start.
    /// Returns null or a reason.
    type Start = unsafe extern "C" fn(usize, usize, &mut Text, &mut Text, &mut u8) -> Text;
    let Some(function) = find_in_agents("debugInit_startDebuggingViaCommand") else {
        return Ok("Debugging has not been started: Could not find jdwp agent.\n".into());
    };
    let (mut transport, mut address, mut is_first) = (std::ptr::null(), std::ptr::null(), 0);
    let refusal = run_agent(t, |t| {
        let thread = t.load(&t.object).map_or(0, |object| std::ptr::from_ref(t.new_local(object)).expose_provenance());
        let env = t.address();
        // SAFETY: the agent's function of that name has this signature.
        t.natively(|| unsafe {
            std::mem::transmute::<usize, Start>(function)(env, thread, &mut transport, &mut address, &mut is_first)
        })
    });
    // SAFETY: the agent gives null or C strings that it keeps.
    let read = |text: Text| (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) }.to_string_lossy());
    if let Some(reason) = read(refusal) {
        return Ok(format!("Debugging has not been started: {reason}\n"));
    }
    let state = if is_first != 0 { "has been started" } else { "is already active" };
    let [transport, address] = [transport, address].map(|text| read(text).unwrap_or("#unknown".into()));
    Ok(format!("Debugging {state}.\nTransport : {transport}\nAddress : {address}\n"))
}
