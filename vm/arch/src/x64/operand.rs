//! Registers, memory operands and conditions.

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, PartialOrd, Ord)]
pub struct Reg(pub u8);

pub const RAX: Reg = Reg(0);
pub const RCX: Reg = Reg(1);
pub const RDX: Reg = Reg(2);
pub const RBX: Reg = Reg(3);
pub const RSP: Reg = Reg(4);
pub const RBP: Reg = Reg(5);
pub const RSI: Reg = Reg(6);
pub const RDI: Reg = Reg(7);
pub const R8: Reg = Reg(8);
pub const R9: Reg = Reg(9);
pub const R10: Reg = Reg(10);
pub const R11: Reg = Reg(11);
pub const R12: Reg = Reg(12);
pub const R13: Reg = Reg(13);
pub const R14: Reg = Reg(14);
pub const R15: Reg = Reg(15);

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Xmm(pub u8);

/// The most that an operand can shift its index.
pub const LARGEST_SHIFT: u8 = 3;

/// `base + (index << shift) + offset`
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Mem {
    pub base: Option<Reg>,
    pub index: Option<Reg>,
    pub shift: u8,
    pub offset: i32,
}

impl Mem {
    pub const fn at(base: Reg, offset: i32) -> Mem {
        Mem { base: Some(base), index: None, shift: 0, offset }
    }

    pub const fn indexed(base: Reg, index: Reg, shift: u8, offset: i32) -> Mem {
        Mem { base: Some(base), index: Some(index), shift, offset }
    }

    /// With a shift of 3, a field of the object that a reference in `index` names.
    pub const fn scaled(index: Reg, shift: u8, offset: i32) -> Mem {
        Mem { base: None, index: Some(index), shift, offset }
    }

    /// An address below 2 GiB.
    pub fn absolute(address: usize) -> Mem {
        Mem { base: None, index: None, shift: 0, offset: i32::try_from(address).expect("an address below 2 GiB") }
    }

    pub const fn plus(self, bytes: i32) -> Mem {
        Mem { offset: self.offset + bytes, ..self }
    }
}

/// The register-or-memory operand of an instruction.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Rm {
    Register(u8),
    Memory(Mem),
}

impl From<Reg> for Rm {
    fn from(register: Reg) -> Rm {
        Rm::Register(register.0)
    }
}

impl From<Xmm> for Rm {
    fn from(register: Xmm) -> Rm {
        Rm::Register(register.0)
    }
}

impl From<Mem> for Rm {
    fn from(memory: Mem) -> Rm {
        Rm::Memory(memory)
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Width {
    W8,
    W16,
    W32,
    W64,
}

/// In the order of their encodings.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Cond {
    Overflow,
    NoOverflow,
    Below,
    AboveOrEqual,
    Equal,
    NotEqual,
    BelowOrEqual,
    Above,
    Sign,
    NoSign,
    Parity,
    NoParity,
    Less,
    GreaterOrEqual,
    LessOrEqual,
    Greater,
}

impl Cond {
    pub fn negated(self) -> Cond {
        use Cond::*;
        #[rustfmt::skip]
        const OPPOSITES: [Cond; 16] = [
            NoOverflow, Overflow, AboveOrEqual, Below, NotEqual, Equal, Above, BelowOrEqual,
            NoSign, Sign, NoParity, Parity, GreaterOrEqual, Less, Greater, LessOrEqual,
        ];
        OPPOSITES[self as usize]
    }
}
