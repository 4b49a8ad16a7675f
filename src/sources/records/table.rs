//! The offset table of one file, and the folder that keeps tables from run to run.
//!
//! A stored table is little-endian 64-bit words: [`MAGIC`], the file's [`Stamp`], the lengths of the three
//! parts, the parts, and a checksum. One that fails any check is ignored and written again.

use std::fs;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use bytemuck::{cast_slice, cast_slice_mut};
use xxhash_rust::xxh3::{Xxh3, xxh3_128};

use crate::error::Error;
use crate::storage::{self, DataFile, Draft, Stamp};

/// Its last byte is the version: raise it when the layout or any scan changes. Words are stored in the
/// machine's order, so a machine of the other order finds another magic and builds its own table.
const MAGIC: u64 = u64::from_le_bytes(*b"forebay\x02");

/// Scanning a smaller file is as quick as loading its table.
const SMALLEST_CACHED_FILE: u64 = 1 << 20;

/// Where the records of a file, or of a stretch of it, lie.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Table {
    /// Where each record starts, and after those where the last one ends at the latest.
    pub starts: Vec<u64>,
    /// Empty, or one number for each record: its line in a text file, or its end in a tar file.
    pub marks: Vec<u64>,
    /// Whatever else the scan found out.
    pub notes: Vec<u8>,
}

fn header_of(stamp: Stamp) -> [u64; 6] {
    let [a, b, c, d, e] = stamp.words();
    [MAGIC, a, b, c, d, e]
}

impl Table {
    #[inline]
    pub fn rows(&self) -> usize {
        self.starts.len().saturating_sub(1)
    }

    fn load(path: &Path, stamp: Stamp) -> Option<Self> {
        let stored = DataFile::open(path).ok()?;
        let mut file = stored.reader().ok()?;
        let mut header = [0u64; 9];
        file.read_exact(cast_slice_mut(&mut header)).ok()?;
        let [.., starts, marks, notes] = header;
        let size = 8 * (10 + u128::from(starts) + u128::from(marks)) + u128::from(notes);
        if header[..6] != header_of(stamp) || size != stored.size().into() {
            return None;
        }
        let mut table = Self {
            starts: vec![0; starts as usize],
            marks: vec![0; marks as usize],
            notes: vec![0; notes as usize],
        };
        let mut checksum = [0; 8];
        let Self { starts, marks, notes } = &mut table;
        for part in [cast_slice_mut(starts), cast_slice_mut(marks), &mut notes[..], &mut checksum] {
            file.read_exact(part).ok()?;
        }
        let is_whole =
            checksum == checksum_of(&[cast_slice(&table.starts), cast_slice(&table.marks), &table.notes]);
        (is_whole && table.fits(stamp.size)).then_some(table)
    }

    /// Whether it can be the table of a file of this size.
    fn fits(&self, size: u64) -> bool {
        self.starts.is_sorted()
            && self.starts.last().is_some_and(|&end| end <= size)
            && [0, self.rows()].contains(&self.marks.len())
    }

    /// Stores the tables of a file's stretches as one. Writers that race each rename a whole table into place, so
    /// a reader sees one of them or none.
    fn store(stretches: &[&Self], path: &Path, stamp: Stamp) -> io::Result<()> {
        let Some(last) = stretches.last() else { return Ok(()) };
        let starts =
            stretches.iter().map(|table| &table.starts[..table.rows()]).chain([&last.starts[last.rows()..]]);
        let marks = stretches.iter().map(|table| &table.marks[..]);
        let lengths =
            [starts.clone().map(<[_]>::len).sum(), marks.clone().map(<[_]>::len).sum(), last.notes.len()];
        let parts: Vec<&[u8]> = starts.chain(marks).map(cast_slice).chain([&last.notes[..]]).collect();

        let write = |target: &mut dyn Write| {
            target
                .write_all(cast_slice(&[&header_of(stamp)[..], &lengths.map(|len| len as u64)].concat()))?;
            parts.iter().try_for_each(|part| target.write_all(part))?;
            target.write_all(&checksum_of(&parts))
        };
        if storage::is_url(path) {
            let mut bytes = Vec::new();
            return write(&mut bytes).and_then(|()| storage::put(path, bytes));
        }
        fs::create_dir_all(path.parent().unwrap_or(path))?;
        let draft = Draft::new(path)?;
        write(&mut draft.file())?;
        draft.commit_unsynced()
    }
}

fn checksum_of(parts: &[&[u8]]) -> [u8; 8] {
    let mut hash = Xxh3::new();
    parts.iter().for_each(|part| hash.update(part));
    hash.digest().to_le_bytes()
}

/// Where the tables of one format are kept.
pub(super) struct Store {
    /// The user's choice, in place of the cache folder.
    pub index_dir: Option<PathBuf>,
    /// Names the scan, with every setting that changes its result.
    pub format: String,
}

impl Store {
    /// The stored table of this version of a file.
    pub fn load(&self, file: &DataFile) -> Option<Table> {
        Table::load(&self.place(file)?, file.stamp)
    }

    /// A table that cannot be kept only costs the next start its time.
    pub fn keep(&self, file: &DataFile, stretches: &[&Table]) {
        if let Some(place) = self.place(file)
            && let Err(error) = Table::store(stretches, &place, file.stamp)
        {
            let level = if self.index_dir.is_some() { log::Level::Warn } else { log::Level::Info };
            log::log!(
                level,
                "cannot keep the offsets of {}: {}",
                file.path.display(),
                Error::io(&place, error)
            );
        }
    }

    fn place(&self, file: &DataFile) -> Option<PathBuf> {
        let folder = match &self.index_dir {
            Some(folder) => folder.clone(),
            None if file.size() < SMALLEST_CACHED_FILE => return None,
            None => cache_folder()?.join("offsets"),
        };
        let file = if file.is_remote() { file.path.clone() } else { file.path.canonicalize().ok()? };
        let key = xxh3_128(&[self.format.as_bytes(), file.as_os_str().as_encoded_bytes()].join(&0));
        Some(folder.join(format!("{key:032x}.offsets")))
    }
}

fn cache_folder() -> Option<PathBuf> {
    let chosen = std::env::var_os("FOREBAY_CACHE_DIR").filter(|folder| !folder.is_empty());
    chosen.map(PathBuf::from).or_else(|| Some(dirs::cache_dir()?.join("forebay")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_table_with_any_byte_changed_or_missing_is_ignored() {
        let folder = tempfile::tempdir().unwrap();
        let (path, stamp) =
            (folder.path().join("table"), Stamp { size: 9, modified: [1, 2], changed: [3, 4] });
        let table = Table { starts: vec![0, 4, 9], marks: vec![1, 3], notes: b"UTF-8".to_vec() };
        Table::store(&[&table], &path, stamp).unwrap();
        assert_eq!(Table::load(&path, stamp), Some(table));
        assert_eq!(Table::load(&path, Stamp { size: 10, ..stamp }), None);
        let whole = fs::read(&path).unwrap();
        for starts in [vec![0, 9, 4], vec![0, 4, 10], vec![0, 9]] {
            Table::store(&[&Table { starts, marks: vec![1, 3], notes: Vec::new() }], &path, stamp).unwrap();
            assert_eq!(Table::load(&path, stamp), None);
        }
        for position in 0..whole.len() {
            let mut flipped = whole.clone();
            flipped[position] ^= 0x80;
            for damaged in [&flipped[..], &whole[..position]] {
                fs::write(&path, damaged).unwrap();
                assert_eq!(Table::load(&path, stamp), None, "byte {position}");
            }
        }
    }
}
