//! Files that hold one record after another: TFRecord, lines of text, CSV, JSON Lines and tar.
//!
//! Each file is scanned once for where its records start, or that table is loaded from the cache folder. From
//! then on any row can be read alone. The scan goes only as far as rows are asked for, so reading in order starts
//! at once. Compressed files have no positions and are streams.
//!
//! A format is a scan, which makes the table; a sequence, which reads records from the start of a file; and a
//! decoder, which turns one record's bytes into tensors.

mod clue;
mod compression;
mod csv;
mod faults;
mod indexed;
mod inputs;
mod json;
mod lines;
mod names;
mod numbers;
mod recognise;
mod shard;
mod stream;
mod table;
mod tar;
#[cfg(test)]
mod tests;
mod text;
mod tfrecord;
mod window;

pub use clue::{ClueOptions, ClueTask, ClueUsage};
pub use compression::Compression;
pub use json::JsonLinesOptions;
pub use recognise::recognise;
pub use text::TextFileOptions;
pub use tfrecord::{TfRecordColumn, TfRecordOptions, write_tfrecord};

pub use self::csv::{CsvDefault, CsvOptions};
pub use self::tar::TarOptions;
