//! The pages of one column of a row group, each checked before it is unpacked or decoded.
//!
//! The library allocates whatever size or count a page claims, and it unpacks gzip and Brotli to their end, however
//! far that is. So it gets each header only once that has passed, and takes those two codecs for no compression.

use std::io::{self, Cursor, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use bytes::Bytes;
use flate2::bufread::MultiGzDecoder;
use parquet::basic::{CompressionCodec, Encoding, Type};
use parquet::column::page::{Page, PageMetadata, PageReader};
use parquet::errors::{ParquetError, Result as ParquetResult};
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::reader::{ChunkReader, Length};
use parquet::file::serialized_reader::SerializedPageReader;
use parquet::schema::types::{ColumnDescPtr, ColumnDescriptor};

use super::super::file::{Input, check_unpacked, corrupt, zeroed};
use super::levels::Levels;
use super::thrift::Thrift;
use crate::error::{Error, Result};
use crate::limits::FREELY_UNPACKED_BYTES;

/// A header is small unless it holds a long value as a statistic. The last size is the most that pyarrow reads.
const HEADER_SIZES: [u64; 3] = [1 << 10, 64 << 10, 16 << 20];
/// The ids of a header's two sizes.
const UNPACKED: i64 = 2;
const STORED: i64 = 3;

pub(super) struct CheckedPages {
    pages: SerializedPageReader<Chunk>,
    chunk: Chunk,
    column: ColumnDescPtr,
    /// The codec, if it is one that is unpacked here.
    codec: Option<CompressionCodec>,
    /// How many values the footer promises.
    values: i64,
}

/// The file, as the library reads it.
#[derive(Clone)]
struct Chunk {
    input: Input,
    /// The largest unpacked size among the headers so far.
    largest_page: Arc<AtomicU64>,
}

impl CheckedPages {
    pub fn new(input: &Input, metadata: &ColumnChunkMetaData, rows: usize) -> ParquetResult<Self> {
        let codec = Some(metadata.compression_codec())
            .filter(|codec| matches!(codec, CompressionCodec::GZIP | CompressionCodec::BROTLI));
        let as_plain =
            |_| metadata.clone().into_builder().set_compression_codec(CompressionCodec::UNCOMPRESSED).build();
        let plain = codec.map(as_plain).transpose()?;
        let chunk = Chunk { input: input.clone(), largest_page: Arc::default() };
        let pages = SerializedPageReader::new(
            Arc::new(chunk.clone()),
            plain.as_ref().unwrap_or(metadata),
            rows,
            None,
        )?;
        Ok(Self { pages, chunk, column: metadata.column_descr_ptr(), codec, values: metadata.num_values() })
    }

    fn checked(&self, mut page: Option<Page>) -> ParquetResult<Option<Page>> {
        let outcome =
            page.iter_mut().try_for_each(|page| self.unpack(page).and_then(|()| self.check_counts(page)));
        outcome.map(|()| page).map_err(|error| ParquetError::External(self.chunk.input.note(error).into()))
    }

    fn unpack(&self, page: &mut Page) -> Result<()> {
        let Some(codec) = self.codec else { return Ok(()) };
        let (bytes, plain_len) = match page {
            Page::DataPageV2 { is_compressed: false, .. } => return Ok(()),
            Page::DataPageV2 { buf, def_levels_byte_len, rep_levels_byte_len, .. } => {
                (buf, *def_levels_byte_len as usize + *rep_levels_byte_len as usize)
            }
            Page::DataPage { buf, .. } | Page::DictionaryPage { buf, .. } => (buf, 0),
        };
        // A page of nulls may have nothing after its levels.
        let Some((levels, packed @ [_, ..])) = bytes.split_at_checked(plain_len) else { return Ok(()) };
        let most = self.chunk.largest_page.load(Ordering::Relaxed);
        let mut unpacked = Vec::with_capacity((most as usize).min(packed.len().saturating_mul(8)));
        unpacked.extend(levels);
        let decoder: &mut dyn Read = match codec {
            CompressionCodec::GZIP => &mut MultiGzDecoder::new(packed),
            // This starts Brotli's extension to windows of 1 GiB, which Parquet does not allow.
            _ if packed[0] & 0x7f == 0x11 => return Err(corrupt("a page is not standard Brotli")),
            _ => &mut brotli_decompressor::Decompressor::new(packed, 32 << 10),
        };
        if decoder.take(most + 1).read_to_end(&mut unpacked).map_err(corrupt)? as u64 > most {
            return Err(corrupt("a page unpacks to more than its header says"));
        }
        *bytes = unpacked.into();
        Ok(())
    }

    fn check_counts(&self, page: &Page) -> Result<()> {
        let (count, len) = (page.num_values(), page.buffer().len());
        let impossible =
            || corrupt(format_args!("a page of {len} bytes claims more values than it can have"));
        let is_possible = match (page.is_dictionary_page(), self.column.physical_type()) {
            (true, Type::BOOLEAN | Type::FIXED_LEN_BYTE_ARRAY) => count as usize <= len + 1,
            (true, _) => count as usize <= len / 4,
            (false, _) => {
                i64::from(count) <= self.values
                    && Levels::of(page, self.column.max_rep_level()).is_none_or(Levels::are_complete)
            }
        };
        let lists_of_lengths = match page.encoding() {
            _ if !is_possible => return Err(impossible()),
            Encoding::DELTA_LENGTH_BYTE_ARRAY => 1,
            Encoding::DELTA_BYTE_ARRAY => 2,
            _ => return Ok(()),
        };
        // These lists are decoded whole, and have counts of their own.
        check_unpacked("a page's list of lengths", len as u64, 4 * u64::from(count))?;
        let mut values = Thrift(after_levels(page, &self.column).unwrap_or_default());
        let is_within = |_| pass_deltas(&mut values, count.into()) != Some(false);
        if (0..lists_of_lengths).all(is_within) { Ok(()) } else { Err(impossible()) }
    }
}

/// The encoded values of a data page.
fn after_levels<'a>(page: &'a Page, column: &ColumnDescriptor) -> Option<&'a [u8]> {
    match page {
        Page::DataPageV2 { buf, def_levels_byte_len, rep_levels_byte_len, .. } => {
            buf.get(*def_levels_byte_len as usize + *rep_levels_byte_len as usize..)
        }
        Page::DataPage { buf, num_values, def_level_encoding, rep_level_encoding, .. } => {
            let levels =
                [(column.max_rep_level(), rep_level_encoding), (column.max_def_level(), def_level_encoding)];
            levels.into_iter().filter(|(most, _)| *most > 0).try_fold(&buf[..], |rest, (most, encoding)| {
                rest.get(
                    match encoding {
                        Encoding::RLE => 4 + u32::from_le_bytes(*rest.first_chunk()?) as usize,
                        _ => (*num_values as usize * (most.ilog2() as usize + 1)).div_ceil(8),
                    }..,
                )
            })
        }
        Page::DictionaryPage { .. } => None,
    }
}

/// Passes a list of delta-coded integers, and tells whether it has at most `most`. `None` is damage of a kind that
/// the library finds by itself.
fn pass_deltas(input: &mut Thrift, most: u64) -> Option<bool> {
    let (block, parts, count) = (input.unsigned()?, input.unsigned()?, input.unsigned()?);
    if count > most {
        return Some(false);
    }
    let (part, _first) = (block.checked_div(parts)?, input.signed()?);
    let mut left = count.saturating_sub(1);
    while left > 0 {
        let (_least, widths) = (input.signed()?, input.0.split_off(..parts.try_into().ok()?)?);
        for &width in widths {
            let bits = if left > 0 { part.checked_mul(width.into())? } else { 0 };
            input.0.split_off(..(bits / 8).try_into().ok()?)?;
            left = left.saturating_sub(part);
        }
    }
    Some(true)
}

impl Iterator for CheckedPages {
    type Item = ParquetResult<Page>;

    fn next(&mut self) -> Option<Self::Item> {
        self.get_next_page().transpose()
    }
}

impl PageReader for CheckedPages {
    fn get_next_page(&mut self) -> ParquetResult<Option<Page>> {
        self.pages.get_next_page().and_then(|page| self.checked(page))
    }

    fn peek_next_page(&mut self) -> ParquetResult<Option<PageMetadata>> {
        self.pages.peek_next_page()
    }

    fn skip_next_page(&mut self) -> ParquetResult<()> {
        self.pages.skip_next_page()
    }

    fn supports_deferred_dictionary(&self) -> bool {
        self.pages.supports_deferred_dictionary()
    }

    fn take_deferred_dictionary(&mut self) -> ParquetResult<Option<Page>> {
        self.pages.take_deferred_dictionary().and_then(|page| self.checked(page))
    }
}

impl Chunk {
    /// Bytes that start with the header at `start`, if the sizes in it are allowed.
    fn header(&self, start: u64) -> Result<Vec<u8>> {
        for size in HEADER_SIZES {
            let bytes = self.input.read(start, size.min(self.input.size.saturating_sub(start)))?;
            if let Some((stored, unpacked)) = sizes_in(Thrift(&bytes)) {
                check_unpacked("a page", stored, unpacked)?;
                if unpacked > FREELY_UNPACKED_BYTES {
                    // The library would abort if there is no memory for it.
                    zeroed(unpacked)?;
                }
                self.largest_page.fetch_max(unpacked, Ordering::Relaxed);
                return Ok(bytes);
            }
        }
        Err(corrupt(format_args!("the header of the page at {start} cannot be read")))
    }
}

/// The stored and the unpacked size in a page's header.
fn sizes_in(mut header: Thrift) -> Option<(u64, u64)> {
    let (mut id, mut stored, mut unpacked) = (0, None, None);
    while let kind @ 1.. = header.field(&mut id)? {
        match id {
            STORED => stored = u64::try_from(header.signed()?).ok(),
            UNPACKED => unpacked = u64::try_from(header.signed()?).ok(),
            _ => header.skip(kind)?,
        }
    }
    stored.zip(unpacked)
}

impl Length for Chunk {
    fn len(&self) -> u64 {
        self.input.size
    }
}

impl ChunkReader for Chunk {
    type T = Header;

    fn get_read(&self, start: u64) -> ParquetResult<Header> {
        Ok(Header { chunk: self.clone(), start, bytes: None })
    }

    fn get_bytes(&self, start: u64, len: usize) -> ParquetResult<Bytes> {
        self.input
            .read(start, len as u64)
            .map(Bytes::from)
            .map_err(|error| ParquetError::External(error.into()))
    }
}

/// A page's header. It is loaded on first use, since the library also asks for some that are not there.
struct Header {
    chunk: Chunk,
    start: u64,
    bytes: Option<Cursor<Vec<u8>>>,
}

impl Read for Header {
    fn read(&mut self, target: &mut [u8]) -> io::Result<usize> {
        let failed = |error: Error| io::Error::other(self.chunk.input.note(error));
        match &mut self.bytes {
            Some(bytes) => bytes.read(target),
            unread => unread.insert(Cursor::new(self.chunk.header(self.start).map_err(failed)?)).read(target),
        }
    }
}
