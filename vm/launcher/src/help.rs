//! The help pages. They need no JDK, and the VM's part of them comes from the VM's own tables.

use rjava_options::Flags;

use crate::Stream;
use crate::arguments::{MAX_FILE_MIB, VARIABLE};

#[derive(Clone, Copy, Debug)]
pub enum Page {
    /// For a command line that names nothing to run.
    Usage,
    Options,
    Flags,
}

impl Page {
    pub fn for_option(option: &str) -> Option<Page> {
        match option {
            "-h" | "-?" | "-help" | "--help" => Some(Page::Options),
            "-X" | "--help-extra" => Some(Page::Flags),
            _ => None,
        }
    }
}

const USAGE: &str = "\
Usage: rjava [options] <class> [arguments]
       rjava [options] -jar <file> [arguments]
       rjava [options] -m <module>[/<class>] [arguments]
       rjava [options] <file>.java [arguments]
       rjava [--java-home <folder>] --make-home <folder>
";

const OPTIONS: &[(&str, &str)] = &[
    ("-cp, -classpath, --class-path <path>", "Folders and jars, separated by ':'; lib/* is every jar in lib"),
    ("-p <path>", "Short for --module-path"),
    ("--source <release>", "Run the named file as source code of that Java release"),
    ("--make-home <folder>", "Make a JAVA_HOME whose java, javac and other commands run on rjava"),
    ("--cache show|fill|clear", "List, prepare or empty the cache that makes rjava start faster"),
    ("--check-options", "List the options of this command line that have no effect, and run nothing"),
    ("--dry-run", "Load the main class, but do not run it"),
    ("--list-modules", "List the modules that can be seen"),
    ("-d, --describe-module <module>", "Print what a module requires and offers"),
    ("--validate-modules", "Check the module path for conflicts"),
    ("--show-module-resolution", "Print how modules are resolved"),
    ("-version, --version", "Print the version on stderr, or on stdout"),
    ("-showversion, --show-version", "The same, and go on"),
    ("-XshowSettings[:<section>]", "Print settings: all, vm, properties, locale, security or system"),
    ("-Xdiag", "Print a stack trace if the main class cannot be loaded"),
    ("@<file>", "Read arguments from a file"),
    ("--disable-@files", "Take later arguments that start with @ as they are"),
    ("-h, --help", "Print this page"),
    ("-X, --help-extra", "List the -XX flags"),
];

pub fn print(page: Page, stream: Stream) {
    stream.print(&match page {
        Page::Usage => format!("{USAGE}\nName a class, a jar, a module or a source file. --help lists the options.\n"),
        Page::Options => options(),
        Page::Flags => flags(),
    });
}

fn options() -> String {
    let launcher: String = OPTIONS.iter().map(|(spellings, description)| row(spellings, description)).collect();
    let vm: String = rjava_options::help().map(|(spellings, description)| row(&spellings, description)).collect();
    format!(
        "{USAGE}\nLauncher options:\n{launcher}\nVM options:\n{vm}\n\
         {VARIABLE} and JAVA_TOOL_OPTIONS hold further options. An @file may have {MAX_FILE_MIB} MiB at most.\n"
    )
}

fn flags() -> String {
    let rows: String = Flags::default().effective().map(|flag| row(&flag.as_option(), flag.description)).collect();
    format!("Flags, with their defaults:\n{rows}\nHotSpot's other flags have no effect; --check-options finds them.\n")
}

fn row(spellings: &str, description: &str) -> String {
    format!("  {spellings:<43} {description}\n")
}
