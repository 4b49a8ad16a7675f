//! A pipeline in words: what was asked for, what will run, and how it resumes.

use std::fmt::Write;

use super::start::foreign_threads;
use crate::contract::Execution;
use crate::contract::backend::CPU;
use crate::engine::lower::Surroundings;
use crate::engine::ops::Op;
use crate::engine::plan::{Kind, Plan, Resumability};
use crate::engine::{Settings, passes};
use crate::error::Result;
use crate::simd::Simd;

pub(crate) fn explain(plan: &Plan, settings: &Settings, seed: u64) -> Result<String> {
    let canonical = passes::canonical(plan, settings)?;
    let mut assigned = Vec::new();
    let rewritten = passes::rewritten_noting(&canonical, settings, &mut assigned)?;
    let root = passes::lowered(&rewritten, settings, Surroundings::default())?;
    let indented = |text: String| text.lines().map(|line| format!("  {line}\n")).collect::<String>();
    let mut text = format!(
        "Plan:\n{}After the passes:\n{}Runs as:\n{}Seed: {seed}\nResume: {}\n",
        indented(format!("{plan:#}")),
        indented(format!("{rewritten}")),
        indented(format!("{root:#}")),
        Resumability::of(&canonical),
    );
    _ = write!(text, "Threads: {} ({:?})", settings.threads, Simd::detect().level());
    if let extra @ 1.. = foreign_threads(&root) {
        _ = write!(text, ", and {extra} for foreign code");
    }
    _ = writeln!(text, "; up to {} MB computed ahead", settings.memory_budget >> 20);

    _ = writeln!(text, "Back ends: {CPU}{}", if assigned.is_empty() { "" } else { ", except as follows" });
    for (columns, decisions) in assigned {
        _ = writeln!(text, "  map on {}", columns.join(", "));
        decisions.iter().for_each(|decision| _ = writeln!(text, "    {decision}"));
    }

    let is_local = |execution| matches!(execution, Execution::Foreign { remote: false, .. });
    let calls = root
        .ops()
        .flat_map(Op::calls)
        .filter(|call| is_local(call.execution))
        .map(|call| call.name.to_string());
    let streams =
        rewritten.nodes().filter(|node| matches!(node.kind, Kind::Stream(_)) && node.kind.is_foreign());
    let local: std::collections::BTreeSet<_> =
        calls.chain(streams.map(|node| node.kind.name().into_owned())).collect();
    if !local.is_empty() {
        let names = Vec::from_iter(local).join(", ");
        _ = writeln!(text, "In the main process, where global random generators are left alone: {names}");
    }
    Ok(text)
}
