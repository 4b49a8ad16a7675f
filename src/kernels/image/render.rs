//! Carries out a recipe. Each row goes from the source to the output while it is in cache.

use super::recipe::Recipe;
use super::resample::{Resizer, RowResizer};
use super::rows::{self, Stores};
use super::view::{Image, Pixel, target_bytes};
use super::writer::{Writer, WriterScratch, at_least};
use crate::error::{Error, Result, require};
use crate::kernels::geometry::Rect;
#[cfg(feature = "eager")]
use crate::kernels::jpeg::{Check, Jpeg, Scratch as JpegScratch};
use crate::kernels::row_sink::RowSink;
use crate::simd::{Simd, prefetch};
use crate::tensor::Element;

/// How many wanted rows are on their way into the cache. The processor does not foresee the rows of a crop, and a
/// resize from a store of decoded images would wait for them for half of its time.
const ROWS_AHEAD: usize = 4;

/// Working memory for the image functions. Keep one for each thread: once it has grown, nothing is allocated.
#[derive(Default)]
pub struct Scratch {
    reader: ReaderScratch,
    writer: WriterScratch,
    /// The needed pixels of a file or a resize that is padded, since a border takes rows in any order.
    unpadded: Vec<u8>,
    pub(super) filters: super::filter::Buffers,
    /// An image between two operations, aligned for any type.
    pub(super) between: Vec<u128>,
}

#[derive(Default)]
struct ReaderScratch {
    jpeg: JpegScratch,
    resizer: Resizer,
    weighted: [Vec<u8>; 2],
}

#[cfg(not(feature = "eager"))]
type JpegScratch = ();

/// Where rows come from.
#[derive(Clone, Copy)]
pub(super) enum Source<'a> {
    Pixels(Image<'a>),
    #[cfg(feature = "eager")]
    Jpeg(&'a Jpeg<'a>, Check),
}

impl Recipe<'_> {
    /// Fills `target`, which must have the type and the number of values of the result.
    pub fn render<T: Element + bytemuck::Pod>(
        &self,
        source: Image,
        target: &mut [T],
        stores: Stores,
        simd: Simd,
        scratch: &mut Scratch,
    ) -> Result<()> {
        require!(
            (source.size(), source.pixel()) == (self.source, self.pixel),
            "the recipe was made for an image of another size or type"
        );
        let target = target_bytes(target, self.size(), Pixel { dtype: self.dtype(), ..self.pixel })?;
        self.render_raw(Source::Pixels(source), target, stores, simd, scratch)
    }

    /// `source` is what the recipe was made for. `target` has the size and the alignment of the result.
    pub(super) fn render_raw(
        &self,
        source: Source,
        target: &mut [u8],
        stores: Stores,
        simd: Simd,
        scratch: &mut Scratch,
    ) -> Result<()> {
        let Scratch { reader, writer, unpadded, .. } = scratch;
        let needed = match source {
            Source::Pixels(image) if self.resize.is_none() => image.crop(self.needed())?,
            _ if !self.is_padded() => return self.stream(source, target, stores, simd, reader, writer),
            _ => {
                let size = self.needed().size();
                let pixels = at_least(unpadded, size.height * size.width * self.pixel.bytes());
                self.of_needed().stream(source, pixels, Stores::Cached, simd, reader, writer)?;
                Image::from_raw(pixels, size, self.pixel)?
            }
        };
        Writer::new(self, target, stores, simd, writer).image(needed)
    }

    fn moves_pixels(&self) -> bool {
        self.resize.is_some() || self.rows.flipped || self.columns.flipped || self.planar
    }

    /// Renders a recipe without padding, one row at a time.
    fn stream(
        &self,
        source: Source,
        target: &mut [u8],
        stores: Stores,
        simd: Simd,
        ReaderScratch { jpeg, resizer, weighted }: &mut ReaderScratch,
        writer: &mut WriterScratch,
    ) -> Result<()> {
        #[cfg(feature = "eager")]
        if let (Source::Jpeg(file, check), false, None) = (source, self.moves_pixels(), self.formula) {
            return file.decode_into(self.needed(), check, simd, jpeg, target).map_err(Error::sample);
        }
        let mut writer = Writer::new(self, target, stores, simd, writer);
        let Some((window, resampling)) = self.resize else {
            return source.feed(self.needed(), simd, jpeg, &mut writer);
        };
        let (needed, resizer) = resizer.start(resampling, self.needed(), self.columns.flipped, simd);
        writer.mirrors &= !resizer.has_mirrored();
        let window = Rect { top: window.top + needed.top, left: window.left + needed.left, ..needed };
        let weighted = self.weighs_by_alpha.then_some((weighted, self.pixel.channels));
        source.feed(window, simd, jpeg, &mut Resizing { resizer, writer, weighted })
    }
}

impl Source<'_> {
    #[cfg_attr(not(feature = "eager"), expect(unused_variables))]
    fn feed(self, window: Rect, simd: Simd, scratch: &mut JpegScratch, sink: &mut dyn RowSink) -> Result<()> {
        match self {
            #[cfg(feature = "eager")]
            Self::Jpeg(jpeg, check) => jpeg.decode(window, check, simd, scratch, sink).map_err(Error::sample),
            Self::Pixels(image) => {
                let image = image.crop(window)?;
                let (mut unfetched, mut lead) = (0..window.height, ROWS_AHEAD);
                for y in 0..window.height {
                    if sink.wants(y) {
                        let ahead = unfetched.by_ref().filter(|&y| sink.wants(y)).take(lead);
                        ahead.for_each(|y| prefetch(image.row(y)));
                        lead = 1;
                        sink.row(y, image.row(y));
                    }
                }
                Ok(())
            }
        }
    }
}

struct Resizing<'a> {
    resizer: RowResizer<'a>,
    writer: Writer<'a>,
    /// If colours are weighted by alpha: room for a row before and after the resize, and the channels.
    weighted: Option<(&'a mut [Vec<u8>; 2], usize)>,
}

impl RowSink for Resizing<'_> {
    fn wants(&self, y: usize) -> bool {
        self.resizer.wants(y)
    }

    fn row(&mut self, y: usize, row: &[u8]) {
        let Some(([before, after], channels)) = &mut self.weighted else {
            return self.resizer.push(y, row, |y, resized| self.writer.row(y, resized));
        };
        row.clone_into(before);
        rows::premultiply(before, *channels);
        self.resizer.push(y, before, |y, resized| {
            resized.clone_into(after);
            rows::unpremultiply(after, *channels);
            self.writer.row(y, after);
        });
    }
}
