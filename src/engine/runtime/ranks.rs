//! Taking over another rank's cursor.
//!
//! After equal steps, ranks are usually at the same place. Uneven shards break that once their rows are repeated or
//! followed by others: a rank with a row fewer gets there a step sooner.

use std::sync::Arc;

use super::Cursor;
use crate::engine::lower::{Lowering, Surroundings};
use crate::engine::ops::Op;
use crate::engine::order::{Order, Shard, Tail};
use crate::engine::plan::{Kind, Plan};
use crate::error::Result;

/// Where this canonical plan is after as many steps as took the rank of the `saved` shards to `cursor`. `None` if
/// the cursor holds as it is, or if no number of steps leads there, as after a change of world size or batch size.
pub(super) fn after_equal_steps(plan: &Plan, saved: &[(u64, u64)], cursor: &Cursor) -> Option<Cursor> {
    let &(num_shards, shard_id) = saved.first().filter(|first| saved.iter().all(|other| other == *first))?;
    let may_drift = plan.shards().any(|own| own.tail == Tail::Uneven && own.shard_id != shard_id);
    if !(plan.indexed && may_drift && plan.shards().all(|own| own.num_shards == num_shards)) {
        return None;
    }
    let plan = plan.counted().ok()?;
    let as_saved = plan.rewrite(&mut |node| match node.kind {
        Kind::Order(Order::Shard(own)) => {
            node.with_kind(Kind::Order(Order::Shard(Shard { shard_id, ..own })))
        }
        _ => Ok(node),
    });
    let (own, other) = (lower(&plan).ok()?, lower(&as_saved.ok()?).ok()?);
    Some(own.advance(&Cursor::Start, steps_to(&other, cursor)?.min(own.rows())))
}

/// Whether ranks get to different places in equal steps, because more rows follow those of an uneven shard.
pub(super) fn drift_apart(plan: &Plan) -> bool {
    let followed = plan.nodes().flat_map(|node| match node.kind {
        Kind::Order(Order::Repeat { count }) if count != Some(1) => &node.inputs[..],
        Kind::Concat => node.inputs.split_last().map_or(&[][..], |(_, others)| others),
        _ => &[],
    });
    followed.flat_map(Plan::shards).any(|shard| shard.tail == Tail::Uneven)
}

fn lower(plan: &Plan) -> Result<Arc<Op>> {
    Lowering::default().lower(plan, Surroundings::default())
}

/// How many of an indexed op's rows lie before `cursor`, by bisection.
fn steps_to(op: &Arc<Op>, cursor: &Cursor) -> Option<u64> {
    let (mut least, mut most, wanted) = (0, op.rows(), counts(cursor));
    while least < most {
        let middle = least.midpoint(most);
        if counts(&op.advance(&Cursor::Start, middle)) < wanted {
            least = middle + 1;
        } else {
            most = middle;
        }
    }
    (op.advance(&Cursor::Start, least) == *cursor).then_some(least)
}

/// Its counts from the outermost, which rise with each row like the digits of a number.
fn counts(cursor: &Cursor) -> Vec<u64> {
    match cursor {
        Cursor::Index(index) => vec![*index],
        Cursor::Counted(count, input) => [vec![*count], counts(input)].concat(),
        Cursor::Several(inputs) => inputs.first().map(counts).unwrap_or_default(),
        Cursor::Start | Cursor::Stream { .. } => Vec::new(),
    }
}
