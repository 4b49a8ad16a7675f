//! Both ends of the channel to a worker process.
//!
//! A channel is an anonymous file in shared memory, which `/dev/shm`'s size does not limit, and a socket on
//! which one byte says whose turn it is. The parent's end needs no GIL for numeric rows.

use std::fs::File;
use std::io::{self, BufReader, BufWriter, Read, Seek, Write};
use std::os::fd::{BorrowedFd, OwnedFd, RawFd};
use std::os::unix::net::UnixStream;
use std::time::Duration;

use forebay::contract::Chunk;
use forebay::{Error, ErrorKind, Result};
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use super::function::columns_of;
use super::sample::with_sample;
use super::wire::{self, Packed, broken, read_bytes, read_number, write_bytes, write_number};
use crate::arrays::Cell;
use crate::errors::{OrRaise, kind_of};

/// How often a waiting parent looks at the worker, and a worker at its parent.
pub const PULSE: Duration = Duration::from_millis(200);
const BUFFER_BYTES: usize = 64 << 10;
/// Stands for the index of a row that is a transform's, and for the column count of one that failed.
const NONE: u64 = u64::MAX;
const KINDS: [ErrorKind; 3] = [ErrorKind::Sample, ErrorKind::Io, ErrorKind::Internal];

#[pyclass(frozen, module = "forebay._native")]
pub struct Channel {
    socket: UnixStream,
    memory: File,
}

fn duplicate(descriptor: RawFd) -> io::Result<OwnedFd> {
    // SAFETY: the caller in Python holds the descriptor open during the call, and it is only duplicated.
    unsafe { BorrowedFd::borrow_raw(descriptor) }.try_clone_to_owned()
}

impl Channel {
    fn reader(&self) -> io::Result<BufReader<&File>> {
        (&self.memory).rewind().map(|()| BufReader::with_capacity(BUFFER_BYTES, &self.memory))
    }

    fn writer(&self) -> io::Result<BufWriter<&File>> {
        (&self.memory).rewind().map(|()| BufWriter::with_capacity(BUFFER_BYTES, &self.memory))
    }

    fn hand_over(&self, mut writer: BufWriter<&File>) -> io::Result<()> {
        writer.flush().and_then(|()| (&self.socket).write_all(&[0]))
    }
}

/// The parent's end.
impl Channel {
    pub fn to_worker(socket: RawFd, memory: RawFd) -> io::Result<Self> {
        let channel = Self::new(socket, memory)?;
        channel.socket.set_read_timeout(Some(PULSE)).map(|()| channel)
    }

    /// Hands over a chunk and waits for the answer, while `is_alive` holds. Returns whether one came.
    pub fn ask(&self, chunk: &dyn Chunk, is_source: bool, is_alive: impl Fn() -> bool) -> Result<bool> {
        let mut writer = self.writer().map_err(broken)?;
        [chunk.rows() as u64, chunk.is_cached().into()]
            .into_iter()
            .try_for_each(|number| write_number(&mut writer, number))
            .map_err(broken)?;
        for row in 0..chunk.rows() {
            let head = [
                chunk.rng(row).bits(),
                if is_source { chunk.index(row) } else { NONE },
                chunk.inputs(row).len() as u64,
            ];
            head.into_iter().try_for_each(|number| write_number(&mut writer, number)).map_err(broken)?;
            chunk
                .inputs(row)
                .iter()
                .try_for_each(|input| Packed::of(input)?.write(&mut writer).map_err(broken))?;
        }
        if self.hand_over(writer).is_err() {
            return Ok(false);
        }
        loop {
            match (&self.socket).read(&mut [0]).map_err(|error| error.kind()) {
                // A process of the worker's own may hold its end of the socket open.
                Err(io::ErrorKind::WouldBlock | io::ErrorKind::Interrupted) if is_alive() => {}
                outcome => return Ok(outcome == Ok(1)),
            }
        }
    }

    /// Computes the chunk's rows from the answer. After an error no row has been computed.
    pub fn read_answer(&self, chunk: &mut dyn Chunk) -> Result<()> {
        let mut reader = self.reader().map_err(broken)?;
        // After a row that was not read to its end, the start of the next is not known.
        let mut lost: Option<Error> = None;
        for row in 0..chunk.rows() {
            chunk.compute(row, &mut |_, outputs, _| {
                lost.clone().map_or(Ok(()), Err)?;
                let read = read_number(&mut reader).map_err(broken).and_then(|columns| match columns {
                    NONE => read_exception(&mut reader).map(Err).map_err(broken),
                    _ => (0..columns).try_for_each(|_| wire::read_into(&mut reader, outputs)).map(Ok),
                });
                read.map_err(|error| lost.insert(Error::new(ErrorKind::Io, &error).caused_by(error)).clone())?
            });
        }
        Ok(())
    }
}

/// The worker's end.
#[pymethods]
impl Channel {
    #[new]
    fn new(socket: RawFd, memory: RawFd) -> io::Result<Self> {
        Ok(Self { socket: duplicate(socket)?.into(), memory: duplicate(memory)?.into() })
    }

    /// Answers one request, in a worker. `seed` is called before each row or, unless `seed_each`, the first.
    /// Returns false if the parent has hung up.
    fn serve(
        &self,
        function: Bound<'_, PyAny>,
        outputs: usize,
        seed: Bound<'_, PyAny>,
        seed_each: bool,
    ) -> PyResult<bool> {
        let py = function.py();
        if (&self.socket).read_exact(&mut [0]).is_err() {
            return Ok(false);
        }
        let mut reader = self.reader()?;
        let (rows, is_cached) = (read_number(&mut reader)?, read_number(&mut reader)? == 1);
        let read_call = |_| {
            let [row_seed, index, inputs] = [(); 3].map(|()| read_number(&mut reader));
            let index = Some(index?)
                .filter(|&index| index != NONE)
                .map(|index| Ok(index.into_pyobject(py)?.into_any()));
            let arguments = index.into_iter().chain((0..inputs?).map(|_| wire::read_value(py, &mut reader)));
            Ok((row_seed?, PyTuple::new(py, arguments.collect::<PyResult<Vec<_>>>()?)?))
        };
        let calls = (0..rows).map(read_call).collect::<PyResult<Vec<_>>>()?;
        let mut writer = self.writer()?;
        for (nth, (row_seed, arguments)) in calls.into_iter().enumerate() {
            if seed_each || nth == 0 {
                seed.call1((row_seed,))?;
            }
            let result = with_sample(row_seed, is_cached, || function.call1(arguments));
            let written = result
                .and_then(|result| columns_of(&result, outputs))
                .and_then(|cells| write_cells(&cells, &mut writer));
            written.or_else(|exception| write_exception(py, &exception, &mut writer).map(Ok))??;
        }
        Ok(self.hand_over(writer).is_ok())
    }
}

/// The outer error is the row's, and leaves nothing written. The inner one is the channel's.
fn write_cells(cells: &[Cell], writer: &mut impl Write) -> PyResult<io::Result<()>> {
    let packed = cells.iter().map(|cell| match (cell.numbers(), cell) {
        (_, Cell::Other(tensor)) => Packed::of(tensor),
        (Some((dtype, shape, bytes)), _) => Ok(Packed::Numbers(dtype, shape, bytes)),
        (None, Cell::Array(..)) => Err(Error::internal("an array has no numbers")),
    });
    let packed = packed.collect::<Result<Vec<_>>>().or_raise()?;
    Ok(write_number(writer, packed.len() as u64)
        .and_then(|()| packed.iter().try_for_each(|cell| cell.write(writer))))
}

fn write_exception(py: Python<'_>, exception: &PyErr, writer: &mut impl Write) -> PyResult<()> {
    let lines: Vec<String> = py
        .import("traceback")?
        .call_method1("format_exception", (exception.clone_ref(py).into_value(py),))?
        .extract()?;
    write_number(writer, NONE)?;
    write_number(writer, KINDS.iter().take_while(|kind| **kind != kind_of(py, exception)).count() as u64)?;
    write_bytes(writer, exception.to_string().as_bytes())?;
    Ok(write_bytes(writer, lines.concat().as_bytes())?)
}

fn read_exception(reader: &mut impl Read) -> io::Result<Error> {
    let kind = KINDS.get(read_number(reader)? as usize).copied().unwrap_or(ErrorKind::Internal);
    let [summary, traceback] =
        [read_bytes(reader)?, read_bytes(reader)?].map(|text| String::from_utf8_lossy(&text).into_owned());
    Ok(Error::new(kind, summary)
        .caused_by(PyRuntimeError::new_err(format!("in a worker process:\n{}", traceback.trim_end()))))
}
