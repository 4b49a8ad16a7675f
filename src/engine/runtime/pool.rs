//! The threads that do a run's work. Each takes the oldest task that the budget allows, from any stage.

use std::sync::Arc;
use std::time::Instant;

use super::lane::{Action, Lane, Task, Work};
use super::{Shared, Worker, guarded};
use crate::engine::ops::{Assembly, OpKind, Row, RowKey, apply_steps};
use crate::error::Result;
use crate::sync::{Condvar, Mutex, MutexGuard, lock, wait};

pub(crate) struct Pool {
    pub shared: Arc<Shared>,
    pub threads: usize,
    board: Mutex<Board>,
    work_is_ready: Condvar,
}

#[derive(Default)]
pub(super) struct Board {
    pub lanes: Vec<Lane>,
    /// Numbers lanes and jobs.
    clock: u64,
    idle_threads: usize,
}

impl Board {
    pub fn tick(&mut self) -> u64 {
        self.clock += 1;
        self.clock
    }

    pub fn lane(&mut self, id: u64) -> Option<&mut Lane> {
        self.lanes.iter_mut().find(|lane| lane.id == id)
    }

    fn oldest_claimable(&mut self) -> Option<&mut Lane> {
        let claimable = self.lanes.iter_mut().filter_map(|lane| Some((lane.claimable()?, lane)));
        claimable.min_by_key(|(age, _)| *age).map(|(_, lane)| lane)
    }
}

impl Pool {
    pub(super) fn new(shared: Arc<Shared>, threads: usize) -> Arc<Self> {
        Arc::new(Self { shared, threads, board: Mutex::default(), work_is_ready: Condvar::new() })
    }

    pub(super) fn start(self: &Arc<Self>) -> Result<()> {
        (0..self.threads).try_for_each(|_| {
            let pool = self.clone();
            self.shared.spawn("forebay-worker", move || pool.work())
        })
    }

    pub(super) fn cancel(&self) {
        self.shared.cancel();
        // Taking the lock makes sure that no worker is between its check and its wait.
        drop(self.board());
        self.work_is_ready.notify_all();
    }

    pub(super) fn board(&self) -> MutexGuard<'_, Board> {
        lock(&self.board)
    }

    /// Lets go of the board, and wakes a worker if there is work for it. That one wakes the next.
    pub(super) fn release(&self, mut board: MutexGuard<'_, Board>) {
        let is_needed = board.idle_threads > 0 && board.oldest_claimable().is_some();
        drop(board);
        if is_needed {
            self.work_is_ready.notify_one();
        }
    }

    fn work(&self) {
        let mut worker = Worker::new(self.shared.clone());
        let mut next = None;
        while let Some(task) = next.take().or_else(|| self.await_task()) {
            next = self.perform(task, &mut worker);
        }
    }

    fn await_task(&self) -> Option<Task> {
        let mut board = self.board();
        while !self.shared.is_cancelled() {
            if let Some(task) = board.oldest_claimable().map(Lane::claim) {
                self.release(board);
                return Some(task);
            }
            board.idle_threads += 1;
            board = wait(&self.work_is_ready, board);
            board.idle_threads -= 1;
        }
        None
    }

    /// Returns the task that follows from this one, if any. A lane that is gone has lost interest.
    fn perform(&self, Task { lane, job, epoch, ticket, action }: Task, worker: &mut Worker) -> Option<Task> {
        (worker.epoch, worker.ticket, worker.waited) = (epoch, ticket, Default::default());
        let start = Instant::now();
        match action {
            Action::Fill(batch, mut piece) => {
                if let Err(error) = guarded(|| piece.fill(worker)) {
                    piece.fail(error);
                }
                worker.ticket = None;
                let spent = start.elapsed().saturating_sub(worker.waited);
                self.board().lane(lane)?.deposit(job, batch, piece, spent)
            }
            Action::Finish(count, work, batches) => {
                let rows = guarded(|| finish(work, batches, worker))
                    .unwrap_or_else(|error| vec![Row::failed(RowKey::default(), error); count]);
                worker.ticket = None;
                worker.filled.clear();
                let (bytes, spent) =
                    (rows.iter().map(Row::footprint).sum(), start.elapsed().saturating_sub(worker.waited));
                let mut board = self.board();
                let lane = board.lane(lane)?;
                let waker = lane.complete(job, rows, bytes, spent).then(|| lane.waker.clone());
                drop(board);
                waker?.wake();
                None
            }
        }
    }
}

fn finish(work: Option<Work>, mut batches: Vec<Assembly>, worker: &mut Worker) -> Vec<Row> {
    match work {
        Some(Work::Read(op, mut ats)) => {
            worker.filled = batches;
            let mut rows = vec![Row::default(); ats.len()];
            op.read(&mut ats, &mut rows, worker);
            rows
        }
        Some(Work::Map(op, mut rows)) => {
            if let OpKind::Map(steps) = &op.kind {
                apply_steps(steps, &op, &mut rows, None, worker);
            }
            rows
        }
        Some(Work::Join(_)) | None => batches.pop().map(|batch| batch.finish(worker)).into_iter().collect(),
    }
}
