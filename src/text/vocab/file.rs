//! Vocabulary files, which have a token on each line.
//!
//! Any text is such a file, and a token that is read wrongly only makes its word unknown. So the layouts that are
//! surely meant otherwise are refused here, where the line can still be named.

use std::ops::ControlFlow;
use std::path::Path;

use super::{SpecialTokens, Vocab};
use crate::error::{Error, Result, require};
use crate::text::input::quoted;
use crate::text::lines::{first_of_most, for_each_line_of, in_line, is_quoted};
use crate::text::token_list::TokenList;

/// What people put between a token and its count or id.
const SEPARATORS: [char; 4] = [' ', '\t', ',', ';'];

impl Vocab {
    /// Reads a text file. Each line is a token, and its number, from 0, is the id. Blank lines count, except at
    /// the end.
    pub fn from_file(path: impl AsRef<Path>) -> Result<Self> {
        Self::from_file_with(path, "", None, &SpecialTokens::None)
    }

    /// Like [`Vocab::from_file`], for the first `lines` lines, each cut off at any character of `delimiters`.
    pub fn from_file_with(
        path: impl AsRef<Path>,
        delimiters: &str,
        lines: Option<usize>,
        special: &SpecialTokens,
    ) -> Result<Self> {
        require!(lines != Some(0), "vocab_size must be at least 1, not 0");
        let path = path.as_ref();
        let in_file = |error: Error| error.at_record(path.display());
        if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json")) {
            return Err(in_file(Error::pipeline(
                "a vocabulary has a token on each line; for JSON, use from_dict or Tokenizer.from_file",
            )));
        }
        let list = read(path, delimiters, lines)?;
        let count = if lines == Some(list.len()) { list.len() } else { without_blank_end(&list) };
        if count < list.len() && matches!(special, SpecialTokens::Last(tokens) if !tokens.is_empty()) {
            let problem = "the blank lines from here on would shift the special tokens' ids; remove them, or \
                           keep them with vocab_size";
            return Err(in_file(in_line(count, problem)));
        }
        check_layout(&list, count).map_err(in_file)?;
        let tokens = list.iter().take(count).enumerate();
        // Some vocabularies start with an empty token, for padding.
        if let Some((index, _)) = tokens.clone().skip(1).find(|(_, token)| token.is_empty()) {
            log::warn!("{}: line {} is blank, and takes an id", path.display(), index + 1);
        }
        Self::around(special, |table| {
            let mut add = |(index, token)| table.extend([token]).map_err(|error| in_line(index, error));
            tokens.into_iter().try_for_each(&mut add).map_err(in_file)
        })
    }
}

/// The token of each line.
fn read(path: &Path, delimiters: &str, most: Option<usize>) -> Result<TokenList> {
    let (mut tokens, mut starts_with_names, mut counted) = (TokenList::default(), false, 0);
    for_each_line_of(path, |line| {
        let (token, rest) = cut(line, delimiters);
        let has_count = rest.split(|c| delimiters.contains(c)).any(is_number);
        require!(
            !token.is_empty() || rest.is_empty() || is_number(rest),
            "a delimiter stands before its token; remove it"
        );
        starts_with_names |= tokens.len() == 0 && !rest.trim().is_empty() && !has_count;
        counted += usize::from(has_count);
        tokens.push(token);
        Ok(if most == Some(tokens.len()) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
    })?;
    if starts_with_names && counted > 1 && counted + 1 >= without_blank_end(&tokens) {
        let problem = "it has a word where all others have a number; if it is a header, remove it";
        return Err(in_line(0, problem).at_record(path.display()));
    }
    Ok(tokens)
}

/// A line's token, and what follows its delimiter. In `,,5` the token is a delimiter itself.
fn cut<'a>(line: &'a str, delimiters: &str) -> (&'a str, &'a str) {
    let is_delimiter = |c| delimiters.contains(c);
    match line.split_once(is_delimiter) {
        Some(("", rest)) if rest.is_empty() || rest.starts_with(is_delimiter) => {
            (&line[..line.len() - rest.len()], rest.trim_start_matches(is_delimiter))
        }
        parts => parts.unwrap_or((line, "")),
    }
}

fn is_number(field: &str) -> bool {
    field.trim().parse::<f64>().is_ok()
}

/// The number of lines without the blank ones that editors leave at the end. A vocabulary of characters may end
/// with a space, and one that has the space may have longer runs too.
fn without_blank_end(list: &TokenList) -> usize {
    let has_spaces = list.position(" ").or(list.position("\t")).is_some();
    let is_token = |line: &str| !if has_spaces { line } else { line.trim_ascii() }.is_empty();
    (0..list.len()).rposition(|index| is_token(list.get(index))).map_or(0, |last| last + 1)
}

/// Fails unless the first `count` lines look like one token each.
fn check_layout(list: &TokenList, count: usize) -> Result<()> {
    let tokens = || list.iter().take(count);
    let refuse = |index, problem: &str| {
        let token = quoted(list.get(index));
        Err(in_line(index, format_args!("{token} {problem}. If it is meant as it is, use from_list")))
    };
    if count == 0 {
        return Err(Error::pipeline("it is empty"));
    }
    if count == 1 && list.get(0).trim_matches(SEPARATORS).contains(SEPARATORS) {
        return refuse(0, "is the only line; put each token on a line of its own");
    }
    if let Some(index) = first_of_most(tokens(), has_columns) {
        return refuse(index, "has columns, like most lines; put the token first, and name the delimiter");
    }
    if let Some(index) = first_of_most(tokens(), is_quoted) {
        return refuse(index, "is in quotes, like most lines; remove them");
    }
    // White space is meant where it tells two tokens apart.
    let padded = || tokens().enumerate().filter_map(|(index, token)| Some((index, unpadded(token)?)));
    if let Some((index, _)) = padded().next()
        && padded().all(|(_, bare)| list.position(bare).is_none())
    {
        return refuse(index, "has white space around it; remove that, or name the delimiter");
    }
    if count > 4 && tokens().zip(tokens().skip(1)).all(|(line, next)| line.is_empty() || next.is_empty()) {
        return Err(Error::pipeline("a blank line follows each token, and would take an id; remove them"));
    }
    Ok(())
}

fn has_columns(line: &str) -> bool {
    let mut fields = line.split(SEPARATORS).filter(|field| !field.is_empty());
    let ends = fields.next().zip(fields.next_back());
    ends.is_some_and(|(first, last)| is_number(first) || is_number(last) || line.contains('\t'))
}

/// A token without the white space around it, if it has both. Joining files leaves their byte order marks.
fn unpadded(token: &str) -> Option<&str> {
    let bare = token.trim_start_matches('\u{feff}').trim_matches([' ', '\t']);
    (!bare.is_empty() && bare.len() < token.len()).then_some(bare)
}
