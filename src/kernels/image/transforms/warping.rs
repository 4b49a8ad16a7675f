//! What the transforms that warp have in common. Each only says where the pixels of one image come from.

use std::borrow::Cow;

use super::{Color, Inter};
use crate::contract::{Context, Describe, Outputs, Transform, single_input};
use crate::error::{Error, Result};
use crate::kernels::geometry::Size;
use crate::kernels::image::Image;
use crate::kernels::image::rows::{premultiply, unpremultiply};
use crate::kernels::image::step::{Known, expect_image, height_axis};
use crate::kernels::image::view::Pixel;
use crate::kernels::image::warp::{Sampling, Warp};
use crate::rng::Rng;
use crate::simd::Simd;
use crate::tensor::{Spec, Tensor};

pub(super) fn nearest() -> Inter {
    Inter::Nearest
}

/// A transform that is one warp.
pub(super) trait Warping: Transform + Clone {
    /// Whether it takes `[..., H, W, C]`.
    const TAKES_STACKS: bool = false;
    /// Whether a PIL image gets Pillow's pixels. If not, it counts as an array.
    const KEEPS_PIL: bool = true;

    /// The warp for an image of this size, or `None` to leave the image as it is.
    fn draw(&self, size: Size, pillow: bool, rng: &mut Rng) -> Result<Option<Warp>>;

    fn interpolation(&self) -> Inter;

    fn fill(&self) -> Color {
        Color::default()
    }

    /// The opacity of the fill in a PIL image.
    fn pillows_alpha(&self) -> u8 {
        if self.fill().rgb() == [0; 3] { 0 } else { u8::MAX }
    }

    fn keeps_size(&self) -> bool {
        true
    }
}

/// The `Transform` methods of a [`Warping`].
macro_rules! warping {
    () => {
        fn output_specs(&self, inputs: &[$crate::tensor::Spec]) -> Result<Vec<$crate::tensor::Spec>> {
            super::warping::specs(self, self.interpolation(), inputs)
        }

        fn apply(
            &self,
            inputs: &[$crate::tensor::Tensor],
            outputs: &mut $crate::contract::Outputs,
            context: &mut $crate::contract::Context,
        ) -> Result<()> {
            let sampling =
                $crate::kernels::image::warp::Sampling::new(self.interpolation(), self.fill().rgb());
            super::warping::apply(self, sampling, false, inputs, outputs, context)
        }

        fn for_masks(&self) -> Option<std::sync::Arc<dyn Transform>> {
            Some(std::sync::Arc::new(super::warping::OnMasks(self.clone())))
        }
    };
}
pub(super) use warping;

/// The twin of a warp for class masks.
pub(super) struct OnMasks<W>(pub W);

impl<W: Warping> Describe for OnMasks<W> {
    fn name(&self) -> Cow<'_, str> {
        self.0.name()
    }
}

impl<W: Warping> Transform for OnMasks<W> {
    fn output_specs(&self, inputs: &[Spec]) -> Result<Vec<Spec>> {
        specs(&self.0, Inter::Nearest, inputs)
    }

    fn apply(&self, inputs: &[Tensor], outputs: &mut Outputs, context: &mut Context) -> Result<()> {
        let sampling = Sampling { fill: [self.0.fill().rgb()[0].into(); 4], ..Sampling::default() };
        apply(&self.0, sampling, true, inputs, outputs, context)
    }

    fn random_operators(&self) -> usize {
        self.0.random_operators()
    }

    fn for_masks(&self) -> Option<std::sync::Arc<dyn Transform>> {
        self.0.for_masks()
    }
}

/// Refuses what can never be one image, or a stack of them if that is allowed.
pub(super) fn accept_images(spec: &Spec, takes_stacks: bool) -> Result<()> {
    expect_image(spec)?;
    let rank = spec.shape.as_ref().map(Vec::len).filter(|_| !takes_stacks);
    Known { dtype: spec.dtype, rank, channels: None }.expect_one_image()
}

/// The size and the pixel of the images in a tensor, and the axis of their height.
pub(in crate::kernels::image) fn layout(input: &Tensor, takes_stacks: bool) -> Result<(Size, Pixel, usize)> {
    let (shape, dtype) = (input.shape(), input.dtype());
    let ranks = if takes_stacks { 2..=usize::MAX } else { 2..=3 };
    if !ranks.contains(&shape.len()) || shape.contains(&0) || dtype.size().is_none() {
        accept_images(&Spec::of(input), takes_stacks)?;
    }
    let axis = height_axis(shape.len());
    let pixel = Pixel { dtype, channels: shape.get(axis + 2).copied().unwrap_or(1) };
    Ok((Size { height: shape[axis], width: shape[axis + 1] }, pixel, axis))
}

pub(super) fn specs<W: Warping>(warping: &W, interpolation: Inter, inputs: &[Spec]) -> Result<Vec<Spec>> {
    let mut spec = single_input(inputs)?.clone();
    accept_images(&spec, W::TAKES_STACKS)
        .and_then(|()| spec.dtype.map_or(Ok(()), |dtype| interpolation.filter(false).accept(dtype)))
        .map_err(Error::pipeline)?;
    if let Some(shape) = spec.shape.as_mut().filter(|_| !warping.keeps_size()) {
        let axis = height_axis(shape.len());
        shape[axis..axis + 2].fill(None);
    }
    Ok(vec![spec])
}

pub(super) fn apply<W: Warping>(
    warping: &W,
    mut sampling: Sampling,
    is_mask: bool,
    inputs: &[Tensor],
    outputs: &mut Outputs,
    context: &mut Context,
) -> Result<()> {
    let input = single_input(inputs)?;
    let (size, pixel, axis) = layout(input, W::TAKES_STACKS)?;
    let pillow = W::KEEPS_PIL && input.is_pil();
    let Some(warp) = warping.draw(size, pillow, &mut context.rng()).map_err(Error::sample)? else {
        return outputs.push_copy(input);
    };
    Warp::check_size(warp.size)?;
    if warp.lossless {
        sampling.interpolation = Inter::Nearest;
    }
    let has_alpha = pillow && !is_mask && matches!(pixel.channels, 2 | 4);
    if has_alpha {
        sampling.fill[pixel.channels - 1] = warping.pillows_alpha().into();
    }
    let premultiplies = has_alpha && sampling.interpolation != Inter::Nearest;
    let mut values = Cow::Borrowed(input.raw()?);
    if premultiplies {
        premultiply(values.to_mut(), pixel.channels);
    }

    let mut shape = smallvec::SmallVec::<[usize; 6]>::from_slice(input.shape());
    (shape[axis], shape[axis + 1]) = (warp.size.height, warp.size.width);
    let target = outputs.alloc_raw(pixel.dtype, &shape)?;
    let count: usize = shape[..axis].iter().product();
    let targets = target.chunks_mut(target.len() / count);
    for (values, target) in values.chunks(values.len() / count).zip(targets) {
        warp.run(Image::from_raw(values, size, pixel)?, sampling, target, Simd::detect())?;
    }
    if premultiplies {
        unpremultiply(target, pixel.channels);
    }
    outputs.set_pil(pillow);
    Ok(())
}
