//! Where a run's time goes. A run that is not profiled reads no clock for this.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Arc, Mutex};
use std::thread::ThreadId;
use std::time::{Duration, Instant};

use serde::Serialize;
use serde_json::json;

use crate::contract::Execution;
use crate::sync::lock;

/// The trace keeps the start of a long run; the totals cover all of it.
const MOST_SPANS: usize = 200_000;
const CONSUMER_WAIT: &str = "consumer waits";

pub(super) struct Recorder {
    start: Instant,
    log: Mutex<Log>,
}

#[derive(Default)]
struct Log {
    stages: Vec<Total>,
    waited: Duration,
    threads: Vec<(ThreadId, String)>,
    spans: Vec<Span>,
}

struct Total {
    name: Arc<str>,
    backend: Option<Arc<str>>,
    execution: Execution,
    busy: Duration,
    rows: u64,
}

#[derive(Clone, Debug)]
struct Span {
    name: Arc<str>,
    thread: usize,
    start: Duration,
    duration: Duration,
    rows: usize,
}

/// What a profiled pass measured. `Display` gives a table.
#[derive(Clone, Debug, Serialize)]
pub struct Profile {
    /// The length of the pass.
    pub seconds: f64,
    /// The rows or batches that were delivered.
    pub delivered: u64,
    /// How long the consumer waited for them.
    pub waited_seconds: f64,
    /// The native threads.
    pub threads: usize,
    /// Each source, transform and batch, the busiest first.
    pub stages: Vec<StageTime>,
    /// The seconds in the kernels of each back end, summed over threads.
    pub backends: BTreeMap<String, f64>,
    /// The stage that limits the rate, or `consumer`.
    pub bottleneck: String,
    /// What to do about it.
    pub advice: String,
    #[serde(skip)]
    spans: Vec<Span>,
    #[serde(skip)]
    thread_names: Vec<String>,
}

/// The time in one stage.
#[derive(Clone, Debug, Serialize)]
pub struct StageTime {
    /// Fused transforms are one stage.
    pub name: String,
    /// Where it ran, if it is made of kernels.
    pub backend: Option<String>,
    /// Summed over threads.
    pub seconds: f64,
    /// The rows that it worked on, including those that were computed ahead.
    pub rows: u64,
    /// How many threads or processes can be in it at once.
    pub workers: usize,
}

impl Recorder {
    pub fn new() -> Self {
        Self { start: Instant::now(), log: Mutex::default() }
    }

    pub fn record(
        &self,
        name: &Arc<str>,
        backend: Option<&Arc<str>>,
        execution: Execution,
        start: Instant,
        rows: usize,
    ) {
        let duration = start.elapsed();
        let mut log = lock(&self.log);
        let known = log.stages.iter().position(|total| total.name == *name).unwrap_or(log.stages.len());
        if known == log.stages.len() {
            let (name, backend) = (name.clone(), backend.cloned());
            log.stages.push(Total { name, backend, execution, busy: Duration::ZERO, rows: 0 });
        }
        log.stages[known].busy += duration;
        log.stages[known].rows += rows as u64;
        log.trace(name.clone(), start - self.start, duration, rows);
    }

    pub fn record_wait(&self, start: Instant) {
        let duration = start.elapsed();
        let mut log = lock(&self.log);
        log.waited += duration;
        log.trace(CONSUMER_WAIT.into(), start - self.start, duration, 0);
    }

    pub fn report(&self, delivered: u64, threads: usize) -> Profile {
        let log = lock(&self.log);
        let seconds = self.start.elapsed().as_secs_f64();
        let workers = |total: &Total| match total.execution {
            Execution::Native => threads,
            Execution::Foreign { workers, .. } => workers,
        };
        let mut totals: Vec<_> = log.stages.iter().collect();
        totals.sort_by_key(|total| std::cmp::Reverse(total.busy));
        // Native stages share the threads, so together they are one resource; each foreign stage is its own.
        let is_native = |total: &Total| total.execution == Execution::Native;
        let native: Duration = totals.iter().filter(|total| is_native(total)).map(|total| total.busy).sum();
        let load = |total: &Total| {
            if is_native(total) { native } else { total.busy }.as_secs_f64() / workers(total) as f64
        };
        let limiting = totals.iter().rev().max_by(|a, b| load(a).total_cmp(&load(b)));
        let (bottleneck, advice) = match limiting {
            Some(total) if log.waited.as_secs_f64() > 0.1 * seconds => {
                (&*total.name, advise(total, load(total) / seconds))
            }
            _ => ("consumer", "The pipeline keeps up: the consumer hardly waits for it."),
        };
        let stage = |total: &&Total| StageTime {
            name: total.name.to_string(),
            backend: total.backend.as_deref().map(str::to_owned),
            seconds: total.busy.as_secs_f64(),
            rows: total.rows,
            workers: workers(total),
        };
        let mut backends = BTreeMap::new();
        for (backend, busy) in totals.iter().filter_map(|total| Some((total.backend.as_deref()?, total.busy)))
        {
            *backends.entry(backend.to_owned()).or_default() += busy.as_secs_f64();
        }
        Profile {
            seconds,
            delivered,
            waited_seconds: log.waited.as_secs_f64(),
            threads,
            stages: totals.iter().map(stage).collect(),
            backends,
            bottleneck: bottleneck.to_owned(),
            advice: advice.to_owned(),
            spans: log.spans.clone(),
            thread_names: log.threads.iter().map(|(_, name)| name.clone()).collect(),
        }
    }
}

fn advise(total: &Total, utilisation: f64) -> &'static str {
    match total.execution {
        _ if utilisation < 0.5 => {
            "No stage is busy even half of the time. Raise the memory budget if batches are large; else the pass is \
             too short to judge, or waits in a serial step such as a shuffle window or sync_wait."
        }
        Execution::Native => {
            "The threads are busy. Give the pipeline more of them, cache() what comes before the first random step, \
             or shrink the data earlier. If the stage is a source, storage is the limit."
        }
        Execution::Foreign { remote: true, .. } => {
            "Its worker processes are busy. Raise its num_parallel_workers, or replace it by a native transform."
        }
        Execution::Foreign { remote: false, .. } => {
            "It runs in the main process. Use worker processes (python_multiprocessing, with num_parallel_workers \
             above 1), move the work of a generator into a map, or replace it by a native transform."
        }
    }
}

impl Log {
    fn trace(&mut self, name: Arc<str>, start: Duration, duration: Duration, rows: usize) {
        if self.spans.len() == MOST_SPANS {
            return;
        }
        let current = std::thread::current();
        let thread =
            self.threads.iter().position(|(id, _)| *id == current.id()).unwrap_or(self.threads.len());
        if thread == self.threads.len() {
            self.threads.push((current.id(), current.name().unwrap_or("consumer").to_owned()));
        }
        self.spans.push(Span { name, thread, start, duration, rows });
    }
}

impl Profile {
    /// The figures as JSON.
    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("a profile has only string keys")
    }

    /// Each chunk on each thread, in the Trace Event format that Perfetto opens.
    pub fn to_trace(&self) -> String {
        let micros = |duration: Duration| duration.as_nanos() as f64 / 1e3;
        let names = self.thread_names.iter().enumerate();
        let names = names.map(|(thread, name)| json!({"name": "thread_name", "ph": "M", "pid": 1, "tid": thread + 1, "args": {"name": name}}));
        let spans = self.spans.iter().map(|Span { name, thread, start, duration, rows }| {
            json!({"name": name, "ph": "X", "pid": 1, "tid": thread + 1, "ts": micros(*start), "dur": micros(*duration), "args": {"rows": rows}})
        });
        json!({"traceEvents": names.chain(spans).collect::<Vec<_>>()}).to_string()
    }
}

impl fmt::Display for Profile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { seconds, delivered, waited_seconds: waited, .. } = self;
        let share = 100.0 * waited / seconds;
        writeln!(
            f,
            "{delivered} delivered in {seconds:.3} s; the consumer waited {waited:.3} s ({share:.0} %)\n"
        )?;
        writeln!(
            f,
            "{:>9} {:>6} {:>10} {:>10} {:>8}  stage",
            "seconds", "share", "rows", "us/row", "workers"
        )?;
        let busy: f64 = self.stages.iter().map(|stage| stage.seconds).sum();
        for StageTime { name, seconds, rows, workers, .. } in &self.stages {
            let (share, each) = (100.0 * seconds / busy, 1e6 * seconds / (*rows).max(1) as f64);
            writeln!(f, "{seconds:>9.3} {share:>5.0}% {rows:>10} {each:>10.2} {workers:>8}  {name}")?;
        }
        write!(f, "\nBottleneck: {}\n{}", self.bottleneck, self.advice)
    }
}
