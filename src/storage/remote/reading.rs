//! Reading objects: from what was downloaded ahead, from what this thread read last, or by a request.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::io;
use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;
use object_store::GetOptions;

use super::disk::DiskCache;
use super::stores::Store;
use super::{CLIENT, Fault, version_of, wait};
use crate::storage::object::{Object, Version, Wanted};

/// A shorter request takes as long.
const SHORTEST_REQUEST: u64 = 64 << 10;
pub(super) const LONGEST_REQUEST: u64 = 4 << 20;
/// How many places of files a thread may go back and forth between, as among the columns of a table.
const RECENT_PARTS: usize = 8;
const RECENT_BYTES: usize = 8 << 20;
/// After a store has failed for good, a thread does not wait for it again row by row.
const OUTAGE: Duration = Duration::from_secs(1);

/// Downloaded bytes of an object.
#[derive(Clone)]
pub(super) struct Part {
    pub version: Version,
    pub start: u64,
    pub bytes: Bytes,
}

impl Part {
    fn span(&self) -> Range<u64> {
        self.start..self.start + self.bytes.len() as u64
    }
}

thread_local! {
    /// The latest comes first. Each has its object's key.
    static RECENT: RefCell<VecDeque<(u128, Part)>> = const { RefCell::new(VecDeque::new()) };
    static LAST_OUTAGE: RefCell<Option<(Instant, Fault)>> = const { RefCell::new(None) };
}

/// One request. An object of unknown size that turns out large comes without its bytes, which no budget has counted.
async fn request(
    store: &Store,
    name: &object_store::path::Path,
    object: &Object,
    span: Range<u64>,
) -> Result<Part, Fault> {
    let is_whole = span == Wanted::WHOLE || object.version.is_some_and(|version| span == (0..version.size));
    let options = GetOptions { range: (!is_whole).then(|| span.clone().into()), ..GetOptions::default() };
    let changed = || Fault::new(Version::CHANGED);
    let reply = match store.objects.get_opts(name, options).await {
        Err(error) if error.to_string().contains("416 Range Not Satisfiable") => return Err(changed()),
        reply => reply?,
    };
    let version = version_of(&reply.meta);
    if object.version.is_some_and(|known| known != version) {
        return Err(changed());
    }
    if object.version.is_none() && version.size > LONGEST_REQUEST {
        return Ok(Part { version, start: 0, bytes: Bytes::new() });
    }
    let bytes = reply.bytes().await?;
    if bytes.len() as u64 != span.end.min(version.size) - span.start {
        return Err(Fault::new("the store's reply is cut short"));
    }
    Ok(Part { version, start: span.start, bytes })
}

/// A span of an object, through the disk cache if there is one.
pub(super) async fn download(object: &Object, span: Range<u64>) -> Result<Part, Fault> {
    let (store, name) = CLIENT.get().stores.find(&object.url)?;
    let Some(disk) = &store.disk else { return request(&store, &name, object, span).await };
    let mut blocks = Wanted::WHOLE;
    if let Some(version) = object.version {
        let (store, key, wanted) = (Arc::clone(&store), object.key, span.clone());
        let kept = tokio::task::spawn_blocking(move || store.disk.as_ref()?.read(key, wanted));
        if let Ok(Some(bytes)) = kept.await {
            return Ok(Part { version, start: span.start, bytes: bytes.into() });
        }
        blocks = DiskCache::widened(span.clone(), version.size);
    }
    if !disk.takes_blocks() {
        return request(&store, &name, object, span).await;
    }
    let part = request(&store, &name, object, blocks).await?;
    let (key, kept) = (Object::new(object.url.clone(), part.version).key, part.clone());
    let keep = move || store.disk.as_ref().map(|disk| disk.write(key, kept.start, &kept.bytes));
    tokio::task::spawn_blocking(keep).await.ok();
    // A copy, since the budget has counted no more than the span.
    let wanted = (span.start - part.start) as usize..(span.end.min(part.span().end) - part.start) as usize;
    Ok(Part { start: span.start, bytes: Bytes::copy_from_slice(&part.bytes[wanted]), ..part })
}

/// The part that starts with a span, or holds its start.
fn part_at(object: &Object, span: Range<u64>) -> Result<Part, Fault> {
    let announced = CLIENT.get().announced.take(object.key, span.clone()).filter(|it| !it.has_failed());
    let lately = |found: &dyn Fn(&Part) -> bool| {
        RECENT.with_borrow_mut(|recent| {
            let position = recent.iter().position(|(key, part)| *key == object.key && found(part))?;
            recent.remove(position).map(|(_, part)| part)
        })
    };
    if let Some(part) = lately(&|part| part.span().contains(&span.start)) {
        return Ok(part);
    }
    if let Some((_, fault)) =
        LAST_OUTAGE.with_borrow(Option::clone).filter(|(since, _)| since.elapsed() < OUTAGE)
    {
        return Err(fault);
    }
    let outcome = announced.map(|download| download.wait()).unwrap_or_else(|| {
        // A thread that reads on, with short jumps or none, gets twice as much each time.
        let leads_here =
            |part: &Part| (part.start..=part.span().end + part.bytes.len() as u64).contains(&span.start);
        let ahead = lately(&leads_here).map_or(0, |part| 2 * part.bytes.len() as u64);
        let len = (span.end - span.start).max(ahead).clamp(SHORTEST_REQUEST, LONGEST_REQUEST);
        let span =
            object.version.map_or(Wanted::WHOLE, |version| span.start..version.size.min(span.start + len));
        let object = object.clone();
        wait(async move { download(&object, span).await })
    });
    if let Some(fault) = outcome.as_ref().err().filter(|fault| fault.is_outage) {
        LAST_OUTAGE.set(Some((Instant::now(), fault.clone())));
    }
    outcome
}

/// Fills `target` from an object whose version is known.
pub(in crate::storage) fn read_at(object: &Object, mut offset: u64, mut target: &mut [u8]) -> io::Result<()> {
    let end = offset.saturating_add(target.len() as u64);
    if object.version.is_none_or(|version| end > version.size) {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    while !target.is_empty() {
        let part = part_at(object, offset..end)?;
        let rest = &part.bytes[(offset - part.start) as usize..];
        let len = rest.len().min(target.len());
        target[..len].copy_from_slice(&rest[..len]);
        (offset, target) = (offset + len as u64, &mut target[len..]);
        RECENT.with_borrow_mut(|recent| {
            recent.push_front((object.key, part));
            let mut bytes = 0;
            let fitting = recent.iter().take(RECENT_PARTS).take_while(|(_, part)| {
                bytes += part.bytes.len();
                bytes <= RECENT_BYTES
            });
            recent.truncate(fitting.count());
        });
    }
    Ok(())
}

/// The present version of an object, and its bytes unless they are many.
pub(in crate::storage) fn read_whole(object: &Object) -> io::Result<(Version, Bytes)> {
    let part = part_at(object, Wanted::WHOLE)?;
    Ok((part.version, part.bytes))
}
