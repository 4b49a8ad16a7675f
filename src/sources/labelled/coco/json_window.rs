//! Reads a large JSON file through a small window.
//!
//! serde_json is several times faster on a slice than on a reader, and only from a slice can it lend out raw
//! values. So the brackets and commas of the outer two levels are followed here, and it parses what lies between.

use std::fmt::Display;
use std::path::Path;

use encoding_rs::{Encoding, UTF_8};
use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::error::{Error, Result};
use crate::limits::Limit;
use crate::sources::labelled::text::{self, broken, json_problem};
use crate::storage::DataFile;

/// Why the value at the start of some bytes was not taken.
pub(super) enum Refusal {
    /// It may merely go on beyond the window.
    Json(serde_json::Error),
    /// It is whole, and wrong.
    Content(String),
}

impl From<String> for Refusal {
    fn from(problem: String) -> Self {
        Self::Content(problem)
    }
}

/// The value at the start of `bytes`, and its length.
pub(super) fn first_value<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> Result<(T, usize), Refusal> {
    let mut values = serde_json::Deserializer::from_slice(bytes).into_iter();
    let value = values.next().ok_or_else(|| "the file is cut short".to_owned())?;
    Ok((value.map_err(Refusal::Json)?, values.byte_offset()))
}

/// serde_json skips nested lists without recursion, but slowly. So only values above this length are held to the
/// limit on nesting, which spares the usual ones a second pass.
const LONG_VALUE_BYTES: usize = 1 << 18;

/// Fails if a value, which may be cut short, is long and nested too deeply.
#[inline]
fn check_nesting(json: &[u8]) -> Result<()> {
    if json.len() <= LONG_VALUE_BYTES {
        return Ok(());
    }
    let (mut depth, mut is_in_string, mut is_escaped) = (0u64, false, false);
    for byte in json {
        match byte {
            _ if is_escaped => is_escaped = false,
            b'\\' => is_escaped = true,
            b'"' => is_in_string = !is_in_string,
            _ if is_in_string => {}
            b'[' | b'{' => {
                depth += 1;
                Limit::Nesting.check(depth, "it is nested too deeply")?;
            }
            b']' | b'}' => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    Ok(())
}

pub(super) struct JsonWindow<'a> {
    path: &'a Path,
    file: DataFile,
    window: Vec<u8>,
    /// Where the window starts in the file, and how much of it has been taken.
    offset: u64,
    taken: usize,
}

impl<'a> JsonWindow<'a> {
    /// Calls `member` with each key of the file's object. It must take that key's value.
    pub fn read_object(path: &'a Path, member: impl FnMut(&str, &mut Self) -> Result<()>) -> Result<()> {
        let mut json = Self { path, file: DataFile::open(path)?, window: Vec::new(), offset: 0, taken: 0 };
        json.slide()?;
        let (encoding, mark_bytes) = Encoding::for_bom(&json.window).unwrap_or((UTF_8, 0));
        if encoding != UTF_8 {
            return Err(broken(path, format_args!("it is in {}; save the file as UTF-8", encoding.name())));
        }
        json.taken = mark_bytes;
        json.object(member)?;
        json.peek()?.map_or(Ok(()), |_| Err(json.unexpected("the end of the file")))
    }

    fn object(&mut self, mut member: impl FnMut(&str, &mut Self) -> Result<()>) -> Result<()> {
        self.sequence(b"{}", "a JSON object in UTF-8", |json, _| {
            let mut key = String::new();
            json.value("a key", |bytes| {
                let len;
                (key, len) = first_value(bytes)?;
                Ok(len)
            })?;
            json.expect(b':', "':'")?;
            member(&key, json)
        })
    }

    /// Takes a list. `element` gets bytes that start with each element, and returns that element's length.
    pub fn list(
        &mut self,
        key: &str,
        mut element: impl FnMut(&[u8]) -> Result<usize, Refusal>,
    ) -> Result<()> {
        self.sequence(b"[]", &format!("a list of {key}"), |json, nth| {
            json.value(format_args!("{key}[{nth}]"), &mut element)
        })
    }

    /// Takes a value that is not needed. Only each of its parts need fit the limit.
    pub fn skip(&mut self, key: &str) -> Result<()> {
        let ignore = |bytes: &[u8]| Ok(first_value::<IgnoredAny>(bytes)?.1);
        match self.peek()? {
            Some(b'[') => self.list(key, ignore),
            Some(b'{') => self.object(|_, json| json.value(key, ignore)),
            _ => self.value(key, ignore),
        }
    }

    fn sequence(
        &mut self,
        &[open, close]: &[u8; 2],
        expected: &str,
        mut item: impl FnMut(&mut Self, usize) -> Result<()>,
    ) -> Result<()> {
        self.expect(open, expected)?;
        let mut count = 0;
        while self.peek()? != Some(close) {
            if count > 0 {
                self.expect(
                    b',',
                    format_args!("',' or '{}' in {expected}, after {count} entries", char::from(close)),
                )?;
            }
            item(self, count)?;
            count += 1;
        }
        self.taken += 1;
        Ok(())
    }

    /// Takes a value. `parse` is called again on a longer window until the value is whole.
    fn value(
        &mut self,
        place: impl Display,
        mut parse: impl FnMut(&[u8]) -> Result<usize, Refusal>,
    ) -> Result<()> {
        let mut is_number = matches!(self.peek()?, Some(b'0'..=b'9' | b'-'));
        let mut failed_at = None;
        let problem = loop {
            match parse(&self.window[self.taken..]) {
                // Only a number can look whole though the window cuts it.
                Ok(len) if is_number && self.taken + len == self.window.len() => is_number = self.slide()?,
                Ok(len) => {
                    if let Err(error) = check_nesting(&self.window[self.taken..][..len]) {
                        break error.to_string();
                    }
                    self.taken += len;
                    return Ok(());
                }
                Err(Refusal::Content(problem)) => break problem,
                Err(Refusal::Json(error)) => {
                    // Its start is enough here: the whole is checked once it ends, or refused for its length.
                    let start =
                        &self.window[self.taken..self.window.len().min(self.taken + 4 * LONG_VALUE_BYTES)];
                    if let Some(Err(error)) = error.is_eof().then(|| check_nesting(start)) {
                        break error.to_string();
                    }
                    // An error that more bytes do not move is in the file, not at the window's edge.
                    let position = Some((error.line(), error.column()));
                    if std::mem::replace(&mut failed_at, position) == position {
                        break json_problem(&error);
                    }
                    if !self.slide()? {
                        // A cut within a number is a syntax error, but only a whole file ends with its brace.
                        let is_cut = error.is_eof() || !self.window.trim_ascii_end().ends_with(b"}");
                        break if is_cut { "the file is cut short".into() } else { json_problem(&error) };
                    }
                }
            }
        };
        Err(broken(self.path, format_args!("{place}, from byte {}: {problem}", self.position())))
    }

    fn expect(&mut self, byte: u8, expected: impl Display) -> Result<()> {
        if self.peek()? != Some(byte) {
            return Err(self.unexpected(expected));
        }
        self.taken += 1;
        Ok(())
    }

    fn unexpected(&self, expected: impl Display) -> Error {
        let cause = if self.taken == self.window.len() { "the file is cut short: " } else { "" };
        broken(self.path, format_args!("{cause}expected {expected} at byte {}", self.position()))
    }

    fn position(&self) -> u64 {
        self.offset + self.taken as u64
    }

    /// The next byte after any white space, which is taken.
    fn peek(&mut self) -> Result<Option<u8>> {
        loop {
            match self.window.get(self.taken).copied() {
                Some(b' ' | b'\n' | b'\r' | b'\t') => self.taken += 1,
                Some(byte) => return Ok(Some(byte)),
                None if self.slide()? => {}
                None => return Ok(None),
            }
        }
    }

    /// Drops what has been taken, and reads on. A long value is parsed anew each time, so the window grows fast,
    /// as far as the limit allows. Returns false at the end of the file.
    fn slide(&mut self) -> Result<bool> {
        self.window.drain(..self.taken);
        (self.offset, self.taken) = (self.position(), 0);
        let (len, limit) = (self.window.len() as u64, Limit::LineBytes.get());
        if self.offset + len >= self.file.size() {
            return Ok(false);
        }
        let too_long =
            Limit::LineBytes.check(len, format_args!("the value at byte {} is too long", self.offset));
        let more = ((7 * len).min(limit.saturating_sub(len)) as usize).max(text::piece_bytes(&self.file));
        let read =
            too_long.and_then(|()| text::read_more(&self.file, self.offset + len, more, &mut self.window));
        read.map(|_| true).map_err(|error| text::at_opening(self.path, error))
    }
}
