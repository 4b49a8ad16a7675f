//! Object stores and web servers, behind calls that block. Requests run on threads that start with the first one.

mod ahead;
mod disk;
mod fault;
mod reading;
mod stores;

use std::ffi::OsString;
use std::io;
use std::path::Path;
use std::sync::{LazyLock, OnceLock, mpsc};

pub(super) use ahead::is_announced;
pub(crate) use ahead::{Claim, Downloads};
use fault::Fault;
pub(super) use fault::is_fault;
use futures_util::{StreamExt, TryStreamExt};
use object_store::{ObjectMeta, ObjectStoreExt};
pub(super) use reading::{read_at, read_whole};
use tokio::runtime::Runtime;
use xxhash_rust::xxh3::xxh3_64;

use super::PerProcess;
use super::object::Version;
use super::place::is_web;

/// All that a process keeps for its requests. A forked child starts anew.
#[derive(Default)]
struct Client {
    runtime: OnceLock<Result<Runtime, Fault>>,
    stores: stores::Stores,
    announced: ahead::Announced,
}

static CLIENT: LazyLock<PerProcess<Client>> = LazyLock::new(PerProcess::default);

fn runtime() -> Result<&'static Runtime, Fault> {
    let start = || {
        // A thread takes in about a gigabyte a second, which is what two to four cores can decode.
        let threads = std::thread::available_parallelism().map_or(1, |cores| cores.get().div_ceil(4)).min(8);
        let mut builder = tokio::runtime::Builder::new_multi_thread();
        builder.worker_threads(threads).max_blocking_threads(16).thread_name("forebay-storage");
        builder.on_thread_start(wait_for_turns).enable_all().build().map_err(Fault::new)
    };
    CLIENT.get().runtime.get_or_init(start).as_ref().map_err(Fault::clone)
}

/// Keeps this thread from pushing a worker off its core whenever a packet comes. It then takes in many replies at a
/// time, and the worker keeps its caches.
fn wait_for_turns() {
    #[cfg(target_os = "linux")]
    // SAFETY: all zeros are a valid `sched_param`, and the call only reads it.
    unsafe {
        libc::sched_setscheduler(0, libc::SCHED_BATCH, &std::mem::zeroed());
    }
}

/// Unlike `block_on`, this also works on a thread of the user's own runtime.
fn wait<T: Send + 'static>(
    work: impl Future<Output = Result<T, Fault>> + Send + 'static,
) -> Result<T, Fault> {
    let (sender, receiver) = mpsc::sync_channel(1);
    runtime()?.spawn(async move { sender.send(work.await).ok() });
    receiver.recv().map_err(|_| Fault::new("the request ended without an answer"))?
}

/// Whether this process has made a request.
pub(super) fn is_in_use() -> bool {
    CLIENT.get().runtime.get().is_some()
}

fn version_of(object: &ObjectMeta) -> Version {
    let tag = object
        .e_tag
        .as_ref()
        .map(|tag| tag.trim_matches('"'))
        .filter(|tag| !tag.is_empty())
        .map_or_else(|| object.last_modified.timestamp().cast_unsigned(), |tag| xxh3_64(tag.as_bytes()));
    Version { size: object.size, tag }
}

/// Has the store of a URL follow the environment as it is now, for a source that is being opened.
pub(super) fn configure(url: &Path) -> io::Result<()> {
    Ok(CLIENT.get().stores.as_configured_now(url).map(drop)?)
}

/// The present version of an object, if there is one.
pub(super) fn version(url: &Path) -> io::Result<Option<Version>> {
    let (store, name) = CLIENT.get().stores.find(url)?;
    if name.is_root() {
        return Ok(None);
    }
    Ok(wait(async move {
        match store.objects.head(&name).await {
            Err(object_store::Error::NotFound { .. }) => Ok(None),
            found => Ok(Some(version_of(&found?))),
        }
    })?)
}

/// What lies directly in a folder: files with their versions, and folders.
pub(super) fn list(url: &Path) -> io::Result<Vec<(OsString, Option<Version>)>> {
    if is_web(url) {
        return Err(
            Fault::new("a web server's folders cannot be listed; name each file, or use s3://").into()
        );
    }
    let (store, folder) = CLIENT.get().stores.find(url)?;
    Ok(wait(async move {
        let found = store.listing(|| store.objects.list_with_delimiter(Some(&folder))).await?;
        // Consoles make a folder by storing an empty object under its name.
        let files = found.objects.iter().filter(|object| object.location != folder);
        let files = files.map(|object| (&object.location, Some(version_of(object))));
        let entries = files.chain(found.common_prefixes.iter().map(|folder| (folder, None)));
        Ok(entries.filter_map(|(name, version)| Some((name.filename()?.into(), version))).collect())
    })?)
}

/// Whether anything lies below this name.
pub(super) fn has_entries(url: &Path) -> io::Result<bool> {
    let (store, folder) = CLIENT.get().stores.find(url)?;
    Ok(wait(async move {
        let first = || store.objects.list(Some(&folder)).take(1).try_collect::<Vec<_>>();
        Ok(!store.listing(first).await?.is_empty())
    })?)
}

/// Stores an object, which appears whole or not at all.
pub(crate) fn put(url: &Path, bytes: Vec<u8>) -> io::Result<()> {
    let (store, name) = CLIENT.get().stores.find(url)?;
    Ok(wait(async move { Ok(store.objects.put(&name, bytes.into()).await.map(drop)?) })?)
}
