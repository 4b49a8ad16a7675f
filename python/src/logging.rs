//! Passes the engine's warnings to Python's `logging`. They wait in a queue, so that no worker needs the GIL.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use forebay::PerProcess;
use pyo3::prelude::*;

struct Queue {
    messages: LazyLock<PerProcess<Mutex<Vec<String>>>>,
    has_messages: AtomicBool,
}

static QUEUE: Queue =
    Queue { messages: LazyLock::new(PerProcess::default), has_messages: AtomicBool::new(false) };

impl Queue {
    fn messages(&self) -> MutexGuard<'_, Vec<String>> {
        self.messages.get().lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl log::Log for Queue {
    fn enabled(&self, metadata: &log::Metadata) -> bool {
        metadata.target().starts_with("forebay")
    }

    fn log(&self, record: &log::Record) {
        if self.enabled(record.metadata()) {
            let message = record.args().to_string();
            self.messages().push(message);
            self.has_messages.store(true, Ordering::Release);
        }
    }

    fn flush(&self) {}
}

pub fn install() {
    // Now, so that no fork finds it half made.
    LazyLock::force(&QUEUE.messages);
    if log::set_logger(&QUEUE).is_ok() {
        log::set_max_level(log::LevelFilter::Warn);
    }
}

/// It runs Python code, so a signal handler may raise within it.
pub fn flush(py: Python<'_>) -> PyResult<()> {
    if !QUEUE.has_messages.load(Ordering::Acquire) {
        return Ok(());
    }
    QUEUE.has_messages.store(false, Ordering::SeqCst);
    let messages = std::mem::take(&mut *QUEUE.messages());
    let logger = py.import("logging")?.call_method1("getLogger", ("forebay",))?;
    messages.into_iter().try_for_each(|message| logger.call_method1("warning", ("%s", message)).map(drop))
}
