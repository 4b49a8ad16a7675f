//! Passes over a dataset. Waiting releases the GIL and looks for signals.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::task::Poll;
use std::thread::ThreadId;
use std::time::Duration;

use forebay::{Batch, Batches};
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use pyo3::sync::MutexExt;
use pyo3::{PyTraverseError, PyVisit};

use crate::arrays::to_python;
use crate::dataset::Dataset;
use crate::errors::OrRaise;
use crate::logging;

pub const SIGNAL_INTERVAL: Duration = Duration::from_millis(50);

/// Holds something whose end waits for threads, which in turn may wait for the GIL.
struct Running<T: Send> {
    value: Mutex<Option<T>>,
    /// The process and the thread that hold the value without the GIL. It is only locked under the GIL.
    holder: Mutex<Option<(u32, ThreadId)>>,
}

impl<T: Send> Running<T> {
    fn new(value: T) -> Self {
        Self { value: Mutex::new(Some(value)), holder: Mutex::default() }
    }

    fn holder(&self) -> MutexGuard<'_, Option<(u32, ThreadId)>> {
        self.holder.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Fails where waiting would never end.
    fn lock(&self, py: Python<'_>) -> PyResult<MutexGuard<'_, Option<T>>> {
        if let Ok(value) = self.value.try_lock() {
            return Ok(value);
        }
        let holder = *self.holder();
        match holder {
            Some((process, _)) if process != std::process::id() => Err(PyRuntimeError::new_err(
                "another thread was using this iterator at the fork; start a new one",
            )),
            Some((_, thread)) if thread == std::thread::current().id() => {
                Err(PyRuntimeError::new_err("the iterator is in the middle of a call on this thread"))
            }
            _ => Ok(self.value.lock_py_attached(py).unwrap_or_else(PoisonError::into_inner)),
        }
    }

    /// Releases the GIL while the value is locked. The work may call into Python, where signal handlers run.
    fn detached<R: Send>(&self, py: Python<'_>, work: impl FnOnce() -> R + Send) -> R {
        *self.holder() = Some((std::process::id(), std::thread::current().id()));
        let result = py.detach(work);
        *self.holder() = None;
        result
    }

    fn close(&self, py: Python<'_>) {
        let running = self.lock(py).map(|mut value| value.take()).ok();
        py.detach(|| drop(running));
    }
}

impl<T: Send> Drop for Running<T> {
    fn drop(&mut self) {
        Python::try_attach(|py| self.close(py));
    }
}

fn closed() -> PyErr {
    PyRuntimeError::new_err("the iterator is closed")
}

#[pyclass(frozen, weakref, module = "forebay._native")]
pub struct Pass(Running<Batches>, Dataset);

impl Pass {
    pub fn new(py: Python<'_>, batches: Batches, of: &Dataset) -> Self {
        Self(Running::new(batches), of.clone_ref(py))
    }

    pub fn next_batch(&self, py: Python<'_>) -> PyResult<Option<Batch>> {
        // Loops in C, such as `list(data)`, would otherwise never look while rows keep coming.
        py.check_signals()?;
        loop {
            let mut guard = self.0.lock(py)?;
            let batches = guard.as_mut().ok_or_else(closed)?;
            // An exception must not be followed by what looks like the epoch's end.
            batches.failure().cloned().map_or(Ok(()), Err).or_raise()?;
            let polled = if batches.has_batch_at_hand() {
                batches.next_within(Duration::ZERO)
            } else {
                self.0.detached(py, || batches.next_within(SIGNAL_INTERVAL))
            };
            // A signal handler or a log handler may ask for this iterator's state.
            drop(guard);
            logging::flush(py)?;
            match polled {
                Poll::Ready(batch) => return batch.transpose().or_raise(),
                Poll::Pending => py.check_signals()?,
            }
        }
    }
}

#[pymethods]
impl Pass {
    fn __iter__(this: Bound<'_, Self>) -> Bound<'_, Self> {
        this
    }

    fn __next__<'py>(&self, py: Python<'py>) -> PyResult<Option<Vec<Bound<'py, PyAny>>>> {
        let batch = self.next_batch(py)?;
        batch
            .map(|batch| {
                batch.into_tensors().into_iter().map(|tensor| to_python(py, tensor.with_pil(false))).collect()
            })
            .transpose()
    }

    fn state(&self, py: Python<'_>) -> PyResult<String> {
        // A signal handler may ask while the pass starts its worker processes. It is then the dataset's next.
        let Ok(mut guard) = self.0.lock(py) else { return self.1.state(py) };
        let batches = guard.as_mut().ok_or_else(closed)?;
        Ok(self.0.detached(py, move || Batches::state(batches)).or_raise()?.to_json())
    }

    /// The table, the JSON and the trace.
    fn profile(&self, py: Python<'_>) -> Option<(String, String, String)> {
        let profile = self.0.lock(py).ok()?.as_ref()?.profile()?;
        Some((profile.to_string(), profile.to_json(), profile.to_trace()))
    }

    fn close(&self, py: Python<'_>) {
        self.0.close(py);
    }

    fn __traverse__(&self, visit: PyVisit<'_>) -> Result<(), PyTraverseError> {
        self.1.1.visit(&visit)
    }
}

#[pyclass(frozen, weakref, module = "forebay._native")]
pub struct Epochs(Running<forebay::Epochs>, Dataset);

impl Epochs {
    pub fn new(py: Python<'_>, epochs: forebay::Epochs, of: &Dataset) -> Self {
        Self(Running::new(epochs), of.clone_ref(py))
    }
}

#[pymethods]
impl Epochs {
    fn next_pass(&self, py: Python<'_>) -> PyResult<Option<Pass>> {
        let batches = self.0.lock(py)?.as_mut().ok_or_else(closed)?.next();
        Ok(batches.map(|batches| Pass::new(py, batches, &self.1)))
    }

    fn close(&self, py: Python<'_>) {
        self.0.close(py);
    }

    fn __traverse__(&self, visit: PyVisit<'_>) -> Result<(), PyTraverseError> {
        self.1.1.visit(&visit)
    }
}
