//! Field and method descriptors (JVMS 4.3). These functions expect well-formed ones, and do not panic on others.

use crate::Utf8;

/// The kind of a value. The primitives have the codes of `newarray`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(u8)]
pub enum Kind {
    Boolean = 4,
    Char,
    Float,
    Double,
    Byte,
    Short,
    Int,
    Long,
    Reference,
    Void,
}

impl Kind {
    /// The primitives, in the order of their codes.
    pub const PRIMITIVES: [Self; 8] =
        [Self::Boolean, Self::Char, Self::Float, Self::Double, Self::Byte, Self::Short, Self::Int, Self::Long];

    /// The kind of the descriptor that starts with this byte.
    #[inline]
    pub const fn of(first_byte: u8) -> Self {
        match first_byte {
            b'Z' => Self::Boolean,
            b'C' => Self::Char,
            b'F' => Self::Float,
            b'D' => Self::Double,
            b'B' => Self::Byte,
            b'S' => Self::Short,
            b'I' => Self::Int,
            b'J' => Self::Long,
            b'V' => Self::Void,
            _ => Self::Reference,
        }
    }

    /// The kind of a field descriptor or return type.
    #[inline]
    pub fn of_descriptor(descriptor: &[u8]) -> Self {
        descriptor.first().map_or(Self::Void, |&first| Self::of(first))
    }

    /// The primitive with this `newarray` code.
    #[inline]
    pub fn from_array_code(code: u8) -> Option<Self> {
        Self::PRIMITIVES.get(usize::from(code.wrapping_sub(Self::Boolean as u8))).copied()
    }

    /// The kind that the value has on the operand stack.
    #[inline]
    pub const fn on_stack(self) -> Self {
        match self {
            Self::Boolean | Self::Char | Self::Byte | Self::Short => Self::Int,
            other => other,
        }
    }

    /// How many local variables or stack slots a value takes.
    #[inline]
    pub const fn slots(self) -> usize {
        match self {
            Self::Void => 0,
            Self::Long | Self::Double => 2,
            _ => 1,
        }
    }

    /// The size of a field or array element.
    #[inline]
    pub const fn bytes(self) -> usize {
        match self {
            Self::Void => 0,
            Self::Boolean | Self::Byte => 1,
            Self::Char | Self::Short => 2,
            Self::Float | Self::Int | Self::Reference => 4,
            Self::Long | Self::Double => 8,
        }
    }

    #[inline]
    pub const fn letter(self) -> u8 {
        b"ZCFDBSIJLV"[self as usize - Self::Boolean as usize]
    }

    /// The Java keyword, or "object".
    pub const fn name(self) -> &'static str {
        ["boolean", "char", "float", "double", "byte", "short", "int", "long", "object", "void"]
            [self as usize - Self::Boolean as usize]
    }
}

/// The field descriptors of a method's parameters.
#[inline]
pub fn parameters(descriptor: &[u8]) -> impl Iterator<Item = &[u8]> + Clone {
    let mut rest = descriptor.get(1..).unwrap_or_default();
    std::iter::from_fn(move || {
        let mut last = rest.iter().position(|&byte| byte != b'[')?;
        match rest[last] {
            b')' => return None,
            b'L' => last += rest[last..].iter().position(|&byte| byte == b';')?,
            _ => {}
        }
        rest.split_off(..=last)
    })
}

/// A method's return type: a field descriptor or `V`.
#[inline]
pub fn return_type(descriptor: &[u8]) -> &[u8] {
    // A class name may contain ')', so the parameters have to be walked.
    descriptor.get(2 + parameters(descriptor).map(<[u8]>::len).sum::<usize>()..).unwrap_or_default()
}

#[inline]
pub fn return_kind(descriptor: &[u8]) -> Kind {
    Kind::of_descriptor(return_type(descriptor))
}

/// The slots that a method's parameters take, not counting a receiver.
#[inline]
pub fn argument_slots(descriptor: &[u8]) -> usize {
    parameters(descriptor).map(|parameter| Kind::of_descriptor(parameter).slots()).sum()
}

/// A type as Java source spells it: `int[]`, `java.lang.String`.
pub fn external_name(field_descriptor: &[u8]) -> String {
    let dimensions = field_descriptor.iter().take_while(|&&byte| byte == b'[').count();
    let element = match &field_descriptor[dimensions..] {
        [b'L', name @ .., b';'] => Utf8(name).to_string().replace('/', "."),
        primitive => Kind::of_descriptor(primitive).name().to_owned(),
    };
    element + &"[]".repeat(dimensions)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_method_descriptor_splits_into_its_types() {
        let descriptor = b"(J[[DLa)b;Z)[La)c;";
        assert_eq!(
            parameters(descriptor).map(external_name).collect::<Vec<_>>(),
            ["long", "double[][]", "a)b", "boolean"]
        );
        assert_eq!(return_type(descriptor), b"[La)c;");
        assert_eq!(argument_slots(descriptor), 5);
    }

    #[test]
    fn kinds_agree_with_their_letters_and_codes() {
        for kind in Kind::PRIMITIVES {
            assert_eq!(Kind::of(kind.letter()), kind);
            assert_eq!(Kind::from_array_code(kind as u8), Some(kind));
        }
    }
}
