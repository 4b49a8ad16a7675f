//! Which columns an Arrow schema gives: lists become axes, and structs are taken apart.

use std::ops::Range;

use arrow_schema::{DataType, Field, Fields, TimeUnit};
use serde::Deserialize;

use crate::tensor::{DType, Spec};

/// The field metadata that marks a binary column as byte strings, and not as arrays of uint8.
pub(super) const BYTES_MARK: (&str, &str) = ("forebay.dtype", "bytes");

/// The types that Arrow and tensors store alike.
pub(super) const NUMBERS: [(DType, DataType); 11] = [
    (DType::I8, DataType::Int8),
    (DType::I16, DataType::Int16),
    (DType::I32, DataType::Int32),
    (DType::I64, DataType::Int64),
    (DType::U8, DataType::UInt8),
    (DType::U16, DataType::UInt16),
    (DType::U32, DataType::UInt32),
    (DType::U64, DataType::UInt64),
    (DType::F16, DataType::Float16),
    (DType::F32, DataType::Float32),
    (DType::F64, DataType::Float64),
];

/// One column, and the way to its values in one file.
#[derive(Clone, Debug)]
pub(super) struct Leaf {
    pub name: String,
    /// The position of its top-level field.
    pub root: usize,
    /// The names of the fields to take, from the top level through each struct.
    pub path: Vec<String>,
    /// The Parquet columns that must be read for it.
    pub stored: Range<usize>,
    /// The axes of its lists, from the outermost.
    pub axes: Vec<Option<usize>>,
    /// For a tensor whose axes are stored in another order, each one's length and stride. Otherwise empty.
    pub permuted: Vec<(usize, usize)>,
    pub values: DataType,
    pub role: Role,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Role {
    Plain,
    /// A binary column that has the [`BYTES_MARK`].
    ByteStrings,
    /// The `bytes` of Hugging Face's struct for an image or other file.
    FileBytes,
    /// The `path` of that struct, which is read only when it is named.
    FilePath,
}

impl Leaf {
    /// Whether each row is one binary value that is given as an array of uint8.
    pub fn is_blob(&self) -> bool {
        is_binary(&self.values) && self.axes.is_empty() && self.role != Role::ByteStrings
    }

    /// The tensors that it gives, unless no tensor can hold its type.
    pub fn spec(&self) -> Option<Spec> {
        let (dtype, last_axis) = match &self.values {
            _ if self.is_blob() => (DType::U8, Some(None)),
            values if is_binary(values) => (DType::Bytes, None),
            DataType::FixedSizeBinary(len) => (DType::U8, Some(Some(usize::try_from(*len).ok()?))),
            DataType::Utf8 | DataType::LargeUtf8 | DataType::Utf8View => (DType::Text, None),
            DataType::Boolean => (DType::Bool, None),
            DataType::Date32 | DataType::Time32(_) => (DType::I32, None),
            DataType::Date64 | DataType::Time64(_) | DataType::Timestamp(..) | DataType::Duration(_) => {
                (DType::I64, None)
            }
            values => (NUMBERS.iter().find(|(_, arrow)| arrow == values)?.0, None),
        };
        Some(Spec::new(dtype, self.axes.iter().copied().chain(last_axis)))
    }

    /// What a row takes by its fixed axes alone. A null there is as large as any value, though no file stores it.
    pub fn least_row_bytes(&self) -> u64 {
        let size = self.spec().and_then(|spec| spec.dtype?.size()).unwrap_or(1) as u64;
        self.axes.iter().map_while(|&len| len).fold(size, |bytes, len| bytes.saturating_mul(len as u64))
    }

    /// What its integers count, if they are times.
    pub fn unit(&self) -> Option<TimeUnit> {
        match self.values {
            DataType::Time32(unit) | DataType::Time64(unit) | DataType::Duration(unit) => Some(unit),
            DataType::Timestamp(unit, _) => Some(unit),
            _ => None,
        }
    }
}

fn is_binary(values: &DataType) -> bool {
    matches!(values, DataType::Binary | DataType::LargeBinary | DataType::BinaryView)
}

/// Every column of a schema, in the order in which Parquet stores them.
pub(super) fn leaves(fields: &Fields) -> Vec<Leaf> {
    let mut found = Vec::new();
    for (root, field) in fields.iter().enumerate() {
        let (name, values) = (field.name().clone(), DataType::Null);
        let (path, axes, permuted) = (vec![name.clone()], Vec::new(), Vec::new());
        let leaf = Leaf { name, root, path, stored: 0..0, axes, permuted, values, role: Role::Plain };
        descend(field, field.data_type(), leaf, &mut found);
    }
    found
}

fn descend(field: &Field, data_type: &DataType, mut leaf: Leaf, found: &mut Vec<Leaf>) {
    let first = found.len();
    match data_type {
        DataType::Dictionary(_, values) => descend(field, values, leaf, found),
        DataType::List(item)
        | DataType::LargeList(item)
        | DataType::ListView(item)
        | DataType::LargeListView(item) => {
            leaf.axes.push(None);
            descend(item, item.data_type(), leaf, found);
        }
        DataType::FixedSizeList(item, len) => {
            let len = usize::try_from(*len).unwrap_or(0);
            let axes = tensor_axes(field, len).filter(|_| !item.data_type().is_nested());
            let axes = axes.unwrap_or_else(|| vec![(len, 1)]);
            leaf.axes.extend(axes.iter().map(|&(len, _)| Some(len)));
            let strides = axes.iter().rev().filter(|(len, _)| *len > 1).map(|(_, stride)| stride);
            leaf.permuted = if strides.is_sorted() { Vec::new() } else { axes };
            descend(item, item.data_type(), leaf, found);
        }
        DataType::Map(entries, _) => {
            leaf.axes.push(None);
            descend(entries, entries.data_type(), leaf, found);
            // Parquet cannot read a map's keys without its values.
            let stored = first..found.len();
            found[first..].iter_mut().for_each(|leaf| leaf.stored = stored.clone());
        }
        DataType::Struct(members) => {
            let holds_bytes = members.find("bytes").is_some_and(|(_, bytes)| is_binary(bytes.data_type()));
            let is_file = members.len() == 2 && holds_bytes && members.find("path").is_some();
            for member in members {
                let (name, role) = match (is_file, member.name().as_str()) {
                    (true, "bytes") => (leaf.name.clone(), Role::FileBytes),
                    (true, name) => (format!("{}.{name}", leaf.name), Role::FilePath),
                    (false, name) => (format!("{}.{name}", leaf.name), Role::Plain),
                };
                let path = leaf.path.iter().chain([member.name()]).cloned().collect();
                descend(member, member.data_type(), Leaf { name, role, path, ..leaf.clone() }, found);
            }
        }
        values => {
            if field.metadata().get(BYTES_MARK.0).is_some_and(|mark| mark == BYTES_MARK.1) {
                leaf.role = Role::ByteStrings;
            }
            found.push(Leaf { stored: first..first + 1, values: values.clone(), ..leaf });
        }
    }
}

/// The length and the stride of each axis, if a list of `len` values is Arrow's fixed-shape tensor.
fn tensor_axes(field: &Field, len: usize) -> Option<Vec<(usize, usize)>> {
    #[derive(Deserialize)]
    struct Extension {
        /// As it is stored.
        shape: Vec<usize>,
        permutation: Option<Vec<usize>>,
    }
    let is_tensor = field.extension_type_name() == Some("arrow.fixed_shape_tensor");
    let Extension { shape, permutation } =
        serde_json::from_str(field.extension_type_metadata().filter(|_| is_tensor)?).ok()?;
    let (mut stored, mut stride) = (vec![None; shape.len()], 1usize);
    for (axis, &axis_len) in shape.iter().enumerate().rev() {
        stored[axis] = Some((axis_len, stride));
        stride = stride.checked_mul(axis_len)?;
    }
    let order = permutation.unwrap_or_else(|| (0..shape.len()).collect());
    let axes: Vec<_> = order.iter().map(|&axis| stored.get_mut(axis)?.take()).collect::<Option<_>>()?;
    (stride == len && axes.len() == shape.len()).then_some(axes)
}
