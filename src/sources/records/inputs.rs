//! The parameters that all formats have, and the files that they lead to.

use std::path::PathBuf;

use super::shard::{Scan, Shards};
use super::table::Store;
use crate::error::{Result, require};
use crate::storage::{self, DataFile, Files};

/// The order in which a list of files is read.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum FileOrder {
    AsGiven,
    /// By path, as MindSpore's sources do.
    Sorted,
}

pub(super) struct Inputs {
    pub files: Vec<DataFile>,
    pub index_dir: Option<PathBuf>,
    pub shuffle_files: bool,
}

impl Inputs {
    /// Opens the files, and makes both paths absolute, since the process may change its working folder.
    pub fn open(
        files: &mut Files,
        index_dir: &mut Option<PathBuf>,
        shuffle_files: bool,
        order: FileOrder,
    ) -> Result<Self> {
        let mut paths = files.resolve()?;
        if order == FileOrder::Sorted {
            paths.sort_by(|a, b| a.as_os_str().cmp(b.as_os_str()));
        }
        if let Some(folder) = index_dir {
            require!(folder.is_dir() || !folder.exists(), "index_dir {} is not a folder", folder.display());
            *folder = storage::absolute(folder)?;
        }
        let opened = storage::for_each_file(paths.len(), |nth| DataFile::open(&paths[nth]))?;
        *files = Files::Several(paths);
        Ok(Self { files: opened, index_dir: index_dir.clone(), shuffle_files })
    }

    /// The files, to be read by position. `format` names the scan, with every setting that changes its result.
    pub fn into_shards(self, format: String, scan: impl Scan + 'static) -> Result<Shards> {
        require!(
            !self.shuffle_files,
            "shuffle_files is for compressed files; shuffle the rows of plain ones"
        );
        Shards::new(self.files, Store { index_dir: self.index_dir, format }, scan)
    }
}

/// Implements `OpenSource` for the options of a format. They have the fields `dataset_files`, `index_dir` and
/// `shuffle_files`, and a method `opened` that takes the [`Inputs`].
macro_rules! record_source {
    ($options:ty, $order:ident) => {
        impl $crate::contract::OpenSource for $options {
            fn open(&self) -> $crate::error::Result<$crate::contract::Opened> {
                let (mut own, order) = (self.clone(), $crate::sources::records::inputs::FileOrder::$order);
                Inputs::open(&mut own.dataset_files, &mut own.index_dir, own.shuffle_files, order)
                    .and_then(|inputs| own.opened(inputs))
                    .map_err(|error| error.in_operator($crate::contract::Describe::name(self)))
            }

            fn relocate(&mut self, base: &std::path::Path, data: Option<&std::path::Path>) {
                self.dataset_files.relocate(base, data);
                if let Some(folder) = &mut self.index_dir {
                    $crate::storage::relocate(folder, base, None);
                }
            }
        }
    };
}
pub(super) use record_source;
