//! The decoded blocks that workers share.
//!
//! A block is decoded by the first workers that need it, and dropped when its last row has been taken. So reading
//! in order holds a few blocks, and a shuffle one window. Where that moment never comes, as for one rank of a
//! shuffle, the least recently used go once there are two windows of them. The lock is taken for a chunk of rows,
//! and never held while decoding.

use std::collections::{HashMap, VecDeque};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Condvar, Mutex, MutexGuard};

use smallvec::SmallVec;

use super::cells::Cells;
use super::file::corrupt;
use super::table::{MOST_PARTS, Paused, Table};
use crate::error::{ErrorKind, Result};
use crate::sync::{lock, wait};

/// Each paused decoder holds a page of each of its columns. This many blocks may have some.
const MOST_PAUSED: usize = 8;
const MOST_BLOCKS_AHEAD: usize = 16;

pub(super) type Decoded = Result<Arc<[Cells]>>;

/// A row that is asked for.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Want {
    pub block: usize,
    /// The row's position in its block, and in its chunk.
    pub row: usize,
    pub slot: usize,
}

/// Rows of one block.
pub(super) type Wants<'a> = &'a [Want];

#[derive(Default)]
pub(super) struct Cache {
    state: Mutex<State>,
    decoded: Condvar,
}

#[derive(Default)]
struct State {
    entries: HashMap<usize, Entry>,
    /// Decoders, each with what it stands before. The oldest is first.
    paused: VecDeque<(Task, Paused)>,
    clock: u64,
    /// The block after the one that was last asked for anew, and whether that one followed its predecessor.
    front: usize,
    in_order: bool,
    runs: usize,
}

/// One of the [parts](Table::parts) of a block.
#[derive(Clone, Copy, PartialEq)]
struct Task {
    block: usize,
    part: usize,
}

#[derive(Default)]
enum Part {
    #[default]
    Idle,
    UnderWay,
    Done(Result<Vec<Cells>>),
}

#[derive(Default)]
struct Entry {
    /// `None` until all parts are done.
    cells: Option<Decoded>,
    parts: [Part; MOST_PARTS],
    is_asked_for: bool,
    used: u64,
    taken: Taken,
}

impl Entry {
    fn is_under_way(&self) -> bool {
        self.parts.iter().any(|part| matches!(part, Part::UnderWay))
    }

    /// Joins the first `count` parts if they are done.
    fn complete(&mut self, count: usize) {
        if self.parts[..count].iter().all(|part| matches!(part, Part::Done(_))) {
            let done = std::mem::take(&mut self.parts).into_iter().filter_map(|part| match part {
                Part::Done(cells) => Some(cells),
                _ => None,
            });
            self.cells =
                Some(done.collect::<Result<Vec<_>>>().map(|parts| parts.into_iter().flatten().collect()));
        }
    }
}

/// The rows that have been taken from a block: how many, and the widest grid on which they all lie.
#[derive(Default)]
struct Taken {
    count: usize,
    first: usize,
    stride: usize,
}

impl Taken {
    /// Fewer rows may lie on a grid by chance.
    const PROOF_OF_STRIDE: usize = 8;

    fn add(&mut self, row: usize) {
        if self.count == 0 {
            self.first = row;
        }
        self.count += 1;
        let mut distance = row.abs_diff(self.first);
        while self.stride != 1 && distance != 0 {
            (self.stride, distance) = (distance, self.stride % distance);
        }
    }

    /// Whether these are all of `rows`, or all that a rank gets which takes every n-th.
    fn is_all_of(&self, rows: usize) -> bool {
        let is_strided = self.stride > 1 && self.count >= Self::PROOF_OF_STRIDE;
        self.count >= if is_strided { (rows - self.first % self.stride).div_ceil(self.stride) } else { rows }
    }
}

impl State {
    fn ask_for(&mut self, block: usize) -> Option<&mut Entry> {
        let entry = self.entries.get_mut(&block)?;
        if !std::mem::replace(&mut entry.is_asked_for, true) {
            (self.in_order, self.front) = (block == self.front || block == 0, block + 1);
        }
        Some(entry)
    }

    /// Counts the rows as taken, if their block is decoded.
    fn take(&mut self, table: &Table, wants: Wants) -> Option<Decoded> {
        self.clock += 1;
        let (block, now) = (wants[0].block, self.clock);
        let entry = self.ask_for(block)?;
        let cells = entry.cells.clone()?;
        entry.used = now;
        wants.iter().for_each(|want| entry.taken.add(want.row));
        // A fault of storage may pass, so the next to ask tries again.
        let may_pass = cells.as_ref().is_err_and(|error| error.kind() == ErrorKind::Io);
        if may_pass || entry.taken.is_all_of(table.blocks[block].rows.len()) {
            self.entries.remove(&block);
        }
        Some(cells)
    }

    fn is_idle(&self, Task { block, part }: Task) -> bool {
        self.entries
            .get(&block)
            .is_none_or(|entry| entry.cells.is_none() && matches!(entry.parts[part], Part::Idle))
    }

    /// What to decode on the way to a part of a block, unless that is begun or a decoder is about to arrive at it.
    fn towards(&self, table: &Table, mut task: Task) -> Option<Task> {
        if !self.is_idle(task) {
            return None;
        }
        while table.continues(task.block)
            && let Some(before) = self.entries.get(&(task.block - 1)).filter(|entry| entry.cells.is_none())
        {
            match before.parts[task.part] {
                Part::Idle => task.block -= 1,
                Part::UnderWay => return None,
                Part::Done(_) => break,
            }
        }
        Some(task)
    }

    /// A part that will be needed soon, and is cheap to begin now.
    fn ahead(&self, table: &Table, columns: usize) -> Option<Task> {
        let mut bytes = 0u64;
        let is_near = |&block: &usize| {
            bytes = bytes.saturating_add(table.blocks[block].bytes);
            self.in_order && (block == self.front || bytes <= table.window_bytes / 4)
        };
        let is_reached =
            |task: Task| !table.continues(task.block) || self.paused.iter().any(|(at, _)| *at == task);
        let near = (self.front..table.blocks.len()).take(MOST_BLOCKS_AHEAD).take_while(is_near);
        near.flat_map(|block| tasks(table, block, columns))
            .find(|&task| self.is_idle(task) && is_reached(task))
    }

    /// Drops half a window at a time, which spreads the cost of finding the oldest.
    fn make_room(&mut self, window: usize) {
        let decoded = || self.entries.values().filter(|entry| !entry.is_under_way());
        if self.entries.len() > 2 * window + 1 && decoded().count() > 2 * window + 1 {
            let mut times: Vec<_> = decoded().map(|entry| entry.used).collect();
            let (_, &mut last, _) = times.select_nth_unstable(window / 2);
            self.entries.retain(|_, entry| entry.is_under_way() || entry.used > last);
        }
    }
}

fn tasks(table: &Table, block: usize, columns: usize) -> impl Iterator<Item = Task> {
    (0..table.parts(block, columns)).map(move |part| Task { block, part })
}

impl Cache {
    /// Moves some of `wanted`, at least one, into the result. It decodes, or waits, only if none is at hand.
    pub fn take_some<'a>(
        &self,
        table: &Table,
        columns: &[usize],
        wanted: &mut SmallVec<[Wants<'a>; 4]>,
    ) -> SmallVec<[(Wants<'a>, Decoded); 4]> {
        let (mut state, mut found, mut has_waited) = (lock(&self.state), SmallVec::new(), false);
        loop {
            // The worker that decoded a block goes on with its rows, so one that waited for it takes over.
            if let Some(task) =
                std::mem::take(&mut has_waited).then(|| state.ahead(table, columns.len())).flatten()
            {
                state = self.decode(state, table, columns, task);
            }
            wanted
                .retain(|wants| state.take(table, wants).map(|cells| found.push((*wants, cells))).is_none());
            if !found.is_empty() {
                return found;
            }
            let mut parts = wanted.iter().flat_map(|wants| tasks(table, wants[0].block, columns.len()));
            let needed = parts.find_map(|part| Some((part.block, state.towards(table, part)?)));
            if let Some((block, _)) = needed {
                state.entries.entry(block).or_default();
                state.ask_for(block);
            }
            if let Some(task) = needed.map(|(_, task)| task).or_else(|| state.ahead(table, columns.len())) {
                state = self.decode(state, table, columns, task);
            } else {
                state = wait(&self.decoded, state);
                has_waited = true;
            }
        }
    }

    fn decode<'a>(
        &'a self,
        mut state: MutexGuard<'a, State>,
        table: &Table,
        columns: &[usize],
        task @ Task { block, part }: Task,
    ) -> MutexGuard<'a, State> {
        state.entries.entry(block).or_default().parts[part] = Part::UnderWay;
        let parts = table.parts(block, columns.len());
        let columns = &columns[part * columns.len() / parts..(part + 1) * columns.len() / parts];
        let position = state.paused.iter().position(|(at, _)| *at == task);
        let mut paused =
            position.and_then(|position| state.paused.remove(position)).map(|(_, decoder)| decoder);
        drop(state);
        // Others wait for this block, so it must get a result whatever happens.
        let cells = catch_unwind(AssertUnwindSafe(|| table.decode(block, columns, &mut paused)))
            .unwrap_or_else(|_| Err(corrupt("it cannot be decoded")));
        let paused = paused.filter(|_| cells.is_ok() && table.continues(block + 1));

        let mut state = lock(&self.state);
        state.paused.extend(paused.map(|decoder| (Task { block: block + 1, part }, decoder)));
        while state.paused.len() > parts * if state.in_order { MOST_PAUSED } else { 2 } {
            state.paused.pop_front();
        }
        state.make_room(table.layout.window);
        state.clock += 1;
        let now = state.clock;
        let entry = state.entries.entry(block).or_default();
        (entry.parts[part], entry.used) = (Part::Done(cells), now);
        entry.complete(parts);
        self.decoded.notify_all();
        state
    }

    pub fn begin_run(&self) {
        lock(&self.state).runs += 1;
    }

    /// After the last run nothing is kept.
    pub fn end_run(&self) {
        let mut state = lock(&self.state);
        state.runs = state.runs.saturating_sub(1);
        if state.runs == 0 {
            state.entries.retain(|_, entry| entry.is_under_way());
            state.paused.clear();
        }
    }

    #[cfg(test)]
    pub fn blocks_held(&self) -> usize {
        lock(&self.state).entries.len()
    }
}
