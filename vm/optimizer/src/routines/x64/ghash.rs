//! GCM's hash, by way of POLYVAL (RFC 8452, appendix A): with its bytes reversed and its key multiplied by x, the
//! reduction is two more products. A group of blocks is multiplied by the key's powers, and reduced once.

use super::aes::Block;
use super::vector::*;
use super::{Carryless, Kernel};

/// The field's polynomial without its highest term.
const POLYNOMIAL: u128 = 0xc2 << 120 | 1;

/// The numbers are blocks, read as big-endian.
pub fn ghash(cpu: Carryless, hash: u128, key: u128, blocks: &[Block]) -> u128 {
    let key = key << 1 ^ POLYNOMIAL & ((key as i128) >> 127) as u128;
    cpu.run(Hashing { hash: from_number(hash), key: from_number(key), blocks })
}

struct Hashing<'b> {
    hash: Xmm,
    key: Xmm,
    blocks: &'b [Block],
}

impl Kernel for Hashing<'_> {
    type Output = u128;

    #[inline(always)]
    unsafe fn run<V: Vector>(mut self) -> u128 {
        // SAFETY: by the caller's word. The powers pay only if several groups use them.
        unsafe {
            if self.blocks.len() >= 3 * 8 * V::LANES {
                self.groups::<V, 8>();
            }
            if self.blocks.len() >= 2 * V::LANES {
                self.groups::<V, 2>();
            }
            self.groups::<Xmm, 1>();
        }
        to_number(self.hash)
    }
}

impl Hashing<'_> {
    #[inline(always)]
    unsafe fn groups<V: Vector, const N: usize>(&mut self) {
        // SAFETY: the caller has the instructions, and a group has `N` vectors.
        unsafe {
            let powers = falling_powers::<V, N>(self.key);
            while let Some((group, rest)) = self.blocks.split_at_checked(N * V::LANES) {
                let mut terms = powers;
                for (index, term) in terms.iter_mut().enumerate() {
                    *term = V::shuffle(V::load(group.as_ptr().add(index * V::LANES).cast()), V::in_each_lane(REVERSED));
                }
                terms[0] = V::xor(terms[0], V::in_first_lane(self.hash));
                let [a, b, c, d] = V::lanes(sum_of_products(terms, powers));
                (self.hash, self.blocks) = (Xmm::xor(Xmm::xor(a, b), Xmm::xor(c, d)), rest);
            }
        }
    }
}

/// The last lane of the last vector is the key itself.
#[inline(always)]
unsafe fn falling_powers<V: Vector, const N: usize>(key: Xmm) -> [V; N] {
    // SAFETY: the caller has the instructions, and no vector has more than four lanes.
    unsafe {
        let mut lanes = [key; 4];
        for lane in (1..V::LANES).rev() {
            lanes[lane - 1] = sum_of_products([lanes[lane]], [key]);
        }
        let mut powers = [V::load(lanes.as_ptr().cast()); N];
        for index in (1..N).rev() {
            powers[index - 1] = sum_of_products([powers[index]], [V::in_each_lane(lanes[0])]);
        }
        powers
    }
}

/// In each lane.
#[inline(always)]
unsafe fn sum_of_products<V: Vector, const N: usize>(left: [V; N], right: [V; N]) -> V {
    // SAFETY: the caller has the instructions.
    unsafe {
        let [mut low, mut middle, mut high] = [V::zero(); 3];
        // The first term comes last, since it waits for the group before.
        for index in (0..N).rev() {
            let (a, b) = (left[index], right[index]);
            low = V::xor(low, V::carryless_lows(a, b));
            middle = V::xor(middle, V::xor(V::carryless_low_high(a, b), V::carryless_low_high(b, a)));
            high = V::xor(high, V::carryless_highs(a, b));
        }
        let polynomial = V::in_each_lane(from_number(POLYNOMIAL));
        middle = V::xor(V::xor(middle, V::swap_halves(low)), V::carryless_low_high(low, polynomial));
        V::xor(V::xor(high, V::swap_halves(middle)), V::carryless_low_high(middle, polynomial))
    }
}
