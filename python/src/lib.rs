//! `forebay._native`: the engine for Python. The package around it gives MindSpore's names and checks
//! arguments; parameters cross as JSON, and tensors as NumPy arrays.

mod anchor;
mod arrays;
mod arrow;
mod cache;
mod code;
mod config;
mod dataset;
mod errors;
mod image_files;
mod iterator;
mod ledger;
mod logging;
mod mindrecord;
mod sentencepiece;
mod text;
mod transform;

use std::ffi::OsString;

use pyo3::prelude::*;

/// Runs the `forebay` command, and returns its exit status.
#[pyfunction]
fn main(py: Python<'_>, arguments: Vec<OsString>, launcher: Vec<OsString>) -> PyResult<u8> {
    let status = py.detach(|| forebay::cli::main(arguments, launcher));
    logging::flush(py).map(|()| status)
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::cache::Cache;
    #[pymodule_export]
    use super::code::{
        Code, Hook, channel::Channel, crew::Crew, crew::exit_with_parent, sample::Twisters, sample::rng,
    };
    #[pymodule_export]
    use super::config::{get_config, set_config};
    #[pymodule_export]
    use super::dataset::{Barrier, Dataset};
    #[pymodule_export]
    use super::image_files::{encode_jpeg, encode_png, image_extent, read_file, read_image, write_file};
    #[pymodule_export]
    use super::iterator::{Epochs, Pass};
    #[pymodule_export]
    use super::main;
    #[pymodule_export]
    use super::sentencepiece::{save_sentencepiece, train_sentencepiece};
    #[pymodule_export]
    use super::text::{Vectors, Vocab, read_jieba_words};
    #[pymodule_export]
    use super::transform::{Transform, definitions};
    use super::*;

    #[pymodule_init]
    fn init(module: &Bound<'_, PyModule>) -> PyResult<()> {
        logging::install();
        arrow::register(module)?;
        mindrecord::register(module)?;
        module.add("__version__", env!("CARGO_PKG_VERSION"))
    }
}
