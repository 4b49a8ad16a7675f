//! Looking at the sizes and times of many files. An object store is asked for whole folders.

use std::collections::HashMap;
use std::ffi::OsString;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

use super::object::Version;
use super::place::{is_web, refuse_secrets};
use super::{Stamp, is_url, remote};
use crate::error::{Error, Result};
use crate::sync::lock;

/// So few objects are asked for one by one, since their folder may hold millions of others.
const FEW_OBJECTS: usize = 256;

type Folder = OnceLock<Result<HashMap<OsString, Version>>>;

/// Answers as things were when it first looked.
pub(crate) struct Survey {
    lists_folders: bool,
    folders: Mutex<HashMap<PathBuf, Arc<Folder>>>,
}

impl Survey {
    /// One for about so many files.
    pub fn of(count: usize) -> Self {
        Self { lists_folders: count > FEW_OBJECTS, folders: Mutex::default() }
    }

    /// A file's stamp and inode, unless it is missing.
    pub fn look(&self, path: &Path) -> Result<Option<(Stamp, u64)>> {
        if !is_url(path) {
            let file = path.metadata().ok().filter(std::fs::Metadata::is_file);
            return Ok(file.map(|file| (Stamp::of(&file), file.ino())));
        }
        refuse_secrets(path)?;
        let version = match path.parent().zip(path.file_name()) {
            Some((folder, name)) if self.lists_folders && !is_web(path) => {
                let mut folders = lock(&self.folders);
                let listed = folders.entry(folder.to_owned()).or_default().clone();
                drop(folders);
                listed.get_or_init(|| files_in(folder)).as_ref().map_err(Error::clone)?.get(name).copied()
            }
            _ => remote::version(path).map_err(|error| Error::io(path, error))?,
        };
        Ok(version.map(|version| (version.into(), 0)))
    }

    /// The size of a file that must be there.
    pub fn size(&self, path: &Path) -> Result<u64> {
        let missing = || Error::io(path, io::Error::new(io::ErrorKind::NotFound, "the file is gone"));
        Ok(self.look(path)?.ok_or_else(missing)?.0.size)
    }
}

fn files_in(folder: &Path) -> Result<HashMap<OsString, Version>> {
    let entries = remote::list(folder).map_err(|error| Error::io(folder, error))?;
    Ok(entries.into_iter().filter_map(|(name, version)| Some((name, version?))).collect())
}
