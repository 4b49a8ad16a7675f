//! Mixing the images of a batch with each other, and their labels alike.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::parameters::check_probability;
use crate::contract::{Context, Outputs, Transform};
use crate::error::{Error, Result, require};
use crate::kernels::data::blend::blend;
use crate::rng::Rng;
use crate::tensor::{DType, Spec, Tensor};

fn one() -> f64 {
    1.0
}

fn check_alpha(alpha: f64) -> Result<()> {
    require!(alpha > 0.0 && alpha <= 16_777_216.0, "alpha must be in (0, 16777216], not {alpha}");
    Ok(())
}

/// The specs of mixed images and labels. The images keep their type unless one is given.
fn mixed_specs(inputs: &[Spec], image_type: Option<DType>, label_type: DType) -> Result<Vec<Spec>> {
    let [images, labels] = inputs else {
        return Err(Error::pipeline(format_args!(
            "it takes two columns, images and labels, not {}",
            inputs.len()
        )));
    };
    let fits = |spec: &Spec, ranks: &[usize]| {
        spec.dtype.is_none_or(DType::is_real)
            && spec.shape.as_ref().is_none_or(|shape| ranks.contains(&shape.len()))
    };
    if !fits(images, &[4]) {
        return Err(Error::sample(format_args!("expected a batch of images, with 4 axes, not {images}")));
    }
    let count = |spec: &Spec| *spec.shape.as_ref()?.first()?;
    if !fits(labels, &[2, 3]) || count(images).zip(count(labels)).is_some_and(|(a, b)| a != b) {
        return Err(Error::sample(format_args!(
            "expected one-hot labels of shape [N, C] or [N, L, C] for the images {images}, not {labels}"
        )));
    }
    let typed = |spec: &Spec, dtype| Spec { dtype, shape: spec.shape.clone() };
    Ok(vec![typed(images, image_type.or(images.dtype)), typed(labels, Some(label_type))])
}

/// The images and the labels, once `transform` has checked them.
fn batch<'a>(transform: &dyn Transform, inputs: &'a [Tensor]) -> Result<[&'a Tensor; 2]> {
    transform.output_specs(&inputs.iter().map(Spec::of).collect::<Vec<_>>())?;
    if inputs.iter().any(|input| input.element_count() == 0) {
        return Err(Error::sample("the images or the labels are empty"));
    }
    Ok([&inputs[0], &inputs[1]])
}

/// What one row of a batch is mixed with.
#[derive(Clone, Copy)]
struct Mix {
    partner: usize,
    /// The row's own share.
    weight: f64,
}

fn write_mixed(input: &Tensor, mixes: &[Mix], dtype: DType, outputs: &mut Outputs) -> Result<()> {
    let (source, target) = (input.raw()?, outputs.alloc_raw(dtype, input.shape())?);
    let rows: Vec<_> = source.chunks(source.len() / mixes.len()).collect();
    for ((own, mix), target) in rows.iter().zip(mixes).zip(target.chunks_mut(target.len() / mixes.len())) {
        blend(input.dtype(), [own, rows[mix.partner]], mix.weight, dtype, target)?;
    }
    Ok(())
}

fn partners(count: usize, rng: &mut Rng) -> Vec<usize> {
    let mut order: Vec<_> = (0..count).collect();
    rng.shuffle(&mut order);
    order
}

/// Blends each image of a batch with a random one, and their labels alike. One weight serves the whole batch.
///
/// It takes two columns after `batch`: images with 4 axes, and one-hot labels of shape `[N, C]` or `[N, L, C]`.
/// The images keep their type, and the labels become float32.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct MixUpBatch {
    /// Both parameters of the weight's beta distribution, above 0. A small one mixes little.
    pub alpha: f64,
}

impl Default for MixUpBatch {
    fn default() -> Self {
        Self { alpha: one() }
    }
}

impl Transform for MixUpBatch {
    fn validate(&self) -> Result<()> {
        check_alpha(self.alpha)
    }

    fn output_specs(&self, inputs: &[Spec]) -> Result<Vec<Spec>> {
        mixed_specs(inputs, None, DType::F32)
    }

    fn apply(&self, inputs: &[Tensor], outputs: &mut Outputs, context: &mut Context) -> Result<()> {
        let ([images, labels], mut rng) = (batch(self, inputs)?, context.rng());
        let weight = rng.beta(self.alpha, self.alpha);
        let mixes: Vec<_> = partners(images.shape()[0], &mut rng)
            .into_iter()
            .map(|partner| Mix { partner, weight })
            .collect();
        write_mixed(images, &mixes, images.dtype(), outputs)?;
        write_mixed(labels, &mixes, DType::F32, outputs)
    }

    fn random_operators(&self) -> usize {
        1
    }
}

/// Blends each image of a batch with the next, and their labels alike. Each image has a weight of its own.
///
/// It takes the columns that `MixUpBatch` takes, and gives both as float64.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct MixUp {
    /// The most images that a batch has, at least 1.
    pub batch_size: usize,
    /// Both parameters of the weights' beta distribution, above 0. A small one mixes little.
    pub alpha: f64,
    /// If false, each batch is blended with the result before it. That keeps state, so only Python has it.
    #[serde(default = "yes")]
    pub is_single: bool,
}

fn yes() -> bool {
    true
}

impl Transform for MixUp {
    fn validate(&self) -> Result<()> {
        require!(self.batch_size > 0, "batch_size must be at least 1, not 0");
        require!(
            self.is_single,
            "is_single must be true: a native transform keeps nothing from batch to batch"
        );
        check_alpha(self.alpha)
    }

    fn output_specs(&self, inputs: &[Spec]) -> Result<Vec<Spec>> {
        mixed_specs(inputs, Some(DType::F64), DType::F64)
    }

    fn apply(&self, inputs: &[Tensor], outputs: &mut Outputs, context: &mut Context) -> Result<()> {
        let (columns, mut rng) = (batch(self, inputs)?, context.rng());
        let count = columns[0].shape()[0];
        if count > self.batch_size {
            return Err(Error::pipeline(format_args!(
                "batch_size is {}, but the batch has {count} images",
                self.batch_size
            )));
        }
        let mix = |row| Mix { partner: (row + 1) % count, weight: rng.beta(self.alpha, self.alpha) };
        let mixes: Vec<_> = (0..count).map(mix).collect();
        columns.into_iter().try_for_each(|column| write_mixed(column, &mixes, DType::F64, outputs))
    }

    fn random_operators(&self) -> usize {
        1
    }
}

/// The order of the axes of a batch of images.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
pub enum ImageBatchFormat {
    /// Image, row, column, channel.
    Nhwc,
    /// Image, channel, row, column.
    Nchw,
}

/// Pastes into each image of a batch a rectangle of a random one, and mixes their labels by the areas.
///
/// It takes and gives the columns that `MixUpBatch` does.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CutMixBatch {
    /// The order of the images' axes.
    pub image_batch_format: ImageBatchFormat,
    /// Both parameters of the beta distribution of the rectangle's share, before the image's edges cut it. It is
    /// above 0.
    #[serde(default = "one")]
    pub alpha: f64,
    /// The probability that an image gets a rectangle, in [0, 1].
    #[serde(default = "one")]
    pub prob: f64,
}

impl CutMixBatch {
    /// For every image, with shares that are uniform.
    pub fn new(image_batch_format: ImageBatchFormat) -> Self {
        Self { image_batch_format, alpha: one(), prob: one() }
    }

    /// The planes of an image, their height and width, and the values of a pixel in one.
    fn planes(&self, images: &Tensor) -> Result<[usize; 4]> {
        let [a, b, c] = [1, 2, 3].map(|axis| images.shape()[axis]);
        let (planes, channels, other) = match self.image_batch_format {
            ImageBatchFormat::Nhwc => ([1, a, b, c], c, a),
            ImageBatchFormat::Nchw => ([a, b, c, 1], a, c),
        };
        if channels > 4 && matches!(other, 1 | 3) {
            return Err(Error::sample(format_args!(
                "images {} would have {channels} channels; is image_batch_format the other one?",
                Spec::of(images)
            )));
        }
        Ok(planes)
    }
}

impl Transform for CutMixBatch {
    fn validate(&self) -> Result<()> {
        check_alpha(self.alpha)?;
        check_probability("prob", self.prob)
    }

    fn output_specs(&self, inputs: &[Spec]) -> Result<Vec<Spec>> {
        mixed_specs(inputs, None, DType::F32)
    }

    fn apply(&self, inputs: &[Tensor], outputs: &mut Outputs, context: &mut Context) -> Result<()> {
        let ([images, labels], mut rng) = (batch(self, inputs)?, context.rng());
        let ([planes, height, width, _], count) = (self.planes(images)?, images.shape()[0]);
        let (source, target) = (images.raw()?, outputs.alloc_raw(images.dtype(), images.shape())?);
        let image_bytes = source.len() / count;
        let pixel_bytes = image_bytes / (planes * height * width);
        let mut mixes = Vec::with_capacity(count);
        let pairs = source.chunks(image_bytes).zip(target.chunks_mut(image_bytes));
        for ((own, target), partner) in pairs.zip(partners(count, &mut rng)) {
            let side = if rng.chance(self.prob) { rng.beta(self.alpha, self.alpha).sqrt() } else { 0.0 };
            let [rows, columns] = [height, width].map(|len| {
                let (centre, cut) = (rng.below(len as u64) as usize, (len as f64 * side) as usize);
                centre.saturating_sub(cut / 2)..len.min(centre + cut.div_ceil(2))
            });
            target.copy_from_slice(own);
            for row in (0..planes).flat_map(|plane| rows.clone().map(move |row| plane * height + row)) {
                let run =
                    (row * width + columns.start) * pixel_bytes..(row * width + columns.end) * pixel_bytes;
                target[run.clone()].copy_from_slice(&source[partner * image_bytes..][run]);
            }
            mixes.push(Mix {
                partner,
                weight: 1.0 - (rows.len() * columns.len()) as f64 / (height * width) as f64,
            });
        }
        write_mixed(labels, &mixes, DType::F32, outputs)
    }

    fn random_operators(&self) -> usize {
        1
    }
}
