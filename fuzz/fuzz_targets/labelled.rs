//! COCO, VOC, manifests, albums, CelebA and CIFAR. The parts are the files that `layout` lists.

#![no_main]

use std::sync::Once;

use forebay_fuzz::{input, reading, scratch};

/// A source's parameter for its place, its value, and the files.
fn layout(op: &str) -> Option<(&'static str, &'static str, &'static [&'static str])> {
    Some(match op {
        "AlbumDataset" => ("dataset_dir", "album", &["album/0.json", "album/1.json"]),
        "CelebADataset" => ("dataset_dir", ".", &["list_attr_celeba.txt", "list_eval_partition.txt"]),
        "Cifar10Dataset" => ("dataset_dir", ".", &["batches.meta.txt", "data_batch_1.bin"]),
        "CocoDataset" => ("annotation_file", "coco.json", &["coco.json"]),
        "ManifestDataset" => ("dataset_file", "manifest", &["manifest"]),
        "VOCDataset" => ("dataset_dir", ".", &["ImageSets/Main/train.txt", "Annotations/a.xml"]),
        _ => return None,
    })
}

/// In JSON, the escapes of a quote and of a line's end do no harm.
fn names_stay_inside(name: &str, file: &[u8]) -> bool {
    let is_json = name.ends_with(".json") || name == "manifest";
    let mut pieces = file.split(|&byte| byte == b'\\');
    let has_fit_escapes = pieces.clone().skip(1).all(|piece| is_json && matches!(piece, [b'"' | b'n', ..]));
    // No file is opened by a name in these.
    name.ends_with(".xml") || name.ends_with(".bin") || has_fit_escapes && pieces.all(input::stays_inside)
}

fn run(parts: &[&[u8]]) -> Option<()> {
    static IMAGES: Once = Once::new();
    IMAGES.call_once(|| {
        ["a.jpg", "JPEGImages/a.jpg"].iter().for_each(|name| scratch::write(name, b"pixels!!"))
    });
    let mut step = input::step(parts[0], &[])?;
    let (parameter, place, names) = layout(step["op"].as_str()?)?;
    names.iter().zip(&parts[1..]).all(|(name, file)| names_stay_inside(name, file)).then_some(())?;
    scratch::replace(names, &parts[1..]);
    step.insert(parameter.into(), place.into());
    reading::source(step)
}

forebay_fuzz::target!(run);
