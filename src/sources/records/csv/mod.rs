//! Comma-separated values.

mod header;
mod rows;
mod split;

use std::path::PathBuf;

use header::Layout;
use rows::{Column, Rows};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::inputs::{Inputs, record_source};
use super::lines::{Dialect, Grammar, Texts};
use crate::contract::Opened;
use crate::error::{Result, require};
use crate::storage::Files;
use crate::tensor::{DType, Schema, Spec};

/// The delimiters that files commonly have.
pub(super) const DELIMITERS: [char; 4] = [',', ';', '\t', '|'];

/// Reads CSV files. Each column holds one value a row: text, or an int32 or float32 by `column_defaults`.
///
/// Without `column_names` each file starts with a header, and the files' columns are matched by name.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "CSVDataset")]
pub struct CsvOptions {
    /// A path, a glob pattern or a list of those. The files are read in the order of their paths.
    pub dataset_files: Files,
    /// The ASCII character between fields. By default a comma.
    #[serde(default)]
    pub field_delim: Option<char>,
    /// A value of each column's type, such as `[0, 0.0, ""]`. Columns past its end hold text.
    #[serde(default)]
    pub column_defaults: Option<Vec<CsvDefault>>,
    /// The names of the columns, for files without a header.
    #[serde(default)]
    pub column_names: Option<Vec<String>>,
    /// How many lines at the top of each file are passed over, such as a title.
    #[serde(default)]
    pub skip_lines: u64,
    /// Whether quotes are plain text, as in tab-separated files that never quote a field.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub literal_quotes: bool,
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

/// A value that stands for the type of a CSV column. It does not fill empty cells.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "an integer, a float or a string")]
pub enum CsvDefault {
    /// The column is int32.
    Integer(i64),
    /// The column is float32.
    Float(f64),
    /// The column is text.
    Text(String),
}

impl CsvOptions {
    fn opened(self, inputs: Inputs) -> Result<Opened> {
        let delimiter = self.field_delim.unwrap_or(',');
        require!(
            delimiter.is_ascii() && !"\"\r\n".contains(delimiter),
            "field_delim must be an ASCII character other than a quote or a line end, not {delimiter:?}"
        );
        let given_names = self.column_names.clone().filter(|names| !names.is_empty());
        let (skip_lines, has_header) = (self.skip_lines, given_names.is_none());
        let mut dialect =
            Dialect { delimiter: delimiter as u8, has_quoting: !self.literal_quotes, is_spaced: false };
        let mut texts =
            Texts::open(inputs, Grammar::Csv { dialect, skip_lines, has_header }, self.encoding.as_deref())?;
        let (names, layouts) = match given_names {
            Some(names) => (names, vec![Layout::default(); texts.files().len()]),
            None => {
                dialect.is_spaced = header::first_is_spaced(&texts, dialect.delimiter)?;
                texts.set_grammar(Grammar::Csv { dialect, skip_lines, has_header });
                header::read_headers(&texts, dialect)?
            }
        };
        let defaults = self.column_defaults.as_deref().unwrap_or_default();
        require!(
            defaults.len() <= names.len(),
            "column_defaults has {} values, but the columns are {names:?}",
            defaults.len()
        );
        let encodings = texts.encodings.clone();
        let header = header::is_unlike_a_row(&names).then(|| names.clone());
        let mut decoder =
            Rows { encodings, dialect, header, width: names.len(), columns: Vec::new(), layouts };
        for (field, name) in names.into_iter().enumerate() {
            let dtype = match defaults.get(field) {
                Some(CsvDefault::Integer(_)) => DType::I32,
                Some(CsvDefault::Float(_)) => DType::F32,
                Some(CsvDefault::Text(_)) | None => DType::Text,
            };
            decoder.columns.push(Column { name, dtype, field });
        }
        let specs = decoder.columns.iter().map(|column| (&column.name, Spec::fixed(column.dtype, &[])));
        texts.opened(self, Schema::new(specs)?, decoder)
    }
}

record_source!(CsvOptions, Sorted);
