//! The commands that need only the runtime.

use super::{Access, Arguments, Command, Kind, Parameter};
use crate::dump::{self, DumpOptions};
use crate::{histogram, hprof};
use rjava_heap::Space;
use rjava_options::Refusal;
use rjava_runtime::Exception::IllegalArgument;
use rjava_runtime::meta::budget;
use rjava_runtime::{Result, Thread, VM_NAME, VM_VERSION, gc, throw, vm};

const fn switch(name: &'static str, description: &'static str) -> Parameter {
    Parameter { name, kind: Kind::Switch, description }
}

const UNREACHABLE_TOO: Parameter = switch("-all", "Skip the collection, and so include unreachable objects");
const WALKS_THE_HEAP: &str = "High: the program stands still while the heap is collected and walked";

pub(super) static COMMANDS: &[Command] = &[
    Command {
        name: "GC.class_histogram",
        description: "Count the instances and bytes of each class.",
        impact: WALKS_THE_HEAP,
        access: Access::Monitor,
        parameters: &[UNREACHABLE_TOO],
        run: |t, arguments| Ok(histogram::take(t, !arguments.is_on("-all"))),
    },
    Command {
        name: "GC.heap_dump",
        description: "Write the heap to a file in HPROF format.",
        impact: WALKS_THE_HEAP,
        access: Access::ToolsOnly,
        parameters: &[
            Parameter {
                name: "filename",
                kind: Kind::Positional { is_mandatory: true },
                description: "The file, relative to the VM's working directory",
            },
            UNREACHABLE_TOO,
            Parameter {
                name: "-gz",
                kind: Kind::Number,
                description: "Compress with gzip, from 1 (fast) to 9 (small)",
            },
            switch("-overwrite", "Replace the file if it exists"),
        ],
        run: heap_dump,
    },
    Command {
        name: "GC.heap_info",
        description: "Show how full each part of the heap is.",
        impact: "Low",
        access: Access::Monitor,
        parameters: &[],
        run: |_, _| Ok(describe_heap()),
    },
    Command {
        name: "GC.run",
        description: "Collect the whole heap.",
        impact: "Medium: the pause grows with the live data",
        access: Access::Anyone,
        parameters: &[],
        run: |t, _| {
            gc::collect_explicitly(t, "Diagnostic Command");
            Ok(String::new())
        },
    },
    Command {
        name: "GC.run_finalization",
        description: "Run the finalizers that are due.",
        impact: "Medium: depends on the finalizers",
        access: Access::Anyone,
        parameters: &[],
        run: |t, _| t.call_static("java/lang/System", "runFinalization", "()V", &[]).map(|_| String::new()),
    },
    Command {
        name: "Thread.print",
        description: "Show every thread with its stack and locks.",
        impact: "Medium: the pause grows with the number of threads",
        access: Access::Monitor,
        parameters: &[
            switch("-l", "List the java.util.concurrent locks that each thread owns"),
            switch("-e", "Show what each thread has allocated and defined"),
            switch("-virtual", "Search the heap for the virtual threads that have no carrier"),
        ],
        run: |t, arguments| {
            let [synchronizers, extended, virtual_threads] = ["-l", "-e", "-virtual"].map(|name| arguments.is_on(name));
            Ok(dump::as_text(t, DumpOptions { synchronizers, extended, virtual_threads }))
        },
    },
    Command {
        name: "VM.classloaders",
        description: "Show the class loaders as a tree.",
        impact: "Medium: depends on the number of loaders and classes",
        access: Access::Monitor,
        parameters: &[switch("show-classes", "List the classes that each has defined")],
        run: |t, arguments| Ok(super::loaders::tree(t, arguments.is_on("show-classes"))),
    },
    Command {
        name: "VM.command_line",
        description: "Show how the VM was started.",
        impact: "Low",
        access: Access::Monitor,
        parameters: &[],
        run: |_, _| Ok(describe_command_line()),
    },
    Command {
        name: "VM.flags",
        description: "Show the flags that are not at their defaults.",
        impact: "Low",
        access: Access::Monitor,
        parameters: &[switch("-all", "Show every flag")],
        run: flags,
    },
    Command {
        name: "VM.set_flag",
        description: "Change a manageable flag.",
        impact: "Low",
        access: Access::Control,
        parameters: &[
            Parameter { name: "flag name", kind: Kind::Positional { is_mandatory: true }, description: "The flag" },
            Parameter {
                name: "string value",
                kind: Kind::Positional { is_mandatory: false },
                description: "Its value",
            },
        ],
        run: set_flag,
    },
    Command {
        name: "VM.system_properties",
        description: "Show the system properties.",
        impact: "Low",
        access: Access::ReadProperty("*"),
        parameters: &[],
        run: |t, _| serialized_properties(t, "serializePropertiesToByteArray"),
    },
    Command {
        name: "VM.uptime",
        description: "Show how long the VM has run.",
        impact: "Low",
        access: Access::Anyone,
        parameters: &[switch("-date", "Start with the current time")],
        run: |_, arguments| {
            let date = arguments.is_on("-date").then(|| crate::local_time(c"%Y-%m-%dT%H:%M:%S.MMM%z: "));
            Ok(format!("{}{:.3} s\n", date.unwrap_or_default(), vm().started.elapsed().as_secs_f64()))
        },
    },
    Command {
        name: "VM.version",
        description: "Show the versions of the VM and of its class library.",
        impact: "Low",
        access: Access::ReadProperty("java.vm.version"),
        parameters: &[],
        run: |_, _| Ok(format!("{VM_NAME} version {VM_VERSION}\nJDK {}\n", vm().jdk.release().java_version)),
    },
    Command {
        name: "help",
        description: "List the commands, or explain one.",
        impact: "Low",
        access: Access::Anyone,
        parameters: &[
            Parameter {
                name: "command",
                kind: Kind::Positional { is_mandatory: false },
                description: "The command to explain",
            },
            switch("-all", "Describe every command in one line"),
        ],
        run: help,
    },
];

/// For a library that has virtual threads. It does the work.
pub(crate) static DUMP_TO_FILE: Command = Command {
    name: "Thread.dump_to_file",
    description: "Write every thread, virtual ones too, to a file.",
    impact: "Medium: a short pause for each thread",
    access: Access::Monitor,
    parameters: &[
        Parameter {
            name: "filepath",
            kind: Kind::Positional { is_mandatory: true },
            description: "The file, in which %p stands for the pid",
        },
        Parameter { name: "-format", kind: Kind::Text, description: "plain, the default, or json" },
        switch("-overwrite", "Replace the file if it exists"),
    ],
    run: dump_to_file,
};

fn dump_to_file(t: &mut Thread, arguments: &Arguments) -> Result<String> {
    let function = match arguments.text("-format") {
        None | Some("plain") => "dumpThreads",
        Some("json") => "dumpThreadsToJson",
        Some(other) => throw!(t, IllegalArgument, "Unknown format '{other}': it is plain or json"),
    };
    let path = t.new_string(&crate::with_pid(arguments.text("filepath").unwrap_or_default()))?;
    let values = [path.into(), arguments.is_on("-overwrite").into()];
    let reply = t.call_static("jdk/internal/vm/ThreadDumper", function, "(Ljava/lang/String;Z)[B", &values)?.object();
    Ok(String::from_utf8_lossy(&t.non_null(reply)?.get(t).to_vec()).into_owned())
}

fn help(_: &mut Thread, arguments: &Arguments) -> Result<String> {
    let lines = |line: fn(&Command) -> String| super::all(arguments.caller).into_iter().map(line).collect::<String>();
    Ok(match arguments.text("command") {
        Some(name) => super::find(name, arguments.caller)
            .map_or(format!("Help unavailable : '{name}' : No such command\n"), Command::help),
        None if arguments.is_on("-all") => lines(|command| format!("{}\n\t{}\n\n", command.name, command.description)),
        None => {
            let names = lines(|command| format!("{}\n", command.name));
            format!("The following commands are available:\n{names}\n'help <command>' explains one.\n")
        }
    })
}

fn heap_dump(t: &mut Thread, arguments: &Arguments) -> Result<String> {
    let compression = arguments.number("-gz");
    if let Some(level) = compression.filter(|level| !hprof::COMPRESSION_LEVELS.contains(level)) {
        throw!(t, IllegalArgument, "Compression level out of range (1-9): {level}");
    }
    let options =
        hprof::Options { live_only: !arguments.is_on("-all"), compression, overwrite: arguments.is_on("-overwrite") };
    Ok(hprof::dump_and_describe(t, arguments.text("filename").unwrap_or_default(), options))
}

fn flags(_: &mut Thread, arguments: &Arguments) -> Result<String> {
    let flags = &vm().options.flags;
    Ok(if arguments.is_on("-all") { flags.listing() } else { flags.chosen() })
}

fn set_flag(_: &mut Thread, arguments: &Arguments) -> Result<String> {
    let Some(value) = arguments.text("string value") else { return Ok("flag value is missing\n".into()) };
    let outcome = change_flag(arguments.text("flag name").unwrap_or_default(), value);
    Ok(outcome.err().map(|problem| problem + "\n").unwrap_or_default())
}

/// Changes a flag, or says why not.
pub fn change_flag(name: &str, value: &str) -> std::result::Result<(), String> {
    vm().options.flags.change(name, value).map_err(|refusal| match refusal {
        Refusal::Unknown => format!("flag {name} does not exist"),
        Refusal::NotManageable => format!("flag '{name}' cannot be changed"),
        Refusal::Malformed => format!("flag '{name}' cannot have the value '{value}'"),
    })
}

pub(crate) fn describe_command_line() -> String {
    let options = &vm().options;
    let property = |key, fallback| options.property(key).unwrap_or(fallback);
    let list = |title, words: &[String]| {
        if words.is_empty() { String::new() } else { format!("{title}: {} \n", words.join(" ")) }
    };
    format!(
        "VM Arguments:\n{}{}java_command: {}\njava_class_path (initial): {}\nLauncher Type: {}\n",
        list("jvm_flags", &options.flags_file_entries),
        list("jvm_args", &options.arguments),
        property("sun.java.command", "<unknown>"),
        property("java.class.path", "<not set>"),
        property("sun.java.launcher", "generic"),
    )
}

pub(crate) fn describe_heap() -> String {
    let usage = vm().heap.usage();
    let (eden, survivor) = (usage.eden, usage.survivor);
    let generation =
        |name: &str, total: usize, used: usize| format!(" {name:<20} total {}K, used {}K\n", total >> 10, used >> 10);
    let space = |name, it: Space| {
        format!("  {name} space {}K, {:3}% used\n", it.committed >> 10, it.used * 100 / it.committed.max(1))
    };
    let [used, committed, reserved] =
        [budget::used_bytes(), budget::used_bytes(), budget::reserved_bytes()].map(|bytes| bytes >> 10);
    [
        generation("young generation", eden.committed + survivor.committed, eden.used + survivor.used),
        space("eden", eden),
        space("survivor", survivor),
        generation("old generation", usage.old.committed, usage.old.used),
        format!(" Metaspace       used {used}K, committed {committed}K, reserved {reserved}K\n"),
    ]
    .concat()
}

/// Calls one of the library's functions that give properties in the format of a properties file.
pub(crate) fn serialized_properties(t: &mut Thread, function: &str) -> Result<String> {
    let bytes = t.call_static("jdk/internal/vm/VMSupport", function, "()[B", &[])?.object();
    Ok(t.non_null(bytes)?.get(t).to_vec::<u8>().into_iter().map(char::from).collect())
}
