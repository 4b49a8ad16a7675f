//! Limits how many threads are inside a piece of foreign code, and lets them in in the order of their rows
//! if it takes only one.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::sync::{Condvar, Mutex, lock, wait};

pub(crate) struct Gate {
    capacity: usize,
    inside: Mutex<usize>,
    left: Condvar,
}

/// The tasks of one series that are under way, each with the gates that it has been through.
#[derive(Default)]
pub(super) struct Turns {
    passed: Mutex<BTreeMap<u64, Vec<usize>>>,
    changed: Condvar,
}

/// A task's place in its series. Tasks start in order and wait only for older ones, so none waits forever.
pub(crate) struct Ticket {
    turns: Arc<Turns>,
    number: u64,
}

pub(crate) struct Entry {
    gate: Arc<Gate>,
    turn: Option<(Arc<Turns>, u64)>,
}

impl Gate {
    pub fn new(capacity: usize) -> Arc<Self> {
        Arc::new(Self { capacity: capacity.max(1), inside: Mutex::new(0), left: Condvar::new() })
    }

    pub fn capacity(&self) -> usize {
        self.capacity
    }

    pub fn enter(self: &Arc<Self>, ticket: Option<&Ticket>) -> Entry {
        let ticket = ticket.filter(|_| self.capacity == 1);
        if let Some(Ticket { turns, number }) = ticket {
            let mut passed = lock(&turns.passed);
            while !passed.range(..number).all(|(_, gates)| gates.contains(&Arc::as_ptr(self).addr())) {
                passed = wait(&turns.changed, passed);
            }
        }
        let mut inside = lock(&self.inside);
        while *inside == self.capacity {
            inside = wait(&self.left, inside);
        }
        *inside += 1;
        Entry { gate: self.clone(), turn: ticket.map(|ticket| (ticket.turns.clone(), ticket.number)) }
    }
}

impl Drop for Entry {
    fn drop(&mut self) {
        *lock(&self.gate.inside) -= 1;
        self.gate.left.notify_one();
        if let Some((turns, number)) = &self.turn {
            lock(&turns.passed).entry(*number).and_modify(|gates| gates.push(Arc::as_ptr(&self.gate).addr()));
            turns.changed.notify_all();
        }
    }
}

impl Turns {
    pub fn ticket(self: &Arc<Self>) -> Ticket {
        let mut passed = lock(&self.passed);
        let number = passed.last_key_value().map_or(0, |(last, _)| last + 1);
        passed.insert(number, Vec::new());
        Ticket { turns: self.clone(), number }
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        lock(&self.turns.passed).remove(&self.number);
        self.turns.changed.notify_all();
    }
}
