//! The table of a format that lists image files and labels them.

use serde_json::{Value, json};

use super::image_files::ImageFiles;
use super::table::Table;
use crate::contract::{Classes, Context, Outputs};
use crate::error::Result;
use crate::tensor::{DType, Element, Spec};

/// What a format says of each of its images.
pub(super) trait Labels: Send + Sync + 'static {
    fn columns(&self) -> Vec<(&'static str, Spec)>;

    /// Adds the output of one position in [`Labels::columns`].
    fn write(&self, row: usize, column: usize, outputs: &mut Outputs) -> Result<()>;

    /// Continues a hash with the labels. Saved states hold the result.
    fn digest(&self, seed: u64) -> u64;

    /// A hash of whatever else decides the rows.
    fn identity(&self) -> u64 {
        0
    }

    fn classes(&self) -> Option<&dyn Classes> {
        None
    }
}

const MASK_COLUMN: &str = "target";

/// The columns are `image`, then those of the masks, the labels and the names.
pub(super) struct ImageList<L> {
    images: ImageFiles,
    masks: Option<ImageFiles>,
    labels: L,
    label_columns: usize,
    has_names: bool,
}

impl<L: Labels> ImageList<L> {
    pub fn new(images: ImageFiles, labels: L) -> Self {
        Self { images, masks: None, label_columns: labels.columns().len(), labels, has_names: false }
    }

    pub fn with_masks(self, masks: Option<ImageFiles>) -> Self {
        Self { masks, ..self }
    }

    /// Adds the column of `extra_metadata`.
    pub fn with_names(self, has_names: bool) -> Self {
        Self { has_names, ..self }
    }
}

impl<L: Labels> Table for ImageList<L> {
    fn columns(&self) -> Vec<(&str, Spec)> {
        let mut columns = vec![("image", self.images.spec())];
        columns.extend(self.masks.as_ref().map(|masks| (MASK_COLUMN, masks.spec())));
        columns.extend(self.labels.columns());
        columns.extend(self.has_names.then(|| ("_meta-filename", Spec::fixed(DType::Text, &[]))));
        columns
    }

    fn rows(&self) -> usize {
        self.images.len()
    }

    fn read(
        &self,
        row: usize,
        columns: &[usize],
        outputs: &mut Outputs,
        context: &mut Context,
    ) -> Result<()> {
        let first_label = 1 + usize::from(self.masks.is_some());
        for &column in columns {
            if let Some(files) = self.files(column) {
                files.read(row, outputs, context)?;
            } else if column < first_label + self.label_columns {
                self.labels.write(row, column - first_label, outputs)?;
            } else {
                outputs.push(self.images.stem(row)?);
            }
        }
        Ok(())
    }

    fn files(&self, column: usize) -> Option<&ImageFiles> {
        match column {
            0 => Some(&self.images),
            1 => self.masks.as_ref(),
            _ => None,
        }
    }

    fn locate(&self, row: usize) -> String {
        match &self.masks {
            None => self.images.locate(row),
            Some(masks) => format!("{} with its mask {}", self.images.locate(row), masks.locate(row)),
        }
    }

    fn digest(&self) -> Result<u64> {
        let masks = self.masks.as_ref().map_or(Ok(0), ImageFiles::digest)?;
        Ok(self.labels.digest(self.images.digest()? ^ masks.rotate_left(1)))
    }

    fn identity(&self) -> Result<Value> {
        let masks = self.masks.as_ref().map(ImageFiles::identity).transpose()?;
        Ok(json!([self.images.identity()?, masks, self.labels.identity()]))
    }

    fn holds_masks(&self, column: &str) -> bool {
        self.masks.is_some() && column == MASK_COLUMN
    }

    fn classes(&self) -> Option<&dyn Classes> {
        self.labels.classes()
    }
}

/// Adds a tensor of shape `[items, WIDTH]`.
pub(super) fn write_each<I, T: Element, const WIDTH: usize>(
    items: &[I],
    outputs: &mut Outputs,
    values: impl Fn(&I) -> [T; WIDTH],
) -> Result<()> {
    for (line, item) in outputs.alloc(&[items.len(), WIDTH])?.as_chunks_mut().0.iter_mut().zip(items) {
        *line = values(item);
    }
    Ok(())
}
