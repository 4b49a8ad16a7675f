//! From text to ids, with the very results of Google's library.
//!
//! The text is normalised, and cut before each space that no piece reaches across. The words are then
//! encoded one by one, and each worker remembers those that it met lately.

mod bpe;
mod load;
mod recent;
mod tokens;
mod unigram;

use super::normalizer::Normalizer;
use super::proto::{ModelType, Piece, PieceKind};
use super::trie::Trie;
use crate::error::Result;
use crate::text::input::check_offsets;
use recent::Recent;
use tokens::{Fallback, Tokens};

/// A model, ready to encode.
pub(super) struct Encoder {
    pub pieces: Vec<Piece>,
    /// The ids of the pieces that begin and end a sentence.
    pub bos: Option<u32>,
    pub eos: Option<u32>,
    model_type: ModelType,
    normalizer: Normalizer,
    /// The pieces that a text may be cut into, and the user-defined ones among them.
    trie: Trie,
    symbols: Trie,
    scores: Vec<f32>,
    /// For each byte, a bit for each byte that follows it within some piece or character.
    neighbours: Box<[[u64; 4]; 256]>,
    fallback: Fallback,
    unknown_score: f32,
    /// The greatest magnitude of a score.
    widest_score: f32,
    longest_piece: usize,
    /// Tells this model's words from those of others in [`Recent`].
    serial: u32,
}

/// One worker's memory.
#[derive(Default)]
pub(super) struct Scratch {
    normal: String,
    tokens: Tokens,
    recent: Recent,
    lattice: Vec<unigram::Step>,
    merges: bpe::Merges,
}

impl Scratch {
    /// The ids of the latest text.
    pub fn ids(&self) -> &[u32] {
        &self.tokens.ids
    }
}

/// The bytes of the character that starts with this one.
#[inline]
fn char_len(first: u8) -> usize {
    first.leading_ones().max(1) as usize
}

impl Encoder {
    /// Leaves the ids in the scratch.
    pub fn encode(&self, text: &str, scratch: &mut Scratch) -> Result<()> {
        let Scratch { normal, tokens, recent, lattice, merges } = scratch;
        self.normalizer.normalize(text, normal);
        check_offsets(normal)?;
        tokens.clear();
        let len = normal.len();
        normal.push_str(recent::PADDING);
        let (mut rest, mut total) = (&normal.as_bytes()[..len], 0.0);
        while !rest.is_empty() {
            let padded = &normal.as_bytes()[len - rest.len()..];
            let word;
            (word, rest) = rest.split_at(self.first_word(rest, padded));
            if matches!(self.model_type, ModelType::Word | ModelType::Char) {
                let id = self.trie.get(word).filter(|&id| self.kind(id) != PieceKind::Unused);
                self.push(id, word, tokens);
                continue;
            }
            let mut slot = recent.slot(self.serial, padded, word.len());
            if let Some(ids) = slot.as_ref().and_then(|slot| slot.ids(total)) {
                for &id in ids {
                    tokens.ids.push(id);
                    total += self.scores[id as usize];
                }
                continue;
            }
            let before = tokens.mark();
            let limit = match self.model_type {
                ModelType::Unigram => self.best_path(word, &mut total, lattice, tokens),
                _ => {
                    self.merge_word(word, merges, tokens);
                    f32::INFINITY
                }
            };
            if let Some((slot, ids)) = slot.as_mut().zip(tokens.known_since(before)) {
                slot.keep(ids, limit);
            }
        }
        Ok(())
    }

    /// The pieces of the latest text. An unknown one is the text that it stands for.
    pub fn piece_texts<'a>(&'a self, scratch: &'a Scratch) -> impl Iterator<Item = &'a str> {
        let mut unknown = scratch.tokens.unknown_texts();
        scratch.ids().iter().map(move |&id| match self.kind(id) {
            PieceKind::Unknown => unknown.next().unwrap_or_default(),
            _ => &self.pieces[id as usize].text,
        })
    }

    /// The length of the first part of a text that can be encoded alone. `padded` is the text and its padding.
    #[inline]
    fn first_word(&self, text: &[u8], padded: &[u8]) -> usize {
        if self.model_type == ModelType::Char {
            return self.symbols.longest_prefix(text).unwrap_or_else(|| char_len(text[0]));
        }
        let mut end = 1;
        loop {
            end += recent::first_space(&padded[end..]);
            if end >= text.len()
                || self.model_type == ModelType::Word
                || !self.are_neighbours(text[end - 1], b' ')
            {
                return end;
            }
            end += 1;
        }
    }

    #[inline]
    fn are_neighbours(&self, first: u8, second: u8) -> bool {
        self.neighbours[usize::from(first)][usize::from(second / 64)] >> (second % 64) & 1 == 1
    }

    #[inline]
    fn kind(&self, id: u32) -> PieceKind {
        self.pieces[id as usize].kind()
    }

    /// Adds the piece of some text, or what stands for it if it has none.
    #[inline]
    fn push(&self, id: Option<u32>, text: &[u8], tokens: &mut Tokens) {
        match id {
            Some(id) => tokens.ids.push(id),
            None => tokens.push_unknown(text, self.normalizer.escapes, &self.fallback),
        }
    }
}
