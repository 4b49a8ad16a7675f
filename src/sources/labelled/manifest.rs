//! ModelArts manifests: one line of JSON for each image.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::image_files::ImageFiles;
use super::image_list::{ImageList, Labels};
use super::ragged::Ragged;
use super::text::{self, broken, broken_line};
use super::{classes, paths, table};
use crate::contract::{Classes, OpenSource, Opened, Outputs};
use crate::error::{Error, Result};
use crate::storage;
use crate::tensor::{DType, Spec, Tensor};

/// Reads the images that a manifest lists, one to a line, as in
/// `{"source": "1.jpg", "usage": "train", "annotation": [{"name": "cat"}]}`.
///
/// The columns are `image`, a file's bytes as uint8, and `label`: an int32, or a list of them for an image that
/// has several. Images without a label are left out.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "ManifestDataset")]
pub struct ManifestOptions {
    /// The manifest.
    pub dataset_file: PathBuf,
    /// Reads the lines that have this usage, in any letter case.
    #[serde(default)]
    pub usage: ManifestUsage,
    /// Keeps only these classes, with these labels. By default the training lines' classes are sorted by name and
    /// numbered from 0, and those that only this usage has follow.
    #[serde(default)]
    pub class_indexing: Option<BTreeMap<String, i32>>,
    /// The folder that relative sources start from. By default it is the working folder, or the manifest's if
    /// the first image lies there.
    #[serde(default)]
    pub base_dir: Option<PathBuf>,
}

/// What a line of a manifest is meant for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ManifestUsage {
    /// Training.
    #[default]
    Train,
    /// Evaluation.
    Eval,
    /// Inference.
    Inference,
}

impl ManifestUsage {
    pub(super) const ALL: [Self; 3] = [Self::Train, Self::Eval, Self::Inference];

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Train => "train",
            Self::Eval => "eval",
            Self::Inference => "inference",
        }
    }
}

impl OpenSource for ManifestOptions {
    fn open(&self) -> Result<Opened> {
        table::open(self, load)
    }

    fn relocate(&mut self, base: &Path, data: Option<&Path>) {
        storage::relocate(&mut self.dataset_file, base, data);
        paths::relocate_base(&mut self.base_dir, base, data);
    }
}

#[derive(Deserialize)]
#[serde(expecting = "an object with source, usage and annotation")]
pub(super) struct Line {
    source: String,
    usage: String,
    pub annotation: Option<Vec<Annotation>>,
}

#[derive(Deserialize)]
#[serde(expecting = "an object with a name")]
pub(super) struct Annotation {
    name: String,
}

impl Line {
    pub fn is_for(&self, usage: ManifestUsage) -> bool {
        self.usage.trim().eq_ignore_ascii_case(usage.name())
    }

    fn classes(&self) -> impl Iterator<Item = &str> {
        self.annotation.iter().flatten().map(|class| class.name.as_str())
    }

    /// ModelArts also writes `test`, which no [`ManifestUsage`] reads.
    fn has_known_usage(&self) -> bool {
        ManifestUsage::ALL.iter().any(|&usage| self.is_for(usage))
            || self.usage.trim().eq_ignore_ascii_case("test")
    }
}

fn parse_line(text: &str) -> Result<Line, String> {
    if text.starts_with('[') || text == "{" {
        return Err("a manifest has one whole JSON object on each line, and no list around them".into());
    }
    let line: Line = serde_json::from_str(text)
        .map_err(|error| format!("column {}: {}", error.column(), text::json_problem(&error)))?;
    // Such a line can never be read, so a misspelt usage would lose rows unnoticed.
    if !line.has_known_usage() {
        return Err(format!(
            "the usage '{}' is not train, eval, inference or test",
            text::excerpt(&line.usage)
        ));
    }
    Ok(line)
}

/// The lines of this usage, and for another than training the names of the training lines' classes.
fn read_lines(path: &Path, usage: ManifestUsage) -> Result<(Vec<Line>, BTreeSet<String>)> {
    let (mut lines, mut training) = (Vec::new(), BTreeSet::new());
    for (number, line) in text::lines(&text::read_list(path)?) {
        let line = parse_line(line).map_err(|problem| broken_line(path, number, problem))?;
        if line.is_for(usage) {
            if line.annotation.is_none() {
                return Err(broken_line(path, number, "missing field `annotation`"));
            }
            if line.classes().any(|name| name.trim().is_empty()) {
                return Err(broken_line(path, number, "a class has an empty name"));
            }
            lines.push(line);
        } else if line.is_for(ManifestUsage::Train) {
            training.extend(line.annotation.into_iter().flatten().map(|class| class.name));
        }
    }
    Ok((lines, training))
}

fn load(options: &mut ManifestOptions) -> Result<ImageList<Manifest>> {
    paths::settle_file(&mut options.dataset_file)?;
    let (path, usage) = (&options.dataset_file, options.usage.name());
    let (lines, training) = read_lines(path, options.usage)?;
    if lines.is_empty() {
        return Err(broken(path, format_args!("no line has the usage '{usage}'")));
    }
    let mut found = BTreeSet::new();
    found.extend(lines.iter().flat_map(Line::classes));
    if found.is_empty() {
        return Err(broken(path, format_args!("no line of the usage '{usage}' has a class")));
    }
    let indexing = match options.class_indexing.clone().filter(|indexing| !indexing.is_empty()) {
        Some(given) => {
            classes::check_indexing(&given, &found, path).map(|()| given).map_err(Error::pipeline)?
        }
        None => classes::number(&training.iter().map(String::as_str).collect(), &found),
    };
    let (mut images, mut labels) = (ImageFiles::default(), Ragged::default());
    for line in &lines {
        let own: Vec<_> = line.classes().filter_map(|name| indexing.get(name).copied()).collect();
        if !own.is_empty() {
            images.push(&line.source)?;
            labels.push(&own);
        }
    }
    let unlabelled = lines.iter().filter(|line| line.classes().next().is_none()).count();
    if unlabelled > 0 {
        log::warn!("{}: {unlabelled} images have no label, and are left out", path.display());
    }
    let mut names = (0..images.len()).map(|row| images.name(row));
    let example = names.find(|name| name.is_relative() && !storage::is_url(name));
    images.folder = paths::settle_base(&mut options.base_dir, example, path.parent().as_slice())?;
    Ok(ImageList::new(images, Manifest { labels, indexing }))
}

struct Manifest {
    labels: Ragged<i32>,
    indexing: BTreeMap<String, i32>,
}

impl Labels for Manifest {
    fn columns(&self) -> Vec<(&'static str, Spec)> {
        let shape = self.labels.iter().all(|labels| labels.len() == 1).then(Vec::new);
        vec![("label", Spec { dtype: Some(DType::I32), shape })]
    }

    fn write(&self, row: usize, _: usize, outputs: &mut Outputs) -> Result<()> {
        match self.labels.get(row) {
            &[label] => outputs.push(Tensor::scalar(label)),
            labels => outputs.alloc(&[labels.len()])?.copy_from_slice(labels),
        }
        Ok(())
    }

    fn digest(&self, seed: u64) -> u64 {
        self.labels.digest(seed)
    }

    fn classes(&self) -> Option<&dyn Classes> {
        Some(self)
    }
}

impl Classes for Manifest {
    fn indexing(&self) -> Vec<(String, i64)> {
        self.indexing.iter().map(|(name, &label)| (name.clone(), label.into())).collect()
    }

    fn label(&self, index: u64) -> i64 {
        self.labels.get(index as usize)[0].into()
    }
}
