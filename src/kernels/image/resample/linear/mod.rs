//! OpenCV's bilinear filter on bytes, in its fixed-point arithmetic, so that every byte is the same.
//!
//! Weights have 11 fractional bits. The horizontal pass keeps 7 of them, which leaves the vertical pass in
//! 16-bit lanes.

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
#[cfg(target_arch = "aarch64")]
mod neon;

use std::ops::Range;

#[cfg(target_arch = "x86_64")]
pub(super) use avx2::PIXEL_SHUFFLES;

use super::{Job, Kernel};
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
use crate::simd::Level;
use crate::simd::vectorized;

/// The bytes that a vector load takes from a pixel's offset.
const LOAD: usize = 16;

/// Four output pixels.
#[derive(Clone, Copy, Default)]
struct Quad {
    /// For each pixel, the weights of its left and right source, once for each of up to four channels.
    /// Pixels 0 and 2 come first, then 1 and 3, as they lie in vectors.
    weights: [[[[i16; 2]; 4]; 2]; 2],
    /// Where each pixel's left source starts in a row.
    offsets: [usize; 4],
}

impl Quad {
    #[inline(always)]
    fn weights(&self, pixel: usize) -> [i16; 2] {
        self.weights[pixel % 2][pixel / 2][0]
    }
}

/// 32 values after the horizontal pass, in a cache line of their own.
#[derive(Clone, Copy, Default, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, align(64))]
struct Line([i16; 32]);

#[derive(Default)]
pub(super) struct Linear {
    quads: Vec<Quad>,
    #[cfg(target_arch = "x86_64")]
    windows: avx512::Windows,
    row_weights: Vec<[i16; 2]>,
    /// The latest source row, followed by room for a weightless right neighbour and for a whole load.
    source: Vec<u8>,
    /// The latest even and odd rows after the horizontal pass, with room for whole stores.
    scaled: [Vec<Line>; 2],
    row: Vec<u8>,
}

#[inline(always)]
fn fixed_weights(share: f32) -> [i16; 2] {
    [((1.0 - share) * 2048.0).round_ties_even() as i16, (share * 2048.0).round_ties_even() as i16]
}

impl Linear {
    #[inline(always)]
    fn fill_tables(&mut self, job: &Job, rows: &mut Vec<Range<usize>>) -> Range<usize> {
        let Job { filter, columns, .. } = job;
        self.row_weights.clear();
        for y in job.rows.kept.clone() {
            let (above, share) = job.rows.neighbours(*filter, y);
            rows.push(job.rows.clamp(above)..job.rows.clamp(above + 1) + 1);
            self.row_weights.push(fixed_weights(share));
        }
        let first = columns.clamp(columns.neighbours(*filter, columns.kept.start).0);
        let last = columns.clamp(columns.neighbours(*filter, columns.kept.end - 1).0 + 1);
        self.quads.clear();
        self.quads.resize(columns.kept.len().div_ceil(4), Quad::default());
        for index in 0..columns.kept.len() {
            let x = if job.mirrored { columns.kept.end - 1 - index } else { columns.kept.start + index };
            let (left, share) = columns.neighbours(*filter, x);
            let at_edge = columns.clamp(left) == columns.clamp(left + 1);
            let quad = &mut self.quads[index / 4];
            quad.weights[index % 2][index / 2 % 2] = [fixed_weights(if at_edge { 0.0 } else { share }); 4];
            quad.offsets[index % 4] = (columns.clamp(left).clamp(first, last) - first) * job.pixel.channels;
        }
        first..last + 1
    }
}

impl Kernel for Linear {
    fn start(&mut self, job: &Job, rows: &mut Vec<Range<usize>>) -> Range<usize> {
        let (width, channels) = (job.columns.kept.len(), job.pixel.channels);
        let columns = vectorized!(job.simd, self.fill_tables(job, rows));
        #[cfg(target_arch = "x86_64")]
        {
            self.windows.clear();
            if job.simd.level() >= Level::Avx512 {
                self.windows.fill(&self.quads, width, channels, columns.len() * channels);
            }
        }
        self.source.resize((columns.len() + 1) * channels + LOAD, 0);
        let lines = (self.quads.len() * 4 * channels + 8).div_ceil(32);
        self.scaled.iter_mut().for_each(|row| row.resize(lines, Line::default()));
        self.row.resize(width * channels, 0);
        columns
    }

    fn mirrors(&self) -> bool {
        true
    }

    fn take(&mut self, job: &Job, y: usize, row: &[u8]) {
        let scaled = bytemuck::cast_slice_mut(&mut self.scaled[y % 2]);
        #[cfg(target_arch = "x86_64")]
        if job.simd.level() >= Level::Avx512 && self.windows.fit() {
            // SAFETY: `simd` vouches for AVX-512.
            return unsafe { self.windows.scale_row(row, scaled) };
        }
        self.source[..row.len()].copy_from_slice(row);
        let (quads, source) = (&self.quads[..], &self.source[..]);
        match job.pixel.channels {
            #[cfg(target_arch = "x86_64")]
            channels @ 1..=4 if job.simd.level() >= Level::Avx2 => {
                // SAFETY: `simd` vouches for AVX2. For this job, `start` clamped every offset to the needed
                // columns, made `source` longer than those by `LOAD`, and `scaled` longer than the quads by 8.
                unsafe { avx2::scale_row(source, quads, channels, scaled) }
            }
            #[cfg(target_arch = "aarch64")]
            // SAFETY: `simd` vouches for NEON.
            channels @ 1..=4 if job.simd.level() == Level::Neon => unsafe {
                neon::scale_row(source, quads, channels, scaled)
            },
            1 => scale_row(source, quads, 1, scaled),
            3 => scale_row(source, quads, 3, scaled),
            channels => scale_row(source, quads, channels, scaled),
        }
    }

    fn make(&mut self, job: &Job, index: usize, rows: Range<usize>) -> &[u8] {
        let [above, below] = [rows.start, rows.end - 1].map(|y| bytemuck::cast_slice(&self.scaled[y % 2]));
        let (weights, target) = (self.row_weights[index], &mut self.row[..]);
        let done = match job.simd.level() {
            #[cfg(target_arch = "x86_64")]
            // SAFETY: `simd` vouches for AVX2.
            Level::Avx2 | Level::Avx512 => unsafe { avx2::blend_rows(above, below, weights, target) },
            #[cfg(target_arch = "aarch64")]
            // SAFETY: `simd` vouches for NEON.
            Level::Neon => unsafe { neon::blend_rows(above, below, weights, target) },
            _ => 0,
        };
        blend_rows(&above[done..], &below[done..], weights, &mut target[done..]);
        &self.row
    }
}

#[inline(always)]
fn scale_row(source: &[u8], quads: &[Quad], channels: usize, scaled: &mut [i16]) {
    for (quad, scaled) in quads.iter().zip(scaled.chunks_exact_mut(4 * channels)) {
        for (index, pixel) in scaled.chunks_exact_mut(channels).enumerate() {
            let [left, right] = quad.weights(index).map(i32::from);
            let pair = &source[quad.offsets[index]..][..2 * channels];
            for (channel, value) in pixel.iter_mut().enumerate() {
                let sum = i32::from(pair[channel]) * left + i32::from(pair[channels + channel]) * right;
                *value = (sum >> 4) as i16;
            }
        }
    }
}

#[inline(always)]
fn blend_rows(above: &[i16], below: &[i16], weights: [i16; 2], target: &mut [u8]) {
    let high_half = |value: i16, weight: i16| ((i32::from(value) * i32::from(weight)) >> 16) as i16;
    for ((target, &above), &below) in target.iter_mut().zip(above).zip(below) {
        let sum = high_half(above, weights[0]) + high_half(below, weights[1]);
        *target = ((sum + 2) >> 2).clamp(0, 255) as u8;
    }
}
