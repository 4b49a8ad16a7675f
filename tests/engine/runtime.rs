//! The pool, the budget and the ends of a run. Nothing here is timed: each test waits for a condition.

use std::borrow::Cow;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use forebay::contract::{Context, Describe, Execution, Outputs, Transform};
use forebay::tensor::Spec;
use forebay::{Barrier, DType, Dataset, Result, Settings, Tensor, from_fn};

use crate::support::{first_error, numbers, threads, values};

const ROW_BYTES: usize = 100_000;

/// Makes a large row of each number, and notes where it wrote it.
#[derive(Clone, Default)]
struct Inflate {
    is_declared: bool,
    addresses: Arc<Mutex<Vec<usize>>>,
}

impl Inflate {
    fn calls(&self) -> usize {
        self.addresses.lock().unwrap().len()
    }

    /// The number of calls, once it is at least `least` and has stopped rising.
    fn settled_calls(&self, least: usize) -> usize {
        let deadline = Instant::now() + Duration::from_secs(60);
        loop {
            let before = self.calls();
            std::thread::sleep(Duration::from_millis(100));
            if before == self.calls() && (before >= least || Instant::now() > deadline) {
                return before;
            }
        }
    }
}

impl Describe for Inflate {
    fn name(&self) -> Cow<'_, str> {
        "Inflate".into()
    }
}

impl Transform for Inflate {
    fn output_specs(&self, _: &[Spec]) -> Result<Vec<Spec>> {
        Ok(vec![if self.is_declared { Spec::fixed(DType::U8, &[ROW_BYTES]) } else { Spec::default() }])
    }

    fn apply(&self, inputs: &[Tensor], outputs: &mut Outputs, _: &mut Context) -> Result<()> {
        let row = outputs.alloc::<u8>(&[ROW_BYTES])?;
        row.fill(inputs[0].item::<u64>()? as u8);
        self.addresses.lock().unwrap().push(row.as_ptr().addr());
        Ok(())
    }
}

#[test]
fn the_last_kernel_writes_straight_into_the_batch() {
    let inflate = Inflate { is_declared: true, ..Inflate::default() };
    let data = numbers(8).map("x", inflate.clone()).unwrap().batch(8).unwrap();
    let batch = data.epochs(1).flatten().next().unwrap().unwrap();
    let start = batch.get("x").unwrap().raw().unwrap().as_ptr().addr();
    let mut addresses = inflate.addresses.lock().unwrap().clone();
    addresses.sort_unstable();
    assert!(addresses.into_iter().eq((0..8).map(|row| start + row * ROW_BYTES)));
}

#[test]
fn a_stalled_consumer_holds_the_work_at_the_budget() {
    for (is_declared, is_stream, batch) in
        [(true, false, 10), (false, false, 10), (false, false, 1), (true, true, 10)]
    {
        let inflate = Inflate { is_declared, ..Inflate::default() };
        let mut data =
            numbers(10_000).with_settings(Settings { memory_budget: 60 * ROW_BYTES, ..threads(3) });
        if is_stream {
            data = data.filter("x", |_| Ok(true)).unwrap();
        }
        let mut batches = data.map("x", inflate.clone()).unwrap().batch(batch).unwrap().iter();
        batches.next().unwrap().unwrap();
        let ahead = inflate.settled_calls(2 * batch as usize) - batch as usize;
        assert!((batch as usize..=60).contains(&ahead), "{ahead} rows were computed ahead");
    }
}

#[test]
fn batches_that_the_caller_keeps_neither_block_the_run_nor_change() {
    let inflate = Inflate { is_declared: true, ..Inflate::default() };
    let data =
        numbers(100).with_settings(Settings { memory_budget: 0, ..threads(2) }).map("x", inflate).unwrap();
    let batches: Vec<_> = data.batch(4).unwrap().iter().map(Result::unwrap).collect();
    let rows = batches.iter().flat_map(|batch| batch.get("x").unwrap().raw().unwrap().chunks(ROW_BYTES));
    assert_eq!(rows.zip(0..).filter(|(row, number)| row.iter().all(|byte| byte == number)).count(), 100);
}

#[test]
fn the_next_epoch_is_computed_before_it_is_asked_for_but_none_past_the_last() {
    for is_stream in [false, true] {
        let inflate = Inflate::default();
        let data = if is_stream { numbers(20).filter("x", |_| Ok(true)).unwrap() } else { numbers(20) };
        let mut epochs = data.map("x", inflate.clone()).unwrap().batch(5).unwrap().epochs(2);
        assert_eq!(epochs.next().unwrap().count(), 4);
        assert_eq!(inflate.settled_calls(40), 40);
        assert_eq!(epochs.next().unwrap().count(), 4);
        assert_eq!(inflate.settled_calls(0), 40);
    }
}

#[test]
fn dropping_an_iterator_ends_its_work_and_frees_its_steps() {
    let (inflate, deadline) = (Inflate::default(), Instant::now() + Duration::from_secs(60));
    let data = numbers(10)
        .repeat(None)
        .unwrap()
        .filter("x", |_| Ok(true))
        .unwrap()
        .map("x", inflate.clone())
        .unwrap();
    data.iter().next().unwrap().unwrap();
    drop(data);
    while Arc::strong_count(&inflate.addresses) > 1 {
        assert!(Instant::now() < deadline, "a thread still holds the transform");
        std::thread::yield_now();
    }
}

#[test]
fn dropping_an_iterator_ends_a_repeat_of_countless_empty_rounds() {
    let (inflate, deadline) = (Inflate::default(), Instant::now() + Duration::from_secs(60));
    let stream = numbers(0).map("x", inflate.clone()).unwrap().filter("x", |_| Ok(true)).unwrap();
    assert!(stream.repeat(1 << 60).unwrap().iter().next_within(Duration::from_millis(20)).is_pending());
    drop(stream);
    while Arc::strong_count(&inflate.addresses) > 1 {
        assert!(Instant::now() < deadline, "the driver still holds the transform");
        std::thread::yield_now();
    }
}

#[test]
fn resuming_does_not_redo_the_rows_that_were_delivered() {
    let pipeline = |inflate: &Inflate, is_stream: bool| {
        let data = if is_stream { numbers(60).filter("x", |_| Ok(true)).unwrap() } else { numbers(60) };
        data.map("x", inflate.clone()).unwrap().shuffle_window(25).unwrap().batch(5).unwrap()
    };
    for is_stream in [false, true] {
        let (first, inflate) = (pipeline(&Inflate::default(), is_stream), Inflate::default());
        assert_eq!(first.iter().take(9).count(), 9);
        let second = pipeline(&inflate, is_stream);
        second.load_state(&first.state().unwrap()).unwrap();
        assert_eq!((second.epochs(1).flatten().count(), inflate.calls()), (3, 15));
    }
}

/// Stands for foreign code with a state of its own: it numbers its calls.
struct Numbering(AtomicU64);

impl Describe for Numbering {
    fn name(&self) -> Cow<'_, str> {
        "Numbering".into()
    }
}

impl Transform for Numbering {
    fn apply(&self, _: &[Tensor], outputs: &mut Outputs, _: &mut Context) -> Result<()> {
        outputs.push(Tensor::scalar(self.0.fetch_add(1, Ordering::Relaxed)));
        Ok(())
    }

    fn execution(&self) -> Execution {
        Execution::Foreign { workers: 1, remote: false }
    }
}

#[test]
fn foreign_code_with_one_worker_is_called_in_the_order_of_the_rows() {
    let uneven = from_fn(|x| {
        std::thread::sleep(Duration::from_micros(x.item::<u64>()? % 7 * 50));
        Ok(x.clone())
    });
    let data = numbers(600).with_settings(threads(4)).map("x", uneven).unwrap();
    let numbered = || data.map("x", Numbering(0.into())).unwrap();
    for data in [numbered(), numbered().batch(7).unwrap()] {
        assert!(values(&data).into_iter().eq(0..600));
    }
    let batches = data.batch(6).unwrap().map("x", Numbering(0.into())).unwrap();
    assert!(values(&batches).into_iter().eq(0..100));
}

fn scaled_after(barrier: &Barrier, scale: &Arc<AtomicU64>) -> Dataset {
    let scale = scale.clone();
    let scaled = from_fn(move |x| Ok(Tensor::scalar(x.item::<u64>()? + scale.load(Ordering::SeqCst))));
    numbers(7).sync_wait(barrier).unwrap().map("x", scaled).unwrap().batch(3).unwrap()
}

#[test]
fn each_batch_after_a_barrier_sees_what_the_loop_set_before_it() {
    let (barrier, scale) =
        (Barrier::new("policy", 1, Duration::from_secs(60)).unwrap(), Arc::new(AtomicU64::new(0)));
    let released = scaled_after(&barrier, &scale).epochs(2).flatten().inspect(|_| {
        scale.fetch_add(100, Ordering::SeqCst);
        barrier.release(None);
    });
    assert_eq!(values(released), [0, 1, 2, 103, 104, 105, 206, 300, 301, 302, 403, 404, 405, 506]);
}

#[test]
fn a_barrier_that_nobody_releases_is_an_error_and_no_hang() {
    let barrier = Barrier::new("policy", 1, Duration::from_millis(50)).unwrap();
    let error = first_error(&scaled_after(&barrier, &Arc::default()));
    assert!(error.starts_with("sync_wait(policy): it held a row back"), "{error}");
}
