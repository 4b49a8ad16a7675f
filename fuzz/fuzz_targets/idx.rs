//! MNIST's IDX files. With `gzip` the parts are compressed.

#![no_main]

use forebay_fuzz::{input, reading, scratch};

const FILES: [&str; 4] = [
    "train-images-idx3-ubyte",
    "train-labels-idx1-ubyte",
    "t10k-images-idx3-ubyte",
    "t10k-labels-idx1-ubyte",
];

fn run(parts: &[&[u8]]) -> Option<()> {
    let mut step = input::step(parts[0], &["MnistDataset", "FashionMnistDataset", "KMnistDataset"])?;
    match input::take_flag(&mut step, "gzip") {
        true => {
            scratch::replace(&FILES, &parts[1..].iter().map(|part| input::gzip(part)).collect::<Vec<_>>())
        }
        false => scratch::replace(&FILES, &parts[1..]),
    }
    step.insert("dataset_dir".into(), ".".into());
    reading::source(step)
}

forebay_fuzz::target!(run);
