//! The files that a source is given.

use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::listing::matching_objects;
use super::place::is_web;
use super::{absolute, for_each_file, is_file, is_folder, is_url, join};
use crate::error::{Error, Result, require};

/// A path or URL, a glob pattern, or a list of those.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "a path or a list of paths")]
pub enum Files {
    /// One path or pattern.
    One(PathBuf),
    /// Several, which are read in this order.
    Several(Vec<PathBuf>),
}

impl Files {
    fn patterns(&self) -> &[PathBuf] {
        match self {
            Self::One(pattern) => std::slice::from_ref(pattern),
            Self::Several(patterns) => patterns,
        }
    }

    /// The files, as absolute paths. The matches of a pattern are sorted, and hidden ones are left out. A name
    /// that exists is never taken as a pattern, and a pattern that matches nothing is an error.
    pub fn resolve(&self) -> Result<Vec<PathBuf>> {
        require!(!self.patterns().is_empty(), "the list of files is empty");
        let patterns = self.patterns();
        let found = if patterns.iter().any(|pattern| is_url(pattern)) {
            for_each_file(patterns.len(), |nth| resolve(&patterns[nth]))?
        } else {
            patterns.iter().map(|pattern| resolve(pattern)).collect::<Result<_>>()?
        };
        Ok(found.concat())
    }

    /// Makes each path of a pipeline file start from `base`, or replaces them all by `data`.
    pub fn relocate(&mut self, base: &Path, data: Option<&Path>) {
        let escaped =
            base.to_str().map_or_else(|| base.to_owned(), |base| glob::Pattern::escape(base).into());
        let moved = |pattern: &PathBuf| {
            Some(base.join(pattern))
                .filter(|path| path.exists())
                .unwrap_or_else(|| join(&escaped, pattern).into())
        };
        *self = data.map_or_else(|| Self::Several(self.patterns().iter().map(moved).collect()), Self::from);
    }
}

/// Makes a path of a pipeline file start from that file's folder, or replaces it by `data`.
pub fn relocate(path: &mut PathBuf, base: &Path, data: Option<&Path>) {
    *path = data.map_or_else(|| join(base, path).into(), Path::to_owned);
}

fn resolve(pattern: &Path) -> Result<Vec<PathBuf>> {
    if is_file(pattern)? {
        return Ok(vec![absolute(pattern)?]);
    }
    require!(
        is_web(pattern) || !is_folder(pattern)?,
        "{} is a folder; name its files, or a pattern such as {0}/*",
        pattern.display()
    );
    let matches = if pattern.exists() { vec![pattern.to_owned()] } else { matches_of(pattern)? };
    require!(!matches.is_empty(), "{} does not exist, and matches no file", pattern.display());
    matches.iter().map(|file| absolute(file)).collect()
}

fn matches_of(pattern: &Path) -> Result<Vec<PathBuf>> {
    let options = glob::MatchOptions { require_literal_leading_dot: true, ..glob::MatchOptions::new() };
    if is_url(pattern) {
        return matching_objects(pattern, options);
    }
    let Some(Ok(matches)) = pattern.to_str().map(|pattern| glob::glob_with(pattern, options)) else {
        return Ok(Vec::new());
    };
    let unreadable = |error: glob::GlobError| {
        let path = error.path().to_owned();
        Error::io(&path, error.into())
    };
    let matches = matches.map(|found| found.map_err(unreadable));
    let mut files = matches
        .filter(|found| !found.as_ref().is_ok_and(|path| path.is_dir()))
        .collect::<Result<Vec<_>>>()?;
    files.sort_unstable();
    Ok(files)
}

impl Default for Files {
    fn default() -> Self {
        Self::Several(Vec::new())
    }
}

impl<P: Into<PathBuf>> From<P> for Files {
    fn from(pattern: P) -> Self {
        Self::One(pattern.into())
    }
}

impl<P: Into<PathBuf>> FromIterator<P> for Files {
    fn from_iter<I: IntoIterator<Item = P>>(patterns: I) -> Self {
        Self::Several(patterns.into_iter().map(Into::into).collect())
    }
}
