//! Streams an annotation file into compact arrays, with only what the task needs.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::path::Path;

use bytemuck::NoUninit;
use serde::Deserialize;
use serde_json::value::RawValue;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::CocoTask;
use super::json_window::{JsonWindow, first_value};
use super::numbers::{self, number};
use crate::error::Result;
use crate::sources::labelled::image_files::ImageFiles;
use crate::sources::labelled::ragged::Ragged;
use crate::sources::labelled::text::{broken, excerpt};

/// An annotation, or for the panoptic task one of its segments. Fields that the task lacks are zero.
#[derive(Clone, Copy, Default, NoUninit)]
#[repr(C)]
pub(super) struct Object {
    /// Which of the file's image ids it has, in the order of their first mention.
    image: u32,
    pub bbox: [f32; 4],
    pub category_id: u32,
    pub iscrowd: u32,
    pub area: u32,
    pub num_keypoints: u32,
}

#[derive(Default)]
pub(super) struct Annotations {
    pub categories: Vec<(String, u32)>,
    /// The positions in `objects` of each image's, in the file's order.
    pub of_image: Ragged<usize>,
    pub objects: Vec<Object>,
    /// Each object's keypoints, for that task.
    pub keypoints: Ragged<f32>,
    /// Each object's caption, or the JSON of its segmentation. That is parsed when its row is read, which keeps
    /// packed run lengths small.
    pub texts: Ragged<u8>,
}

/// A value that is parsed only if the task needs it.
type Field<'a> = Option<&'a RawValue>;

#[derive(Deserialize)]
#[serde(expecting = "an image")]
struct Image<'a> {
    #[serde(borrow)]
    id: &'a RawValue,
    #[serde(borrow)]
    file_name: Cow<'a, str>,
}

#[derive(Deserialize)]
#[serde(expecting = "a category")]
struct Category<'a> {
    #[serde(borrow)]
    id: Field<'a>,
    name: String,
}

#[derive(Deserialize)]
#[serde(expecting = "an annotation")]
struct Annotation<'a> {
    #[serde(borrow)]
    image_id: Field<'a>,
    bbox: Field<'a>,
    category_id: Field<'a>,
    iscrowd: Field<'a>,
    area: Field<'a>,
    segmentation: Field<'a>,
    keypoints: Field<'a>,
    num_keypoints: Field<'a>,
    segments_info: Field<'a>,
    caption: Field<'a>,
}

fn required<'a>(name: &str, field: Field<'a>) -> Result<&'a RawValue, String> {
    field.ok_or_else(|| format!("it has no {name}, which this task needs"))
}

fn parsed<'a, T>(
    name: &str,
    field: Field<'a>,
    expected: &str,
    parse: impl FnOnce(&'a RawValue) -> Option<T>,
) -> Result<T, String> {
    let json = required(name, field)?;
    parse(json).ok_or_else(|| format!("its {name} is {}, not {expected}", excerpt(json.get())))
}

fn plain<'a, T: Deserialize<'a>>(json: &'a RawValue) -> Option<T> {
    serde_json::from_str(json.get()).ok()
}

fn whole(name: &str, field: Field) -> Result<u32, String> {
    parsed(name, field, "a whole number below 2^32", numbers::whole)
}

impl Annotation<'_> {
    fn iscrowd(&self) -> Result<u32, String> {
        self.iscrowd.map_or(Ok(0), |_| whole("iscrowd", self.iscrowd))
    }

    fn boxed(&self, image: u32) -> Result<Object, String> {
        let bbox = parsed("bbox", self.bbox, "four numbers", |json| {
            let [x, y, width, height] = plain::<[&RawValue; 4]>(json)?.map(number);
            Some([x?, y?, width?, height?])
        })?;
        let category_id = whole("category_id", self.category_id)?;
        Ok(Object { image, bbox, category_id, iscrowd: self.iscrowd()?, ..Object::default() })
    }
}

/// Numbers the image ids. They are compared as text, so that none is rounded, and `7`, `7.0` and `"7"` are one.
#[derive(Default)]
struct ImageIds(HashMap<Box<str>, u32>);

impl ImageIds {
    fn number(&mut self, json: &str) -> Result<u32, String> {
        let id = match json.as_bytes() {
            [b'"', ..] => Cow::Owned(serde_json::from_str(json).map_err(|error| error.to_string())?),
            [b'0'..=b'9' | b'-', ..] => Cow::Borrowed(json.strip_suffix(".0").unwrap_or(json)),
            _ => return Err(format!("the id {} is no number or string", excerpt(json))),
        };
        if let Some(&number) = self.0.get(&*id) {
            return Ok(number);
        }
        let number = u32::try_from(self.0.len()).map_err(|_| "there are too many images")?;
        self.0.insert(id.into(), number);
        Ok(number)
    }

    /// The id of a number, for a message.
    fn id(&self, number: u32) -> String {
        self.0.iter().find(|(_, own)| **own == number).map_or_else(String::new, |(id, _)| excerpt(id))
    }
}

impl Annotations {
    /// Reads the file, and adds its images to the empty `images`.
    pub fn read(path: &Path, task: CocoTask, images: &mut ImageFiles) -> Result<Self> {
        let (mut all, mut lookalike) = (Self::default(), None);
        let (mut ids, mut ids_of_rows, mut keys) = (ImageIds::default(), Vec::new(), HashSet::new());
        JsonWindow::read_object(path, |key, json| match key {
            "images" | "annotations" | "categories" if !keys.insert(key.to_owned()) => {
                Err(broken(path, format_args!("it has {key} twice")))
            }
            "images" => json.list(key, |bytes| {
                let (image, len) = first_value::<Image>(bytes)?;
                ids_of_rows.push(ids.number(image.id.get())?);
                images.push(&image.file_name).map_err(|error| error.to_string())?;
                Ok(len)
            }),
            "annotations" => json.list(key, |bytes| {
                let (annotation, len) = first_value::<Annotation>(bytes)?;
                all.add(task, ids.number(required("image_id", annotation.image_id)?.get())?, &annotation)?;
                Ok(len)
            }),
            "categories" if task.has_categories() => json.list(key, |bytes| {
                let (category, len) = first_value::<Category>(bytes)?;
                all.categories.push((category.name, whole("id", category.id)?));
                Ok(len)
            }),
            _ => {
                if key.trim().to_lowercase().starts_with("annotation") {
                    lookalike = Some(excerpt(key));
                }
                json.skip(key)
            }
        })?;
        if images.len() == 0 {
            return Err(broken(path, "it has no list of images, or an empty one"));
        }
        if !keys.contains("annotations") {
            if let Some(key) = lookalike {
                return Err(broken(path, format_args!("it has the key '{key}', but needs 'annotations'")));
            }
            log::warn!("{} has no annotations, so every row is without labels", path.display());
        }
        all.check_categories(&ids)
            .and_then(|()| all.group(path, &ids, &ids_of_rows))
            .map_err(|problem| broken(path, problem))?;
        Ok(all)
    }

    fn add(&mut self, task: CocoTask, image: u32, annotation: &Annotation) -> Result<(), String> {
        let bare = Object { image, ..Object::default() };
        match task {
            CocoTask::Detection => self.objects.push(annotation.boxed(image)?),
            CocoTask::Panoptic => {
                let segments: Vec<_> = parsed("segments_info", annotation.segments_info, "a list", plain)?;
                for json in segments {
                    let segment: Annotation = parsed("segment", Some(json), "an object", plain)?;
                    self.objects.push(Object { area: whole("area", segment.area)?, ..segment.boxed(image)? });
                }
            }
            CocoTask::Stuff => {
                self.texts.push(required("segmentation", annotation.segmentation)?.get().as_bytes());
                self.objects.push(Object { iscrowd: annotation.iscrowd()?, ..bare });
            }
            CocoTask::Keypoint => {
                let list = |json: &RawValue| numbers::list(json.get().as_bytes(), number::<f32>);
                self.keypoints.push(&parsed("keypoints", annotation.keypoints, "a list of numbers", list)?);
                let num_keypoints = whole("num_keypoints", annotation.num_keypoints)?;
                self.objects.push(Object { num_keypoints, ..bare });
            }
            CocoTask::Captioning => {
                self.texts
                    .push(parsed("caption", annotation.caption, "a string", plain::<String>)?.as_bytes());
                self.objects.push(bare);
            }
        }
        Ok(())
    }

    fn check_categories(&self, ids: &ImageIds) -> Result<(), String> {
        let known: HashSet<_> = self.categories.iter().map(|(_, id)| *id).collect();
        match self.objects.iter().find(|object| !known.is_empty() && !known.contains(&object.category_id)) {
            Some(Object { image, category_id, .. }) => Err(format!(
                "image {} has the category_id {category_id}, which is not in categories",
                ids.id(*image)
            )),
            None => Ok(()),
        }
    }

    /// Fills `of_image`. The file may list images and annotations in any order.
    fn group(&mut self, path: &Path, ids: &ImageIds, ids_of_rows: &[u32]) -> Result<(), String> {
        let mut groups = vec![Some(Vec::new()); ids.0.len()];
        for (position, object) in self.objects.iter().enumerate() {
            groups[object.image as usize].get_or_insert_default().push(position);
        }
        for &id in ids_of_rows {
            let group = groups[id as usize].take();
            self.of_image.push(&group.ok_or_else(|| format!("two images have the id {}", ids.id(id)))?);
        }
        // People make a small data set by shortening the list of images alone.
        let strays: Vec<_> = groups.into_iter().flatten().flatten().collect();
        if let Some(&first) = strays.first() {
            let id = ids.id(self.objects[first].image);
            let message = format!(
                "{} annotations belong to no listed image, such as those of image {id}",
                strays.len()
            );
            if strays.len() == self.objects.len() {
                return Err(message);
            }
            log::warn!("{}: {message}", path.display());
        }
        Ok(())
    }

    pub fn digest(&self, seed: u64) -> u64 {
        self.texts.digest(self.keypoints.digest(xxh3_64_with_seed(bytemuck::cast_slice(&self.objects), seed)))
    }
}
