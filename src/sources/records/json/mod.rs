//! JSON Lines: one object on each line.

mod fields;
mod infer;
mod parse;

use std::collections::BTreeMap;
use std::path::PathBuf;

pub(super) use fields::{Field, Form, Objects};
use infer::Evidence;
use parse::Json;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::inputs::{Inputs, record_source};
use super::lines::{Grammar, Texts};
use super::numbers;
use crate::contract::{Occasion, Opened, Workspace};
use crate::error::{Error, Result, require, suggestion};
use crate::storage::Files;
use crate::tensor::DType;

/// Reads JSON Lines files, which have one object on each line. Its keys are the columns.
///
/// The first 1,000 rows decide the columns and their types: bool, int64, float64 or text, with an axis for
/// each level of lists. Objects, and lists that are no arrays, come as JSON text. A later value that its
/// column cannot hold unchanged is a bad sample.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "JsonLinesDataset")]
pub struct JsonLinesOptions {
    /// A path, a glob pattern or a list of those.
    pub dataset_files: Files,
    /// Reads only these columns, in this order. A name such as `meta.id` leads into an object.
    #[serde(default)]
    pub columns_list: Option<Vec<String>>,
    /// The types of some columns, in place of those that the first rows suggest.
    #[serde(default)]
    pub dtypes: Option<BTreeMap<String, DType>>,
    /// For some columns, the value of rows where they are missing or null. `"NaN"` serves a float column.
    #[serde(default)]
    pub fill_values: Option<BTreeMap<String, Value>>,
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

impl JsonLinesOptions {
    fn opened(self, inputs: Inputs) -> Result<Opened> {
        let texts = Texts::open(inputs, Grammar::Json, self.encoding.as_deref())?;
        let found = infer::survey(&texts, self.columns_list.as_deref().unwrap_or_default())?;
        let names =
            self.columns_list.clone().unwrap_or_else(|| found.iter().map(|(name, _)| name.clone()).collect());
        if names.is_empty() {
            return Err(Error::pipeline(format_args!(
                "there are no columns to read in {}",
                texts.files()[0].path.display()
            )));
        }
        let typed = self.dtypes.iter().flat_map(BTreeMap::keys);
        for name in typed.chain(self.fill_values.iter().flat_map(BTreeMap::keys)) {
            let hint = || suggestion(name, names.iter().map(String::as_str));
            require!(
                names.contains(name),
                "dtypes or fill_values names '{name}', which is not among {names:?}{}",
                hint()
            );
        }
        let found = found.into_iter().collect();
        let fields = names.into_iter().map(|name| self.field(name, &found)).collect::<Result<_>>()?;
        let decoder = Objects::new(texts.encodings.clone(), fields);
        texts.opened(self, decoder.schema()?, decoder)
    }

    fn field(&self, name: String, found: &BTreeMap<String, Evidence>) -> Result<Field> {
        let dtype = self.dtypes.as_ref().and_then(|dtypes| dtypes.get(&name)).copied();
        if let Some(dtype) = dtype {
            require!(
                dtype == DType::Text || numbers::is_real(dtype),
                "JSON has no {dtype} values for '{name}'"
            );
        }
        let fill = self.fill_values.as_ref().and_then(|values| values.get(&name));
        let mut evidence = match found.get(&name) {
            Some(evidence) => *evidence,
            None if fill.is_some() => Evidence::default(),
            None => {
                let known: Vec<_> = found.keys().map(String::as_str).collect();
                let hint = suggestion(&name, known.iter().copied());
                return Err(Error::pipeline(format_args!(
                    "there is no column '{name}' among {known:?}{hint}"
                )));
            }
        };
        if let Some(fill) = fill {
            evidence.note_fill(Json::parse(&fill.to_string(), &mut Vec::new()).map_err(Error::value)?);
        }
        let form = evidence.form(dtype);
        let fill = fill.map(|fill| match (fill.as_str(), form) {
            (Some(word @ ("NaN" | "Infinity" | "-Infinity")), Form::Array(dtype, _))
                if dtype != DType::Text =>
            {
                word.to_owned()
            }
            _ => fill.to_string(),
        });
        let field = Field { path: name.clone(), name, form, fill };
        if field.fill.is_some() {
            let (mut workspace, mut tensors) = (Workspace::default(), Vec::new());
            let (mut outputs, _) = workspace.prepare(Occasion::default(), &mut tensors, None);
            let tried = field.write(None, &mut Vec::new(), &mut outputs);
            tried.map_err(|error| Error::value(format_args!("the fill value is not valid for {error}")))?;
        }
        Ok(field)
    }
}

record_source!(JsonLinesOptions, AsGiven);
