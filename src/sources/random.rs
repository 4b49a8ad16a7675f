//! Rows of random numbers, for trying a pipeline without data.

use std::borrow::Cow;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::contract::{Context, Describe, OpenSource, Opened, Outputs, Source};
use crate::error::{Error, Result};
use crate::limits::Limit;
use crate::rng::{Rng, derive};
use crate::tensor::{DType, Schema, Spec, Tensor};

const LONGEST_OPEN_AXIS: u64 = 32;
/// Floats are drawn as float64, and so many at a time keep a large row from being held twice.
const FLOATS_AT_ONCE: usize = 4096;

/// Makes up rows: integers over their whole range, and floats from 0 to 1. A row is the same in every epoch.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "RandomDataset")]
pub struct RandomRowsOptions {
    /// The number of rows.
    pub total_rows: u64,
    /// The columns.
    pub columns: Vec<RandomColumn>,
}

/// One column of made-up rows.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RandomColumn {
    /// Its name.
    pub name: String,
    /// A numeric type.
    pub dtype: DType,
    /// Its shape. An open axis has a random length from 1 to 32 in each row.
    pub shape: Vec<Option<usize>>,
}

/// The source that [`RandomRowsOptions`] describes.
pub struct RandomRows {
    options: RandomRowsOptions,
    schema: Schema,
}

impl RandomRows {
    /// Fails unless every column is numeric, and within the limit on a record's size.
    pub fn new(options: RandomRowsOptions) -> Result<Self> {
        for RandomColumn { name, dtype, shape } in &options.columns {
            let not_numeric = || Error::value(format_args!("column '{name}' must be numeric, not {dtype}"));
            let axes = shape.iter().map(|axis| axis.map_or(LONGEST_OPEN_AXIS, |len| len as u64));
            let bytes = axes.fold(dtype.size().ok_or_else(not_numeric)? as u64, u64::saturating_mul);
            let checked =
                Limit::RecordBytes.check(bytes, format_args!("column '{name}' has up to {bytes} bytes"));
            checked.map_err(Error::value)?;
        }
        let columns = options
            .columns
            .iter()
            .map(|column| (&column.name, Spec::new(column.dtype, column.shape.clone())));
        Ok(Self { schema: Schema::new(columns)?, options })
    }
}

impl OpenSource for RandomRowsOptions {
    fn open(&self) -> Result<Opened> {
        Ok(Opened::Indexed(Arc::new(RandomRows::new(self.clone())?)))
    }
}

impl Describe for RandomRows {
    fn name(&self) -> Cow<'_, str> {
        self.options.name()
    }

    fn parameters(&self) -> Option<Value> {
        self.options.parameters()
    }
}

impl Source for RandomRows {
    fn schema(&self) -> &Schema {
        &self.schema
    }

    fn rows(&self) -> u64 {
        self.options.total_rows
    }

    fn read(&self, index: u64, outputs: &mut Outputs, _: &mut Context) -> Result<()> {
        for (number, RandomColumn { dtype, shape, .. }) in (0..).zip(&self.options.columns) {
            let mut rng = Rng::new(derive(number, index));
            let axis =
                |axis: &Option<usize>| axis.unwrap_or_else(|| 1 + rng.below(LONGEST_OPEN_AXIS) as usize);
            let shape: smallvec::SmallVec<[usize; 4]> = shape.iter().map(axis).collect();
            let bytes = outputs.alloc_raw(*dtype, &shape)?;
            match dtype {
                DType::Bool => bytes.fill_with(|| rng.below(2) as u8),
                DType::F16 | DType::F32 | DType::F64 | DType::C64 | DType::C128 => {
                    let size = dtype.size().unwrap_or(1);
                    for piece in bytes.chunks_mut(FLOATS_AT_ONCE * size) {
                        let units: Vec<f64> = (0..piece.len() / size).map(|_| rng.unit()).collect();
                        Tensor::new(&units, &[units.len()])?.cast_into(*dtype, piece)?;
                    }
                }
                _ => bytes
                    .chunks_mut(8)
                    .for_each(|word| word.copy_from_slice(&rng.bits().to_le_bytes()[..word.len()])),
            }
        }
        Ok(())
    }

    fn identity(&self) -> Result<Option<Value>> {
        Ok(self.parameters())
    }

    fn fingerprint(&self) -> Result<Value> {
        Ok(self.parameters().unwrap_or_default())
    }
}
