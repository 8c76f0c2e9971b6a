//! The library methods that the VM runs in another way than they are written.
//!
//! The [table](table::TABLE) says what each tier does with each. A tier knows only the names of its own ways, and never
//! a method's name. Whatever a row leaves out runs as it is written, and so does each rare case: by its bytecode, or by
//! the native that it is bound to.

mod accessor;
mod table;

pub use accessor::{Accessor, Verb};

use rjava_classfile::Kind;
use rjava_runtime::continuations::transitions;
use rjava_runtime::hooks::Compiler;
use rjava_runtime::object::Fence;
use rjava_runtime::{Class, Method, Thread};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

#[derive(Clone, Copy, Default)]
pub struct Intrinsic {
    /// What interpreted and baseline code call.
    pub entry: Option<Entry>,
    /// What the optimizer puts in the place of a call.
    pub optimized: Option<Optimized>,
}

#[derive(Clone, Copy)]
pub enum Entry {
    /// Once the method is warm, and only where the library has it native or empty.
    Stub(Stub),
    /// From the start.
    Function(Function),
    /// Tried before the method's own code, once that is compiled.
    Bulk(Bulk),
}

#[derive(Clone, Copy)]
pub enum Optimized {
    Nodes(Nodes),
    Routine(Routine),
    Function(Function),
}

/// Machine code without a frame, from `entries.rs`.
#[derive(Clone, Copy)]
pub enum Stub {
    AccessFlags,
    AllocateInstance,
    ArrayCopy,
    ArrayLength,
    CarrierThread,
    Class(ClassQuery),
    Clone,
    Construct,
    CurrentThread,
    Fence(Fence),
    GetClass,
    IdentityHash,
    NewArray,
    Nothing,
    RefersTo,
    Reinterpret,
    ScopedValueCache,
    SetCurrentThread,
    SetScopedValueCache,
    Sqrt,
    /// If it is an [`Accessor`].
    UnsafeAccess,
}

/// A C function of floating-point numbers, from `math.rs`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Function {
    Sin,
    Cos,
    Tan,
    Exp,
    Log,
    Log10,
    Cbrt,
    Pow,
    MultiplyAdd,
    MultiplyAddFloats,
}

/// Nodes of the optimizer's IR, from its `builder/intrinsics`.
#[derive(Clone, Copy)]
pub enum Nodes {
    AllocateInstance,
    Arithmetic(Arithmetic),
    ArrayCopy,
    /// A getter or setter of `java.lang.reflect.Array`.
    ArrayElement,
    ArrayLength,
    Box,
    CallerClass,
    CarrierThread,
    CheckIndex,
    Class(ClassQuery),
    Clone,
    CopyMemory,
    CurrentThread,
    CurrentTimeMillis,
    Fence(Fence),
    FirstArgument,
    GetChar,
    GetClass,
    IdentityHash,
    IsConstant,
    KeepAlive,
    NanoTime,
    NewArray,
    Nothing,
    Pause,
    PutChar,
    RefersTo,
    ScopedValueCache,
    /// If it is an [`Accessor`].
    UnsafeAccess,
    /// An operation of the Vector API.
    Vector,
}

#[derive(Clone, Copy)]
pub enum Arithmetic {
    Abs,
    AddExact,
    BitCount,
    Ceil,
    Compare,
    Compress,
    ConvertHalf,
    /// The characters of an integer, with its sign.
    DecimalLength,
    DivideUnsigned,
    Expand,
    Floor,
    LeadingZeros,
    /// The library's own C function, if the method is native.
    Library,
    /// The same, but a square is a product.
    LibraryPow,
    Max,
    Min,
    MultiplyAdd,
    MultiplyExact,
    MultiplyHigh,
    Reinterpret,
    RemainderUnsigned,
    Rint,
    RotateLeft,
    RotateRight,
    Round,
    Sqrt,
    SubtractExact,
    SwapBytes,
    TrailingZeros,
    UnsignedMultiplyHigh,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ClassQuery {
    ComponentType,
    IsArray,
    IsAssignableFrom,
    IsHidden,
    IsInstance,
    IsInterface,
    IsPrimitive,
    Modifiers,
    Superclass,
}

/// A Rust function of the method's arguments, from the optimizer's `routines`.
#[derive(Clone, Copy)]
pub enum Routine {
    Adler32,
    Adler32OfByte,
    AesDecrypt,
    AesEncrypt,
    CharsToBytes,
    Compare(Coder, Coder),
    Compress,
    CopyChars,
    CountPositives,
    Crc32,
    Crc32OfByte,
    Crc32c,
    DecodeUtf8,
    EncodeAscii,
    EncodeLatin1,
    EncodeUtf8,
    Equals,
    EqualsChars,
    EqualsInts,
    HasNegatives,
    HashBytes,
    HashChars,
    HashInts,
    HashLatin1,
    HashRange,
    HashUtf16,
    IndexOf(Coder, Coder),
    IndexOfChar(Coder),
    InflateToBytes,
    InflateToChars,
    Keccak,
    KeccakTwice,
    LastIndexOf(Coder, Coder),
    LastIndexOfChar(Coder),
    MatchesIgnoringCase,
    Md5,
    MlDsaProduct,
    MlDsaScale,
    MlDsaTransform,
    MlDsaTransformBack,
    Mismatch,
    MontgomeryMultiply,
    MontgomerySquare,
    Multiply,
    P256Product,
    Replace,
    Sha1,
    Sha256,
    Sha3,
    Sha512,
    ShiftLeft,
    ShiftRight,
    Square,
    ToLowerCase,
    ToUpperCase,
}

/// How a string's bytes hold its chars.
#[derive(Clone, Copy)]
pub enum Coder {
    Latin1,
    Utf16,
}

/// A [bulk routine](crate::bulk), also from the optimizer's `routines`.
#[derive(Clone, Copy)]
pub enum Bulk {
    AddKeyStream,
    Adler32OfArray,
    Adler32OfMemory,
    Base64Decode,
    Base64Encode,
    ChaChaBlocks,
    ChainedDecrypt,
    ChainedEncrypt,
    CodeBookDecrypt,
    CodeBookEncrypt,
    CounterMode,
    Crc32OfArray,
    Crc32OfMemory,
    Crc32cOfArray,
    Crc32cOfMemory,
    DigestBlocks,
    Divide,
    Ghash,
    OddModPow,
    Poly1305,
    SortBetween(Kind),
    SortRange(Kind),
    ToDecimal,
    X25519,
}

impl Intrinsic {
    /// Takes a body. Once an agent has changed what a method does, it has none.
    pub fn of(method: &Method) -> Intrinsic {
        let mut rows = rows_of(method.class()).peekable();
        if rows.peek().is_none() || method.is_altered() {
            return Intrinsic::default();
        }
        if transitions::are_observed() && transitions::is_notification(method) {
            return Intrinsic::default();
        }
        let (name, descriptor) = (method.library_name().0, method.descriptor().0);
        let found = rows
            .find(|row| row.matches(name, descriptor))
            .filter(|row| row.applies_to(method))
            .map(|row| row.intrinsic);
        found.filter(|it| !(it.allocates() && ARE_ALLOCATIONS_EXPOSED.load(Relaxed))).unwrap_or_default()
    }

    fn allocates(self) -> bool {
        matches!(self.entry, Some(Entry::Stub(Stub::AllocateInstance | Stub::Clone | Stub::NewArray)))
    }
}

static ARE_ALLOCATIONS_EXPOSED: AtomicBool = AtomicBool::new(false);

/// As [`Compiler::expose_allocations`].
pub(crate) fn expose_allocations(t: &mut Thread, compiler: &dyn Compiler) {
    let allocates = |method: &'static Method| {
        let (name, descriptor) = (method.library_name().0, method.descriptor().0);
        rows_of(method.class()).any(|row| row.intrinsic.allocates() && row.matches(name, descriptor))
    };
    if !ARE_ALLOCATIONS_EXPOSED.swap(true, Relaxed) {
        compiler.discard(t, &allocates, &mut |_, _| {});
    }
}

/// The methods of the class whose entry is a function from the start.
pub(crate) fn functions_of(class: &'static Class) -> impl Iterator<Item = (&'static Method, Function)> {
    let has_any = rows_of(class).any(|row| matches!(row.intrinsic.entry, Some(Entry::Function(_))));
    let methods = if has_any { class.methods } else { &[] };
    methods.iter().filter_map(|method| match Intrinsic::of(method).entry? {
        Entry::Function(function) => Some((method, function)),
        Entry::Stub(_) | Entry::Bulk(_) => None,
    })
}

/// Only classes of the boot loader have any, and the cryptography that older releases leave to the platform's.
fn rows_of(class: &Class) -> impl Iterator<Item = &'static table::Row> + use<> {
    let is_cipher = class.loader.privileged
        && ["com/sun/crypto/", "sun/security/ec/"].iter().any(|it| class.name.starts_with(it.as_bytes()));
    let name = if is_cipher { class.name } else { class.library_name() };
    table::TABLE.iter().filter(move |(holder, _)| name == *holder).flat_map(|(_, rows)| *rows)
}
