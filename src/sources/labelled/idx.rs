//! IDX files of uint8, plain or compressed with gzip.

use std::io::{Cursor, Read};
use std::path::Path;

use flate2::bufread::MultiGzDecoder;

use super::text::{self, broken};
use crate::error::{Error, Result};
use crate::limits::{self, Limit};

/// A file whose header has been read and held to the limits.
pub(super) struct Idx<'a, const RANK: usize> {
    pub shape: [usize; RANK],
    path: &'a Path,
    values: Box<dyn Read>,
    len: usize,
    stored_bytes: usize,
}

impl<'a, const RANK: usize> Idx<'a, RANK> {
    pub fn open(path: &'a Path) -> Result<Self> {
        let stored = text::read_bytes(path, |_| Ok(()))?;
        // Browsers unpack a download and keep its name, so the content decides.
        let (stored_bytes, is_compressed) = (stored.len(), stored.starts_with(&[0x1f, 0x8b]));
        let stored = Cursor::new(stored);
        let mut values: Box<dyn Read> =
            if is_compressed { Box::new(MultiGzDecoder::new(stored)) } else { Box::new(stored) };
        let mut word = || {
            let mut word = [0; 4];
            let read = values.read_exact(&mut word).map(|()| u32::from_be_bytes(word) as usize);
            read.map_err(|error| broken(path, format_args!("the header is cut short or damaged ({error})")))
        };
        let (magic, expected) = (word()?, 0x800 + RANK);
        if magic != expected {
            return Err(broken(
                path,
                format!("it starts with the number {magic}, not with IDX's {expected}"),
            ));
        }
        let mut shape = [0; RANK];
        for axis in &mut shape {
            *axis = word()?;
        }
        let len = shape.iter().fold(1, |len: usize, &axis| len.saturating_mul(axis)) as u64;
        if len == 0 {
            return Err(broken(path, format_args!("it is empty: its shape is {shape:?}")));
        }
        let refused = |error| broken(path, error);
        Limit::RecordBytes
            .check(len, format_args!("its header claims the shape {shape:?}"))
            .map_err(refused)?;
        if is_compressed {
            limits::check_decompression(stored_bytes as u64, len).map_err(refused)?;
        }
        Ok(Self { shape, path, values, len: len as usize, stored_bytes })
    }

    pub fn read(self) -> Result<Vec<u8>> {
        let Self { shape, path, values, len, stored_bytes } = self;
        let count = shape[0];
        // The memory grows with what arrives, not with what the header claims. Asking for one byte more finds
        // a surplus, and has gzip verify its checksum.
        let mut bytes = Vec::with_capacity(len.min(stored_bytes) + 1);
        let outcome = values.take((len as u64).saturating_add(1)).read_to_end(&mut bytes);
        let at_record = |problem: String| {
            let record = (bytes.len() / (len / count)).min(count - 1);
            Error::pipeline(format_args!("{}, record {record}: {problem}", path.display()))
        };
        match outcome {
            Err(error) if error.kind() == std::io::ErrorKind::OutOfMemory => Err(Error::io(path, error)),
            Err(error) => Err(at_record(format!("the compressed data is cut short or damaged ({error})"))),
            Ok(read) if read < len => {
                Err(at_record(format!("the file is cut short; it should have {count} records")))
            }
            Ok(read) if read > len => Err(broken(path, format_args!("it goes on after its {count} records"))),
            Ok(_) => {
                bytes.shrink_to_fit();
                Ok(bytes)
            }
        }
    }
}
