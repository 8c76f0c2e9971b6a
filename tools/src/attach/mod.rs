//! The client's side of the attach protocol.
//!
//! A VM that already listens is never signalled; for one that does not, see [`handshake`]. Nothing is sent before
//! the kernel has confirmed that the other end of the socket is the target, and nothing waits without a deadline.

mod handshake;

use std::io::{ErrorKind, Read, Write};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail, ensure};
use attach_protocol::dump::DumpOptions;
use attach_protocol::wire::{self, Reply, Request, Status};
use nix::errno::Errno;
use nix::fcntl::{OFlag, openat};
use nix::sys::socket::{self, AddressFamily, SockFlag, SockType, UnixAddr, getsockopt, sockopt};
use nix::sys::stat::{FileStat, Mode, SFlag, fstat};
use nix::unistd::{getegid, geteuid, setegid, seteuid};

use crate::display::duration;
use crate::jvm::ensure_ours;
use crate::process::{Process, RunState};

/// How often a wait looks whether the VM has been stopped or has ended.
const GLANCE: Duration = Duration::from_millis(200);
const MAX_REPLY: usize = 1 << 30;

#[derive(Clone, Copy)]
pub struct Client<'a> {
    process: &'a Process,
    timeout: Duration,
}

impl<'a> Client<'a> {
    /// `timeout` bounds each request as a whole.
    pub fn new(process: &'a Process, timeout: Duration) -> Self {
        Self { process, timeout }
    }

    /// The VM's own text.
    pub fn thread_dump(self, options: DumpOptions) -> Result<String> {
        let text = self.output(&Request::new(wire::THREAD_DUMP, [&options.to_argument()]))?;
        // HotSpot 8 has no -e, and beside it overlooks -l.
        if options.extended && options.synchronizers && !text.contains("Locked ownable synchronizers:") {
            return self.thread_dump(DumpOptions { extended: false, ..options });
        }
        Ok(text)
    }

    /// The output of a request that must succeed.
    pub fn output(self, request: &Request) -> Result<String> {
        let Reply { status, text } = self.send(request)?;
        let (pid, text_shown) = (self.process.pid, text.trim_end());
        ensure!(status == Status::OK, "{pid} refused the request (status {}): {text_shown}", status.0);
        Ok(text)
    }

    pub fn send(self, request: &Request) -> Result<Reply> {
        let (pid, deadline) = (self.process.pid, Instant::now() + self.timeout);
        let request = request.encode()?;
        ensure_ours(self.process)?;
        self.ensure_responsive()?;
        let tmp = self.process.temporary_folder().with_context(|| format!("cannot open the /tmp of {pid}"))?;
        let mut stream = match self.connect(&tmp)? {
            Some(stream) => stream,
            None => handshake::start_listener(self, &tmp)?,
        };
        // If the VM has hung up, the missing reply says so. As an I/O error it would pass for a closed output pipe.
        let _ = stream.write_all(&request);
        let reply = self.read_reply(stream, deadline)?;
        if let Some(reply) = Reply::decode(&reply) {
            return Ok(reply);
        }
        self.ensure_responsive()?;
        bail!(
            "{pid} closed the connection without an answer: it is exiting, or wants a client of its own user and group"
        )
    }

    /// `None` if nothing listens.
    fn connect(self, tmp: &OwnedFd) -> Result<Option<UnixStream>> {
        let (pid, name) = (self.process.pid, wire::socket_name(self.process.inner_pid.0));
        let file = match openat(tmp, &*name, OFlag::O_PATH | OFlag::O_NOFOLLOW | OFlag::O_CLOEXEC, Mode::empty()) {
            Err(Errno::ENOENT) => return Ok(None),
            opened => opened.with_context(|| format!("cannot open /tmp/{name}"))?,
        };
        let untrusted =
            |reason| anyhow!("will not use /tmp/{name} of {pid}: {reason}\n  try: delete it and attach again");
        let stat = fstat(&file)?;
        if file_type(&stat) != SFlag::S_IFSOCK {
            return Err(untrusted("it is not a socket"));
        }
        let socket =
            UnixStream::from(socket::socket(AddressFamily::Unix, SockType::Stream, SockFlag::SOCK_CLOEXEC, None)?);
        socket.set_write_timeout(Some(self.timeout))?;
        // By way of the descriptor, so that it is the very file that was checked.
        let address = UnixAddr::new(format!("/proc/self/fd/{}", file.as_raw_fd()).as_str())?;
        match self.as_owner(|| socket::connect(socket.as_raw_fd(), &address))? {
            // Left by a killed process that had this id, or bound by the VM a moment ago.
            Err(Errno::ECONNREFUSED) => return Ok(None),
            Err(Errno::EAGAIN) => return Err(self.silence("accept a connection")),
            Err(Errno::EACCES) => return Err(untrusted("it belongs to another user")),
            connected => connected.with_context(|| format!("cannot connect to /tmp/{name}"))?,
        }
        let peer = getsockopt(&socket, sockopt::PeerCredentials).map(|peer| peer.pid().cast_unsigned());
        if peer != Ok(pid.0) {
            return Err(untrusted("another process listens on it"));
        }
        if stat.st_mode & 0o077 != 0 {
            return Err(untrusted("other users have access to it"));
        }
        Ok(Some(socket))
    }

    fn read_reply(self, mut stream: UnixStream, deadline: Instant) -> Result<Vec<u8>> {
        stream.set_read_timeout(Some(GLANCE.min(self.timeout)))?;
        let (mut reply, mut chunk) = (Vec::new(), vec![0; 64 * 1024]);
        loop {
            match stream.read(&mut chunk).map_err(|error| error.kind()) {
                Ok(0) | Err(ErrorKind::ConnectionReset) => return Ok(reply),
                Ok(length) => reply.extend_from_slice(&chunk[..length]),
                Err(ErrorKind::WouldBlock | ErrorKind::Interrupted) => self.ensure_responsive()?,
                Err(kind) => bail!("lost the connection to {}: {kind}", self.process.pid),
            }
            ensure!(reply.len() <= MAX_REPLY, "the answer of {} is larger than 1 GiB", self.process.pid);
            if Instant::now() >= deadline {
                return Err(self.silence("answer"));
            }
        }
    }

    fn ensure_responsive(self) -> Result<()> {
        let pid = self.process.pid;
        match self.process.run_state() {
            RunState::Stopped => {
                bail!("{pid} is stopped, by a signal or a debugger, and cannot answer\n  try: kill -CONT {pid}")
            }
            RunState::Ended => bail!("{pid} has ended"),
            RunState::Running | RunState::Asleep => Ok(()),
        }
    }

    /// The error for a VM that let the deadline pass. A running thread may be what keeps it from pausing.
    fn silence(self, action: &str) -> anyhow::Error {
        let running = self.process.thread_ids().into_iter().filter_map(|id| {
            let stat = self.process.thread_stat(id).filter(|stat| stat.state == RunState::Running)?;
            Some(format!("{} \"{}\"", id.0, stat.name))
        });
        let running: Vec<_> = running.take(16).collect();
        let cause = if running.is_empty() {
            "none of its threads is running: another attach client may be holding it up, or it is frozen".into()
        } else {
            format!("it is busy, or a long loop keeps it from pausing; running threads: {}", running.join(", "))
        };
        let (pid, waited) = (self.process.pid, duration(self.timeout));
        anyhow!("{pid} did not {action} within {waited}\n  {cause}\n  try: a longer --timeout")
    }

    /// Runs `action` with the target's ids if we are root: HotSpot 8 lets in no one else. All our threads have
    /// those ids meanwhile, so only one may attach at a time.
    fn as_owner<T>(self, action: impl FnOnce() -> T) -> Result<T> {
        let (user, group) = (geteuid(), getegid());
        if !user.is_root() || (user, group) == (self.process.user, self.process.group) {
            return Ok(action());
        }
        let context = || format!("cannot act as the owner of {}", self.process.pid);
        setegid(self.process.group).with_context(context)?;
        let result = seteuid(self.process.user).map(|()| action());
        seteuid(user)?;
        setegid(group)?;
        result.with_context(context)
    }
}

fn file_type(stat: &FileStat) -> SFlag {
    SFlag::from_bits_truncate(stat.st_mode) & SFlag::S_IFMT
}
