//! A dataset's progress from pass to pass: its seed, its next epoch, and where its latest pass is.

use std::sync::{Arc, Mutex};

use super::profile::Recorder;
use super::record::{Ledger, Position, Record};
use super::run::Course;
use super::start::{self, Stride};
use super::{Cursor, Parking, Pass, State};
use crate::engine::lower::Surroundings;
use crate::engine::plan::{Kind, Plan};
use crate::engine::{Settings, passes};
use crate::error::{Error, ErrorKind, Result};
use crate::sync::lock;

/// The seed that the user chose, if any. A new generation starts every dataset again at epoch 0.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Seeding {
    pub seed: Option<u64>,
    pub generation: u64,
}

pub(crate) struct Session {
    plan: Plan,
    progress: Mutex<Progress>,
}

#[derive(Default)]
struct Progress {
    generation: u64,
    /// The seed that a state brought comes before the user's, and that before a drawn one.
    loaded_seed: Option<u64>,
    drawn_seed: Option<u64>,
    /// Where the next pass starts, unless there is a latest pass to go by.
    next: Position,
    /// Whether the user chose `next`, which a new generation then leaves alone.
    chosen: bool,
    latest: Option<Arc<Mutex<Record>>>,
    after_peek: bool,
    starts_anew: bool,
}

pub(crate) struct PassOptions {
    pub settings: Settings,
    pub seeding: Seeding,
    pub parking: Parking,
    /// How many further passes are to be expected, and so may be read ahead.
    pub passes_to_follow: u64,
    pub profiled: bool,
    pub stride: Option<Stride>,
}

impl Session {
    pub fn new(plan: Plan) -> Self {
        Self { plan, progress: Mutex::default() }
    }

    /// The progress, after any new generation has taken effect, and the seed that then holds.
    fn progress(&self, seeding: Seeding) -> Result<(std::sync::MutexGuard<'_, Progress>, u64)> {
        let mut progress = lock(&self.progress);
        if progress.generation != seeding.generation && !progress.chosen {
            // A pass that is under way still has a state, though the next will not follow from it.
            let latest = progress.latest.take().filter(|latest| !lock(latest).ended);
            *progress = Progress { latest, starts_anew: true, ..Progress::default() };
        }
        progress.generation = seeding.generation;
        let seed = match progress.loaded_seed.or(seeding.seed) {
            Some(seed) => seed,
            // Ranks must agree without talking to each other.
            None if self.plan.shards().next().is_some() => 0,
            None => {
                let fresh = getrandom::u32().map_err(|error| Error::new(ErrorKind::Io, error))?;
                *progress.drawn_seed.get_or_insert(fresh.into())
            }
        };
        Ok((progress, seed))
    }

    /// Works out from the latest pass where the next one starts.
    fn settle(&self, progress: &mut Progress) {
        let starts_anew = std::mem::take(&mut progress.starts_anew);
        let Some(latest) = progress.latest.take().filter(|_| !starts_anew) else { return };
        let latest = lock(&latest);
        let is_peek = !latest.ended && latest.rows == 1;
        // A rank that looks at one batch alone must not get an epoch ahead of the others.
        let is_lone_peek =
            is_peek && !progress.after_peek && self.plan.shards().any(|shard| shard.num_shards > 1);
        let counts = latest.ended || (latest.rows > 0 && !is_lone_peek);
        progress.next = if counts {
            Position { epoch: latest.start.epoch.wrapping_add(1), cursor: Cursor::Start }
        } else {
            latest.start.clone()
        };
        progress.after_peek = is_peek;
    }

    pub fn seed(&self, seeding: Seeding) -> Result<u64> {
        Ok(self.progress(seeding)?.1)
    }

    pub fn set_epoch(&self, epoch: u64, seeding: Seeding) -> Result<()> {
        let (mut progress, _) = self.progress(seeding)?;
        // A look at one batch must not cost a loaded state its place.
        let peeked = progress.latest.as_ref().filter(|_| !progress.starts_anew).map(|latest| lock(latest));
        let peeked =
            peeked.filter(|latest| !latest.ended && latest.rows == 1).map(|latest| latest.start.clone());
        self.settle(&mut progress);
        let known =
            [peeked, Some(progress.next.clone())].into_iter().flatten().find(|start| start.epoch == epoch);
        progress.next = known.unwrap_or(Position { epoch, cursor: Cursor::Start });
        progress.chosen = true;
        Ok(())
    }

    pub fn state(&self, settings: &Settings, seeding: Seeding) -> Result<State> {
        let (progress, seed) = self.progress(seeding)?;
        let (latest, Position { epoch, cursor }) =
            (progress.latest.as_ref().map(|latest| lock(latest).state()), progress.next.clone());
        drop(progress);
        latest.map_or_else(
            || State::new(&passes::canonical(&self.plan, settings)?, seed, epoch, cursor),
            |state| state(),
        )
    }

    pub fn load(&self, state: &State, settings: &Settings, seeding: Seeding) -> Result<()> {
        let plan = passes::canonical(&self.plan, settings)?;
        state.check(&plan)?;
        state.restore_sources(&plan)?;
        let next = Position { epoch: state.epoch, cursor: state.cursor_for(&plan) };
        *lock(&self.progress) = Progress {
            generation: seeding.generation,
            loaded_seed: Some(state.seed),
            next,
            chosen: true,
            ..Progress::default()
        };
        Ok(())
    }

    /// The bad samples that the latest pass has skipped or replaced.
    pub fn error_count(&self) -> u64 {
        let latest = lock(&self.progress).latest.clone();
        latest.map_or(0, |latest| {
            let latest = lock(&latest);
            latest.tally.of_epoch(latest.start.epoch)
        })
    }

    /// The seed and the position of the next pass.
    fn next_start(&self, seeding: Seeding) -> Result<(u64, Position)> {
        let (mut progress, seed) = self.progress(seeding)?;
        self.settle(&mut progress);
        Ok((seed, progress.next.clone()))
    }

    /// Makes this the latest pass.
    fn register(&self, record: Record) -> Arc<Mutex<Record>> {
        let (record, mut progress) = (Arc::new(Mutex::new(record)), lock(&self.progress));
        (progress.latest, progress.chosen) = (Some(record.clone()), false);
        record
    }

    pub fn delegate(&self, settings: &Settings, seeding: Seeding) -> Result<Ledger> {
        let plan = passes::canonical(&self.plan, settings)?.counted()?;
        let root = passes::lowered(&passes::rewritten(&plan, settings)?, settings, Surroundings::default())?;
        let (seed, start) = self.next_start(seeding)?;
        let batches =
            root.is_indexed().then(|| root.remainder(&start.cursor)).transpose()?.map(|op| op.rows());
        Ok(Ledger { record: self.register(Record::new(plan, &root, seed, start, Arc::default())), batches })
    }

    pub fn begin(&self, options: PassOptions) -> Result<Pass> {
        let PassOptions { settings, seeding, parking, passes_to_follow, profiled, stride } = options;
        let plan = passes::canonical(&self.plan, &settings)?;
        for node in plan.nodes() {
            if let Kind::Source(source) = &node.kind {
                source.check_unchanged().map_err(|error| error.in_operator(source.name()))?;
            }
        }
        let (seed, start) = self.next_start(seeding)?;
        let (run, last_epoch) = match parking.take(&settings, seed, &start).filter(|_| !profiled) {
            Some(parked) => parked,
            None => {
                let last_epoch = start.epoch.saturating_add(passes_to_follow);
                let course = Course { seed, epochs: start.epoch..=last_epoch, cursor: start.cursor.clone() };
                let recorder = profiled.then(|| Arc::new(Recorder::new()));
                (start::start(&plan, &settings, course, stride, recorder)?, last_epoch)
            }
        };
        run.pool.shared.tally.forget_before(start.epoch);
        // A part of a pass counts its own rows.
        let start = if stride.is_some() { Position { cursor: Cursor::Start, ..start } } else { start };
        let record = self.register(Record::new(plan, &run.root, seed, start, run.pool.shared.tally.clone()));
        Ok(Pass::new(run, last_epoch, record, settings, parking))
    }
}
