//! What it takes for the images of a home's `jlink` and `jpackage` to run on rjava.
//!
//! Mostly nothing: they copy the VM from the home's `java.base.jmod`. But a JDK without `jmods` is linked from its own
//! files, and `jlink` objects to each that differs from the JDK's (JEP 493).

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::{env, fs, io};

use rjava_jdk::BASE_JMOD;

use crate::arguments::{Arguments, VARIABLE};
use crate::home::{self, Installation};

/// What `jpackage` passes on unless it is told otherwise.
const DEFAULT_JLINK_OPTIONS: &str = "--strip-native-commands --strip-debug --no-man-pages --no-header-files";

/// Completes a tool's `java` command line. If that was not enough, it has run the tool, and returns the outcome.
pub fn prepare(
    installation: &Installation,
    line: &mut Vec<OsString>,
    libjvm: &[u8],
) -> Result<Option<ExitCode>, String> {
    let Installation { home, program } = installation;
    if program != "jlink" && program != "jpackage" {
        return Ok(None);
    }
    // The archive is for HotSpot, which `jlink` would run to make it.
    line.retain(|word| word != "--generate-cds-archive");
    let options = Options::of_this_program();
    let (own_base, jdk) = (home.join("jmods").join(BASE_JMOD), installation.jdk());
    if let Some(base) = options.base_module().filter(|base| base.canonicalize().ok().as_ref() != Some(&own_base)) {
        rjava_options::tell(&format!("Warning: the image gets the VM that is in {}, not this home's", base.display()));
    } else if own_base.exists() {
        let time = |base: &Path| base.metadata().and_then(|it| it.modified()).ok();
        let seconds = |base: &Path| time(base)?.duration_since(std::time::UNIX_EPOCH).ok().map(|it| it.as_secs());
        if seconds(&own_base) != seconds(&jdk.join("jmods").join(BASE_JMOD)) {
            return Err(format!(
                "the JDK has changed since this home was made\n  try: {0}/bin/java --make-home {0}",
                home.display()
            ));
        }
    } else if program == "jlink" {
        let Some(image) = options.value(&["--output"]) else { return Ok(None) };
        let outcome = link_from_jdk(home, &jdk, line, image.as_ref(), libjvm);
        return outcome.map(Some).map_err(|error| format!("cannot finish the image {}: {error}", image.display()));
    } else if options.value(&["--main-jar", "--module", "-m"]).is_some()
        && options.value(&["--runtime-image"]).is_none()
    {
        let defaults = if options.value(&["--jlink-options"]).is_some() { "" } else { DEFAULT_JLINK_OPTIONS };
        line.extend(["--jlink-options".into(), format!("--ignore-modified-runtime {defaults}").trim_end().into()]);
    }
    Ok(None)
}

/// Runs `jlink` on the JDK's files, and then changes the image's VM. That takes a child, since the tool ends its process.
fn link_from_jdk(home: &Path, jdk: &Path, line: &[OsString], image: &Path, libjvm: &[u8]) -> io::Result<ExitCode> {
    let mut java = Command::new(home.join("bin/java"));
    let status = java.env_remove(VARIABLE).arg("--java-home").arg(jdk).args(line).status()?;
    if !status.success() {
        return Ok(status.code().map_or(ExitCode::FAILURE, |code| ExitCode::from(code as u8)));
    }
    let folder = image.join("lib/server");
    // `--help` makes no image.
    if folder.is_dir() {
        for file in fs::read_dir(&folder)? {
            let path = file?.path();
            if path.extension().is_some_and(|it| it == "jsa") {
                fs::remove_file(path)?;
            }
        }
        home::write_vm(&folder, libjvm)?;
    }
    Ok(ExitCode::SUCCESS)
}

/// The tool's arguments, with the content of `@files`. What is wrong with them is for the tool to say.
struct Options(Vec<OsString>);

impl Options {
    fn of_this_program() -> Options {
        let mut arguments = Arguments::with_files(env::args_os().skip(1).collect());
        Options(std::iter::from_fn(|| Some(arguments.next().ok()??.text)).collect())
    }

    /// The last one given, as the next word or after `=`.
    fn value(&self, names: &[&str]) -> Option<&OsStr> {
        let value_at = |index: usize, name: &str| match self.0[index].as_bytes().strip_prefix(name.as_bytes())? {
            [] => self.0.get(index + 1).map(OsString::as_os_str),
            [b'=', value @ ..] => Some(OsStr::from_bytes(value)),
            _ => None,
        };
        (0..self.0.len()).rev().find_map(|index| names.iter().find_map(|name| value_at(index, name)))
    }

    fn base_module(&self) -> Option<PathBuf> {
        let in_entry = |entry: PathBuf| if entry.ends_with(BASE_JMOD) { entry } else { entry.join(BASE_JMOD) };
        env::split_paths(self.value(&["--module-path", "-p"])?).map(in_entry).find(|base| base.is_file())
    }
}
