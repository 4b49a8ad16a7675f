//! Kernels that take one row at a time. Every instruction set gives the same bytes.

mod alpha;
mod mirror;
mod normalize;
mod number;
mod split;

pub(super) use alpha::{premultiply, unpremultiply};
pub(super) use mirror::mirror;
pub use normalize::Stores;
pub(super) use normalize::{Formula, Normalizer};
pub(super) use number::{Number, read_numbers, with_number_type, write_numbers};
pub(super) use split::{copy_values, split};

/// Evaluates `$sized` with the constant `$n` equal to `$bytes` if that is a common size of a value or a
/// pixel, so that copying one is a move and not a call. Evaluates `$other` for the rest.
macro_rules! with_common_size {
    ($bytes:expr, $n:ident => $sized:expr, _ => $other:expr) => {
        with_common_size!(@ $bytes, $n, $sized, $other, 1 2 3 4 6 8 12)
    };
    (@ $bytes:expr, $n:ident, $sized:expr, $other:expr, $($size:literal)*) => {
        match $bytes {
            $($size => {
                const $n: usize = $size;
                $sized
            })*
            _ => $other,
        }
    };
}
pub(super) use with_common_size;
