//! The builder. Steps without code arrive as in pipeline JSON.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use forebay::engine::plan::{Kind, Operation};
use forebay::sources::{Arrays, Rows};
use forebay::{BatchInfo, BatchSize, Batching, ENDLESS, Shard, Sizes, State, contract};
use pyo3::prelude::*;
use pyo3::{PyTraverseError, PyVisit};

use crate::anchor::Anchors;
use crate::arrays::to_tensor;
use crate::cache::Cache;
use crate::code::{Code, Hook, Stream};
use crate::errors::{OrRaise, in_python, parse_json};
use crate::iterator::{Epochs, Pass};
use crate::ledger::Ledger;
use crate::logging;
use crate::transform::Transform;

#[pyclass(frozen, module = "forebay._native")]
pub struct Dataset(pub forebay::Dataset, pub Anchors);

/// Runs a call that may take a while, or may warn.
pub fn detached<T: Send>(py: Python<'_>, call: impl FnOnce() -> forebay::Result<T> + Send) -> PyResult<T> {
    let outcome = py.detach(call);
    logging::flush(py)?;
    outcome.or_raise()
}

/// Like [`detached`], for a call that takes a check which fails once a signal handler has raised.
pub fn interruptible<T: Send>(
    py: Python<'_>,
    call: impl FnOnce(&mut dyn FnMut() -> forebay::Result<()>) -> forebay::Result<T> + Send,
) -> PyResult<T> {
    let mut raised = None;
    let outcome = detached(py, || {
        call(&mut || {
            Python::attach(|py| py.check_signals())
                .map_err(|error| forebay::Error::internal(raised.insert(error)))
        })
    });
    raised.map_or(outcome, Err)
}

/// A dataset that needs the objects of these anchors.
fn built<'a>(
    dataset: forebay::Result<forebay::Dataset>,
    anchors: impl IntoIterator<Item = &'a Anchors>,
) -> PyResult<Dataset> {
    Ok(Dataset(dataset.or_raise()?, Python::attach(|py| Anchors::union(py, anchors))))
}

pub fn operation(step: &Bound<'_, PyAny>) -> PyResult<Arc<dyn contract::Transform>> {
    match step.cast::<Transform>() {
        Ok(transform) => Ok(transform.get().0.clone()),
        Err(_) => Ok(step.cast::<Code>()?.get().0.clone()),
    }
}

impl Dataset {
    /// Another handle on the same pipeline and progress.
    pub fn clone_ref(&self, py: Python<'_>) -> Self {
        Self(self.0.clone(), Anchors::union(py, [&self.1]))
    }
}

type ColumnSpec = (String, Option<&'static str>, Option<Vec<Option<usize>>>);

#[pymethods]
impl Dataset {
    #[staticmethod]
    fn source(py: Python<'_>, step: &str) -> PyResult<Self> {
        let step = parse_json(step)?;
        built(Ok(detached(py, || forebay::Dataset::from_step(step))?), [])
    }

    #[staticmethod]
    fn from_json(py: Python<'_>, text: &str) -> PyResult<Self> {
        built(Ok(detached(py, || forebay::Dataset::from_json(text))?), [])
    }

    #[staticmethod]
    fn from_json_file(py: Python<'_>, path: PathBuf) -> PyResult<Self> {
        built(Ok(detached(py, || forebay::Dataset::from_json_file(path, None))?), [])
    }

    #[staticmethod]
    fn from_arrays(names: Vec<String>, arrays: Vec<Bound<'_, PyAny>>) -> PyResult<Self> {
        let arrays = arrays.iter().map(to_tensor).collect::<PyResult<Vec<_>>>()?;
        built(Arrays::new(names.into_iter().zip(arrays)).map(forebay::Dataset::new), [])
    }

    #[staticmethod]
    fn from_rows(names: Vec<String>, rows: Vec<Vec<Bound<'_, PyAny>>>) -> PyResult<Self> {
        let rows = rows.iter().map(|row| row.iter().map(to_tensor).collect()).collect::<PyResult<_>>()?;
        built(Rows::new(names, rows).map(forebay::Dataset::new), [])
    }

    #[staticmethod]
    fn from_items(names: Vec<String>, rows: u64, get_item: &Code) -> PyResult<Self> {
        built(get_item.as_source(names, rows).map(forebay::Dataset::new), [&get_item.1])
    }

    #[staticmethod]
    fn from_stream(names: Vec<String>, stream: Bound<'_, PyAny>) -> PyResult<Self> {
        let mut anchors = Anchors::default();
        Ok(Self(forebay::Dataset::from_stream(Stream::new(names, stream, &mut anchors)?), anchors))
    }

    #[staticmethod]
    fn zip(datasets: Vec<PyRef<'_, Self>>) -> PyResult<Self> {
        built(
            forebay::Dataset::zip(datasets.iter().map(|dataset| &dataset.0)),
            datasets.iter().map(|dataset| &dataset.1),
        )
    }

    #[staticmethod]
    fn concat(datasets: Vec<PyRef<'_, Self>>) -> PyResult<Self> {
        built(
            forebay::Dataset::concat(datasets.iter().map(|dataset| &dataset.0)),
            datasets.iter().map(|dataset| &dataset.1),
        )
    }

    #[staticmethod]
    fn mix(datasets: Vec<PyRef<'_, Self>>, weights: Vec<f64>) -> PyResult<Self> {
        built(
            forebay::Dataset::mix(datasets.iter().map(|dataset| &dataset.0), &weights),
            datasets.iter().map(|dataset| &dataset.1),
        )
    }

    /// The world size and the rank that the environment names.
    #[staticmethod]
    fn environment_shard() -> PyResult<(u64, u64)> {
        Shard::from_env().map(|shard| (shard.num_shards, shard.shard_id)).or_raise()
    }

    fn then(&self, py: Python<'_>, step: &str) -> PyResult<Self> {
        let step = parse_json(step)?;
        built(Ok(detached(py, || self.0.then_step(step))?), [&self.1])
    }

    #[pyo3(signature = (operations, inputs, outputs, masks = Vec::new()))]
    fn map(
        &self,
        operations: Vec<Bound<'_, PyAny>>,
        inputs: Vec<String>,
        outputs: Vec<String>,
        masks: Vec<String>,
    ) -> PyResult<Self> {
        let steps = operations.iter().map(operation).collect::<PyResult<Vec<_>>>()?;
        let code = operations.iter().filter_map(|step| Some(&step.cast::<Code>().ok()?.get().1));
        built(self.0.map_with_masks(inputs, outputs, masks, steps), code.chain([&self.1]))
    }

    fn filter(&self, predicate: &Code, columns: Vec<String>) -> PyResult<Self> {
        built(self.0.filter_by(columns, predicate.0.clone()), [&self.1, &predicate.1])
    }

    fn flat_map(&self, expand: &Code, outputs: Vec<String>) -> PyResult<Self> {
        built(self.0.flat_map_by(outputs, expand.0.clone()), [&self.1, &expand.1])
    }

    /// `size` takes the epoch and the batch's number; `length` belongs to buckets.
    fn batch(&self, batching: &str, size: Option<Bound<'_, PyAny>>, length: Option<&Code>) -> PyResult<Self> {
        let mut batching: Batching = parse_json(batching)?;
        let mut anchors = Anchors::default();
        if let Some(size) = size {
            let size = anchors.add(size)?;
            let choose = move |BatchInfo { epoch, batch }| {
                in_python(|py| size.get(py)?.call1((epoch, batch))?.extract())
            };
            batching.size = BatchSize::Chosen(Arc::new(choose));
        }
        if let (BatchSize::Buckets(buckets), Some(length)) = (&mut batching.size, length) {
            buckets.length = Some(Operation::from(length.0.clone() as Arc<dyn contract::Transform>));
        }
        built(
            self.0.batch_with(batching),
            [&self.1, &anchors].into_iter().chain(length.map(|length| &length.1)),
        )
    }

    fn gather(&self, positions: &Self) -> PyResult<Self> {
        built(self.0.gather(&positions.0), [&self.1, &positions.1])
    }

    fn cache(&self, py: Python<'_>, shared: Option<&Cache>) -> PyResult<Self> {
        let cached = || shared.map_or_else(|| self.0.cache(), |shared| self.0.cache_in(shared.0.clone()));
        built(Ok(detached(py, cached)?), [&self.1])
    }

    /// `names` is JSON.
    fn with_backends(&self, py: Python<'_>, names: &str) -> PyResult<Self> {
        let names = parse_json(names)?;
        let backends = detached(py, || forebay::catalog::preference(names))?;
        built(Ok(self.0.with_backends(backends)), [&self.1])
    }

    fn hook(&self, hook: &Hook) -> PyResult<Self> {
        built(self.0.then(Kind::Hook(hook.0.clone())), [&self.1, &hook.1])
    }

    fn sync_wait(&self, barrier: &Barrier) -> PyResult<Self> {
        built(self.0.sync_wait(&barrier.0), [&self.1])
    }

    /// `total` is the number of rows, or -1 if there is no end.
    fn split(&self, total: i128, sizes: Bound<'_, PyAny>, randomize: bool) -> PyResult<Vec<Self>> {
        let sizes = sizes.extract().map(Sizes::Rows).or_else(|_| sizes.extract().map(Sizes::Fractions))?;
        let parts = self.0.split_counted(total.try_into().unwrap_or(ENDLESS), sizes, randomize).or_raise()?;
        parts.into_iter().map(|part| built(Ok(part), [&self.1])).collect()
    }

    fn columns(&self) -> Vec<ColumnSpec> {
        let columns = self.0.schema().columns().iter();
        columns
            .map(|column| {
                (column.name.clone(), column.spec.dtype.map(forebay::DType::name), column.spec.shape.clone())
            })
            .collect()
    }

    fn is_indexed(&self) -> bool {
        self.0.plan().indexed
    }

    /// The names of all steps, the last first.
    fn step_names(&self) -> Vec<String> {
        self.0.plan().nodes().map(|node| node.kind.name().into_owned()).collect()
    }

    /// -1 if it never ends.
    fn known_count(&self, py: Python<'_>) -> PyResult<Option<i128>> {
        Ok(detached(py, || self.0.known_count())?
            .map(|count| if count == ENDLESS { -1 } else { count.into() }))
    }

    fn classes(&self) -> Option<Vec<(String, i64)>> {
        self.0.classes()
    }

    /// -1 if it varies.
    fn batch_size(&self) -> i128 {
        match self.0.batch_size() {
            None => 1,
            Some(BatchSize::Fixed(size)) => (*size).into(),
            Some(_) => -1,
        }
    }

    pub fn iter(&self, py: Python<'_>) -> Pass {
        Pass::new(py, self.0.iter(), self)
    }

    fn profiled(&self, py: Python<'_>) -> PyResult<Pass> {
        Ok(Pass::new(py, self.0.profiled().or_raise()?, self))
    }

    fn epochs(&self, py: Python<'_>, count: Option<u64>) -> Epochs {
        Epochs::new(py, self.0.epochs(count), self)
    }

    fn delegate(&self, py: Python<'_>) -> PyResult<Ledger> {
        detached(py, || self.0.delegate()).map(Ledger)
    }

    fn part_of_pass(&self, py: Python<'_>, state: &str, first: u64, step: u64) -> PyResult<Pass> {
        let batches = detached(py, || self.0.part_of_pass(&State::from_json(state)?, first, step))?;
        Ok(Pass::new(py, batches, self))
    }

    fn ends_alike_on_all_ranks(&self) -> PyResult<bool> {
        self.0.ends_alike_on_all_ranks().or_raise()
    }

    fn shards(&self) -> Vec<(u64, u64)> {
        self.0.plan().shards().map(|shard| (shard.num_shards, shard.shard_id)).collect()
    }

    fn peek(&self, py: Python<'_>) -> PyResult<Pass> {
        Ok(Pass::new(py, self.0.peek().or_raise()?, self))
    }

    fn rows_to_count(&self, py: Python<'_>) -> PyResult<Pass> {
        Ok(Pass::new(py, self.0.rows_to_count().or_raise()?, self))
    }

    fn set_epoch(&self, epoch: u64) -> PyResult<()> {
        self.0.set_epoch(epoch).or_raise()
    }

    pub fn state(&self, py: Python<'_>) -> PyResult<String> {
        Ok(detached(py, || self.0.state())?.to_json())
    }

    fn load_state(&self, py: Python<'_>, state: &str) -> PyResult<()> {
        detached(py, || self.0.load_state(&State::from_json(state)?))
    }

    fn error_count(&self) -> u64 {
        self.0.error_count()
    }

    fn explain(&self, py: Python<'_>) -> PyResult<String> {
        detached(py, || self.0.explain())
    }

    fn preview(&self, py: Python<'_>, path: PathBuf, count: usize) -> PyResult<()> {
        interruptible(py, |check| self.0.preview_while(path, count, check))
    }

    fn to_json(&self) -> String {
        self.0.to_json()
    }

    fn __traverse__(&self, visit: PyVisit<'_>) -> Result<(), PyTraverseError> {
        self.1.visit(&visit)
    }
}

#[pyclass(frozen, module = "forebay._native")]
pub struct Barrier(forebay::Barrier);

#[pymethods]
impl Barrier {
    #[new]
    fn new(name: &str, batches: u64, patience_seconds: u64) -> PyResult<Self> {
        forebay::Barrier::new(name, batches, Duration::from_secs(patience_seconds)).map(Self).or_raise()
    }

    fn release(&self, batches: Option<u64>) {
        self.0.release(batches);
    }
}
