//! Each check also fails if any thread is left waiting. `FOREBAY_CASES` tries more schedules.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex};

use shuttle::rand::{Rng, thread_rng};
use shuttle::scheduler::{PctScheduler, RandomScheduler};
use shuttle::sync::Barrier;
use shuttle::sync::atomic::AtomicU64;
use shuttle::{Config, FailurePersistence, Runner};

use crate::ops::{BYTES, Op, OpKind, Pace, Step};
use crate::runtime::{Consumer, Gate};

const ROWS: u64 = 6;

/// Runs `case` under seeded schedules: evenly random ones, and ones that hold some thread back for long.
fn explore(case: fn()) {
    let schedules = std::env::var("FOREBAY_CASES").map_or(300, |cases| cases.parse().unwrap());
    let mut config = Config::new();
    (config.stack_size, config.failure_persistence) = (1 << 20, FailurePersistence::Print);
    Runner::new(RandomScheduler::new_from_seed(1, schedules), config.clone()).run(case);
    Runner::new(PctScheduler::new_from_seed(1, 3, schedules), config).run(case);
}

fn any<T: Copy>(choices: &[T]) -> T {
    choices[thread_rng().gen_range(0..choices.len())]
}

/// `gate` is how many threads may be in the step at once.
fn step(gate: Option<usize>, call: impl Fn(u64) + Send + Sync + 'static) -> Step {
    Step { gate: gate.map(Gate::new), call: Arc::new(call) }
}

fn op(kind: OpKind, input: Option<Arc<Op>>, is_sized: bool) -> Arc<Op> {
    let mut pace = Pace { most_rows: 2, ..Pace::default() };
    let mut len = input.as_ref().and_then(|input| input.len);
    if let Some(indexed) = input.as_ref().filter(|input| input.is_indexed()) {
        pace = indexed.pace;
    }
    match &kind {
        OpKind::Source(_) => len = Some(ROWS),
        OpKind::Batch(size) => (len, pace.has_batches) = (Some(ROWS / size), true),
        OpKind::Take(_) => len = None,
        _ => {}
    }
    if let OpKind::Source(step) | OpKind::Map(step) = &kind {
        pace.in_order |= step.gate.as_ref().is_some_and(|gate| gate.capacity() == 1);
    }
    let numbers = len.map_or(1, |len| ROWS / len) as usize;
    Arc::new(Op { kind, input, len, row_bytes: is_sized.then_some(numbers * BYTES), pace })
}

/// Some pipeline that takes the numbers below [`ROWS`] through `step`, each once.
fn any_pipeline(step: Step) -> Arc<Op> {
    let (is_sized, idle) = (any(&[false, true]), self::step(None, |_| ()));
    let start = |kind| op(kind, None, is_sized);
    let then = |input, kind| op(kind, Some(input), is_sized);
    match any(&[0, 1, 2, 3, 4, 5]) {
        0 => start(OpKind::Source(step)),
        1 => then(start(OpKind::Source(step)), OpKind::Batch(3)),
        2 => then(then(start(OpKind::Source(idle)), OpKind::Batch(2)), OpKind::Map(step)),
        3 => then(start(OpKind::Reader(ROWS)), OpKind::Map(step)),
        4 => then(then(start(OpKind::Source(step)), OpKind::Batch(2)), OpKind::Take(u64::MAX)),
        _ => then(then(start(OpKind::Source(idle)), OpKind::Take(u64::MAX)), OpKind::Map(step)),
    }
}

fn run_anyhow(root: Arc<Op>, epochs: u64) -> Consumer {
    Consumer::new(root, epochs, any(&[1, 2, 3]), any(&[1, 2]), any(&[0, 3 * BYTES, 1 << 20]))
}

fn epoch(run: &mut Consumer) -> Vec<u64> {
    run.flat_map(Result::unwrap).collect()
}

/// A step that notes the numbers it is shown.
fn noting(gate: Option<usize>) -> (Step, Arc<Mutex<Vec<u64>>>) {
    let calls = Arc::<Mutex<Vec<u64>>>::default();
    let noted = calls.clone();
    (step(gate, move |number| noted.lock().unwrap().push(number)), calls)
}

#[test]
fn each_row_is_computed_once_and_delivered_in_order() {
    explore(|| {
        let (step, calls) = noting(None);
        let mut run = run_anyhow(any_pipeline(step), 2);
        for _ in 0..2 {
            assert_eq!(epoch(&mut run), Vec::from_iter(0..ROWS));
        }
        drop(run);
        let mut calls = calls.lock().unwrap();
        calls.sort_unstable();
        assert_eq!(*calls, Vec::from_iter((0..2 * ROWS).map(|call| call / 2)));
    });
}

#[test]
fn one_job_wakes_a_worker_for_each_of_its_pieces() {
    explore(|| {
        let all_at_once = Barrier::new(3);
        let source = op(OpKind::Source(step(None, move |_| _ = all_at_once.wait())), None, true);
        let mut run = Consumer::new(op(OpKind::Batch(3), Some(source), true), 1, 3, 1, 0);
        assert_eq!(epoch(&mut run), Vec::from_iter(0..ROWS));
    });
}

#[test]
fn no_row_starts_beyond_the_budget() {
    explore(|| {
        let (taken, rows_in_budget) = (Arc::new(AtomicU64::new(0)), any(&[0, 1, 2, 3]));
        let seen = taken.clone();
        // A row leaves the budget just before it is counted here.
        let check = move |number| assert!(number <= seen.load(SeqCst) + rows_in_budget.max(1));
        let source = op(OpKind::Source(step(None, check)), None, any(&[false, true]));
        for row in Consumer::new(source, 1, 3, 1, rows_in_budget as usize * BYTES) {
            assert_eq!(row.unwrap(), [taken.fetch_add(1, SeqCst)]);
        }
        assert_eq!(taken.load(SeqCst), ROWS);
    });
}

#[test]
fn a_gate_for_one_is_passed_in_the_order_of_the_rows() {
    explore(|| {
        let (step, calls) = noting(Some(1));
        assert_eq!(epoch(&mut run_anyhow(any_pipeline(step), 1)), Vec::from_iter(0..ROWS));
        assert_eq!(*calls.lock().unwrap(), Vec::from_iter(0..ROWS));
    });
}

#[test]
fn a_gate_lets_in_no_more_than_it_holds() {
    explore(|| {
        let inside = AtomicU64::new(0);
        let crowded = step(Some(2), move |_| {
            assert!(inside.fetch_add(1, SeqCst) < 2);
            inside.fetch_sub(1, SeqCst);
        });
        assert_eq!(
            epoch(&mut Consumer::new(any_pipeline(crowded), 1, 4, 1, 1 << 20)),
            Vec::from_iter(0..ROWS)
        );
    });
}

#[test]
fn a_run_that_is_dropped_at_any_row_ends_its_threads_and_frees_its_steps() {
    explore(|| {
        let (step, calls) = noting(any(&[None, Some(1), Some(2)]));
        let mut run = run_anyhow(any_pipeline(step), u64::MAX);
        for _ in 0..any(&[0, 1, 2, 3, 7]) {
            run.next().transpose().unwrap();
        }
        drop(run);
        assert_eq!(Arc::strong_count(&calls), 1);
    });
}

#[test]
fn a_stream_that_ends_early_leaves_nothing_behind_for_the_next_epoch() {
    explore(|| {
        let input = any_pipeline(step(any(&[None, Some(1)]), |_| ()));
        let mut run = run_anyhow(op(OpKind::Take(1), Some(input), false), 2);
        let (first, second) = (epoch(&mut run), epoch(&mut run));
        assert!(first[0] == 0 && first == second);
    });
}

#[test]
fn a_panic_fails_its_own_row_alone() {
    explore(|| {
        // This unwinds like `panic!`, without the hook that would have shuttle report it.
        let fragile = |number| {
            if number == 3 {
                std::panic::resume_unwind(Box::new("a bug"));
            }
        };
        let below = any_pipeline(step(any(&[None, Some(1)]), fragile));
        // The task that panics never comes to this gate, where the later ones wait for their turn.
        let root = op(OpKind::Map(step(Some(1), |_| ())), Some(below), false);
        let rows: Vec<_> = Consumer::new(root, 1, any(&[1, 3]), 1, any(&[0, 1 << 20])).collect();
        let size = ROWS / rows.len() as u64;
        for (nth, row) in (0..).zip(rows) {
            let numbers = Vec::from_iter(nth * size..(nth + 1) * size);
            let expected = if numbers.contains(&3) {
                Err("a step of the pipeline panicked: a bug".into())
            } else {
                Ok(numbers)
            };
            assert_eq!(row.map_err(|error| error.to_string()), expected);
        }
    });
}
