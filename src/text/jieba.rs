//! Chinese word segmentation.

use std::ops::ControlFlow;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use jieba_rs::{HmmModel, Jieba};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::NormalizeForm;
use super::input::quoted;
use super::lines::{first_of_most, for_each_line, for_each_line_of};
use super::model_file::{Model, ModelFile};
use super::tokens::{token_specs, tokenize};
use crate::contract::{Context, Outputs, Transform};
use crate::error::{Error, Result, require};
use crate::tensor::{Spec, Tensor};

/// How `JiebaTokenizer` finds words.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
pub enum JiebaMode {
    /// The dictionary, and then the hidden Markov model on what that leaves as single characters.
    #[default]
    Mix,
    /// The most probable sequence of the dictionary's words.
    Mp,
    /// The hidden Markov model alone.
    Hmm,
}

/// Splits Chinese text into words, with Jieba's method.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct JiebaTokenizer {
    /// A hidden Markov model in the format of cppjieba's `hmm_model.utf8`. By default Jieba's own. In JSON it
    /// is `{"path": ...}`.
    hmm_path: Option<ModelFile<HmmModel>>,
    /// A dictionary with a word, its frequency and perhaps a tag on each line. By default Jieba's own. In
    /// JSON it is `{"path": ...}`.
    mp_path: Option<ModelFile<Dictionary>>,
    /// Which of the two to use.
    mode: JiebaMode,
    /// Adds two columns: the byte of the text at which each token starts, and the one after its end.
    with_offsets: bool,
    /// Further words, each with its frequency. With 0, a word gets just enough to stay whole.
    words: Vec<(String, u32)>,
    #[serde(skip)]
    loaded: Arc<OnceLock<Result<Jieba>>>,
}

/// The lines of a dictionary, each with a word and its frequency.
struct Dictionary(String);

impl Model for Dictionary {
    const KIND: &str = "a dictionary of Jieba";

    fn parse(bytes: &[u8]) -> Result<Self> {
        let has_frequency = |line: &str| {
            let frequency = line.split_whitespace().nth(1).and_then(|field| field.parse::<u32>().ok());
            require!(frequency.is_some(), "expected a word and its frequency, not {}", quoted(line));
            Ok(())
        };
        clean_lines(bytes, has_frequency).map(Self)
    }
}

impl Model for HmmModel {
    const KIND: &str = "a hidden Markov model of Jieba";

    fn parse(bytes: &[u8]) -> Result<Self> {
        Self::load(&mut clean_lines(bytes, |_| Ok(()))?.as_bytes()).map_err(Error::value)
    }
}

/// The lines that are not blank, each of which must pass `check`.
fn clean_lines(bytes: &[u8], check: impl Fn(&str) -> Result<()>) -> Result<String> {
    let mut text = String::new();
    for_each_line(bytes, |line| {
        let line = trimmed(line);
        if !line.is_empty() {
            check(line)?;
            text.extend([line, "\n"]);
        }
        Ok(ControlFlow::Continue(()))
    })?;
    require!(!text.is_empty(), "it is empty");
    Ok(text)
}

/// Joining files leaves their byte order marks at the starts of lines.
fn trimmed(line: &str) -> &str {
    line.trim_start_matches('\u{feff}').trim()
}

/// The word and the frequency on a line of a user's dictionary, which is not blank.
fn user_entry(line: &str) -> Result<(String, u32)> {
    // Chinese keyboards give wide digits.
    let plain = |field| NormalizeForm::Nfkc.normalize(field);
    let is_number =
        |field| plain(field).trim_start_matches(['-', '+']).starts_with(|c: char| c.is_ascii_digit());
    let mut from_end = line.split_whitespace().rev();
    let (after_word, frequency) = match [from_end.next(), from_end.next(), from_end.next()] {
        [_, Some(number), Some(_)] if is_number(number) => (2, number),
        [Some(number), Some(_), _] if is_number(number) => (1, number),
        [Some(tag), Some(_), _] if tag.bytes().all(|byte| byte.is_ascii_alphabetic()) => (1, "0"),
        _ => (0, "0"),
    };
    let wrong = |_| Error::value(format_args!("{} is no frequency", quoted(frequency)));
    let parts = line.split_whitespace();
    let word = parts.clone().take(parts.count() - after_word).flat_map(|part| [" ", part]).skip(1);
    Ok((word.collect(), plain(frequency).parse().map_err(wrong)?))
}

impl JiebaTokenizer {
    /// The words in a user's dictionary, for [`Self::with_word`]. A line has a word, a frequency and a tag, of
    /// which the last two may each be missing.
    pub fn read_words(path: impl AsRef<Path>) -> Result<Vec<(String, u32)>> {
        let (path, mut words) = (path.as_ref(), Vec::new());
        for_each_line_of(path, |line| {
            words.extend(Some(trimmed(line)).filter(|line| !line.is_empty()).map(user_entry).transpose()?);
            Ok(ControlFlow::Continue(()))
        })?;
        // No text is ever matched with such a word.
        let is_several = |word: &str| word.contains([' ', ',', ';', '|', '"', '，', '；', '、']);
        match first_of_most(words.iter().map(|(word, _)| word.as_str()), is_several) {
            Some(at) => Err(Error::pipeline(format_args!(
                "most lines hold more than a word, such as {}; write a word, its frequency and its tag on each, \
                 with spaces between them",
                quoted(&words[at].0)
            ))
            .at_record(path.display())),
            None => Ok(words),
        }
    }

    /// With the built-in dictionary and model.
    pub fn new(mode: JiebaMode) -> Self {
        Self { mode, ..Self::default() }
    }

    /// With the model and the dictionary in these files.
    pub fn from_files(
        hmm_path: impl AsRef<Path>,
        mp_path: impl AsRef<Path>,
        mode: JiebaMode,
    ) -> Result<Self> {
        let hmm_path = Some(ModelFile::open(hmm_path.as_ref())?);
        Ok(Self { hmm_path, mp_path: Some(ModelFile::open(mp_path.as_ref())?), ..Self::new(mode) })
    }

    /// Also outputs where each token starts and ends.
    #[must_use]
    pub fn with_offsets(self) -> Self {
        Self { with_offsets: true, ..self }
    }

    /// Adds a word to the dictionary. With a frequency of 0, it gets just enough to stay whole.
    #[must_use]
    pub fn with_word(mut self, word: &str, frequency: u32) -> Self {
        self.words.push((word.to_owned(), frequency));
        Self { loaded: Arc::default(), ..self }
    }

    fn loaded(&self) -> Result<&Jieba> {
        self.loaded.get_or_init(|| self.load()).as_ref().map_err(Clone::clone)
    }

    fn load(&self) -> Result<Jieba> {
        let dictionary = self.mp_path.as_ref().map(ModelFile::loaded).transpose()?;
        let mut jieba = match (dictionary, self.mode) {
            (_, JiebaMode::Hmm) => Jieba::empty(),
            (None, _) => Jieba::new(),
            (Some(file), _) => Jieba::with_dict(&mut file.model.0.as_bytes()).map_err(Error::pipeline)?,
        };
        if let Some(file) = &self.hmm_path {
            jieba.set_hmm_model(file.loaded()?.model.clone());
        }
        for (word, frequency) in &self.words {
            require!(self.mode != JiebaMode::Hmm, "the mode HMM uses no dictionary, so it takes no words");
            require!(!word.is_empty(), "a word must not be empty");
            jieba.add_word(word, Some(*frequency as usize).filter(|&frequency| frequency > 0), None);
        }
        Ok(jieba)
    }
}

impl Transform for JiebaTokenizer {
    fn validate(&self) -> Result<()> {
        self.loaded().map(drop)
    }

    fn output_specs(&self, inputs: &[Spec]) -> Result<Vec<Spec>> {
        token_specs(self.with_offsets, inputs, &[0])
    }

    fn apply(&self, inputs: &[Tensor], outputs: &mut Outputs, context: &mut Context) -> Result<()> {
        let jieba = self.loaded()?;
        tokenize(self.with_offsets, inputs, outputs, context, |text, tokens| {
            for token in jieba.cut(text, self.mode != JiebaMode::Mp) {
                tokens.push(token.word, token.byte_start..token.byte_end);
            }
        })
    }
}
