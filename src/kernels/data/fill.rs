//! Filling and padding with one value.

use std::any::Any;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::layout::Layout;
use super::scalar::Scalar;
use super::shapes::{Lengths, check_repeated_strings, check_size, checked, known, reshaped, settled, shown};
use crate::contract::{Context, Outputs, PadsEnd, Transform, single_input};
use crate::error::{Error, Result, require};
use crate::tensor::{Spec, Tensor};

/// Sets every element to one value. The type and the shape stay.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Fill {
    /// A number for numbers, a `str` for text, `bytes` for bytes. For integers it loses its fraction, and must
    /// be within their range.
    pub fill_value: Scalar,
}

impl Transform for Fill {
    fn output_specs(&self, inputs: &[Spec]) -> Result<Vec<Spec>> {
        let input = single_input(inputs)?;
        input.dtype.map(|dtype| self.fill_value.to_tensor(dtype)).transpose()?;
        Ok(vec![input.clone()])
    }

    fn apply(&self, inputs: &[Tensor], outputs: &mut Outputs, _: &mut Context) -> Result<()> {
        let input = single_input(inputs)?;
        Layout::broadcast(&[], input.shape()).write(
            &self.fill_value.to_tensor(input.dtype())?,
            input.shape(),
            outputs,
        )
    }
}

/// Pads each axis at its end, or cuts it there, to a given length.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PadEnd {
    /// For each axis a length of at least 1, or None to leave it as it is. A scalar counts as one element.
    pub pad_shape: Vec<Option<usize>>,
    /// What to pad with, as for `Fill`. None is zero, or the empty string.
    #[serde(default)]
    pub pad_value: Option<Scalar>,
}

impl PadEnd {
    /// Pads to this shape with this value.
    pub fn new(shape: &[usize], value: impl Into<Scalar>) -> Self {
        Self { pad_shape: known(shape).into_vec(), pad_value: Some(value.into()) }
    }

    fn lengths(&self, input: &[Option<usize>]) -> Result<Lengths> {
        if !input.is_empty() && input.len() != self.pad_shape.len() {
            let (own, wanted) = (shown(input), shown(&self.pad_shape));
            return Err(Error::sample(format_args!(
                "a tensor of shape {own} cannot be padded to shape {wanted}"
            )));
        }
        let own = |axis| input.get(axis).copied().unwrap_or(Some(1));
        Ok(self.pad_shape.iter().enumerate().map(|(axis, len)| len.or(own(axis))).collect())
    }
}

impl Transform for PadEnd {
    fn validate(&self) -> Result<()> {
        require!(!self.pad_shape.contains(&Some(0)), "each length in pad_shape must be at least 1");
        Ok(())
    }

    fn output_specs(&self, inputs: &[Spec]) -> Result<Vec<Spec>> {
        let input = single_input(inputs)?;
        input.dtype.zip(self.pad_value.as_ref()).map(|(dtype, value)| value.to_tensor(dtype)).transpose()?;
        let spec = reshaped(input, |input| self.lengths(input))?;
        checked(Spec { shape: spec.shape.or_else(|| Some(self.pad_shape.clone())), ..spec })
    }

    fn apply(&self, inputs: &[Tensor], outputs: &mut Outputs, _: &mut Context) -> Result<()> {
        let input = single_input(inputs)?;
        let (dtype, shape) = (input.dtype(), settled(&self.lengths(&known(input.shape()))?));
        check_size(dtype, &shape)?;
        let fill = self.pad_value.as_ref().unwrap_or(&Scalar::nothing(dtype)).to_tensor(dtype)?;
        if dtype.size().is_none()
            && let Some(string) = fill.byte_strings()?.next()
        {
            check_repeated_strings(
                (shape.iter().product::<usize>() as u64).saturating_mul(string.len() as u64),
            )?;
        }
        // Where only the first axis changes, what is kept is one run.
        if let Some(size) = dtype.size()
            && input.shape().get(1..).is_none_or(|inner| inner == &shape[1..])
        {
            let (source, target) = (input.raw()?, outputs.alloc_raw(dtype, &shape)?);
            let (kept, rest) = target.split_at_mut(source.len().min(target.len()));
            kept.copy_from_slice(&source[..kept.len()]);
            Layout::broadcast(&[], &[rest.len() / size]).merged().copy(fill.raw()?, size, 0, rest);
        } else if input.shape().is_empty() {
            outputs.push(input.clone().reshape(&vec![1; shape.len()])?.pad(&shape, &fill)?);
        } else {
            outputs.push(input.pad(&shape, &fill)?);
        }
        Ok(())
    }

    fn fusion_form(&self) -> Option<Box<dyn Any>> {
        matches!(self.pad_shape[..], [Some(_)]).then(|| Box::new(PadsEnd) as _)
    }
}
