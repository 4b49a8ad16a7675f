//! WebDataset shards: tar files in which the members with one name and different endings are a sample.

mod members;
mod samples;
mod sequence;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::io::Cursor;
use std::path::PathBuf;
use std::sync::Arc;

use samples::{Archives, Entries, Samples};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::compression::Compression;
use super::faults::fatal;
use super::inputs::{Inputs, record_source};
use super::numbers;
use super::stream::{self, Open, Streamed};
use crate::contract::Opened;
use crate::error::{Error, Result, require, suggestion};
use crate::storage::{self, DataFile, Files};
use crate::tensor::{DType, Schema, Spec};

/// How many samples decide the columns, and how many of their bytes are unpacked for that at most.
const SURVEYED_SAMPLES: u64 = 1000;
const SURVEYED_BYTES: usize = 64 << 20;

/// The column that holds a sample's name.
const KEY: &str = "__key__";

/// Reads WebDataset shards: tar files in which members such as `a.jpg` and `a.cls` make one sample.
///
/// A column is named for what follows the first dot of a file name, in lower case, and holds the member's
/// bytes as uint8. A sample that lacks one of the columns is a bad sample.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "TarDataset")]
pub struct TarOptions {
    /// A path, a glob pattern or a list of those.
    pub dataset_files: Files,
    /// Reads only these columns, in this order; `__key__` is the sample's name. By default, the endings that
    /// are at least half as common as the commonest among the first samples.
    #[serde(default)]
    pub columns_list: Option<Vec<String>>,
    /// Reads some columns as one value each: `str`, `bytes`, or a number that is written as text, as in `cls`.
    #[serde(default)]
    pub dtypes: Option<BTreeMap<String, DType>>,
    /// Whether gzipped files, which are a stream, are read in a new order in each epoch.
    #[serde(default)]
    pub shuffle_files: bool,
    /// Keeps the offset tables here, and not in the user's cache folder.
    #[serde(default)]
    pub index_dir: Option<PathBuf>,
}

impl TarOptions {
    fn opened(self, inputs: Inputs) -> Result<Opened> {
        let compressions =
            storage::for_each_file(inputs.files.len(), |nth| Compression::of(&inputs.files[nth]))?;
        if compressions.iter().any(Option::is_some) {
            let open = sequence::sequences(compressions);
            let schema = self.schema(&Endings::of_streams(&inputs.files, &open)?.counts)?;
            return Streamed::opened(self, inputs, open, schema.clone(), Entries(schema));
        }
        let archives = Archives::new(inputs.into_shards("tar".to_owned(), members::Walking)?);
        let schema =
            self.schema(&Endings::of_plain(&archives, SURVEYED_SAMPLES)?.counts).or_else(|error| {
                // A rare ending that is asked for may be in any file.
                self.columns_list.as_ref().ok_or(error)?;
                self.schema(&Endings::of_plain(&archives, u64::MAX)?.counts)
            })?;
        Ok(Opened::Indexed(Arc::new(Samples {
            options: Arc::new(self),
            archives: Arc::new(archives),
            schema,
        })))
    }

    /// `endings` are those that were found, with their counts.
    fn schema(&self, endings: &[(String, u64)]) -> Result<Schema> {
        let names = self.columns_list.clone().unwrap_or_else(|| common(endings));
        require!(!names.is_empty(), "columns_list is empty");
        let known = || endings.iter().map(|(name, _)| name.as_str()).chain([KEY]);
        if let Some(name) = names.iter().find(|name| !known().any(|known| known == *name)) {
            let (some, hint) = (known().take(50).collect::<Vec<_>>(), suggestion(name, known()));
            return Err(Error::pipeline(format_args!("there is no column '{name}' among {some:?}{hint}")));
        }
        for (name, &dtype) in self.dtypes.iter().flatten() {
            require!(
                names.contains(name) && name != KEY,
                "dtypes names '{name}', which is no ending among {names:?}"
            );
            let is_readable = numbers::is_real(dtype) || matches!(dtype, DType::Text | DType::Bytes);
            require!(is_readable, "'{name}' cannot be read as {dtype}");
        }
        let spec = |name: &String| match self.dtypes.as_ref().and_then(|dtypes| dtypes.get(name)) {
            Some(&dtype) => Spec::fixed(dtype, &[]),
            None if name == KEY => Spec::fixed(DType::Text, &[]),
            None => Spec::new(DType::U8, [None]),
        };
        Schema::new(names.iter().map(|name| (name, spec(name))))
    }
}

#[derive(Default)]
struct Endings {
    /// Each in the order of its first appearance, and how many samples have it.
    counts: Vec<(String, u64)>,
    positions: HashMap<String, usize>,
}

impl Endings {
    fn add(&mut self, name: &str, count: u64) {
        let position = *self.positions.entry(name.to_owned()).or_insert_with(|| {
            self.counts.push((name.to_owned(), 0));
            self.counts.len() - 1
        });
        self.counts[position].1 += count;
    }

    /// Those of the files that hold the first so many samples.
    fn of_plain(archives: &Archives, samples: u64) -> Result<Self> {
        archives.shards.count_to(samples)?;
        let (mut endings, mut index) = (Self::default(), 0);
        while index < samples.min(archives.shards.rows()) {
            let place = archives.shards.find(index);
            archives.notes(place)?.columns.iter().for_each(|(name, count)| endings.add(name, *count));
            index += place.table.rows() as u64;
        }
        Ok(endings)
    }

    fn of_streams(files: &[DataFile], open: &impl Open) -> Result<Self> {
        let (mut endings, mut samples, mut bytes) = (Self::default(), 0, 0);
        let mut seen = HashMap::<(usize, String), HashSet<String>>::new();
        stream::survey(files.iter(), open, |sequence, file| {
            let (entries, mut key, mut columns) = (sequence.record(), String::new(), HashSet::new());
            members::walk(Cursor::new(entries), 0..entries.len() as u64, |member| {
                member.key.clone_into(&mut key);
                columns.insert(member.column.to_owned());
                endings.add(member.column, 1);
            })?;
            if seen.insert((file, key), columns.clone()).is_some_and(|earlier| earlier.is_disjoint(&columns))
            {
                let cause = "its members lie apart, which a compressed file cannot serve; unpack it, or sort it by name";
                return Err(fatal(Error::sample(cause), sequence.place()));
            }
            (samples, bytes) = (samples + 1, bytes + entries.len());
            Ok(samples < SURVEYED_SAMPLES && bytes < SURVEYED_BYTES)
        })?;
        Ok(endings)
    }
}

/// A stray member must not become a column, since that would make every other sample a bad one.
fn common(endings: &[(String, u64)]) -> Vec<String> {
    let most = endings.iter().map(|(_, count)| *count).max().unwrap_or(0);
    let (common, rare): (Vec<_>, Vec<_>) = endings.iter().partition(|(_, count)| 2 * count >= most);
    if let Some((name, _)) = rare.first() {
        log::warn!(
            "{} endings that few samples have, such as '{name}', are read only if columns_list names them",
            rare.len()
        );
    }
    common.into_iter().map(|(name, _)| name.clone()).collect()
}

record_source!(TarOptions, AsGiven);
