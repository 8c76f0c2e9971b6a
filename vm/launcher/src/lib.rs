//! The `rjava` command: `java`'s command line, turned into calls of the JNI invocation interface.
//!
//! The launcher is an ordinary embedder. All it knows of the VM is the function that creates one.

mod arguments;
mod cache;
mod check;
mod class_path;
mod command_line;
mod help;
mod home;
mod images;
mod jni;
mod launch;
mod tools;

use std::env;
use std::ffi::OsString;
use std::process::ExitCode;

use arguments::Arguments;
use command_line::Request;
use home::Installation;
pub use jni::CreateJavaVm;

/// Does what the process's arguments ask for, and returns when the Java program's last user thread has ended.
/// `libjvm` is the same VM as a shared library, for homes and images.
pub fn run(create_vm: CreateJavaVm, libjvm: &[u8]) -> ExitCode {
    dispatch(create_vm, libjvm).unwrap_or_else(|message| {
        rjava_options::tell(&format!("Error: {message}"));
        ExitCode::FAILURE
    })
}

fn dispatch(create_vm: CreateJavaVm, libjvm: &[u8]) -> Result<ExitCode, String> {
    let installation = Installation::of_this_program();
    let words: Vec<OsString> = env::args_os().skip(1).collect();
    let class_path = env::var_os("CLASSPATH").map(rjava_host::text::from_os);

    let request = match installation.as_ref().and_then(|it| Some((tools::find(&it.program)?, it))) {
        Some((tool, installation)) => {
            let mut line = tool.java_arguments(&installation.home, class_path, tools::expand_files(tool, words)?);
            if let Some(outcome) = images::prepare(installation, &mut line, libjvm)? {
                return Ok(outcome);
            }
            command_line::parse(Arguments::literal(line), None, Some(&installation.home))?
        }
        None => command_line::parse(
            Arguments::with_environment(words)?,
            class_path,
            installation.as_ref().map(|it| it.home.as_path()),
        )?,
    };
    match request {
        Request::Help(page, stream) => help::print(page, stream),
        Request::Cache { action, line } => cache::run(&action, create_vm, &line)?,
        Request::MakeHome { folder, java_home } => {
            home::make(&folder, java_home.or(installation.map(|it| it.home)).as_deref(), libjvm)?;
        }
        Request::Check(line) => return Ok(check::run(&line)),
        Request::Launch(line) => return launch::on_new_thread(create_vm, &line),
    }
    Ok(ExitCode::SUCCESS)
}

/// `java` answers options with one dash on stderr, and those with two on stdout.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Stream {
    Out,
    Err,
}

impl Stream {
    fn for_option(option: &str) -> Stream {
        if option.starts_with("--") { Stream::Out } else { Stream::Err }
    }

    fn print(self, text: &str) {
        use std::io::{Write, stderr, stdout};
        // A reader that has gone away, such as `head`, is no error.
        let _ = match self {
            Stream::Out => stdout().write_all(text.as_bytes()),
            Stream::Err => stderr().write_all(text.as_bytes()),
        };
    }
}
