//! A transform with its own choice of back ends.

use std::borrow::Cow;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use super::{Placement, Preference, assign};
use crate::contract::{Context, Describe, Execution, Lease, Member, Members, Outputs, Transform};
use crate::error::Result;
use crate::sync::lock;
use crate::tensor::{DType, Spec, Tensor};

/// A transform with a [`Preference`] of its own, which JSON holds as its parameter `device`.
///
/// In a map's list it is assigned before the run. Anywhere else, as in an eager call or within `RandomApply`, it
/// asks its back ends when it sees its inputs.
pub struct Placed {
    transform: Member,
    preference: Preference,
    latest: Mutex<Option<Arc<Assigned>>>,
}

struct Assigned {
    inputs: Vec<Spec>,
    steps: Members,
}

impl Placed {
    /// The name of the parameter.
    pub const PARAMETER: &str = "device";

    /// This transform with this preference.
    pub fn new(transform: Member, preference: Preference) -> Self {
        Self { transform, preference, latest: Mutex::default() }
    }

    /// The transform itself.
    pub fn transform(&self) -> &Member {
        &self.transform
    }

    /// Its back ends.
    pub fn preference(&self) -> &Preference {
        &self.preference
    }

    fn assigned(&self, inputs: Vec<Spec>) -> Result<Arc<Assigned>> {
        if let Some(known) = lock(&self.latest).clone().filter(|known| known.inputs == inputs) {
            return Ok(known);
        }
        let (steps, _) = assign(std::slice::from_ref(&self.transform), &inputs, &self.preference)?;
        let assigned = Arc::new(Assigned { inputs, steps: steps.into_iter().collect() });
        let _replaced = lock(&self.latest).replace(assigned.clone());
        Ok(assigned)
    }
}

impl Describe for Placed {
    fn name(&self) -> Cow<'_, str> {
        self.transform.name()
    }

    fn parameters(&self) -> Option<Value> {
        let mut parameters = self.transform.parameters()?;
        parameters.as_object_mut()?.entry(Self::PARAMETER).or_insert_with(|| self.preference.names().into());
        Some(parameters)
    }
}

impl Transform for Placed {
    fn validate(&self) -> Result<()> {
        (*self.transform).validate()
    }

    fn output_specs(&self, inputs: &[Spec]) -> Result<Vec<Spec>> {
        self.transform.output_specs(inputs)
    }

    fn apply(&self, inputs: &[Tensor], outputs: &mut Outputs, context: &mut Context) -> Result<()> {
        // Each file has a length of its own, which is no reason to ask again.
        let spec = |input: &Tensor| match input.shape() {
            [_] if input.dtype() == DType::U8 => Spec::new(DType::U8, [None]),
            _ => Spec::of(input),
        };
        match self.assigned(inputs.iter().map(spec).collect()) {
            Ok(assigned) => assigned.steps.apply(inputs, outputs, context),
            // The inputs do not fit, and the transform knows whether that is the sample's fault.
            Err(_) => self.transform.apply(inputs, outputs, context),
        }
    }

    fn random_operators(&self) -> usize {
        self.transform.random_operators()
    }

    fn identity(&self) -> Option<Value> {
        let backends: Vec<_> = self.preference.backends().iter().map(|backend| backend.identity()).collect();
        Some(json!([self.transform.identity()?, backends]))
    }

    fn for_masks(&self) -> Option<Arc<dyn Transform>> {
        self.transform.for_masks().map(Into::into)
    }

    fn execution(&self) -> Execution {
        self.transform.execution()
    }

    fn engage(&self) -> Result<Option<Lease>> {
        self.transform.engage()
    }

    fn placement(&self) -> Placement<'_> {
        Placement::Wanted(self)
    }
}
