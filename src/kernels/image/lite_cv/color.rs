//! Changes of colour and of colour space.

use bytemuck::Pod;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use crate::error::Result;
use crate::kernels::image::Image;
use crate::kernels::image::color::{self, check_channels, check_dtype, grey, wide};
pub use crate::kernels::image::color::{Adjustment, ColorScratch, Levels, Library};
use crate::kernels::image::view::{Pixel, target_bytes};
use crate::simd::{Simd, vectorized};
use crate::tensor::{DType, Element};

/// Carries out adjustments in turn, in as few passes as they allow. `library` matters only for uint8.
pub fn adjust_colors<T: Element + Pod>(
    source: Image,
    adjustments: &[Adjustment],
    library: Library,
    target: &mut [T],
    simd: Simd,
    scratch: &mut ColorScratch,
) -> Result<()> {
    let adjustments: SmallVec<[_; 6]> = adjustments.iter().map(|&adjustment| (adjustment, library)).collect();
    color::adjust(source, &adjustments, target_bytes(target, source.size(), source.pixel())?, simd, scratch)
}

/// A change of an image's channels, by OpenCV's name. A new alpha is opaque: 1 for floats, else the type's largest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(extend("x-aliases" = {
    "COLOR_RGB2RGBA": "COLOR_BGR2BGRA",
    "COLOR_RGBA2RGB": "COLOR_BGRA2BGR",
    "COLOR_RGB2BGRA": "COLOR_BGR2RGBA",
    "COLOR_BGRA2RGB": "COLOR_RGBA2BGR",
    "COLOR_RGB2BGR": "COLOR_BGR2RGB",
    "COLOR_RGBA2BGRA": "COLOR_BGRA2RGBA",
    "COLOR_GRAY2RGB": "COLOR_GRAY2BGR",
    "COLOR_GRAY2RGBA": "COLOR_GRAY2BGRA",
}))]
pub enum ConvertMode {
    /// Adds alpha. Also `COLOR_RGB2RGBA`.
    #[serde(rename = "COLOR_BGR2BGRA", alias = "COLOR_RGB2RGBA")]
    RgbToRgba,
    /// Drops alpha. Also `COLOR_RGBA2RGB`.
    #[serde(rename = "COLOR_BGRA2BGR", alias = "COLOR_RGBA2RGB")]
    RgbaToRgb,
    /// Swaps red and blue, and adds alpha. Also `COLOR_RGB2BGRA`.
    #[serde(rename = "COLOR_BGR2RGBA", alias = "COLOR_RGB2BGRA")]
    RgbToBgra,
    /// Swaps red and blue, and drops alpha. Also `COLOR_BGRA2RGB`.
    #[serde(rename = "COLOR_RGBA2BGR", alias = "COLOR_BGRA2RGB")]
    RgbaToBgr,
    /// Swaps red and blue. Also `COLOR_RGB2BGR`.
    #[serde(rename = "COLOR_BGR2RGB", alias = "COLOR_RGB2BGR")]
    RgbToBgr,
    /// Swaps red and blue, and keeps alpha. Also `COLOR_RGBA2BGRA`.
    #[serde(rename = "COLOR_BGRA2RGBA", alias = "COLOR_RGBA2BGRA")]
    RgbaToBgra,
    /// The grey of BGR.
    #[serde(rename = "COLOR_BGR2GRAY")]
    BgrToGray,
    /// The grey of RGB.
    #[serde(rename = "COLOR_RGB2GRAY")]
    RgbToGray,
    /// Repeats grey three times. Also `COLOR_GRAY2RGB`.
    #[serde(rename = "COLOR_GRAY2BGR", alias = "COLOR_GRAY2RGB")]
    GrayToRgb,
    /// Repeats grey three times, and adds alpha. Also `COLOR_GRAY2RGBA`.
    #[serde(rename = "COLOR_GRAY2BGRA", alias = "COLOR_GRAY2RGBA")]
    GrayToRgba,
    /// The grey of BGRA.
    #[serde(rename = "COLOR_BGRA2GRAY")]
    BgraToGray,
    /// The grey of RGBA.
    #[serde(rename = "COLOR_RGBA2GRAY")]
    RgbaToGray,
}

impl ConvertMode {
    /// The channels of the result.
    pub fn channels(self) -> usize {
        match self {
            Self::BgrToGray | Self::RgbToGray | Self::BgraToGray | Self::RgbaToGray => 1,
            Self::RgbaToRgb | Self::RgbaToBgr | Self::RgbToBgr | Self::GrayToRgb => 3,
            Self::RgbToRgba | Self::RgbToBgra | Self::RgbaToBgra | Self::GrayToRgba => 4,
        }
    }

    /// The channels that a source may have. Like OpenCV, it goes by the image and not by the mode's name.
    pub(in crate::kernels::image) fn source_channels(self) -> &'static [usize] {
        match self {
            Self::GrayToRgb | Self::GrayToRgba => &[1],
            _ if self.channels() == 1 => &[3, 4],
            _ => &[1, 3, 4],
        }
    }

    fn swaps(self) -> bool {
        use ConvertMode::*;
        matches!(self, RgbToBgra | RgbaToBgr | RgbToBgr | RgbaToBgra | BgrToGray | BgraToGray)
    }
}

/// Reorders, adds or drops channels, or makes them grey: OpenCV's `cvtColor`.
pub fn convert_color<T: Element + Pod>(
    source: Image,
    mode: ConvertMode,
    target: &mut [T],
    simd: Simd,
) -> Result<()> {
    let pixel = Pixel { channels: mode.channels(), ..source.pixel() };
    convert_bytes(source, mode, Library::OpenCv, target_bytes(target, source.size(), pixel)?, simd)
}

/// Swaps the first and third of three channels.
pub fn rgb_to_bgr<T: Element + Pod>(source: Image, target: &mut [T], simd: Simd) -> Result<()> {
    convert_color(source, ConvertMode::RgbToBgr, target, simd)
}

/// For uint8, `(9798 * red + 19235 * green + 3735 * blue + 16384) >> 15`.
pub fn rgb_to_gray<T: Element + Pod>(source: Image, target: &mut [T], simd: Simd) -> Result<()> {
    convert_color(source, ConvertMode::RgbToGray, target, simd)
}

/// [`convert_color`] into bytes of the right length.
pub(in crate::kernels::image) fn convert_bytes(
    source: Image,
    mode: ConvertMode,
    library: Library,
    target: &mut [u8],
    simd: Simd,
) -> Result<()> {
    let Pixel { dtype, channels } = source.pixel();
    check_dtype(dtype, false)?;
    check_channels(channels, mode.source_channels())?;
    if dtype != DType::U8 {
        convert_wide(source, mode, target);
        return Ok(());
    }
    let mut weights = grey::weights(library);
    if mode.swaps() {
        weights.reverse();
    }
    for (source, target) in source.runs_into(target) {
        match (channels, mode.channels(), mode.swaps()) {
            (3, 1, _) => grey::weigh(source, target, weights, simd),
            (_, 1, _) => {
                let mut rgb = [0; 3 * 1024];
                for (source, target) in source.chunks(4 * 1024).zip(target.chunks_mut(1024)) {
                    reorder::<4, 3, false>(source, &mut rgb, simd);
                    grey::weigh(&rgb, target, weights, simd);
                }
            }
            (1, 3, _) => reorder::<1, 3, false>(source, target, simd),
            (1, _, _) => reorder::<1, 4, false>(source, target, simd),
            (3, 3, true) => reorder::<3, 3, true>(source, target, simd),
            (3, 4, false) => reorder::<3, 4, false>(source, target, simd),
            (3, 4, true) => reorder::<3, 4, true>(source, target, simd),
            (4, 3, false) => reorder::<4, 3, false>(source, target, simd),
            (4, 3, true) => reorder::<4, 3, true>(source, target, simd),
            (4, 4, true) => reorder::<4, 4, true>(source, target, simd),
            _ => target.copy_from_slice(source),
        }
    }
    Ok(())
}

/// The one of a source's channels that a channel of the result is, or nothing for a new alpha.
#[inline(always)]
fn origin(channel: usize, source_channels: usize, swaps: bool) -> Option<usize> {
    match channel {
        3 => (source_channels == 4).then_some(3),
        _ if source_channels == 1 => Some(0),
        _ => Some(if swaps { 2 - channel } else { channel }),
    }
}

fn reorder<const FROM: usize, const TO: usize, const SWAPS: bool>(
    source: &[u8],
    target: &mut [u8],
    simd: Simd,
) {
    vectorized!(simd, {
        for (target, pixel) in target.as_chunks_mut::<TO>().0.iter_mut().zip(source.as_chunks::<FROM>().0) {
            for (channel, target) in target.iter_mut().enumerate() {
                *target = origin(channel, FROM, SWAPS).map_or(u8::MAX, |origin| pixel[origin]);
            }
        }
    });
}

fn convert_wide(source: Image, mode: ConvertMode, target: &mut [u8]) {
    let Pixel { dtype, channels } = source.pixel();
    let opaque = if dtype.is_float() { 1.0 } else { f64::MAX };
    let (mut row, mut converted) = (Vec::new(), Vec::new());
    for (y, target) in target.chunks_mut(target.len() / source.size().height).enumerate() {
        wide::read(source.row(y), dtype, &mut row);
        converted.clear();
        for pixel in row.chunks_exact(channels) {
            let all = [0, 1, 2, 3]
                .map(|channel| origin(channel, channels, mode.swaps()).map_or(opaque, |at| pixel[at]));
            match mode.channels() {
                1 => converted.push(wide::grey_of(&all[..3], dtype)),
                count => converted.extend(&all[..count]),
            }
        }
        wide::write(&converted, dtype, target);
    }
}
