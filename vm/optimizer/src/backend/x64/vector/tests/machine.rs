//! Runs a recipe on this processor, in registers that are chosen at random.

use super::super::encoding::Instruction;
use super::super::instructions::{LOAD, STORE};
use super::super::{Level, Places, Recipe};
use super::Random;
use super::model::{Bytes, INPUTS};
use rjava_arch::assembler::Assembler;
use rjava_arch::operand::{Width::W64, *};

const CODE_BYTES: usize = 1 << 16;
/// Where `rdi` points when the code runs.
#[repr(C)]
pub struct Data {
    pub inputs: [Bytes; INPUTS],
    pub output: Bytes,
    /// What the inputs' registers hold afterwards.
    pub inputs_after: [Bytes; INPUTS],
    pub memory: [u8; 512],
}

/// Which operands are in general registers.
pub struct Classes {
    pub scalar_input: Option<usize>,
    pub scalar_output: bool,
}

pub struct Machine {
    code: *mut u8,
    /// The input whose register the latest code has for its output.
    pub overwritten: Option<usize>,
}

impl Machine {
    pub fn new() -> Machine {
        let (access, flags) =
            (libc::PROT_READ | libc::PROT_WRITE | libc::PROT_EXEC, libc::MAP_PRIVATE | libc::MAP_ANON);
        // SAFETY: a new mapping, which stays for the life of the process.
        let code = unsafe { libc::mmap(std::ptr::null_mut(), CODE_BYTES, access, flags, -1, 0) };
        assert_ne!(code, libc::MAP_FAILED);
        Machine { code: code.cast(), overwritten: None }
    }

    /// An access goes to that offset in [`Data::memory`].
    pub fn install(&mut self, recipe: &Recipe, classes: &Classes, offset: usize, random: &mut Random) {
        let mut a = Assembler::new();
        let mut vectors: Vec<Xmm> = (0..15).map(Xmm).collect();
        (1..vectors.len()).for_each(|index| vectors.swap(index, random.below(index + 1)));
        let (size, is_legacy) = (recipe.level.register_bytes(), recipe.level == Level::Sse2);
        let slot = |index: usize| Mem::at(RDI, 64 * index as i32);
        let general = [RCX, RDX, R9, R10][random.below(4)];
        let mut inputs: Vec<Rm> = vectors[..INPUTS].iter().map(|&it| it.into()).collect();
        for (index, &register) in vectors[..INPUTS].iter().enumerate() {
            Instruction::plain(LOAD, size, register, slot(index).into()).encode(&mut a, is_legacy);
        }
        if let Some(index) = classes.scalar_input {
            a.mov(W64, general, slot(index));
            inputs[index] = general.into();
        }
        if let Some((index, _)) = recipe.memory_input().filter(|_| random.below(2) == 0) {
            inputs[index] = slot(index).into();
        }
        let choice = random.below(INPUTS + 1);
        self.overwritten = (choice < INPUTS && !classes.scalar_output).then_some(choice);
        let output = if classes.scalar_output { general.0 } else { vectors[choice].0 };
        let start = (std::mem::offset_of!(Data, memory) + offset) as i32;
        let displacement = [0, 12, 64, -128, 4096, start][random.below(6)];
        a.mov_imm(R11, (start - displacement).into());
        let (temporaries, memory) =
            (&vectors[INPUTS + 1..][..recipe.temporaries()], Mem::indexed(RDI, R11, 0, displacement));
        recipe.emit(&mut a, &Places { inputs: &inputs, output, temporaries, memory: Some(memory) });
        for (index, &register) in [vectors[choice]].iter().chain(&vectors[..INPUTS]).enumerate() {
            Instruction::plain(STORE, size, register, slot(INPUTS + index).into()).encode(&mut a, is_legacy);
        }
        if classes.scalar_output {
            a.store(W64, slot(INPUTS), general);
        }
        if !is_legacy {
            a.clear_upper_halves();
        }
        a.ret();
        let bytes = a.finish(self.code.addr());
        assert!(bytes.len() <= CODE_BYTES);
        // SAFETY: the mapping is large enough, and nothing runs in it.
        unsafe { self.code.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
    }

    pub fn run(&self, data: &mut Data) {
        // SAFETY: `install` has made a function that keeps to C's convention, and touches only the data.
        unsafe { std::mem::transmute::<*mut u8, extern "C" fn(&mut Data)>(self.code)(data) }
    }
}
