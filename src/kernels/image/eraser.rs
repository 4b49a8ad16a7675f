//! Painting over parts of an image.
//!
//! An [`Eraser`] works in place. On its own it first copies its input. After another transform it edits that
//! one's output, even within the batch, so it costs only the pixels that it paints.

use std::borrow::Cow;
use std::sync::Arc;

use super::color::check_channels;
use super::recipe::check_real;
use super::rows::{Number, with_number_type, write_numbers};
use crate::contract::{
    Context, Describe, Execution, Lease, Member, Outputs, Transform, Written, single_input,
};
use crate::error::{Error, Result};
use crate::kernels::geometry::{Rect, Size};
use crate::rng::Rng;
use crate::tensor::{DType, Spec, Tensor};

/// A transform that paints over parts of an image with three axes. It puts [`erases!`] in its `Transform` impl.
pub trait Eraser: Transform + Clone {
    /// Whether the shape is `[C, H, W]`, and not `[H, W, C]`.
    fn is_planar(&self) -> bool;

    /// The channel counts that it takes; none stands for all.
    fn channels(&self) -> &'static [usize];

    fn erase(&self, canvas: &mut Canvas, rng: &mut Rng) -> Result<()>;
}

/// The `Transform` methods that all [`Eraser`]s share.
macro_rules! erases {
    () => {
        fn output_specs(&self, inputs: &[$crate::tensor::Spec]) -> Result<Vec<$crate::tensor::Spec>> {
            $crate::kernels::image::eraser::specs(self, inputs)
        }

        fn apply(
            &self,
            inputs: &[$crate::tensor::Tensor],
            outputs: &mut $crate::contract::Outputs,
            context: &mut $crate::contract::Context,
        ) -> Result<()> {
            outputs.push_copy($crate::contract::single_input(inputs)?)?;
            $crate::kernels::image::eraser::edit(self, outputs, &mut context.rng())
        }

        fn for_masks(&self) -> Option<std::sync::Arc<dyn Transform>> {
            $crate::contract::Unchanged::in_place_of(self)
        }

        fn fuse_after(&self, previous: &$crate::contract::Member) -> Option<std::sync::Arc<dyn Transform>> {
            $crate::kernels::image::eraser::after(previous, self)
        }
    };
}
pub(super) use erases;

/// An image that is being painted over.
pub struct Canvas<'a> {
    pub size: Size,
    channels: usize,
    is_planar: bool,
    dtype: DType,
    bytes: &'a mut [u8],
}

impl Canvas<'_> {
    /// Gives a part of the image one colour. Unless the levels are equal, the image has three channels.
    pub fn fill(&mut self, part: Rect, levels: [f64; 3]) {
        let (dtype, is_planar) = (self.dtype, self.is_planar);
        with_number_type!(dtype, T => {
            let values = levels.map(|level| number::<T>(level, dtype));
            self.each_row(part, &mut |plane, row| {
                if is_planar || levels == [levels[0]; 3] {
                    write_numbers(row, std::iter::repeat(values[plane % 3]));
                } else {
                    write_numbers(row, std::iter::repeat(values));
                }
            });
        });
    }

    /// Gives each value in a part of the image the next of these.
    pub fn fill_from(&mut self, part: Rect, mut levels: impl Iterator<Item = f64>) {
        let dtype = self.dtype;
        with_number_type!(dtype, T => self.each_row(part, &mut |_, row| {
            write_numbers(row, levels.by_ref().map(|level| number::<T>(level, dtype)));
        }));
    }

    /// Visits the bytes of each row of a part, with the number of its plane.
    fn each_row(&mut self, part: Rect, visit: &mut dyn FnMut(usize, &mut [u8])) {
        let plane_bytes = self.bytes.len() / if self.is_planar { self.channels } else { 1 };
        let row_bytes = plane_bytes / self.size.height;
        let pixel_bytes = row_bytes / self.size.width;
        for (index, plane) in self.bytes.chunks_mut(plane_bytes).enumerate() {
            for row in plane.chunks_mut(row_bytes).skip(part.top).take(part.height) {
                visit(index, &mut row[part.left * pixel_bytes..part.right() * pixel_bytes]);
            }
        }
    }
}

fn number<T: Number>(level: f64, dtype: DType) -> T {
    T::nearest(if dtype == DType::Bool { f64::from(level != 0.0) } else { level })
}

fn expect_image(eraser: &impl Eraser, spec: &Spec) -> Result<()> {
    spec.dtype.map_or(Ok(()), check_real)?;
    match spec.shape.as_deref() {
        None => Ok(()),
        Some(&[first, middle, last]) if ![first, middle, last].contains(&Some(0)) => {
            let channels = if eraser.is_planar() { first } else { last };
            channels.map_or(Ok(()), |channels| check_channels(channels, eraser.channels()))
        }
        Some(_) => Err(wrong_shape(eraser, spec)),
    }
}

fn wrong_shape(eraser: &impl Eraser, what: impl std::fmt::Display) -> Error {
    let axes = if eraser.is_planar() { "C, H, W" } else { "H, W, C" };
    Error::sample(format_args!("expected an image of shape [{axes}], not {what}"))
}

pub fn specs(eraser: &impl Eraser, inputs: &[Spec]) -> Result<Vec<Spec>> {
    expect_image(eraser, single_input(inputs)?).map_err(Error::pipeline)?;
    Ok(inputs.to_vec())
}

/// Paints over the output that was added last.
pub fn edit(eraser: &impl Eraser, outputs: &mut Outputs, rng: &mut Rng) -> Result<()> {
    let Written { dtype, shape, is_pil, bytes } = outputs.last_mut()?;
    let is_planar = eraser.is_planar();
    let (height, width, channels) = match shape[..] {
        _ if is_planar && is_pil => return Err(wrong_shape(eraser, "a PIL image; it needs ToTensor first")),
        [channels, height, width] if is_planar && !bytes.is_empty() => (height, width, channels),
        [height, width, channels] if !bytes.is_empty() => (height, width, channels),
        _ => return Err(wrong_shape(eraser, Spec::fixed(dtype, &shape))),
    };
    check_real(dtype)?;
    check_channels(channels, eraser.channels())?;
    eraser.erase(&mut Canvas { size: Size { height, width }, channels, is_planar, dtype, bytes }, rng)?;
    outputs.set_pil(false);
    Ok(())
}

/// `Transform::fuse_after`. Foreign code stays alone, since it is called on whole chunks and in its own threads.
pub fn after(previous: &Member, eraser: &impl Eraser) -> Option<Arc<dyn Transform>> {
    (previous.execution() == Execution::Native)
        .then(|| Arc::new(ThenErase { previous: previous.clone(), eraser: eraser.clone() }) as _)
}

struct ThenErase<E> {
    previous: Member,
    eraser: E,
}

impl<E: Eraser> Describe for ThenErase<E> {
    fn name(&self) -> Cow<'_, str> {
        format!("{}+{}", self.previous.name(), self.eraser.name()).into()
    }
}

impl<E: Eraser> Transform for ThenErase<E> {
    fn output_specs(&self, inputs: &[Spec]) -> Result<Vec<Spec>> {
        let between = self.previous.output_specs(inputs)?;
        self.eraser.output_specs(&between).map_err(|error| error.in_operator(self.eraser.name()))
    }

    fn apply(&self, inputs: &[Tensor], outputs: &mut Outputs, context: &mut Context) -> Result<()> {
        self.previous.apply(inputs, outputs, context)?;
        edit(&self.eraser, outputs, &mut context.rng_of(self.previous.random_operators()))
            .map_err(|error| error.in_operator(self.eraser.name()))
    }

    fn random_operators(&self) -> usize {
        self.previous.random_operators() + self.eraser.random_operators()
    }

    fn engage(&self) -> Result<Option<Lease>> {
        self.previous.engage()
    }
}
