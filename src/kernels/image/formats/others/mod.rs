//! The formats other than JPEG.

mod bmp;
mod gif;
mod png;
mod tiff;
mod webp;

use image::{ImageDecoder, ImageFormat};

use super::exif;
use super::raster::{self, Raster, Samples};
use crate::error::{Error, Result};
use crate::kernels::geometry::{Rect, Size};

/// These decoders assert on some odd files. That must cost one sample, not the run.
pub(super) fn decode(file: &[u8]) -> Result<Raster> {
    std::panic::catch_unwind(|| decode_unguarded(file))
        .unwrap_or_else(|_| Err(Error::sample("the decoder gave up on this file")))
}

fn decode_unguarded(file: &[u8]) -> Result<Raster> {
    match image::guess_format(file) {
        Ok(ImageFormat::Png) => png::decode(file),
        Ok(ImageFormat::Gif) => gif::decode(file),
        Ok(ImageFormat::Bmp) => bmp::decode(file),
        Ok(ImageFormat::WebP) => webp::decode(file),
        _ if tiff::is_tiff(file) => tiff::decode(file),
        _ if file.is_empty() => Err(Error::sample("the file is empty")),
        _ => Err(Error::sample(format_args!(
            "not a JPEG, PNG, BMP, GIF, TIFF or WebP file: it starts with \"{}\"",
            file[..file.len().min(16)].escape_ascii()
        ))),
    }
}

/// Turns a decoder's error into that of a bad sample.
fn undecodable<E: std::fmt::Display>(format: &'static str) -> impl Fn(E) -> Error {
    move |error| Error::sample(format_args!("cannot decode this {format} file: {error}"))
}

/// An animation's canvas, with the pixels of its first frame at a place that lies within it.
fn on_canvas(frame: Vec<u8>, place: Rect, canvas: Size, background: u8) -> Result<Vec<u8>> {
    if place.size() == canvas {
        return Ok(frame);
    }
    let pixel_bytes = frame.len() / (place.height * place.width);
    let mut bytes = raster::allocate(canvas, pixel_bytes)?;
    bytes.fill(background);
    let rows = bytes.chunks_mut(canvas.width * pixel_bytes).skip(place.top);
    for (row, pixels) in rows.zip(frame.chunks(place.width * pixel_bytes)) {
        row[place.left * pixel_bytes..][..pixels.len()].copy_from_slice(pixels);
    }
    Ok(bytes)
}

/// Runs a decoder that gives one byte for each channel.
fn read_bytes(decoder: impl ImageDecoder, format: &'static str) -> Result<Raster> {
    let ((width, height), channels) = (decoder.dimensions(), decoder.color_type().bytes_per_pixel().into());
    let size = Size { height: height as usize, width: width as usize };
    let mut bytes = raster::allocate(size, channels)?;
    decoder.read_image(&mut bytes).map_err(undecodable(format))?;
    Ok(Raster { size, bytes, samples: Samples::Rgb { channels }, orientation: None })
}
