//! The large tables that are in memory, by a digest of their contents.
//!
//! Parameters travel as JSON. A digest in it finds its table here, which saves sending or reading that again.

use std::any::Any;
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, Weak};

use serde::Deserializer;
use serde::de::Error as _;

use crate::error::{Error, ErrorKind, Result, require};
use crate::sync::lock;

static TABLES: Mutex<BTreeMap<String, Weak<dyn Any + Send + Sync>>> = Mutex::new(BTreeMap::new());

/// The version of the JSON forms of these tables.
pub(super) const VERSION: u32 = 1;

/// The table in memory with this digest. If there is none, `table` becomes it, until its last owner drops it.
pub(super) fn share<T: Any + Send + Sync>(digest: String, table: T) -> Arc<T> {
    let mut tables = lock(&TABLES);
    tables.retain(|_, table| table.strong_count() > 0);
    tables.get(&digest).and_then(upgrade).unwrap_or_else(|| {
        let table = Arc::new(table);
        tables.insert(digest, Arc::<T>::downgrade(&table));
        table
    })
}

/// The table in memory with this digest.
pub(super) fn find<T: Any + Send + Sync>(digest: &str) -> Option<Arc<T>> {
    lock(&TABLES).get(digest).and_then(upgrade)
}

fn upgrade<T: Any + Send + Sync>(table: &Weak<dyn Any + Send + Sync>) -> Option<Arc<T>> {
    table.upgrade()?.downcast().ok()
}

pub(super) fn check_version(version: u32) -> Result<()> {
    require!(
        version == VERSION,
        "its format has version {version}, and this forebay reads version {VERSION}"
    );
    Ok(())
}

/// Deserialises a parameter for which null is a wrong value, as in MindSpore, and not a wrong type.
pub(super) fn given<'de, D: Deserializer<'de>, T: serde::Deserialize<'de>>(
    deserializer: D,
) -> Result<T, D::Error> {
    deserialize_through(deserializer, |value: Option<T>| {
        value.ok_or_else(|| Error::value("it must be given"))
    })
}

/// Deserialises a parameter through its stored form. A form that cannot be loaded is a wrong value.
pub(super) fn deserialize_through<'de, D: Deserializer<'de>, S: serde::Deserialize<'de>, T>(
    deserializer: D,
    load: impl FnOnce(S) -> Result<T>,
) -> Result<T, D::Error> {
    load(S::deserialize(deserializer)?).map_err(|error| match error.kind() {
        ErrorKind::Type => D::Error::custom(error),
        _ => D::Error::custom(format_args!("invalid value: {error}")),
    })
}
