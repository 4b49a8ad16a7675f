//! Axes, broadcasting, and the size of results.

use smallvec::SmallVec;

use crate::error::{Error, Result};
use crate::limits::{Limit, max_record_bytes};
use crate::tensor::{DType, Spec};

/// The lengths of a tensor's axes.
pub(super) type Shape = SmallVec<[usize; 6]>;
/// The lengths of a spec's axes, where they are known.
pub(super) type Lengths = SmallVec<[Option<usize>; 6]>;

pub(super) fn known(shape: &[usize]) -> Lengths {
    shape.iter().copied().map(Some).collect()
}

/// The shape of lengths that were worked out from known ones.
pub(super) fn settled(lengths: &[Option<usize>]) -> Shape {
    lengths.iter().map(|len| len.unwrap_or_default()).collect()
}

/// The spec with its shape changed, if that is known.
pub(super) fn reshaped(
    spec: &Spec,
    change: impl FnOnce(&[Option<usize>]) -> Result<Lengths>,
) -> Result<Spec> {
    let shape = spec.shape.as_deref().map(change).transpose()?;
    Ok(Spec { dtype: spec.dtype, shape: shape.map(SmallVec::into_vec) })
}

/// A position among `len`, which counts from the end if it is negative.
pub(super) fn wrapped(index: i64, len: usize) -> Option<usize> {
    let position = if index < 0 { len.checked_sub(index.unsigned_abs() as usize)? } else { index as usize };
    (position < len).then_some(position)
}

pub(super) fn axis_of(axis: i64, rank: usize) -> Result<usize> {
    wrapped(axis, rank)
        .ok_or_else(|| Error::sample(format_args!("a tensor of rank {rank} has no axis {axis}")))
}

/// The shape of an operation on two, by NumPy's rule.
pub(super) fn broadcast(first: &[Option<usize>], second: &[Option<usize>]) -> Result<Lengths> {
    let from_end =
        |shape: &[Option<usize>], nth: usize| shape.iter().rev().nth(nth).copied().unwrap_or(Some(1));
    let common = |nth| match (from_end(first, nth), from_end(second, nth)) {
        (Some(1), len) | (len, Some(1)) | (None, len) | (len, None) => Ok(len),
        (len, other) if len == other => Ok(len),
        _ => {
            Err(Error::sample(format_args!("shapes {} and {} do not broadcast", shown(first), shown(second))))
        }
    };
    (0..first.len().max(second.len())).rev().map(common).collect()
}

pub(super) fn shown(lengths: &[Option<usize>]) -> String {
    Spec { dtype: None, shape: Some(lengths.to_vec()) }.to_string().split_off(1)
}

/// Fails unless a transform may make a tensor this large of smaller ones.
pub(super) fn check_size(dtype: DType, shape: &[usize]) -> Result<()> {
    // A string takes at least the number that says where it ends.
    let size = dtype.size().unwrap_or(size_of::<usize>()) as u64;
    let bytes = shape.iter().fold(size, |bytes, &len| bytes.saturating_mul(len.max(1) as u64));
    if bytes <= max_record_bytes() {
        return Ok(());
    }
    Err(Limit::RecordBytes.refusal(&format_args!("a {} tensor is too large", Spec::fixed(dtype, shape))))
}

/// Fails unless a transform may make strings of so many bytes by repeating some.
pub(super) fn check_repeated_strings(bytes: u64) -> Result<()> {
    Limit::RecordBytes.check(bytes, format_args!("the strings would have {bytes} bytes"))
}

/// [`check_size`], as far as the spec tells. Batches are allocated from specs.
pub(super) fn checked(spec: Spec) -> Result<Vec<Spec>> {
    if let Some((dtype, shape)) = spec.dtype.zip(spec.fixed_shape()) {
        check_size(dtype, &shape)?;
    }
    Ok(vec![spec])
}

/// The input, and the second column that stands in for a parameter that was left out.
pub(super) fn with_second<'a, T>(
    inputs: &'a [T],
    name: &str,
    is_given: bool,
) -> Result<(&'a T, Option<&'a T>)> {
    match (inputs, is_given) {
        ([input], true) => Ok((input, None)),
        ([input, second], false) => Ok((input, Some(second))),
        _ => Err(Error::pipeline(format_args!(
            "it takes one input column if `{name}` is given and two if not; it got {}",
            inputs.len()
        ))),
    }
}
