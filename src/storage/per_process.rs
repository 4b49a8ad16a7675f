//! State that a forked child does not inherit.

use std::sync::OnceLock;

/// One value for each process. A child starts from the default, and so never meets a lock that a thread of its
/// parent held at the fork.
pub struct PerProcess<T: Default> {
    process: u32,
    value: T,
    child: OnceLock<Box<Self>>,
}

impl<T: Default> Default for PerProcess<T> {
    fn default() -> Self {
        Self { process: std::process::id(), value: T::default(), child: OnceLock::new() }
    }
}

impl<T: Default> PerProcess<T> {
    /// This process's value.
    pub fn get(&self) -> &T {
        if self.process == std::process::id() {
            &self.value
        } else {
            self.child.get_or_init(Box::default).get()
        }
    }
}

impl<T: Default> Drop for PerProcess<T> {
    fn drop(&mut self) {
        // The parent's value may have been half changed at the fork.
        if self.process != std::process::id() {
            std::mem::forget(std::mem::take(&mut self.value));
        }
    }
}
