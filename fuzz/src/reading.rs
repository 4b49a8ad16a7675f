//! Reads what has been opened. Any error is fine, except an internal one.

use std::borrow::Cow;
use std::sync::{Arc, LazyLock};

use forebay::contract::{Context, Describe, Outputs, Source, Transform, Workspace};
use forebay::engine::plan::Kind;
use forebay::{Dataset, Error, ErrorKind, ErrorMode, Result, Tensor};

use crate::input::{Step, take_flag};

const MOST_ROWS: u64 = 24;

pub fn outcome<T>(result: Result<T>) -> Option<T> {
    static IS_VERBOSE: LazyLock<bool> = LazyLock::new(|| std::env::var_os("FUZZ_VERBOSE").is_some());
    let note = |error: &Error| {
        assert!(error.kind() != ErrorKind::Internal, "{error}");
        if *IS_VERBOSE {
            eprintln!("refused: {error}");
        }
    };
    result.inspect_err(note).ok()
}

/// Reads a row without the engine's threads. Only a transform can be given outputs from outside.
struct Row(Arc<dyn Source>, u64);

impl Describe for Row {
    fn name(&self) -> Cow<'_, str> {
        self.0.name()
    }
}

impl Transform for Row {
    fn apply(&self, _: &[Tensor], outputs: &mut Outputs, context: &mut Context) -> Result<()> {
        self.0.read(self.1, outputs, context)
    }
}

/// Opens a source, and reads its first and last rows.
///
/// With the flag `engine` it also takes the slower way of a pipeline, on which rows are read in runs and by columns.
pub fn source(mut step: Step) -> Option<()> {
    let uses_engine = take_flag(&mut step, "engine");
    let dataset = outcome(Dataset::from_step(step))?;
    let Kind::Source(source) = &dataset.plan().kind else { return pass(&dataset) };
    outcome(source.count_to(u64::MAX))?;
    let (rows, mut workspace) = (source.rows(), Workspace::default());
    for index in (0..rows.min(MOST_ROWS)).chain(rows.checked_sub(1)) {
        match outcome(workspace.apply_validated(&Row(source.clone(), index), &[], 0)) {
            Some(row) => assert_eq!(row.len(), source.schema().columns().len()),
            None => _ = source.locate(index),
        }
        _ = source.classes().map(|classes| classes.label(index));
    }
    if uses_engine {
        let rows = outcome(dataset.take(MOST_ROWS))?;
        pass(&outcome(rows.batch(3))?);
        pass(&outcome(rows.shuffle().and_then(|rows| rows.on_error(ErrorMode::Skip, None)))?);
    }
    Some(())
}

/// Takes the first rows of one pass.
pub fn pass(dataset: &Dataset) -> Option<()> {
    dataset.epochs(1).next()?.take(MOST_ROWS as usize).for_each(|row| _ = outcome(row));
    Some(())
}
