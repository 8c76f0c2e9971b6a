//! `-Xlog:help`.

use super::topics::tags;
use super::{Decorator, Level, Topic};

const USAGE: &str = "\
-Xlog Usage: -Xlog[:[selections][:[output][:[decorators][:output-options]]]]
 A selection is tag[+tag...][*][=level], or all[=level]. Commas separate them, and later ones win.
 It matches the lines that have exactly those tags; with *, also those that have more.
";

const OUTPUTS: &str = "\
Available log outputs:
 stdout, stderr, file=<name>
 In a name, %p is the process id, %t the time of start and %hn the host name. Quote a name that has a colon.

Available log output options:
 filecount=<count>    How many older files to keep (5). With 0 there is no rotation, and the file is overwritten
 filesize=<size>      The size at which a file is rotated (20m). With 0, only jcmd VM.log rotate does that
 foldmultilines=true  Write a line break within a message as \\n

Other forms:
 -Xlog:disable              Turn off all logs so far, and warnings too
 -Xlog:async[:drop|:stall]  Write from another thread. When its buffer is full, drop lines or wait

Example:
 -Xlog:gc*,safepoint:file=gc.log:time,level,tags:filecount=10,filesize=100m
";

pub fn help() -> String {
    format!("{USAGE}\n{}\n{OUTPUTS}", vocabulary())
}

/// The levels, decorators and tags, as `jcmd VM.log list` also shows them.
pub fn vocabulary() -> String {
    let levels = Level::ALL.map(Level::name).join(", ");
    let decorators = Decorator::ALL.map(|(_, long, short)| format!("{long} ({short})")).join(", ");
    let tags = tags().collect::<Vec<_>>().join(", ");
    let describe = |topic: &Topic| {
        format!(" {}={}: {}\n", topic.tags().replace(',', "+"), topic.level().name(), topic.description())
    };
    let topics: String = Topic::ALL.iter().map(describe).collect();
    format!(
        "Available log levels: {levels}\nAvailable log decorators: {decorators}\nAvailable log tags: {tags}\n\
         Described tag sets (rjava writes no others):\n{topics}"
    )
}
