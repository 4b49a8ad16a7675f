//! Questions about a dataset. None of them moves it on by an epoch.

use super::{Batches, Dataset};
use crate::engine::plan::{BatchSize, Batching, Kind, Plan};
use crate::engine::{Settings, passes, runtime};
use crate::error::Result;
use crate::tensor::Schema;

impl Dataset {
    /// The columns, with what is known of their types and shapes.
    pub fn schema(&self) -> &Schema {
        &self.plan.schema
    }

    /// The rows or batches of an epoch, if the plan knows them. [`ENDLESS`](crate::engine::order::ENDLESS) if
    /// there is no end. Record files are scanned for it, unless their offset tables are stored.
    pub fn known_count(&self) -> Result<Option<u64>> {
        Ok(passes::canonical(&self.plan, &self.settings())?.counted()?.len)
    }

    /// The rows or batches of an epoch. If the plan does not know them, they are counted in a pass that computes
    /// only what decides their number.
    pub fn count(&self) -> Result<u64> {
        match self.known_count()? {
            Some(count) => Ok(count),
            None => self.rows_to_count()?.try_fold(0, |count, row| row.map(|_| count + 1)),
        }
    }

    /// A pass over the rows without their columns.
    pub fn rows_to_count(&self) -> Result<Batches> {
        Ok(self.aside(self.plan.then(Kind::Project(Vec::new()))?, self.settings())?.once())
    }

    /// A pass over the first epoch that computes little ahead, and shows its rows to no hook.
    pub fn peek(&self) -> Result<Batches> {
        Ok(self.aside(self.plan.clone(), Settings { memory_budget: 0, ..self.settings() })?.once())
    }

    fn aside(&self, plan: Plan, settings: Settings) -> Result<Dataset> {
        let plan = plan.rewrite(&mut |node| {
            Ok(if matches!(node.kind, Kind::Hook(_)) { node.input().clone() } else { node })
        })?;
        Ok(Self { seed: Some(self.seed()?), settings: Some(settings), ..Self::from(plan) })
    }

    /// The name and label of each class of the first source, if it has classes.
    pub fn classes(&self) -> Option<Vec<(String, i64)>> {
        match &self.plan.nodes().find(|node| node.inputs.is_empty())?.kind {
            Kind::Source(source) => Some(source.classes()?.indexing()),
            _ => None,
        }
    }

    /// How the last batch step chooses its rows, if there is one.
    pub fn batch_size(&self) -> Option<&BatchSize> {
        self.plan.nodes().take_while(|node| !node.inputs.is_empty()).find_map(|node| match &node.kind {
            Kind::Batch(Batching { size, .. }) => Some(size),
            _ => None,
        })
    }

    /// The plan before and after the passes, the seed, and how the pipeline resumes.
    pub fn explain(&self) -> Result<String> {
        runtime::explain(&self.plan, &self.settings(), self.seed()?)
    }
}
