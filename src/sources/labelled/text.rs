//! Reading the files that hold labels.

use std::borrow::Cow;
use std::fmt::Display;
use std::path::Path;

use crate::error::{Error, ErrorKind, Result};
use crate::limits::Limit;
use crate::storage::{self, DataFile};

/// The error for a file that turns out broken when the data set is opened.
pub(super) fn broken(path: &Path, problem: impl Display) -> Error {
    Error::pipeline(format_args!("{}: {problem}", path.display()))
}

pub(super) fn broken_line(path: &Path, line: usize, problem: impl Display) -> Error {
    Error::pipeline(format_args!("{}, line {line}: {problem}", path.display()))
}

/// Names the file in an error met while opening the data set. There, a bad sample is a broken file.
pub(super) fn at_opening(path: &Path, error: Error) -> Error {
    match error.kind() {
        ErrorKind::Sample => broken(path, error),
        ErrorKind::Pipeline => error,
        _ => error.at_record(path.display()),
    }
}

/// Lengthens a buffer with zeros, and returns those.
fn grow(bytes: &mut Vec<u8>, more: usize) -> Result<&mut [u8]> {
    let len = bytes.len();
    bytes.try_reserve(more).map_err(|error| Error::new(ErrorKind::Io, error))?;
    bytes.resize(len + more, 0);
    Ok(&mut bytes[len..])
}

/// A whole file that is needed to open the data set. `check` may refuse its length before it is read.
pub(super) fn read_bytes(path: &Path, check: impl FnOnce(usize) -> Result<()>) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let read = storage::read_file(path, |len| check(len).and_then(|()| grow(&mut bytes, len)));
    read.map_err(|error| at_opening(path, error)).map(|()| bytes)
}

/// Refuses the length of a file that is parsed as one JSON value or XML document.
pub(super) fn check_document(len: usize) -> Result<()> {
    Limit::LineBytes.check(len as u64, format_args!("the file has {len} bytes"))
}

/// Adds up to `most` of a file's bytes from `offset` on to a buffer, and returns them.
pub(super) fn read_more<'a>(
    file: &DataFile,
    offset: u64,
    most: usize,
    bytes: &'a mut Vec<u8>,
) -> Result<&'a [u8]> {
    let more = grow(bytes, file.size().saturating_sub(offset).min(most as u64) as usize)?;
    if !more.is_empty() {
        file.read_at(offset, more)?;
    }
    Ok(more)
}

/// How much of a long file to read at a time: what stays in the cache, or what is worth a request.
pub(super) fn piece_bytes(file: &DataFile) -> usize {
    if file.is_remote() { 8 << 20 } else { 1 << 18 }
}

/// UTF-8 text, or the text in the encoding that its byte order mark names.
pub(super) fn decode(bytes: &[u8]) -> Result<Cow<'_, str>> {
    let (text, _, has_errors) = encoding_rs::UTF_8.decode(bytes);
    // UTF-16 without its mark is often valid UTF-8, with a NUL beside each letter.
    match if has_errors { text.find('\u{fffd}') } else { text.find('\0') } {
        None => Ok(text),
        Some(at) => {
            let line = text[..at].matches('\n').count() + 1;
            Err(Error::sample(format_args!("line {line} is not UTF-8; save the file as UTF-8")))
        }
    }
}

/// The text of a file that holds one JSON value.
pub(super) fn read_document(path: &Path) -> Result<String> {
    Ok(decode(&read_bytes(path, check_document)?).map_err(|error| broken(path, error))?.into_owned())
}

/// The text of a file of lines. It may have any size, and a line past the limit is refused as soon as it shows.
pub(super) fn read_list(path: &Path) -> Result<String> {
    let file = DataFile::open(path)?;
    let read = || {
        let (mut bytes, mut line_bytes) = (Vec::new(), 0);
        while (bytes.len() as u64) < file.size() {
            let piece = read_more(&file, bytes.len() as u64, piece_bytes(&file), &mut bytes)?;
            for (nth, part) in piece.split(|byte| matches!(byte, b'\n' | b'\r')).enumerate() {
                line_bytes = part.len() as u64 + if nth == 0 { line_bytes } else { 0 };
                Limit::LineBytes.check(line_bytes, "a line is too long")?;
            }
        }
        Ok(decode(&bytes)?.into_owned())
    };
    read().map_err(|error| at_opening(path, error))
}

/// The lines that are not blank, trimmed, with their numbers. They may end in LF, CRLF or CR.
pub(super) fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let lines = text.lines().flat_map(|line| line.trim_end_matches('\r').split('\r'));
    // Joining files leaves their byte order marks at the starts of lines, and DOS ends a file with Ctrl-Z.
    let is_blank = |letter: char| letter.is_whitespace() || matches!(letter, '\u{feff}' | '\u{1a}');
    (1..).zip(lines.map(move |line| line.trim_matches(is_blank))).filter(|(_, line)| !line.is_empty())
}

/// serde_json's message without its position, for JSON that was a part of a file.
pub(super) fn json_problem(error: &serde_json::Error) -> String {
    let message = error.to_string();
    match message.rsplit_once(" at line ").map_or(&*message, |(problem, _)| problem) {
        "expected value" => {
            "expected a value (JSON has no NaN, Infinity, comments or trailing commas)".into()
        }
        "invalid escape" => r"invalid escape (JSON writes a backslash as \\)".into(),
        "invalid unicode code point" => "it is not UTF-8; save the file as UTF-8".into(),
        problem => problem.into(),
    }
}

/// The start of a value, on one line, for a message.
pub(super) fn excerpt(text: &str) -> String {
    let mut letters = text.split_whitespace().flat_map(|word| " ".chars().chain(word.chars())).skip(1);
    let start: String = letters.by_ref().take(60).collect();
    if letters.next().is_some() { start + "..." } else { start }
}
