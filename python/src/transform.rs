//! The catalog's transforms, in a pipeline or called at once.

use std::cell::RefCell;
use std::error::Error as _;
use std::sync::Arc;

use forebay::contract::{self, Workspace};
use forebay::engine::plan::Operation;
use forebay::{Error, Tensor};
use pyo3::prelude::*;

use crate::arrays::{borrow_tensor, hand_over};
use crate::code::sample;
use crate::dataset::operation;
use crate::errors::{OrRaise, parse_json, to_exception};
use crate::logging;

thread_local!(static WORKSPACE: RefCell<Workspace> = RefCell::default());

/// Keeps an output's memory for this thread's next call. Fresh pages would cost more than most kernels do.
fn recycle(output: Tensor) {
    // The workspace is gone while its thread ends.
    let _ = WORKSPACE
        .try_with(|workspace| workspace.try_borrow_mut().map(|mut workspace| workspace.recycle(output)));
}

/// A transform whose parameters have been checked.
#[pyclass(frozen, module = "forebay._native")]
pub struct Transform(pub Arc<dyn contract::Transform>);

#[pymethods]
impl Transform {
    #[new]
    #[pyo3(signature = (name, parameters, members = Vec::new()))]
    fn new(py: Python<'_>, name: &str, parameters: &str, members: Vec<Bound<'_, PyAny>>) -> PyResult<Self> {
        let members = members.iter().map(operation).collect::<PyResult<_>>()?;
        let made = forebay::catalog::make_transform_with(name, parse_json(parameters)?, members);
        logging::flush(py)?;
        made.map(Self).or_raise()
    }

    /// Its twin for class masks, if that moves pixels.
    fn for_masks(&self) -> Option<Self> {
        self.0.for_masks().filter(|twin| !contract::Unchanged::is(&**twin)).map(Self)
    }

    fn is_random(&self) -> bool {
        Operation::from(self.0.clone()).is_random()
    }

    fn apply<'py>(
        &self,
        py: Python<'py>,
        inputs: Vec<Bound<'py, PyAny>>,
    ) -> PyResult<Vec<Bound<'py, PyAny>>> {
        let inputs = inputs.iter().map(borrow_tensor).collect::<PyResult<Vec<_>>>()?;
        let seed = if self.0.random_operators() > 0 { sample::next_seed()? } else { 0 };
        // A member that is Python code may call another transform meanwhile.
        let mut workspace = WORKSPACE.take();
        let outputs = py.detach(|| workspace.apply_validated(&*self.0, &inputs, seed));
        WORKSPACE.set(workspace);
        logging::flush(py)?;
        let raised = |error: Error| match error.source().and_then(|cause| cause.downcast_ref::<PyErr>()) {
            Some(own) => own.clone_ref(py),
            None => to_exception(error),
        };
        outputs.map_err(raised)?.into_iter().map(|output| hand_over(py, output, recycle)).collect()
    }
}

/// The catalog as JSON, from which the Python classes are generated.
#[pyfunction]
pub fn definitions() -> String {
    forebay::catalog::definitions().to_string()
}
