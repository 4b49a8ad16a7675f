//! The pool's hand-over and shutdown under shuttle, which tries many interleavings of its threads: `make test-pool`.
//!
//! Every file with a `path` here is the product's own. They are compiled over shuttle's primitives, in which no wait
//! ever times out, so a lost wake-up is a deadlock. Only what is computed is made up: `ops` has rows of numbers.

#![cfg(test)]

mod checks;
#[path = "../../../src/error.rs"]
mod error;
mod ops;
mod runtime;
mod stand_ins;
mod sync;

use stand_ins as contract;
use stand_ins as storage;
use stand_ins as tensor;

mod engine {
    pub(crate) use crate::stand_ins::Settings;
    pub(crate) use crate::{ops, runtime, stand_ins as order, stand_ins as plan};
}
