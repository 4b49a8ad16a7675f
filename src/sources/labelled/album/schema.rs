//! The columns that a schema file names. In an album, their ranks and shapes play no part.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;
use serde_json::Value;

use super::AlbumColumn;
use crate::error::{Error, Result};
use crate::sources::labelled::text;
use crate::tensor::DType;

impl AlbumColumn {
    /// The columns of a schema file in MindSpore's form, sorted by name.
    pub fn all_in(schema_file: &Path) -> Result<Vec<Self>> {
        parse(&text::read_document(schema_file)?).map_err(|error| error.at_record(schema_file.display()))
    }
}

fn parse(text: &str) -> Result<Vec<AlbumColumn>> {
    let schema: Value = serde_json::from_str(text).map_err(Error::value)?;
    let columns: Option<BTreeMap<&str, &Value>> = match &schema["columns"] {
        Value::Object(by_name) => Some(by_name.iter().map(|(name, column)| (&**name, column)).collect()),
        Value::Array(list) => list.iter().map(|column| Some((column["name"].as_str()?, column))).collect(),
        _ => None,
    };
    let columns =
        columns.ok_or_else(|| Error::value("a schema needs \"columns\", each with a name and a type"))?;
    let typed = |(name, column): (&str, &Value)| {
        let dtype =
            if column["type"] == "string" { Ok(DType::Text) } else { DType::deserialize(&column["type"]) };
        let dtype = dtype.map_err(|error| Error::value(format_args!("the type of '{name}': {error}")))?;
        Ok(AlbumColumn { name: name.into(), dtype })
    };
    columns.into_iter().map(typed).collect()
}
