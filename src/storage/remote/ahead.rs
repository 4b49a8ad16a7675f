//! Downloading what rows will need before a worker asks for it.
//!
//! Each announced read has an entry that leads to its download. A read takes its entry away, and a download's bytes
//! leave the budget with its last entry.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, OnceLock, Weak};

use tokio::sync::{OnceCell, OwnedSemaphorePermit, Semaphore, mpsc};

use super::reading::{LONGEST_REQUEST, Part, download};
use super::{CLIENT, Fault, runtime, wait};
use crate::storage::object::{Object, Wanted};
use crate::sync::lock;

/// Each takes a descriptor, of which a process often has only 1,024.
const MOST_REQUESTS: usize = 256;
/// Downloading this many unwanted bytes costs less than another request.
const WIDEST_GAP: u64 = 32 << 10;
/// The budget counts in these, so that it fits a semaphore.
const UNIT: u64 = 1 << 10;

pub(super) struct Download {
    object: Object,
    span: Range<u64>,
    outcome: OnceCell<Result<Part, Fault>>,
    budget: OnceLock<OwnedSemaphorePermit>,
}

impl Download {
    async fn outcome(&self) -> Result<Part, Fault> {
        self.outcome.get_or_init(|| download(&self.object, self.span.clone())).await.clone()
    }

    /// Whether it has failed already. The store may have recovered since.
    pub fn has_failed(&self) -> bool {
        self.outcome.get().is_some_and(Result::is_err)
    }

    /// If its turn has not come, it starts now, so that no reader ever waits for the budget.
    pub fn wait(self: Arc<Self>) -> Result<Part, Fault> {
        self.outcome.get().cloned().unwrap_or_else(|| wait(async move { self.outcome().await }))
    }
}

/// An object's key, where the read starts, and a number that rises with each announcement.
type Key = (u128, u64, u64);

pub(super) struct Announced {
    entries: Mutex<BTreeMap<Key, Arc<Download>>>,
    serial: AtomicU64,
    requests: Arc<Semaphore>,
}

impl Default for Announced {
    fn default() -> Self {
        let requests = Arc::new(Semaphore::new(MOST_REQUESTS));
        Self { entries: Mutex::default(), serial: AtomicU64::default(), requests }
    }
}

impl Announced {
    /// The oldest download for a read that starts here. Its other reads within the span count as made.
    pub fn take(&self, object: u128, span: Range<u64>) -> Option<Arc<Download>> {
        let mut entries = lock(&self.entries);
        let found = entries.range((object, span.start, 0)..=(object, span.start, u64::MAX)).next()?.1.clone();
        let within = (object, span.start, 0)..(object, span.end, 0);
        entries.extract_if(within, |_, download| Arc::ptr_eq(download, &found)).for_each(drop);
        Some(found)
    }
}

pub(in crate::storage) fn is_announced(object: &Object) -> bool {
    let reads = (object.key, 0, 0)..=(object.key, u64::MAX, u64::MAX);
    lock(&CLIENT.get().announced.entries).range(reads).next().is_some()
}

/// Keeps some announced reads alive. Dropping it gives up those that were not made.
pub(crate) struct Claim(Vec<Key>, u32);

impl Claim {
    pub fn reads(&self) -> usize {
        self.0.len()
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        if self.1 == std::process::id() {
            let mut entries = lock(&CLIENT.get().announced.entries);
            self.0.iter().for_each(|key| drop(entries.remove(key)));
        }
    }
}

/// Downloads that start in order, as far as a budget of bytes allows.
pub(crate) struct Downloads(mpsc::UnboundedSender<Weak<Download>>);

impl Downloads {
    pub fn new(budget: usize) -> Self {
        let (sender, receiver) = mpsc::unbounded_channel();
        // Without threads, each read reports that.
        if let Ok(runtime) = runtime() {
            runtime.spawn(start_in_order(receiver, (budget as u64 / UNIT).clamp(1, 1 << 24)));
        }
        Self(sender)
    }

    /// Announces reads. Those that lie close together become one request, and long ones several.
    pub fn start(&self, wanted: Wanted) -> Claim {
        let announced = &CLIENT.get().announced;
        let serial = announced.serial.fetch_add(1, Ordering::Relaxed);
        let (mut keys, mut entries) = (Vec::new(), Vec::new());
        for Request { object, span, reads, .. } in requests(&wanted.0) {
            let download =
                Download { object: object.clone(), span, outcome: OnceCell::new(), budget: OnceLock::new() };
            let download = Arc::new(download);
            self.0.send(Arc::downgrade(&download)).ok();
            keys.extend(reads.iter().map(|&start| (object.key, start, serial)));
            entries.resize(keys.len(), download);
        }
        lock(&announced.entries).extend(keys.iter().copied().zip(entries));
        Claim(keys, std::process::id())
    }
}

async fn start_in_order(mut queue: mpsc::UnboundedReceiver<Weak<Download>>, units: u64) {
    let budget = Arc::new(Semaphore::new(units as usize));
    // An object of unknown size is taken to be like the ones before it.
    let usual_size = Arc::new(AtomicU64::new(LONGEST_REQUEST));
    while let Some(next) = queue.recv().await {
        let Some(span) = next.upgrade().map(|download| download.span.clone()) else { continue };
        let len =
            if span == Wanted::WHOLE { usual_size.load(Ordering::Relaxed) } else { span.end - span.start };
        let Ok(bytes) = budget.clone().acquire_many_owned(len.div_ceil(UNIT).min(units) as u32).await else {
            return;
        };
        let Ok(request) = CLIENT.get().announced.requests.clone().acquire_owned().await else { return };
        let (Some(download), usual_size) = (next.upgrade(), usual_size.clone()) else { continue };
        download.budget.get_or_init(|| bytes);
        tokio::spawn(async move {
            if let Ok(part) = download.outcome().await {
                let usual = usual_size.load(Ordering::Relaxed);
                usual_size.store((3 * usual + part.bytes.len() as u64) / 4, Ordering::Relaxed);
            }
            drop(request);
        });
    }
}

struct Request<'a> {
    object: &'a Object,
    span: Range<u64>,
    /// Where its reads start, and the position of the one that comes first.
    reads: Vec<u64>,
    first_needed: usize,
}

/// The requests that serve these reads, in the order in which they are needed.
fn requests(wanted: &[(Object, Range<u64>)]) -> Vec<Request<'_>> {
    let mut reads = Vec::with_capacity(wanted.len());
    for (position, (object, span)) in wanted.iter().enumerate() {
        let step = if *span == Wanted::WHOLE { u64::MAX } else { LONGEST_REQUEST };
        let pieces =
            span.clone().step_by(step as usize).map(|start| start..span.end.min(start.saturating_add(step)));
        reads.extend(pieces.map(|piece| (object, piece, position)));
    }
    reads.sort_by_key(|(object, span, _)| (object.key, span.start));
    let mut requests = Vec::<Request>::new();
    for (object, span, position) in reads {
        let is_close = |last: &&mut Request| {
            last.object.key == object.key
                && span.start <= last.span.end.saturating_add(WIDEST_GAP)
                && (span.end <= last.span.end || span.end - last.span.start <= LONGEST_REQUEST)
        };
        match requests.last_mut().filter(is_close) {
            Some(last) => {
                (last.span.end, last.first_needed) =
                    (last.span.end.max(span.end), last.first_needed.min(position));
                last.reads.push(span.start);
            }
            None => requests.push(Request { object, reads: vec![span.start], span, first_needed: position }),
        }
    }
    requests.sort_by_key(|request| request.first_needed);
    requests
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;

    #[test]
    fn close_reads_are_joined_and_long_ones_are_cut() {
        const FAR: u64 = 1 << 20;
        let [a, b] = ["s3://x/a", "s3://x/b"].map(|url| Object::any(Path::new(url).into(), 0));
        let wanted =
            [(&a, FAR..FAR + 9), (&b, 5..LONGEST_REQUEST + 7), (&a, 500..600), (&a, 0..100), (&a, 0..100)];
        let wanted = wanted.map(|(object, span)| (object.clone(), span));
        let found: Vec<_> =
            requests(&wanted).into_iter().map(|request| (request.span, request.reads)).collect();
        let cut = LONGEST_REQUEST + 5;
        let expected = [
            (FAR..FAR + 9, vec![FAR]),
            (5..cut, vec![5]),
            (cut..cut + 2, vec![cut]),
            (0..600, vec![0, 0, 500]),
        ];
        assert_eq!(found, expected);
    }
}
