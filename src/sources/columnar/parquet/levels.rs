//! A page's repetition levels, in their runs of equal or of bit-packed values.

use parquet::basic::Encoding;
use parquet::column::page::Page;

/// The runs of one page. They end early where they are damaged.
pub(super) struct Levels<'a> {
    runs: &'a [u8],
    /// The bits of a level.
    width: usize,
    /// How many of the page's levels are still to come.
    left: usize,
}

struct Run<'a> {
    count: usize,
    is_packed: bool,
    bytes: &'a [u8],
}

impl<'a> Levels<'a> {
    /// `None` if the page has no such runs.
    pub fn of(page: &'a Page, max_level: i16) -> Option<Self> {
        let runs = match page {
            _ if max_level <= 0 => return None,
            Page::DataPage { buf, rep_level_encoding: Encoding::RLE, .. } => {
                let (len, rest) = buf.split_first_chunk()?;
                rest.get(..u32::from_le_bytes(*len) as usize)?
            }
            Page::DataPageV2 { buf, rep_levels_byte_len, .. } => buf.get(..*rep_levels_byte_len as usize)?,
            _ => return None,
        };
        Some(Self { runs, width: max_level.ilog2() as usize + 1, left: page.num_values() as usize })
    }

    /// Whether there are as many as the page claims. Where there are not, the library skips rows for ever.
    pub fn are_complete(mut self) -> bool {
        while self.next_run().is_some() {}
        self.left == 0
    }

    /// How many levels are 0 and so begin a row, and whether the first is not.
    pub fn count_rows(mut self) -> Option<(usize, bool)> {
        let (width, mut rows, mut first_is_zero) = (self.width, 0, None);
        while let Some(Run { count, is_packed, bytes }) = self.next_run() {
            let is_zero = |level: usize| {
                (level * width..(level + 1) * width).all(|bit| bytes[bit / 8] >> (bit % 8) & 1 == 0)
            };
            first_is_zero.get_or_insert(is_zero(0));
            rows += if is_packed {
                (0..count).filter(|&level| is_zero(level)).count()
            } else {
                count * usize::from(is_zero(0))
            };
        }
        Some((rows, !first_is_zero?)).filter(|_| self.left == 0)
    }

    fn next_run(&mut self) -> Option<Run<'a>> {
        let header_len = self.runs.iter().take(5).position(|byte| byte & 0x80 == 0)? + 1;
        let (header, rest) = self.runs.split_at(header_len);
        let header = header.iter().rev().fold(0, |all, byte| all << 7 | u64::from(byte & 0x7f));
        let is_packed = header & 1 == 1;
        let stored = u32::try_from((header >> 1) * if is_packed { 8 } else { 1 }).ok()? as usize;
        let len = if is_packed { stored / 8 * self.width } else { self.width.div_ceil(8) };
        // Some writers leave out the padding of the last run.
        let ((bytes, rest), count) = (rest.split_at(len.min(rest.len())), self.left.min(stored));
        if count == 0 || bytes.len() * 8 < if is_packed { count * self.width } else { self.width } {
            return None;
        }
        (self.runs, self.left) = (rest, self.left - count);
        Some(Run { count, is_packed, bytes })
    }
}
