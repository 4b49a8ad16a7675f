//! Positional reads, and the errors of the libraries that decode what was read.

use std::fmt::Display;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::sync::{Arc, OnceLock};

use crate::error::{Error, Result};
use crate::limits::{Limit, check_decompression};
use crate::storage::{DataFile, Downloads, Wanted};

/// The most bytes of an object that a reading downloads at its start.
const MOST_PRELOADED: u64 = 64 << 20;

/// One reading of a file. Its clones share it.
#[derive(Clone)]
pub(super) struct Input {
    pub file: Arc<DataFile>,
    /// The libraries turn errors into text, which would lose the kind.
    first_fault: Arc<OnceLock<Error>>,
    pub size: u64,
    /// Sorted, each with its start.
    preloaded: Arc<[(u64, Vec<u8>)]>,
}

/// The error for content that breaks the format.
pub(super) fn corrupt(cause: impl Display) -> Error {
    Error::sample(format_args!("the file is cut short or corrupt: {cause}"))
}

impl Input {
    pub fn open(path: &Path) -> Result<Self> {
        Self::of(&Arc::new(DataFile::open(path)?))
    }

    /// Fails if the file has been written to since its metadata was read.
    pub fn of(file: &Arc<DataFile>) -> Result<Self> {
        file.with_file(|open| file.check(open))?;
        Ok(Self {
            size: file.size(),
            file: file.clone(),
            first_fault: Arc::default(),
            preloaded: Arc::default(),
        })
    }

    /// Downloads these spans of an object side by side, unless they are large.
    pub fn preload(&mut self, spans: impl Iterator<Item = Range<u64>>) -> Result<()> {
        let mut spans: Vec<_> = spans.filter(|_| self.file.is_remote()).collect();
        if spans.is_empty() || spans.iter().map(|span| span.end - span.start).sum::<u64>() > MOST_PRELOADED {
            return Ok(());
        }
        spans.sort_by_key(|span| span.start);
        let (downloads, mut wanted) = (Downloads::new(MOST_PRELOADED as usize), Wanted::default());
        spans.iter().for_each(|span| self.file.want(span.clone(), &mut wanted));
        let _claim = downloads.start(wanted);
        let load = |span: &Range<u64>| Ok((span.start, self.read(span.start, span.end - span.start)?));
        self.preloaded = spans.iter().map(load).collect::<Result<_>>()?;
        Ok(())
    }

    /// Fails unless these bytes lie within the file.
    pub fn check(&self, start: u64, len: u64) -> Result<()> {
        if start.checked_add(len).is_some_and(|end| end <= self.size) {
            return Ok(());
        }
        Err(corrupt(format_args!("it has {} bytes, but {len} are expected at {start}", self.size)))
    }

    pub fn read_into(&self, mut start: u64, mut target: &mut [u8]) -> Result<()> {
        self.check(start, target.len() as u64)?;
        let first = self.preloaded.partition_point(|(at, _)| *at <= start).saturating_sub(1);
        for (at, bytes) in &self.preloaded[first..] {
            let Some(rest) = start.checked_sub(*at).and_then(|within| bytes.get(within as usize..)) else {
                break;
            };
            let len = rest.len().min(target.len());
            target[..len].copy_from_slice(&rest[..len]);
            (start, target) = (start + len as u64, &mut target[len..]);
        }
        self.file.read_at(start, target).map_err(|fault| self.note(fault))
    }

    /// Keeps an error that passes through a library, so that [`Self::guard`] gives it as it is.
    pub fn note(&self, fault: Error) -> Error {
        self.first_fault.get_or_init(|| fault).clone()
    }

    pub fn read(&self, start: u64, len: u64) -> Result<Vec<u8>> {
        self.check(start, len)?;
        let mut bytes = zeroed(len)?;
        self.read_into(start, &mut bytes)?;
        Ok(bytes)
    }

    pub fn array<const N: usize>(&self, start: u64) -> Result<[u8; N]> {
        let mut bytes = [0; N];
        self.read_into(start, &mut bytes).map(|()| bytes)
    }

    /// Runs a decoder over this file. Its failure is the first error that was noted, or else its own.
    pub fn guard<T>(&self, decode: impl FnOnce() -> Result<T>) -> Result<T> {
        // The libraries assert some of what they read.
        let outcome =
            catch_unwind(AssertUnwindSafe(decode)).unwrap_or_else(|_| Err(corrupt("it cannot be decoded")));
        outcome.map_err(|error| self.first_fault.get().cloned().unwrap_or(error))
    }
}

/// Fails unless `what`, which is held whole, may be unpacked from `stored` bytes to `unpacked`.
pub(super) fn check_unpacked(what: &str, stored: u64, unpacked: u64) -> Result<()> {
    Limit::RecordBytes.check(unpacked, format_args!("{what} has {unpacked} bytes"))?;
    check_decompression(stored, unpacked).map_err(|error| Error::sample(format_args!("in {what}, {error}")))
}

pub(super) fn zeroed(len: u64) -> Result<Vec<u8>> {
    let bytes = usize::try_from(len).ok().and_then(|len| bytemuck::try_zeroed_vec(len).ok());
    bytes.ok_or_else(|| Error::pipeline(format_args!("there is no memory for {len} bytes")))
}
