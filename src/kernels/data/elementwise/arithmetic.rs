//! Arithmetic, with NumPy's values and types.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::program::{Operand, Operation};
use super::types::{check_real, promoted, with_constant};
use super::{Program, Step, step_methods};
use crate::contract::Transform;
use crate::error::{Error, ErrorKind, Result};
use crate::kernels::data::Constant;
use crate::tensor::{DType, Tensor};

/// Fails unless the parameter of this name holds real numbers.
pub(super) fn check_numbers(name: &str, constant: &Constant) -> Result<()> {
    match constant.tensor()?.dtype() {
        dtype if dtype.is_real() => Ok(()),
        dtype => Err(Error::new(ErrorKind::Type, format_args!("{name} must hold real numbers, not {dtype}"))),
    }
}

fn compile<'a>(
    operation: Operation,
    constant: Option<&'a Constant>,
    second: Option<&'a Tensor>,
    program: &mut Program<'a>,
) -> Result<()> {
    let own = program.dtype();
    [Some(own), second.map(Tensor::dtype)].into_iter().flatten().try_for_each(check_real)?;
    let common = constant.map_or_else(
        || promoted(own, second.map_or(own, Tensor::dtype)),
        |constant| with_constant(own, constant),
    );
    program.cast(match operation {
        Operation::Divide if !common.is_float() => DType::F64,
        Operation::Subtract if common == DType::Bool => {
            return Err(Error::sample("bools cannot be subtracted"));
        }
        _ => common,
    })?;
    program.compute(operation, constant.map(Operand::from).or(second.map(Operand::Array)))
}

macro_rules! binary {
    ($($(#[$doc:meta])* $name:ident;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
        #[serde(default, deny_unknown_fields)]
        pub struct $name {
            /// A number, or an array that broadcasts with the column. Without it, a second input column is the
            /// operand.
            pub operand: Option<Constant>,
        }

        impl $name {
            /// With this operand. The default takes a second column.
            pub fn new(operand: impl Into<Constant>) -> Self {
                Self { operand: Some(operand.into()) }
            }
        }

        impl Step for $name {
            fn compile<'a>(&'a self, program: &mut Program<'a>, second: Option<&'a Tensor>) -> Result<()> {
                compile(Operation::$name, self.operand.as_ref(), second, program)
            }

            fn has_operand(&self) -> Option<bool> {
                Some(self.operand.is_some())
            }
        }

        impl Transform for $name {
            fn validate(&self) -> Result<()> {
                self.operand.iter().try_for_each(|operand| check_numbers("operand", operand))
            }

            step_methods!();
        }
    )*};
}
binary! {
    /// Adds the operand, as `numpy.add` does. Integers wrap around.
    Add;
    /// Subtracts the operand, as `numpy.subtract` does. Integers wrap around.
    Subtract;
    /// Multiplies by the operand, as `numpy.multiply` does. Integers wrap around.
    Multiply;
    /// Divides by the operand, as `numpy.divide` does. Integers divided by integers give float64.
    Divide;
    /// Keeps the lesser of each element and the operand, as `numpy.minimum` does. A NaN wins.
    Minimum;
    /// Keeps the greater of each element and the operand, as `numpy.maximum` does. A NaN wins.
    Maximum;
}

macro_rules! unary {
    ($($(#[$doc:meta])* $name:ident;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
        #[serde(deny_unknown_fields)]
        pub struct $name;

        impl Step for $name {
            fn compile<'a>(&'a self, program: &mut Program<'a>, _: Option<&'a Tensor>) -> Result<()> {
                program.compute(Operation::$name, None)
            }
        }

        impl Transform for $name {
            step_methods!();
        }
    )*};
}
unary! {
    /// Takes the absolute value of each element, as `numpy.abs` does. The type stays.
    Abs;
    /// Rounds each element down to a whole number. The type stays.
    Floor;
}
