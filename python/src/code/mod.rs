//! Users' Python code as sources, transforms and hooks.

pub mod channel;
pub mod crew;
mod function;
mod hook;
pub mod sample;
mod stream;
pub mod threads;
mod wire;

pub use function::Code;
pub use hook::Hook;
pub use stream::Stream;
