//! The errors that all formats share.

use std::fmt::Display;

use crate::error::{Error, ErrorKind, Result};
use crate::limits::Limit;
use crate::storage::DataFile;

/// The length of a record, if it is within the limit.
#[inline]
pub(super) fn checked_len(len: u64) -> Result<usize> {
    Limit::RecordBytes.check(len, format_args!("the record has {len} bytes"))?;
    usize::try_from(len).map_err(Error::sample)
}

/// The error for a bad record without which the source cannot go on.
pub(super) fn fatal(error: Error, place: impl Display) -> Error {
    if error.kind() == ErrorKind::Sample { Error::pipeline(error) } else { error }.at_record(place)
}

pub(super) fn no_rows<'a>(mut files: impl ExactSizeIterator<Item = &'a DataFile>) -> Error {
    let first = files.next().map(|file| file.path.display().to_string()).unwrap_or_default();
    match files.len() {
        0 => Error::pipeline(format_args!("{first} has no rows")),
        others => Error::pipeline(format_args!("{first} and the {others} other files have no rows")),
    }
}

/// The start of a value, short enough for a message.
pub(super) fn excerpt(text: &str) -> String {
    text.char_indices().nth(60).map_or_else(|| text.to_owned(), |(end, _)| format!("{}...", &text[..end]))
}
