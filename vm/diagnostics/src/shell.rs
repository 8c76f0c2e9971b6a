//! The commands of `-XX:OnError` and `-XX:OnOutOfMemoryError`. Running them allocates nothing, since the allocator may
//! be what has crashed.

use nix::errno::Errno;
use nix::sys::wait::waitpid;
use nix::unistd::Pid;
use rjava_host::text;
use std::ffi::{CString, c_char};
use std::ptr::null;

pub(crate) struct Script {
    heading: String,
    commands: Vec<CString>,
}

impl Script {
    /// As on HotSpot, every `;` ends a command, even one in quotes.
    pub(crate) fn new(flag: &str, value: &str) -> Script {
        let commands = value.split([';', '\n']).map(str::trim_ascii_start).filter(|command| !command.is_empty());
        let commands = commands.filter_map(|command| CString::new(text::to_os(&crate::with_pid(command))).ok());
        Script { heading: format!("# -XX:{flag}=\"{value}\"\n"), commands: commands.collect() }
    }

    /// Runs each in a shell of its own, and waits for it.
    pub(crate) fn run(&self, print: impl Fn(&[u8])) {
        print(self.heading.as_bytes());
        for command in &self.commands {
            [b"#   Executing /bin/sh -c \"", command.as_bytes(), b"\"...\n"].into_iter().for_each(&print);
            match spawn(command) {
                Ok(child) => while waitpid(child, None) == Err(Errno::EINTR) {},
                Err(error) => {
                    ["# It could not be run: ", error.desc(), "\n"].map(str::as_bytes).into_iter().for_each(&print)
                }
            }
        }
    }
}

fn spawn(command: &CString) -> Result<Pid, Errno> {
    unsafe extern "C" {
        static environ: *const *mut c_char;
    }
    let (mut child, arguments) = (0, [c"sh".as_ptr(), c"-c".as_ptr(), command.as_ptr(), null()]);
    // SAFETY: both lists end in null, and are only read. The function of `nix` would allocate.
    match unsafe {
        libc::posix_spawn(&mut child, c"/bin/sh".as_ptr(), null(), null(), arguments.as_ptr().cast(), environ)
    } {
        0 => Ok(Pid::from_raw(child)),
        error => Err(Errno::from_raw(error)),
    }
}
