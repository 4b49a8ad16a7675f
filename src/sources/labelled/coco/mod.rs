//! COCO: a folder of images, and one JSON file with all their annotations.

mod annotations;
mod glance;
mod json_window;
mod numbers;
mod segmentation;

use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use self::annotations::{Annotations, Object};
pub(super) use self::glance::glance;
use super::image_files::ImageFiles;
use super::image_list::{ImageList, Labels, write_each};
use super::{paths, table};
use crate::contract::{Classes, OpenSource, Opened, Outputs};
use crate::error::{Error, Result};
use crate::limits::Limit;
use crate::storage;
use crate::tensor::{DType, Spec, Tensor};

/// Reads the images that a COCO annotation file lists, in its order.
///
/// The first column is `image`, a file's bytes as uint8. The task decides the others, which have one line for
/// each of an image's `n` annotations; `n` may be 0.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "CocoDataset")]
pub struct CocoOptions {
    /// The folder of the images.
    pub dataset_dir: PathBuf,
    /// The JSON file.
    pub annotation_file: PathBuf,
    /// What to read with each image.
    #[serde(default)]
    pub task: CocoTask,
    /// Whether to add the column `_meta-filename`, the image's name without its ending.
    #[serde(default)]
    pub extra_metadata: bool,
    /// Whether `image` holds each file's path, as bytes, for a map that reads it in its own way.
    #[serde(default)]
    pub paths: bool,
}

/// What COCO's images are labelled with.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum CocoTask {
    /// `bbox`, float32 `[n, 4]` of x, y, width and height; and `category_id` and `iscrowd`, uint32 `[n, 1]`.
    #[default]
    Detection,
    /// `segmentation`, float32 with a line for each polygon or list of run lengths, padded with -1; and
    /// `iscrowd`, uint32 `[n, 1]`.
    Stuff,
    /// The columns of detection for each segment, and `area`, uint32 `[n, 1]`.
    Panoptic,
    /// `keypoints`, float32 `[n, 3 * points]`, padded with -1; and `num_keypoints`, uint32 `[n, 1]`.
    Keypoint,
    /// `captions`, strings `[n, 1]`.
    Captioning,
}

impl CocoTask {
    fn has_categories(self) -> bool {
        matches!(self, Self::Detection | Self::Panoptic)
    }

    fn columns(self) -> &'static [Column] {
        const CATEGORY: Column = Column::Number("category_id", |object| object.category_id);
        const CROWD: Column = Column::Number("iscrowd", |object| object.iscrowd);
        match self {
            Self::Detection => &[Column::Boxes, CATEGORY, CROWD],
            Self::Stuff => &[Column::Segmentation, CROWD],
            Self::Panoptic => &[Column::Boxes, CATEGORY, CROWD, Column::Number("area", |object| object.area)],
            Self::Keypoint => {
                &[Column::Keypoints, Column::Number("num_keypoints", |object| object.num_keypoints)]
            }
            Self::Captioning => &[Column::Captions],
        }
    }
}

impl OpenSource for CocoOptions {
    fn open(&self) -> Result<Opened> {
        table::open(self, load)
    }

    fn relocate(&mut self, base: &Path, data: Option<&Path>) {
        storage::relocate(&mut self.dataset_dir, base, data);
        storage::relocate(&mut self.annotation_file, base, None);
    }
}

#[derive(Clone, Copy)]
enum Column {
    Boxes,
    Number(&'static str, fn(&Object) -> u32),
    Segmentation,
    Keypoints,
    Captions,
}

struct Coco {
    task: CocoTask,
    file: PathBuf,
    annotations: Annotations,
    /// The most keypoint values of any object. Rows without objects have this width too.
    keypoint_width: usize,
}

fn load(options: &mut CocoOptions) -> Result<ImageList<Coco>> {
    paths::settle_folder(&mut options.dataset_dir)?;
    paths::settle_file(&mut options.annotation_file)?;
    let (task, file) = (options.task, options.annotation_file.clone());
    let mut images = ImageFiles::new(options.dataset_dir.clone(), options.paths);
    let annotations = Annotations::read(&file, task, &mut images)?;
    let keypoint_width = annotations.keypoints.iter().map(<[f32]>::len).max().unwrap_or(0);
    Ok(ImageList::new(images, Coco { task, file, annotations, keypoint_width })
        .with_names(options.extra_metadata))
}

/// Adds a tensor with a line for each list, padded with -1 to the longest. Without lists it has `empty_width`.
fn write_padded(lists: &[impl AsRef<[f32]>], empty_width: usize, outputs: &mut Outputs) -> Result<()> {
    let width = lists.iter().map(|list| list.as_ref().len()).max().unwrap_or(empty_width);
    let bytes = lists.len().saturating_mul(width * size_of::<f32>());
    Limit::RecordBytes.check(bytes as u64, format_args!("its padded annotations need {bytes} bytes"))?;
    let lines = outputs.alloc(&[lists.len(), width])?;
    lines.fill(-1.0);
    for (line, list) in lines.chunks_mut(width.max(1)).zip(lists) {
        line[..list.as_ref().len()].copy_from_slice(list.as_ref());
    }
    Ok(())
}

impl Labels for Coco {
    fn columns(&self) -> Vec<(&'static str, Spec)> {
        let is_even = self.annotations.keypoints.iter().all(|list| list.len() == self.keypoint_width);
        let lines = |dtype, width| Spec::new(dtype, [None, width]);
        let describe = |column: &Column| match *column {
            Column::Boxes => ("bbox", lines(DType::F32, Some(4))),
            Column::Number(name, _) => (name, lines(DType::U32, Some(1))),
            Column::Segmentation => ("segmentation", lines(DType::F32, None)),
            Column::Keypoints => ("keypoints", lines(DType::F32, is_even.then_some(self.keypoint_width))),
            Column::Captions => ("captions", lines(DType::Text, Some(1))),
        };
        self.task.columns().iter().map(describe).collect()
    }

    fn write(&self, row: usize, column: usize, outputs: &mut Outputs) -> Result<()> {
        let Annotations { of_image, objects, keypoints, texts, .. } = &self.annotations;
        let own = of_image.get(row);
        match self.task.columns()[column] {
            Column::Boxes => write_each(own, outputs, |&object| objects[object].bbox),
            Column::Number(_, number) => write_each(own, outputs, |&object| [number(&objects[object])]),
            Column::Keypoints => {
                let lists: Vec<_> = own.iter().map(|&object| keypoints.get(object)).collect();
                write_padded(&lists, self.keypoint_width, outputs)
            }
            Column::Segmentation => {
                let (mut lists, file) = (Vec::new(), self.file.display());
                for &object in own {
                    segmentation::parse(texts.get(object), &mut lists).map_err(|problem| {
                        Error::sample(format!(
                            "the segmentation of annotations[{object}] in {file}: {problem}"
                        ))
                    })?;
                }
                write_padded(&lists, 0, outputs)
            }
            Column::Captions => {
                let captions: Vec<_> =
                    own.iter().map(|&object| String::from_utf8_lossy(texts.get(object))).collect();
                outputs.push(Tensor::from_texts(&captions, &[own.len(), 1])?);
                Ok(())
            }
        }
    }

    fn digest(&self, seed: u64) -> u64 {
        self.annotations.digest(seed)
    }

    fn identity(&self) -> u64 {
        self.annotations.of_image.digest(0)
    }

    fn classes(&self) -> Option<&dyn Classes> {
        self.task.has_categories().then_some(self)
    }
}

impl Classes for Coco {
    fn indexing(&self) -> Vec<(String, i64)> {
        self.annotations.categories.iter().map(|(name, id)| (name.clone(), i64::from(*id))).collect()
    }

    /// That of the first object, or -1.
    fn label(&self, index: u64) -> i64 {
        let first = self.annotations.of_image.get(index as usize).first();
        first.map_or(-1, |&object| self.annotations.objects[object].category_id.into())
    }
}
