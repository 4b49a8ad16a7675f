//! Holding a pipeline back until the training loop has fed something into it.

use std::sync::{Arc, Mutex};
use std::task::Waker;
use std::time::Duration;

use crate::engine::plan::Hook;
use crate::error::{Result, require};
use crate::sync::lock;

/// Lets a number of batches through `sync_wait`, and more with each [`Barrier::release`].
#[derive(Clone)]
pub struct Barrier(pub(super) Arc<Credit>);

pub(super) struct Credit {
    name: String,
    batches: u64,
    patience: Duration,
    account: Mutex<Account>,
}

#[derive(Default)]
struct Account {
    rows_per_batch: u64,
    released_batches: u64,
    admitted_rows: u64,
    waker: Option<Waker>,
}

impl Barrier {
    /// A barrier that starts each run with `batches` released. If the loop waits for a batch that is held back
    /// for longer than `patience`, that is an error.
    pub fn new(name: &str, batches: u64, patience: Duration) -> Result<Self> {
        require!(batches > 0, "a barrier must let at least one batch through");
        Ok(Self(Arc::new(Credit { name: name.to_owned(), batches, patience, account: Mutex::default() })))
    }

    /// Lets more batches through: by default as many as at the start.
    pub fn release(&self, batches: Option<u64>) {
        let mut account = lock(&self.0.account);
        account.released_batches = account.released_batches.saturating_add(batches.unwrap_or(self.0.batches));
        account.waker.iter().for_each(Waker::wake_by_ref);
    }
}

impl Hook for Credit {
    fn name(&self) -> String {
        format!("sync_wait({})", self.name)
    }

    fn start(&self, rows_per_batch: u64, waker: Waker) -> Result<()> {
        *lock(&self.account) =
            Account { rows_per_batch, released_batches: self.batches, admitted_rows: 0, waker: Some(waker) };
        Ok(())
    }

    fn admit(&self, _: u64) -> Result<bool> {
        let mut account = lock(&self.account);
        let admitted =
            account.admitted_rows < account.released_batches.saturating_mul(account.rows_per_batch);
        account.admitted_rows += u64::from(admitted);
        Ok(admitted)
    }

    fn end(&self, _: u64) -> Result<()> {
        // A last batch that is not full has used up a whole release.
        let mut account = lock(&self.account);
        account.admitted_rows = account.admitted_rows.next_multiple_of(account.rows_per_batch.max(1));
        Ok(())
    }

    fn patience(&self) -> Duration {
        self.patience
    }
}
