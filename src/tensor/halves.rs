//! Conversion to and from float16. The numbers are given as bytes, which need not be aligned.

use bytemuck::pod_read_unaligned;
use half::f16;

use crate::simd::Simd;

/// The nearest float16; of two, the even one.
pub(crate) fn nearest(value: f64) -> f16 {
    // Of the two float32 around an inexact value, the odd one is no tie, so rounding again does no harm.
    let single = value as f32;
    let is_inexact = f64::from(single) != value && !value.is_nan();
    let towards_zero = single.to_bits() - u32::from(f64::from(single).abs() > value.abs());
    f16::from_f32_const(f32::from_bits(towards_zero | u32::from(is_inexact)))
}

/// From float32 to float16.
pub(super) fn narrow(source: &[u8], target: &mut [u8], simd: Simd) {
    let done = vector::narrow(source, target, simd);
    for (from, to) in source.chunks_exact(4).zip(target.chunks_exact_mut(2)).skip(done) {
        to.copy_from_slice(&f16::from_f32_const(pod_read_unaligned(from)).to_ne_bytes());
    }
}

/// From float16 to float32.
pub(super) fn widen(source: &[u8], target: &mut [u8], simd: Simd) {
    let done = vector::widen(source, target, simd);
    for (from, to) in source.chunks_exact(2).zip(target.chunks_exact_mut(4)).skip(done) {
        to.copy_from_slice(&pod_read_unaligned::<f16>(from).to_f32_const().to_ne_bytes());
    }
}

/// Each function converts whole vectors, if it may, and returns how many numbers that were.
#[cfg(target_arch = "x86_64")]
mod vector {
    use std::arch::x86_64::{_MM_FROUND_TO_NEAREST_INT, _mm256_cvtph_ps, _mm256_cvtps_ph};

    use bytemuck::cast;

    use crate::simd::{Level, Simd};

    macro_rules! conversion {
        ($name:ident, $from:literal => $to:literal, $instruction:expr) => {
            pub fn $name(source: &[u8], target: &mut [u8], simd: Simd) -> usize {
                #[target_feature(enable = "avx2,f16c")]
                fn run(source: &[[u8; $from]], target: &mut [[u8; $to]]) -> usize {
                    for (from, to) in source.iter().zip(target) {
                        *to = cast($instruction(cast(*from)));
                    }
                    8 * source.len()
                }
                if simd.level() < Level::Avx2 {
                    return 0;
                }
                // SAFETY: `simd` vouches for these instructions.
                unsafe { run(source.as_chunks().0, target.as_chunks_mut().0) }
            }
        };
    }
    conversion!(narrow, 32 => 16, _mm256_cvtps_ph::<_MM_FROUND_TO_NEAREST_INT>);
    conversion!(widen, 16 => 32, _mm256_cvtph_ps);
}

#[cfg(not(target_arch = "x86_64"))]
mod vector {
    pub fn narrow(_: &[u8], _: &mut [u8], _: super::Simd) -> usize {
        0
    }
    pub use narrow as widen;
}
