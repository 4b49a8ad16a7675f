//! Orders. Over indexed rows each is arithmetic on positions; over a stream each is a small state machine.

use std::sync::Arc;

use super::shard::Sharded;
use super::shuffle::Shuffled;
use super::stream::pull;
use super::{Next, Op, Row, Stream, StreamContext};
use crate::engine::order::{At, ENDLESS, Lap, LocalShuffle, Order, Part, Shard, Tail};
use crate::engine::runtime::{Cursor, Worker};
use crate::error::{Error, Result};
use crate::tensor::Tensor;

#[derive(Clone)]
pub(crate) struct Reorder {
    pub order: Order,
    pub number: u64,
    /// The rows of the input that a resumed shard leaves out.
    pub start: u64,
    /// Takes the place of a shuffle of rows that come from blocks.
    pub local: Option<Arc<LocalShuffle>>,
    /// Whether its rows are replacements, which a mask must not count a second time.
    pub repeats_rows: bool,
}

impl Reorder {
    #[inline]
    pub(super) fn locate(&self, input: &Op, at: At) -> At {
        match &self.local {
            Some(local) => {
                At { index: local.get(at.lap.order_key(self.number), input.rows(), at.index), ..at }
            }
            None => self.order.locate(self.number, input.rows(), self.start, at),
        }
    }

    pub(super) fn read(&self, input: &Arc<Op>, ats: &mut [At], rows: &mut [Row], worker: &mut Worker) {
        let validity: Vec<bool> = match self.order {
            Order::Shard(shard @ Shard { tail: Tail::Mask, .. }) => ats
                .iter()
                .map(|at| !self.repeats_rows && shard.position(self.start, at.index) < input.rows())
                .collect(),
            _ => Vec::new(),
        };
        ats.iter_mut().for_each(|at| *at = self.locate(input, *at));
        input.read(ats, rows, worker);
        rows.iter_mut().zip(validity).for_each(|(row, valid)| row.cells.push(Tensor::scalar(valid)));
    }
}

pub(super) fn open(
    reorder: &Reorder,
    input: &Arc<Op>,
    lap: Lap,
    cursor: &Cursor,
    context: &StreamContext,
) -> Result<Box<dyn Stream>> {
    let number = reorder.number;
    Ok(match reorder.order {
        Order::Shuffle { buffer_size: Some(size) } => {
            Box::new(Shuffled::open(size, lap.order_key(number), input, lap, cursor, context)?)
        }
        Order::Shard(shard) => Box::new(Sharded::open(shard, input, lap, cursor, context)?),
        Order::Skip { count } => {
            let to_skip = if *cursor == Cursor::Start { count } else { 0 };
            Box::new(Skipping { input: context.open(input, lap, cursor)?, to_skip })
        }
        Order::Take { count } => {
            let (taken, cursor) = cursor.as_counted()?;
            Box::new(Taking { input: context.open(input, lap, cursor)?, taken, count })
        }
        Order::Repeat { count } => {
            let (round, cursor) = cursor.as_counted()?;
            let current = context.open(input, lap.round(number, round, count), cursor)?;
            Box::new(Repeating {
                op: input.clone(),
                lap,
                number,
                count,
                context: context.clone(),
                round,
                current,
                last_fruitful: round,
            })
        }
        Order::Split(part) => {
            let (position, cursor) = cursor.as_counted()?;
            Box::new(Splitting { input: context.open(input, part.pin(lap, number), cursor)?, part, position })
        }
        _ => unreachable!("the plan allows no other order over a stream"),
    })
}

struct Skipping {
    input: Box<dyn Stream>,
    to_skip: u64,
}

impl Stream for Skipping {
    fn poll(&mut self) -> Result<Next> {
        while self.to_skip > 0 && pull!(self.input).is_some() {
            self.to_skip -= 1;
        }
        self.input.poll()
    }

    fn cursor(&self) -> Cursor {
        if self.to_skip > 0 { Cursor::Start } else { self.input.cursor() }
    }
}

struct Taking {
    input: Box<dyn Stream>,
    taken: u64,
    count: u64,
}

impl Stream for Taking {
    fn poll(&mut self) -> Result<Next> {
        let row = if self.taken < self.count { pull!(self.input) } else { None };
        self.taken += u64::from(row.is_some());
        Ok(row.into())
    }

    fn cursor(&self) -> Cursor {
        Cursor::counted(self.taken, self.input.cursor())
    }
}

struct Repeating {
    op: Arc<Op>,
    lap: Lap,
    number: u64,
    count: Option<u64>,
    context: StreamContext,
    round: u64,
    current: Box<dyn Stream>,
    /// The latest round that gave a row.
    last_fruitful: u64,
}

impl Stream for Repeating {
    fn poll(&mut self) -> Result<Next> {
        /// A random filter may empty a round by chance, but not this many in a row.
        const MOST_EMPTY_ROUNDS: u64 = 100;
        loop {
            if let Some(row) = pull!(self.current) {
                self.last_fruitful = self.round;
                return Ok(Next::Row(row));
            }
            let is_barren = self.count.is_none() && self.round - self.last_fruitful >= MOST_EMPTY_ROUNDS;
            if is_barren || self.round >= self.count.unwrap_or(ENDLESS) - 1 {
                return Ok(Next::End);
            }
            // Empty rounds never wait, so nothing else would stop a great many of them.
            if self.context.pool.shared.is_cancelled() {
                return Ok(Next::Wait);
            }
            self.round += 1;
            let lap = self.lap.round(self.number, self.round, self.count);
            // The old pass must let go of its source before the new one starts.
            self.current = Box::new(Ended);
            self.current = self.context.open(&self.op, lap, &Cursor::Start)?;
        }
    }

    fn cursor(&self) -> Cursor {
        Cursor::counted(self.round, self.current.cursor())
    }
}

pub(super) struct Ended;

impl Stream for Ended {
    fn poll(&mut self) -> Result<Next> {
        Ok(Next::End)
    }

    fn cursor(&self) -> Cursor {
        Cursor::Start
    }
}

struct Splitting {
    input: Box<dyn Stream>,
    part: Part,
    position: u64,
}

impl Stream for Splitting {
    fn poll(&mut self) -> Result<Next> {
        loop {
            let row = pull!(self.input);
            if row.is_some() != (self.position < self.part.total) {
                let message = format!(
                    "the stream no longer has the {} rows that it had when it was split",
                    self.part.total
                );
                return Err(Error::pipeline(message).in_operator("split"));
            }
            let Some(row) = row else { return Ok(Next::End) };
            self.position += 1;
            if self.part.holds(self.position - 1) {
                return Ok(Next::Row(row));
            }
        }
    }

    fn cursor(&self) -> Cursor {
        Cursor::counted(self.position, self.input.cursor())
    }
}
