//! Stored offset tables, and reading a file by a table that is not its own.
//!
//! The parts are the step, the file, `[starts, marks]` in JSON, and the notes. They get the head and the checksum
//! that fit. If the third is no such JSON, it is all that follows the file's stamp.

#![no_main]

use std::fs;

use forebay::Dataset;
use forebay_fuzz::{input, reading, scratch};
use xxhash_rust::xxh3::xxh3_64;

const OPS: [&str; 5] = ["CSVDataset", "JsonLinesDataset", "TarDataset", "TextFileDataset", "TFRecordDataset"];

/// The magic number and the stamp.
const HEAD: usize = 48;

fn run(parts: &[&[u8]]) -> Option<()> {
    let [step, file, numbers, notes] = *parts else { return None };
    let mut step = input::step(step, &OPS)?;
    step.insert("dataset_files".into(), scratch::write_all([file]));
    step.insert("index_dir".into(), "tables".into());
    _ = fs::remove_dir_all("tables");
    let mut plain = step.clone();
    input::take_flag(&mut plain, "engine");
    reading::outcome(Dataset::from_step(plain))?;
    let path = fs::read_dir("tables").ok()?.next()?.unwrap().path();
    let body = serde_json::from_slice(numbers).map_or(numbers.to_vec(), |[starts, marks]: [Vec<u64>; 2]| {
        let lengths = [starts.len(), marks.len(), notes.len()].map(|len| len as u64);
        let content = [bytemuck::cast_slice(&starts), bytemuck::cast_slice(&marks), notes].concat();
        [bytemuck::cast_slice(&lengths), &content[..], &xxh3_64(&content).to_le_bytes()].concat()
    });
    fs::write(&path, [&fs::read(&path).unwrap()[..HEAD], &body].concat()).unwrap();
    reading::source(step)
}

forebay_fuzz::target!(run);
