//! The files of one cache, and how far they may grow.
//!
//! The server allocates all that it grants. So the memory counts against the server and not against a job, and
//! running out of it is a refusal and not a signal.

use std::fs::File;
use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, PoisonError};

use rustix::fs::{FallocateFlags, MemfdFlags, SealFlags};
use rustix::io::{Errno, retry_on_intr};
use rustix::mm::ProtFlags;

use crate::cache::CacheStat;
use crate::cache::machine::Memory;
use crate::cache::shared::{HUGE_PAGE, Mapping, Region, Table};
use crate::sync::lock;

const PAGE: u64 = 4096;

/// A file grows by an eighth at a time, and at most by this, since a job waits meanwhile.
const LARGEST_STEP: u64 = 32 << 20;

/// What is left to others of a disk: this much, or a twentieth of a small one.
const SPARE_DISK: u64 = 1 << 30;

/// The memory of all caches together.
pub(super) struct Budget {
    cap: u64,
    /// What stays available to the machine's other processes.
    spare: u64,
    held: AtomicU64,
}

impl Budget {
    pub fn new(cap_ratio: f64) -> Self {
        let total = Memory::now().total as f64;
        Self {
            cap: (total * cap_ratio) as u64,
            spare: (total * (1.0 - cap_ratio).min(0.2)) as u64,
            held: 0.into(),
        }
    }

    /// Takes as much as it can up to `most`, but nothing unless that is at least `least`.
    fn take(&self, least: u64, most: u64) -> Option<u64> {
        let available = Memory::now().available.saturating_sub(self.spare);
        let share = |held: u64| most.min(available).min(self.cap.saturating_sub(held)) / PAGE * PAGE;
        let taken = self
            .held
            .fetch_update(Relaxed, Relaxed, |held| (share(held) >= least).then(|| held + share(held)));
        taken.ok().map(share)
    }
}

/// What the client that asks for room has been given by its user.
#[derive(Clone, Copy)]
pub(super) struct Allowance {
    pub limit: Option<u64>,
    pub spilling: bool,
}

pub(super) struct Storage {
    table: Table,
    /// One for each [`Region`], but none for the disk without a spill folder.
    files: Vec<File>,
    /// The size of each. The table has them too, but any client can write there.
    sizes: Mutex<[u64; 3]>,
    spill_path: Option<PathBuf>,
    budget: Arc<Budget>,
}

/// Unlike a file in `/dev/shm`, it has no name to be left behind, and no limit but the machine's.
fn shared_memory(name: &str) -> io::Result<File> {
    let file = rustix::fs::memfd_create(name, MemfdFlags::CLOEXEC | MemfdFlags::ALLOW_SEALING)?;
    rustix::fs::fcntl_add_seals(&file, SealFlags::SHRINK | SealFlags::SEAL)?;
    Ok(file.into())
}

fn allocate(file: &File, start: u64, end: u64) -> io::Result<()> {
    match retry_on_intr(|| rustix::fs::fallocate(file, FallocateFlags::empty(), start, end - start)) {
        Err(Errno::OPNOTSUPP) => file.set_len(end),
        outcome => Ok(outcome?),
    }
}

/// Small pages serve where the kernel has no huge ones.
fn allocate_memory(file: &File, start: u64, end: u64) -> io::Result<()> {
    let whole = start.next_multiple_of(HUGE_PAGE)..end / HUGE_PAGE * HUGE_PAGE;
    if !whole.is_empty() {
        // A huge page can only replace at least one small one.
        let mut ends = whole.clone().step_by(HUGE_PAGE as usize).map(|start| start + HUGE_PAGE);
        ends.try_for_each(|end| allocate(file, end - PAGE, end))?;
        Mapping::new(file, whole.start, whole.end - whole.start, ProtFlags::READ)?.make_pages_huge();
    }
    allocate(file, start, end)
}

impl Storage {
    pub fn new(budget: Arc<Budget>, spill_path: Option<PathBuf>) -> io::Result<Self> {
        let mut files = vec![shared_memory("forebay-table")?, shared_memory("forebay-rows")?];
        allocate(&files[0], 0, Table::LEAST_BYTES)?;
        let table = Table::map(&files[0])?;
        table.grant(Region::Table, Table::LEAST_BYTES);
        // On a disk that has no room even for a name, the cache does without.
        let create =
            |path| File::options().read(true).write(true).create_new(true).mode(0o600).open(path).ok();
        files.extend(spill_path.as_ref().and_then(create));
        budget.held.fetch_add(Table::LEAST_BYTES, Relaxed);
        Ok(Self { table, files, sizes: Mutex::new([Table::LEAST_BYTES, 0, 0]), spill_path, budget })
    }

    pub fn files(&self) -> Vec<BorrowedFd<'_>> {
        self.files.iter().map(File::as_fd).collect()
    }

    pub fn capacity(&self) -> u64 {
        self.budget.cap.max(PAGE)
    }

    pub fn stat(&self) -> CacheStat {
        self.table.stat()
    }

    /// Makes a region at least `needed` bytes long, or says why not.
    pub fn grow(&self, region: Region, needed: u64, allowance: Allowance) -> io::Result<()> {
        let refused = |reason| io::Error::other(reason);
        let mut sizes = lock(&self.sizes);
        let size = sizes[region as usize];
        if needed <= size {
            return Ok(());
        }
        let file = self.files.get(region as usize).ok_or_else(|| refused("it has no spill file"))?;
        let room = room(region, file, *sizes, allowance)? / PAGE * PAGE;
        if needed - size > room {
            return Err(refused("it is at its limit"));
        }
        let unit = if region == Region::Table { PAGE } else { HUGE_PAGE };
        let wanted = needed.max(size + (size / 8).min(LARGEST_STEP)).next_multiple_of(unit);
        let (least, mut step) = (needed - size, (wanted - size).min(room));
        if region == Region::Disk {
            allocate(file, size, size + step)?;
        } else {
            step =
                self.budget.take(least, step).ok_or_else(|| refused("the machine has no memory to spare"))?;
            allocate_memory(file, size, size + step)
                .inspect_err(|_| _ = self.budget.held.fetch_sub(step, Relaxed))?;
        }
        sizes[region as usize] = size + step;
        self.table.grant(region, size + step);
        Ok(())
    }

    /// Its blocks are freed when the last job has closed it.
    pub fn remove_spill_file(&self) {
        if let Some(path) = &self.spill_path {
            _ = std::fs::remove_file(path);
        }
    }
}

/// How many bytes a region may gain.
fn room(region: Region, file: &File, [table, memory, _]: [u64; 3], allowance: Allowance) -> io::Result<u64> {
    let limit = allowance.limit.unwrap_or(u64::MAX / 2).min(u64::MAX / 2);
    let (left, left_of_table) = (limit.saturating_sub(table + memory), Table::MOST_BYTES - table);
    Ok(match region {
        // Rows on disk need their words in the table, also when memory is full.
        Region::Table if allowance.spilling => left_of_table,
        Region::Table => left_of_table.min(left).min((limit / 2).saturating_sub(table)),
        Region::Memory => left,
        Region::Disk => {
            let disk = rustix::fs::fstatvfs(file)?;
            let [free, total] =
                [disk.f_bavail, disk.f_blocks].map(|blocks| blocks.saturating_mul(disk.f_frsize));
            free.saturating_sub(SPARE_DISK.min(total / 20)).min(u64::MAX / 2)
        }
    })
}

impl Drop for Storage {
    fn drop(&mut self) {
        let [table, memory, _] = *self.sizes.get_mut().unwrap_or_else(PoisonError::into_inner);
        self.budget.held.fetch_sub(table + memory, Relaxed);
    }
}
