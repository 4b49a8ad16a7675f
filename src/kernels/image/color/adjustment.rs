//! What can be done to an image's colours.

use crate::error::{Error, Result};
use crate::kernels::image::view::Pixel;
use crate::tensor::DType;

/// Whose pixels a colour operation gives. They differ in rounding, and in how they equalise.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Library {
    /// OpenCV's, which MindSpore gives for arrays.
    #[default]
    OpenCv,
    /// Pillow's, which MindSpore gives for PIL images.
    Pillow,
}

/// One change of colours. Integers saturate; floats are not clipped, except by `Gamma`.
///
/// With a factor of 1 the image stays as it is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Adjustment {
    /// Multiplies the values by a factor.
    Brightness(f64),
    /// Multiplies each value's distance from the mean grey by a factor.
    Contrast(f64),
    /// Multiplies each value's distance from its pixel's grey by a factor.
    Saturation(f64),
    /// Multiplies each value's distance from a 3 x 3 average by a factor. The outermost pixels stay.
    Sharpness(f64),
    /// Turns the hue by this part of a circle.
    Hue(f64),
    /// `white * gain * (value / white) ^ gamma`, where white is 1 for floats and else 255.
    Gamma {
        /// The exponent.
        gamma: f64,
        /// The multiplier.
        gain: f64,
    },
    /// Adds one amount each to red, green and blue.
    Shift([f64; 3]),
    /// `255 - value`.
    Invert,
    /// Inverts the values from `low` to `high`, both included.
    Solarize {
        /// The lowest value that is inverted.
        low: f64,
        /// The highest.
        high: f64,
    },
    /// Keeps so many of each byte's highest bits.
    Posterize(u8),
    /// Stretches each channel of bytes so that it reaches from black to white.
    AutoContrast {
        /// The percentage of the pixels, at each end, that is left out in finding the channel's range.
        cutoff: f64,
        /// Levels that are left out too.
        ignored: Levels,
    },
    /// Flattens the histogram of each channel of bytes.
    Equalize,
}

/// A set of levels from 0 to 255.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Levels([u64; 4]);

impl Levels {
    pub(super) fn contains(self, level: usize) -> bool {
        self.0[level / 64] >> (level % 64) & 1 == 1
    }
}

impl FromIterator<u8> for Levels {
    fn from_iter<I: IntoIterator<Item = u8>>(levels: I) -> Self {
        let mut words = [0; 4];
        levels.into_iter().for_each(|level| words[usize::from(level / 64)] |= 1 << (level % 64));
        Self(words)
    }
}

impl Adjustment {
    /// Fails unless it is defined for such pixels.
    pub(super) fn accept(self, Pixel { dtype, channels }: Pixel) -> Result<()> {
        check_dtype(dtype, matches!(self, Self::Posterize(_) | Self::AutoContrast { .. } | Self::Equalize))?;
        match self {
            Self::Shift(_) => check_channels(channels, &[3]),
            Self::Contrast(_)
            | Self::Saturation(_)
            | Self::Hue(_)
            | Self::AutoContrast { .. }
            | Self::Equalize => check_channels(channels, &[1, 3]),
            _ => Ok(()),
        }
    }

    pub(super) fn changes_nothing(self, channels: usize) -> bool {
        match self {
            Self::Saturation(_) | Self::Hue(_) if channels == 1 => true,
            Self::Brightness(factor)
            | Self::Contrast(factor)
            | Self::Saturation(factor)
            | Self::Sharpness(factor) => factor == 1.0,
            Self::Posterize(bits) => bits >= 8,
            _ => false,
        }
    }
}

/// Fails unless the values are integers or floats, or even uint8.
pub(in crate::kernels::image) fn check_dtype(dtype: DType, only_bytes: bool) -> Result<()> {
    let is_number = dtype.is_real() && dtype != DType::Bool;
    if dtype == DType::U8 || (is_number && !only_bytes) {
        return Ok(());
    }
    let expected = if only_bytes { "uint8" } else { "integers or floats" };
    Err(Error::sample(format_args!("expected an image of {expected}, not of {dtype}")))
}

/// Fails unless the number of channels is one of these. An empty list allows all.
pub(in crate::kernels::image) fn check_channels(channels: usize, allowed: &[usize]) -> Result<()> {
    if allowed.is_empty() || allowed.contains(&channels) {
        return Ok(());
    }
    let counts = allowed.iter().map(usize::to_string).collect::<Vec<_>>().join(" or ");
    let plural = if allowed == [1] { "" } else { "s" };
    Err(Error::sample(format_args!("expected an image with {counts} channel{plural}, not {channels}")))
}
