//! The end of a recipe: padding, flips, values and layout, on their way into the output.

use std::ops::Range;

use super::Border;
use super::recipe::Recipe;
use super::rows::{self, Normalizer, Stores};
use super::view::Image;
use crate::error::Result;
use crate::kernels::row_sink::RowSink;
use crate::simd::Simd;
use crate::tensor::Tensor;

/// Rows are gathered into bands of about this many bytes, so that short ones share the cost of a call.
const BAND_BYTES: usize = 8 << 10;

#[derive(Default)]
pub(super) struct WriterScratch {
    band: Vec<u8>,
    fill: Vec<u8>,
    planes: Vec<u8>,
    normalizer: Normalizer,
}

/// Takes the needed pixels of a recipe: a whole image, or row by row if there is no padding.
pub(super) struct Writer<'a> {
    recipe: &'a Recipe<'a>,
    /// Whether the rows that it is given are still to be mirrored.
    pub mirrors: bool,
    band: &'a mut Vec<u8>,
    fill: &'a mut Vec<u8>,
    output: Output<'a>,
}

/// Converts and lays out pixels that are in their final order.
struct Output<'a> {
    recipe: &'a Recipe<'a>,
    target: &'a mut [u8],
    planar: bool,
    plane_stride: usize,
    stores: Stores,
    simd: Simd,
    planes: &'a mut Vec<u8>,
    normalizer: &'a Normalizer,
}

impl<'a> Writer<'a> {
    pub fn new(
        recipe: &'a Recipe,
        target: &'a mut [u8],
        stores: Stores,
        simd: Simd,
        WriterScratch { band, fill, planes, normalizer }: &'a mut WriterScratch,
    ) -> Self {
        let channels = recipe.pixel.channels;
        let planar = recipe.planar && channels > 1;
        if let Some(formula) = recipe.formula {
            normalizer.prepare(formula, channels, planar);
        }
        let plane_stride = target.len() / channels;
        let output = Output { recipe, target, planar, plane_stride, stores, simd, planes, normalizer };
        Self { recipe, mirrors: recipe.columns.flipped, band, fill, output }
    }

    pub fn image(&mut self, needed: Image) -> Result<()> {
        let Recipe { rows, columns, pixel, .. } = *self.recipe;
        let row_bytes = columns.len * pixel.bytes();
        let band_rows = (BAND_BYTES / row_bytes).clamp(1, rows.len);
        let is_addressed = self.recipe.is_padded() || rows.flipped || columns.flipped;
        let mut runs = needed.runs();
        if let (false, 1, Some(bytes)) = (is_addressed, runs.len(), runs.next()) {
            let bands = bytes.chunks(band_rows * row_bytes).enumerate();
            bands.for_each(|(band, pixels)| self.output.write(band * band_rows * columns.len, pixels));
            return Ok(());
        }
        if self.recipe.is_padded() && self.recipe.border == Border::Constant {
            prepare_fill(self.recipe, self.fill)?;
        }
        let addressing = Addressing::new(self.recipe, needed, self.fill, self.output.simd);
        if self.output.only_copies() {
            addressing.rows(0, self.output.target);
            return Ok(());
        }
        for first in (0..rows.len).step_by(band_rows) {
            let band = at_least(self.band, band_rows.min(rows.len - first) * row_bytes);
            addressing.rows(first, band);
            self.output.write(first * columns.len, band);
        }
        Ok(())
    }
}

impl RowSink for Writer<'_> {
    fn row(&mut self, y: usize, row: &[u8]) {
        let Recipe { rows, columns, pixel, .. } = *self.recipe;
        let (y, simd) = (if rows.flipped { rows.len - 1 - y } else { y }, self.output.simd);
        if !self.mirrors {
            self.output.write(y * columns.len, row);
        } else if self.output.only_copies() {
            rows::mirror(row, pixel.bytes(), &mut self.output.target[y * row.len()..][..row.len()], simd);
        } else {
            let mirrored = at_least(self.band, row.len());
            rows::mirror(row, pixel.bytes(), mirrored, simd);
            self.output.write(y * columns.len, mirrored);
        }
    }
}

/// The first `len` bytes of a buffer that only grows.
pub(super) fn at_least(buffer: &mut Vec<u8>, len: usize) -> &mut [u8] {
    buffer.resize(len.max(buffer.len()), 0);
    &mut buffer[..len]
}

/// Makes one output row of the fill value.
fn prepare_fill(recipe: &Recipe, row: &mut Vec<u8>) -> Result<()> {
    let (pixel, row) = (recipe.pixel, at_least(row, recipe.columns.len * recipe.pixel.bytes()));
    if recipe.fill == [0; 4] {
        row.fill(0);
        return Ok(());
    }
    for (channel, value) in row[..pixel.bytes()].chunks_mut(pixel.value_bytes()).enumerate() {
        let mut level = Tensor::zeros(pixel.dtype, &[])?;
        Tensor::scalar(recipe.fill[channel.min(3)]).cast_into(pixel.dtype, level.raw_mut()?)?;
        value.copy_from_slice(level.raw()?);
    }
    let mut filled = pixel.bytes();
    while filled < row.len() {
        let count = filled.min(row.len() - filled);
        row.copy_within(..count, filled);
        filled += count;
    }
    Ok(())
}

/// Makes output rows from the needed pixels.
struct Addressing<'a> {
    recipe: &'a Recipe<'a>,
    needed: Image<'a>,
    fill: &'a [u8],
    /// The bytes of an output row that are no border, and those of a needed row that they show.
    inner: Range<usize>,
    shown: Range<usize>,
    simd: Simd,
}

impl<'a> Addressing<'a> {
    fn new(recipe: &'a Recipe, needed: Image<'a>, fill: &'a [u8], simd: Simd) -> Self {
        let ((inner, shown), size) = (recipe.columns.inner(), recipe.pixel.bytes());
        let [inner, shown] = [inner, shown].map(|pixels| pixels.start * size..pixels.end * size);
        Self { recipe, needed, fill, inner, shown, simd }
    }

    /// Fills `target` with output rows from the `first` on.
    fn rows(&self, first: usize, target: &mut [u8]) {
        let Recipe { rows, columns, border, pixel, .. } = *self.recipe;
        let size = pixel.bytes();
        if !self.recipe.is_padded() && !columns.flipped {
            // The general loop would add a tenth to these plain copies.
            let (bytes, stride) = (self.needed.bytes(), self.needed.stride());
            for (y, target) in (first..).zip(target.chunks_exact_mut(columns.len * size)) {
                let y = if rows.flipped { rows.len - 1 - y } else { y };
                target.copy_from_slice(&bytes[y * stride..][..target.len()]);
            }
            return;
        }
        if border == Border::Constant {
            return self.rows_on_fill(first, target);
        }
        for (y, target) in (first..).zip(target.chunks_exact_mut(columns.len * size)) {
            let row = self.needed.row(rows.source(y, border).unwrap_or(0));
            self.show(row, &mut target[self.inner.clone()]);
            for side in [0..self.inner.start, self.inner.end..target.len()] {
                for (x, target) in (side.start / size..).zip(target[side].chunks_exact_mut(size)) {
                    target.copy_from_slice(&row[columns.source(x, border).unwrap_or(0) * size..][..size]);
                }
            }
        }
    }

    /// The border after one row and that before the next lie side by side, so one copy fills both.
    fn rows_on_fill(&self, first: usize, target: &mut [u8]) {
        let row_bytes = self.recipe.columns.len * self.recipe.pixel.bytes();
        let fill = |mut gap: &mut [u8]| {
            while !gap.is_empty() {
                let (part, rest) = gap.split_at_mut(gap.len().min(row_bytes));
                part.copy_from_slice(&self.fill[..part.len()]);
                gap = rest;
            }
        };
        let mut written = 0;
        for (y, start) in (first..).zip((0..target.len()).step_by(row_bytes)) {
            if let Some(y) = self.recipe.rows.source(y, Border::Constant) {
                let inner = start + self.inner.start..start + self.inner.end;
                fill(&mut target[written..inner.start]);
                written = inner.end;
                self.show(self.needed.row(y), &mut target[inner]);
            }
        }
        fill(&mut target[written..]);
    }

    /// Writes the part of an output row that is no border.
    #[inline]
    fn show(&self, row: &[u8], inner: &mut [u8]) {
        let shown = &row[self.shown.clone()];
        if self.recipe.columns.flipped {
            rows::mirror(shown, self.recipe.pixel.bytes(), inner, self.simd);
        } else {
            inner.copy_from_slice(shown);
        }
    }
}

impl Output<'_> {
    fn only_copies(&self) -> bool {
        self.recipe.formula.is_none() && !self.planar
    }

    /// Writes pixels from the output's `first` on. They may span rows.
    fn write(&mut self, first: usize, pixels: &[u8]) {
        let Self { recipe: &Recipe { pixel, formula, .. }, plane_stride, stores, simd, .. } = *self;
        let value_bytes = formula.and_then(|formula| formula.dtype.size()).unwrap_or(pixel.value_bytes());
        let count = pixels.len() / pixel.bytes();
        if !self.planar {
            let size = pixel.channels * value_bytes;
            let target = &mut self.target[first * size..][..count * size];
            return match formula {
                None => target.copy_from_slice(pixels),
                Some(_) => self.normalizer.run(0, pixels, pixel.dtype, target, stores, simd),
            };
        }
        let target = &mut self.target[first * value_bytes..];
        if formula.is_none() {
            return rows::split(pixels, pixel, target, plane_stride, simd);
        }
        let (planes, plane_bytes) = (at_least(self.planes, pixels.len()), count * pixel.value_bytes());
        rows::split(pixels, pixel, planes, plane_bytes, simd);
        for channel in 0..pixel.channels {
            let plane = &planes[channel * plane_bytes..][..plane_bytes];
            let target = &mut target[channel * plane_stride..][..count * value_bytes];
            self.normalizer.run(channel, plane, pixel.dtype, target, stores, simd);
        }
    }
}

// Also after an error, so that no streamed row can land on top of the one that replaces it.
impl Drop for Output<'_> {
    fn drop(&mut self) {
        self.stores.finish();
    }
}
