//! Finding the records of a text. A line ends at LF, CRLF or CR, and a table's marks are line numbers.

use std::borrow::Cow;
use std::mem::take;

use encoding_rs::{Encoding, UTF_16LE};

use super::encodings::is_wide;
use crate::error::{Error, Result};
use crate::limits::{self, Limit};
use crate::sources::records::table::Table;

/// The bytes that the first block must have, if the file has them.
pub(super) const HEAD_BYTES: usize = 32;

/// How files start that are text, but not the text that they stand for.
const STAND_INS: [(&str, &str); 2] = [
    ("version https://git-lfs.", "it is a Git LFS pointer; fetch the file with git lfs pull"),
    ("{\\rtf1", "it is rich text; save it as plain text"),
];

/// DOS and `copy` end a file with Ctrl-Z.
const END_OF_FILE: u8 = 0x1a;

/// How the fields of a CSV file are written.
#[derive(Clone, Copy, Debug)]
pub(in super::super) struct Dialect {
    pub delimiter: u8,
    /// Whether a quote at the start of a field encloses it.
    pub has_quoting: bool,
    /// Whether the spaces after a delimiter belong to that, and not to the field.
    pub is_spaced: bool,
}

/// Which lines are records.
#[derive(Clone, Copy, Debug)]
pub(in super::super) enum Grammar {
    /// Each that is not empty.
    Text,
    /// Each with more than spaces.
    Json,
    /// Each with more than spaces, after `skip_lines`. A quoted field may hold line ends. Lines of empty cells
    /// above the header and at the end are the margins of a spreadsheet, and no records.
    Csv { dialect: Dialect, skip_lines: u64, has_header: bool },
}

impl Grammar {
    #[inline]
    fn has_content(self, bytes: &[u8]) -> bool {
        match self {
            Self::Text => !bytes.is_empty(),
            Self::Json => bytes.iter().any(|byte| !b" \t".contains(byte)),
            Self::Csv { dialect, .. } => {
                bytes.iter().any(|byte| ![b' ', b'\t', dialect.delimiter].contains(byte))
            }
        }
    }

    fn has_delimiter(self, bytes: &[u8]) -> bool {
        matches!(self, Self::Csv { dialect, .. } if bytes.contains(&dialect.delimiter))
    }
}

/// Takes a file in blocks, which may end anywhere but within its first [`HEAD_BYTES`] or a UTF-16 unit.
///
/// Its own positions count the units after the byte order mark.
#[derive(Clone)]
pub(super) struct Scanner {
    pub grammar: Grammar,
    longest_line: u64,
    /// The one that was named, until the first block shows a byte order mark.
    pub encoding: &'static Encoding,
    bom: u64,
    pub bytes_fed: u64,
    /// Whether a CSV file's header counts as a record.
    pub keeps_header: bool,
    is_above_header: bool,
    table: Table,
    /// Where the next block starts, and the byte before that.
    position: u64,
    last_byte: u8,
    /// The last byte before the next block that is no space.
    last_visible: u8,
    line: u64,
    /// Where the current record starts, and on which line.
    start: u64,
    first_line: u64,
    has_content: bool,
    /// Whether it has cells, though none with content so far.
    has_empty_cells: bool,
    /// How many records there are up to the latest with content.
    filled: usize,
    /// The position and the line at which the latest line with content ended.
    content_end: (u64, u64),
    quoted: bool,
    /// The position after the latest closing quote. A quote there is an escaped one, and the field goes on.
    closed_at: u64,
}

impl Scanner {
    pub fn new(grammar: Grammar, encoding: &'static Encoding) -> Self {
        Self {
            grammar,
            longest_line: limits::max_line_bytes(),
            encoding,
            bom: 0,
            bytes_fed: 0,
            keeps_header: false,
            is_above_header: matches!(grammar, Grammar::Csv { has_header: true, .. }),
            table: Table::default(),
            position: 0,
            last_byte: 0,
            last_visible: 0,
            line: 1,
            start: 0,
            first_line: 1,
            has_content: false,
            has_empty_cells: false,
            filled: 0,
            content_end: (0, 0),
            quoted: false,
            closed_at: 0,
        }
    }

    fn unit(&self) -> usize {
        if is_wide(self.encoding) { 2 } else { 1 }
    }

    /// Names the scan, with every setting that changes its result.
    pub fn format(&self) -> String {
        format!("{:?} in {} up to {}", self.grammar, self.encoding.name(), self.longest_line)
    }

    pub fn feed(&mut self, whole: &[u8]) -> Result<()> {
        let is_first = self.bytes_fed == 0;
        self.bytes_fed += whole.len() as u64;
        if is_first {
            let (encoding, bom) = Encoding::for_bom(whole).unwrap_or((self.encoding, 0));
            (self.encoding, self.bom) = (encoding, bom as u64);
        }
        let block = self.narrowed(if is_first { &whole[self.bom as usize..] } else { whole });
        if is_first {
            self.begin(&block)?;
        }
        self.feed_units(&block)
    }

    /// One byte for each UTF-16 unit, the same one for ASCII, is all that is needed.
    fn narrowed<'a>(&self, block: &'a [u8]) -> Cow<'a, [u8]> {
        let narrow = |bytes: &[u8]| match (bytes, self.encoding == UTF_16LE) {
            (&[low, 0], true) | (&[0, low], false) => low,
            _ => u8::MAX,
        };
        if self.unit() == 1 { block.into() } else { block.chunks(2).map(narrow).collect() }
    }

    /// Looks at the first units of a file.
    fn begin(&mut self, head: &[u8]) -> Result<()> {
        if head.iter().take(2).any(|&unit| unit == 0) {
            let name = self.encoding.name();
            return Err(Error::pipeline(format_args!(
                "it is not {name} text; if it is text, name its encoding"
            )));
        }
        if let Some((_, cause)) = STAND_INS.iter().find(|(start, _)| head.starts_with(start.as_bytes())) {
            return Err(Error::pipeline(cause));
        }
        // This line tells Excel the delimiter.
        if let Grammar::Csv { dialect, skip_lines: skip_lines @ 0, .. } = &mut self.grammar
            && let [b's' | b'S', b'e' | b'E', b'p' | b'P', b'=', named, rest @ ..] =
                head.strip_prefix(b"\"").unwrap_or(head)
            && let [b'\r' | b'\n', ..] | [b'"', b'\r' | b'\n', ..] = rest
        {
            if *named != dialect.delimiter {
                return Err(Error::pipeline(format_args!(
                    "its first line says that {:?} separates the fields; give that as field_delim",
                    *named as char
                )));
            }
            *skip_lines = 1;
        }
        Ok(())
    }

    fn feed_units(&mut self, block: &[u8]) -> Result<()> {
        let has_quoting = matches!(self.grammar, Grammar::Csv { dialect, .. } if dialect.has_quoting);
        let (mut seen, longest) = (0, self.longest_line / self.unit() as u64);
        for at in memchr::memchr3_iter(b'\n', b'\r', if has_quoting { b'"' } else { b'\n' }, block) {
            self.note(&block[seen..at]);
            seen = at + 1;
            let position = self.position + at as u64;
            if block[at] == b'"' {
                self.quote(position, &block[..at]);
                continue;
            }
            self.line += u64::from((self.last_of(&block[..at]), block[at]) != (b'\r', b'\n'));
            if !self.quoted {
                if position - self.start > longest {
                    return Err(self.too_long());
                }
                if self.has_content {
                    self.content_end = (position, self.line);
                }
                self.end_record();
                (self.start, self.first_line) = (position + 1, self.line);
            }
        }
        self.note(&block[seen..]);
        self.position += block.len() as u64;
        (self.last_byte, self.last_visible) = (self.last_of(block), self.last_visible_of(block));
        if self.position - self.start > longest {
            return Err(self.too_long());
        }
        // Empty lines are read with the record before them. Line ends take time to count, and room in the table.
        let ((position, line), most) = (self.content_end, longest.max(1 << 20));
        if self.start - position > most || self.line - line > most / 32 {
            let empty = || Limit::LineBytes.refusal(&"too many empty lines follow each other");
            return Err(if self.quoted { self.too_long() } else { empty() });
        }
        Ok(())
    }

    /// The last byte so far, given the part of the block that has been passed.
    #[inline]
    fn last_of(&self, passed: &[u8]) -> u8 {
        passed.last().copied().unwrap_or(self.last_byte)
    }

    fn last_visible_of(&self, passed: &[u8]) -> u8 {
        passed.iter().rfind(|&&byte| byte != b' ').copied().unwrap_or(self.last_visible)
    }

    #[cold]
    fn too_long(&self) -> Error {
        Limit::LineBytes.refusal(if self.line > self.first_line + 1 {
            &"a quoted field is too long, or its quote is never closed"
        } else {
            &"the line is too long"
        })
    }

    #[inline]
    fn note(&mut self, bytes: &[u8]) {
        self.has_content = self.has_content || self.grammar.has_content(bytes);
        self.has_empty_cells =
            !self.has_content && (self.has_empty_cells || self.grammar.has_delimiter(bytes));
    }

    /// A quote opens a field only at its start, so that the one in `5" nail` is plain text.
    fn quote(&mut self, position: u64, passed: &[u8]) {
        let Grammar::Csv { dialect, skip_lines, .. } = self.grammar else { return };
        self.has_content = true;
        if self.quoted {
            (self.quoted, self.closed_at) = (false, position + 1);
        } else if self.line > skip_lines {
            let before = if dialect.is_spaced { self.last_visible_of(passed) } else { self.last_of(passed) };
            self.quoted = position == self.start || position == self.closed_at || before == dialect.delimiter;
        }
    }

    fn end_record(&mut self) {
        let (has_content, has_empty_cells) = (take(&mut self.has_content), take(&mut self.has_empty_cells));
        let is_record = match self.grammar {
            Grammar::Csv { skip_lines, .. } => {
                self.first_line > skip_lines && (has_content || (has_empty_cells && !self.is_above_header))
            }
            Grammar::Text | Grammar::Json => has_content,
        };
        if is_record && (!take(&mut self.is_above_header) || self.keeps_header) {
            self.table.starts.push(self.start);
            self.table.marks.push(self.first_line);
            if has_content {
                self.filled = self.table.starts.len();
            }
        }
    }

    /// The records that are complete and have not been taken yet, with their positions in bytes.
    pub fn take(&mut self) -> Table {
        let end = self.table.starts.get(self.filled).copied().unwrap_or(self.start);
        let mut table = Table::default();
        // Otherwise a long margin would be copied again for each block.
        if self.filled > 0 {
            table.starts = self.table.starts.split_off(self.filled);
            table.marks = self.table.marks.split_off(self.filled);
            std::mem::swap(&mut table, &mut self.table);
        }
        table.starts.push(end);
        let unit = self.unit() as u64;
        table.starts.iter_mut().for_each(|start| *start = self.bytes_fed.min(self.bom + *start * unit));
        self.filled = 0;
        table
    }

    /// Notes that the file has ended.
    pub fn finish(&mut self) -> Result<()> {
        if self.quoted {
            return Err(Error::pipeline(
                "a quoted field is never closed; the file is cut short, or needs literal_quotes",
            ));
        }
        if self.last_byte == END_OF_FILE {
            self.position -= 1;
            self.has_content &= self.position > self.start;
        }
        self.end_record();
        self.start = self.position;
        Ok(())
    }

    /// The line on which the record starts that is not complete yet.
    pub fn first_line(&self) -> u64 {
        self.first_line
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blocks_may_end_anywhere() {
        let text = b"\"title\r\na,b\r\n\r\n\"x\r\n\"\"\n\",5\" nail\n , \r1,\"\"\n,\n,";
        for size in 1..=text.len() {
            let dialect = Dialect { delimiter: b',', has_quoting: true, is_spaced: false };
            let grammar = Grammar::Csv { dialect, skip_lines: 1, has_header: true };
            let (mut scanner, mut records) = (Scanner::new(grammar, encoding_rs::UTF_8), Vec::new());
            for block in text.chunks(size).map(Some).chain([None]) {
                match block {
                    Some(block) => scanner.feed(block).unwrap(),
                    None => scanner.finish().unwrap(),
                }
                let table = scanner.take();
                records.extend(table.starts.into_iter().zip(table.marks));
            }
            assert_eq!(records, [(15, 4), (32, 7), (36, 8)]);
        }
    }
}
