//! Training and saving SentencePiece models.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc;

use forebay::text::{SentencePieceTrainer, SentencePieceTraining, SentencePieceVocab};
use pyo3::prelude::*;

use crate::errors::{OrRaise, parse_json};
use crate::iterator::{Pass, SIGNAL_INTERVAL};
use crate::logging;

#[pyfunction]
pub fn save_sentencepiece(py: Python<'_>, model: &[u8], path: PathBuf) -> PyResult<()> {
    py.detach(|| SentencePieceVocab::from_bytes(model.to_vec())?.save(path)).or_raise()
}

/// The `.model` file that the strings of all rows train.
#[pyfunction]
pub fn train_sentencepiece(py: Python<'_>, flags: &str, rows: &Pass) -> PyResult<Vec<u8>> {
    let options = SentencePieceTraining::from_flags(parse_json(flags)?).or_raise()?;
    let mut trainer = py.detach(|| SentencePieceTrainer::new(options)).or_raise()?;
    while let Some(row) = rows.next_batch(py)? {
        row.into_tensors().iter().try_for_each(|cell| trainer.add_all(cell)).or_raise()?;
    }
    let is_interrupted = AtomicBool::new(false);
    let vocab = py.detach(|| {
        std::thread::scope(|scope| {
            let (sender, receiver) = mpsc::channel();
            let is_cancelled = || is_interrupted.load(Ordering::Relaxed);
            scope.spawn(move || sender.send(trainer.finish_unless(&is_cancelled)));
            loop {
                match receiver.recv_timeout(SIGNAL_INTERVAL) {
                    Err(mpsc::RecvTimeoutError::Timeout) => Python::attach(|py| py.check_signals())
                        .inspect_err(|_| is_interrupted.store(true, Ordering::Relaxed))?,
                    outcome => return outcome.map_err(forebay::Error::internal).flatten().or_raise(),
                }
            }
        })
    });
    logging::flush(py)?;
    vocab?.bytes().map(Vec::from).or_raise()
}
