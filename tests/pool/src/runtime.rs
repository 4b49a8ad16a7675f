//! The files of `src/engine/runtime` in which threads meet.

#[path = "../../../src/engine/runtime/channel.rs"]
mod channel;
#[path = "../../../src/engine/runtime/driver.rs"]
mod driver;
#[path = "../../../src/engine/runtime/gate.rs"]
mod gate;
#[path = "../../../src/engine/runtime/lane.rs"]
mod lane;
#[path = "../../../src/engine/runtime/pool.rs"]
mod pool;
#[path = "../../../src/engine/runtime/run.rs"]
mod run;
#[path = "../../../src/engine/runtime/scanning.rs"]
mod scanning;
#[path = "../../../src/engine/runtime/shared.rs"]
mod shared;
#[path = "../../../src/engine/runtime/stage.rs"]
mod stage;
#[path = "../../../src/engine/runtime/worker.rs"]
mod worker;

use std::num::NonZeroUsize;
use std::sync::Arc;
use std::time::Duration;

pub(crate) use channel::Channel;
pub(crate) use gate::Gate;
pub(crate) use lane::Work;
pub(crate) use pool::Pool;
use run::{Course, Event, Run};
pub(crate) use shared::{Shared, guarded};
pub(crate) use stage::Stage;
pub(crate) use worker::Worker;

use crate::error::Result;
use crate::ops::Op;
pub(crate) use crate::stand_ins::Cursor;
use crate::stand_ins::{self as profile, Settings};

/// Takes a run's rows as a pass does. Each epoch ends with a `None`.
pub(crate) struct Consumer(Run);

impl Consumer {
    pub fn new(root: Arc<Op>, epochs: u64, threads: usize, chunk_rows: usize, budget: usize) -> Self {
        let course = Course { seed: 0, epochs: 0..=epochs - 1, cursor: Cursor::Start };
        // With a fixed size of chunks, the clock decides nothing, and a schedule can be replayed.
        let settings = Settings { chunk_rows: NonZeroUsize::new(chunk_rows) };
        let pool = Pool::new(Shared::new(None), threads);
        Self(Run::new(root, course, pool, &settings, budget, |_| Ok(Vec::new())).unwrap())
    }
}

impl Iterator for Consumer {
    type Item = Result<Vec<u64>>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            match self.0.poll() {
                Some(Event::Row(row, _)) => return Some(row.error.map_or(Ok(row.numbers), Err)),
                Some(Event::EpochEnd) => return None,
                Some(Event::Failed(error)) => return Some(Err(error)),
                None => self.0.park(Duration::MAX),
            }
        }
    }
}
