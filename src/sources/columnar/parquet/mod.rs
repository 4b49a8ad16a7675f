//! Parquet files: the footer, and decoding part of a row group.

mod checked_pages;
mod footer;
mod levels;
mod pages;
mod thrift;

use arrow_array::RecordBatch;
use arrow_schema::Fields;
use pages::{GroupPages, PageIndexes};
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ParquetRecordBatchReader, RowSelector};
use parquet::arrow::{ProjectionMask, parquet_to_arrow_field_levels};
use parquet::basic::{CompressionCodec, Encoding, Type};
use parquet::errors::ParquetError;
use parquet::file::metadata::ColumnChunkMetaData;

use super::fields::Leaf;
use super::file::{Input, corrupt};
use super::table::{Block, Format, Group, Paused, Shard};
use crate::error::{Error, Result};
use crate::storage::PerProcess;

/// Whether a file starts as Parquet does.
pub(super) fn starts(input: &Input) -> bool {
    input.array(0).is_ok_and(|magic| magic == *b"PAR1")
}

pub(super) struct ParquetFile {
    metadata: ArrowReaderMetadata,
    page_indexes: PerProcess<PageIndexes>,
}

impl Format for ParquetFile {
    fn open(input: &Input) -> Result<Self> {
        if !starts(input) {
            return Err(Error::pipeline(match input.array(0) {
                Ok(magic) if magic == *b"PARE" => "it is encrypted, which is not supported",
                _ if super::ipc::starts(input) => "it is an Arrow file; read it with ArrowDataset",
                _ => "it is not a Parquet file",
            }));
        }
        Ok(Self { metadata: footer::read(input)?, page_indexes: PerProcess::default() })
    }

    fn fields(&self) -> &Fields {
        self.metadata.schema().fields()
    }

    fn groups(&self, input: &Input, leaves: &[Leaf]) -> Result<Vec<Group>> {
        let metadata = self.metadata.metadata();
        let rows: i128 = metadata.row_groups().iter().map(|group| i128::from(group.num_rows())).sum();
        let claimed = metadata.file_metadata().num_rows();
        if rows != claimed.into() {
            return Err(corrupt(format_args!("its row groups have {rows} rows, and not {claimed}")));
        }
        let least_row_bytes = leaves.iter().map(Leaf::least_row_bytes).fold(0, u64::saturating_add);
        let groups = metadata.row_groups().iter().enumerate().map(|(number, group)| {
            let misfit = || corrupt(format_args!("the sizes of row group {number} do not fit together"));
            let (rows, mut bytes) = (u64::try_from(group.num_rows()).map_err(|_| misfit())?, 0u64);
            for column in leaves.iter().flat_map(|leaf| leaf.stored.clone()).filter(|_| rows > 0) {
                let chunk = group.columns().get(column).ok_or_else(misfit)?;
                if chunk.compression_codec() == CompressionCodec::LZO {
                    return Err(Error::pipeline("it is compressed with LZO, which is not supported"));
                }
                let start = chunk.dictionary_page_offset().unwrap_or(chunk.data_page_offset());
                input.check(start as u64, chunk.compressed_size() as u64)?;
                bytes = bytes.saturating_add(decoded_bytes(chunk, rows).ok_or_else(misfit)?);
            }
            Ok(Group { rows, bytes: bytes.max(rows.saturating_mul(least_row_bytes)), divisible: true })
        });
        groups.collect()
    }

    fn pauses(&self) -> bool {
        true
    }

    fn decode(
        &self,
        file: &Shard,
        block: &Block,
        leaves: &[&Leaf],
        paused: &mut Option<Paused>,
    ) -> Result<RecordBatch> {
        let mut decoder = match paused
            .take()
            .and_then(|paused| paused.downcast::<(Input, ParquetRecordBatchReader)>().ok())
        {
            Some(decoder) => decoder,
            None => {
                let mut input = Input::of(&file.file)?;
                let group = self.metadata.metadata().row_group(block.group);
                let columns =
                    leaves.iter().flat_map(|leaf| leaf.stored.clone()).filter(|_| block.rows.start == 0);
                input.preload(
                    columns.map(|column| group.column(column).byte_range()).map(|(at, len)| at..at + len),
                )?;
                let reader = input.guard(|| self.reader(&input, block, leaves).map_err(corrupt))?;
                Box::new((input, reader))
            }
        };
        let (input, reader) = &mut *decoder;
        let batch =
            input.guard(|| reader.next().ok_or_else(|| corrupt("rows are missing"))?.map_err(corrupt))?;
        *paused = Some(decoder);
        Ok(batch)
    }
}

impl ParquetFile {
    /// A reader whose batches are this block and those after it in its row group.
    fn reader(
        &self,
        input: &Input,
        block: &Block,
        leaves: &[&Leaf],
    ) -> Result<ParquetRecordBatchReader, ParquetError> {
        let (metadata, stored) = (self.metadata.metadata(), self.metadata.parquet_schema());
        let mask = ProjectionMask::leaves(stored, leaves.iter().flat_map(|leaf| leaf.stored.clone()));
        let levels = parquet_to_arrow_field_levels(stored, mask, Some(self.fields()))?;
        let (start, rows) = (block.rows.start, metadata.row_group_num_rows(block.group)?);
        let pages =
            GroupPages { input, metadata, group: block.group, start, indexes: self.page_indexes.get() };
        let selection =
            (start > 0).then(|| vec![RowSelector::skip(start), RowSelector::select(rows - start)].into());
        ParquetRecordBatchReader::try_new_with_row_groups(&levels, &pages, block.rows.len(), selection)
    }
}

/// About what a column of a row group takes when it is decoded, unless its counts are impossible.
fn decoded_bytes(chunk: &ColumnChunkMetaData, rows: u64) -> Option<u64> {
    let (values, depth) = (u64::try_from(chunk.num_values()).ok()?, chunk.column_descr().max_rep_level());
    if values < rows || depth == 0 && values > rows {
        return None;
    }
    let (width, strings) = match chunk.column_type() {
        Type::BOOLEAN => (1, 0),
        Type::INT32 | Type::FLOAT => (4, 0),
        Type::INT64 | Type::INT96 | Type::DOUBLE => (8, 0),
        Type::FIXED_LEN_BYTE_ARRAY => (chunk.column_descr().type_length(), 0),
        Type::BYTE_ARRAY => {
            // Only prefix coding has to be expanded; views share a dictionary's strings.
            let is_expanded = chunk.encodings_mask().is_set(Encoding::DELTA_BYTE_ARRAY);
            (
                16,
                chunk
                    .unencoded_byte_array_data_bytes()
                    .filter(|_| is_expanded)
                    .unwrap_or(chunk.uncompressed_size()),
            )
        }
    };
    let offsets = rows.checked_mul(8 * u64::try_from(depth).ok()?)?;
    values.checked_mul(width.try_into().ok()?)?.checked_add(strings.try_into().ok()?)?.checked_add(offsets)
}
