//! Giving numbers to the names of classes.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeFrom;
use std::path::Path;

use crate::error::suggestion;

/// Numbers the classes by name, from 0. Those of the training set come first, so that a part which lacks one
/// of them, or has another, still agrees with it.
pub(super) fn number<'a, T>(training: &BTreeSet<&'a str>, own: &BTreeSet<&'a str>) -> BTreeMap<String, T>
where
    RangeFrom<T>: Iterator<Item = T>,
    T: Default,
{
    training.iter().chain(own.difference(training)).map(|&name| name.to_owned()).zip(T::default()..).collect()
}

/// Fails if no class of a user's `class_indexing` was found at `place`. A validation set may well lack some, but
/// a misspelt one must not vanish unnoticed, so those get a warning.
pub(crate) fn check_indexing<T>(
    indexing: &BTreeMap<String, T>,
    found: &BTreeSet<&str>,
    place: &Path,
) -> Result<(), String> {
    let missing: Vec<_> = indexing.keys().filter(|class| !found.contains(class.as_str())).collect();
    let Some(first) = missing.first() else { return Ok(()) };
    let message = format!(
        "{}: {} classes of class_indexing are not there, such as '{first}'{}",
        place.display(),
        missing.len(),
        suggestion(first, found.iter().copied())
    );
    if missing.len() == indexing.len() {
        return Err(message);
    }
    log::warn!("{message}");
    Ok(())
}
