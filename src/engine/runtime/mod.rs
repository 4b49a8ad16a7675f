//! Running ops: the pool, its budget, and the state that lets a run go on elsewhere.
//!
//! The files in which threads meet know no plan and no tensor. `tests/pool` compiles them under a model checker.

mod channel;
mod cursor;
mod driver;
mod explain;
mod gate;
mod lane;
mod pass;
mod pool;
mod profile;
mod ranks;
mod record;
mod run;
mod scanning;
mod session;
mod shared;
mod stage;
mod start;
mod state;
mod worker;

pub(crate) use channel::Channel;
pub(crate) use cursor::Cursor;
pub(crate) use explain::explain;
pub(crate) use gate::Gate;
pub(crate) use lane::Work;
pub(crate) use pass::{Parking, Pass, Step};
pub(crate) use pool::Pool;
pub use profile::{Profile, StageTime};
pub use record::Ledger;
pub(crate) use session::{PassOptions, Seeding, Session};
pub(crate) use shared::{Shared, guarded};
pub(crate) use stage::Stage;
pub(crate) use start::{Stride, engage};
pub use state::State;
pub(crate) use worker::Worker;
