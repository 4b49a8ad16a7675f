//! What the product's files name, but these checks leave idle: tensors, hooks, profiles, cursors and downloads.

use std::num::NonZeroUsize;
use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::error::Result;
use crate::ops::Op;

pub type Execution = ();
pub type Lease = ();
pub type Tensor = ();

#[derive(Clone)]
pub struct Settings {
    pub chunk_rows: Option<NonZeroUsize>,
}

#[derive(Default)]
pub struct Workspace {
    pub spare: (),
}

#[derive(Clone, Default, PartialEq)]
pub enum Cursor {
    #[default]
    Start,
}

#[derive(Clone, Copy)]
pub struct Lap;

impl Lap {
    pub fn of_epoch(_: u64, _: u64) -> Self {
        Self
    }
}

#[derive(Clone, Copy)]
pub struct At {
    pub lap: Lap,
    pub index: u64,
}

pub trait Hook: Send + Sync {
    fn name(&self) -> String;
    fn patience(&self) -> Duration;
}

pub trait Source {
    fn name(&self) -> String;
    fn rows(&self) -> u64;
    fn is_counted(&self) -> bool;
    fn count_to(&self, rows: u64) -> Result<()>;
}

pub enum Recorder {}

impl Recorder {
    pub fn record(&self, _: &Arc<str>, _: Option<&Arc<str>>, _: Execution, _: Instant, _: usize) {}
}

pub struct Downloads;

impl Downloads {
    pub fn new(_: usize) -> Self {
        Self
    }
}

pub enum Claim {}

impl Claim {
    pub fn reads(&self) -> usize {
        match *self {}
    }
}

#[derive(Default)]
pub struct Announcer {}

impl Announcer {
    pub fn cover(&mut self, _: &Arc<Op>, _: Lap, _: Range<u64>, _: u64, _: &Downloads) -> Vec<Claim> {
        Vec::new()
    }
}
