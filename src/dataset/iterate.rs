//! Reading a dataset, one epoch at a time.

use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use super::{Batch, Dataset};
use crate::engine::runtime::{Parking, Pass, PassOptions, Profile, State, Step, Stride};
use crate::error::{Error, Result, require};
use crate::tensor::Schema;

/// One pass over a dataset. It starts with the first batch that is asked for; dropping it ends its work.
///
/// After the error of a bad sample it goes on with the next batch. After any error that ends the pass, such as
/// a stream's, it gives `None`, and [`Batches::failure`] keeps that error.
pub struct Batches {
    dataset: Dataset,
    schema: Arc<Schema>,
    parking: Parking,
    passes_to_follow: u64,
    profiled: bool,
    stride: Option<Stride>,
    pass: Option<Pass>,
    failure: Option<Error>,
}

/// The passes of a training run. Each epoch's first batches are computed while the one before ends.
pub struct Epochs {
    dataset: Dataset,
    parking: Parking,
    left: u64,
}

impl Dataset {
    /// The next epoch, or what a loaded state leaves of one.
    ///
    /// Once it ends, the first batches of the epoch after it are kept ready until the dataset is dropped. That
    /// is left out if the pipeline has foreign code, whose state the caller may change between epochs.
    pub fn iter(&self) -> Batches {
        let is_native = !self.plan.nodes().any(|node| node.kind.is_foreign());
        self.pass(self.parking.clone(), if is_native { u64::MAX } else { 0 })
    }

    /// The next `count` epochs, or with `None` endless ones. Nothing is computed past the last.
    pub fn epochs(&self, count: impl Into<Option<u64>>) -> Epochs {
        Epochs { dataset: self.clone(), parking: Parking::default(), left: count.into().unwrap_or(u64::MAX) }
    }

    fn pass(&self, parking: Parking, passes_to_follow: u64) -> Batches {
        let schema = Arc::new(self.plan.schema.clone());
        Batches {
            dataset: self.clone(),
            schema,
            parking,
            passes_to_follow,
            profiled: false,
            stride: None,
            pass: None,
            failure: None,
        }
    }

    /// A pass over the first epoch that is measured, for [`Batches::profile`]. The dataset stays where it is.
    pub fn profiled(&self) -> Result<Batches> {
        Ok(Batches { profiled: true, ..self.with_seed(self.seed()?).once() })
    }

    /// A lone pass, after which nothing is kept.
    pub(super) fn once(&self) -> Batches {
        self.pass(Parking::default(), 0)
    }
}

impl IntoIterator for &Dataset {
    type Item = Result<Batch>;
    type IntoIter = Batches;

    fn into_iter(self) -> Batches {
        self.iter()
    }
}

impl Iterator for Epochs {
    type Item = Batches;

    fn next(&mut self) -> Option<Batches> {
        self.left = self.left.checked_sub(1)?;
        Some(self.dataset.pass(self.parking.clone(), self.left))
    }
}

impl Batches {
    pub(super) fn strided(self, stride: Option<Stride>) -> Self {
        Self { stride, ..self }
    }

    /// Where the time has gone so far, if the pass is profiled and has started.
    pub fn profile(&self) -> Option<Profile> {
        self.pass.as_ref()?.profile()
    }

    /// What this pass has delivered.
    pub fn state(&self) -> Result<State> {
        require!(self.stride.is_none(), "a part of a pass has no state; the ledger of the whole has");
        self.pass.as_ref().map_or_else(|| self.dataset.state(), Pass::state)
    }

    /// The error that ended the pass early, if one did.
    pub fn failure(&self) -> Option<&Error> {
        self.failure.as_ref()
    }

    /// Whether the next batch can be had without waiting for any other thread.
    pub fn has_batch_at_hand(&self) -> bool {
        self.pass.as_ref().is_some_and(Pass::has_row_at_hand)
    }

    /// Like `next`, but gives up after about `timeout`, so that the caller can look for signals.
    pub fn next_within(&mut self, timeout: Duration) -> Poll<Option<Result<Batch>>> {
        if self.failure.is_some() {
            return Poll::Ready(None);
        }
        Poll::Ready(match self.started().map_or_else(Step::Failed, |pass| pass.next(timeout)) {
            Step::Row(tensors) => Some(Ok(Batch { schema: self.schema.clone(), tensors })),
            Step::BadRow(error) => Some(Err(error)),
            Step::Failed(error) => Some(Err(self.failure.insert(error).clone())),
            Step::End => None,
            Step::Timeout => return Poll::Pending,
        })
    }

    /// Like `next`, but calls `check` first and while it waits, and gives that one's error.
    pub(super) fn next_while(&mut self, check: &mut impl FnMut() -> Result<()>) -> Result<Option<Batch>> {
        loop {
            check()?;
            if let Poll::Ready(batch) = self.next_within(Duration::from_millis(50)) {
                return batch.transpose();
            }
        }
    }

    fn started(&mut self) -> Result<&mut Pass> {
        let Self { dataset, parking, passes_to_follow, profiled, stride, pass, .. } = self;
        if let Some(pass) = pass {
            return Ok(pass);
        }
        let (settings, seeding, parking) = (dataset.settings(), dataset.seeding(), parking.clone());
        let options = PassOptions {
            settings,
            seeding,
            parking,
            passes_to_follow: *passes_to_follow,
            profiled: *profiled,
            stride: *stride,
        };
        Ok(pass.insert(dataset.session.begin(options)?))
    }
}

impl Iterator for Batches {
    type Item = Result<Batch>;

    fn next(&mut self) -> Option<Result<Batch>> {
        loop {
            if let Poll::Ready(batch) = self.next_within(Duration::from_secs(60)) {
                return batch;
            }
        }
    }
}
