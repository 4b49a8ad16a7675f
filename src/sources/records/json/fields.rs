//! Turning the members of a JSON object into tensors.

use smallvec::{SmallVec, smallvec};

use super::parse::{Json, Kind, Node};
use crate::contract::Outputs;
use crate::error::{Error, Result};
use crate::sources::records::faults::excerpt;
use crate::sources::records::indexed::{Decoder, pick};
use crate::sources::records::lines::{Encodings, text_start};
use crate::sources::records::names::NameIndex;
use crate::sources::records::numbers::{self, Number};
use crate::tensor::{DType, Schema, Spec, Tensor};

/// What a column holds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(in super::super) enum Form {
    /// Values of one type, within this many levels of lists.
    Array(DType, usize),
    /// Any value, as JSON text.
    Source,
}

#[derive(Clone)]
pub(in super::super) struct Field {
    pub name: String,
    /// Its key, or the keys that lead to it with dots between them.
    pub path: String,
    pub form: Form,
    /// The JSON that stands in where it is missing or null.
    pub fill: Option<String>,
}

impl Field {
    /// `value` is what the record has for this field.
    pub(super) fn write(
        &self,
        value: Option<Json>,
        scratch: &mut Vec<Number>,
        outputs: &mut Outputs,
    ) -> Result<()> {
        let written = match (value, &self.fill) {
            (Some(value), _) if value.kind() != Kind::Null => self.convert(value, scratch, outputs),
            (_, Some(fill)) => self.convert(Json::parse(fill, &mut Vec::new())?, scratch, outputs),
            (Some(_), None) => Err(Error::sample("it is null, and has no fill value")),
            (None, None) => Err(Error::sample("it is missing, and has no fill value")),
        };
        written.map_err(|error| Error::sample(format_args!("field '{}': {error}", self.path)))
    }

    fn convert(&self, value: Json, scratch: &mut Vec<Number>, outputs: &mut Outputs) -> Result<()> {
        let Form::Array(dtype, rank) = self.form else {
            outputs.push(Tensor::from_texts(&[value.source()], &[])?);
            return Ok(());
        };
        let unfit = |value: Json| {
            Error::sample(format_args!(
                "{} does not fit the column's type, {}",
                excerpt(value.source()),
                self.spec()
            ))
        };
        let shape = shape_of(value, rank);
        if dtype == DType::Text {
            let mut texts = SmallVec::<[_; 1]>::new();
            visit(value, &shape, &unfit, &mut |leaf| {
                texts.push(if leaf.kind() == Kind::Text {
                    leaf.unescaped()?
                } else {
                    return Err(unfit(leaf));
                });
                Ok(())
            })?;
            outputs.push(Tensor::from_texts(&texts, &shape)?);
            return Ok(());
        }
        scratch.clear();
        visit(value, &shape, &unfit, &mut |leaf| {
            let number = match (leaf.kind(), dtype == DType::Bool) {
                (Kind::Bool, true) => Some(Number::Integer((leaf.source() == "true").into())),
                (Kind::Integer, false) => leaf.source().parse().ok().map(Number::Integer),
                (Kind::Float, false) => Number::parse(leaf.source()),
                _ => None,
            };
            scratch.push(number.ok_or_else(|| unfit(leaf))?);
            Ok(())
        })?;
        numbers::write(outputs, dtype, &shape, scratch.iter().copied())
            .map_err(|error| Error::sample(format_args!("{error}; dtypes gives a column another type")))
    }

    fn spec(&self) -> Spec {
        match self.form {
            Form::Array(dtype, rank) => Spec::new(dtype, vec![None; rank]),
            Form::Source => Spec::fixed(DType::Text, &[]),
        }
    }
}

/// The lengths of a list, of its first item, and so on.
fn shape_of(value: Json, rank: usize) -> SmallVec<[usize; 4]> {
    let firsts = std::iter::successors(Some(value), |list| list.items().next());
    firsts.map(|list| list.items().count()).chain(std::iter::repeat(0)).take(rank).collect()
}

/// Calls `leaf` for the innermost items of lists that must have this shape.
fn visit<'a>(
    value: Json<'a>,
    shape: &[usize],
    unfit: &impl Fn(Json) -> Error,
    leaf: &mut impl FnMut(Json<'a>) -> Result<()>,
) -> Result<()> {
    match shape {
        [] => leaf(value),
        _ if value.kind() != Kind::List => Err(unfit(value)),
        [len, ..] if value.items().count() != *len => Err(Error::sample("its lists differ in length")),
        [_, inner @ ..] => value.items().try_for_each(|item| visit(item, inner, unfit, leaf)),
    }
}

/// Parses a record, which must be an object.
pub(super) fn object<'a>(text: &'a str, nodes: &'a mut Vec<Node>) -> Result<Json<'a>> {
    let text = text[text_start(text)?..].trim_ascii_end();
    let hint = match text.trim_ascii_start().as_bytes() {
        [b'{'] => "; the file seems to be indented JSON",
        [b'{', ..] => return Json::parse(text, nodes),
        [b'[', ..] => "; if the file is one JSON array, write each of its items on a line",
        _ => "",
    };
    Err(Error::sample(format_args!("each line must be a whole JSON object, not {}{hint}", excerpt(text))))
}

/// The decoder of JSON Lines.
pub(in super::super) struct Objects {
    encodings: Encodings,
    fields: Vec<Field>,
    names: NameIndex,
}

impl Objects {
    pub fn new(encodings: Encodings, fields: Vec<Field>) -> Self {
        Self { encodings, names: NameIndex::new(fields.iter().map(|field| &field.path)), fields }
    }

    pub fn schema(&self) -> Result<Schema> {
        Schema::new(self.fields.iter().map(|field| (&field.name, field.spec())))
    }
}

#[derive(Default)]
pub(in super::super) struct Scratch {
    nodes: Vec<Node>,
    numbers: Vec<Number>,
}

impl Decoder for Objects {
    type Scratch = Scratch;

    fn decode(&self, bytes: &[u8], file: usize, scratch: &mut Scratch, outputs: &mut Outputs) -> Result<()> {
        let text = self.encodings.decode(bytes, file)?;
        let record = object(&text, &mut scratch.nodes)?;
        let mut values: SmallVec<[_; 16]> = smallvec![None; self.fields.len()];
        for (key, value) in record.members() {
            // As in Python, the last of two equal keys counts.
            if let Some(field) = key.unescaped().ok().and_then(|key| self.names.find(key.as_bytes())) {
                values[field] = Some(value);
            }
        }
        self.fields.iter().zip(values).try_for_each(|(field, value)| {
            let nested = || field.path.contains('.').then(|| record.get(&field.path))?;
            field.write(value.or_else(nested), &mut scratch.numbers, outputs)
        })
    }

    fn select(&self, columns: &[usize]) -> Self {
        Self::new(self.encodings.clone(), pick(&self.fields, columns))
    }
}
