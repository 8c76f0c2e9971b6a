//! The vectors that compiled code may use: what the flags allow, and the processor has.

use crate::Flags;
use std::arch::is_x86_feature_detected as has;

/// As `-XX:UseAVX` counts. Each level needs what came with it too.
fn avx_level() -> u32 {
    if !(has!("avx2") && has!("fma") && has!("bmi1") && has!("bmi2") && has!("lzcnt") && has!("popcnt")) {
        0
    } else if has!("avx512f") && has!("avx512bw") && has!("avx512cd") && has!("avx512dq") && has!("avx512vl") {
        3
    } else {
        2
    }
}

impl Flags {
    pub fn avx_level(&self) -> u32 {
        avx_level().min(self.use_avx)
    }

    /// The size of the vectors that loops and the Vector API prefer.
    pub fn vector_bytes(&self) -> usize {
        // The first processors with AVX-512, which lack VBMI2, slow their clocks for the widest vectors.
        let widest = match self.avx_level() {
            0 | 1 => 16,
            3 if self.max_vector_size != 0 || has!("avx512vbmi2") => 64,
            _ => 32,
        };
        if self.max_vector_size == 0 { widest as usize } else { 1 << self.max_vector_size.clamp(8, widest).ilog2() }
    }
}

pub(crate) fn has_fma() -> bool {
    has!("fma")
}
