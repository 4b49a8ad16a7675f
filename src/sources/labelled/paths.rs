//! Checking the paths that users give, and finding a data set's files around them.

use std::path::{Path, PathBuf};

use crate::error::{Result, require};
use crate::storage;

/// Checks that a folder exists, and makes its path absolute, as the process may change its working folder.
pub(crate) fn settle_folder(folder: &mut PathBuf) -> Result<()> {
    require!(storage::is_folder(folder)?, "{} does not exist or is not a folder", folder.display());
    *folder = storage::absolute(folder)?;
    Ok(())
}

/// As [`settle_folder`], for a file.
pub(super) fn settle_file(file: &mut PathBuf) -> Result<()> {
    require!(storage::is_file(file)?, "{} does not exist or is not a file", file.display());
    *file = storage::absolute(file)?;
    Ok(())
}

/// The visible files directly in a folder, sorted, each with its name in lower case. None if it does not exist.
pub(super) fn files_in(folder: &Path) -> Result<Vec<(String, PathBuf)>> {
    if !storage::is_folder(folder)? {
        return Ok(Vec::new());
    }
    let named = storage::files_in(folder)?
        .into_iter()
        .map(|name| (name.to_string_lossy().to_lowercase(), folder.join(name)));
    let mut files: Vec<_> = named.filter(|(name, _)| !name.starts_with('.')).collect();
    files.sort_unstable();
    Ok(files)
}

/// Settles the folder that the relative paths in records start from. Unless the user named one, it is the
/// working folder, or else the first of `others` in which the `example` path exists.
pub(super) fn settle_base(
    base: &mut Option<PathBuf>,
    example: Option<&Path>,
    others: &[&Path],
) -> Result<PathBuf> {
    let mut folder = match base.take() {
        Some(folder) => folder,
        None => {
            let candidates = [Path::new(".")].into_iter().chain(others.iter().copied());
            let holds =
                |folder: &Path| example.map_or(Ok(false), |example| storage::exists(&folder.join(example)));
            first_where(candidates, holds)?.unwrap_or(Path::new(".")).to_owned()
        }
    };
    settle_folder(&mut folder)?;
    Ok(base.insert(folder).clone())
}

/// The first of these places of which something holds.
pub(super) fn first_where<P: AsRef<Path>>(
    places: impl IntoIterator<Item = P>,
    holds: impl Fn(&Path) -> Result<bool>,
) -> Result<Option<P>> {
    places
        .into_iter()
        .find_map(|place| holds(place.as_ref()).map(|holds| holds.then_some(place)).transpose())
        .transpose()
}

/// Relocates the folder of [`settle_base`]. Other data has its own, which is then found anew.
pub(super) fn relocate_base(folder: &mut Option<PathBuf>, base: &Path, data: Option<&Path>) {
    match folder {
        Some(folder) if data.is_none() => storage::relocate(folder, base, None),
        _ => *folder = None,
    }
}

/// A path from a file of labels, which may have been written on Windows.
pub(super) fn portable(name: &str) -> String {
    name.replace('\\', "/")
}

/// The endings that a user's `extensions` let through, with or without their dots and in any letter case.
#[derive(Debug)]
pub(crate) struct Endings(pub Vec<String>);

impl Endings {
    pub fn new(extensions: Option<&[String]>) -> Self {
        let dotted = |ending: &String| format!(".{}", ending.trim_start_matches('.'));
        Self(extensions.unwrap_or_default().iter().map(dotted).collect())
    }

    /// Without any endings, every name passes.
    pub fn admit(&self, name: &[u8]) -> bool {
        let ends_with = |ending: &String| {
            let start = name.len().checked_sub(ending.len());
            start.is_some_and(|start| name[start..].eq_ignore_ascii_case(ending.as_bytes()))
        };
        self.0.is_empty() || self.0.iter().any(ends_with)
    }
}
