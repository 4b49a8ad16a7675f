//! Turning the members of a record into tensors.

use std::collections::BTreeMap;
use std::ops::Range;

use smallvec::{SmallVec, smallvec};

use super::example::{self, Contents, Kind, Member, malformed};
use super::{TfRecordColumn, frame, varint};
use crate::contract::Outputs;
use crate::error::{Error, Result};
use crate::simd::Simd;
use crate::sources::records::indexed::{Decoder, pick};
use crate::sources::records::names::NameIndex;
use crate::sources::records::numbers::{self, Number};
use crate::tensor::{DType, Spec, Tensor};

type Shape = SmallVec<[usize; 4]>;

/// The decoder of framed records.
#[derive(Clone)]
pub(super) struct Examples {
    columns: Vec<TfRecordColumn>,
    names: NameIndex,
    verify: bool,
    /// Whether the types come from a [`Survey`], and not from the user.
    is_surveyed: bool,
}

/// Holds ranges of the record and not slices, so that it can outlive it.
#[derive(Default)]
pub(super) struct Scratch {
    /// For each column its member, and whether that has steps.
    members: Vec<Option<(Range<usize>, bool)>>,
    parts: Vec<Range<usize>>,
    integers: Vec<i64>,
}

#[inline]
fn range_within(whole: &[u8], part: &[u8]) -> Range<usize> {
    let start = part.as_ptr().addr() - whole.as_ptr().addr();
    start..start + part.len()
}

impl Examples {
    pub fn new(columns: Vec<TfRecordColumn>, verify: bool, is_surveyed: bool) -> Self {
        Self {
            names: NameIndex::new(columns.iter().map(|column| &column.name)),
            columns,
            verify,
            is_surveyed,
        }
    }
}

impl Decoder for Examples {
    type Scratch = Scratch;

    fn decode(&self, frame: &[u8], _: usize, scratch: &mut Scratch, outputs: &mut Outputs) -> Result<()> {
        let record = frame::record(frame, self.verify)?;
        let Scratch { members, parts, integers } = scratch;
        members.clear();
        members.resize(self.columns.len(), None);
        example::for_each_member(record, |name, member| {
            if let Some(column) = self.names.find(name) {
                let earlier = members[column].replace((range_within(record, member.bytes), member.has_steps));
                if earlier.is_some_and(|(_, had_steps)| had_steps != member.has_steps) {
                    let name = String::from_utf8_lossy(name);
                    return Err(Error::sample(format_args!("'{name}' is both a feature and a feature list")));
                }
            }
            Ok(())
        })?;
        for (column, member) in self.columns.iter().zip(members) {
            let name = &column.name;
            let (range, has_steps) =
                member.take().ok_or_else(|| Error::sample(format_args!("it has no feature '{name}'")))?;
            let member = Member { bytes: &record[range], has_steps };
            parts.clear();
            member
                .read(|part| parts.push(range_within(record, part)))
                .and_then(|contents| {
                    // Joining the strings would pass them off as one.
                    if self.is_surveyed && column.dtype == DType::U8 && contents.values > 1 {
                        return Err(Error::sample(
                            "it has several values, unlike the first records; give it the type bytes or str in a schema",
                        ));
                    }
                    let parts = parts.iter().map(|part| &record[part.clone()]);
                    column.write(&contents, has_steps, parts, integers, outputs)
                })
                .map_err(|error| Error::sample(format_args!("feature '{name}': {error}")))?;
        }
        Ok(())
    }

    fn select(&self, columns: &[usize]) -> Self {
        Self::new(pick(&self.columns, columns), self.verify, self.is_surveyed)
    }
}

impl TfRecordColumn {
    pub(super) fn spec(&self) -> Spec {
        Spec::new(self.dtype, self.shape.iter().copied())
    }

    #[inline]
    fn write<'a>(
        &self,
        contents: &Contents,
        has_steps: bool,
        parts: impl Iterator<Item = &'a [u8]> + Clone,
        integers: &mut Vec<i64>,
        outputs: &mut Outputs,
    ) -> Result<()> {
        if contents.longest.checked_mul(contents.steps) != Some(contents.values) {
            return Err(Error::sample("its steps differ in their number of values"));
        }
        let shape = |count| self.shape_for(count, has_steps.then_some(contents.steps));
        match (contents.kind, self.dtype) {
            (Some(Kind::Integers), DType::I64) => {
                decode_integers(parts, outputs.alloc(&shape(contents.values)?)?)
            }
            (Some(Kind::Integers), dtype) if dtype.size().is_some() => {
                integers.resize(contents.values, 0);
                decode_integers(parts, integers)?;
                // An int64_list holds the upper half of uint64 as negative numbers.
                let widen = |&value: &i64| {
                    if dtype == DType::U64 { value.cast_unsigned().into() } else { value.into() }
                };
                numbers::write(
                    outputs,
                    dtype,
                    &shape(contents.values)?,
                    integers.iter().map(widen).map(Number::Integer),
                )
            }
            (Some(Kind::Floats), DType::F32) if cfg!(target_endian = "little") => {
                concatenate(parts, outputs.alloc_raw(DType::F32, &shape(contents.values)?)?);
                Ok(())
            }
            (Some(Kind::Floats), dtype) if dtype.size().is_some() => {
                let floats =
                    parts.flat_map(|part| part.as_chunks().0).map(|&bytes| f32::from_le_bytes(bytes));
                numbers::write(
                    outputs,
                    dtype,
                    &shape(contents.values)?,
                    floats.map(|value| Number::Float(value.into())),
                )
            }
            (Some(Kind::Bytes), DType::U8) => {
                let len = parts.clone().next().map_or(0, <[u8]>::len);
                if parts.clone().any(|part| part.len() != len) {
                    return Err(Error::sample(
                        "its strings differ in length; give it the type bytes or str in a schema",
                    ));
                }
                concatenate(parts, outputs.alloc(&shape(len * contents.values)?)?);
                Ok(())
            }
            (Some(Kind::Bytes) | None, DType::Bytes) => {
                outputs.push(Tensor::from_byte_strings(
                    &parts.collect::<SmallVec<[_; 4]>>(),
                    &shape(contents.values)?,
                )?);
                Ok(())
            }
            (Some(Kind::Bytes) | None, DType::Text) => {
                let texts = parts.map(str::from_utf8).collect::<Result<SmallVec<[_; 4]>, _>>();
                let texts =
                    texts.map_err(|_| Error::sample("it is not UTF-8; give it the type bytes or uint8"))?;
                outputs.push(Tensor::from_texts(&texts, &shape(contents.values)?)?);
                Ok(())
            }
            (None, dtype) => outputs.alloc_raw(dtype, &shape(0)?).map(drop),
            (Some(kind), dtype) => {
                Err(Error::sample(format_args!("a {} cannot be read as {dtype}", kind.name())))
            }
        }
    }

    /// The column's shape with its open axes filled in for `count` elements.
    #[inline]
    fn shape_for(&self, count: usize, steps: Option<usize>) -> Result<Shape> {
        match (&self.shape[..], steps) {
            ([None], _) => return Ok(smallvec![count]),
            ([None, None], Some(steps)) => {
                return Ok(smallvec![steps, count.checked_div(steps).unwrap_or(0)]);
            }
            _ => {}
        }
        let known = self.shape.iter().flatten().fold(1usize, |product, &axis| product.saturating_mul(axis));
        let open = count.checked_div(known).unwrap_or(0);
        let fits = match self.shape.iter().filter(|axis| axis.is_none()).count() {
            0 => known == count,
            1 => known * open == count,
            _ => return Err(Error::sample(format_args!("{} has more than one open axis", self.spec()))),
        };
        if !fits {
            return Err(Error::sample(format_args!("its {count} values do not make a {}", self.spec())));
        }
        Ok(self.shape.iter().map(|axis| axis.unwrap_or(open)).collect())
    }
}

#[inline]
fn decode_integers<'a>(mut parts: impl Iterator<Item = &'a [u8]>, out: &mut [i64]) -> Result<()> {
    let simd = Simd::detect();
    let filled =
        parts.try_fold(0, |filled, part| Some(filled + varint::decode(part, &mut out[filled..], simd)?));
    filled.map(drop).ok_or_else(malformed)
}

#[inline]
fn concatenate<'a>(parts: impl Iterator<Item = &'a [u8]>, out: &mut [u8]) {
    let mut filled = 0;
    for part in parts {
        out[filled..][..part.len()].copy_from_slice(part);
        filled += part.len();
    }
}

/// Finds the columns without a schema: the members of the first record, typed by the first few records.
#[derive(Default)]
pub(super) struct Survey {
    members: BTreeMap<String, Evidence>,
    /// A member that the first record lacks.
    left_out: Option<String>,
    pub records: usize,
    bytes: usize,
}

#[derive(Clone, Copy)]
struct Evidence {
    kind: Option<Kind>,
    has_steps: bool,
    has_several: bool,
}

impl Survey {
    const MOST_RECORDS: usize = 100;
    const MOST_BYTES: usize = 4 << 20;

    pub fn wants_more(&self) -> bool {
        self.records < Self::MOST_RECORDS && self.bytes < Self::MOST_BYTES
    }

    /// A bad record leaves no trace but its size.
    pub fn note(&mut self, frame: &[u8], verify: bool) -> Result<()> {
        self.bytes += frame.len();
        let mut found = Vec::new();
        example::for_each_member(frame::record(frame, verify)?, |name, member| {
            let Contents { kind, values, .. } = member.read(|_| ())?;
            let name = str::from_utf8(name).map_err(|_| malformed())?;
            found.push((name, Evidence { kind, has_steps: member.has_steps, has_several: values > 1 }));
            Ok(())
        })?;
        // Some bytes of any other kind happen to be a message of unknown fields.
        if found.is_empty() {
            return Err(Error::sample("it is not a valid Example or SequenceExample, or has no features"));
        }
        let is_first = self.members.is_empty();
        for (name, new) in found {
            match self.members.get_mut(name) {
                Some(known) => {
                    *known = Evidence {
                        kind: known.kind.or(new.kind),
                        has_several: known.has_several || new.has_several,
                        ..*known
                    }
                }
                None if is_first => drop(self.members.insert(name.to_owned(), new)),
                None => drop(self.left_out.get_or_insert_with(|| name.to_owned())),
            }
        }
        self.records += 1;
        Ok(())
    }

    /// Sorted by name.
    pub fn columns(self) -> Vec<TfRecordColumn> {
        if let Some(name) = self.left_out {
            log::warn!(
                "features that the first record lacks, such as '{name}', are read only if a schema names them"
            );
        }
        let column = |(name, Evidence { kind, has_steps, has_several })| TfRecordColumn {
            name,
            dtype: match kind {
                Some(Kind::Bytes) if has_steps || has_several => DType::Bytes,
                Some(Kind::Bytes) => DType::U8,
                Some(Kind::Floats) => DType::F32,
                Some(Kind::Integers) | None => DType::I64,
            },
            shape: vec![None; 1 + usize::from(has_steps)],
        };
        self.members.into_iter().map(column).collect()
    }
}
