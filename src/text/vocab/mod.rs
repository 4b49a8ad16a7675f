//! Vocabularies: tokens and their ids.

mod count;
mod file;
mod stored;

use std::fmt;
use std::sync::Arc;

pub(crate) use count::Counter;
pub use count::Selection;

use super::bert::Matchers;
use super::input::quoted;
use super::loaded;
use super::token_list::TokenList;
use crate::error::{Result, require};

/// Tokens and their ids. Clones share one table, and so do equal vocabularies.
#[derive(Clone)]
pub struct Vocab(Arc<Table>);

#[derive(Default)]
struct Table {
    tokens: TokenList,
    /// The id of each token. They never fall.
    ids: Vec<u32>,
    digest: String,
    matchers: Matchers,
}

/// Tokens such as `[PAD]` that a vocabulary gets besides its words.
#[derive(Clone, Debug, Default)]
pub enum SpecialTokens {
    /// There are none.
    #[default]
    None,
    /// These take the lowest ids.
    First(Vec<String>),
    /// These take the highest ids.
    Last(Vec<String>),
}

impl Table {
    fn add(&mut self, token: &str, id: u32) -> Result<()> {
        require!(id <= Vocab::LARGEST_ID, "an id must be from 0 to {}, not {id}", Vocab::LARGEST_ID);
        // Each blank line of a file takes up an id.
        let earlier = self.tokens.position(token).filter(|_| !token.is_empty());
        require!(earlier.is_none(), "the token {} occurs twice", quoted(token));
        self.tokens.push(token);
        self.ids.push(id);
        Ok(())
    }

    fn extend(&mut self, tokens: impl IntoIterator<Item = impl AsRef<str>>) -> Result<()> {
        tokens.into_iter().try_for_each(|token| self.add(token.as_ref(), self.ids.len() as u32))
    }

    fn finish(mut self) -> Vocab {
        self.digest = self.tokens.digest(&[b"vocabulary", bytemuck::cast_slice(&self.ids)]);
        Vocab(loaded::share(self.digest.clone(), self))
    }
}

impl Vocab {
    /// The largest id that a token may have.
    pub const LARGEST_ID: u32 = i32::MAX as u32;

    /// Numbers the words from 0.
    pub fn from_list(
        words: impl IntoIterator<Item = impl AsRef<str>>,
        special: &SpecialTokens,
    ) -> Result<Self> {
        Self::around(special, |table| table.extend(words))
    }

    /// Takes these ids. They may leave gaps, and tokens may share one.
    pub fn from_ids(entries: impl IntoIterator<Item = (impl AsRef<str>, u32)>) -> Result<Self> {
        let mut entries: Vec<_> = entries.into_iter().collect();
        entries.sort_by(|(a, a_id), (b, b_id)| (a_id, a.as_ref()).cmp(&(b_id, b.as_ref())));
        let mut table = Table::default();
        entries.iter().try_for_each(|(token, id)| table.add(token.as_ref(), *id))?;
        Ok(table.finish())
    }

    fn around(special: &SpecialTokens, add_words: impl FnOnce(&mut Table) -> Result<()>) -> Result<Self> {
        let mut table = Table::default();
        if let SpecialTokens::First(tokens) = special {
            table.extend(tokens)?;
        }
        add_words(&mut table)?;
        if let SpecialTokens::Last(tokens) = special {
            table.extend(tokens)?;
        }
        Ok(table.finish())
    }

    /// A token's id.
    #[inline]
    pub fn id(&self, token: &str) -> Option<u32> {
        self.0.tokens.position(token).map(|position| self.0.ids[position])
    }

    /// The token with this id.
    pub fn token(&self, id: u32) -> Option<&str> {
        let position = self.0.ids.partition_point(|&other| other < id);
        (self.0.ids.get(position) == Some(&id)).then(|| self.0.tokens.get(position))
    }

    /// The tokens and their ids, in the order of the ids. Each blank line of a file is an empty token.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&str, u32)> + Clone {
        self.0.tokens.iter().zip(self.0.ids.iter().copied())
    }

    /// One more than the largest id: the rows that an embedding needs.
    pub fn id_count(&self) -> u32 {
        self.0.ids.last().map_or(0, |id| id + 1)
    }

    pub(super) fn matchers(&self) -> &Matchers {
        &self.0.matchers
    }
}

impl PartialEq for Vocab {
    fn eq(&self, other: &Self) -> bool {
        self.0.digest == other.0.digest
    }
}

impl fmt::Debug for Vocab {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Vocab({} tokens)", self.0.ids.len())
    }
}
