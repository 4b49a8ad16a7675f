//! TFRecord's frames and messages. The parts are records, which get their frames; with `raw` they are the file.

#![no_main]

use forebay_fuzz::{input, reading, scratch};

fn checksum(bytes: &[u8]) -> [u8; 4] {
    crc32c::crc32c(bytes).rotate_right(15).wrapping_add(0xa282_ead8).to_le_bytes()
}

fn frame(record: &&[u8]) -> Vec<u8> {
    let length = (record.len() as u64).to_le_bytes();
    [&length[..], &checksum(&length), record, &checksum(record)].concat()
}

fn run(parts: &[&[u8]]) -> Option<()> {
    let mut step = input::step(parts[0], &["TFRecordDataset"])?;
    let plain = match input::take_flag(&mut step, "raw") {
        true => parts[1..].concat(),
        false => parts[1..].iter().map(frame).collect::<Vec<_>>().concat(),
    };
    let file = match step.get("compression_type").and_then(|kind| kind.as_str()) {
        Some("GZIP") => input::gzip(&plain),
        Some("ZLIB") => input::zlib(&plain),
        _ => plain,
    };
    step.insert("dataset_files".into(), scratch::write_all([file]));
    reading::source(step)
}

forebay_fuzz::target!(run);
