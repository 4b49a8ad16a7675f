//! Feeding an indexed pipeline's positions to its stage, straight on from one epoch into the next.

use std::collections::VecDeque;
use std::sync::Arc;

use super::Stage;
use super::run::{Course, Event};
use crate::engine::ops::{Feed, Op, StreamContext};
use crate::engine::order::Lap;
use crate::error::Result;

pub(super) struct Scanning {
    root: Arc<Op>,
    seed: u64,
    last_epoch: u64,
    stage: Stage,
    feed: Feed,
    /// The rows still to be delivered of each epoch that has been started.
    due: VecDeque<u64>,
}

impl Scanning {
    pub fn new(root: Arc<Op>, course: &Course, context: &StreamContext) -> Result<Self> {
        let feed = Feed::new(&root, Lap::of_epoch(course.seed, context.epoch), &course.cursor)?;
        let (stage, due) = (context.stage(&root), [feed.rows()].into());
        Ok(Self { root, seed: course.seed, last_epoch: *course.epochs.end(), stage, feed, due })
    }

    pub fn has_row_at_hand(&self) -> bool {
        self.due[0] > 0 && self.stage.has_row_at_hand()
    }

    pub fn poll(&mut self) -> Option<Event> {
        let had_row_at_hand = self.stage.has_row_at_hand();
        let row = if self.due[0] > 0 { self.stage.take() } else { None };
        if !had_row_at_hand {
            self.top_up();
        }
        if self.due[0] == 0 {
            self.due.pop_front();
            self.due.resize(self.due.len().max(1), 0);
            return Some(Event::EpochEnd);
        }
        if let Some(error) = row.is_none().then(|| self.feed.check(&self.stage).err()).flatten() {
            return Some(Event::Failed(error));
        }
        self.due[0] -= u64::from(row.is_some());
        row.map(|row| Event::Row(row, None))
    }

    fn top_up(&mut self) {
        self.top_up_epoch();
        // One epoch ahead is enough to hide the seam.
        if self.feed.is_exhausted() && self.due.len() < 2 && self.stage.epoch < self.last_epoch {
            self.stage.epoch += 1;
            self.feed = Feed::whole(&self.root, Lap::of_epoch(self.seed, self.stage.epoch));
            self.due.push_back(self.feed.rows());
            self.top_up_epoch();
        }
    }

    fn top_up_epoch(&mut self) {
        let expected = self.feed.rows();
        self.feed.top_up(&mut self.stage);
        if let Some(due) = self.due.back_mut() {
            *due -= expected - self.feed.rows();
        }
    }
}
