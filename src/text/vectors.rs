//! Pretrained word vectors.

use std::borrow::Cow;
use std::fmt;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::input::quoted;
use super::lines::{first_of_most, for_each_line_of, is_quoted};
use super::loaded::{self, VERSION};
use super::token_list::TokenList;
use crate::error::{Error, Result, require};

/// A vector for each token, from a text file of GloVe, fastText, word2vec or charNgram. Clones share the table.
///
/// JSON holds the file's path and a digest of the table, so a file that has changed is refused. States and
/// caches know it by the digest alone.
#[derive(Clone)]
pub struct Vectors {
    stored: Stored,
    table: Arc<Table>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a Vectors")]
struct Stored {
    version: u32,
    file: File,
    max_vectors: Option<usize>,
    #[serde(default)]
    char_ngrams: bool,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object with a \"path\"")]
struct File {
    path: PathBuf,
    digest: Option<String>,
}

#[derive(Default)]
struct Table {
    tokens: TokenList,
    dimension: usize,
    /// How many vectors the header promises.
    promised: usize,
    values: Vec<f32>,
}

impl Vectors {
    /// Reads the first `max_vectors` vectors, or all. A line has a token and its numbers, with spaces between
    /// them. A first line of two integers is a header. Of equal tokens the first counts.
    pub fn from_file(path: impl AsRef<Path>, max_vectors: Option<usize>) -> Result<Self> {
        let file = File { path: path.as_ref().to_owned(), digest: None };
        Self::load(Stored { version: VERSION, file, max_vectors, char_ngrams: false })
    }

    /// Takes the tokens as charNgram's, such as `2gram-#BEGIN#a`. A word's vector is then the mean of those of its
    /// runs of 2, 3 and 4 characters.
    #[must_use]
    pub fn into_char_ngrams(self) -> Self {
        Self { stored: Stored { char_ngrams: true, ..self.stored }, ..self }
    }

    fn load(mut stored: Stored) -> Result<Self> {
        loaded::check_version(stored.version)?;
        let File { path, digest } = &mut stored.file;
        *path = std::path::absolute(&*path).map_err(|cause| Error::io(path, cause))?;
        if let Some(table) = digest.as_deref().and_then(loaded::find) {
            return Ok(Self { stored, table });
        }
        let table = Table::read(path, stored.max_vectors)?;
        let found = table.tokens.digest(&[b"vectors", bytemuck::cast_slice(&table.values)]);
        let expected = digest.get_or_insert_with(|| found.clone());
        require!(*expected == found, "{} holds other vectors than it did", path.display());
        Ok(Self { stored, table: loaded::share(found, table) })
    }

    /// The length of a vector.
    pub fn dimension(&self) -> usize {
        self.table.dimension
    }

    /// The vector that the file gives for a token.
    pub fn get(&self, token: &str) -> Option<&[f32]> {
        let Table { tokens, dimension, values, .. } = &*self.table;
        Some(&values[tokens.position(token)? * dimension..][..*dimension])
    }

    /// Writes the vector of a word, if it has one.
    pub(super) fn write(&self, word: &str, target: &mut [f32]) -> bool {
        if !self.stored.char_ngrams {
            return self.get(word).map(|vector| target.copy_from_slice(vector)).is_some();
        }
        let letters = word.split_inclusive(|_| true);
        let letters: Vec<_> = ["#BEGIN#"].into_iter().chain(letters).chain(["#END#"]).collect();
        let (mut key, mut count) = (String::new(), 0.0);
        target.fill(0.0);
        for (n, prefix) in [(2, "2gram-"), (3, "3gram-"), (4, "4gram-")] {
            for gram in letters.windows(n) {
                prefix.clone_into(&mut key);
                key.extend(gram.iter().copied());
                if let Some(vector) = self.get(&key) {
                    target.iter_mut().zip(vector).for_each(|(sum, value)| *sum += value);
                    count += 1.0;
                }
            }
        }
        target.iter_mut().for_each(|sum| *sum /= count);
        count > 0.0
    }
}

impl Table {
    fn read(path: &Path, max_vectors: Option<usize>) -> Result<Self> {
        require!(max_vectors != Some(0), "max_vectors must be at least 1, not 0");
        let mut table = Self::default();
        for_each_line_of(path, |line| {
            table.add_line(line.trim_ascii_end())?;
            Ok(if max_vectors == Some(table.tokens.len()) {
                ControlFlow::Break(())
            } else {
                ControlFlow::Continue(())
            })
        })?;
        if table.values.is_empty() {
            return Err(Error::pipeline(format_args!("{} holds no vectors", path.display())));
        }
        if let Some(token) = first_of_most(table.tokens.iter(), is_quoted).map(|at| table.tokens.get(at)) {
            let problem = format_args!("most tokens are in quotes, such as {token}; remove those");
            return Err(Error::pipeline(problem).at_record(path.display()));
        }
        let count = table.tokens.len();
        if count < table.promised && max_vectors != Some(count) {
            return Err(Error::pipeline(format_args!(
                "{} ends after {count} of the {} vectors that its first line counts; if it was cut on purpose, \
                 set max_vectors to {count}",
                path.display(),
                table.promised
            )));
        }
        table.values.shrink_to_fit();
        Ok(table)
    }

    fn add_line(&mut self, line: &str) -> Result<()> {
        if line.is_empty() {
            return Ok(());
        }
        if self.dimension == 0 {
            let fields = line.split_ascii_whitespace();
            if let [count, dimension] = fields.clone().take(3).collect::<Vec<_>>()[..]
                && let (Ok(count), Ok(dimension @ 1..)) = (count.parse(), dimension.parse())
            {
                (self.promised, self.dimension) = (count, dimension);
                return Ok(());
            }
            self.dimension = fields.clone().count() - 1;
            require!(self.dimension > 0, "expected a token and numbers, with spaces between them");
            let counts_up = fields.skip(1).enumerate().all(|(nth, field)| field.parse() == Ok(nth));
            require!(
                self.dimension < 3 || !counts_up,
                "it numbers the columns; save the file without a header"
            );
        }
        // The numbers are taken from the right, since a few of GloVe's tokens hold spaces.
        let (mut token, first, dimension) = (line, self.values.len(), self.dimension);
        let wrong_count = || Error::value(format_args!("expected a token and {dimension} numbers"));
        for _ in 0..dimension {
            let (rest, field) = split_last(token).ok_or_else(wrong_count)?;
            let number = field.parse().ok().filter(|number: &f32| number.is_finite());
            self.values
                .push(number.ok_or_else(|| Error::value(format_args!("{} is no number", quoted(field))))?);
            token = rest;
        }
        if split_last(token).is_some_and(|(_, field)| field.parse::<f32>().is_ok()) {
            return Err(wrong_count());
        }
        self.values[first..].reverse();
        self.tokens.push(token.trim_ascii_start());
        Ok(())
    }
}

/// What comes before the last field, and that field.
fn split_last(line: &str) -> Option<(&str, &str)> {
    let gap = line.bytes().rposition(|byte| matches!(byte, b' ' | b'\t'))?;
    Some((line[..gap].trim_ascii_end(), &line[gap + 1..]))
}

impl fmt::Debug for Vectors {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Vectors({} tokens, {} dimensions)", self.table.tokens.len(), self.dimension())
    }
}

impl Serialize for Vectors {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.stored.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Vectors {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        loaded::deserialize_through(deserializer, Self::load)
    }
}

impl JsonSchema for Vectors {
    fn schema_name() -> Cow<'static, str> {
        "Vectors".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": "object", "x-python-module": "_vectors"})
    }
}
