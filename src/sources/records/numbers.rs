//! Storing parsed numbers in a column's type, without changing what they mean.

use std::fmt;

use half::f16;

use crate::contract::Outputs;
use crate::error::{Error, Result};
use crate::tensor::{DType, Element};

#[derive(Clone, Copy)]
pub(super) enum Number {
    Integer(i128),
    Float(f64),
}

impl Number {
    /// Reads a whole text as one number.
    pub fn parse(text: &str) -> Option<Self> {
        // A finite number that rounds to infinity is not the number that was written.
        let is_faithful =
            |value: &f64| !value.is_infinite() || !text.bytes().any(|byte| byte.is_ascii_digit());
        let float = || text.parse().ok().filter(is_faithful).map(Self::Float);
        text.parse().ok().map(Self::Integer).or_else(float)
    }

    fn integer<T: TryFrom<i128>>(self) -> Option<T> {
        match self {
            Self::Integer(value) => value.try_into().ok(),
            Self::Float(_) => None,
        }
    }

    /// A fraction may be rounded, but an integer must stay the same and a finite number finite.
    fn float<T: Copy + Into<f64>>(self, round: impl Fn(f64) -> T) -> Option<T> {
        match self {
            Self::Integer(value) => Some(round(value as f64))
                .filter(|&near| near.into().is_finite() && near.into() as i128 == value),
            Self::Float(value) => {
                Some(round(value)).filter(|&near| near.into().is_finite() == value.is_finite())
            }
        }
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Integer(value) => write!(f, "{value}"),
            Self::Float(value) => write!(f, "{value:?}"),
        }
    }
}

/// Whether [`write`] takes this type.
pub(super) fn is_real(dtype: DType) -> bool {
    dtype.size().is_some() && !matches!(dtype, DType::C64 | DType::C128)
}

/// Adds a tensor of these numbers, of which there must be as many as the shape holds.
pub(super) fn write(
    outputs: &mut Outputs,
    dtype: DType,
    shape: &[usize],
    numbers: impl IntoIterator<Item = Number>,
) -> Result<()> {
    fn fill<T: Element>(
        slots: &mut [T],
        numbers: impl IntoIterator<Item = Number>,
        convert: impl Fn(Number) -> Option<T>,
    ) -> Result<()> {
        for (slot, number) in slots.iter_mut().zip(numbers) {
            let unfit = || Error::sample(format_args!("{number} cannot be stored as {}", T::DTYPE));
            *slot = convert(number).ok_or_else(unfit)?;
        }
        Ok(())
    }
    macro_rules! fill_as {
        ($($variant:ident $rust:ty: $convert:expr,)*) => {
            match dtype {
                $(DType::$variant => fill::<$rust>(outputs.alloc(shape)?, numbers, $convert),)*
                _ => Err(Error::sample(format_args!("numbers cannot be stored as {dtype}"))),
            }
        };
    }
    fill_as! {
        Bool bool: |number| number.integer::<u8>().filter(|&value| value < 2).map(|value| value == 1),
        I8 i8: Number::integer,
        I16 i16: Number::integer,
        I32 i32: Number::integer,
        I64 i64: Number::integer,
        U8 u8: Number::integer,
        U16 u16: Number::integer,
        U32 u32: Number::integer,
        U64 u64: Number::integer,
        F16 f16: |number| number.float(f16::from_f64),
        F32 f32: |number| number.float(|value| value as f32),
        F64 f64: |number| number.float(|value| value),
    }
}
