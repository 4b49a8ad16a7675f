//! Borrowed images.

use crate::error::{Error, Result, require};
use crate::kernels::geometry::{Rect, Size};
use crate::limits::Limit;
use crate::tensor::{DType, Element};

/// What one pixel is made of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Pixel {
    pub dtype: DType,
    pub channels: usize,
}

impl Pixel {
    pub const RGB: Self = Self { dtype: DType::U8, channels: 3 };
    pub const GREY: Self = Self { dtype: DType::U8, channels: 1 };

    pub fn value_bytes(self) -> usize {
        self.dtype.size().unwrap_or(0)
    }

    pub fn bytes(self) -> usize {
        self.value_bytes() * self.channels
    }
}

/// Rows of pixels whose channels are interleaved. It has at least one pixel.
#[derive(Clone, Copy, Debug)]
pub struct Image<'a> {
    bytes: &'a [u8],
    size: Size,
    pixel: Pixel,
    /// Bytes from one row to the next.
    stride: usize,
}

impl<'a> Image<'a> {
    /// An image of `[height, width, channels]` values.
    pub fn new<T: Element>(values: &'a [T], size: Size, channels: usize) -> Result<Self> {
        Self::from_raw(bytemuck::cast_slice(values), size, Pixel { dtype: T::DTYPE, channels })
    }

    pub(super) fn from_raw(bytes: &'a [u8], size: Size, pixel: Pixel) -> Result<Self> {
        let Size { height, width } = size;
        let stride = width.saturating_mul(pixel.value_bytes()).saturating_mul(pixel.channels);
        require!(
            !bytes.is_empty() && stride.checked_mul(height) == Some(bytes.len()),
            "{} bytes do not make a {height} x {width} image with {} {} channels",
            bytes.len(),
            pixel.channels,
            pixel.dtype
        );
        Ok(Self { bytes, size, pixel, stride })
    }

    /// The height and width.
    pub fn size(&self) -> Size {
        self.size
    }

    /// A part of the image. Nothing is copied.
    pub fn crop(self, part: Rect) -> Result<Self> {
        check_inside(part, self.size)?;
        let start = part.top * self.stride + part.left * self.pixel.bytes();
        Ok(Self { bytes: &self.bytes[start..], size: part.size(), ..self })
    }

    pub(super) fn pixel(&self) -> Pixel {
        self.pixel
    }

    /// Everything from the first pixel on, which may be more than the image.
    pub(super) fn bytes(&self) -> &'a [u8] {
        self.bytes
    }

    pub(super) fn stride(&self) -> usize {
        self.stride
    }

    /// How many values it has.
    pub(super) fn value_count(&self) -> usize {
        self.size.height * self.size.width * self.pixel.channels
    }

    /// An image of this one's size and type.
    pub(super) fn with_bytes<'b>(&self, bytes: &'b [u8]) -> Result<Image<'b>> {
        Image::from_raw(bytes, self.size, self.pixel)
    }

    /// The pixels in the longest runs that lie end to end: one for all, or one for each row.
    pub(super) fn runs(self) -> impl ExactSizeIterator<Item = &'a [u8]> {
        let row_bytes = self.size.width * self.pixel.bytes();
        let rows = if self.stride == row_bytes { self.size.height } else { 1 };
        (0..self.size.height / rows).map(move |y| &self.bytes[y * self.stride..][..rows * row_bytes])
    }

    /// Each of the [`Image::runs`], with its part of a target that has as many pixels as the image.
    pub(super) fn runs_into(self, target: &mut [u8]) -> impl Iterator<Item = (&'a [u8], &mut [u8])> {
        let runs = self.runs();
        let targets = target.chunks_mut(target.len() / runs.len());
        runs.zip(targets)
    }

    pub(super) fn row(&self, y: usize) -> &'a [u8] {
        &self.bytes[y * self.stride..][..self.size.width * self.pixel.bytes()]
    }
}

/// The bytes of a target that must hold an image of this size and type.
pub(super) fn target_bytes<T: Element + bytemuck::Pod>(
    target: &mut [T],
    size: Size,
    pixel: Pixel,
) -> Result<&mut [u8]> {
    let count = size.height.saturating_mul(size.width).saturating_mul(pixel.channels);
    require!(
        (T::DTYPE, target.len()) == (pixel.dtype, count),
        "the target must hold {count} {} values, not {} {} values",
        pixel.dtype,
        target.len(),
        T::DTYPE
    );
    Ok(bytemuck::cast_slice_mut(target))
}

/// Fails unless `part` is a rectangle of at least one pixel within an image of this size.
pub(super) fn check_inside(part: Rect, size: Size) -> Result<()> {
    let fits = |start: usize, len: usize, room: usize| len > 0 && len <= room && start <= room - len;
    if fits(part.top, part.height, size.height) && fits(part.left, part.width, size.width) {
        return Ok(());
    }
    Err(Error::sample(format_args!(
        "a {} x {} crop at row {}, column {} does not fit in a {} x {} image",
        part.height, part.width, part.top, part.left, size.height, size.width
    )))
}

/// Fails unless an image of this size may be made.
pub(super) fn check_pixel_count(size: Size) -> Result<()> {
    let Size { height, width } = size;
    match (height as u64).saturating_mul(width as u64) {
        0 => Err(Error::sample(format_args!("a {height} x {width} image has no pixels"))),
        pixels => {
            Limit::ImagePixels.check(pixels, format_args!("a {height} x {width} image has too many pixels"))
        }
    }
}
