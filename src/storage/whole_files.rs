//! Files that are each read in one go.

use std::collections::HashMap;
use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, MutexGuard};

use xxhash_rust::xxh3::xxh3_128;

use super::object::{Object, Version, Wanted};
use super::place::refuse_secrets;
use super::{PerProcess, is_url, read_fault, remote};
use crate::error::{Error, ErrorKind, Result};
use crate::limits::Limit;
use crate::sync::lock;

/// Reads a whole file into the memory that `allocate` gives for its length. The caller names the file in errors,
/// as the record at fault.
pub(crate) fn read_file<'a>(path: &Path, allocate: impl FnOnce(usize) -> Result<&'a mut [u8]>) -> Result<()> {
    if is_url(path) {
        refuse_secrets(path)?;
        remote::configure(path).map_err(read_fault)?;
        return read_object(&Object::any(path.into(), 0), allocate).map(drop);
    }
    let mut file = File::open(path).map_err(read_fault)?;
    let len = checked_len(file.metadata().map_err(read_fault)?.len())?;
    file.read_exact(allocate(len)?).map_err(read_fault)
}

fn checked_len(len: u64) -> Result<usize> {
    Limit::RecordBytes.check(len, format_args!("the file has {len} bytes"))?;
    usize::try_from(len).map_err(Error::sample)
}

fn read_object<'a>(object: &Object, allocate: impl FnOnce(usize) -> Result<&'a mut [u8]>) -> Result<Version> {
    refuse_secrets(&object.url)?;
    if let Some(version) = object.version {
        remote::read_at(object, 0, allocate(checked_len(version.size)?)?).map_err(read_fault)?;
        return Ok(version);
    }
    let (version, bytes) = remote::read_whole(object).map_err(read_fault)?;
    checked_len(version.size)?;
    if bytes.len() as u64 != version.size {
        return read_object(&Object::new(object.url.clone(), version), allocate);
    }
    allocate(bytes.len())?.copy_from_slice(&bytes);
    Ok(version)
}

/// The files of one source's rows. An object must stay as it was when it was first read.
pub(crate) struct WholeFiles {
    versions: PerProcess<Mutex<HashMap<u128, Version>>>,
    serial: u64,
}

impl Default for WholeFiles {
    fn default() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(1);
        Self { versions: PerProcess::default(), serial: NEXT.fetch_add(1, Ordering::Relaxed) }
    }
}

impl WholeFiles {
    fn versions(&self) -> MutexGuard<'_, HashMap<u128, Version>> {
        lock(self.versions.get())
    }

    fn object(&self, url: &Path) -> (u128, Object) {
        let name = xxh3_128(url.as_os_str().as_encoded_bytes());
        let version = self.versions().get(&name).copied();
        (name, version.map_or_else(|| Object::any(url.into(), self.serial), |it| Object::new(url.into(), it)))
    }

    /// Does what [`read_file`] does.
    #[inline]
    pub fn read<'a>(&self, path: &Path, allocate: impl FnOnce(usize) -> Result<&'a mut [u8]>) -> Result<()> {
        if !is_url(path) {
            return read_file(path, allocate);
        }
        let (name, object) = self.object(path);
        // It may have been announced again before its first read told its version.
        let any = Object::any(object.url.clone(), self.serial);
        let version = read_object(if remote::is_announced(&any) { &any } else { &object }, allocate)?;
        if *self.versions().entry(name).or_insert(version) != version {
            return Err(Error::new(ErrorKind::Io, Version::CHANGED));
        }
        Ok(())
    }

    /// Notes that the file will be read.
    pub fn want(&self, path: &Path, wanted: &mut Wanted) {
        if is_url(path) && refuse_secrets(path).is_ok() {
            let (_, object) = self.object(path);
            match object.version {
                Some(version) if checked_len(version.size).is_err() => {}
                Some(version) => wanted.0.push((object, 0..version.size)),
                None => wanted.0.push((object, Wanted::WHOLE)),
            }
        }
    }
}
