//! The operations of the IR.

use super::{Lanes, VectorAccess, VectorOp, Wrapper};
use rjava_classfile::Kind;
use rjava_classfile::bytecode::Comparison;
pub use rjava_runtime::object::{Fence, Order};
use rjava_runtime::{Class, Field, Method};

/// In a register, the upper half of an `Int` or `Ref` is zero. A class is its address, an `Int`.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Ty {
    Void,
    Int,
    Long,
    Float,
    Double,
    Ref,
    /// Where an array lies. No such value is live across a call of a method.
    Address,
    /// Of 8, 16, 32 or 64 bytes. Each operation says how they are divided into lanes.
    Vector(u8),
}

impl Ty {
    pub fn of(kind: Kind) -> Ty {
        match kind {
            Kind::Void => Ty::Void,
            Kind::Long => Ty::Long,
            Kind::Float => Ty::Float,
            Kind::Double => Ty::Double,
            Kind::Reference => Ty::Ref,
            _ => Ty::Int,
        }
    }

    #[inline]
    pub fn is_wide(self) -> bool {
        matches!(self, Ty::Long | Ty::Double | Ty::Address)
    }

    #[inline]
    pub fn is_floating(self) -> bool {
        matches!(self, Ty::Float | Ty::Double)
    }

    pub fn is_vector(self) -> bool {
        matches!(self, Ty::Vector(_))
    }

    pub fn bits(self) -> u32 {
        if self.is_wide() { 64 } else { 32 }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Op {
    // Floating nodes, which lie in no block.
    Constant(i64),
    /// An index into the compilation's `Constants`.
    Object(u32),
    Class(&'static Class),
    /// An index into `Tables::objects`. Only states use it.
    Virtual(u32),

    /// An argument's slot.
    Parameter(u16),
    /// A local of the baseline frame that on-stack replacement takes over.
    Local(u16),
    /// One of that frame's locked objects, counted from the latest.
    HeldLock(u8),
    /// The exception, first in the second successor of a `Catch`.
    Caught,
    Phi,

    Unary(Unary),
    Binary(Binary),
    /// `a * b + c`, rounded once.
    MultiplyAdd,
    /// -1, 0 or 1.
    Order(Comparison),
    /// The operands of the condition, then the values if it holds and if not.
    Select(Condition),
    CurrentThread,
    Vector(VectorOp, Lanes),
    /// An object of the Vector API that holds the input. None of these is left when loops are optimized.
    Wrap(Wrapper),
    /// The reverse, once the input has been checked.
    Unwrap(Wrapper),

    // These read what never changes, but only once their input has been checked.
    ClassOf,
    Length,
    /// The class of a mirror.
    Mirrored,
    /// The mirror of a class.
    Mirror,
    /// The component of an array class, or zero.
    Component,
    /// Whether a class has a finalizer, as 1 or 0.
    HasFinalizer,

    /// Turns a reference into an address, which can be the base of an element's access.
    Address,
    /// Base and index. With a state, a fault leaves compiled code; the same goes for `Store`, `ClassOf` and `Length`.
    Load(Access),
    /// Base, index and value.
    Store(Access),
    VectorAccess(VectorAccess),
    /// Base, index, for an exchange that compares the expected value, and the operand. Gives the old value.
    Atomic(Atomic, Access),
    /// Base, index and value of the store of a reference just before it. The last pass adds these.
    WriteBarrier(Access),
    /// No access moves across it, whatever its kind.
    Fence(Fence),
    /// Whether the class has been initialized.
    IsInitialized(&'static Class),
    /// The reference at this offset in the current thread's record.
    ThreadSlot(i32),

    New(&'static Class),
    /// Takes a length that is not negative.
    NewArray(&'static Class),
    /// `valueOf` of the class. Takes the value, the library's cache of boxes, and its length.
    Box(&'static Class),
    /// Its state is the one after the lock has been taken.
    Lock,
    Unlock,
    /// Goes on if the condition holds.
    Guard(Condition, Trap),
    /// At a loop header it takes effect on the back edge only, and without a state not at all.
    Poll,
    /// The same at a method's entry.
    EntryPoll,
    Call(Callee),
    /// Offers its state to escape analysis, as a place for an allocation. None is left after that.
    Checkpoint,
    /// Uses its input, and does nothing.
    KeepAlive,
    /// One round of a loop that waits for another thread.
    Pause,
    /// Adds one to the word of a profile at this address.
    Count(u32),

    // Terminators.
    Goto,
    /// Goes to the first successor if the condition holds.
    If(Condition),
    /// Takes a key that lies in `Tables::jumps` at this index.
    Jump(u32),
    /// Follows a call: to the first successor if it returns, and to the second if it throws.
    Catch,
    Return,
    /// Throws to the caller of the compiled method.
    Throw,
    Deoptimize(Trap),
    Unreachable,
}

impl Op {
    #[inline]
    pub fn is_floating(self) -> bool {
        matches!(self, Op::Constant(_) | Op::Object(_) | Op::Class(_) | Op::Virtual(_))
    }

    /// The same inputs always give the same value, and nothing else happens.
    #[inline]
    pub fn is_repeatable(self) -> bool {
        use Op::*;
        matches!(self, Unary(_) | Binary(_) | MultiplyAdd | Order(_) | Select(_) | CurrentThread | Vector(..))
            || matches!(self, Wrap(_) | Unwrap(_))
            || matches!(self, ClassOf | Length | Mirrored | Mirror | Component | HasFinalizer | Call(Callee::Pure(_)))
    }

    /// It can go if nothing uses its value.
    pub fn is_removable(self) -> bool {
        use Op::*;
        self.is_repeatable()
            || matches!(self, Parameter(_) | Local(_) | HeldLock(_) | Caught | Phi | New(_) | Box(_) | IsInitialized(_))
            || matches!(self, ThreadSlot(_))
            || matches!(self, Load(access) if !access.is_ordered())
            || matches!(self, VectorAccess(it) if !it.transfer.is_store())
    }

    /// What it may change, or let another thread be seen to have changed.
    pub fn writes(self) -> Writes {
        match self {
            Op::Store(access) if !access.is_ordered() && !access.is_wild() => Writes::One(access.place),
            Op::Load(access) if !access.is_ordered() => Writes::Nothing,
            Op::VectorAccess(it) if it.transfer.is_store() => Op::Store(it.access).writes(),
            Op::Call(Callee::Pure(_) | Callee::Leaf(_, Some(Kind::Void))) => Writes::Nothing,
            Op::Call(Callee::Leaf(_, Some(element))) => Writes::One(Place::Element(element)),
            Op::Load(_) | Op::Store(_) | Op::Atomic(..) | Op::Fence(_) | Op::Call(_) => Writes::All,
            Op::Lock | Op::Unlock | Op::IsInitialized(_) | Op::Pause => Writes::All,
            _ => Writes::Nothing,
        }
    }

    /// Whether it may look at the place, or let another thread do so.
    pub fn may_read(self, place: Place) -> bool {
        match self {
            _ if self.writes() == Writes::All => true,
            Op::Load(access) | Op::VectorAccess(VectorAccess { access, .. }) => {
                access.is_wild() || access.place.overlaps(place)
            }
            op => matches!(op, Op::Call(Callee::Leaf(..))),
        }
    }

    /// Objects may move here, and compiled code go on.
    pub fn may_collect(self) -> bool {
        use Op::*;
        match self {
            Call(callee) => !callee.is_leaf(),
            op => matches!(op, New(_) | NewArray(_) | Box(_) | Lock | Poll | EntryPoll),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Writes {
    Nothing,
    One(Place),
    All,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Unary {
    Negate,
    Abs,
    Sqrt,
    Floor,
    Ceil,
    Rint,
    /// `Math.round`.
    Round,
    /// From the input's type to the node's, as in Java.
    Convert,
    /// Keeps the bits, between an integer and a floating-point type.
    Reinterpret,
    /// From an int to a smaller kind.
    Narrow(Kind),
    /// Between a float and the 16 bits of one of half its precision, which are taken and given as a short.
    ConvertHalf,
    LeadingZeros,
    TrailingZeros,
    BitCount,
    SwapBytes,
}

/// As in Java, but an integer divisor is never zero.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Binary {
    Add,
    Sub,
    Mul,
    MulHigh,
    UnsignedMulHigh,
    Div,
    Rem,
    UnsignedDiv,
    UnsignedRem,
    And,
    Or,
    Xor,
    Shl,
    Shr,
    Ushr,
    RotateLeft,
    Min,
    Max,
    /// As in `Integer`.
    Compress,
    Expand,
}

impl Binary {
    pub fn commutes(self) -> bool {
        use Binary::*;
        matches!(self, Add | Mul | MulHigh | UnsignedMulHigh | And | Or | Xor | Min | Max)
    }

    pub fn divides(self) -> bool {
        matches!(self, Binary::Div | Binary::Rem | Binary::UnsignedDiv | Binary::UnsignedRem)
    }

    pub fn is_shift(self) -> bool {
        matches!(self, Binary::Shl | Binary::Shr | Binary::Ushr | Binary::RotateLeft)
    }
}

/// A relation between two values. The others are made by swapping and negating.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Test {
    Equal,
    Less,
    /// Less, without sign.
    Below,
    /// No bit is set in both.
    Disjoint,
    // False for NaN.
    FloatEqual,
    FloatLess,
    FloatLessOrEqual,
    /// Between classes.
    Subtype,
    /// The sum, difference or product does not fit.
    Overflows(Binary),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Condition {
    pub test: Test,
    pub holds: bool,
}

impl Test {
    pub fn holds(self) -> Condition {
        Condition { test: self, holds: true }
    }

    pub fn fails(self) -> Condition {
        Condition { test: self, holds: false }
    }
}

impl Condition {
    pub fn negated(self) -> Condition {
        self.is(false)
    }

    /// Itself or its opposite.
    pub fn is(self, outcome: bool) -> Condition {
        Condition { holds: self.holds == outcome, ..self }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Access {
    pub place: Place,
    pub kind: Kind,
    pub mode: Mode,
    /// Added to the address that base and index give.
    pub offset: i32,
}

impl Access {
    pub fn element(kind: Kind) -> Access {
        let kind = if kind == Kind::Boolean { Kind::Byte } else { kind };
        Access { place: Place::Element(kind), kind, mode: Mode::Plain, offset: rjava_heap::ARRAY_BASE_OFFSET as i32 }
    }

    pub fn field(field: &'static Field, mode: Mode) -> Access {
        Access { place: Place::Field(field), kind: field.kind, mode, offset: field.offset as i32 }
    }

    #[inline]
    pub fn is_ordered(self) -> bool {
        matches!(self.mode, Mode::Ordered(_))
    }

    /// Whether it might be to any place at all.
    pub fn is_wild(self) -> bool {
        self.place == Place::Raw && self.mode != Mode::Data
    }

    pub fn order(self) -> Order {
        if let Mode::Ordered(order) = self.mode { order } else { Order::Plain }
    }

    /// How far the index is shifted.
    pub fn scale(self) -> u8 {
        if matches!(self.place, Place::Element(_)) { self.kind.bytes().ilog2() as u8 } else { 0 }
    }
}

/// What an access is to. See [`Place::overlaps`].
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Place {
    /// The index is zero.
    Field(&'static Field),
    /// The index counts values of the access's kind, which may be larger than the array's.
    Element(Kind),
    /// The index is a long that counts bytes, and the base may be null.
    Raw,
}

impl Place {
    /// For accesses that are not wild.
    pub fn overlaps(self, other: Place) -> bool {
        match (self, other) {
            (Place::Raw, Place::Element(kind)) | (Place::Element(kind), Place::Raw) => kind != Kind::Reference,
            _ => self == other,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Mode {
    Plain,
    /// Changes at most once, from zero.
    Stable,
    /// Changes only in a constructor.
    Final,
    /// An int field. A thread that changes it then has each other thread stop at a safepoint.
    Polled,
    /// For a raw access: outside the heap, or in an array of primitives.
    Data,
    /// Neither removed, nor moved, nor passed by other accesses, whichever order it has. That is never `Plain`.
    Ordered(Order),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Atomic {
    CompareExchange,
    Exchange,
    Add,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Callee {
    Direct(&'static Method),
    /// Selected by the receiver, which is not null and has the method.
    Dispatched(&'static Method),
    /// A function that takes the thread first, and may collect and throw. Its state is the one before the
    /// instruction, which the interpreter repeats if the code is discarded meanwhile.
    Runtime(usize),
    /// A C function that reaches no safepoint. It may write the elements of one kind of array, nothing if that kind is
    /// `Void`, or else anything.
    Leaf(usize, Option<Kind>),
    /// A C function of its arguments alone.
    Pure(usize),
}

impl Callee {
    pub fn is_leaf(self) -> bool {
        matches!(self, Callee::Leaf(..) | Callee::Pure(_))
    }
}

/// A speculation, and the instruction that will not make it again once it has failed.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Trap {
    pub reason: Reason,
    pub method: &'static Method,
    pub bci: u32,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Reason {
    NullCheck,
    RangeCheck,
    ClassCheck,
    DivisionByZero,
    NegativeSize,
    UnexpectedClass,
    UnexpectedArray,
    UnexpectedException,
    UntakenBranch,
    /// Something has happened that only the profile of a calling context had not seen.
    UnexpectedInContext,
    Unresolved,
    Initialized,
    /// An intrinsic's fast path does not apply.
    Intrinsic,
    /// A range check that was moved before its loop.
    LoopRange,
    /// Another check that was moved before its loop.
    LoopInvariant,
    /// Rare cases that are left to the interpreter, however often they come.
    Unsupported,
    /// An assumption about classes or call sites has ceased to hold.
    Invalidated,
    Stress,
    /// Better code has replaced this, and a loop goes over to it.
    Outgrown,
    /// A range check that only some iterations make, and that was moved before its loop.
    LoopBranch,
    /// Copying the array would keep a pause waiting.
    LongCopy,
}
