//! A contact sheet of what a pipeline delivers.

use std::path::Path;

use image::{RgbImage, imageops};

use super::Dataset;
use crate::contract::Workspace;
use crate::engine::plan::Kind;
use crate::error::{Error, ErrorKind, Result, require};
use crate::kernels::image::Decode;
use crate::tensor::{DType, Tensor};

const TILE: u32 = 224;
const GAP: u32 = 4;

/// An image as floats, in `[H, W, 3]`. Of a large one only some pixels are kept, since many are held at once.
struct Sample {
    height: u32,
    width: u32,
    values: Vec<f32>,
    /// Whether its values are levels from 0 to 255 already.
    is_bytes: bool,
}

impl Dataset {
    /// Writes the first `count` images of the first epoch to a PNG file, side by side. It takes the first column
    /// that holds images, in any layout, and stretches normalised values back to the visible range.
    pub fn preview(&self, path: impl AsRef<Path>, count: usize) -> Result<()> {
        self.preview_while(path, count, || Ok(()))
    }

    /// Like [`Dataset::preview`]. It calls `check` often, and stops at its first error.
    pub fn preview_while(
        &self,
        path: impl AsRef<Path>,
        count: usize,
        mut check: impl FnMut() -> Result<()>,
    ) -> Result<()> {
        require!((1..=1024).contains(&count), "a preview shows from 1 to 1024 images, not {count}");
        let first_branch = self.plan.nodes().take_while(|node| !node.inputs.is_empty());
        let batch_axes = first_branch.filter(|node| matches!(node.kind, Kind::Batch(_))).count();
        let (mut samples, mut pass) = (Vec::new(), self.peek()?);
        while let Some(batch) = pass.next_while(&mut check)? {
            let wanted = count - samples.len();
            let found = batch
                .columns()
                .map(|(_, tensor)| images_of(tensor, batch_axes, wanted))
                .find(|images| !images.is_empty());
            samples.extend(found.ok_or_else(|| {
                Error::pipeline(format_args!("no column of ({}) holds images", self.schema()))
            })?);
            if samples.len() == count {
                break;
            }
        }
        require!(!samples.is_empty(), "the dataset has no rows to show");
        let (path, sheet) = (path.as_ref(), contact_sheet(&samples));
        sheet
            .save_with_format(path, image::ImageFormat::Png)
            .map_err(|error| Error::new(ErrorKind::Io, error).at_record(path.display()))
    }
}

fn images_of(tensor: &Tensor, batch_axes: usize, most: usize) -> Vec<Sample> {
    if batch_axes == 0 {
        return Sample::of(tensor).into_iter().collect();
    }
    let rows = (0..).map_while(|row| tensor.slice_at(row).ok());
    rows.flat_map(|row| images_of(&row, batch_axes - 1, most)).take(most).collect()
}

impl Sample {
    fn of(tensor: &Tensor) -> Option<Self> {
        // The steps of each axis, for rows, columns and channels.
        let (height, width, channels, steps) = match *tensor.shape() {
            [] | [_] => {
                return Self::of(
                    Workspace::default()
                        .apply(&Decode::rgb(), std::slice::from_ref(tensor), 0)
                        .ok()?
                        .first()?,
                );
            }
            [height, width] => (height, width, 1, [width, 1, 0]),
            [height, width, channels @ (1 | 3 | 4)] => {
                (height, width, channels, [width * channels, channels, 1])
            }
            [channels @ (1 | 3 | 4), height, width] => (height, width, channels, [width, 1, height * width]),
            _ => return None,
        };
        let floats = tensor.cast(DType::F32).ok().filter(|floats| floats.element_count() > 0)?;
        let floats = floats.values::<f32>().ok()?;
        let gap = height.max(width).div_ceil(2 * TILE as usize);
        let (height, width) = (height.div_ceil(gap), width.div_ceil(gap));
        let pixels = (0..height).flat_map(|y| (0..width).map(move |x| gap * (y * steps[0] + x * steps[1])));
        let values =
            pixels.flat_map(|at| [0, 1, 2].map(|channel| floats[at + channel.min(channels - 1) * steps[2]]));
        Some(Self {
            height: height.try_into().ok()?,
            width: width.try_into().ok()?,
            values: values.collect(),
            is_bytes: tensor.dtype() == DType::U8,
        })
    }
}

fn contact_sheet(samples: &[Sample]) -> RgbImage {
    // Over many images each channel spans about its whole range, so this undoes a normalisation.
    let ranges = [0, 1, 2].map(|channel| {
        let values = samples.iter().flat_map(|sample| sample.values.iter().skip(channel).step_by(3));
        values.fold((f32::MAX, f32::MIN), |(low, high), &value| (low.min(value), high.max(value)))
    });
    let columns = (samples.len() as f64).sqrt().ceil() as u32;
    let extent = |tiles: u32| GAP + tiles * (TILE + GAP);
    let mut sheet = RgbImage::from_pixel(
        extent(columns),
        extent((samples.len() as u32).div_ceil(columns)),
        [32; 3].into(),
    );
    for (nth, Sample { height, width, values, is_bytes }) in (0..).zip(samples) {
        let level = |(value, (low, high)): (&f32, &(f32, f32))| {
            if *is_bytes { *value } else { 255.0 * (value - low) / (high - low) }.round() as u8
        };
        let levels = values.iter().zip(ranges.iter().cycle()).map(level).collect();
        let Some(picture) = RgbImage::from_raw(*width, *height, levels) else { continue };
        let fit =
            |side: &u32| (u64::from(*side) * u64::from(TILE) / u64::from(*height.max(width))).max(1) as u32;
        let tile = imageops::thumbnail(&picture, fit(width), fit(height));
        let corner = |tiles: u32, side: u32| i64::from(extent(tiles) + (TILE - side) / 2);
        imageops::replace(
            &mut sheet,
            &tile,
            corner(nth % columns, tile.width()),
            corner(nth / columns, tile.height()),
        );
    }
    sheet
}
