//! GIF. Of an animation, the first frame.

use gif::{ColorOutput, DecodeOptions, MemoryLimit};

use super::raster::{self, Raster, Samples};
use super::{on_canvas, undecodable};
use crate::error::Result;
use crate::kernels::geometry::{Rect, Size};
use crate::kernels::image::view::check_pixel_count;

pub(super) fn decode(file: &[u8]) -> Result<Raster> {
    let mut options = DecodeOptions::new();
    options.set_color_output(ColorOutput::Indexed);
    options.set_memory_limit(MemoryLimit::Unlimited);
    let mut decoder = options.read_info(file).map_err(undecodable("GIF"))?;
    let frame = decoder.next_frame_info().map_err(undecodable("GIF"))?;
    let frame = frame.ok_or("it has no frame").map_err(undecodable("GIF"))?;
    let [top, left, height, width] = [frame.top, frame.left, frame.height, frame.width].map(usize::from);
    let (place, background) = (Rect { top, left, height, width }, frame.transparent.unwrap_or(0));
    // As in Pillow, the screen grows to hold the frame.
    let size = Size {
        height: place.bottom().max(decoder.height().into()),
        width: place.right().max(decoder.width().into()),
    };
    check_pixel_count(size)?;
    let mut indices = raster::allocate(place.size(), 1)?;
    decoder.read_into_buffer(&mut indices).map_err(undecodable("GIF"))?;
    let bytes = on_canvas(indices, place, size, background)?;
    let samples = decoder.palette().map_or_else(|_| Samples::grey_levels(8), Samples::palette);
    Ok(Raster { size, bytes, samples, orientation: None })
}
