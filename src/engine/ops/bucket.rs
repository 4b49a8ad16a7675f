//! Grouping rows by length.
//!
//! A cursor holds no rows. It points before the oldest row that still waits in a bucket, and says how many
//! were read since and how many wait in each bucket. Resuming sorts those rows again and keeps the last few.

use std::collections::VecDeque;
use std::sync::Arc;

use super::batch::Group;
use super::read_ahead::Upstream;
use super::{Collator, Op, Row};
use crate::engine::plan::Buckets;
use crate::engine::runtime::Cursor;
use crate::error::{Error, Result};
use crate::tensor::{DType, Spec};

pub(super) struct Bucketing {
    op: Arc<Op>,
    buckets: Buckets,
    column: usize,
    drop_remainder: bool,
    waiting: Vec<VecDeque<Waiting>>,
    /// The rows read since the stream was opened, and the input's cursor after them.
    read: u64,
    next: Cursor,
    /// How many rows are read again after a resume, and how many of them each bucket keeps.
    replayed: u64,
    kept: Vec<u64>,
}

struct Waiting {
    row: Row,
    position: u64,
    before: Cursor,
}

impl Bucketing {
    /// Also gives the cursor at which to open the input.
    pub fn resume(
        op: &Arc<Op>,
        collator: &Collator,
        buckets: &Buckets,
        cursor: &Cursor,
    ) -> Result<(Self, Cursor)> {
        let (replayed, parts) = cursor.as_counted()?;
        let mut parts = parts.as_several(1 + buckets.sizes.len())?;
        let start = parts.next().unwrap_or_default();
        let bucketing = Self {
            op: op.clone(),
            buckets: buckets.clone(),
            column: collator
                .columns
                .iter()
                .position(|column| buckets.columns.contains(&column.name))
                .unwrap_or(0),
            drop_remainder: collator.batching.drop_remainder,
            waiting: buckets.sizes.iter().map(|_| VecDeque::new()).collect(),
            read: 0,
            next: start.clone(),
            replayed,
            kept: parts.map(|count| count.as_index()).collect::<Result<_>>()?,
        };
        Ok((bucketing, start))
    }

    pub fn ready_group(&mut self, upstream: &mut Upstream) -> Result<Option<Group>> {
        while let Some(mut row) = upstream.ready_row() {
            let (position, before) = (self.read, std::mem::replace(&mut self.next, upstream.cursor()));
            self.read += 1;
            let is_replayed = position < self.replayed;
            if row.error.is_some() {
                row.check_fault()?;
                // It has no length, so it makes a failed batch of its own.
                if is_replayed {
                    continue;
                }
                return Ok(Some(Group { rows: vec![row], padded_len: None, cursor: self.cursor() }));
            }
            let bucket =
                self.bucket_of(&mut row).map_err(|error| error.at_record(self.op.locate(row.key)))?;
            let waiting = &mut self.waiting[bucket];
            waiting.push_back(Waiting { row, position, before });
            if is_replayed && waiting.len() as u64 > self.kept[bucket] {
                waiting.pop_front();
            } else if !is_replayed && waiting.len() as u64 >= self.buckets.sizes[bucket] {
                return Ok(Some(self.empty(bucket)));
            }
        }
        let remainder = self.waiting.iter().position(|waiting| !waiting.is_empty());
        Ok(remainder
            .filter(|_| upstream.has_ended() && !self.drop_remainder)
            .map(|bucket| self.empty(bucket)))
    }

    fn bucket_of(&self, row: &mut Row) -> Result<usize> {
        let length = match self.buckets.length.as_ref().and_then(|_| row.cells.pop()) {
            Some(length) => {
                let number = length.cast(DType::I64).and_then(|length| length.item::<i64>()).ok();
                let not_a_length = || Error::pipeline(format_args!("the length function gave {length:?}"));
                number.and_then(|number| u64::try_from(number).ok()).ok_or_else(not_a_length)?
            }
            None => {
                let cell = &row.cells[self.column];
                let no_axis = || Error::pipeline(format_args!("{} has no length", Spec::of(cell)));
                *cell.shape().first().ok_or_else(no_axis)? as u64
            }
        };
        let bucket = self.buckets.boundaries.partition_point(|&boundary| boundary <= length);
        if self.buckets.pad_to_boundary && bucket == self.buckets.boundaries.len() {
            return Err(Error::pipeline(format_args!(
                "length {length} is past the last boundary, so there is none to pad to"
            )));
        }
        Ok(bucket)
    }

    fn empty(&mut self, bucket: usize) -> Group {
        let rows = self.waiting[bucket].drain(..).map(|waiting| waiting.row).collect();
        let boundary = self.buckets.boundaries.get(bucket).filter(|_| self.buckets.pad_to_boundary);
        Group { rows, padded_len: boundary.map(|boundary| *boundary as usize - 1), cursor: self.cursor() }
    }

    fn cursor(&self) -> Cursor {
        let oldest = self.waiting.iter().filter_map(VecDeque::front).min_by_key(|waiting| waiting.position);
        let (position, start) =
            oldest.map_or((self.read, &self.next), |oldest| (oldest.position, &oldest.before));
        let counts = self.waiting.iter().map(|waiting| Cursor::Index(waiting.len() as u64));
        Cursor::counted(
            self.read - position,
            Cursor::Several([start.clone()].into_iter().chain(counts).collect()),
        )
    }
}
