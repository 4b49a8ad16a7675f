//! Taking strings out of a transform's inputs. Bytes count as text if they are valid UTF-8.

use crate::contract::{Context, single_input};
use crate::error::{Error, Result};
use crate::limits::Limit;
use crate::tensor::{DType, Spec, Tensor};

/// The spec of the only input, unless it is known to hold no strings.
pub(super) fn texts_spec(inputs: &[Spec]) -> Result<&Spec> {
    let input = single_input(inputs)?;
    match input.dtype {
        None | Some(DType::Text | DType::Bytes) => Ok(input),
        Some(_) => Err(Error::pipeline(format_args!("expected strings, not {input}"))),
    }
}

/// The strings of a tensor, in order.
pub(super) fn texts(tensor: &Tensor) -> Result<impl ExactSizeIterator<Item = Result<&str>>> {
    Ok(tensor.byte_strings()?.map(|bytes| {
        str::from_utf8(bytes).map_err(|error| {
            Error::sample(format_args!("the text is not valid UTF-8 at byte {}", error.valid_up_to()))
        })
    }))
}

/// The string of a scalar tensor.
pub(super) fn single_text(tensor: &Tensor) -> Result<&str> {
    let text = texts(tensor)?.next().filter(|_| tensor.shape().is_empty());
    text.ok_or_else(|| Error::sample(format_args!("expected one string, not {}", Spec::of(tensor))))?
}

/// The string of the only input, which must be a scalar.
#[inline]
pub(super) fn lone_text(inputs: &[Tensor]) -> Result<&str> {
    check_offsets(single_text(single_input(inputs)?)?)
}

/// The text, if 32 bits can hold its offsets.
#[inline]
pub(super) fn check_offsets(text: &str) -> Result<&str> {
    if text.len() >= u32::MAX as usize {
        return Err(Error::sample(format_args!("the text has {} bytes; the limit is 4 GiB", text.len())));
    }
    Ok(text)
}

/// Refuses a spec whose rank is known and is none of these.
pub(super) fn check_rank(input: &Spec, ranks: &[usize]) -> Result<()> {
    match &input.shape {
        Some(shape) if !ranks.contains(&shape.len()) => Err(Error::pipeline(wrong_rank(input, ranks))),
        _ => Ok(()),
    }
}

/// The shape of a tensor that has one of these ranks.
pub(super) fn shape_of_rank<'a>(input: &'a Tensor, ranks: &[usize]) -> Result<&'a [usize]> {
    if !ranks.contains(&input.shape().len()) {
        return Err(Error::sample(wrong_rank(&Spec::of(input), ranks)));
    }
    Ok(input.shape())
}

fn wrong_rank(input: &Spec, ranks: &[usize]) -> String {
    let ranks: Vec<_> = ranks.iter().map(usize::to_string).collect();
    format!("expected a tensor of rank {}, not {input}", ranks.join(" or "))
}

/// Refuses a row that would take more memory than a record may.
#[inline]
pub(super) fn check_memory(bytes: usize) -> Result<()> {
    Limit::RecordBytes.check(bytes as u64, format_args!("the row needs {bytes} bytes or more"))
}

/// Lends the worker's scratch of this type. It is freed after very long inputs, which leave it huge.
#[inline]
pub(super) fn with_scratch<S: Default + Send + 'static>(
    inputs: &[Tensor],
    context: &mut Context,
    work: impl FnOnce(&mut S) -> Result<()>,
) -> Result<()> {
    let scratch = context.scratch();
    let outcome = work(scratch);
    if inputs.iter().any(|input| input.footprint() > 1 << 20) {
        *scratch = S::default();
    }
    outcome
}

/// A string in quotes for a message, cut short if it is long.
pub(super) fn quoted(text: &str) -> String {
    let shown = &text[..text.floor_char_boundary(60)];
    format!("{shown:?}{}", if shown.len() < text.len() { "..." } else { "" })
}
