//! Text files, a row for each line.

use std::ops::Range;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::indexed::Decoder;
use super::inputs::{Inputs, record_source};
use super::lines::{self, Encodings, Grammar, Texts};
use crate::contract::{ColumnOutputs, Opened, Outputs};
use crate::error::Result;
use crate::storage::Files;
use crate::tensor::{DType, Schema, Spec, Tensor};

/// Reads text files. Each line that is not empty is a row with one column, `text`, without its line end.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "TextFileDataset")]
pub struct TextFileOptions {
    /// A path, a glob pattern or a list of those. The files are read in the order of their paths.
    pub dataset_files: Files,
    /// The encoding of files without a byte order mark. By default UTF-8.
    #[serde(default)]
    pub encoding: Option<String>,
    /// Whether gzipped files, which are a stream, are read in a new order in each epoch.
    #[serde(default)]
    pub shuffle_files: bool,
    /// Keeps the offset tables here, and not in the user's cache folder.
    #[serde(default)]
    pub index_dir: Option<PathBuf>,
}

impl TextFileOptions {
    fn opened(self, inputs: Inputs) -> Result<Opened> {
        let texts = Texts::open(inputs, Grammar::Text, self.encoding.as_deref())?;
        let decoder = Lines { encodings: texts.encodings.clone(), columns: 1 };
        let schema = Schema::new([("text", Spec::fixed(DType::Text, &[]))])?;
        texts.opened(self, schema, decoder)
    }
}

record_source!(TextFileOptions, Sorted);

struct Lines {
    encodings: Encodings,
    /// 0 if the rows are only counted.
    columns: usize,
}

impl Decoder for Lines {
    type Scratch = ();

    fn decode(&self, bytes: &[u8], file: usize, (): &mut (), outputs: &mut Outputs) -> Result<()> {
        let text = self.encodings.decode(bytes, file)?;
        let text = &text[lines::text_start(&text)?..];
        if self.columns > 0 {
            outputs.push(Tensor::from_texts(&[lines::first_line(text)], &[])?);
        }
        Ok(())
    }

    const DECODES_RUNS: bool = true;

    fn decode_run(
        &self,
        bytes: &[u8],
        records: &mut [Range<usize>],
        file: usize,
        (): &mut (),
        outputs: &mut ColumnOutputs,
    ) -> Result<()> {
        let text = self.encodings.decode_run(bytes, records, file)?;
        for line in &mut *records {
            line.start += lines::text_start(&text[line.clone()])?;
            line.end = line.start + lines::first_line(&text[line.clone()]).len();
        }
        let lines = records.iter().map(|line| &text[line.clone()]);
        (0..self.columns)
            .try_for_each(|_| outputs.push(0, Tensor::collect_texts(lines.clone(), &[records.len()])?))
    }

    fn select(&self, columns: &[usize]) -> Self {
        Self { encodings: self.encodings.clone(), columns: columns.len() }
    }
}
