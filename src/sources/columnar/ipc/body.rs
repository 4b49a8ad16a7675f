//! Reading only part of a record batch: some of its columns and, unless it is compressed, some of its rows.

use std::ops::Range;

use arrow_array::{ArrayRef, OffsetSizeTrait, make_array, new_empty_array, new_null_array};
use arrow_buffer::{BooleanBuffer, Buffer, NullBuffer};
use arrow_schema::{DataType, Field, FieldRef, Fields};

use super::super::file::{Input, corrupt, zeroed};
use super::Dictionaries;
use super::messages::Place;
use crate::error::{Error, Result};

fn misfit() -> Error {
    corrupt("a record batch does not match the schema")
}

/// A position in each of the lists with which a record batch describes its arrays.
#[derive(Clone, Copy, Default)]
struct Cursor {
    node: usize,
    buffer: usize,
    view: usize,
}

/// A top-level field of one record batch.
pub(super) struct Column<'a> {
    pub field: &'a Field,
    start: Cursor,
    pub buffers: Range<usize>,
    /// Whether some of its rows lie in some of its bytes.
    pub is_divisible: bool,
}

pub(super) struct Body<'a> {
    input: &'a Input,
    start: u64,
    pub batch: arrow_ipc::RecordBatch<'a>,
}

fn children(data_type: &DataType) -> Vec<&FieldRef> {
    use DataType::*;
    match data_type {
        List(item) | LargeList(item) | ListView(item) | LargeListView(item) => vec![item],
        FixedSizeList(item, _) | Map(item, _) => vec![item],
        Struct(members) => members.iter().collect(),
        Union(members, _) => members.iter().map(|(_, member)| member).collect(),
        RunEndEncoded(ends, values) => vec![ends, values],
        _ => Vec::new(),
    }
}

fn scaled(range: &Range<usize>, factor: usize) -> Result<Range<usize>> {
    let end = range.end.checked_mul(factor).ok_or_else(misfit)?;
    Ok(range.start * factor..end)
}

impl<'a> Body<'a> {
    pub fn new(input: &'a Input, place: &Place, batch: Option<arrow_ipc::RecordBatch<'a>>) -> Result<Self> {
        Ok(Self { input, start: place.body, batch: batch.ok_or_else(misfit)? })
    }

    pub fn is_plain(&self) -> bool {
        self.batch.compression().is_none()
    }

    pub fn rows(&self) -> Result<u64> {
        self.batch.length().try_into().map_err(|_| misfit())
    }

    pub fn all_buffers(&self) -> Range<usize> {
        0..self.batch.buffers().map_or(0, |buffers| buffers.len())
    }

    /// A buffer's position in the file, and its length.
    fn extent(&self, buffer: usize) -> Result<(u64, u64)> {
        let buffer = self.batch.buffers().filter(|all| buffer < all.len()).ok_or_else(misfit)?.get(buffer);
        let (start, len) = (self.start.saturating_add(buffer.offset() as u64), buffer.length() as u64);
        self.input.check(start, len).map(|()| (start, len))
    }

    fn node(&self, node: usize) -> Result<&arrow_ipc::FieldNode> {
        Ok(self.batch.nodes().filter(|all| node < all.len()).ok_or_else(misfit)?.get(node))
    }

    /// Moves past one array, and tells whether it is divisible.
    fn pass(&self, data_type: &DataType, cursor: &mut Cursor) -> Result<bool> {
        use DataType::*;
        let (buffers, mut is_divisible) = match data_type {
            Null => (0, true),
            Struct(_) | FixedSizeList(..) => (1, true),
            Utf8 | LargeUtf8 | Binary | LargeBinary => (3, true),
            Utf8View | BinaryView => {
                let counts = self.batch.variadicBufferCounts().filter(|all| cursor.view < all.len());
                let count =
                    u32::try_from(counts.ok_or_else(misfit)?.get(cursor.view)).map_err(|_| misfit())?;
                cursor.view += 1;
                (2 + count as usize, false)
            }
            ListView(_) | LargeListView(_) => (3, false),
            RunEndEncoded(..) => (0, false),
            Union(_, mode) => (1 + usize::from(*mode == arrow_schema::UnionMode::Dense), false),
            _ => (2, true),
        };
        (cursor.node, cursor.buffer) = (cursor.node + 1, cursor.buffer + buffers);
        for child in children(data_type) {
            is_divisible &= self.pass(child.data_type(), cursor)?;
        }
        Ok(is_divisible)
    }

    /// The fields at these rising positions.
    pub fn columns<'f>(&self, fields: &'f Fields, roots: &[usize]) -> Result<Vec<Column<'f>>> {
        let (mut cursor, mut columns) = (Cursor::default(), Vec::new());
        for (root, field) in fields.iter().enumerate() {
            let (start, is_divisible) = (cursor, self.pass(field.data_type(), &mut cursor)?);
            if self.node(start.node)?.length() != self.batch.length() {
                return Err(misfit());
            }
            if roots.binary_search(&root).is_ok() {
                columns.push(Column { field, start, buffers: start.buffer..cursor.buffer, is_divisible });
            }
        }
        if cursor.buffer == self.all_buffers().end { Ok(columns) } else { Err(misfit()) }
    }

    /// The size of these buffers in the file, and after decompression if they need any.
    pub fn sizes(&self, mut buffers: impl Iterator<Item = usize>) -> Result<(u64, u64)> {
        buffers.try_fold((0u64, 0u64), |(stored, decoded), buffer| {
            let (start, len) = self.extent(buffer)?;
            let unpacked = match self.is_plain() || len == 0 {
                true => len,
                // A negative size marks a buffer that was left uncompressed.
                false => i64::from_le_bytes(self.input.array(start)?).try_into().unwrap_or(len),
            };
            Ok((stored.saturating_add(len), decoded.saturating_add(unpacked)))
        })
    }

    /// The body with only these buffers read. The rest stays untouched, and so takes no memory.
    pub fn read(&self, buffers: impl Iterator<Item = usize>) -> Result<Buffer> {
        let extents = buffers.map(|buffer| self.extent(buffer)).collect::<Result<Vec<_>>>()?;
        let mut body =
            zeroed(extents.iter().map(|(start, len)| start + len - self.start).max().unwrap_or(0))?;
        for (start, len) in extents {
            self.input.read_into(start, &mut body[(start - self.start) as usize..][..len as usize])?;
        }
        Ok(Buffer::from_vec(body))
    }

    /// Some bytes of one buffer.
    fn bytes(&self, buffer: usize, range: Range<usize>) -> Result<Vec<u8>> {
        let (start, len) = self.extent(buffer)?;
        if range.end as u64 > len {
            return Err(misfit());
        }
        self.input.read(start + range.start as u64, range.len() as u64)
    }

    fn bits(&self, buffer: usize, range: &Range<usize>) -> Result<BooleanBuffer> {
        let bytes = self.bytes(buffer, range.start / 8..range.end.div_ceil(8))?;
        Ok(BooleanBuffer::new(Buffer::from_vec(bytes), range.start % 8, range.len()))
    }

    /// The offsets of some rows, made to start at 0, and the items that they cover.
    fn offsets<O: OffsetSizeTrait + bytemuck::Pod>(
        &self,
        buffer: usize,
        rows: &Range<usize>,
    ) -> Result<(Buffer, Range<usize>)> {
        if rows.is_empty() {
            return Ok((Buffer::from_vec(vec![O::zero()]), 0..0));
        }
        let bytes = self.bytes(buffer, scaled(&(rows.start..rows.end + 1), size_of::<O>())?)?;
        let mut offsets: Vec<O> = bytemuck::pod_collect_to_vec(&bytes);
        let (first, last) = (offsets[0], offsets[rows.len()]);
        if first < O::zero() || !offsets.is_sorted() {
            return Err(misfit());
        }
        offsets.iter_mut().for_each(|offset| *offset = *offset - first);
        Ok((Buffer::from_vec(offsets), first.as_usize()..last.as_usize()))
    }

    /// Some rows of a divisible column of a plain batch.
    pub fn slice(
        &self,
        column: &Column,
        rows: Range<usize>,
        dictionaries: &Dictionaries,
    ) -> Result<ArrayRef> {
        self.slice_array(column.field, &mut { column.start }, rows, dictionaries)
    }

    fn slice_array(
        &self,
        field: &Field,
        cursor: &mut Cursor,
        rows: Range<usize>,
        dictionaries: &Dictionaries,
    ) -> Result<ArrayRef> {
        use DataType::*;
        let (data_type, node, validity) = (field.data_type(), self.node(cursor.node)?, cursor.buffer);
        if !usize::try_from(node.length()).is_ok_and(|len| rows.end <= len) {
            return Err(misfit());
        }
        cursor.node += 1;
        let values = |width: Option<usize>| {
            self.bytes(validity + 1, scaled(&rows, width.ok_or_else(misfit)?)?).map(Buffer::from_vec)
        };
        let offsets = || match data_type {
            LargeUtf8 | LargeBinary | LargeList(_) => self.offsets::<i64>(validity + 1, &rows),
            _ => self.offsets::<i32>(validity + 1, &rows),
        };
        let mut arrays = Vec::new();
        let (buffers, items) = match data_type {
            Null => return Ok(new_null_array(data_type, rows.len())),
            Struct(_) => (Vec::new(), rows.clone()),
            FixedSizeList(_, len) => (Vec::new(), scaled(&rows, *len as usize)?),
            List(_) | LargeList(_) | Map(..) => offsets().map(|(offsets, items)| (vec![offsets], items))?,
            Utf8 | LargeUtf8 | Binary | LargeBinary => {
                let (offsets, bytes) = offsets()?;
                (vec![offsets, Buffer::from_vec(self.bytes(validity + 2, bytes)?)], 0..0)
            }
            Boolean => (vec![self.bits(validity + 1, &rows)?.sliced()], 0..0),
            FixedSizeBinary(len) => (vec![values((*len).try_into().ok())?], 0..0),
            Dictionary(keys, value_type) => {
                #[expect(deprecated, reason = "the IPC reader itself matches dictionaries by this id")]
                let dictionary = field.dict_id().and_then(|id| dictionaries.get(&id)).cloned();
                arrays.push(dictionary.unwrap_or_else(|| new_empty_array(value_type)).to_data());
                (vec![values(keys.primitive_width())?], 0..0)
            }
            _ => (vec![values(data_type.primitive_width())?], 0..0),
        };
        cursor.buffer += 1 + buffers.len();
        for child in children(data_type) {
            arrays.push(self.slice_array(child, cursor, items.clone(), dictionaries)?.to_data());
        }
        let nulls =
            (node.null_count() != 0).then(|| self.bits(validity, &rows).map(NullBuffer::new)).transpose()?;
        let builder = new_empty_array(data_type).to_data().into_builder().len(rows.len()).nulls(nulls);
        builder
            .buffers(buffers)
            .child_data(arrays)
            .align_buffers(true)
            .build()
            .map(make_array)
            .map_err(corrupt)
    }
}
