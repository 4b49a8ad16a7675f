//! Building a vocabulary from a dataset.

use std::sync::Arc;

use super::{Columns, Dataset};
use crate::contract::Transform;
use crate::engine::order::ENDLESS;
use crate::error::{Result, require};
use crate::text::{Counter, Selection, Vocab};

impl Dataset {
    /// Counts the strings in these columns over one epoch, on all threads. The most frequent token gets the
    /// lowest id, and ties go by code point. Memory grows with the distinct tokens alone.
    pub fn build_vocab(&self, columns: impl Columns, selection: &Selection) -> Result<Vocab> {
        self.build_vocab_while(columns, selection, || Ok(()))
    }

    /// Like [`Dataset::build_vocab`]. It calls `check` often, and stops at its first error.
    pub fn build_vocab_while(
        &self,
        columns: impl Columns,
        selection: &Selection,
        mut check: impl FnMut() -> Result<()>,
    ) -> Result<Vocab> {
        selection.validate()?;
        require!(self.plan.len != Some(ENDLESS), "the dataset is endless; count its tokens before repeat()");
        let (columns, counter) = (columns.into_names(), Arc::new(Counter::default()));
        let steps: Vec<Arc<dyn Transform>> = vec![counter.clone()];
        let counting = self.project(columns.clone())?.map_to(columns, "counted", steps)?;
        let mut pass = counting.batch(1024)?.once();
        while pass.next_while(&mut check)?.is_some() {}
        counter.to_vocab(selection)
    }
}
