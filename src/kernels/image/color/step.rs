//! What a colour transform provides to be run, alone or fused with its neighbours.
//!
//! A new one implements [`ColorStep`], and puts [`color_step!`] in its `Transform` impl.

use smallvec::SmallVec;

use super::{Adjustment, Library, adjust, check_channels, check_dtype};
use crate::contract::{Context, Outputs, Transform, single_input};
use crate::error::{Error, Result};
use crate::kernels::geometry::Size;
use crate::kernels::image::lite_cv::{ConvertMode, convert_color};
use crate::kernels::image::step::{Known, expect_image};
use crate::kernels::image::transforms::warping::layout;
use crate::kernels::image::view::{Image, Pixel};
use crate::rng::Rng;
use crate::simd::Simd;
use crate::tensor::{DType, Spec, Tensor};

/// A transform that can be told as [`Adjustment`]s.
pub trait ColorStep: Transform {
    fn takes(&self) -> Takes;

    /// Adds what is done to one image.
    fn draw(&self, rng: &mut Rng, add: &mut dyn FnMut(Adjustment));
}

/// The `Transform` methods of a [`ColorStep`], but for `validate`. `random` says that it draws.
macro_rules! color_step {
    () => {
        fn output_specs(&self, inputs: &[$crate::tensor::Spec]) -> Result<Vec<$crate::tensor::Spec>> {
            self.takes().specs(inputs)
        }

        fn apply(
            &self,
            inputs: &[$crate::tensor::Tensor],
            outputs: &mut $crate::contract::Outputs,
            context: &mut $crate::contract::Context,
        ) -> Result<()> {
            $crate::kernels::image::color::step::apply(self, inputs, outputs, context)
        }

        fn for_masks(&self) -> Option<std::sync::Arc<dyn Transform>> {
            $crate::contract::Unchanged::in_place_of(self)
        }

        fn fuse(&self, next: &dyn Transform) -> Option<std::sync::Arc<dyn Transform>> {
            $crate::kernels::image::color::chain::ColorChain::of(self.clone()).fuse(next)
        }

        fn fusion_form(&self) -> Option<Box<dyn std::any::Any>> {
            Some(Box::new($crate::kernels::image::color::chain::ColorChain::of(self.clone())))
        }
    };
    (random) => {
        color_step!();

        fn random_operators(&self) -> usize {
            1
        }
    };
}
pub(in crate::kernels::image) use color_step;

/// The images that a transform takes. These are MindSpore's rules.
#[derive(Clone, Copy)]
pub struct Takes {
    /// The channel counts of an array; none stands for all.
    pub channels: &'static [usize],
    pub values: Values,
    pub stacks: bool,
    pub pil: Pil,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Values {
    Bytes,
    Numbers,
    /// Integers, and floats of any width, which become float32.
    NumbersToFloat32,
    Any,
}

/// What becomes of a PIL image.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pil {
    /// It is taken for an array.
    Array,
    /// It gets Pillow's pixels, and keeps its mode and its alpha.
    Kept,
    /// It gets Pillow's pixels, in RGB.
    Rgb,
}

impl Takes {
    /// A class mask.
    pub const MASK: Self = Self { values: Values::Any, ..Self::channels(&[]).as_array() };

    /// One image of integers or floats with one of these channel counts, and any PIL image.
    pub const fn channels(channels: &'static [usize]) -> Self {
        Self { channels, values: Values::Numbers, stacks: false, pil: Pil::Kept }
    }

    /// The same, where a PIL image is taken for an array.
    pub const fn as_array(self) -> Self {
        Self { pil: Pil::Array, ..self }
    }

    /// The same, but only of uint8.
    pub const fn bytes(self) -> Self {
        Self { values: Values::Bytes, ..self }
    }

    /// `Transform::output_specs` for a transform that keeps the shape.
    pub fn specs(self, inputs: &[Spec]) -> Result<Vec<Spec>> {
        let mut spec = single_input(inputs)?.clone();
        let rank = spec.shape.as_ref().map(Vec::len);
        let channels = spec.shape.as_ref().and_then(|shape| *shape.get(2..)?.last().unwrap_or(&Some(1)));
        // A spec does not say whether the images are PIL's.
        let may_be_pil = spec.dtype.is_none_or(|dtype| dtype == DType::U8)
            && (rank == Some(2) || (rank == Some(3) && channels == Some(4)));
        expect_image(&spec)
            .and_then(|()| self.accept(Known { dtype: spec.dtype, rank, channels }, may_be_pil))
            .map_err(Error::pipeline)?;
        spec.dtype = spec.dtype.map(|dtype| self.dtype_after(dtype));
        if let Some(shape) = spec.shape.as_mut().filter(|_| self.pil == Pil::Rgb) {
            *shape = vec![shape[0], shape[1], Some(3)];
        }
        Ok(vec![spec])
    }

    /// The tensor as one image. A stack becomes a tall one.
    pub fn open(self, tensor: &Tensor) -> Result<Image<'_>> {
        let image = image_of(tensor)?;
        self.accept_image(image, tensor.shape().len(), tensor.is_pil())?;
        Ok(image)
    }

    pub(super) fn accept_image(self, image: Image, rank: usize, is_pil: bool) -> Result<()> {
        let Pixel { dtype, channels } = image.pixel();
        self.accept(Known { dtype: Some(dtype), rank: Some(rank), channels: Some(channels) }, is_pil)
    }

    fn accept(self, image: Known, is_pil: bool) -> Result<()> {
        if !self.stacks {
            image.expect_one_image()?;
        }
        let dtype = image.dtype.filter(|_| self.values != Values::Any);
        dtype.map_or(Ok(()), |dtype| check_dtype(dtype, self.values == Values::Bytes))?;
        let channels = image.channels.filter(|_| self.library(is_pil) == Library::OpenCv);
        channels.map_or(Ok(()), |channels| check_channels(channels, self.channels))
    }

    pub fn library(self, is_pil: bool) -> Library {
        if is_pil && self.pil != Pil::Array { Library::Pillow } else { Library::OpenCv }
    }

    fn dtype_after(self, dtype: DType) -> DType {
        if self.values == Values::NumbersToFloat32 && dtype.is_float() { DType::F32 } else { dtype }
    }
}

pub(super) fn image_of(tensor: &Tensor) -> Result<Image<'_>> {
    let (size, pixel, axis) = layout(tensor, true)?;
    Image::from_raw(tensor.raw()?, Size { height: tensor.shape()[..=axis].iter().product(), ..size }, pixel)
}

pub(super) type Adjustments = SmallVec<[(Adjustment, Library); 6]>;

/// `Transform::apply` for a step on its own.
pub fn apply(
    step: &dyn ColorStep,
    inputs: &[Tensor],
    outputs: &mut Outputs,
    context: &mut Context,
) -> Result<()> {
    let (input, takes, simd) = (single_input(inputs)?, step.takes(), Simd::detect());
    let (image, library) = (takes.open(input)?, takes.library(input.is_pil()));
    let (size, Pixel { dtype, channels }) = (image.size(), image.pixel());
    if takes.dtype_after(dtype) != dtype {
        return apply(step, &[input.cast(takes.dtype_after(dtype))?], outputs, context);
    }
    let mut adjustments = Adjustments::new();
    step.draw(&mut context.rng(), &mut |adjustment| adjustments.push((adjustment, library)));
    let mut run = |image, target: &mut [u8]| adjust(image, &adjustments, target, simd, context.scratch());
    if library == Library::OpenCv || channels == 3 || (channels == 1 && takes.pil == Pil::Kept) {
        run(image, outputs.alloc_raw(dtype, input.shape())?)?;
    } else {
        let mut rgb = vec![0u8; size.height * size.width * 3];
        convert_color(image, ConvertMode::RgbaToRgb, &mut rgb, simd)?;
        let rgb = Image::new(&rgb, size, 3)?;
        if takes.pil == Pil::Rgb {
            run(rgb, outputs.alloc(&[size.height, size.width, 3])?)?;
        } else {
            let mut adjusted = vec![0; rgb.value_count()];
            run(rgb, &mut adjusted)?;
            let target = outputs.alloc::<u8>(input.shape())?;
            target.copy_from_slice(input.raw()?);
            target
                .chunks_exact_mut(4)
                .zip(adjusted.chunks_exact(3))
                .for_each(|(rgba, rgb)| rgba[..3].copy_from_slice(rgb));
        }
    }
    outputs.set_pil(library == Library::Pillow);
    Ok(())
}
