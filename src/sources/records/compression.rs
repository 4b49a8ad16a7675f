//! The plain bytes of a file, from its start.

use std::cell::Cell;
use std::io::{self, BufRead, BufReader, Read};
use std::rc::Rc;

use flate2::bufread::{MultiGzDecoder, ZlibDecoder};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::error::{Error, ErrorKind, Result};
use crate::limits::check_decompression;
use crate::storage::{DataFile, is_fault, read_fault};

const BUFFER_BYTES: usize = 64 << 10;

/// A long record is read, and held to the limit on decompression, this much at a time.
const STEP_BYTES: usize = 8 << 20;

/// How a file is compressed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
pub enum Compression {
    /// One gzip member, or several after each other.
    Gzip,
    /// One zlib stream, or several after each other.
    Zlib,
}

impl Compression {
    /// Tells gzip by a file's first bytes, and refuses the other common kinds.
    pub(super) fn of(file: &DataFile) -> Result<Option<Self>> {
        let mut head = [0; 8];
        let head = &mut head[..file.size().min(8) as usize];
        file.read_at(0, head).map_err(|error| error.at_record(file.path.display()))?;
        let kind = match head {
            [0x1f, 0x8b, 8, ..] => return Ok(Some(Self::Gzip)),
            [0x28, 0xb5, 0x2f, 0xfd, ..] => "zstd",
            [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => "xz",
            [b'B', b'Z', b'h', _, b'1', b'A', b'Y', b'&', ..] => "bzip2",
            [b'P', b'K', 3, 4, ..] => "zip, as workbooks are",
            _ => return Ok(None),
        };
        let path = file.path.display();
        Err(Error::pipeline(format_args!(
            "{path} is compressed with {kind}, and only gzip is read; unpack it first"
        )))
    }
}

/// Like [`MultiGzDecoder`], for zlib streams that follow each other.
struct MultiZlibDecoder<R>(Option<ZlibDecoder<R>>);

impl<R: BufRead> Read for MultiZlibDecoder<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        while let Some(decoder) = &mut self.0 {
            let len = decoder.read(out)?;
            if len > 0 || out.is_empty() || decoder.get_mut().fill_buf()?.is_empty() {
                return Ok(len);
            }
            self.0 = self.0.take().map(|ended| ZlibDecoder::new(ended.into_inner()));
        }
        Ok(0)
    }
}

/// Counts the bytes that a decoder has really used.
struct Counted<R>(R, Rc<Cell<u64>>);

impl<R: BufRead> Read for Counted<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        self.0.read(out).inspect(|&len| self.1.update(|count| count + len as u64))
    }
}

impl<R: BufRead> BufRead for Counted<R> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        self.0.fill_buf()
    }

    fn consume(&mut self, len: usize) {
        self.1.update(|count| count + len as u64);
        self.0.consume(len);
    }
}

pub(super) struct Plain {
    input: Box<dyn Read>,
    /// `None` if the file is not compressed.
    compressed_size: Option<u64>,
    /// The bytes since [`Plain::begin_record`], before and after decompression.
    stored: Rc<Cell<u64>>,
    unpacked: u64,
}

impl Plain {
    pub fn open(file: &DataFile, compression: Option<Compression>) -> Result<Self> {
        fn buffered<R: Read>(input: R) -> BufReader<R> {
            BufReader::with_capacity(BUFFER_BYTES, input)
        }
        let (compressed_size, stored) = (compression.map(|_| file.size()), Rc::default());
        let file = buffered(file.reader().map_err(|error| error.at_record(file.path.display()))?);
        let file = Counted(file, Rc::clone(&stored));
        let input: Box<dyn Read> = match compression {
            None => Box::new(file),
            Some(Compression::Gzip) => Box::new(buffered(MultiGzDecoder::new(file))),
            Some(Compression::Zlib) => Box::new(buffered(MultiZlibDecoder(Some(ZlibDecoder::new(file))))),
        };
        Ok(Self { input, compressed_size, stored, unpacked: 0 })
    }

    /// Notes that what has been read is let go. The limit on decompression is for each record.
    pub fn begin_record(&mut self) {
        self.stored.set(0);
        self.unpacked = 0;
    }

    /// Appends `len` bytes, or fewer at the end, and says how many. The buffer grows with the bytes that are
    /// really there, whatever `len` claims.
    pub fn append(&mut self, len: usize, buffer: &mut Vec<u8>) -> Result<usize> {
        self.compressed_size.map_or(Ok(()), |size| check_decompression(size, len as u64))?;
        let mut done = 0;
        loop {
            let step = STEP_BYTES.min(len - done);
            if len > STEP_BYTES {
                // Doubling would claim twice what the record needs.
                buffer.try_reserve_exact(step).map_err(|cause| unreadable(cause.into()))?;
            }
            let read = self.input.by_ref().take(step as u64).read_to_end(buffer).map_err(unreadable)?;
            (done, self.unpacked) = (done + read, self.unpacked + read as u64);
            check_decompression(self.stored.get(), self.unpacked)?;
            if read < step || done == len {
                return Ok(done);
            }
        }
    }
}

fn unreadable(cause: io::Error) -> Error {
    match cause.kind() {
        io::ErrorKind::OutOfMemory => Error::new(ErrorKind::Io, "there is not enough memory for the record"),
        _ if is_fault(&cause) => read_fault(cause),
        _ => Error::sample(format_args!(
            "the file is cut short, damaged, or not compressed that way ({cause})"
        )),
    }
}
