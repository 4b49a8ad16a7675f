//! Skipping and replacing bad samples. Other errors, such as I/O faults, pass through.

use std::sync::Arc;

use super::stream::pull;
use super::{Next, Op, Row, Stream, StreamContext};
use crate::engine::order::{At, Lap};
use crate::engine::plan::{ErrorMode, Tolerance};
use crate::engine::runtime::{Cursor, Shared, Worker};
use crate::error::{Error, ErrorKind, Result};
use crate::rng::{Rng, derive};

/// With even half of all samples bad, this many fail in a row once in 10^30.
const MOST_ATTEMPTS: u64 = 100;

#[derive(Clone, Copy)]
pub(crate) struct Tolerate {
    pub tolerance: Tolerance,
    /// Tells this handler's count from those of others.
    pub handler: usize,
}

/// A bad sample that a worker has replaced.
#[derive(Clone)]
pub(crate) struct Replaced {
    by: Tolerate,
    epoch: u64,
    error: Error,
}

impl Row {
    /// Logs and counts what the row replaces, and fails it if that is too much.
    pub fn settle_replacements(&mut self, shared: &Shared) {
        for Replaced { by, epoch, error } in self.replaces.drain(..) {
            self.error = by.forgive(&error, shared, epoch).err().or(self.error.take());
        }
    }
}

fn is_bad_sample(row: &Row) -> bool {
    row.error.as_ref().is_some_and(|error| error.kind() == ErrorKind::Sample)
}

impl Tolerate {
    /// Logs and counts a bad sample. Fails if that is one too many.
    fn forgive(self, error: &Error, shared: &Shared, epoch: u64) -> Result<()> {
        let count = shared.tally.add(epoch, self.handler);
        if let Some(most) = self.tolerance.max_errors.filter(|&most| count > most) {
            let message =
                format!("more than max_errors={most} samples of this epoch are bad; the latest: {error}");
            return Err(Error::pipeline(message).in_operator("on_error").caused_by(error.clone()));
        }
        let action = if self.tolerance.mode == ErrorMode::Skip { "skipped" } else { "replaced" };
        log::warn!("{action} a bad sample in epoch {epoch}: {error}");
        Ok(())
    }

    /// Replaces each bad row by a random one of the second input, chosen by the bad row's own key.
    pub(super) fn read(self, op: &Op, ats: &[At], rows: &mut [Row], worker: &mut Worker) {
        worker.with_rows(ats.iter().copied(), |worker, ats, _| op.input().read(ats, rows, worker));
        let candidates = &op.inputs[1];
        for (row, at) in rows.iter_mut().zip(ats).filter(|(row, _)| is_bad_sample(row)) {
            let mut replaces = std::mem::take(&mut row.replaces);
            replaces.extend(row.error.take().map(|error| Replaced { by: self, epoch: worker.epoch, error }));
            let key = row.key.hash();
            for attempt in 0..MOST_ATTEMPTS {
                let index = Rng::new(derive(key, attempt)).below(candidates.rows());
                row.clear(&mut worker.workspace.spare);
                candidates.read(
                    &mut [At { lap: at.lap.redraw(key, attempt), index }],
                    std::slice::from_mut(row),
                    worker,
                );
                if !is_bad_sample(row) {
                    break;
                }
            }
            row.replaces = replaces;
            if is_bad_sample(row) {
                row.error = row
                    .error
                    .take()
                    .map(|last| none_good(&format!("{MOST_ATTEMPTS} replacements were"), last));
            }
        }
    }
}

fn none_good(what: &str, last: Error) -> Error {
    Error::pipeline(format_args!("{what} bad too; the latest: {last}"))
        .in_operator("on_error")
        .caused_by(last)
}

pub(super) fn open(
    tolerate: Tolerate,
    input: &Arc<Op>,
    lap: Lap,
    cursor: &Cursor,
    context: &StreamContext,
) -> Result<Box<dyn Stream>> {
    let judge = Judge { tolerate, shared: context.pool.shared.clone(), epoch: context.epoch };
    if tolerate.tolerance.mode == ErrorMode::Skip {
        return Ok(Box::new(Skipping { judge, input: context.open(input, lap, cursor)? }));
    }
    let (given, anchor) = cursor.as_counted()?;
    let (input, anchor) = (context.open(input, lap, anchor)?, anchor.clone());
    let before_next = anchor.clone();
    Ok(Box::new(Replacing {
        judge,
        input,
        anchor,
        before_next,
        since_anchor: 0,
        replayed: given,
        good: None,
        owed: 0,
        last_error: None,
    }))
}

struct Judge {
    tolerate: Tolerate,
    shared: Arc<Shared>,
    epoch: u64,
}

impl Judge {
    fn forgive(&self, row: &Row) -> Result<()> {
        row.error.iter().try_for_each(|error| self.tolerate.forgive(error, &self.shared, self.epoch))
    }
}

struct Skipping {
    judge: Judge,
    input: Box<dyn Stream>,
}

impl Stream for Skipping {
    fn poll(&mut self) -> Result<Next> {
        loop {
            match pull!(self.input) {
                Some(row) if is_bad_sample(&row) => self.judge.forgive(&row)?,
                Some(row) => return row.check_fault().map(|()| Next::Row(row)),
                None => return Ok(Next::End),
            }
        }
    }

    fn cursor(&self) -> Cursor {
        self.input.cursor()
    }
}

/// Gives the last good row in place of a bad one, or the first good row for those before it.
struct Replacing {
    judge: Judge,
    input: Box<dyn Stream>,
    /// The input's cursor before the last good row, or before the bad ones that led up to the first.
    anchor: Cursor,
    before_next: Cursor,
    since_anchor: u64,
    /// How many rows after the anchor were given before the pass was resumed.
    replayed: u64,
    good: Option<Row>,
    /// How many copies of the good row are still to be given.
    owed: u64,
    last_error: Option<Error>,
}

impl Stream for Replacing {
    fn poll(&mut self) -> Result<Next> {
        loop {
            let row = match &mut self.good {
                Some(good) if self.owed > 0 => {
                    self.owed -= 1;
                    let mut copy = good.share();
                    copy.key.draw = copy.key.draw.wrapping_add(if self.since_anchor > 0 {
                        derive(0, self.since_anchor)
                    } else {
                        0
                    });
                    copy
                }
                _ => {
                    let Some(row) = pull!(self.input) else {
                        return self
                            .last_error
                            .clone()
                            .filter(|_| self.owed > 0)
                            .map_or(Ok(Next::End), |last| Err(none_good("all other rows were", last)));
                    };
                    let before = std::mem::replace(&mut self.before_next, self.input.cursor());
                    if is_bad_sample(&row) {
                        if self.since_anchor + self.owed >= self.replayed {
                            self.judge.forgive(&row)?;
                        }
                        (self.owed, self.last_error) = (self.owed + 1, row.error);
                        continue;
                    }
                    if self.good.is_some() {
                        (self.anchor, self.since_anchor, self.replayed) =
                            (before, 0, self.replayed.saturating_sub(self.since_anchor));
                    }
                    (self.good, self.owed) = (Some(row), self.owed + 1);
                    continue;
                }
            };
            self.since_anchor += 1;
            if self.since_anchor > self.replayed {
                return Ok(Next::Row(row));
            }
        }
    }

    fn cursor(&self) -> Cursor {
        Cursor::counted(self.since_anchor.max(self.replayed), self.anchor.clone())
    }
}
