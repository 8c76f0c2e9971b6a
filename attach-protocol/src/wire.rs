//! Version 1 of the attach protocol, which every client falls back to and every VM takes.
//!
//! ```text
//! request   1 \0 operation \0 argument \0 argument \0 argument \0
//! reply     decimal status \n text, in modified UTF-8, until the VM closes the connection
//! ```

use std::borrow::Cow;
use std::fmt;
use std::io::{self, BufRead, Read, Write};

/// The operation that gives a thread dump as text. Its first argument holds the flags of `DumpOptions`.
pub const THREAD_DUMP: &str = "threaddump";
/// rjava's operation that gives the same dump as JSON.
pub const THREAD_DUMP_JSON: &str = "threaddump_json";
/// The operation whose first argument is a whole diagnostic command line.
pub const DIAGNOSTIC_COMMAND: &str = "jcmd";
/// The longest argument that a VM takes, in bytes.
pub const MAX_ARGUMENT: usize = 1024;

const VERSION: &str = "1";

/// The name of the socket in `/tmp`; `pid` is the VM's id in its own namespace.
pub fn socket_name(pid: u32) -> String {
    format!(".java_pid{pid}")
}

/// The name of the file, in `/tmp` or the VM's working directory, that makes SIGQUIT mean "open the socket".
pub fn trigger_name(pid: u32) -> String {
    format!(".attach_pid{pid}")
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Request {
    pub operation: String,
    /// Unused arguments are empty.
    pub arguments: [String; 3],
}

#[derive(Debug)]
pub enum RequestError {
    /// To be answered with [`Status::BAD_VERSION`]. The other errors just end the connection.
    UnsupportedVersion,
    TooLong,
    ContainsNul,
    Io(io::Error),
}

impl Request {
    pub fn new<const N: usize>(operation: &str, arguments: [&str; N]) -> Self {
        const { assert!(N <= 3, "a request has at most three arguments") };
        let arguments = std::array::from_fn(|i| arguments.get(i).copied().unwrap_or_default().to_owned());
        Self { operation: operation.to_owned(), arguments }
    }

    /// The client's side.
    pub fn encode(&self) -> Result<Vec<u8>, RequestError> {
        let mut bytes = Vec::new();
        for field in [VERSION, &self.operation].into_iter().chain(self.arguments.iter().map(String::as_str)) {
            if field.len() > MAX_ARGUMENT {
                return Err(RequestError::TooLong);
            }
            if field.contains('\0') {
                return Err(RequestError::ContainsNul);
            }
            bytes.extend(field.as_bytes());
            bytes.push(0);
        }
        Ok(bytes)
    }

    /// The VM's side. Reads a bounded amount, whatever the client sends.
    pub fn read(from: &mut impl BufRead) -> Result<Self, RequestError> {
        if read_field(from)? != VERSION {
            return Err(RequestError::UnsupportedVersion);
        }
        Ok(Self { operation: read_field(from)?, arguments: [read_field(from)?, read_field(from)?, read_field(from)?] })
    }
}

fn read_field(from: &mut impl BufRead) -> Result<String, RequestError> {
    let mut field = Vec::new();
    from.take(MAX_ARGUMENT as u64 + 1).read_until(0, &mut field).map_err(RequestError::Io)?;
    match field.split_last() {
        Some((0, text)) => Ok(decode_text(text).into_owned()),
        _ if field.len() > MAX_ARGUMENT => Err(RequestError::TooLong),
        _ => Err(RequestError::Io(io::ErrorKind::UnexpectedEof.into())),
    }
}

impl fmt::Display for RequestError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::UnsupportedVersion => f.write_str("unsupported protocol version"),
            Self::TooLong => write!(f, "an argument is longer than the {MAX_ARGUMENT} bytes that a VM takes"),
            Self::ContainsNul => f.write_str("an argument contains a NUL character"),
            Self::Io(error) => error.fmt(f),
        }
    }
}

impl std::error::Error for RequestError {}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Status(pub i32);

impl Status {
    pub const OK: Self = Self(0);
    pub const FAILED: Self = Self(-1);
    pub const BAD_VERSION: Self = Self(101);
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reply {
    pub status: Status,
    pub text: String,
}

impl Reply {
    pub fn ok(text: impl Into<String>) -> Self {
        Self { status: Status::OK, text: text.into() }
    }

    pub fn failed(text: impl Into<String>) -> Self {
        Self { status: Status::FAILED, text: text.into() }
    }

    pub fn unknown_operation(operation: &str) -> Self {
        Self::failed(format!("Operation {operation} not recognized!"))
    }

    pub fn bad_version() -> Self {
        Self { status: Status::BAD_VERSION, text: String::new() }
    }

    /// The VM's side. The text goes out as standard UTF-8, which is what clients decode it as.
    pub fn write(&self, to: &mut impl Write) -> io::Result<()> {
        to.write_all(format!("{}\n", self.status.0).as_bytes())?;
        to.write_all(self.text.as_bytes())
    }

    /// The client's side: all that came before the VM closed the connection. `None` without a status line.
    pub fn decode(bytes: &[u8]) -> Option<Self> {
        let end = bytes.iter().position(|&byte| byte == b'\n')?;
        let status = Status(str::from_utf8(&bytes[..end]).ok()?.parse().ok()?);
        Some(Self { status, text: decode_text(&bytes[end + 1..]).into_owned() })
    }
}

/// Decodes what a VM prints: UTF-8 in which NUL and supplementary characters may be in Java's modified form
/// (JVMS 4.4.7). Anything else that is malformed becomes U+FFFD.
pub fn decode_text(mut bytes: &[u8]) -> Cow<'_, str> {
    if let Ok(text) = str::from_utf8(bytes) {
        return Cow::Borrowed(text);
    }
    let mut text = String::with_capacity(bytes.len());
    while let Some(chunk) = bytes.utf8_chunks().next() {
        text.push_str(chunk.valid());
        bytes = &bytes[chunk.valid().len()..];
        let (character, length) = match *bytes {
            [] => break,
            [0xC0, 0x80, ..] => ('\0', 2),
            [0xED, a @ 0xA0..=0xAF, b @ 0x80..=0xBF, 0xED, c @ 0xB0..=0xBF, d @ 0x80..=0xBF, ..] => {
                let ten_bits = |high: u8, low: u8| u32::from(high & 0x0F) << 6 | u32::from(low & 0x3F);
                let code = 0x10000 + (ten_bits(a, b) << 10 | ten_bits(c, d));
                (char::from_u32(code).unwrap_or(char::REPLACEMENT_CHARACTER), 6)
            }
            _ => (char::REPLACEMENT_CHARACTER, chunk.invalid().len()),
        };
        text.push(character);
        bytes = &bytes[length..];
    }
    Cow::Owned(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_request_always_has_three_arguments() {
        let request = Request::new(THREAD_DUMP, ["-l"]);
        let bytes = request.encode().unwrap();
        assert_eq!(bytes, b"1\0threaddump\0-l\0\0\0");
        assert_eq!(Request::read(&mut &bytes[..]).unwrap(), request);
    }

    #[test]
    fn bad_requests_are_told_apart() {
        assert!(matches!(Request::read(&mut &b"9\0threaddump\0"[..]), Err(RequestError::UnsupportedVersion)));
        assert!(matches!(Request::read(&mut &b"1\0threadd"[..]), Err(RequestError::Io(_))));
        assert!(matches!(Request::read(&mut io::BufReader::new(io::repeat(b'x'))), Err(RequestError::TooLong)));
        assert!(matches!(Request::new("jcmd", ["a\0b"]).encode(), Err(RequestError::ContainsNul)));
        let longest = "x".repeat(MAX_ARGUMENT);
        assert!(Request::read(&mut &Request::new("jcmd", [&longest]).encode().unwrap()[..]).is_ok());
        assert!(matches!(Request::new("jcmd", [&(longest + "x")]).encode(), Err(RequestError::TooLong)));
    }

    #[test]
    fn a_reply_starts_with_its_status() {
        let mut bytes = Vec::new();
        Reply::unknown_operation("nosuch").write(&mut bytes).unwrap();
        assert_eq!(bytes, b"-1\nOperation nosuch not recognized!");
        assert_eq!(Reply::decode(&bytes), Some(Reply::unknown_operation("nosuch")));
        assert_eq!(Reply::decode(b""), None);
        assert_eq!(Reply::decode(b"hello\n"), None);
    }

    #[test]
    fn modified_utf8_is_decoded() {
        assert_eq!(decode_text(b"a\xED\xA0\xBD\xED\xB8\x80\xC0\x80\xFF\xC3\xA9\xE2"), "a😀\0\u{FFFD}é\u{FFFD}");
    }
}
