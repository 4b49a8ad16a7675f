//! A Python callable as a transform, or as the `__getitem__` of a source.

use std::borrow::Cow;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak, mpsc};
use std::time::Duration;

use forebay::contract::{Chunk, Context, Describe, Execution, Lease, Outputs, Source, Transform};
use forebay::tensor::{Schema, Spec};
use forebay::{Error, PerProcess, Result, Tensor};
use pyo3::prelude::*;
use pyo3::types::{PyList, PyTuple};
use pyo3::{PyTraverseError, PyVisit};

use super::crew::{CHANNELS_PER_PROCESS, Workers};
use super::sample::with_sample;
use super::threads::Solo;
use crate::anchor::{Anchored, Anchors};
use crate::arrays::{Cell, to_python};
use crate::errors::in_python;

#[pyclass(frozen, module = "forebay._native")]
pub struct Code(pub Arc<Function>, pub Anchors);

pub struct Function {
    name: String,
    callable: Arc<Callable>,
    workers: usize,
    /// Whether it is known to draw, as a random transform with Python members does.
    is_random: bool,
    solo: Solo,
    /// Starts worker processes and returns their `Crew`. `None` runs the callable in threads.
    start_crew: Option<Anchored>,
    /// The processes, while a run needs them.
    running: PerProcess<Mutex<Weak<Workers>>>,
}

struct Callable {
    object: Anchored,
    outputs: usize,
}

#[pymethods]
impl Code {
    #[new]
    #[pyo3(signature = (name, callable, outputs, workers, start_crew, is_random = false))]
    fn new(
        name: String,
        callable: Bound<'_, PyAny>,
        outputs: usize,
        workers: usize,
        start_crew: Option<Bound<'_, PyAny>>,
        is_random: bool,
    ) -> PyResult<Self> {
        let mut anchors = Anchors::default();
        let callable = Arc::new(Callable { object: anchors.add(callable)?, outputs });
        let start_crew = start_crew.map(|start| anchors.add(start)).transpose()?;
        let function = Function {
            name,
            callable,
            workers,
            is_random,
            solo: Solo::default(),
            start_crew,
            running: PerProcess::default(),
        };
        Ok(Self(Arc::new(function), anchors))
    }

    fn __traverse__(&self, visit: PyVisit<'_>) -> std::result::Result<(), PyTraverseError> {
        self.1.visit(&visit)
    }
}

impl Code {
    pub fn as_source(&self, names: Vec<String>, rows: u64) -> Result<impl Source> {
        let schema = Schema::new(names.into_iter().map(|name| (name, Spec::default())))?;
        Ok(Items { function: self.0.clone(), schema, rows })
    }
}

/// The columns in what a callable returned: a tuple's items, a list's if several are expected, or else itself.
pub fn columns_of<'py>(result: &Bound<'py, PyAny>, expected: usize) -> PyResult<Vec<Cell<'py>>> {
    if result.is_instance_of::<PyTuple>() || (expected > 1 && result.is_instance_of::<PyList>()) {
        return result.try_iter()?.map(|item| Cell::of(&item?)).collect();
    }
    Ok(vec![Cell::of(result)?])
}

impl Callable {
    /// Calls it on a source's `index` or on a transform's `inputs`, and gives its columns to `take`.
    fn call<T>(
        &self,
        index: Option<u64>,
        inputs: impl IntoIterator<Item = Tensor>,
        (seed, is_cached): (u64, bool),
        take: impl FnOnce(Vec<Cell>) -> Result<T>,
    ) -> Result<T> {
        in_python(|py| {
            let index = index.map(|index| Ok(index.into_pyobject(py)?.into_any()));
            let arguments = index.into_iter().chain(inputs.into_iter().map(|input| to_python(py, input)));
            let arguments = PyTuple::new(py, arguments.collect::<PyResult<Vec<_>>>()?)?;
            let result = with_sample(seed, is_cached, || self.object.get(py)?.call1(arguments))?;
            Ok(take(columns_of(&result, self.outputs)?))
        })?
    }

    fn write(
        &self,
        index: Option<u64>,
        inputs: &[Tensor],
        outputs: &mut Outputs,
        context: &Context,
    ) -> Result<()> {
        let sample = (context.rng().bits(), context.is_cached());
        self.call(index, inputs.iter().cloned(), sample, |cells| {
            cells.into_iter().try_for_each(|cell| cell.write(outputs))
        })
    }
}

pub fn dropped() -> Error {
    Error::internal("the run was dropped")
}

impl Function {
    fn running(&self) -> MutexGuard<'_, Weak<Workers>> {
        self.running.get().lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn run(&self, chunk: &mut dyn Chunk, is_source: bool) {
        // Each of these computes either all rows or none. The GIL is taken once for all.
        let outcome = if self.start_crew.is_some() {
            let workers = self.running().upgrade();
            workers.ok_or_else(dropped).and_then(|workers| workers.run(chunk, is_source))
        } else if self.workers == 1 {
            self.run_solo(chunk, is_source)
        } else {
            in_python(|_| {
                for row in 0..chunk.rows() {
                    let index = is_source.then(|| chunk.index(row));
                    chunk.compute(row, &mut |inputs, outputs, context| {
                        self.callable.write(index, inputs, outputs, context)
                    });
                }
                Ok(())
            })
        };
        if let Err(error) = outcome {
            (0..chunk.rows()).for_each(|row| chunk.compute(row, &mut |_, _, _| Err(error.clone())));
        }
    }

    fn run_solo(&self, chunk: &mut dyn Chunk, is_source: bool) -> Result<()> {
        let call = |row| {
            (
                is_source.then(|| chunk.index(row)),
                chunk.inputs(row).to_vec(),
                (chunk.rng(row).bits(), chunk.is_cached()),
            )
        };
        let (calls, callable): (Vec<_>, _) = ((0..chunk.rows()).map(call).collect(), self.callable.clone());
        let (interest, (answer, answered)) = (Arc::new(()), mpsc::channel());
        let is_wanted = Arc::downgrade(&interest);
        let job = move || {
            let wanted = calls.into_iter().take_while(|_| is_wanted.strong_count() > 0);
            let rows = wanted.map(|(index, inputs, sample)| {
                callable
                    .call(index, inputs, sample, |cells| cells.into_iter().map(Cell::into_tensor).collect())
            });
            _ = answer.send(in_python(|_| Ok(rows.collect::<Vec<Result<Vec<Tensor>>>>())));
        };
        self.solo.run(job).map_err(Error::internal)?;
        let rows = loop {
            match answered.recv_timeout(Duration::from_millis(10)) {
                Err(mpsc::RecvTimeoutError::Timeout) if !chunk.is_cancelled() => {}
                outcome => break outcome.map_err(|_| dropped())??,
            }
        };
        for (row, mut cells) in rows.into_iter().enumerate() {
            chunk.compute(row, &mut |_, outputs, _| {
                std::mem::replace(&mut cells, Ok(Vec::new()))
                    .map(|cells| cells.into_iter().for_each(|cell| outputs.push(cell)))
            });
        }
        Ok(())
    }
}

impl Describe for Function {
    fn name(&self) -> Cow<'_, str> {
        self.name.as_str().into()
    }
}

impl Transform for Function {
    fn output_specs(&self, _: &[Spec]) -> Result<Vec<Spec>> {
        Ok(vec![Spec::default(); self.callable.outputs])
    }

    fn apply(&self, inputs: &[Tensor], outputs: &mut Outputs, context: &mut Context) -> Result<()> {
        self.callable.write(None, inputs, outputs, context)
    }

    fn apply_chunk(&self, chunk: &mut dyn Chunk) {
        self.run(chunk, false);
    }

    fn random_operators(&self) -> usize {
        1 + usize::from(self.is_random)
    }

    fn execution(&self) -> Execution {
        let remote = self.start_crew.is_some();
        Execution::Foreign { workers: self.workers * if remote { CHANNELS_PER_PROCESS } else { 1 }, remote }
    }

    fn engage(&self) -> Result<Option<Lease>> {
        let Some(start_crew) = &self.start_crew else { return Ok(None) };
        let current = self.running().upgrade();
        if let Some(lease) = current.and_then(Workers::lease) {
            return Ok(Some(Box::new(lease)));
        }
        let workers = in_python(|py| Workers::adopt(&start_crew.get(py)?.call0()?))?;
        *self.running() = Arc::downgrade(&workers);
        Ok(workers.lease().map(|lease| Box::new(lease) as Lease))
    }
}

/// An object with `__getitem__` and `__len__`.
struct Items {
    function: Arc<Function>,
    schema: Schema,
    rows: u64,
}

impl Describe for Items {
    fn name(&self) -> Cow<'_, str> {
        self.function.name()
    }
}

impl Source for Items {
    fn schema(&self) -> &Schema {
        &self.schema
    }

    fn rows(&self) -> u64 {
        self.rows
    }

    fn read(&self, index: u64, outputs: &mut Outputs, context: &mut Context) -> Result<()> {
        self.function.callable.write(Some(index), &[], outputs, context)
    }

    fn read_chunk(&self, chunk: &mut dyn Chunk) {
        self.function.run(chunk, true);
    }

    fn locate(&self, index: u64) -> String {
        format!("item {index}")
    }

    fn execution(&self) -> Execution {
        self.function.execution()
    }

    fn engage(&self) -> Result<Option<Lease>> {
        self.function.engage()
    }
}
