//! The values of a record as tensors. None is changed to fit its type.

use serde_json::Value;

use crate::contract::Outputs;
use crate::error::{Error, Result};
use crate::sources::labelled::text::excerpt;
use crate::tensor::{DType, Element, Tensor};

/// The elements of a value, and the length of its axis unless it is a scalar.
fn elements(value: &Value) -> (&[Value], Option<usize>) {
    match value {
        Value::Null => (&[], Some(0)),
        Value::Array(list) => (list, Some(list.len())),
        _ => (std::slice::from_ref(value), None),
    }
}

/// The type that suits a value, if that can be told.
pub(super) fn infer(value: &Value) -> Option<DType> {
    match elements(value).0 {
        [Value::String(_), ..] => Some(DType::Text),
        [Value::Bool(_), ..] => Some(DType::Bool),
        all @ [Value::Number(_), ..] if all.iter().all(Value::is_i64) => Some(DType::I64),
        [Value::Number(_), ..] => Some(DType::F64),
        _ => None,
    }
}

/// Adds a scalar or a tensor of one axis, which for null is empty.
pub(super) fn write(dtype: DType, value: &Value, outputs: &mut Outputs) -> Result<()> {
    let (values, len) = elements(value);
    let shape = len.as_slice();
    match dtype {
        DType::Text => {
            let texts = values.iter().map(|value| value.as_str().ok_or_else(|| mismatch(value, dtype)));
            outputs.push(Tensor::from_texts(&texts.collect::<Result<Vec<_>>>()?, shape)?);
            Ok(())
        }
        DType::Bool => fill(outputs, values, shape, |value| {
            value.as_bool().or(value.as_u64().filter(|&number| number < 2).map(|number| number == 1))
        }),
        DType::I8 => fill(outputs, values, shape, whole::<i8>),
        DType::I16 => fill(outputs, values, shape, whole::<i16>),
        DType::I32 => fill(outputs, values, shape, whole::<i32>),
        DType::I64 => fill(outputs, values, shape, whole::<i64>),
        DType::U8 => fill(outputs, values, shape, whole::<u8>),
        DType::U16 => fill(outputs, values, shape, whole::<u16>),
        DType::U32 => fill(outputs, values, shape, whole::<u32>),
        DType::U64 => fill(outputs, values, shape, whole::<u64>),
        DType::F32 => fill(outputs, values, shape, |value| {
            Some(value.as_f64()? as f32).filter(|value| value.is_finite())
        }),
        _ => fill(outputs, values, shape, Value::as_f64),
    }
}

fn mismatch(value: &Value, dtype: DType) -> Error {
    Error::sample(format_args!("{} is no {dtype}", excerpt(&value.to_string())))
}

/// A number that this integer type holds exactly.
fn whole<T: TryFrom<i128>>(value: &Value) -> Option<T> {
    let exact = |float: &f64| float.fract() == 0.0 && float.abs() < (1u64 << f64::MANTISSA_DIGITS) as f64;
    let number = value.as_number()?.as_i128().or_else(|| Some(value.as_f64().filter(exact)? as i128))?;
    number.try_into().ok()
}

fn fill<T: Element>(
    outputs: &mut Outputs,
    values: &[Value],
    shape: &[usize],
    convert: fn(&Value) -> Option<T>,
) -> Result<()> {
    for (element, value) in outputs.alloc::<T>(shape)?.iter_mut().zip(values) {
        *element = convert(value).ok_or_else(|| mismatch(value, T::DTYPE))?;
    }
    Ok(())
}
