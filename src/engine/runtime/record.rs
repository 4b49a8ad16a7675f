//! What a pass has delivered, whether it was computed here or elsewhere.

use std::sync::{Arc, Mutex};

use super::shared::Tally;
use super::{Cursor, State};
use crate::engine::ops::Op;
use crate::engine::plan::Plan;
use crate::error::Result;
use crate::sync::lock;

#[derive(Clone, Default, PartialEq)]
pub(super) struct Position {
    pub epoch: u64,
    pub cursor: Cursor,
}

pub(super) struct Record {
    pub plan: Plan,
    pub seed: u64,
    pub start: Position,
    /// The rows that came, up to the last good one.
    pub rows: u64,
    /// An indexed pipeline's cursor is worked out only when it is asked for.
    pub cursor: Result<Cursor, Arc<Op>>,
    pub ended: bool,
    pub tally: Arc<Tally>,
}

impl Record {
    pub fn new(plan: Plan, root: &Arc<Op>, seed: u64, start: Position, tally: Arc<Tally>) -> Self {
        let cursor = if root.is_indexed() { Err(root.clone()) } else { Ok(start.cursor.clone()) };
        Self { plan, seed, start, rows: 0, cursor, ended: false, tally }
    }

    pub fn cursor(&self) -> Cursor {
        self.cursor.clone().unwrap_or_else(|root| root.advance(&self.start.cursor, self.rows))
    }

    pub fn state(&self) -> impl FnOnce() -> Result<State> + use<> {
        let (plan, seed) = (self.plan.clone(), self.seed);
        let (epoch, cursor) = if self.ended {
            (self.start.epoch.wrapping_add(1), Cursor::Start)
        } else {
            (self.start.epoch, self.cursor())
        };
        // A source may take a while over its fingerprint, so that is not done under a lock.
        move || State::new(&plan, seed, epoch, cursor)
    }
}

/// The account of a pass that is computed elsewhere.
pub struct Ledger {
    pub(super) record: Arc<Mutex<Record>>,
    pub(super) batches: Option<u64>,
}

impl Ledger {
    /// How many batches the pass has, unless it is a stream.
    pub fn batches(&self) -> Option<u64> {
        self.batches
    }

    /// What has been delivered. At first, that is where the pass starts.
    pub fn state(&self) -> Result<State> {
        let state = lock(&self.record).state();
        state()
    }

    /// Notes that the first so many batches were delivered. A stream also needs its state after them.
    pub fn delivered(&self, batches: u64, state: Option<&State>) -> Result<()> {
        let mut record = lock(&self.record);
        record.rows = batches;
        state.map_or(Ok(()), |state| {
            record.cursor = Ok(state.cursor.clone());
            state.restore_sources(&record.plan)
        })
    }

    /// Notes that the pass has ended.
    pub fn end(&self) {
        lock(&self.record).ended = true;
    }
}
