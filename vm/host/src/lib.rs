//! The process around the VM: its standard streams, its end, and the [`text`] that it hands over.
//!
//! A program that embeds the VM may take over the first two with [`hooks`]. So the VM prints and ends through here.

pub mod hooks;
mod loaded_file;
pub mod text;

use std::io::{self, Write};
use std::sync::OnceLock;

pub use loaded_file::LoadedFile;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stream {
    Out,
    Err,
}

static MESSAGE_STREAM: OnceLock<Stream> = OnceLock::new();

/// A stream that is full or closed is not the VM's concern.
pub fn write(stream: Stream, text: &[u8]) {
    let bytes = text::to_os(text);
    let write = |out: &mut dyn Write| _ = out.write_all(&bytes).and_then(|()| out.flush());
    match (hooks::printer(), stream) {
        (Some(printer), _) => hooks::print_with(printer, stream, &bytes),
        (None, Stream::Out) => write(&mut io::stdout().lock()),
        (None, Stream::Err) => write(&mut io::stderr().lock()),
    }
}

/// Writes to the stream that is usual for such a message, unless the user has chosen one for all.
pub fn write_message(usual: Stream, text: &[u8]) {
    write(MESSAGE_STREAM.get().copied().unwrap_or(usual), text);
}

pub fn send_messages_to(stream: Stream) {
    MESSAGE_STREAM.get_or_init(|| stream);
}

/// Ends the process as the program has asked.
pub fn exit(status: i32) -> ! {
    hooks::announce_exit(status);
    std::process::exit(status)
}

/// Ends the process with status 1, because the VM cannot go on.
pub fn fail() -> ! {
    hooks::announce_abort();
    std::process::exit(1)
}

/// Like [`fail`], where C's exit handlers cannot be trusted.
pub fn fail_at_once() -> ! {
    hooks::announce_abort();
    // SAFETY: `_exit` has no preconditions.
    unsafe { libc::_exit(1) }
}

/// Ends the process with SIGABRT, and so with a core file if the system writes those.
pub fn abort() -> ! {
    hooks::announce_abort();
    std::process::abort()
}
