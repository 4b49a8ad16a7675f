//! Back ends in shared libraries, with the C interface of `include/forebay_plugin.h`.
//!
//! Loading a library runs its code. So this module alone opens any, and only in the folders that the user names in
//! `FOREBAY_PLUGIN_PATH` or with [`set_folder`]. Pipelines can only refer to what was found there.

mod abi;
mod backend;
mod call;
mod files;
mod function;
mod library;

use std::fmt;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard};

pub use function::Plugin;
use library::Library;

use crate::contract::backend::{Backend, CPU};
use crate::sync::lock;

/// No plugin can take these ids, whichever of them this build has.
const RESERVED: [&str; 4] = [CPU, "reference", "Ascend", "Unknown"];
const HOW_TO_NAME: &str =
    "plugins load only from the folders in FOREBAY_PLUGIN_PATH, config.set_plugin_dir or --plugin-dir";

/// What a search of the user's folders has found.
#[derive(Default)]
pub struct Found {
    folders: Vec<PathBuf>,
    libraries: Vec<Arc<Library>>,
    /// The folders and files that gave no back end, in the order of the search.
    pub skipped: Vec<Skipped>,
}

/// A folder or a file that gave no back end.
pub struct Skipped {
    /// Where it is.
    pub path: PathBuf,
    /// Why.
    pub reason: String,
}

struct State {
    folder: Option<PathBuf>,
    found: Option<Arc<Found>>,
}

fn state() -> MutexGuard<'static, State> {
    static STATE: Mutex<State> = Mutex::new(State { folder: None, found: None });
    lock(&STATE)
}

/// Names the one folder to load plugins from, by its absolute path. With `None` the list in `FOREBAY_PLUGIN_PATH`
/// holds again. Either way the next use searches anew.
pub fn set_folder(folder: Option<PathBuf>) {
    *state() = State { folder, found: None };
}

/// What [`set_folder`] was given.
pub fn folder() -> Option<PathBuf> {
    state().folder.clone()
}

/// The plugins in the user's folders. The first call loads them.
pub fn found() -> Arc<Found> {
    let mut state = state();
    let listed = std::env::var_os("FOREBAY_PLUGIN_PATH").filter(|list| !list.is_empty());
    let folders = match &state.folder {
        Some(folder) => vec![folder.clone()],
        None => listed.iter().flat_map(std::env::split_paths).collect(),
    };
    state.found.take_if(|found| found.folders != folders);
    state.found.get_or_insert_with(|| Arc::new(Found::search(folders))).clone()
}

impl Found {
    fn search(folders: Vec<PathBuf>) -> Self {
        let mut found = Self::default();
        for (path, file) in files::candidates(&folders) {
            let reason = match file.and_then(|file| found.register(file).map_err(files::Passed::Faulty)) {
                Ok(()) => continue,
                Err(files::Passed::Harmless(reason)) => reason,
                Err(files::Passed::Faulty(reason)) => {
                    log::warn!("no plugin from '{}': {reason}", path.display());
                    reason
                }
            };
            found.skipped.push(Skipped { path, reason });
        }
        Self { folders, ..found }
    }

    fn register(&mut self, file: PathBuf) -> Result<(), String> {
        let library = Library::open(file)?;
        let id = &library.id;
        if id.is_empty() {
            return Err("its id is empty".into());
        }
        if RESERVED.iter().any(|reserved| reserved.eq_ignore_ascii_case(id)) {
            return Err(format!("the id '{id}' is reserved"));
        }
        if let Some(first) = self.libraries.iter().find(|first| first.id.eq_ignore_ascii_case(id)) {
            return Err(format!("the id '{id}' is taken by {}", first.file.display()));
        }
        self.libraries.push(library);
        Ok(())
    }

    /// The back ends, in the order of the search.
    pub fn backends(&self) -> impl Iterator<Item = Arc<dyn Backend>> {
        self.libraries.iter().map(|library| library.clone() as _)
    }

    /// Where to look further when a plugin is not among these.
    pub(super) fn advice(&self) -> &'static str {
        if self.skipped.is_empty() {
            HOW_TO_NAME
        } else {
            "`forebay backends` tells why some files were skipped"
        }
    }
}

impl fmt::Display for Skipped {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "'{}': {}", self.path.display(), self.reason)
    }
}
