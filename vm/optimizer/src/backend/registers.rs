//! The register allocator's state within a block, and what instructions ask of it.
//!
//! A value is stored to its slot when it first loses its register, so stores and reloads fall on the paths that need
//! them, and rare paths pay for their own calls. The value whose next use is farthest loses; the layout puts rare uses
//! far away. `rax` and `xmm15` are never allocated: any instruction sequence may use them.

use super::Emitter;
use crate::ir::*;
use rjava_arch::operand::*;
use rjava_runtime::meta::address_of;

/// General registers have their own numbers, and `xmm0` is 16.
pub type Register = u8;
pub const FIRST_XMM: Register = 16;
pub const NO_REGISTER: Register = u8::MAX;
pub const SCRATCH_XMM: Xmm = Xmm(15);

/// In the order in which they are handed out: those that C preserves, then those that are rarely arguments.
const GENERAL: [Register; 12] = [3, 12, 13, 14, 11, 10, 7, 9, 8, 1, 2, 6];
const FLOATING: [Register; 15] = [16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30];
/// Farther than any use within the current loop.
const BEYOND: u32 = 1 << 28;

pub fn registers_for(ty: Ty) -> &'static [Register] {
    if ty.is_floating() { &FLOATING } else { &GENERAL }
}

pub fn as_xmm(register: Register) -> Xmm {
    Xmm(register - FIRST_XMM)
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Location {
    Register(Register),
    Memory(Mem),
    Immediate(i64),
}

/// Where the live values are. One can be in a register and in its slot.
#[derive(Clone)]
pub struct Assignment {
    pub registers: [Id; 32],
    pub stored: Vec<Id>,
}

impl Assignment {
    pub const EMPTY: Assignment = Assignment { registers: [Id::NONE; 32], stored: Vec::new() };

    pub fn occupied(&self) -> impl Iterator<Item = (Register, Id)> + use<> {
        (0..).zip(self.registers).filter(|&(_, value)| value != Id::NONE)
    }
}

#[derive(Clone, Copy)]
pub struct ValueInfo {
    pub register: Register,
    pub is_stored: bool,
    /// From `rbp`; 0 until it has one.
    pub slot: i32,
    /// Where it is wanted: by a call, or by a block that the code will jump back to.
    pub preferred: Register,
    /// A phi that takes it.
    pub phi: Id,
    /// The position of its last use in the block that last used it.
    pub last_use: u32,
}

impl ValueInfo {
    pub const UNPLACED: ValueInfo = ValueInfo {
        register: NO_REGISTER,
        is_stored: false,
        slot: 0,
        preferred: NO_REGISTER,
        phi: Id::NONE,
        last_use: 0,
    };
}

impl Emitter<'_> {
    pub(super) fn info(&mut self, value: Id) -> &mut ValueInfo {
        &mut self.values[value.index()]
    }

    /// Whether the current node or a later one may use the value.
    pub(super) fn is_needed(&self, value: Id) -> bool {
        self.values[value.index()].last_use >= self.position || self.is_live_out(value)
    }

    pub(super) fn outlives_node(&self, value: Id) -> bool {
        self.values[value.index()].last_use > self.position || self.is_live_out(value)
    }

    pub(super) fn is_live_out(&self, value: Id) -> bool {
        self.liveness.live_out[self.block.index()].contains(value)
    }

    pub(super) fn register_of(&self, value: Id) -> Option<Register> {
        Some(self.values[value.index()].register).filter(|&register| register != NO_REGISTER)
    }

    pub(super) fn immediate(&self, value: Id) -> Option<i32> {
        match self.graph[value].op {
            Op::Constant(bits) if !self.graph[value].ty.is_floating() => bits.try_into().ok(),
            Op::Class(class) => Some(address_of(class) as i32),
            _ => None,
        }
    }

    /// The cheapest place to get the value from.
    pub(super) fn location(&mut self, value: Id) -> Location {
        let node = &self.graph[value];
        match (self.register_of(value), node.op) {
            (Some(register), _) => Location::Register(register),
            _ if let Some((_, memory)) = self.unloaded.filter(|&(load, _)| load == value) => Location::Memory(memory),
            (_, Op::Constant(bits)) if bits != 0 && node.ty.is_floating() => {
                Location::Memory(self.recorder.literal(bits))
            }
            (_, Op::Constant(bits)) => Location::Immediate(bits),
            (_, Op::Class(class)) => Location::Immediate(address_of(class).into()),
            (_, Op::Object(index)) => Location::Memory(Mem::absolute(address_of(self.root(index)) as usize)),
            _ => {
                assert!(self.values[value.index()].is_stored, "{value:?} is nowhere in {:?}", self.block);
                Location::Memory(self.slot(value))
            }
        }
    }

    /// The value in a register, which is pinned until the node ends.
    fn load(&mut self, value: Id) -> Register {
        let register = self.register_of(value).unwrap_or_else(|| {
            let (ty, from) = (self.graph[value].ty, self.location(value));
            let register = self.take_register(ty, self.values[value.index()].preferred);
            self.copy(ty, Location::Register(register), from);
            self.bind(value, register);
            register
        });
        self.pinned |= 1 << register;
        register
    }

    pub(super) fn gpr(&mut self, value: Id) -> Reg {
        Reg(self.load(value))
    }

    pub(super) fn xmm(&mut self, value: Id) -> Xmm {
        as_xmm(self.load(value))
    }

    /// The value in a register or, unless it is needed again soon and there is room, in memory.
    pub(super) fn operand(&mut self, value: Id) -> Rm {
        const SOON: u32 = 40;
        match self.location(value) {
            Location::Memory(memory)
                if self.distance(value) > SOON || self.free_register(self.graph[value].ty).is_none() =>
            {
                memory.into()
            }
            _ => Rm::Register(self.load(value) % FIRST_XMM),
        }
    }

    pub(super) fn temporary(&mut self) -> Reg {
        Reg(self.take_register(Ty::Int, NO_REGISTER))
    }

    /// Chooses the current node's register. It may be that of one of `reusable`, if the node is that value's last use.
    pub(super) fn output(&mut self, id: Id, reusable: &[Id]) -> Register {
        let ty = self.graph[id].ty;
        let dying = reusable.iter().filter(|&&value| !self.outlives_node(value));
        let mut dying = dying.filter_map(|&value| self.register_of(value)).filter(|it| registers_for(ty).contains(it));
        let wanted = self.wanted_register(id);
        let reused = match dying.clone().find(|&it| it == wanted) {
            None if wanted == NO_REGISTER || !self.is_free(wanted) => dying.next(),
            reused => reused,
        };
        let register = reused.unwrap_or_else(|| self.take_register(ty, wanted));
        self.pinned |= 1 << register;
        self.result = Some(register);
        register
    }

    pub(super) fn output_gpr(&mut self, id: Id, reusable: &[Id]) -> Reg {
        Reg(self.output(id, reusable))
    }

    /// An output that starts as a copy of `input`.
    pub(super) fn output_from(&mut self, id: Id, input: Id) -> Register {
        let from = self.location(input);
        if let Location::Register(register) = from {
            self.pinned |= 1 << register;
        }
        let register = self.output(id, &[input]);
        self.copy(self.graph[input].ty, Location::Register(register), from);
        register
    }

    pub(super) fn wanted_register(&self, value: Id) -> Register {
        let chain =
            std::iter::successors(Some(value), |it| Some(self.values[it.index()].phi).filter(|&phi| phi != Id::NONE));
        let mut wishes = chain.take(4).map(|it| self.values[it.index()].preferred);
        wishes.find(|&register| register != NO_REGISTER).unwrap_or(NO_REGISTER)
    }

    fn is_free(&self, register: Register) -> bool {
        let occupant = self.assignment.registers[usize::from(register)];
        self.pinned >> register & 1 == 0 && (occupant == Id::NONE || !self.is_needed(occupant))
    }

    /// Keeps clear, if it can, of the registers that the loop's next round will want.
    fn free_register(&self, ty: Ty) -> Option<Register> {
        let mut free = registers_for(ty).iter().copied().filter(|&register| self.is_free(register));
        free.clone().find(|register| self.promised >> register & 1 == 0).or_else(|| free.next())
    }

    /// An empty, pinned register.
    pub(super) fn take_register(&mut self, ty: Ty, wanted: Register) -> Register {
        let wanted = Some(wanted).filter(|&register| register != NO_REGISTER && self.is_free(register));
        let register = wanted.or_else(|| self.free_register(ty)).unwrap_or_else(|| {
            let unpinned = registers_for(ty).iter().copied().filter(|register| self.pinned >> register & 1 == 0);
            let dispensability = |&register: &Register| {
                let value = self.assignment.registers[usize::from(register)];
                let is_cheap = self.values[value.index()].is_stored || self.graph[value].op.is_floating();
                self.distance(value) << u32::from(is_cheap)
            };
            unpinned.max_by_key(dispensability).expect("no node pins every register")
        });
        self.evict(register);
        self.pinned |= 1 << register;
        register
    }

    /// Empties and pins a particular register. It must come before the node's other requests.
    pub(super) fn claim(&mut self, register: Reg) {
        let occupant = self.assignment.registers[usize::from(register.0)];
        let is_free = self.is_free(register.0);
        self.pinned |= 1 << register.0;
        match self.free_register(Ty::Int).filter(|_| !is_free) {
            Some(other) => {
                self.copy(self.graph[occupant].ty, Location::Register(other), Location::Register(register.0));
                self.unbind(register.0);
                self.bind(occupant, other);
            }
            None => self.evict(register.0),
        }
    }

    /// How far off the value's next use after this node is.
    fn distance(&self, value: Id) -> u32 {
        let (here, next) = (self.position, self.liveness.next_use(value, self.position + 1));
        let Some(index) = self.cfg.loop_of(self.block).filter(|&index| here <= self.liveness.loops[index].end) else {
            return next.map_or(2 * BEYOND, |next| next - here);
        };
        let shape = &self.liveness.loops[index];
        let is_invariant = || self.liveness.live_in[self.cfg.loops[index].header.index()].contains(value);
        match (next, self.liveness.next_use(value, shape.start)) {
            (Some(next), _) if next <= shape.end => next - here,
            (_, Some(first)) if first <= here && is_invariant() => shape.end - here + first - shape.start,
            _ => next.map_or(2 * BEYOND, |next| BEYOND + next - here),
        }
    }

    fn evict(&mut self, register: Register) {
        let value = self.assignment.registers[usize::from(register)];
        if value != Id::NONE && self.is_needed(value) {
            self.store(value);
        }
        self.unbind(register);
    }

    /// Makes sure that the value survives the loss of its register.
    pub(super) fn store(&mut self, value: Id) {
        if !self.values[value.index()].is_stored && !self.graph[value].op.is_floating() {
            let (to, from) = (Location::Memory(self.slot(value)), self.location(value));
            self.copy(self.graph[value].ty, to, from);
            self.info(value).is_stored = true;
            self.assignment.stored.push(value);
        }
    }

    pub(super) fn bind(&mut self, value: Id, register: Register) {
        self.unbind(register);
        self.assignment.registers[usize::from(register)] = value;
        self.info(value).register = register;
    }

    pub(super) fn unbind(&mut self, register: Register) {
        let value = std::mem::replace(&mut self.assignment.registers[usize::from(register)], Id::NONE);
        self.info(value).register = NO_REGISTER;
    }

    pub(super) fn adopt(&mut self, assignment: Assignment) {
        (0..32).for_each(|register| self.unbind(register));
        self.assignment.stored.iter().for_each(|value| self.values[value.index()].is_stored = false);
        assignment.stored.iter().for_each(|value| self.values[value.index()].is_stored = true);
        assignment.occupied().for_each(|(register, value)| self.info(value).register = register);
        self.assignment = assignment;
    }

    pub(super) fn slot(&mut self, value: Id) -> Mem {
        if self.values[value.index()].slot == 0 {
            let (from, to) = self.liveness.spans[value.index()];
            let index = self.slots.iter().position(|&(first, last)| to < first || last < from).unwrap_or_else(|| {
                self.slots.push((from, to));
                self.slots.len() - 1
            });
            self.slots[index] = (self.slots[index].0.min(from), self.slots[index].1.max(to));
            self.info(value).slot = -(self.reserved_bytes as i32) - 8 * (index as i32 + 1);
        }
        Mem::at(RBP, self.values[value.index()].slot)
    }
}
