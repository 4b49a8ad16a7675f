//! Tables that an order works out once for each key.

use std::collections::{BTreeMap, VecDeque};
use std::sync::RwLock;

use crate::sync::{read_lock, write_lock};

/// Workers may be in several epochs at once.
const FEWEST_TABLES: usize = 4;
const MOST_DROPPED_KEYS: usize = 1024;

/// The tables of the latest keys. One that was dropped is made again, the same, and from then on one more is kept:
/// a shuffle above a repeat jumps between all its rounds, and must not make a table for each row.
#[derive(Debug, Default)]
pub(super) struct LatestTables<T>(RwLock<Kept<T>>);

#[derive(Debug, Default)]
struct Kept<T> {
    tables: BTreeMap<u64, T>,
    /// The keys of the tables, and of those that were dropped lately, the oldest first.
    keys: VecDeque<u64>,
    dropped: VecDeque<u64>,
}

impl<T> LatestTables<T> {
    /// What `read` finds in this key's table, which one worker makes while the others wait.
    pub fn look_up(&self, key: u64, make: impl FnOnce() -> T, read: impl Fn(&T) -> u64) -> u64 {
        if let Some(found) = read_lock(&self.0).tables.get(&key).map(&read) {
            return found;
        }
        let mut kept = write_lock(&self.0);
        if !kept.tables.contains_key(&key) {
            kept.make_room_for(key);
        }
        read(kept.tables.entry(key).or_insert_with(make))
    }
}

impl<T> Kept<T> {
    fn make_room_for(&mut self, key: u64) {
        if self.keys.len() >= FEWEST_TABLES
            && !self.dropped.contains(&key)
            && let Some(oldest) = self.keys.pop_front()
        {
            self.tables.remove(&oldest);
            self.dropped.drain(..self.dropped.len().saturating_sub(MOST_DROPPED_KEYS));
            self.dropped.push_back(oldest);
        }
        self.keys.push_back(key);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rng::Rng;

    /// How many tables were made, and how many are left.
    fn cost(keys: impl Iterator<Item = u64>) -> (usize, usize) {
        let (latest, mut made) = (LatestTables::default(), 0);
        for key in keys {
            let make = || {
                made += 1;
                key
            };
            assert_eq!(latest.look_up(key, make, |table| *table), key);
        }
        (made, read_lock(&latest.0).tables.len())
    }

    #[test]
    fn epochs_in_turn_leave_few_tables() {
        assert_eq!(cost((0..30_000).map(|row| row / 10)), (3000, FEWEST_TABLES));
    }

    #[test]
    fn jumping_between_rounds_makes_each_table_twice_at_most() {
        let mut rng = Rng::new(1);
        let (made, _) = cost((0..10_000).map(|_| rng.below(50)));
        assert!(made <= 100, "{made}");
    }
}
