//! The open connections. None is ever waited for alone, so a silent or slow client holds up nobody.

use attach_protocol::wire::{Reply, Request, RequestError};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use std::collections::VecDeque;
use std::io::{ErrorKind, Read, Write};
use std::os::unix::net::{UnixListener, UnixStream};
use std::time::{Duration, Instant};

/// One more, and the oldest is dropped.
const MAX_CONNECTIONS: usize = 32;
const REQUEST_PATIENCE: Duration = Duration::from_secs(10);
/// Long enough for a person who reads a dump in a pager.
const REPLY_PATIENCE: Duration = Duration::from_secs(3600);

#[derive(Default)]
pub(super) struct Connections(VecDeque<Connection>);

struct Connection {
    stream: UnixStream,
    deadline: Instant,
    /// The request so far, or the whole reply.
    bytes: Vec<u8>,
    /// `None` while the request is being read.
    sent: Option<usize>,
}

enum Progress {
    Unfinished,
    Asked(Result<Request, RequestError>),
    Over,
}

impl Connections {
    /// Blocks until something happens, which need not be a whole request.
    pub fn next_request(&mut self, listener: &UnixListener) -> Option<(Request, UnixStream)> {
        self.await_event(listener);
        self.accept(listener);
        for _ in 0..self.0.len() {
            let mut connection = self.0.pop_front()?;
            match connection.advance() {
                Progress::Unfinished if Instant::now() < connection.deadline => self.0.push_back(connection),
                Progress::Asked(Ok(request)) => return Some((request, connection.stream)),
                Progress::Asked(Err(RequestError::UnsupportedVersion)) => {
                    self.reply(connection.stream, &Reply::bad_version())
                }
                _ => {}
            }
        }
        None
    }

    pub fn reply(&mut self, stream: UnixStream, reply: &Reply) {
        let mut bytes = Vec::new();
        reply.write(&mut bytes).expect("a vector takes every write");
        self.0.push_back(Connection { stream, deadline: Instant::now() + REPLY_PATIENCE, bytes, sent: Some(0) });
    }

    fn await_event(&self, listener: &UnixListener) {
        let awaited = |connection: &Connection| if connection.sent.is_some() { PollFlags::OUT } else { PollFlags::IN };
        let clients = self.0.iter().map(|connection| PollFd::new(&connection.stream, awaited(connection)));
        let mut watched: Vec<_> = clients.chain([PollFd::new(listener, PollFlags::IN)]).collect();
        let timeout = self.0.iter().map(|it| it.deadline.saturating_duration_since(Instant::now())).min();
        let _ = poll(&mut watched, timeout.and_then(|timeout| Timespec::try_from(timeout).ok()).as_ref());
    }

    fn accept(&mut self, listener: &UnixListener) {
        let stream = match listener.accept() {
            Ok((stream, _)) => stream,
            Err(error) if error.kind() == ErrorKind::WouldBlock => return,
            // Out of descriptors. The client stays in the queue.
            Err(_) => return std::thread::sleep(Duration::from_millis(50)),
        };
        if peer_user(&stream).is_some_and(super::may_attach) && stream.set_nonblocking(true).is_ok() {
            if self.0.len() >= MAX_CONNECTIONS {
                self.0.pop_front();
            }
            self.0.push_back(Connection {
                stream,
                deadline: Instant::now() + REQUEST_PATIENCE,
                bytes: Vec::new(),
                sent: None,
            });
        }
    }
}

/// Through libc, since the peer's pid is 0 when it is outside this VM's namespace, and rustix cannot represent that.
fn peer_user(stream: &UnixStream) -> Option<u32> {
    use std::os::fd::AsRawFd;
    let (mut peer, mut size) = (libc::ucred { pid: 0, uid: u32::MAX, gid: 0 }, size_of::<libc::ucred>() as u32);
    // SAFETY: `peer` has room for `size` bytes.
    let status = unsafe {
        libc::getsockopt(stream.as_raw_fd(), libc::SOL_SOCKET, libc::SO_PEERCRED, (&raw mut peer).cast(), &mut size)
    };
    (status == 0).then_some(peer.uid)
}

impl Connection {
    fn advance(&mut self) -> Progress {
        let mut buffer = [0; 8192];
        let moved = match self.sent {
            Some(sent) => self.stream.write(&self.bytes[sent..]),
            None => self.stream.read(&mut buffer),
        };
        let count = match moved {
            Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => {
                return Progress::Unfinished;
            }
            Err(_) | Ok(0) => return Progress::Over,
            Ok(count) => count,
        };
        if let Some(sent) = &mut self.sent {
            *sent += count;
            return if *sent == self.bytes.len() { Progress::Over } else { Progress::Unfinished };
        }
        self.bytes.extend(&buffer[..count]);
        match Request::read(&mut &self.bytes[..]) {
            Err(RequestError::Io(_)) => Progress::Unfinished,
            outcome => Progress::Asked(outcome),
        }
    }
}
