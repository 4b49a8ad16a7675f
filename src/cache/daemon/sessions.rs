//! The sessions of a server, and their caches.

use std::collections::btree_map::{BTreeMap, Entry};
use std::net::Shutdown;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, Weak};

use super::no_session;
use super::storage::{Budget, Storage};
use crate::cache::SessionInfo;
use crate::cache::protocol::Reply;
use crate::sync::lock;

const MOST_SESSIONS: usize = 100_000;

pub(super) struct Sessions {
    port: u16,
    budget: Arc<Budget>,
    spill_dir: Option<PathBuf>,
    by_id: Mutex<BTreeMap<u32, Session>>,
}

#[derive(Default)]
struct Session {
    caches: BTreeMap<u128, Arc<Storage>>,
    clients: Vec<Weak<UnixStream>>,
}

impl Sessions {
    pub fn new(port: u16, budget: Budget, spill_dir: Option<PathBuf>) -> Self {
        Self { port, budget: Arc::new(budget), spill_dir, by_id: Mutex::default() }
    }

    fn by_id(&self) -> MutexGuard<'_, BTreeMap<u32, Session>> {
        lock(&self.by_id)
    }

    pub fn create(&self) -> Reply<u32> {
        let mut by_id = self.by_id();
        while by_id.len() < MOST_SESSIONS {
            let id = getrandom::u32().map_err(|error| error.to_string())?;
            if let (Entry::Vacant(entry), 1..) = (by_id.entry(id), id) {
                entry.insert(Session::default());
                return Ok(id);
            }
        }
        Err(format!("a cache server has at most {MOST_SESSIONS} sessions; destroy some"))
    }

    pub fn destroy(&self, id: u32) -> Reply<()> {
        let session = self.by_id().remove(&id).ok_or_else(|| no_session(id, self.port))?;
        for client in session.clients.iter().filter_map(Weak::upgrade) {
            _ = client.shutdown(Shutdown::Both);
        }
        session.caches.values().for_each(|storage| storage.remove_spill_file());
        Ok(())
    }

    /// The cache under a key, which is made if it is new. `client` is hung up on when the session is destroyed.
    pub fn attach(&self, id: u32, key: u128, client: &Arc<UnixStream>) -> Reply<Arc<Storage>> {
        let mut by_id = self.by_id();
        let session = by_id.get_mut(&id).ok_or_else(|| no_session(id, self.port))?;
        session.clients.retain(|client| client.strong_count() > 0);
        session.clients.push(Arc::downgrade(client));
        Ok(match session.caches.entry(key) {
            Entry::Occupied(entry) => entry.get().clone(),
            Entry::Vacant(entry) => {
                let spill_path =
                    self.spill_dir.as_ref().map(|folder| folder.join(format!("{id}-{key:032x}")));
                let storage = Storage::new(self.budget.clone(), spill_path)
                    .map_err(|error| format!("the cache server cannot make a cache: {error}"))?;
                entry.insert(Arc::new(storage)).clone()
            }
        })
    }

    pub fn list(&self) -> Vec<SessionInfo> {
        // Counting the rows of a large cache takes a moment, so it is not done under the lock.
        let sessions: Vec<_> =
            self.by_id().iter().map(|(&id, session)| (id, session.caches.clone())).collect();
        let describe = |(id, caches): (u32, BTreeMap<u128, Arc<Storage>>)| SessionInfo {
            id,
            caches: caches.iter().map(|(&key, storage)| (key, storage.stat())).collect(),
        };
        sessions.into_iter().map(describe).collect()
    }
}
