//! What the routines do with x86-64's instructions. Nothing here knows Java's objects.
//!
//! A function that needs more than SSE2 takes a proof that the processor has it: one of the empty or tiny types below,
//! which only their `detect` makes.

pub mod aes;
pub mod base64;
pub mod chacha;
pub mod checksums;
pub mod digests;
pub mod ghash;
pub mod limbs;
pub mod mod_pow;
pub mod poly1305;
mod scanning;
pub mod sort;
mod units;
mod vector;

pub use scanning::Scanner;
pub(super) use scanning::with_scanner;
pub use units::{Unit, Units};
pub use vector::{Xmm, Ymm, Zmm};

use std::is_x86_feature_detected as has;
use std::sync::LazyLock;

/// AVX2 and BMI at least.
#[derive(Clone, Copy)]
pub struct Vectors {
    avx512: Option<Avx512>,
}

/// AVX-512 as of Ice Lake and Zen 4. Earlier processors slow down for it, and lack much of what is used here.
#[derive(Clone, Copy)]
pub struct Avx512(());

/// The instructions for AES and for products without carries.
#[derive(Clone, Copy)]
pub struct Carryless {
    width: Width,
}

/// The instructions for SHA-1 and SHA-256.
#[derive(Clone, Copy)]
pub struct Sha(());

#[derive(Clone, Copy)]
enum Width {
    Xmm,
    Ymm,
    Zmm,
}

impl Vectors {
    #[inline]
    pub fn detect() -> Option<Vectors> {
        static FOUND: LazyLock<Option<Vectors>> = LazyLock::new(|| {
            let level = rjava_runtime::vm().options.flags.avx_level();
            let avx512 = level >= 3 && has!("avx512vbmi") && has!("avx512vbmi2") && has!("avx512ifma");
            (level >= 2).then_some(Vectors { avx512: avx512.then_some(Avx512(())) })
        });
        *FOUND
    }
}

impl Avx512 {
    #[inline]
    pub fn detect() -> Option<Avx512> {
        Vectors::detect()?.avx512
    }
}

impl Carryless {
    #[inline]
    pub fn detect() -> Option<Carryless> {
        static FOUND: LazyLock<Option<Carryless>> = LazyLock::new(|| {
            let vectors = Vectors::detect().filter(|_| has!("aes") && has!("pclmulqdq"))?;
            let width = match vectors.avx512 {
                _ if !has!("vaes") || !has!("vpclmulqdq") => Width::Xmm,
                None => Width::Ymm,
                Some(_) => Width::Zmm,
            };
            Some(Carryless { width })
        });
        *FOUND
    }
}

impl Sha {
    #[inline]
    pub fn detect() -> Option<Sha> {
        Vectors::detect().filter(|_| has!("sha")).map(|_| Sha(()))
    }
}

/// Work that is written once for vectors of any width.
trait Kernel {
    type Output;

    /// # Safety
    /// It is inlined into a function that has the instructions which it uses on `V`.
    unsafe fn run<V: vector::Vector>(self) -> Self::Output;
}

impl Vectors {
    /// The kernel must use no instruction of [`Carryless`].
    #[inline]
    fn run<K: Kernel>(self, kernel: K) -> K::Output {
        #[target_feature(enable = "avx2,bmi1,bmi2,lzcnt,popcnt")]
        fn on_ymm<K: Kernel>(kernel: K) -> K::Output {
            // SAFETY: this function has the instructions.
            unsafe { kernel.run::<vector::Ymm>() }
        }
        #[target_feature(enable = "avx512bw,avx512dq,avx512vl,bmi1,bmi2,lzcnt,popcnt")]
        fn on_zmm<K: Kernel>(kernel: K) -> K::Output {
            // SAFETY: as above.
            unsafe { kernel.run::<vector::Zmm>() }
        }
        // SAFETY: `detect` has found the instructions.
        unsafe { if self.avx512.is_some() { on_zmm(kernel) } else { on_ymm(kernel) } }
    }
}

impl Carryless {
    #[inline]
    fn run<K: Kernel>(self, kernel: K) -> K::Output {
        #[target_feature(enable = "avx2,aes,pclmulqdq")]
        fn on_xmm<K: Kernel>(kernel: K) -> K::Output {
            // SAFETY: this function has the instructions.
            unsafe { kernel.run::<vector::Xmm>() }
        }
        #[target_feature(enable = "avx2,vaes,vpclmulqdq")]
        fn on_ymm<K: Kernel>(kernel: K) -> K::Output {
            // SAFETY: as above.
            unsafe { kernel.run::<vector::Ymm>() }
        }
        #[target_feature(enable = "avx512bw,avx512dq,avx512vl,vaes,vpclmulqdq")]
        fn on_zmm<K: Kernel>(kernel: K) -> K::Output {
            // SAFETY: as above.
            unsafe { kernel.run::<vector::Zmm>() }
        }
        // SAFETY: `detect` has found the instructions.
        unsafe {
            match self.width {
                Width::Xmm => on_xmm(kernel),
                Width::Ymm => on_ymm(kernel),
                Width::Zmm => on_zmm(kernel),
            }
        }
    }
}

impl Vectors {
    /// Runs plain Rust, which the compiler may turn into the widest vectors. The closure must be `#[inline(always)]`.
    #[inline]
    pub fn widely<R>(self, body: impl FnOnce() -> R) -> R {
        struct Plain<F>(F);

        impl<R, F: FnOnce() -> R> Kernel for Plain<F> {
            type Output = R;

            #[inline(always)]
            unsafe fn run<V: vector::Vector>(self) -> R {
                self.0()
            }
        }
        self.run(Plain(body))
    }
}

/// The value, of which the Rust compiler knows nothing: it neither reorders a sum through it nor branches on it.
#[inline(always)]
pub fn opaque(mut value: u64) -> u64 {
    // SAFETY: there is no instruction.
    unsafe { std::arch::asm!("/* {} */", inout(reg) value, options(pure, nomem, nostack, preserves_flags)) };
    value
}

/// The same for 32 bits.
#[inline(always)]
pub fn opaque_word(mut value: u32) -> u32 {
    // SAFETY: there is no instruction.
    unsafe { std::arch::asm!("/* {:e} */", inout(reg) value, options(pure, nomem, nostack, preserves_flags)) };
    value
}

/// Java programs reach only the widths that `-XX:UseAVX` picks on their processor, which on a recent one is never the
/// narrowest.
#[cfg(test)]
mod tests {
    use super::aes::{Aes, Blocks};
    use super::*;

    #[test]
    fn the_narrowest_kernels_agree_with_single_steps() {
        assert!(has!("avx2") && has!("aes") && has!("pclmulqdq"), "this test needs AVX2 and the instructions for AES");
        let cpu = Carryless { width: Width::Xmm };
        let data: Vec<u8> = (0..1000u32).map(|at| (at.wrapping_mul(0x9e37_79b9) >> 24) as u8).collect();
        let blocks = data.as_chunks::<16>().0;
        let by_bytes = data.iter().fold(7, |crc, &byte| checksums::crc32c(cpu, crc, &[byte]));
        assert_eq!(checksums::crc32c(cpu, 7, &data), by_bytes);
        let by_blocks = blocks.iter().fold(7, |hash, &block| ghash::ghash(cpu, hash, !99, &[block]));
        assert_eq!(ghash::ghash(cpu, 7, !99, blocks), by_blocks);
        let (aes, start) = (Aes::new(cpu, &blocks[..11]).unwrap(), u128::from(u64::MAX) - 20);
        let mut pads = vec![[0; 16]; blocks.len()];
        let place = pads.as_mut_ptr().cast::<u8>();
        // SAFETY: the pads are that long.
        aes.counter_mode(start, unsafe { Blocks::new(place, place, 16 * pads.len()) });
        assert!((start..).zip(pads).all(|(counter, pad)| pad == aes.one::<false>(counter.to_be_bytes())));
    }
}
