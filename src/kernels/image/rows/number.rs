//! Conversions between the element types of an image and the floats that kernels compute in.

use bytemuck::{Pod, bytes_of, pod_read_unaligned};
use half::f16;

/// A real element type.
pub trait Number: Pod {
    fn to_f32(self) -> f32;
    fn to_f64(self) -> f64;
    /// The nearest value of this type; of two, the even one.
    fn nearest(value: f64) -> Self;
}

macro_rules! numbers {
    ($round:path: $($type:ty)*) => {$(
        impl Number for $type {
            #[inline(always)]
            fn to_f32(self) -> f32 {
                self as f32
            }

            #[inline(always)]
            fn to_f64(self) -> f64 {
                self as f64
            }

            #[inline(always)]
            fn nearest(value: f64) -> Self {
                $round(value) as Self
            }
        }
    )*};
}
numbers!(f64::round_ties_even: u8 u16 u32 u64 i8 i16 i32 i64);
numbers!(std::convert::identity: f32 f64);

impl Number for f16 {
    fn to_f32(self) -> f32 {
        self.into()
    }

    fn to_f64(self) -> f64 {
        self.into()
    }

    fn nearest(value: f64) -> Self {
        // `f16::from_f64` rounds twice on some processors, and once on others.
        crate::tensor::nearest_half(value)
    }
}

/// Evaluates `$body` with `$T` as the [`Number`] of a real `DType`. A bool counts as a `u8`.
macro_rules! with_number_type {
    ($dtype:expr, $T:ident => $body:expr) => {
        with_number_type!(@ $dtype, $T, $body,
            U16 u16, U32 u32, U64 u64, I8 i8, I16 i16, I32 i32, I64 i64, F16 half::f16, F32 f32, F64 f64)
    };
    (@ $dtype:expr, $T:ident, $body:expr, $($variant:ident $type:ty),*) => {
        match $dtype {
            $($crate::tensor::DType::$variant => {
                type $T = $type;
                $body
            })*
            _ => {
                type $T = u8;
                $body
            }
        }
    };
}
pub(crate) use with_number_type;

/// The values in these bytes, which need not be aligned.
#[inline(always)]
pub fn read_numbers<T: Pod>(bytes: &[u8]) -> impl Iterator<Item = T> {
    bytes.chunks_exact(size_of::<T>()).map(pod_read_unaligned)
}

/// Writes values to bytes that need not be aligned.
#[inline(always)]
pub fn write_numbers<T: Pod>(bytes: &mut [u8], values: impl Iterator<Item = T>) {
    for (bytes, value) in bytes.chunks_exact_mut(size_of::<T>()).zip(values) {
        bytes.copy_from_slice(bytes_of(&value));
    }
}
