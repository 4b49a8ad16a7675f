//! Vocabularies and word vectors, which transforms get by a reference in their JSON; and users' dictionaries.

use std::path::PathBuf;

use forebay::Error;
use forebay::text::{self, Selection, SpecialTokens};
use pyo3::prelude::*;

use crate::dataset::{Dataset, detached};
use crate::errors::{OrRaise, parse_json};

#[pyclass(frozen, module = "forebay._native")]
pub struct Vocab(text::Vocab);

/// The special tokens, and whether they come first.
type Special = (Vec<String>, bool);

fn special_tokens((tokens, are_first): Special) -> SpecialTokens {
    if are_first { SpecialTokens::First(tokens) } else { SpecialTokens::Last(tokens) }
}

fn to_json(value: impl serde::Serialize) -> PyResult<String> {
    serde_json::to_string(&value).map_err(Error::value).or_raise()
}

#[pymethods]
impl Vocab {
    #[new]
    fn new(stored: &str) -> PyResult<Self> {
        parse_json(stored).map(Self)
    }

    #[staticmethod]
    fn from_list(words: Vec<String>, special: Special) -> PyResult<Self> {
        text::Vocab::from_list(words, &special_tokens(special)).map(Self).or_raise()
    }

    #[staticmethod]
    fn from_ids(entries: Vec<(String, u32)>) -> PyResult<Self> {
        text::Vocab::from_ids(entries).map(Self).or_raise()
    }

    #[staticmethod]
    fn from_file(
        py: Python<'_>,
        path: PathBuf,
        delimiters: &str,
        lines: Option<usize>,
        special: Special,
    ) -> PyResult<Self> {
        detached(py, || text::Vocab::from_file_with(path, delimiters, lines, &special_tokens(special)))
            .map(Self)
    }

    #[staticmethod]
    fn from_dataset(
        py: Python<'_>,
        dataset: &Dataset,
        columns: Vec<String>,
        frequencies: (u64, u64),
        top_k: Option<usize>,
        special: Special,
    ) -> PyResult<Self> {
        let freq_range = frequencies.0..=frequencies.1;
        let selection = Selection { freq_range, top_k, special_tokens: special_tokens(special) };
        crate::dataset::interruptible(py, |check| dataset.0.build_vocab_while(columns, &selection, check))
            .map(Self)
    }

    fn stored(&self) -> PyResult<String> {
        to_json(&self.0)
    }

    fn reference(&self) -> String {
        self.0.reference().to_string()
    }

    fn id_count(&self) -> u32 {
        self.0.id_count()
    }

    fn entries(&self) -> Vec<(&str, u32)> {
        self.0.iter().filter(|&(token, id)| self.0.id(token) == Some(id)).collect()
    }

    fn ids(&self, tokens: Vec<String>) -> Vec<i64> {
        tokens.iter().map(|token| self.0.id(token).map_or(-1, i64::from)).collect()
    }

    fn tokens(&self, ids: Vec<u32>) -> Vec<&str> {
        ids.into_iter().map(|id| self.0.token(id).unwrap_or_default()).collect()
    }
}

#[pyclass(frozen, module = "forebay._native")]
pub struct Vectors(text::Vectors);

#[pymethods]
impl Vectors {
    #[new]
    fn new(py: Python<'_>, stored: &str) -> PyResult<Self> {
        py.detach(|| parse_json(stored)).map(Self)
    }

    #[staticmethod]
    fn from_file(
        py: Python<'_>,
        path: PathBuf,
        max_vectors: Option<usize>,
        char_ngrams: bool,
    ) -> PyResult<Self> {
        let vectors = detached(py, || text::Vectors::from_file(path, max_vectors))?;
        Ok(Self(if char_ngrams { vectors.into_char_ngrams() } else { vectors }))
    }

    fn stored(&self) -> PyResult<String> {
        to_json(&self.0)
    }
}

#[pyfunction]
pub fn read_jieba_words(py: Python<'_>, path: PathBuf) -> PyResult<Vec<(String, u32)>> {
    detached(py, || text::JiebaTokenizer::read_words(path).map_err(Error::value))
}
