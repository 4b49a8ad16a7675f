//! Finding and reading files, which may lie in an object store. Nothing is mapped into memory: a mapping
//! that is cut short kills the process.

mod data_file;
mod draft;
mod files;
mod listing;
mod object;
mod per_process;
mod place;
#[cfg_attr(not(feature = "object-store"), path = "no_remote.rs")]
mod remote;
mod stamp;
mod survey;
mod whole_files;

use std::path::Path;

pub(crate) use data_file::{DataFile, Handle, identity, is_fault, read_fault};
#[cfg(feature = "mindrecord")]
pub(crate) use draft::sync_folder;
pub(crate) use draft::{Draft, replace_file};
pub use files::{Files, relocate};
pub(crate) use listing::{FileList, files_in, subfolders};
pub use object::Wanted;
pub use per_process::PerProcess;
pub use place::is_url;
pub(crate) use place::{absolute, exists, is_file, is_folder, join, refuse_secrets};
pub(crate) use remote::{Claim, Downloads, put};
pub(crate) use stamp::{Stamp, identify_files};
pub(crate) use survey::Survey;
pub(crate) use whole_files::{WholeFiles, read_file};

use rayon::prelude::*;
use serde_json::{Value, json};
use xxhash_rust::xxh3::Xxh3;

use crate::error::{Error, ErrorKind, Result};

/// Opening a pipe would wait for ever, and a device is not ours to replace.
pub(crate) fn check_regular(path: &Path) -> std::io::Result<std::fs::Metadata> {
    let metadata = path.metadata()?;
    if metadata.is_file() { Ok(metadata) } else { Err(std::io::Error::other("not a regular file")) }
}

/// Identifies files by some numbers each, and by their names below the folder that holds them all.
pub(crate) fn fingerprint<const N: usize>(files: &[(&Path, [u64; N])]) -> Value {
    let holds_all = |folder: &&Path| files.iter().all(|(path, _)| path.starts_with(folder));
    let root = files.first().and_then(|(path, _)| path.ancestors().skip(1).find(holds_all));
    let mut hash = Xxh3::new();
    for (path, numbers) in files {
        let name = root.and_then(|root| path.strip_prefix(root).ok()).unwrap_or(path);
        hash.update(name.as_os_str().as_encoded_bytes());
        numbers.iter().for_each(|number| hash.update(&number.to_le_bytes()));
    }
    json!({"files": files.len(), "hash_of_names_and_sizes": format!("{:016x}", hash.digest())})
}

/// Does the same for each of so many files, several at a time. The error is that of the first that fails.
pub(crate) fn for_each_file<T: Send>(
    count: usize,
    work: impl Fn(usize) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    if count < 2 {
        return (0..count).map(work).collect();
    }
    let outcomes: Vec<_> = in_parallel(|| Ok((0..count).into_par_iter().map(&work).collect()))?;
    outcomes.into_iter().collect()
}

/// Runs one-off bulk work on rayon, in a pool that is gone afterwards, so that forking stays safe.
pub(crate) fn in_parallel<T: Send>(work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    // The work is mostly waiting for the file system, so it pays to have more threads than cores.
    let threads = std::thread::available_parallelism().map_or(1, usize::from).clamp(4, 32);
    on_threads(if remote::is_in_use() { 32 } else { threads }, work)
}

/// Like [`in_parallel`], on this many threads. 0 is one for each core.
pub(crate) fn on_threads<T: Send>(threads: usize, work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads);
    pool.build_scoped(rayon::ThreadBuilder::run, |pool| pool.install(work))
        .map_err(|error| Error::new(ErrorKind::Io, error))?
}
