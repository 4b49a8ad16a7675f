//! What a call may use besides its inputs: the row's random streams and the worker's scratch.

use std::any::Any;

use super::outputs::Slot;
use super::{Execution, Outputs, Transform};
use crate::error::Result;
use crate::rng::{Rng, derive};
use crate::tensor::{Spare, Spec, Tensor};

/// One thread's scratch and idle buffers, kept from row to row.
#[derive(Default)]
pub struct Workspace {
    scratch: Vec<Box<dyn Any + Send>>,
    pub(crate) spare: Spare,
}

/// How one call differs from the next, apart from its inputs.
#[derive(Clone, Copy, Default)]
pub(crate) struct Occasion<'a> {
    /// Identifies this visit to this row.
    pub row_key: u64,
    /// The ids of the random operators that the callee stands for.
    pub operators: &'a [u64],
    pub tolerates_errors: bool,
    pub cached: bool,
}

impl Workspace {
    /// Runs a transform on one row, outside any pipeline. Equal seeds give equal draws.
    pub fn apply(&mut self, transform: &dyn Transform, inputs: &[Tensor], seed: u64) -> Result<Vec<Tensor>> {
        transform.validate().map_err(|error| error.in_operator(transform.name()))?;
        self.apply_validated(transform, inputs, seed)
    }

    /// Like [`Workspace::apply`], for a transform that has passed [`Transform::validate`].
    pub fn apply_validated(
        &mut self,
        transform: &dyn Transform,
        inputs: &[Tensor],
        seed: u64,
    ) -> Result<Vec<Tensor>> {
        let operators: Vec<u64> = (0..transform.random_operators() as u64).collect();
        let occasion = Occasion { row_key: seed, operators: &operators, ..Occasion::default() };
        let mut tensors = Vec::new();
        let (mut outputs, mut context) = self.prepare(occasion, &mut tensors, None);
        let accepted = match transform.execution() {
            Execution::Native => Spec::all_possible(inputs.iter().map(Spec::of).collect())
                .and_then(|specs| transform.output_specs(&specs))
                .map(drop),
            // How many columns foreign code gives is known only once it has run.
            Execution::Foreign { .. } => Ok(()),
        };
        accepted
            .and_then(|()| transform.apply(inputs, &mut outputs, &mut context))
            .map_err(|error| error.in_operator(transform.name()))?;
        Ok(tensors)
    }

    /// Keeps the memory of an output that is no longer needed for a later one.
    pub fn recycle(&mut self, tensor: Tensor) {
        tensor.retire(&mut self.spare);
    }

    /// The arguments of one call, whose outputs are appended to `tensors`.
    #[inline]
    pub(crate) fn prepare<'a>(
        &'a mut self,
        occasion: Occasion<'a>,
        tensors: &'a mut Vec<Tensor>,
        slot: Option<Slot<'a>>,
    ) -> (Outputs<'a>, Context<'a>) {
        let (spare, context) = self.lend(occasion);
        (Outputs::new(tensors, spare, slot), context)
    }

    #[inline]
    pub(crate) fn lend<'a>(&'a mut self, occasion: Occasion<'a>) -> (&'a mut Spare, Context<'a>) {
        (&mut self.spare, Context { occasion, scratch: &mut self.scratch })
    }
}

/// The surroundings of one call on one row.
pub struct Context<'a> {
    occasion: Occasion<'a>,
    scratch: &'a mut Vec<Box<dyn Any + Send>>,
}

impl Context<'_> {
    /// This row's random stream, from its start. It depends on the seed, the epoch, the operator and the
    /// row, and on nothing else.
    #[inline]
    pub fn rng(&self) -> Rng {
        self.rng_of(0)
    }

    /// The stream of the `member`-th random operator within a fused or composed transform: the same one
    /// that it would get from [`Context::rng`] on its own.
    #[inline]
    pub fn rng_of(&self, member: usize) -> Rng {
        self.occasion.rng_of(member)
    }

    /// The context for a member of a fused or composed transform, after `first` random operators.
    pub fn for_members_from(&mut self, first: usize) -> Context<'_> {
        let operators = self.occasion.operators.get(first..).unwrap_or_default();
        Context { occasion: Occasion { operators, ..self.occasion }, scratch: self.scratch }
    }

    /// The context for the `nth` of several calls of a member on one row, so that each draws anew.
    pub fn for_call(&mut self, nth: u64) -> Context<'_> {
        let row_key = derive(self.occasion.row_key, nth);
        Context { occasion: Occasion { row_key, ..self.occasion }, scratch: self.scratch }
    }

    /// The worker's own value of this type, which lives from row to row.
    pub fn scratch<T: Default + Send + 'static>(&mut self) -> &mut T {
        let position = self.scratch.iter().position(|value| value.is::<T>()).unwrap_or_else(|| {
            self.scratch.push(Box::<T>::default());
            self.scratch.len() - 1
        });
        self.scratch[position].downcast_mut().expect("the value at this position was just checked")
    }

    /// Whether bad samples are skipped or replaced. If so, a fused transform must reject every input that
    /// its members would reject one by one, also where the damage lies in a part that it does not need.
    pub fn tolerates_errors(&self) -> bool {
        self.occasion.tolerates_errors
    }

    /// Whether the result goes into a cache, so that a random draw would be repeated in every epoch.
    pub fn is_cached(&self) -> bool {
        self.occasion.cached
    }
}

impl Occasion<'_> {
    #[inline]
    pub fn rng_of(&self, member: usize) -> Rng {
        Rng::new(derive(self.row_key, self.operators.get(member).copied().unwrap_or(u64::MAX)))
    }
}
