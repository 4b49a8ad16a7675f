//! What Python code expects of the thread that calls it.

use std::cell::Cell;
use std::sync::mpsc::{Sender, channel};
use std::sync::{Mutex, PoisonError};

use forebay::PerProcess;
use pyo3::ffi;
use pyo3::prelude::*;

pub fn is_engine_thread() -> bool {
    std::thread::current().name().is_some_and(|name| name.starts_with("forebay-"))
}

/// Keeps an engine thread's Python state from one call to the next, and with it context variables and
/// `threading.local` values. Python would discard it each time the thread lets go of the GIL for good.
pub fn keep_thread_state(_: Python<'_>) {
    struct Kept(Cell<bool>);
    impl Drop for Kept {
        fn drop(&mut self) {
            if self.0.get() {
                // SAFETY: it undoes the one extra `PyGILState_Ensure` below, while this thread holds the GIL.
                Python::try_attach(|_| unsafe {
                    ffi::PyGILState_Release(ffi::PyGILState_STATE::PyGILState_LOCKED)
                });
            }
        }
    }
    thread_local!(static KEPT: Kept = const { Kept(Cell::new(false)) });
    _ = KEPT.try_with(|kept| {
        // Python's own threads have a state that Python ends.
        if !kept.0.get() && is_engine_thread() {
            kept.0.set(true);
            // SAFETY: the GIL is held, so this only raises the count of the thread's state.
            unsafe { ffi::PyGILState_Ensure() };
        }
    });
}

/// One thread for all calls of a callable, which may then keep what only works on its own thread, such as an
/// SQLite connection. The thread ends when this is dropped.
#[derive(Default)]
pub struct Solo(PerProcess<Mutex<Option<Sender<Job>>>>);

type Job = Box<dyn FnOnce() + Send>;

impl Solo {
    pub fn run(&self, job: impl FnOnce() + Send + 'static) -> std::io::Result<()> {
        let mut started = self.0.get().lock().unwrap_or_else(PoisonError::into_inner);
        let sender = match &mut *started {
            Some(sender) => sender,
            none => {
                let (sender, jobs) = channel::<Job>();
                let thread =
                    std::thread::Builder::new().name("forebay-python".to_owned()).stack_size(16 << 20);
                thread.spawn(move || jobs.into_iter().for_each(|job| job()))?;
                none.insert(sender)
            }
        };
        sender.send(Box::new(job)).map_err(|_| std::io::Error::other("its thread has ended"))
    }
}
