//! Parquet and Arrow files as sources, and batches as Arrow.
//!
//! Opening reads each file's metadata alone. A file's row groups or record batches, both called *groups* here,
//! are cut into *blocks* of a bounded size. A block is decoded as a whole, once, into a cache from which all
//! workers copy its rows. The engine's shuffle keeps to a window of blocks, so the cache stays small.

mod cache;
mod cells;
mod descent;
mod export;
mod fields;
mod file;
mod fill;
mod ipc;
mod options;
mod parquet;
mod source;
mod table;
#[cfg(test)]
mod tests;
mod write;

use std::path::Path;

pub use export::to_record_batch;
pub use options::{ArrowOptions, ParquetOptions};
use serde_json::{Value, json};
pub use source::Columnar;
pub use write::write_parquet;

use crate::contract::Describe;

/// The pipeline step that reads this file, if its content is Parquet or Arrow.
pub fn recognise(path: &Path) -> Option<Value> {
    let file = file::Input::open(path).ok()?;
    let op = if parquet::starts(&file) {
        ParquetOptions::default().name().into_owned()
    } else {
        ipc::starts(&file).then(|| ArrowOptions::default().name().into_owned())?
    };
    Some(json!({"op": op, "dataset_files": path.to_str()?}))
}
