//! A running program that a test talks to.

use std::fs;
use std::io::Write;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::thread::sleep;
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use tempfile::NamedTempFile;

use crate::support::PATIENCE;

/// Dropping it ends the program, and whatever that has started.
pub struct Dialogue {
    child: Child,
    output: NamedTempFile,
    /// How much of the output `expect` has passed.
    position: usize,
}

impl Dialogue {
    pub fn start(command: &mut Command) -> Dialogue {
        let output = NamedTempFile::new().unwrap();
        let stream = || output.as_file().try_clone().unwrap();
        let child = command.stdin(Stdio::piped()).stdout(stream()).stderr(stream()).process_group(0).spawn().unwrap();
        Dialogue { child, output, position: 0 }
    }

    pub fn say(&mut self, line: &str) {
        writeln!(self.child.stdin.as_mut().unwrap(), "{line}").unwrap();
    }

    /// Waits until `text` is printed, and returns what came between the last expected text and this one.
    #[track_caller]
    pub fn expect(&mut self, text: &str) -> String {
        let start = Instant::now();
        loop {
            let status = self.child.try_wait().unwrap();
            let output = self.output();
            if let Some((before, _)) = output[self.position..].split_once(text) {
                self.position += before.len() + text.len();
                return before.to_owned();
            }
            assert!(status.is_none() && start.elapsed() < PATIENCE, "no {text:?} ({status:?}) after:\n{output}");
            sleep(Duration::from_millis(20));
        }
    }

    /// Both streams so far.
    pub fn output(&self) -> String {
        String::from_utf8_lossy(&fs::read(&self.output).unwrap()).into_owned()
    }
}

impl Drop for Dialogue {
    fn drop(&mut self) {
        // It fails only if all of them have ended already.
        killpg(Pid::from_raw(self.child.id().cast_signed()), Signal::SIGKILL).ok();
        self.child.wait().unwrap();
    }
}
