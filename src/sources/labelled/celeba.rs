//! CelebA: pictures of faces, and a list of their attributes.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::image_files::ImageFiles;
use super::image_list::{ImageList, Labels};
use super::paths::{self, Endings};
use super::table;
use super::text::{self, broken, broken_line, excerpt};
use crate::contract::{OpenSource, Opened, Outputs};
use crate::error::Result;
use crate::storage;
use crate::tensor::{DType, Spec};

/// Reads CelebA's images with their attributes, in the order of `list_attr_celeba.txt`.
///
/// The columns are `image`, a file's bytes as uint8, and `attr`, a uint32 of 0 or 1 for each attribute.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "CelebADataset")]
pub struct CelebAOptions {
    /// The folder that holds the lists, and the images or their folder `img_align_celeba`.
    pub dataset_dir: PathBuf,
    /// Which part of `list_eval_partition.txt` to read.
    #[serde(default)]
    pub usage: CelebAUsage,
    /// Reads only files with these endings, in any letter case. By default all files are read.
    #[serde(default)]
    pub extensions: Option<Vec<String>>,
    /// Whether `image` holds each file's path, as bytes, for a map that reads it in its own way.
    #[serde(default)]
    pub paths: bool,
}

/// A part of CelebA.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum CelebAUsage {
    /// Partition 0.
    Train,
    /// Partition 1.
    Valid,
    /// Partition 2.
    Test,
    /// Every image. This needs no list of partitions.
    #[default]
    All,
}

impl OpenSource for CelebAOptions {
    fn open(&self) -> Result<Opened> {
        table::open(self, load)
    }

    fn relocate(&mut self, base: &Path, data: Option<&Path>) {
        storage::relocate(&mut self.dataset_dir, base, data);
    }
}

pub(super) const ATTRIBUTE_LIST: &str = "list_attr_celeba";
const PARTITION_LIST: &str = "list_eval_partition";
const IMAGE_FOLDERS: [&str; 4] =
    ["", "img_align_celeba", "img_align_celeba/img_align_celeba", "Img/img_align_celeba"];

/// One of the lists, where the usual downloads put it.
pub(super) fn find_list(folder: &Path, name: &str) -> Result<PathBuf> {
    let places =
        ["", "Anno", "Eval"].into_iter().flat_map(|place| ["txt", "csv"].map(|ending| (place, ending)));
    let places = places.map(|(place, ending)| folder.join(place).join(format!("{name}.{ending}")));
    let found = paths::first_where(places, storage::is_file)?;
    found.ok_or_else(|| broken(folder, format_args!("there is no {name}.txt")))
}

/// Whether this is the heading of the file names, which the lists have when they come as CSV.
fn is_name_heading(field: &str) -> bool {
    matches!(&*field.replace(['_', ' '], "").to_lowercase(), "imageid" | "image" | "filename" | "file")
}

/// The lines that have any fields, with their numbers.
fn records(text: &str) -> impl Iterator<Item = (usize, Vec<&str>)> {
    let fields = |line| {
        let separators = if str::contains(line, [',', ';']) { [',', ';'] } else { [' ', '\t'] };
        str::split(line, separators)
            .map(|field| field.trim().trim_matches('"'))
            .filter(|field| !field.is_empty())
            .collect::<Vec<_>>()
    };
    text::lines(text)
        .map(move |(number, line)| (number, fields(line)))
        .filter(|(_, fields)| !fields.is_empty())
}

fn read_partitions(path: &Path) -> Result<HashMap<String, CelebAUsage>> {
    let mut partitions = HashMap::new();
    for (line, fields) in records(&text::read_list(path)?) {
        let usage = match (&fields[..], fields[fields.len() - 1].parse::<f32>()) {
            ([heading, _], Err(_)) if is_name_heading(heading) => continue,
            ([_, _], Ok(0.0)) => CelebAUsage::Train,
            ([_, _], Ok(1.0)) => CelebAUsage::Valid,
            ([_, _], Ok(2.0)) => CelebAUsage::Test,
            _ => {
                let found = excerpt(&fields.join(" "));
                return Err(broken_line(
                    path,
                    line,
                    format_args!("expected a file name and 0, 1 or 2, not '{found}'"),
                ));
            }
        };
        if partitions.insert(fields[0].to_owned(), usage).is_some_and(|earlier| earlier != usage) {
            return Err(broken_line(path, line, format_args!("{} is in two partitions", fields[0])));
        }
    }
    Ok(partitions)
}

fn load(options: &mut CelebAOptions) -> Result<ImageList<Attributes>> {
    paths::settle_folder(&mut options.dataset_dir)?;
    let folder = &options.dataset_dir;
    let list = find_list(folder, ATTRIBUTE_LIST)?;
    let partitions = match options.usage {
        CelebAUsage::All => None,
        _ => Some(find_list(folder, PARTITION_LIST).and_then(|path| Ok((read_partitions(&path)?, path)))?),
    };
    let endings = Endings::new(options.extensions.as_deref());
    let mut images = ImageFiles::new(PathBuf::new(), options.paths);
    let attributes = Attributes::read(&list, |name| {
        let is_in_part = partitions.as_ref().map_or(Ok(true), |(partitions, path)| {
            let missing = || broken(path, format_args!("{} has attributes, but no partition", excerpt(name)));
            partitions.get(name).map(|usage| *usage == options.usage).ok_or_else(missing)
        })?;
        if is_in_part && endings.admit(name.as_bytes()) {
            images.push(name).map(|()| true)
        } else {
            Ok(false)
        }
    })?;
    if images.len() == 0 {
        return Err(broken(&list, "it lists no image of this usage and these extensions"));
    }
    let places = IMAGE_FOLDERS.iter().map(|place| folder.join(place));
    let place = paths::first_where(places, |place| storage::is_file(&place.join(images.name(0))))?;
    images.folder = place.unwrap_or_else(|| folder.clone());
    Ok(ImageList::new(images, attributes))
}

struct Attributes {
    /// `width` for each row.
    values: Vec<u8>,
    width: usize,
}

impl Attributes {
    /// Those of the images that `take` makes rows of.
    fn read(path: &Path, mut take: impl FnMut(&str) -> Result<bool>) -> Result<Self> {
        let text = text::read_list(path)?;
        let mut records = records(&text).peekable();
        let count = records.next_if(|(_, fields)| fields.len() == 1 && fields[0].parse::<usize>().is_ok());
        let (header_line, header) = records.next().ok_or_else(|| broken(path, "it names no attributes"))?;
        // Without a header, the first image would be taken for one.
        if header.iter().any(|name| name.parse::<f32>().is_ok_and(f32::is_finite)) {
            return Err(broken_line(path, header_line, "expected the names of the attributes"));
        }
        let width = header.len() - usize::from(is_name_heading(header[0]));
        let (mut values, mut listed) = (Vec::new(), 0usize);
        for (line, fields) in records {
            let (name, own, start) = (fields[0], &fields[1..], values.len());
            if own.len() != width {
                let problem =
                    format!("it has {} values, but line {header_line} names {width} attributes", own.len());
                return Err(broken_line(path, line, problem));
            }
            for value in own {
                values.push(match value.parse::<f32>() {
                    Ok(1.0) => 1,
                    Ok(-1.0 | 0.0) => 0,
                    _ => return Err(broken_line(path, line, format!("'{}' is not 1 or -1", excerpt(value)))),
                });
            }
            if !take(name)? {
                values.truncate(start);
            }
            listed += 1;
        }
        if let Some((line, count)) = count.filter(|(_, count)| count[0].parse() != Ok(listed)) {
            let problem = format!("it counts {} images, but the file lists {listed}", count[0]);
            return Err(broken_line(path, line, problem));
        }
        Ok(Self { values, width })
    }
}

impl Labels for Attributes {
    fn columns(&self) -> Vec<(&'static str, Spec)> {
        vec![("attr", Spec::fixed(DType::U32, &[self.width]))]
    }

    fn write(&self, row: usize, _: usize, outputs: &mut Outputs) -> Result<()> {
        for (value, &stored) in outputs.alloc(&[self.width])?.iter_mut().zip(&self.values[row * self.width..])
        {
            *value = u32::from(stored);
        }
        Ok(())
    }

    fn digest(&self, seed: u64) -> u64 {
        xxh3_64_with_seed(&self.values, seed)
    }
}
