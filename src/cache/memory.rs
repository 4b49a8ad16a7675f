//! A cache within this process.

use std::collections::HashMap;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, Mutex, RwLock};

use super::machine::Memory;
use crate::contract::{Contents, RowStore, Shelf};
use crate::error::Result;
use crate::limits;
use crate::sync::{lock, read_lock, write_lock};
use crate::tensor::Tensor;

/// Enough that workers seldom meet at one lock.
const BINS: usize = 64;

type Bin = RwLock<HashMap<u64, Vec<Tensor>>>;

/// Keeps rows in memory until it is full, and then keeps those. In a shuffled epoch no row is likelier to be
/// needed than another, so evicting would gain nothing. Only the rows of data that has changed are dropped.
pub struct MemoryStore {
    room: Arc<Room>,
    by_key: Mutex<HashMap<u128, Arc<Rows>>>,
}

struct Room {
    capacity: usize,
    used: AtomicUsize,
    has_warned: AtomicBool,
}

/// The rows of one version of the data.
struct Rows {
    version: u128,
    process: u32,
    bins: [Bin; BINS],
    bytes: AtomicUsize,
    room: Arc<Room>,
}

impl MemoryStore {
    /// A store for up to `capacity` bytes.
    pub fn new(capacity: usize) -> Self {
        let room = Arc::new(Room { capacity, used: 0.into(), has_warned: false.into() });
        Self { room, by_key: Mutex::default() }
    }
}

/// A store for half of the memory that is free now, shared out among the ranks of this machine.
impl Default for MemoryStore {
    fn default() -> Self {
        Self::new(usize::try_from(Memory::now().available / 2).unwrap_or(usize::MAX) / limits::local_ranks())
    }
}

impl RowStore for MemoryStore {
    fn open(&self, contents: &Contents) -> Result<Arc<dyn Shelf>> {
        let fresh = || Rows::new(contents.version, self.room.clone());
        let mut by_key = lock(&self.by_key);
        let rows = by_key.entry(contents.key).or_insert_with(|| Arc::new(fresh()));
        if rows.process != std::process::id() {
            let own = Arc::new(rows.take_over());
            std::mem::forget(std::mem::replace(rows, own));
        }
        if rows.version != contents.version {
            *rows = Arc::new(fresh());
        }
        Ok(rows.clone())
    }
}

impl Rows {
    fn new(version: u128, room: Arc<Room>) -> Self {
        let bins = std::array::from_fn(|_| Bin::default());
        Self { version, process: std::process::id(), bins, bytes: 0.into(), room }
    }

    /// For a forked child. A bin that was locked at the fork stays so, and may be half changed: it is left behind.
    fn take_over(&self) -> Self {
        let mut own = Self::new(self.version, self.room.clone());
        own.bytes = self.bytes.swap(0, Relaxed).into();
        for (new, old) in own.bins.iter_mut().zip(&self.bins) {
            if let Ok(mut old) = old.try_write() {
                *new = RwLock::new(std::mem::take(&mut *old));
            }
        }
        own
    }

    fn bin(&self, index: u64) -> &Bin {
        &self.bins[index as usize % BINS]
    }
}

impl Drop for Rows {
    fn drop(&mut self) {
        self.room.used.fetch_sub(*self.bytes.get_mut(), Relaxed);
    }
}

impl Shelf for Rows {
    fn get(&self, index: u64, cells: &mut Vec<Tensor>) -> bool {
        let bin = read_lock(self.bin(index));
        bin.get(&index).map(|row| cells.extend_from_slice(row)).is_some()
    }

    fn put(&self, index: u64, row: Vec<Tensor>) -> bool {
        let Room { capacity, used, has_warned } = &*self.room;
        let mut bin = write_lock(self.bin(index));
        if bin.contains_key(&index) {
            return true;
        }
        let bytes = 64 + row.iter().map(Tensor::footprint).sum::<usize>();
        let reserve = |used: usize| Some(used + bytes).filter(|used| used <= capacity);
        let fits = used.fetch_update(Relaxed, Relaxed, reserve).is_ok();
        if fits {
            self.bytes.fetch_add(bytes, Relaxed);
            bin.insert(index, row);
        }
        drop(bin);
        if !fits && !has_warned.swap(true, Relaxed) {
            log::warn!(
                "the cache is full at {} MB; rows that it does not hold are computed in every epoch",
                capacity >> 20
            );
        }
        fits
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn row() -> Vec<Tensor> {
        vec![Tensor::new(&[7u8; 1000], &[1000]).unwrap()]
    }

    #[test]
    fn a_new_version_takes_the_room_of_the_old_one() {
        let store = MemoryStore::new(1900);
        let open =
            |version| store.open(&Contents { key: 1, version, rows: None, part: 0, parts: 1 }).unwrap();
        assert!(open(1).put(0, row()) && !open(1).put(1, row()));
        assert!(!open(2).get(0, &mut Vec::new()) && open(2).put(1, row()));
    }

    #[test]
    fn a_child_keeps_its_parents_rows_and_waits_for_none_of_its_locks() {
        let parent = Rows::new(1, MemoryStore::new(1 << 20).room);
        assert!(parent.put(0, row()) && parent.put(1, row()));
        let _held_at_the_fork = parent.bin(0).read().unwrap();
        let child = parent.take_over();
        assert_eq!([0, 1].map(|index| child.get(index, &mut Vec::new())), [false, true]);
        assert!(child.put(0, row()));
    }
}
