//! The options that are not `-XX` flags.
//!
//! An entry's spellings are also its help: text up to `<` is a prefix that takes a value, anything else is matched
//! whole. The first entry that matches applies.

use rjava_host::text::to_path;
use std::path::PathBuf;

use crate::log::{LogOption, Verbose};
use crate::{AgentOption, KIB, MAX_THREAD_STACK, OptionError, Origin, VmOptions, parse_size};

type Outcome = Result<(), OptionError>;

/// One occurrence of an option.
#[derive(Clone, Copy)]
struct Given<'a> {
    word: &'a str,
    /// What follows the prefix.
    value: &'a str,
    origin: Origin,
}

enum Action {
    Set(fn(&mut VmOptions, &str)),
    Check(fn(&mut VmOptions, Given) -> Outcome),
    /// Shorthand for these `-XX` settings.
    Flags(&'static [&'static str]),
    /// Sets this property, for the library's `ModuleBootstrap` to read.
    Property(&'static str),
    /// The same for an option that can be repeated: `.0`, `.1`, ... is appended.
    Numbered(&'static str),
    /// It is accepted without effect, for this reason.
    Inert(&'static str),
    /// It has been read before the others.
    Nothing,
}
use Action::{Check, Flags, Inert, Nothing, Numbered, Property, Set};

/// Spellings, description and action. Options without a description are left out of the help.
#[rustfmt::skip]
const OPTIONS: &[(&[&str], &str, Action)] = &[
    (&["-D<name>=<value>"], "Set a system property", Check(define)),
    (&["--java-home=<folder>"], "Run on this JDK's library, not on that of JAVA_HOME or PATH", Nothing),
    (&["-Xms<size>"], "The heap's size at start, such as 64m", Check(initial_heap)),
    (&["-Xmx<size>"], "The heap's limit, such as 2g", Check(max_heap)),
    (&["-Xmn<size>"], "The size of the young generation", Check(young_generation)),
    (&["-Xminf<>"], "", Check(|o, given| free_ratio(o, given, "MinHeapFreeRatio", "min"))),
    (&["-Xmaxf<>"], "", Check(|o, given| free_ratio(o, given, "MaxHeapFreeRatio", "max"))),
    (&["-Xnoclassgc"], "Never unload a class", Flags(&["-ClassUnloading"])),
    (&["-XX:InitialHeapSize=<size>"], "", Check(initial_heap)),
    (&["-XX:MaxHeapSize=<size>"], "", Check(max_heap)),
    (&["-Xshare:off"], "Neither read nor write the start-up cache", Flags(&["-UseCache"])),
    (&["-Xshare:auto", "-Xshare:on"], "", Flags(&["+UseCache"])),
    (&["-Xss<size>"], "The size of a thread's stack", Check(thread_stack)),
    (&["-ea", "-ea:<class|package...>"], "Enable assertions", Set(|o, target| o.assertions.set(target, true))),
    (&["-da", "-da:<class|package...>"], "Disable assertions", Set(|o, target| o.assertions.set(target, false))),
    (&["-enableassertions", "-enableassertions:<>"], "", Set(|o, target| o.assertions.set(target, true))),
    (&["-disableassertions", "-disableassertions:<>"], "", Set(|o, target| o.assertions.set(target, false))),
    (&["-esa", "-enablesystemassertions"], "Enable assertions in the JDK",
        Set(|o, _| o.assertions.system_default = true)),
    (&["-dsa", "-disablesystemassertions"], "Disable assertions in the JDK",
        Set(|o, _| o.assertions.system_default = false)),
    (&["-verbose", "-verbose:class"], "Print a line for each class loaded",
        Set(|o, _| o.logs.push(LogOption::Verbose(Verbose::Class)))),
    (&["-verbose:gc"], "Print a line for each collection", Set(|o, _| o.logs.push(LogOption::Verbose(Verbose::Gc)))),
    (&["-verbose:jni"], "Print a line for each native method that is bound",
        Set(|o, _| o.logs.push(LogOption::Verbose(Verbose::Jni)))),
    (&["-verbose:module"], "Print a line for each module loaded",
        Set(|o, _| o.logs.push(LogOption::Verbose(Verbose::Module)))),
    (&["-Xlog", "-Xlog:<what>[:<where>]"], "Write a log, such as -Xlog:gc*:gc.log; -Xlog:help has the rest",
        Check(|o, given| LogOption::parse(given.word).map(|option| o.logs.push(option)))),
    (&["-Xloggc:<file>"], "Log collections in this file", Set(|o, name| o.logs.push(LogOption::GcFile(name.into())))),
    (&["--enable-preview"], "Load classes that use preview features", Set(|o, _| o.enable_preview = true)),

    (&["--module-path=<path>"], "Where to find modules", Property("jdk.module.path")),
    (&["--upgrade-module-path=<path>"], "Where to find replacements for the JDK's upgradeable modules",
        Property("jdk.module.upgrade.path")),
    (&["--add-modules=<modules>"], "Resolve these modules too", Numbered("jdk.module.addmods")),
    (&["--limit-modules=<modules>"], "See only these modules and what they need", Property("jdk.module.limitmods")),
    (&["--add-reads=<module>=<modules>"], "Let a module read others", Numbered("jdk.module.addreads")),
    (&["--add-exports=<module>/<package>=<modules>"], "Export a package", Numbered("jdk.module.addexports")),
    (&["--add-opens=<module>/<package>=<modules>"], "Open a package to reflection", Numbered("jdk.module.addopens")),
    (&["--enable-native-access=<modules>"], "Let modules use restricted foreign methods",
        Numbered("jdk.module.enable.native.access")),
    (&["--illegal-native-access=<mode>"], "What other modules get: allow, warn or deny (JDK 25)",
        Property("jdk.module.illegal.native.access")),
    (&["--sun-misc-unsafe-memory-access=<mode>"], "Whether sun.misc.Unsafe may reach memory (JDK 25)",
        Property("sun.misc.unsafe.memory.access")),
    (&["--finalization=enabled"], "", Set(|o, _| o.skips_finalizers = false)),
    (&["--finalization=disabled"], "Never call finalize", Set(|o, _| o.skips_finalizers = true)),
    (&["--patch-module=<module>=<path>"], "Look here first for a module's classes", Check(patch_module)),
    (&["-Xbootclasspath/a:<path>"], "Let the boot loader look here after the JDK",
        Set(|o, path| o.boot_append.extend(split_path(path)))),

    (&["-Xint"], "Only interpret", Flags(&["-UseCompiler"])),
    (&["-Xmixed"], "Interpret, and compile what is hot (the default)", Flags(&["+UseCompiler"])),
    (&["-Xcomp"], "Compile every method before it runs",
        Flags(&["+UseCompiler", "BaselineThreshold=0", "OptimizeThreshold=0", "-BackgroundCompilation"])),
    (&["-Xbatch"], "Wait for each compilation", Flags(&["-BackgroundCompilation"])),
    (&["-Xmaxjitcodesize<>"], "",
        Check(|o, given| o.flags.apply(&format!("ReservedCodeCacheSize={}", given.value), given.origin))),
    (&["-server", "-client"], "", Inert("rjava has one VM")),
    (&["-Xcheck:jni"], "", Inert("rjava has no further checks of JNI calls")),
    (&["-Xconcgc", "-Xnoconcgc", "-Xincgc", "-Xnoincgc"], "", Inert("rjava has one collector, which tunes itself")),
    (&["-Xconcurrentio", "-Xdebug", "-Xnoagent", "-Xoptimize", "-Xoss<>", "-Xprof", "-Xsqnopause", "-Xusealtsigs"], "",
        Inert("it tunes a part of HotSpot that rjava does not have")),
    (&["-Xrs"], "Leave SIGQUIT, SIGINT, SIGTERM and SIGHUP alone", Flags(&["+ReduceSignalUsage"])),
    (&["-Xverify:none"], "Do not verify bytecode", Flags(&["-BytecodeVerificationRemote"])),
    (&["-Xverify", "-Xverify:all", "-Xverify:remote", "-Xfuture"], "", Flags(&["+BytecodeVerificationRemote"])),

    (&["-XX:Flags=<file>"], "Read -XX flags from a file, written without the -XX:", Nothing),
    (&["-XX:VMOptionsFile=<file>"], "Read options from a file", Nothing),
    (&["-XX:<flag>"], "", Check(|o, given| o.apply_flag(given.value, given.origin))),

    (&["-javaagent:<jar>[=<options>]"], "Run a Java agent", Set(|o, text| o.agents.push(AgentOption::java(text)))),
    (&["-agentlib:<name>[=<options>]"], "Load a native agent by name, such as jdwp for a debugger",
        Set(|o, text| o.agents.push(AgentOption::native(text, false)))),
    (&["-agentpath:<file>[=<options>]"], "Load a native agent from this file",
        Set(|o, text| o.agents.push(AgentOption::native(text, true)))),
    (&["-Xrun<>"], "", Set(|o, text| o.agents.push(AgentOption::legacy(text)))),

    (&["-Xbootclasspath:<>"], "", Set(|o, path| o.boot_path = Some(split_path(path).collect()))),
    (&["-Xbootclasspath/p:<>"], "", Set(|o, path| _ = o.boot_prepend.splice(..0, split_path(path)))),
    (&["--illegal-access=<>"], "",
        Set(|o, mode| o.illegal_access = Some(mode.to_owned()))),
    (&["-verbose:<>"], "", Inert("rjava does not log this")),
    // The hooks of the JNI invocation interface.
    (&["abort", "exit", "vfprintf"], "", Nothing),
];

/// Properties that only their option may set.
const RESERVED_PROPERTIES: &[&str] = &[
    "addexports",
    "addmods",
    "addopens",
    "addreads",
    "enable.native.access",
    "limitmods",
    "patch",
    "path",
    "upgrade.path",
];

pub(crate) fn apply(options: &mut VmOptions, word: &str, origin: Origin) -> Outcome {
    let value_after = |spelling: &str| match spelling.split_once('<') {
        Some((prefix, _)) => word.strip_prefix(prefix),
        None => (word == spelling).then_some(""),
    };
    let (action, value) = OPTIONS
        .iter()
        .find_map(|(spellings, _, action)| Some((action, spellings.iter().copied().find_map(value_after)?)))
        .ok_or_else(|| OptionError::UnknownOption(word.to_owned()))?;
    match action {
        Set(set) => set(options, value),
        Check(check) => check(options, Given { word, value, origin })?,
        Flags(settings) => settings.iter().try_for_each(|setting| options.flags.apply(setting, origin))?,
        Property(key) => options.set_property(key, value),
        Numbered(key) => add_numbered(options, key, value),
        Inert(reason) => options.without_effect.push((word.to_owned(), (*reason).to_owned())),
        Nothing => {}
    }
    Ok(())
}

/// The spellings and the description of each option that has an effect, `-XX` flags aside.
pub fn help() -> impl Iterator<Item = (String, &'static str)> {
    let described = OPTIONS.iter().filter(|(_, description, _)| !description.is_empty());
    described.map(|(spellings, description, _)| (spellings.join(", "), *description))
}

pub(crate) fn spellings() -> impl Iterator<Item = &'static str> {
    let described = OPTIONS.iter().filter(|(_, description, _)| !description.is_empty());
    described.flat_map(|(spellings, ..)| spellings.iter().copied())
}

fn define(options: &mut VmOptions, given: Given) -> Outcome {
    let (key, value) = given.value.split_once('=').unwrap_or((given.value, ""));
    let is_reserved = |name: &str| {
        let mut rests = RESERVED_PROPERTIES.iter().filter_map(|reserved| name.strip_prefix(reserved));
        rests.any(|rest| rest.is_empty() || rest.starts_with('.'))
    };
    if key.starts_with("com.sun.management") {
        options.flags.apply("+ManagementServer", given.origin)?;
    }
    if key.strip_prefix("jdk.module.").is_some_and(is_reserved) {
        options.ignore(given.word, "use the module option");
    } else {
        options.set_property(key, value);
    }
    Ok(())
}

fn initial_heap(options: &mut VmOptions, given: Given) -> Outcome {
    let size = parse_size(given.value).ok_or_else(|| bad_size("initial heap", given))?;
    options.flags.apply(&format!("InitialHeapSize={size}"), given.origin)
}

fn max_heap(options: &mut VmOptions, given: Given) -> Outcome {
    let size = parse_size(given.value).filter(|&size| size != 0).ok_or_else(|| bad_size("maximum heap", given))?;
    options.flags.apply(&format!("MaxHeapSize={size}"), given.origin)
}

fn young_generation(options: &mut VmOptions, given: Given) -> Outcome {
    let size = parse_size(given.value).filter(|&size| size != 0);
    let size = size.ok_or_else(|| bad_size("initial young generation", given))?;
    options.flags.apply(&format!("NewSize={size}"), given.origin)?;
    options.flags.apply(&format!("MaxNewSize={size}"), given.origin)
}

fn free_ratio(options: &mut VmOptions, given: Given, flag: &str, bound: &str) -> Outcome {
    let Some(share) = given.value.parse::<f64>().ok().filter(|share| (0.0..=1.0).contains(share)) else {
        return Err(OptionError::Invalid(format!("Bad {bound} heap free percentage size: {}", given.word)));
    };
    options.flags.apply(&format!("{flag}={}", (share * 100.0).round()), given.origin)
}

fn thread_stack(options: &mut VmOptions, given: Given) -> Outcome {
    let size = parse_size(given.value).ok_or_else(|| bad_size("thread stack", given))?;
    if size > MAX_THREAD_STACK {
        let reason = "The specified size exceeds the maximum representable size.";
        return Err(OptionError::Invalid(format!("Invalid thread stack size: {}\n{reason}", given.word)));
    }
    options.flags.apply(&format!("ThreadStackSize={}", size.div_ceil(KIB)), given.origin)
}

fn bad_size(what: &str, Given { word, value, .. }: Given) -> OptionError {
    let option = &word[..word.len() - value.len()];
    let rule = if value.is_empty() {
        "the size follows the option without a space"
    } else {
        "a size is a whole number, then k, m or g"
    };
    OptionError::Invalid(format!("Invalid {what} size: {word}\n  {rule}, as in {option}512m"))
}

fn patch_module(options: &mut VmOptions, given: Given) -> Outcome {
    let missing = || OptionError::Invalid("Missing '=' in --patch-module specification".into());
    let (module, path) = given.value.split_once('=').ok_or_else(missing)?;
    if module == "java.base" && options.patch_modules.iter().any(|(patched, _)| patched == module) {
        return Err(OptionError::Initialization("Cannot specify java.base more than once to --patch-module"));
    }
    options.patch_modules.push((module.to_owned(), split_path(path).collect()));
    add_numbered(options, "jdk.module.patch", given.value);
    Ok(())
}

pub(crate) fn add_numbered(options: &mut VmOptions, prefix: &str, value: &str) {
    let prefix = format!("{prefix}.");
    let count = options.properties.iter().filter(|(key, _)| key.starts_with(&prefix)).count();
    options.set_property(&format!("{prefix}{count}"), value);
}

fn split_path(path: &str) -> impl Iterator<Item = PathBuf> {
    path.split(':').filter(|entry| !entry.is_empty()).map(to_path)
}

pub(crate) fn warn(message: &str) {
    crate::tell(&format!("rjava: warning: {message}"));
}
