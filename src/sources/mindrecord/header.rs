//! The JSON at the start of a data file.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use super::fields::Fields;
use super::index;
use super::medium::Medium;
use crate::error::{Error, Result, require};

const HEADER_SIZES: RangeInclusive<u64> = 16 << 10..=128 << 20;
const PAGE_SIZES: RangeInclusive<u64> = 32 << 10..=256 << 20;

pub(super) const MOST_SHARDS: usize = 1000;

/// The bytes of the length before the header and before each record.
pub(super) const PREFIX: usize = 8;

/// What all shards of a set have in common.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Layout {
    /// The columns.
    pub fields: Fields,
    /// Free text.
    pub description: String,
    /// The scalar fields whose values are copied into the index. `None` stands for all that can be.
    pub index_fields: Option<Vec<String>>,
    /// The room for the header, which lists the pages: 16 KiB to 128 MiB.
    pub header_size: u64,
    /// The size of a page, which no record may exceed: 32 KiB to 256 MiB.
    pub page_size: u64,
}

impl Layout {
    /// MindSpore's defaults: a header of 16 MiB, pages of 32 MiB, and every scalar in the index.
    pub fn new(fields: Fields) -> Self {
        let description = String::new();
        Self { fields, description, index_fields: None, header_size: 16 << 20, page_size: 32 << 20 }
    }

    /// Checks the sizes and the index fields.
    pub fn validate(&self) -> Result<()> {
        self.check_sizes()?;
        index::choose_fields(self).map(drop)
    }

    fn check_sizes(&self) -> Result<()> {
        for (name, size, range) in
            [("header", self.header_size, HEADER_SIZES), ("page", self.page_size, PAGE_SIZES)]
        {
            require!(
                range.contains(&size) && size.is_multiple_of(4),
                "the {name} size must be a multiple of 4 from {} to {}, not {size}",
                range.start(),
                range.end()
            );
        }
        Ok(())
    }

    pub(super) fn page_start(&self, page: u32) -> u64 {
        self.header_size + u64::from(page) * self.page_size
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) enum Version {
    /// Arrays of integers are stored as they are.
    #[serde(rename = "2.0")]
    Plain,
    /// Each integer of an array takes as few bytes as it needs.
    #[serde(rename = "3.0")]
    Packed,
}

/// MindSpore writes an empty list as null, so each list that may be empty is an `Option`.
#[derive(Serialize, Deserialize)]
pub(super) struct Header {
    pub header_size: u64,
    pub page_size: u64,
    pub version: Version,
    pub schema: [Described; 1],
    pub index_fields: Option<Vec<IndexField>>,
    /// The key must be there: a damaged one is no empty shard.
    #[serde(deserialize_with = "Option::deserialize")]
    pub page: Option<Vec<Page>>,
    pub shard_addresses: Vec<String>,
    pub shard_id: usize,
    #[serde(default)]
    pub compression_size: i64,
    /// Written as null. What a file has here is not kept, as that could take many times its size.
    #[serde(skip_deserializing)]
    pub statistics: (),
}

#[derive(Serialize, Deserialize)]
pub(super) struct Described {
    #[serde(default)]
    pub blob_fields: Option<Vec<String>>,
    #[serde(default)]
    pub desc: String,
    pub schema: Fields,
}

#[derive(Serialize, Deserialize)]
pub(super) struct IndexField {
    pub index_field: String,
    pub schema_id: u64,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) enum PageType {
    #[serde(rename = "BLOB_DATA")]
    Blob,
    #[serde(rename = "RAW_DATA")]
    Raw,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Page {
    pub page_id: u32,
    pub page_type: PageType,
    /// A blob page's group.
    pub page_type_id: u32,
    /// The bytes in use.
    pub page_size: u32,
    pub shard_id: usize,
    pub start_row_id: u64,
    pub end_row_id: u64,
    /// Where a raw page's groups start.
    pub row_group_ids: Option<Vec<GroupStart>>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct GroupStart {
    pub id: u32,
    pub offset: u32,
}

impl Header {
    pub fn read(medium: &Medium) -> Result<Self> {
        let broken = |cause: &dyn std::fmt::Display| {
            medium.broken(format_args!("not a whole MindRecord file: {cause}"))
        };
        let mut start = [0; PREFIX + 1];
        if medium.len() < start.len() as u64 {
            return Err(broken(&"it is too short for a header"));
        }
        medium.read_at(0, &mut start)?;
        let [length @ .., brace] = start;
        let length = u64::from_le_bytes(length);
        if length == 0 {
            return Err(broken(&"it has no header, as when its writer did not commit"));
        }
        if brace != b'{' || length > *HEADER_SIZES.end() {
            return Err(broken(&"it does not start with a header"));
        }
        if length > medium.len() - PREFIX as u64 {
            return Err(broken(&"it ends within its header"));
        }
        let mut json = vec![0; length as usize];
        medium.read_at(PREFIX as u64, &mut json)?;
        let header: Self =
            serde_json::from_slice(&json).map_err(|error| broken(&format_args!("in its header, {error}")))?;
        header.layout().check_sizes().map_err(|error| broken(&error))?;
        Ok(header)
    }

    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let json = serde_json::to_vec(self).map_err(Error::internal)?;
        let bytes = [&(json.len() as u64).to_le_bytes()[..], &json].concat();
        if bytes.len() as u64 > self.header_size {
            return Err(Error::pipeline(format_args!(
                "the header needs {} bytes, but its size is {}; raise the header size or the page size",
                bytes.len(),
                self.header_size
            )));
        }
        Ok(bytes)
    }

    pub fn layout(&self) -> Layout {
        let indexed = self.index_fields.iter().flatten().map(|field| field.index_field.clone());
        Layout {
            fields: self.schema[0].schema.clone(),
            description: self.schema[0].desc.clone(),
            index_fields: Some(indexed.collect()),
            header_size: self.header_size,
            page_size: self.page_size,
        }
    }
}
