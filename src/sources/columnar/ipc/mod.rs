//! Arrow IPC files: finding their messages, and decoding a record batch.

mod body;
mod messages;

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use arrow_array::{ArrayRef, RecordBatch};
use arrow_ipc::reader::{read_dictionary, read_record_batch};
use arrow_schema::Fields;
use body::Body;
pub(super) use messages::starts;
use messages::{Contents, Place};

use super::fields::Leaf;
use super::file::{Input, check_unpacked, corrupt};
use super::table::{Block, Format, Group, Paused, Shard};
use crate::error::Result;
use crate::storage::PerProcess;
use crate::sync::lock;

type Dictionaries = HashMap<i64, ArrayRef>;

pub(super) struct IpcFile {
    contents: Contents,
    /// The dictionaries that were used last, and the number of dictionary messages that they cover.
    dictionaries: PerProcess<Mutex<(usize, Arc<Dictionaries>)>>,
}

/// The positions of the columns' top-level fields, rising.
fn roots<'a>(leaves: impl IntoIterator<Item = &'a Leaf>) -> Vec<usize> {
    let mut roots: Vec<_> = leaves.into_iter().map(|leaf| leaf.root).collect();
    roots.sort_unstable();
    roots.dedup();
    roots
}

impl Format for IpcFile {
    fn open(input: &Input) -> Result<Self> {
        Ok(Self { contents: Contents::read(input)?, dictionaries: PerProcess::default() })
    }

    fn fields(&self) -> &Fields {
        self.contents.schema.fields()
    }

    fn groups(&self, input: &Input, leaves: &[Leaf]) -> Result<Vec<Group>> {
        let roots = roots(leaves);
        let group = |(place, _): &(Place, usize)| {
            let header = place.header(input)?;
            let body = Body::new(input, place, messages::parse(&header)?.header_as_record_batch())?;
            let columns = body.columns(self.fields(), &roots)?;
            let (stored, bytes) = body.sizes(columns.iter().flat_map(|column| column.buffers.clone()))?;
            let divisible = body.is_plain() && columns.iter().all(|column| column.is_divisible);
            if !divisible {
                check_unpacked("a record batch that must be decoded whole", stored, bytes)?;
            }
            Ok(Group { rows: body.rows()?, bytes, divisible })
        };
        self.contents.batches.iter().map(group).collect()
    }

    fn pauses(&self) -> bool {
        false
    }

    fn decode(
        &self,
        file: &Shard,
        block: &Block,
        leaves: &[&Leaf],
        _: &mut Option<Paused>,
    ) -> Result<RecordBatch> {
        let input = Input::of(&file.file)?;
        input.guard(|| {
            let (place, dictionaries) = &self.contents.batches[block.group];
            let (header, roots) = (place.header(&input)?, roots(leaves.iter().copied()));
            let message = messages::parse(&header)?;
            let body = Body::new(&input, place, message.header_as_record_batch())?;
            let columns = body.columns(self.fields(), &roots)?;
            let dictionaries = self.dictionaries(&input, *dictionaries)?;
            if body.is_plain() && columns.iter().all(|column| column.is_divisible) {
                let arrays = columns.iter().map(|column| {
                    Ok((column.field.name(), body.slice(column, block.rows.clone(), &dictionaries)?))
                });
                return RecordBatch::try_from_iter(arrays.collect::<Result<Vec<_>>>()?).map_err(corrupt);
            }
            let bytes = body.read(columns.iter().flat_map(|column| column.buffers.clone()))?;
            let schema = self.contents.schema.clone();
            read_record_batch(&bytes, body.batch, schema, &dictionaries, Some(&roots), &message.version())
                .map_err(corrupt)
        })
    }
}

impl IpcFile {
    /// The dictionaries as the first `count` dictionary messages leave them.
    fn dictionaries(&self, input: &Input, count: usize) -> Result<Arc<Dictionaries>> {
        let mut latest = lock(self.dictionaries.get());
        if latest.0 != count {
            let all = &self.contents.dictionaries[..count];
            let whole = all.iter().enumerate().filter(|(_, dictionary)| !dictionary.is_delta);
            let last_whole: HashMap<_, _> =
                whole.map(|(number, dictionary)| (dictionary.id, number)).collect();
            let (first, mut values) =
                if latest.0 < count { (latest.0, (*latest.1).clone()) } else { Default::default() };
            for (number, dictionary) in all.iter().enumerate().skip(first) {
                if last_whole.get(&dictionary.id).is_none_or(|&last| last <= number) {
                    self.add_dictionary(input, &dictionary.place, &mut values)?;
                }
            }
            *latest = (count, Arc::new(values));
        }
        Ok(latest.1.clone())
    }

    fn add_dictionary(&self, input: &Input, place: &Place, values: &mut Dictionaries) -> Result<()> {
        let header = place.header(input)?;
        let message = messages::parse(&header)?;
        let dictionary =
            message.header_as_dictionary_batch().ok_or_else(|| corrupt("a dictionary is missing"))?;
        let body = Body::new(input, place, dictionary.data())?;
        let (stored, unpacked) = body.sizes(body.all_buffers())?;
        check_unpacked("a dictionary", stored, unpacked)?;
        let bytes = body.read(body.all_buffers())?;
        read_dictionary(&bytes, dictionary, &self.contents.schema, values, &message.version())
            .map_err(corrupt)
    }
}
