//! Reading indexed rows at the positions that a stream gives, such as a user's sampler.

use std::sync::Arc;

use super::read_ahead::ReadAhead;
use super::{Next, Op, Row, Stream, StreamContext};
use crate::engine::order::{At, Lap};
use crate::engine::runtime::{Cursor, Work};
use crate::error::{Error, Result};
use crate::tensor::DType;

pub(super) struct Gathered {
    rows: Arc<Op>,
    number: u64,
    lap: Lap,
    asked: u64,
    ahead: ReadAhead,
}

impl Gathered {
    pub fn open(
        op: &Arc<Op>,
        number: u64,
        lap: Lap,
        cursor: &Cursor,
        context: &StreamContext,
    ) -> Result<Self> {
        let (asked, below) = cursor.as_counted()?;
        let positions = context.open(&op.inputs[1], lap, below)?;
        let ahead = ReadAhead::new(positions, op.input(), cursor, context);
        Ok(Self { rows: op.input().clone(), number, lap, asked, ahead })
    }

    fn position(&self, row: Row) -> Result<u64> {
        row.error.map_or(Ok(()), Err)?;
        let (cell, len) = (&row.cells[0], self.rows.rows());
        let is_integer = cell.dtype().integer_range().is_some();
        let position = cell.cast(DType::I64).and_then(|cell| cell.item::<i64>()).ok().filter(|_| is_integer);
        position
            .and_then(|position| u64::try_from(position).ok())
            .filter(|&position| position < len)
            .ok_or_else(|| {
                Error::pipeline(format_args!("it gave {cell:?}, which is no position among {len} rows"))
                    .in_operator("sampler")
            })
    }
}

impl Stream for Gathered {
    fn poll(&mut self) -> Result<Next> {
        while self.ahead.stage.wants_work() {
            let mut ats = Vec::new();
            while ats.len() < self.ahead.stage.rows_per_job()
                && let Some(row) = self.ahead.upstream.ready_row()
            {
                match self.position(row) {
                    Ok(index) => ats.push(At { lap: self.lap.redraw(self.number, self.asked), index }),
                    Err(error) => self.ahead.upstream.fail(error),
                }
                self.asked = self.asked.wrapping_add(1);
                self.ahead.cursors.push_back(Cursor::counted(self.asked, self.ahead.upstream.cursor()));
            }
            if ats.is_empty() {
                break;
            }
            self.ahead.stage.submit(Work::Read(self.rows.clone(), ats));
        }
        self.ahead.deliver()
    }

    fn cursor(&self) -> Cursor {
        self.ahead.cursor()
    }
}
