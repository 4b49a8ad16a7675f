//! Reading and adding the rows of one cache.

use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

use bytes::Bytes;
use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::mm::ProtFlags;
use rustix::process::{Resource, getrlimit};

use super::record::{self, Record};
use super::table::{Slot, now};
use super::{Mapping, Region, Table, shared_key, spill};
use crate::cache::protocol::{Attached, Request};
use crate::cache::server::Connection;
use crate::cache::{CacheOptions, Server};
use crate::contract::Contents;
use crate::error::{Error, ErrorKind, Result};
use crate::sync::lock;
use crate::tensor::Tensor;

/// How many rows of a stream the table has room for at first.
const ROWS_OF_A_STREAM: u64 = 16 << 10;

/// Why a row was not read or kept.
pub(super) enum Fault {
    /// The server or the session is gone.
    Lost(Error),
    Full,
    Damaged,
    Objects,
}

pub(super) struct Link {
    connection: Connection,
    /// Held from a request to its reply.
    turn: Mutex<()>,
    session: u32,
    table: Table,
    /// Rows are written through the file. The mapping is read-only, so no stray pointer can change one.
    memory_file: File,
    memory: Arc<Mapping>,
    spill_file: Option<File>,
    pub has_spill_dir: bool,
    spilling: bool,
    /// Writing past this offset would raise a signal.
    largest_file: u64,
    /// For each region, whether there is no point in asking for more of it.
    refused: [AtomicBool; 3],
    /// Whether the latest row was not kept. Nobody should then wait for the next.
    is_failing: AtomicBool,
}

/// Bytes of a record in memory.
struct Stored(Arc<Mapping>, Range<usize>);

impl Stored {
    /// # Safety
    /// The range is granted, and is part of a record that the table points to. Such bytes never change.
    unsafe fn bytes(memory: &Mapping, range: Range<usize>) -> &[u8] {
        // SAFETY: the caller's promise; the mapping lives as long as the result.
        unsafe { std::slice::from_raw_parts(memory.start().add(range.start), range.len()) }
    }
}

impl AsRef<[u8]> for Stored {
    fn as_ref(&self) -> &[u8] {
        // SAFETY: it is only made of a part of what `Link::record_at` gave.
        unsafe { Self::bytes(&self.0, self.1.clone()) }
    }
}

impl Link {
    pub fn new(server: Server, options: &CacheOptions, contents: &Contents) -> Result<Self> {
        let CacheOptions { session_id: session, size, spilling, .. } = *options;
        let limit = (size > 0).then(|| (size << 20) / contents.parts as u64);
        let connection = server.connect()?;
        let (attached, files): (Attached, _) =
            connection.ask(&Request::Attach { session, key: shared_key(contents), limit, spilling })?;
        let unmapped = |cause| Error::new(ErrorKind::Io, format_args!("the cache cannot be mapped: {cause}"));
        let mut files = files.into_iter();
        // The kernel drops those that this process has no descriptors left for.
        let mut next_file = || files.next().ok_or_else(|| unmapped(rustix::io::Errno::MFILE.into()));
        let (table, memory_file) = (Table::map(&next_file()?).map_err(unmapped)?, next_file()?);
        let memory = Mapping::new(&memory_file, 0, attached.capacity, ProtFlags::READ).map_err(unmapped)?;
        // The table gets its share now, or the rows could leave it none.
        let (rows, share) = contents.rows.map_or((ROWS_OF_A_STREAM, 8), |rows| (rows.min(u64::MAX / 2), 2));
        let bytes =
            Table::bytes_for(rows).min(limit.unwrap_or(attached.capacity) / share).min(Table::MOST_BYTES);
        connection.ask::<bool>(&Request::Grow(Region::Table, bytes))?;
        Ok(Self {
            connection,
            turn: Mutex::default(),
            session,
            table,
            memory_file,
            memory: Arc::new(memory),
            spill_file: files.next(),
            has_spill_dir: attached.has_spill_dir,
            spilling,
            largest_file: getrlimit(Resource::Fsize).current.unwrap_or(u64::MAX),
            refused: Default::default(),
            is_failing: false.into(),
        })
    }

    /// Fails if the server has hung up. It sends nothing, and does not wait.
    pub fn check(&self) -> Result<(), Fault> {
        let mut socket = [PollFd::new(&self.connection.stream, PollFlags::RDHUP)];
        match rustix::event::poll(&mut socket, Some(&Timespec::default())) {
            Ok(1..) => Err(Fault::Lost(Error::pipeline(format_args!(
                "the cache server has stopped, or its session {} was destroyed",
                self.session
            )))),
            _ => Ok(()),
        }
    }

    /// Memory or disk may have become free since they were refused.
    pub fn forget_refusals(&self) {
        self.refused.iter().for_each(|refused| refused.store(false, Relaxed));
    }

    pub fn get(&self, index: u64, cells: &mut Vec<Tensor>) -> Result<bool, Fault> {
        let (slot, before) = (self.table.slot(index).unwrap_or(Slot::Empty), cells.len());
        let decoded = match slot {
            Slot::InMemory(offset) => self.record_at(offset).and_then(|bytes| {
                let share = |part: &[u8]| {
                    let start = part.as_ptr().addr() - self.memory.start().addr();
                    Bytes::from_owner(Stored(self.memory.clone(), start..start + part.len()))
                };
                record::decode(bytes, share, cells)
            }),
            Slot::OnDisk(offset) => {
                let bytes = self.spill_file.as_ref().and_then(|file| spill::read(file, index, offset));
                bytes.and_then(|bytes| record::decode(&bytes, |part| bytes.slice_ref(part), cells))
            }
            _ => return Ok(false),
        };
        if decoded.is_none() {
            cells.truncate(before);
            self.table.replace(index, slot, Slot::Empty);
            return Err(Fault::Damaged);
        }
        Ok(true)
    }

    pub fn has(&self, index: u64) -> bool {
        matches!(self.table.slot(index), Some(Slot::InMemory(_) | Slot::OnDisk(_)))
    }

    /// `offset` is from the table.
    fn record_at(&self, offset: u64) -> Option<&[u8]> {
        let granted = self.table.granted(Region::Memory).min(self.memory.len());
        let bytes = |len: u64| {
            let end = offset.checked_add(len).filter(|&end| end <= granted)?;
            // SAFETY: the range is granted, and is the record's first word or what that says of it.
            Some(unsafe { Stored::bytes(&self.memory, offset as usize..end as usize) })
        };
        bytes(u64::from_ne_bytes(bytes(8)?.try_into().ok()?))
    }

    pub fn claim(&self, index: u64) -> bool {
        match self.table.slot(index) {
            Some(slot) if !self.is_failing.load(Relaxed) => {
                slot.is_free() && self.table.replace(index, slot, Slot::Claimed(now()))
            }
            _ => true,
        }
    }

    /// Returns whether there was a claim.
    pub fn release(&self, index: u64) -> bool {
        matches!(self.table.slot(index), Some(slot @ Slot::Claimed(_)) if self.table.replace(index, slot, Slot::Empty))
    }

    pub fn put(&self, index: u64, row: &[Tensor]) -> Result<(), Fault> {
        let writing = Slot::Writing(now());
        // Of several jobs that have computed the row, one writes it.
        loop {
            match self.table.slot(index) {
                None => self.grow(Region::Table, Table::bytes_for(index))?,
                Some(slot) if slot.is_stored() => return Ok(()),
                Some(slot @ Slot::Writing(_)) if !slot.is_free() => return Ok(()),
                Some(slot) if self.table.replace(index, slot, writing) => break,
                Some(_) => {}
            }
        }
        let stored = Record::of(row).ok_or(Fault::Objects).and_then(|record| self.store(index, &record));
        self.is_failing.store(stored.is_err(), Relaxed);
        match stored {
            // A large row may take longer than its lease, and another job may have claimed it since.
            Ok(stored) => {
                let is_settled = |slot: Slot| slot.is_stored() || self.table.replace(index, slot, stored);
                while !self.table.slot(index).is_none_or(is_settled) {}
            }
            Err(_) => _ = self.table.replace(index, writing, Slot::Empty),
        }
        stored.map(drop)
    }

    fn store(&self, index: u64, record: &Record) -> Result<Slot, Fault> {
        match (self.write(Region::Memory, &self.memory_file, &[], record), &self.spill_file) {
            (Err(Fault::Full), Some(file)) if self.spilling => {
                let head = spill::head(index, record);
                self.write(Region::Disk, file, bytemuck::bytes_of(&head), record).map(Slot::OnDisk)
            }
            (offset, _) => offset.map(Slot::InMemory),
        }
    }

    /// Finds room for a record and its head, writes them, and returns their offset.
    fn write(&self, region: Region, file: &File, head: &[u8], record: &Record) -> Result<u64, Fault> {
        let len = head.len() as u64 + record.len();
        let offset = loop {
            match self.table.take(region, len) {
                Ok(offset) => break offset,
                Err(needed) if needed <= self.largest_file => self.grow(region, needed)?,
                Err(_) => return Err(Fault::Full),
            }
        };
        let write = |at: u64, piece: &[u8]| {
            let end = Some(at + piece.len() as u64).filter(|&end| end <= self.largest_file)?;
            file.write_all_at(piece, at).ok().map(|()| end)
        };
        if [head].into_iter().chain(record.pieces()).try_fold(offset, write).is_none() {
            // Some file systems find out only now that they are full.
            self.refused[region as usize].store(true, Relaxed);
            return Err(Fault::Full);
        }
        Ok(offset)
    }

    /// Makes sure that `bytes` of a region are granted.
    fn grow(&self, region: Region, bytes: u64) -> Result<(), Fault> {
        let refused = &self.refused[region as usize];
        let _turn = lock(&self.turn);
        if self.table.granted(region) < bytes && !refused.load(Relaxed) {
            let asked = self.connection.ask::<bool>(&Request::Grow(region, bytes));
            // Also after a fault, so that the threads in line do not each wait for a server that hangs.
            refused.store(!matches!(asked, Ok((true, _))), Relaxed);
            asked.map_err(|cause| self.check().err().unwrap_or(Fault::Lost(cause)))?;
        }
        if self.table.granted(region) < bytes { self.check().and(Err(Fault::Full)) } else { Ok(()) }
    }
}
