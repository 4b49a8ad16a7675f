//! Resizing, one row at a time.
//!
//! Every filter is separable. A kernel holds the latest few source rows, and blends an output row as soon as
//! it has the last source row for it. An output pixel depends only on its place in the whole
//! resized image, so any part of that can be computed alone, from just the source pixels that it needs.

mod convolve;
mod filter;
mod linear;
mod nearest;
#[cfg(target_arch = "x86_64")]
mod pillow_avx2;

use std::num::Wrapping;
use std::ops::Range;

use convolve::Convolve;
use filter::Axis;
pub use filter::Filter;
use linear::Linear;
use nearest::Nearest;

use super::view::{Pixel, check_pixel_count};
use crate::error::Result;
use crate::kernels::geometry::{Rect, Size};
use crate::simd::Simd;
use crate::tensor::DType;

/// A resize that is known to be possible.
#[derive(Clone, Copy, Debug)]
pub(super) struct Resampling {
    from: Size,
    pub to: Size,
    filter: Filter,
    pixel: Pixel,
}

impl Resampling {
    pub fn new(from: Size, to: Size, filter: Filter, pixel: Pixel) -> Result<Self> {
        filter.accept(pixel.dtype)?;
        check_pixel_count(to)?;
        if filter == Filter::PillowCubicWidthFirst && to.width > from.width {
            // This filter may hold every source row at the new width.
            check_pixel_count(Size { height: from.height, width: to.width })?;
        }
        Ok(Self { from, to, filter, pixel })
    }
}

/// The part of a resize that is to be computed.
struct Job {
    rows: Axis,
    columns: Axis,
    filter: Filter,
    pixel: Pixel,
    mirrored: bool,
    simd: Simd,
}

/// One way to compute a resize. Source rows are counted from the top of the whole source.
trait Kernel {
    /// Prepares for a job, and appends to `rows` the source rows of each output row; their starts and ends
    /// never fall. Returns the source columns that it needs.
    fn start(&mut self, job: &Job, rows: &mut Vec<Range<usize>>) -> Range<usize>;

    /// Whether it makes the rows of a mirrored job from right to left.
    fn mirrors(&self) -> bool {
        false
    }

    /// Takes the needed columns of a source row.
    fn take(&mut self, job: &Job, y: usize, row: &[u8]);

    /// Makes the job's `index`-th row. The last of its source rows has just been taken.
    fn make(&mut self, job: &Job, index: usize, rows: Range<usize>) -> &[u8];
}

/// The kernels' tables and buffers, kept from one image to the next.
#[derive(Default)]
pub(super) struct Resizer {
    rows: Vec<Range<usize>>,
    wanted: Vec<bool>,
    nearest: Nearest,
    linear: Linear,
    #[cfg(target_arch = "x86_64")]
    pillow_avx2: pillow_avx2::PillowAvx2,
    fixed: Convolve<Wrapping<i32>>,
    single: Convolve<f32>,
    double: Convolve<f64>,
}

impl Resizer {
    /// Starts on the `kept` part of the resized image. Returns the part of the source that must be pushed.
    pub fn start(
        &mut self,
        resampling: Resampling,
        kept: Rect,
        mirrored: bool,
        simd: Simd,
    ) -> (Rect, RowResizer<'_>) {
        let Resampling { from, to, filter, pixel } = resampling;
        let rows = Axis::new(from.height, to.height, kept.top..kept.bottom());
        let columns = Axis::new(from.width, to.width, kept.left..kept.right());
        let job = Job { rows, columns, filter, pixel, mirrored, simd };
        let kernel: &mut dyn Kernel = match pixel.dtype {
            _ if matches!(filter, Filter::Nearest | Filter::PillowNearest) => &mut self.nearest,
            DType::U8 if job.blends_two_pixels() => &mut self.linear,
            #[cfg(target_arch = "x86_64")]
            DType::U8 if pillow_avx2::PillowAvx2::serves(&job) => &mut self.pillow_avx2,
            DType::U8 if filter.is_pillows() => &mut self.fixed,
            DType::U8 | DType::F32 => &mut self.single,
            _ => &mut self.double,
        };
        self.rows.clear();
        let columns = kernel.start(&job, &mut self.rows);
        let (top, bottom) = (self.rows[0].start, self.rows[self.rows.len() - 1].end);
        self.wanted.clear();
        for rows in &self.rows {
            self.wanted.resize(self.wanted.len().max(rows.start - top), false);
            self.wanted.resize(rows.end - top, true);
        }
        let needed = Rect { top, left: columns.start, height: bottom - top, width: columns.len() };
        (needed, RowResizer { job, kernel, rows: &self.rows, wanted: &self.wanted, top, made: 0 })
    }
}

impl Job {
    /// Whether to blend rows before columns. Pillow rounds and clips between the passes, so for its filters
    /// the order shows in the result. The others take the faster one.
    fn height_first(&self) -> bool {
        let [rows_lost, columns_lost] =
            [&self.rows, &self.columns].map(|axis| axis.from as i128 - axis.to as i128);
        match self.filter {
            Filter::PillowCubicWidthFirst => false,
            filter if filter.is_pillows() => rows_lost > 0 && rows_lost > 2 * columns_lost,
            _ => rows_lost > 0,
        }
    }

    /// Whether each output value is a blend of two neighbours along each axis. OpenCV's area filter is
    /// that too, as soon as either axis grows.
    fn blends_two_pixels(&self) -> bool {
        let grows = self.rows.to > self.rows.from || self.columns.to > self.columns.from;
        self.filter == Filter::Linear || (self.filter == Filter::Area && grows)
    }
}

/// A resize under way. Source rows are counted from the top of the needed part.
pub(super) struct RowResizer<'a> {
    job: Job,
    kernel: &'a mut dyn Kernel,
    rows: &'a [Range<usize>],
    wanted: &'a [bool],
    top: usize,
    made: usize,
}

impl RowResizer<'_> {
    /// Whether the rows that it emits are mirrored already.
    pub fn has_mirrored(&self) -> bool {
        self.job.mirrored && self.kernel.mirrors()
    }

    /// Whether any output depends on this source row.
    pub fn wants(&self, y: usize) -> bool {
        self.wanted.get(y) == Some(&true)
    }

    /// Takes the next source row, and emits the output rows that it completes.
    pub fn push(&mut self, y: usize, row: &[u8], mut emit: impl FnMut(usize, &[u8])) {
        if !self.wants(y) {
            return;
        }
        self.kernel.take(&self.job, self.top + y, row);
        while let Some(rows) = self.rows.get(self.made).filter(|rows| rows.end == self.top + y + 1) {
            emit(self.made, self.kernel.make(&self.job, self.made, rows.clone()));
            self.made += 1;
        }
    }
}
