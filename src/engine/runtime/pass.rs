//! One epoch of a run, as the consumer takes it, and the run's rest until the next.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use super::profile::Recorder;
use super::record::{Position, Record};
use super::run::{Event, Run};
use super::{Cursor, Profile, State};
use crate::engine::Settings;
use crate::error::{Error, Result};
use crate::sync::lock;
use crate::tensor::Tensor;

/// Where a run waits between two passes, with the next epoch's first rows ready.
#[derive(Clone, Default)]
pub(crate) struct Parking(Arc<Mutex<Option<Parked>>>);

struct Parked {
    run: Run,
    settings: Settings,
    seed: u64,
    next: Position,
    last_epoch: u64,
}

impl Parking {
    /// The waiting run and its last epoch, if it goes on with just this pass. Any other is ended.
    pub(super) fn take(&self, settings: &Settings, seed: u64, start: &Position) -> Option<(Run, u64)> {
        let parked = lock(&self.0).take()?;
        let fits = (&parked.settings, parked.seed, &parked.next) == (settings, seed, start);
        (fits && !parked.run.is_orphaned() && parked.run.root.has_current_caches())
            .then_some((parked.run, parked.last_epoch))
    }
}

pub(crate) enum Step {
    Row(Vec<Tensor>),
    /// This row failed. The pass can go on with the next.
    BadRow(Error),
    /// The pass cannot go on, and says so again whenever it is asked.
    Failed(Error),
    End,
    /// Nothing came in time.
    Timeout,
}

/// One epoch of a dataset, or what was left of it.
pub(crate) struct Pass {
    run: Option<Run>,
    record: Arc<Mutex<Record>>,
    /// The rows that came, bad ones too.
    rows: u64,
    settings: Settings,
    parking: Parking,
    last_epoch: u64,
    waiting_since: Option<Instant>,
    failure: Option<Error>,
    recorder: Option<Arc<Recorder>>,
}

impl Pass {
    pub(super) fn new(
        run: Run,
        last_epoch: u64,
        record: Arc<Mutex<Record>>,
        settings: Settings,
        parking: Parking,
    ) -> Self {
        Self {
            recorder: run.pool.shared.recorder.clone(),
            run: Some(run),
            record,
            rows: 0,
            settings,
            parking,
            last_epoch,
            waiting_since: None,
            failure: None,
        }
    }

    pub fn has_row_at_hand(&self) -> bool {
        self.run.as_ref().is_some_and(Run::has_row_at_hand)
    }

    /// Waits for the next row, for about `timeout` at most.
    pub fn next(&mut self, timeout: Duration) -> Step {
        let Some(run) = &mut self.run else { return self.failure.clone().map_or(Step::End, Step::Failed) };
        let mut entered = None;
        let event = loop {
            if let Some(event) = run.poll() {
                break event;
            }
            let now = Instant::now();
            if let Err(error) = run.pool.shared.check_hooks(now - *self.waiting_since.get_or_insert(now)) {
                break Event::Failed(error);
            }
            match timeout.saturating_sub(now - *entered.get_or_insert(now)) {
                Duration::ZERO => return Step::Timeout,
                left => run.park(left.min(Duration::from_millis(250))),
            }
        };
        if let Some((since, recorder)) = self.waiting_since.take().zip(self.recorder.as_ref()) {
            recorder.record_wait(since);
        }
        match event {
            Event::Row(row, cursor) => {
                self.rows += 1;
                if let Some(error) = row.error {
                    return Step::BadRow(error);
                }
                let mut record = lock(&self.record);
                record.rows = self.rows;
                if let Some(cursor) = cursor {
                    record.cursor = Ok(cursor);
                }
                Step::Row(row.cells)
            }
            Event::EpochEnd => {
                self.end();
                Step::End
            }
            Event::Failed(error) => {
                (self.run, self.failure) = (None, Some(error.clone()));
                Step::Failed(error)
            }
        }
    }

    fn end(&mut self) {
        let mut record = lock(&self.record);
        record.ended = true;
        let (seed, epoch) = (record.seed, record.start.epoch);
        drop(record);
        if let Some(run) = self.run.take().filter(|_| epoch < self.last_epoch) {
            let (settings, next) =
                (self.settings.clone(), Position { epoch: epoch + 1, cursor: Cursor::Start });
            let parked = Parked { run, settings, seed, next, last_epoch: self.last_epoch };
            // Ending a run takes a while, so that is not done under the lock.
            let replaced = lock(&self.parking.0).replace(parked);
            drop(replaced);
        }
    }

    pub fn state(&self) -> Result<State> {
        let state = lock(&self.record).state();
        state()
    }

    /// What was measured so far, if the pass is being profiled.
    pub fn profile(&self) -> Option<Profile> {
        Some(self.recorder.as_ref()?.report(self.rows, self.settings.threads.get()))
    }
}

impl Drop for Pass {
    fn drop(&mut self) {
        // The dataset keeps the record, which must not keep the ops and their buffers.
        let mut record = lock(&self.record);
        record.cursor = Ok(record.cursor());
    }
}
