//! Reading rows that lie close together with one read for each kind of record.

use std::ops::Range;

use super::decode::Decoder;
use super::header::PREFIX;
use super::set::Set;
use super::shard::{Records, Shard, payload};
use crate::contract::Outputs;
use crate::error::Result;
use crate::limits::Limit;

/// Small enough to stay in the processor's cache until it is decoded.
const MOST_BYTES: u64 = 128 << 10;
/// Reading past this many unwanted bytes costs less than another system call.
const WIDEST_GAP: u64 = 4 << 10;
/// In a record of this size, unwanted fields are worth the extra calls that skip them.
const LARGE_RECORD: usize = 32 << 10;

/// A worker's memory for records. It only grows, so it is not cleared again and again.
#[derive(Default)]
pub(super) struct Buffers {
    raw: Vec<u8>,
    blob: Vec<u8>,
}

/// Rising rows of one group.
pub(super) struct Stretch<'a> {
    shard: &'a Shard,
    decoder: &'a Decoder,
    /// The group's rows, numbered within the set.
    group: Range<u64>,
    raw: Option<Records<'a>>,
    blob: Option<Records<'a>>,
    first: usize,
    last: usize,
    is_loaded: bool,
}

impl<'a> Stretch<'a> {
    /// The stretch of one row.
    pub fn new(set: &'a Set, decoder: &'a Decoder, index: u64) -> Result<Self> {
        let (shard, row) = set.find(index);
        let (group, nth) = shard.find(row);
        let raw = decoder.needs_raw().then(|| shard.records(group, &group.raw)).transpose()?;
        let blob = decoder.needs_blob().then(|| shard.records(group, &group.blob)).transpose()?;
        let start = index - nth as u64;
        let group = start..start + group.rows as u64;
        Ok(Self { shard, decoder, group, raw, blob, first: nth, last: nth, is_loaded: false })
    }

    /// Adds a row if it follows closely, and says whether it did.
    pub fn extend(&mut self, index: u64) -> bool {
        if !self.group.contains(&index) {
            return false;
        }
        let nth = (index - self.group.start) as usize;
        let most = MOST_BYTES.min(Limit::RecordBytes.get());
        let is_close = |records: &Records| {
            let (so_far, next) = (records.span(self.first, self.last), records.span(nth, nth));
            next.start - so_far.end <= WIDEST_GAP
                && next.end - so_far.start <= most
                && next.end - next.start < LARGE_RECORD as u64
        };
        let follows = nth > self.last && self.raw.iter().chain(&self.blob).all(is_close);
        if follows {
            self.last = nth;
        }
        follows
    }

    /// Decodes one of its rows. Each call must get the same buffers.
    pub fn read(&mut self, index: u64, buffers: &mut Buffers, outputs: &mut Outputs) -> Result<()> {
        if !self.is_loaded {
            self.load(self.raw, &[], &mut buffers.raw)?;
            self.load(self.blob, &self.decoder.blobs, &mut buffers.blob)?;
            self.is_loaded = true;
        }
        let nth = (index - self.group.start) as usize;
        let (raw, blob) =
            (self.loaded(self.raw, nth, &buffers.raw)?, self.loaded(self.blob, nth, &buffers.blob)?);
        self.decoder.decode(raw, blob, self.shard.version, outputs)
    }

    fn loaded<'b>(&self, records: Option<Records>, nth: usize, buffer: &'b [u8]) -> Result<&'b [u8]> {
        let Some(Records { bounds, .. }) = records else { return Ok(&[]) };
        payload(
            &buffer[(bounds[nth] - bounds[self.first]) as usize
                ..(bounds[nth + 1] - bounds[self.first]) as usize],
        )
    }

    fn load(&self, records: Option<Records>, wanted_fields: &[bool], buffer: &mut Vec<u8>) -> Result<()> {
        let Some(records) = records else { return Ok(()) };
        let span = records.span(self.first, self.last);
        let len = (span.end - span.start) as usize;
        Limit::RecordBytes.check((len - PREFIX) as u64, format_args!("the record has {len} bytes"))?;
        if buffer.len() < len {
            buffer.resize(len, 0);
        }
        if self.first == self.last && len >= LARGE_RECORD && wanted_fields.contains(&false) {
            return self.load_fields(span.start, wanted_fields, &mut buffer[..len]);
        }
        self.shard.medium.read_at(span.start, &mut buffer[..len])
    }

    /// Reads a blob record's lengths and wanted fields to their places, and leaves old bytes in the others.
    /// Decoding reports a damaged length.
    fn load_fields(&self, start: u64, wanted_fields: &[bool], record: &mut [u8]) -> Result<()> {
        let (mut unread, mut at) = (0, PREFIX);
        for &is_wanted in wanted_fields {
            let Some(part) = record.get_mut(unread..at + PREFIX) else { return Ok(()) };
            self.shard.medium.read_at(start + unread as u64, part)?;
            let length =
                part.last_chunk().copied().map_or(0, u64::from_be_bytes).min(record.len() as u64) as usize;
            unread = at + PREFIX + if is_wanted { 0 } else { length };
            at += PREFIX + length;
        }
        record
            .get_mut(unread..at)
            .map_or(Ok(()), |rest| self.shard.medium.read_at(start + unread as u64, rest))
    }
}
