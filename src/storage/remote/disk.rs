//! A folder that keeps downloaded blocks for later epochs and for other processes.
//!
//! A block is a file of its bytes and their checksum, whose time says when it was last used. In a full cache only
//! idle blocks make room: under a shuffle, no choice among those in use would do better than another.

use std::fs::{self, DirBuilder, File, Metadata, TryLockError};
use std::io::{self, Read, Write};
use std::ops::Range;
use std::os::unix::fs::{DirBuilderExt, FileExt};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::{Duration, Instant, SystemTime};

use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::Fault;
use crate::storage::Draft;
use crate::sync::lock;

const BLOCK: u64 = 128 << 10;
/// What the smallest file takes of a disk.
const DISK_PAGE: u64 = 4096;
const SUBFOLDERS: u64 = 1024;

/// A block is idle when nobody has used it for this long.
const IDLE: Duration = Duration::from_secs(3600);
/// The search for idle blocks gives up after so many that are in use.
const MOST_PASSED_OVER: usize = 4096;
/// How long nothing is added after a failure, and how far a block's time may lag.
const PAUSE: Duration = Duration::from_secs(60);
/// The process that holds the ledger may have been suspended.
const PATIENCE: Duration = Duration::from_secs(2);

pub(super) struct DiskCache {
    folder: PathBuf,
    most_bytes: u64,
    last_failure: Mutex<Option<Instant>>,
}

/// The bytes in use. While it lives, no other thread or process adds or removes a block.
struct Ledger {
    file: File,
    used: u64,
}

impl Ledger {
    fn lock(folder: &Path) -> io::Result<Self> {
        let file =
            File::options().read(true).write(true).create(true).truncate(false).open(folder.join("used"))?;
        let (start, mut used) = (Instant::now(), [0; 8]);
        while let Err(error) = file.try_lock() {
            match error {
                TryLockError::WouldBlock if start.elapsed() < PATIENCE => {
                    std::thread::sleep(Duration::from_millis(1))
                }
                error => return Err(error.into()),
            }
        }
        file.read_at(&mut used, 0)?;
        Ok(Self { file, used: u64::from_le_bytes(used) })
    }

    fn remove(&mut self, block: &Path) -> io::Result<()> {
        let len = block.metadata()?.len();
        fs::remove_file(block).map(|()| self.used = self.used.saturating_sub(on_disk(len)))
    }
}

impl Drop for Ledger {
    fn drop(&mut self) {
        _ = self.file.write_all_at(&self.used.to_le_bytes(), 0);
        // Closing would not do, as a forked child may have the descriptor too.
        _ = self.file.unlock();
    }
}

fn on_disk(len: u64) -> u64 {
    len.next_multiple_of(DISK_PAGE)
}

fn is_unused_for(file: &Metadata, time: Duration) -> bool {
    file.modified().is_ok_and(|used| used.elapsed().is_ok_and(|since| since > time))
}

/// The data may be private.
fn create_private(folder: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)
}

impl DiskCache {
    pub fn open(folder: &Path, most_bytes: u64) -> Result<Self, Fault> {
        let folder = std::path::absolute(folder.join("objects-1"))
            .and_then(|own| create_private(&own).map(|()| own))
            .map_err(|error| Fault::new(format_args!("FOREBAY_OBJECT_CACHE is unusable: {error}")))?;
        Ok(Self { folder, most_bytes, last_failure: Mutex::default() })
    }

    /// Whether it is worth offering blocks now.
    pub fn takes_blocks(&self) -> bool {
        lock(&self.last_failure).is_none_or(|failure| failure.elapsed() > PAUSE)
    }

    /// The whole blocks around a span of an object of this size.
    pub fn widened(span: Range<u64>, size: u64) -> Range<u64> {
        span.start / BLOCK * BLOCK..span.end.next_multiple_of(BLOCK).min(size)
    }

    fn subfolder(&self, number: u64) -> PathBuf {
        self.folder.join(format!("{:03x}", number % SUBFOLDERS))
    }

    fn place(&self, key: u128, block: u64) -> PathBuf {
        self.subfolder((key as u64).wrapping_add(block)).join(format!("{key:032x}-{block}"))
    }

    /// A span of the object with this key, if all its blocks are here and whole.
    pub fn read(&self, key: u128, span: Range<u64>) -> Option<Vec<u8>> {
        let mut bytes = Vec::with_capacity((span.end - span.start) as usize);
        for block in span.start / BLOCK..span.end.div_ceil(BLOCK) {
            let place = self.place(key, block);
            let file = read_and_touch(&place).ok()?;
            let Some((stored, _)) =
                file.split_last_chunk().filter(|(stored, sum)| **sum == checksum(stored, key, block))
            else {
                _ = Ledger::lock(&self.folder).and_then(|mut ledger| ledger.remove(&place));
                return None;
            };
            let [start, end] =
                [span.start, span.end].map(|at| at.saturating_sub(block * BLOCK).min(BLOCK) as usize);
            bytes.extend_from_slice(stored.get(start..end)?);
        }
        Some(bytes)
    }

    /// Keeps what was downloaded for [`DiskCache::widened`]. A failure only keeps the cache from growing for a while.
    pub fn write(&self, key: u128, start: u64, bytes: &[u8]) {
        let mut blocks = (start / BLOCK..).zip(bytes.chunks(BLOCK as usize));
        if self.takes_blocks()
            && let Err(error) = blocks.try_for_each(|(block, bytes)| self.add(key, block, bytes))
            && lock(&self.last_failure).replace(Instant::now()).is_none()
        {
            log::warn!("the object cache in {} stops growing: {error}", self.folder.display());
        }
    }

    fn add(&self, key: u128, block: u64, bytes: &[u8]) -> io::Result<()> {
        let (place, needed) = (self.place(key, block), on_disk(bytes.len() as u64 + 8));
        if place.exists() {
            return Ok(());
        }
        create_private(place.parent().unwrap_or(&place))?;
        let draft = Draft::new(&place)?;
        draft.file().write_all(bytes)?;
        draft.file().write_all(&checksum(bytes, key, block))?;
        let mut ledger = Ledger::lock(&self.folder)?;
        if place.exists() {
            return Ok(());
        }
        if !self.make_room(&mut ledger, needed, (key as u64).wrapping_add(block)) {
            return Err(io::Error::other("it has reached FOREBAY_OBJECT_CACHE_GIB"));
        }
        draft.commit_unsynced().map(|()| ledger.used += needed)
    }

    /// Removes idle blocks, a subfolder at a time from `first` on. Returns whether `needed` more bytes fit.
    fn make_room(&self, ledger: &mut Ledger, needed: u64, first: u64) -> bool {
        let fits = |ledger: &Ledger| ledger.used.saturating_add(needed) <= self.most_bytes;
        let (mut passed_over, mut seen_bytes) = (0, 0);
        for nth in 0..SUBFOLDERS {
            if fits(ledger) || passed_over > MOST_PASSED_OVER {
                return fits(ledger);
            }
            for entry in self.subfolder(first.wrapping_add(nth)).read_dir().into_iter().flatten().flatten() {
                let Ok(file) = entry.metadata() else { continue };
                let is_draft = entry.file_name().as_encoded_bytes().starts_with(b".");
                match (is_unused_for(&file, IDLE), is_draft) {
                    (true, false) if ledger.remove(&entry.path()).is_ok() => {}
                    (_, false) => {
                        (passed_over, seen_bytes) = (passed_over + 1, seen_bytes + on_disk(file.len()))
                    }
                    // Its writer was killed.
                    (true, true) => _ = fs::remove_file(entry.path()),
                    (false, true) => {}
                }
            }
        }
        // All blocks have been seen, which corrects the ledger for those that a user has deleted.
        ledger.used = seen_bytes;
        fits(ledger)
    }
}

fn read_and_touch(block: &Path) -> io::Result<Vec<u8>> {
    let (mut file, mut bytes) = (File::open(block)?, Vec::new());
    if is_unused_for(&file.metadata()?, PAUSE) {
        _ = file.set_modified(SystemTime::now());
    }
    file.read_to_end(&mut bytes).map(|_| bytes)
}

fn checksum(bytes: &[u8], key: u128, block: u64) -> [u8; 8] {
    xxh3_64_with_seed(bytes, key as u64 ^ block).to_le_bytes()
}
