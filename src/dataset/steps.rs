//! The steps of a pipeline. Each fails at once on a bad parameter or column name.

use std::sync::Arc;

use super::closures::Closure;
use super::{Barrier, Columns, Dataset};
use crate::cache::MemoryStore;
use crate::contract::{RowStore, Transform, Transforms, single_input};
use crate::engine::order::{ENDLESS, Order, Part, PerClass, Shard, Weighted};
use crate::engine::passes::check_caches;
use crate::engine::plan::{
    BatchInfo, Batching, Cache, ErrorMode, Kind, Mapping, Packing, Plan, Probe, Tolerance, Unstacked,
};
use crate::error::{Error, Result, require};
use crate::rng::Rng;
use crate::tensor::{Schema, Spec, Tensor};

/// The sizes of the parts of a split.
#[derive(Clone, Debug)]
pub enum Sizes {
    /// Rows, which add up to the dataset's.
    Rows(Vec<u64>),
    /// Shares, which add up to 1.
    Fractions(Vec<f64>),
}

impl Dataset {
    /// Transforms columns in place.
    pub fn map(&self, columns: impl Columns, transforms: impl Transforms) -> Result<Self> {
        let columns = columns.into_names();
        self.map_to(columns.clone(), columns, transforms)
    }

    /// Turns the `inputs` into the `outputs`. As many outputs as inputs take their places; any other number
    /// comes first in the row.
    pub fn map_to(
        &self,
        inputs: impl Columns,
        outputs: impl Columns,
        transforms: impl Transforms,
    ) -> Result<Self> {
        self.map_with_masks(inputs, outputs, Vec::<String>::new(), transforms)
    }

    /// Like [`Dataset::map_to`], where some of the inputs are class masks. They follow the others' geometry with
    /// nearest sampling, and skip the steps that change values.
    pub fn map_with_masks(
        &self,
        inputs: impl Columns,
        outputs: impl Columns,
        masks: impl Columns,
        transforms: impl Transforms,
    ) -> Result<Self> {
        let mapping = Mapping {
            operations: transforms.into_list().into_iter().map(Into::into).collect(),
            inputs: inputs.into_names(),
            outputs: outputs.into_names(),
            masks: masks.into_names(),
        };
        self.then(Kind::Map(mapping.minding_masks(&self.plan).map_err(|error| error.in_operator("map"))?))
    }

    /// Like [`Dataset::map_to`], with a closure that gets the inputs and gives the outputs.
    pub fn map_with(
        &self,
        inputs: impl Columns,
        outputs: impl Columns,
        function: impl Fn(&[Tensor]) -> Result<Vec<Tensor>> + Send + Sync + 'static,
    ) -> Result<Self> {
        let (outputs, function) =
            (outputs.into_names(), move |inputs: &[Tensor], _: &mut Rng| function(inputs));
        let closure = Closure { name: "closure", is_random: false, outputs: outputs.len(), function };
        self.map_to(inputs, outputs, closure)
    }

    /// Keeps these columns, in this order.
    pub fn project(&self, columns: impl Columns) -> Result<Self> {
        self.then(Kind::Project(columns.into_names()))
    }

    /// Gives columns new names.
    pub fn rename(&self, old: impl Columns, new: impl Columns) -> Result<Self> {
        let (old, new) = (old.into_names(), new.into_names());
        require!(old.len() == new.len(), "{} columns cannot get {} names", old.len(), new.len());
        self.then(Kind::Rename(old.into_iter().zip(new).collect()))
    }

    /// Keeps the rows for which the predicate holds on these columns.
    pub fn filter(
        &self,
        columns: impl Columns,
        predicate: impl Fn(&[Tensor]) -> Result<bool> + Send + Sync + 'static,
    ) -> Result<Self> {
        let function = move |inputs: &[Tensor], _: &mut Rng| Ok([Tensor::scalar(predicate(inputs)?)]);
        self.filter_by(
            columns,
            Arc::new(Closure { name: "predicate", is_random: false, outputs: 1, function }),
        )
    }

    /// Keeps the rows for which a transform of these columns gives true.
    pub fn filter_by(&self, columns: impl Columns, predicate: Arc<dyn Transform>) -> Result<Self> {
        self.then(Kind::Filter(Probe { operation: predicate.into(), columns: columns.into_names() }))
    }

    /// Replaces each row by the rows of a dataset, which has the columns `outputs`.
    pub fn flat_map(
        &self,
        outputs: impl Columns,
        expand: impl Fn(&[Tensor]) -> Result<Dataset> + Send + Sync + 'static,
    ) -> Result<Self> {
        let function = move |row: &[Tensor], _: &mut Rng| Ok([expand(row)?.to_cell()?]);
        self.flat_map_by(
            outputs,
            Arc::new(Closure { name: "closure", is_random: false, outputs: 1, function }),
        )
    }

    /// Like [`Dataset::flat_map`], with a transform of whole rows that gives a [`Dataset::to_cell`].
    pub fn flat_map_by(&self, outputs: impl Columns, expand: Arc<dyn Transform>) -> Result<Self> {
        let schema = Schema::new(outputs.into_names().into_iter().map(|name| (name, Spec::default())))?;
        let columns = self.plan.schema.names().map(str::to_owned).collect();
        self.then(Kind::FlatMap(Probe { operation: expand.into(), columns }, schema))
    }

    /// The dataset as a tensor, for [`Dataset::flat_map_by`].
    pub fn to_cell(&self) -> Result<Tensor> {
        Tensor::from_objects(vec![Arc::new(self.plan.clone())], &[])
    }

    /// A new order of all rows in each epoch. The rows must be indexed.
    pub fn shuffle(&self) -> Result<Self> {
        self.then(Kind::Order(Order::Shuffle { buffer_size: None }))
    }

    /// Shuffles a stream in disjoint windows of `rows`. Indexed rows are shuffled globally all the same.
    pub fn shuffle_window(&self, rows: u64) -> Result<Self> {
        self.then(Kind::Order(Order::Shuffle { buffer_size: Some(rows) }))
    }

    /// Leaves out the first rows.
    pub fn skip(&self, count: u64) -> Result<Self> {
        self.then(Kind::Order(Order::Skip { count }))
    }

    /// Keeps the first rows.
    pub fn take(&self, count: u64) -> Result<Self> {
        self.then(Kind::Order(Order::Take { count }))
    }

    /// Makes one epoch of `count` passes, or with `None` of endless ones. Each has a new order and new draws.
    pub fn repeat(&self, count: impl Into<Option<u64>>) -> Result<Self> {
        self.then(Kind::Order(Order::Repeat { count: count.into() }))
    }

    /// Keeps one rank's rows.
    pub fn shard(&self, shard: Shard) -> Result<Self> {
        self.then(Kind::Order(Order::Shard(shard)))
    }

    /// The rows at these positions.
    pub fn pick(&self, indices: impl Into<Arc<[u64]>>) -> Result<Self> {
        self.then(Kind::Order(Order::Pick { indices: indices.into() }))
    }

    /// `count` rows an epoch, drawn evenly with replacement.
    pub fn draw(&self, count: u64) -> Result<Self> {
        self.then(Kind::Order(Order::Draw { count }))
    }

    /// `count` rows an epoch, drawn in proportion to their weights.
    pub fn draw_weighted(
        &self,
        weights: impl Into<Arc<[f64]>>,
        count: u64,
        replacement: bool,
    ) -> Result<Self> {
        self.then(Kind::Order(Order::Weighted(Weighted::new(weights, count, replacement))))
    }

    /// `rows` of each class an epoch, class after class; `shuffle` orders the classes anew in each epoch.
    pub fn draw_per_class(&self, rows: u64, shuffle: bool) -> Result<Self> {
        self.then(Kind::Order(Order::PerClass(PerClass::new(rows, shuffle))))
    }

    /// The rows at the positions that another dataset gives in its only column: a sampler of your own.
    pub fn gather(&self, positions: &Dataset) -> Result<Self> {
        Ok(self.with_plan(Plan::new(Kind::Gather, vec![self.plan.clone(), positions.plan.clone()])?))
    }

    /// Stacks `size` rows at a time. The last batch may be smaller.
    pub fn batch(&self, size: u64) -> Result<Self> {
        self.batch_with(Batching::new(size))
    }

    /// Batches with padding, buckets, varying sizes or without a remainder.
    pub fn batch_with(&self, batching: Batching) -> Result<Self> {
        self.then(Kind::Batch(batching))
    }

    /// Batches, and has `function` turn one column's rows, whose shapes may differ, into rows that stack.
    pub fn batch_and_map(
        &self,
        batching: Batching,
        column: &str,
        function: impl Fn(&[Tensor], BatchInfo) -> Result<Vec<Tensor>> + Send + Sync + 'static,
    ) -> Result<Self> {
        let function = move |inputs: &[Tensor], _: &mut Rng| {
            let unstacked = single_input(single_input(inputs)?.objects()?)?.downcast_ref::<Unstacked>();
            let Unstacked { rows, info } =
                unstacked.ok_or_else(|| Error::internal("the batch was stacked"))?;
            Ok([Tensor::stack(&function(rows, *info)?)?])
        };
        let batched = self.batch_with(Batching { unstacked: vec![column.to_owned()], ..batching })?;
        batched.map(column, Closure { name: "per_batch_map", is_random: false, outputs: 1, function })
    }

    /// Lays documents end to end in rows of `length` tokens, and adds `segment_ids` and `positions`.
    pub fn pack(&self, length: usize) -> Result<Self> {
        self.pack_with(Packing::new(length))
    }

    /// Packs by best fit, only some columns, or with a separator or other padding.
    pub fn pack_with(&self, packing: Packing) -> Result<Self> {
        self.then(Kind::Pack(packing))
    }

    /// Joins the columns of several datasets row by row, until one ends.
    pub fn zip<'a>(datasets: impl IntoIterator<Item = &'a Dataset>) -> Result<Self> {
        Self::join(Kind::Zip, datasets)
    }

    /// Several datasets with the same columns, one after another.
    pub fn concat<'a>(datasets: impl IntoIterator<Item = &'a Dataset>) -> Result<Self> {
        Self::join(Kind::Concat, datasets)
    }

    /// Interleaves datasets with the same columns in proportion to their weights, until one runs out.
    pub fn mix<'a>(datasets: impl IntoIterator<Item = &'a Dataset>, weights: &[f64]) -> Result<Self> {
        Self::join(Kind::Mix(weights.to_vec()), datasets)
    }

    fn join<'a>(kind: Kind, datasets: impl IntoIterator<Item = &'a Dataset>) -> Result<Self> {
        let datasets: Vec<_> = datasets.into_iter().collect();
        // Summing many datasets pair by pair must not nest ever deeper.
        let inputs = datasets.iter().flat_map(|Dataset { plan, .. }| match (&kind, &plan.kind) {
            (Kind::Concat, Kind::Concat) => plan.inputs.clone(),
            _ => vec![plan.clone()],
        });
        let plan = Plan::new(kind.clone(), inputs.collect())?;
        let settings = datasets.iter().find_map(|dataset| dataset.settings.clone());
        let mut preferences = datasets.iter().filter_map(|dataset| dataset.backends.clone());
        let backends = preferences.next();
        if let Some((first, other)) =
            backends.as_ref().zip(preferences.find(|it| Some(it) != backends.as_ref()))
        {
            let message = format!(
                "a pipeline has one list of back ends, not {first:?} and {other:?}; give each transform its own"
            );
            return Err(Error::pipeline(message).in_operator(kind.name()));
        }
        Ok(Self {
            seed: datasets.iter().find_map(|dataset| dataset.seed),
            settings,
            backends,
            ..Self::from(plan)
        })
    }

    /// Parts that never overlap, in any epoch or run. Rows are dealt out at random or in order, keyed by the
    /// seed that is set now, or else 0. The parts of a shuffled dataset are shuffled too.
    pub fn split(&self, sizes: Sizes, randomize: bool) -> Result<Vec<Self>> {
        self.split_counted(self.count()?, sizes, randomize)
    }

    /// Like [`Dataset::split`], for a dataset whose `total` rows were counted already.
    pub fn split_counted(&self, total: u64, sizes: Sizes, randomize: bool) -> Result<Vec<Self>> {
        let in_split = |error: Error| error.in_operator("split");
        let has = |found: fn(&Order) -> bool| {
            self.plan
                .nodes()
                .find(|node| matches!(&node.kind, Kind::Order(order) if found(order)))
                .map(|node| &node.kind)
        };
        if has(|order| matches!(order, Order::Shard(Shard { num_shards: 2.., .. }))).is_some() {
            return Err(in_split(Error::pipeline("split first, and shard the parts")));
        }

        let counts = sizes.rows_of(total).map_err(in_split)?;
        let (seed, shuffle) =
            (self.seeding().seed.unwrap_or(0), has(|order| matches!(order, Order::Shuffle { .. })));
        let parts =
            counts.iter().scan(0, |next, &count| Some((std::mem::replace(next, *next + count), count)));
        let parts = parts.map(|(start, count)| {
            let part = self.then(Kind::Order(Order::Split(Part { total, start, count, randomize, seed })))?;
            match shuffle {
                Some(Kind::Order(Order::Shuffle { buffer_size })) => {
                    part.shuffle_window(buffer_size.unwrap_or(1024))
                }
                _ => Ok(part),
            }
        });
        parts.collect()
    }

    /// Says what happens to the bad samples of all steps so far. Each is logged and counted, and more than
    /// `max_errors` in one epoch are an error. I/O faults are never skipped or replaced.
    pub fn on_error(&self, mode: ErrorMode, max_errors: impl Into<Option<u64>>) -> Result<Self> {
        self.then(Kind::OnError(Tolerance { mode, max_errors: max_errors.into() }))
    }

    /// Keeps the rows so far in this process, in up to half of the free memory. No random transform may come
    /// before it; shuffles and shards may.
    pub fn cache(&self) -> Result<Self> {
        self.cache_in(Arc::new(MemoryStore::default()))
    }

    /// Like [`Dataset::cache`], in a given store, such as a [`DatasetCache`](crate::cache::DatasetCache).
    pub fn cache_in(&self, store: Arc<dyn RowStore>) -> Result<Self> {
        let cached = self.then(Kind::Cache(Cache::new(store)))?;
        check_caches(&cached.plan).map(|()| cached)
    }

    /// Holds rows back here until the barrier is released, so that later steps see what the loop has changed.
    pub fn sync_wait(&self, barrier: &Barrier) -> Result<Self> {
        self.then(Kind::Hook(barrier.0.clone()))
    }
}

impl Sizes {
    fn rows_of(&self, total: u64) -> Result<Vec<u64>> {
        require!(total != ENDLESS, "an endless dataset cannot be split");
        let counts = match self {
            Self::Rows(counts) => {
                require!(!counts.contains(&0), "every size must be at least 1");
                counts.clone()
            }
            Self::Fractions(fractions) => {
                require!(
                    fractions.iter().all(|&share| share > 0.0 && share <= 1.0),
                    "every fraction must be above 0 and at most 1"
                );
                let sum: f64 = fractions.iter().sum();
                require!((sum - 1.0).abs() <= 1e-5, "the fractions add up to {sum}, not 1");
                let mut counts: Vec<u64> =
                    fractions.iter().map(|share| (share * total as f64).round_ties_even() as u64).collect();
                // The first part that can afford it makes up for the rounding.
                let sum = counts.iter().fold(0, |sum: u64, &count| sum.saturating_add(count));
                if let Some(count) = counts.iter_mut().find(|count| count.saturating_add(total) > sum) {
                    *count = count.saturating_add(total) - sum;
                }
                counts
            }
        };
        let sum = counts.iter().try_fold(0, |sum: u64, &count| sum.checked_add(count));
        if sum != Some(total) || counts.contains(&0) {
            return Err(Error::pipeline(format_args!(
                "the dataset's {total} rows cannot be split into {counts:?}"
            )));
        }
        Ok(counts)
    }
}
