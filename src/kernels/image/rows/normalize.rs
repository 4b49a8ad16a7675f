//! Turns values into floats: `(value * scale + shift - mean) / std`.
//!
//! It divides, and does not multiply by a reciprocal, so that each result has NumPy's and MindSpore's bits.

#[cfg(target_arch = "aarch64")]
mod neon;

use half::f16;
use half::slice::HalfFloatSliceExt;

use super::{Number, read_numbers, with_number_type};
use crate::simd::{Simd, vectorized};
use crate::tensor::DType;

/// The `f32`s in a cache line.
const LINE: usize = 16;

/// How a result is written to memory. It makes no difference to the values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stores {
    /// Through the cache, for a result that is read soon.
    Cached,
    /// Past the cache where possible, for a large target that is not in it. This saves reading the old content.
    Streamed,
}

impl Stores {
    /// The choice for one row's place in a batch. A batch of small rows may well fit in the cache.
    pub(crate) fn for_batch_slot(bytes: usize) -> Self {
        if bytes >= 128 << 10 { Self::Streamed } else { Self::Cached }
    }

    /// Orders the streamed stores before all later ones. Call it before the target is touched again.
    pub(crate) fn finish(self) {
        #[cfg(target_arch = "x86_64")]
        if self == Self::Streamed {
            // SAFETY: SSE is a part of x86-64.
            unsafe { std::arch::x86_64::_mm_sfence() };
        }
    }
}

/// What becomes of each value.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Formula<'a> {
    pub scale: f32,
    pub shift: f32,
    /// Means and standard deviations: one of each, or one for each channel.
    pub statistics: Option<(&'a [f64], &'a [f64])>,
    /// `F32` or `F16`.
    pub dtype: DType,
}

impl Formula<'_> {
    /// Each value as an `f32`. Adding a positive zero would change a negative one.
    pub const FLOATS: Self = Self { scale: 1.0, shift: -0.0, statistics: None, dtype: DType::F32 };

    pub fn is_single(&self) -> bool {
        self.dtype == DType::F32
    }
}

/// The statistics for one line of the output.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct Lanes {
    mean: [f32; LINE],
    std: [f32; LINE],
}

/// A formula, laid out as an image's values are.
#[derive(Default)]
pub struct Normalizer {
    /// One for each channel. Each serves a plane, or else they repeat along an interleaved row.
    lanes: Vec<Lanes>,
    rescale: Option<[f32; 2]>,
    planar: bool,
    to_half: bool,
}

impl Normalizer {
    pub fn prepare(&mut self, formula: Formula, channels: usize, planar: bool) {
        let (mean, std) = formula.statistics.unwrap_or((&[0.0], &[1.0]));
        let spread = |values: &[f64], line: usize| match values {
            [value] => [*value as f32; LINE],
            _ if planar => [values[line] as f32; LINE],
            _ => std::array::from_fn(|lane| values[(line * LINE + lane) % values.len()] as f32),
        };
        let rescale = [formula.scale, formula.shift];
        self.rescale = (rescale.map(f32::to_bits) != [1f32, -0.0].map(f32::to_bits)).then_some(rescale);
        (self.planar, self.to_half) = (planar, !formula.is_single());
        self.lanes.clear();
        self.lanes
            .extend((0..channels).map(|line| Lanes { mean: spread(mean, line), std: spread(std, line) }));
    }

    /// Converts some values of one plane, or some whole interleaved pixels, for which `plane` is 0. `target` is
    /// aligned for the result. After streamed stores, the caller must call [`Stores::finish`].
    pub fn run(&self, plane: usize, row: &[u8], dtype: DType, target: &mut [u8], stores: Stores, simd: Simd) {
        let lanes = if self.planar { &self.lanes[plane..=plane] } else { &self.lanes };
        let job = Job { lanes, rescale: self.rescale };
        if self.to_half {
            let target = bytemuck::cast_slice_mut::<_, f16>(target);
            // A whole number of cycles through the lanes keeps the channels in step.
            let (mut on_stack, mut on_heap) = ([0f32; 48 * LINE], Vec::new());
            let floats = match on_stack.len() - on_stack.len() % (lanes.len() * LINE) {
                0 => {
                    on_heap.resize(lanes.len() * LINE, 0.0);
                    &mut on_heap[..]
                }
                len => &mut on_stack[..len],
            };
            let pieces = row.chunks(floats.len() * dtype.size().unwrap_or(1));
            for (values, target) in pieces.zip(target.chunks_mut(floats.len())) {
                job.run(values, dtype, &mut floats[..target.len()], Stores::Cached, simd);
                target.convert_from_f32_slice(&floats[..target.len()]);
            }
        } else {
            job.run(row, dtype, bytemuck::cast_slice_mut(target), stores, simd);
        }
    }
}

#[derive(Clone, Copy)]
struct Job<'a> {
    lanes: &'a [Lanes],
    rescale: Option<[f32; 2]>,
}

impl Job<'_> {
    fn run(self, row: &[u8], dtype: DType, target: &mut [f32], stores: Stores, simd: Simd) {
        match (dtype, stores, simd.level()) {
            #[cfg(target_arch = "x86_64")]
            // SAFETY: `simd` vouches for AVX-512.
            (DType::U8, _, crate::simd::Level::Avx512) => unsafe { x86::avx512(self, row, target, stores) },
            #[cfg(target_arch = "x86_64")]
            // SAFETY: `simd` vouches for AVX2 and FMA.
            (DType::U8, _, crate::simd::Level::Avx2) => unsafe { x86::avx2(self, row, target, stores) },
            #[cfg(target_arch = "aarch64")]
            // SAFETY: `simd` vouches for NEON.
            (DType::U8, _, crate::simd::Level::Neon) => unsafe { neon::bytes(self, row, target) },
            #[cfg(target_arch = "aarch64")]
            // SAFETY: as above.
            (DType::F32, _, crate::simd::Level::Neon) => unsafe { neon::floats(self, row, target) },
            (DType::F32, ..) => vectorized!(simd, self.lines::<f32>(row, target)),
            _ => with_number_type!(dtype, T => self.lines::<T>(row, target)),
        }
    }

    #[inline(always)]
    fn lines<T: Number>(self, row: &[u8], target: &mut [f32]) {
        let (lines, rest) = target.as_chunks_mut::<LINE>();
        let (whole, row_rest) = row.split_at(lines.len() * LINE * size_of::<T>());
        let values = whole.chunks_exact(LINE * size_of::<T>());
        for ((line, values), lanes) in lines.iter_mut().zip(values).zip(self.lanes.iter().cycle()) {
            self.line::<T>(values, lanes, line);
        }
        self.rest::<T>(row_rest, lines.len(), rest);
    }

    /// The values after `lines` whole lines.
    #[inline(always)]
    fn rest<T: Number>(self, values: &[u8], lines: usize, target: &mut [f32]) {
        if !target.is_empty() {
            self.line::<T>(values, &self.lanes[lines % self.lanes.len()], target);
        }
    }

    #[inline(always)]
    fn line<T: Number>(self, values: &[u8], lanes: &Lanes, target: &mut [f32]) {
        let values = read_numbers::<T>(values).map(T::to_f32);
        let slots = target.iter_mut().zip(values).zip(lanes.mean.iter().zip(&lanes.std));
        match self.rescale {
            None => slots.for_each(|((target, value), (mean, std))| *target = (value - mean) / std),
            Some([scale, shift]) => slots.for_each(|((target, value), (mean, std))| {
                *target = (value.mul_add(scale, shift) - mean) / std
            }),
        }
    }
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;

    use bytemuck::cast;

    use super::{Job, LINE, Stores};

    /// A line that is partly streamed and partly cached is slower than either.
    fn streams(target: &[f32], stores: Stores) -> bool {
        stores == Stores::Streamed && target.as_ptr().addr().is_multiple_of(64)
    }

    #[target_feature(enable = "avx2,fma")]
    pub fn avx2(job: Job, row: &[u8], target: &mut [f32], stores: Stores) {
        let streamed = streams(target, stores);
        let ((lines, rest), (whole, row_rest)) = (target.as_chunks_mut::<LINE>(), row.as_chunks::<LINE>());
        let [scale, shift] = job.rescale.unwrap_or([1.0, 0.0]);
        let (scale, shift) = (_mm256_set1_ps(scale), _mm256_set1_ps(shift));
        for ((line, values), lanes) in lines.iter_mut().zip(whole).zip(job.lanes.iter().cycle()) {
            let (values, mean, std): ([i64; 2], [__m256; 2], [__m256; 2]) =
                (cast(*values), cast(lanes.mean), cast(lanes.std));
            for (half, target) in line.as_chunks_mut::<8>().0.iter_mut().enumerate() {
                let values = _mm256_cvtepi32_ps(_mm256_cvtepu8_epi32(_mm_cvtsi64_si128(values[half])));
                let centred = _mm256_sub_ps(_mm256_fmadd_ps(values, scale, shift), mean[half]);
                let result = _mm256_div_ps(centred, std[half]);
                if streamed {
                    // SAFETY: `target` is eight floats, and lies a multiple of 32 bytes from an aligned
                    // address. The caller of `Normalizer::run` adds the fence.
                    unsafe { _mm256_stream_ps(target.as_mut_ptr(), result) };
                } else {
                    *target = cast(result);
                }
            }
        }
        job.rest::<u8>(row_rest, lines.len(), rest);
    }

    #[target_feature(enable = "avx512f")]
    pub fn avx512(job: Job, row: &[u8], target: &mut [f32], stores: Stores) {
        let streamed = streams(target, stores);
        let ((lines, rest), (whole, row_rest)) = (target.as_chunks_mut::<LINE>(), row.as_chunks::<LINE>());
        let [scale, shift] = job.rescale.unwrap_or([1.0, 0.0]);
        let (scale, shift) = (_mm512_set1_ps(scale), _mm512_set1_ps(shift));
        for ((line, values), lanes) in lines.iter_mut().zip(whole).zip(job.lanes.iter().cycle()) {
            let values = _mm512_cvtepi32_ps(_mm512_cvtepu8_epi32(cast(*values)));
            let centred = _mm512_sub_ps(_mm512_fmadd_ps(values, scale, shift), cast(lanes.mean));
            let result = _mm512_div_ps(centred, cast(lanes.std));
            if streamed {
                // SAFETY: `line` is sixteen floats, and lies a multiple of 64 bytes from an aligned address. The
                // caller of `Normalizer::run` adds the fence.
                unsafe { _mm512_stream_ps(line.as_mut_ptr(), result) };
            } else {
                *line = cast(result);
            }
        }
        job.rest::<u8>(row_rest, lines.len(), rest);
    }
}
