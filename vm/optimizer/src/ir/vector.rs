//! Operations on vectors, for the loop vectorizer and the Vector API.
//!
//! A vector's type is only its size; each operation says how that is divided into [`Lanes`]. Lanes that take fewer
//! than eight bytes lie at the start of a vector of eight, whose rest is undefined. A mask is a vector in which each
//! lane has all its bits set or none. The back end says which operations the processor has.

use super::{Access, Binary, Ty, Unary};
use rjava_classfile::Kind;
use std::fmt::{Debug, Formatter};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Lanes {
    /// `Byte`, `Short`, `Int`, `Long`, `Float` or `Double`.
    pub kind: Kind,
    /// A power of two.
    pub count: u8,
}

impl Lanes {
    /// Booleans count as bytes, and chars as shorts.
    pub fn new(kind: Kind, count: usize) -> Lanes {
        let kind = match kind {
            Kind::Boolean => Kind::Byte,
            Kind::Char => Kind::Short,
            _ => kind,
        };
        Lanes { kind, count: count as u8 }
    }

    pub fn bytes(self) -> usize {
        self.kind.bytes() * usize::from(self.count)
    }

    /// Of one lane.
    pub fn bits(self) -> u8 {
        8 * self.kind.bytes() as u8
    }

    pub fn ty(self) -> Ty {
        Ty::Vector(self.bytes().max(8) as u8)
    }

    pub fn is_floating(self) -> bool {
        matches!(self.kind, Kind::Float | Kind::Double)
    }

    /// As many lanes of another kind.
    pub fn of(self, kind: Kind) -> Lanes {
        Lanes::new(kind, self.count.into())
    }

    /// The same bytes, divided otherwise. There is at least one lane.
    pub fn viewed_as(self, kind: Kind) -> Lanes {
        Lanes::new(kind, self.bytes().div_ceil(kind.bytes()))
    }

    /// Integers of the same size.
    pub fn integral(self) -> Lanes {
        self.of([Kind::Byte, Kind::Short, Kind::Int, Kind::Long][self.kind.bytes().ilog2() as usize])
    }

    /// The bits of a lane of floats or doubles that holds this number.
    pub fn bits_of(self, value: f64) -> i64 {
        if self.bits() == 32 { (value as f32).to_bits().into() } else { value.to_bits() as i64 }
    }

    pub fn half(self) -> Lanes {
        Lanes { count: self.count / 2, ..self }
    }
}

impl Debug for Lanes {
    fn fmt(&self, f: &mut Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} {}", self.count, self.kind.name())
    }
}

/// The lanes that go with an operation are those of its result, or of its input if the result is a scalar. Integer
/// lanes wrap around at their own size.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum VectorOp {
    Zero,
    /// 0, 1, 2 and so on.
    LaneNumbers,
    /// Takes a scalar of the lanes' type; an int for bytes and shorts.
    Broadcast,
    /// Any but `Convert`, `Reinterpret` and `Narrow`.
    Unary(Unary),
    ReverseBits,
    /// `Math.round`, from floats to ints or from doubles to longs.
    Round,
    /// Lane by lane. The bit operations take any lanes. A shift's distances must be less than a lane's bits.
    Binary(Binary),
    /// `Min` or `Max`.
    Unsigned(Binary),
    /// `Add` or `Sub`, which stop at the ends of the range.
    Saturating(Binary, Sign),
    /// A shift or rotation by a constant that is less than a lane's bits.
    ShiftBy(Binary, u8),
    /// The same by the second input, an int that must be less than a lane's bits.
    ShiftAll(Binary),
    /// `a * b + c`, rounded once.
    MultiplyAdd,
    /// The same, where it is `c` that is needed again, as in a polynomial.
    MultiplyAddConstant,
    /// Multiplies two vectors of signed shorts, and adds the products of neighbours, giving half as many ints.
    MultiplyAddPairs,
    /// Gives a mask.
    Compare(Relation),
    /// `MaskBits` of `Compare`.
    CompareBits(Relation),
    /// A mask, then the values where it is set and where it is not.
    Blend,
    /// `Blend` by `Compare`: the two operands of the comparison, then the values where it holds and where it does not.
    Choose(Relation),
    /// From as many lanes of that kind, as a cast in Java.
    Convert(Kind),
    /// From as many narrower integers of that kind.
    ZeroExtend(Kind),
    /// The first, second, or later group of so many lanes in a longer vector.
    Part(u8),
    /// Of two vectors with half as many lanes, the first of which comes first.
    Join,
    /// That many of the input's first bytes, a power of two, and then zeros.
    Pad(u8),
    /// That lane as a scalar, with its sign.
    Extract(u8),
    /// Combines all lanes into a scalar, in any order, with `Add`, `Mul`, `Min`, `Max`, `And`, `Or` or `Xor`.
    Reduce(Binary),
    /// A long with a bit for each lane of a mask, the first lowest.
    MaskBits,
    /// The reverse. Further bits are ignored.
    MaskFromBits,
    /// A table, and for each lane the index of a lane in that, as an integer of the same size.
    Permute,
    /// Takes a vector and a mask. Moves the chosen lanes to the start, and fills up with zeros.
    Compress,
    /// The reverse: spreads the first lanes over the chosen ones, and clears the others.
    Expand,
}

impl VectorOp {
    pub fn ty(self, lanes: Lanes) -> Ty {
        match self {
            VectorOp::Extract(_) | VectorOp::Reduce(_) => Ty::of(lanes.kind),
            VectorOp::MaskBits | VectorOp::CompareBits(_) => Ty::Long,
            _ => lanes.ty(),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Sign {
    Signed,
    Unsigned,
}

/// The others are made by swapping. Only `NotEqual` holds for NaN.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Relation {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    /// Less, without sign.
    Below,
    BelowOrEqual,
}

/// Moves lanes from or to memory. The first two inputs are a base and an index, which say where the first lane lies as
/// they would for a scalar. With a state, a fault leaves compiled code.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct VectorAccess {
    pub transfer: Transfer,
    pub lanes: Lanes,
    /// Its kind is the array's, and may differ from the lanes'.
    pub access: Access,
}

impl Debug for VectorAccess {
    fn fmt(&self, f: &mut Formatter<'_>) -> std::fmt::Result {
        write!(f, "{:?}, {:?}, {:?}", self.transfer, self.lanes, self.access)
    }
}

/// Lanes that a mask leaves out are not touched in memory, and are loaded as zero.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Transfer {
    Load,
    /// Takes a mask.
    MaskedLoad,
    /// Takes a mask, and for each lane an int: how many lanes' sizes it lies beyond that address.
    Gather,
    /// Takes the value.
    Store,
    /// Takes the value and a mask.
    MaskedStore,
    /// Takes the value, a mask, and ints as for `Gather`. Later lanes are stored later.
    Scatter,
}

impl Transfer {
    pub fn is_store(self) -> bool {
        matches!(self, Transfer::Store | Transfer::MaskedStore | Transfer::Scatter)
    }

    /// The same with a mask.
    pub fn masked(self) -> Transfer {
        match self {
            Transfer::Load => Transfer::MaskedLoad,
            Transfer::Store => Transfer::MaskedStore,
            masked => masked,
        }
    }

    pub fn ty(self, lanes: Lanes) -> Ty {
        if self.is_store() { Ty::Void } else { lanes.ty() }
    }
}
