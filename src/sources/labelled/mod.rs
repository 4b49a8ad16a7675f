//! Labelled image data sets in their own formats: MNIST, CIFAR, CelebA, manifests, albums, COCO and VOC.
//!
//! Each format reads its labels once into a `Table`, which writes one cell at a time. Choosing columns
//! and describing the source are done once for all of them, in `table`. Formats that list image files supply
//! only their `Labels`, and `image_list` makes the table.

mod album;
mod celeba;
mod cifar;
mod classes;
mod coco;
mod idx;
mod image_files;
mod image_list;
mod manifest;
mod mnist;
mod paths;
mod ragged;
mod recognise;
mod small_images;
mod table;
mod text;
mod voc;

pub use album::{AlbumColumn, AlbumOptions, AlbumRecord};
pub use celeba::{CelebAOptions, CelebAUsage};
pub use cifar::{Cifar10Options, Cifar100Options};
pub(super) use classes::check_indexing;
pub use coco::{CocoOptions, CocoTask};
pub use manifest::{ManifestOptions, ManifestUsage};
pub use mnist::{FashionMnistOptions, KMnistOptions, MnistOptions};
pub(super) use paths::{Endings, settle_folder};
pub use recognise::recognise;
pub use small_images::Usage;
pub use voc::{VocOptions, VocTask};
