//! The values that replace nulls.

use serde_json::Value;

use super::fields::Leaf;
use crate::error::{Error, Result};
use crate::tensor::{DType, Tensor};

/// What replaces a null: a text, or the bytes of a binary value or of one number.
#[derive(Clone)]
pub(super) enum Fill {
    Text(String),
    Raw(Vec<u8>),
}

impl Fill {
    /// Fails unless the column can hold the value exactly, or for floats rounded.
    pub fn new(leaf: &Leaf, dtype: DType, value: &Value) -> Result<Self> {
        let unfit =
            || Error::value(format_args!("column '{}' of {dtype} cannot be filled with {value}", leaf.name));
        let holds_strings = leaf.is_blob() || dtype.size().is_none();
        let is_float = matches!(dtype, DType::F16 | DType::F32 | DType::F64);
        let given = match value {
            Value::String(text) if dtype == DType::Text => return Ok(Self::Text(text.clone())),
            Value::String(text) if holds_strings => return Ok(Self::Raw(text.clone().into())),
            Value::Array(_) if holds_strings && dtype != DType::Text => {
                return serde_json::from_value(value.clone()).map(Self::Raw).map_err(|_| unfit());
            }
            _ if holds_strings => None,
            // JSON has no numbers for these.
            Value::String(text) if is_float && ["nan", "inf", "-inf"].contains(&text.as_str()) => {
                text.parse::<f64>().ok().map(Tensor::scalar)
            }
            Value::Bool(flag) => Some(Tensor::scalar(*flag)),
            _ => (value.as_i64().map(Tensor::scalar).or(value.as_u64().map(Tensor::scalar)))
                .or(value.as_f64().map(Tensor::scalar)),
        };
        let given = given.ok_or_else(unfit)?;
        let fill = given.cast(dtype)?;
        if !is_float && fill.cast(DType::F64)?.item::<f64>()? != given.cast(DType::F64)?.item::<f64>()? {
            return Err(unfit());
        }
        Ok(Self::Raw(fill.raw()?.to_vec()))
    }
}
