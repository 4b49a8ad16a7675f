//! Pascal VOC: lists of image names, with an XML file or a mask for each.

mod annotation;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use bytemuck::NoUninit;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::image_files::ImageFiles;
use super::image_list::{ImageList, Labels, write_each};
use super::ragged::Ragged;
use super::text::{self, broken, broken_line};
use super::{classes, paths, table};
use crate::contract::{Classes, OpenSource, Opened, Outputs};
use crate::error::{Error, ErrorKind, Result, require, suggestion};
use crate::storage::{self, Survey};
use crate::tensor::{DType, Spec};

/// Reads a data set in the layout of Pascal VOC. The first column is `image`, a file's bytes as uint8.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "VOCDataset")]
pub struct VocOptions {
    /// The folder that holds `JPEGImages` and `ImageSets`.
    pub dataset_dir: PathBuf,
    /// What to read with each image.
    #[serde(default)]
    pub task: VocTask,
    /// The name of the list of images, without `.txt`.
    #[serde(default = "default_usage")]
    pub usage: String,
    /// For detection: keeps only the objects of these classes, with these labels, and leaves out the images that
    /// have only others. By default the classes in the listed images are sorted by name and numbered from 0,
    /// except that `val` and `test` keep the numbers of their training list.
    #[serde(default)]
    pub class_indexing: Option<BTreeMap<String, u32>>,
    /// Whether to add the column `_meta-filename`, the image's name in the list.
    #[serde(default)]
    pub extra_metadata: bool,
    /// Whether `image` and `target` hold each file's path, as bytes, for a map that reads it in its own way.
    #[serde(default)]
    pub paths: bool,
}

fn default_usage() -> String {
    "train".into()
}

impl Default for VocOptions {
    fn default() -> Self {
        Self {
            dataset_dir: PathBuf::new(),
            task: VocTask::default(),
            usage: default_usage(),
            class_indexing: None,
            extra_metadata: false,
            paths: false,
        }
    }
}

/// What VOC's images are labelled with.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum VocTask {
    /// `target`, the bytes of the mask in `SegmentationClass`. The lists are in `ImageSets/Segmentation`.
    #[default]
    Segmentation,
    /// `bbox`, float32 `[n, 4]` of x, y, width and height; and `label`, `difficult` and `truncate`, uint32
    /// `[n, 1]`. The lists are in `ImageSets/Main`.
    Detection,
}

impl VocTask {
    /// The folder of this task's lists.
    pub(super) fn lists(self, folder: &Path) -> PathBuf {
        folder.join("ImageSets").join(if self == Self::Detection { "Main" } else { "Segmentation" })
    }
}

impl OpenSource for VocOptions {
    fn open(&self) -> Result<Opened> {
        table::open(self, load)
    }

    fn relocate(&mut self, base: &Path, data: Option<&Path>) {
        storage::relocate(&mut self.dataset_dir, base, data);
    }
}

#[derive(Clone, Copy, NoUninit)]
#[repr(C)]
struct Object {
    bbox: [f32; 4],
    /// The values of [`NUMBER_COLUMNS`].
    numbers: [u32; 3],
}

const NUMBER_COLUMNS: [&str; 3] = ["label", "difficult", "truncate"];

/// Segmentation has none.
#[derive(Default)]
struct Objects {
    of_image: Ragged<Object>,
    indexing: Option<BTreeMap<String, u32>>,
}

/// The images' names in a list, each with the number of its line.
type Names<'a> = Vec<(usize, &'a str)>;

fn load(options: &mut VocOptions) -> Result<ImageList<Objects>> {
    paths::settle_folder(&mut options.dataset_dir)?;
    let is_detection = options.task == VocTask::Detection;
    require!(is_detection || options.class_indexing.is_none(), "class_indexing needs the task Detection");
    let list = find_list(options)?;
    let text = text::read_list(&list)?;
    let mut names: Names = text::lines(&text).collect();
    if names.is_empty() {
        return Err(broken(&list, "it lists no images"));
    }
    let (objects, masks) = if is_detection {
        (Objects::read(options, &list, &mut names)?, None)
    } else {
        (Objects::default(), Some(find_files(options, "SegmentationClass", &names, &["png", "PNG"])?))
    };
    let images = find_files(options, "JPEGImages", &names, &["jpg", "JPG", "jpeg", "JPEG", "png", "PNG"])?;
    Ok(ImageList::new(images, objects).with_masks(masks).with_names(options.extra_metadata))
}

impl Objects {
    /// Reads the XML files, and removes the images that `class_indexing` leaves out from `names`.
    fn read(options: &VocOptions, list: &Path, names: &mut Names) -> Result<Self> {
        let files = read_annotations(options, list, names)?;
        let found = class_names(&files);
        let indexing = match options.class_indexing.clone().filter(|indexing| !indexing.is_empty()) {
            Some(given) => {
                classes::check_indexing(&given, &found, list).map(|()| given).map_err(Error::pipeline)?
            }
            None => classes::number(&class_names(&training_annotations(options)?), &found),
        };
        let labelled = |object: &annotation::Object| {
            let numbers = [*indexing.get(&object.name)?, object.difficult, object.truncated];
            Some(Object { bbox: object.bbox, numbers })
        };
        let mut of_image = Ragged::default();
        for (name, all) in std::mem::take(names).into_iter().zip(&files) {
            let kept: Vec<_> = all.iter().filter_map(labelled).collect();
            if all.is_empty() || !kept.is_empty() {
                names.push(name);
                of_image.push(&kept);
            }
        }
        Ok(Self { of_image, indexing: Some(indexing) })
    }
}

fn class_names(files: &[Vec<annotation::Object>]) -> BTreeSet<&str> {
    files.iter().flatten().map(|object| object.name.as_str()).collect()
}

/// The objects of each listed image.
fn read_annotations(
    options: &VocOptions,
    list: &Path,
    names: &Names,
) -> Result<Vec<Vec<annotation::Object>>> {
    let (folder, survey) = (options.dataset_dir.join("Annotations"), Survey::of(names.len()));
    storage::for_each_file(names.len(), |nth| {
        let (line, name) = names[nth];
        let path = match find_file(&survey, &folder, name, &["xml", "XML"])? {
            Ok(found) => folder.join(found),
            Err(usual) => {
                let advice = "a line holds an image's name alone, without its ending";
                let problem = format!("there is no {} ({advice})", folder.join(usual).display());
                return Err(broken_line(list, line, problem));
            }
        };
        annotation::parse(&text::read_bytes(&path, text::check_document)?)
            .map_err(|problem| broken(&path, problem))
    })
}

/// The objects that a model saw before it is evaluated on this list. None unless they can all be read.
fn training_annotations(options: &VocOptions) -> Result<Vec<Vec<annotation::Object>>> {
    let candidates: &[&str] = match &*options.usage {
        "val" => &["train.txt"],
        "test" => &["trainval.txt", "train.txt"],
        _ => &[],
    };
    let lists = candidates.iter().map(|name| options.task.lists(&options.dataset_dir).join(name));
    let Some(list) = paths::first_where(lists, storage::is_file)? else { return Ok(Vec::new()) };
    match text::read_list(&list)
        .and_then(|text| read_annotations(options, &list, &text::lines(&text).collect()))
    {
        // A machine that only evaluates may have the list without its files.
        Err(error) if error.kind() == ErrorKind::Pipeline => {
            log::warn!("the classes of '{}' are numbered without regard to training: {error}", options.usage);
            Ok(Vec::new())
        }
        read => read,
    }
}

fn find_list(options: &VocOptions) -> Result<PathBuf> {
    let lists = options.task.lists(&options.dataset_dir);
    let list = lists.join(format!("{}.txt", options.usage));
    let exists = storage::is_file(&list)?;
    let others = if exists { Vec::new() } else { paths::files_in(&lists)? };
    let hint = suggestion(&options.usage, others.iter().filter_map(|(_, path)| path.file_stem()?.to_str()));
    require!(exists, "there is no list {} for this task and usage{hint}", list.display());
    Ok(list)
}

/// The name with the first of these endings that makes a file, or else as the error with the usual ending.
fn find_file(survey: &Survey, folder: &Path, name: &str, endings: &[&str]) -> Result<Result<String, String>> {
    let with = |ending: &&str| format!("{}.{ending}", paths::portable(name));
    let found =
        paths::first_where(endings.iter().map(with), |file| Ok(survey.look(&folder.join(file))?.is_some()))?;
    Ok(found.ok_or_else(|| with(&endings[0])))
}

/// A file for each name. A missing one is reported when it is read.
fn find_files(options: &VocOptions, folder: &str, names: &Names, endings: &[&str]) -> Result<ImageFiles> {
    let (folder, survey) = (options.dataset_dir.join(folder), Survey::of(names.len()));
    let found =
        storage::for_each_file(names.len(), |nth| find_file(&survey, &folder, names[nth].1, endings))?;
    let mut files = ImageFiles::new(folder, options.paths);
    found.iter().try_for_each(|(Ok(name) | Err(name))| files.push(name))?;
    Ok(files)
}

impl Labels for Objects {
    fn columns(&self) -> Vec<(&'static str, Spec)> {
        if self.indexing.is_none() {
            return Vec::new();
        }
        let numbers = NUMBER_COLUMNS.map(|name| (name, Spec::new(DType::U32, [None, Some(1)])));
        [("bbox", Spec::new(DType::F32, [None, Some(4)]))].into_iter().chain(numbers).collect()
    }

    fn write(&self, row: usize, column: usize, outputs: &mut Outputs) -> Result<()> {
        match column.checked_sub(1) {
            None => write_each(self.of_image.get(row), outputs, |object| object.bbox),
            Some(nth) => write_each(self.of_image.get(row), outputs, |object| [object.numbers[nth]]),
        }
    }

    fn digest(&self, seed: u64) -> u64 {
        self.of_image.digest(seed)
    }

    fn classes(&self) -> Option<&dyn Classes> {
        self.indexing.is_some().then_some(self)
    }
}

impl Classes for Objects {
    fn indexing(&self) -> Vec<(String, i64)> {
        self.indexing.iter().flatten().map(|(name, &label)| (name.clone(), label.into())).collect()
    }

    /// That of the first object, or -1.
    fn label(&self, index: u64) -> i64 {
        self.of_image.get(index as usize).first().map_or(-1, |object| object.numbers[0].into())
    }
}
