//! The virtual operand stack: an item for each slot, which says where its value is.
//!
//! Operands live in the argument registers and the first eight vector registers, and a 32-bit value there has a zero
//! upper half. `rax`, `rbx`, `r12` and `r13` serve single instructions, and `r14` serves this module. Operand slots are
//! always written whole, so that they can be copied without knowing their type and without stalling the processor.

use super::Compiler;
use rjava_arch::assembler::Alu;
use rjava_arch::convention::{ARGUMENTS, argument_in_memory, slot};
use rjava_arch::operand::{Mem, R12, R13, R14, RAX, RBX, Reg, Rm, Width, Width::*, Xmm};
use rjava_classfile::Kind;
use rjava_classfile::bytecode::Shuffle;
use smallvec::SmallVec;

pub(super) const VECTOR_REGISTERS: u8 = 8;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(super) enum Item {
    /// The bits; 32 of them are extended with their sign.
    Constant(i64),
    Local(u16, Kind),
    /// The address of a root that always holds the same object.
    Root(u32),
    /// In the frame: in its own slot, or in that of an operand below it.
    Slot(u32),
    Register(Reg),
    Vector(Xmm),
    /// The second slot of a long or double.
    Half,
}

impl Item {
    pub fn immediate(self) -> Option<i32> {
        if let Item::Constant(value) = self { value.try_into().ok() } else { None }
    }

    fn memory(self) -> Option<Mem> {
        match self {
            Item::Local(local, _) => Some(slot(local.into())),
            Item::Root(address) => Some(Mem::absolute(address as usize)),
            Item::Slot(index) => Some(slot(index)),
            _ => None,
        }
    }

    /// Enough to copy it.
    fn width(self) -> Width {
        match self {
            Item::Local(_, kind) => width(kind),
            Item::Root(_) => W32,
            _ => W64,
        }
    }

    fn register_bit(self) -> u32 {
        match self {
            Item::Register(register) => 1 << register.0,
            Item::Vector(register) => 1 << 16 << register.0,
            _ => 0,
        }
    }
}

/// Of a value on the operand stack.
pub(super) fn width(kind: Kind) -> Width {
    if kind.slots() == 2 { W64 } else { W32 }
}

impl Compiler {
    pub(super) fn push(&mut self, kind: Kind, item: Item) {
        self.stack.push(item);
        if kind.slots() == 2 {
            self.stack.push(Item::Half);
        }
    }

    pub(super) fn push_constant(&mut self, kind: Kind, bits: u64) {
        self.push(kind, Item::Constant(if kind.slots() == 2 { bits as i64 } else { (bits as i32).into() }));
    }

    /// Its register stays reserved until the next instruction, or until `result_register`.
    pub(super) fn pop(&mut self, kind: Kind) -> Item {
        let depth = self.stack.len() - kind.slots();
        let item = self.stack[depth];
        self.stack.truncate(depth);
        self.pinned |= item.register_bit();
        item
    }

    /// Puts an item into a given register. May change the flags.
    pub(super) fn load(&mut self, width: Width, to: Reg, item: Item) {
        match item {
            Item::Constant(0) => self.a.alu(Alu::Xor, W32, to, to),
            Item::Constant(value) => self.a.mov_imm(to, if width == W64 { value } else { (value as u32).into() }),
            Item::Register(from) if from == to => {}
            Item::Register(from) => self.a.mov(width, to, from),
            Item::Vector(from) => self.a.mov_from_xmm(width, to, from),
            _ => item.memory().into_iter().for_each(|memory| self.a.mov(width, to, memory)),
        }
    }

    /// A register to read the item from: its own, or else `scratch`.
    pub(super) fn in_register(&mut self, width: Width, item: Item, scratch: Reg) -> Reg {
        if let Item::Register(register) = item {
            return register;
        }
        self.load(width, scratch, item);
        scratch
    }

    pub(super) fn operand(&mut self, width: Width, item: Item, scratch: Reg) -> Rm {
        item.memory().map_or_else(|| self.in_register(width, item, scratch).into(), Rm::from)
    }

    /// A register that holds the popped item and may be overwritten.
    pub(super) fn owned(&mut self, width: Width, item: Item) -> Reg {
        match item {
            Item::Register(register) if !self.stack.contains(&item) => register,
            _ => {
                let register = self.new_register();
                self.load(width, register, item);
                register
            }
        }
    }

    pub(super) fn load_vector(&mut self, width: Width, to: Xmm, item: Item) {
        match item {
            Item::Vector(from) if from == to => {}
            Item::Vector(from) => self.a.copy_xmm(to, from),
            _ => {
                let from = self.operand(width, item, R14);
                self.a.mov_to_xmm(width, to, from);
            }
        }
    }

    pub(super) fn in_vector(&mut self, width: Width, item: Item, scratch: Xmm) -> Xmm {
        if let Item::Vector(register) = item {
            return register;
        }
        self.load_vector(width, scratch, item);
        scratch
    }

    pub(super) fn vector_operand(&mut self, width: Width, item: Item, scratch: Xmm) -> Rm {
        item.memory().map_or_else(|| self.in_vector(width, item, scratch).into(), Rm::from)
    }

    pub(super) fn owned_vector(&mut self, width: Width, item: Item) -> Xmm {
        match item {
            Item::Vector(register) if !self.stack.contains(&item) => register,
            _ => {
                let register = self.new_vector();
                self.load_vector(width, register, item);
                register
            }
        }
    }

    /// For the value that is pushed next. If that is an argument of a call, it is often in place already.
    pub(super) fn new_register(&mut self) -> Reg {
        let preferred = ARGUMENTS.get(self.stack.len()).into_iter();
        match self.take_free(preferred.chain(ARGUMENTS.iter().rev()).map(|&register| Item::Register(register))) {
            Item::Register(register) => register,
            _ => unreachable!(),
        }
    }

    pub(super) fn new_vector(&mut self) -> Xmm {
        match self.take_free((0..VECTOR_REGISTERS).map(|number| Item::Vector(Xmm(number)))) {
            Item::Vector(register) => register,
            _ => unreachable!(),
        }
    }

    /// The same, but it may be the register of a popped operand.
    pub(super) fn result_register(&mut self) -> Reg {
        self.pinned = 0;
        self.new_register()
    }

    fn take_free(&mut self, candidates: impl Iterator<Item = Item> + Clone) -> Item {
        let used = self.stack.iter().fold(self.pinned, |used, item| used | item.register_bit());
        let outside = |mask: u32| candidates.clone().find(|item| item.register_bit() & mask == 0);
        let chosen = outside(used).unwrap_or_else(|| {
            let victim = outside(self.pinned).expect("more registers than an instruction has operands");
            self.evict(victim);
            victim
        });
        self.pinned |= chosen.register_bit();
        chosen
    }

    /// Frees a register of the operands that are still on the stack.
    pub(super) fn evict(&mut self, register: Item) {
        self.flush_where(0, |item| item == register);
    }

    /// Writes the low `width` bits of an item to memory.
    pub(super) fn store(&mut self, width: Width, to: Mem, item: Item) {
        match (item, item.immediate()) {
            (_, Some(value)) => self.a.store_imm(width, to, value),
            (Item::Vector(from), _) => self.a.mov_from_xmm(width, to, from),
            _ => {
                let from = self.in_register(if width == W64 { item.width() } else { W32 }, item, R14);
                self.a.store(width, to, from);
            }
        }
    }

    /// Puts the chosen operands from `depth` up into their own slots. Leaves the flags alone.
    fn flush_where(&mut self, depth: usize, is_chosen: impl Fn(Item) -> bool) {
        for position in depth..self.stack.len() {
            let (item, own) = (self.stack[position], self.locals + position as u32);
            if item != Item::Slot(own) && item != Item::Half && is_chosen(item) {
                self.store(W64, slot(own), item);
                self.stack[position] = Item::Slot(own);
            }
        }
    }

    /// Before control leaves the block, and before a call that may reach a safepoint: the collector may look at the
    /// frame then, and the interpreter may take it over.
    pub(super) fn flush(&mut self) {
        self.flush_where(0, |_| true);
    }

    pub(super) fn reset_stack(&mut self, depth: u16) {
        self.stack.clear();
        self.stack.extend((self.locals..).take(depth.into()).map(Item::Slot));
    }

    pub(super) fn store_local(&mut self, kind: Kind, local: u16) {
        let value = self.pop(kind);
        let is_non_null = self.is_non_null(value);
        self.before_writing(local, kind);
        self.store(width(kind), slot(local.into()), value);
        self.set_non_null(local, is_non_null);
    }

    /// Saves the operands that stand for the local's old value.
    pub(super) fn before_writing(&mut self, local: u16, kind: Kind) {
        let written = usize::from(local)..usize::from(local) + kind.slots();
        self.flush_where(0, |item| matches!(item, Item::Local(other, _) if written.contains(&other.into())));
    }

    pub(super) fn is_non_null(&self, item: Item) -> bool {
        matches!(item, Item::Local(local @ ..64, _) if self.non_null & 1 << local != 0)
    }

    pub(super) fn set_non_null(&mut self, local: u16, is_non_null: bool) {
        if local < 64 {
            self.non_null = self.non_null & !(1 << local) | u64::from(is_non_null) << local;
        }
    }

    pub(super) fn shuffle(&mut self, shuffle: Shuffle) {
        let (popped, pushed) = shuffle.effect();
        let base = self.stack.len() - popped;
        let moves_slots = pushed.iter().take(popped).enumerate().any(|(position, &from)| position != from)
            && self.stack[base..].iter().any(|item| matches!(item, Item::Slot(_)));
        if !moves_slots {
            let items: SmallVec<[Item; 4]> = self.stack.drain(base..).collect();
            return self.stack.extend(pushed.iter().map(|&from| items[from]));
        }
        const CARRIERS: [Reg; 4] = [RAX, RBX, R12, R13];
        for (position, carrier) in (base..self.stack.len()).zip(CARRIERS) {
            self.load(self.stack[position].width(), carrier, self.stack[position]);
        }
        self.stack.truncate(base);
        self.stack.extend(pushed.iter().map(|&from| Item::Register(CARRIERS[from])));
        self.flush_where(base, |_| true);
    }

    /// Pops that many slots into the places of a call's arguments, and flushes the rest for the call.
    pub(super) fn pass_arguments(&mut self, slots: usize) {
        let arguments: SmallVec<[Item; 8]> = self.stack.drain(self.stack.len() - slots..).collect();
        self.flush();
        for (index, &item) in arguments.iter().enumerate().skip(ARGUMENTS.len()) {
            if item != Item::Half {
                self.store(W64, argument_in_memory(index as u32), item);
            }
        }
        let mut moves: SmallVec<[(Reg, Reg); 8]> = SmallVec::new();
        for (&item, to) in arguments.iter().zip(ARGUMENTS) {
            if let Item::Register(from) = item {
                moves.push((to, from));
            }
        }
        loop {
            moves.retain(|(to, from)| to != from);
            let Some(&(_, blocked)) = moves.first() else { break };
            if let Some(ready) = moves.iter().position(|&(to, _)| moves.iter().all(|&(_, from)| from != to)) {
                let (to, from) = moves.swap_remove(ready);
                self.a.mov(W64, to, from);
            } else {
                self.a.mov(W64, RAX, blocked);
                moves.iter_mut().filter(|(_, from)| *from == blocked).for_each(|(_, from)| *from = RAX);
            }
        }
        for (&item, to) in arguments.iter().zip(ARGUMENTS).filter(|(item, _)| !matches!(item, Item::Register(_))) {
            self.load(item.width(), to, item);
        }
    }
}
