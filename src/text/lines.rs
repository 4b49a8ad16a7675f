//! Reading vocabularies, dictionaries and word vectors, a line at a time.

use std::fmt::Display;
use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::ops::ControlFlow;
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::error::{Error, ErrorKind, Result};
use crate::limits::Limit;

/// Like [`for_each_line`], with the file's name in each error.
pub(super) fn for_each_line_of(
    path: &Path,
    visit: impl FnMut(&str) -> Result<ControlFlow<()>>,
) -> Result<()> {
    let file = File::open(path).map_err(|cause| Error::io(path, cause))?;
    for_each_line(file, visit).map_err(|error| error.at_record(path.display()))
}

/// Visits the lines, blank ones too, without their ends. The text is UTF-8, or UTF-16 with a byte order mark. An
/// error of `visit` gets the number of the line.
pub(super) fn for_each_line(
    input: impl Read,
    mut visit: impl FnMut(&str) -> Result<ControlFlow<()>>,
) -> Result<()> {
    let io = |cause: std::io::Error| Error::new(ErrorKind::Io, &cause).caused_by(cause);
    let input = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(input);
    let mut input = BufReader::with_capacity(1 << 16, input);
    let (mut bytes, mut index, most) = (Vec::new(), 0, Limit::LineBytes.get().saturating_add(1));
    while input.by_ref().take(most).read_until(b'\n', &mut bytes).map_err(io)? > 0 {
        let is_all = index == 0 && input.fill_buf().map_err(io)?.is_empty();
        let text = text_of(&bytes, index).map_err(|error| in_line(index, error))?;
        // A carriage return alone ends a line only where no line feed parts two lines.
        if !is_all && text.contains('\r') {
            return Err(in_line(
                index,
                "it holds a carriage return; save the file with one kind of line end",
            ));
        }
        for line in text.split('\r') {
            if visit(line).map_err(|error| in_line(index, error))?.is_break() {
                return Ok(());
            }
            index += 1;
        }
        bytes.clear();
    }
    Ok(())
}

/// The error for a problem of the line that has `index` lines before it.
pub(super) fn in_line(index: usize, problem: impl Display) -> Error {
    Error::pipeline(format_args!("line {}: {problem}", index + 1))
}

fn text_of(line: &[u8], index: usize) -> Result<&str> {
    Limit::LineBytes.check(line.len() as u64, "it is too long")?;
    let not_text =
        || Error::value("it is not UTF-8; save the file as that, or unpack it if it is compressed");
    let text = str::from_utf8(line).map_err(|_| not_text())?;
    let text = match text.strip_suffix('\n') {
        // Windows makes CR CR LF of a CR LF that is written as text.
        Some(text) => text.trim_end_matches('\r'),
        None => text.strip_suffix('\r').unwrap_or(text),
    };
    // Latin letters in UTF-16 without a mark are valid UTF-8 too. Further on, a NUL may be dirt from a corpus.
    if index < 2 && text.len() > 1 && text.contains('\0') { Err(not_text()) } else { Ok(text) }
}

/// Whether a token is in quotes, as in R's tables and in the lists of programs.
pub(super) fn is_quoted(token: &str) -> bool {
    matches!(token.trim_end_matches(',').as_bytes(), [b'"', _, .., b'"'] | [b'\'', _, .., b'\''])
}

/// The position of the first word that passes a test, if most do. A few odd words are usual, but a majority shows
/// that a file has another layout than it is read with.
pub(super) fn first_of_most<'a>(
    words: impl Iterator<Item = &'a str> + Clone,
    is_odd: impl Fn(&str) -> bool,
) -> Option<usize> {
    let odd = words.clone().filter(|word| is_odd(word)).count();
    let all = words.clone().filter(|word| !word.is_empty()).count();
    words.into_iter().position(is_odd).filter(|_| all > 1 && 2 * odd > all)
}
