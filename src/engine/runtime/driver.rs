//! The thread that polls a stream, and what it has ready for the consumer.

use std::collections::VecDeque;
use std::sync::Arc;

use super::guarded;
use super::run::{Course, Event};
use crate::engine::ops::{Next, Op, StreamContext};
use crate::engine::order::Lap;
use crate::error::Result;
use crate::sync::{Mutex, Parker, Unparker, lock};

/// The most rows that a driver keeps ready, however small they are.
const MOST_ROWS_READY: usize = 256;

/// Starts a driver. It sleeps on `parker`, which the context's waker must wake.
pub(super) fn spawn(
    root: Arc<Op>,
    course: Course,
    context: StreamContext,
    parker: Parker,
    consumer: Unparker,
) -> Result<Arc<Outbox>> {
    let (shared, budget, driver) = (context.pool.shared.clone(), context.budget, parker.unparker().clone());
    let outbox = Arc::new(Outbox { queue: Mutex::default(), budget, consumer, driver });
    let driver = Driver { root, course, context, parker, outbox: outbox.clone() };
    shared.spawn("forebay-driver", move || driver.run()).map(|()| outbox)
}

pub(super) struct Outbox {
    queue: Mutex<Ready>,
    budget: usize,
    consumer: Unparker,
    driver: Unparker,
}

#[derive(Default)]
struct Ready {
    events: VecDeque<(Event, usize)>,
    bytes: usize,
    epoch_ends: usize,
}

impl Outbox {
    fn is_full(&self, ready: &Ready) -> bool {
        !ready.events.is_empty()
            && (ready.events.len() >= MOST_ROWS_READY || ready.bytes >= self.budget || ready.epoch_ends > 1)
    }

    fn put(&self, event: Event) {
        let bytes = if let Event::Row(row, _) = &event { row.footprint() } else { 0 };
        let mut ready = lock(&self.queue);
        ready.bytes += bytes;
        ready.epoch_ends += usize::from(matches!(event, Event::EpochEnd));
        ready.events.push_back((event, bytes));
        drop(ready);
        self.consumer.unpark();
    }

    pub fn wake_driver(&self) {
        self.driver.unpark();
    }

    pub fn take(&self) -> Option<Event> {
        let mut ready = lock(&self.queue);
        if self.is_full(&ready) {
            self.wake_driver();
        }
        let (event, bytes) = ready.events.pop_front()?;
        ready.bytes -= bytes;
        ready.epoch_ends -= usize::from(matches!(event, Event::EpochEnd));
        Some(event)
    }
}

struct Driver {
    root: Arc<Op>,
    course: Course,
    context: StreamContext,
    parker: Parker,
    outbox: Arc<Outbox>,
}

impl Driver {
    fn run(mut self) {
        if let Err(error) = guarded(|| self.drive()).flatten() {
            self.outbox.put(Event::Failed(error));
        }
    }

    fn drive(&mut self) -> Result<()> {
        for epoch in self.course.epochs.clone() {
            if !self.await_room() {
                break;
            }
            self.context.epoch = epoch;
            let mut stream = self.context.open(
                &self.root,
                Lap::of_epoch(self.course.seed, epoch),
                &std::mem::take(&mut self.course.cursor),
            )?;
            while self.await_room() {
                match stream.poll()? {
                    Next::Row(row) => self.outbox.put(Event::Row(row, Some(stream.cursor()))),
                    Next::Wait => self.parker.park(),
                    Next::End => break,
                }
            }
            self.outbox.put(Event::EpochEnd);
        }
        Ok(())
    }

    /// False if the run is cancelled.
    fn await_room(&self) -> bool {
        while !self.context.pool.shared.is_cancelled() {
            if !self.outbox.is_full(&lock(&self.outbox.queue)) {
                return true;
            }
            self.parker.park();
        }
        false
    }
}
