//! A matrix applied to a whole image.

use std::sync::Arc;

use bytemuck::{cast_slice, cast_slice_mut};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::contract::{Context, Outputs, Transform, Unchanged, single_input};
use crate::error::{Error, ErrorKind, Result, require};
use crate::kernels::data::Constant;
use crate::kernels::data::elementwise::types::{check_real, promoted};
use crate::kernels::slices::Real;
use crate::simd::{Simd, vectorized};
use crate::tensor::{DType, Spec, Tensor, convert};

/// Flattens an image, subtracts a mean, multiplies by a matrix, and restores the shape, as whitening does.
///
/// The result has the type that NumPy gives `(image - mean_vector) @ transformation_matrix`.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct LinearTransformation {
    /// An array of shape `[D, D]`, where D is the number of values in an image.
    pub transformation_matrix: Constant,
    /// An array of shape `[D]`.
    pub mean_vector: Constant,
}

impl LinearTransformation {
    fn arrays(&self) -> Result<[&Tensor; 2]> {
        Ok([
            self.transformation_matrix.array("transformation_matrix", 2)?,
            self.mean_vector.array("mean_vector", 1)?,
        ])
    }

    fn output_type(&self, input: DType) -> Result<DType> {
        let [matrix, mean] = self.arrays()?;
        check_real(input).map(|()| promoted(promoted(input, mean.dtype()), matrix.dtype()))
    }

    fn check_shape(&self, shape: &[usize], kind: ErrorKind) -> Result<()> {
        let len = self.arrays()?[1].element_count();
        if shape.iter().product::<usize>() == len {
            return Ok(());
        }
        Err(Error::new(
            kind,
            format_args!("the matrix is for images of {len} values, not of shape {shape:?}"),
        ))
    }

    /// Computes in `T`.
    fn write<T: Real>(&self, input: &Tensor, dtype: DType, target: &mut [u8]) -> Result<()> {
        let ([matrix, mean], simd) = (self.arrays()?, Simd::detect());
        let (values, mean, len) = (input.cast(T::DTYPE)?, mean.cast(T::DTYPE)?, input.element_count());
        let (mut sums, mut converted) = (vec![T::zeroed(); len], vec![T::zeroed(); len]);
        let centred =
            values.values::<T>()?.iter().zip(mean.values()?).map(|(value, mean)| value.minus(*mean));
        for (row, factor) in matrix.raw()?.chunks(matrix.raw()?.len() / len).zip(centred) {
            let row = match bytemuck::try_cast_slice(row) {
                Ok(row) if matrix.dtype() == T::DTYPE => row,
                _ => {
                    convert(matrix.dtype(), row, T::DTYPE, cast_slice_mut(&mut converted), simd)?;
                    &converted[..]
                }
            };
            vectorized!(simd, {
                for (sum, entry) in sums.iter_mut().zip(row) {
                    *sum = sum.plus(entry.times(factor));
                }
            });
        }
        convert(T::DTYPE, cast_slice(&sums), dtype, target, simd)
    }
}

impl Transform for LinearTransformation {
    fn validate(&self) -> Result<()> {
        let [matrix, mean] = self.arrays()?;
        let len = mean.element_count();
        require!(
            len > 0 && matrix.shape() == [len, len] && matrix.dtype().is_real() && mean.dtype().is_real(),
            "the matrix and the mean must be real numbers of shapes [D, D] and [D], not {} and {}",
            Spec::of(matrix),
            Spec::of(mean)
        );
        Ok(())
    }

    fn output_specs(&self, inputs: &[Spec]) -> Result<Vec<Spec>> {
        let input = single_input(inputs)?;
        input.fixed_shape().map_or(Ok(()), |shape| self.check_shape(&shape, ErrorKind::Value))?;
        Ok(vec![Spec {
            dtype: input.dtype.map(|dtype| self.output_type(dtype)).transpose()?,
            shape: input.shape.clone(),
        }])
    }

    fn apply(&self, inputs: &[Tensor], outputs: &mut Outputs, _: &mut Context) -> Result<()> {
        let input = single_input(inputs)?;
        self.check_shape(input.shape(), ErrorKind::Sample)?;
        let dtype = self.output_type(input.dtype())?;
        let target = outputs.alloc_raw(dtype, input.shape())?;
        match dtype {
            DType::F16 | DType::F32 => self.write::<f32>(input, dtype, target),
            DType::F64 => self.write::<f64>(input, dtype, target),
            _ => self.write::<i64>(input, dtype, target),
        }
    }

    fn for_masks(&self) -> Option<Arc<dyn Transform>> {
        Unchanged::in_place_of(self)
    }
}
