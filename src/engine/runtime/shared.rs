//! What all threads of a run share, and the threads themselves.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::profile::Recorder;
use crate::contract::Execution;
use crate::engine::plan::Hook;
use crate::error::{Error, ErrorKind, Result, panic_message};
use crate::sync::atomic::{AtomicBool, Ordering};
use crate::sync::thread::{Builder, JoinHandle};
use crate::sync::{Condvar, Mutex, lock};

/// Room for the deepest plan, and for an interpreter that is called at the bottom of it.
const STACK_BYTES: usize = 16 << 20;
/// How long a dropped run waits for threads that are inside users' code. Later they end by themselves.
const GRACE: Duration = Duration::from_millis(300);

/// Runs a part of a pipeline, and makes an error of its panic.
pub(crate) fn guarded<T>(work: impl FnOnce() -> T) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).map_err(|panic| {
        Error::internal(format_args!("a step of the pipeline panicked: {}", panic_message(&*panic)))
    })
}

#[derive(Default)]
pub(crate) struct Shared {
    cancelled: AtomicBool,
    pub tally: Arc<Tally>,
    pub(super) recorder: Option<Arc<Recorder>>,
    holding_hooks: Mutex<Vec<(Arc<dyn Hook>, Instant)>>,
    threads: Mutex<Threads>,
    thread_ended: Condvar,
}

#[derive(Default)]
struct Threads {
    handles: Vec<JoinHandle<()>>,
    running: usize,
}

/// How many bad samples each handler has let pass in each epoch.
#[derive(Default)]
pub(crate) struct Tally(Mutex<BTreeMap<(u64, usize), u64>>);

impl Tally {
    /// Counts one more, and returns the handler's count.
    pub fn add(&self, epoch: u64, handler: usize) -> u64 {
        *lock(&self.0).entry((epoch, handler)).and_modify(|count| *count += 1).or_insert(1)
    }

    /// Keeps a run of many epochs from growing.
    pub fn forget_before(&self, epoch: u64) {
        lock(&self.0).retain(|(counted, _), _| *counted >= epoch);
    }

    pub fn of_epoch(&self, epoch: u64) -> u64 {
        lock(&self.0).range((epoch, 0)..=(epoch, usize::MAX)).map(|(_, count)| count).sum()
    }
}

impl Shared {
    pub(super) fn new(recorder: Option<Arc<Recorder>>) -> Arc<Self> {
        Arc::new(Self { recorder, ..Self::default() })
    }

    #[inline]
    pub fn is_cancelled(&self) -> bool {
        self.cancelled.load(Ordering::Relaxed)
    }

    pub(super) fn cancel(&self) {
        self.cancelled.store(true, Ordering::Relaxed);
    }

    /// The time, if the run is being profiled.
    #[inline]
    pub fn start_span(&self) -> Option<Instant> {
        self.recorder.as_ref().map(|_| Instant::now())
    }

    #[inline]
    pub fn end_span(
        &self,
        start: Option<Instant>,
        stage: &Arc<str>,
        backend: Option<&Arc<str>>,
        execution: Execution,
        rows: usize,
    ) {
        if let Some((start, recorder)) = start.zip(self.recorder.as_ref()) {
            recorder.record(stage, backend, execution, start, rows);
        }
    }

    pub fn note_hook(&self, hook: &Arc<dyn Hook>, holds_a_row: bool) {
        let mut holding = lock(&self.holding_hooks);
        match holding.iter().position(|(known, _)| Arc::ptr_eq(known, hook)) {
            None if holds_a_row => holding.push((hook.clone(), Instant::now())),
            Some(position) if !holds_a_row => drop(holding.swap_remove(position)),
            _ => {}
        }
    }

    /// Fails if the consumer and a hook have waited for each other for too long.
    pub(super) fn check_hooks(&self, consumer_waited: Duration) -> Result<()> {
        let holding = lock(&self.holding_hooks).clone();
        match holding.iter().find(|(hook, since)| since.elapsed().min(consumer_waited) > hook.patience()) {
            Some((hook, _)) => {
                let message = format!(
                    "it held a row back for {:?} while the loop waited for that row",
                    hook.patience()
                );
                Err(Error::pipeline(message).in_operator(hook.name()))
            }
            None => Ok(()),
        }
    }

    pub fn spawn(self: &Arc<Self>, name: &str, work: impl FnOnce() + Send + 'static) -> Result<()> {
        struct Leaving(Arc<Shared>);
        impl Drop for Leaving {
            fn drop(&mut self) {
                lock(&self.0.threads).running -= 1;
                self.0.thread_ended.notify_all();
            }
        }
        lock(&self.threads).running += 1;
        let leaving = Leaving(self.clone());
        let builder = Builder::new().name(name.to_owned()).stack_size(STACK_BYTES);
        let handle = builder.spawn(move || {
            let _leaving = leaving;
            work();
        });
        let handle = handle
            .map_err(|error| Error::new(ErrorKind::Io, format_args!("cannot start a thread: {error}")))?;
        let mut threads = lock(&self.threads);
        threads.handles.retain(|handle| !handle.is_finished());
        threads.handles.push(handle);
        Ok(())
    }

    /// Waits for the threads of a cancelled run, but not for long.
    pub(super) fn join(&self) {
        let waited =
            self.thread_ended.wait_timeout_while(lock(&self.threads), GRACE, |threads| threads.running > 0);
        let Ok((mut threads, timeout)) = waited else { return };
        let handles = std::mem::take(&mut threads.handles);
        drop(threads);
        if !timeout.timed_out() {
            handles.into_iter().for_each(|handle| drop(handle.join()));
        }
    }
}
