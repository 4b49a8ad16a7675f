//! A file that a source reads again and again, and the one budget of descriptors for all such files.

use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};

use rustix::process::{Resource, getrlimit};
use serde_json::{Value, json};

use super::object::{Object, Wanted};
use super::place::refuse_secrets;
use super::{Stamp, identify_files, is_url, remote};
use crate::error::{Error, ErrorKind, Result, require};

/// How many files stay open, in all sources together. The others are opened for each read. Nothing is ever
/// evicted: under a shuffle no choice of files does better than another, and reading takes no lock.
const MOST_KEPT_OPEN: u64 = 256;
static KEPT_OPEN: AtomicU64 = AtomicU64::new(0);

/// An open file or object, for positional reads.
pub(crate) enum Handle {
    File(File),
    Object(Object),
}

impl Handle {
    #[inline]
    pub fn read_exact_at(&self, bytes: &mut [u8], offset: u64) -> io::Result<()> {
        match self {
            Self::File(file) => file.read_exact_at(bytes, offset),
            Self::Object(object) => remote::read_at(object, offset, bytes),
        }
    }
}

/// An object's bytes, from its start.
struct Sequence {
    object: Object,
    left: Range<u64>,
}

impl Read for Sequence {
    fn read(&mut self, target: &mut [u8]) -> io::Result<usize> {
        let len = (target.len() as u64).min(self.left.end - self.left.start) as usize;
        remote::read_at(&self.object, self.left.start, &mut target[..len])?;
        self.left.start += len as u64;
        Ok(len)
    }
}

struct KeptOpen(Handle);

impl Drop for KeptOpen {
    fn drop(&mut self) {
        KEPT_OPEN.fetch_sub(1, Ordering::Relaxed);
    }
}

/// One version of a file. The errors of reading it leave naming it to the caller, who knows the record too.
pub(crate) struct DataFile {
    pub path: PathBuf,
    pub stamp: Stamp,
    kept: OnceLock<KeptOpen>,
    /// It takes no descriptor, and each request checks its version.
    object: Option<Object>,
}

impl DataFile {
    pub fn open(path: &Path) -> Result<Self> {
        let io = |error| Error::io(path, error);
        if is_url(path) {
            refuse_secrets(path)?;
            let missing = || Error::value(format_args!("{} does not exist", path.display()));
            let version = remote::version(path).map_err(io)?.ok_or_else(missing)?;
            let object = Some(Object::new(path.into(), version));
            return Ok(Self { path: path.to_owned(), stamp: version.into(), kept: OnceLock::new(), object });
        }
        // Opening a pipe would wait for its writer.
        require!(path.metadata().map_err(io)?.is_file(), "{} is not a regular file", path.display());
        let file = File::open(path).map_err(io)?;
        let stamp = Stamp::of(&file.metadata().map_err(io)?);
        let opened = Self { path: path.to_owned(), stamp, kept: OnceLock::new(), object: None };
        opened.keep(Handle::File(file));
        Ok(opened)
    }

    pub fn size(&self) -> u64 {
        self.stamp.size
    }

    pub fn is_remote(&self) -> bool {
        self.object.is_some()
    }

    /// Notes that a read will start with this span, and need all of it.
    pub fn want(&self, span: Range<u64>, wanted: &mut Wanted) {
        let is_read = span.end <= self.size()
            && span.end.saturating_sub(span.start) <= crate::limits::max_record_bytes();
        wanted.0.extend(self.object.clone().filter(|_| is_read).map(|object| (object, span)));
    }

    /// Calls `read` with a handle that other threads may share.
    #[inline]
    pub fn with_file<T>(&self, read: impl FnOnce(&Handle) -> Result<T>) -> Result<T> {
        if let Some(KeptOpen(file)) = self.kept.get() {
            return read(file);
        }
        if let Some(object) = &self.object {
            return read(&Handle::Object(object.clone()));
        }
        let file = Handle::File(self.reopen()?);
        let outcome = read(&file);
        self.keep(file);
        outcome
    }

    #[inline]
    pub fn read_at(&self, offset: u64, bytes: &mut [u8]) -> Result<()> {
        self.with_file(|file| file.read_exact_at(bytes, offset).map_err(read_fault))
    }

    /// Its bytes from the start.
    pub fn reader(&self) -> Result<Box<dyn Read>> {
        Ok(match self.object.clone() {
            Some(object) => Box::new(Sequence { object, left: 0..self.size() }),
            None => Box::new(self.reopen()?),
        })
    }

    /// The name may lead to another file by now, which is an error.
    fn reopen(&self) -> Result<File> {
        let file = File::open(&self.path).map_err(read_fault)?;
        self.check_file(&file).map(|()| file)
    }

    /// Fails if the file has been written to since it was opened.
    pub fn check(&self, handle: &Handle) -> Result<()> {
        if let Handle::File(file) = handle { self.check_file(file) } else { Ok(()) }
    }

    fn check_file(&self, file: &File) -> Result<()> {
        let now = Stamp::of(&file.metadata().map_err(read_fault)?);
        if (now.size, now.modified) != (self.stamp.size, self.stamp.modified) {
            return Err(Error::new(ErrorKind::Io, "the file has changed since it was opened"));
        }
        Ok(())
    }

    /// Fails, naming the file, if reads would now give other bytes. One that is not kept open is checked at each read.
    pub fn check_unchanged(&self) -> Result<()> {
        let checked = self.kept.get().map_or(Ok(()), |KeptOpen(file)| self.check(file));
        checked.map_err(|error| error.at_record(self.path.display()))
    }

    fn keep(&self, file: Handle) {
        // Most of the process's descriptors are left to its other code.
        let share = || getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX) / 4;
        let one_more = |open| (open < MOST_KEPT_OPEN && open < share()).then_some(open + 1);
        if KEPT_OPEN.fetch_update(Ordering::Relaxed, Ordering::Relaxed, one_more).is_ok() {
            // If another thread was first, this descriptor is closed and counted off again.
            drop(self.kept.set(KeptOpen(file)));
        }
    }
}

/// For a source's identity: the files as they were opened, and as they are now.
pub(crate) fn identity<'a>(files: impl Iterator<Item = &'a DataFile>) -> Result<Option<Value>> {
    let (paths, opened): (Vec<_>, Vec<_>) = files.map(|file| (&file.path, file.stamp)).unzip();
    let now = identify_files(paths.len(), |nth, path| path.clone_from(paths[nth]))?;
    Ok(Some(json!([opened, now])))
}

/// Whether an error that came through a decoder is one of storage, and not of the content.
pub(crate) fn is_fault(cause: &io::Error) -> bool {
    cause.raw_os_error().is_some() || remote::is_fault(cause)
}

/// A failed read of a [`DataFile`].
pub(crate) fn read_fault(cause: io::Error) -> Error {
    let message = match cause.kind() {
        io::ErrorKind::UnexpectedEof => "the file was cut short after it was opened".to_owned(),
        _ => cause.to_string(),
    };
    Error::new(ErrorKind::Io, message).caused_by(cause)
}
