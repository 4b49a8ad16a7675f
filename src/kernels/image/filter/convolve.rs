//! Convolution in floating point, for any kernel and element type.

use std::ops::{AddAssign, Mul};

use super::extend_row;
use crate::kernels::image::rows::{Number, read_numbers, with_number_type};
use crate::kernels::image::{Border, Image};
use crate::simd::{Simd, vectorized};
use crate::tensor::DType;

/// The weights of a convolution.
#[derive(Clone, Copy)]
pub enum Weights<'a> {
    /// The product of a row and a column.
    Separable { across: &'a [f64], down: &'a [f64] },
    /// One row after another.
    Full { values: &'a [f64], width: usize },
}

#[derive(Default)]
pub struct Floats {
    single: Rows<f32>,
    double: Rows<f64>,
}

impl Floats {
    /// `target` has a value for each of the source, which are real numbers. No axis of `weights` is empty.
    pub fn convolve<T: Number>(
        &mut self,
        source: Image,
        weights: Weights,
        border: Border,
        target: &mut [T],
        simd: Simd,
    ) {
        let rows = target.chunks_exact_mut(source.size().width * source.pixel().channels).enumerate();
        let dtype = source.pixel().dtype;
        if size_of::<T>() <= 4 && (source.pixel().value_bytes() <= 2 || dtype == DType::F32) {
            rows.for_each(|(y, row)| write(self.single.sum(source, weights, border, y, simd), row, simd));
        } else {
            rows.for_each(|(y, row)| write(self.double.sum(source, weights, border, y, simd), row, simd));
        }
    }
}

fn write<F: Number, T: Number>(sums: &[F], row: &mut [T], simd: Simd) {
    vectorized!(simd, {
        for (value, sum) in row.iter_mut().zip(sums) {
            *value = T::nearest(sum.to_f64());
        }
    });
}

#[derive(Default)]
struct Rows<F> {
    /// Source rows, weighted and summed, with their border.
    padded: Vec<F>,
    sums: Vec<F>,
}

impl<F: Number + AddAssign + Mul<Output = F>> Rows<F> {
    /// Row `y` of the result.
    fn sum(&mut self, source: Image, weights: Weights, border: Border, y: usize, simd: Simd) -> &[F] {
        self.sums.clear();
        self.sums.resize(source.size().width * source.pixel().channels, F::zeroed());
        let top = |height: usize| y as isize - (height / 2) as isize;
        match weights {
            Weights::Separable { across, down } => {
                self.add(source, across, down, top(down.len()), border, simd)
            }
            Weights::Full { values, width } => {
                for (across, y) in values.chunks_exact(width).zip(top(values.len() / width)..) {
                    self.add(source, across, &[1.0], y, border, simd);
                }
            }
        }
        &self.sums
    }

    /// Adds the rows from `top` on, weighted by the product of `across` and `down`.
    fn add(&mut self, source: Image, across: &[f64], down: &[f64], top: isize, border: Border, simd: Simd) {
        let (size, channels, before) = (source.size(), source.pixel().channels, across.len() / 2);
        self.padded.clear();
        self.padded.resize((size.width + across.len() - 1) * channels, F::zeroed());
        for (&weight, y) in down.iter().zip(top..) {
            let Some(y) = border.source(y, size.height) else { continue };
            let middle = &mut self.padded[before * channels..];
            with_number_type!(source.pixel().dtype, S => {
                let values = read_numbers::<S>(source.row(y)).map(|value| F::nearest(value.to_f64()));
                vectorized!(simd, add_weighted(middle, values, F::nearest(weight)));
            });
        }
        extend_row(&mut self.padded, before, size.width, channels, border, F::zeroed());
        for (tap, &weight) in across.iter().enumerate() {
            let values = self.padded[tap * channels..].iter().copied();
            vectorized!(simd, add_weighted(&mut self.sums, values, F::nearest(weight)));
        }
    }
}

#[inline(always)]
fn add_weighted<F: Copy + AddAssign + Mul<Output = F>>(
    sums: &mut [F],
    values: impl Iterator<Item = F>,
    weight: F,
) {
    for (sum, value) in sums.iter_mut().zip(values) {
        *sum += weight * value;
    }
}
