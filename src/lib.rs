//! A data pipeline engine that feeds ML training: fast, the same bytes on any number of threads, and exactly
//! resumable.
//!
//! ```
//! use forebay::ndarray::ArrayView4;
//! use forebay::sources::ImageFolder;
//! use forebay::vision::{Decode, HwcToChw, Normalize, RandomResizedCrop};
//! use forebay::Dataset;
//!
//! let data = Dataset::new(ImageFolder::open("datasets/shapes")?)
//!     .shuffle()?
//!     .map("image", (Decode::rgb(), RandomResizedCrop::new(224), Normalize::IMAGENET, HwcToChw))?
//!     .batch(16)?;
//! for batch in &data {
//!     let batch = batch?;
//!     let images: ArrayView4<f32> = batch.view("image")?;
//!     assert_eq!(images.dim(), (16, 3, 224, 224));
//! }
//! # Ok::<(), forebay::Error>(())
//! ```
//!
//! Start at [`Dataset`]. To add a source or a transform of your own, see [`contract`].

// The complete build finds what is unused. A smaller one would need a gate on each helper of what it leaves out.
#![cfg_attr(not(feature = "default"), allow(dead_code, unused_imports, unused_macros))]

#[cfg(feature = "engine")]
pub mod backends;
#[cfg(feature = "engine")]
pub mod cache;
#[cfg(feature = "eager")]
pub mod catalog;
#[cfg(feature = "cli")]
pub mod cli;
#[cfg(all(feature = "engine", feature = "image-formats"))]
pub mod conformance;
#[cfg(feature = "eager")]
pub mod contract;
#[cfg(feature = "engine")]
mod dataset;
#[cfg(feature = "engine")]
pub mod engine;
mod error;
pub mod kernels;
pub mod limits;
pub mod rng;
pub mod simd;
#[cfg(feature = "engine")]
pub mod sources;
#[cfg(feature = "engine")]
mod storage;
mod sync;
pub mod tensor;
#[cfg(feature = "text")]
pub mod text;

pub use error::{Error, ErrorKind, Result};
pub use half;
pub use kernels::image::{self as vision, lite_cv};
#[cfg(feature = "engine")]
#[doc(hidden)]
pub use storage::PerProcess;
pub use tensor::{DType, Tensor};
#[cfg(feature = "eager")]
pub use {contract::Transforms, kernels::data as transforms};
#[cfg(feature = "engine")]
pub use {
    dataset::{Barrier, Batch, Batches, Columns, Dataset, Epochs, Sizes, config, from_fn, random_fn},
    engine::Settings,
    engine::order::{ENDLESS, Shard, Tail},
    engine::plan::{BatchInfo, BatchSize, Batching, Buckets, ErrorMode, PackMode, Packing, Pad, Padding},
    engine::runtime::{Ledger, Profile, State},
    ndarray,
};

/// Makes the manual's Rust examples run as tests.
#[cfg(doctest)]
#[doc = include_str!("../docs/guide.md")]
#[doc = include_str!("../docs/lite-cv.md")]
struct Manual;
