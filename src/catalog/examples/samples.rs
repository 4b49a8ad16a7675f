//! Raw audio.

use std::borrow::Cow;
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::contract::{Context, Describe, OpenSource, Opened, Outputs, Source};
use crate::error::{Error, Result, require};
use crate::storage;
use crate::tensor::{DType, Schema, Spec};

/// A file of nothing but float32 samples, cut into rows of one length. The column is `samples`.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "SamplesDataset")]
pub struct SamplesOptions {
    /// The file.
    pub dataset_file: PathBuf,
    /// The samples in a row.
    pub length: u32,
}

struct Samples {
    options: SamplesOptions,
    file: File,
    schema: Schema,
    rows: u64,
}

impl OpenSource for SamplesOptions {
    fn open(&self) -> Result<Opened> {
        require!(self.length > 0, "length must be at least 1");
        let io = |error| Error::io(&self.dataset_file, error);
        let file = File::open(&self.dataset_file).map_err(io)?;
        let (bytes, row_bytes) = (file.metadata().map_err(io)?.len(), 4 * u64::from(self.length));
        require!(bytes % row_bytes == 0, "{} ends within a row", self.dataset_file.display());
        let schema = Schema::new([("samples", Spec::fixed(DType::F32, &[self.length as usize]))])?;
        let rows = bytes / row_bytes;
        Ok(Opened::Indexed(Arc::new(Samples { options: self.clone(), file, schema, rows })))
    }

    fn relocate(&mut self, base: &Path, data: Option<&Path>) {
        storage::relocate(&mut self.dataset_file, base, data);
    }
}

impl Describe for Samples {
    fn name(&self) -> Cow<'_, str> {
        self.options.name()
    }

    fn parameters(&self) -> Option<Value> {
        self.options.parameters()
    }
}

impl Source for Samples {
    fn schema(&self) -> &Schema {
        &self.schema
    }

    fn rows(&self) -> u64 {
        self.rows
    }

    fn read(&self, index: u64, outputs: &mut Outputs, _: &mut Context) -> Result<()> {
        let row = outputs.alloc_raw(DType::F32, &[self.options.length as usize])?;
        let start = index * row.len() as u64;
        self.file.read_exact_at(row, start).map_err(|error| Error::io(&self.options.dataset_file, error))
    }
}
