//! AES and its modes, on as many blocks at a time as hide the latency of a round.

use super::vector::*;
use super::{Carryless, Kernel};

pub type Block = [u8; 16];

/// Vectors in flight.
const GROUP: usize = 8;

/// Round keys as the library holds them: words that are big-endian, and for decryption the last key first.
#[derive(Clone, Copy)]
pub struct Aes<'k> {
    cpu: Carryless,
    keys: &'k [Block],
}

/// Whole blocks to read, and where theirs go. A block is read before it is written, and before any later one is.
#[derive(Clone, Copy)]
pub struct Blocks {
    input: *const u8,
    output: *mut u8,
    bytes: usize,
}

impl Blocks {
    /// # Safety
    /// Both places have that many bytes for as long as the value is in use.
    #[inline]
    pub unsafe fn new(input: *const u8, output: *mut u8, bytes: usize) -> Blocks {
        Blocks { input, output, bytes: bytes & !15 }
    }
}

impl<'k> Aes<'k> {
    #[inline]
    pub fn new(cpu: Carryless, keys: &'k [Block]) -> Option<Self> {
        (keys.len() > 2).then_some(Aes { cpu, keys })
    }

    pub fn one<const DECRYPTS: bool>(self, block: Block) -> Block {
        #[target_feature(enable = "avx2,aes")]
        fn one<const DECRYPTS: bool>(aes: Aes<'_>, block: Block) -> Block {
            // SAFETY: this function has the instructions.
            let [result] = unsafe { aes.apply::<Xmm, 1, DECRYPTS>([from_number(u128::from_le_bytes(block))]) };
            to_number(result).to_le_bytes()
        }
        // SAFETY: `cpu` shows that the processor has them.
        unsafe { one::<DECRYPTS>(self, block) }
    }

    pub fn each<const DECRYPTS: bool>(self, blocks: Blocks) {
        self.cpu.run(InGroups(self, blocks, CodeBook::<DECRYPTS>));
    }

    /// Returns the counter that comes next.
    pub fn counter_mode(self, mut counter: u128, mut blocks: Blocks) -> u128 {
        // The vectors count in 64 bits.
        while blocks.bytes > 0 {
            let before_carry = (1 << 64) - u128::from(counter as u64);
            let bytes = (blocks.bytes as u128).min(16 * before_carry) as usize;
            self.cpu.run(InGroups(self, Blocks { bytes, ..blocks }, Counter(counter)));
            counter = counter.wrapping_add(bytes as u128 / 16);
            blocks = blocks.after(bytes);
        }
        counter
    }

    /// Returns the last block of the cipher text.
    pub fn encrypt_chained(self, previous: Block, blocks: Blocks) -> Block {
        #[target_feature(enable = "avx2,aes")]
        fn chain(aes: Aes<'_>, mut previous: Xmm, blocks: Blocks) -> Xmm {
            for at in (0..blocks.bytes).step_by(16) {
                // SAFETY: this function has the instructions, and the block lies in both places.
                unsafe {
                    [previous] = aes.apply::<Xmm, 1, false>([Xmm::xor(previous, Xmm::load(blocks.input.add(at)))]);
                    Xmm::store(blocks.output.add(at), previous);
                }
            }
            previous
        }
        // SAFETY: `cpu` shows that the processor has the instructions.
        to_number(unsafe { chain(self, from_number(u128::from_le_bytes(previous)), blocks) }).to_le_bytes()
    }

    /// The same. Input and output must not overlap.
    pub fn decrypt_chained(self, previous: Block, blocks: Blocks) -> Block {
        let Some(last) = blocks.bytes.checked_sub(16) else { return previous };
        // SAFETY: there is a block.
        unsafe {
            let first = u128::from_ne_bytes(self.one::<true>(*blocks.input.cast())) ^ u128::from_ne_bytes(previous);
            *blocks.output.cast() = first.to_ne_bytes();
            self.cpu.run(InGroups(self, blocks.after(16), Unchain));
            *blocks.input.add(last).cast()
        }
    }

    #[inline(always)]
    unsafe fn key<V: Vector>(words: &Block) -> V {
        // SAFETY: the caller has the instructions.
        unsafe { V::in_each_lane(Xmm::shuffle(Xmm::load(words.as_ptr()), WORDS_REVERSED)) }
    }

    #[inline(always)]
    unsafe fn apply<V: Vector, const N: usize, const DECRYPTS: bool>(self, mut blocks: [V; N]) -> [V; N] {
        let (first, middle, last) = match (DECRYPTS, self.keys) {
            (true, [last, first, middle @ ..]) | (false, [first, middle @ .., last]) => (first, middle, last),
            _ => unreachable!("`new` has counted the keys"),
        };
        // SAFETY: the caller has the instructions.
        unsafe {
            let key = Self::key(first);
            for block in &mut blocks {
                *block = V::xor(*block, key);
            }
            for words in middle {
                let key = Self::key(words);
                for block in &mut blocks {
                    *block = if DECRYPTS { V::decrypt(*block, key) } else { V::encrypt(*block, key) };
                }
            }
            let key = Self::key(last);
            for block in &mut blocks {
                *block = if DECRYPTS { V::decrypt_last(*block, key) } else { V::encrypt_last(*block, key) };
            }
        }
        blocks
    }
}

impl Blocks {
    #[inline]
    fn after(self, bytes: usize) -> Blocks {
        let (input, output) = (self.input.wrapping_add(bytes), self.output.wrapping_add(bytes));
        Blocks { input, output, bytes: self.bytes - bytes }
    }
}

/// A mode whose blocks do not wait for one another.
trait Mode {
    /// The output for `N` vectors of input.
    ///
    /// # Safety
    /// As for [`Kernel::run`], and the input is that long.
    unsafe fn group<V: Vector, const N: usize>(&mut self, aes: Aes<'_>, input: *const u8) -> [V; N];
}

struct InGroups<'k, M>(Aes<'k>, Blocks, M);

impl<M: Mode> Kernel for InGroups<'_, M> {
    type Output = ();

    #[inline(always)]
    unsafe fn run<V: Vector>(mut self) {
        // SAFETY: by the caller's word.
        unsafe {
            self.groups::<V, GROUP>();
            self.groups::<V, 1>();
            self.groups::<Xmm, 1>();
        }
    }
}

impl<M: Mode> InGroups<'_, M> {
    #[inline(always)]
    unsafe fn groups<V: Vector, const N: usize>(&mut self) {
        let InGroups(aes, blocks, mode) = self;
        while blocks.bytes >= N * V::BYTES {
            // SAFETY: the caller has the instructions, and both places have that many bytes left.
            unsafe {
                let results = mode.group::<V, N>(*aes, blocks.input);
                for (index, &result) in results.iter().enumerate() {
                    V::store(blocks.output.add(index * V::BYTES), result);
                }
            }
            *blocks = blocks.after(N * V::BYTES);
        }
    }
}

/// Adds what lies at the address to the vectors.
#[inline(always)]
unsafe fn masked<V: Vector, const N: usize>(mut vectors: [V; N], with: *const u8) -> [V; N] {
    for (index, vector) in vectors.iter_mut().enumerate() {
        // SAFETY: the caller has the instructions and that many bytes.
        *vector = unsafe { V::xor(*vector, V::load(with.add(index * V::BYTES))) };
    }
    vectors
}

struct CodeBook<const DECRYPTS: bool>;

impl<const DECRYPTS: bool> Mode for CodeBook<DECRYPTS> {
    #[inline(always)]
    unsafe fn group<V: Vector, const N: usize>(&mut self, aes: Aes<'_>, input: *const u8) -> [V; N] {
        // SAFETY: by the caller's word.
        unsafe { aes.apply::<V, N, DECRYPTS>(masked([V::zero(); N], input)) }
    }
}

/// For the blocks after the first of a chain.
struct Unchain;

impl Mode for Unchain {
    #[inline(always)]
    unsafe fn group<V: Vector, const N: usize>(&mut self, aes: Aes<'_>, input: *const u8) -> [V; N] {
        // SAFETY: by the caller's word, and a block lies before the input.
        unsafe { masked(CodeBook::<true>.group(aes, input), input.sub(16)) }
    }
}

struct Counter(u128);

impl Mode for Counter {
    #[inline(always)]
    unsafe fn group<V: Vector, const N: usize>(&mut self, aes: Aes<'_>, input: *const u8) -> [V; N] {
        const LANE_NUMBERS: [u128; 4] = [0, 1, 2, 3];
        // SAFETY: by the caller's word.
        unsafe {
            let mut next = V::add64(V::in_each_lane(from_number(self.0)), V::load(LANE_NUMBERS.as_ptr().cast()));
            let mut counters = [next; N];
            for counter in &mut counters {
                *counter = V::shuffle(next, V::in_each_lane(REVERSED));
                next = V::add64(next, V::in_each_lane(from_number(V::LANES as u128)));
            }
            self.0 = self.0.wrapping_add((N * V::LANES) as u128);
            masked(aes.apply::<V, N, false>(counters), input)
        }
    }
}
