//! States, and resuming from them. The parts are the number of one of `fixtures/pipelines.json`, and the state.
//!
//! A state without `pipeline` gets the right one, so that its cursor is reached.

#![no_main]

use std::sync::LazyLock;

use forebay::{Dataset, State};
use forebay_fuzz::reading::outcome;
use forebay_fuzz::{input, scratch};
use serde_json::Value;

/// Each with the `pipeline` of its states.
static PIPELINES: LazyLock<Vec<(Dataset, Value)>> = LazyLock::new(|| {
    scratch::copy_fixtures();
    let documents: Vec<Value> = serde_json::from_slice(&std::fs::read("pipelines.json").unwrap()).unwrap();
    let load = |document: &Value| {
        let dataset = Dataset::from_json(&document.to_string()).unwrap();
        let mut state: Value = serde_json::from_str(&dataset.state().unwrap().to_json()).unwrap();
        (dataset, state["pipeline"].take())
    };
    documents.iter().map(load).collect()
});

fn run(parts: &[&[u8]]) -> Option<()> {
    let [number, state] = *parts else { return None };
    let (dataset, description) = PIPELINES.get(serde_json::from_slice::<usize>(number).ok()?)?;
    let mut text = str::from_utf8(state).ok()?.to_owned();
    if let Ok(mut fields) = serde_json::from_str::<input::Step>(&text) {
        fields.entry("pipeline").or_insert_with(|| description.clone());
        text = Value::from(fields).to_string();
    }
    let dataset = dataset.with_seed(1);
    outcome(dataset.load_state(&outcome(State::from_json(&text))?))?;
    let mut pass = dataset.epochs(1).next()?;
    pass.by_ref().take(4).for_each(|row| _ = outcome(row));
    let state = outcome(pass.state())?;
    assert_eq!(State::from_json(&state.to_json()).unwrap().epoch(), state.epoch());
    Some(())
}

forebay_fuzz::target!(run);
