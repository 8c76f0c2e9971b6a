//! Each intrinsic method, by its name in today's library, and what each tier does with it.

use super::Coder::{Latin1, Utf16};
use super::{Arithmetic, Bulk, ClassQuery, Entry, Function, Intrinsic, Nodes, Optimized, Routine, Stub};
use rjava_classfile::Kind;
use rjava_runtime::Method;
use rjava_runtime::meta::Annotation;
use rjava_runtime::object::Fence;

/// A class may come more than once. The first row that matches a method counts.
#[rustfmt::skip]
pub(super) static TABLE: &[(&str, &[Row])] = &[
    ("java/lang/Object", &[
        method("<init>").stub(Stub::Construct),
        method("getClass").stub(Stub::GetClass).nodes(Nodes::GetClass),
        method("hashCode").stub(Stub::IdentityHash).nodes(Nodes::IdentityHash),
        method("clone").stub(Stub::Clone).nodes(Nodes::Clone),
    ]),
    ("java/lang/System", &[
        method("identityHashCode").stub(Stub::IdentityHash).nodes(Nodes::IdentityHash),
        method("arraycopy").stub(Stub::ArrayCopy).nodes(Nodes::ArrayCopy),
        method("nanoTime").nodes(Nodes::NanoTime),
        method("currentTimeMillis").nodes(Nodes::CurrentTimeMillis),
    ]),
    ("java/lang/Class", &[
        method("getComponentType").stub(Stub::Class(ClassQuery::ComponentType)).nodes(Nodes::Class(ClassQuery::ComponentType)),
        method("getModifiers").stub(Stub::Class(ClassQuery::Modifiers)).nodes(Nodes::Class(ClassQuery::Modifiers)),
        method("getSuperclass").stub(Stub::Class(ClassQuery::Superclass)).nodes(Nodes::Class(ClassQuery::Superclass)),
        method("isArray").stub(Stub::Class(ClassQuery::IsArray)).nodes(Nodes::Class(ClassQuery::IsArray)),
        method("isAssignableFrom").stub(Stub::Class(ClassQuery::IsAssignableFrom)).nodes(Nodes::Class(ClassQuery::IsAssignableFrom)),
        method("isHidden").stub(Stub::Class(ClassQuery::IsHidden)).nodes(Nodes::Class(ClassQuery::IsHidden)),
        method("isInstance").stub(Stub::Class(ClassQuery::IsInstance)).nodes(Nodes::Class(ClassQuery::IsInstance)),
        method("isInterface").stub(Stub::Class(ClassQuery::IsInterface)).nodes(Nodes::Class(ClassQuery::IsInterface)),
        method("isPrimitive").stub(Stub::Class(ClassQuery::IsPrimitive)).nodes(Nodes::Class(ClassQuery::IsPrimitive)),
    ]),
    ("java/lang/Thread", &[
        method("currentThread").stub(Stub::CurrentThread).nodes(Nodes::CurrentThread),
        method("currentCarrierThread").stub(Stub::CarrierThread).nodes(Nodes::CarrierThread),
        method("setCurrentThread").stub(Stub::SetCurrentThread),
        method("scopedValueCache").stub(Stub::ScopedValueCache).nodes(Nodes::ScopedValueCache),
        method("setScopedValueCache").stub(Stub::SetScopedValueCache),
        method("ensureMaterializedForStackWalk").stub(Stub::Nothing).nodes(Nodes::KeepAlive),
        method("onSpinWait").nodes(Nodes::Pause),
    ]),
    ("java/lang/VirtualThread", &[
        method("notifyJvmti*").stub(Stub::Nothing).nodes(Nodes::Nothing),
    ]),
    ("java/lang/ref/Reference", &[
        method("refersTo0").stub(Stub::RefersTo).nodes(Nodes::RefersTo),
        method("reachabilityFence").nodes(Nodes::KeepAlive),
    ]),
    ("java/lang/ref/PhantomReference", &[
        method("refersTo0").stub(Stub::RefersTo).nodes(Nodes::RefersTo),
    ]),
    ("java/lang/reflect/Array", &[
        method("getLength").stub(Stub::ArrayLength).nodes(Nodes::ArrayLength),
        method("get*").taking("(Ljava/lang/Object;I)").nodes(Nodes::ArrayElement),
        method("set*").taking("(Ljava/lang/Object;I").nodes(Nodes::ArrayElement),
        method("newArray").stub(Stub::NewArray).nodes(Nodes::NewArray),
    ]),
    ("jdk/internal/reflect/Reflection", &[
        method("getClassAccessFlags").stub(Stub::AccessFlags),
        method("getCallerClass").taking("()").nodes(Nodes::CallerClass),
    ]),
    ("java/lang/invoke/MethodHandleImpl", &[
        method("isCompileConstant").nodes(Nodes::IsConstant),
        method("profileBoolean").nodes(Nodes::FirstArgument),
    ]),
    ("jdk/internal/vm/vector/VectorSupport", &[
        method("broadcastCoerced").nodes(Nodes::Vector),
        method("fromBitsCoerced").nodes(Nodes::Vector),
        method("indexVector").nodes(Nodes::Vector),
        method("indexPartiallyInUpperRange").nodes(Nodes::Vector),
        method("unaryOp").nodes(Nodes::Vector),
        method("binaryOp").nodes(Nodes::Vector),
        method("ternaryOp").nodes(Nodes::Vector),
        method("broadcastInt").nodes(Nodes::Vector),
        method("reductionCoerced").nodes(Nodes::Vector),
        method("compare").nodes(Nodes::Vector),
        method("blend").nodes(Nodes::Vector),
        method("test").nodes(Nodes::Vector),
        method("maskReductionCoerced").nodes(Nodes::Vector),
        method("compressExpandOp").nodes(Nodes::Vector),
        method("extract").nodes(Nodes::Vector),
        method("insert").nodes(Nodes::Vector),
        method("convert").nodes(Nodes::Vector),
        method("rearrangeOp").nodes(Nodes::Vector),
        method("selectFrom*").nodes(Nodes::Vector),
        method("shuffle*").nodes(Nodes::Vector),
        method("load").nodes(Nodes::Vector),
        method("loadMasked").nodes(Nodes::Vector),
        method("loadWithMap").nodes(Nodes::Vector),
        method("store*").nodes(Nodes::Vector),
        method("maybeRebox").nodes(Nodes::FirstArgument),
    ]),
    ("jdk/incubator/vector/VectorMathLibrary", &[
        method("unaryMathOp").nodes(Nodes::Vector),
        method("binaryMathOp").nodes(Nodes::Vector),
    ]),
    ("jdk/internal/misc/Unsafe", &[
        method("allocateInstance").stub(Stub::AllocateInstance).nodes(Nodes::AllocateInstance),
        method("copyMemory0").nodes(Nodes::CopyMemory),
        method("loadFence").stub(Stub::Fence(Fence::Acquire)).nodes(Nodes::Fence(Fence::Acquire)),
        method("storeFence").stub(Stub::Fence(Fence::Release)).nodes(Nodes::Fence(Fence::Release)),
        method("fullFence").stub(Stub::Fence(Fence::Full)).nodes(Nodes::Fence(Fence::Full)),
        method("*").stub(Stub::UnsafeAccess).nodes(Nodes::UnsafeAccess),
    ]),
    ("java/lang/Math", &[
        method("fma").taking("(D").function(Function::MultiplyAdd).arithmetic(Arithmetic::MultiplyAdd),
        method("fma").taking("(F").function(Function::MultiplyAddFloats).arithmetic(Arithmetic::MultiplyAdd),
    ]),
    ("java/lang/Math", EXACT_MATH),
    ("java/lang/Math", &[
        method("sin").function(Function::Sin),
        method("cos").function(Function::Cos),
        method("tan").function(Function::Tan),
        method("exp").function(Function::Exp),
        method("log").function(Function::Log),
        method("log10").function(Function::Log10),
        method("cbrt").if_annotated().function(Function::Cbrt),
        method("pow").function(Function::Pow),
    ]),
    ("java/lang/StrictMath", EXACT_MATH),
    ("java/lang/StrictMath", &[
        method("pow").arithmetic(Arithmetic::LibraryPow),
        method("*").taking("(D").arithmetic(Arithmetic::Library),
    ]),
    ("java/lang/Integer", INTEGERS),
    ("java/lang/Long", INTEGERS),
    ("jdk/internal/util/DecimalDigits", &[method("stringSize").arithmetic(Arithmetic::DecimalLength)]),
    ("java/lang/Float", &[
        method("float16ToFloat").arithmetic(Arithmetic::ConvertHalf),
        method("floatToFloat16").arithmetic(Arithmetic::ConvertHalf),
        method("floatToRawIntBits").stub(Stub::Reinterpret).arithmetic(Arithmetic::Reinterpret),
        method("intBitsToFloat").stub(Stub::Reinterpret).arithmetic(Arithmetic::Reinterpret),
    ]),
    ("java/lang/Double", &[
        method("doubleToRawLongBits").stub(Stub::Reinterpret).arithmetic(Arithmetic::Reinterpret),
        method("longBitsToDouble").stub(Stub::Reinterpret).arithmetic(Arithmetic::Reinterpret),
    ]),
    ("jdk/internal/util/Preconditions", &[
        method("checkIndex").nodes(Nodes::CheckIndex),
    ]),
    ("java/lang/String", &[
        method("checkIndex").taking("(II)").nodes(Nodes::CheckIndex),
        method("decodeUTF8_UTF16").taking("([BII[BIZ)I").routine(Routine::DecodeUtf8),
        method("encodeUTF8_UTF16").taking("([BZ)[B").routine(Routine::EncodeUtf8),
    ]),
    ("java/lang/StringLatin1", &[
        method("equals").taking("([B[B)Z").routine(Routine::Equals),
        method("compareTo").taking("([B[B)I").routine(Routine::Compare(Latin1, Latin1)),
        method("compareToUTF16").taking("([B[B)I").routine(Routine::Compare(Latin1, Utf16)),
        method("regionMatchesCI").taking("([BI[BII)Z").routine(Routine::MatchesIgnoringCase),
        method("indexOfChar").taking("([BIII)I").routine(Routine::IndexOfChar(Latin1)),
        method("indexOf").taking("([BI[BII)I").routine(Routine::IndexOf(Latin1, Latin1)),
        method("lastIndexOf").taking("([BII)I").routine(Routine::LastIndexOfChar(Latin1)),
        method("lastIndexOf").taking("([BI[BII)I").routine(Routine::LastIndexOf(Latin1, Latin1)),
        method("replace").taking("([BCC)Ljava/lang/String;").routine(Routine::Replace),
        method("toLowerCase").taking("(Ljava/lang/String;[BLjava/util/Locale;)").routine(Routine::ToLowerCase),
        method("toUpperCase").taking("(Ljava/lang/String;[BLjava/util/Locale;)").routine(Routine::ToUpperCase),
        method("hashCode").taking("([B)I").routine(Routine::HashLatin1),
        method("inflate").taking("([BI[CII)V").routine(Routine::InflateToChars),
        method("inflate").taking("([BI[BII)V").routine(Routine::InflateToBytes),
    ]),
    ("java/lang/StringUTF16", &[
        method("getChar").taking("([BI)").nodes(Nodes::GetChar),
        method("putChar").taking("([BII)").nodes(Nodes::PutChar),
        method("equals").taking("([B[B)Z").routine(Routine::Equals),
        method("compareTo").taking("([B[B)I").routine(Routine::Compare(Utf16, Utf16)),
        method("compareToLatin1").taking("([B[B)I").routine(Routine::Compare(Utf16, Latin1)),
        method("indexOfChar").taking("([BIII)I").routine(Routine::IndexOfChar(Utf16)),
        method("indexOfUnsafe").taking("([BI[BII)I").routine(Routine::IndexOf(Utf16, Utf16)),
        method("indexOfLatin1Unsafe").taking("([BI[BII)I").routine(Routine::IndexOf(Utf16, Latin1)),
        method("lastIndexOf").taking("([BII)I").routine(Routine::LastIndexOfChar(Utf16)),
        method("lastIndexOf").taking("([BI[BII)I").routine(Routine::LastIndexOf(Utf16, Utf16)),
        method("lastIndexOfLatin1").taking("([BI[BII)I").routine(Routine::LastIndexOf(Utf16, Latin1)),
        method("toBytes").taking("([CII)[B").routine(Routine::CharsToBytes),
        method("hashCode").taking("([B)I").routine(Routine::HashUtf16),
        method("getChars").taking("([BII[CI)V").routine(Routine::CopyChars),
        method("compress").taking("([CI[BII)I").routine(Routine::Compress),
        method("compress").taking("([BI[BII)I").routine(Routine::Compress),
    ]),
    ("java/lang/StringCoding", &[
        method("implEncodeISOArray").routine(Routine::EncodeLatin1),
        method("implEncodeAsciiArray").taking("([CI[BII)I").routine(Routine::EncodeAscii),
        method("hasNegatives").taking("([BII)Z").routine(Routine::HasNegatives),
        method("countPositives").taking("([BII)I").routine(Routine::CountPositives),
    ]),
    ("sun/nio/cs/ISO_8859_1$Encoder", &[
        method("implEncodeISOArray").routine(Routine::EncodeLatin1),
    ]),
    ("java/util/Arrays", &[
        method("equals").taking("([B[B)Z").routine(Routine::Equals),
        method("equals").taking("([C[C)Z").routine(Routine::EqualsChars),
        method("equals").taking("([I[I)Z").routine(Routine::EqualsInts),
        method("hashCode").taking("([B)I").routine(Routine::HashBytes),
        method("hashCode").taking("([C)I").routine(Routine::HashChars),
        method("hashCode").taking("([I)I").routine(Routine::HashInts),
    ]),
    ("jdk/internal/util/ArraysSupport", &[
        method("vectorizedHashCode").taking("(Ljava/lang/Object;IIII)I").routine(Routine::HashRange),
        method("vectorizedMismatch").routine(Routine::Mismatch),
    ]),
    ("java/math/BigInteger", &[
        method("implMultiplyToLen").taking("([II[II[I)[I").routine(Routine::Multiply),
        method("implSquareToLen").taking("([II[II)[I").routine(Routine::Square),
        method("implMontgomeryMultiply").routine(Routine::MontgomeryMultiply),
        method("implMontgomerySquare").routine(Routine::MontgomerySquare),
        method("shiftLeftImplWorker").taking("([I[IIII)V").routine(Routine::ShiftLeft),
        method("shiftRightImplWorker").taking("([I[IIII)V").routine(Routine::ShiftRight),
        method("oddModPow").taking("(Ljava/math/BigInteger;Ljava/math/BigInteger;)").bulk(Bulk::OddModPow),
        method("toString").taking("(I)").bulk(Bulk::ToDecimal),
    ]),
    ("java/math/MutableBigInteger", &[
        method("divideMagnitude").taking("(Ljava/math/MutableBigInteger;Ljava/math/MutableBigInteger;Z)").bulk(Bulk::Divide),
    ]),
    ("sun/security/util/math/intpoly/MontgomeryIntegerPolynomialP256", &[
        method("mult").taking("([J[J[J)V").routine(Routine::P256Product),
    ]),
    ("sun/security/ec/XECOperations", &[
        method("encodedPointMultiply").taking("([BLjava/math/BigInteger;)[B").bulk(Bulk::X25519),
    ]),
    ("java/util/DualPivotQuicksort", &[
        method("sort").taking("(Ljava/util/DualPivotQuicksort$Sorter;[IIII)V").bulk(Bulk::SortRange(Kind::Int)),
        method("sort").taking("(Ljava/util/DualPivotQuicksort$Sorter;[JIII)V").bulk(Bulk::SortRange(Kind::Long)),
        method("sort").taking("(Ljava/util/DualPivotQuicksort$Sorter;[FIII)V").bulk(Bulk::SortRange(Kind::Float)),
        method("sort").taking("(Ljava/util/DualPivotQuicksort$Sorter;[DIII)V").bulk(Bulk::SortRange(Kind::Double)),
        method("sort").taking("([III[III)V").bulk(Bulk::SortBetween(Kind::Int)),
        method("sort").taking("([JII[JII)V").bulk(Bulk::SortBetween(Kind::Long)),
        method("doSort").taking("([FII[FII)V").bulk(Bulk::SortBetween(Kind::Float)),
        method("doSort").taking("([DII[DII)V").bulk(Bulk::SortBetween(Kind::Double)),
    ]),
    ("java/util/Base64$Encoder", &[
        method("encodeBlock").taking("([BII[BIZ)V").bulk(Bulk::Base64Encode),
    ]),
    ("java/util/Base64$Decoder", &[
        method("decodeBlock").taking("([BII[BIZZ)I").bulk(Bulk::Base64Decode),
    ]),
    ("java/util/zip/Adler32", &[
        method("update").taking("(II)I").routine(Routine::Adler32OfByte),
        method("updateBytes").taking("(I[BII)I").bulk(Bulk::Adler32OfArray).routine(Routine::Adler32),
        method("updateByteBuffer").taking("(IJII)I").bulk(Bulk::Adler32OfMemory),
    ]),
    ("java/util/zip/CRC32", &[
        method("update").taking("(II)I").routine(Routine::Crc32OfByte),
        method("updateBytes*").taking("(I[BII)I").bulk(Bulk::Crc32OfArray).routine(Routine::Crc32),
        method("updateByteBuffer*").taking("(IJII)I").bulk(Bulk::Crc32OfMemory),
    ]),
    ("java/util/zip/CRC32C", &[
        method("updateBytes").taking("(I[BII)I").bulk(Bulk::Crc32cOfArray).routine(Routine::Crc32c),
        method("updateDirectByteBuffer").taking("(IJII)I").bulk(Bulk::Crc32cOfMemory),
    ]),
    ("com/sun/crypto/provider/AESCrypt", &[
        method("implEncryptBlock").routine(Routine::AesEncrypt),
        method("implDecryptBlock").routine(Routine::AesDecrypt),
    ]),
    ("com/sun/crypto/provider/ElectronicCodeBook", &[
        method("encrypt").taking("([BII[BI)I").bulk(Bulk::CodeBookEncrypt),
        method("decrypt").taking("([BII[BI)I").bulk(Bulk::CodeBookDecrypt),
    ]),
    ("com/sun/crypto/provider/CipherBlockChaining", &[
        method("implEncrypt").taking("([BII[BI)I").bulk(Bulk::ChainedEncrypt),
        method("implDecrypt").taking("([BII[BI)I").bulk(Bulk::ChainedDecrypt),
    ]),
    ("com/sun/crypto/provider/CounterMode", &[
        method("implCrypt").taking("([BII[BI)I").bulk(Bulk::CounterMode),
    ]),
    ("com/sun/crypto/provider/GHASH", &[
        method("processBlocks").taking("([BII[J[J)V").bulk(Bulk::Ghash),
    ]),
    ("com/sun/crypto/provider/ChaCha20Cipher", &[
        method("implChaCha20Block").taking("([I[B)I").bulk(Bulk::ChaChaBlocks),
        method("xor").taking("([BI[BI[BII)V").bulk(Bulk::AddKeyStream),
    ]),
    ("com/sun/crypto/provider/Poly1305", &[
        method("processMultipleBlocks").taking("([BII[J[J)V").bulk(Bulk::Poly1305),
    ]),
    ("sun/security/provider/DigestBase", &[
        method("implCompressMultiBlock0").taking("([BII)I").bulk(Bulk::DigestBlocks),
    ]),
    ("sun/security/provider/MD5", &[
        method("implCompress").taking("([BI)V").routine(Routine::Md5),
    ]),
    ("sun/security/provider/SHA", &[
        method("implCompress0").routine(Routine::Sha1),
    ]),
    ("sun/security/provider/SHA2", &[
        method("implCompress0").routine(Routine::Sha256),
    ]),
    ("sun/security/provider/SHA5", &[
        method("implCompress0").routine(Routine::Sha512),
    ]),
    ("sun/security/provider/SHA3", &[
        method("implCompress0").routine(Routine::Sha3),
        method("keccak").taking("([J)V").routine(Routine::Keccak),
    ]),
    ("sun/security/provider/ML_DSA", &[
        method("implDilithiumAlmostNtt").taking("([I[I)I").routine(Routine::MlDsaTransform),
        method("implDilithiumAlmostInverseNtt").taking("([I[I)I").routine(Routine::MlDsaTransformBack),
        method("implDilithiumNttMult").taking("([I[I[I)I").routine(Routine::MlDsaProduct),
        method("implDilithiumMontMulByConstant").taking("([II)I").routine(Routine::MlDsaScale),
    ]),
    ("sun/security/provider/SHA3Parallel", &[
        method("doubleKeccak").taking("([J[J)I").routine(Routine::KeccakTwice),
    ]),
];

/// What `Math` and `StrictMath` agree on.
const EXACT_MATH: &[Row] = &[
    method("abs").arithmetic(Arithmetic::Abs),
    method("addExact").arithmetic(Arithmetic::AddExact),
    method("ceil").arithmetic(Arithmetic::Ceil),
    method("floor").arithmetic(Arithmetic::Floor),
    method("fma").arithmetic(Arithmetic::MultiplyAdd),
    method("max").arithmetic(Arithmetic::Max),
    method("min").arithmetic(Arithmetic::Min),
    method("multiplyExact").arithmetic(Arithmetic::MultiplyExact),
    method("multiplyHigh").arithmetic(Arithmetic::MultiplyHigh),
    method("rint").arithmetic(Arithmetic::Rint),
    method("round").arithmetic(Arithmetic::Round),
    method("sqrt").stub(Stub::Sqrt).arithmetic(Arithmetic::Sqrt),
    method("subtractExact").arithmetic(Arithmetic::SubtractExact),
    method("unsignedMultiplyHigh").arithmetic(Arithmetic::UnsignedMultiplyHigh),
];

const INTEGERS: &[Row] = &[
    method("bitCount").arithmetic(Arithmetic::BitCount),
    method("compare").arithmetic(Arithmetic::Compare),
    method("compress").arithmetic(Arithmetic::Compress),
    method("divideUnsigned").arithmetic(Arithmetic::DivideUnsigned),
    method("expand").arithmetic(Arithmetic::Expand),
    method("numberOfLeadingZeros").arithmetic(Arithmetic::LeadingZeros),
    method("numberOfTrailingZeros").arithmetic(Arithmetic::TrailingZeros),
    method("remainderUnsigned").arithmetic(Arithmetic::RemainderUnsigned),
    method("reverseBytes").arithmetic(Arithmetic::SwapBytes),
    method("rotateLeft").arithmetic(Arithmetic::RotateLeft),
    method("rotateRight").arithmetic(Arithmetic::RotateRight),
    method("stringSize").arithmetic(Arithmetic::DecimalLength),
    method("valueOf").taking("(I)").nodes(Nodes::Box),
    method("valueOf").taking("(J)").nodes(Nodes::Box),
];

pub(super) struct Row {
    /// A star at its end stands for any rest.
    name: &'static str,
    /// How the descriptor starts.
    descriptor: &'static str,
    needs_annotation: bool,
    pub intrinsic: Intrinsic,
}

const fn method(name: &'static str) -> Row {
    Row { name, descriptor: "", needs_annotation: false, intrinsic: Intrinsic { entry: None, optimized: None } }
}

impl Row {
    pub fn matches(&self, name: &[u8], descriptor: &[u8]) -> bool {
        let is_named = match self.name.as_bytes() {
            [start @ .., b'*'] => name.starts_with(start),
            whole => name == whole,
        };
        is_named && descriptor.starts_with(self.descriptor.as_bytes())
    }

    pub fn applies_to(&self, method: &Method) -> bool {
        !self.needs_annotation || method.is_annotated(Annotation::IntrinsicCandidate)
    }

    /// For a method whose last bit programs may count on, until a release says that it is an intrinsic.
    const fn if_annotated(self) -> Row {
        Row { needs_annotation: true, ..self }
    }

    const fn taking(self, descriptor: &'static str) -> Row {
        Row { descriptor, ..self }
    }

    const fn stub(mut self, stub: Stub) -> Row {
        self.intrinsic.entry = Some(Entry::Stub(stub));
        self
    }

    const fn nodes(mut self, nodes: Nodes) -> Row {
        self.intrinsic.optimized = Some(Optimized::Nodes(nodes));
        self
    }

    const fn arithmetic(self, operation: Arithmetic) -> Row {
        self.nodes(Nodes::Arithmetic(operation))
    }

    const fn bulk(mut self, bulk: Bulk) -> Row {
        self.intrinsic.entry = Some(Entry::Bulk(bulk));
        self
    }

    const fn routine(mut self, routine: Routine) -> Row {
        self.intrinsic.optimized = Some(Optimized::Routine(routine));
        self
    }

    /// In every tier, so that a result does not change when its caller is compiled.
    const fn function(mut self, function: Function) -> Row {
        self.intrinsic.entry = Some(Entry::Function(function));
        self.intrinsic.optimized = Some(Optimized::Function(function));
        self
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_row_is_hidden_by_an_earlier_one() {
        let all: Vec<_> = TABLE.iter().flat_map(|(class, rows)| rows.iter().map(move |row| (class, row))).collect();
        for (index, (class, row)) in all.iter().enumerate() {
            let hides = |earlier: &Row| earlier.matches(row.name.as_bytes(), row.descriptor.as_bytes());
            assert!(!all[..index].iter().any(|(other, it)| other == class && hides(it)), "{class}.{}", row.name);
        }
    }
}
