//! Writing results back into an album.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::{Path, PathBuf};

use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};

use super::find_records;
use crate::error::{Error, Result, require};
use crate::sources::labelled::text;
use crate::storage;

/// One record of an album.
#[derive(Clone, Debug)]
pub struct AlbumRecord {
    /// The number in its name.
    pub id: i64,
    /// Its file.
    pub path: PathBuf,
}

impl AlbumRecord {
    /// The records in a folder, in the order of the album's rows.
    pub fn all_in(folder: &Path) -> Result<Vec<Self>> {
        Ok(find_records(&mut folder.into())?.into_iter().map(|(id, path)| Self { id, path }).collect())
    }

    /// Sets one key. A reader sees either the old record or the new, and the other values keep their spelling.
    pub fn set(&self, key: &str, value: &Value) -> Result<()> {
        // Of two updates at once, one would be lost. The record cannot hold the lock, as it is replaced. On a file
        // system without locks, the update is still atomic.
        let folder = self.path.parent().unwrap_or(&self.path);
        let _lock = File::open(folder).and_then(|folder| folder.lock().map(|()| folder));
        let old = text::read_document(&self.path)?;
        let mut record: BTreeMap<String, &RawValue> =
            serde_json::from_str(&old).map_err(|error| text::broken(&self.path, error))?;
        let value = to_raw_value(value).map_err(Error::internal)?;
        record.insert(key.into(), &value);
        let new = serde_json::to_string(&record).map_err(Error::internal)? + "\n";
        storage::replace_file(&self.path, new.as_bytes())
    }

    /// Writes the file `<folder>/<id><key>.bin`, and then sets the key to its absolute path.
    pub fn set_file(&self, key: &str, folder: &Path, bytes: &[u8]) -> Result<()> {
        // Key "2a" of record 1 would share its file with key "a" of record 12.
        let is_ambiguous = key.starts_with(|letter: char| letter.is_ascii_digit());
        require!(
            !is_ambiguous && !key.contains(['/', '\\']),
            "'{key}' becomes part of a file's name, so it must not start with a digit or hold a slash"
        );
        let path = folder.join(format!("{}{key}.bin", self.id));
        let path = std::path::absolute(&path).map_err(|error| Error::io(&path, error))?;
        let name = serde_json::to_value(&path).map_err(Error::value)?;
        storage::replace_file(&path, bytes)?;
        self.set(key, &name)
    }
}
