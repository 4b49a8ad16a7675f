//! A page's strips or tiles: what the decoder takes on trust about them, or overlooks.

use std::borrow::Cow;
use std::ops::Range;

use tiff::decoder::ChunkType;
use tiff::tags::Tag;
use zune_jpeg::JpegDecoder;
use zune_jpeg::zune_core::bytestream::ZCursor;

use super::{Page, numbers};
use crate::kernels::geometry::Size;

const JPEG: u16 = 7;
const LOW_BITS_FIRST: u16 = 2;

/// What may be unpacked for a page, with the padding of its tiles and the channels that are dropped.
const SAMPLES_PER_PIXEL: u64 = 64;
const FREE_SAMPLES: u64 = 1 << 26;
const TOO_MUCH: &str = "its strips or tiles hold far more than its pixels";

/// Refuses chunks that would cost far more than the page's pixels, and JPEG ones that would give wrong pixels.
pub(super) fn check(file: &[u8], page: &mut Page, size: Size) -> Result<(), &'static str> {
    let [height, width] = [size.height, size.width].map(|side| side as u64);
    let mut budget = (height * width).saturating_mul(SAMPLES_PER_PIXEL).saturating_add(FREE_SAMPLES);
    let chunk_width = u64::from(page.chunk_dimensions().0);
    let samples = numbers(page, Tag::SamplesPerPixel).first().map_or(1, |&count| u64::from(count));
    // Rows of padding below the page are never unpacked.
    let unpacked = (width.next_multiple_of(chunk_width) * samples).saturating_mul(height);
    if unpacked > budget || chunk_width * samples > FREE_SAMPLES {
        return Err(TOO_MUCH);
    }
    if numbers(page, Tag::Compression) != [JPEG] {
        return Ok(());
    }
    // The decoder fills in for missing data, and unpacks a JPEG of any size into rows of the chunk's width.
    let tables = page.get_tag_u8_vec(Tag::JPEGTables).unwrap_or_default();
    for range in ranges(page) {
        let chunk = file.get(range).ok_or("it is cut short")?;
        let jpeg = match (&tables[..], chunk) {
            ([tables @ .., _, _], [_, _, chunk @ ..]) => Cow::Owned([tables, chunk].concat()),
            _ => Cow::Borrowed(chunk),
        };
        let mut decoder = JpegDecoder::new(ZCursor::new(&*jpeg));
        let header = decoder.decode_headers().ok().and(decoder.info()).ok_or("a JPEG in it is damaged")?;
        if u64::from(header.width) != chunk_width {
            return Err("a JPEG in it has another width than its strip or tile");
        }
        let cost = chunk_width * u64::from(header.height) * u64::from(header.components) + jpeg.len() as u64;
        budget = budget.checked_sub(cost).ok_or(TOO_MUCH)?;
    }
    Ok(())
}

/// Reverses the bits of each stored byte where the file says so, as many faxes do.
pub(super) fn put_high_bits_first(file: &mut Cow<[u8]>, page: &mut Page) {
    if numbers(page, Tag::FillOrder) != [LOW_BITS_FIRST] || numbers(page, Tag::Compression) == [JPEG] {
        return;
    }
    let (file, mut ranges, mut done) = (file.to_mut(), ranges(page), 0);
    ranges.sort_by_key(|range| range.start);
    for Range { start, end } in ranges {
        // Chunks may share their bytes.
        let end = end.clamp(done, file.len());
        file[start.clamp(done, end)..end].iter_mut().for_each(|byte| *byte = byte.reverse_bits());
        done = end;
    }
}

/// Where each chunk is said to lie in the file.
fn ranges(page: &mut Page) -> Vec<Range<usize>> {
    let tags = match page.get_chunk_type() {
        ChunkType::Strip => [Tag::StripOffsets, Tag::StripByteCounts],
        ChunkType::Tile => [Tag::TileOffsets, Tag::TileByteCounts],
    };
    let [starts, lengths] = tags.map(|tag| page.get_tag_u64_vec(tag).unwrap_or_default());
    let position = |number: u64| usize::try_from(number).unwrap_or(usize::MAX);
    let range = |(start, length): (u64, u64)| position(start)..position(start.saturating_add(length));
    starts.into_iter().zip(lengths).map(range).collect()
}
