//! Small images of one shape, held in memory as they are delivered, so that a row costs one copy.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::table::Table;
use crate::contract::{Classes, Context, Outputs};
use crate::error::Result;
use crate::tensor::{DType, Spec, Tensor};

/// A part of a data set that is published as a training set and a test set.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Usage {
    /// The training set.
    Train,
    /// The test set.
    Test,
    /// Whichever of them are there, in the order of their files' names.
    #[default]
    All,
}

impl Usage {
    pub(super) fn includes(self, part: Self) -> bool {
        self == Self::All || self == part
    }
}

/// The images of one file.
pub(super) struct Part {
    pub path: PathBuf,
    pub pixels: Vec<u8>,
    /// Each row's labels, one for each label column.
    pub labels: Vec<u8>,
}

pub(super) struct SmallImages {
    shape: [usize; 3],
    label_columns: &'static [&'static str],
    class_names: Vec<String>,
    parts: Vec<Part>,
    /// The row after each part's last.
    ends: Vec<usize>,
}

impl SmallImages {
    pub fn new(
        shape: [usize; 3],
        label_columns: &'static [&'static str],
        class_names: Vec<String>,
        parts: Vec<Part>,
    ) -> Self {
        let ends = parts.iter().scan(0, |end, part| {
            *end += part.labels.len() / label_columns.len();
            Some(*end)
        });
        Self { shape, label_columns, class_names, ends: ends.collect(), parts }
    }

    /// A row's part, and its position there.
    #[inline]
    fn find(&self, row: usize) -> (&Part, usize) {
        let part = self.ends.partition_point(|&end| end <= row);
        (&self.parts[part], row - part.checked_sub(1).map_or(0, |previous| self.ends[previous]))
    }
}

impl Table for SmallImages {
    fn columns(&self) -> Vec<(&str, Spec)> {
        let labels = self.label_columns.iter().map(|&name| (name, Spec::fixed(DType::U32, &[])));
        [("image", Spec::fixed(DType::U8, &self.shape))].into_iter().chain(labels).collect()
    }

    fn rows(&self) -> usize {
        self.ends.last().copied().unwrap_or(0)
    }

    #[inline]
    fn read(&self, row: usize, columns: &[usize], outputs: &mut Outputs, _: &mut Context) -> Result<()> {
        let (part, record) = self.find(row);
        for &column in columns {
            if let Some(nth) = column.checked_sub(1) {
                outputs.push(Tensor::scalar(u32::from(part.labels[record * self.label_columns.len() + nth])));
            } else {
                let image = outputs.alloc_raw(DType::U8, &self.shape)?;
                image.copy_from_slice(&part.pixels[record * image.len()..][..image.len()]);
            }
        }
        Ok(())
    }

    fn locate(&self, row: usize) -> String {
        let (part, record) = self.find(row);
        format!("record {record} of {}", part.path.display())
    }

    fn identity(&self) -> Result<serde_json::Value> {
        Ok("all in memory".into())
    }

    // The pixels take the place of names and sizes, so a state survives unpacking the files.
    fn digest(&self) -> Result<u64> {
        let contents = self.parts.iter().flat_map(|part| [&part.labels, &part.pixels]);
        Ok(contents.fold(0, |seed, bytes| xxh3_64_with_seed(bytes, seed)))
    }

    fn classes(&self) -> Option<&dyn Classes> {
        Some(self)
    }
}

impl Classes for SmallImages {
    fn indexing(&self) -> Vec<(String, i64)> {
        self.class_names.iter().cloned().zip(0..).collect()
    }

    // Sampling by class goes by the first label column, as in MindSpore: for CIFAR-100 that is the coarse one.
    fn label(&self, index: u64) -> i64 {
        let (part, record) = self.find(index as usize);
        part.labels[record * self.label_columns.len()].into()
    }
}

/// Defines the parameters of a data set of this kind, which differ only in the `$preset` that loads it.
macro_rules! small_image_options {
    ($(#[$doc:meta])* $options:ident, $name:literal, $preset:expr) => {
        $(#[$doc])*
        #[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
        #[serde(deny_unknown_fields)]
        #[schemars(rename = $name)]
        pub struct $options {
            /// The folder that holds the files, or the one in which they were unpacked.
            pub dataset_dir: std::path::PathBuf,
            /// Which part to read.
            #[serde(default)]
            pub usage: super::Usage,
        }

        impl crate::contract::OpenSource for $options {
            fn open(&self) -> Result<crate::contract::Opened> {
                super::table::open(self, |options| {
                    super::paths::settle_folder(&mut options.dataset_dir)?;
                    $preset.load(&options.dataset_dir, options.usage)
                })
            }

            fn relocate(&mut self, base: &Path, data: Option<&Path>) {
                crate::storage::relocate(&mut self.dataset_dir, base, data);
            }
        }
    };
}
pub(super) use small_image_options;
