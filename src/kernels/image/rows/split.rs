//! Separates the channels of a row.

use super::with_common_size;
use crate::kernels::image::view::Pixel;
use crate::simd::{Simd, vectorized};

/// Writes each channel of `row` to `target`, where the channels start `plane_stride` bytes apart.
pub fn split(row: &[u8], pixel: Pixel, target: &mut [u8], plane_stride: usize, simd: Simd) {
    match (pixel.value_bytes(), pixel.channels) {
        (1, 3) => vectorized!(simd, split_three::<1>(row, target, plane_stride)),
        (4, 3) => vectorized!(simd, split_three::<4>(row, target, plane_stride)),
        (value_bytes, channels) => {
            for (channel, plane) in target.chunks_mut(plane_stride).take(channels).enumerate() {
                let row = &row[channel * value_bytes..];
                copy_values(row, pixel.bytes(), plane, value_bytes, value_bytes);
            }
        }
    }
}

/// Copies pieces of `bytes` that lie `source_step` apart to places that lie `target_step` apart.
pub fn copy_values(source: &[u8], source_step: usize, target: &mut [u8], target_step: usize, bytes: usize) {
    let pairs = target.chunks_mut(target_step).zip(source.chunks(source_step));
    with_common_size!(bytes,
        N => pairs.for_each(|(target, source)| target[..N].copy_from_slice(&source[..N])),
        _ => pairs.for_each(|(target, source)| target[..bytes].copy_from_slice(&source[..bytes]))
    );
}

#[inline(always)]
fn split_three<const N: usize>(row: &[u8], target: &mut [u8], plane_stride: usize) {
    let pixels = row.as_chunks::<N>().0.as_chunks::<3>().0;
    let (first, rest) = target.split_at_mut(plane_stride);
    let (second, third) = rest.split_at_mut(plane_stride);
    let first = first.as_chunks_mut().0.iter_mut();
    let planes = first.zip(second.as_chunks_mut().0).zip(third.as_chunks_mut().0);
    for (((first, second), third), pixel) in planes.zip(pixels) {
        [*first, *second, *third] = *pixel;
    }
}
