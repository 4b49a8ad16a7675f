//! A folder with one subfolder of images for each class.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use rayon::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use xxhash_rust::xxh3::xxh3_64;

use super::labelled::{Endings, check_indexing, settle_folder};
use crate::contract::{Classes, Context, Describe, OpenSource, Opened, Outputs, Source};
use crate::error::{Error, Result};
use crate::storage::{self, FileList, Wanted, WholeFiles};
use crate::tensor::{DType, Schema, Spec, Tensor};

/// Reads a folder that has one subfolder of images for each class.
///
/// The columns are `image`, a file's bytes as uint8, and `label`, an int32. Classes and files are sorted by
/// name. Files at any depth below a class count, and hidden entries do not.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "ImageFolderDataset")]
pub struct ImageFolderOptions {
    /// The folder that holds the classes.
    pub dataset_dir: PathBuf,
    /// Reads only files with these endings, in any letter case. By default all files are read.
    #[serde(default)]
    pub extensions: Option<Vec<String>>,
    /// Reads only these classes, with these labels. By default all are read, and numbered from 0.
    #[serde(default)]
    pub class_indexing: Option<BTreeMap<String, i32>>,
    /// Whether `image` holds each file's path, as bytes, for a map that reads it in its own way.
    #[serde(default)]
    pub paths: bool,
}

/// The source that [`ImageFolderOptions`] describes.
#[derive(Clone)]
pub struct ImageFolder {
    listing: Arc<Listing>,
    schema: Schema,
}

struct Listing {
    options: ImageFolderOptions,
    classes: Vec<Class>,
    /// The first row of each class.
    starts: Vec<u64>,
    rows: u64,
    digest: OnceLock<u64>,
    contents: WholeFiles,
}

struct Class {
    name: String,
    label: i32,
    files: FileList,
}

impl Class {
    fn is_named_as_a_part(&self) -> bool {
        let parts = ["train", "training", "val", "valid", "validation", "eval", "test", "testing"];
        parts.iter().any(|part| self.name.eq_ignore_ascii_case(part))
    }

    /// Whether most files lie in subfolders. A few, such as a list of labels, may lie beside those.
    fn has_class_folders(&self) -> bool {
        let mut path = PathBuf::new();
        let is_nested = |&file: &usize| {
            self.files.write_path(file, &mut path);
            path.parent().and_then(Path::file_name).is_some_and(|folder| folder != self.name.as_str())
        };
        2 * (0..self.files.len()).filter(is_nested).count() > self.files.len()
    }
}

impl ImageFolder {
    /// Lists every class and file in a folder.
    pub fn open(folder: impl Into<PathBuf>) -> Result<Self> {
        Self::with_options(ImageFolderOptions { dataset_dir: folder.into(), ..ImageFolderOptions::default() })
    }

    /// Lists the classes and files that the options choose.
    pub fn with_options(options: ImageFolderOptions) -> Result<Self> {
        let name = options.name().into_owned();
        let image = if options.paths { Spec::fixed(DType::Bytes, &[]) } else { Spec::new(DType::U8, [None]) };
        let listing = Listing::new(options).map_err(|error| error.in_operator(name))?;
        Ok(Self {
            listing: Arc::new(listing),
            schema: Schema::new([("image", image), ("label", Spec::fixed(DType::I32, &[]))])?,
        })
    }
}

impl Listing {
    fn new(mut options: ImageFolderOptions) -> Result<Self> {
        let given = options.dataset_dir.clone();
        settle_folder(&mut options.dataset_dir)?;
        let indexing = options.class_indexing.as_ref().filter(|indexing| !indexing.is_empty());
        let folders = labelled(&options.dataset_dir, indexing)?;
        let endings = Endings::new(options.extensions.as_deref());
        let accept = |name: &[u8]| endings.admit(name);
        let list = |(folder, label): (PathBuf, i32)| {
            Ok(Class { name: name_of(&folder), label, files: FileList::new(folder, accept)? })
        };
        let classes: Vec<Class> = storage::in_parallel(|| folders.into_par_iter().map(list).collect())?;
        let (mut starts, mut rows) = (Vec::new(), 0);
        for class in &classes {
            starts.push(rows);
            rows += class.files.len() as u64;
        }
        if rows == 0 {
            let cause = match () {
                () if classes.is_empty() => {
                    "has no subfolders; put the images in one subfolder for each class".to_owned()
                }
                () if endings.0.is_empty() => "has no files in its subfolders".to_owned(),
                () => format!("has no files that end in {:?} in its subfolders", endings.0),
            };
            return Err(Error::pipeline(format_args!("{} {cause}", given.display())));
        }
        // Taken for classes, these would give all training images one label.
        let are_parts = classes.len() > 1 && classes.iter().all(Class::is_named_as_a_part);
        if indexing.is_none() && are_parts && classes.iter().any(Class::has_class_folders) {
            return Err(Error::pipeline(format_args!(
                "{} holds the parts of a data set, not its classes; name one of them, such as {}, or pass \
                 class_indexing to have the parts as classes",
                given.display(),
                given.join(&classes[0].name).display()
            )));
        }
        Ok(Self { options, classes, starts, rows, digest: OnceLock::new(), contents: WholeFiles::default() })
    }

    /// A row's class, and its position there.
    fn find(&self, index: u64) -> (&Class, usize) {
        let class = self.starts.partition_point(|&start| start <= index) - 1;
        (&self.classes[class], (index - self.starts[class]) as usize)
    }

    fn digest(&self) -> Result<u64> {
        if let Some(digest) = self.digest.get() {
            return Ok(*digest);
        }
        let of_class =
            |class: &Class| Ok(format!("{}/{}/{:x}/", class.name, class.label, class.files.digest()?));
        let classes: String = storage::in_parallel(|| self.classes.par_iter().map(of_class).collect())?;
        Ok(*self.digest.get_or_init(|| xxh3_64(classes.as_bytes())))
    }
}

fn name_of(folder: &Path) -> String {
    folder.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

/// The class folders that are read, with their labels.
fn labelled(root: &Path, indexing: Option<&BTreeMap<String, i32>>) -> Result<Vec<(PathBuf, i32)>> {
    let folders = storage::subfolders(root)?;
    let Some(indexing) = indexing else { return Ok(folders.into_iter().zip(0..).collect()) };
    let names: Vec<_> = folders.iter().map(|folder| name_of(folder)).collect();
    check_indexing(indexing, &names.iter().map(String::as_str).collect(), root).map_err(Error::value)?;
    Ok(folders
        .into_iter()
        .zip(names)
        .filter_map(|(folder, name)| Some((folder, *indexing.get(&name)?)))
        .collect())
}

impl OpenSource for ImageFolderOptions {
    fn open(&self) -> Result<Opened> {
        Ok(Opened::Indexed(Arc::new(ImageFolder::with_options(self.clone())?)))
    }

    fn relocate(&mut self, base: &Path, data: Option<&Path>) {
        storage::relocate(&mut self.dataset_dir, base, data);
    }
}

impl Describe for ImageFolder {
    fn name(&self) -> Cow<'_, str> {
        self.listing.options.name()
    }

    fn parameters(&self) -> Option<Value> {
        self.listing.options.parameters()
    }
}

impl Source for ImageFolder {
    fn schema(&self) -> &Schema {
        &self.schema
    }

    fn rows(&self) -> u64 {
        self.listing.rows
    }

    fn read(&self, index: u64, outputs: &mut Outputs, context: &mut Context) -> Result<()> {
        let (class, file) = self.listing.find(index);
        for column in self.schema.names() {
            if column == "label" {
                outputs.push(Tensor::scalar(class.label));
                continue;
            }
            let path = context.scratch::<PathBuf>();
            class.files.write_path(file, path);
            if self.listing.options.paths {
                outputs.push(Tensor::from_byte_strings(&[path.as_os_str().as_encoded_bytes()], &[])?);
            } else {
                self.listing.contents.read(path, |len| outputs.alloc(&[len]))?;
            }
        }
        Ok(())
    }

    fn is_remote(&self) -> bool {
        storage::is_url(&self.listing.options.dataset_dir)
    }

    fn want(&self, index: u64, wanted: &mut Wanted) {
        if !self.listing.options.paths && self.schema.names().any(|column| column == "image") {
            let ((class, file), mut path) = (self.listing.find(index), PathBuf::new());
            class.files.write_path(file, &mut path);
            self.listing.contents.want(&path, wanted);
        }
    }

    fn locate(&self, index: u64) -> String {
        let ((class, file), mut path) = (self.listing.find(index), PathBuf::new());
        class.files.write_path(file, &mut path);
        path.display().to_string()
    }

    fn fingerprint(&self) -> Result<Value> {
        let digest = format!("{:016x}", self.listing.digest()?);
        Ok(json!({"classes": self.listing.classes.len(), "hash_of_names_and_sizes": digest}))
    }

    fn identity(&self) -> Result<Option<Value>> {
        let files = storage::identify_files(self.listing.rows as usize, |row, path| {
            let (class, file) = self.listing.find(row as u64);
            class.files.write_path(file, path);
        })?;
        Ok(Some(json!([self.indexing(), files])))
    }

    fn select(&self, columns: &[usize]) -> Option<Arc<dyn Source>> {
        Some(Arc::new(Self { schema: self.schema.select(columns), ..self.clone() }))
    }

    fn classes(&self) -> Option<&dyn Classes> {
        Some(self)
    }
}

impl Classes for ImageFolder {
    fn indexing(&self) -> Vec<(String, i64)> {
        self.listing.classes.iter().map(|class| (class.name.clone(), class.label.into())).collect()
    }

    fn label(&self, index: u64) -> i64 {
        self.listing.find(index).0.label.into()
    }
}
