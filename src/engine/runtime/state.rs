//! The state from which a pipeline resumes, and the check that it belongs to that pipeline.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Cursor, ranks};
use crate::contract::{StreamSource, parse_parameters};
use crate::engine::document;
use crate::engine::plan::{Kind, Plan, Portability, Resumability};
use crate::error::{Error, Result, require};

const VERSION: u64 = 1;

/// How far a pipeline has been *delivered*. It is small, and serialises to JSON.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct State {
    version: u64,
    pub(super) seed: u64,
    pub(super) epoch: u64,
    pub(super) cursor: Cursor,
    /// What each stream source carries from pass to pass, if any does.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    carried: Vec<Option<Value>>,
    /// The world size and the rank of each shard step.
    shards: Vec<(u64, u64)>,
    /// The steps and what identifies their data.
    pipeline: Vec<Value>,
}

fn shards(plan: &Plan) -> Vec<(u64, u64)> {
    plan.shards().map(|shard| (shard.num_shards, shard.shard_id)).collect()
}

fn streams(plan: &Plan) -> impl Iterator<Item = &dyn StreamSource> {
    plan.nodes().filter_map(|node| match &node.kind {
        Kind::Stream(source) => Some(&**source),
        _ => None,
    })
}

impl State {
    pub(super) fn new(plan: &Plan, seed: u64, epoch: u64, cursor: Cursor) -> Result<Self> {
        let plan = &plan.counted()?;
        let pipeline = Resumability::of(plan).fingerprint(plan)?;
        let mut carried =
            streams(plan).map(|source| source.carried_into(epoch)).collect::<Result<Vec<_>>>()?;
        if carried.iter().all(Option::is_none) {
            carried.clear();
        }
        Ok(Self { version: VERSION, seed, epoch, cursor, carried, shards: shards(plan), pipeline })
    }

    /// The seed of the pipeline.
    pub fn seed(&self) -> u64 {
        self.seed
    }

    /// The epoch that it continues in.
    pub fn epoch(&self) -> u64 {
        self.epoch
    }

    /// The state as JSON.
    pub fn to_json(&self) -> String {
        serde_json::to_string(self).expect("a state has only string keys")
    }

    /// Reads what [`State::to_json`] wrote.
    pub fn from_json(text: &str) -> Result<Self> {
        let not_a_state = |cause: &dyn std::fmt::Display| {
            Error::value(format_args!("this is not a forebay state: {cause}"))
        };
        let json = document::parse(text).map_err(|error| not_a_state(&error))?;
        let version = json.get("version").ok_or_else(|| not_a_state(&"it has no version"))?;
        document::check_version("state", version, VERSION)?;
        parse_parameters(json).map_err(|error| not_a_state(&error))
    }

    /// Where a canonical plan that passed [`State::check`] goes on.
    pub(super) fn cursor_for(&self, plan: &Plan) -> Cursor {
        ranks::after_equal_steps(plan, &self.shards, &self.cursor).unwrap_or_else(|| self.cursor.clone())
    }

    /// Gives the plan's stream sources back what they carried.
    pub(super) fn restore_sources(&self, plan: &Plan) -> Result<()> {
        let mut sources = streams(plan)
            .zip(&self.carried)
            .filter_map(|(source, carried)| Some((source, carried.as_ref()?)));
        sources.try_for_each(|(source, carried)| source.carry_into(self.epoch, carried))
    }

    /// Fails, saying what differs, unless this canonical plan can continue from the state.
    pub(super) fn check(&self, plan: &Plan) -> Result<()> {
        document::check_version("state", &self.version.into(), VERSION)?;
        let plan = &plan.counted()?;
        let resumability = Resumability::of(plan);
        if let Some(difference) =
            difference("", &self.pipeline.clone().into(), &resumability.fingerprint(plan)?.into())
        {
            return Err(Error::value(format_args!(
                "the state is from another pipeline or other data: {difference}"
            )));
        }
        let (saved, own) = (&self.shards, &shards(plan));
        let world_sizes = |shards: &[(u64, u64)]| shards.iter().map(|(size, _)| *size).collect::<Vec<_>>();
        let (fits, what) = match resumability.portability {
            Portability::AnyWorldSize => (true, ""),
            Portability::SameWorldSize => (world_sizes(saved) == world_sizes(own), "world size"),
            Portability::SameRank => (saved == own, "rank and world size"),
        };
        require!(
            fits || self.cursor == Cursor::Start,
            "the state has (num_shards, shard_id) {saved:?} and this pipeline {own:?}; within an epoch it resumes only \
             on the same {what}, because {} comes after shard",
            resumability.bound_by
        );
        let is_another_ranks = saved != own && world_sizes(saved) == world_sizes(own);
        require!(
            self.cursor == Cursor::Start || plan.indexed || !is_another_ranks || !ranks::drift_apart(plan),
            "the state has (num_shards, shard_id) {saved:?} and this pipeline {own:?}; the ranks of a stream drift \
             apart when more rows follow an uneven shard, so load each rank's own state, or choose another tail"
        );
        Ok(())
    }
}

/// The first place where a saved description and the current one differ. A parameter that the state does not
/// have is newer than the state, and is no difference.
fn difference(path: &str, saved: &Value, own: &Value) -> Option<String> {
    let name = |value: &Value| value["op"].as_str().map(str::to_owned);
    let names = |steps: &[Value]| steps.iter().map(name).collect::<Option<Vec<_>>>();
    let differs = |saved: &dyn std::fmt::Display, own: &dyn std::fmt::Display| {
        let place = if path.is_empty() { "the list of steps" } else { path };
        Some(format!("{place} is {saved} in the state, but {own} here"))
    };
    match (saved, own) {
        (Value::Array(saved_items), Value::Array(own_items)) => {
            match names(saved_items).zip(names(own_items)) {
                Some((saved, own)) if saved != own => {
                    differs(&format_args!("{saved:?}"), &format_args!("{own:?}"))
                }
                _ if saved_items.len() != own_items.len() => differs(saved, own),
                _ => saved_items.iter().zip(own_items).enumerate().find_map(|(nth, (saved, own))| {
                    difference(&name(saved).unwrap_or_else(|| format!("{path}[{nth}]")), saved, own)
                }),
            }
        }
        (Value::Object(fields), Value::Object(_)) => {
            fields.iter().find_map(|(key, saved)| difference(&format!("{path}.{key}"), saved, &own[key]))
        }
        // Some JSON tools write 1.0 as 1.
        (Value::Number(a), Value::Number(b)) if (a.is_f64() || b.is_f64()) && a.as_f64() == b.as_f64() => {
            None
        }
        _ if saved == own => None,
        _ => differs(saved, own),
    }
}
