//! Keeping values within bounds.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::contract::{Context, Outputs, Transform, single_input};
use crate::error::{Error, Result, require};
use crate::tensor::{Spec, Tensor};

/// Moves each float32 value that lies outside two bounds to the nearer one.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Clip {
    /// The upper bound.
    pub high: f32,
    /// The lower bound.
    #[serde(default)]
    pub low: f32,
}

impl Transform for Clip {
    fn validate(&self) -> Result<()> {
        require!(self.low <= self.high, "low must be at most {}, not {}", self.high, self.low);
        Ok(())
    }

    // Where this gives a fixed shape, `alloc` hands out the row's place in the batch.
    fn output_specs(&self, inputs: &[Spec]) -> Result<Vec<Spec>> {
        Ok(vec![single_input(inputs)?.clone()])
    }

    fn apply(&self, inputs: &[Tensor], outputs: &mut Outputs, _: &mut Context) -> Result<()> {
        let input = single_input(inputs)?;
        let values = input.values::<f32>().map_err(Error::sample)?;
        for (output, value) in outputs.alloc::<f32>(input.shape())?.iter_mut().zip(values) {
            *output = value.clamp(self.low, self.high);
        }
        Ok(())
    }
}
