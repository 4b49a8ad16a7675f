//! A Python iterable as a stream source. `forebay._streams.Stream` decides where each pass starts.

use std::borrow::Cow;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use forebay::contract::{Describe, Execution, Reader, Sink, StreamSource};
use forebay::rng::derive;
use forebay::tensor::{Schema, Spec};
use forebay::{Error, PerProcess, Result};
use pyo3::prelude::*;
use pyo3::types::PyIterator;
use serde_json::{Value, json};

use super::function::columns_of;
use super::sample::with_sample;
use crate::anchor::{Anchored, Anchors};
use crate::arrays::Cell;
use crate::errors::{OrRaise, in_python};

/// Between two reads others get the GIL for certain, and a source with a state is asked for it.
const ROWS_PER_READ: usize = 64;

pub struct Stream {
    name: String,
    schema: Schema,
    expected_rows: Option<u64>,
    shared: Arc<Shared>,
}

struct Shared {
    stream: Anchored,
    has_checkpoints: bool,
    columns: usize,
    passes: AtomicU64,
    /// The pass that last read from the user's object. Passes take turns, since several may be open: one that
    /// was abandoned, or two branches of a pipeline.
    last_reader: PerProcess<Mutex<u64>>,
}

impl Stream {
    pub fn new(names: Vec<String>, stream: Bound<'_, PyAny>, anchors: &mut Anchors) -> PyResult<Self> {
        let (has_checkpoints, columns) = (stream.getattr("has_checkpoints")?.extract()?, names.len());
        Ok(Self {
            name: stream.getattr("name")?.extract()?,
            schema: Schema::new(names.into_iter().map(|name| (name, Spec::default()))).or_raise()?,
            expected_rows: stream.getattr("expected_rows")?.extract()?,
            shared: Arc::new(Shared {
                stream: anchors.add(stream)?,
                has_checkpoints,
                columns,
                passes: 0.into(),
                last_reader: PerProcess::default(),
            }),
        })
    }
}

impl Describe for Stream {
    fn name(&self) -> Cow<'_, str> {
        self.name.as_str().into()
    }
}

fn damaged() -> Error {
    Error::value("the state's checkpoint is damaged")
}

// The user's states stay JSON text here, since parsing them would round integers of over 64 bits.
impl StreamSource for Stream {
    fn schema(&self) -> &Schema {
        &self.schema
    }

    fn expected_rows(&self) -> Option<u64> {
        self.expected_rows
    }

    fn has_checkpoints(&self) -> bool {
        self.shared.has_checkpoints
    }

    fn fingerprint(&self) -> Result<Value> {
        Ok(json!({"len": self.expected_rows}))
    }

    fn execution(&self) -> Execution {
        Execution::Foreign { workers: 1, remote: false }
    }

    fn carried_into(&self, epoch: u64) -> Result<Option<Value>> {
        let ask = |py: Python<'_>| {
            self.shared.stream.get(py)?.call_method1("carried_into", (epoch,))?.extract::<String>()
        };
        self.shared.has_checkpoints.then(|| in_python(ask).map(Value::from)).transpose()
    }

    fn carry_into(&self, epoch: u64, carried: &Value) -> Result<()> {
        let carried = carried.as_str().ok_or_else(damaged)?;
        in_python(|py| self.shared.stream.get(py)?.call_method1("carry_into", (epoch, carried)).map(drop))
    }

    fn open(&self, key: u64, checkpoint: Option<&Value>) -> Result<Box<dyn Reader>> {
        let parse = |checkpoint: &Value| {
            Some((checkpoint["rows"].as_u64()?, Some(checkpoint["place"].as_str()?.to_owned())))
        };
        let (row, place) = checkpoint.map_or(Some((0, None)), parse).ok_or_else(damaged)?;
        let number = 1 + self.shared.passes.fetch_add(1, Ordering::Relaxed);
        Ok(Box::new(Pass { shared: self.shared.clone(), number, key, row, place, rows: None }))
    }
}

struct Pass {
    shared: Arc<Shared>,
    number: u64,
    key: u64,
    row: u64,
    /// How to bring an object with a state to this row.
    place: Option<String>,
    rows: Option<Py<PyIterator>>,
}

impl Pass {
    fn read_some(&mut self, py: Python<'_>, sink: &mut dyn Sink) -> PyResult<bool> {
        let (stream, is_cached) = (self.shared.stream.get(py)?, sink.is_cached());
        let mut rows = match &self.rows {
            Some(rows) => rows.bind(py).clone(),
            None => {
                let open = || stream.call_method1("open", (sink.epoch(), self.key, self.place.as_deref()));
                let (rows, place): (Bound<'_, PyAny>, _) =
                    with_sample(self.key, is_cached, open)?.extract()?;
                self.note(place, sink);
                rows.try_iter()?
            }
        };
        self.rows = Some(rows.clone().unbind());
        // A checkpoint after the first row spares the next pass a replay of this one.
        for _ in 0..if self.row == 0 { 1 } else { ROWS_PER_READ } {
            let Some(item) = with_sample(derive(self.key, self.row), is_cached, || rows.next()) else {
                stream.call_method1("end", (self.key, self.row, self.place.as_deref()))?;
                return Ok(false);
            };
            let cells = columns_of(&item?, self.shared.columns)?;
            sink.push(cells.into_iter().map(Cell::into_tensor).collect::<Result<_>>().or_raise()?);
            self.row += 1;
            if !sink.wants() {
                break;
            }
        }
        if self.shared.has_checkpoints {
            self.note(stream.call_method0("place")?.extract()?, sink);
        }
        Ok(true)
    }

    fn note(&mut self, place: Option<String>, sink: &mut dyn Sink) {
        place.iter().for_each(|place| sink.checkpoint(json!({"rows": self.row, "place": place})));
        self.place = place;
    }
}

impl Reader for Pass {
    fn read(&mut self, sink: &mut dyn Sink) -> Result<bool> {
        let shared = self.shared.clone();
        let mut last_reader = shared.last_reader.get().lock().unwrap_or_else(PoisonError::into_inner);
        if !sink.wants() {
            return Ok(true);
        }
        let was_moved = std::mem::replace(&mut *last_reader, self.number) != self.number;
        in_python(|py| {
            if was_moved && self.shared.has_checkpoints {
                self.rows = None;
            }
            self.read_some(py, sink)
        })
    }
}

impl Drop for Pass {
    fn drop(&mut self) {
        // A generator's `finally` blocks run now, and not whenever some thread next takes the GIL.
        Python::try_attach(|_| drop(self.rows.take()));
    }
}
