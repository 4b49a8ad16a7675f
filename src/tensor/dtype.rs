//! Element types, and the Rust types that stand for them.

use std::fmt;

use half::f16;
use num_complex::{Complex32, Complex64};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A Rust type that a numeric tensor can hold.
pub trait Element: bytemuck::CheckedBitPattern + bytemuck::NoUninit + Send + Sync {
    /// The type of a tensor of these.
    const DTYPE: DType;
}

macro_rules! dtypes {
    ($($variant:ident $name:literal $rust:ty,)*) => {
        /// The type of a tensor's elements. The names are NumPy's.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
        pub enum DType {
            $(#[doc = concat!("`", stringify!($rust), "`.")] #[serde(rename = $name)] $variant,)*
            /// UTF-8 strings.
            #[serde(rename = "str")]
            Text,
            /// Byte strings.
            #[serde(rename = "bytes")]
            Bytes,
            /// Values that forebay carries without looking inside, such as Python dicts.
            #[serde(rename = "object")]
            Object,
        }

        impl DType {
            /// Every type of a fixed size: the numbers and bool.
            pub const NUMERIC: &[Self] = &[$(Self::$variant),*];

            /// NumPy's name.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                    Self::Text => "str",
                    Self::Bytes => "bytes",
                    Self::Object => "object",
                }
            }

            /// The bytes of one element, if that is fixed.
            #[inline]
            pub fn size(self) -> Option<usize> {
                match self {
                    $(Self::$variant => Some(size_of::<$rust>()),)*
                    Self::Text | Self::Bytes | Self::Object => None,
                }
            }
        }

        $(impl Element for $rust {
            const DTYPE: DType = DType::$variant;
        })*
    };
}

dtypes! {
    Bool "bool" bool,
    I8 "int8" i8,
    I16 "int16" i16,
    I32 "int32" i32,
    I64 "int64" i64,
    U8 "uint8" u8,
    U16 "uint16" u16,
    U32 "uint32" u32,
    U64 "uint64" u64,
    F16 "float16" f16,
    F32 "float32" f32,
    F64 "float64" f64,
    C64 "complex64" Complex32,
    C128 "complex128" Complex64,
}

impl DType {
    /// Whether it is float16, float32 or float64.
    pub fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::F32 | Self::F64)
    }

    /// Whether it is a bool, an integer or a float.
    pub fn is_real(self) -> bool {
        self.size().is_some() && !matches!(self, Self::C64 | Self::C128)
    }

    /// Whether each of its values is a float32.
    pub fn fits_in_float32(self) -> bool {
        self == Self::F32 || matches!(self.size(), Some(1 | 2))
    }

    /// The values of an integer type.
    pub fn integer_range(self) -> Option<std::ops::RangeInclusive<i128>> {
        let count = 1 << (8 * self.size()?.min(8));
        match self {
            Self::I8 | Self::I16 | Self::I32 | Self::I64 => Some(-count / 2..=count / 2 - 1),
            Self::U8 | Self::U16 | Self::U32 | Self::U64 => Some(0..=count - 1),
            _ => None,
        }
    }
}

impl fmt::Display for DType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
