//! CIFAR-10 and CIFAR-100 in their binary versions.

use std::path::{Path, PathBuf};

use super::paths;
use super::small_images::{Part, SmallImages, Usage, small_image_options};
use super::text::{self, broken};
use crate::error::{Error, Result};
use crate::storage;

small_image_options!(
    /// Reads the binary version of CIFAR-10: `data_batch_1.bin` and so on, and `test_batch.bin`.
    ///
    /// The columns are `image`, uint8 of shape `[32, 32, 3]`, and `label`, a uint32.
    Cifar10Options,
    "Cifar10Dataset",
    CIFAR_10
);

small_image_options!(
    /// Reads the binary version of CIFAR-100: `train.bin` and `test.bin`.
    ///
    /// The columns are `image`, uint8 of shape `[32, 32, 3]`, and `coarse_label` and `fine_label`, each a uint32.
    Cifar100Options,
    "Cifar100Dataset",
    CIFAR_100
);

const SIDE: usize = 32;
const PLANE: usize = SIDE * SIDE;
const IMAGE: usize = 3 * PLANE;

pub(super) struct Preset {
    archive: &'static str,
    /// The folder that the archive unpacks to.
    folder: &'static str,
    /// How the names of the files start.
    train: &'static str,
    test: &'static str,
    label_columns: &'static [&'static str],
    /// How many classes each label column has.
    classes: &'static [u8],
    /// The file that names the classes of the last label column.
    class_names: &'static str,
}

pub(super) const CIFAR_10: Preset = Preset {
    archive: "cifar-10-binary.tar.gz",
    folder: "cifar-10-batches-bin",
    train: "data_batch_",
    test: "test_batch",
    label_columns: &["label"],
    classes: &[10],
    class_names: "batches.meta.txt",
};

pub(super) const CIFAR_100: Preset = Preset {
    archive: "cifar-100-binary.tar.gz",
    folder: "cifar-100-binary",
    train: "train",
    test: "test",
    label_columns: &["coarse_label", "fine_label"],
    classes: &[20, 100],
    class_names: "fine_label_names.txt",
};

impl Preset {
    pub fn record_bytes(&self) -> usize {
        self.label_columns.len() + IMAGE
    }

    /// The files of records that are there.
    pub fn find(&self, folder: &Path, usage: Usage) -> Result<Vec<PathBuf>> {
        let is_wanted = |name: &str| {
            [(self.train, Usage::Train), (self.test, Usage::Test)].iter().any(|&(start, part)| {
                let number = name.strip_prefix(start).and_then(|rest| rest.strip_suffix(".bin"));
                usage.includes(part)
                    && number.is_some_and(|number| number.bytes().all(|digit| digit.is_ascii_digit()))
            })
        };
        for folder in [folder.to_owned(), folder.join(self.folder)] {
            let files = paths::files_in(&folder)?.into_iter().filter(|(name, _)| is_wanted(name));
            let files: Vec<_> = files.map(|(_, path)| path).collect();
            if !files.is_empty() {
                return Ok(files);
            }
        }
        Ok(Vec::new())
    }

    fn load(&self, folder: &Path, usage: Usage) -> Result<SmallImages> {
        let files = self.find(folder, usage)?;
        let Some(first) = files.first() else {
            let start = if usage == Usage::Test { self.test } else { self.train };
            let advice = format!("unpack {} there, as the pickled Python version is not read", self.archive);
            return Err(broken(folder, format_args!("there is no {start}*.bin; {advice}")));
        };
        let names = self.read_class_names(&first.with_file_name(self.class_names))?;
        let parts = storage::for_each_file(files.len(), |nth| self.read_part(&files[nth]))?;
        self.warn_if_incomplete(folder, usage, &parts);
        Ok(SmallImages::new([SIDE, SIDE, 3], self.label_columns, names, parts))
    }

    /// The files hold no count, so a lost file shows only against the published sizes.
    fn warn_if_incomplete(&self, folder: &Path, usage: Usage, parts: &[Part]) {
        let counts = parts.iter().map(|part| part.labels.len() / self.label_columns.len());
        let published = match usage {
            Usage::Train => 50_000,
            Usage::Test => 10_000,
            Usage::All => 60_000,
        };
        let rows: usize = counts.clone().sum();
        if rows < published && counts.clone().any(|count| count % 10_000 == 0) {
            log::warn!("{} has {rows} of the {published} images in {}", folder.display(), self.archive);
        }
    }

    /// The names in the file, or without it the labels' numbers.
    fn read_class_names(&self, path: &Path) -> Result<Vec<String>> {
        let count = self.classes[self.classes.len() - 1];
        if !storage::is_file(path)? {
            return Ok((0..count).map(|label| label.to_string()).collect());
        }
        let names: Vec<_> = text::lines(&text::read_list(path)?).map(|(_, name)| name.to_owned()).collect();
        if names.len() != usize::from(count) {
            return Err(broken(path, format_args!("it names {} classes, not {count}", names.len())));
        }
        Ok(names)
    }

    fn read_part(&self, path: &Path) -> Result<Part> {
        let size = self.record_bytes();
        let at_record = |record: usize, problem: String| {
            Error::pipeline(format_args!("{}, record {record}: {problem}", path.display()))
        };
        let mut bytes = text::read_bytes(path, |len| match (len / size, len % size) {
            (1.., 0) => Ok(()),
            (count, rest) => {
                Err(at_record(count, format!("the file is cut short: the record has {rest} of {size} bytes")))
            }
        })?;
        let count = bytes.len() / size;
        let mut labels = Vec::with_capacity(count * self.classes.len());
        let mut planes = [0; IMAGE];
        // An image takes less room than its record, so the images can overwrite the records.
        for record in 0..count {
            let (own, image) = bytes[record * size..][..size].split_at(self.classes.len());
            if let Some((label, classes)) =
                own.iter().zip(self.classes).find(|(label, classes)| label >= classes)
            {
                return Err(at_record(
                    record,
                    format!("its label is {label}, but there are {classes} classes"),
                ));
            }
            labels.extend_from_slice(own);
            planes.copy_from_slice(image);
            for (at, pixel) in bytes[record * IMAGE..][..IMAGE].as_chunks_mut::<3>().0.iter_mut().enumerate()
            {
                *pixel = [planes[at], planes[PLANE + at], planes[2 * PLANE + at]];
            }
        }
        bytes.truncate(count * IMAGE);
        Ok(Part { path: path.to_owned(), pixels: bytes, labels })
    }
}
