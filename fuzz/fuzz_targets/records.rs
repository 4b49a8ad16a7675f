//! CSV, JSON Lines, CLUE, lines of text and tar. The parts are files, which `gzip` compresses.

#![no_main]

use forebay::sources::records::recognise;
use forebay_fuzz::{input, reading, scratch};

const OPS: [&str; 5] = ["CLUEDataset", "CSVDataset", "JsonLinesDataset", "TarDataset", "TextFileDataset"];

fn repair_tar_checksums(file: &mut [u8]) {
    for header in file.chunks_exact_mut(512).filter(|block| block[257..].starts_with(b"ustar")) {
        header[148..156].fill(b' ');
        let sum: u32 = header.iter().map(|&byte| u32::from(byte)).sum();
        header[148..155].copy_from_slice(format!("{sum:06o}\0").as_bytes());
    }
}

fn run(parts: &[&[u8]]) -> Option<()> {
    let mut step = input::step(parts[0], &OPS)?;
    let is_compressed = input::take_flag(&mut step, "gzip");
    let files = parts[1..].iter().map(|part| {
        let mut file = part.to_vec();
        repair_tar_checksums(&mut file);
        if is_compressed { input::gzip(&file) } else { file }
    });
    step.insert("dataset_files".into(), scratch::write_all(files));
    recognise("first".as_ref());
    reading::source(step)
}

forebay_fuzz::target!(run);
