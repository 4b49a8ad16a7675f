//! The source over a table of Parquet or Arrow files.

use std::borrow::Cow;
use std::sync::Arc;

use serde_json::Value;
use smallvec::{SmallVec, smallvec};
use xxhash_rust::xxh3::Xxh3;

use super::cache::{Cache, Decoded, Want};
use super::table::Table;
use super::{ArrowOptions, ParquetOptions};
use crate::contract::{Blocks, Chunk, ColumnOutputs, Context, Describe, Lease, Outputs, ReadColumns, Source};
use crate::error::{Error, Result};
use crate::storage::{self, Files, PerProcess};
use crate::tensor::Schema;

/// The source that [`ParquetOptions`] or [`ArrowOptions`] describes.
#[derive(Clone)]
pub struct Columnar {
    name: String,
    parameters: Option<Arc<Value>>,
    table: Arc<Table>,
    /// The table's columns that are read.
    columns: Vec<usize>,
    schema: Schema,
    pub(super) cache: Arc<PerProcess<Cache>>,
}

impl Columnar {
    /// Every column of some Parquet files.
    pub fn parquet(files: impl Into<Files>) -> Result<Self> {
        ParquetOptions { dataset_files: files.into(), ..ParquetOptions::default() }.source()
    }

    /// Every column of some Arrow files.
    pub fn arrow(files: impl Into<Files>) -> Result<Self> {
        ArrowOptions { dataset_files: files.into(), ..ArrowOptions::default() }.source()
    }

    pub(super) fn new(options: &impl Describe, table: Table) -> Self {
        Self {
            name: options.name().into_owned(),
            parameters: options.parameters().map(Arc::new),
            columns: (0..table.schema.columns().len()).collect(),
            schema: table.schema.clone(),
            table: Arc::new(table),
            cache: Arc::default(),
        }
    }

    fn want(&self, index: u64, slot: usize) -> Want {
        let block = self.table.block_of(index);
        Want { block, row: (index - self.table.rows_of(block).start) as usize, slot }
    }

    /// Calls `each` for every row, in the order in which their blocks are to be had.
    fn fetch(&self, wants: &mut [Want], mut each: impl FnMut(&Want, &Decoded) -> bool) {
        wants.sort_unstable();
        let mut wanted: SmallVec<_> = wants.chunk_by(|a, b| a.block == b.block).collect();
        let cache = self.cache.get();
        while !wanted.is_empty() {
            let found = if self.columns.is_empty() {
                smallvec![(wanted.remove(0), Ok(Arc::from([])))]
            } else {
                cache.take_some(&self.table, &self.columns, &mut wanted)
            };
            if !found.iter().all(|(wants, cells)| wants.iter().all(|want| each(want, cells))) {
                return;
            }
        }
    }

    fn write(&self, want: &Want, cells: &Decoded, outputs: &mut Outputs) -> Result<()> {
        let leaves = &self.table.shards[self.table.blocks[want.block].shard].leaves;
        let mut columns = cells.as_ref().map_err(Error::clone)?.iter().zip(&self.columns);
        columns.try_for_each(|(cells, &column)| cells.write(want.row, &leaves[column], outputs))
    }
}

impl Describe for Columnar {
    fn name(&self) -> Cow<'_, str> {
        Cow::Borrowed(&self.name)
    }

    fn parameters(&self) -> Option<Value> {
        self.parameters.as_deref().cloned()
    }
}

impl ReadColumns for Columnar {
    fn read_columns(&self, mut indices: &[u64], outputs: &mut ColumnOutputs, _: &mut Context) -> Result<()> {
        let mut wants = Vec::with_capacity(indices.len());
        while let Some(&first) = indices.first().filter(|_| !self.columns.is_empty()) {
            let block = self.table.block_of(first);
            let rows = self.table.rows_of(block);
            let within = indices.iter().take_while(|index| rows.contains(index));
            wants.clear();
            wants.extend(within.map(|index| Want { block, row: (index - rows.start) as usize, slot: 0 }));
            indices = &indices[wants.len()..];
            let mut found =
                self.cache.get().take_some(&self.table, &self.columns, &mut smallvec![&wants[..]]);
            let (cells, leaves) =
                (found.remove(0).1?, &self.table.shards[self.table.blocks[block].shard].leaves);
            for run in wants.chunk_by(|a, b| a.row + 1 == b.row) {
                for (position, (cells, &column)) in cells.iter().zip(&self.columns).enumerate() {
                    cells.write_run(
                        run[0].row..run[0].row + run.len(),
                        &leaves[column],
                        position,
                        outputs,
                    )?;
                }
            }
        }
        Ok(())
    }
}

impl Source for Columnar {
    fn schema(&self) -> &Schema {
        &self.schema
    }

    fn rows(&self) -> u64 {
        self.table.layout.ends.last().copied().unwrap_or(0)
    }

    fn read(&self, index: u64, outputs: &mut Outputs, _: &mut Context) -> Result<()> {
        let mut outcome = Ok(());
        self.fetch(&mut [self.want(index, 0)], |want, cells| {
            outcome = self.write(want, cells, outputs);
            true
        });
        outcome
    }

    fn read_chunk(&self, chunk: &mut dyn Chunk) {
        let mut wants: SmallVec<[Want; 256]> =
            (0..chunk.rows()).map(|slot| self.want(chunk.index(slot), slot)).collect();
        self.fetch(&mut wants, |want, cells| {
            chunk.compute(want.slot, &mut |_, outputs, _| self.write(want, cells, outputs));
            !chunk.is_cancelled()
        });
    }

    fn by_columns(&self) -> Option<&dyn ReadColumns> {
        Some(self)
    }

    fn locate(&self, index: u64) -> String {
        let shards = &self.table.shards;
        let shard = &shards[shards.partition_point(|shard| shard.first_row <= index) - 1];
        format!("row {} of {}", index - shard.first_row, shard.file.path.display())
    }

    fn fingerprint(&self) -> Result<Value> {
        let (Table { shards, layout, .. }, mut blocks) = (&*self.table, Xxh3::new());
        let files: Vec<_> = shards.iter().map(|shard| (&*shard.file.path, [shard.file.size()])).collect();
        layout.ends.iter().for_each(|end| blocks.update(&end.to_le_bytes()));
        let mut fingerprint = storage::fingerprint(&files);
        fingerprint["hash_of_blocks"] = format!("{:016x}", blocks.digest()).into();
        fingerprint["blocks_in_a_window"] = layout.window.into();
        Ok(fingerprint)
    }

    fn identity(&self) -> Result<Option<Value>> {
        storage::identity(self.table.shards.iter().map(|shard| &*shard.file))
    }

    fn select(&self, columns: &[usize]) -> Option<Arc<dyn Source>> {
        Some(Arc::new(Self {
            columns: columns.iter().map(|&column| self.columns[column]).collect(),
            schema: self.schema.select(columns),
            cache: Arc::default(),
            ..self.clone()
        }))
    }

    fn blocks(&self) -> Option<Blocks> {
        Some(self.table.layout.clone())
    }

    fn engage(&self) -> Result<Option<Lease>> {
        struct Run(Arc<PerProcess<Cache>>);
        impl Drop for Run {
            fn drop(&mut self) {
                self.0.get().end_run();
            }
        }
        self.cache.get().begin_run();
        Ok(Some(Box::new(Run(self.cache.clone()))))
    }
}
