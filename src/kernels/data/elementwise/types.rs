//! The type of a result, by NumPy 2's rules.

use crate::error::{Error, Result};
use crate::kernels::data::{Constant, Scalar};
use crate::tensor::DType;

pub fn check_real(dtype: DType) -> Result<()> {
    if dtype.is_real() {
        Ok(())
    } else {
        Err(Error::sample(format_args!("expected real numbers, not {dtype}")))
    }
}

/// The smallest type that holds the values of two real ones, or else float64.
pub fn promoted(first: DType, second: DType) -> DType {
    use DType::*;
    let holds = |wide: DType, narrow: DType| match (wide.integer_range(), narrow.integer_range()) {
        _ if narrow == Bool => true,
        (Some(wide), Some(narrow)) => wide.contains(narrow.start()) && wide.contains(narrow.end()),
        (None, Some(_)) => wide.is_float() && wide.size() > narrow.size(),
        (_, None) => wide.is_float() && wide.size() >= narrow.size(),
    };
    let ascending = [Bool, U8, I8, U16, I16, U32, I32, U64, I64, F16, F32];
    ascending.into_iter().find(|&wide| holds(wide, first) && holds(wide, second)).unwrap_or(F64)
}

/// The type of an operation on a real tensor and a constant.
pub(super) fn with_constant(dtype: DType, constant: &Constant) -> DType {
    match constant {
        Constant::Array(array) => promoted(dtype, array.dtype()),
        Constant::Scalar(Scalar::Integer(_)) if dtype == DType::Bool => DType::I64,
        Constant::Scalar(Scalar::Float(_)) if !dtype.is_float() => DType::F64,
        Constant::Scalar(_) => dtype,
    }
}
