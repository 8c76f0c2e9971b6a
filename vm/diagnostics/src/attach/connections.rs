//! The open connections. None is ever waited for alone, so a silent or slow client holds up nobody.

use attach_protocol::wire::{Reply, Request, RequestError};
use nix::poll::{PollFd, PollFlags, ppoll};
use nix::sys::socket::{getsockopt, sockopt::PeerCredentials};
use nix::sys::time::TimeSpec;
use std::collections::VecDeque;
use std::io::{ErrorKind, Read, Write};
use std::os::fd::AsFd;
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
        let awaited =
            |connection: &Connection| if connection.sent.is_some() { PollFlags::POLLOUT } else { PollFlags::POLLIN };
        let clients = self.0.iter().map(|connection| PollFd::new(connection.stream.as_fd(), awaited(connection)));
        let mut watched: Vec<_> = clients.chain([PollFd::new(listener.as_fd(), PollFlags::POLLIN)]).collect();
        let timeout = self.0.iter().map(|it| it.deadline.saturating_duration_since(Instant::now())).min();
        let _ = ppoll(&mut watched, timeout.map(TimeSpec::from), None);
    }

    fn accept(&mut self, listener: &UnixListener) {
        let stream = match listener.accept() {
            Ok((stream, _)) => stream,
            Err(error) if error.kind() == ErrorKind::WouldBlock => return,
            // Out of descriptors. The client stays in the queue.
            Err(_) => return std::thread::sleep(Duration::from_millis(50)),
        };
        let is_allowed = getsockopt(&stream, PeerCredentials).is_ok_and(|peer| super::may_attach(peer.uid()));
        if is_allowed && stream.set_nonblocking(true).is_ok() {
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
