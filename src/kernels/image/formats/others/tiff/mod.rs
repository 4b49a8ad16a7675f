//! TIFF. Of several pages, the first.

mod chunks;

use std::borrow::Cow;
use std::io::Cursor;

use tiff::decoder::{Decoder, Limits};
use tiff::tags::{ByteOrder, Tag};
use tiff::{ColorType, TiffResult};

use super::raster::{self, Raster, Samples};
use super::{exif, undecodable};
use crate::error::{Error, Result};
use crate::kernels::geometry::Size;
use crate::kernels::image::view::check_pixel_count;

const PALETTE: u16 = 3;
const PREMULTIPLIED_ALPHA: u16 = 1;
/// The tags that describe pixels end here. Damage to the metadata after them does no harm.
const LAST_TAG_READ: usize = 532;

type Page<'a> = Decoder<Cursor<Cow<'a, [u8]>>>;

/// Whether the bytes start as a TIFF or BigTIFF file does.
pub(super) fn is_tiff(file: &[u8]) -> bool {
    matches!(file, [b'I', b'I', 42 | 43, 0, ..] | [b'M', b'M', 0, 42 | 43, ..])
}

pub(super) fn decode(file: &[u8]) -> Result<Raster> {
    let failed = undecodable("TIFF");
    if longest_tag(file).is_some_and(|count| count > file.len()) {
        return Err(undecodable("TIFF")("a tag has more values than the file has bytes"));
    }
    let mut page = open(file.into()).map_err(&failed)?;
    let (width, height) = page.dimensions().map_err(&failed)?;
    let size = Size { height: height as usize, width: width as usize };
    let orientation =
        numbers(&mut page, Tag::Orientation).first().and_then(|&value| exif::orientation(value));
    check_pixel_count(size)?;
    chunks::check(file, &mut page, size).map_err(undecodable("TIFF"))?;
    let (mut palette, mut mended) = (None, Cow::Borrowed(file));
    if numbers(&mut page, Tag::PhotometricInterpretation) == [PALETTE] {
        palette = Some(colour_map(&numbers(&mut page, Tag::ColorMap)));
        let relabelled = relabel_as_grey(mended.to_mut(), &mut page);
        relabelled.ok_or("its directory is damaged").map_err(undecodable("TIFF"))?;
    }
    chunks::put_high_bits_first(&mut mended, &mut page);
    if let Cow::Owned(_) = mended {
        page = open(mended).map_err(&failed)?;
    }
    let colour = page.colortype().map_err(&failed)?;
    let (bits, channels) = (colour.bit_depth(), usize::from(colour.num_samples()));
    let samples = match colour {
        _ if numbers(&mut page, Tag::SampleFormat).iter().any(|&format| format != 1) => None,
        ColorType::Gray(1 | 2 | 4 | 8) => Some(palette.unwrap_or_else(|| Samples::grey_levels(bits))),
        _ if palette.is_some() || !matches!(bits, 8 | 16) => None,
        ColorType::Gray(_) | ColorType::GrayA(_) | ColorType::Multiband { num_samples: 2, .. } => {
            Some(Samples::Grey { channels, scaled: bits > 8 })
        }
        ColorType::RGB(_) | ColorType::RGBA(_) | ColorType::YCbCr(8) => Some(Samples::Rgb { channels }),
        ColorType::CMYK(_) | ColorType::CMYKA(_) => Some(Samples::Cmyk { channels }),
        _ => None,
    };
    let samples = samples.ok_or_else(|| {
        Error::sample(format_args!(
            "TIFF with {colour:?} samples is not supported; it must hold unsigned integers of up to 16 bits"
        ))
    })?;
    let mut bytes = read_samples(&mut page, size, bits, channels)?;
    match colour {
        ColorType::YCbCr(_) => bytes.as_chunks_mut().0.iter_mut().for_each(ycbcr_to_rgb),
        ColorType::RGBA(_) if numbers(&mut page, Tag::ExtraSamples).first() == Some(&PREMULTIPLIED_ALPHA) => {
            bytes.as_chunks_mut().0.iter_mut().for_each(divide_by_alpha);
        }
        _ => {}
    }
    Ok(Raster { size, bytes, samples, orientation })
}

/// The most values that an entry of the first directory claims. The decoder sets memory aside for a tag's values
/// before it reads them, and before it can be given limits.
fn longest_tag(file: &[u8]) -> Option<usize> {
    let append = |number: usize, &byte: &u8| number << 8 | usize::from(byte);
    let number = |bytes: &[u8]| match file {
        [b'I', ..] => bytes.iter().rfold(0, append),
        _ => bytes.iter().fold(0, append),
    };
    let (word, count_bytes) = if number(file.get(2..4)?) == 43 { (8, 8) } else { (4, 2) };
    let (count, entries) = file.get(number(file.get(word..2 * word)?)..)?.split_at_checked(count_bytes)?;
    // An entry has its tag and its type, and then a word for the count and one for the values.
    let entries = entries.chunks_exact(4 + 2 * word).take(number(count));
    entries
        .filter(|entry| number(&entry[..2]) <= LAST_TAG_READ)
        .map(|entry| number(&entry[4..][..word]))
        .max()
}

fn open(file: Cow<'_, [u8]>) -> TiffResult<Page<'_>> {
    let mut limits = Limits::default();
    limits.intermediate_buffer_size = limits.intermediate_buffer_size.max(file.len());
    Ok(Decoder::new(Cursor::new(file))?.with_limits(limits))
}

/// A tag's values, or none if it is missing or damaged.
fn numbers(page: &mut Page, tag: Tag) -> Vec<u16> {
    page.find_tag_unsigned_vec(tag).ok().flatten().unwrap_or_default()
}

/// The page's samples, interleaved, one byte each.
fn read_samples(page: &mut Page, size: Size, bits: u8, channels: usize) -> Result<Vec<u8>> {
    if page.image_buffer_layout().map_err(undecodable("TIFF"))?.planes == 1 {
        return read_part(size, bits, channels, |packed| page.read_image_bytes(packed));
    }
    // The decoder's own way with planes overruns its buffer where the lowest tiles are padded.
    let mut bytes = raster::allocate(size, channels)?;
    let (chunk_width, chunk_height) = page.chunk_dimensions();
    let mut index = 0;
    for channel in 0..channels {
        for top in (0..size.height).step_by(chunk_height.max(1) as usize) {
            for left in (0..size.width).step_by(chunk_width.max(1) as usize) {
                let (width, height) = page.chunk_data_dimensions(index);
                let chunk = Size { height: height as usize, width: width as usize };
                let samples = read_part(chunk, bits, 1, |packed| page.read_chunk_bytes(index, packed))?;
                let rows = bytes.chunks_mut(size.width * channels).skip(top);
                for (row, samples) in rows.zip(samples.chunks(chunk.width)) {
                    let places = row[left * channels + channel..].iter_mut().step_by(channels);
                    places.zip(samples).for_each(|(place, &sample)| *place = sample);
                }
                index += 1;
            }
        }
    }
    Ok(bytes)
}

fn read_part(
    size: Size,
    bits: u8,
    channels: usize,
    read: impl FnOnce(&mut [u8]) -> TiffResult<()>,
) -> Result<Vec<u8>> {
    let mut packed = raster::allocate(size, channels * usize::from(bits.div_ceil(8)))?;
    packed.truncate(size.height * (size.width * channels * usize::from(bits)).div_ceil(8));
    read(&mut packed).map_err(undecodable("TIFF"))?;
    if bits == 16 {
        packed.as_chunks_mut().0.iter_mut().for_each(|pair| *pair = u16::from_ne_bytes(*pair).to_be_bytes());
    }
    Ok(raster::unpack(packed, bits, size.width * channels))
}

/// The file holds all reds, then all greens, then all blues, in 16 bits.
fn colour_map(map: &[u16]) -> Samples {
    let count = map.len() / 3;
    let rgb: Vec<u8> = (0..3 * count).map(|at| (map[at % 3 * count + at / 3] >> 8) as u8).collect();
    Samples::palette(&rgb)
}

/// Has a palette file claim to be grey. The decoder refuses palettes, but reads the same samples as grey levels.
fn relabel_as_grey(file: &mut [u8], page: &mut Page) -> Option<()> {
    let big_endian = page.byte_order() == ByteOrder::BigEndian;
    let encode = |number: u16| if big_endian { number.to_be_bytes() } else { number.to_le_bytes() };
    // The bytes of a directory's count, of an entry, and of an entry before its value.
    let (count_bytes, entry_bytes, value_at) =
        if file[2..4] == encode(43) { (8, 20, 12) } else { (2, 12, 8) };
    let entries = file.get_mut(usize::try_from(page.ifd_pointer()?.0).ok()?.checked_add(count_bytes)?..)?;
    let tag = encode(Tag::PhotometricInterpretation.to_u16());
    let entry = entries.chunks_exact_mut(entry_bytes).find(|entry| entry.starts_with(&tag))?;
    *entry[value_at..].iter_mut().find(|byte| u16::from(**byte) == PALETTE)? = 1;
    Some(())
}

fn ycbcr_to_rgb(pixel: &mut [u8; 3]) {
    let [luma, blue, red] = [i32::from(pixel[0]), i32::from(pixel[1]) - 128, i32::from(pixel[2]) - 128];
    let shifts = [91_881 * red, -22_554 * blue - 46_802 * red, 116_130 * blue];
    *pixel = shifts.map(|shift| (luma + ((shift + 32_768) >> 16)).clamp(0, 255) as u8);
}

fn divide_by_alpha([colours @ .., alpha]: &mut [u8; 4]) {
    let divide = |colour: u8| (u32::from(colour) * 255).checked_div(u32::from(*alpha)).unwrap_or(0);
    *colours = colours.map(|colour| divide(colour).min(255) as u8);
}
