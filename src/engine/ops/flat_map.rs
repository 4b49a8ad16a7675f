//! Replacing each row by a dataset. The function ran on the pool, and left its plan at the end of the row.

use std::sync::Arc;

use super::stream::pull;
use super::{Next, Op, Row, RowKey, Stream, StreamContext};
use crate::contract::Lease;
use crate::engine::lower::Surroundings;
use crate::engine::order::Lap;
use crate::engine::passes;
use crate::engine::plan::{Kind, Plan};
use crate::engine::runtime::{Cursor, engage};
use crate::error::{Error, Result};
use crate::rng::derive;

#[derive(Clone)]
pub(crate) struct Flatten {
    pub columns: Vec<String>,
    pub around: Surroundings,
}

pub(super) struct Flattened {
    flatten: Flatten,
    op: Arc<Op>,
    lap: Lap,
    context: StreamContext,
    input: Box<dyn Stream>,
    /// The input's cursor before the row that is being expanded, or else before the next.
    before: Cursor,
    /// Where to open the next row's dataset.
    start: Cursor,
    inner: Option<Inner>,
}

struct Inner {
    stream: Box<dyn Stream>,
    parent: RowKey,
    _leases: Vec<Lease>,
}

impl Flattened {
    pub fn open(
        flatten: &Flatten,
        op: &Arc<Op>,
        lap: Lap,
        cursor: &Cursor,
        context: &StreamContext,
    ) -> Result<Self> {
        let mut cursors = cursor.as_several(2)?;
        let (before, start) = (cursors.next().unwrap_or_default(), cursors.next().unwrap_or_default());
        let input = context.open(op.input(), lap, &before)?;
        Ok(Self {
            flatten: flatten.clone(),
            op: op.clone(),
            lap,
            context: context.clone(),
            input,
            before,
            start,
            inner: None,
        })
    }

    fn expand(&mut self, row: &Row) -> Result<Inner> {
        let plan = row.cells.last().and_then(|cell| cell.objects().ok()?.first()?.downcast_ref::<Plan>());
        let plan = plan.ok_or_else(|| Error::pipeline("the function must give a dataset"))?;
        let Flatten { columns, around } = &self.flatten;
        if plan.schema.columns().len() != columns.len() {
            return Err(Error::pipeline(format_args!(
                "the dataset has ({}), but the first had {columns:?}",
                plan.schema
            )));
        }
        if around.cached && plan.nodes().any(Plan::is_random) {
            return Err(Error::pipeline(
                "its dataset is random, and every epoch would repeat the first draw; move the cache before it",
            ));
        }
        let settings = &self.context.settings;
        let plan = passes::canonical(&plan.then(Kind::Project(columns.clone()))?, settings)?;
        let plan = passes::rewritten(&plan, settings)?;
        let (leases, op) = (engage(&plan, &self.context.waker)?, passes::lowered(&plan, settings, *around)?);
        op.open_caches()?;
        let order = derive(derive(self.lap.order, row.key.source), row.key.index);
        let lap = Lap { order, draw: row.key.hash(), ..self.lap };
        let stream = self.context.open(&op, lap, &std::mem::take(&mut self.start))?;
        Ok(Inner { stream, parent: row.key, _leases: leases })
    }
}

impl Stream for Flattened {
    fn poll(&mut self) -> Result<Next> {
        loop {
            if let Some(inner) = &mut self.inner {
                if let Some(mut row) = pull!(inner.stream) {
                    // Messages then name the outer row, the only one that the ops above can find.
                    let identity =
                        RowKey { draw: row.key.draw.wrapping_sub(inner.parent.hash()), ..row.key }.hash();
                    row.key = RowKey { draw: inner.parent.draw.wrapping_add(identity), ..inner.parent };
                    return Ok(Next::Row(row));
                }
                (self.inner, self.before) = (None, self.input.cursor());
            }
            let Some(row) = pull!(self.input) else { return Ok(Next::End) };
            if row.error.is_some() {
                row.check_fault()?;
                self.before = self.input.cursor();
                return Ok(Next::Row(row));
            }
            let inner = self
                .expand(&row)
                .map_err(|error| error.in_operator("flat_map").at_record(self.op.locate(row.key)));
            self.inner = Some(inner?);
        }
    }

    fn cursor(&self) -> Cursor {
        let within = self.inner.as_ref().map_or_else(|| self.start.clone(), |inner| inner.stream.cursor());
        Cursor::Several([self.before.clone(), within].into())
    }
}
