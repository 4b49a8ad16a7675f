//! Reading records from the start of their files: the source over compressed files, and a look at the first rows.

use std::borrow::Cow;
use std::sync::Arc;

use serde_json::{Value, json};

use super::faults::no_rows;
use super::indexed::Decoder;
use super::inputs::Inputs;
use crate::contract::{Describe, Occasion, Opened, Reader, Sink, StreamSource, Workspace};
use crate::error::{Error, ErrorKind, Result, require};
use crate::rng::Rng;
use crate::storage::{self, DataFile};
use crate::tensor::Schema;

/// The records of one file, in order.
pub(super) trait Sequence {
    /// Moves to the next record, or returns false at the end. After an error there is no going on.
    fn advance(&mut self) -> Result<bool>;

    /// What the format's [`Decoder`] takes.
    fn record(&self) -> &[u8];

    /// The file and the record, for messages.
    fn place(&self) -> String;
}

/// Starts on a file, which has this number among the source's.
pub(super) trait Open:
    Fn(&DataFile, usize) -> Result<Box<dyn Sequence>> + Send + Sync + 'static
{
}

impl<F: Fn(&DataFile, usize) -> Result<Box<dyn Sequence>> + Send + Sync + 'static> Open for F {}

/// Shows `visit` the first records, each with its file's number, until it returns false. Fails if there are none.
pub(super) fn survey<'a>(
    files: impl ExactSizeIterator<Item = &'a DataFile> + Clone,
    open: &impl Open,
    mut visit: impl FnMut(&dyn Sequence, usize) -> Result<bool>,
) -> Result<()> {
    let mut has_rows = false;
    for (number, file) in files.clone().enumerate() {
        let mut records = open(file, number)?;
        while records.advance()? {
            has_rows = true;
            if !visit(&*records, number)? {
                return Ok(());
            }
        }
    }
    if has_rows { Ok(()) } else { Err(no_rows(files)) }
}

pub(super) struct Streamed<D>(Arc<Parts<D>>);

struct Parts<D> {
    options: Box<dyn Describe + Send + Sync>,
    inputs: Inputs,
    open: Box<dyn Open>,
    schema: Schema,
    decoder: D,
}

impl<D: Decoder> Streamed<D> {
    pub fn opened(
        options: impl Describe + Send + Sync + 'static,
        inputs: Inputs,
        open: impl Open,
        schema: Schema,
        decoder: D,
    ) -> Result<Opened> {
        require!(inputs.index_dir.is_none(), "compressed files have no offset tables; leave index_dir out");
        let parts = Parts { options: Box::new(options), inputs, open: Box::new(open), schema, decoder };
        Ok(Opened::Stream(Arc::new(Self(Arc::new(parts)))))
    }
}

impl<D> Describe for Streamed<D> {
    fn name(&self) -> Cow<'_, str> {
        self.0.options.name()
    }

    fn parameters(&self) -> Option<Value> {
        self.0.options.parameters()
    }
}

impl<D: Decoder> StreamSource for Streamed<D> {
    fn schema(&self) -> &Schema {
        &self.0.schema
    }

    fn has_checkpoints(&self) -> bool {
        self.0.inputs.files.len() > 1
    }

    fn fingerprint(&self) -> Result<Value> {
        let Inputs { files, shuffle_files, .. } = &self.0.inputs;
        let mut fingerprint =
            storage::fingerprint(&files.iter().map(|file| (&*file.path, [file.size()])).collect::<Vec<_>>());
        fingerprint["shuffle_files"] = (*shuffle_files).into();
        Ok(fingerprint)
    }

    fn identity(&self) -> Result<Option<Value>> {
        storage::identity(self.0.inputs.files.iter())
    }

    fn is_random(&self) -> bool {
        self.0.inputs.shuffle_files && self.0.inputs.files.len() > 1
    }

    fn open(&self, key: u64, checkpoint: Option<&Value>) -> Result<Box<dyn Reader>> {
        let mut order: Vec<_> = (0..self.0.inputs.files.len()).collect();
        if self.0.inputs.shuffle_files {
            let mut rng = Rng::new(key);
            (1..order.len()).for_each(|last| order.swap(last, rng.below(last as u64 + 1) as usize));
        }
        let files_done = checkpoint.map_or(Some(0), |checkpoint| checkpoint["files_done"].as_u64());
        Ok(Box::new(Pass {
            source: self.0.clone(),
            order,
            files_done: files_done
                .ok_or_else(|| Error::pipeline("the state does not say which file is next"))?
                as usize,
            records: None,
            workspace: Workspace::default(),
            scratch: D::Scratch::default(),
        }))
    }
}

struct Pass<D: Decoder> {
    source: Arc<Parts<D>>,
    order: Vec<usize>,
    files_done: usize,
    records: Option<Box<dyn Sequence>>,
    workspace: Workspace,
    scratch: D::Scratch,
}

impl<D: Decoder> Reader for Pass<D> {
    fn read(&mut self, sink: &mut dyn Sink) -> Result<bool> {
        let Parts { inputs, open, schema, decoder, .. } = &*self.source;
        while sink.wants() {
            let Some(&file) = self.order.get(self.files_done) else { return Ok(false) };
            let records = match &mut self.records {
                Some(records) => records,
                closed => closed.insert(open(&inputs.files[file], file)?),
            };
            if !records.advance()? {
                (self.records, self.files_done) = (None, self.files_done + 1);
                sink.checkpoint(json!({"files_done": self.files_done}));
                continue;
            }
            let mut row = Vec::with_capacity(schema.columns().len());
            let (mut outputs, _) = self.workspace.prepare(Occasion::default(), &mut row, None);
            match decoder.decode(records.record(), file, &mut self.scratch, &mut outputs) {
                Ok(()) => sink.push(row),
                Err(error) if error.kind() == ErrorKind::Sample => {
                    sink.push_bad(error.at_record(records.place()))
                }
                Err(error) => return Err(error.at_record(records.place())),
            }
        }
        Ok(true)
    }
}
