//! What is known of a column before any row is read.

use std::fmt;

use super::{DType, Tensor};
use crate::error::{Error, Result, suggestion};

/// Far more than any memory holds, and so far below an overflow that arithmetic on shapes needs no checks.
const MOST_ELEMENTS: u64 = 1 << 48;

/// A tensor's type and shape, as far as they are known. The default knows nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Spec {
    /// The element type.
    pub dtype: Option<DType>,
    /// One entry for each axis; `None` where the length may vary from row to row.
    pub shape: Option<Vec<Option<usize>>>,
}

impl Spec {
    /// A known type and rank.
    pub fn new(dtype: DType, shape: impl IntoIterator<Item = Option<usize>>) -> Self {
        Self { dtype: Some(dtype), shape: Some(shape.into_iter().collect()) }
    }

    /// A known type and shape.
    pub fn fixed(dtype: DType, shape: &[usize]) -> Self {
        Self::new(dtype, shape.iter().copied().map(Some))
    }

    /// The type and shape of this tensor.
    pub fn of(tensor: &Tensor) -> Self {
        Self::fixed(tensor.dtype(), tensor.shape())
    }

    /// The shape, if every axis is known.
    pub fn fixed_shape(&self) -> Option<Vec<usize>> {
        self.shape.as_ref()?.iter().copied().collect()
    }

    /// The bytes of one tensor, if it is numeric and of a fixed shape.
    pub fn fixed_bytes(&self) -> Option<usize> {
        super::byte_len(self.dtype?, &self.fixed_shape()?).ok()
    }

    /// Fails if no tensor could be so large. An axis of 0 excuses nothing, since a transform may replace it.
    fn check_size(&self) -> Result<()> {
        let lengths = self.shape.iter().flatten().flatten().map(|&len| len.max(1) as u64);
        match lengths.fold(1, u64::saturating_mul) {
            ..=MOST_ELEMENTS => Ok(()),
            _ => Err(Error::sample(format_args!("a tensor of {self} is too large"))),
        }
    }

    /// These specs, unless one is too large for any tensor.
    pub(crate) fn all_possible(specs: Vec<Self>) -> Result<Vec<Self>> {
        specs.iter().try_for_each(Self::check_size).map(|()| specs)
    }

    /// The spec of a stack of `count` such tensors.
    #[must_use]
    pub fn stacked(&self, count: Option<usize>) -> Self {
        Self { dtype: self.dtype, shape: self.shape.as_ref().map(|shape| [&[count], &shape[..]].concat()) }
    }

    /// What holds for a tensor that follows either spec.
    #[must_use]
    pub fn or(&self, other: &Self) -> Self {
        let shapes = self.shape.as_ref().zip(other.shape.as_ref()).filter(|(a, b)| a.len() == b.len());
        Self {
            dtype: self.dtype.filter(|_| self.dtype == other.dtype),
            shape: shapes.map(|(a, b)| a.iter().zip(b).map(|(a, b)| a.filter(|_| a == b)).collect()),
        }
    }
}

impl fmt::Display for Spec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.dtype.map_or("?", DType::name))?;
        let Some(shape) = &self.shape else { return Ok(()) };
        let axes: Vec<_> = shape.iter().map(|axis| axis.map_or("?".into(), |len| len.to_string())).collect();
        write!(f, "[{}]", axes.join(", "))
    }
}

/// A named column.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Column {
    /// Unique within its schema.
    pub name: String,
    /// What is known of its tensors.
    pub spec: Spec,
}

/// The columns of a dataset, in order.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Schema(Vec<Column>);

impl Schema {
    /// Fails if a name is empty or occurs twice, or if a shape is too large for any tensor.
    pub fn new<S: Into<String>>(columns: impl IntoIterator<Item = (S, Spec)>) -> Result<Self> {
        let columns: Vec<_> =
            columns.into_iter().map(|(name, spec)| Column { name: name.into(), spec }).collect();
        let mut seen = std::collections::HashSet::new();
        for Column { name, spec } in &columns {
            spec.check_size().map_err(|error| Error::pipeline(format_args!("column '{name}': {error}")))?;
            if name.is_empty() {
                return Err(Error::value("a column name is empty"));
            }
            if !seen.insert(name) {
                return Err(Error::pipeline(format_args!("two columns would be named '{name}'")));
            }
        }
        Ok(Self(columns))
    }

    /// The columns.
    pub fn columns(&self) -> &[Column] {
        &self.0
    }

    /// The columns' names.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|column| column.name.as_str())
    }

    /// Where a column is. The error lists the columns that there are.
    pub fn position(&self, name: &str) -> Result<usize> {
        self.names().position(|known| known == name).ok_or_else(|| {
            let (known, hint) = (self.names().collect::<Vec<_>>(), suggestion(name, self.names()));
            Error::pipeline(format_args!("there is no column '{name}' among {known:?}{hint}"))
        })
    }

    /// The columns at these positions, which must exist and be distinct.
    #[must_use]
    pub fn select(&self, positions: &[usize]) -> Self {
        Self(positions.iter().map(|&position| self.0[position].clone()).collect())
    }
}

impl fmt::Display for Schema {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let columns: Vec<_> = self.0.iter().map(|Column { name, spec }| format!("{name}: {spec}")).collect();
        f.write_str(&columns.join(", "))
    }
}
