//! Splitting records into fields, as Python's `csv` module does when it is strict.

use std::ops::Range;

use crate::error::{Error, Result};
use crate::sources::records::lines::Dialect;

/// The fields of some records of one text.
#[derive(Default)]
pub(super) struct Fields {
    /// Positions count through the text, and on through `unquoted`.
    pub spans: Vec<Range<usize>>,
    /// The fields that are no plain part of the text, since they have escaped quotes.
    unquoted: String,
}

impl Fields {
    pub fn clear(&mut self) {
        self.spans.clear();
        self.unquoted.clear();
    }

    #[inline]
    pub fn get<'a>(&'a self, text: &'a str, nth: usize) -> &'a str {
        let Range { start, end } = self.spans[nth];
        if end <= text.len() {
            &text[start..end]
        } else {
            &self.unquoted[start - text.len()..end - text.len()]
        }
    }

    /// Adds the fields of the record that starts at a position of the text.
    #[inline]
    pub fn split(&mut self, text: &str, mut start: usize, dialect: Dialect) -> Result<()> {
        let (bytes, Dialect { delimiter, has_quoting, is_spaced }) = (text.as_bytes(), dialect);
        loop {
            let end = if bytes.get(start) == Some(&b'"') && has_quoting {
                self.unquote(text, start + 1, delimiter)?
            } else {
                let end = field_end(bytes, start, delimiter);
                self.spans.push(start..end);
                end
            };
            if bytes.get(end) != Some(&delimiter) {
                return Ok(());
            }
            start = end + 1;
            while is_spaced && bytes.get(start) == Some(&b' ') {
                start += 1;
            }
        }
    }

    /// Adds a field from after its opening quote, and returns where it ends.
    fn unquote(&mut self, text: &str, mut start: usize, delimiter: u8) -> Result<usize> {
        let (bytes, copied) = (text.as_bytes(), self.unquoted.len());
        loop {
            let quote = memchr::memchr(b'"', &bytes[start..]).map_or(bytes.len(), |at| start + at);
            let after = bytes.len().min(quote + 1);
            if bytes.get(after) == Some(&b'"') {
                self.unquoted.push_str(&text[start..after]);
                start = after + 1;
                continue;
            }
            // To read on would drop the quotes of `"Yes," he said`, and join the rows between two stray ones.
            let end = field_end(bytes, after, delimiter);
            if !bytes[after..end].trim_ascii_start().is_empty() {
                return Err(Error::sample(
                    "text follows the closing quote of a field; double the quotes within quoted fields, \
                     or give literal_quotes if no field is quoted",
                ));
            }
            if self.unquoted.len() == copied {
                self.spans.push(start..quote);
            } else {
                self.unquoted.push_str(&text[start..quote]);
                self.spans.push(text.len() + copied..text.len() + self.unquoted.len());
            }
            return Ok(end);
        }
    }
}

/// The next delimiter or line end. Most fields are too short to pay for a call of `memchr`, so the first bytes
/// are compared eight at a time.
#[inline]
fn field_end(bytes: &[u8], mut at: usize, delimiter: u8) -> usize {
    const ONES: u64 = u64::MAX / 255;
    for _ in 0..3 {
        let Some(word) = bytes[at..].first_chunk().copied().map(u64::from_le_bytes) else { break };
        // The lowest byte whose top bit is set in the result is the first that is equal.
        let equal = |byte: u8| {
            let difference = word ^ (ONES * u64::from(byte));
            difference.wrapping_sub(ONES) & !difference
        };
        match (equal(delimiter) | equal(b'\n') | equal(b'\r')) & ONES << 7 {
            0 => at += 8,
            found => return at + found.trailing_zeros() as usize / 8,
        }
    }
    memchr::memchr3(delimiter, b'\n', b'\r', &bytes[at..]).map_or(bytes.len(), |found| at + found)
}
