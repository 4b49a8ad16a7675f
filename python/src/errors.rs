//! Errors, in both directions.

use std::fmt;
use std::sync::Mutex;

use forebay::{Error, ErrorKind};
use pyo3::exceptions::{PyException, PyMemoryError, PyOSError, PyRuntimeError, PyTypeError, PyValueError};
use pyo3::prelude::*;

use crate::code::threads::{is_engine_thread, keep_thread_state};

/// A `KeyboardInterrupt` or `SystemExit` on the caller's own thread, most likely from a signal handler. It is raised
/// as itself, once.
#[derive(Debug)]
struct Interruption(Mutex<Option<PyErr>>);

impl fmt::Display for Interruption {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("it was interrupted")
    }
}

impl std::error::Error for Interruption {}

/// The exception for an error, of the type that MindSpore raises. A user's own exception becomes its cause.
pub fn to_exception(error: Error) -> PyErr {
    let causes = || std::iter::successors(std::error::Error::source(&error), |cause| cause.source());
    if let Some(own) = causes().find_map(|cause| cause.downcast_ref::<Interruption>()?.0.lock().ok()?.take())
    {
        return own;
    }
    let exception = match error.kind() {
        ErrorKind::Type => PyTypeError::new_err(error.to_string()),
        ErrorKind::Value => PyValueError::new_err(error.to_string()),
        _ => PyRuntimeError::new_err(error.to_string()),
    };
    if let Some(cause) = causes().find_map(|cause| cause.downcast_ref::<PyErr>()) {
        Python::attach(|py| exception.set_cause(py, Some(cause.clone_ref(py))));
    }
    exception
}

/// Turns forebay's results into Python's.
pub trait OrRaise<T> {
    fn or_raise(self) -> PyResult<T>;
}

impl<T> OrRaise<T> for forebay::Result<T> {
    fn or_raise(self) -> PyResult<T> {
        self.map_err(to_exception)
    }
}

/// Whether an exception in a user's code condemns the sample, or says that the machine is in trouble.
pub fn kind_of(py: Python<'_>, exception: &PyErr) -> ErrorKind {
    // Pillow reports a bad image as an `OSError` too, but without an error number.
    let has_errno = || exception.value(py).getattr("errno").is_ok_and(|errno| !errno.is_none());
    let is_transient = exception.is_instance_of::<pyo3::exceptions::PyTimeoutError>(py)
        || exception.is_instance_of::<pyo3::exceptions::PyConnectionError>(py);
    if is_transient
        || exception.is_instance_of::<PyMemoryError>(py)
        || (exception.is_instance_of::<PyOSError>(py) && has_errno())
    {
        ErrorKind::Io
    } else if exception.is_instance_of::<PyException>(py) {
        ErrorKind::Sample
    } else {
        ErrorKind::Internal
    }
}

/// The error for an exception in a user's code.
fn from_exception(py: Python<'_>, exception: PyErr) -> Error {
    let error = Error::new(kind_of(py, &exception), &exception);
    if exception.is_instance_of::<PyException>(py) || is_engine_thread() {
        error.caused_by(exception)
    } else {
        error.caused_by(Interruption(Mutex::new(Some(exception))))
    }
}

/// Calls into Python from one of the engine's threads.
pub fn in_python<T>(call: impl FnOnce(Python<'_>) -> PyResult<T>) -> forebay::Result<T> {
    let outcome = Python::try_attach(|py| {
        keep_thread_state(py);
        call(py).map_err(|exception| from_exception(py, exception))
    });
    outcome.unwrap_or_else(|| Err(Error::internal("Python is shutting down")))
}

pub fn parse_json<T: serde::de::DeserializeOwned>(text: &str) -> PyResult<T> {
    serde_json::from_str(text).map_err(|error| PyValueError::new_err(error.to_string()))
}
