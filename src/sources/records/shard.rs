//! The files of a source, each with its offset table, which grows as rows are asked for.
//!
//! A table is made a stretch of its file at a time, and a stretch never changes once it is there. So reading takes
//! no lock while the table grows, and threads that scan together, or across a fork, at worst repeat some work.

use std::ops::Range;
use std::sync::OnceLock;

use serde_json::Value;

use super::faults::{checked_len, no_rows};
use super::table::{Store, Table};
use crate::error::Result;
use crate::storage::{self, DataFile};

/// How much of a file is scanned at a time. Data of this size in all is scanned when it is opened.
pub(super) const STRETCH_BYTES: u64 = 16 << 20;

/// A search for the records of a file, at some point of it.
pub(super) trait Scan: Send + Sync {
    /// The table of at least the next [`STRETCH_BYTES`] with the scan that goes on from there, or that of all
    /// the rest.
    fn next(&self, file: &DataFile) -> Result<(Table, Option<Box<dyn Scan>>)>;

    /// Whether it could have made the marks and notes of a stored table.
    fn accepts(&self, _table: &Table) -> bool {
        true
    }
}

struct Stretch {
    table: Table,
    /// Counted within the file.
    first_row: u64,
    rest: Option<Box<dyn Scan>>,
}

impl Stretch {
    fn end(&self) -> u64 {
        self.first_row + self.table.rows() as u64
    }
}

struct Shard {
    file: DataFile,
    /// As many as the file can need. They are set in order.
    stretches: Box<[OnceLock<Stretch>]>,
    /// The row after its last, among those of all files.
    end: OnceLock<u64>,
}

impl Shard {
    fn scanned(&self) -> usize {
        self.stretches.partition_point(|stretch| stretch.get().is_some())
    }

    fn latest(&self) -> Option<&Stretch> {
        self.stretches[self.scanned().checked_sub(1)?].get()
    }
}

/// Where a row lies.
#[derive(Clone, Copy)]
pub(super) struct Place<'a> {
    pub file: usize,
    /// The table that has it, and its position there.
    pub table: &'a Table,
    pub row: usize,
    /// Its number in the file.
    pub number: u64,
}

impl Place<'_> {
    /// From the start of the record that lies so many rows ahead to the start of the next, if the table has it.
    #[inline]
    pub fn span(&self, ahead: u64) -> Option<Range<u64>> {
        let [start, end] = *self.table.starts.get(self.row.checked_add(ahead as usize)?..)?.first_chunk()?;
        Some(start..end)
    }
}

/// The rows of several files, numbered through.
pub(super) struct Shards {
    shards: Vec<Shard>,
    store: Store,
    /// The scan of a file from its start.
    scan: Box<dyn Scan>,
}

impl Shards {
    /// Fails if there is no row at all.
    pub fn new(files: Vec<DataFile>, store: Store, scan: impl Scan + 'static) -> Result<Self> {
        let is_small = files.iter().map(DataFile::size).fold(0, u64::saturating_add) <= STRETCH_BYTES;
        let shard = |file: DataFile| Shard {
            stretches: (0..=file.size() / STRETCH_BYTES).map(|_| OnceLock::new()).collect(),
            file,
            end: OnceLock::new(),
        };
        let shards = Self { shards: files.into_iter().map(shard).collect(), store, scan: Box::new(scan) };
        shards.count_to(if is_small { u64::MAX } else { 1 })?;
        if shards.rows() == 0 {
            return Err(no_rows(shards.files()));
        }
        Ok(shards)
    }

    pub fn files(&self) -> impl ExactSizeIterator<Item = &DataFile> + Clone {
        self.shards.iter().map(|shard| &shard.file)
    }

    #[inline]
    pub fn file(&self, file: usize) -> &DataFile {
        &self.shards[file].file
    }

    /// How many files from the first on are scanned to their end.
    fn counted(&self) -> usize {
        self.shards.partition_point(|shard| shard.end.get().is_some())
    }

    pub fn is_counted(&self) -> bool {
        self.counted() == self.shards.len()
    }

    /// The first row of a file, once those before it are counted.
    #[inline]
    fn start_of(&self, file: usize) -> u64 {
        file.checked_sub(1).and_then(|previous| self.shards[previous].end.get()).copied().unwrap_or(0)
    }

    /// The rows that have been found.
    pub fn rows(&self) -> u64 {
        let file = self.counted();
        self.start_of(file) + self.shards.get(file).and_then(Shard::latest).map_or(0, Stretch::end)
    }

    /// Scans on until so many rows are found, or all.
    pub fn count_to(&self, rows: u64) -> Result<()> {
        if rows == u64::MAX {
            let rest = &self.shards[self.counted()..];
            storage::for_each_file(rest.len(), |nth| {
                while self.extend(&rest[nth])?.rest.is_some() {}
                Ok(())
            })?;
        }
        while let file = self.counted()
            && file < self.shards.len()
        {
            let shard = &self.shards[file];
            match shard.latest() {
                Some(last) if last.rest.is_none() => drop(shard.end.set(self.start_of(file) + last.end())),
                _ if self.rows() >= rows => break,
                _ => drop(self.extend(shard)?),
            }
        }
        Ok(())
    }

    /// Adds a stretch to a file's table unless that is whole, and returns the latest.
    fn extend<'a>(&self, shard: &'a Shard) -> Result<&'a Stretch> {
        let nth = shard.scanned();
        let (scan, first_row) = match nth.checked_sub(1).and_then(|latest| shard.stretches[latest].get()) {
            Some(latest @ Stretch { rest: Some(scan), .. }) => (scan, latest.end()),
            Some(last) => return Ok(last),
            None => match self.store.load(&shard.file).filter(|table| self.scan.accepts(table)) {
                Some(table) => {
                    return Ok(shard.stretches[0].get_or_init(|| Stretch {
                        table,
                        first_row: 0,
                        rest: None,
                    }));
                }
                None => (&self.scan, 0),
            },
        };
        let (mut table, rest) =
            scan.next(&shard.file).map_err(|error| error.at_record(shard.file.path.display()))?;
        table.starts.shrink_to_fit();
        table.marks.shrink_to_fit();
        let stretch = shard.stretches[nth].get_or_init(|| Stretch { table, first_row, rest });
        if stretch.rest.is_none() {
            let tables: Vec<_> =
                shard.stretches.iter().map_while(OnceLock::get).map(|it| &it.table).collect();
            self.store.keep(&shard.file, &tables);
        }
        Ok(stretch)
    }

    /// The place of a row that has been found.
    #[inline]
    pub fn find(&self, index: u64) -> Place<'_> {
        let file = self.shards.partition_point(|shard| shard.end.get().is_some_and(|&end| end <= index));
        let (stretches, number) = (&self.shards[file].stretches, index - self.start_of(file));
        let nth = stretches.partition_point(|stretch| stretch.get().is_some_and(|it| it.end() <= number));
        let Stretch { table, first_row, .. } = stretches[nth].get().expect("the row has been found");
        Place { file, table, row: (number - first_row) as usize, number }
    }

    /// A row's file, and its line if the marks are lines, or else its number in the file.
    pub fn locate(&self, index: u64) -> String {
        let Place { file, table, row, number } = self.find(index);
        let path = self.file(file).path.display();
        table
            .marks
            .get(row)
            .map_or_else(|| format!("{path}, record {number}"), |line| format!("{path}, line {line}"))
    }

    pub fn fingerprint(&self) -> Value {
        let rows = |shard: &Shard| shard.latest().map_or(0, Stretch::end);
        let facts = self.shards.iter().map(|shard| (&*shard.file.path, [shard.file.size(), rows(shard)]));
        storage::fingerprint(&facts.collect::<Vec<_>>())
    }

    /// Reads a span of a file into the start of `buffer`, which only ever grows.
    pub fn read<'a>(&self, file: usize, span: Range<u64>, buffer: &'a mut Vec<u8>) -> Result<&'a [u8]> {
        let len = checked_len(span.end - span.start)?;
        if buffer.len() < len {
            buffer.resize(len, 0);
        }
        self.file(file).read_at(span.start, &mut buffer[..len])?;
        Ok(&buffer[..len])
    }
}
