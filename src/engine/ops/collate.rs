//! Joining rows into a batch.
//!
//! A batch is cut into pieces of consecutive rows. Each piece owns its part of the batch's memory, so several
//! workers fill one batch without a lock, and the parts join again without a copy. Columns whose shape is not
//! known ahead are kept loose and stacked at the end.

use std::collections::VecDeque;
use std::sync::Arc;

use bytes::BytesMut;
use smallvec::SmallVec;

use super::call::Slots;
use super::loose::{self, Loose};
use super::on_error::Replaced;
use super::{Op, OpKind, Row, RowKey, Step, apply_steps};
use crate::contract::{Execution, Slot};
use crate::engine::order::At;
use crate::engine::plan::{BatchInfo, BatchSize, Batching, Pad, Unstacked};
use crate::engine::runtime::Worker;
use crate::error::{Error, Result};
use crate::limits;
use crate::tensor::{DType, Recycler, Schema, Spec, Tensor};

/// The most rows that are read a column at a time in one go, which bounds the work that a bad row wastes.
const MOST_COLUMN_ROWS: usize = 4096;

#[derive(Clone)]
pub(crate) struct Collator {
    pub batching: Batching,
    pub columns: Vec<BatchColumn>,
    /// What each row goes through first.
    pub steps: Vec<Step>,
    /// Where each of the source's columns goes, if the rows may be read a column at a time.
    pub source_columns: Option<Vec<usize>>,
    /// The batches that were delivered before the pass was resumed.
    pub first_batch: u64,
    /// Its name in a profile.
    pub stage_name: Arc<str>,
}

#[derive(Clone)]
pub(crate) struct BatchColumn {
    pub name: String,
    layout: Layout,
    recycler: Arc<Recycler>,
}

#[derive(Clone)]
enum Layout {
    Fixed { dtype: DType, shape: Vec<usize>, row_bytes: usize },
    Stacked,
    Padded(Pad),
    Unstacked,
}

impl Collator {
    pub fn new(batching: &Batching, input: &Schema) -> Self {
        let columns = input.columns().iter().map(|column| {
            let (name, spec) = (column.name.clone(), &column.spec);
            // A file's header may claim any shape. Memory for larger rows is taken once they have been read.
            let row_bytes = spec.fixed_bytes().filter(|&bytes| bytes as u64 <= limits::max_record_bytes());
            let layout = match (batching.pad_of(&name), spec.dtype, spec.fixed_shape(), row_bytes) {
                _ if batching.unstacked.contains(&name) => Layout::Unstacked,
                (Some(pad), ..) => Layout::Padded(pad),
                (None, Some(dtype), Some(shape), Some(row_bytes @ 1..)) => {
                    Layout::Fixed { dtype, shape, row_bytes }
                }
                _ => Layout::Stacked,
            };
            BatchColumn { name, layout, recycler: Arc::default() }
        });
        Self {
            batching: batching.clone(),
            columns: columns.collect(),
            steps: Vec::new(),
            source_columns: None,
            first_batch: 0,
            stage_name: "batch".into(),
        }
    }

    pub fn has_buckets(&self) -> bool {
        matches!(self.batching.size, BatchSize::Buckets(_))
    }

    /// The size of a batch, if it is fixed; else 0.
    pub fn fixed_size(&self) -> u64 {
        if let BatchSize::Fixed(size) = self.batching.size { size } else { 0 }
    }

    pub fn accepts_direct_writes(&self, column: usize) -> bool {
        column < u64::BITS as usize && matches!(self.columns[column].layout, Layout::Fixed { .. })
    }
}

fn collator(op: &Op) -> &Collator {
    match &op.kind {
        OpKind::Batch(collator) => collator,
        _ => unreachable!("only a batch op has assemblies"),
    }
}

/// Memory for each column; that of a column without a fixed shape is empty.
type Memory = SmallVec<[BytesMut; 4]>;

enum Members {
    /// Consecutive rows of an indexed input, from this one.
    Positions(At),
    Rows(VecDeque<Row>),
}

/// One batch in the making.
pub(crate) struct Assembly {
    op: Arc<Op>,
    at: Option<At>,
    info: BatchInfo,
    padded_len: Option<usize>,
    len: usize,
    claimed: usize,
    /// What no piece has claimed yet. The memory is taken when the first does.
    members: Members,
    memory: Option<Result<Memory>>,
    pieces: Vec<Piece>,
}

/// Some consecutive rows of a batch, which one worker computes.
pub(crate) struct Piece {
    op: Arc<Op>,
    start: usize,
    pub len: usize,
    members: Members,
    memory: Memory,
    /// The rows of the columns without a fixed shape, each with its column.
    loose: Vec<(usize, Loose)>,
    key: RowKey,
    error: Option<Error>,
    replaces: Vec<Replaced>,
}

/// The places in a batch of the rows that go through the steps together.
pub(crate) struct Destination<'a> {
    columns: &'a [BatchColumn],
    memory: &'a mut Memory,
    first_row: usize,
}

impl Destination<'_> {
    pub(super) fn slots(&mut self, column: usize) -> Option<Slots<'_>> {
        let Layout::Fixed { dtype, ref shape, row_bytes } = self.columns[column].layout else { return None };
        Some(Slots {
            column,
            dtype,
            shape,
            row_bytes,
            memory: &mut self.memory[column][self.first_row * row_bytes..],
        })
    }
}

impl Assembly {
    pub fn of_positions(op: &Arc<Op>, at: At) -> Self {
        let (size, first_batch) = (collator(op).fixed_size(), collator(op).first_batch);
        let first = at.index.wrapping_mul(size);
        let info = BatchInfo { epoch: at.lap.epoch, batch: first_batch.wrapping_add(at.index) };
        let len = size.min(op.input().rows().saturating_sub(first)).max(1) as usize;
        Self { at: Some(at), ..Self::new(op, Members::Positions(At { index: first, ..at }), len, info) }
    }

    pub fn of_rows(op: &Arc<Op>, rows: Vec<Row>, info: BatchInfo, padded_len: Option<usize>) -> Self {
        let len = rows.len();
        Self { padded_len, ..Self::new(op, Members::Rows(rows.into()), len, info) }
    }

    fn new(op: &Arc<Op>, members: Members, len: usize, info: BatchInfo) -> Self {
        Self {
            op: op.clone(),
            at: None,
            info,
            padded_len: None,
            len,
            claimed: 0,
            members,
            memory: None,
            pieces: Vec::new(),
        }
    }

    pub fn is_of(&self, op: &Arc<Op>, at: At) -> bool {
        Arc::ptr_eq(&self.op, op) && self.at == Some(at)
    }

    /// The bytes of the rows that it was given.
    pub fn footprint(&self) -> usize {
        if let Members::Rows(rows) = &self.members { rows.iter().map(Row::footprint).sum() } else { 0 }
    }

    /// The bytes of its columns of fixed shape, and whether it has no others.
    pub fn fixed_bytes(&self) -> (usize, bool) {
        collator(&self.op).columns.iter().fold((0, true), |(sum, all), column| match column.layout {
            Layout::Fixed { row_bytes, .. } => (sum.saturating_add(row_bytes.saturating_mul(self.len)), all),
            _ => (sum, false),
        })
    }

    pub fn is_claimed(&self) -> bool {
        self.claimed == self.len
    }

    /// The next `most` rows at most.
    pub fn claim(&mut self, most: usize) -> Piece {
        let (columns, total) = (&collator(&self.op).columns, self.len);
        let bytes = |column: &BatchColumn, rows: usize| match column.layout {
            Layout::Fixed { row_bytes, .. } => row_bytes.saturating_mul(rows),
            _ => 0,
        };
        let take = |column: &BatchColumn| match bytes(column, total) {
            0 => Ok(BytesMut::new()),
            len => column.recycler.take(len),
        };
        let most = if self.op.pace.in_order { most.min(self.op.pace.most_rows) } else { most };
        let (start, mut len) = (self.claimed, most.min(total - self.claimed));
        let (memory, error) = match self.memory.get_or_insert_with(|| columns.iter().map(take).collect()) {
            Ok(memory) => (
                memory
                    .iter_mut()
                    .zip(columns)
                    .map(|(memory, column)| memory.split_to(bytes(column, len)))
                    .collect(),
                None,
            ),
            Err(error) => {
                len = total - start;
                (Memory::new(), Some(error.clone().in_operator("batch")))
            }
        };
        self.claimed += len;
        let members = match &mut self.members {
            Members::Positions(at) => {
                Members::Positions(At { index: at.index.wrapping_add(start as u64), ..*at })
            }
            Members::Rows(rows) => Members::Rows(rows.drain(..len).collect()),
        };
        Piece {
            op: self.op.clone(),
            start,
            len,
            members,
            memory,
            loose: Vec::new(),
            key: RowKey::default(),
            error,
            replaces: Vec::new(),
        }
    }

    pub fn deposit(&mut self, piece: Piece) {
        self.pieces.push(piece);
    }

    /// The batch, once all claimed pieces are back. What nobody claimed is computed here.
    pub fn finish(mut self, worker: &mut Worker) -> Row {
        while !self.is_claimed() {
            let mut piece = self.claim(usize::MAX);
            piece.fill(worker);
            self.deposit(piece);
        }
        self.pieces.sort_unstable_by_key(|piece| piece.start);
        let key = self.pieces[0].key;
        if let Some(error) = self.pieces.iter_mut().find_map(|piece| piece.error.take()) {
            return Row::failed(key, error);
        }
        let span = worker.shared.start_span();
        let cells = self.join_columns(worker);
        let replaces = self.pieces.iter_mut().flat_map(|piece| piece.replaces.drain(..)).collect();
        worker.shared.end_span(span, &collator(&self.op).stage_name, None, Execution::Native, 0);
        cells.map_or_else(
            |error| Row::failed(key, error.in_operator("batch")),
            |cells| Row { cells, key, replaces, ..Row::default() },
        )
    }

    fn join_columns(&mut self, worker: &mut Worker) -> Result<Vec<Tensor>> {
        let columns = &collator(&self.op).columns;
        let mut loose: Vec<Vec<Loose>> = columns.iter().map(|_| Vec::new()).collect();
        for (column, rows) in self.pieces.iter_mut().flat_map(|piece| piece.loose.drain(..)) {
            loose[column].push(rows);
        }
        let cells = columns.iter().zip(loose).enumerate().map(|(position, (column, mut rows))| {
            if let Layout::Fixed { dtype, shape, .. } = &column.layout {
                let mut parts =
                    self.pieces.iter_mut().map(|piece| std::mem::take(&mut piece.memory[position]));
                let mut memory = parts.next().unwrap_or_default();
                parts.for_each(|part| memory.unsplit(part));
                return Ok(Tensor::from_buffer(
                    *dtype,
                    &[&[self.len], &shape[..]].concat(),
                    column.recycler.adopt(memory),
                ));
            }
            let in_column = |error| Error::pipeline(format_args!("in column '{}', {error}", column.name));
            match &column.layout {
                Layout::Unstacked => {
                    let rows = loose::one_by_one(rows)?.into_iter().map(|row| row.tensor).collect();
                    return Tensor::from_objects(vec![Arc::new(Unstacked { rows, info: self.info })], &[]);
                }
                Layout::Padded(pad) => rows = loose::padded(rows, pad, self.padded_len).map_err(in_column)?,
                _ => {}
            }
            if let Some(odd) = rows.iter().find(|odd| !odd.is_like(&rows[0])) {
                let [first, other] =
                    [&rows[0], odd].map(|row| format!("{} in {}", row.spec(), self.op.locate(row.key)));
                let advice = "give all rows one type and shape, or pad the batch";
                return Err(Error::pipeline(format_args!(
                    "column '{}' is {first} but {other}; {advice}",
                    column.name
                )));
            }
            loose::stack(rows, self.len, &column.recycler, &mut worker.workspace.spare)
        });
        cells.collect()
    }
}

impl Piece {
    pub fn fail(&mut self, error: Error) {
        self.error = Some(error);
    }

    pub fn fill(&mut self, worker: &mut Worker) {
        let op = self.op.clone();
        let mut filled = 0;
        while filled < self.len && self.error.is_none() && !worker.shared.is_cancelled() {
            let Some(count) = self.fill_by_columns(&op, filled, worker) else { break };
            filled += count;
        }
        let step = op.pace.most_rows.max(1);
        for first_row in (filled..self.len).step_by(step) {
            if self.error.is_some() {
                return;
            }
            let count = step.min(self.len - first_row);
            match &mut self.members {
                Members::Positions(at) => {
                    let At { lap, index } = *at;
                    let ats = (first_row..first_row + count)
                        .map(|row| At { lap, index: index.wrapping_add(row as u64) });
                    worker.with_rows(ats, |worker, ats, rows| {
                        op.input().read(ats, rows, worker);
                        self.absorb(&op, first_row, rows, worker);
                    });
                }
                Members::Rows(rows) => {
                    let mut rows: Vec<_> = rows.drain(..count).collect();
                    self.absorb(&op, first_row, &mut rows, worker);
                }
            }
        }
    }

    /// Reads some rows a column at a time if that can be done, and says how many.
    fn fill_by_columns(&mut self, op: &Op, first_row: usize, worker: &mut Worker) -> Option<usize> {
        let Collator { columns, source_columns: Some(places), .. } = collator(op) else { return None };
        let Members::Positions(At { lap, index }) = self.members else { return None };
        let rows = first_row..self.len.min(first_row + MOST_COLUMN_ROWS);
        let ats = rows.clone().map(|row| At { lap, index: index.wrapping_add(row as u64) });
        let slots = columns.iter().zip(&mut self.memory).map(|(column, memory)| match &column.layout {
            Layout::Fixed { dtype, shape, row_bytes } => {
                Some(Slot { dtype: *dtype, shape, bytes: &mut memory[first_row * row_bytes..] })
            }
            _ => None,
        });
        let mut slots: SmallVec<[_; 8]> = slots.collect();
        let (key, runs) =
            op.input().read_columns(ats, places.iter().map(|&place| slots[place].take()), worker)?;
        if first_row == 0 {
            self.key = key;
        }
        for (&place, runs) in places.iter().zip(runs) {
            self.loose.extend(runs.into_iter().map(|(key, tensor)| (place, Loose::run(key, tensor))));
        }
        Some(rows.len())
    }

    fn absorb(&mut self, op: &Op, first_row: usize, rows: &mut [Row], worker: &mut Worker) {
        let Collator { columns, steps, stage_name, .. } = collator(op);
        if first_row == 0 {
            self.key = rows[0].key;
        }
        rows.iter_mut().for_each(|row| self.replaces.append(&mut row.replaces));
        apply_steps(
            steps,
            op,
            rows,
            Some(&mut Destination { columns, memory: &mut self.memory, first_row }),
            worker,
        );
        self.error = rows.iter_mut().find_map(|row| row.error.take());
        if self.error.is_some() {
            return;
        }
        let span = worker.shared.start_span();
        for (nth, row) in (first_row..).zip(&mut *rows) {
            for (position, (column, cell)) in columns.iter().zip(&mut row.cells).enumerate() {
                match &column.layout {
                    Layout::Fixed { .. } if position < 64 && row.placed >> position & 1 == 1 => {}
                    Layout::Fixed { dtype, shape, row_bytes } => match cell.raw() {
                        Ok(raw) if cell.dtype() == *dtype && cell.shape().iter().eq(shape) => {
                            self.memory[position][nth * row_bytes..][..*row_bytes].copy_from_slice(raw);
                        }
                        _ => {
                            let (given, declared) = (Spec::of(cell), Spec::fixed(*dtype, shape));
                            let message = format!(
                                "column '{}' is {given}, but was declared as {declared}",
                                column.name
                            );
                            return self.fail(
                                Error::pipeline(message).in_operator("batch").at_record(op.locate(row.key)),
                            );
                        }
                    },
                    _ => self.loose.push((position, Loose::row(row.key, std::mem::take(cell)))),
                }
            }
        }
        worker.shared.end_span(span, stage_name, None, Execution::Native, rows.len());
    }
}
