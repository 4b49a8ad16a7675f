//! The worker processes of one callable. Python starts them; watching and ending them needs neither the GIL nor
//! any Python code, which a signal handler could cut short.

use std::io;
use std::os::fd::RawFd;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use forebay::contract::Chunk;
use forebay::{Error, ErrorKind, Result};
use pyo3::prelude::*;
use rustix::io::retry_on_intr;
use rustix::process::{Pid, Signal, WaitOptions, WaitStatus, kill_process, waitpid};

use super::channel::{Channel, PULSE};
use super::function::dropped;

/// A process works on one chunk while the parent reads the other.
pub const CHANNELS_PER_PROCESS: usize = 2;

/// Ends this process once its parent is gone, whatever its Python code is doing.
#[pyfunction]
pub fn exit_with_parent(parent: u32) -> io::Result<()> {
    let watch = move || {
        while std::os::unix::process::parent_id() == parent {
            std::thread::sleep(PULSE);
        }
        // SAFETY: `_exit` has no preconditions. Unlike `exit` it runs no handlers, which might wait for the GIL.
        unsafe { libc::_exit(1) }
    };
    std::thread::Builder::new().spawn(watch).map(drop)
}

/// A child process, which ends when this is dropped.
struct Process {
    id: Pid,
    parent: u32,
    /// How it ended, once it has been waited for. From then on its id may be another's.
    fate: Mutex<Option<String>>,
}

impl Process {
    fn fate(&self) -> MutexGuard<'_, Option<String>> {
        let mut fate = self.fate.lock().unwrap_or_else(PoisonError::into_inner);
        *fate = fate.take().or_else(|| self.wait(WaitOptions::NOHANG));
        fate
    }

    fn wait(&self, options: WaitOptions) -> Option<String> {
        // It fails if other code has waited for the process.
        let status =
            retry_on_intr(|| waitpid(Some(self.id), options)).transpose()?.ok().map(|(_, status)| status);
        let how =
            match (status.and_then(WaitStatus::exit_status), status.and_then(WaitStatus::terminating_signal))
            {
                (Some(status), _) => format!("exited with status {status}"),
                (_, Some(signal @ libc::SIGKILL)) => {
                    format!("was killed by signal {signal}; was it out of memory?")
                }
                (_, Some(signal)) => format!("was killed by signal {signal}"),
                _ => "has ended".to_owned(),
            };
        Some(format!("worker process {} {how}", self.id.as_raw_pid()))
    }

    /// Why it has hung up. Its sockets close a moment before it can be waited for.
    fn cause_of_silence(&self) -> String {
        let start = Instant::now();
        while self.fate().is_none() && start.elapsed() < Duration::from_secs(1) {
            std::thread::sleep(Duration::from_millis(1));
        }
        self.fate().clone().unwrap_or_else(|| "a worker process hung up".to_owned())
    }

    fn kill(&self) {
        let fate = self.fate();
        if fate.is_none() {
            _ = kill_process(self.id, Signal::KILL);
        }
    }

    fn end(&self) {
        self.kill();
        let mut fate = self.fate();
        *fate = fate.take().or_else(|| self.wait(WaitOptions::empty()));
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        if self.parent == std::process::id() {
            self.end();
        }
    }
}

/// Processes that are being started, with the parent's ends of their channels.
#[pyclass(module = "forebay._native")]
#[derive(Default)]
pub struct Crew {
    processes: Vec<Process>,
    channels: Vec<Channel>,
}

#[pymethods]
impl Crew {
    #[classattr]
    const CHANNELS_PER_PROCESS: usize = CHANNELS_PER_PROCESS;

    #[new]
    fn new() -> Self {
        Self::default()
    }

    /// Takes over a child process, and duplicates the socket and the memory of each of its channels.
    fn add(&mut self, id: i32, ends: [(RawFd, RawFd); CHANNELS_PER_PROCESS]) -> io::Result<()> {
        let id = Pid::from_raw(id.max(0)).ok_or(io::ErrorKind::InvalidInput)?;
        self.processes.push(Process { id, parent: std::process::id(), fate: Mutex::default() });
        for (socket, memory) in ends {
            self.channels.push(Channel::to_worker(socket, memory)?);
        }
        Ok(())
    }

    fn stop(&mut self) {
        *self = Self::default();
    }
}

/// A crew at work.
pub struct Workers {
    crew: Crew,
    roster: Mutex<Roster>,
    freed: Condvar,
}

struct Roster {
    /// For each channel.
    busy: Vec<bool>,
    leases: usize,
    /// Why the processes can no longer be used.
    failure: Option<Error>,
}

/// One run's need for the processes. They are stopped with the last.
pub struct WorkersLease(Arc<Workers>);

impl Drop for WorkersLease {
    fn drop(&mut self) {
        let mut roster = self.0.roster();
        roster.leases -= 1;
        if roster.leases == 0 {
            roster.failure.get_or_insert_with(dropped);
            drop(roster);
            // All die side by side.
            self.0.crew.processes.iter().for_each(Process::kill);
            self.0.crew.processes.iter().for_each(Process::end);
        }
    }
}

impl Workers {
    pub fn adopt(crew: &Bound<'_, PyAny>) -> PyResult<Arc<Self>> {
        let crew = std::mem::take(&mut *crew.cast::<Crew>()?.borrow_mut());
        let roster = Mutex::new(Roster { busy: vec![false; crew.channels.len()], leases: 0, failure: None });
        Ok(Arc::new(Self { crew, roster, freed: Condvar::new() }))
    }

    fn roster(&self) -> MutexGuard<'_, Roster> {
        self.roster.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// `None` if the processes are gone.
    pub fn lease(self: Arc<Self>) -> Option<WorkersLease> {
        let mut roster = self.roster();
        roster.leases += roster.failure.is_none().then_some(1)?;
        drop(roster);
        Some(WorkersLease(self))
    }

    /// Has a process compute the chunk. After an error no row has been computed.
    pub fn run(&self, chunk: &mut dyn Chunk, is_source: bool) -> Result<()> {
        let nth = self.take_channel()?;
        let outcome = self.exchange(nth, chunk, is_source);
        self.roster().busy[nth] = false;
        self.freed.notify_all();
        outcome
    }

    /// A free channel, of an idle process if there is one.
    fn take_channel(&self) -> Result<usize> {
        let mut roster = self.roster();
        loop {
            roster.failure.clone().map_or(Ok(()), Err)?;
            let load = |nth: usize| {
                roster.busy[nth - nth % CHANNELS_PER_PROCESS..][..CHANNELS_PER_PROCESS]
                    .iter()
                    .filter(|busy| **busy)
                    .count()
            };
            if let Some(nth) =
                (0..roster.busy.len()).filter(|&nth| !roster.busy[nth]).min_by_key(|&nth| load(nth))
            {
                roster.busy[nth] = true;
                return Ok(nth);
            }
            roster = self.freed.wait(roster).unwrap_or_else(PoisonError::into_inner);
        }
    }

    fn exchange(&self, nth: usize, chunk: &mut dyn Chunk, is_source: bool) -> Result<()> {
        let (channel, process) = (&self.crew.channels[nth], &self.crew.processes[nth / CHANNELS_PER_PROCESS]);
        let has_failed = || self.roster().failure.clone();
        if channel.ask(chunk, is_source, || has_failed().is_none() && process.fate().is_none())? {
            return channel.read_answer(chunk);
        }
        let failure = has_failed().unwrap_or_else(|| Error::new(ErrorKind::Io, process.cause_of_silence()));
        Err(self.roster().failure.get_or_insert(failure).clone())
    }
}
