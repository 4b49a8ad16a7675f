//! One column of one block, laid out so that a row is a single run of values.
//!
//! Dictionaries, list views and nulls are resolved once, when the block is decoded. Strings and plain numbers
//! stay in Arrow's buffers.

use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::types::{ByteArrayType, ByteViewType};
use arrow_array::{Array, GenericByteArray, GenericByteViewArray};
use arrow_buffer::Buffer;
use arrow_schema::DataType;
use smallvec::SmallVec;

use super::descent::{Axis, Descent, Members, Picks};
use super::fields::{Leaf, Role};
use super::file::corrupt;
use super::fill::Fill;
use crate::contract::{ColumnOutputs, Outputs};
use crate::error::{Error, Result};
use crate::limits::Limit;
use crate::tensor::{DType, Tensor};

type Shape = SmallVec<[usize; 4]>;

/// Any of Arrow's arrays of text, or of binary values.
trait Strings<T: ?Sized>: Send + Sync {
    fn at(&self, index: usize) -> &T;
}

impl<T: ByteArrayType> Strings<T::Native> for GenericByteArray<T> {
    fn at(&self, index: usize) -> &T::Native {
        self.value(index)
    }
}

impl<T: ByteViewType> Strings<T::Native> for GenericByteViewArray<T> {
    fn at(&self, index: usize) -> &T::Native {
        self.value(index)
    }
}

/// A view keeps the whole page that it points into alive, and that may be many times a block's size.
fn compact<T: ByteViewType>(array: &GenericByteViewArray<T>) -> Box<GenericByteViewArray<T>> {
    let held: usize = array.data_buffers().iter().map(Buffer::len).sum();
    Box::new(if held / 3 > array.total_buffer_bytes_used() / 2 { array.gc() } else { array.clone() })
}

enum Values {
    Numbers(Buffer, usize),
    Texts(Box<dyn Strings<str>>, Picks),
    Binary(Box<dyn Strings<[u8]>>, Picks),
}

pub(super) struct Cells {
    dtype: DType,
    axes: Vec<Axis>,
    values: Values,
    text_fill: String,
    binary_fill: Vec<u8>,
    /// The rows that have a null and no value to fill it with, sorted.
    unfilled: Vec<usize>,
}

/// The picked numbers of `size` bytes each, end to end.
fn gather(numbers: &Buffer, size: usize, picks: &Picks, fill: &[u8]) -> Values {
    let gathered = match picks {
        Picks::Run(run) => numbers.slice_with_length(run.start * size, run.len() * size),
        Picks::Each(picks) => {
            let mut gathered = vec![0u8; picks.len() * size];
            for (target, pick) in gathered.chunks_exact_mut(size).zip(picks) {
                let number = pick.map_or(fill, |at| &numbers[at * size..][..size]);
                target[..number.len()].copy_from_slice(number);
            }
            Buffer::from_vec(gathered)
        }
    };
    Values::Numbers(gathered, size)
}

impl Cells {
    pub fn new(members: &mut Members, leaf: &Leaf, dtype: DType, fill: Option<&Fill>) -> Result<Self> {
        let Descent { array, picks, mut axes, mut null_rows } = Descent::to_values(members, leaf)?;
        let picks = picks.permuted(&leaf.permuted);
        let (text, raw) = match fill {
            Some(Fill::Text(text)) => (text.as_str(), &[][..]),
            Some(Fill::Raw(raw)) => ("", &raw[..]),
            None => Default::default(),
        };
        let values = match array.data_type() {
            DataType::Utf8 => Values::Texts(Box::new(array.as_string::<i32>().clone()), picks),
            DataType::LargeUtf8 => Values::Texts(Box::new(array.as_string::<i64>().clone()), picks),
            DataType::Utf8View => Values::Texts(compact(array.as_string_view()), picks),
            DataType::Binary => Values::Binary(Box::new(array.as_binary::<i32>().clone()), picks),
            DataType::LargeBinary => Values::Binary(Box::new(array.as_binary::<i64>().clone()), picks),
            DataType::BinaryView => Values::Binary(compact(array.as_binary_view()), picks),
            DataType::Boolean => {
                let flags: Vec<u8> = array.as_boolean().values().iter().map(u8::from).collect();
                gather(&Buffer::from_vec(flags), 1, &picks, raw)
            }
            DataType::FixedSizeBinary(len) => {
                axes.push(Axis::Fixed(*len as usize));
                gather(array.as_fixed_size_binary().values(), 1, &picks.times(*len as usize), raw)
            }
            other => {
                let size = dtype.size().filter(|&size| other.primitive_width() == Some(size));
                let size =
                    size.ok_or_else(|| corrupt(format_args!("column '{}' holds {other}", leaf.name)))?;
                let data = array.to_data();
                gather(&data.buffers()[0].slice(data.offset() * size), size, &picks, raw)
            }
        };
        // Arrow's tensor type has several axes in one list, so the fixed ones are taken from the schema.
        let mut offsets = axes.into_iter().filter(|axis| matches!(axis, Axis::Offsets(_)));
        let shape = leaf.spec().and_then(|spec| spec.shape).unwrap_or_default();
        let axes =
            shape.into_iter().filter_map(|len| len.map(Axis::Fixed).or_else(|| offsets.next())).collect();
        null_rows.sort_unstable();
        null_rows.dedup();
        Ok(Self {
            dtype,
            axes,
            values,
            text_fill: text.to_owned(),
            binary_fill: raw.to_vec(),
            unfilled: if fill.is_some() { Vec::new() } else { null_rows },
        })
    }

    /// The values of some rows. It adds the axes of a row to `shape`, and fails unless all rows have those.
    #[inline]
    fn extent(&self, rows: Range<usize>, shape: &mut Shape, leaf: &Leaf) -> Result<Range<usize>> {
        let next_null = self.unfilled.get(self.unfilled.partition_point(|&row| row < rows.start));
        if next_null.is_some_and(|row| rows.contains(row)) {
            return Err(null_error(leaf));
        }
        self.axes.iter().try_fold(rows, |run, axis| match axis {
            Axis::Fixed(len) => {
                shape.push(*len);
                Ok(run.start * len..run.end * len)
            }
            Axis::Offsets(offsets) => {
                let mut lens = offsets[run.start..=run.end].windows(2).map(|pair| pair[1] - pair[0]);
                let len = lens.next().unwrap_or(0);
                if let Some(other) = lens.find(|&other| other != len) {
                    return Err(Error::sample(format_args!(
                        "column '{}' has inner lists of {len} and of {other} values, which make no tensor",
                        leaf.name
                    )));
                }
                shape.push(len);
                Ok(offsets[run.start]..offsets[run.end])
            }
        })
    }

    /// The tensor of some rows, with `shape` before the axes of a row.
    #[inline]
    fn content(&self, rows: Range<usize>, shape: &mut Shape, leaf: &Leaf) -> Result<Content<'_>> {
        let (count, run) = (rows.len(), self.extent(rows, shape, leaf)?);
        // A list may name one long string of a dictionary any number of times.
        let check_size = |len: &dyn Fn(usize) -> usize| {
            let bytes = if self.axes.is_empty() { 0 } else { run.clone().map(len).sum::<usize>() / count };
            Limit::RecordBytes.check(bytes as u64, format_args!("column '{}' has {bytes} bytes", leaf.name))
        };
        Ok(match &self.values {
            Values::Numbers(numbers, size) => Content::Numbers(&numbers[run.start * size..run.end * size]),
            Values::Texts(texts, picks) => {
                let text = |position| picks.get(position).map_or(self.text_fill.as_str(), |at| texts.at(at));
                check_size(&|position| text(position).len())?;
                Content::Strings(Tensor::collect_texts(run.map(text), shape)?)
            }
            Values::Binary(strings, picks) => {
                let bytes =
                    |position| picks.get(position).map_or(self.binary_fill.as_slice(), |at| strings.at(at));
                if self.dtype == DType::U8 {
                    shape.push(bytes(run.start).len());
                    Content::Numbers(bytes(run.start))
                } else {
                    check_size(&|position| bytes(position).len())?;
                    let strings: SmallVec<[_; 4]> = run.map(bytes).collect();
                    Content::Strings(Tensor::from_byte_strings(&strings, shape)?)
                }
            }
        })
    }

    /// Adds one row's tensor to the outputs.
    #[inline]
    pub fn write(&self, row: usize, leaf: &Leaf, outputs: &mut Outputs) -> Result<()> {
        let mut shape = Shape::new();
        match self.content(row..row + 1, &mut shape, leaf)? {
            Content::Numbers(bytes) => outputs.alloc_raw(self.dtype, &shape)?.copy_from_slice(bytes),
            Content::Strings(strings) => outputs.push(strings),
        }
        Ok(())
    }

    /// Adds rows to a column: together if they have one shape, and else one by one.
    pub fn write_run(
        &self,
        rows: Range<usize>,
        leaf: &Leaf,
        column: usize,
        outputs: &mut ColumnOutputs,
    ) -> Result<()> {
        let mut write = |rows: Range<usize>| {
            let mut shape = Shape::from_slice(&[rows.len()]);
            match self.content(rows, &mut shape, leaf)? {
                Content::Numbers(bytes) => {
                    outputs.alloc_raw(column, self.dtype, &shape)?.copy_from_slice(bytes)
                }
                Content::Strings(strings) => outputs.push(column, strings)?,
            }
            Ok(())
        };
        let are_files = matches!(self.values, Values::Binary(..)) && self.dtype == DType::U8;
        if are_files || self.extent(rows.clone(), &mut Shape::new(), leaf).is_err() {
            return rows.into_iter().try_for_each(|row| write(row..row + 1));
        }
        write(rows)
    }
}

enum Content<'a> {
    Numbers(&'a [u8]),
    Strings(Tensor),
}

#[cold]
fn null_error(Leaf { name, role, .. }: &Leaf) -> Error {
    Error::sample(match role {
        Role::FileBytes => {
            format!("column '{name}' has no bytes; the file that '{name}.path' names is not read")
        }
        _ => format!("column '{name}' has a null; give it a value in fill_values, or skip such rows"),
    })
}
