//! `src/sync.rs`, over shuttle.

use std::sync::{Arc, PoisonError};
use std::time::Duration;

pub(crate) use shuttle::sync::{Condvar, Mutex, MutexGuard, atomic};

pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(crate) fn wait<'a, T>(condition: &Condvar, guard: MutexGuard<'a, T>) -> MutexGuard<'a, T> {
    condition.wait(guard).unwrap_or_else(PoisonError::into_inner)
}

/// crossbeam's: one token, which `unpark` leaves and `park` takes.
pub(crate) struct Parker(Unparker);

#[derive(Clone, Default)]
pub(crate) struct Unparker(Arc<(Mutex<bool>, Condvar)>);

impl Parker {
    pub fn new() -> Self {
        Self(Unparker::default())
    }

    pub fn unparker(&self) -> &Unparker {
        &self.0
    }

    pub fn park(&self) {
        let (token, left) = &*self.0.0;
        let mut token = lock(token);
        while !std::mem::take(&mut *token) {
            token = wait(left, token);
        }
    }

    pub fn park_timeout(&self, _: Duration) {
        self.park();
    }
}

impl Unparker {
    pub fn unpark(&self) {
        *lock(&self.0.0) = true;
        self.0.1.notify_one();
    }
}

/// shuttle's handles cannot tell whether their thread has finished.
pub(crate) mod thread {
    pub struct Builder(shuttle::thread::Builder);
    pub struct JoinHandle<T>(shuttle::thread::JoinHandle<T>);

    impl Builder {
        pub fn new() -> Self {
            Self(shuttle::thread::Builder::new())
        }

        pub fn name(self, name: String) -> Self {
            Self(self.0.name(name))
        }

        pub fn stack_size(self, _: usize) -> Self {
            self
        }

        pub fn spawn(self, work: impl FnOnce() + Send + 'static) -> std::io::Result<JoinHandle<()>> {
            self.0.spawn(work).map(JoinHandle)
        }
    }

    impl<T> JoinHandle<T> {
        pub fn is_finished(&self) -> bool {
            false
        }

        pub fn join(self) -> std::thread::Result<T> {
            self.0.join()
        }
    }
}
