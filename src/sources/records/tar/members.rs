//! Walking the members of a tar file, and grouping them into samples.
//!
//! A row's start and mark are the span of its first members. Those that lie elsewhere are in the notes.

use std::cell::Cell;
use std::collections::HashMap;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;

use ::tar::{Archive, Entry, EntryType};
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;
use xxhash_rust::xxh3::xxh3_128;

use crate::error::{Error, Result};
use crate::limits::Limit;
use crate::sources::records::faults::fatal;
use crate::sources::records::shard::Scan;
use crate::sources::records::table::Table;
use crate::sources::records::window::Window;
use crate::storage::{DataFile, Handle, is_fault, read_fault};

pub(super) const BLOCK: u64 = 512;

/// A member's header, with the extended header that Python's `tarfile` puts before it.
const READ_AHEAD: usize = 1536;

/// A member that belongs to a sample.
pub(super) struct Member<'a> {
    /// Its path up to the first dot of its file name, and what follows that dot, in lower case.
    pub key: &'a str,
    pub column: &'a str,
    /// Its bytes, unless it is a link.
    pub data: Option<Range<u64>>,
    /// Its headers and padded bytes.
    whole: Range<u64>,
}

pub(super) fn damaged(cause: io::Error) -> Error {
    match (is_fault(&cause), cause.kind()) {
        (true, _) | (_, io::ErrorKind::UnexpectedEof) => read_fault(cause),
        _ => Error::sample("a header is cut short or damaged, or this is no tar file").caused_by(cause),
    }
}

pub(super) fn no_end_marker() -> Error {
    Error::sample("the file is cut short: it has no end marker")
}

/// Bounds what the tar library reads on its way to a member. It keeps a long name in memory, of whatever length.
pub(super) fn check_headers(bytes: u64) -> Result<()> {
    Limit::LineBytes.check(bytes, "the headers and the padding before a member are too long")
}

/// Ends the input once [`check_headers`] fails for the count of bytes.
struct Metered<'a, R>(R, &'a Cell<u64>);

impl<R: Read> Read for Metered<'_, R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        check_headers(self.1.get()).map_err(io::Error::other)?;
        self.0.read(out).inspect(|&len| self.1.update(|count| count + len as u64))
    }
}

impl<R: Seek> Seek for Metered<'_, R> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.0.seek(to)
    }
}

pub(super) fn archive<R: Read>(input: R) -> Archive<R> {
    let mut archive = Archive::new(input);
    // Otherwise all but the first of some concatenated archives would be lost.
    archive.set_ignore_zeros(true);
    archive
}

/// Calls `visit` if an entry is a member, and returns where the entry ends. Folders, hidden files and names
/// without an ending belong to no sample. `span` is that of the archive, and `start` that of the entry's headers.
pub(super) fn visit_entry(
    mut entry: Entry<impl Read>,
    span: &Range<u64>,
    start: u64,
    visit: impl FnOnce(Member),
) -> Result<u64> {
    // In the pax format, a sparse file passes for a regular one that starts with a map of its holes.
    let has_holes = entry.header().entry_type().is_file()
        && entry.pax_extensions().map_err(damaged)?.is_some_and(|fields| {
            fields.flatten().any(|field| field.key_bytes().starts_with(b"GNU.sparse."))
        });
    let (kind, path) = (entry.header().entry_type(), entry.path_bytes());
    let name = String::from_utf8_lossy(&path);
    if has_holes || kind == EntryType::GNUSparse {
        return Err(Error::sample(format_args!("{name} is a sparse file, which cannot be read")));
    }
    let first = span.start + entry.raw_file_position();
    let data = first..first.saturating_add(entry.size());
    if data.end > span.end {
        return Err(Error::sample(format_args!("the file ends in the middle of {name}")));
    }
    let end = data.end.next_multiple_of(BLOCK);
    let data = match kind {
        EntryType::Regular | EntryType::Continuous => Some(data),
        EntryType::Link | EntryType::Symlink => None,
        _ => return Ok(end),
    };
    let name = name.trim_start_matches("./");
    let file_name = name.rsplit('/').next().unwrap_or(name);
    if let Some((stem, ending)) = file_name.split_once('.')
        && !stem.is_empty()
        && !ending.is_empty()
    {
        let key = &name[..name.len() - ending.len() - 1];
        visit(Member { key, column: &ending.to_lowercase(), data, whole: start..end });
    }
    Ok(end)
}

/// Calls `visit` for the members of `input`, which lies at `span` of a file. Returns where the last entry ends.
pub(super) fn walk(input: impl Read + Seek, span: Range<u64>, mut visit: impl FnMut(Member)) -> Result<u64> {
    let header_bytes = Cell::new(0);
    let mut archive = archive(Metered(input, &header_bytes));
    let mut entries = archive.entries_with_seek().map_err(damaged)?;
    entries.try_fold(span.start, |end, entry| {
        check_headers(header_bytes.take())?;
        visit_entry(entry.map_err(damaged)?, &span, end, &mut visit)
    })
}

/// Does [`walk`] over a span of a file.
pub(super) fn for_each_member(file: &Handle, span: Range<u64>, visit: impl FnMut(Member)) -> Result<u64> {
    walk(Window::new(file, span.clone(), READ_AHEAD), span, visit)
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Notes {
    /// Each ending in the order of its first appearance, and how many samples have it.
    pub columns: Vec<(String, u64)>,
    /// The further spans of samples whose members are not adjacent, sorted by row.
    pub scattered: Vec<(usize, Range<u64>)>,
}

#[derive(Default)]
struct Grouping {
    table: Table,
    notes: Notes,
    positions: HashMap<String, u32>,
    /// By the hash of its key, each sample's row and columns.
    samples: HashMap<u128, (usize, SmallVec<[u32; 4]>)>,
    latest_row: usize,
}

impl Grouping {
    fn add(&mut self, member: Member) {
        let Self { table, notes, .. } = self;
        let column = *self.positions.entry(member.column.to_owned()).or_insert_with(|| {
            notes.columns.push((member.column.to_owned(), 0));
            notes.columns.len() as u32 - 1
        });
        notes.columns[column as usize].1 += 1;
        let rows = table.starts.len();
        let (row, columns) =
            self.samples.entry(xxh3_128(member.key.as_bytes())).or_insert((rows, SmallVec::new()));
        // A name that comes again starts another sample, as in a shard that repeats some.
        if columns.contains(&column) {
            (*row, *columns) = (rows, SmallVec::new());
        }
        columns.push(column);
        if *row == rows {
            table.starts.push(member.whole.start);
            table.marks.push(member.whole.end);
        } else if *row == self.latest_row && table.marks[*row] == member.whole.start {
            table.marks[*row] = member.whole.end;
        } else {
            notes.scattered.push((*row, member.whole));
        }
        self.latest_row = *row;
    }
}

/// Takes a whole file at a time, since a sample's members may lie anywhere in it.
pub(super) struct Walking;

impl Scan for Walking {
    fn next(&self, input: &DataFile) -> Result<(Table, Option<Box<dyn Scan>>)> {
        let (size, mut grouping) = (input.size(), Grouping::default());
        let ended = input.with_file(|file| for_each_member(file, 0..size, |member| grouping.add(member)));
        let Grouping { mut table, mut notes, latest_row, .. } = grouping;
        ended.and_then(|end| if end + BLOCK <= size { Ok(()) } else { Err(no_end_marker()) }).map_err(
            |error| fatal(error, format_args!("{}, at or after sample {latest_row}", input.path.display())),
        )?;
        notes.scattered.sort_by_key(|(row, _)| *row);
        table.starts.push(size);
        table.notes = serde_json::to_vec(&notes).map_err(Error::internal)?;
        Ok((table, None))
    }

    fn accepts(&self, table: &Table) -> bool {
        let size = table.starts.last().copied().unwrap_or(0);
        let fits = |span: &Range<u64>| span.start <= span.end && span.end <= size;
        table.marks.len() == table.rows()
            && table.starts.iter().zip(&table.marks).all(|(&start, &end)| fits(&(start..end)))
            && serde_json::from_slice(&table.notes).is_ok_and(|Notes { columns, scattered }| {
                columns.iter().all(|(_, count)| *count <= table.rows() as u64)
                    && scattered.iter().all(|(_, span)| fits(span))
            })
    }
}
