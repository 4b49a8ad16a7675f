//! Adjustments on every type but uint8, a row at a time in `f64`.

use super::hue::{hsv_to_rgb, rgb_to_hsv};
use super::{Adjustment, Library, grey};
use crate::kernels::image::rows::{Number, read_numbers, with_number_type, write_numbers};
use crate::kernels::image::view::Image;
use crate::tensor::DType;

/// Replaces `values` with the numbers in these bytes.
pub fn read(bytes: &[u8], dtype: DType, values: &mut Vec<f64>) {
    values.clear();
    with_number_type!(dtype, T => values.extend(read_numbers::<T>(bytes).map(Number::to_f64)));
}

/// Writes the nearest numbers of this type.
pub fn write(values: &[f64], dtype: DType, bytes: &mut [u8]) {
    with_number_type!(dtype, T => write_numbers(bytes, values.iter().map(|&value| T::nearest(value))));
}

/// OpenCV's grey of a pixel that has one channel, or red, green and blue.
pub fn grey_of(pixel: &[f64], dtype: DType) -> f64 {
    let weigh =
        |weights: [f64; 3]| pixel.iter().zip(weights).map(|(value, weight)| value * weight).sum::<f64>();
    match pixel {
        [level] => *level,
        _ if dtype.is_float() => weigh([0.299, 0.587, 0.114]),
        _ => (weigh(grey::weights(Library::OpenCv).map(f64::from)) / 65536.0 + 0.5).floor(),
    }
}

/// `image` suits the adjustment, and `target` has its size.
pub fn run(image: Image, adjustment: Adjustment, target: &mut [u8]) {
    let (size, dtype, channels) = (image.size(), image.pixel().dtype, image.pixel().channels);
    let rounded = |value: f64| if dtype.is_float() { value } else { value.round_ties_even() };
    let mean = if let Adjustment::Contrast(_) = adjustment { rounded(mean_grey(image)) } else { 0.0 };
    let (mut row, mut columns, mut neighbours) = (Vec::new(), Vec::new(), Vec::new());
    for (y, target) in target.chunks_mut(target.len() / size.height).enumerate() {
        read(image.row(y), dtype, &mut row);
        match adjustment {
            Adjustment::Brightness(factor) => map(&mut row, |value| value * f64::from(factor as f32)),
            Adjustment::Contrast(factor) => map(&mut row, |value| blend(value, mean, factor)),
            Adjustment::Saturation(factor) => row.chunks_mut(channels).for_each(|pixel| {
                let base = grey_of(pixel, dtype);
                map(pixel, |value| blend(value, base, factor));
            }),
            Adjustment::Sharpness(factor) if y > 0 && y + 1 < size.height => {
                read(image.row(y - 1), dtype, &mut columns);
                read(image.row(y + 1), dtype, &mut neighbours);
                columns
                    .iter_mut()
                    .zip(&row)
                    .zip(&neighbours)
                    .for_each(|((sum, own), below)| *sum += own + below);
                for at in channels..row.len() - channels {
                    let sum = columns[at - channels] + columns[at] + columns[at + channels] + 4.0 * row[at];
                    row[at] = blend(row[at], rounded(sum / 13.0), factor);
                }
            }
            Adjustment::Hue(turns) => row.as_chunks_mut().0.iter_mut().for_each(|pixel| {
                let [hue, saturation, value] = rgb_to_hsv(*pixel);
                *pixel = hsv_to_rgb([hue + turns, saturation, value]);
            }),
            Adjustment::Gamma { gamma, gain } if dtype.is_float() => {
                map(&mut row, |value| (gain * libm::pow(value.max(0.0), gamma)).clamp(0.0, 1.0));
            }
            Adjustment::Gamma { gamma, gain } => {
                map(&mut row, |value| 255.0 * gain * libm::pow(value.max(0.0) / 255.0, gamma));
            }
            Adjustment::Shift(amounts) => {
                row.iter_mut().zip(amounts.iter().cycle()).for_each(|(value, amount)| *value += amount);
            }
            Adjustment::Invert => map(&mut row, |value| 255.0 - value),
            Adjustment::Solarize { low, high } => {
                map(&mut row, |value| if (low..=high).contains(&value) { 255.0 - value } else { value });
            }
            // The first and last row are not sharpened, and the others here take only uint8.
            Adjustment::Sharpness(_)
            | Adjustment::Posterize(_)
            | Adjustment::AutoContrast { .. }
            | Adjustment::Equalize => {}
        }
        write(&row, dtype, target);
    }
}

fn map(values: &mut [f64], formula: impl Fn(f64) -> f64) {
    values.iter_mut().for_each(|value| *value = formula(*value));
}

fn blend(value: f64, base: f64, factor: f64) -> f64 {
    base + factor * (value - base)
}

fn mean_grey(image: Image) -> f64 {
    let (size, pixel) = (image.size(), image.pixel());
    let mut row = Vec::new();
    let sums = (0..size.height).map(|y| {
        read(image.row(y), pixel.dtype, &mut row);
        row.chunks(pixel.channels).map(|values| grey_of(values, pixel.dtype)).sum::<f64>()
    });
    sums.sum::<f64>() / (size.height * size.width) as f64
}
