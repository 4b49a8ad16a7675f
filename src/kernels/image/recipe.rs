//! What to make of an image, worked out before any pixel is touched.

use super::Border;
use super::resample::{Filter, Resampling};
use super::rows::Formula;
use super::span::Span;
use super::view::{Image, Pixel, check_inside, check_pixel_count};
use crate::error::{Error, Result, require};
use crate::kernels::geometry::{Rect, Size};
use crate::tensor::DType;

/// How far a recipe has got. Operations can be added in this order only.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Stage {
    /// Nothing has been done, so the input may still be a file.
    Start,
    /// The part of the source that matters is being narrowed down.
    Windowed,
    /// The pixels have been resized, padded or flipped. They can still be padded, cropped and flipped.
    Sampled,
    /// The values are floats, which can still be normalised.
    Rescaled,
    /// The values have been normalised or cast.
    Valued,
    /// The layout is final.
    LaidOut,
}

/// Several operations on one image, which [`Recipe::render`] carries out in a single pass.
///
/// They must come in this order: crops; one resize; crops, flips and one padding; rescaling, normalisation and
/// a cast, with planes anywhere among these three.
#[derive(Clone, Debug)]
pub struct Recipe<'a> {
    stage: Stage,
    pub(super) source: Size,
    pub(super) pixel: Pixel,
    /// The part of the source that is resized, and how.
    pub(super) resize: Option<(Rect, Resampling)>,
    /// What is written of the resized image, or else of the source.
    pub(super) rows: Span,
    pub(super) columns: Span,
    pub(super) border: Border,
    /// The last is for all channels from the fourth on.
    pub(super) fill: [u8; 4],
    pub(super) formula: Option<Formula<'a>>,
    pub(super) planar: bool,
    /// Whether the result's shape has an axis for the channels.
    pub(super) has_channel_axis: bool,
    /// Whether the result so far stands for a PIL image.
    pub(super) is_pil: bool,
    /// Whether the resize weights colours by the last channel, as Pillow does.
    pub(super) weighs_by_alpha: bool,
}

impl<'a> Recipe<'a> {
    /// The recipe that copies this image, or any other of its size and type.
    pub fn of(image: Image) -> Self {
        Self::new(image.size(), image.pixel())
    }

    pub(super) fn new(source: Size, pixel: Pixel) -> Self {
        Self {
            stage: Stage::Start,
            source,
            pixel,
            resize: None,
            rows: Span::whole(source.height),
            columns: Span::whole(source.width),
            border: Border::Constant,
            fill: [0; 4],
            formula: None,
            planar: false,
            has_channel_axis: true,
            is_pil: false,
            weighs_by_alpha: false,
        }
    }

    /// The size of the result so far.
    pub fn size(&self) -> Size {
        Size { height: self.rows.len, width: self.columns.len }
    }

    /// The element type of the result so far.
    pub fn dtype(&self) -> DType {
        self.formula.map_or(self.pixel.dtype, |formula| formula.dtype)
    }

    /// Where the point `[x, y]` of the source lands in the result. A pixel's corners have whole coordinates.
    pub fn place(&self, [mut x, mut y]: [f64; 2]) -> [f64; 2] {
        if let Some((window, resampling)) = self.resize {
            x = (x - window.left as f64) * resampling.to.width as f64 / window.width as f64;
            y = (y - window.top as f64) * resampling.to.height as f64 / window.height as f64;
        }
        [self.columns.place(x), self.rows.place(y)]
    }

    /// Keeps a part of the result so far.
    pub fn crop(&mut self, part: Rect) -> Result<&mut Self> {
        self.advance(self.stage <= Stage::Sampled, Stage::Windowed)?;
        check_inside(part, self.size())?;
        self.rows.crop(part.top, part.height, self.border);
        self.columns.crop(part.left, part.width, self.border);
        Ok(self)
    }

    /// Resizes the result so far.
    pub fn resize(&mut self, size: Size, filter: Filter) -> Result<&mut Self> {
        self.advance(self.stage <= Stage::Windowed, Stage::Sampled)?;
        let resampling = Resampling::new(self.size(), size, filter, self.pixel)?;
        // Every filter leaves an image of the right size as it is.
        if size != self.size() {
            self.resize = Some((self.needed(), resampling));
            (self.rows, self.columns) = (Span::whole(size.height), Span::whole(size.width));
            let has_alpha = matches!(self.pixel, Pixel { dtype: DType::U8, channels: 2 | 4 });
            self.weighs_by_alpha = self.is_pil && has_alpha && filter != Filter::PillowNearest;
        }
        Ok(self)
    }

    /// Swaps left and right.
    pub fn flip_horizontal(&mut self) -> Result<&mut Self> {
        self.advance(self.stage <= Stage::Sampled, Stage::Sampled)?;
        self.columns.flipped ^= true;
        Ok(self)
    }

    /// Swaps top and bottom.
    pub fn flip_vertical(&mut self) -> Result<&mut Self> {
        self.advance(self.stage <= Stage::Sampled, Stage::Sampled)?;
        self.rows.flipped ^= true;
        Ok(self)
    }

    /// Puts the result so far at `[top, left]` of a larger image. `fill` is for a constant border: one level for
    /// each of the first three channels, and one for all further ones.
    pub fn pad(
        &mut self,
        size: Size,
        [top, left]: [usize; 2],
        border: Border,
        fill: [u8; 4],
    ) -> Result<&mut Self> {
        check_inside(Rect { top, left, ..Rect::whole(self.size()) }, size)?;
        if size != self.size() {
            self.advance(self.stage <= Stage::Sampled && !self.is_padded(), Stage::Sampled)?;
            check_pixel_count(size)?;
            self.rows.pad(top, size.height);
            self.columns.pad(left, size.width);
            (self.border, self.fill) = (border, fill);
        }
        Ok(self)
    }

    /// Turns each value into the `f32` `value * scale + shift`, with one rounding.
    pub fn rescale(&mut self, scale: f32, shift: f32) -> Result<&mut Self> {
        let in_order = self.formula.is_none_or(|formula| formula == Formula::FLOATS);
        let formula = self.formula_from(in_order, Stage::Rescaled)?;
        (formula.scale, formula.shift) = (scale, shift);
        Ok(self)
    }

    /// Turns each value into the `f32` `(value - mean) / std`. Give one of each, or one for each channel.
    pub fn normalize(&mut self, mean: &'a [f64], std: &'a [f64]) -> Result<&mut Self> {
        check_statistics(mean.len(), self.pixel.channels)?;
        check_statistics(std.len(), self.pixel.channels)?;
        let in_order = self.formula.is_none_or(|formula| formula.statistics.is_none() && formula.is_single());
        self.formula_from(in_order, Stage::Valued)?.statistics = Some((mean, std));
        Ok(self)
    }

    /// Turns uint8 or float32 values into float32 or float16 ones.
    pub fn cast(&mut self, dtype: DType) -> Result<&mut Self> {
        require!(
            matches!((self.dtype(), dtype), (DType::U8 | DType::F32, DType::F32 | DType::F16)),
            "a recipe cannot cast {} to {dtype}",
            self.dtype()
        );
        self.formula_from(true, Stage::Rescaled)?.dtype = dtype;
        Ok(self)
    }

    /// Writes one channel after another, as `[channels, height, width]`.
    pub fn planes(&mut self) -> Result<&mut Self> {
        self.advance(!self.planar, Stage::LaidOut)?;
        self.planar = true;
        Ok(self)
    }

    /// The part of the resized image, or else of the source, that the result shows.
    pub(super) fn needed(&self) -> Rect {
        let Self { rows, columns, .. } = self;
        Rect { top: rows.start, left: columns.start, height: rows.needed, width: columns.needed }
    }

    /// The recipe whose result is [`Recipe::needed`].
    pub(super) fn of_needed(&self) -> Self {
        let [rows, columns] = [self.rows, self.columns].map(Span::of_needed);
        Self { rows, columns, formula: None, planar: false, ..self.clone() }
    }

    pub(super) fn is_padded(&self) -> bool {
        self.rows.is_padded() || self.columns.is_padded()
    }

    fn formula_from(&mut self, in_order: bool, reached: Stage) -> Result<&mut Formula<'a>> {
        self.advance(in_order, reached)?;
        check_real(self.pixel.dtype)?;
        Ok(self.formula.get_or_insert(Formula::FLOATS))
    }

    fn advance(&mut self, in_order: bool, reached: Stage) -> Result<()> {
        require!(
            in_order,
            "the order of a recipe is: crops; one resize; crops, flips and one padding; rescaling, \
             normalisation, a cast and planes"
        );
        self.stage = self.stage.max(reached);
        Ok(())
    }
}

/// Fails unless this many means suit this many channels.
pub(super) fn check_statistics(count: usize, channels: usize) -> Result<()> {
    if count == 1 || count == channels {
        return Ok(());
    }
    Err(Error::sample(format_args!(
        "mean and std have {count} values, but the image has {channels} channels"
    )))
}

/// Fails unless the values are real numbers or bools.
pub(super) fn check_real(dtype: DType) -> Result<()> {
    if dtype.is_real() {
        return Ok(());
    }
    Err(Error::sample(format_args!("expected an image of real numbers, not of {dtype}")))
}
