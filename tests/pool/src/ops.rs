//! Ops over rows of numbers, which use the runtime as those of the product do.

#[path = "../../../src/engine/ops/read_ahead.rs"]
mod read_ahead;
#[path = "../../../src/engine/ops/scan.rs"]
mod scan;

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;
use std::task::Waker;
use std::time::Duration;

use read_ahead::ReadAhead;
pub(crate) use scan::Feed;

use crate::error::{Error, Result};
use crate::runtime::{Channel, Cursor, Gate, Pool, Shared, Stage, Work, Worker};
use crate::stand_ins::{self as announce, At, Lap, Settings, Source};

/// What a number counts for in the budget.
pub const BYTES: usize = 10;

/// Code that is shown each number, behind a gate if it is foreign.
#[derive(Clone)]
pub struct Step {
    pub gate: Option<Arc<Gate>>,
    pub call: Arc<dyn Fn(u64) + Send + Sync>,
}

pub enum OpKind {
    /// The numbers from 0.
    Source(Step),
    /// So many numbers from 0, from a thread of their own.
    Reader(u64),
    Map(Step),
    /// An indexed batch of this size.
    Batch(u64),
    /// A stream that ends after this many rows, with its input still at work.
    Take(u64),
}

pub struct Op {
    pub kind: OpKind,
    pub input: Option<Arc<Op>>,
    pub len: Option<u64>,
    pub row_bytes: Option<usize>,
    pub pace: Pace,
}

#[derive(Clone, Copy, Default)]
pub struct Pace {
    pub duration: Duration,
    pub most_rows: usize,
    pub in_order: bool,
    pub has_batches: bool,
}

impl Op {
    pub fn input(&self) -> &Arc<Op> {
        self.input.as_ref().unwrap()
    }

    pub fn is_indexed(&self) -> bool {
        self.len.is_some()
    }

    pub fn rows(&self) -> u64 {
        self.len.unwrap()
    }

    pub fn read(self: &Arc<Self>, ats: &mut [At], rows: &mut [Row], worker: &mut Worker) {
        match &self.kind {
            OpKind::Source(step) => {
                rows.iter_mut().zip(ats).for_each(|(row, at)| row.numbers = vec![at.index]);
                apply_steps(step, self, rows, None, worker);
            }
            OpKind::Map(step) => {
                self.input().read(ats, rows, worker);
                apply_steps(step, self, rows, None, worker);
            }
            _ => rows[0] = worker.filled.pop().unwrap().finish(worker),
        }
    }

    pub fn batches_behind(self: &Arc<Self>, at: At, found: &mut Vec<Assembly>) {
        match self.kind {
            OpKind::Batch(size) => {
                let unclaimed = at.index * size..(at.index + 1) * size;
                found.push(Assembly { op: self.clone(), unclaimed, pieces: Vec::new() });
            }
            OpKind::Map(_) => self.input().batches_behind(at, found),
            _ => {}
        }
    }

    pub fn reads_objects(&self) -> bool {
        false
    }

    pub fn uncounted_source(&self, _: u64) -> Option<(&dyn Source, u64)> {
        None
    }

    pub fn recounted(self: &Arc<Self>) -> Arc<Op> {
        self.clone()
    }

    pub fn remainder(self: &Arc<Self>, _: &Cursor) -> Result<Arc<Op>> {
        Ok(self.clone())
    }

    pub fn advance(&self, cursor: &Cursor, _: u64) -> Cursor {
        cursor.clone()
    }
}

pub fn apply_steps(step: &Step, _: &Op, rows: &mut [Row], _: Option<()>, worker: &mut Worker) {
    let _entry = step.gate.as_ref().map(|gate| gate.enter(worker.ticket.as_ref()));
    rows.iter().flat_map(|row| &row.numbers).for_each(|&number| (step.call)(number));
}

pub type RowKey = ();

#[derive(Clone, Default)]
pub struct Row {
    pub numbers: Vec<u64>,
    pub error: Option<Error>,
    pub replaces: [(); 0],
}

impl Row {
    pub fn failed(_: RowKey, error: Error) -> Self {
        Self { error: Some(error), ..Self::default() }
    }

    pub fn footprint(&self) -> usize {
        self.numbers.len() * BYTES
    }

    pub fn clear(&mut self, _: &mut ()) {
        *self = Self::default();
    }

    pub fn settle_replacements(&mut self, _: &Shared) {}
}

pub struct Assembly {
    op: Arc<Op>,
    unclaimed: Range<u64>,
    pieces: Vec<Piece>,
}

pub struct Piece {
    op: Arc<Op>,
    start: u64,
    pub len: usize,
    row: Row,
}

impl Assembly {
    pub fn footprint(&self) -> usize {
        0
    }

    pub fn fixed_bytes(&self) -> (usize, bool) {
        self.op.row_bytes.map_or((0, false), |bytes| (bytes, true))
    }

    pub fn is_claimed(&self) -> bool {
        self.unclaimed.is_empty()
    }

    pub fn claim(&mut self, most: usize) -> Piece {
        let (start, len) = (self.unclaimed.start, self.unclaimed.by_ref().take(most).count());
        Piece { op: self.op.input().clone(), start, len, row: Row::default() }
    }

    pub fn deposit(&mut self, piece: Piece) {
        self.pieces.push(piece);
    }

    pub fn finish(mut self, _: &mut Worker) -> Row {
        self.pieces.sort_by_key(|piece| piece.start);
        let error = self.pieces.iter().find_map(|piece| piece.row.error.clone());
        Row {
            numbers: self.pieces.into_iter().flat_map(|piece| piece.row.numbers).collect(),
            error,
            replaces: [],
        }
    }
}

impl Piece {
    pub fn fill(&mut self, worker: &mut Worker) {
        let ats = (self.start..).take(self.len).map(|index| At { lap: Lap, index });
        worker.with_rows(ats, |worker, ats, rows| {
            self.op.read(ats, rows, worker);
            self.row.numbers.extend(rows.iter().flat_map(|row| &row.numbers));
        });
    }

    pub fn fail(&mut self, error: Error) {
        self.row.error = Some(error);
    }
}

pub enum Next {
    Row(Row),
    Wait,
    End,
}

pub trait Stream {
    fn poll(&mut self) -> Result<Next>;

    fn cursor(&self) -> Cursor {
        Cursor::Start
    }
}

pub struct StreamContext {
    pub pool: Arc<Pool>,
    pub settings: Settings,
    pub budget: usize,
    pub epoch: u64,
    pub waker: Waker,
}

impl StreamContext {
    pub fn stage(&self, op: &Op) -> Stage {
        Stage::new(op, self)
    }

    pub fn open(&self, op: &Arc<Op>, lap: Lap, cursor: &Cursor) -> Result<Box<dyn Stream>> {
        let input = || self.open(op.input(), lap, cursor);
        Ok(match op.kind {
            _ if op.is_indexed() => Box::new(scan::Scan::open(op, lap, cursor, self)?),
            OpKind::Reader(count) => Box::new(Reading::open(count, self)?),
            OpKind::Take(count) => Box::new(Taking(input()?, count)),
            _ => Box::new(Mapped(op.clone(), ReadAhead::new(input()?, op, cursor, self))),
        })
    }
}

/// `None` is the end.
struct Reading(Arc<Channel<Option<u64>>>, VecDeque<Option<u64>>);

impl Reading {
    fn open(count: u64, context: &StreamContext) -> Result<Self> {
        let channel = Arc::new(Channel::new(context.budget, context.waker.clone()));
        let sender = channel.clone();
        context.pool.shared.spawn("reader", move || {
            let items = (0..count).map(Some).chain([None]);
            items.take_while(|_| sender.await_room()).for_each(|item| sender.send(item, BYTES));
        })?;
        Ok(Self(channel, VecDeque::new()))
    }
}

impl Stream for Reading {
    fn poll(&mut self) -> Result<Next> {
        if self.1.is_empty() {
            self.1 = self.0.take_all();
        }
        Ok(match self.1.pop_front() {
            Some(Some(number)) => Next::Row(Row { numbers: vec![number], ..Row::default() }),
            Some(None) => Next::End,
            None => Next::Wait,
        })
    }
}

impl Drop for Reading {
    fn drop(&mut self) {
        self.0.close();
    }
}

struct Taking(Box<dyn Stream>, u64);

impl Stream for Taking {
    fn poll(&mut self) -> Result<Next> {
        let next = if self.1 == 0 { Next::End } else { self.0.poll()? };
        self.1 -= u64::from(matches!(next, Next::Row(_)));
        Ok(next)
    }
}

struct Mapped(Arc<Op>, ReadAhead);

impl Stream for Mapped {
    fn poll(&mut self) -> Result<Next> {
        while self.1.stage.wants_work()
            && let Some(row) = self.1.upstream.ready_row()
        {
            self.1.stage.submit(Work::Map(self.0.clone(), vec![row]));
        }
        self.1.deliver()
    }
}
