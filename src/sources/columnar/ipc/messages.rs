//! Where the messages of an Arrow file lie. The file format lists them in a footer; a stream is walked through.

use std::sync::Arc;

use arrow_ipc::convert::try_fb_to_schema;
use arrow_ipc::{Message, MessageHeader, root_as_footer, root_as_message};
use arrow_schema::SchemaRef;

use super::super::file::{Input, corrupt};
use crate::error::{Error, Result};

const MAGIC: [u8; 6] = *b"ARROW1";
/// Precedes a message's length, except in the oldest files.
const MARKER: [u8; 4] = [0xff; 4];

/// Whether a file starts as either Arrow format does.
pub(in super::super) fn starts(input: &Input) -> bool {
    let is_stream = || {
        let header = Place::at(input, 0).ok()??.header(input).ok()?;
        Some(parse(&header).ok()?.header_type() == MessageHeader::Schema)
    };
    has_magic(input, 0) || input.array(0).is_ok_and(|start| start == MARKER) && is_stream() == Some(true)
}

fn has_magic(input: &Input, position: u64) -> bool {
    input.array(position).is_ok_and(|magic| magic == MAGIC)
}

pub(super) fn parse(header: &[u8]) -> Result<Message<'_>> {
    root_as_message(header).map_err(|error| corrupt(error.to_string().lines().next().unwrap_or_default()))
}

/// Where a message's header starts and where its body does.
#[derive(Clone, Copy)]
pub(super) struct Place {
    header: u64,
    pub body: u64,
}

impl Place {
    /// The message whose length is at `position`, or `None` for the end of a stream.
    fn at(input: &Input, position: u64) -> Result<Option<Self>> {
        let position = if input.array(position)? == MARKER { position + 4 } else { position };
        let (header, len) = (position + 4, u32::from_le_bytes(input.array(position)?).into());
        input.check(header, len)?;
        Ok((len > 0).then_some(Self { header, body: header + len }))
    }

    pub fn header(&self, input: &Input) -> Result<Vec<u8>> {
        input.read(self.header, self.body - self.header)
    }
}

pub(super) struct Dictionary {
    pub place: Place,
    pub id: i64,
    pub is_delta: bool,
}

pub(super) struct Contents {
    pub schema: SchemaRef,
    pub dictionaries: Vec<Dictionary>,
    /// Each record batch, and how many of the dictionary messages hold for it.
    pub batches: Vec<(Place, usize)>,
}

impl Contents {
    pub fn read(input: &Input) -> Result<Self> {
        if has_magic(input, 0) {
            Self::of_file(input)
        } else if input.array(0).is_ok_and(|start| start == MARKER) {
            Self::of_stream(input)
        } else if super::super::parquet::starts(input) {
            Err(Error::pipeline("it is a Parquet file; read it with ParquetDataset"))
        } else {
            Err(Error::pipeline("it is not an Arrow IPC file or stream"))
        }
    }

    fn new(schema: Option<arrow_ipc::Schema>) -> Result<Self> {
        let schema = schema.ok_or_else(|| corrupt("it has no schema"))?;
        if !schema.endianness().equals_to_target_endianness() {
            return Err(Error::pipeline("it has another byte order than this machine"));
        }
        let schema = Arc::new(try_fb_to_schema(schema).map_err(corrupt)?);
        Ok(Self { schema, dictionaries: Vec::new(), batches: Vec::new() })
    }

    /// Notes a message, and returns the position after it.
    fn add(&mut self, input: &Input, place: Place) -> Result<u64> {
        let header = place.header(input)?;
        let message = parse(&header)?;
        input.check(place.body, message.bodyLength() as u64)?;
        if let Some(dictionary) = message.header_as_dictionary_batch() {
            self.dictionaries.push(Dictionary { place, id: dictionary.id(), is_delta: dictionary.isDelta() });
        } else if message.header_type() == MessageHeader::RecordBatch {
            self.batches.push((place, self.dictionaries.len()));
        } else {
            return Err(corrupt(format_args!("it has a {:?} at {}", message.header_type(), place.header)));
        }
        Ok(place.body + message.bodyLength() as u64)
    }

    fn of_file(input: &Input) -> Result<Self> {
        let no_footer = || corrupt("its footer is missing");
        let end = input.size.checked_sub(10).filter(|end| has_magic(input, end + 4)).ok_or_else(no_footer)?;
        let len = u32::from_le_bytes(input.array(end)?).into();
        let footer = input.read(end.checked_sub(len).ok_or_else(no_footer)?, len)?;
        let footer = root_as_footer(&footer).map_err(|_| no_footer())?;
        let mut contents = Self::new(footer.schema())?;
        let batches = footer.recordBatches().ok_or_else(no_footer)?;
        for block in footer.dictionaries().into_iter().flatten().chain(batches) {
            let place =
                Place::at(input, block.offset() as u64)?.ok_or_else(|| corrupt("a message is missing"))?;
            contents.add(input, place)?;
        }
        Ok(contents)
    }

    fn of_stream(input: &Input) -> Result<Self> {
        let first = Place::at(input, 0)?.ok_or_else(|| corrupt("it has no schema"))?;
        let (mut contents, mut position) =
            (Self::new(parse(&first.header(input)?)?.header_as_schema())?, first.body);
        // Without the end marker, a stream that was cut between two messages would look whole.
        while position < input.size {
            match Place::at(input, position)? {
                Some(place) => position = contents.add(input, place)?,
                None if position + 8 == input.size => return Ok(contents),
                None => {
                    return Err(corrupt(format_args!("more follows the end of its stream at {position}")));
                }
            }
        }
        Err(corrupt(format_args!(
            "the end marker is missing after {} record batches",
            contents.batches.len()
        )))
    }
}
