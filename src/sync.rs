//! Locks that outlive a panic, and the primitives of the pool.
//!
//! Users' code never runs under these locks, so a poisoned one still guards sound data.
//!
//! The pool takes all its primitives from here, so that `tests/pool` can put a model checker's in their place.

pub(crate) use std::sync::{Condvar, Mutex, MutexGuard, atomic};
use std::sync::{PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};
pub(crate) use std::thread;

#[cfg(feature = "engine")]
pub(crate) use crossbeam_utils::sync::{Parker, Unparker};

pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(crate) fn wait<'a, T>(condition: &Condvar, guard: MutexGuard<'a, T>) -> MutexGuard<'a, T> {
    condition.wait(guard).unwrap_or_else(PoisonError::into_inner)
}

pub(crate) fn read_lock<T>(lock: &RwLock<T>) -> RwLockReadGuard<'_, T> {
    lock.read().unwrap_or_else(PoisonError::into_inner)
}

pub(crate) fn write_lock<T>(lock: &RwLock<T>) -> RwLockWriteGuard<'_, T> {
    lock.write().unwrap_or_else(PoisonError::into_inner)
}
