//! From a row's two records to its tensors.

use std::collections::HashSet;

use smallvec::SmallVec;

use super::fields::{BYTES_SHAPE, Field, FieldType, Fields};
use super::header::{PREFIX, Version};
use super::integers::Packed;
use super::message_pack::{self, Scalar};
use crate::contract::Outputs;
use crate::error::{Error, Result};
use crate::tensor::{Schema, Tensor};

/// Decodes some of a file's fields.
#[derive(Clone)]
pub(super) struct Decoder {
    columns: Vec<Wanted>,
    /// The names of the wanted raw fields, sorted.
    scalars: Vec<String>,
    /// For each blob field of the file, whether it is wanted.
    pub blobs: Vec<bool>,
}

#[derive(Clone)]
struct Wanted {
    name: String,
    field: Field,
    /// Its position in `blobs` or in `scalars`.
    slot: usize,
}

impl Decoder {
    /// The columns come in the order of `names`.
    pub fn new(fields: &Fields, names: &[&str]) -> Result<Self> {
        let is_wanted: HashSet<_> = names.iter().copied().collect();
        let blobs: Vec<_> = fields.blobs().map(|(name, _)| name).collect();
        let scalars: Vec<_> =
            fields.scalars().map(|(name, _)| name).filter(|name| is_wanted.contains(name)).collect();
        let wanted = |&name: &&str| {
            let field = fields.get(name)?.clone();
            let slot = if field.is_blob() { &blobs } else { &scalars }.partition_point(|&known| known < name);
            Ok(Wanted { name: name.to_owned(), field, slot })
        };
        Ok(Self {
            columns: names.iter().map(wanted).collect::<Result<_>>()?,
            scalars: scalars.into_iter().map(str::to_owned).collect(),
            blobs: blobs.iter().map(|name| is_wanted.contains(name)).collect(),
        })
    }

    pub fn schema(&self) -> Result<Schema> {
        Schema::new(self.columns.iter().map(|column| (&column.name, column.field.spec())))
    }

    /// Gives float32 scalars as float64, with all the digits that were stored.
    pub fn widen_floats(&mut self) {
        for Wanted { field, .. } in &mut self.columns {
            if field.kind == FieldType::Float32 && !field.is_blob() {
                field.kind = FieldType::Float64;
            }
        }
    }

    pub fn needs_raw(&self) -> bool {
        !self.scalars.is_empty()
    }

    pub fn needs_blob(&self) -> bool {
        self.scalars.len() < self.columns.len()
    }

    /// A payload that is not needed may be empty.
    pub fn decode(&self, raw: &[u8], blob: &[u8], version: Version, outputs: &mut Outputs) -> Result<()> {
        let mut scalars = SmallVec::<[Option<Scalar>; 8]>::from_elem(None, self.scalars.len());
        if self.needs_raw() {
            message_pack::read_map(raw, |name, value| {
                if let Ok(slot) = self.scalars.binary_search_by(|known| known.as_bytes().cmp(name)) {
                    scalars[slot] = Some(value);
                }
            })?;
        }
        let blobs = if self.needs_blob() { split_blob(blob, self.blobs.len())? } else { SmallVec::new() };
        for Wanted { name, field, slot } in &self.columns {
            let outcome = match field.is_blob() {
                true => decode_blob(field, blobs[*slot], version, outputs),
                false => decode_scalar(field.kind, scalars[*slot]).map(|tensor| outputs.push(tensor)),
            };
            outcome.map_err(|error| Error::new(error.kind(), format_args!("field '{name}': {error}")))?;
        }
        Ok(())
    }
}

/// A lone field is the whole payload. Several each follow a big-endian length.
fn split_blob(mut payload: &[u8], count: usize) -> Result<SmallVec<[&[u8]; 8]>> {
    if count == 1 {
        return Ok(SmallVec::from_slice(&[payload]));
    }
    let mut next = || {
        let length = u64::from_be_bytes(payload.split_off(..PREFIX)?.try_into().ok()?);
        payload.split_off(..usize::try_from(length).ok()?)
    };
    let fields: Option<SmallVec<_>> = (0..count).map(|_| next()).collect();
    fields
        .filter(|_| payload.is_empty())
        .ok_or_else(|| Error::sample("the lengths of the blob record's fields do not add up to its own"))
}

fn decode_scalar(kind: FieldType, value: Option<Scalar>) -> Result<Tensor> {
    Ok(match (kind, value.ok_or_else(|| Error::sample("the row has no value"))?) {
        (FieldType::Int32, Scalar::Integer(value)) => Tensor::scalar(
            i32::try_from(value)
                .map_err(|_| Error::sample(format_args!("{value} is out of int32's range")))?,
        ),
        (FieldType::Int64, Scalar::Integer(value)) => Tensor::scalar(value),
        (FieldType::Float32, Scalar::Float(value)) => Tensor::scalar(value as f32),
        (FieldType::Float32, Scalar::Integer(value)) => Tensor::scalar(value as f32),
        (FieldType::Float64, Scalar::Float(value)) => Tensor::scalar(value),
        (FieldType::Float64, Scalar::Integer(value)) => Tensor::scalar(value as f64),
        (FieldType::String, Scalar::Text(text)) => {
            Tensor::from_texts(&[str::from_utf8(text).map_err(Error::sample)?], &[])?
        }
        _ => return Err(Error::sample(format_args!("the stored value is no {}", kind.dtype()))),
    })
}

fn decode_blob(field: &Field, bytes: &[u8], version: Version, outputs: &mut Outputs) -> Result<()> {
    let dtype = field.kind.dtype();
    let Some(size) = dtype.size() else {
        outputs.push(Tensor::from_byte_strings(&[bytes], BYTES_SHAPE)?);
        return Ok(());
    };
    if version == Version::Packed && field.kind.is_integer() {
        let packed = Packed::new(bytes)?;
        let shape = field.shape_of(packed.count)?;
        return match field.kind {
            FieldType::Int32 => {
                packed.unpack(outputs.alloc(&shape)?, |value| (value as i32, i32::try_from(value).is_ok()))
            }
            _ => packed.unpack(outputs.alloc(&shape)?, |value| (value, true)),
        };
    }
    if !bytes.len().is_multiple_of(size) {
        return Err(Error::sample(format_args!("{} bytes do not make {field}", bytes.len())));
    }
    outputs.alloc_raw(dtype, &field.shape_of(bytes.len() / size)?)?.copy_from_slice(bytes);
    Ok(())
}
