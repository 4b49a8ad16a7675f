//! Filtering. The predicate ran on the pool, and left its verdict at the end of each row.

use std::sync::Arc;

use super::stream::pull;
use super::{Next, Op, Stream, StreamContext};
use crate::engine::order::Lap;
use crate::engine::runtime::Cursor;
use crate::error::{Error, Result};
use crate::tensor::Spec;

pub(super) struct Sifted {
    op: Arc<Op>,
    input: Box<dyn Stream>,
}

impl Sifted {
    pub fn open(op: &Arc<Op>, lap: Lap, cursor: &Cursor, context: &StreamContext) -> Result<Self> {
        Ok(Self { op: op.clone(), input: context.open(op.input(), lap, cursor)? })
    }
}

impl Stream for Sifted {
    fn poll(&mut self) -> Result<Next> {
        while let Some(mut row) = pull!(self.input) {
            let Some(verdict) = row.cells.pop().filter(|_| row.error.is_none()) else {
                return row.check_fault().map(|()| Next::Row(row));
            };
            let keep = verdict.item::<bool>().map_err(|_| {
                let error = Error::pipeline(format_args!(
                    "the predicate must give one bool, not {}",
                    Spec::of(&verdict)
                ));
                error.in_operator("filter").at_record(self.op.locate(row.key))
            })?;
            if keep {
                return Ok(Next::Row(row));
            }
        }
        Ok(Next::End)
    }

    fn cursor(&self) -> Cursor {
        self.input.cursor()
    }
}
