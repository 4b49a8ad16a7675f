//! A job's hold on one cache, which it lets go of when the server does.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, RwLock};

use super::link::{Fault, Link};
use super::shared_key;
use crate::cache::{CacheOptions, Server};
use crate::contract::{Contents, Shelf};
use crate::error::{Error, Result};
use crate::sync::{read_lock, write_lock};
use crate::tensor::Tensor;

/// What the user of a [`DatasetCache`](crate::cache::DatasetCache) has been told already.
#[derive(Default)]
pub(in crate::cache) struct Warnings {
    lost: AtomicBool,
    full: AtomicBool,
    damaged: AtomicBool,
    objects: AtomicBool,
}

impl Warnings {
    fn tell(&self, fault: &Fault) {
        let (told, message) = match fault {
            Fault::Lost(_) => (&self.lost, "rows are computed without the cache"),
            Fault::Full => {
                (&self.full, "the cache is full; rows that it does not hold are computed in every epoch")
            }
            Fault::Damaged => (&self.damaged, "the cache has damaged rows, which are computed again"),
            Fault::Objects => {
                (&self.objects, "rows that hold objects, such as dicts, cannot go to the cache server")
            }
        };
        match fault {
            _ if told.swap(true, Ordering::Relaxed) => {}
            Fault::Lost(cause) => log::warn!("{cause}; {message}"),
            _ => log::warn!("{message}"),
        }
    }
}

pub(in crate::cache) struct Attachment {
    pub key: u128,
    /// Dropping it gives the memory back, once the rows that are under way are gone too.
    link: RwLock<Option<Link>>,
    warnings: Arc<Warnings>,
    process: u32,
}

impl Attachment {
    /// Fails only for options that the server cannot honour. Without a server, it holds no rows.
    pub fn new(
        server: Server,
        options: &CacheOptions,
        contents: &Contents,
        warnings: Arc<Warnings>,
    ) -> Result<Self> {
        let link =
            Link::new(server, options, contents).map_err(|cause| warnings.tell(&Fault::Lost(cause))).ok();
        if options.spilling && link.as_ref().is_some_and(|link| !link.has_spill_dir) {
            return Err(Error::pipeline(format_args!(
                "spilling is on, but the cache server on port {} was started without --spilldir",
                server.port()
            )));
        }
        Ok(Self { key: shared_key(contents), link: RwLock::new(link), warnings, process: std::process::id() })
    }

    /// Readies it for another run, and returns whether it can serve one. A forked child needs its own connection.
    pub fn start_anew(&self) -> bool {
        self.process == std::process::id()
            && self.with_link(|link| link.check().map(|()| link.forget_refusals())).is_some()
    }

    fn with_link<T>(&self, work: impl FnOnce(&Link) -> Result<T, Fault>) -> Option<T> {
        let outcome = work(read_lock(&self.link).as_ref()?);
        let fault = match outcome {
            Ok(value) => return Some(value),
            Err(fault) => fault,
        };
        self.warnings.tell(&fault);
        if let Fault::Lost(_) = fault {
            *write_lock(&self.link) = None;
        }
        None
    }
}

impl Shelf for Attachment {
    fn get(&self, index: u64, cells: &mut Vec<Tensor>) -> bool {
        self.with_link(|link| link.get(index, cells)).unwrap_or(false)
    }

    fn has(&self, index: u64) -> bool {
        self.with_link(|link| Ok(link.has(index))).unwrap_or(false)
    }

    fn put(&self, index: u64, row: Vec<Tensor>) -> bool {
        self.with_link(|link| link.put(index, &row)).is_some()
    }

    fn claim(&self, index: u64) -> bool {
        self.with_link(|link| Ok(link.claim(index))).unwrap_or(true)
    }

    fn release(&self, index: u64) {
        self.with_link(|link| Ok(link.release(index)));
    }

    fn refresh(&self) {
        self.with_link(Link::check);
    }
}
