//! The opcode table, and all that is derived from it.

use super::BinaryOp::{Add, And, Div, Mul, Or, Rem, Shl, Shr, Sub, Ushr, Xor};
use super::Condition::{Eq, Ge, Gt, Le, Lt, Ne};
use super::{Comparison, DecodeError, Instruction as I, InvokeKind, Shuffle, Switch};
use crate::Kind::{self, Byte, Char, Double, Float, Int, Long, Reference, Short, Void};
use crate::bytes::{u8_at, u16_at, u32_at};

/// A row is: opcode, constant, mnemonic, length (0 if it varies), and the instruction made from the operands.
macro_rules! bytecodes {
    (|$operands:ident| $($opcode:literal $name:ident $mnemonic:literal $length:literal $meaning:expr;)*) => {
        /// The opcodes.
        pub mod op {
            $(pub const $name: u8 = $opcode;)*
        }

        pub const fn mnemonic(opcode: u8) -> Option<&'static str> {
            match opcode {
                $($opcode => Some($mnemonic),)*
                _ => None,
            }
        }

        /// An instruction's length in bytes; 0 for the switches, `wide` and unassigned opcodes.
        #[inline]
        pub const fn fixed_length(opcode: u8) -> u32 {
            match opcode {
                $($opcode => $length,)*
                _ => 0,
            }
        }

        #[inline]
        pub(super) fn decode(code: &[u8], bci: u32) -> Result<(I<'_>, u32), DecodeError> {
            let opcode = *code.get(bci as usize).ok_or(DecodeError::Truncated)?;
            let mut $operands = Operands { code, bci, next: bci + fixed_length(opcode) };
            let instruction = match opcode {
                $($opcode => $meaning,)*
                _ => return Err(DecodeError::UnknownOpcode),
            };
            if $operands.next as usize > code.len() {
                return Err(DecodeError::Truncated);
            }
            Ok((instruction, $operands.next))
        }
    };
}

bytecodes! { |o|
    0x00 NOP             "nop"             1 I::Nop;
    0x01 ACONST_NULL     "aconst_null"     1 I::Null;
    0x02 ICONST_M1       "iconst_m1"       1 I::Int(-1);
    0x03 ICONST_0        "iconst_0"        1 I::Int(0);
    0x04 ICONST_1        "iconst_1"        1 I::Int(1);
    0x05 ICONST_2        "iconst_2"        1 I::Int(2);
    0x06 ICONST_3        "iconst_3"        1 I::Int(3);
    0x07 ICONST_4        "iconst_4"        1 I::Int(4);
    0x08 ICONST_5        "iconst_5"        1 I::Int(5);
    0x09 LCONST_0        "lconst_0"        1 I::Long(0);
    0x0a LCONST_1        "lconst_1"        1 I::Long(1);
    0x0b FCONST_0        "fconst_0"        1 I::Float(0.0);
    0x0c FCONST_1        "fconst_1"        1 I::Float(1.0);
    0x0d FCONST_2        "fconst_2"        1 I::Float(2.0);
    0x0e DCONST_0        "dconst_0"        1 I::Double(0.0);
    0x0f DCONST_1        "dconst_1"        1 I::Double(1.0);
    0x10 BIPUSH          "bipush"          2 I::Int((o.byte(1) as i8).into());
    0x11 SIPUSH          "sipush"          3 I::Int((o.index() as i16).into());
    0x12 LDC             "ldc"             2 I::Ldc(o.short_index());
    0x13 LDC_W           "ldc_w"           3 I::Ldc(o.index());
    0x14 LDC2_W          "ldc2_w"          3 I::Ldc2(o.index());
    0x15 ILOAD           "iload"           2 I::Load(Int, o.short_index());
    0x16 LLOAD           "lload"           2 I::Load(Long, o.short_index());
    0x17 FLOAD           "fload"           2 I::Load(Float, o.short_index());
    0x18 DLOAD           "dload"           2 I::Load(Double, o.short_index());
    0x19 ALOAD           "aload"           2 I::Load(Reference, o.short_index());
    0x1a ILOAD_0         "iload_0"         1 I::Load(Int, 0);
    0x1b ILOAD_1         "iload_1"         1 I::Load(Int, 1);
    0x1c ILOAD_2         "iload_2"         1 I::Load(Int, 2);
    0x1d ILOAD_3         "iload_3"         1 I::Load(Int, 3);
    0x1e LLOAD_0         "lload_0"         1 I::Load(Long, 0);
    0x1f LLOAD_1         "lload_1"         1 I::Load(Long, 1);
    0x20 LLOAD_2         "lload_2"         1 I::Load(Long, 2);
    0x21 LLOAD_3         "lload_3"         1 I::Load(Long, 3);
    0x22 FLOAD_0         "fload_0"         1 I::Load(Float, 0);
    0x23 FLOAD_1         "fload_1"         1 I::Load(Float, 1);
    0x24 FLOAD_2         "fload_2"         1 I::Load(Float, 2);
    0x25 FLOAD_3         "fload_3"         1 I::Load(Float, 3);
    0x26 DLOAD_0         "dload_0"         1 I::Load(Double, 0);
    0x27 DLOAD_1         "dload_1"         1 I::Load(Double, 1);
    0x28 DLOAD_2         "dload_2"         1 I::Load(Double, 2);
    0x29 DLOAD_3         "dload_3"         1 I::Load(Double, 3);
    0x2a ALOAD_0         "aload_0"         1 I::Load(Reference, 0);
    0x2b ALOAD_1         "aload_1"         1 I::Load(Reference, 1);
    0x2c ALOAD_2         "aload_2"         1 I::Load(Reference, 2);
    0x2d ALOAD_3         "aload_3"         1 I::Load(Reference, 3);
    0x2e IALOAD          "iaload"          1 I::ArrayLoad(Int);
    0x2f LALOAD          "laload"          1 I::ArrayLoad(Long);
    0x30 FALOAD          "faload"          1 I::ArrayLoad(Float);
    0x31 DALOAD          "daload"          1 I::ArrayLoad(Double);
    0x32 AALOAD          "aaload"          1 I::ArrayLoad(Reference);
    0x33 BALOAD          "baload"          1 I::ArrayLoad(Byte);
    0x34 CALOAD          "caload"          1 I::ArrayLoad(Char);
    0x35 SALOAD          "saload"          1 I::ArrayLoad(Short);
    0x36 ISTORE          "istore"          2 I::Store(Int, o.short_index());
    0x37 LSTORE          "lstore"          2 I::Store(Long, o.short_index());
    0x38 FSTORE          "fstore"          2 I::Store(Float, o.short_index());
    0x39 DSTORE          "dstore"          2 I::Store(Double, o.short_index());
    0x3a ASTORE          "astore"          2 I::Store(Reference, o.short_index());
    0x3b ISTORE_0        "istore_0"        1 I::Store(Int, 0);
    0x3c ISTORE_1        "istore_1"        1 I::Store(Int, 1);
    0x3d ISTORE_2        "istore_2"        1 I::Store(Int, 2);
    0x3e ISTORE_3        "istore_3"        1 I::Store(Int, 3);
    0x3f LSTORE_0        "lstore_0"        1 I::Store(Long, 0);
    0x40 LSTORE_1        "lstore_1"        1 I::Store(Long, 1);
    0x41 LSTORE_2        "lstore_2"        1 I::Store(Long, 2);
    0x42 LSTORE_3        "lstore_3"        1 I::Store(Long, 3);
    0x43 FSTORE_0        "fstore_0"        1 I::Store(Float, 0);
    0x44 FSTORE_1        "fstore_1"        1 I::Store(Float, 1);
    0x45 FSTORE_2        "fstore_2"        1 I::Store(Float, 2);
    0x46 FSTORE_3        "fstore_3"        1 I::Store(Float, 3);
    0x47 DSTORE_0        "dstore_0"        1 I::Store(Double, 0);
    0x48 DSTORE_1        "dstore_1"        1 I::Store(Double, 1);
    0x49 DSTORE_2        "dstore_2"        1 I::Store(Double, 2);
    0x4a DSTORE_3        "dstore_3"        1 I::Store(Double, 3);
    0x4b ASTORE_0        "astore_0"        1 I::Store(Reference, 0);
    0x4c ASTORE_1        "astore_1"        1 I::Store(Reference, 1);
    0x4d ASTORE_2        "astore_2"        1 I::Store(Reference, 2);
    0x4e ASTORE_3        "astore_3"        1 I::Store(Reference, 3);
    0x4f IASTORE         "iastore"         1 I::ArrayStore(Int);
    0x50 LASTORE         "lastore"         1 I::ArrayStore(Long);
    0x51 FASTORE         "fastore"         1 I::ArrayStore(Float);
    0x52 DASTORE         "dastore"         1 I::ArrayStore(Double);
    0x53 AASTORE         "aastore"         1 I::ArrayStore(Reference);
    0x54 BASTORE         "bastore"         1 I::ArrayStore(Byte);
    0x55 CASTORE         "castore"         1 I::ArrayStore(Char);
    0x56 SASTORE         "sastore"         1 I::ArrayStore(Short);
    0x57 POP             "pop"             1 I::Shuffle(Shuffle::Pop);
    0x58 POP2            "pop2"            1 I::Shuffle(Shuffle::Pop2);
    0x59 DUP             "dup"             1 I::Shuffle(Shuffle::Dup);
    0x5a DUP_X1          "dup_x1"          1 I::Shuffle(Shuffle::DupX1);
    0x5b DUP_X2          "dup_x2"          1 I::Shuffle(Shuffle::DupX2);
    0x5c DUP2            "dup2"            1 I::Shuffle(Shuffle::Dup2);
    0x5d DUP2_X1         "dup2_x1"         1 I::Shuffle(Shuffle::Dup2X1);
    0x5e DUP2_X2         "dup2_x2"         1 I::Shuffle(Shuffle::Dup2X2);
    0x5f SWAP            "swap"            1 I::Shuffle(Shuffle::Swap);
    0x60 IADD            "iadd"            1 I::Binary(Add, Int);
    0x61 LADD            "ladd"            1 I::Binary(Add, Long);
    0x62 FADD            "fadd"            1 I::Binary(Add, Float);
    0x63 DADD            "dadd"            1 I::Binary(Add, Double);
    0x64 ISUB            "isub"            1 I::Binary(Sub, Int);
    0x65 LSUB            "lsub"            1 I::Binary(Sub, Long);
    0x66 FSUB            "fsub"            1 I::Binary(Sub, Float);
    0x67 DSUB            "dsub"            1 I::Binary(Sub, Double);
    0x68 IMUL            "imul"            1 I::Binary(Mul, Int);
    0x69 LMUL            "lmul"            1 I::Binary(Mul, Long);
    0x6a FMUL            "fmul"            1 I::Binary(Mul, Float);
    0x6b DMUL            "dmul"            1 I::Binary(Mul, Double);
    0x6c IDIV            "idiv"            1 I::Binary(Div, Int);
    0x6d LDIV            "ldiv"            1 I::Binary(Div, Long);
    0x6e FDIV            "fdiv"            1 I::Binary(Div, Float);
    0x6f DDIV            "ddiv"            1 I::Binary(Div, Double);
    0x70 IREM            "irem"            1 I::Binary(Rem, Int);
    0x71 LREM            "lrem"            1 I::Binary(Rem, Long);
    0x72 FREM            "frem"            1 I::Binary(Rem, Float);
    0x73 DREM            "drem"            1 I::Binary(Rem, Double);
    0x74 INEG            "ineg"            1 I::Negate(Int);
    0x75 LNEG            "lneg"            1 I::Negate(Long);
    0x76 FNEG            "fneg"            1 I::Negate(Float);
    0x77 DNEG            "dneg"            1 I::Negate(Double);
    0x78 ISHL            "ishl"            1 I::Binary(Shl, Int);
    0x79 LSHL            "lshl"            1 I::Binary(Shl, Long);
    0x7a ISHR            "ishr"            1 I::Binary(Shr, Int);
    0x7b LSHR            "lshr"            1 I::Binary(Shr, Long);
    0x7c IUSHR           "iushr"           1 I::Binary(Ushr, Int);
    0x7d LUSHR           "lushr"           1 I::Binary(Ushr, Long);
    0x7e IAND            "iand"            1 I::Binary(And, Int);
    0x7f LAND            "land"            1 I::Binary(And, Long);
    0x80 IOR             "ior"             1 I::Binary(Or, Int);
    0x81 LOR             "lor"             1 I::Binary(Or, Long);
    0x82 IXOR            "ixor"            1 I::Binary(Xor, Int);
    0x83 LXOR            "lxor"            1 I::Binary(Xor, Long);
    0x84 IINC            "iinc"            3 I::Increment(o.short_index(), (o.byte(2) as i8).into());
    0x85 I2L             "i2l"             1 I::Convert { from: Int, to: Long };
    0x86 I2F             "i2f"             1 I::Convert { from: Int, to: Float };
    0x87 I2D             "i2d"             1 I::Convert { from: Int, to: Double };
    0x88 L2I             "l2i"             1 I::Convert { from: Long, to: Int };
    0x89 L2F             "l2f"             1 I::Convert { from: Long, to: Float };
    0x8a L2D             "l2d"             1 I::Convert { from: Long, to: Double };
    0x8b F2I             "f2i"             1 I::Convert { from: Float, to: Int };
    0x8c F2L             "f2l"             1 I::Convert { from: Float, to: Long };
    0x8d F2D             "f2d"             1 I::Convert { from: Float, to: Double };
    0x8e D2I             "d2i"             1 I::Convert { from: Double, to: Int };
    0x8f D2L             "d2l"             1 I::Convert { from: Double, to: Long };
    0x90 D2F             "d2f"             1 I::Convert { from: Double, to: Float };
    0x91 I2B             "i2b"             1 I::Convert { from: Int, to: Byte };
    0x92 I2C             "i2c"             1 I::Convert { from: Int, to: Char };
    0x93 I2S             "i2s"             1 I::Convert { from: Int, to: Short };
    0x94 LCMP            "lcmp"            1 I::Compare(Comparison::Long);
    0x95 FCMPL           "fcmpl"           1 I::Compare(Comparison::FloatL);
    0x96 FCMPG           "fcmpg"           1 I::Compare(Comparison::FloatG);
    0x97 DCMPL           "dcmpl"           1 I::Compare(Comparison::DoubleL);
    0x98 DCMPG           "dcmpg"           1 I::Compare(Comparison::DoubleG);
    0x99 IFEQ            "ifeq"            3 I::If(Int, Eq, o.target());
    0x9a IFNE            "ifne"            3 I::If(Int, Ne, o.target());
    0x9b IFLT            "iflt"            3 I::If(Int, Lt, o.target());
    0x9c IFGE            "ifge"            3 I::If(Int, Ge, o.target());
    0x9d IFGT            "ifgt"            3 I::If(Int, Gt, o.target());
    0x9e IFLE            "ifle"            3 I::If(Int, Le, o.target());
    0x9f IF_ICMPEQ       "if_icmpeq"       3 I::IfCompare(Int, Eq, o.target());
    0xa0 IF_ICMPNE       "if_icmpne"       3 I::IfCompare(Int, Ne, o.target());
    0xa1 IF_ICMPLT       "if_icmplt"       3 I::IfCompare(Int, Lt, o.target());
    0xa2 IF_ICMPGE       "if_icmpge"       3 I::IfCompare(Int, Ge, o.target());
    0xa3 IF_ICMPGT       "if_icmpgt"       3 I::IfCompare(Int, Gt, o.target());
    0xa4 IF_ICMPLE       "if_icmple"       3 I::IfCompare(Int, Le, o.target());
    0xa5 IF_ACMPEQ       "if_acmpeq"       3 I::IfCompare(Reference, Eq, o.target());
    0xa6 IF_ACMPNE       "if_acmpne"       3 I::IfCompare(Reference, Ne, o.target());
    0xa7 GOTO            "goto"            3 I::Goto(o.target());
    0xa8 JSR             "jsr"             3 I::Jsr(o.target());
    0xa9 RET             "ret"             2 I::Ret(o.short_index());
    0xaa TABLESWITCH     "tableswitch"     0 o.switch(true)?;
    0xab LOOKUPSWITCH    "lookupswitch"    0 o.switch(false)?;
    0xac IRETURN         "ireturn"         1 I::Return(Int);
    0xad LRETURN         "lreturn"         1 I::Return(Long);
    0xae FRETURN         "freturn"         1 I::Return(Float);
    0xaf DRETURN         "dreturn"         1 I::Return(Double);
    0xb0 ARETURN         "areturn"         1 I::Return(Reference);
    0xb1 RETURN          "return"          1 I::Return(Void);
    0xb2 GETSTATIC       "getstatic"       3 I::GetStatic(o.index());
    0xb3 PUTSTATIC       "putstatic"       3 I::PutStatic(o.index());
    0xb4 GETFIELD        "getfield"        3 I::GetField(o.index());
    0xb5 PUTFIELD        "putfield"        3 I::PutField(o.index());
    0xb6 INVOKEVIRTUAL   "invokevirtual"   3 I::Invoke(InvokeKind::Virtual, o.index());
    0xb7 INVOKESPECIAL   "invokespecial"   3 I::Invoke(InvokeKind::Special, o.index());
    0xb8 INVOKESTATIC    "invokestatic"    3 I::Invoke(InvokeKind::Static, o.index());
    0xb9 INVOKEINTERFACE "invokeinterface" 5 I::Invoke(InvokeKind::Interface, o.index());
    0xba INVOKEDYNAMIC   "invokedynamic"   5 I::Invoke(InvokeKind::Dynamic, o.index());
    0xbb NEW             "new"             3 I::New(o.index());
    0xbc NEWARRAY        "newarray"        2 I::NewArray(Kind::from_array_code(o.byte(1)).ok_or(DecodeError::BadArrayType)?);
    0xbd ANEWARRAY       "anewarray"       3 I::NewReferenceArray(o.index());
    0xbe ARRAYLENGTH     "arraylength"     1 I::ArrayLength;
    0xbf ATHROW          "athrow"          1 I::Throw;
    0xc0 CHECKCAST       "checkcast"       3 I::CheckCast(o.index());
    0xc1 INSTANCEOF      "instanceof"      3 I::InstanceOf(o.index());
    0xc2 MONITORENTER    "monitorenter"    1 I::MonitorEnter;
    0xc3 MONITOREXIT     "monitorexit"     1 I::MonitorExit;
    0xc4 WIDE            "wide"            0 o.wide()?;
    0xc5 MULTIANEWARRAY  "multianewarray"  4 I::NewMultiArray(o.index(), o.byte(3));
    0xc6 IFNULL          "ifnull"          3 I::If(Reference, Eq, o.target());
    0xc7 IFNONNULL       "ifnonnull"       3 I::If(Reference, Ne, o.target());
    0xc8 GOTO_W          "goto_w"          5 I::Goto(o.far_target());
    0xc9 JSR_W           "jsr_w"           5 I::Jsr(o.far_target());
}

struct Operands<'a> {
    code: &'a [u8],
    bci: u32,
    next: u32,
}

impl<'a> Operands<'a> {
    #[inline]
    fn byte(&self, offset: usize) -> u8 {
        u8_at(self.code, self.bci as usize + offset)
    }

    #[inline]
    fn short_index(&self) -> u16 {
        self.byte(1).into()
    }

    #[inline]
    fn index(&self) -> u16 {
        u16_at(self.code, self.bci as usize + 1)
    }

    #[inline]
    fn target(&self) -> u32 {
        self.bci.wrapping_add_signed((self.index() as i16).into())
    }

    fn far_target(&self) -> u32 {
        self.bci.wrapping_add(u32_at(self.code, self.bci as usize + 1))
    }

    fn switch(&mut self, is_table: bool) -> Result<I<'a>, DecodeError> {
        let (switch, next) = Switch::decode(self.code, self.bci, is_table)?;
        self.next = next;
        Ok(I::Switch(switch))
    }

    fn wide(&mut self) -> Result<I<'a>, DecodeError> {
        const KINDS: [Kind; 5] = [Int, Long, Float, Double, Reference];
        let (opcode, slot) = (self.byte(1), u16_at(self.code, self.bci as usize + 2));
        self.next = self.bci + if opcode == op::IINC { 6 } else { 4 };
        Ok(match opcode {
            op::ILOAD..=op::ALOAD => I::Load(KINDS[usize::from(opcode - op::ILOAD)], slot),
            op::ISTORE..=op::ASTORE => I::Store(KINDS[usize::from(opcode - op::ISTORE)], slot),
            op::IINC => I::Increment(slot, u16_at(self.code, self.bci as usize + 4) as i16),
            op::RET => I::Ret(slot),
            _ => return Err(DecodeError::BadWide),
        })
    }
}
