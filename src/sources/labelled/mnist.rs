//! MNIST and the data sets that share its IDX files.

use std::path::{Path, PathBuf};

use super::idx::Idx;
use super::paths;
use super::small_images::{Part, SmallImages, Usage, small_image_options};
use super::text::broken;
use crate::error::Result;

small_image_options!(
    /// Reads MNIST's handwritten digits from their IDX files, plain or as downloaded with gzip.
    ///
    /// The columns are `image`, uint8 of shape `[28, 28, 1]`, and `label`, a uint32.
    MnistOptions,
    "MnistDataset",
    MNIST
);

small_image_options!(
    /// Reads Fashion-MNIST's pictures of clothes. Its files and columns are those of `MnistDataset`.
    FashionMnistOptions,
    "FashionMnistDataset",
    FASHION_MNIST
);

small_image_options!(
    /// Reads Kuzushiji-MNIST's cursive Japanese characters. Its files and columns are those of `MnistDataset`.
    KMnistOptions,
    "KMnistDataset",
    KMNIST
);

pub(super) struct Preset {
    /// The folder that torchvision downloads it into.
    pub folder: &'static str,
    classes: [&'static str; 10],
}

pub(super) const MNIST: Preset =
    Preset { folder: "MNIST", classes: ["0", "1", "2", "3", "4", "5", "6", "7", "8", "9"] };
pub(super) const FASHION_MNIST: Preset = Preset {
    folder: "FashionMNIST",
    classes: [
        "T-shirt/top",
        "Trouser",
        "Pullover",
        "Dress",
        "Coat",
        "Sandal",
        "Shirt",
        "Sneaker",
        "Bag",
        "Ankle boot",
    ],
};
pub(super) const KMNIST: Preset =
    Preset { folder: "KMNIST", classes: ["o", "ki", "su", "tsu", "na", "ha", "ma", "ya", "re", "wo"] };

impl Preset {
    /// The file of images and the file of labels of each part that is there.
    pub fn find(&self, folder: &Path, usage: Usage) -> Result<Vec<[PathBuf; 2]>> {
        for folder in [folder.to_owned(), folder.join("raw"), folder.join(self.folder).join("raw")] {
            let files = paths::files_in(&folder)?;
            // Some archivers put a dot before `idx`. A plain file sorts before its compressed twin.
            let find = |wanted: &str| {
                let is_it = |name: &str| name.trim_end_matches(".gz").replace(".idx", "-idx") == wanted;
                files.iter().find(|(name, _)| is_it(name)).map(|(_, path)| path.clone())
            };
            let mut pairs = Vec::new();
            for (prefix, _) in
                [("t10k", Usage::Test), ("train", Usage::Train)].iter().filter(|part| usage.includes(part.1))
            {
                let names = [format!("{prefix}-images-idx3-ubyte"), format!("{prefix}-labels-idx1-ubyte")];
                match (find(&names[0]), find(&names[1])) {
                    (Some(images), Some(labels)) => pairs.push([images, labels]),
                    (Some(lone), None) => return Err(broken(&lone, format_args!("{} is missing", names[1]))),
                    (None, Some(lone)) => return Err(broken(&lone, format_args!("{} is missing", names[0]))),
                    (None, None) => {}
                }
            }
            if !pairs.is_empty() {
                return Ok(pairs);
            }
        }
        Ok(Vec::new())
    }

    fn load(&self, folder: &Path, usage: Usage) -> Result<SmallImages> {
        let (mut parts, mut shape) = (Vec::new(), None);
        for [path, labels_path] in self.find(folder, usage)? {
            let (images, labels) = (Idx::open(&path)?, Idx::open(&labels_path)?);
            let ([count, height, width], [label_count]) = (images.shape, labels.shape);
            if count != label_count {
                let other = labels_path.display();
                return Err(broken(
                    &path,
                    format_args!("it has {count} images, but {other} has {label_count} labels"),
                ));
            }
            let first = *shape.get_or_insert([height, width, 1]);
            if first != [height, width, 1] {
                let problem =
                    format!("its images are {height} x {width}, but the others {} x {}", first[0], first[1]);
                return Err(broken(&path, problem));
            }
            let (pixels, labels) = (images.read()?, labels.read()?);
            parts.push(Part { path, pixels, labels });
        }
        let Some(shape) = shape else {
            let prefix = if usage == Usage::Test { "t10k" } else { "train" };
            return Err(broken(
                folder,
                format_args!("there is no {prefix}-images-idx3-ubyte, with or without .gz"),
            ));
        };
        // Other data sets are passed around in these files, and some have more classes.
        let highest = parts.iter().flat_map(|part| &part.labels).max().map_or(0, |&label| usize::from(label));
        let further = (self.classes.len()..=highest).map(|label| label.to_string());
        let names = self.classes.iter().map(|&name| name.to_owned()).chain(further).collect();
        Ok(SmallImages::new(shape, &["label"], names, parts))
    }
}
