//! The seed and the settings of every dataset that has none of its own. A change holds from the next pass.

use std::sync::Mutex;

use crate::engine::Settings;
use crate::engine::runtime::Seeding;
use crate::sync::lock;

static SETTINGS: Mutex<Option<Settings>> = Mutex::new(None);
static SEEDING: Mutex<Seeding> = Mutex::new(Seeding { seed: None, generation: 0 });

/// The settings in use.
pub fn settings() -> Settings {
    let chosen = lock(&SETTINGS).clone();
    chosen.unwrap_or_default()
}

/// Changes some of the settings.
pub fn update_settings(change: impl FnOnce(&mut Settings)) {
    let mut settings = settings();
    change(&mut settings);
    *lock(&SETTINGS) = Some(settings);
}

/// The seed, if one was set.
pub fn seed() -> Option<u64> {
    seeding().seed
}

/// Sets the seed, or with `None` unsets it. Every dataset starts again at epoch 0, unless it has just been
/// given an epoch or a state.
pub fn set_seed(seed: impl Into<Option<u64>>) {
    let mut seeding = lock(&SEEDING);
    *seeding = Seeding { seed: seed.into(), generation: seeding.generation + 1 };
}

pub(super) fn seeding() -> Seeding {
    *lock(&SEEDING)
}
