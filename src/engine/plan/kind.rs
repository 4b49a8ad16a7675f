//! What a node can do.

use std::borrow::Cow;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{BatchSize, Batching, Cache, Hook, Packing, Plan};
use crate::contract::{Execution, Member, Opened, Source, StreamSource, Transform};
use crate::engine::order::Order;
use crate::error::Result;
use crate::tensor::{Schema, Spec};

/// What a node does.
#[derive(Clone)]
pub enum Kind {
    /// Reads indexed rows.
    Source(Arc<dyn Source>),
    /// Reads rows in order.
    Stream(Arc<dyn StreamSource>),
    /// Transforms some columns of each row.
    Map(Mapping),
    /// Keeps these columns, in this order.
    Project(Vec<String>),
    /// Renames columns: each pair is an old name and a new one.
    Rename(Vec<(String, String)>),
    /// Chooses and orders rows.
    Order(Order),
    /// The rows of its first input at the positions that its second input gives.
    Gather,
    /// Stacks rows.
    Batch(Batching),
    /// Fits documents into rows of one length.
    Pack(Packing),
    /// Joins the columns of its inputs, until one ends.
    Zip,
    /// Its inputs, one after another.
    Concat,
    /// Its inputs interleaved in proportion to these weights, until one ends.
    Mix(Vec<f64>),
    /// Keeps the rows for which the probe gives true.
    Filter(Probe),
    /// Replaces each row by the rows of the plan that the probe gives, as an object. All have this schema.
    FlatMap(Probe, Schema),
    /// Skips or replaces the bad samples of all below it.
    OnError(Tolerance),
    /// Keeps rows once they are computed.
    Cache(Cache),
    /// Shows rows to a hook.
    Hook(Arc<dyn Hook>),
}

/// A transform with the ids of its random streams.
#[derive(Clone)]
pub struct Operation {
    /// The transform.
    pub transform: Arc<dyn Transform>,
    pub(crate) operators: Vec<u64>,
}

impl Operation {
    /// The specs of its outputs.
    pub(crate) fn output_specs(&self, inputs: &[Spec]) -> Result<Vec<Spec>> {
        let specs = self.transform.validate().and_then(|()| self.transform.output_specs(inputs));
        specs.and_then(Spec::all_possible).map_err(|error| error.in_operator(self.transform.name()))
    }

    pub(crate) fn is_foreign(&self) -> bool {
        self.transform.execution() != Execution::Native
    }

    /// Whether it is known to draw random numbers. Foreign code may or may not.
    pub fn is_random(&self) -> bool {
        fn draws(transform: &dyn Transform) -> bool {
            match transform.as_sequence() {
                Some(members) => members.iter().any(|member| draws(&**member)),
                // Foreign code has one stream, just in case.
                None => {
                    transform.random_operators() > usize::from(transform.execution() != Execution::Native)
                }
            }
        }
        draws(&*self.transform)
    }
}

impl From<Arc<dyn Transform>> for Operation {
    fn from(transform: Arc<dyn Transform>) -> Self {
        Self { transform, operators: Vec::new() }
    }
}

/// The parameters of a map.
#[derive(Clone)]
pub struct Mapping {
    /// Each takes the outputs of the one before.
    pub operations: Vec<Operation>,
    /// The columns that the first operation takes. They are consumed.
    pub inputs: Vec<String>,
    /// The names of the last operation's outputs. As many as the inputs take their places; any other number
    /// comes first in the row.
    pub outputs: Vec<String>,
    /// The inputs that the user named as class masks.
    pub masks: Vec<String>,
}

impl Mapping {
    /// The transforms, in order.
    pub(crate) fn members(&self) -> impl Iterator<Item = Member> {
        self.operations.iter().map(|step| step.transform.clone().into())
    }

    /// The same map with other transforms, which draw from its random streams in their order.
    pub(crate) fn regrouped(&self, members: Vec<Member>) -> Self {
        let mut operators = self.operations.iter().flat_map(|step| &step.operators).copied();
        let numbered = |member: Member| Operation {
            operators: operators.by_ref().take(member.random_operators()).collect(),
            transform: member.into(),
        };
        Self { operations: members.into_iter().map(numbered).collect(), ..self.clone() }
    }

    /// What is known of the columns that it takes from `input`.
    pub(crate) fn input_specs(&self, input: &Plan) -> Result<Vec<Spec>> {
        let spec = |name: &String| Ok(input.schema.columns()[input.schema.position(name)?].spec.clone());
        self.inputs.iter().map(spec).collect()
    }
}

/// A transform that reads some columns and leaves them as they are. It has one output.
#[derive(Clone)]
pub struct Probe {
    /// The transform.
    pub operation: Operation,
    /// Its inputs.
    pub columns: Vec<String>,
}

/// What happens to a bad sample.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ErrorMode {
    /// It is an error, unless an `on_error` further on handles it.
    #[default]
    Raise,
    /// It is left out, which makes the pipeline a stream.
    Skip,
    /// Another row takes its place: a random one if rows are indexed, else the last good one.
    Replace,
}

/// The parameters of `on_error`.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Tolerance {
    /// What happens to a bad sample.
    pub mode: ErrorMode,
    /// How many are tolerated in one epoch; `None` sets no limit.
    #[serde(default)]
    pub max_errors: Option<u64>,
}

impl From<Opened> for Kind {
    fn from(opened: Opened) -> Self {
        match opened {
            Opened::Indexed(source) => Self::Source(source),
            Opened::Stream(source) => Self::Stream(source),
        }
    }
}

impl Kind {
    /// The name in messages, plans and JSON.
    pub fn name(&self) -> Cow<'_, str> {
        Cow::Borrowed(match self {
            Self::Source(source) => return source.name(),
            Self::Stream(source) => return source.name(),
            Self::Hook(hook) => return hook.name().into(),
            Self::Map(_) => "map",
            Self::Project(_) => "project",
            Self::Rename(_) => "rename",
            Self::Order(Order::Shuffle { .. }) => "shuffle",
            Self::Order(Order::Skip { .. }) => "skip",
            Self::Order(Order::Take { .. }) => "take",
            Self::Order(Order::Repeat { .. }) => "repeat",
            Self::Order(Order::Shard(_)) => "shard",
            Self::Order(Order::Split(_)) => "split",
            Self::Order(Order::Pick { .. }) => "pick",
            Self::Order(Order::Draw { .. }) => "draw",
            Self::Order(Order::Weighted(_)) => "weighted",
            Self::Order(Order::PerClass(_)) => "per_class",
            Self::Gather => "gather",
            Self::Batch(_) => "batch",
            Self::Pack(_) => "pack",
            Self::Zip => "zip",
            Self::Concat => "concat",
            Self::Mix(_) => "mix",
            Self::Filter(_) => "filter",
            Self::FlatMap(..) => "flat_map",
            Self::OnError(_) => "on_error",
            Self::Cache(_) => "cache",
        })
    }

    /// Whether it makes one row of each row, whatever its position and its neighbours.
    pub(crate) fn is_row_wise(&self) -> bool {
        matches!(self, Self::Map(_) | Self::Project(_) | Self::Rename(_))
    }

    /// Every transform of the node.
    pub(crate) fn operations(&self) -> &[Operation] {
        match self {
            Self::Map(mapping) => &mapping.operations,
            Self::Filter(probe) | Self::FlatMap(probe, _) => std::slice::from_ref(&probe.operation),
            Self::Batch(Batching { size: BatchSize::Buckets(buckets), .. }) => buckets.length.as_slice(),
            _ => &[],
        }
    }

    pub(crate) fn operations_mut(&mut self) -> &mut [Operation] {
        match self {
            Self::Map(mapping) => &mut mapping.operations,
            Self::Filter(probe) | Self::FlatMap(probe, _) => std::slice::from_mut(&mut probe.operation),
            Self::Batch(Batching { size: BatchSize::Buckets(buckets), .. }) => buckets.length.as_mut_slice(),
            _ => &mut [],
        }
    }

    /// Whether it runs code that may keep state of its own.
    pub fn is_foreign(&self) -> bool {
        match self {
            Self::Source(source) => source.execution() != Execution::Native,
            Self::Stream(source) => source.execution() != Execution::Native,
            Self::Hook(_) | Self::Batch(Batching { size: BatchSize::Chosen(_), .. }) => true,
            _ => self.operations().iter().any(Operation::is_foreign),
        }
    }
}
