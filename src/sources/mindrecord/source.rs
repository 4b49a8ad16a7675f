//! The source: reading rows from a set.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use xxhash_rust::xxh3::xxh3_64;

use super::classes::ClassTable;
use super::decode::Decoder;
use super::encryption::Encryption;
use super::header::Layout;
use super::padding;
use super::reading::{Buffers, Stretch};
use super::set::Set;
use crate::contract::{Chunk, Classes, Context, Describe, OpenSource, Opened, Outputs, Source, Workspace};
use crate::error::{Result, require};
use crate::storage::{self, DataFile, Files, Wanted};
use crate::tensor::{Schema, Tensor};

/// Reads MindRecord files of version 2.0 or 3.0. The columns are the files' fields, sorted by name.
///
/// The `.db` indexes are not needed. Encrypted files need their key, from `set_enc_key` or from the environment
/// variable `FOREBAY_MINDRECORD_KEY`.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "MindDataset")]
pub struct MindRecordOptions {
    /// One file, which stands for all shards of its set; or a list or a pattern, for just those files.
    pub dataset_files: Files,
    /// Reads only these fields, in this order.
    #[serde(default)]
    pub columns_list: Option<Vec<String>>,
    /// A row to add after the last, with a value for each column. Arrays and bytes are lists of numbers.
    #[serde(default)]
    pub padded_sample: Option<BTreeMap<String, Value>>,
    /// How often `padded_sample` is added.
    #[serde(default)]
    pub num_padded: u32,
    /// The scalar or string field that holds each row's class, for sampling by class. It is read at once.
    #[serde(default)]
    pub class_column: Option<String>,
}

/// The source that [`MindRecordOptions`] describes.
#[derive(Clone)]
pub struct MindRecord {
    options: Arc<MindRecordOptions>,
    set: Arc<Set>,
    decoder: Decoder,
    schema: Schema,
    padded_sample: Vec<Tensor>,
    classes: Option<Arc<ClassTable>>,
}

impl MindRecord {
    /// Opens the set of one file, or just the files of a list or a pattern.
    pub fn open(files: impl Into<Files>) -> Result<Self> {
        Self::with_options(MindRecordOptions { dataset_files: files.into(), ..MindRecordOptions::default() })
    }

    /// Opens the files that the options name.
    pub fn with_options(options: MindRecordOptions) -> Result<Self> {
        let name = options.name().into_owned();
        Self::new(options, &Encryption::current()).map_err(|error| error.in_operator(name))
    }

    fn new(mut options: MindRecordOptions, encryption: &Encryption) -> Result<Self> {
        let set = Set::open(&options.dataset_files, encryption)?;
        options.dataset_files = set.shards.iter().map(|shard| shard.medium.path()).collect();
        let fields = &set.layout.fields;
        let names: Vec<_> = match &options.columns_list {
            Some(names) => names.iter().map(String::as_str).collect(),
            None => fields.iter().map(|(name, _)| name).collect(),
        };
        require!(!names.is_empty(), "columns_list must not be empty");
        let decoder = Decoder::new(fields, &names)?;
        require!(
            options.padded_sample.is_some() || options.num_padded == 0,
            "num_padded needs a padded_sample"
        );
        require!(
            options.num_padded == 0 || options.class_column.is_none(),
            "padded samples have no class, so they cannot be sampled by class"
        );
        let padded_sample = options.padded_sample.as_ref().map(|sample| padding::row(fields, &names, sample));
        let classes = options.class_column.as_ref().map(|name| ClassTable::read(&set, name).map(Arc::new));
        Ok(Self {
            schema: decoder.schema()?,
            decoder,
            padded_sample: padded_sample.transpose()?.unwrap_or_default(),
            classes: classes.transpose()?,
            options: Arc::new(options),
            set: Arc::new(set),
        })
    }

    /// The fields and sizes, as the first file gives them.
    pub fn layout(&self) -> &Layout {
        &self.set.layout
    }

    /// Reads rows outside any pipeline. A float32 scalar comes as float64, with the digits that were stored.
    pub fn read_stored(&self, indices: &[u64]) -> Result<Vec<Vec<Tensor>>> {
        let mut source = self.clone();
        source.decoder.widen_floats();
        let mut workspace = Workspace::default();
        let read = |&index: &u64| {
            require!(index < self.rows(), "there is no row {index} among {}", self.rows());
            let mut row = Vec::new();
            let (mut outputs, mut context) = workspace.prepare(Default::default(), &mut row, None);
            source
                .read(index, &mut outputs, &mut context)
                .map_err(|error| error.at_record(self.locate(index)))?;
            Ok(row)
        };
        indices.iter().map(read).collect()
    }
}

impl OpenSource for MindRecordOptions {
    fn open(&self) -> Result<Opened> {
        Ok(Opened::Indexed(Arc::new(MindRecord::with_options(self.clone())?)))
    }

    fn relocate(&mut self, base: &Path, data: Option<&Path>) {
        let was_one = matches!(self.dataset_files, Files::One(_));
        self.dataset_files.relocate(base, data);
        // One path means more than a list of one.
        if was_one && let Files::Several(paths) = &mut self.dataset_files {
            self.dataset_files = Files::One(paths.remove(0));
        }
    }
}

impl Describe for MindRecord {
    fn name(&self) -> Cow<'_, str> {
        self.options.name()
    }

    fn parameters(&self) -> Option<Value> {
        self.options.parameters()
    }
}

impl Source for MindRecord {
    fn schema(&self) -> &Schema {
        &self.schema
    }

    fn rows(&self) -> u64 {
        self.set.rows + u64::from(self.options.num_padded)
    }

    fn read(&self, index: u64, outputs: &mut Outputs, context: &mut Context) -> Result<()> {
        if index >= self.set.rows {
            return self.padded_sample.iter().try_for_each(|value| outputs.push_copy(value));
        }
        Stretch::new(&self.set, &self.decoder, index)?.read(index, context.scratch(), outputs)
    }

    fn read_chunk(&self, chunk: &mut dyn Chunk) {
        let mut first = 0;
        while first < chunk.rows() {
            let index = chunk.index(first);
            let mut stretch = (index < self.set.rows).then(|| Stretch::new(&self.set, &self.decoder, index));
            let mut end = first + 1;
            if let Some(Ok(stretch)) = &mut stretch {
                end += (end..chunk.rows()).take_while(|&row| stretch.extend(chunk.index(row))).count();
            }
            for row in first..end {
                let index = chunk.index(row);
                chunk.compute(row, &mut |_, outputs, context| match &mut stretch {
                    Some(Ok(stretch)) => stretch.read(index, context.scratch::<Buffers>(), outputs),
                    Some(Err(error)) => Err(error.clone()),
                    None => self.read(index, outputs, context),
                });
            }
            first = end;
        }
    }

    fn is_remote(&self) -> bool {
        self.set.shards.iter().any(|shard| storage::is_url(shard.medium.path()))
    }

    fn want(&self, index: u64, wanted: &mut Wanted) {
        if index < self.set.rows {
            let (shard, row) = self.set.find(index);
            let (group, nth) = shard.find(row);
            let runs = [(self.decoder.needs_raw(), &group.raw), (self.decoder.needs_blob(), &group.blob)];
            runs.iter().filter(|(is_needed, _)| *is_needed).for_each(|(_, run)| shard.want(run, nth, wanted));
        }
    }

    fn locate(&self, index: u64) -> String {
        if index >= self.set.rows {
            return "the padded sample".into();
        }
        self.set.locate(index)
    }

    fn fingerprint(&self) -> Result<Value> {
        let shards = self.set.shards.iter().map(|shard| {
            let name = shard.medium.path().file_name().unwrap_or_default().display();
            format!("{name}/{}/{}/", shard.rows, shard.record_bytes())
        });
        let digest = format!("{:016x}", xxh3_64(shards.collect::<String>().as_bytes()));
        let mut fingerprint = json!({"files": self.set.shards.len(), "hash_of_names_and_sizes": digest});
        if let Some(name) = &self.options.class_column {
            fingerprint["class_column"] = json!(name);
        }
        Ok(fingerprint)
    }

    fn identity(&self) -> Result<Option<Value>> {
        let files: Option<Vec<_>> = self.set.shards.iter().map(|shard| shard.medium.file()).collect();
        files.map_or(Ok(None), |files| storage::identity(files.into_iter()))
    }

    fn check_unchanged(&self) -> Result<()> {
        self.set.shards.iter().filter_map(|shard| shard.medium.file()).try_for_each(DataFile::check_unchanged)
    }

    fn select(&self, columns: &[usize]) -> Option<Arc<dyn Source>> {
        let schema = self.schema.select(columns);
        let decoder = Decoder::new(&self.set.layout.fields, &schema.names().collect::<Vec<_>>()).ok()?;
        let padded_sample = columns.iter().filter_map(|&nth| self.padded_sample.get(nth).cloned()).collect();
        Some(Arc::new(Self { schema, decoder, padded_sample, ..self.clone() }))
    }

    fn classes(&self) -> Option<&dyn Classes> {
        self.classes.as_deref().map(|classes| classes as _)
    }
}
