//! Counting the tokens of a dataset on the engine's threads.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::ops::RangeInclusive;
use std::sync::{Mutex, MutexGuard};

use super::{SpecialTokens, Vocab};
use crate::contract::{Chunk, Context, Describe, Outputs, Transform};
use crate::error::{Error, Result, require};
use crate::sync::lock;
use crate::tensor::{DType, Spec, Tensor};
use crate::text::input::{texts, texts_spec};
use crate::text::token_list::TokenList;

/// Which of a dataset's tokens go into its vocabulary. The default takes all.
#[derive(Clone, Debug)]
pub struct Selection {
    /// How often a token must occur.
    pub freq_range: RangeInclusive<u64>,
    /// Keeps at most this many of those tokens, the most frequent.
    pub top_k: Option<usize>,
    /// Tokens to add. They must not be among those that are kept.
    pub special_tokens: SpecialTokens,
}

impl Default for Selection {
    fn default() -> Self {
        Self { freq_range: 0..=u64::MAX, top_k: None, special_tokens: SpecialTokens::None }
    }
}

impl Selection {
    pub(crate) fn validate(&self) -> Result<()> {
        require!(!self.freq_range.is_empty(), "freq_range must not fall, as {:?} does", self.freq_range);
        require!(self.top_k != Some(0), "top_k must be at least 1, not 0");
        Vocab::from_list([""; 0], &self.special_tokens).map(drop)
    }
}

#[derive(Default)]
struct Tally {
    tokens: TokenList,
    counts: Vec<u64>,
}

impl Tally {
    fn add(&mut self, token: &str, count: u64) {
        let position = self.tokens.position(token).unwrap_or_else(|| {
            self.counts.push(0);
            self.tokens.push(token)
        });
        self.counts[position] += count;
    }

    fn add_row(&mut self, inputs: &[Tensor], outputs: &mut Outputs) -> Result<()> {
        // A row that is refused may be skipped, and must then have left no counts.
        for input in inputs.iter().filter(|input| input.dtype() != DType::Text) {
            texts(input)?.try_for_each(|token| token.map(drop))?;
        }
        for input in inputs {
            texts(input)?.flatten().for_each(|token| self.add(token, 1));
        }
        outputs.push(Tensor::default());
        Ok(())
    }
}

/// The last step of a pipeline that is run once: it counts the strings of its inputs, and outputs a dummy.
#[derive(Default)]
pub(crate) struct Counter {
    /// A worker borrows one for a chunk of rows, so there are no more tallies than threads.
    idle: Mutex<Vec<Tally>>,
}

impl Counter {
    fn idle(&self) -> MutexGuard<'_, Vec<Tally>> {
        lock(&self.idle)
    }

    fn with_tally<T>(&self, count: impl FnOnce(&mut Tally) -> T) -> T {
        let mut tally = self.idle().pop().unwrap_or_default();
        let outcome = count(&mut tally);
        self.idle().push(tally);
        outcome
    }

    /// The selected tokens, the most frequent first, and ties in the order of their code points.
    pub fn to_vocab(&self, selection: &Selection) -> Result<Vocab> {
        let mut tallies = std::mem::take(&mut *self.idle());
        let mut total = tallies.pop().unwrap_or_default();
        for tally in tallies {
            tally.tokens.iter().zip(tally.counts).for_each(|(token, count)| total.add(token, count));
        }
        let counted = total.counts.into_iter().map(Reverse).zip(total.tokens.iter());
        let mut kept: Vec<_> = counted.filter(|(count, _)| selection.freq_range.contains(&count.0)).collect();
        kept.sort_unstable();
        kept.truncate(selection.top_k.unwrap_or(usize::MAX));
        Vocab::from_list(kept.iter().map(|(_, token)| token), &selection.special_tokens)
            .map_err(|error| Error::pipeline(format_args!("{error}: as a special token and in the data")))
    }
}

impl Describe for Counter {
    fn name(&self) -> Cow<'_, str> {
        "build_vocab".into()
    }
}

impl Transform for Counter {
    fn output_specs(&self, inputs: &[Spec]) -> Result<Vec<Spec>> {
        inputs.chunks(1).try_for_each(|input| texts_spec(input).map(drop))?;
        Ok(vec![Spec::of(&Tensor::default())])
    }

    fn apply(&self, inputs: &[Tensor], outputs: &mut Outputs, _: &mut Context) -> Result<()> {
        self.with_tally(|tally| tally.add_row(inputs, outputs))
    }

    fn apply_chunk(&self, chunk: &mut dyn Chunk) {
        self.with_tally(|tally| {
            for row in 0..chunk.rows() {
                chunk.compute(row, &mut |inputs, outputs, _| tally.add_row(inputs, outputs));
            }
        });
    }
}
