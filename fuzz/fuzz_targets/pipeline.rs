//! Pipeline JSON: loading, planning, the first rows, and writing it again. It reads the files in `fixtures`.

#![no_main]

use std::sync::Once;
use std::task::Poll;
use std::time::Duration;

use forebay::Dataset;
use forebay_fuzz::reading::outcome;
use forebay_fuzz::{alarms, input, scratch};

/// A pipeline may well ask for endless work. It is dropped then, and that must not hang.
const PATIENCE: Duration = Duration::from_millis(50);

fn run(parts: &[&[u8]]) -> Option<()> {
    static FIXTURES: Once = Once::new();
    FIXTURES.call_once(scratch::copy_fixtures);
    alarms::refuse_large_allocations();
    // Without a backslash there are no escapes, so the keys that reach a server or write files cannot hide.
    let reaches_out = ["session_id", "index_dir"].iter().any(|key| input::contains(parts[0], key));
    let text = str::from_utf8(parts[0]).ok().filter(|_| input::stays_inside(parts[0]) && !reaches_out)?;
    let dataset = outcome(Dataset::from_json(text))?;
    let written = dataset.to_json();
    Dataset::from_json(&written).unwrap_or_else(|error| panic!("{error}, in loading again {written}"));
    outcome(dataset.known_count());
    outcome(dataset.explain())?;
    let mut pass = dataset.epochs(1).next()?;
    for _ in 0..3 {
        let Poll::Ready(Some(row)) = pass.next_within(PATIENCE) else { break };
        outcome(row)?;
    }
    outcome(pass.state()).map(drop)
}

forebay_fuzz::target!(run);
