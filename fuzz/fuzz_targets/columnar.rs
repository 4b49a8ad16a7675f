//! What forebay reads by itself of Arrow and Parquet files: messages, bodies, page headers and nesting.

#![no_main]

use forebay_fuzz::{input, reading, scratch};

fn run(parts: &[&[u8]]) -> Option<()> {
    let mut step = input::step(parts[0], &["ArrowDataset", "ParquetDataset"])?;
    step.insert("dataset_files".into(), scratch::write_all(&parts[1..]));
    reading::source(step)
}

forebay_fuzz::target!(run);
