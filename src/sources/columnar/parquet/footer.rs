//! The metadata at the end of a file.

use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions};
use parquet::arrow::{ArrowBinaryType, ArrowStringType};
use parquet::file::metadata::{ParquetMetaDataOptions, ParquetMetaDataReader, ParquetStatisticsPolicy};

use super::super::file::{Input, corrupt};
use super::thrift::Thrift;
use crate::error::{Error, Result};

/// The library builds a schema by recursion, and would overflow its stack.
const MOST_LEVELS: usize = 100;
/// The ids of the footer's list of schema elements, and of an element's number of children.
const SCHEMA: i64 = 2;
const CHILDREN: i64 = 5;

pub(super) fn read(input: &Input) -> Result<ArrowReaderMetadata> {
    let no_footer = || corrupt("its footer is missing");
    let end = input.size.checked_sub(8).ok_or_else(no_footer)?;
    if input.array(end + 4)? != *b"PAR1" {
        return Err(no_footer());
    }
    let len = u32::from_le_bytes(input.array(end)?).into();
    let footer = input.read(end.checked_sub(len).ok_or_else(no_footer)?, len)?;
    if schema_depth(Thrift(&footer)).ok_or_else(|| corrupt("its schema cannot be read"))? > MOST_LEVELS {
        return Err(Error::pipeline(format_args!(
            "its schema is nested more than {MOST_LEVELS} levels deep"
        )));
    }
    let no_statistics = ParquetMetaDataOptions::new()
        .with_column_stats_policy(ParquetStatisticsPolicy::SkipAll)
        .with_encoding_stats_policy(ParquetStatisticsPolicy::SkipAll);
    // Views point into the pages, so they copy nothing and have no offsets that could overflow at 2 GiB.
    let views = ArrowReaderOptions::new()
        .with_arrow_string_type(Some(ArrowStringType::Utf8View))
        .with_arrow_binary_type(Some(ArrowBinaryType::BinaryView));
    ParquetMetaDataReader::decode_metadata_with_options(&footer, Some(&no_statistics))
        .and_then(|metadata| ArrowReaderMetadata::try_new(metadata.into(), views))
        .map_err(corrupt)
}

/// The schema is a tree in depth-first order, each element with its number of children.
fn schema_depth(mut footer: Thrift) -> Option<usize> {
    footer.find(&mut 0, SCHEMA).filter(|&is_found| is_found)?;
    let (mut children_due, mut depth) = (Vec::<i64>::new(), 0);
    for _ in 0..footer.list()?.0 {
        let (mut id, mut children) = (0, 0);
        while footer.find(&mut id, CHILDREN)? {
            children = footer.signed()?;
        }
        while children_due.pop_if(|due| *due <= 0).is_some() {}
        if let Some(due) = children_due.last_mut() {
            *due -= 1;
        }
        children_due.push(children);
        depth = depth.max(children_due.len());
    }
    Some(depth)
}
