//! The segments of a JPEG file.

use super::error::Fault;

pub const SOF_BASELINE: u8 = 0xC0;
pub const SOF_EXTENDED: u8 = 0xC1;
pub const DHT: u8 = 0xC4;
pub const DAC: u8 = 0xCC;
pub const RST0: u8 = 0xD0;
pub const RST7: u8 = 0xD7;
pub const SOI: u8 = 0xD8;
pub const EOI: u8 = 0xD9;
pub const SOS: u8 = 0xDA;
pub const DQT: u8 = 0xDB;
pub const DRI: u8 = 0xDD;
pub const APP_JFIF: u8 = 0xE0;
pub const APP_ADOBE: u8 = 0xEE;
const TEM: u8 = 0x01;

/// Whether the marker starts a frame, of any coding process.
pub fn starts_frame(marker: u8) -> bool {
    matches!(marker, 0xC0..=0xCF) && !matches!(marker, DHT | DAC | 0xC8)
}

/// A copy of a scan that stops with a run of one byte, in which the end marker replaces that run.
pub fn end_in_place_of_padding(scan: &[u8]) -> Option<Vec<u8>> {
    let padding = scan.last()?;
    let data = &scan[..=scan.iter().rposition(|byte| byte != padding)?];
    // The first zero may have been a stuffed one.
    let end: &[u8] = if data.ends_with(&[0xFF]) { &[0, 0xFF, EOI] } else { &[0xFF, EOI] };
    (scan.len() - data.len() > 1).then(|| [data, end].concat())
}

/// A marker, and what follows its length field.
pub struct Segment<'a> {
    pub marker: u8,
    pub body: &'a [u8],
}

/// Walks from segment to segment, so that a thumbnail's markers are never taken for the file's own.
pub struct Segments<'a> {
    rest: &'a [u8],
}

impl<'a> Segments<'a> {
    /// Starts after the file's first marker.
    pub fn new(file: &'a [u8]) -> Self {
        Self { rest: file.get(2..).unwrap_or_default() }
    }

    /// What follows the last segment read.
    pub fn rest(&self) -> &'a [u8] {
        self.rest
    }

    /// Passes and returns the bytes before the next segment: a scan's data, or stray bytes.
    pub fn data(&mut self) -> Result<&'a [u8], Fault> {
        let is_marker = |pair: &[u8]| pair[0] == 0xFF && !matches!(pair[1], 0 | TEM | RST0..=RST7 | 0xFF);
        let length = self.rest.windows(2).position(is_marker).ok_or(Fault::CutShort)?;
        let (data, rest) = self.rest.split_at(length);
        self.rest = rest;
        Ok(data)
    }

    /// The next segment, after any stray bytes.
    pub fn read(&mut self) -> Result<Segment<'a>, Fault> {
        self.data()?;
        let marker = self.rest[1];
        self.rest = &self.rest[2..];
        if matches!(marker, SOI | EOI) {
            return Ok(Segment { marker, body: &[] });
        }
        let (length, rest) = self.rest.split_first_chunk().ok_or(Fault::CutShort)?;
        let length = usize::from(u16::from_be_bytes(*length)).saturating_sub(2);
        let (body, rest) = rest.split_at_checked(length).ok_or(Fault::CutShort)?;
        self.rest = rest;
        Ok(Segment { marker, body })
    }
}
