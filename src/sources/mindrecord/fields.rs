//! The columns of a MindRecord file.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result, require, suggestion};
use crate::tensor::{DType, Spec};

/// The shape in which a `bytes` field is delivered.
pub(super) const BYTES_SHAPE: &[usize] = &[1];

/// The types that the format has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum FieldType {
    /// `i32`.
    Int32,
    /// `i64`.
    Int64,
    /// `f32`.
    Float32,
    /// `f64`.
    Float64,
    /// One UTF-8 string.
    String,
    /// One byte string.
    Bytes,
}

impl FieldType {
    pub(super) fn dtype(self) -> DType {
        match self {
            Self::Int32 => DType::I32,
            Self::Int64 => DType::I64,
            Self::Float32 => DType::F32,
            Self::Float64 => DType::F64,
            Self::String => DType::Text,
            Self::Bytes => DType::Bytes,
        }
    }

    pub(super) fn is_integer(self) -> bool {
        matches!(self, Self::Int32 | Self::Int64)
    }
}

/// One column's type and shape.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Field {
    /// The axes of an array of numbers. One may be -1, and then varies from row to row.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shape: Option<Vec<i64>>,
    /// The type of the value, or of the array's elements.
    #[serde(rename = "type")]
    pub kind: FieldType,
}

impl Field {
    /// Whether it is stored in the blob record, and not in the raw one.
    pub fn is_blob(&self) -> bool {
        self.shape.is_some() || self.kind == FieldType::Bytes
    }

    pub(super) fn axes(&self) -> impl Iterator<Item = Option<usize>> + Clone {
        self.shape.iter().flatten().map(|&axis| usize::try_from(axis).ok())
    }

    pub(super) fn spec(&self) -> Spec {
        match self.kind {
            FieldType::Bytes => Spec::fixed(DType::Bytes, BYTES_SHAPE),
            kind => Spec::new(kind.dtype(), self.axes()),
        }
    }

    /// The shape of `count` elements. No row stores its own.
    pub(super) fn shape_of(&self, count: usize) -> Result<smallvec::SmallVec<[usize; 4]>> {
        let fixed: usize = self.axes().flatten().product();
        let fits = count == fixed || (self.axes().any(|axis| axis.is_none()) && count.is_multiple_of(fixed));
        if !fits {
            return Err(Error::sample(format_args!("{count} elements do not make {self}")));
        }
        Ok(self.axes().map(|axis| axis.unwrap_or_else(|| count / fixed)).collect())
    }

    fn validate(&self, name: &str) -> Result<()> {
        require!(
            !name.is_empty() && name.chars().all(is_name_character),
            "a field's name has only ASCII letters, digits and underscores, unlike {name:?}"
        );
        let Some(shape) = &self.shape else { return Ok(()) };
        require!(
            self.kind.dtype().size().is_some(),
            "field '{name}' has a shape, which only numbers may have"
        );
        let open = shape.iter().filter(|&&axis| axis == -1).count();
        require!(
            open <= 1 && shape.iter().all(|&axis| axis > 0 || axis == -1),
            "the axes of field '{name}' must be positive, apart from one -1, not {shape:?}"
        );
        let bytes = self.axes().flatten().try_fold(8usize, usize::checked_mul);
        require!(bytes.is_some() && shape.len() <= 32, "the shape of field '{name}' is too large");
        Ok(())
    }
}

impl fmt::Display for Field {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.kind.dtype())?;
        self.shape.as_ref().map_or(Ok(()), |shape| write!(f, "{shape:?}"))
    }
}

pub(super) fn is_name_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}

/// All columns, sorted by name as they are stored. Their JSON is MindSpore's schema.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "BTreeMap<String, Field>", into = "BTreeMap<String, Field>")]
pub struct Fields(Vec<(String, Field)>);

impl Fields {
    /// The names and fields.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&str, &Field)> + Clone {
        self.0.iter().map(|(name, field)| (name.as_str(), field))
    }

    pub(super) fn blobs(&self) -> impl Iterator<Item = (&str, &Field)> + Clone {
        self.iter().filter(|(_, field)| field.is_blob())
    }

    pub(super) fn scalars(&self) -> impl Iterator<Item = (&str, &Field)> + Clone {
        self.iter().filter(|(_, field)| !field.is_blob())
    }

    pub(super) fn get(&self, name: &str) -> Result<&Field> {
        self.0.binary_search_by(|(known, _)| known.as_str().cmp(name)).map(|at| &self.0[at].1).map_err(|_| {
            let known: Vec<_> = self.iter().map(|(name, _)| name).collect();
            let hint = suggestion(name, known.iter().copied());
            Error::pipeline(format_args!("there is no field '{name}' among {known:?}{hint}"))
        })
    }
}

impl TryFrom<BTreeMap<String, Field>> for Fields {
    type Error = Error;

    fn try_from(fields: BTreeMap<String, Field>) -> Result<Self> {
        require!(!fields.is_empty(), "a schema needs at least one field");
        fields.iter().try_for_each(|(name, field)| field.validate(name))?;
        Ok(Self(fields.into_iter().collect()))
    }
}

impl From<Fields> for BTreeMap<String, Field> {
    fn from(fields: Fields) -> Self {
        fields.0.into_iter().collect()
    }
}

impl fmt::Display for Fields {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let fields: Vec<_> = self.iter().map(|(name, field)| format!("{name}: {field}")).collect();
        f.write_str(&fields.join(", "))
    }
}
