//! From a sample's members to its row, in a plain file or in memory.

use std::borrow::Cow;
use std::io::Cursor;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use serde_json::Value;
use smallvec::{SmallVec, smallvec};

use super::members::{self, Member, Notes, for_each_member};
use super::{KEY, TarOptions};
use crate::contract::{Context, Describe, Outputs, Source};
use crate::error::{Error, Result};
use crate::sources::records::faults::{checked_len, excerpt};
use crate::sources::records::indexed::Decoder;
use crate::sources::records::numbers::{self, Number};
use crate::sources::records::shard::{Place, Shards};
use crate::storage::{self, DataFile, Wanted, read_fault};
use crate::tensor::{DType, Schema, Spec, Tensor};

/// The members of one sample that are columns.
struct Found<'a> {
    schema: &'a Schema,
    key: String,
    /// For each column, its [`Member::data`].
    members: SmallVec<[Option<Option<Range<u64>>>; 4]>,
}

impl<'a> Found<'a> {
    fn new(schema: &'a Schema) -> Self {
        Self { schema, key: String::new(), members: smallvec![None; schema.columns().len()] }
    }

    fn note(&mut self, member: Member) {
        member.key.clone_into(&mut self.key);
        if let Some(column) = self.schema.names().position(|name| name == member.column) {
            self.members[column] = Some(member.data);
        }
    }

    fn write(self, read_at: impl Fn(u64, &mut [u8]) -> Result<()>, outputs: &mut Outputs) -> Result<()> {
        let key = &self.key;
        for (column, data) in self.schema.columns().iter().zip(self.members) {
            let name = &column.name;
            match data {
                _ if name == KEY => outputs.push(Tensor::from_texts(&[key], &[])?),
                Some(Some(data)) => {
                    let len = checked_len(data.end - data.start)?;
                    write_member(len, |bytes| read_at(data.start, bytes), &column.spec, outputs)?;
                }
                Some(None) => {
                    return Err(Error::sample(format_args!(
                        "{key}.{name} is a link; pack the files themselves"
                    )));
                }
                None => return Err(Error::sample(format_args!("it has no member {key}.{name}"))),
            }
        }
        Ok(())
    }
}

fn write_member(
    len: usize,
    read: impl FnOnce(&mut [u8]) -> Result<()>,
    spec: &Spec,
    outputs: &mut Outputs,
) -> Result<()> {
    let Some(dtype) = spec.dtype.filter(|_| spec.shape.as_ref().is_some_and(Vec::is_empty)) else {
        return read(outputs.alloc(&[len])?);
    };
    let mut bytes: SmallVec<[u8; 32]> = smallvec![0; len];
    read(&mut bytes)?;
    if dtype == DType::Bytes {
        outputs.push(Tensor::from_byte_strings(&[bytes], &[])?);
        return Ok(());
    }
    let text = str::from_utf8(&bytes)
        .map_err(|_| Error::sample(format_args!("a member is not UTF-8, as {dtype} needs")))?;
    let text = text.trim_start_matches('\u{feff}');
    if dtype == DType::Text {
        outputs.push(Tensor::from_texts(&[text], &[])?);
        return Ok(());
    }
    let no_number = || Error::sample(format_args!("a member holds {:?}, which is no {dtype}", excerpt(text)));
    numbers::write(outputs, dtype, &[], [Number::parse(text.trim()).ok_or_else(no_number)?])
}

/// Decodes a sample whose entries are in memory.
pub(super) struct Entries(pub Schema);

impl Decoder for Entries {
    type Scratch = ();

    fn decode(&self, entries: &[u8], _: usize, (): &mut (), outputs: &mut Outputs) -> Result<()> {
        let mut found = Found::new(&self.0);
        members::walk(Cursor::new(entries), 0..entries.len() as u64, |member| found.note(member))?;
        let read_at = |start, bytes: &mut [u8]| {
            bytes.copy_from_slice(&entries[start as usize..][..bytes.len()]);
            Ok(())
        };
        found.write(read_at, outputs)
    }

    fn select(&self, columns: &[usize]) -> Self {
        Self(self.0.select(columns))
    }
}

/// Plain files.
pub(super) struct Archives {
    pub shards: Shards,
    /// Each file's, once they are needed.
    notes: Box<[OnceLock<Notes>]>,
}

impl Archives {
    pub fn new(shards: Shards) -> Self {
        Self { notes: shards.files().map(|_| OnceLock::new()).collect(), shards }
    }

    /// The notes of the file that has this row.
    pub fn notes(&self, place: Place) -> Result<&Notes> {
        if let Some(notes) = self.notes[place.file].get() {
            return Ok(notes);
        }
        let notes = serde_json::from_slice(&place.table.notes).map_err(Error::internal)?;
        Ok(self.notes[place.file].get_or_init(|| notes))
    }

    /// The spans of a row's members.
    fn spans(&self, place: Place) -> Result<impl Iterator<Item = Range<u64>>> {
        let (Place { table, row, .. }, scattered) = (place, &self.notes(place)?.scattered);
        let further = scattered[scattered.partition_point(|(owner, _)| *owner < row)..].iter();
        let further = further.take_while(move |(owner, _)| *owner == row).map(|(_, span)| span.clone());
        Ok(std::iter::once(table.starts[row]..table.marks[row]).chain(further))
    }
}

/// Reads a sample's headers again to find its members, so that the table need not list them.
pub(super) struct Samples {
    pub options: Arc<TarOptions>,
    pub archives: Arc<Archives>,
    pub schema: Schema,
}

impl Describe for Samples {
    fn name(&self) -> Cow<'_, str> {
        self.options.name()
    }

    fn parameters(&self) -> Option<Value> {
        self.options.parameters()
    }
}

impl Source for Samples {
    fn schema(&self) -> &Schema {
        &self.schema
    }

    fn rows(&self) -> u64 {
        self.archives.shards.rows()
    }

    fn is_counted(&self) -> bool {
        self.archives.shards.is_counted()
    }

    fn count_to(&self, rows: u64) -> Result<()> {
        self.archives.shards.count_to(rows)
    }

    fn read(&self, index: u64, outputs: &mut Outputs, _: &mut Context) -> Result<()> {
        let (place, mut found) = (self.archives.shards.find(index), Found::new(&self.schema));
        self.archives.shards.file(place.file).with_file(|file| {
            for span in self.archives.spans(place)? {
                for_each_member(file, span, |member| found.note(member))?;
            }
            found.write(|start, bytes| file.read_exact_at(bytes, start).map_err(read_fault), outputs)
        })
    }

    fn is_remote(&self) -> bool {
        self.archives.shards.files().any(DataFile::is_remote)
    }

    fn want(&self, index: u64, wanted: &mut Wanted) {
        let place = self.archives.shards.find(index);
        let file = self.archives.shards.file(place.file);
        self.archives.spans(place).into_iter().flatten().for_each(|span| file.want(span, wanted));
    }

    fn locate(&self, index: u64) -> String {
        let Place { file, table, row, .. } = self.archives.shards.find(index);
        let (file, span, mut key) =
            (self.archives.shards.file(file), table.starts[row]..table.marks[row], None);
        let named =
            file.with_file(|file| for_each_member(file, span, |member| key = Some(member.key.to_owned())));
        let key = key.filter(|_| named.is_ok()).map(|key| format!(" ({key})")).unwrap_or_default();
        format!("{}, sample {row}{key}", file.path.display())
    }

    fn fingerprint(&self) -> Result<Value> {
        Ok(self.archives.shards.fingerprint())
    }

    fn identity(&self) -> Result<Option<Value>> {
        storage::identity(self.archives.shards.files())
    }

    fn check_unchanged(&self) -> Result<()> {
        self.archives.shards.files().try_for_each(DataFile::check_unchanged)
    }

    fn select(&self, columns: &[usize]) -> Option<Arc<dyn Source>> {
        let (options, archives) = (self.options.clone(), self.archives.clone());
        Some(Arc::new(Self { options, archives, schema: self.schema.select(columns) }))
    }
}
