//! Gives registers to the values of a recipe, and encodes it.
//!
//! Only the last instruction writes the output and none writes an input, so the output may be any input's register.

use super::Level;
use super::encoding::Instruction;
use super::instructions::COPY;
use super::recipe::{Form, Operand, Recipe, Step};
use rjava_arch::assembler::Assembler;
use rjava_arch::operand::{Mem, RAX, Reg, Rm, Width, Xmm};
use rjava_locks::{Mutex, rank};
use std::collections::BTreeSet;

const SCRATCH: Xmm = Xmm(15);

/// Where an operation finds its operands.
pub struct Places<'a> {
    /// Registers of the class that each input's type asks for, but see [`Recipe::memory_input`].
    pub inputs: &'a [Rm],
    /// The number of the result's register, of either class. A store ignores it.
    pub output: u8,
    /// They differ from the inputs and the output.
    pub temporaries: &'a [Xmm],
    /// For an access, where the first lane lies. It may use `rax`.
    pub memory: Option<Mem>,
}

impl Recipe {
    /// How many vector registers it needs besides `xmm15`.
    pub fn temporaries(&self) -> usize {
        self.assign_slots().into_iter().max().unwrap_or(0)
    }

    /// The input whose register is the best for the output.
    pub fn preferred_input(&self) -> Option<usize> {
        let last = self.steps.last()?;
        let source = if last.opcode == COPY { last.b } else { last.old };
        if let Operand::Input(index) = source { Some(index.into()) } else { None }
    }

    /// The input, a vector, that may lie in memory, and whether it may be swapped with the one before it.
    pub fn memory_input(&self) -> Option<(usize, bool)> {
        let [step @ Step { b: Operand::Input(index), a: Operand::Input(_), form: Form::Usual, .. }] = self.steps[..]
        else {
            return None;
        };
        let is_whole = self.level > Level::Sse2 && step.size > 16 && step.a != step.b;
        (is_whole && step.opcode.map < 3).then_some((index.into(), step.opcode.commutes))
    }

    /// Gives the offset of the instruction that accesses [`Places::memory`], which may fault.
    pub fn emit(&self, a: &mut Assembler, places: &Places<'_>) -> Option<u32> {
        let slots = self.assign_slots();
        let register_of = |slot: usize| if slot == 0 { SCRATCH } else { places.temporaries[slot - 1] };
        let registers = slots.into_iter().map(register_of).collect();
        let mut emission = Emission { a, recipe: self, places, registers, access: None };
        (0..self.steps.len()).for_each(|number| emission.emit_step(number));
        emission.access
    }

    /// For each step, 0 if its value goes to the scratch register, and otherwise one more than a temporary's index.
    fn assign_slots(&self) -> Vec<usize> {
        let mut last_use = vec![0; self.steps.len()];
        for (number, step) in self.steps.iter().enumerate() {
            step.sources().into_iter().filter_map(made).for_each(|source| last_use[source] = number);
        }
        let mut slots: Vec<usize> = Vec::with_capacity(self.steps.len());
        for (number, step) in self.steps.iter().enumerate() {
            // The old value is copied before the other operands are read.
            let needed_from = if step.old == Operand::None { number + 1 } else { number };
            let is_free = |slot: &usize| !(0..number).any(|it| slots[it] == *slot && last_use[it] >= needed_from);
            slots.push(match made(step.old) {
                _ if step.to != Operand::None => 0,
                Some(old) if last_use[old] == number => slots[old],
                _ => (0..).find(is_free).expect("a free slot"),
            });
        }
        slots
    }
}

fn made(operand: Operand) -> Option<usize> {
    if let Operand::Made(number) = operand { Some(number.into()) } else { None }
}

struct Emission<'e> {
    a: &'e mut Assembler,
    recipe: &'e Recipe,
    places: &'e Places<'e>,
    /// For the value of each step.
    registers: Vec<Xmm>,
    access: Option<u32>,
}

impl Emission<'_> {
    fn emit_step(&mut self, number: usize) {
        let step = &self.recipe.steps[number];
        let is_result = number + 1 == self.recipe.steps.len() && step.to == Operand::None;
        let output = Xmm(self.places.output);
        if is_result && self.may_write_output(step) {
            self.registers[number] = output;
        }
        let register = self.registers[number];
        if step.old != Operand::None {
            let old = self.place(step.old, step);
            self.copy(step.size, register, old);
        }
        if step.opcode == COPY {
            let from = self.place(step.b, step);
            self.copy(step.size, register, from);
        } else {
            self.encode(step, register);
        }
        if is_result {
            self.copy(step.size, output, register.into());
        }
    }

    fn may_write_output(&self, step: &Step) -> bool {
        let is_output = |operand| match operand {
            Operand::Input(index) => self.places.inputs[usize::from(index)] == Rm::Register(self.places.output),
            _ => false,
        };
        // After a fault the inputs must be as they were.
        let may_fault = matches!(step.b, Operand::Memory | Operand::Scattered(_));
        step.old == Operand::None || !may_fault && (is_output(step.old) || !step.sources().into_iter().any(is_output))
    }

    fn encode(&mut self, step: &Step, register: Xmm) {
        let to = if step.to == Operand::None { register.into() } else { self.place(step.to, step) };
        let (a, b) = match (step.a, step.b) {
            (Operand::None, Operand::None) => (register.0, to),
            (a, b) => (self.number(a, step), self.place(b, step)),
        };
        let (reg, vvvv, rm) = match step.form {
            Form::Usual => (number(to), a, b),
            Form::Outward => (number(b), a, to),
            Form::Extended(extension) if self.is_legacy() => (extension, 0, to),
            Form::Extended(extension) => (extension, number(to), b),
        };
        let (mut displacement_unit, mut last_byte) = (step.size, step.immediate);
        match (step.to, step.b) {
            (Operand::Scattered(shift), _) | (_, Operand::Scattered(shift)) => {
                (displacement_unit, self.access) = (1 << shift, Some(self.a.offset()));
            }
            (Operand::Memory, _) | (_, Operand::Memory) => self.access = Some(self.a.offset()),
            _ if step.extra != Operand::None => last_byte = Some(self.number(step.extra, step) << 4),
            _ => {}
        }
        let zeroes = step.mask != 0 && [step.to, step.old, step.a] == [Operand::None; 3];
        let Step { opcode, size, mask, .. } = *step;
        Instruction { opcode, size, reg, vvvv, rm, mask, zeroes, displacement_unit }.encode(self.a, self.is_legacy());
        self.a.raw(last_byte.as_slice());
    }

    fn is_legacy(&self) -> bool {
        self.recipe.level == Level::Sse2
    }

    fn copy(&mut self, size: usize, to: Xmm, from: Rm) {
        if from != to.into() {
            Instruction::plain(COPY, size, to, from).encode(self.a, self.is_legacy());
        }
    }

    fn number(&mut self, operand: Operand, step: &Step) -> u8 {
        number(self.place(operand, step))
    }

    /// Puts an address into `rax` if need be.
    fn place(&mut self, operand: Operand, step: &Step) -> Rm {
        match operand {
            Operand::None => Rm::Register(0),
            Operand::Input(index) => self.places.inputs[usize::from(index)],
            Operand::Made(number) => self.registers[usize::from(number)].into(),
            Operand::Scalar => Rm::Register(self.places.output),
            Operand::Mask(number) => Rm::Register(number),
            Operand::Constant(index) => {
                self.a.mov_imm(RAX, address_of(self.recipe.constants[usize::from(index)]) as i64);
                Mem::at(RAX, 0).into()
            }
            Operand::Memory => self.places.memory.expect("an address").into(),
            Operand::Scattered(shift) => {
                self.a.lea(Width::W64, RAX, self.places.memory.expect("an address"));
                Mem::indexed(RAX, Reg(self.number(step.extra, step)), shift, 0).into()
            }
        }
    }
}

fn number(register: Rm) -> u8 {
    let Rm::Register(number) = register else { unreachable!("memory in the place of a register") };
    number
}

/// All code shares the constants. They depend on the operation alone, so there are few.
fn address_of(bytes: [u8; 64]) -> usize {
    #[derive(PartialEq, Eq, PartialOrd, Ord)]
    #[repr(align(64))]
    struct Aligned([u8; 64]);
    static ALL: Mutex<rank::Leaf, BTreeSet<&Aligned>> = Mutex::new(BTreeSet::new());
    let mut all = ALL.lock();
    let constant = all.get(&Aligned(bytes)).copied().unwrap_or_else(|| Box::leak(Box::new(Aligned(bytes))));
    all.insert(constant);
    constant.0.as_ptr().expose_provenance()
}
