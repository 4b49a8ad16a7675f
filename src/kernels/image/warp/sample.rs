//! Reads a source at the places of a run.

use std::f64::consts::PI;
use std::sync::LazyLock;

use bytemuck::{bytes_of, pod_read_unaligned};
use smallvec::SmallVec;

use super::Sampling;
use super::places::{NOWHERE, Places, RUN, STEPS};
use crate::kernels::image::rows::{Number, with_common_size, with_number_type};
use crate::kernels::image::{Border, Image, Inter};
use crate::simd::{Simd, vectorized};
use crate::tensor::DType;

/// Which pixels around a place count, and how much.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kernel {
    Nearest,
    Linear,
    Cubic,
    PillowCubic,
    Lanczos,
}

impl Kernel {
    pub fn new(interpolation: Inter, pillow: bool) -> Self {
        match interpolation {
            Inter::Nearest => Self::Nearest,
            Inter::Bilinear | Inter::Area => Self::Linear,
            Inter::Bicubic | Inter::PilCubic if pillow => Self::PillowCubic,
            Inter::Bicubic | Inter::PilCubic => Self::Cubic,
            Inter::Antialias => Self::Lanczos,
        }
    }

    /// The weights along one axis. `TAPS` is the kernel's width.
    #[inline(always)]
    pub fn weights<const TAPS: usize>(self, t: f32) -> [f32; TAPS] {
        let mut weights = [0.0; TAPS];
        match TAPS {
            2 => weights.copy_from_slice(&[1.0 - t, t]),
            4 => {
                let a = if self == Self::PillowCubic { -1.0 } else { -0.75 };
                let near = |t: f32| ((a + 2.0) * t - (a + 3.0)) * t * t + 1.0;
                let far = |t: f32| a * t * (1.0 - t) * (1.0 - t);
                weights.copy_from_slice(&[far(t), near(t), near(1.0 - t), far(1.0 - t)]);
            }
            _ => weights.copy_from_slice(&LANCZOS[(t * STEPS as f32 + 0.5) as usize][..TAPS]),
        }
        weights
    }
}

static LANCZOS: LazyLock<[[f32; 8]; STEPS as usize + 1]> = LazyLock::new(|| {
    let sinc = |x: f64| if x == 0.0 { 1.0 } else { libm::sin(PI * x) / (PI * x) };
    std::array::from_fn(|step| {
        let distances: [f64; 8] =
            std::array::from_fn(|tap| step as f64 / f64::from(STEPS) + 3.0 - tap as f64);
        let weights = distances.map(|x| sinc(x) * sinc(x / 4.0));
        weights.map(|weight| (weight / weights.iter().sum::<f64>()) as f32)
    })
});

pub struct Sampler<'a> {
    pub source: Image<'a>,
    pub kernel: Kernel,
    pub border: Border,
    /// One pixel.
    pub fill: SmallVec<[u8; 32]>,
    pub pillow: bool,
    pub simd: Simd,
    vectors: Option<Vectors>,
}

/// Writes the first so many pixels of a run, and returns a bit for each that is right.
pub type Vectors = unsafe fn(&Sampler, &Places, usize, &mut [u8]) -> u64;

impl<'a> Sampler<'a> {
    pub fn new(source: Image<'a>, kernel: Kernel, sampling: Sampling, pillow: bool, simd: Simd) -> Self {
        let pixel = source.pixel();
        let mut fill = SmallVec::from_elem(0, pixel.bytes());
        let real_part = match pixel.dtype {
            DType::C64 => DType::F32,
            DType::C128 => DType::F64,
            real => real,
        };
        for (value, &level) in fill.chunks_mut(pixel.value_bytes()).zip(sampling.fill.iter().cycle()) {
            with_number_type!(real_part, T => {
                value[..size_of::<T>()].copy_from_slice(bytes_of(&T::nearest(level)));
            });
        }
        // Pillow never blends with the fill.
        let hard_edge = pillow && kernel != Kernel::Nearest && sampling.border == Border::Constant;
        let border = if hard_edge { Border::Edge } else { sampling.border };
        let sampler = Self { source, kernel, border, fill, pillow, simd, vectors: None };
        #[cfg(target_arch = "x86_64")]
        let sampler = Self { vectors: super::avx2::choose(&sampler), ..sampler };
        sampler
    }

    /// What is added to a blend of bytes before its fraction is dropped. Pillow rounds down, and a flat area
    /// must not fall just short of its level.
    #[inline(always)]
    pub fn bias(&self) -> f32 {
        if self.pillow { 1e-3 } else { 0.5 }
    }

    /// Writes the first `count` pixels of a run.
    #[inline(always)]
    pub fn sample(&self, places: &Places, count: usize, target: &mut [u8]) {
        // SAFETY: it was chosen for this sampler, whose `simd` vouches for its instructions.
        let done = self.vectors.map_or(0, |run| unsafe { run(self, places, count, target) });
        let pending = (u64::MAX >> (RUN - count)) & !done;
        if pending != 0 {
            self.sample_each(places, Pending(pending), target);
        }
    }

    fn sample_each(&self, places: &Places, pending: Pending, target: &mut [u8]) {
        match self.kernel {
            Kernel::Nearest => with_common_size!(self.fill.len(),
                N => self.pick(places, pending, N, target),
                _ => self.pick(places, pending, self.fill.len(), target)),
            Kernel::Linear => self.blend::<2, 8>(places, pending, target),
            Kernel::Cubic | Kernel::PillowCubic => self.blend::<4, 16>(places, pending, target),
            Kernel::Lanczos => self.blend::<8, 32>(places, pending, target),
        }
    }

    /// The pixel at a place, which may be beyond the edge.
    #[inline(always)]
    fn pixel(&self, x: i32, y: i32, bytes: usize) -> &[u8] {
        let size = self.source.size();
        match (self.border.source(x as isize, size.width), self.border.source(y as isize, size.height)) {
            (Some(x), Some(y)) => &self.source.bytes()[y * self.source.stride() + x * bytes..][..bytes],
            _ => &self.fill[..bytes],
        }
    }

    #[inline(always)]
    fn pick(&self, places: &Places, pending: Pending, bytes: usize, target: &mut [u8]) {
        for at in pending {
            let pixel = self.pixel(places.whole[0][at], places.whole[1][at], bytes);
            target[at * bytes..][..bytes].copy_from_slice(pixel);
        }
    }

    /// `SPAN` is the bytes of `TAPS` pixels of four.
    fn blend<const TAPS: usize, const SPAN: usize>(
        &self,
        places: &Places,
        pending: Pending,
        target: &mut [u8],
    ) {
        macro_rules! bytes {
            ($channels:literal) => {
                vectorized!(self.simd, self.blend_bytes::<TAPS, SPAN, $channels>(places, pending, target))
            };
        }
        match (self.source.pixel().dtype, self.source.pixel().channels) {
            (DType::U8, 1) => bytes!(1),
            (DType::U8, 3) => bytes!(3),
            (DType::U8, 4) => bytes!(4),
            (dtype, _) => {
                let blend: BlendPixel<Self> = with_number_type!(dtype, T => Self::blend_pixel::<T>);
                self.blend_numbers::<TAPS>(places, pending, target, blend);
            }
        }
    }

    /// The first column and row that count for a pixel, or `None` if it is all fill.
    #[inline(always)]
    fn corner(&self, places: &Places, at: usize, taps: i32) -> Option<(i32, i32)> {
        let (x, y) = (places.whole[0][at] + 1 - taps / 2, places.whole[1][at] + 1 - taps / 2);
        let size = self.source.size();
        let touches = x > -taps && y > -taps && x < size.width as i32 && y < size.height as i32;
        (touches || (self.border != Border::Constant && places.whole[0][at] != NOWHERE)).then_some((x, y))
    }

    /// Whether a square of pixels lies in the source, and if so where it starts.
    #[inline(always)]
    fn offset_inside(&self, x: i32, y: i32, taps: usize, bytes: usize) -> Option<usize> {
        let (x, y, size) = (usize::try_from(x).ok()?, usize::try_from(y).ok()?, self.source.size());
        (x + taps <= size.width && y + taps <= size.height).then(|| y * self.source.stride() + x * bytes)
    }

    /// Blends the rows first, all columns and channels at once, so that the compiler can use vectors.
    #[inline(always)]
    fn blend_bytes<const TAPS: usize, const SPAN: usize, const C: usize>(
        &self,
        places: &Places,
        pending: Pending,
        target: &mut [u8],
    ) {
        let (values, stride) = (self.source.bytes(), self.source.stride());
        for at in pending {
            let target = &mut target[at * C..][..C];
            let Some((x, y)) = self.corner(places, at, TAPS as i32) else {
                target.copy_from_slice(&self.fill[..C]);
                continue;
            };
            let inside = self.offset_inside(x, y, TAPS, C);
            let mut square = [[0; SPAN]; TAPS];
            let (rows, stride) =
                match inside.and_then(|start| values[start..].get(..(TAPS - 1) * stride + SPAN)) {
                    Some(rows) => (rows, stride),
                    None => {
                        for (row, y) in square.iter_mut().zip(y..) {
                            for (pixel, x) in row.chunks_exact_mut(C).zip(x..x + TAPS as i32) {
                                pixel.copy_from_slice(self.pixel(x, y, C));
                            }
                        }
                        (square.as_flattened(), SPAN)
                    }
                };
            let mut columns = [0.0; SPAN];
            for (tap, weight) in self.kernel.weights::<TAPS>(places.fraction[1][at]).into_iter().enumerate() {
                for (sum, &value) in columns.iter_mut().zip(&rows[tap * stride..][..SPAN]) {
                    *sum += weight * f32::from(value);
                }
            }
            let mut sums = [self.bias(); 4];
            for (tap, weight) in self.kernel.weights::<TAPS>(places.fraction[0][at]).into_iter().enumerate() {
                for (sum, value) in sums.iter_mut().zip(&columns[tap * C..][..4]) {
                    *sum += weight * value;
                }
            }
            target.iter_mut().zip(sums).for_each(|(value, sum)| *value = sum as u8);
        }
    }

    fn blend_numbers<const TAPS: usize>(
        &self,
        places: &Places,
        pending: Pending,
        target: &mut [u8],
        blend: BlendPixel<Self>,
    ) {
        let bytes = self.fill.len();
        for at in pending {
            let target = &mut target[at * bytes..][..bytes];
            let Some(corner) = self.corner(places, at, TAPS as i32) else {
                target.copy_from_slice(&self.fill);
                continue;
            };
            let across = self.kernel.weights::<TAPS>(places.fraction[0][at]);
            let down = self.kernel.weights::<TAPS>(places.fraction[1][at]);
            blend(self, corner, &across, &down, target);
        }
    }

    /// One copy serves every filter, which keeps the small builds small.
    fn blend_pixel<T: Number>(&self, (x, y): (i32, i32), across: &[f32], down: &[f32], target: &mut [u8]) {
        let (bytes, stride) = (target.len(), self.source.stride());
        let inside = self.offset_inside(x, y, across.len(), bytes);
        let pixel = |column: usize, row: usize| match inside {
            Some(start) => &self.source.bytes()[start + row * stride + column * bytes..],
            None => self.pixel(x + column as i32, y + row as i32, bytes),
        };
        for (channel, target) in target.chunks_exact_mut(size_of::<T>()).enumerate() {
            let mut sum = 0.0;
            for (row, &down) in down.iter().enumerate() {
                for (column, &across) in across.iter().enumerate() {
                    let value = &pixel(column, row)[channel * size_of::<T>()..][..size_of::<T>()];
                    sum += f64::from(down) * f64::from(across) * pod_read_unaligned::<T>(value).to_f64();
                }
            }
            target.copy_from_slice(bytes_of(&T::nearest(sum)));
        }
    }
}

/// Writes one pixel, from its first column and row and their weights.
type BlendPixel<S> = fn(&S, (i32, i32), &[f32], &[f32], &mut [u8]);

/// The pixels of a run that are still to be written, one bit each.
struct Pending(u64);

impl Iterator for Pending {
    type Item = usize;

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        let first = std::num::NonZero::new(self.0)?.trailing_zeros();
        self.0 &= self.0 - 1;
        Some(first as usize)
    }
}
