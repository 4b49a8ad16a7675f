//! Reading a source that has no positions, on a thread of its own, since it may block.

use std::collections::VecDeque;
use std::sync::Arc;

use serde_json::Value;

use super::{Next, Row, RowKey, Stream, StreamContext};
use crate::contract::{Execution, Sink, StreamSource};
use crate::engine::order::Lap;
use crate::engine::runtime::{Channel, Cursor, Shared, guarded};
use crate::error::{Error, Result};
use crate::tensor::Tensor;

#[derive(Clone)]
pub(crate) struct StreamOp {
    pub source: Arc<dyn StreamSource>,
    pub number: u64,
    pub is_cached: bool,
}

enum Item {
    Row(Result<Vec<Tensor>>),
    Checkpoint(Value),
    End(Result<()>),
}

pub(super) struct Reading {
    source: Arc<dyn StreamSource>,
    channel: Arc<Channel<Item>>,
    /// What was taken off the channel in one go.
    items: VecDeque<Item>,
    key: RowKey,
    /// The latest checkpoint, and how many rows came before it.
    checkpoint: Option<(u64, Arc<Value>)>,
    /// Rows before this one were delivered before the pass was resumed.
    first_new: u64,
}

impl Reading {
    pub fn open(op: &StreamOp, lap: Lap, cursor: &Cursor, context: &StreamContext) -> Result<Self> {
        let StreamOp { ref source, number, is_cached } = *op;
        let (first_new, checkpoint) = cursor.as_stream()?;
        let channel = Arc::new(Channel::new(context.budget / 2, context.waker.clone()));
        let feeder = Feeder {
            channel: channel.clone(),
            shared: context.pool.shared.clone(),
            rows: 0,
            epoch: context.epoch,
            is_cached,
        };
        let (reader_source, start) = (source.clone(), checkpoint.clone());
        context.pool.shared.spawn("forebay-reader", move || {
            feeder.run(&*reader_source, lap.order_key(number), start.map(|(_, value)| value))
        })?;
        let key = RowKey {
            source: number,
            index: checkpoint.as_ref().map_or(0, |(rows, _)| *rows),
            draw: lap.draw,
        };
        Ok(Self { source: source.clone(), channel, items: VecDeque::new(), key, checkpoint, first_new })
    }

    fn at_fault(&self, error: Error) -> Error {
        error.in_operator(self.source.name()).at_record(format_args!("row {}", self.key.index))
    }
}

impl Stream for Reading {
    fn poll(&mut self) -> Result<Next> {
        loop {
            if self.items.is_empty() {
                self.items = self.channel.take_all();
            }
            match self.items.pop_front() {
                None => return Ok(Next::Wait),
                Some(Item::Checkpoint(value)) => self.checkpoint = Some((self.key.index, Arc::new(value))),
                Some(Item::End(outcome)) => {
                    self.items.push_front(Item::End(outcome.clone()));
                    outcome.map_err(|error| self.at_fault(error))?;
                    if self.key.index < self.first_new {
                        let message =
                            format!("it ended here, but the state was saved after {} rows", self.first_new);
                        return Err(self.at_fault(Error::pipeline(message)));
                    }
                    return Ok(Next::End);
                }
                Some(Item::Row(cells)) => {
                    let columns = self.source.schema().columns().len();
                    if let Ok(cells) = &cells
                        && cells.len() != columns
                    {
                        let message =
                            format!("it gave {} columns where {columns} were expected", cells.len());
                        return Err(self.at_fault(Error::pipeline(message)));
                    }
                    let key = self.key;
                    self.key.index = key.index.wrapping_add(1);
                    if key.index >= self.first_new {
                        return Ok(Next::Row(match cells {
                            Ok(cells) => Row { cells, key, ..Row::default() },
                            Err(error) => Row::failed(key, error.in_operator(self.source.name())),
                        }));
                    }
                }
            }
        }
    }

    fn cursor(&self) -> Cursor {
        match (self.key.index.max(self.first_new), self.checkpoint.clone()) {
            (0, None) => Cursor::Start,
            (rows, checkpoint) => Cursor::Stream { rows, checkpoint },
        }
    }
}

impl Drop for Reading {
    fn drop(&mut self) {
        self.channel.close();
    }
}

/// The reading thread's end of the channel.
struct Feeder {
    channel: Arc<Channel<Item>>,
    shared: Arc<Shared>,
    /// The rows of the current read.
    rows: usize,
    epoch: u64,
    is_cached: bool,
}

impl Feeder {
    fn run(mut self, source: &dyn StreamSource, key: u64, checkpoint: Option<Arc<Value>>) {
        let name: Arc<str> = source.name().into();
        let outcome = guarded(|| {
            let mut reader = source.open(key, checkpoint.as_deref())?;
            while self.channel.await_room() && !self.shared.is_cancelled() {
                let span = self.shared.start_span();
                let more = reader.read(&mut self);
                self.shared.end_span(
                    span,
                    &name,
                    None,
                    Execution::Foreign { workers: 1, remote: false },
                    std::mem::take(&mut self.rows),
                );
                if !more? {
                    break;
                }
            }
            Ok(())
        });
        // A pass that was cut short must not look complete.
        if !self.shared.is_cancelled() {
            self.channel.send(Item::End(outcome.flatten()), 0);
        }
    }
}

impl Sink for Feeder {
    fn epoch(&self) -> u64 {
        self.epoch
    }

    fn is_cached(&self) -> bool {
        self.is_cached
    }

    fn wants(&self) -> bool {
        self.channel.wants() && !self.shared.is_cancelled()
    }

    fn push(&mut self, row: Vec<Tensor>) {
        self.rows += 1;
        let bytes = row.iter().map(Tensor::footprint).sum();
        self.channel.send(Item::Row(Ok(row)), bytes);
    }

    fn push_bad(&mut self, error: Error) {
        self.channel.send(Item::Row(Err(error)), 0);
    }

    fn checkpoint(&mut self, checkpoint: Value) {
        self.channel.send(Item::Checkpoint(checkpoint), 0);
    }
}
