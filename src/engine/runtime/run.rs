//! A compiled pipeline at work, over one or more epochs.
//!
//! An indexed pipeline needs no thread but the pool's: the consumer hands out positions as it takes rows. A
//! stream has a driver thread, which makes the serial decisions while the consumer is busy elsewhere.

use std::ops::RangeInclusive;
use std::sync::Arc;
use std::task::{Wake, Waker};
use std::time::Duration;

use super::driver::{self, Outbox};
use super::scanning::Scanning;
use super::{Cursor, Pool};
use crate::contract::Lease;
use crate::engine::Settings;
use crate::engine::ops::{Op, Row, StreamContext};
use crate::error::{Error, Result};
use crate::sync::{Parker, Unparker};

pub(super) enum Event {
    /// A row, with the cursor after it if the pipeline is a stream.
    Row(Row, Option<Cursor>),
    EpochEnd,
    /// The run cannot go on.
    Failed(Error),
}

/// What a run goes through.
pub(super) struct Course {
    pub seed: u64,
    pub epochs: RangeInclusive<u64>,
    /// Where the first epoch starts.
    pub cursor: Cursor,
}

pub(super) struct Run {
    pub root: Arc<Op>,
    pub pool: Arc<Pool>,
    delivery: Option<Delivery>,
    consumer: Parker,
    process: u32,
    leases: Vec<Lease>,
}

enum Delivery {
    Indexed(Box<Scanning>),
    Streamed(Arc<Outbox>),
}

struct Rouse(Unparker);

impl Wake for Rouse {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}

fn waker_of(parker: &Parker) -> Waker {
    Arc::new(Rouse(parker.unparker().clone())).into()
}

impl Run {
    /// Starts the pool's threads. Each buffer between two ops may hold `budget` bytes.
    pub fn new(
        root: Arc<Op>,
        course: Course,
        pool: Arc<Pool>,
        settings: &Settings,
        budget: usize,
        engage: impl FnOnce(&Waker) -> Result<Vec<Lease>>,
    ) -> Result<Self> {
        let (consumer, driver) = (Parker::new(), Parker::new());
        let waker = waker_of(if root.is_indexed() { &consumer } else { &driver });
        // Worker processes are forked here, while the run has no threads yet.
        let leases = engage(&waker)?;
        let epoch = *course.epochs.start();
        let context = StreamContext { pool: pool.clone(), settings: settings.clone(), budget, epoch, waker };
        let mut run =
            Self { root: root.clone(), pool, delivery: None, consumer, process: std::process::id(), leases };
        run.delivery = Some(if root.is_indexed() {
            Delivery::Indexed(Box::new(Scanning::new(root, &course, &context)?))
        } else {
            Delivery::Streamed(driver::spawn(root, course, context, driver, run.consumer.unparker().clone())?)
        });
        run.pool.start()?;
        Ok(run)
    }

    /// Whether this is a forked child of the process that started the run, and so has none of its threads.
    pub fn is_orphaned(&self) -> bool {
        self.process != std::process::id()
    }

    /// Whether the next event is a row that needs no other thread.
    pub fn has_row_at_hand(&self) -> bool {
        matches!(&self.delivery, Some(Delivery::Indexed(scanning)) if scanning.has_row_at_hand())
    }

    pub fn poll(&mut self) -> Option<Event> {
        if !self.has_row_at_hand() && self.is_orphaned() {
            let message = "this iterator was started before a fork, and its threads stayed in the parent; start a new one";
            return Some(Event::Failed(Error::pipeline(message)));
        }
        match self.delivery.as_mut()? {
            Delivery::Indexed(scanning) => scanning.poll(),
            Delivery::Streamed(outbox) => outbox.take(),
        }
    }

    /// Sleeps until it is worth polling again.
    pub fn park(&self, timeout: Duration) {
        self.consumer.park_timeout(timeout);
    }
}

impl Drop for Run {
    fn drop(&mut self) {
        if self.is_orphaned() {
            // Any of its locks may have been held at the fork.
            return std::mem::forget((
                self.delivery.take(),
                self.pool.clone(),
                std::mem::take(&mut self.leases),
            ));
        }
        self.pool.cancel();
        if let Some(Delivery::Streamed(outbox)) = self.delivery.take() {
            outbox.wake_driver();
        }
        // Ending worker processes first frees the threads that wait for them.
        self.leases.clear();
        self.pool.shared.join();
    }
}
