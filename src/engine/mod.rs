//! The engine: from a plan to batches.
//!
//! A [`plan::Plan`] is an immutable tree. Pre passes rewrite it, it is lowered to a tree of ops, and post
//! passes tune that. An op is *indexed* if any of its rows can be computed alone, and a *stream* otherwise.
//! Over indexed ops, shuffling, sharding and their kin are arithmetic on a position, so any worker can
//! compute any run of rows from source to batch. Streams decide serially which rows go where, and hand the
//! heavy work to the same pool. Nothing here names a concrete source or transform.

pub(crate) mod document;
mod lower;
pub(crate) mod ops;
pub mod order;
pub(crate) mod passes;
pub mod plan;
pub mod runtime;
mod settings;

pub use settings::Settings;
