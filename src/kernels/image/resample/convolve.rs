//! Resizing with any filter and any real element type.
//!
//! Each sum adds its terms in one order, and vectors run across sums, so floats too come out the same on every
//! instruction set.

use std::num::Wrapping;
use std::ops::{AddAssign, Mul, Range};

use super::{Axis, Job, Kernel};
use crate::kernels::image::rows::{Number, read_numbers, with_number_type, write_numbers};
use crate::simd::vectorized;
use crate::tensor::DType;

/// The channels that the horizontal pass sums at once.
const LANES: usize = 4;

/// What sums are computed in.
pub(super) trait Sum: Copy + Default + AddAssign + Mul<Output = Self> {
    fn weight(weight: f64) -> Self;

    fn load(dtype: DType, row: &[u8], values: &mut [Self]);

    /// The value that a sum of the first pass enters the second one with.
    #[inline(always)]
    fn settle(self) -> Self {
        self
    }

    fn store(dtype: DType, sums: &[Self], row: &mut [u8]);
}

/// Pillow's arithmetic for bytes: weights with 22 fractional bits, and bytes again between the passes.
impl Sum for Wrapping<i32> {
    fn weight(weight: f64) -> Self {
        Self((weight * f64::from(1 << 22) + 0.5f64.copysign(weight)) as i32)
    }

    #[inline(always)]
    fn load(_: DType, row: &[u8], values: &mut [Self]) {
        values.iter_mut().zip(row).for_each(|(value, &byte)| *value = Self(byte.into()));
    }

    #[inline(always)]
    fn settle(self) -> Self {
        Self((self.0.wrapping_add(1 << 21) >> 22).clamp(0, 255))
    }

    #[inline(always)]
    fn store(_: DType, sums: &[Self], row: &mut [u8]) {
        row.iter_mut().zip(sums).for_each(|(byte, sum)| *byte = sum.settle().0 as u8);
    }
}

/// For `f32` images, and for bytes under OpenCV's filters.
impl Sum for f32 {
    fn weight(weight: f64) -> Self {
        weight as Self
    }

    #[inline(always)]
    fn load(dtype: DType, row: &[u8], values: &mut [Self]) {
        match dtype {
            DType::U8 => values.iter_mut().zip(row).for_each(|(value, &byte)| *value = byte.into()),
            _ => values.iter_mut().zip(read_numbers(row)).for_each(|(value, number)| *value = number),
        }
    }

    #[inline(always)]
    fn store(dtype: DType, sums: &[Self], row: &mut [u8]) {
        // Adding 2^23 leaves the rounded value in the low bits. Unlike a cast, that vectorises.
        let round = |sum: &Self| (sum.clamp(0.0, 255.0) + 8_388_608.0).to_bits() as u8;
        match dtype {
            DType::U8 => row.iter_mut().zip(sums).for_each(|(byte, sum)| *byte = round(sum)),
            _ => row.copy_from_slice(bytemuck::cast_slice(sums)),
        }
    }
}

/// For all other element types.
impl Sum for f64 {
    fn weight(weight: f64) -> Self {
        weight
    }

    #[inline(always)]
    fn load(dtype: DType, row: &[u8], values: &mut [Self]) {
        with_number_type!(dtype, T => {
            for (value, number) in values.iter_mut().zip(read_numbers::<T>(row)) {
                *value = Number::to_f64(number);
            }
        });
    }

    #[inline(always)]
    fn store(dtype: DType, sums: &[Self], row: &mut [u8]) {
        match dtype {
            DType::Bool => write_numbers(row, sums.iter().map(|&sum| u8::from(sum > 0.5))),
            _ => {
                with_number_type!(dtype, T => write_numbers(row, sums.iter().map(|&sum| T::nearest(sum))))
            }
        }
    }
}

/// The weights along one axis.
#[derive(Default)]
pub(super) struct Taps<S> {
    /// For each output position, its first source position and its place in `weights`.
    spans: Vec<(usize, Range<usize>)>,
    weights: Vec<S>,
}

impl<S: Sum> Taps<S> {
    pub fn fill(&mut self, job: &Job, axis: &Axis, exact: &mut Vec<f64>) {
        self.spans.clear();
        self.weights.clear();
        for at in axis.kept.clone() {
            let first = axis.weights(job, at, exact);
            self.spans.push((first, self.weights.len()..self.weights.len() + exact.len()));
            self.weights.extend(exact.iter().map(|&weight| S::weight(weight)));
        }
    }

    /// The horizontal pass. `source` starts at the first tap, and both rows have room for `LANES` more values.
    #[inline(always)]
    fn scale_row(&self, source: &[S], channels: usize, target: &mut [S]) {
        // With the count as a constant, the loop over channels goes away.
        match channels {
            1 => self.scale_pixels(source, 1, target),
            3 => self.scale_pixels(source, 3, target),
            _ => self.scale_pixels(source, channels, target),
        }
    }

    #[inline(always)]
    fn scale_pixels(&self, source: &[S], channels: usize, target: &mut [S]) {
        let origin = self.spans[0].0;
        for (x, (first, weights)) in self.spans.iter().enumerate() {
            let weights = &self.weights[weights.clone()];
            // Lanes past the last channel hold rubbish, which the next pixel overwrites.
            for channel in (0..channels).step_by(LANES) {
                let source = &source[(first - origin) * channels + channel..];
                let mut sums = [S::default(); LANES];
                for (tap, &weight) in weights.iter().enumerate() {
                    let values = &source[tap * channels..tap * channels + LANES];
                    (0..LANES).for_each(|lane| sums[lane] += values[lane] * weight);
                }
                target[x * channels + channel..][..LANES].copy_from_slice(&sums);
            }
        }
    }

    /// The number of output positions.
    pub fn len(&self) -> usize {
        self.spans.len()
    }

    /// An output position's first source position, and its weights.
    pub fn at(&self, index: usize) -> (usize, &[S]) {
        let (first, weights) = &self.spans[index];
        (*first, &self.weights[weights.clone()])
    }

    pub fn sources(&self) -> impl Iterator<Item = Range<usize>> {
        self.spans.iter().map(|(first, weights)| *first..first + weights.len())
    }

    pub fn all_sources(&self) -> Range<usize> {
        let (last, weights) = self.at(self.len() - 1);
        self.at(0).0..last + weights.len()
    }
}

#[derive(Default)]
pub(super) struct Convolve<S> {
    columns: Taps<S>,
    rows: Taps<S>,
    exact_weights: Vec<f64>,
    height_first: bool,
    /// A row at the source's width, and one at the output's. Each has room for `LANES` more values.
    unscaled: Vec<S>,
    scaled: Vec<S>,
    /// The latest `depth` rows as the vertical pass takes them: unscaled if it comes first, else scaled.
    ring: Vec<S>,
    depth: usize,
    row: Vec<u8>,
}

impl<S: Sum> Convolve<S> {
    fn ring_row_len(&self) -> usize {
        if self.height_first { self.unscaled.len() } else { self.scaled.len() }
    }

    #[inline(always)]
    fn hold_row(&mut self, job: &Job, y: usize, row: &[u8]) {
        let len = self.ring_row_len();
        let held = &mut self.ring[y % self.depth * len..][..len];
        if self.height_first {
            return S::load(job.pixel.dtype, row, held);
        }
        S::load(job.pixel.dtype, row, &mut self.unscaled);
        self.columns.scale_row(&self.unscaled, job.pixel.channels, held);
        held.iter_mut().for_each(|sum| *sum = sum.settle());
    }

    #[inline(always)]
    fn blend_rows(&mut self, job: &Job, index: usize, rows: Range<usize>) {
        let sums = if self.height_first { &mut self.unscaled[..] } else { &mut self.scaled[..] };
        sums.fill(S::default());
        for (y, &weight) in rows.zip(self.rows.at(index).1) {
            let held = &self.ring[y % self.depth * sums.len()..];
            sums.iter_mut().zip(held).for_each(|(sum, &value)| *sum += value * weight);
        }
        if self.height_first {
            sums.iter_mut().for_each(|sum| *sum = sum.settle());
            self.columns.scale_row(&self.unscaled, job.pixel.channels, &mut self.scaled);
        }
        S::store(job.pixel.dtype, &self.scaled[..self.scaled.len() - LANES], &mut self.row);
    }
}

impl<S: Sum> Kernel for Convolve<S> {
    fn start(&mut self, job: &Job, rows: &mut Vec<Range<usize>>) -> Range<usize> {
        self.height_first = job.height_first();
        self.columns.fill(job, &job.columns, &mut self.exact_weights);
        self.rows.fill(job, &job.rows, &mut self.exact_weights);
        rows.extend(self.rows.sources());
        let columns = self.columns.all_sources();
        self.depth = rows.iter().map(Range::len).max().unwrap_or(1);
        self.unscaled.resize(columns.len() * job.pixel.channels + LANES, S::default());
        self.scaled.resize(job.columns.kept.len() * job.pixel.channels + LANES, S::default());
        self.ring.resize(self.depth * self.ring_row_len(), S::default());
        self.row.resize(job.columns.kept.len() * job.pixel.bytes(), 0);
        columns
    }

    fn take(&mut self, job: &Job, y: usize, row: &[u8]) {
        vectorized!(job.simd, self.hold_row(job, y, row));
    }

    fn make(&mut self, job: &Job, index: usize, rows: Range<usize>) -> &[u8] {
        vectorized!(job.simd, self.blend_rows(job, index, rows));
        &self.row
    }
}
