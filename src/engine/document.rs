//! What the JSON of states and that of pipelines have in common.

use std::collections::HashSet;
use std::fmt;

use serde::de::{Deserialize, Deserializer, Error, MapAccess, SeqAccess, Visitor};
use serde_json::Value;

use crate::error::{Result, require};

/// JSON as people save and edit it. Of a key that is there twice, `Value` alone would take the last.
pub(crate) fn parse(text: &str) -> serde_json::Result<Value> {
    let text = text.trim_start_matches('\u{feff}');
    serde_json::from_str(text).and_then(|UniqueKeys| serde_json::from_str(text))
}

/// Fails unless a state or a pipeline has the format version that this release reads.
pub(crate) fn check_version(what: &str, found: &Value, own: u64) -> Result<()> {
    require!(found.is_u64(), "the {what}'s version must be an integer, not {found}");
    require!(*found == own, "the {what} has format version {found}, and this release reads version {own}");
    Ok(())
}

/// Any JSON in which no object has a key twice.
struct UniqueKeys;

impl<'de> Deserialize<'de> for UniqueKeys {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self)
    }
}

macro_rules! accept {
    ($($visit:ident($($value:ty)?))*) => {
        $(fn $visit<E>(self $(, _: $value)?) -> Result<Self, E> {
            Ok(self)
        })*
    };
}

impl<'de> Visitor<'de> for UniqueKeys {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("JSON")
    }

    accept!(visit_unit() visit_bool(bool) visit_i64(i64) visit_u64(u64) visit_f64(f64) visit_str(&str));

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Self, A::Error> {
        while let Some(Self) = items.next_element()? {}
        Ok(self)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<Self, A::Error> {
        let mut keys = HashSet::<String>::new();
        while let Some((key, Self)) = fields.next_entry()? {
            if let Some(key) = keys.replace(key) {
                return Err(A::Error::custom(format_args!("\"{key}\" is given twice")));
            }
        }
        Ok(self)
    }
}
