//! The grammar of names and descriptors (JVMS 4.2, 4.3). Before version 49, names had to be Java identifiers.

use super::{Checked, Checker, require};
use crate::{FormatError, Kind, Utf8};

const MAX_DIMENSIONS: usize = 255;

impl Checker<'_> {
    pub(super) fn class_name(&self, name: Utf8) -> Checked {
        let is_legal = match name.first() {
            Some(b'[') => self.after_type(&name)?.is_some_and(<[u8]>::is_empty),
            _ => self.is_binary_name(&name) && !(self.rules.refuses_trailing_slash && name.ends_with(b"/")),
        };
        require!(self, is_legal, "Illegal class name \"{name}\"");
        Ok(())
    }

    pub(super) fn field_name(&self, name: Utf8) -> Checked {
        if self.is_unqualified(&name) { Ok(()) } else { Err(self.illegal_name("field", name)) }
    }

    pub(super) fn method_name(&self, name: Utf8) -> Checked {
        let is_ordinary = self.is_unqualified(&name) && !name.iter().any(|byte| matches!(byte, b'<' | b'>'));
        if is_ordinary || name == "<init>" || name == "<clinit>" {
            Ok(())
        } else {
            Err(self.illegal_name("method", name))
        }
    }

    pub(super) fn field_descriptor(&self, name: Utf8, descriptor: Utf8) -> Checked {
        match self.after_type(&descriptor)? {
            Some([]) => Ok(()),
            _ => Err(self.illegal_descriptor("Field", name, descriptor)),
        }
    }

    /// Gives the slots that the parameters take.
    pub(super) fn method_descriptor(&self, name: Utf8, descriptor: Utf8) -> Checked<usize> {
        let slots = self.any_method_descriptor(name, descriptor)?;
        let has_forbidden_parameters = slots > 0 && name == "<clinit>" && self.major >= 51;
        if name.starts_with(b"<") && (has_forbidden_parameters || !descriptor.ends_with(b")V")) {
            return Err(self.illegal_descriptor("Method", name, descriptor));
        }
        Ok(slots)
    }

    /// The same, whether or not it suits the name.
    pub(super) fn any_method_descriptor(&self, name: Utf8, descriptor: Utf8) -> Checked<usize> {
        let illegal = || self.illegal_descriptor("Method", name, descriptor);
        let (mut rest, mut slots) = (descriptor.strip_prefix(b"(").ok_or_else(illegal)?, 0);
        while let Some(after) = self.after_type(rest)? {
            slots += Kind::of_descriptor(rest).slots();
            rest = after;
        }
        let is_legal = match rest.strip_prefix(b")").ok_or_else(illegal)? {
            b"V" => true,
            result => self.after_type(result)?.is_some_and(<[u8]>::is_empty),
        };
        if is_legal { Ok(slots) } else { Err(illegal()) }
    }

    /// What follows the field descriptor at the start of `text`, if one is there.
    fn after_type<'t>(&self, text: &'t [u8]) -> Checked<Option<&'t [u8]>> {
        let dimensions = text.iter().take_while(|&&byte| byte == b'[').count();
        require!(self, dimensions <= MAX_DIMENSIONS, "Array type descriptor has more than 255 dimensions");
        Ok(match &text[dimensions..] {
            [b'Z' | b'B' | b'C' | b'S' | b'I' | b'J' | b'F' | b'D', rest @ ..] => Some(rest),
            [b'L', rest @ ..] => {
                let Some(end) = rest.iter().position(|&byte| byte == b';') else { return Ok(None) };
                let is_legal = self.is_binary_name(&rest[..end]);
                require!(
                    self,
                    is_legal || self.major < 49,
                    "Class name is empty or contains illegal character in descriptor"
                );
                is_legal.then(|| &rest[end + 1..])
            }
            _ => None,
        })
    }

    fn is_binary_name(&self, name: &[u8]) -> bool {
        if self.major < 49 {
            return is_identifier(name, |byte| byte == b'/') && !name.windows(2).any(|pair| pair == b"//");
        }
        let mut previous = b'/';
        let is_illegal = |&byte: &u8| {
            matches!((std::mem::replace(&mut previous, byte), byte), (b'/', b'/') | (_, b'.' | b';' | b'['))
        };
        !name.iter().any(is_illegal) && previous != b'/'
    }

    fn is_unqualified(&self, name: &[u8]) -> bool {
        if self.major < 49 {
            return is_identifier(name, |_| false);
        }
        !name.is_empty() && !name.iter().any(|byte| matches!(byte, b'.' | b';' | b'[' | b'/'))
    }

    fn illegal_name(&self, what: &str, name: Utf8) -> FormatError {
        FormatError::class_format(format!("Illegal {what} name \"{name}\" in class {}", self.name))
    }

    pub(super) fn illegal_descriptor(&self, what: &str, name: Utf8, descriptor: Utf8) -> FormatError {
        let class = self.name;
        FormatError::class_format(format!("{what} \"{name}\" in class {class} has illegal signature \"{descriptor}\""))
    }
}

/// Everything beyond ASCII passes for a letter: no safety depends on it, and it saves the Unicode tables.
fn is_identifier(name: &[u8], is_separator: impl Fn(u8) -> bool) -> bool {
    let is_part = |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | 0x80..) || is_separator(byte);
    name.first().is_some_and(|first| !first.is_ascii_digit()) && name.iter().all(|&byte| is_part(byte))
}

/// Whether the bytes are modified UTF-8. Up to version 47, encodings could be longer than they need to be.
pub(super) fn is_modified_utf8(mut text: &[u8], major: u16) -> bool {
    if text.iter().fold(true, |plain, byte| plain & matches!(byte, 1..0x80)) {
        return true;
    }
    loop {
        text = match text {
            [] => return true,
            [1..0x80, rest @ ..] | [0xc0, 0x80, rest @ ..] => rest,
            [0xc0 | 0xc1, ..] | [0xe0, ..0xa0, ..] if major > 47 => return false,
            [0xc0..0xe0, 0x80..0xc0, rest @ ..] | [0xe0..0xf0, 0x80..0xc0, 0x80..0xc0, rest @ ..] => rest,
            _ => return false,
        }
    }
}
