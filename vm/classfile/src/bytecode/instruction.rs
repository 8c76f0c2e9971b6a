//! Decoded instructions.

use std::convert::Infallible;

use super::DecodeError;
use crate::Kind;
use crate::bytes::u32_at;

/// A `u32` is an absolute branch target. A `u16` is a local's slot in `Load`, `Store`, `Increment` and `Ret`, and
/// a constant pool index elsewhere.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Instruction<'a> {
    Nop,
    Null,
    Int(i32),
    Long(i64),
    Float(f32),
    Double(f64),
    /// Pushes a one-slot constant.
    Ldc(u16),
    /// Pushes a two-slot constant.
    Ldc2(u16),
    Load(Kind, u16),
    Store(Kind, u16),
    Increment(u16, i16),
    /// `Kind::Byte` serves boolean arrays too.
    ArrayLoad(Kind),
    ArrayStore(Kind),
    Shuffle(Shuffle),
    /// A shift's distance is an int, whatever the kind.
    Binary(BinaryOp, Kind),
    Negate(Kind),
    Convert {
        from: Kind,
        to: Kind,
    },
    /// Pushes -1, 0 or 1.
    Compare(Comparison),
    /// Compares an int with zero, or a reference with null.
    If(Kind, Condition, u32),
    /// Compares two ints or two references.
    IfCompare(Kind, Condition, u32),
    Goto(u32),
    Jsr(u32),
    Ret(u16),
    Switch(Switch<'a>),
    Return(Kind),
    GetStatic(u16),
    PutStatic(u16),
    GetField(u16),
    PutField(u16),
    Invoke(InvokeKind, u16),
    New(u16),
    NewArray(Kind),
    /// Names the element class.
    NewReferenceArray(u16),
    /// Names the array class, and how many lengths are on the stack.
    NewMultiArray(u16, u8),
    ArrayLength,
    Throw,
    CheckCast(u16),
    InstanceOf(u16),
    MonitorEnter,
    MonitorExit,
}

impl Instruction<'_> {
    /// Whether control can go on to the next instruction.
    #[inline]
    pub fn falls_through(&self) -> bool {
        !matches!(self, Self::Goto(_) | Self::Jsr(_) | Self::Ret(_) | Self::Switch(_) | Self::Return(_) | Self::Throw)
    }

    /// Calls `visit` with each branch target. Targets can repeat.
    #[inline]
    pub fn for_each_target(&self, mut visit: impl FnMut(u32)) {
        let Ok(()) = self.try_for_each_target(|target| {
            visit(target);
            Ok::<_, Infallible>(())
        });
    }

    #[inline]
    pub fn try_for_each_target<E>(&self, mut visit: impl FnMut(u32) -> Result<(), E>) -> Result<(), E> {
        match *self {
            Self::If(.., target) | Self::IfCompare(.., target) | Self::Goto(target) | Self::Jsr(target) => {
                visit(target)
            }
            Self::Switch(switch) => {
                visit(switch.default_target())?;
                switch.cases().try_for_each(|(_, target)| visit(target))
            }
            _ => Ok(()),
        }
    }
}

/// The untyped stack operations.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shuffle {
    Pop,
    Pop2,
    Dup,
    DupX1,
    DupX2,
    Dup2,
    Dup2X1,
    Dup2X2,
    Swap,
}

impl Shuffle {
    /// How many slots are popped, and which of them (0 is the deepest) are then pushed.
    #[inline]
    pub const fn effect(self) -> (usize, &'static [usize]) {
        match self {
            Self::Pop => (1, &[]),
            Self::Pop2 => (2, &[]),
            Self::Dup => (1, &[0, 0]),
            Self::DupX1 => (2, &[1, 0, 1]),
            Self::DupX2 => (3, &[2, 0, 1, 2]),
            Self::Dup2 => (2, &[0, 1, 0, 1]),
            Self::Dup2X1 => (3, &[1, 2, 0, 1, 2]),
            Self::Dup2X2 => (4, &[2, 3, 0, 1, 2, 3]),
            Self::Swap => (2, &[1, 0]),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BinaryOp {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    Shl,
    Shr,
    Ushr,
    And,
    Or,
    Xor,
}

impl BinaryOp {
    #[inline]
    pub const fn is_shift(self) -> bool {
        matches!(self, Self::Shl | Self::Shr | Self::Ushr)
    }
}

/// A three-way comparison. `L` gives -1 for NaN, and `G` gives 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Comparison {
    Long,
    FloatL,
    FloatG,
    DoubleL,
    DoubleG,
}

impl Comparison {
    /// The kind of both operands.
    #[inline]
    pub const fn kind(self) -> Kind {
        match self {
            Self::Long => Kind::Long,
            Self::FloatL | Self::FloatG => Kind::Float,
            Self::DoubleL | Self::DoubleG => Kind::Double,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Condition {
    Eq,
    Ne,
    Lt,
    Ge,
    Gt,
    Le,
}

impl Condition {
    pub const fn negated(self) -> Self {
        match self {
            Self::Eq => Self::Ne,
            Self::Ne => Self::Eq,
            Self::Lt => Self::Ge,
            Self::Ge => Self::Lt,
            Self::Gt => Self::Le,
            Self::Le => Self::Gt,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum InvokeKind {
    Virtual,
    Special,
    Static,
    Interface,
    Dynamic,
}

impl InvokeKind {
    #[inline]
    pub const fn has_receiver(self) -> bool {
        !matches!(self, Self::Static | Self::Dynamic)
    }
}

/// A `tableswitch` or `lookupswitch`, read in place.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Switch<'a> {
    /// All that follows the padding.
    operands: &'a [u8],
    bci: u32,
    is_table: bool,
}

impl<'a> Switch<'a> {
    /// The switch at `bci`, and the index of the next instruction.
    pub(super) fn decode(code: &'a [u8], bci: u32, is_table: bool) -> Result<(Self, u32), DecodeError> {
        let start = (bci as usize + 1).next_multiple_of(4);
        let header = code.get(start..start + if is_table { 12 } else { 8 }).ok_or(DecodeError::Truncated)?;
        let word = |at| i64::from(u32_at(header, at) as i32);
        let case_bytes = match is_table {
            true if word(4) <= word(8) => (word(8) - word(4) + 1) * 4,
            false if word(4) >= 0 => word(4) * 8,
            _ => return Err(DecodeError::BadSwitch),
        };
        let end = start + header.len() + case_bytes as usize;
        Ok((Self { operands: code.get(start..end).ok_or(DecodeError::Truncated)?, bci, is_table }, end as u32))
    }

    /// Whether this is a `tableswitch`, whose keys are consecutive.
    #[inline]
    pub fn is_table(self) -> bool {
        self.is_table
    }

    #[inline]
    pub fn default_target(self) -> u32 {
        self.target_at(0)
    }

    #[inline]
    pub fn case_count(self) -> usize {
        if self.is_table { (self.operands.len() - 12) / 4 } else { (self.operands.len() - 8) / 8 }
    }

    /// The key and target of a case.
    #[inline]
    pub fn case(self, index: usize) -> (i32, u32) {
        if self.is_table {
            (self.int_at(4).wrapping_add(index as i32), self.target_at(12 + index * 4))
        } else {
            (self.int_at(8 + index * 8), self.target_at(12 + index * 8))
        }
    }

    /// The keys, ascending, and their targets.
    pub fn cases(self) -> impl ExactSizeIterator<Item = (i32, u32)> + DoubleEndedIterator + Clone + use<'a> {
        (0..self.case_count()).map(move |index| self.case(index))
    }

    /// Where control goes for `key`.
    #[inline]
    pub fn target(self, key: i32) -> u32 {
        if self.is_table {
            let index = key.wrapping_sub(self.int_at(4)) as u32 as usize;
            return if index < self.case_count() { self.case(index).1 } else { self.default_target() };
        }
        let (pairs, _) = self.operands[8..].as_chunks::<8>();
        let found = pairs.binary_search_by_key(&key, |pair| u32_at(pair, 0) as i32);
        found.map_or(self.default_target(), |index| self.case(index).1)
    }

    #[inline]
    fn int_at(self, at: usize) -> i32 {
        u32_at(self.operands, at) as i32
    }

    #[inline]
    fn target_at(self, at: usize) -> u32 {
        self.bci.wrapping_add_signed(self.int_at(at))
    }
}
