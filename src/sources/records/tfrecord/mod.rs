//! TensorFlow's TFRecord files of `Example` and `SequenceExample` messages.

mod columns;
mod example;
pub(super) mod frame;
mod varint;
mod write;

use std::path::PathBuf;

use columns::{Examples, Survey};
use frame::Hopping;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
pub use write::write_tfrecord;

use super::compression::Compression;
use super::faults::fatal;
use super::indexed::{Records, pick};
use super::inputs::{Inputs, record_source};
use super::numbers;
use super::stream::{self, Open, Streamed};
use crate::contract::Opened;
use crate::error::{Result, require};
use crate::storage::{DataFile, Files};
use crate::tensor::{DType, Schema};

/// Reads TFRecord files of `Example` or `SequenceExample` messages.
///
/// Without a schema the columns are the first record's features, sorted by name, each with one axis: int64,
/// float32, or a string's bytes as uint8. A feature of several strings has the type bytes. A feature list has
/// two axes: its steps, and the values of each.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "TFRecordDataset")]
pub struct TfRecordOptions {
    /// A path, a glob pattern or a list of those. The files are read in the order of their paths.
    pub dataset_files: Files,
    /// The features to read, with their types and shapes.
    #[serde(default)]
    pub schema: Option<Vec<TfRecordColumn>>,
    /// Reads only these columns, in this order.
    #[serde(default)]
    pub columns_list: Option<Vec<String>>,
    /// How all the files are compressed. Their rows are then a stream.
    #[serde(default)]
    pub compression_type: Option<Compression>,
    /// Whether compressed files are read in a new order in each epoch.
    #[serde(default)]
    pub shuffle_files: bool,
    /// Whether each record is held to its checksums.
    #[serde(default = "yes")]
    pub verify_checksums: bool,
    /// Keeps the offset tables here, and not in the user's cache folder.
    #[serde(default)]
    pub index_dir: Option<PathBuf>,
}

fn yes() -> bool {
    true
}

impl Default for TfRecordOptions {
    fn default() -> Self {
        Self {
            dataset_files: Files::default(),
            schema: None,
            columns_list: None,
            compression_type: None,
            shuffle_files: false,
            verify_checksums: true,
            index_dir: None,
        }
    }
}

/// How one feature is read.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct TfRecordColumn {
    /// The name of the feature or feature list.
    pub name: String,
    /// A number that this type cannot hold is a bad sample. A `bytes_list` is read as uint8, bytes or str.
    pub dtype: DType,
    /// One axis may be null, for any length; a feature list may have the two axes `[null, null]`.
    #[serde(default = "one_open_axis")]
    pub shape: Vec<Option<usize>>,
}

fn one_open_axis() -> Vec<Option<usize>> {
    vec![None]
}

impl TfRecordOptions {
    fn opened(self, inputs: Inputs) -> Result<Opened> {
        let verify = self.verify_checksums;
        let open = frame::sequences(self.compression_type, verify);
        if self.compression_type.is_some() {
            let (schema, decoder) = self.columns(|| survey(inputs.files.iter(), &open, verify))?;
            return Streamed::opened(self, inputs, open, schema, decoder);
        }
        // A table that was made without checking must not vouch for the lengths.
        let format = if verify { "TFRecord" } else { "TFRecord, unverified" };
        let shards = inputs.into_shards(format.to_owned(), Hopping { verify, ..Hopping::default() })?;
        let (schema, decoder) = self.columns(|| survey(shards.files(), &open, verify))?;
        Ok(Records::opened(self, shards, schema, decoder))
    }

    fn columns(&self, survey: impl FnOnce() -> Result<Survey>) -> Result<(Schema, Examples)> {
        let mut columns = self.schema.clone().map_or_else(|| survey().map(Survey::columns), Ok)?;
        let schema_of = |columns: &[TfRecordColumn]| {
            Schema::new(columns.iter().map(|column| (&column.name, column.spec())))
        };
        if let Some(names) = &self.columns_list {
            let all = schema_of(&columns)?;
            columns =
                pick(&columns, &names.iter().map(|name| all.position(name)).collect::<Result<Vec<_>>>()?);
        }
        require!(!columns.is_empty(), "there are no features to read");
        for TfRecordColumn { name, dtype, .. } in &columns {
            let is_readable = numbers::is_real(*dtype) || matches!(dtype, DType::Text | DType::Bytes);
            require!(is_readable, "TFRecord has no {dtype} values for '{name}'");
        }
        Ok((schema_of(&columns)?, Examples::new(columns, self.verify_checksums, self.schema.is_none())))
    }
}

/// A bad record among good ones is passed over: it fails when it is read, where it can be skipped.
fn survey<'a>(
    files: impl ExactSizeIterator<Item = &'a DataFile> + Clone,
    open: &impl Open,
    verify: bool,
) -> Result<Survey> {
    let (mut survey, mut first_error, mut tries) = (Survey::default(), None, 1..1000);
    stream::survey(files, open, |frames, _| {
        if let Err(error) = survey.note(frames.record(), verify) {
            first_error.get_or_insert_with(|| fatal(error, frames.place()));
        }
        Ok(survey.wants_more() && tries.next().is_some())
    })?;
    first_error.filter(|_| survey.records == 0).map_or(Ok(survey), Err)
}

record_source!(TfRecordOptions, Sorted);
