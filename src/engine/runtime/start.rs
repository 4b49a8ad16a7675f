//! From a plan to a run: compiling it, telling its parts, and sharing out threads and memory.

use std::collections::HashMap;
use std::sync::Arc;
use std::task::Waker;

use super::profile::Recorder;
use super::run::{Course, Run};
use super::{Cursor, Pool, Shared};
use crate::contract::Lease;
use crate::engine::lower::Surroundings;
use crate::engine::ops::{Op, OpKind, Switch};
use crate::engine::order::{Order, Shard, Tail};
use crate::engine::plan::{BatchSize, Batching, Kind, Plan};
use crate::engine::{Settings, passes};
use crate::error::{Error, Result, require};

/// Some of the rows of a pass: the one numbered `first`, and every `step`-th after it.
#[derive(Clone, Copy)]
pub(crate) struct Stride {
    pub first: u64,
    pub step: u64,
}

/// Starts a canonical plan.
pub(super) fn start(
    plan: &Plan,
    settings: &Settings,
    mut course: Course,
    stride: Option<Stride>,
    recorder: Option<Arc<Recorder>>,
) -> Result<Run> {
    let plan = passes::rewritten(plan, settings)?;
    let plan = if stride.is_some() { plan.counted()? } else { plan };
    let mut root = passes::lowered(&plan, settings, Surroundings::default())?;
    if let Some(Stride { first, step }) = stride {
        require!(root.is_indexed(), "the batches of a stream cannot be computed apart");
        let every = Order::Shard(Shard::new(step, 0).tail(Tail::Uneven));
        root = root.remainder(&course.cursor)?.reordered(Order::Skip { count: first }).reordered(every);
        course.cursor = Cursor::Start;
    }
    root.open_caches()?;
    let pool =
        Pool::new(Shared::new(recorder), settings.threads.get().saturating_add(foreign_threads(&root)));
    let budget = settings.memory_budget / (buffers(&root) + usize::from(!root.is_indexed()));
    Run::new(root, course, pool, settings, budget, |waker| engage(&plan, waker))
}

/// Tells the plan's sources, transforms and hooks that a run starts.
pub(crate) fn engage(plan: &Plan, waker: &Waker) -> Result<Vec<Lease>> {
    let mut leases = Vec::new();
    let mut pending = vec![(plan, 1u64)];
    while let Some((node, mut rows_per_step)) = pending.pop() {
        let named = |error: Error| error.in_operator(node.kind.name());
        match &node.kind {
            Kind::Source(source) => leases.extend(source.engage().map_err(named)?),
            Kind::Hook(hook) => hook.start(rows_per_step, waker.clone()).map_err(named)?,
            Kind::Batch(Batching { size: BatchSize::Fixed(size), .. })
            | Kind::Order(Order::Shard(Shard { num_shards: size, .. })) => {
                rows_per_step = rows_per_step.saturating_mul(*size)
            }
            _ => {}
        }
        pending.extend(node.inputs.iter().map(|input| (input, rows_per_step)));
        for operation in node.kind.operations() {
            leases.extend(operation.transform.engage().map_err(named)?);
        }
    }
    Ok(leases)
}

/// The threads that foreign code gets on top of the native ones.
pub(super) fn foreign_threads(root: &Op) -> usize {
    let gates = root.ops().flat_map(Op::calls).filter_map(|call| call.gate.as_ref());
    gates.map(|gate| (Arc::as_ptr(gate), gate.capacity())).collect::<HashMap<_, _>>().values().sum()
}

/// How many buffers share the budget. An op that reads ahead from a stream has one for its inputs too.
fn buffers(op: &Op) -> usize {
    let below = op.inputs.iter().map(|input| buffers(input));
    match op.kind {
        _ if op.is_indexed() => 1,
        OpKind::Map(_) | OpKind::Batch(_) => 2 + below.sum::<usize>(),
        OpKind::Stream(..) | OpKind::Flatten(_) => 1 + below.sum::<usize>(),
        OpKind::Switch(Switch::Concat { .. }) => below.max().unwrap_or(0),
        _ => below.sum(),
    }
}
