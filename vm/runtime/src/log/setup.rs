//! Turning logs on and off: the options at start, and the beans, agents and `jcmd` later.

use super::{LOGS, Level, Topic, Verbose, classic, habits, is_on};
use crate::events::{self, Kind, Kinds, Listener};
use crate::vm;
use rjava_jdk::LogHabits;
use rjava_locks::{Mutex, rank};
use rjava_options::log::{LogOption, Selection, Setting, Target};
use rjava_options::{Flags, OptionError, Origin, VmOptions};

/// Applies the options in their order, and then the flags that stand for some. `-Xlog:help` ends the process.
pub fn open(options: &mut VmOptions, habits: LogHabits) -> Result<(), OptionError> {
    rjava_log::uptime();
    let (mut when_full, mut gc_file) = (None, None);
    for option in &options.logs {
        match option {
            LogOption::Configure(word, setting) => configure_for(word, setting)?,
            LogOption::Disable => LOGS.disable(),
            LogOption::Help => {
                crate::print(rjava_options::log::help().as_bytes());
                rjava_host::exit(0);
            }
            LogOption::Async(choice) => when_full = Some(*choice),
            LogOption::Verbose(Verbose::Gc) if !habits.is_unified => {
                options.flags.apply("+PrintGC", Origin::CommandLine)?
            }
            LogOption::Verbose(subject) => select_verbose(*subject, true, habits),
            LogOption::GcFile(_) if !habits.is_unified => classic::imply_flags(&mut options.flags)?,
            LogOption::GcFile(name) => {
                warn_deprecated("-Xloggc", &format!("-Xlog:gc:{name}"));
                gc_file = Some(name);
            }
        }
    }
    let flags = &options.flags;
    if habits.is_unified {
        apply_gc_flags(flags, gc_file)?;
    }
    let aliases = [
        (flags.trace_class_loading, Topic::ClassLoad),
        (flags.trace_class_unloading, Topic::ClassUnload),
        (flags.print_cache, Topic::Cache),
        (flags.print_deoptimizations, Topic::Deoptimization),
    ];
    aliases.into_iter().filter(|(is_set, _)| *is_set).for_each(|(_, topic)| select(topic, true, habits));
    if let Some(when_full) = when_full {
        LOGS.write_asynchronously(flags.async_log_buffer_size as usize, when_full)
            .map_err(|error| OptionError::Invalid(format!("Could not start the thread for -Xlog:async: {error}")))?;
    }
    listen(flags, habits);
    Ok(())
}

/// `-Xloggc`, `PrintGC` and `PrintGCDetails` together make one `-Xlog`.
fn apply_gc_flags(flags: &Flags, file: Option<&String>) -> Result<(), OptionError> {
    let (is_brief, is_detailed) = (flags.print_gc.get(), flags.print_gc_details.get());
    if is_brief {
        warn_deprecated("-XX:+PrintGC", "-Xlog:gc");
    }
    if is_detailed {
        warn_deprecated("-XX:+PrintGCDetails", "-Xlog:gc*");
    }
    let selection = || if is_detailed { Selection::below } else { Selection::only }(Topic::Gc, Level::Info);
    if let Some(name) = file {
        let setting = Setting::plain(selection(), Target::File(name.clone()));
        configure_for(&format!("-Xloggc:{name}"), &setting)?;
    } else if is_brief || is_detailed {
        LOGS.select_on_stdout(selection(), None);
    }
    Ok(())
}

fn configure_for(option: &str, setting: &Setting) -> Result<(), OptionError> {
    LOGS.configure(setting).map_err(|problem| OptionError::Log { option: option.to_owned(), problem })
}

fn warn_deprecated(option: &str, replacement: &str) {
    LOGS.write(Topic::Gc, Level::Warning, format_args!("{option} is deprecated. Will use {replacement} instead."));
}

/// For a running VM.
pub fn configure(setting: &Setting) -> Result<(), String> {
    LOGS.configure(setting)?;
    listen(&vm().options.flags, habits());
    Ok(())
}

pub fn disable() {
    LOGS.disable();
    listen(&vm().options.flags, habits());
}

pub fn is_verbose(subject: Verbose) -> bool {
    match subject {
        Verbose::Gc if !habits().is_unified => vm().options.flags.print_gc.get(),
        _ => LOGS.is_on_stdout(topics_of(subject)[0]),
    }
}

/// Returns the previous setting.
pub fn set_verbose(subject: Verbose, is_on: bool) -> bool {
    let (was_on, flags) = (is_verbose(subject), &vm().options.flags);
    match subject {
        Verbose::Gc if !habits().is_unified => _ = flags.change("PrintGC", &is_on.to_string()),
        _ => select_verbose(subject, is_on, habits()),
    }
    listen(flags, habits());
    was_on
}

fn topics_of(subject: Verbose) -> &'static [Topic] {
    match subject {
        Verbose::Class => &[Topic::ClassLoad, Topic::ClassUnload],
        Verbose::Gc => &[Topic::Gc],
        Verbose::Jni => &[Topic::JniResolve],
        Verbose::Module => &[Topic::ModuleLoad],
    }
}

fn select_verbose(subject: Verbose, is_on: bool, habits: LogHabits) {
    topics_of(subject).iter().for_each(|&topic| select(topic, is_on, habits));
}

/// On standard output. JDK 8's lines are bare.
fn select(topic: Topic, is_on: bool, habits: LogHabits) {
    let is_bare = is_on && !habits.is_unified && [Topic::ClassLoad, Topic::JniResolve].contains(&topic);
    let level = if is_on { topic.level() } else { Level::Off };
    LOGS.select_on_stdout(Selection::only(topic, level), is_bare.then_some(&[]));
}

/// Asks for the reports that the topics now need.
fn listen(flags: &Flags, habits: LogHabits) {
    static ALONE: Mutex<rank::LogInterests, ()> = Mutex::new(());
    let _alone = ALONE.lock();
    let mut kinds = Kinds::default();
    // JDK 8's flags for collections can change at any time, and nobody is told.
    if !habits.is_unified || [Topic::GcStart, Topic::GcCpu, Topic::GcMetaspace].into_iter().any(is_on) {
        kinds.extend([Kind::CollectionStart]);
    }
    if is_on(Topic::Safepoint) || flags.print_gc_application_stopped_time || flags.print_gc_application_concurrent_time
    {
        kinds.extend([Kind::PauseStart, Kind::PauseEnd]);
    }
    if is_on(Topic::ClassUnload) {
        kinds.extend([Kind::ClassUnload]);
    }
    events::set_wanted(Listener::Logs, kinds);
}
