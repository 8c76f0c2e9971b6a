//! The attach mechanism: the handshake that opens the socket, and the thread that listens on it.

mod connections;
pub(crate) mod operations;

use crate::perf::file::SHARED_FOLDER;
use crate::{leftovers, printer};
use attach_protocol::wire;
use connections::Connections;
use nix::sys::socket::{self, AddressFamily, Backlog, Shutdown, SockFlag, SockType, UnixAddr};
use nix::sys::stat::{Mode, fchmod};
use rjava_locks::{Mutex, rank};
use rjava_runtime::threads::Activity;
use rjava_runtime::{Result, Thread, errors, vm};
use std::os::fd::AsRawFd;
use std::os::unix::fs::MetadataExt;
use std::os::unix::net::UnixListener;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

/// Replaced when its file has been deleted.
static LISTENER: Mutex<rank::AttachListener, Option<Arc<UnixListener>>> = Mutex::new(None);

/// A killed VM that had this pid may have left one, which would keep clients from signalling.
pub(crate) fn remove_stale_socket() {
    let _ = fs::remove_file(socket_path());
}

/// Without a SIGQUIT handler there can be no handshake.
pub(crate) fn listen_if_asked(t: &mut Thread) {
    let flags = &vm().options.flags;
    if !flags.disable_attach_mechanism && (flags.reduce_signal_usage || flags.start_attach_listener) {
        listen(t);
    }
}

/// Returns whether the SIGQUIT that has just arrived was a client's request for the socket.
pub(crate) fn answer_handshake(t: &mut Thread) -> bool {
    let trigger = wire::trigger_name(std::process::id());
    let is_trusted =
        |folder: &str| fs::symlink_metadata(Path::new(folder).join(&trigger)).is_ok_and(|it| may_attach(it.uid()));
    let is_listening = LISTENER.lock().is_some() && fs::symlink_metadata(socket_path()).is_ok();
    let is_handshake =
        !vm().options.flags.disable_attach_mechanism && !is_listening && (is_trusted(".") || is_trusted(SHARED_FOLDER));
    if is_handshake {
        listen(t);
    }
    is_handshake
}

fn may_attach(user: u32) -> bool {
    user == 0 || user == nix::unistd::geteuid().as_raw()
}

fn listen(t: &mut Thread) {
    let complain =
        |t: &mut Thread, cause| printer::complain(t, format!("Warning: tools cannot attach to this VM: {cause}"));
    let listener = match t.blocking(open_socket) {
        Ok(listener) => Arc::new(listener),
        Err(error) => return complain(t, format!("{}: {error}", socket_path().display())),
    };
    let previous = LISTENER.lock().replace(listener);
    if let Some(previous) = previous {
        // This wakes the thread, which then finds the new one.
        let _ = socket::shutdown(previous.as_raw_fd(), Shutdown::Both);
    } else if let Err(thrown) = t.start_service("Attach Listener", false, serve) {
        *LISTENER.lock() = None;
        remove_stale_socket();
        let cause = errors::summary(t.catch(thrown).get(t));
        complain(t, cause);
    }
}

/// The socket gets its name only once it is private and listening.
fn open_socket() -> io::Result<UnixListener> {
    let (path, unfinished) = (socket_path(), socket_path().with_added_extension("tmp"));
    let socket =
        socket::socket(AddressFamily::Unix, SockType::Stream, SockFlag::SOCK_CLOEXEC | SockFlag::SOCK_NONBLOCK, None)?;
    fchmod(&socket, Mode::S_IRUSR | Mode::S_IWUSR)?;
    let _ = fs::remove_file(&unfinished);
    socket::bind(socket.as_raw_fd(), &UnixAddr::new(&unfinished)?)?;
    leftovers::SOCKET.is_at(&path);
    let finished = socket::listen(&socket, Backlog::new(64)?)
        .map_err(io::Error::from)
        .and_then(|()| fs::rename(&unfinished, &path));
    finished.inspect_err(|_| _ = fs::remove_file(&unfinished)).map(|()| socket.into())
}

fn socket_path() -> PathBuf {
    Path::new(SHARED_FOLDER).join(wire::socket_name(std::process::id()))
}

fn serve(t: &mut Thread) -> Result<()> {
    let mut connections = Connections::default();
    loop {
        let Some(listener) = LISTENER.lock().clone() else { return Ok(()) };
        if let Some((request, client)) = t.blocking_as(Activity::IdleInVm, || connections.next_request(&listener)) {
            let reply = t.scope(|t| operations::perform(t, &request));
            t.blocking(|| connections.reply(client, &reply));
        }
    }
}
