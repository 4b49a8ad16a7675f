//! WebP. Of an animation, the first frame.
//!
//! The decoder is given that frame's colours alone, as a file of their own. Given the container, it would allocate
//! what any chunk claims, decode a frame before it checks its size, and blend the frame with an empty canvas.

use std::io::Cursor;

use image::ImageDecoder;
use image::codecs::webp::WebPDecoder;

use super::raster::Raster;
use super::{exif, on_canvas, read_bytes, undecodable};
use crate::error::Result;
use crate::kernels::geometry::{Rect, Size};
use crate::kernels::image::view::check_pixel_count;

const FILE_HEADER_BYTES: usize = 12;
const FRAME_HEADER_BYTES: usize = 16;

pub(super) fn decode(file: &[u8]) -> Result<Raster> {
    let failed = undecodable("WebP");
    let body = file.get(FILE_HEADER_BYTES..).unwrap_or_default();
    let find = |kind: &[u8; 4]| chunks(body).find(|chunk| chunk.kind == kind).map(|chunk| chunk.data);
    let frame = find(b"ANMF").and_then(<[u8]>::split_first_chunk::<FRAME_HEADER_BYTES>);
    let colours = chunks(frame.map_or(body, |(_, chunks)| chunks))
        .find(|chunk| matches!(chunk.kind, b"VP8 " | b"VP8L"))
        .ok_or_else(|| failed("it is cut short, or has no image"))?;
    let still = colours.as_file();
    let decoder = WebPDecoder::new(Cursor::new(still)).map_err(undecodable("WebP"))?;

    let (width, height) = decoder.dimensions();
    let [left, top] = frame.map_or([0; 2], |(header, _)| pair(header, 0).map(|half| 2 * half));
    let place = Rect { top, left, height: height as usize, width: width as usize };
    let size = find(b"VP8X").and_then(<[u8]>::first_chunk::<10>).map_or(place.size(), |header| {
        let [width, height] = pair(header, 4).map(|last| last + 1);
        Size { height, width }
    });
    check_pixel_count(size)?;
    let is_inside = place.bottom() <= size.height && place.right() <= size.width;
    if !is_inside || (frame.is_none() && place.size() != size) {
        return Err(failed("its image does not fit its canvas"));
    }
    let Raster { bytes, samples, .. } = read_bytes(decoder, "WebP")?;
    Ok(Raster {
        size,
        bytes: on_canvas(bytes, place, size, 0)?,
        samples,
        orientation: find(b"EXIF").and_then(exif::of_block),
    })
}

/// Two numbers of three bytes each.
fn pair(header: &[u8], at: usize) -> [usize; 2] {
    [at, at + 3].map(|at| u32::from_le_bytes([header[at], header[at + 1], header[at + 2], 0]) as usize)
}

struct Chunk<'a> {
    kind: &'a [u8; 4],
    data: &'a [u8],
}

impl Chunk<'_> {
    /// The file that holds nothing else.
    fn as_file(&self) -> Vec<u8> {
        let [whole, own] = [FILE_HEADER_BYTES, 0].map(|more| ((self.data.len() + more) as u32).to_le_bytes());
        [&b"RIFF"[..], &whole, b"WEBP", self.kind, &own, self.data].concat()
    }
}

/// The chunks, as far as they are whole.
fn chunks(mut rest: &[u8]) -> impl Iterator<Item = Chunk<'_>> {
    std::iter::from_fn(move || {
        let (kind, after) = rest.split_first_chunk()?;
        let (length, after) = after.split_first_chunk()?;
        let (data, after) = after.split_at_checked(u32::from_le_bytes(*length) as usize)?;
        rest = after.get(data.len() % 2..).unwrap_or_default();
        Some(Chunk { kind, data })
    })
}
