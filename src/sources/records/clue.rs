//! The classification tasks of CLUE, which are JSON Lines with known fields.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::inputs::{Inputs, record_source};
use super::json::{Field, Form, Objects};
use super::lines::{Grammar, Texts};
use crate::contract::Opened;
use crate::error::Result;
use crate::storage::Files;
use crate::tensor::DType;

/// Reads a classification task of CLUE, the Chinese Language Understanding Evaluation.
///
/// The columns are the task's fields, sorted by name. Ids and indices are uint32, and the rest is text.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "CLUEDataset")]
pub struct ClueOptions {
    /// A path, a glob pattern or a list of those. The files are read in the order of their paths.
    pub dataset_files: Files,
    /// The task that the files belong to.
    #[serde(default)]
    pub task: ClueTask,
    /// The part that the files belong to.
    #[serde(default)]
    pub usage: ClueUsage,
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

/// A task of CLUE.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
pub enum ClueTask {
    /// Whether two questions mean the same.
    #[default]
    Afqmc,
    /// The topics of headlines.
    Tnews,
    /// The categories of app descriptions.
    Iflytek,
    /// Natural language inference.
    Cmnli,
    /// What a pronoun refers to.
    Wsc,
    /// Whether keywords belong to an abstract.
    Csl,
}

/// A part of a CLUE task.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ClueUsage {
    /// With labels.
    #[default]
    Train,
    /// With ids, and without labels.
    Test,
    /// With labels.
    Eval,
}

impl ClueOptions {
    fn fields(&self) -> Vec<Field> {
        let (inputs, id, labels): (&[_], &[_], &[_]) = match self.task {
            ClueTask::Afqmc | ClueTask::Cmnli => (&["sentence1", "sentence2"], &["id"], &["label"]),
            ClueTask::Tnews => (&["keywords", "sentence"], &["id"], &["label", "label_desc"]),
            ClueTask::Iflytek => (&["sentence"], &["id"], &["label", "label_des"]),
            ClueTask::Wsc => {
                (&["idx", "span1_index", "span1_text", "span2_index", "span2_text", "text"], &[], &["label"])
            }
            ClueTask::Csl => (&["abst", "id", "keyword"], &[], &["label"]),
        };
        let mut names = [inputs, if self.usage == ClueUsage::Test { id } else { labels }].concat();
        names.sort_unstable();
        let field = |name: &str| Field {
            name: name.to_owned(),
            path: if name.starts_with("span") { format!("target.{name}") } else { name.to_owned() },
            form: match name {
                "id" | "idx" | "span1_index" | "span2_index" => Form::Array(DType::U32, 0),
                "keyword" => Form::Array(DType::Text, 1),
                _ => Form::Array(DType::Text, 0),
            },
            fill: None,
        };
        names.into_iter().map(field).collect()
    }

    fn opened(self, inputs: Inputs) -> Result<Opened> {
        let texts = Texts::open(inputs, Grammar::Json, self.encoding.as_deref())?;
        let decoder = Objects::new(texts.encodings.clone(), self.fields());
        texts.opened(self, decoder.schema()?, decoder)
    }
}

record_source!(ClueOptions, Sorted);
