//! Writing a set.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::encode::{Encoded, encode};
use super::encryption::Encryption;
use super::header::{Described, Header, IndexField, Layout, MOST_SHARDS, PREFIX, Version};
use super::index;
use super::medium::Medium;
use super::pages::PageWriter;
use super::set::{self, Set};
use super::shard::Shard;
use super::staging::{self, Staging};
use crate::error::{Error, Result, require};
use crate::storage::{DataFile, Files};
use crate::tensor::Tensor;

/// Shared among the shards, for each kind of record.
const BUFFER_BYTES: usize = 16 << 20;

/// Writes a set of shards with their indexes. Nothing of it shows until [`Writer::commit`], and dropping the
/// writer leaves the folder as it was. The key and the mode are those of [`Encryption::current`] at its start.
pub struct Writer {
    folder: PathBuf,
    names: Vec<String>,
    layout: Layout,
    version: Version,
    encryption: Encryption,
    overwrite: bool,
    shards: Vec<PageWriter>,
    next_shard: usize,
    rows: u64,
    /// A write that failed halfway. The set would be short, so it cannot be committed.
    failure: Option<Error>,
    staging: Staging,
}

/// The names of a set's data files: its own for one shard, or else with a number appended.
pub fn shard_names(path: &Path, shards: usize) -> Result<Vec<String>> {
    require!((1..=MOST_SHARDS).contains(&shards), "a set has 1 to {MOST_SHARDS} shards, not {shards}");
    let name = path.file_name().and_then(|name| name.to_str()).unwrap_or_default();
    require!(
        !name.is_empty() && !path.as_os_str().as_encoded_bytes().ends_with(b"/"),
        "{path:?} does not end in a file name in UTF-8"
    );
    const REFUSED: &str = "\\:*?\"<>|`&;'";
    require!(
        !name.contains(|character| REFUSED.contains(character)) && name.trim_matches(' ') == name,
        "MindSpore reads no file with one of {REFUSED} in its name, or a space at either end, such as {name:?}"
    );
    let digits = (shards - 1).to_string().len();
    Ok(match shards {
        1 => vec![name.to_owned()],
        _ => (0..shards).map(|nth| format!("{name}{nth:0digits$}")).collect(),
    })
}

impl Writer {
    /// Begins a new set. Files of the same names are an error, unless `overwrite` is set.
    pub fn create(path: impl AsRef<Path>, shards: usize, layout: Layout, overwrite: bool) -> Result<Self> {
        let names = shard_names(path.as_ref(), shards)?;
        Self::begin(path.as_ref(), names, layout, Version::Packed, overwrite)
    }

    /// Begins a set that has the rows of this file's set, and will replace it. The rows are copied.
    pub fn append(path: impl AsRef<Path>) -> Result<Self> {
        let (path, encryption) = (path.as_ref(), Encryption::current());
        staging::finish_commits(&[path.to_owned()])?;
        require!(path.is_file(), "{} does not exist or is not a file", path.display());
        let old = Set::open(&Files::from(path), &encryption)?;
        if encryption.key.is_none() && old.shards.iter().any(|shard| !matches!(shard.medium, Medium::File(_)))
        {
            return Err(old.shards[0].medium.broken("it is encrypted; call set_enc_key to append to it"));
        }
        let name_of = |shard: &Shard| Ok(shard_names(shard.medium.path(), 1)?.remove(0));
        let names: Vec<_> = old.shards.iter().map(name_of).collect::<Result<_>>()?;
        // The staging folder is named after the set, so that any later writer of it knows one that was left.
        let first_number = "0".repeat((names.len() - 1).to_string().len());
        let set_name =
            names[0].strip_suffix(&first_number).filter(|name| names.len() > 1 && !name.is_empty());
        let set_path = path.with_file_name(set_name.unwrap_or(&names[0]));
        let version = old.shards[0].version;
        let mut writer = Self::begin(&set_path, names, old.layout.clone(), version, true)?;
        let (mut raw_buffer, mut blob_buffer) = (Vec::new(), Vec::new());
        for (shard, pages) in old.shards.iter().zip(&mut writer.shards) {
            let mut copy = |row| {
                let (group, nth) = shard.find(row);
                let raw = shard.read_record(shard.records(group, &group.raw)?, nth, &mut raw_buffer)?;
                let blob = shard.read_record(shard.records(group, &group.blob)?, nth, &mut blob_buffer)?;
                if shard.version != version
                    || (PREFIX + raw.len().max(blob.len())) as u64 > old.layout.page_size
                {
                    return Err(Error::pipeline("its version or page size is not that of the other shards"));
                }
                pages.push(&old.layout, raw, blob)
            };
            for row in 0..shard.rows {
                copy(row).map_err(|error| error.at_record(shard.locate(row)))?;
            }
        }
        writer.next_shard = (old.rows % old.shards.len() as u64) as usize;
        Ok(writer)
    }

    fn begin(
        path: &Path,
        names: Vec<String>,
        layout: Layout,
        version: Version,
        overwrite: bool,
    ) -> Result<Self> {
        layout.validate()?;
        let path = std::path::absolute(path).map_err(|error| Error::io(path, error))?;
        let folder = path.parent().unwrap_or(&path).to_owned();
        staging::finish_commits(std::slice::from_ref(&path))?;
        check_place(&folder, &names, overwrite)?;
        let (staging, encryption) = (Staging::begin(&path)?, Encryption::current());
        let buffer_bytes = (BUFFER_BYTES / names.len()).min(1 << 20);
        let create = |(id, name): (usize, &String)| {
            PageWriter::create(staging.data_file(name), id, buffer_bytes, encryption.key.is_some())
        };
        let shards = names.iter().enumerate().map(create).collect::<Result<_>>()?;
        Ok(Self {
            folder,
            names,
            layout,
            version,
            encryption,
            overwrite,
            shards,
            next_shard: 0,
            rows: 0,
            failure: None,
            staging,
        })
    }

    /// The fields and sizes.
    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    /// Gives each shard an equal slice of these rows, which have one tensor for each field, in the order of the
    /// fields' names. If one row does not fit the fields, none is written.
    pub fn write<Row: AsRef<[Tensor]>>(&mut self, rows: impl IntoIterator<Item = Row>) -> Result<()> {
        let encoded = (self.rows..).zip(rows).map(|(number, row)| self.encode(number, row.as_ref()));
        let mut rows = encoded.collect::<Result<Vec<_>>>()?.into_iter();
        let (shards, count) = (self.shards.len(), rows.len());
        for shard in 0..shards {
            // The left-over rows go round from call to call, so the shards stay level.
            let gets_one_more = (shard + shards - self.next_shard) % shards < count % shards;
            rows.by_ref()
                .take(count / shards + usize::from(gets_one_more))
                .try_for_each(|row| self.push(shard, &row))?;
        }
        self.next_shard = (self.next_shard + count) % shards;
        Ok(())
    }

    /// Adds one row to one shard.
    pub fn write_to(&mut self, shard: usize, row: &[Tensor]) -> Result<()> {
        require!(shard < self.shards.len(), "there is no shard {shard} among {}", self.shards.len());
        self.push(shard, &self.encode(self.rows, row)?)
    }

    fn encode(&self, number: u64, row: &[Tensor]) -> Result<Encoded> {
        let fitting = encode(&self.layout.fields, self.version, row).and_then(|encoded| {
            let (needed, size) = (PREFIX + encoded.raw.len().max(encoded.blob.len()), self.layout.page_size);
            if needed as u64 > size {
                return Err(Error::sample(format_args!(
                    "it needs {needed} bytes, but a page has {size}; raise the page size"
                )));
            }
            Ok(encoded)
        });
        fitting.map_err(|error| error.at_record(format_args!("row {number} for {}", self.names[0])))
    }

    fn push(&mut self, shard: usize, row: &Encoded) -> Result<()> {
        if self.failure.is_none() {
            self.failure = self.shards[shard].push(&self.layout, &row.raw, &row.blob).err();
            self.rows += 1;
        }
        self.failure.clone().map_or(Ok(()), Err)
    }

    /// Writes the headers and indexes, and puts the set in its place.
    pub fn commit(mut self) -> Result<()> {
        self.failure.take().map_or(Ok(()), Err)?;
        if self.encryption.key.is_none() && Encryption::current().key.is_some() {
            return Err(Error::pipeline("the key was set after the first rows were written; set it before"));
        }
        let indexed = index::choose_fields(&self.layout)?;
        let mut header = self.header(&indexed);
        for (pages, name) in std::mem::take(&mut self.shards).into_iter().zip(&self.names) {
            let shard = pages.finish(&mut header)?;
            let contents =
                index::Contents { shard: &shard, name, fields: &self.layout.fields, indexed: &indexed };
            let (data_file, index_file) = (self.staging.data_file(name), self.staging.index_file(name));
            let Some(key) = &self.encryption.key else {
                contents.write(&index_file)?;
                continue;
            };
            self.encryption.wrap(
                key,
                &Medium::Memory(index_file.clone(), contents.to_bytes()?),
                &index_file,
            )?;
            let sealed = index_file.with_extension("sealed");
            self.encryption.wrap(key, &shard.medium, &sealed)?;
            std::fs::rename(&sealed, &data_file).map_err(|error| Error::io(&data_file, error))?;
        }
        check_place(&self.folder, &self.names, self.overwrite)?;
        let obsolete = self.obsolete_files();
        self.staging.commit(&obsolete)
    }

    fn header(&self, indexed: &[String]) -> Header {
        let fields = &self.layout.fields;
        let index_fields = indexed.iter().map(|name| IndexField { index_field: name.clone(), schema_id: 0 });
        Header {
            header_size: self.layout.header_size,
            page_size: self.layout.page_size,
            version: self.version,
            schema: [Described {
                blob_fields: Some(fields.blobs().map(|(name, _)| name.to_owned()).collect()),
                desc: self.layout.description.clone(),
                schema: fields.clone(),
            }],
            index_fields: (!indexed.is_empty()).then(|| index_fields.collect()),
            page: None,
            shard_addresses: self.names.clone(),
            shard_id: 0,
            compression_size: 0,
            statistics: (),
        }
    }

    /// The shards of the overwritten set that no new one replaces. A pattern would mix them in with the new.
    fn obsolete_files(&self) -> Vec<OsString> {
        let header_of =
            |path: &Path| Header::read(&self.encryption.unwrap(Medium::File(DataFile::open(path)?))?);
        let first = self.folder.join(&self.names[0]);
        let Ok(old) = header_of(&first) else { return Vec::new() };
        let new: BTreeSet<_> = self.names.iter().map(|name| self.folder.join(name)).collect();
        let is_left = |path: &PathBuf| {
            !new.contains(path)
                && header_of(path).is_ok_and(|other| other.shard_addresses == old.shard_addresses)
        };
        let left = set::members(&first, &old).unwrap_or_default().into_iter().filter(is_left);
        left.flat_map(|path| [index::path_of(&path), path])
            .filter_map(|path| Some(path.file_name()?.to_owned()))
            .collect()
    }
}

fn check_place(folder: &Path, names: &[String], overwrite: bool) -> Result<()> {
    for path in
        names.iter().map(|name| folder.join(name)).flat_map(|path| [path.clone(), index::path_of(&path)])
    {
        match path.symlink_metadata() {
            Ok(found) if found.is_dir() => {
                return Err(Error::pipeline(format_args!("{} is a folder", path.display())));
            }
            Ok(_) if !overwrite => {
                return Err(Error::pipeline(format_args!(
                    "{} exists already; remove it, or choose another name",
                    path.display()
                )));
            }
            _ => {}
        }
    }
    Ok(())
}
