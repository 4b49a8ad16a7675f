//! What every format has in common: a table of cells, and the source that gives some of its columns.

use std::borrow::Cow;
use std::sync::{Arc, OnceLock};

use serde_json::{Value, json};

use super::image_files::ImageFiles;
use crate::contract::{Classes, Context, Describe, Opened, Outputs, Source};
use crate::error::Result;
use crate::storage::Wanted;
use crate::tensor::{Schema, Spec};

/// An opened data set, whose cells can each be read alone.
pub(super) trait Table: Send + Sync + 'static {
    fn columns(&self) -> Vec<(&str, Spec)>;

    fn rows(&self) -> usize;

    /// Adds one output for each of these positions in [`Table::columns`].
    fn read(&self, row: usize, columns: &[usize], outputs: &mut Outputs, context: &mut Context)
    -> Result<()>;

    /// The files that a column holds, if it has one for each row.
    fn files(&self, _column: usize) -> Option<&ImageFiles> {
        None
    }

    fn locate(&self, row: usize) -> String;

    /// A hash of the labels, and of the files' names and sizes.
    fn digest(&self) -> Result<u64>;

    /// What [`Source::identity`] needs besides the digest: the present state of the files that rows are read from.
    fn identity(&self) -> Result<Value>;

    fn holds_masks(&self, _column: &str) -> bool {
        false
    }

    fn classes(&self) -> Option<&dyn Classes> {
        None
    }
}

/// Opens a table as a source. `load` makes the paths in the options absolute, and the source reports those.
pub(super) fn open<O: Describe + Clone, T: Table>(
    options: &O,
    load: impl FnOnce(&mut O) -> Result<T>,
) -> Result<Opened> {
    let (name, mut options) = (options.name().into_owned(), options.clone());
    let table = load(&mut options).map_err(|error| error.in_operator(&name))?;
    let schema = Schema::new(table.columns()).map_err(|error| error.in_operator(&name))?;
    let shared = Arc::new(Shared { table, name, parameters: options.parameters(), digest: OnceLock::new() });
    Ok(Opened::Indexed(Arc::new(Selection {
        shared,
        columns: (0..schema.columns().len()).collect(),
        schema,
    })))
}

struct Shared<T> {
    table: T,
    name: String,
    parameters: Option<Value>,
    digest: OnceLock<u64>,
}

struct Selection<T> {
    shared: Arc<Shared<T>>,
    columns: Vec<usize>,
    schema: Schema,
}

impl<T: Table> Selection<T> {
    fn remote_files(&self) -> impl Iterator<Item = &ImageFiles> {
        self.columns
            .iter()
            .filter_map(|&column| self.shared.table.files(column))
            .filter(|files| files.is_remote())
    }
}

impl<T> Describe for Selection<T> {
    fn name(&self) -> Cow<'_, str> {
        Cow::Borrowed(&self.shared.name)
    }

    fn parameters(&self) -> Option<Value> {
        self.shared.parameters.clone()
    }
}

impl<T: Table> Source for Selection<T> {
    fn schema(&self) -> &Schema {
        &self.schema
    }

    fn rows(&self) -> u64 {
        self.shared.table.rows() as u64
    }

    fn read(&self, index: u64, outputs: &mut Outputs, context: &mut Context) -> Result<()> {
        self.shared.table.read(index as usize, &self.columns, outputs, context)
    }

    fn is_remote(&self) -> bool {
        self.remote_files().next().is_some()
    }

    fn want(&self, index: u64, wanted: &mut Wanted) {
        self.remote_files().for_each(|files| files.want(index as usize, wanted));
    }

    fn locate(&self, index: u64) -> String {
        self.shared.table.locate(index as usize)
    }

    fn fingerprint(&self) -> Result<Value> {
        let digest = self.shared.digest.get().copied().map_or_else(|| self.shared.table.digest(), Ok)?;
        let digest = self.shared.digest.get_or_init(|| digest);
        Ok(json!({"hash_of_labels_and_files": format!("{digest:016x}")}))
    }

    fn identity(&self) -> Result<Option<Value>> {
        Ok(Some(json!([self.fingerprint()?, self.shared.table.identity()?])))
    }

    fn select(&self, columns: &[usize]) -> Option<Arc<dyn Source>> {
        Some(Arc::new(Self {
            shared: self.shared.clone(),
            columns: columns.iter().map(|&column| self.columns[column]).collect(),
            schema: self.schema.select(columns),
        }))
    }

    fn holds_masks(&self, column: &str) -> bool {
        self.shared.table.holds_masks(column)
    }

    fn classes(&self) -> Option<&dyn Classes> {
        self.shared.table.classes()
    }
}
