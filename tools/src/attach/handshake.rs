//! Asks a VM to open its socket: a trigger file, then SIGQUIT.
//!
//! SIGQUIT ends most programs, and a JVM that does not take it for a request prints a dump. So it is sent once, and
//! only to a proven JVM that handles it, allows attaching and still has no socket.

use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use attach_protocol::wire;
use nix::errno::Errno;
use nix::fcntl::{AtFlags, OFlag, openat};
use nix::sys::stat::{Mode, SFlag, fstatat};
use nix::unistd::{UnlinkatFlags, unlinkat};

use super::{Client, file_type};
use crate::jvm::{Evidence, VmKind};
use crate::launch::Launch;
use crate::process::Process;

/// A long time-out is meant for a slow command; opening the socket never takes long.
const LONGEST_HANDSHAKE: Duration = Duration::from_secs(10);
/// The time left to another client's handshake, or to a VM that is starting.
const COURTESY: Duration = Duration::from_millis(700);

pub(super) fn start_listener(client: Client<'_>, tmp: &OwnedFd) -> Result<UnixStream> {
    let client = Client { timeout: client.timeout.min(LONGEST_HANDSHAKE), ..client };
    ensure_ready(client.process)?;
    let trigger = Trigger::create(client, tmp)?;
    if let Some(stream) = await_socket(client, tmp, if trigger.was_there { COURTESY } else { Duration::ZERO })? {
        return Ok(stream);
    }
    // The other client may have given up and taken its file away.
    let _renewed = trigger.was_there.then(|| Trigger::create(client, tmp)).transpose()?;
    client.process.send_quit().with_context(|| format!("cannot signal {}", client.process.pid))?;
    await_socket(client, tmp, client.timeout)?.ok_or_else(|| client.silence("open its attach socket"))
}

fn ensure_ready(process: &Process) -> Result<()> {
    let (pid, evidence, launch) = (process.pid, Evidence::gather(process)?, Launch::of(process));
    if evidence.kind == VmKind::OpenJ9 {
        bail!("{pid} is an OpenJ9 VM, which has another attach protocol\n  try: the jcmd of its own JDK");
    }
    let deadline = Instant::now() + COURTESY;
    let mut perf = evidence.perf_data(process);
    while perf.as_ref().is_some_and(|perf| !perf.is_accessible()) {
        if Instant::now() > deadline {
            bail!("{pid} is still starting\n  try: again in a moment");
        }
        sleep(Duration::from_millis(10));
        perf = evidence.perf_data(process);
    }
    let capabilities = perf.as_ref().and_then(|perf| perf.text("sun.rt.jvmCapabilities"));
    if capabilities.map_or_else(|| launch.enables("DisableAttachMechanism"), |digits| digits.starts_with('0')) {
        bail!(
            "{pid}: The VM does not support the attach mechanism: it runs with -XX:+DisableAttachMechanism\n  \
             try: kill -3 {pid} (not if it runs with -Xrs), then rjstack --from FILE on its standard output"
        );
    }
    // Under -Xrs a handler is not the VM's, but that of a program that embeds it.
    if launch.options.iter().any(|option| option == "-Xrs") || launch.enables("ReduceSignalUsage") {
        bail!(
            "{pid} runs with -Xrs and has no attach socket; the signal that asks for one would kill it\n  try: restart it, and keep /tmp/.java_pid* from being cleaned away"
        );
    }
    if !process.handles_quit() {
        bail!(
            "{pid} does not handle SIGQUIT, which would kill it: it is still starting, or runs with -Xrs\n  try: again in a moment"
        );
    }
    Ok(())
}

fn await_socket(client: Client<'_>, tmp: &OwnedFd, patience: Duration) -> Result<Option<UnixStream>> {
    let start = Instant::now();
    loop {
        let stream = client.connect(tmp)?;
        if stream.is_some() || start.elapsed() >= patience {
            return Ok(stream);
        }
        client.ensure_responsive()?;
        sleep((start.elapsed() / 4).clamp(Duration::from_micros(250), Duration::from_millis(50)));
    }
}

/// The file that makes SIGQUIT mean "open the socket". It is removed on drop.
struct Trigger {
    folder: OwnedFd,
    name: String,
    /// Another client is in its handshake, or was killed in it.
    was_there: bool,
}

impl Trigger {
    fn create(client: Client<'_>, tmp: &OwnedFd) -> Result<Self> {
        let name = wire::trigger_name(client.process.inner_pid.0);
        let within = |folder: OwnedFd| -> Result<Self> {
            // EXCL follows no link.
            let flags = OFlag::O_CREAT | OFlag::O_EXCL | OFlag::O_WRONLY | OFlag::O_CLOEXEC;
            let was_there = match client.as_owner(|| openat(&folder, &*name, flags, Mode::S_IRUSR | Mode::S_IWUSR))? {
                Ok(_) => false,
                Err(Errno::EEXIST) if !is_foreign(&folder, &name, client.process) => true,
                Err(error) => return Err(error.into()),
            };
            Ok(Self { folder, name: name.clone(), was_there })
        };
        within(tmp.try_clone()?).or_else(|_| within(client.process.working_folder()?)).with_context(|| {
            format!("cannot create {name} in the /tmp or the working directory of {}", client.process.pid)
        })
    }
}

/// Whether the file is one that the VM would ignore.
fn is_foreign(folder: &OwnedFd, name: &str, process: &Process) -> bool {
    fstatat(folder, name, AtFlags::AT_SYMLINK_NOFOLLOW)
        .is_ok_and(|stat| stat.st_uid != process.user.as_raw() || file_type(&stat) != SFlag::S_IFREG)
}

impl Drop for Trigger {
    fn drop(&mut self) {
        let _ = unlinkat(&self.folder, &*self.name, UnlinkatFlags::NoRemoveDir);
    }
}
