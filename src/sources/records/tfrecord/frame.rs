//! The frame around each record: its length in 8 bytes, a checksum of that, the record, and a checksum of it.

use std::path::PathBuf;

use crate::error::{Error, Result};
use crate::sources::records::compression::{Compression, Plain};
use crate::sources::records::faults::{checked_len, fatal};
use crate::sources::records::shard::{STRETCH_BYTES, Scan};
use crate::sources::records::stream::{Open, Sequence};
use crate::sources::records::table::Table;
use crate::sources::records::window::Window;
use crate::storage::{DataFile, read_fault};

const HEADER: usize = 12;
const FOOTER: usize = 4;

/// After a record of this size, reading ahead costs more than a system call for each header.
const LARGE_RECORD: u64 = 8 << 10;
const READ_AHEAD: usize = 128 << 10;

/// CRC-32C, masked as TensorFlow does.
#[inline]
pub(super) fn checksum(bytes: &[u8]) -> [u8; 4] {
    crc32c::crc32c(bytes).rotate_right(15).wrapping_add(0xa282_ead8).to_le_bytes()
}

fn cut_short() -> Error {
    Error::sample("the file ends in the middle of this record")
}

/// The length of the record whose frame starts these bytes.
#[inline]
pub(in super::super) fn length(bytes: &[u8], verify: bool) -> Result<u64> {
    let (length, rest) = bytes.split_first_chunk().ok_or_else(cut_short)?;
    let stored = rest.first_chunk().ok_or_else(cut_short)?;
    if verify && checksum(length) != *stored {
        return Err(Error::sample(
            "the checksum of its length is wrong; the file is damaged, or no TFRecord",
        ));
    }
    Ok(u64::from_le_bytes(*length))
}

/// The record within a whole frame, whose length was checked when the frame was found.
#[inline]
pub(super) fn record(frame: &[u8], verify: bool) -> Result<&[u8]> {
    let (record, stored) = frame.get(HEADER..).and_then(<[u8]>::split_last_chunk).ok_or_else(cut_short)?;
    if verify && checksum(record) != *stored {
        return Err(Error::sample("its checksum is wrong; the file is damaged"));
    }
    Ok(record)
}

/// The `compression_type` of a file that starts with these bytes, if it is compressed.
fn compression_of(head: &[u8]) -> Option<&'static str> {
    match *head {
        _ if length(head, true).is_ok() => None,
        [0x1f, 0x8b, 8, ..] => Some("GZIP"),
        [0x78, flags, ..] if u16::from_be_bytes([0x78, flags]).is_multiple_of(31) => Some("ZLIB"),
        _ => None,
    }
}

/// Hops from length to length.
#[derive(Clone, Copy, Default)]
pub(super) struct Hopping {
    pub verify: bool,
    /// Where the next record starts, and its number.
    pub position: u64,
    pub record: usize,
}

impl Scan for Hopping {
    fn next(&self, input: &DataFile) -> Result<(Table, Option<Box<dyn Scan>>)> {
        let (size, mut starts, mut position) = (input.size(), Vec::new(), self.position);
        input.with_file(|file| {
            let mut window = Window::new(file, 0..size, HEADER);
            while position < size.min(self.position + STRETCH_BYTES) {
                let header = window.peek(position, HEADER).map_err(read_fault)?;
                let within_file = |len: u64| {
                    let left = (size - position).checked_sub((HEADER + FOOTER) as u64);
                    left.filter(|&left| len <= left).map(|_| len).ok_or_else(|| {
                        Error::sample(format_args!(
                            "it has a length of {len} bytes, but the file ends before that"
                        ))
                    })
                };
                let len = length(header, self.verify).and_then(within_file).map_err(|error| {
                    let error = compression_of(header).filter(|_| position == 0).map_or(error, |kind| {
                        Error::pipeline(format_args!(
                            "the file is compressed; give compression_type=\"{kind}\""
                        ))
                    });
                    fatal(
                        error,
                        format_args!("{}, record {}", input.path.display(), self.record + starts.len()),
                    )
                })?;
                starts.push(position);
                position += len + (HEADER + FOOTER) as u64;
                window.ahead = if len < LARGE_RECORD { READ_AHEAD } else { HEADER };
            }
            Ok(())
        })?;
        let rest = Self { position, record: self.record + starts.len(), ..*self };
        starts.push(position);
        Ok((Table { starts, ..Table::default() }, (position < size).then(|| Box::new(rest) as _)))
    }
}

/// The frames of one file.
struct Frames {
    path: PathBuf,
    input: Plain,
    verify: bool,
    /// The latest frame, and how many have been begun.
    frame: Vec<u8>,
    begun: u64,
}

pub(super) fn sequences(compression: Option<Compression>, verify: bool) -> impl Open {
    move |file: &DataFile, _| {
        let (path, input) = (file.path.clone(), Plain::open(file, compression)?);
        Ok(Box::new(Frames { path, input, verify, frame: Vec::new(), begun: 0 }) as Box<dyn Sequence>)
    }
}

impl Frames {
    fn read_frame(&mut self) -> Result<bool> {
        if self.input.append(HEADER, &mut self.frame)? == 0 {
            return Ok(false);
        }
        let len = checked_len(length(&self.frame, self.verify)?)?.saturating_add(FOOTER);
        if self.input.append(len, &mut self.frame)? < len { Err(cut_short()) } else { Ok(true) }
    }
}

impl Sequence for Frames {
    fn advance(&mut self) -> Result<bool> {
        self.begun += 1;
        self.frame.clear();
        self.input.begin_record();
        self.read_frame().map_err(|error| fatal(error, self.place()))
    }

    fn record(&self) -> &[u8] {
        &self.frame
    }

    fn place(&self) -> String {
        format!("{}, record {}", self.path.display(), self.begun.saturating_sub(1))
    }
}
