//! JPEG decoding, of a whole image or of one window of it, with libjpeg-turbo's pixels.
//!
//! Sequential Huffman-coded files in one scan (grey, 4:4:4, 4:2:2, 4:2:0) take the window decoder:
//!
//! 1. `unstuff` copies the scan's bits out of the file and finds its restart markers and its end.
//! 2. `entropy` turns them into blocks of coefficients, up to the last block that the window needs.
//! 3. `window` sends the blocks inside the window through `idct`, `upsample` and `color`, and hands
//!    on each row as soon as it is complete.
//!
//! All other files go to zune-jpeg, in `general`.

mod color;
mod entropy;
mod error;
mod general;
mod header;
mod huffman;
mod idct;
mod markers;
mod output;
#[cfg(test)]
mod tests;
mod unstuff;
mod upsample;
mod vector;
mod window;

use crate::kernels::geometry::{Rect, Size};
pub use crate::kernels::row_sink::RowSink;
use crate::simd::Simd;
use error::Fault;
pub use error::JpegError;
use header::{Baseline, Header};
use output::Output;

/// Whether the bytes start as a JPEG file does.
pub fn is_jpeg(bytes: &[u8]) -> bool {
    bytes.starts_with(&[0xFF, markers::SOI, 0xFF])
}

/// A worker's buffers, kept from one image to the next.
#[derive(Default)]
pub struct Scratch {
    scan: unstuff::Scan,
    entropy: entropy::Scratch,
    window: window::Scratch,
    general: general::Scratch,
}

/// How much of the scan must be sound. A file that is cut short is an error under both.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Check {
    /// What is read for the window. Damage that shows only in the rest of the scan goes unnoticed.
    Window,
    /// All of it: a window fails exactly when the whole image would.
    WholeScan,
}

/// A JPEG file whose headers have been read.
pub struct Jpeg<'a> {
    bytes: &'a [u8],
    header: Header<'a>,
}

impl<'a> Jpeg<'a> {
    /// Reads the headers. This is cheap, and allocates nothing.
    pub fn open(bytes: &'a [u8]) -> Result<Self, JpegError> {
        if !is_jpeg(bytes) {
            return Err(Fault::NotJpeg.into());
        }
        Ok(Self { bytes, header: Header::parse(bytes)? })
    }

    /// The size of the image.
    pub fn size(&self) -> Size {
        self.header.frame.size
    }

    /// Whether it has one component.
    pub fn is_grey(&self) -> bool {
        self.header.frame.is_grey()
    }

    /// The file from its scan on, if it is one that the window decoder takes.
    pub fn plain_scan(&self) -> Option<&'a [u8]> {
        self.header.baseline.as_ref().map(|image| image.scan)
    }

    /// Decodes a window, row by row. After an error the rows already delivered mean nothing.
    pub fn decode(
        &self,
        window: Rect,
        check: Check,
        simd: Simd,
        scratch: &mut Scratch,
        sink: &mut dyn RowSink,
    ) -> Result<(), JpegError> {
        Ok(self.decode_to(window, check, simd, scratch, &mut Output::Sink(sink))?)
    }

    /// Decodes a window into `rgb`, which holds exactly its rows, three bytes a pixel.
    pub fn decode_into(
        &self,
        window: Rect,
        check: Check,
        simd: Simd,
        scratch: &mut Scratch,
        rgb: &mut [u8],
    ) -> Result<(), JpegError> {
        if rgb.len() != window.height.saturating_mul(window.width).saturating_mul(3) {
            return Err(Fault::Request("the buffer has another size").into());
        }
        Ok(self.decode_to(window, check, simd, scratch, &mut Output::Buffer(rgb))?)
    }

    fn decode_to(
        &self,
        window: Rect,
        check: Check,
        simd: Simd,
        scratch: &mut Scratch,
        output: &mut Output,
    ) -> Result<(), Fault> {
        let fits =
            |start: usize, length: usize, side: usize| length > 0 && start.saturating_add(length) <= side;
        if !fits(window.top, window.height, self.size().height)
            || !fits(window.left, window.width, self.size().width)
        {
            return Err(Fault::Request("it is empty or reaches outside the image"));
        }
        let Some(image) = &self.header.baseline else {
            return general::decode(self.bytes, self.header.frame, window, &mut scratch.general, output);
        };
        let mut decode = |image: &Baseline, check| {
            scratch.scan.read(image, simd)?;
            let mut painter = window::Painter::new(image, window, simd, &mut scratch.window, output);
            let needed = match check {
                Check::Window => painter.mcus(),
                Check::WholeScan => Rect::whole(image.mcus()),
            };
            Ok(entropy::decode(image, &scratch.scan, needed, simd, &mut scratch.entropy, &mut painter)?)
        };
        match decode(image, check) {
            // Padding also reads as codes. Only if the data before it holds every block is nothing lost.
            Err(Fault::CutShort) => markers::end_in_place_of_padding(image.scan)
                .and_then(|scan| decode(&Baseline { scan: &scan, ..*image }, Check::WholeScan).ok())
                .ok_or(Fault::CutShort),
            result => result,
        }
    }
}
