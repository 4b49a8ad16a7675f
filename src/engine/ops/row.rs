//! A row on its way through the ops.

use super::on_error::Replaced;
use crate::error::{Error, ErrorKind, Result};
use crate::rng::derive;
use crate::tensor::{Spare, Tensor};

/// Which row this is, and which visit to it.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct RowKey {
    /// The number of the source.
    pub source: u64,
    pub index: u64,
    pub draw: u64,
}

impl RowKey {
    /// What keys the row's random streams.
    #[inline]
    pub fn hash(self) -> u64 {
        derive(derive(self.draw, self.source), self.index)
    }
}

#[derive(Clone, Default)]
pub(crate) struct Row {
    /// One tensor for each column. Those of a failed row mean nothing.
    pub cells: Vec<Tensor>,
    pub key: RowKey,
    pub error: Option<Error>,
    /// A bit for each column that was written straight into the batch.
    pub placed: u64,
    /// The bad samples that this row, or rows in it, replace. They are counted when it leaves its stage, which
    /// happens in order.
    pub replaces: Vec<Replaced>,
}

impl Row {
    pub fn failed(key: RowKey, error: Error) -> Self {
        Self { key, error: Some(error), ..Self::default() }
    }

    /// Fails if the row has met an I/O fault. An op whose number of rows depends on their contents must end there:
    /// the rows after it would take other places than they do on a resume, or on a rank that was spared.
    #[inline]
    pub fn check_fault(&self) -> Result<()> {
        self.error.as_ref().filter(|error| error.kind() == ErrorKind::Io).cloned().map_or(Ok(()), Err)
    }

    pub fn footprint(&self) -> usize {
        size_of::<Self>() + self.cells.iter().map(Tensor::footprint).sum::<usize>()
    }

    /// Empties the row and keeps its memory for the next.
    #[inline]
    pub fn clear(&mut self, spare: &mut Spare) {
        while let Some(cell) = self.cells.pop() {
            cell.retire(spare);
        }
        (self.error, self.placed) = (None, 0);
        self.replaces.clear();
    }

    /// A copy that shares its tensors' memory with this row.
    pub fn share(&mut self) -> Self {
        self.cells.iter_mut().for_each(|cell| *cell = std::mem::take(cell).into_shared());
        self.clone()
    }

    /// Appends the cells of a row that is zipped to this one.
    pub fn join(&mut self, other: &mut Row) {
        self.cells.append(&mut other.cells);
        self.replaces.append(&mut other.replaces);
        self.error = self.error.take().or(other.error.take());
    }
}
