//! What `forebay.mindrecord` is built on. Layouts cross as JSON.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use forebay::contract::Source;
use forebay::sources::mindrecord::{self, Encryption, Layout, MindRecord, Mode, Writer};
use forebay::{Error, Tensor};
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::arrays::{to_python, to_tensor};
use crate::dataset::Dataset;
use crate::errors::{OrRaise, in_python, parse_json};
use crate::logging;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<MindReader>()?;
    module.add_class::<MindWriter>()?;
    module.add_function(wrap_pyfunction!(check_mind_layout, module)?)?;
    module.add_function(wrap_pyfunction!(mind_shard_names, module)?)?;
    module.add_function(wrap_pyfunction!(save_mindrecord, module)?)?;
    module.add_function(wrap_pyfunction!(set_mind_encryption, module)?)
}

type Indexing = Vec<(String, i64)>;

fn layout_json(layout: &Layout) -> PyResult<String> {
    serde_json::to_string(layout).map_err(Error::internal).or_raise()
}

#[pyclass(frozen, module = "forebay._native")]
struct MindReader(MindRecord);

#[pymethods]
impl MindReader {
    /// Takes the parameters of a `MindDataset` step.
    #[new]
    fn new(py: Python<'_>, options: &str) -> PyResult<Self> {
        let options = parse_json(options)?;
        py.detach(|| MindRecord::with_options(options)).map(Self).or_raise()
    }

    fn layout(&self) -> PyResult<String> {
        layout_json(self.0.layout())
    }

    fn count(&self) -> u64 {
        self.0.rows()
    }

    fn read<'py>(&self, py: Python<'py>, indices: Vec<u64>) -> PyResult<Vec<Vec<Bound<'py, PyAny>>>> {
        let convert = |tensor: Tensor| -> PyResult<Bound<'py, PyAny>> {
            // NumPy's strings would lose trailing zeros.
            let string = tensor.byte_strings().ok().and_then(|mut strings| strings.next());
            let string = string.map(|bytes| PyBytes::new(py, bytes).into_any());
            string.map_or_else(|| to_python(py, tensor), Ok)
        };
        let rows = py.detach(|| self.0.read_stored(&indices)).or_raise()?;
        rows.into_iter().map(|row| row.into_iter().map(convert).collect()).collect()
    }

    /// Each class's name and label, and each row's label.
    fn classes<'py>(&self, py: Python<'py>) -> PyResult<(Indexing, Bound<'py, PyAny>)> {
        let classes = self.0.classes().ok_or_else(|| PyRuntimeError::new_err("there is no class_column"))?;
        let labels: Vec<i64> = (0..self.0.rows()).map(|row| classes.label(row)).collect();
        Ok((classes.indexing(), to_python(py, Tensor::new(&labels, &[labels.len()]).or_raise()?)?))
    }
}

#[pyclass(frozen, module = "forebay._native")]
struct MindWriter(Mutex<Option<Writer>>);

impl MindWriter {
    fn run<T: Send>(
        &self,
        py: Python<'_>,
        call: impl FnOnce(&mut Option<Writer>) -> Option<forebay::Result<T>> + Send,
    ) -> PyResult<T> {
        let outcome = py.detach(|| call(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner)));
        outcome.ok_or_else(|| PyRuntimeError::new_err("the writer is closed"))?.or_raise()
    }
}

#[pymethods]
impl MindWriter {
    #[new]
    fn new(py: Python<'_>, path: PathBuf, shards: usize, layout: &str, overwrite: bool) -> PyResult<Self> {
        let layout = parse_json(layout)?;
        let writer = py.detach(|| Writer::create(path, shards, layout, overwrite)).or_raise()?;
        Ok(Self(Mutex::new(Some(writer))))
    }

    #[staticmethod]
    fn append(py: Python<'_>, path: PathBuf) -> PyResult<Self> {
        let writer = py.detach(|| Writer::append(path)).or_raise()?;
        Ok(Self(Mutex::new(Some(writer))))
    }

    fn layout(&self, py: Python<'_>) -> PyResult<String> {
        layout_json(&self.run(py, |writer| Some(Ok(writer.as_ref()?.layout().clone())))?)
    }

    /// Takes a dict for each row, and the names of the fields in their order.
    fn write(&self, py: Python<'_>, rows: Vec<Bound<'_, PyAny>>, names: Vec<String>) -> PyResult<()> {
        let mut converted = Vec::with_capacity(rows.len());
        for (nth, row) in rows.iter().enumerate() {
            let cell = |name: &String| {
                row.get_item(name).and_then(|value| to_tensor(&value)).map_err(|cause| {
                    PyRuntimeError::new_err(format!("row {nth} of raw_data has no usable '{name}' ({cause})"))
                })
            };
            converted.push(names.iter().map(cell).collect::<PyResult<Vec<Tensor>>>()?);
        }
        self.run(py, |writer| Some(writer.as_mut()?.write(converted)))
    }

    fn commit(&self, py: Python<'_>) -> PyResult<()> {
        self.run(py, |writer| Some(writer.take()?.commit()))
    }

    fn discard(&self, py: Python<'_>) -> PyResult<()> {
        self.run(py, |writer| {
            *writer = None;
            Some(Ok(()))
        })
    }
}

#[pyfunction]
fn check_mind_layout(layout: &str) -> PyResult<()> {
    parse_json::<Layout>(layout)?.validate().or_raise()
}

#[pyfunction]
fn mind_shard_names(path: PathBuf, shards: usize) -> PyResult<Vec<String>> {
    mindrecord::shard_names(&path, shards).or_raise()
}

/// The rows of a Python iterator, for a thread that does not hold the GIL.
struct PythonRows<'a> {
    rows: Py<PyAny>,
    left: Option<usize>,
    exception: &'a mut Option<PyErr>,
}

impl Iterator for PythonRows<'_> {
    type Item = forebay::Result<Vec<Tensor>>;

    fn next(&mut self) -> Option<Self::Item> {
        self.left = self.left.map(|left| left.saturating_sub(1));
        let row = Python::attach(|py| -> PyResult<Option<Vec<Tensor>>> {
            let Some(row) = self.rows.bind(py).try_iter()?.next() else { return Ok(None) };
            row?.try_iter()?.map(|cell| to_tensor(&cell?)).collect::<PyResult<_>>().map(Some)
        });
        let keep = |exception| {
            *self.exception = Some(exception);
            Error::internal("the rows raised an exception")
        };
        row.map_err(keep).transpose()
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.left.unwrap_or(0), self.left)
    }
}

/// `rows` is an iterator over `dataset`. Its exceptions, Ctrl-C among them, are raised as they are.
#[pyfunction]
fn save_mindrecord(
    py: Python<'_>,
    path: PathBuf,
    shards: usize,
    dataset: &Dataset,
    rows: Py<PyAny>,
    count: Option<usize>,
) -> PyResult<()> {
    let (schema, mut exception) = (dataset.0.schema().clone(), None);
    let rows = PythonRows { rows, left: count, exception: &mut exception };
    let outcome = py.detach(|| mindrecord::write_mindrecord(path, shards, &schema, rows));
    logging::flush(py)?;
    exception.map_or_else(|| outcome.map(drop).or_raise(), Err)
}

/// Each function takes the key and a whole file, as bytes, and returns bytes.
#[pyfunction]
fn set_mind_encryption(
    key: Option<Vec<u8>>,
    encrypt: Option<Py<PyAny>>,
    decrypt: Option<Py<PyAny>>,
) -> PyResult<()> {
    let mode = |function: Option<Py<PyAny>>| {
        let Some(function) = function else { return Mode::AesGcm };
        Mode::Custom(Arc::new(move |key: &[u8], file: &[u8]| {
            in_python(|py| {
                let result = function.bind(py).call1((PyBytes::new(py, key), PyBytes::new(py, file)))?;
                Ok(result.cast::<PyBytes>()?.as_bytes().to_vec())
            })
        }))
    };
    Encryption { key, encrypt: mode(encrypt), decrypt: mode(decrypt) }.install().or_raise()
}
