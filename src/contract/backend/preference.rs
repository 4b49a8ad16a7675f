//! The user's choice of back ends.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::{Backend, Placed};
use crate::contract::{Member, Transform};

/// Back ends, the most wanted first. The CPU follows them all, so the default is the CPU alone.
#[derive(Clone, Default)]
pub struct Preference(Arc<Chosen>);

#[derive(Default)]
struct Chosen {
    backends: Vec<Arc<dyn Backend>>,
    has_warned: [AtomicBool; 2],
}

/// What a back end leaves to others, although it supports the kernels.
#[derive(Clone, Copy)]
pub(super) enum Left {
    Run,
    Row,
}

impl Preference {
    /// These back ends, in this order. The catalog finds them by name.
    pub fn new(backends: impl IntoIterator<Item = Arc<dyn Backend>>) -> Self {
        Self(Arc::new(Chosen { backends: backends.into_iter().collect(), ..Chosen::default() }))
    }

    /// The back ends, in order.
    pub fn backends(&self) -> &[Arc<dyn Backend>] {
        &self.0.backends
    }

    /// Their names.
    pub fn names(&self) -> Vec<&str> {
        self.backends().iter().map(|backend| backend.name()).collect()
    }

    /// The transform with this preference in place of its pipeline's.
    pub fn place(&self, transform: impl Transform) -> Placed {
        Placed::new(Member::new(transform), self.clone())
    }

    /// Tells the user, the first time that it happens.
    pub(super) fn warn(&self, left: Left, message: fmt::Arguments) {
        if !self.0.has_warned[left as usize].swap(true, Ordering::Relaxed) {
            log::warn!("{message}");
        }
    }
}

impl PartialEq for Preference {
    fn eq(&self, other: &Self) -> bool {
        let address = |backend: &Arc<dyn Backend>| Arc::as_ptr(backend).addr();
        self.backends().iter().map(address).eq(other.backends().iter().map(address))
    }
}

impl fmt::Debug for Preference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.names().fmt(f)
    }
}
