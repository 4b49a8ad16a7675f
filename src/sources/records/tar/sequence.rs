//! The samples of a tar file that is read from its start. The members of each must be adjacent.

use std::io::{self, Read};
use std::path::PathBuf;

use super::members::{self, BLOCK, Member};
use crate::error::{Error, Result};
use crate::sources::records::compression::{Compression, Plain};
use crate::sources::records::faults::{checked_len, fatal};
use crate::sources::records::stream::{Open, Sequence};
use crate::storage::DataFile;

pub(super) fn sequences(compressions: Vec<Option<Compression>>) -> impl Open {
    move |file: &DataFile, number: usize| {
        let input = Plain::open(file, compressions[number])?;
        let input = Recording { input, bytes: Vec::new(), entry_start: 0, failure: None };
        let path = file.path.clone();
        Ok(Box::new(Adjacent { path, input, end: 0, key: String::new(), following: None, begun: 0 })
            as Box<dyn Sequence>)
    }
}

/// Keeps the bytes that the tar library reads, and the error that it would turn into text.
struct Recording {
    input: Plain,
    bytes: Vec<u8>,
    /// Where in those the entry starts whose headers are being read.
    entry_start: usize,
    failure: Option<Error>,
}

impl Recording {
    fn append(&mut self, len: u64) -> Result<u64> {
        checked_len(len.saturating_add(self.bytes.len() as u64))?;
        Ok(self.input.append(len as usize, &mut self.bytes)? as u64)
    }
}

impl Read for Recording {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let start = self.bytes.len();
        let len = members::check_headers((start - self.entry_start) as u64)
            .and_then(|()| self.append(out.len() as u64))
            .map_err(|error| io::Error::other(self.failure.insert(error).clone()))?;
        out[..len as usize].copy_from_slice(&self.bytes[start..]);
        Ok(len as usize)
    }
}

/// A sample's record is its entries, as they are in the archive.
struct Adjacent {
    path: PathBuf,
    /// It holds the latest sample up to `end`, and then the first member of the next.
    input: Recording,
    end: usize,
    key: String,
    /// The key and the column of that member.
    following: Option<(String, String)>,
    begun: u64,
}

impl Adjacent {
    /// Reads an entry, and returns false at the end. If it is a member, it becomes the following one.
    fn read_entry(&mut self) -> Result<bool> {
        self.input.entry_start = self.input.bytes.len();
        let start = self.input.entry_start as u64;
        let mut archive = members::archive(&mut self.input);
        let entry =
            archive.entries().and_then(|mut entries| entries.next().transpose()).map_err(members::damaged);
        let note = |member: Member| self.following = Some((member.key.to_owned(), member.column.to_owned()));
        let visit = |entry| members::visit_entry(entry, &(start..1 << 62), start, note);
        let end = entry.and_then(|entry| entry.map(visit).transpose());
        let Some(end) = end.map_err(|error| self.input.failure.take().unwrap_or(error))? else {
            let has_marker = self.input.bytes.len() as u64 >= start + BLOCK;
            return if has_marker { Ok(false) } else { Err(members::no_end_marker()) };
        };
        let missing = end - self.input.bytes.len() as u64;
        if self.input.append(missing)? < missing {
            return Err(Error::sample("the file ends in the middle of a member"));
        }
        Ok(true)
    }

    fn read_sample(&mut self) -> Result<bool> {
        if self.begun > 1 && self.following.is_none() {
            return Ok(false);
        }
        self.input.bytes.drain(..std::mem::take(&mut self.end));
        self.input.input.begin_record();
        let mut columns = Vec::new();
        loop {
            // A name that comes again starts another sample, as in a shard that repeats some.
            let belongs = |(key, column): &mut (String, String)| {
                columns.is_empty() || (*key == self.key && !columns.contains(column))
            };
            if let Some((key, column)) = self.following.take_if(belongs) {
                (self.key, self.end) = (key, self.input.bytes.len());
                columns.push(column);
            }
            if self.following.is_some() || !self.read_entry()? {
                return Ok(!columns.is_empty());
            }
        }
    }
}

impl Sequence for Adjacent {
    fn advance(&mut self) -> Result<bool> {
        self.begun += 1;
        let outcome = self.read_sample();
        outcome.map_err(|error| {
            fatal(error, format_args!("{}, at or after sample {}", self.path.display(), self.begun - 1))
        })
    }

    fn record(&self) -> &[u8] {
        &self.input.bytes[..self.end]
    }

    fn place(&self) -> String {
        format!("{}, sample {} ({})", self.path.display(), self.begun - 1, self.key)
    }
}
