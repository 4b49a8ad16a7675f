//! Carries what a thread reads, which may block, to a driver, which must not.

use std::collections::VecDeque;
use std::task::Waker;

use crate::sync::{Condvar, Mutex, lock, wait};

const MOST_ITEMS: usize = 1024;

pub(crate) struct Channel<T> {
    queue: Mutex<Queue<T>>,
    drained: Condvar,
    budget: usize,
    waker: Waker,
}

struct Queue<T> {
    items: VecDeque<T>,
    bytes: usize,
    closed: bool,
}

impl<T> Channel<T> {
    /// `waker` is woken when there is something to take again.
    pub fn new(budget: usize, waker: Waker) -> Self {
        let queue = Mutex::new(Queue { items: VecDeque::new(), bytes: 0, closed: false });
        Self { queue, drained: Condvar::new(), budget, waker }
    }

    fn has_room(&self, queue: &Queue<T>) -> bool {
        queue.items.is_empty() || (queue.items.len() < MOST_ITEMS && queue.bytes < self.budget)
    }

    /// Whether it is open and has room.
    pub fn wants(&self) -> bool {
        let queue = lock(&self.queue);
        !queue.closed && self.has_room(&queue)
    }

    /// False if nobody listens any more.
    pub fn await_room(&self) -> bool {
        let mut queue = lock(&self.queue);
        while !queue.closed && !self.has_room(&queue) {
            queue = wait(&self.drained, queue);
        }
        !queue.closed
    }

    /// Never blocks, with room or without.
    pub fn send(&self, item: T, bytes: usize) {
        let mut queue = lock(&self.queue);
        let was_empty = queue.items.is_empty();
        queue.items.push_back(item);
        queue.bytes += bytes;
        drop(queue);
        if was_empty {
            self.waker.wake_by_ref();
        }
    }

    pub fn take_all(&self) -> VecDeque<T> {
        let mut queue = lock(&self.queue);
        if !self.has_room(&queue) {
            self.drained.notify_one();
        }
        queue.bytes = 0;
        std::mem::take(&mut queue.items)
    }

    pub fn close(&self) {
        lock(&self.queue).closed = true;
        self.drained.notify_one();
    }
}
