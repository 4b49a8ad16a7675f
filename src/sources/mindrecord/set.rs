//! Finding and opening the shards of a set.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use super::encryption::Encryption;
use super::header::{Header, Layout, MOST_SHARDS};
use super::medium::Medium;
use super::shard::Shard;
use super::staging;
use crate::error::{Error, Result};
use crate::storage::{self, DataFile, Files};

pub(super) struct Set {
    /// That of the first shard. The others have the same fields.
    pub layout: Layout,
    pub shards: Vec<Shard>,
    /// The first row of each shard.
    starts: Vec<u64>,
    pub rows: u64,
}

impl Set {
    /// One path stands for all shards that its header names. A list or a pattern stands for just its files.
    pub fn open(files: &Files, encryption: &Encryption) -> Result<Self> {
        let paths = resolve(files)?;
        let (layout, first, header) = open_shard(&paths[0], encryption)?;
        let is_whole_set = matches!(files, Files::One(path) if storage::is_file(path)?);
        let (paths, first_at) =
            if is_whole_set { (members(&paths[0], &header)?, header.shard_id) } else { (paths, 0) };
        let open_other = |(nth, path): (usize, &PathBuf)| {
            let (other_layout, shard, other) = open_shard(path, encryption)?;
            let first = first.medium.path().display();
            if is_whole_set && (other.shard_id != nth || other.shard_addresses != header.shard_addresses) {
                return Err(shard.medium.broken(format_args!("it is not shard {nth} of the set of {first}")));
            }
            if other_layout.fields != layout.fields {
                let (other, fields) = (other_layout.fields, &layout.fields);
                return Err(shard
                    .medium
                    .broken(format_args!("it has the fields ({other}), but {first} has ({fields})")));
            }
            Ok(shard)
        };
        let others: Vec<_> = paths.iter().enumerate().filter(|(nth, _)| *nth != first_at).collect();
        let mut shards = storage::for_each_file(others.len(), |nth| open_other(others[nth]))?;
        shards.insert(first_at, first);
        let (mut starts, mut rows) = (Vec::new(), 0);
        for shard in &shards {
            starts.push(rows);
            rows += shard.rows;
        }
        Ok(Self { layout, shards, starts, rows })
    }

    pub fn locate(&self, index: u64) -> String {
        let (shard, row) = self.find(index);
        shard.locate(row)
    }

    /// A row's shard, and its number there.
    #[inline]
    pub fn find(&self, index: u64) -> (&Shard, u64) {
        let shard = self.starts.partition_point(|&start| start <= index) - 1;
        (&self.shards[shard], index - self.starts[shard])
    }
}

fn resolve(files: &Files) -> Result<Vec<PathBuf>> {
    let given = match files {
        Files::One(path) => std::slice::from_ref(path),
        Files::Several(paths) => paths,
    };
    staging::finish_commits(given)?;
    let mut paths = files.resolve()?;
    if staging::finish_commits(&paths)? {
        paths = files.resolve()?;
    }
    // A pattern such as `train*` matches the indexes too.
    let all: HashSet<_> = paths.iter().cloned().collect();
    paths
        .retain(|path| path.extension() != Some(OsStr::new("db")) || !all.contains(&path.with_extension("")));
    Ok(paths)
}

fn open_shard(path: &Path, encryption: &Encryption) -> Result<(Layout, Shard, Header)> {
    let medium = encryption.unwrap(Medium::File(DataFile::open(path)?))?;
    let header = Header::read(&medium)?;
    let shard = Shard::new(medium, &header)?;
    shard.download_bounds()?;
    Ok((header.layout(), shard, header))
}

/// The paths of all shards of this file's set, also if they were all renamed alike.
pub(super) fn members(path: &Path, header: &Header) -> Result<Vec<PathBuf>> {
    let broken = |cause: String| Error::pipeline(format_args!("{}: {cause}", path.display()));
    let names = &header.shard_addresses;
    let is_plain = |name: &String| Path::new(name).file_name() == Some(OsStr::new(name));
    let Some(own) =
        names.get(header.shard_id).filter(|_| names.len() <= MOST_SHARDS && names.iter().all(is_plain))
    else {
        return Err(broken("its header's list of shards is damaged".into()));
    };
    if names.len() == 1 {
        return Ok(vec![path.to_owned()]);
    }
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let digits = (names.len() - 1).to_string().len();
    let number = |nth: usize| format!("{nth:0digits$}");
    let paths: Vec<_> = if name == **own {
        names.iter().map(|name| path.with_file_name(name)).collect()
    } else if let Some((before, after)) = name.rsplit_once(&number(header.shard_id)) {
        (0..names.len()).map(|nth| path.with_file_name(format!("{before}{}{after}", number(nth)))).collect()
    } else {
        return Err(broken(format!(
            "it was written as {own}, one of {} shards, and renamed; give a list of the files to read",
            names.len()
        )));
    };
    let are_there = storage::for_each_file(paths.len(), |nth| storage::exists(&paths[nth]))?;
    match are_there.iter().position(|is_there| !is_there).map(|nth| &paths[nth]) {
        Some(missing) => Err(broken(format!(
            "{}, another shard of its set, is missing; give a list to read only some files",
            missing.display()
        ))),
        None => Ok(paths),
    }
}
