//! The plan: an immutable tree of nodes, each of which knows its columns and its length.

mod batching;
mod cache;
mod counting;
mod describe;
mod hook;
mod infer;
mod json;
mod kind;
mod masks;
mod packing;
mod resumability;

use std::collections::HashMap;
use std::ops::Deref;
use std::sync::{Arc, OnceLock};

pub use batching::{BatchInfo, BatchSize, Batching, Buckets, Pad, Padding, Unstacked};
pub use cache::Cache;
pub(crate) use counting::UNCOUNTED;
pub use hook::Hook;
pub(crate) use json::{Catalog, Loader};
pub use kind::{ErrorMode, Kind, Mapping, Operation, Probe, Tolerance};
pub use packing::{PackMode, Packing};
pub(crate) use resumability::{Portability, Resumability};

use super::order::Locality;
use crate::engine::order::{Order, Shard};
use crate::error::{Error, Result};
use crate::tensor::Schema;

/// Passes and workers recurse over the tree, so its depth is bounded.
const MAX_DEPTH: usize = 250;
/// A node counts once for each path to it, since that is how often it is compiled.
const MAX_NODES: usize = 200_000;

/// A node and all below it. Clones are cheap and are the same node.
#[derive(Clone)]
pub struct Plan(Arc<Node>);

/// One step of a pipeline.
pub struct Node {
    /// What it does.
    pub kind: Kind,
    /// What it reads.
    pub inputs: Vec<Plan>,
    /// Its columns.
    pub schema: Schema,
    /// Its rows in an epoch, or [`super::order::ENDLESS`]. `None` if only reading them can tell. For a stream
    /// this is an expectation, which nothing relies on. It means nothing unless the plan
    /// [is counted](Plan::is_counted).
    pub len: Option<u64>,
    /// Whether each row can be computed alone.
    pub indexed: bool,
    /// How far a shuffle may move its rows, if they come from blocks.
    pub(crate) locality: Option<Locality>,
    /// Keys its randomness. A pass gives it before any node moves.
    pub(crate) number: u64,
    /// `None` if it is counted itself.
    counted_twin: Option<OnceLock<Plan>>,
    depth: usize,
    size: usize,
}

impl Deref for Plan {
    type Target = Node;

    fn deref(&self) -> &Node {
        &self.0
    }
}

impl Plan {
    /// A node over `inputs`. Bad parameters and column names fail here.
    pub fn new(kind: Kind, inputs: Vec<Plan>) -> Result<Self> {
        Self::numbered(kind, inputs, 0)
    }

    pub(crate) fn numbered(mut kind: Kind, mut inputs: Vec<Plan>, number: u64) -> Result<Self> {
        if kind.needs_counted_inputs() {
            inputs = inputs.iter().map(Self::counted).collect::<Result<_>>()?;
        }
        let depth = 1 + inputs.iter().map(|input| input.depth).max().unwrap_or(0);
        // Indexed rows are compiled a second time, as their own replacements.
        let replaces = matches!(kind, Kind::OnError(Tolerance { mode: ErrorMode::Replace, .. }));
        let compiled = |input: &Plan| input.size << u8::from(replaces && input.indexed);
        let size = 1 + inputs.iter().map(compiled).sum::<usize>();
        if depth > MAX_DEPTH || size > MAX_NODES {
            let message =
                format!("a pipeline may be {MAX_DEPTH} steps deep and have {MAX_NODES} steps in all");
            return Err(Error::pipeline(message));
        }
        let inferred = infer::infer(&mut kind, &inputs).map_err(|error| error.in_operator(kind.name()))?;
        let infer::Inferred { schema, len, indexed } = inferred;
        let locality = infer::locality(&kind, &inputs).filter(|_| indexed);
        let is_uncounted_source = matches!(&kind, Kind::Source(source) if len != Some(source.rows()));
        let counted_twin = (is_uncounted_source || !inputs.iter().all(Self::is_counted)).then(OnceLock::new);
        Ok(Self(Arc::new(Node {
            kind,
            inputs,
            schema,
            len,
            indexed,
            locality,
            number,
            counted_twin,
            depth,
            size,
        })))
    }

    /// A node over this one.
    pub fn then(&self, kind: Kind) -> Result<Self> {
        Self::new(kind, vec![self.clone()])
    }

    /// The first input. Every node but a source has one.
    pub(crate) fn input(&self) -> &Plan {
        &self.inputs[0]
    }

    /// The same step over other inputs.
    pub(crate) fn with_inputs(&self, inputs: Vec<Plan>) -> Result<Self> {
        if inputs.iter().map(Self::identity).eq(self.inputs.iter().map(Self::identity)) {
            return Ok(self.clone());
        }
        Self::numbered(self.kind.clone(), inputs, self.number)
    }

    /// The same step over what `change` makes of each input.
    pub(crate) fn map_inputs(&self, change: impl FnMut(&Plan) -> Result<Plan>) -> Result<Self> {
        self.with_inputs(self.inputs.iter().map(change).collect::<Result<_>>()?)
    }

    /// Another step in this one's place, with its number.
    pub(crate) fn with_kind(&self, kind: Kind) -> Result<Self> {
        Self::numbered(kind, self.inputs.clone(), self.number)
    }

    /// Equal for clones of one node, as long as one of them lives.
    pub(crate) fn identity(&self) -> usize {
        Arc::as_ptr(&self.0).addr()
    }

    /// Its shard steps, the last first.
    pub fn shards(&self) -> impl Iterator<Item = Shard> {
        self.nodes().filter_map(|node| match node.kind {
            Kind::Order(Order::Shard(shard)) => Some(shard),
            _ => None,
        })
    }

    /// This node and all below it, each before its inputs.
    pub fn nodes(&self) -> impl Iterator<Item = &Plan> {
        let mut pending = vec![self];
        std::iter::from_fn(move || pending.pop().inspect(|node| pending.extend(node.inputs.iter().rev())))
    }

    /// Applies `rule` to every node, inputs first. A node that was shared stays shared.
    pub(crate) fn rewrite(&self, rule: &mut impl FnMut(Plan) -> Result<Plan>) -> Result<Self> {
        fn visit(
            plan: &Plan,
            rule: &mut impl FnMut(Plan) -> Result<Plan>,
            done: &mut HashMap<usize, Plan>,
        ) -> Result<Plan> {
            if let Some(rewritten) = done.get(&plan.identity()) {
                return Ok(rewritten.clone());
            }
            let over_new_inputs = plan.map_inputs(|input| visit(input, rule, done))?;
            let rewritten = rule(over_new_inputs)?;
            done.insert(plan.identity(), rewritten.clone());
            Ok(rewritten)
        }
        visit(self, rule, &mut HashMap::new())
    }
}
