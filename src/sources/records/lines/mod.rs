//! What the text formats share: their files, plain or compressed, and the records in those.

mod encodings;
mod scanner;

use std::path::{Path, PathBuf};

use encoding_rs::UTF_8;
pub(super) use encodings::Encodings;
pub(super) use scanner::{Dialect, Grammar};
use scanner::{HEAD_BYTES, Scanner};

use super::compression::{Compression, Plain};
use super::faults::{checked_len, fatal};
use super::indexed::{Decoder, Records};
use super::inputs::Inputs;
use super::shard::{STRETCH_BYTES, Scan};
use super::stream::{self, Open, Sequence, Streamed};
use super::table::Table;
use crate::contract::{Describe, Opened};
use crate::error::{Error, Result};
use crate::storage::{self, DataFile};
use crate::tensor::Schema;

const SCAN_BLOCK: u64 = 256 << 10;
/// Small, since every file's first block is read when a source opens.
const SEQUENCE_BLOCK: usize = 16 << 10;

/// The files of a text format.
pub(super) struct Texts {
    inputs: Inputs,
    /// As it is at the start of a file.
    scanner: Scanner,
    compressions: Vec<Option<Compression>>,
    pub encodings: Encodings,
}

impl Texts {
    pub fn open(inputs: Inputs, grammar: Grammar, encoding: Option<&str>) -> Result<Self> {
        let scanner = Scanner::new(grammar, encoding.map_or(Ok(UTF_8), encodings::named_encoding)?);
        let heads = storage::for_each_file(inputs.files.len(), |nth| {
            let (file, mut scanner, mut head) = (&inputs.files[nth], scanner.clone(), Vec::new());
            let compression = Compression::of(file)?;
            let read = Plain::open(file, compression)?.append(HEAD_BYTES, &mut head);
            let fed = read.and_then(|_| scanner.feed(&head));
            fed.map_err(|error| fatal(error, file.path.display())).map(|()| (compression, scanner.encoding))
        })?;
        let (compressions, encodings) = heads.into_iter().unzip();
        Ok(Self { inputs, scanner, compressions, encodings: Encodings(encodings) })
    }

    /// For a grammar that only the first line shows. Whether there is a header must stay the same.
    pub fn set_grammar(&mut self, grammar: Grammar) {
        self.scanner.grammar = grammar;
    }

    pub fn files(&self) -> &[DataFile] {
        &self.inputs.files
    }

    /// The way to read a file's records in order, with or without its header.
    pub fn sequences(&self, keeps_header: bool) -> impl Open + use<> {
        let (mut scanner, compressions) = (self.scanner.clone(), self.compressions.clone());
        scanner.keeps_header = keeps_header;
        move |file: &DataFile, number: usize| {
            Ok(Box::new(Lines {
                path: file.path.clone(),
                input: Some(Plain::open(file, compressions[number])?),
                scanner: scanner.clone(),
                buffer: Vec::new(),
                buffer_start: 0,
                found: Table::default(),
                next: 0,
            }) as Box<dyn Sequence>)
        }
    }

    /// The source. It is a stream if any file is compressed.
    pub fn opened(
        self,
        options: impl Describe + Send + Sync + 'static,
        schema: Schema,
        decoder: impl Decoder,
    ) -> Result<Opened> {
        if self.compressions.iter().all(Option::is_none) {
            let shards = self.inputs.into_shards(self.scanner.format(), self.scanner)?;
            return Ok(Records::opened(options, shards, schema, decoder));
        }
        let open = self.sequences(false);
        stream::survey(self.files().iter(), &open, |_, _| Ok(false))?;
        Streamed::opened(options, self.inputs, open, schema, decoder)
    }
}

impl Scan for Scanner {
    fn next(&self, file: &DataFile) -> Result<(Table, Option<Box<dyn Scan>>)> {
        let (mut scanner, mut block) = (self.clone(), Vec::new());
        let at_line = |error, scanner: &Scanner| fatal(error, place(&file.path, scanner.first_line()));
        let end = file.size().min(self.bytes_fed + STRETCH_BYTES);
        while scanner.bytes_fed < end {
            block.resize(SCAN_BLOCK.min(end - scanner.bytes_fed) as usize, 0);
            file.read_at(scanner.bytes_fed, &mut block)?;
            scanner.feed(&block).map_err(|error| at_line(error, &scanner))?;
        }
        if end < file.size() {
            return Ok((scanner.take(), Some(Box::new(scanner))));
        }
        scanner.finish().map_err(|error| at_line(error, &scanner))?;
        Ok((scanner.take(), None))
    }
}

struct Lines {
    path: PathBuf,
    /// `None` once it has ended.
    input: Option<Plain>,
    scanner: Scanner,
    /// The bytes of the records that were found last, and all that has been read after them.
    buffer: Vec<u8>,
    buffer_start: u64,
    found: Table,
    next: usize,
}

impl Lines {
    /// Drops the records that were found, and reads a block. Returns false after the last.
    fn refill(&mut self) -> Result<bool> {
        let Some(input) = &mut self.input else { return Ok(false) };
        let done = self.found.starts.last().copied().unwrap_or(0);
        if self.found.rows() > 0 {
            input.begin_record();
        }
        self.buffer.drain(..(done - self.buffer_start) as usize);
        self.buffer_start = done;
        let open_record = checked_len(self.buffer.len() as u64)?;
        if input.append(SEQUENCE_BLOCK, &mut self.buffer)? == 0 {
            self.input = None;
            self.scanner.finish()?;
        } else {
            self.scanner.feed(&self.buffer[open_record..])?;
        }
        (self.found, self.next) = (self.scanner.take(), 0);
        Ok(true)
    }
}

impl Sequence for Lines {
    fn advance(&mut self) -> Result<bool> {
        while self.next == self.found.rows() {
            if !self.refill().map_err(|error| fatal(error, place(&self.path, self.scanner.first_line())))? {
                return Ok(false);
            }
        }
        self.next += 1;
        Ok(true)
    }

    fn record(&self) -> &[u8] {
        let [start, end] = [self.next - 1, self.next].map(|nth| self.found.starts[nth] - self.buffer_start);
        &self.buffer[start as usize..end as usize]
    }

    fn place(&self) -> String {
        place(&self.path, self.found.marks[self.next - 1])
    }
}

fn place(path: &Path, line: u64) -> String {
    format!("{}, line {line}", path.display())
}

/// Where a record's own text starts: after the byte order mark that joining files leaves there.
#[inline]
pub(super) fn text_start(record: &str) -> Result<usize> {
    match record.as_bytes() {
        [0xef, 0xbb, 0xbf, ..] => Ok(3),
        [0, ..] => {
            Err(Error::sample("it starts with NUL; the file is damaged, incomplete, or partly UTF-16"))
        }
        _ => Ok(0),
    }
}

/// A text up to its first line end.
#[inline]
pub(super) fn first_line(text: &str) -> &str {
    memchr::memchr2(b'\n', b'\r', text.as_bytes()).map_or(text, |end| &text[..end])
}
